"""Builds small ONNX models, and runs them in sennet and in onnxruntime."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

# How far a whole float32 model may be from onnxruntime: |got - want| <= BOUND * (1 + |want|).
BOUND = 0.003

onnxruntime.disable_telemetry_events()


def node(operator, inputs, outputs, **attributes):
    """`node("Add", "a b", "sum")`. Names are a list, or one string with spaces between them."""
    return helper.make_node(operator, _names(inputs), _names(outputs), **attributes)


def make_model(nodes, inputs, outputs, weights=None, *, opset=17, metadata=None):
    """`inputs` maps each name to an example array, a shape (float32) or a (dtype, shape) pair.

    Shapes may hold names for dynamic sizes. `outputs` is the same, or just names, whose types and
    shapes are then inferred. `opset` is a version, or maps domains to versions.
    """
    if isinstance(outputs, dict):
        output_infos = [_value_info(name, spec) for name, spec in outputs.items()]
    else:
        output_infos = [helper.make_empty_tensor_value_info(name) for name in _names(outputs)]
    graph = helper.make_graph(
        nodes,
        "test",
        [_value_info(name, spec) for name, spec in inputs.items()],
        output_infos,
        [numpy_helper.from_array(np.asarray(w), name) for name, w in (weights or {}).items()],
    )
    versions = opset if isinstance(opset, dict) else {"": opset}
    imports = [helper.make_opsetid(domain, version) for domain, version in versions.items()]
    ir_version = max(4, helper.find_min_ir_version_for(imports, ignore_unknown=True))
    model = helper.make_model(graph, opset_imports=imports, ir_version=ir_version)
    helper.set_model_props(model, metadata or {})
    return model if isinstance(outputs, dict) else onnx.shape_inference.infer_shapes(model)


def save_model(model, path):
    onnx.save(model, path)
    return path


def run_onnxruntime(model, feeds):
    """Outputs by name, with no graph optimisation. `model` is a ModelProto or a path."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))


def run_sennet(sennet, model, feeds, folder: Path, *options):
    """Outputs by name from `sennet run`, which reads and writes its files in `folder`."""
    if isinstance(model, onnx.ModelProto):
        model = save_model(model, folder / "model.onnx")
    for index, (name, array) in enumerate(feeds.items()):
        np.save(folder / f"input_{index}.npy", array)
        options += ("-i", f"{name}={folder}/input_{index}.npy")
    sennet("run", model, "--task", "raw", "-o", folder / "outputs.npz", "--overwrite", *options)
    with np.load(folder / "outputs.npz") as outputs:
        return dict(outputs)


def write_case(folder: Path, model, feeds, outputs=None):
    """Writes a case for `sennet check`. The outputs are onnxruntime's unless they are given."""
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    save_model(model, folder / "model.onnx")
    for kind, arrays in ("input", feeds), ("output", outputs or run_onnxruntime(model, feeds)):
        for index, (name, array) in enumerate(arrays.items()):
            tensor = numpy_helper.from_array(np.asarray(array), name)
            onnx.save_tensor(tensor, data / f"{kind}_{index}.pb")
    return folder


def assert_long_run_gives(sennet, model, feeds, outputs, folder: Path, *options):
    """To the bit. With two sets of inputs, the run keeps its packed weights."""
    case = write_case(folder / "case", model, feeds, outputs)
    shutil.copytree(case / "test_data_set_0", case / "test_data_set_1")
    sennet("check", case, "--rtol", 0, "--atol", 0, *options)


def read_tensor(path):
    return numpy_helper.to_array(onnx.load_tensor(path))


def assert_close(got, want, bound=BOUND):
    """Compares two arrays, or two dictionaries of them. Only floats may differ, within `bound`."""
    if isinstance(want, dict):
        assert got.keys() == want.keys()
        for name in want:
            assert_close(got[name], want[name], bound)
        return
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if np.issubdtype(want.dtype, np.floating):
        np.testing.assert_allclose(got, want, rtol=bound, atol=bound)
    else:
        np.testing.assert_array_equal(got, want)


def _names(names):
    return names.split() if isinstance(names, str) else list(names)


def _value_info(name, spec):
    if isinstance(spec, np.ndarray | np.generic):
        dtype, shape = spec.dtype, spec.shape
    elif len(spec) == 2 and isinstance(spec[0], type | np.dtype):
        dtype, shape = spec
    else:
        dtype, shape = np.float32, spec
    element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element_type, shape)
