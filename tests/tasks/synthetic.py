"""Models whose outputs are chosen by the test, and plain NumPy to say what they should mean."""

import numpy as np
from PIL import Image

from support.models import make_model, node, save_model

# A 200x100 photo in a 64x64 letterbox: scaled by 0.32, with 16 rows of padding above.
PHOTO_SIZE = (200, 100)
SIDE = 64
CELLS = 8 * 8 + 4 * 4 + 2 * 2


def constant_model(path, outputs, *, shape=(1, 3, SIDE, SIDE), inputs=None, metadata=None):
    """Gives these arrays for any picture. Floats become float32."""
    arrays = {name: np.asarray(array) for name, array in outputs.items()}
    arrays = {n: a.astype(np.float32) if a.dtype == np.float64 else a for n, a in arrays.items()}
    nodes = [node("Identity", [f"stored {name}"], [name]) for name in arrays]
    weights = {f"stored {name}": array for name, array in arrays.items()}
    ports = {"images": shape, **(inputs or {})}
    return save_model(make_model(nodes, ports, arrays, weights, metadata=metadata), path)


def write_photo(path, size=PHOTO_SIZE, seed=0):
    width, height = size
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(path)
    return path


def predict(sennet, model, photo, *flags):
    (record,) = sennet("run", model, photo, "--format", "jsonl", *flags).records()
    return record


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def corners(centred):
    return np.hstack([centred[:, :2] - centred[:, 2:] / 2, centred[:, :2] + centred[:, 2:] / 2])


def random_centred_boxes(random, count):
    return np.hstack([random.uniform(12, 52, (count, 2)), random.uniform(6, 24, (count, 2))])


def random_scores(random, count, classes):
    """Mostly low, as a detector's are."""
    return random.random((count, classes)) ** 8


def overlap(a, b):
    width, height = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0)
    areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    return width * height / (areas - width * height)


def select(boxes, scores, conf=0.25, iou=None, agnostic=False):
    """The (row, class, score) of each box that is kept, best first."""
    kept = []
    for row in np.argsort(-scores.max(1), kind="stable"):
        index = int(scores[row].argmax())
        rivals = [other for other, kind, _ in kept if agnostic or kind == index]
        is_clear = iou is None or all(overlap(boxes[row], boxes[other]) <= iou for other in rivals)
        if scores[row, index] > conf and is_clear:
            kept.append((row, index, scores[row, index]))
    return kept


def from_letterbox(points, top=16):
    """Pairs of x and y in the tensor, to the photo."""
    return np.clip((np.reshape(points, (-1, 2)) - (0, top)) / 0.32, 0, PHOTO_SIZE).ravel()


def from_stretch(points):
    return np.clip(np.reshape(points, (-1, 2)) / SIDE * PHOTO_SIZE, 0, PHOTO_SIZE).ravel()


def assert_detections(record, boxes, kept, to_photo):
    found = record["detections"]
    assert len(kept) > 0
    assert [detection["class"] for detection in found] == [index for _, index, _ in kept]
    for detection, (row, _, score) in zip(found, kept, strict=True):
        np.testing.assert_allclose(detection["score"], score, atol=1e-3)
        np.testing.assert_allclose(detection["box"], to_photo(boxes[row]), atol=0.06)


def decode_mask(mask):
    from pycocotools import mask as coco

    is_listed = isinstance(mask["counts"], list)
    return coco.decode(coco.frPyObjects(mask, *mask["size"]) if is_listed else mask).astype(bool)


def mask_overlap(a, b):
    return (a & b).sum() / (a | b).sum()
