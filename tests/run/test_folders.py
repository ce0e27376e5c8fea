"""Folders as people have them, and the pipeline that works through them."""

import contextlib
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.pictures import read_tree, save_classifier, save_detector, save_folder, save_picture

JSONL = ("--format", "jsonl")


def inputs_of(result):
    return [record["input"] for record in result.records()]


def test_a_record_holds_boxes_in_the_pictures_own_pixels(sennet, detector):
    save_picture(Path("a.png"), (255, 0, 102))
    assert sennet(detector, "a.png", *JSONL).records() == [
        {
            "input": "a.png",
            "width": 64,
            "height": 64,
            "detections": [
                {
                    "class": 0,
                    "label": "red",
                    "score": pytest.approx(1, 1e-4),
                    "box": [4, 6, 28, 26],
                },
                {
                    "class": 2,
                    "label": "blue",
                    "score": pytest.approx(0.4, 1e-4),
                    "box": [12, 42, 52, 54],
                },
            ],
        }
    ]


def test_odd_names_come_back_exactly_and_in_order(sennet, detector):
    names = ["in/B.JPG", "in/a b.png", "in/a.png", "in/a/1.png", "in/new\nline.png", "in/é.png"]
    names += ['in/"q\\.png', "in/\\udc80.png", "in/😀.png", os.fsdecode(b"in/\xff\xfe.png")]
    for name in [*names, "in/.hidden.png", "in/._a.png", "in/.cache/b.png", "in/notes.txt"]:
        save_picture(Path(name))
    os.mkfifo("in/pipe.png")
    result = sennet(detector, "in", *JSONL)
    assert inputs_of(result) == sorted(names, key=os.fsencode)
    Path("saved.jsonl").write_text(result.stdout)
    assert sennet("merge", "saved.jsonl", *JSONL).stdout == result.stdout


def test_links_are_followed_but_no_folder_is_read_twice(sennet, detector):
    for name in "in/real/1.png", "elsewhere/2.png", "neighbour/3.png":
        save_picture(Path(name))
    links = {"alias": "real", "real/loop": "..", "up": "..", "out": "../elsewhere", "gone.png": "x"}
    for name, target in links.items():
        os.symlink(target, f"in/{name}")
    result = sennet(detector, "in", *JSONL, status=4)
    assert inputs_of(result) == ["in/gone.png", "in/out/2.png", "in/real/1.png"]


def test_a_bad_picture_is_an_error_record_and_the_folder_goes_on(sennet, detector, photos):
    result = sennet(detector, photos, "missing.png", *JSONL, status=4)
    failed = [record for record in result.records() if "error" in record]
    assert [Path(record["input"]).name for record in failed] == ["00007.png", "missing.png"]
    assert all(record.keys() == {"input", "error"} for record in failed)
    assert "00007.png" in result.stderr
    assert "21 images" in result.stderr
    assert "2 failed" in result.stderr


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read anything")
def test_unreadable_files_and_folders_fail_aloud(sennet, detector):
    save_picture(Path("in/a.png")).chmod(0)
    Path("in/locked").mkdir(mode=0)
    records = sennet(detector, "in", *JSONL, status=4).records()
    assert ["ermission denied" in record["error"] for record in records] == [True, True]


def test_a_folder_without_pictures_is_an_error(sennet, detector):
    Path("empty").mkdir()
    assert "no images in empty" in sennet(detector, "empty", status=2).stderr


@pytest.mark.parametrize("fixed_batch", ["batch", 3])
def test_batches_and_workers_change_nothing(sennet, detector, photos, fixed_batch):
    want = sennet(detector, photos, *JSONL, "--threads", 1, status=4).stdout
    model = save_detector(Path("model.onnx"), batch=fixed_batch)
    for options in ["--batch", 3], ["--workers", 5], ["--workers", 1, "--threads", 3]:
        assert sennet(model, photos, *JSONL, *options, status=4).stdout == want


def test_a_random_model_answers_alike_wherever_an_input_falls(sennet, photos):
    model = save_classifier(Path("random.onnx"), noise=True)
    run = [model, photos, *JSONL]
    want = sennet(*run, "--threads", 1, status=4).records()
    assert sennet(*run, "--workers", 4, "--batch", 3, status=4).records() == want
    assert sennet(*run, "--shard", "1/3", status=None).records() == want[1::3]
    assert sennet(*run, "--seed", 1, status=4).records() != want


def test_outputs_mirror_the_tree_even_inside_it(sennet, detector):
    for name in "a/1.png", "b/1.png", "b/1.jpg", "b/2.bmp":
        save_picture(Path("in", name))
    for _ in range(2):
        options = ["--draw", "in/marked", "--crops", "in/crops", "--overwrite"]
        assert len(sennet(detector, "in", *JSONL, *options).records()) == 4
    assert read_tree(Path("in/marked")).keys() == {"a/1.png", "b/1.png", "b/1.jpg", "b/2.bmp.png"}
    crops = {"red/a/1_0.jpg", "red/b/1_0.jpg", "red/b/1.png_0.jpg", "red/b/2_0.jpg"}
    assert read_tree(Path("in/crops")).keys() == crops
    assert len(np.unique(np.asarray(Image.open("in/marked/a/1.png")).reshape(-1, 3), axis=0)) > 1


def test_no_name_or_label_leads_out_of_the_output_folder(sennet):
    model = save_detector(Path("model.onnx").absolute(), ["../../up", "..", "/abs"])
    save_picture(Path("up.png"), (255, 255, 255))
    long_name = "é" * 125 + ".png"
    save_picture(Path("work", long_name), (255, 255, 255))
    options = ["--list", "-", "--draw", "out/marked", "--crops", "out/crops"]
    sennet(model, *options, stdin=f"../up.png\n{long_name}\n", cwd="work")
    written = read_tree(Path()).keys() - {"model.onnx", "up.png", f"work/{long_name}"}
    assert len(written) == 8
    assert all(name.startswith(("work/out/marked/", "work/out/crops/")) for name in written)


def test_results_are_replaced_only_on_request(sennet, detector):
    save_picture(Path("a.png"))
    Path("mine.csv").write_text("mine")
    for options in ["-o", "mine.csv"], ["-o", "mine.csv", "--resume"]:
        assert "--overwrite" in sennet(detector, "a.png", *options, status=2).stderr
    assert Path("mine.csv").read_text() == "mine"
    for options in ["--draw", "d"], ["--crops", "c"], ["-o", "x.npz"], ["--record", "r"]:
        sennet(detector, "a.png", *options)
        assert "--overwrite" in sennet(detector, "a.png", *options, status=2).stderr
        sennet(detector, "a.png", *options, "--overwrite")


def test_inputs_are_never_replaced(sennet):
    model = save_detector(Path("model.onnx"))
    save_picture(Path("in/a.png"))
    Path("list.txt").write_text("in/a.png\n")
    before = read_tree(Path())
    for arguments in (
        ["in", "--draw", "in"],
        ["in/a.png", "--draw", "in"],
        ["in/a.png", "-o", "in/a.png"],
        ["in", "-o", model],
        ["--list", "list.txt", "-o", "list.txt"],
        ["--list", "-", "--draw", "."],
    ):
        result = sennet(model, *arguments, "--overwrite", stdin="in/a.png\n", status=2)
        assert "is an input" in result.stderr
    assert read_tree(Path()) == before


def test_a_tap_is_refused_by_a_format_that_would_drop_it(sennet, detector):
    run = [detector, save_picture(Path("a.png")), "--tap", "means", "--format", "csv"]
    assert "no room for --tap" in sennet(*run, status=2).stderr
    assert ",means," in sennet(*run, "--task", "raw").stdout


def test_each_of_many_crops_gets_its_own_classes(sennet, detector, classifier):
    """There are more of them than the second stage takes at once."""
    strongest = [0, 1, 2, 1, 0]
    tiles = [np.full((64, 64, 3), 100 + 150 * np.eye(3)[k], np.uint8) for k in strongest]
    Image.fromarray(np.hstack(tiles)).save("a.png")
    run = [detector, "a.png", "--tile", "64", "--tile-overlap", "0", "--then", classifier, *JSONL]
    found = [
        each for each in sennet(*run).json()["detections"] if each["box"][2] - each["box"][0] < 50
    ]
    assert len(found) >= 9
    for each in found:
        assert (
            each["classes"][0]["label"]
            == ["red", "green", "blue"][strongest[int(each["box"][0]) // 64]]
        )


def test_a_second_model_classifies_each_crop(sennet, detector, classifier):
    pixels = np.full((64, 64, 3), (200, 0, 200), np.uint8)
    pixels[6:26, 4:28], pixels[42:54, 12:52] = (0, 255, 0), (255, 0, 0)
    Image.fromarray(pixels).save("a.png")
    run = [detector, "a.png", "--then", classifier, "--then-set", "top=1"]
    found = sennet(*run, *JSONL).json()["detections"]
    verdicts = {each["label"]: [c["label"] for c in each["classes"]] for each in found}
    assert verdicts == {"red": ["green"], "blue": ["red"]}
    found = sennet(*run, *JSONL, "--then-classes", "blue").json()["detections"]
    assert [each["label"] for each in found if "classes" in each] == ["blue"]

    sennet(*run, "--format", "megadetector", "-o", "md.json")
    assert '"classification_categories":{"0":"red","1":"green"}' in Path("md.json").read_text()
    assert sennet("merge", "md.json", "--classes", "green", "--select", "found").stdout == "a.png\n"
    assert "label2" in sennet("merge", "md.json", "--format", "csv").stdout


def test_fast_decoding_reports_the_original_coordinates(sennet, detector):
    save_picture(Path("a.jpg"), size=(640, 640), kind="JPEG")
    record = sennet(detector, "a.jpg", *JSONL, "--fast-decode").json()
    assert (record["width"], record["detections"][0]["box"]) == (640, [40, 60, 280, 260])


@pytest.mark.usefixtures("proc_and_terminals")
def test_progress_shows_only_on_a_terminal(sennet, detector):
    save_folder(Path("in"), 3)
    assert "\x1b" not in sennet(detector, "in").stderr
    ours, theirs = pty.openpty()
    command = sennet.command(detector, "--list", "-", "-o", "out.jsonl")
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=theirs, env=environment) as run:
        os.close(theirs)
        run.stdin.write(b"missing.png\n")
        run.stdin.flush()
        shown = b""
        while b"/s, 1 failed\x1b[K" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)


def shown_on_a_terminal(command, kind):
    ours, theirs = pty.openpty()
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env={**os.environ, "TERM": kind}):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux says that the other side has closed
            while part := os.read(ours, 4096):
                shown += part
    os.close(ours)
    return shown.decode()


@pytest.mark.usefixtures("proc_and_terminals")
@pytest.mark.parametrize("kind", ["xterm", "dumb"])
@pytest.mark.parametrize("output", ["-", "/dev/stderr", "out.txt", "out.npz", "out.png"])
def test_a_terminal_shows_a_bad_pictures_error_once(sennet, detector, kind, output):
    Path("bad.png").write_bytes(b"")
    shown = shown_on_a_terminal(sennet.command(detector, "bad.png", "-o", output), kind)
    assert shown.count("error: ") == 1
    assert "bad.png" in shown


def test_pipes_each_get_a_bad_pictures_error(sennet, detector):
    Path("bad.png").write_bytes(b"")
    result = sennet(detector, "bad.png", status=4)
    assert (result.stdout.count("error: "), result.stderr.count("error: ")) == (1, 1)
