"""--track, over saved records and in a run."""

import io
import itertools
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support import clips
from support.pictures import read_tree


def box(x, score=0.9, label="person", y=0, size=40):
    index = ["person", "car", "truck"].index(label)
    return {"class": index, "label": label, "score": score, "box": [x, y, x + size, y + size]}


def save_frames(frames, name="v.mp4", rate=30):
    with Path("found.jsonl").open("a") as file:
        for number, detections in enumerate(frames):
            record = {"input": name, "frame": number, "time": number / rate}
            size = {"width": 2000, "height": 2000}
            print(json.dumps({**record, **size, "detections": detections}), file=file)


def tracks(sennet, *options):
    records = sennet("merge", "found.jsonl", "--track", "--format", "jsonl", *options).records()
    return [[found.get("track") for found in record["detections"]] for record in records]


def test_low_scores_hold_a_track_but_start_none(sennet):
    scores = [0.9, 0.9, 0.15, 0.12, 0.05, 0.9]
    save_frames([[box(3 * n, score), box(500, 0.2)] for n, score in enumerate(scores)])
    assert tracks(sennet) == [[1], [1], [1], [1], [], [1]]
    assert tracks(sennet, "--conf", 0.18)[-1] == [1, 2]


def test_a_box_that_is_seen_once_gets_no_number(sennet):
    save_frames([[], [box(0)], [box(300)], [box(300)], [box(300)]])
    assert tracks(sennet) == [[], [None], [None], [1], [1]]


def test_objects_that_cross_keep_their_numbers(sennet):
    save_frames([[box(8 * n), box(244 - 8 * n)] if abs(n - 15) > 2 else [] for n in range(30)])
    assert tracks(sennet)[-1] == [1, 2]


@pytest.mark.parametrize(("gap", "rate", "number"), [(30, 30, 1), (32, 30, 2), (100, 120, 1)])
def test_a_lost_track_waits_for_thirty_frames_and_a_second(sennet, gap, rate, number):
    save_frames([[box(0)]] * 3 + [[]] * gap + [[box(0)]] * 2, rate=rate)
    assert tracks(sennet)[-1] == [number]


def test_matching_is_the_best_of_all_pairings(sennet):
    random = np.random.default_rng(0)
    pairs = random.integers(0, 60, (150, 2, 5)) + np.arange(5) / 7
    for number, (before, after) in enumerate(pairs):
        save_frames([[box(x) for x in before], [box(x) for x in after]], f"{number}.mp4")
    for (before, after), numbers in zip(pairs, tracks(sennet)[1::2], strict=True):
        shared = np.maximum(40 - np.abs(before[:, None] - after), 0)
        gain = shared / (80 - shared) - 0.2
        best = max(
            gain[order, range(5)].clip(0).sum() for order in itertools.permutations(range(5))
        )
        total = sum(gain[number - 1, at] for at, number in enumerate(numbers) if number)
        assert total == pytest.approx(best, abs=0.005)


def test_the_summary_counts_each_object_once_by_its_usual_class(sennet):
    labels = ["truck", "car", "car", "truck", "car"]
    save_frames([[box(0), box(200, label=label)] for label in labels], "a.mp4")
    save_frames([[box(0)]] * 2, "b.mp4")
    assert (
        "tracked 3 objects: 2 person, 1 car\n" in sennet("merge", "found.jsonl", "--track").stderr
    )
    assert tracks(sennet) == [[1, 2]] * 5 + [[1]] * 2
    assert (
        "one video" in sennet("merge", "found.jsonl", "--track", "--format", "mot", status=2).stderr
    )


def test_tracks_survive_merging_into_other_formats(sennet):
    save_frames([[box(10.5, y=20)], [box(12, 0.5, y=20), box(900)]])
    sennet("merge", "found.jsonl", "--track", "-o", "tracked.json")
    mot = sennet("merge", "tracked.json", "--format", "mot").stdout
    assert mot == "1,1,10.5,20,40,40,0.9,-1,-1,-1\n2,1,12,20,40,40,0.5,-1,-1,-1\n"
    table = sennet("merge", "tracked.json", "--format", "csv").stdout.splitlines()
    assert table[0] == "input,frame,time,width,height,class,label,score,x1,y1,x2,y2,track,error"
    assert [row.split(",")[-2] for row in table[1:]] == ["1", "1", ""]
    assert "add --track" in sennet("merge", "found.jsonl", "--format", "mot", status=2).stderr


def test_idf1_is_at_least_that_of_ultralytics(sennet, shared):
    folder = shared / "jobs" / "tracks"
    truth = np.loadtxt(folder / "truth.csv", delimiter=",")
    text = sennet("merge", folder / "detections.jsonl", "--track", "--format", "mot").stdout
    found = np.loadtxt(io.StringIO(text), delimiter=",")
    matches = Counter()
    for true in truth:
        for row in found[found[:, 0] == true[0]]:
            ends = np.minimum(true[2:4] + true[4:6], row[2:4] + row[4:6])
            area = (ends - np.maximum(true[2:4], row[2:4])).clip(0).prod()
            matches[true[1], row[1]] += area >= (true[4:6].prod() + row[4:6].prod() - area) / 2
    # Pairing identities greedily can only give less than the best pairing, which IDF1 takes.
    paired = {}
    for (identity, track), _ in matches.most_common():
        if identity not in paired and track not in paired.values():
            paired[identity] = track
    assert 2 * sum(matches[pair] for pair in paired.items()) / (len(truth) + len(found)) >= 0.835


COLOURS = [(200, 0, 45), (200, 0, 45), (45, 200, 45), (45, 200, 0), (200, 0, 0)]


@pytest.mark.usefixtures("videos")
def test_a_run_tracks_as_merge_does(sennet, detector):
    clips.save_colours(Path("v.mkv"), COLOURS)
    run = sennet(detector, "v.mkv", "--track", "--format", "jsonl", "--batch", 2)
    sennet(detector, "v.mkv", "--conf", 0.1, "-o", "found.jsonl")
    assert sennet("merge", "found.jsonl", "--track", "--format", "jsonl").stdout == run.stdout
    assert tracks(sennet) == [[1], [1], [None, 1], [2, 1], [1]]


def test_frames_on_stdin_are_tracked_and_drawn(sennet, detector):
    stream = io.BytesIO()
    for colour in COLOURS:
        Image.new("RGB", (128, 128), colour).save(stream, "PPM")
    files = ["-o", "found.jsonl", "--draw", "drawn", "--crops", "crops"]
    result = sennet(detector, "-", "--track", *files, stdin=stream.getvalue())
    assert "tracked 2 objects: 1 red, 1 green" in result.stderr
    assert Counter(name.split("/")[0] for name in read_tree(Path("crops"))) == {
        "red": 5,
        "green": 2,
    }
    sennet(detector, "-", "--draw", "untracked", stdin=stream.getvalue())
    drawn, untracked = read_tree(Path("drawn")), read_tree(Path("untracked"))
    assert drawn.keys() == untracked.keys()
    assert all(drawn[name] != untracked[name] for name in drawn)
