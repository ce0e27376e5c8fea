"""The written file is standard, and keeps all of the source that was not quantized."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support.models import make_model, node, run_onnxruntime, run_sennet, save_model
from support.networks import (
    around_convolution,
    error_on_unseen_input,
    integer_layers,
    mobile_network,
    normal_inputs,
    operators,
    perceptron,
    quantize,
    relative_error,
    save_inputs,
    weights_of,
)

CLOSE = 0.04
UNKNOWN_FIELD = b"\xfa\x3e\x05later"  # number 1007, with five bytes


def test_all_that_is_not_edited_is_kept(sennet, tmp_path):
    model = perceptron(metadata={"author": "Zoë", "empty": ""})
    model.doc_string, model.domain, model.model_version = "about", "org.example", 7
    model.graph.doc_string = model.graph.node[2].doc_string = "more"
    model.graph.input[0].type.denotation = "TENSOR"
    model.graph.initializer.append(helper.make_tensor("spare", TensorProto.INT64, [2], [-1, 5]))
    for message in model, model.graph, model.graph.node[2], model.graph.output[0]:
        message.MergeFromString(UNKNOWN_FIELD)
    quantized, _ = quantize(sennet, tmp_path, model)

    assert quantized.SerializeToString().count(UNKNOWN_FIELD) == 4
    assert [layer.name for layer in integer_layers(quantized)] == ["first", "second"]
    assert [each.doc_string for each in quantized.graph.node if each.op_type == "Relu"] == ["more"]
    assert model.graph.initializer[-1] in quantized.graph.initializer
    assert {"w1", "w2"}.isdisjoint(each.name for each in quantized.graph.initializer)
    for each in model, quantized:
        each.graph.ClearField("node")
        each.graph.ClearField("initializer")
    assert quantized == model


def test_dynamic_sizes_stay_dynamic(sennet, tmp_path):
    model = mobile_network(size=("height", "width"))
    quantized, _ = quantize(sennet, tmp_path, model)
    assert quantized.graph.input == model.graph.input
    feeds = {"image": np.random.default_rng(0).normal(size=(3, 3, 22, 50)).astype("f")}
    got = run_sennet(sennet, quantized, feeds, tmp_path)
    assert relative_error(got, run_onnxruntime(model, feeds)) < 0.06


def ints(*values):
    return np.array(values, np.int64)


SCALES = np.array([1, 1, 2, 3], np.float32)
NORM = {name: np.linspace(0.5, 2, 16, dtype="f") for name in ("gain", "shift", "mean", "variance")}
OLD_NODES = {
    "Clip": (9, [node("Clip", "c", "y", min=-0.5, max=1.0)], {}),
    "Clip above": (10, [node("Clip", "c", "y", max=1.0)], {}),
    "Pad": (9, [node("Pad", "c", "y", pads=[0, 0, 1, 2, 0, 0, 3, 0], value=1.5)], {}),
    "Pad by reflection": (7, [node("Pad", "c", "y", pads=[0, 0, 1, 1] * 2, mode="reflect")], {}),
    "Slice": (9, [node("Slice", "c", "y", starts=[1, -3], ends=[9, 100], axes=[1, 3])], {}),
    "Slice of first axes": (8, [node("Slice", "c", "y", starts=[0, 2], ends=[1, 5])], {}),
    "Split": (11, [node("Split", "c", "y rest", axis=1, split=[5, 11])], {}),
    "Squeeze": (
        12,
        [node("Squeeze", "c", "s", axes=[0]), node("Unsqueeze", "s", "y", axes=[2])],
        {},
    ),
    "ReduceSum": (11, [node("ReduceSum", "c", "y", axes=[2], keepdims=0)], {}),
    "TopK": (9, [node("TopK", "c", "y places", k=3)], {}),
    "Dropout": (10, [node("Dropout", "c", "y", ratio=0.3)], {}),
    "BatchNormalization": (7, [node("BatchNormalization", ["c", *NORM], "y", spatial=1)], NORM),
    "Upsample 7": (7, [node("Upsample", "c", "y", scales=SCALES.tolist())], {}),
    "Upsample 9": (9, [node("Upsample", "c s", "y", mode="linear")], {"s": SCALES}),
    "Resize 10": (10, [node("Resize", "c s", "y")], {"s": SCALES}),
    "Resize 10 down": (10, [node("Resize", "c s", "y")], {"s": np.float32([1, 1, 0.7, 0.4])}),
    "Resize 10 both ways": (10, [node("Resize", "c s", "y")], {"s": np.float32([1, 1, 1.7, 0.7])}),
    "Resize 11": (
        11,
        [node("Resize", "c none none sizes", "y", mode="linear")],
        {"none": np.zeros(0, "f"), "sizes": ints(1, 16, 12, 20)},
    ),
    "Scatter": (
        9,
        [node("Scatter", "c at with", "y", axis=1)],
        {"at": np.full((1, 1, 8, 8), 3), "with": np.full((1, 1, 8, 8), 5, "f")},
    ),
    "Softmax of all": (11, [node("Softmax", "c", "y")], {}),
    "LogSoftmax of planes": (12, [node("LogSoftmax", "c", "y", axis=2)], {}),
    "Softmax of rows": (11, [node("Softmax", "c", "y", axis=3)], {}),
    "ImageScaler": (
        8,
        [node("ImageScaler", "c", "y", scale=2.0, bias=[*NORM["shift"].tolist()])],
        {},
    ),
}


@pytest.mark.parametrize("name", OLD_NODES)
def test_an_old_opset_is_raised(sennet, tmp_path, name):
    opset, nodes, weights = OLD_NODES[name]
    model = around_convolution(nodes, weights, opset)
    if name == "ImageScaler":  # onnx no longer knows its shapes
        model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", 1, [1, 16, 8, 8]))
    quantized, _ = quantize(sennet, tmp_path, model)
    assert [each.version for each in quantized.opset_import] == [13]
    assert error_on_unseen_input(model, quantized) < CLOSE
    assert ("Flatten" in operators(quantized)) == (name.endswith(("of all", "of planes")))


def test_a_node_without_a_successor_is_refused_by_name(sennet, tmp_path):
    crop = node("Crop", "c", "y", name="trim", border=[1, 1, 1, 1])
    model = around_convolution([crop], opset=8, output={"y": [1, 16, 6, 6]})
    source, inputs = save_model(model, tmp_path / "m.onnx"), save_inputs(tmp_path / "in", model)
    result = sennet("quantize", source, inputs, "-o", tmp_path / "out.onnx", status=3)
    assert 'node "trim" (Crop)' in result.stderr and "opset 13" in result.stderr


@pytest.mark.parametrize("ir_version", [3, 8])
def test_weights_that_are_listed_as_inputs(sennet, tmp_path, ir_version):
    model = perceptron(opset=8)
    model.ir_version = ir_version
    for weight in reversed(model.graph.initializer):
        listed = helper.make_tensor_value_info(weight.name, weight.data_type, weight.dims)
        model.graph.input.insert(0, listed)
    quantized, _ = quantize(sennet, tmp_path, model)
    assert [port.name for port in quantized.graph.input] == ["x"]
    assert error_on_unseen_input(model, quantized) < CLOSE


def test_weights_in_nodes_and_behind_arithmetic(sennet, tmp_path):
    stored = numpy_helper.from_array(weights_of(32, 64).T.astype(np.float16))
    nodes = [
        node("MatMul", "x wide", "y"),
        node("Cast", "turned", "wide", to=TensorProto.FLOAT),
        node("Transpose", "stored", "turned"),
        node("Constant", "", "stored", value=stored),
    ]
    model = make_model(nodes, {"x": [8, 32]}, {"y": [8, 64]})
    quantized, _ = quantize(sennet, tmp_path, model)
    assert {"Cast", "Transpose", "Constant"}.isdisjoint(operators(quantized))
    assert error_on_unseen_input(model, quantized) < CLOSE


def test_shared_weights_are_stored_once(sennet, tmp_path):
    nodes = [node("MatMul", f"t{i} w", f"t{i + 1}") for i in range(3)]
    rotation = np.linalg.qr(weights_of(128, 128))[0]
    model = make_model(nodes, {"t0": [8, 128]}, "t3", {"w": rotation})
    quantized, report = quantize(sennet, tmp_path, model)
    assert len(integer_layers(quantized)) == 3
    assert report["size_ratio"] < 0.35
    assert error_on_unseen_input(model, quantized) < CLOSE


def with_anchors(first, second):
    """A small layer, and two constants that are each four times as large."""
    nodes = [node("MatMul", "x w", "t"), node("Add", "t first", "u"), node("Add", "u second", "y")]
    weights = {"w": weights_of(32, 32), "first": first, "second": second}
    return make_model(nodes, {"x": [128, 32]}, "y", weights)


def test_constants_of_few_values_and_repeats_are_stored_small_and_exactly(sennet, tmp_path):
    grid = (np.arange(128 * 32) % 50 / 49).astype(np.float32).reshape(128, 32)
    model = with_anchors(grid, grid)
    quantized, report = quantize(sennet, tmp_path, model)
    assert report["size_ratio"] < 0.3
    assert report["float16"] == "nothing"
    quantized.graph.output.append(helper.make_tensor_value_info("second", TensorProto.FLOAT, None))
    assert np.array_equal(run_onnxruntime(quantized, normal_inputs(model, 0))["second"], grid)


def test_constants_are_rounded_only_for_a_file_that_would_be_too_large(sennet, tmp_path):
    model = with_anchors(weights_of(128, 32, seed=1), weights_of(128, 32, seed=2))
    quantized, report = quantize(sennet, tmp_path, model)
    assert report["float16"] == "large constants"
    assert report["size_ratio"] < 0.55
    assert error_on_unseen_input(model, quantized) < CLOSE


def test_float16_computes_in_float32_behind_the_same_ports(sennet, tmp_path):
    model = mobile_network()
    for weight in model.graph.initializer:
        half = numpy_helper.to_array(weight).astype(np.float16)
        weight.CopyFrom(numpy_helper.from_array(half, weight.name))
    for port in *model.graph.input, *model.graph.value_info, *model.graph.output:
        port.type.tensor_type.elem_type = TensorProto.FLOAT16
    quantized, _ = quantize(sennet, tmp_path, model)
    assert (quantized.graph.input, quantized.graph.output) == (
        model.graph.input,
        model.graph.output,
    )
    assert len(integer_layers(quantized)) == 7
    assert error_on_unseen_input(model, quantized) < 0.05


def test_tables_and_other_weights_are_stored_in_bytes(sennet, tmp_path):
    nodes = [
        node("Gather", "table ids", "vectors"),
        node("LSTM", "vectors w r", "states", hidden_size=32),
        node("ConvTranspose", "states up", "y", strides=[2, 2], dilations=[1, 2]),
    ]
    weights = {
        "table": weights_of(100, 64) * 10,
        "w": weights_of(64, 128).T[None],
        "r": weights_of(32, 128).T[None],
        "up": weights_of(1, 64, 4, 4),
    }
    model = make_model(nodes, {"ids": (np.int64, [6, 2])}, "y", weights)
    quantized, report = quantize(sennet, tmp_path, model)
    assert report["int8_weight_layers"] == 4 and report["size_ratio"] < 0.35
    assert error_on_unseen_input(model, quantized) < CLOSE


def test_layers_inside_functions_are_quantized_for_each_call(sennet, tmp_path):
    imports = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    leaky = node("LeakyRelu", "in", "out")
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    activate = node("Activate", "product", "out", domain="local")
    activate.attribute.add(name="slope", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    body = [node("MatMul", "in weights", "product", name="layer"), activate]
    functions = [
        helper.make_function("local", "Activate", ["in"], ["out"], [leaky], imports[:1], ["slope"]),
        helper.make_function(
            "local", "Dense", ["in", "weights"], ["out"], body, imports, ["slope"]
        ),
    ]
    nodes = [
        node("Dense", "x a", "hidden", domain="local", name="one", slope=0.1),
        node("Dense", "hidden b", "y", domain="local", name="two", slope=0.7),
    ]
    weights = {"a": weights_of(32, 64), "b": weights_of(64, 32)}
    model = make_model(nodes, {"x": [8, 32]}, {"y": [8, 32]}, weights, opset={"": 17, "local": 1})
    model.functions.extend(functions)
    quantized, _ = quantize(sennet, tmp_path, model)
    assert quantized.functions == model.functions
    assert [layer.name for layer in integer_layers(quantized)] == ["one/layer", "two/layer"]
    assert operators(quantized).count("Activate") == 2
    assert error_on_unseen_input(model, quantized) < CLOSE


def test_a_subgraph_keeps_what_it_reads(sennet, tmp_path):
    """It reads a layer's input, a layer's weights, and has a node that needs raising."""

    def branch(*nodes):
        return helper.make_graph(nodes, "b", [], [helper.make_empty_tensor_value_info("inner")])

    taken = branch(node("Conv", "active v", "again"), node("Clip", "again", "inner", min=0.0))
    nodes = [
        node("Relu", "c", "active"),
        node("Conv", "active v", "outer"),
        node(
            "If", "yes", "chosen", then_branch=taken, else_branch=branch(node("Neg", "c", "inner"))
        ),
        node("Add", "chosen outer", "y"),
    ]
    sizes = np.logspace(-1, 1, 16, dtype="f")[:, None, None]
    weights = {
        "w": weights_of(16, 8, 3, 3) * sizes[..., None],
        "v": weights_of(16, 16, 1, 1) / sizes,
        "yes": np.array(True),
    }
    model = around_convolution(nodes, weights, opset=10, output={"y": [1, 16, 8, 8]})
    quantized, _ = quantize(sennet, tmp_path, model)
    assert len(integer_layers(quantized)) == 2
    assert error_on_unseen_input(model, quantized) < CLOSE


def test_an_output_that_a_layer_reads_keeps_its_floats(sennet, tmp_path):
    weights = {"v": weights_of(16, 16, 1, 1)}
    model = around_convolution([node("Conv", "c v", "y")], weights, output="y c")
    quantized, _ = quantize(sennet, tmp_path, model)
    assert error_on_unseen_input(model, quantized) < CLOSE
    assert len(np.unique(run_onnxruntime(quantized, normal_inputs(model, 0))["c"])) > 256


def test_a_batch_norm_is_folded_into_its_layer(sennet, tmp_path):
    """One is followed by a layer whose factors it takes in, and one ends the model."""
    nodes = [
        node("BatchNormalization", ["c", *NORM], "normal", epsilon=0.5),
        node("Relu", "normal", "active"),
        node("Conv", "active v shift", "second"),
        node("BatchNormalization", "second signs shift mean variance", "y"),
    ]
    sizes = np.logspace(-2, 2, 16, dtype="f")
    weights = NORM | {
        "gain": sizes,
        "shift": sizes / 1e3,
        "signs": np.resize(np.float32([1, -2]), 16),
    }
    model = around_convolution(
        nodes, weights | {"v": weights_of(16, 16, 1, 1) / sizes[:, None, None]}
    )
    quantized, _ = quantize(sennet, tmp_path, model)
    assert {"BatchNormalization", "Mul"}.isdisjoint(operators(quantized))
    assert error_on_unseen_input(model, quantized) < CLOSE


def test_new_names_avoid_the_models_own(sennet, tmp_path):
    nodes = [node("Neg", "c", "dq1"), node("Neg", "dq1", "y")]
    unused = {f"{role}{i}": np.float32(3) for role in ("scale", "zero", "q") for i in range(12)}
    model = around_convolution(nodes, unused)
    quantized, _ = quantize(sennet, tmp_path, model)
    assert error_on_unseen_input(model, quantized) < CLOSE


def test_external_data_is_taken_in_and_never_replaced(sennet, tmp_path):
    nodes = [node("Add", "c offsets", "y")]
    model = around_convolution(nodes, {"offsets": weights_of(1, 16, 8, 8)})
    inputs, source = save_inputs(tmp_path / "in", model), tmp_path / "source" / "m.onnx"
    source.parent.mkdir()
    onnx.save(
        onnx.load_from_string(model.SerializeToString()),
        source,
        save_as_external_data=True,
        location="weights",
    )
    result = sennet(
        "quantize", source, inputs, "-o", source.parent / "weights", "--overwrite", status=2
    )
    assert "inputs are never replaced" in result.stderr
    report = sennet(
        "quantize", source, inputs, "-o", tmp_path / "out.onnx", "--format", "json"
    ).json()
    assert report["float_bytes"] == sum(path.stat().st_size for path in source.parent.iterdir())
    assert error_on_unseen_input(model, onnx.load(tmp_path / "out.onnx")) < CLOSE
