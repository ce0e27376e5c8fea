"""The suite's nodes with a wrong shape, type, value or attribute end in a result or an error."""

import os
import re

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from support.node_cases import node_cases

SEED = int(os.environ.get("SN_TEST_SEED", "0"))
AWKWARD_INTEGERS = [0, 1, -1, 2, -2, 3, 7, -7, 2**31, 2**62, 2**63 - 1, -(2**63)]
AWKWARD_FLOATS = [0, -1, 0.5, 1e30, np.inf, -np.inf, np.nan]
TYPES = [np.float32, np.float16, np.float64, np.int64, np.int8, np.uint64, np.bool_]
LIMIT = "--max-tensor-size", "16M"


def spoil_array(rng, array):
    if array.size == 0:
        return np.zeros(rng.integers(3, size=rng.integers(4)), np.float32)
    if array.dtype.kind not in "fiub":
        return np.resize(array, rng.integers(3, size=rng.integers(3)))
    choice = rng.integers(4)
    if choice == 0:
        return np.resize(array, rng.integers(4, size=rng.integers(6)))
    if choice == 1:
        shape = [rng.choice([dim, dim, dim, 0, 1, dim + 1]) for dim in array.shape]
        return np.resize(array, shape)
    if choice == 2:
        return array.astype(rng.choice(TYPES))
    awkward = rng.choice(AWKWARD_FLOATS if array.dtype.kind == "f" else AWKWARD_INTEGERS)
    return np.where(rng.random(array.shape) < 0.5, awkward.astype(array.dtype), array)


def spoil_attribute(rng, attribute):
    if attribute.type == attribute.INT:
        attribute.i = rng.choice(AWKWARD_INTEGERS)
    elif attribute.type == attribute.FLOAT:
        attribute.f = rng.choice(AWKWARD_FLOATS)
    elif attribute.ints and rng.integers(4):
        attribute.ints[rng.integers(len(attribute.ints))] = rng.choice(AWKWARD_INTEGERS)
    elif attribute.ints:
        attribute.ints.pop()


def write_spoilt_case(rng, source, folder):
    """Returns False for a case that is not one plain node on tensors."""
    model = onnx.load(source / "model.onnx")
    graph = model.graph
    takes_tensors = graph.input and all(i.type.HasField("tensor_type") for i in graph.input)
    if len(graph.node) > 1 or not takes_tensors or graph.node[0].op_type == "Loop":
        return False

    data = source / "test_data_set_0"
    tensors = [onnx.load_tensor(data / f"input_{i}.pb") for i in range(len(graph.input))]
    targets = [*tensors, *graph.node[0].attribute]
    for index in rng.integers(len(targets), size=rng.integers(1, 3)):
        target = targets[index]
        if isinstance(target, onnx.AttributeProto):
            spoil_attribute(rng, target)
        else:
            spoilt = spoil_array(rng, numpy_helper.to_array(target))
            target.CopyFrom(numpy_helper.from_array(spoilt, target.name))

    (folder / data.name).mkdir(parents=True)
    for index, (port, tensor) in enumerate(zip(graph.input, tensors, strict=True)):
        port.type.CopyFrom(onnx.helper.make_tensor_type_proto(tensor.data_type, tensor.dims))
        onnx.save_tensor(tensor, folder / data.name / f"input_{index}.pb")
    for output in data.glob("output_*.pb"):
        (folder / data.name / output.name).symlink_to(output)
    onnx.save(model, folder / "model.onnx")
    return True


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_no_mistake_crashes_or_hangs(sennet, tmp_path):
    rng = np.random.default_rng(SEED)
    sources = sorted(node_cases().iterdir())
    count = sum(write_spoilt_case(rng, source, tmp_path / source.name) for source in sources)
    assert count > 1000
    for backend in "reference", "simd":
        result = sennet("check", tmp_path, "--backend", backend, *LIMIT, status=1)
        totals = re.search(r"(\d+) passed, (\d+) failed\n$", result.stdout)
        assert sum(map(int, totals.groups())) == count
