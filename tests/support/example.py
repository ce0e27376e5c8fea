"""Judges detections on the bundled scenes against the boxes that their generator drew."""

import json

from support.paths import EXAMPLE

SCENES = sorted(path.name for path in (EXAMPLE / "scenes").iterdir())
LEAST_OVERLAP = 0.8


def overlap(a, b):
    """Intersection over union."""
    width = max(0, min(a[2], b[2]) - max(a[0], b[0]))
    height = max(0, min(a[3], b[3]) - max(a[1], b[1]))
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
    return width * height / (areas - width * height)


def assert_finds_the_truth(scene, detections):
    """Everything in the scene is found once, and nothing else is."""
    truth = json.loads((EXAMPLE / "truth.json").read_text())
    things = [thing for thing in truth if thing["scene"] == scene]
    assert sorted(found["label"] for found in detections) == sorted(t["label"] for t in things)
    for thing in things:
        boxes = [found["box"] for found in detections if found["label"] == thing["label"]]
        assert max(overlap(box, thing["box"]) for box in boxes) >= LEAST_OVERLAP, thing
