"""Makes annotations and results that look like a real detector's, and scores them."""

import contextlib
import io
import json
import random
from pathlib import Path
from typing import Any

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

Entry = dict[str, Any]

# sennet's names for pycocotools' `stats`, in its order.
FIGURES = [
    *("map", "map50", "map75", "map_small", "map_medium", "map_large"),
    *("mar1", "mar10", "mar100", "mar_small", "mar_medium", "mar_large"),
]
WIDTH, HEIGHT = 640, 480
# Whole sizes put areas on the borders of the size bands, and overlaps on the thresholds.
SIDES = [8, 16, 20, 32, 32, 40, 64, 96, 96, 120, 200]


def random_box(rng: random.Random) -> list[float]:
    width, height = rng.choice(SIDES), rng.choice(SIDES)
    digits = rng.choice([0, 2])
    left, top = rng.uniform(0, WIDTH - width), rng.uniform(0, HEIGHT - height)
    return [round(left, digits), round(top, digits), width, height]


def nearby_box(rng: random.Random, box: list[float]) -> list[float]:
    left, top, width, height = box
    if rng.random() < 0.3:
        return [left, top, width * rng.choice([0.5, 0.55, 0.6, 0.75, 0.9, 1]), height]
    moved = [value + rng.gauss(0, 0.08 * min(width, height)) for value in box]
    return [round(value, 2) for value in (*moved[:2], abs(moved[2]), abs(moved[3]))]


def make_dataset(
    seed: int, image_count: int, class_count: int, extra_boxes: int
) -> tuple[Entry, list[Entry]]:
    """Annotations and results, with crowds, empty images, tied scores and gaps in the ids.

    An image gets up to `extra_boxes` false detections.
    """
    rng = random.Random(seed)
    categories = rng.sample(range(1, 3 * class_count + 1), class_count)
    image_ids = rng.sample(range(1, 20 * image_count), image_count)
    annotations: list[Entry] = []
    results: list[Entry] = []

    def detect(image: int, category: int, box: list[float], best: float) -> None:
        score = round(rng.uniform(0.001, best), rng.choice([1, 2, 5]))
        results.append({"image_id": image, "category_id": category, "bbox": box, "score": score})

    for image in image_ids:
        present = rng.sample(categories, min(3, class_count))
        for _ in range(rng.choice([0, 1, 3, 7, 12, 20])):
            category, box = rng.choice(present), random_box(rng)
            annotation = {"id": len(annotations) + 1, "image_id": image, "category_id": category}
            area = box[2] * box[3] * rng.choice([1, 1, 0.6])
            is_crowd = int(rng.random() < 0.08)
            annotations.append({**annotation, "bbox": box, "area": area, "iscrowd": is_crowd})
            for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
                answer = category if rng.random() < 0.9 else rng.choice(categories)
                detect(image, answer, nearby_box(rng, box), 1.0)
        for _ in range(rng.randint(0, extra_boxes)):
            detect(image, rng.choice([*present, rng.choice(categories)]), random_box(rng), 0.6)

    rng.shuffle(results)
    dataset = {
        "info": {},
        "images": [
            {"id": image, "file_name": f"{image:012}.jpg", "width": WIDTH, "height": HEIGHT}
            for image in image_ids
        ],
        "annotations": annotations,
        "categories": [{"id": category, "name": f"kind {category}"} for category in categories],
    }
    return dataset, results


def write_files(folder: Path, dataset: Entry, results: list[Entry]) -> tuple[Path, Path]:
    """Returns the paths of the annotations and of the results."""
    paths = folder / "annotations.json", folder / "results.json"
    for path, content in zip(paths, (dataset, results), strict=True):
        path.write_text(json.dumps(content))
    return paths


def score_with_pycocotools(annotations: Path, results: Path) -> dict[str, float | None]:
    """The twelve figures, with None where pycocotools has -1."""
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(str(annotations))
        evaluation = COCOeval(truth, truth.loadRes(str(results)), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    values = [None if value == -1 else float(value) for value in evaluation.stats]
    return dict(zip(FIGURES, values, strict=True))
