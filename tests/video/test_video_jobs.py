"""Videos in jobs: folders, formats, shards and resuming."""

import csv
import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from support import clips, pictures
from support.pictures import read_records, read_tree

pytestmark = pytest.mark.usefixtures("videos")


def comings_and_goings(count, seed):
    """Colours in which each of the detector's objects is clear, faint and gone by turns."""
    random = np.random.default_rng(seed)
    spells = [
        np.repeat(random.choice([0, 45, 200, 240], count), random.integers(1, 45, count))[:count]
        for _ in range(3)
    ]
    return np.stack(spells, 1)


@pytest.fixture(scope="module")
def card(videos, tmp_path_factory):
    """Three videos, of which one is cut off, among two photos. Not to be changed."""
    folder = tmp_path_factory.mktemp("card")
    clips.save_colours(folder / "a.mkv", comings_and_goings(150, 1))
    pictures.save_picture(folder / "a.png", (200, 45, 0))
    cut = clips.save_colours(folder / "b" / "cut.avi", comings_and_goings(60, 2))
    cut.write_bytes(cut.read_bytes()[:-1500])
    pictures.save_picture(folder / "c.png")
    clips.save_colours(folder / "d.mp4", [(255, 0, 0)] * 5, *clips.H264)
    return folder


def keep_lines(path, count):
    """Leaves a journal as a kill would: so many lines, and part of the next."""
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:count]) + lines[count][:20])


def test_a_table_has_frames_and_times_only_for_videos(sennet, detector, card):
    result = sennet(detector, card, "-o", "all.csv", "--fps", 5, status=4)
    assert "images and frames" in result.stderr
    rows = list(csv.DictReader(Path("all.csv").read_text().splitlines()))
    times = {(Path(row["input"]).name, row["frame"], row["time"]) for row in rows}
    assert times >= {("a.mkv", "0", "0"), ("a.mkv", "145", "5.8"), ("c.png", "", "")}
    result = sennet(detector, card, "--format", "csv", "--no-videos")
    assert result.stdout.startswith("input,width,") and "1 .mp4" in result.stderr


def test_a_list_on_stdin_takes_videos(sennet, detector, card):
    names = [card / "d.mp4", card / "c.png", card / "d.mp4"]
    listed = "".join(f"{name}\n" for name in names)
    live = sennet(detector, "--list", "-", "--format", "jsonl", "--draw", "out", stdin=listed)
    assert live.stdout == sennet(detector, *names, "--format", "jsonl").stdout
    assert sorted(Path(name).name for name in read_tree(Path("out"))) == ["c.png", "d.mp4"]


def test_megadetector_has_one_entry_for_each_video(sennet, detector, card):
    sennet(detector, card, "-o", "md.json", "--format", "megadetector", "--fps", 10, status=4)
    entries = {entry["file"]: entry for entry in json.loads(Path("md.json").read_text())["images"]}
    assert list(entries) == ["a.mkv", "a.png", "b/cut.avi", "c.png", "d.mp4"]
    video = entries["d.mp4"]
    assert (video["frame_rate"], video["frames_processed"]) == (25, [0, 3])
    assert [(d["category"], d["frame_number"]) for d in video["detections"]] == [("1", 0), ("1", 3)]
    assert "frame_rate" not in entries["c.png"] and "warning" not in video
    assert "cut off" in entries["b/cut.avi"]["warning"] and entries["b/cut.avi"]["detections"]
    merged = sennet("merge", "md.json", "--format", "megadetector")
    assert merged.stdout == Path("md.json").read_text()


def test_frames_have_labels_and_crops_of_their_own(sennet, detector, card):
    options = ["--format", "yolo", "-o", "labels", "--crops", "crops", "--fps", 10]
    sennet(detector, card / "c.png", card / "d.mp4", *options)
    assert sorted(read_tree(Path("labels"))) == ["c.txt", "d.mp4_000000.txt", "d.mp4_000003.txt"]
    assert "red/d.mp4_000003_0.jpg" in read_tree(Path("crops"))
    sennet("merge", "labels", "--format", "yolo", "-o", "again")
    assert read_tree(Path("again")) == read_tree(Path("labels"))


def test_merged_shards_are_the_whole_run(sennet, detector, card):
    sennet(detector, card, "--track", "-o", "whole.jsonl", status=4)
    for shard in range(3):
        part = ["--shard", f"{shard}/3", "-o", f"{shard}.jsonl"]
        sennet(detector, card, "--track", *part, status=None)
    assert {Path(r["input"]).name for r in read_records(Path("1.jsonl"))} == {"a.png", "d.mp4"}
    result = sennet("merge", "2.jsonl", "1.jsonl", "0.jsonl", "--format", "jsonl")
    assert result.stdout == Path("whole.jsonl").read_text()
    assert "1 of the 5 inputs had failed" in result.stderr

    for kind, names in [("failed", ["cut.avi"]), ("empty", ["c.png", "d.mp4", "a.png"])]:
        selected = sennet("merge", "whole.jsonl", "--select", kind, "--classes", "green").stdout
        assert sorted(Path(name).name for name in selected.split()) == sorted(names)
    Path("1.jsonl").write_text("".join(Path("1.jsonl").read_text().splitlines(True)[:-1]))
    assert "but its run wrote" in sennet("merge", *Path().glob("?.jsonl"), status=1).stderr


@pytest.mark.parametrize("lines", [1, 97, 150, 160])
def test_resuming_within_a_video_gives_the_same_records_and_files(sennet, detector, card, lines):
    def run(name, *options):
        files = ["-o", f"{name}.jsonl", "--draw", f"{name}/drawn", "--crops", f"{name}/crops"]
        return sennet(detector, card, "--track", "--conf", 0.9, *files, *options, status=4)

    run("run")
    whole, files = Path("run.jsonl").read_bytes(), read_tree(Path("run"))
    keep_lines(Path("run.jsonl"), lines)
    assert f"{lines} from the earlier run" in run("run", "--resume").stderr
    assert Path("run.jsonl").read_bytes() == whole
    assert read_tree(Path("run")) == files


def test_a_killed_run_resumes_to_the_same_tracks(sennet, detector):
    video = clips.save_colours(Path("long.mkv"), comings_and_goings(3000, 3))
    whole = sennet(detector, video, "--track", "--format", "jsonl")
    assert max(d.get("track", 0) for r in whole.records() for d in r["detections"]) > 10
    arguments = [detector, video, "--track", "-o", "found.jsonl", "--draw", "drawn", "--resume"]
    found = Path("found.jsonl")
    for size in [20_000, 100_000]:
        with subprocess.Popen(sennet.command(*arguments), stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not (found.exists() and found.stat().st_size > size):
                time.sleep(0.001)
            process.send_signal(signal.SIGKILL)
    result = sennet(*arguments)
    assert found.read_text() == whole.stdout
    assert "from the earlier run" in result.stderr
    assert result.stderr.splitlines()[-1] == whole.stderr.splitlines()[-1]
    assert not list(Path("drawn").glob("*.part")) and not list(Path("drawn").glob(".*.part"))
    assert len(clips.read_times("drawn/long.mkv.mp4")) == 3000


def test_resuming_runs_only_what_is_new_or_changed(sennet, detector, card):
    folder = shutil.copytree(card, Path("card"))
    arguments = [detector, folder, "--track", "-o", "found.csv", "--draw", "drawn", "--resume"]
    count = len(sennet(detector, folder, "--format", "jsonl", status=4).records())
    sennet(*arguments, status=4)
    assert f"{count} from the earlier run" in sennet(*arguments, status=4).stderr
    drawing = Path("drawn/a.mkv.mp4").read_bytes()

    pictures.save_picture(folder / "0.png")
    clips.save_colours(folder / "d.mp4", [(0, 0, 255)] * 7, *clips.H264)
    Path("drawn/a.mkv.mp4").unlink()
    assert f"{count - 5} from the earlier run" in sennet(*arguments, status=4).stderr
    fresh = sennet(detector, folder, "--track", "--format", "csv", status=4)
    assert Path("found.csv").read_text() == fresh.stdout
    assert Path("drawn/a.mkv.mp4").read_bytes() == drawing
    assert len(clips.read_times("drawn/d.mp4")) == 7


def test_resuming_loses_nothing(sennet, detector, card):
    video = Path(shutil.copy(card / "a.mkv", "a.mkv"))
    found, photo = Path("found.jsonl"), card / "c.png"
    resume = ["-o", found, "--resume"]
    sennet(detector, video, photo, *resume)
    whole = found.read_text()
    assert "--fps" in sennet(detector, video, photo, *resume, "--fps", 5, status=2).stderr
    assert "not among the inputs" in sennet(detector, photo, *resume, status=2).stderr
    found.write_text(whole.replace('"frame":7,', '"frame":7,"checked":true,'))
    assert "was changed" in sennet(detector, video, photo, *resume, status=2).stderr

    found.write_text(whole)
    keep_lines(found, 50)
    video.rename("away")
    assert "cannot resume: a.mkv" in sennet(detector, video, photo, *resume, status=3).stderr
    Path("away").rename(video)
    assert "50 from the earlier run" in sennet(detector, video, photo, *resume).stderr
    assert found.read_text() == whole


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("d.mp4 c.png -o OUT/x.mp4", "one video"),
        ("c.png -o OUT/x.mp4", "one video"),
        ("d.mp4 -o OUT/x.webm", "written as .mp4"),
        ("d.mp4 -o OUT/x.png", "holds one image"),
        ("d.mp4 -o d.mp4 --overwrite", "never replaced"),
        ("d.mp4 --record OUT/cases", "not videos"),
        ("d.mp4 --fps 0", "above 0"),
        ("c.png --fps 5", "needs a video"),
        ("c.png --track", "needs a video"),
        ("d.mp4 --format mot", "add --track"),
        (". --track --format mot", "one video"),
        ("d.mp4 --track --task raw", "needs a detector"),
    ],
)
def test_wrong_usage(sennet, detector, card, tmp_path, arguments, message):
    words = [word.replace("OUT", str(tmp_path)) for word in arguments.split()]
    assert message in sennet(detector, *words, cwd=card, status=2).stderr
