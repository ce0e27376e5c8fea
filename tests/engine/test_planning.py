"""Graphs that are hard on the planner itself."""

import numpy as np
import pytest

from support.models import make_model, node, run_sennet, save_model


def test_a_concat_of_thousands_is_planned_in_linear_memory(sennet, tmp_path):
    """As when an unrolled recurrence stacks its states."""
    names = [f"state{index}" for index in range(8001)]
    nodes = [node("Neg", names[index], name) for index, name in enumerate(names[1:])]
    nodes.append(node("Concat", names[1:], "y", axis=0))
    x = np.float32([[1, -2, 3, 4]])
    model = make_model(nodes, {"state0": x}, {"y": [8000, 4]})
    outputs = run_sennet(sennet, model, {"state0": x}, tmp_path, "--max-memory", "200M")
    np.testing.assert_array_equal(outputs["y"], np.tile(np.vstack([-x, x]), (4000, 1)))


def test_a_split_into_thousands_is_planned_in_linear_memory(sennet, tmp_path):
    """As when an unrolled recurrence joins each of its inputs to something else."""
    parts = [f"part{index}" for index in range(8000)]
    nodes = [node("Split", "x", parts, axis=0)]
    nodes += [node("Concat", [part, part], f"{part}_twice", axis=1) for part in parts]
    nodes.append(node("Concat", [f"{part}_twice" for part in parts], "y", axis=0))
    x = np.arange(8000, dtype=np.float32).reshape(-1, 1)
    model = make_model(nodes, {"x": x}, {"y": [8000, 2]})
    outputs = run_sennet(sennet, model, {"x": x}, tmp_path, "--max-memory", "200M")
    np.testing.assert_array_equal(outputs["y"], np.hstack([x, x]))


@pytest.mark.parametrize("folder", ["specialiser", "optimiser"])
def test_the_timeout_stops_constant_folding(sennet, tmp_path, folder):
    """Minutes of work on constants, in nodes that each take milliseconds."""
    nodes = [node("Shape", "x", "shape"), node("ConstantOfShape", "shape", "zeros")]
    # The specialiser leaves a large Transpose, and so all that follows it, to the optimiser.
    nodes.append(node("Transpose" if folder == "optimiser" else "Neg", "zeros", "large"))
    names = [f"sum{index}" for index in range(50_000)]
    nodes += [node("ReduceLogSumExp", "large", name) for name in names]
    nodes.append(node("Concat", names, "y", axis=0))
    model = make_model(nodes, {"x": [1000, 1000]}, {"y": [len(names), 1]})
    path = save_model(model, tmp_path / "model.onnx")
    result = sennet("run", path, "--fill", "zeros", "--timeout", 0.5, status=3, timeout=60)
    assert "raise it with --timeout" in result.stderr


def test_thousands_of_values_can_be_alive_at_once(sennet, tmp_path):
    """More than the placer of buffers keeps apart."""
    count = 2500
    names = [f"row{index}" for index in range(count + 1)]
    nodes = [node("CumSum", [names[index], "axis"], name) for index, name in enumerate(names[1:])]
    x = np.float32([1, 0])
    model = make_model(nodes, {"row0": x}, dict.fromkeys(names[1:], x), {"axis": 0})
    outputs = run_sennet(sennet, model, {"row0": x}, tmp_path)
    assert [outputs[name].tolist() for name in names[1:]] == [[1, n + 1] for n in range(count)]


def test_a_long_chain_on_a_weight_can_be_read_again_from_its_end(sennet, tmp_path):
    count, weight = 300, np.arange(1024, dtype=np.float32)
    nodes = [node("Add", [f"link{index}", "one"], f"link{index + 1}") for index in range(count)]
    nodes += [
        node("Add", [f"sum{n + 1}", f"link{n + 1}"], f"sum{n}") for n in reversed(range(count))
    ]
    feeds = {f"sum{count}": np.zeros_like(weight)}
    model = make_model(nodes, feeds, "sum0", {"link0": weight, "one": np.float32(1)})
    want = count * weight + count * (count + 1) // 2
    np.testing.assert_array_equal(run_sennet(sennet, model, feeds, tmp_path)["sum0"], want)


def test_an_input_is_held_to_the_limit_on_one_tensor(sennet, example, tmp_path):
    model = make_model([node("GlobalMaxPool", "x", "y")], {"x": [1, 3, 1000, 1000]}, "y")
    path = save_model(model, tmp_path / "model.onnx")
    for source in [example / "scenes/lake.jpg"], ["--fill", "zeros"]:
        run = [path, *source, "--task", "raw", "--max-tensor-size"]
        assert "raise it with --max-tensor-size" in sennet(*run, "11M", status=3).stderr
        sennet(*run, "12M")


def test_a_huge_fixed_batch_of_pictures_is_refused(sennet, example, tmp_path):
    model = make_model([node("Relu", "x", "y")], {"x": [1 << 29, 3, 1, 1]}, "y")
    run = [save_model(model, tmp_path / "model.onnx"), example / "scenes/lake.jpg", "--task", "raw"]
    assert "fixed batch of more than 65536" in sennet(*run, status=3).stderr
