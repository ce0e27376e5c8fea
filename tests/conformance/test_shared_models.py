"""The recorded tensors of ../shared/edge-models and ../shared/models, on every backend."""

import csv
import json

import numpy as np
import onnx
import pytest

from support import models, paths

pytestmark = pytest.mark.parametrize("backend", ["simd", "blas", "reference"])

EDGE_MODELS = paths.SHARED / "edge-models"
REAL_MODELS = paths.SHARED / "models"
QUANTISING = {"QuantizeLinear", "DynamicQuantizeLinear"}


def edge_cases():
    if not EDGE_MODELS.is_dir():
        return []
    with (EDGE_MODELS / "cases.tsv").open(encoding="utf-8") as table:
        return [pytest.param(row, id=row["name"]) for row in csv.DictReader(table, delimiter="\t")]


def real_cases(wanted):
    cases = (json.loads(path.read_text()) for path in sorted(REAL_MODELS.glob("*/case.json")))
    onnx_cases = (case for case in cases if case["file"] == "model.onnx")
    return [pytest.param(case, id=case["name"]) for case in onnx_cases if wanted(case)]


def is_quantised(case):
    return bool(QUANTISING & set(case["operators"]))


def read_tensors(folder, kind):
    tensors = map(onnx.load_tensor, sorted(folder.glob(f"{kind}_*.pb")))
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}


def run_first_data_set(sennet, case, backend, scratch):
    """Returns our outputs and the recorded ones."""
    folder = REAL_MODELS / case["name"]
    feeds = read_tensors(folder / "test_data_set_0", "input")
    got = models.run_sennet(sennet, folder / "model.onnx", feeds, scratch, "--backend", backend)
    want = read_tensors(folder / "test_data_set_0", "output")
    for name, array in want.items():
        assert (got[name].dtype, got[name].shape) == (array.dtype, array.shape)
    return got, want


@pytest.mark.parametrize("case", edge_cases())
def test_edge_model(sennet, case, backend):
    tolerances = "--rtol", case["rtol"], "--atol", case["atol"]
    sennet("check", EDGE_MODELS / case["name"], "--backend", backend, *tolerances)


@pytest.mark.parametrize("case", real_cases(lambda case: not is_quantised(case)))
def test_float_model(sennet, case, backend):
    is_float16 = case["outputs"][0]["type"] == "float16"
    bound = models.BOUND * (10 if is_float16 else 1)
    options = ["--backend", backend, "--rtol", bound, "--atol", bound]
    for name in case["random_outputs"]:
        options += ["--ignore", name]
    sennet("check", REAL_MODELS / case["name"], *options)


@pytest.mark.parametrize("case", real_cases(lambda case: case["random_outputs"]))
def test_random_outputs_keep_their_shape_type_and_range(sennet, tmp_path, case, backend):
    got, _ = run_first_data_set(sennet, case, backend, tmp_path)
    for name in case["random_outputs"]:
        is_discrete = name == "discrete_actions"
        low, high = (0, got["discrete_action_output_shape"].max() - 1) if is_discrete else (-1, 1)
        assert low <= got[name].min() <= got[name].max() <= high


def confident_boxes(output, threshold):
    """Rows of x1, y1, x2, y2, score and class, from either Ultralytics layout."""
    rows = output[0]
    if rows.shape[1] != 6:
        centres, sizes, scores = rows[:2].T, rows[2:4].T, rows[4:].T
        corners = [centres - sizes / 2, centres + sizes / 2]
        rows = np.column_stack([*corners, scores.max(1), scores.argmax(1)])
    return rows[rows[:, 4] > threshold]


def overlaps(box, others):
    sides = np.minimum(box[2:4], others[:, 2:4]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(0).prod(1)
    areas = (box[2:4] - box[:2]).prod() + (others[:, 2:4] - others[:, :2]).prod(1)
    return shared / (areas - shared)


def assert_confident_boxes_are_in(output, other, threshold):
    boxes, candidates = confident_boxes(output, 2 * threshold), confident_boxes(other, threshold)
    assert len(boxes) > 0
    for box in boxes:
        assert overlaps(box, candidates[candidates[:, 5] == box[5]]).max(initial=0) > 0.8


@pytest.mark.parametrize("case", real_cases(is_quantised))
def test_quantised_model_gives_the_same_result(sennet, tmp_path, case, backend):
    """One tie that rounds the other way changes these tensors throughout, but not the answer."""
    outputs = run_first_data_set(sennet, case, backend, tmp_path)
    (got,), (want,) = (tensors.values() for tensors in outputs)
    if case["task"] == "classification":
        assert got.argmax() == want.argmax()
    else:
        assert_confident_boxes_are_in(want, got, case["thresholds"]["score"])
        assert_confident_boxes_are_in(got, want, case["thresholds"]["score"])
