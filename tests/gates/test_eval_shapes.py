"""`sennet eval` on masks, keypoints and rotated boxes, with pycocotools as the judge."""

import contextlib
import copy
import io
import json

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from coco_scoring.datasets import FIGURES, HEIGHT, WIDTH, make_dataset, write_files
from tasks.synthetic import CELLS, constant_model

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")

MASK_FIGURES = [f"mask_{name}" for name in FIGURES]
# In the order of pycocotools' `stats`, which has two more.
POSE_NAMES = [
    "map",
    "map50",
    "map75",
    "map_medium",
    "map_large",
    "mar20",
    "-",
    "-",
    "mar_medium",
    "mar_large",
]
POSE_FIGURES = [name != "-" and f"keypoint_{name}" for name in POSE_NAMES]
NAMES = {"bbox": FIGURES, "segm": MASK_FIGURES, "keypoints": POSE_FIGURES}


def judge(dataset, results, kind, names=None, scorer=COCOeval, sigmas=None):
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = copy.deepcopy(dataset)
        truth.createIndex()
        evaluation = scorer(truth, truth.loadRes(copy.deepcopy(results)), kind)
        if sigmas is not None:
            evaluation.params.kpt_oks_sigmas = np.array(sigmas)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    stats = zip(names or NAMES[kind], evaluation.stats, strict=True)
    want = {name: None if value == -1 else value for name, value in stats if name}
    assert 0.01 < evaluation.stats[0] < 0.95, "the results should be neither perfect nor useless"
    return want


def evaluate(sennet, *arguments):
    return sennet("eval", *arguments, "--format", "json").json()


def assert_figures(report, want):
    assert {name: report[name] for name in want} == pytest.approx(want, abs=1e-8)


def encode(pixels):
    counts = rle.encode(np.asfortranarray(pixels.astype(np.uint8)))
    return {"size": counts["size"], "counts": counts["counts"].decode()}


def plain_runs(pixels):
    changes = np.flatnonzero(np.diff(pixels.T.ravel().astype(int), prepend=0, append=2))
    return {"size": list(pixels.shape), "counts": np.diff(changes, prepend=0).tolist()}


def fill(segmentation, height=HEIGHT, width=WIDTH):
    runs = rle.frPyObjects(segmentation, height, width)
    return rle.decode(rle.merge(runs) if isinstance(runs, list) else runs)


def blob(rng, box):
    """A polygon that is not convex, and that may leave the image."""
    angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(5, 14)))
    reach = rng.uniform(0.3, 0.7, (len(angles), 1)) * np.stack([np.cos(angles), np.sin(angles)], 1)
    return ((reach + 0.5) * box[2:] + box[:2]).round(2).ravel().tolist()


def scene(seed, parts=(1, 1, 2), point_count=17, crowds=True):
    rng = np.random.default_rng(seed)
    dataset, _ = make_dataset(seed, 12, 2, 0)
    for truth in dataset["annotations"]:
        box = np.array(truth["bbox"])
        truth["iscrowd"] *= crowds
        truth["segmentation"] = [blob(rng, box) for _ in range(rng.choice(parts))]
        if truth["iscrowd"]:
            truth["segmentation"] = plain_runs(fill(truth["segmentation"]))
        seen = rng.choice([0, 1, 2], (point_count, 1)) * (rng.random() < 0.8)
        points = (rng.random((point_count, 2)) * box[2:] + box[:2]) * (seen > 0)
        truth["keypoints"] = np.hstack([points, seen]).ravel().tolist()
        truth["num_keypoints"] = int((seen > 0).sum())
    return dataset


def perturb(dataset, keys):
    """The truth as results: moved, sometimes missing, and sometimes twice."""
    rng = np.random.default_rng(0)
    sizes = {image["id"]: (image["height"], image["width"]) for image in dataset["images"]}
    results = []
    for truth in dataset["annotations"]:
        box = np.array(truth["bbox"])
        for _ in range(rng.choice([0, 1, 1, 1, 2])):
            slip = rng.uniform(0, 0.08) * box[2:]
            shift = (rng.normal(size=2) * slip).round().astype(int)
            found = {key: truth[key] for key in ("image_id", "category_id")}
            found["score"] = round(rng.uniform(0.01, 1), 2)
            if "bbox" in keys:
                found["bbox"] = (box + [*shift, 0, 0]).tolist()
            if "segmentation" in keys:
                pixels = fill(truth["segmentation"], *sizes[truth["image_id"]])
                found["segmentation"] = encode(np.roll(pixels, shift[::-1], (0, 1)))
            if "keypoints" in keys:
                points = np.reshape(truth["keypoints"], (-1, 3)).astype(float)
                points[points[:, 2] == 0, :2] = box[:2] + box[2:] / 2
                points[:, :2] += rng.normal(size=(len(points), 2)) * slip
                found["keypoints"] = points.round(1).ravel().tolist()
            results.append(found)
    return results


CONTENTS = [
    ("segmentation", ["bbox", "segm"]),
    ("keypoints", ["bbox", "keypoints"]),
    ("bbox segmentation keypoints", ["bbox", "segm", "keypoints"]),
]


def assert_equal_to_pycocotools(sennet, folder, dataset, keys, kinds):
    results = perturb(dataset, keys)
    report = evaluate(sennet, *reversed(write_files(folder, dataset, results)))
    for kind in kinds:
        assert_figures(report, judge(dataset, results, kind))
    assert ("mask_map" in report) == ("segm" in kinds)


@pytest.mark.parametrize(("keys", "kinds"), CONTENTS, ids=["masks", "keypoints", "all"])
@pytest.mark.parametrize("seed", [1, 2])
def test_figures_equal_pycocotools(sennet, tmp_path, seed, keys, kinds):
    assert_equal_to_pycocotools(sennet, tmp_path, scene(seed), keys, kinds)


@pytest.mark.parametrize(
    ("name", "keys", "kinds"),
    [
        ("instances", *CONTENTS[0]),
        ("instances", "bbox segmentation", ["bbox", "segm"]),
        *(("person_keypoints", *content) for content in CONTENTS[1:]),
    ],
)
def test_figures_equal_pycocotools_on_cocos_own_labels(sennet, shared, tmp_path, name, keys, kinds):
    path = shared / f"datasets/coco-50/{name}.json"
    dataset = {"info": {}, **json.loads(path.read_text())}
    assert_equal_to_pycocotools(sennet, tmp_path, dataset, keys, kinds)


def test_polygons_fill_the_pixels_that_pycocotools_fills(sennet, tmp_path):
    """These are so small that a single other pixel loses the match at 0.95."""
    rng = np.random.default_rng(0)
    dataset = {"images": [], "annotations": [], "categories": [{"id": 1}]}
    results = []
    for image in range(500):
        polygon = rng.uniform(-2, 6, 2 * rng.integers(3, 7)).round(rng.choice([0, 1, 3])).tolist()
        pixels = fill([polygon], 4, 4)
        found = {"image_id": image, "category_id": 1, "bbox": [0, 0, 4, 4]}
        if pixels.any():
            dataset["images"].append({"id": image, "width": 4, "height": 4})
            dataset["annotations"].append({**found, "segmentation": [polygon]})
            results.append({**found, "segmentation": encode(pixels), "score": 1})
    assert evaluate(sennet, *reversed(write_files(tmp_path, dataset, results)))["mask_map"] == 1


def test_good_boxes_do_not_pass_for_keypoints_at_the_origin(sennet, tmp_path):
    dataset = scene(1)
    results = [{**found, "keypoints": [0, 0, 1] * 17} for found in perturb(dataset, "bbox")]
    files = *reversed(write_files(tmp_path, dataset, results)), "--format", "json"
    report = sennet("eval", *files, "--min", "keypoint_map=0.01", status=1).json()
    assert report["keypoint_map"] == 0
    assert report["map"] > 0.3


def test_a_mark_on_masks_fails_for_results_without_them(sennet, tmp_path):
    files = reversed(write_files(tmp_path, scene(1), perturb(scene(1), "bbox")))
    assert "nothing to measure" in sennet("eval", *files, "--min", "mask_map=0", status=1).stdout


def test_keypoints_of_another_skeleton_are_not_scored(sennet, tmp_path):
    results = perturb(scene(1, point_count=5), "bbox keypoints")
    result = sennet("eval", *reversed(write_files(tmp_path, scene(1), results)))
    assert "the answers have 5 for an object and the dataset 17" in result.stderr
    assert "keypoint mAP" not in result.stdout


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"segmentation": {"size": [HEIGHT, WIDTH], "counts": [5, 5]}}, '"segmentation" should be'),
        ({"segmentation": encode(np.ones((8, 9)))}, "it is 9x8, but was labelled at 640x480"),
        ({"keypoints": [1, 2]}, '"keypoints" should be three numbers'),
    ],
)
def test_malformed_results_are_refused(sennet, tmp_path, change, cause):
    results = [{**perturb(scene(1), "bbox")[0], **change}]
    files = reversed(write_files(tmp_path, scene(1), results))
    assert cause in sennet("eval", *files, status=3).stderr


# ---- YOLO's labels, and sennet's own records ----


def write_yolo(folder, dataset, numbers_of, extra=""):
    """`numbers_of` gives rows of an x and a y in pixels, and perhaps a visibility."""
    classes = sorted(category["id"] for category in dataset["categories"])
    for name in "images", "labels":
        (folder / name).mkdir()
    for image in dataset["images"]:
        lines = []
        for truth in dataset["annotations"]:
            if truth["image_id"] == image["id"]:
                rows = [np.divide(row, [WIDTH, HEIGHT, 1][: len(row)]) for row in numbers_of(truth)]
                lines.append(
                    " ".join(map(str, [classes.index(truth["category_id"]), *np.hstack(rows)]))
                )
        Image.new("L", (WIDTH, HEIGHT)).save(folder / "images" / image["file_name"])
        (folder / "labels" / image["file_name"]).with_suffix(".txt").write_text("\n".join(lines))
    (folder / "data.yaml").write_text(
        f"val: images\nnames: {[f'kind {n}' for n in classes]}\n{extra}"
    )
    return folder / "data.yaml"


def write_records(folder, dataset, results, describe):
    records = {
        image["id"]: {
            "input": image["file_name"],
            "width": WIDTH,
            "height": HEIGHT,
            "detections": [],
        }
        for image in dataset["images"]
    }
    for found in results:
        left, top, width, height = found["bbox"]
        records[found["image_id"]]["detections"].append(
            {
                "class": found["category_id"],
                "label": f"kind {found['category_id']}",
                "score": found["score"],
                "box": [left, top, left + width, top + height],
                **describe(found),
            }
        )
    (folder / "found.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records.values()))
    return folder / "found.jsonl"


def headlines(want):
    return dict(list(want.items())[:3])


def test_masks_from_yolo_polygons(sennet, tmp_path):
    dataset = scene(3, parts=[1], crowds=False)
    for truth in dataset["annotations"]:
        # Off the ties of COCO's grid, which a division and a multiplication could tip.
        truth["segmentation"] = [[value + 0.003 for value in truth["segmentation"][0]]]
    results = perturb(dataset, "bbox segmentation")
    labels = write_yolo(tmp_path, dataset, lambda truth: np.reshape(truth["segmentation"], (-1, 2)))
    records = write_records(
        tmp_path, dataset, results, lambda found: {"mask": found["segmentation"]}
    )
    assert_figures(evaluate(sennet, records, labels), headlines(judge(dataset, results, "segm")))


@pytest.mark.parametrize(
    ("count", "values", "sigmas"), [(17, 3, None), (4, 2, None), (3, 3, [0.1, 0.2, 0.05])]
)
def test_keypoints_from_yolo_labels(sennet, tmp_path, count, values, sigmas):
    def numbers_of(truth):
        left, top, width, height = truth["bbox"]
        points = np.reshape(truth["keypoints"], (-1, 3))[:, :values]
        return [(left + width / 2, top + height / 2), (width, height), *points]

    dataset = scene(4, point_count=count, crowds=False)
    for truth in dataset["annotations"]:
        truth["area"] = truth["bbox"][2] * truth["bbox"][3] * 0.53
    results = perturb(dataset, "bbox keypoints")
    extra = f"kpt_shape: [{count}, {values}]\n" + (f"kpt_oks_sigmas: {sigmas}" if sigmas else "")
    labels = write_yolo(tmp_path, dataset, numbers_of, extra)
    records = write_records(
        tmp_path,
        dataset,
        results,
        lambda found: {"keypoints": np.reshape(found["keypoints"], (-1, 3)).tolist()},
    )
    sigmas = sigmas or (None if count == 17 else [1 / count] * count)
    want = judge(dataset, results, "keypoints", sigmas=sigmas)
    assert_figures(evaluate(sennet, records, labels), headlines(want))


def opencv_box(rbox):
    return tuple(rbox[:2]), tuple(rbox[2:4]), float(np.degrees(rbox[4]))


class RotatedScorer(COCOeval):
    """pycocotools, with OpenCV's intersections."""

    def computeIoU(self, image, category):
        def overlap(a, b):
            shared, _ = cv2.intersectConvexConvex(*(cv2.boxPoints(opencv_box(r)) for r in (a, b)))
            return shared / (a[2] * a[3] + b[2] * b[3] - shared)

        results = sorted(self._dts[image, category], key=lambda found: -found["score"])
        truths = self._gts[image, category]
        return np.array([[overlap(d["rbox"], t["rbox"]) for t in truths] for d in results])


@pytest.mark.parametrize("layout", ["coco", "yolo"])
def test_rotated_boxes(sennet, tmp_path, layout):
    rng = np.random.default_rng(5)
    dataset, results = scene(5, crowds=False), []
    for truth in dataset["annotations"]:
        left, top, width, height = truth["bbox"]
        truth["rbox"] = [left + width / 2, top + height / 2, width, height, rng.uniform(-3, 3)]
        corners = cv2.boxPoints(opencv_box(truth["rbox"]))[:: rng.choice([1, -1])]
        truth["segmentation"] = [corners.ravel().tolist()]
        found = {key: truth[key] for key in ("image_id", "category_id", "bbox")}
        rbox = truth["rbox"] + rng.normal(size=5) * [1, 1, 1, 1, 0.15]
        results.append({**found, "rbox": rbox.tolist(), "score": round(rng.random(), 4)})
    if layout == "coco":
        files = reversed(write_files(tmp_path, dataset, results))
    else:
        files = (
            write_records(tmp_path, dataset, results, lambda found: {"rotated": found["rbox"]}),
            write_yolo(tmp_path, dataset, lambda truth: np.reshape(truth["segmentation"], (4, 2))),
        )
    names = [f"rotated_{name}" for name in FIGURES]
    want = judge(dataset, results, "bbox", names, RotatedScorer)
    assert_figures(evaluate(sennet, *files), headlines(want))


@pytest.mark.parametrize(("angle", "want"), [(0.5, 1), (-0.5, 0)])
def test_a_models_rotation_counts_where_its_upright_box_is_the_same(sennet, tmp_path, angle, want):
    rows = np.zeros((CELLS, 6))
    rows[0] = 32, 32, 40, 10, 0.9, angle
    metadata = {"task": "obb", "names": "['a']"}
    model = constant_model(tmp_path / "m.onnx", {"output0": rows.T[None]}, metadata=metadata)
    for name in "images", "labels":
        (tmp_path / name).mkdir()
    Image.new("RGB", (64, 64)).save(tmp_path / "images/a.png")
    corners = cv2.boxPoints(opencv_box([32, 32, 40, 10, 0.5])) / 64
    (tmp_path / "labels/a.txt").write_text(" ".join(map(str, [0, *corners.ravel()])))
    report = evaluate(sennet, model, tmp_path)
    assert (report["map"], report["rotated_map"]) == (1, want)
