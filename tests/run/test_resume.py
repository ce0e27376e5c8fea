"""Nothing is lost: interrupted runs, changed folders, full disks and shards."""

import json
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.pictures import read_records, read_tree, save_detector, save_folder, save_picture
from support.wine import IS_WINDOWS
from tasks.synthetic import constant_model, write_photo

FILE_FORMATS = ["jsonl", "json", "csv", "text", "coco", "coco-dataset", "megadetector", "npy"]


def size_of(path):
    return path.stat().st_size if path.exists() else 0


def interrupt(command, journal, size, how, delay=0.0):
    """Sends a signal once the journal has `size` bytes. False if the run ended first."""
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and size_of(journal) < size:
            time.sleep(0.0002)
        time.sleep(delay)
        run.send_signal(how)
    return run.returncode == -how


def allow_2000_bytes():
    if IS_WINDOWS:  # the Linux program ignores this by itself
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))


def cut_short(results, journal, fraction):
    """Leaves things as a kill would."""
    state = Path(f"{results}.sennet")
    state.write_text(json.dumps({**json.loads(state.read_text()), "finished": False}))
    records = journal.read_bytes()
    Path(results).unlink()
    journal.write_bytes(records[: int(len(records) * fraction)])


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    return save_folder(tmp_path_factory.mktemp("many"), 600, broken=[5, 300], size=(256, 256))


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_fifty_kills_change_no_byte(sennet, detector, many, name):
    sennet(detector, many, "-o", f"want/{name}", status=4)
    journal = name if name.endswith(".jsonl") else f"{name}.sennet-records"
    whole = size_of(Path("want", journal))
    command = sennet.command(detector, many, "-o", f"got/{name}", "--resume", "--batch", 2)
    moments, kills = random.Random(name), 0
    while kills < 50:
        # Each round kills one run several times: while it starts, replays, works and ends.
        for size in sorted(moments.randrange(-whole // 8, whole) for _ in range(17)):
            how = moments.choice([signal.SIGKILL] * 4 + [signal.SIGTERM])
            kills += interrupt(command, Path("got", journal), size, how, moments.random() * 0.004)
            if name != journal and Path("got", name).exists():
                assert Path("got", name).read_bytes() == Path("want", name).read_bytes()
        subprocess.run(command, capture_output=True, check=False)
        assert read_tree(Path("got")) == read_tree(Path("want"))
        assert not list(Path("got").glob(".*"))
        shutil.rmtree("got")


@pytest.mark.parametrize("kind", FILE_FORMATS)
def test_every_format_resumes_and_merges_to_the_same_bytes(sennet, detector, photos, kind):
    run = [detector, photos, "--format", kind]
    sennet(*run, "-o", "want", status=4)
    sennet(*run, "-o", "got", status=4)
    cut_short("got", Path("got" if kind == "jsonl" else "got.sennet-records"), 0.55)
    assert "--resume" in sennet(*run, "-o", "got", status=2).stderr
    assert "from the earlier run" in sennet(*run, "-o", "got", "--resume", status=4).stderr
    assert Path("got").read_bytes() == Path("want").read_bytes()

    for shard in range(3):
        sennet(*run, "--shard", f"{shard}/3", "-o", f"part{shard}", status=None)
    sennet("merge", "part2", "part0", "part1", "part1.sennet", "--format", kind, "-o", "merged")
    assert Path("merged").read_bytes() == Path("want").read_bytes()


def test_pictures_and_labels_resume_too(sennet, detector, many):
    def options(folder):
        written = ["-o", f"{folder}/labels", "--draw", f"{folder}/marked"]
        return [detector, many, "--shard", "0/10", "--format", "yolo", "--resume", *written]

    sennet(*options("want"), status=None)
    journal = Path("got/labels/.shard-0-of-10.sennet-records")
    for size in 1, 3000:
        interrupt(sennet.command(*options("got")), journal, size, signal.SIGKILL)
    sennet(*options("got"), status=None)
    assert read_tree(Path("got")) == read_tree(Path("want"))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_run_that_waits_for_input(sennet, detector, how):
    save_picture(Path("a.png"))
    command = sennet.command(detector, "--list", "-", "-o", "out.jsonl")
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stderr=pipe, preexec_fn=lambda: signal.signal(how, signal.SIG_DFL)
    ) as run:
        run.stdin.write(b"a.png\n")
        run.stdin.flush()
        while not size_of(Path("out.jsonl")):
            time.sleep(0.001)
        run.send_signal(how)
        assert run.wait(60) == -how
        assert b"--resume" in run.stderr.read()
    sennet(detector, "--list", "-", "-o", "out.jsonl", "--resume", stdin="a.png\na.png\n")
    assert len(read_records(Path("out.jsonl"))) == 2


@pytest.mark.parametrize("name", ["out.jsonl", "out.json"])
def test_a_full_disk_loses_nothing(sennet, detector, photos, name):
    sennet(detector, photos, "-o", f"want/{name}", status=4)
    run = [detector, photos, "-o", f"got/{name}", "--resume"]
    result = sennet(*run, status=3, preexec_fn=allow_2000_bytes)
    assert "cannot write got/out.json" in result.stderr
    assert not Path("got/out.json").exists()
    sennet(*run, status=4)
    assert read_tree(Path("got")) == read_tree(Path("want"))


@pytest.mark.parametrize("name", ["drawn.png", "drawn.jpg"])
def test_a_picture_that_does_not_fit_leaves_nothing(sennet, detector, name):
    write_photo(Path("noise.png"))
    result = sennet(detector, "noise.png", "-o", name, status=3, preexec_fn=allow_2000_bytes)
    assert f"cannot write {name}: {'' if IS_WINDOWS else 'File too large'}" in result.stderr
    assert list(Path().iterdir()) == [Path("noise.png")]


def test_resuming_refuses_other_values_for_another_input(sennet):
    model = constant_model(Path("model.onnx"), {"logits": [[1.0, 2]]}, inputs={"gain": [1]})
    run = [model, save_picture(Path("a.png")), "-o", "out.jsonl", "--resume", "-i"]
    for _ in range(2):
        sennet(*run, "gain=1")
    assert "(--input gain: float32[1] with checksum" in sennet(*run, "gain=2", status=2).stderr


def test_a_full_device_is_reported(sennet, detector, photos):
    assert "No space left" in sennet(detector, photos, "-o", "/dev/full", status=3).stderr


def test_resuming_refuses_another_run(sennet, detector, photos):
    run = ["-o", "out.jsonl", "--resume"]
    sennet(detector, photos, *run, status=4)
    before = Path("out.jsonl").read_bytes()
    other = save_detector(Path("other.onnx"), ["a", "b", "c"])
    for arguments, cause in (
        ([other, photos], "another model"),
        ([detector, photos, "--conf", 0.5], "other options (--conf: 0.25, not 0.5)"),
        ([detector, photos, "--format", "csv"], "another format (--format: jsonl, not csv)"),
        ([detector, photos, "--draw", "marked"], "(--draw: none, not marked)"),
        ([detector, photos, "--shard", "0/2"], "another shard (--shard: 0/1, not 0/2)"),
        ([detector, photos / "site1"], "not among the inputs"),
    ):
        assert cause in sennet(*arguments, *run, status=2).stderr
    sennet(detector, photos, *run, "--threads", 1, "--batch", 4, "--conf", 0.25, status=4)
    assert Path("out.jsonl").read_bytes() == before


@pytest.mark.parametrize(
    ("first", "second", "named"),
    [
        ("--conf 0.5", "--conf .50 --max-det 7", "(--max-det: none, not 7)"),
        ("--seed 9007199254740992", "--seed 9007199254740993", "(--seed: 9007199254740992, not"),
        ("--backend auto", "--backend reference", "(--backend: simd, not reference)"),
        ("--fast-decode", "", "(--fast-decode: true, not none)"),
        ("--tap means --tap pooled", "--tap means", "(--tap: means pooled, not means)"),
        ("", "--labels other.txt", "(--labels: 3 with checksum"),
        ("--then second.onnx", "--then second.onnx --then-set top=1", "(--then-set top: "),
        ("--crops a", "--crops \udcff", "(--crops: a, not checksum"),
    ],
)
def test_a_refusal_names_the_option_that_differs(
    sennet, detector, classifier, first, second, named
):
    shutil.copy(classifier, "second.onnx")
    Path("other.txt").write_text("red\ngreen\nnavy\n")
    run = [detector, save_picture(Path("a.png")), "-o", "out.jsonl", "--resume"]
    sennet(*run, *first.split())
    assert named in sennet(*run, *second.split(), status=2).stderr


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_new_and_mended_pictures_are_the_only_ones_run(sennet, detector, name):
    folder = save_folder(Path("in"), 9, broken=[3])
    sennet(detector, folder, "-o", name, status=4)
    assert "9 from the earlier" in sennet(detector, folder, "-o", name, "--resume", status=4).stderr
    retried = sennet(detector, folder, "-o", name, "--retry-failed", status=4)
    assert "8 from the earlier" in retried.stderr
    save_folder(folder, 9)
    save_picture(folder / "site1/new.png")
    assert "8 from the earlier" in sennet(detector, folder, "-o", name, "--resume").stderr
    sennet(detector, folder, "-o", f"want-{name}")
    assert Path(name).read_bytes() == Path(f"want-{name}").read_bytes()
    assert not Path(f"{name}.sennet-spare").exists()


def test_a_retry_can_itself_be_killed(sennet, detector, many):
    sennet(detector, many, "-o", "out.jsonl", status=4)
    want = Path("out.jsonl").read_bytes()
    run = [detector, many, "-o", "out.jsonl", "--retry-failed"]
    for delay in 0, 0.002, 0.005, 0.02:
        interrupt(sennet.command(*run), Path("out.jsonl.sennet-spare"), 1, signal.SIGKILL, delay)
    assert "598 from the earlier" in sennet(*run, status=4).stderr
    assert Path("out.jsonl").read_bytes() == want


def test_two_runs_cannot_share_a_file(sennet, detector):
    save_picture(Path("a.png"))
    run = [detector, "--list", "-", "-o", "out.jsonl"]
    with subprocess.Popen(sennet.command(*run), stdin=subprocess.PIPE):
        while not Path("out.jsonl.sennet").exists():
            time.sleep(0.001)
        assert "another sennet" in sennet(*run, "--resume", stdin="a.png\n", status=3).stderr


def test_merging_reports_what_is_wrong_with_the_shards(sennet, detector, photos):
    for shard in range(5):
        sennet(detector, photos, "--shard", f"{shard}/5", "-o", f"{shard}.jsonl", status=None)
    sennet(detector, photos, "--shard", "1/5", "--conf", 0.9, "-o", "options.jsonl", status=None)
    sennet(detector, photos / "site0", "--shard", "1/5", "-o", "inputs.jsonl")
    cut_short("4.jsonl", Path("4.jsonl"), 0.6)
    for names, cause in (
        ("0 3", "missing shards 1-2,4 of 5"),
        ("0 1 1 2 3", "shard 1/5 is doubled"),
        ("0 options", "options differ (--conf: 0.25, not 0.9)"),
        ("0 inputs", "inputs differ"),
        ("0 1 2 3 4", "4.jsonl is unfinished"),
    ):
        files = [f"{name}.jsonl" for name in names.split()]
        assert cause in sennet("merge", *files, "-o", "merged.csv", status=1).stderr
    assert not Path("merged.csv").exists()
    partial = sennet("merge", "0.jsonl", "4.jsonl", "--partial", "--format", "jsonl").records()
    assert 4 < len(partial) < 8


def test_files_without_side_files_are_joined_but_not_doubled(sennet):
    for name in "ab":
        Path(f"{name}.jsonl").write_text(f'{{"input":"{name}","detections":[]}}\n')
    result = sennet("merge", "b.jsonl", "a.jsonl", "--select", "empty")
    assert result.stdout == "b\na\n"
    assert "no side file" in result.stderr
    assert "a is doubled" in sennet("merge", "a.jsonl", "b.jsonl", "a.jsonl", status=1).stderr


def test_a_shard_may_be_empty(sennet, detector):
    save_picture(Path("a.png"))
    for shard in range(2):
        sennet(detector, "a.png", "--shard", f"{shard}/2", "-o", f"{shard}.jsonl")
    assert len(sennet("merge", "0.jsonl", "1.jsonl", "--format", "json").json()) == 1
    assert "counts from 0" in sennet(detector, "a.png", "--shard", "2/2", status=2).stderr
