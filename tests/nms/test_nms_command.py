"""`sennet nms` against TensorFlow's recorded results, onnxruntime, torchvision and Ultralytics."""

import json

import numpy as np
import pytest

from support.models import make_model, node, run_onnxruntime
from support.paths import SHARED

CASES_FILE = SHARED / "nms" / "cases.json"
CASES = json.loads(CASES_FILE.read_text())["cases"] if CASES_FILE.exists() else []
FLAGS = {
    "max_output_size": "--max-det",
    "max_output_size_per_class": "--max-per-class",
    "iou_threshold": "--iou",
    "score_threshold": "--conf",
    "soft_nms_sigma": "--soft-sigma",
}
SWITCHES = {
    "sorted_input": "--sorted-input",
    "canonicalized_coordinates": "--canonical",
    "clip_boxes": "--clip-boxes",
}
TWO_OF_THREE = {"boxes": [[0, 0, 10, 10], [1, 1, 11, 11], [20, 20, 30, 30]], "scores": [5, 9, 7]}


def nms(sennet, *options, **arrays):
    document = {name: np.asarray(array).tolist() for name, array in arrays.items()}
    return sennet("nms", *options, stdin=json.dumps(document)).json()


def random_boxes(seed, count, field=300, largest=80):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, field, (count, 2))
    boxes = np.hstack([corners, corners + random.uniform(2, largest, (count, 2))])
    return boxes.astype(np.float32), random.random(count, np.float32)


def cases_of(operation):
    """TensorFlow's own faults, which depend on the size of its tiles, are left out."""
    chosen = [c for c in CASES if c["op"] == operation and "tile-artefact" not in c["tags"]]
    return pytest.mark.parametrize("case", chosen, ids=[case["name"] for case in chosen])


def run_case(sennet, case, *options):
    parameters = case["params"]
    options += tuple(f"{FLAGS[key]}={parameters[key]}" for key in FLAGS if key in parameters)
    options += tuple(SWITCHES[key] for key in SWITCHES if parameters.get(key))
    boxes = np.reshape(case["boxes"], case["boxes_shape"])
    scores = np.reshape(case["scores"], case["scores_shape"])
    return nms(sennet, *options, boxes=boxes, scores=scores)


@cases_of("padded")
def test_padded_matches_tensorflow(sennet, case):
    got, want = run_case(sennet, case, "--padded"), case["expected"]
    assert np.shape(got["num_valid"]) == tuple(case["scores_shape"][:-1])
    assert np.ravel(got["num_valid"]).tolist() == want["num_valid"]
    if not case["params"]["pad_to_max_output_size"]:
        del got["indices"][got["num_valid"] :]
    assert got["indices"] == np.reshape(want["indices"], want["indices_shape"]).tolist()


@cases_of("with_scores")
def test_soft_matches_tensorflow(sennet, case):
    got = run_case(sennet, case)
    assert got["indices"] == case["expected"]["indices"]
    np.testing.assert_allclose(got["scores"], case["expected"]["scores"], rtol=1e-5)


@cases_of("combined")
def test_combined_matches_tensorflow(sennet, case):
    want = case["expected"]
    got = run_case(sennet, case, "--combined", "--padded", "--max-det", want["boxes_shape"][1])
    for name in "boxes", "scores", "classes", "num_valid":
        np.testing.assert_array_equal(np.float32(got[name]).ravel(), np.float32(want[name]), name)


def onnxruntime_nms(boxes, class_scores, iou, per_class, center=0):
    """Rows of (class, box), best first."""
    feeds = {"boxes": boxes[None], "scores": np.ascontiguousarray(class_scores.T[None])}
    operator = node("NonMaxSuppression", "boxes scores most iou", "kept", center_point_box=center)
    model = make_model([operator], feeds, "kept", {"most": [per_class], "iou": np.float32([iou])})
    rows = run_onnxruntime(model, feeds)["kept"][:, 1:].tolist()
    return sorted(rows, key=lambda row: -class_scores[row[1], row[0]])


@pytest.mark.parametrize("iou", [0, 0.3, 0.7, 1])
@pytest.mark.parametrize("center", [0, 1])
def test_classic_matches_onnxruntime(sennet, iou, center):
    boxes, scores = random_boxes(1, 3000)
    want = onnxruntime_nms(boxes, scores[:, None], iou, len(boxes), center)
    got = nms(sennet, "--iou", iou, *["--center"] * center, boxes=boxes, scores=scores)
    assert got["indices"] == [box for _, box in want]
    np.testing.assert_array_equal(np.float32(got["scores"]), scores[got["indices"]])


def test_combined_matches_onnxruntime(sennet):
    boxes, _ = random_boxes(2, 200)
    scores = np.random.default_rng(3).random((200, 4), np.float32)
    got = nms(sennet, "--combined", "--max-per-class", 30, boxes=boxes, scores=scores)
    want = onnxruntime_nms(boxes, scores, 0.5, 30)
    assert np.transpose([got["classes"], got["indices"]]).tolist() == want
    np.testing.assert_array_equal(np.float32(got["boxes"]), boxes[got["indices"]])


def test_classes_compete_only_when_agnostic(sennet):
    assert nms(sennet, **TWO_OF_THREE, classes=[0, 1, 0])["indices"] == [1, 2, 0]
    assert nms(sennet, "--agnostic", **TWO_OF_THREE, classes=[0, 1, 0])["indices"] == [1, 2]


def test_a_batch_may_be_ragged_and_start_with_a_byte_order_mark(sennet, tmp_path):
    batch = {name: [[], values] for name, values in TWO_OF_THREE.items()}
    (tmp_path / "boxes.json").write_text(json.dumps(batch), encoding="utf-8-sig")
    got = sennet("nms", tmp_path / "boxes.json").json()
    assert got == {"indices": [[], [1, 2]], "scores": [[], [9, 7]], "num_valid": [0, 2]}


def test_padding_and_limits(sennet):
    padded = nms(sennet, "--padded", "--max-det", 5, **TWO_OF_THREE)
    assert padded == {"indices": [1, 2, 0, 0, 0], "num_valid": 2}
    assert nms(sennet, "--padded", "--max-det", 2, boxes=[], scores=[])["indices"] == [0, 0]
    assert nms(sennet, "--max-det", 0, **TWO_OF_THREE)["indices"] == []
    assert nms(sennet, "--conf", 7, **TWO_OF_THREE)["indices"] == [1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ('{"boxes": [[0, 0, 1, 1]], "scores": [NaN]}', "not JSON"),
        ('{"boxes": []}', 'no "scores"'),
        ('{"boxes": [[0, 0, 1, 1]], "scores": [1, 2]}', '1 entries where "scores" has 2'),
        ('{"boxes": [[0, 0, 1]], "scores": [1]}', "box 0 is not a list of 4 numbers"),
        ('{"boxes": [[0, 0, 1, 1]], "scores": ["high"]}', "score 0 is not a number"),
        ('{"boxes": [[0, 0, 1, 1]], "scores": [[1, 2]]}', "--combined"),
        ('{"boxes": [[0, 0, 1, 1]], "scores": [1], "classes": [0.5]}', "class 0"),
        pytest.param("[" * 100 + "]" * 100, "--max-depth", id="deep"),
        pytest.param("[" * 100_000, "--max-depth", id="very-deep"),
    ],
)
def test_bad_input_is_refused_with_its_cause(sennet, text, cause):
    result = sennet("nms", stdin=text, status=4)
    assert cause in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    "options", ["--padded", "--canonical", "--padded --max-det 3 --soft-sigma 1", "--clip-boxes"]
)
def test_options_that_do_not_go_together(sennet, options):
    result = sennet("nms", *options.split(), stdin=json.dumps(TWO_OF_THREE), status=2)
    assert options.split()[0] in result.stderr


@pytest.mark.full
@pytest.mark.parametrize("seed", range(12))
def test_matches_torchvision(sennet, seed):
    import torch
    from torchvision import ops

    boxes, scores = random_boxes(seed, 5000, field=100 * (seed + 1))
    classes = np.random.default_rng(seed).integers(0, 1 + seed % 4, len(boxes))
    scores = np.float32(np.random.default_rng(seed).permutation(len(scores)))
    iou = 0.1 + 0.07 * seed
    want = ops.batched_nms(*map(torch.from_numpy, (boxes, scores, classes)), iou)
    got = nms(sennet, "--iou", iou, boxes=boxes, scores=scores, classes=classes)
    assert got["indices"] == want.tolist()


@pytest.mark.full
@pytest.mark.parametrize("iou", [0.2, 0.45, 0.7])
def test_rotated_matches_ultralytics(sennet, iou):
    import torch
    from ultralytics.utils.metrics import batch_probiou
    from ultralytics.utils.nms import TorchNMS

    random = np.random.default_rng(4)
    boxes = np.float32(random.uniform([0, 0, 5, 5, -1], [400, 400, 90, 40, 3], (1500, 5)))
    scores = random.random(len(boxes), np.float32)
    tensors = torch.from_numpy(boxes), torch.from_numpy(scores)
    want = TorchNMS.fast_nms(*tensors, iou, iou_func=batch_probiou)
    assert nms(sennet, "--iou", iou, boxes=boxes, scores=scores)["indices"] == want.tolist()
