"""A graph that scales or normalises its own input is not fed values that have had that done."""

import json

import numpy as np
import pytest
from onnx import TensorProto
from PIL import Image

from support.models import make_model, node, save_model
from support.pixels import record_inputs

LEVEL = 51
BYTE, UNIT, SIGNED, WORD = LEVEL, LEVEL / 255, LEVEL / 127.5 - 1, LEVEL * 257
# What a classifier of 1000 classes is fed where nothing is known.
GUESSED = (UNIT - 0.485) / 0.229


def channels(*values):
    return np.float32(values).reshape(1, 3, 1, 1)


def classifier(path, nodes, weights, opset=17):
    """`nodes` lead from "x" to "y", which the first layer reads."""
    weights = {name: np.float32(w) if isinstance(w, float) else w for name, w in weights.items()}
    nodes = [*nodes, node("Conv", "y w", "map"), node("Flatten", "map", "logits")]
    weights |= {"w": np.ones((1000, 3, 4, 4), np.float32)}
    model = make_model(nodes, {"x": (1, 3, 4, 4)}, {"logits": (1, 1000)}, weights, opset=opset)
    return save_model(model, path)


@pytest.fixture
def first_value(sennet, tmp_path):
    Image.new("RGB", (9, 9), (LEVEL,) * 3).save(tmp_path / "gray.png")

    def run(nodes, weights, *flags, **options):
        model = classifier(tmp_path / "model.onnx", nodes, weights, **options)
        _, (tensor,) = record_inputs(sennet, model, [tmp_path / "gray.png"], *flags)
        return pytest.approx(tensor[0, 0, 0], rel=1e-4)

    return run


@pytest.mark.parametrize(
    ("steps", "want"),
    [
        ([("Div", 255.0)], BYTE),
        ([("Mul", 1 / 127.5), ("Add", -1.0)], BYTE),
        ([("Sub", 127.5), ("Mul", 0.0078125)], BYTE),
        ([("Sub", channels(103.9, 116.8, 123.7))], BYTE),
        ([("Sub", channels(123.7, 116.3, 103.5)), ("Div", channels(58.4, 57.1, 57.4))], BYTE),
        ([("Div", 255.0), ("Sub", channels(0.48, 0.46, 0.41)), ("Div", 0.225)], BYTE),
        ([("Div", 65535.0)], WORD),
        ([("Sub", channels(0.485, 0.456, 0.406)), ("Div", channels(0.229, 0.224, 0.225))], UNIT),
        ([("Mul", 2.0), ("Sub", 1.0)], UNIT),
        ([("Mul", 255.0), ("Sub", channels(103.9, 116.8, 123.7))], UNIT),
        ([("Mul", 255.0)], UNIT),
        ([("Add", 1.0), ("Div", 2.0)], SIGNED),
        ([("Add", 1.0), ("Mul", 127.5)], SIGNED),
        # GoogLeNet turns ImageNet's normalisation into its own, and so needs the first.
        (
            [("Mul", channels(0.458, 0.448, 0.45)), ("Add", channels(-0.03, -0.088, -0.188))],
            GUESSED,
        ),
        ([("Mul", 1.0)], GUESSED),
        ([("Mul", 0.0)], GUESSED),
        ([("Mul", np.full((1, 3, 4, 4), 1 / 255, np.float32))], BYTE),
        # Caffe's mean image, and then a mask.
        ([("Sub", np.linspace(95, 135, 48, dtype=np.float32).reshape(1, 3, 4, 4))], BYTE),
        ([("Mul", np.float32(np.arange(48) == 0).reshape(1, 3, 4, 4))], GUESSED),
        ([("Sum", channels(-103.9, -116.8, -123.7))], BYTE),
    ],
)
def test_arithmetic_with_constants(first_value, steps, want):
    names = ["x", *(f"t{i}" for i in range(len(steps) - 1)), "y"]
    nodes = [node(op, [names[i], f"c{i}"], names[i + 1]) for i, (op, _) in enumerate(steps)]
    assert first_value(nodes, {f"c{i}": value for i, (_, value) in enumerate(steps)}) == want


def test_through_nodes_that_only_move_values(first_value):
    nodes = [
        node("Shape", "x", "shape"),
        node("Transpose", "x", "last", perm=[0, 2, 3, 1]),
        node("Gather", "last order", "bgr", axis=3),
        node("Cast", "half", "factor", to=TensorProto.FLOAT),
        node("Mul", "factor bgr", "scaled"),
        node("Transpose", "scaled", "first", perm=[0, 3, 1, 2]),
        node("Reshape", "first shape", "y"),
    ]
    assert first_value(nodes, {"order": np.array([2, 1, 0]), "half": np.float16(1 / 255)}) == BYTE


@pytest.mark.parametrize(
    "nodes",
    [
        [node("Mul", "mean most", "level"), node("Sub", "x level", "y")],
        [node("Div", "one most", "step"), node("Mul", "x step", "y")],
        [node("Neg", "mean", "n"), node("Mul", "n most", "level"), node("Add", "x level", "y")],
        [node("Concat", "each each each", "level", axis=1), node("Sub", "x level", "y")],
        [node("Clip", ["x", "", "most"], "kept"), node("Div", "kept most", "y")],
        [node("AveragePool", "x", "small", kernel_shape=[1, 1]), node("Div", "small most", "y")],
        [node("Conv", "x identity shift", "y")],
        [node("Conv", "x steps", "y", group=3)],
    ],
    ids=lambda nodes: "-".join(step.op_type for step in nodes),
)
def test_scaling_that_is_spelt_otherwise(first_value, nodes):
    weights = {
        "mean": channels(0.485, 0.456, 0.406),
        "one": 1.0,
        "most": 255.0,
        "each": np.full((1, 1, 1, 1), 117, np.float32),
        "identity": np.eye(3, dtype=np.float32).reshape(3, 3, 1, 1),
        "shift": np.float32([-114.4, -111.5, -103]),
        "steps": np.full((3, 1, 1, 1), 1 / 255, np.float32),
    }
    assert first_value(nodes, weights) == BYTE


def test_a_learnt_pointwise_layer_says_nothing(first_value):
    weights = {"mix": np.full((3, 3, 1, 1), 1 / 255, np.float32)}
    assert first_value([node("Conv", "x mix", "y")], weights) == GUESSED


def test_each_channel_by_itself(first_value):
    nodes = [node("Split", "x", "r g b", axis=1)]
    nodes += [node("Sub", [name, "mean"], [name * 2]) for name in "rgb"]
    nodes += [node("Concat", "bb gg rr", "y", axis=1)]
    assert first_value(nodes, {"mean": 110.0}) == BYTE


def test_a_quantized_graph(first_value):
    nodes = [
        node("QuantizeLinear", "x one", "q"),
        node("DequantizeLinear", "q one", "levels"),
        node("DequantizeLinear", "most step", "factor"),
        node("Mul", "levels factor", "y"),
    ]
    assert first_value(nodes, {"one": 1.0, "most": np.uint8(255), "step": 255.0**-2}) == BYTE


def test_image_scaler(first_value):
    nodes = [node("ImageScaler", "x", "y", scale=1 / 255, bias=[0.0, 0.0, 0.0])]
    assert first_value(nodes, {}, opset=7) == BYTE


@pytest.mark.parametrize(
    ("mean", "variance", "want"), [(115, 4900, BYTE), (0.45, 0.07, UNIT), (0.2, 1.3, GUESSED)]
)
def test_a_first_batch_norm_remembers_its_inputs(first_value, mean, variance, want):
    statistics = {"gain": 0.01, "bias": 0, "mean": mean, "variance": variance}
    weights = {name: np.full(3, value, np.float32) for name, value in statistics.items()}
    assert (
        first_value([node("BatchNormalization", "x gain bias mean variance", "y")], weights) == want
    )


def test_a_side_branch_says_nothing_against_the_first_layer(first_value):
    nodes = [
        node("Conv", "x same", "features"),
        node("Mul", "x small", "skip"),
        node("Add", "features skip", "y"),
    ]
    assert first_value(nodes, {"same": np.ones((3, 3, 1, 1), np.float32), "small": 0.01}) == GUESSED


def test_the_graph_beats_side_files_and_flags_beat_the_graph(first_value, tmp_path):
    graph = [node("Div", "x white", "y")], {"white": 255.0}
    processor = {"image_processor_type": "ViTImageProcessor"}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(processor))
    assert first_value(*graph) == BYTE
    assert first_value(*graph, "--scale", "1/255", "--mean", "0", "--std", "1") == UNIT
    assert first_value(*graph, "--preset", "inception") == SIGNED
