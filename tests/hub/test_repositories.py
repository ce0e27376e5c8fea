"""Which files of a repository, or of a folder like one, make up the model."""

import json

import numpy as np
import onnx
import pytest

from hub.server import REPOSITORY
from support import pictures
from support.models import make_model, node

NAME = f"hf:{REPOSITORY}"
ESCAPING = [
    "../../../../out.onnx",
    "/tmp/out.onnx",
    "a\\..\\..\\out.onnx",
    "C:out.onnx",
    "nul.onnx",
]


def top_label(sennet, name, *options):
    return sennet(name, "red.png", "--format", "jsonl", *options).json()["classes"][0]["label"]


def unlabelled(model):
    parsed = onnx.load_from_string(model)
    del parsed.metadata_props[:]
    return parsed.SerializeToString()


def config(*labels):
    return json.dumps({"id2label": dict(enumerate(labels))}).encode()


def doubling_model(location):
    """A model whose weights lie in another file, and that file's content."""
    weights = np.full(4, 2, np.float32)
    model = make_model([node("Mul", "x w", "y")], {"x": weights}, "y", {"w": weights})
    (tensor,) = model.graph.initializer
    onnx.external_data_helper.set_external_data(tensor, location)
    tensor.ClearField("raw_data")
    return model.SerializeToString(), weights.tobytes()


@pytest.fixture(params=["hub", "folder"])
def offer(request, hub, tmp_path):
    """Puts files on the Hub or in a folder, and gives the name to call them by."""

    def place(files):
        if request.param == "hub":
            hub.publish(files)
            return NAME
        for name, content in files.items():
            (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "clone" / name).write_bytes(content)
        return "clone"

    return place


@pytest.mark.parametrize("file", ["model.onnx", "onnx/model.onnx", "weights/best é #1.onnx"])
def test_the_only_model_is_taken_with_its_side_files(sennet, offer, model, file):
    name = offer({file: unlabelled(model), "config.json": config("rot", "grün", "blau")})
    assert top_label(sennet, name) == "rot"


@pytest.mark.parametrize("name", [".", "./", "onnx/..", "onnx", "./onnx//"])
def test_a_folder_may_be_spelled_in_any_way(sennet, hub, tmp_path, model, name):
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx" / "net.onnx").write_bytes(model)
    assert top_label(sennet, name) == "red"


def test_only_what_the_model_needs_is_downloaded(sennet, hub, model):
    others = {"onnx/model_int8.onnx": b"other", "model.safetensors": b"large", "notes.txt": b""}
    hub.publish({"onnx/model.onnx": model, **others})
    assert "using onnx/model.onnx, of 2 ONNX files" in sennet("info", NAME).stderr
    assert [request.path.split("/", 5)[5] for request in hub.downloads()] == ["onnx/model.onnx"]


def test_several_models_get_a_message_that_says_what_to_type(sennet, offer, model):
    name = offer({"large.onnx": model, "v2/deep/small.onnx": model})
    message = sennet("info", name, status=2).stderr
    assert f"type {name}/large.onnx, or likewise v2/deep/small.onnx" in message
    assert top_label(sennet, f"{name}/v2/deep/small.onnx") == "red"
    assert top_label(sennet, f"{name}/v2/") == "red"


def test_a_cache_that_may_lack_a_side_file_says_so(sennet, hub, published, cache):
    offline = {"HF_HUB_OFFLINE": "1"}
    sennet("info", NAME)
    assert "side files" not in sennet("info", NAME, env=offline).stderr
    (cache / "models--maker--model" / ".sennet" / f"{published}.json").unlink()
    assert "does not say which side files" in sennet("info", NAME, env=offline).stderr


def test_no_model_gets_a_message_that_says_what_to_type(sennet, offer):
    name = offer({"model.safetensors": b"weights", "config.json": b"{}"})
    message = sennet("info", name, status=3).stderr
    assert f"optimum-cli export onnx --model {name.removeprefix('hf:')} " in message


def test_external_data_comes_too(sennet, offer):
    model, weights = doubling_model("model.onnx_data")
    name = offer({"onnx/model.onnx": model, "onnx/model.onnx_data": weights})
    np.save("x.npy", np.arange(4, dtype=np.float32))
    sennet(name, "-i", "x.npy", "-o", "y.npz")
    assert np.load("y.npz")["y"].tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize("file", ESCAPING)
def test_no_name_from_a_server_leads_out_of_the_cache(sennet, hub, tmp_path, model, file):
    hub.publish({file: model})
    assert "is refused" in sennet("info", NAME, status=3).stderr
    hub.publish({"model.onnx": doubling_model(file)[0], file: b"data"})
    assert "no plain name inside its folder" in sennet("info", NAME, status=3).stderr
    assert [path.name for path in tmp_path.rglob("*.onnx")] == ["model.onnx"]


@pytest.mark.parametrize("header", ["X-Repo-Commit", "X-Linked-Etag"])
def test_no_header_leads_out_of_the_cache(sennet, hub, published, tmp_path, header):
    def lead_astray(request, reply):
        reply.headers[header] = "../../../../" + "a" * 28

    hub.meddle = lead_astray
    assert "as the Hub would" in sennet("info", NAME, status=3).stderr
    assert list(tmp_path.rglob("aaa*")) == []


def test_a_recipe_from_a_server_reads_none_of_the_users_files(sennet, hub, tmp_path, model):
    (tmp_path / "private.txt").write_text("one\ntwo\nthree\n")
    recipe = json.dumps({"labels": str(tmp_path / "private.txt")}).encode()
    hub.publish({"model.onnx": model, "model.sennet.json": recipe})
    assert "no plain name inside the repository" in sennet("info", NAME, status=3).stderr


@pytest.mark.parametrize("name", ["hf:model", "hf:a/../b", "hf:a/b/../c.onnx", "hf:a/b@../c"])
def test_a_malformed_name_is_wrong_usage(sennet, hub, name):
    sennet("info", name, status=2)
    assert hub.requests == []


def test_an_address_gets_the_name_to_type(sennet, hub):
    address = "https://huggingface.co/maker/model/blob/v2/onnx/small.onnx"
    assert "type hf:maker/model/onnx/small.onnx@v2" in sennet("info", address, status=2).stderr


def test_a_revision_is_a_branch_or_a_commit(sennet, hub, model):
    files = {"model.onnx": unlabelled(model)}
    first = hub.publish(files | {"config.json": config("first", "b", "c")})
    hub.publish(files | {"config.json": config("proposed", "b", "c")}, "refs/pr/1")
    hub.publish(files | {"config.json": config("latest", "b", "c")})
    assert top_label(sennet, f"{NAME}@{first}") == "first"
    assert top_label(sennet, f"{NAME}@refs/pr/1") == "proposed"
    assert top_label(sennet, NAME) == "latest"
    assert len(hub.storage.downloads()) <= 3
    hub.requests.clear()
    assert top_label(sennet, f"{NAME}@{first}") == "first"
    assert hub.requests == []


def test_a_name_works_wherever_a_model_is_named(sennet, hub, published, tmp_path):
    detector = pictures.save_detector(tmp_path / "detector.onnx")
    record = sennet(detector, "red.png", "--then", NAME, "--format", "jsonl").json()
    assert record["detections"][0]["classes"][0]["label"] == "red"
    pictures.save_picture(tmp_path / "set" / "red" / "1.png")
    sennet("eval", NAME, "set", "--baseline", NAME, "--min", "top1=100%")
    sennet("diff", NAME, NAME, "red.png")
    sennet("bench", NAME, "--runs", 1)


def test_no_output_replaces_a_file_of_the_cache(sennet, hub, cache, model):
    commit = hub.publish({"model.onnx": model, "config.json": b"{}"})
    path = cache / "models--maker--model" / "snapshots" / commit / "config.json"
    sennet(NAME, "red.png", "-o", path, "--overwrite", status=2)
    assert path.read_bytes() == b"{}"


@pytest.fixture
def move_main(hub, model):
    """Publishes a model whose first class has this name."""
    bare = unlabelled(model)
    return lambda label: hub.publish({"model.onnx": bare, "config.json": config(label, "b", "c")})


def labels_in(path):
    return {c["label"] for record in pictures.read_records(path) for c in record["classes"]}


def test_a_resumed_job_stays_on_its_commit(sennet, move_main, tmp_path):
    pictures.save_folder(tmp_path / "photos", 3)
    first = move_main("old")
    sennet(NAME, "photos", "-o", "out.jsonl")
    move_main("new")
    pictures.save_picture(tmp_path / "photos" / "more.png")
    assert first in sennet(NAME, "photos", "-o", "out.jsonl", "--resume").stderr
    assert labels_in(tmp_path / "out.jsonl") == {"old", "b", "c"}
    sennet(NAME, "photos", "-o", "out.jsonl", "--overwrite")
    assert labels_in(tmp_path / "out.jsonl") == {"new", "b", "c"}


@pytest.mark.parametrize("flags", [[], ["--resume"], ["--overwrite"]])
def test_shards_stay_on_one_commit(sennet, move_main, tmp_path, flags):
    pictures.save_folder(tmp_path / "photos", 8)
    for shard, label in enumerate(["old", "new"]):
        move_main(label)
        sennet(NAME, "photos", "--shard", f"{shard}/2", "-o", f"part-{shard}.jsonl", *flags)
    sennet("merge", "part-0.jsonl", "part-1.jsonl", "-o", "all.jsonl")
    assert labels_in(tmp_path / "all.jsonl") == {"old", "b", "c"}


def test_merge_names_the_commits_of_shards_that_could_not_know(sennet, move_main, tmp_path):
    pictures.save_folder(tmp_path / "photos", 8)
    commits = []
    for shard, label in enumerate(["old", "new"]):
        commits.append(move_main(label))
        sennet(NAME, "photos", "--shard", f"{shard}/2", "-o", f"{label}.jsonl")
    message = sennet("merge", "old.jsonl", "new.jsonl", "-o", "all.jsonl", status=1).stderr
    assert all(commit in message for commit in commits)
