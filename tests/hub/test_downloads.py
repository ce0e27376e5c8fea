"""Whatever a server or a connection does, the cache gets whole, checked files or none."""

import email.utils
import resource
import signal
import subprocess
import threading
import time
from dataclasses import replace

import pytest

from hub.server import REPOSITORY, Reply, content_reply, etag_of
from support.pictures import read_tree

NAME = f"hf:{REPOSITORY}"
FOLDER = "models--maker--model"
TOKEN = "hf_NotARealToken"


def classify(sennet, **options):
    result = sennet(NAME, "red.png", "--format", "jsonl", **options)
    assert result.json()["classes"][0]["label"] == "red"
    return result


def refusal(sennet, name=NAME, status=3, **options):
    return sennet("info", name, status=status, **options).stderr


def models_in(cache):
    return [path for path in cache.rglob("*.onnx") if path.exists()]


def first_times(count, change):
    """A `meddle` that changes so many replies."""
    left = iter(range(count))
    return lambda request, reply: None if next(left, None) is None else change(reply)


def test_a_file_is_downloaded_once(sennet, hub, published, cache, model):
    assert "downloading hf:maker/model/model.onnx" in classify(sennet).stderr
    assert (cache / FOLDER / "snapshots" / published / "model.onnx").read_bytes() == model
    assert (cache / FOLDER / "refs" / "main").read_text() == published
    assert "downloading" not in classify(sennet).stderr
    assert len(hub.storage.downloads()) == 1


def test_a_cut_connection_is_resumed(sennet, hub, published, model):
    part = len(model) // 8 + 1
    hub.storage.meddle = lambda request, reply: replace(reply, cut_after=part)
    classify(sennet)
    ranges = [request.headers.get("range") for request in hub.storage.downloads()]
    assert ranges == [None, *(f"bytes={start}-" for start in range(part, len(model), part))]


def test_a_server_may_answer_a_range_with_the_whole_file(sennet, hub, published, model):
    replies = iter([Reply(200, {}, model, cut_after=100), Reply(200, {}, model)])
    hub.storage.meddle = lambda request, reply: next(replies)
    classify(sennet)


def test_a_later_run_goes_on_where_one_gave_up(sennet, hub, published, cache):
    cuts = iter([100])
    hub.storage.meddle = lambda request, reply: replace(reply, cut_after=next(cuts, 0))
    assert "the connection was cut; after 5 attempts" in refusal(sennet)
    assert models_in(cache) == []
    hub.storage.meddle = lambda request, reply: None
    classify(sennet)
    assert hub.storage.downloads()[-1].headers["range"] == "bytes=100-"


def test_a_damaged_part_is_fetched_again(sennet, hub, published, cache, model):
    part = cache / FOLDER / "blobs" / f"{etag_of('model.onnx', model)}.incomplete"
    part.parent.mkdir(parents=True)
    part.write_bytes(b"not its start")
    classify(sennet)


@pytest.mark.parametrize("file", ["model.onnx", "labels.txt"])
def test_a_wrong_hash_leaves_nothing(sennet, hub, cache, model, file):
    files = {"model.onnx": model, "labels.txt": b"red\ngreen\nblue\n"}
    hub.publish(files)

    def spoil(request, reply):
        return replace(reply, body=reply.body[::-1]) if reply.body == files[file] else None

    hub.meddle = hub.storage.meddle = spoil
    assert f"{file}: twice, what came did not have the hash" in refusal(sennet)
    assert files[file][::-1] not in read_tree(cache).values()
    assert not (cache / FOLDER / "refs").exists()


def test_a_file_without_a_hash_is_refused(sennet, hub, published, cache):
    def drop_hash(request, reply):
        reply.headers.pop("X-Linked-Etag", None)

    hub.meddle = drop_hash
    assert "gives no hash" in refusal(sennet)
    assert models_in(cache) == []


def test_more_bytes_than_promised_are_refused(sennet, hub, published, model):
    hub.storage.meddle = lambda request, reply: Reply(200, {}, model * 2)
    assert "more than the file's size" in refusal(sennet)


def test_a_silent_server_is_given_up(sennet, hub, published):
    awake = threading.Event()
    hub.storage.meddle = first_times(1, lambda reply: awake.wait(60) and None)
    assert "gone silent" in classify(sennet, env={"HF_HUB_DOWNLOAD_TIMEOUT": 1}).stderr
    awake.set()


def test_a_page_that_is_not_the_hub_is_named(sennet, hub, published):
    hub.meddle = lambda request, reply: Reply(200, {}, b"<html>Sign in to this network</html>")
    assert "check HF_ENDPOINT and any proxy" in refusal(sennet)


def test_401_says_to_set_a_token(sennet, hub, published):
    hub.token = TOKEN
    assert "set HF_TOKEN" in refusal(sennet)
    message = refusal(sennet, env={"HF_TOKEN": "hf_Wrong"})
    assert "check that your token is valid" in message
    assert "hf_Wrong" not in message
    assert len(hub.requests) == 2


def test_404_says_what_is_missing(sennet, hub, published):
    assert "no such branch, tag or commit" in refusal(sennet, f"{NAME}@v9")
    assert "no such model; type hf:maker/model/model.onnx" in refusal(sennet, f"{NAME}/a.onnx")
    hub.meddle = lambda request, reply: Reply(404, {})
    assert "answers 404: it does not exist, or is private" in refusal(sennet)


def test_a_gated_repository_is_named(sennet, hub, published):
    hub.meddle = lambda request, reply: Reply(403, {"X-Error-Code": "GatedRepo"})
    assert "accept its terms" in refusal(sennet)


@pytest.mark.parametrize("form", ["seconds", "date", "ratelimit"])
def test_429_is_retried_after_the_time_that_it_asks(sennet, hub, published, form):
    def refuse(reply):
        date = email.utils.formatdate(time.time() + 3, usegmt=True)
        if form == "ratelimit":
            return Reply(429, {"RateLimit": '"api";r=0;t=1'})
        return Reply(429, {"Retry-After": 1 if form == "seconds" else date})

    hub.meddle = first_times(1, refuse)
    assert "too many requests; trying again" in classify(sennet).stderr
    assert hub.requests[1].time - hub.requests[0].time >= 1


def test_a_very_long_wait_is_left_to_the_user(sennet, hub, published):
    hub.meddle = lambda request, reply: Reply(429, {"Retry-After": 7200})
    assert "a wait of 120 minutes" in refusal(sennet)


def test_a_server_error_is_retried(sennet, hub, published):
    hub.storage.meddle = first_times(2, lambda reply: Reply(503, {}))
    classify(sennet)


@pytest.mark.parametrize("source", ["variable", "file"])
def test_the_token_stays_with_the_hub(sennet, hub, published, tmp_path, source):
    hub.token = TOKEN
    if source == "file":
        (tmp_path / "home").mkdir()
        (tmp_path / "home" / "token").write_text(f"{TOKEN}\r\n")
    classify(sennet, env={"HF_TOKEN": TOKEN} if source == "variable" else {})
    assert hub.storage.requests
    assert all(TOKEN not in str(request) for request in hub.storage.requests)


def test_the_token_does_not_come_back_from_another_host(sennet, hub, published, model):
    def serve_at_the_end(request, reply):
        return content_reply(request, model, {}) if request.path == "/back" else None

    hub.meddle = serve_at_the_end
    hub.storage.meddle = lambda request, reply: Reply(302, {"Location": f"{hub.url}/back"})
    classify(sennet, env={"HF_TOKEN": TOKEN})
    assert "authorization" not in hub.requests[-1].headers
    assert hub.requests[-1].path == "/back"


def test_a_renamed_repository_is_followed_with_the_token(sennet, hub, published):
    def lead_on(request, reply):
        moved = request.path.replace("maker/old", REPOSITORY)
        return Reply(307, {"Location": moved}) if moved != request.path else None

    hub.token, hub.meddle = TOKEN, lead_on
    sennet("info", "hf:maker/old", env={"HF_TOKEN": TOKEN})


def test_endless_redirects_end(sennet, hub, published):
    hub.meddle = lambda request, reply: Reply(302, {"Location": request.path})
    assert "redirects more than 10 times" in refusal(sennet)


def test_a_redirect_cannot_read_a_local_file(sennet, hub, published, tmp_path, cache, model):
    (tmp_path / "local").write_bytes(model)
    location = {"Location": (tmp_path / "local").as_uri()}
    hub.storage.meddle = lambda request, reply: Reply(302, location)
    assert "redirects to an address that is not https://" in refusal(sennet)
    assert models_in(cache) == []


def fill_the_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


def test_a_full_disk_is_named_and_left_as_it_was(sennet, hub, cache):
    hub.publish({"model.onnx": bytes(300_000)})
    assert "make room, or set HF_HOME" in refusal(sennet, preexec_fn=fill_the_disk)
    assert list((cache / FOLDER / "blobs").iterdir()) == []


def test_two_processes_download_a_file_once(sennet, hub, published):
    has_begun, may_go_on = threading.Event(), threading.Event()

    def hold_back(request, reply):
        has_begun.set()
        may_go_on.wait(120)

    hub.storage.meddle = hold_back
    command = sennet.command(NAME, "red.png", "--format", "jsonl")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as first:
        assert has_begun.wait(120)
        with subprocess.Popen(command, **pipes) as second:
            said = second.stderr.readline()
            may_go_on.set()
            answers = [process.communicate(timeout=120)[0] for process in (first, second)]
    assert "waiting for another process" in said
    assert (first.returncode, second.returncode) == (0, 0)
    assert answers[0] == answers[1] != ""
    assert len(hub.storage.downloads()) == 1


def test_a_killed_download_holds_no_lock(sennet, hub, published):
    has_begun, is_dead = threading.Event(), threading.Event()
    hub.storage.meddle = first_times(1, lambda reply: has_begun.set() or is_dead.wait(120) and None)
    with subprocess.Popen(sennet.command("info", NAME), stderr=subprocess.DEVNULL) as process:
        assert has_begun.wait(120)
        process.kill()
    is_dead.set()
    classify(sennet)


def test_offline_uses_the_cache_and_asks_nothing(sennet, hub, published):
    offline = {"HF_HUB_OFFLINE": "1"}
    assert "HF_HUB_OFFLINE forbids downloading" in refusal(sennet, env=offline)
    assert hub.requests == []
    classify(sennet)
    hub.requests.clear()
    classify(sennet, env=offline)
    assert hub.requests == []


def test_the_cache_stands_in_for_a_hub_that_is_down(sennet, hub, published):
    classify(sennet)
    hub.meddle = lambda request, reply: Reply(502, {})
    assert "using the cache's copy" in classify(sennet).stderr


def test_hf_hub_cache_comes_before_hf_home(sennet, hub, published, tmp_path, cache):
    classify(sennet, env={"HF_HUB_CACHE": tmp_path / "elsewhere"})
    assert len(models_in(tmp_path / "elsewhere")) == 1
    assert not cache.exists()


def test_nothing_else_touches_the_network(sennet, hub, published, tmp_path, model):
    (tmp_path / REPOSITORY).mkdir(parents=True)
    (tmp_path / REPOSITORY / "model.onnx").write_bytes(model)
    sennet(REPOSITORY, "red.png")
    refusal(sennet, "maker/other")
    refusal(sennet, f"{hub.url}/{REPOSITORY}/resolve/main/model.onnx")
    assert hub.requests == []
