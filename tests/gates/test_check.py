"""`sennet check`: what passes, what fails, and what a failure says."""

import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support.models import make_model, node, write_case


def identity_case(folder, got, want):
    model = make_model([node("Identity", "x", "y")], {"x": got}, "y")
    return write_case(folder, model, {"x": got}, {"y": want})


def subtraction_case(folder):
    model = make_model([node("Sub", "a b", "y")], {"a": [2], "b": [2]}, "y")
    return write_case(folder, model, {"a": np.float32([5, 7]), "b": np.float32([1, 2])})


def test_a_failure_shows_the_worst_element_and_the_share_that_differ(sennet, tmp_path):
    got = np.ones((2, 4), np.float32)
    want = got.copy()
    want[0, 1], want[1, 2] = 1.5, 4
    case = identity_case(tmp_path / "case", got, want)
    assert sennet("check", case, status=1).stdout.splitlines() == [
        f'FAIL {case}: test_data_set_0: output "y": 2 of 8 elements differ (25%); '
        "worst at [1,2]: got 1, want 4",
        "0 passed, 1 failed",
    ]


NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("got", "want", "status"),
    [(NAN, NAN, 0), (INF, INF, 0), (NAN, 1, 1), (1, NAN, 1), (INF, -INF, 1), (1, INF, 1)],
)
def test_no_tolerance_brings_nan_or_infinity_close(sennet, tmp_path, got, want, status):
    case = identity_case(tmp_path, np.float32([got, 2]), np.float32([want, 2]))
    sennet("check", case, "--atol", "1e30", "--rtol", "1e30", status=status)


@pytest.mark.parametrize(
    ("got", "want", "message"),
    [
        (np.float32([1]), np.float64([1]), "got float32[1], want float64[1]"),
        (np.float32([1]), np.float32([[1]]), "got float32[1], want float32[1,1]"),
        (np.int64([2**62 + 1]), np.int64([2**62]), f"got {2**62 + 1}, want {2**62}"),
        (np.array([True]), np.array([False]), "got 1, want 0"),
        (np.array(["a"], object), np.array(["b"], object), 'got "a", want "b"'),
        (np.complex64([1 + 2j]), np.complex64([1 + 3j]), "got 1+2i, want 1+3i"),
    ],
)
def test_types_shapes_and_exact_values_must_agree(sennet, tmp_path, got, want, message):
    case = identity_case(tmp_path, got, want)
    assert message in sennet("check", case, "--rtol", "0", status=1).stdout


def test_a_flag_beats_data_json_which_beats_the_default(sennet, tmp_path):
    case = identity_case(tmp_path, np.float32([1.05]), np.float32([1]))
    sennet("check", case, status=1)
    (case / "data.json").write_text('{"rtol": 0.1}')
    sennet("check", case)
    sennet("check", case, "--rtol", "0.01", status=1)
    sennet("check", case, "--rtol", "0.01", "--atol", "0.05")


def test_files_go_by_name_and_else_by_number(sennet, tmp_path):
    data = subtraction_case(tmp_path) / "test_data_set_0"
    files = [data / "input_0.pb", data / "input_1.pb"]
    a, b = (onnx.load_tensor(path) for path in files)
    for path, tensor in zip(files, (b, a), strict=True):
        onnx.save_tensor(tensor, path)
    sennet("check", tmp_path)
    a.name, b.name = "", "unknown"
    for path, tensor in zip(files, (a, b), strict=True):
        onnx.save_tensor(tensor, path)
    sennet("check", tmp_path)


def test_a_sequence_names_the_item_that_differs(sennet, tmp_path):
    ports = [[helper.make_tensor_sequence_value_info(n, TensorProto.FLOAT, None)] for n in "xy"]
    graph = helper.make_graph([node("Identity", "x", "y")], "test", *ports)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]),
        tmp_path / "model.onnx",
    )
    for name, last in ("input_0.pb", 3), ("output_0.pb", 4):
        items = numpy_helper.from_list([np.float32([1]), np.float32([2, last])])
        (tmp_path / name).write_bytes(items.SerializeToString())
    assert "worst at [1] in item 1: got 3, want 4" in sennet("check", tmp_path, status=1).stdout


def test_every_data_set_is_checked(sennet, tmp_path):
    first = subtraction_case(tmp_path) / "test_data_set_0"
    last = shutil.copytree(first, tmp_path / "test_data_set_10")
    onnx.save_tensor(numpy_helper.from_array(np.float32([0, 0]), "y"), last / "output_0.pb")
    assert "test_data_set_10: " in sennet("check", tmp_path, status=1).stdout


def test_a_broken_case_fails_and_the_rest_still_run(sennet, tmp_path):
    for name in "a/good", "b/deep/broken", "c":
        subtraction_case(tmp_path / name)
    (tmp_path / "b/deep/broken/model.onnx").write_text("<html>")
    (tmp_path / "a/up").symlink_to(tmp_path)
    lines = sennet("check", ".", cwd=tmp_path, status=1).stdout.splitlines()
    assert [line.split(":")[0] for line in lines] == [
        "ok   a/good",
        "FAIL b/deep/broken",
        "ok   c",
        "2 passed, 1 failed",
    ]


def test_ignore_leaves_out_an_output(sennet, tmp_path):
    x = np.float32([1])
    model = make_model([node("Neg", "x", "y"), node("Abs", "x", "z")], {"x": x}, "y z")
    write_case(tmp_path, model, {"x": x}, {"y": -x, "z": 9 * x})
    sennet("check", tmp_path, status=1)
    sennet("check", tmp_path, "--ignore", "z")
    result = sennet("check", tmp_path, "--ignore", "z", "--ignore", "y", status=1)
    assert "no output was compared" in result.stdout


@pytest.mark.parametrize(
    ("removed", "message"),
    [
        (["model.onnx"], "no model.onnx"),
        (["test_data_set_0"], "no test_data_set_N"),
        (["test_data_set_0/output_0.pb"], 'output "y" has no output_K.pb'),
        (["model.onnx", "test_data_set_0"], "no cases found"),
        (["."], "No such file"),
    ],
)
def test_comparing_nothing_fails(sennet, tmp_path, removed, message):
    case = subtraction_case(tmp_path / "case")
    for path in (case / name for name in removed):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert message in sennet("check", case, status=1).stdout


def test_a_recording_checks_another_model(sennet, example, tmp_path):
    model, recording = example / "model.onnx", tmp_path / "recording"
    sennet("run", model, example / "scenes/lake.jpg", "--record", recording)
    sennet("check", recording, "--model", model)

    changed = onnx.load(model)
    weights = max(changed.graph.initializer, key=lambda tensor: np.prod(tensor.dims))
    weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights) * 1.1, weights.name))
    onnx.save(changed, tmp_path / "changed.onnx")
    sennet("check", recording, "--model", tmp_path / "changed.onnx", status=1)


def test_a_case_may_be_named_by_any_model_in_its_folder(sennet, tmp_path):
    case = subtraction_case(tmp_path / "case")
    onnx.save(make_model([node("Add", "a b", "y")], {"a": [2], "b": [2]}, "y"), case / "sum.onnx")
    assert "1 passed" in sennet("check", case / "model.onnx").stdout
    assert "got 9, want 5" in sennet("check", case / "sum.onnx", status=1).stdout
