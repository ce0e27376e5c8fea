"""What `quantize` chooses, judged by onnxruntime on inputs that it never saw."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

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

# Rounding a normal variable to 8 bits costs about 1%, for each tensor and each set of weights.
FEW_ROUNDINGS = 0.035


def test_a_mobile_network_with_uneven_channels_stays_close(sennet, tmp_path):
    model = mobile_network()
    quantized, report = quantize(sennet, tmp_path, model)
    assert len(integer_layers(quantized)) == report["int8_layers"] == 7
    assert error_on_unseen_input(model, quantized) < 0.05
    assert report["bytes"] == quantized.ByteSize() < 0.35 * model.ByteSize()
    assert (report["calibration_samples"], report["samples"]) == (24, 8)


def test_sennet_runs_the_result_in_integers_and_as_onnxruntime_does(sennet, tmp_path):
    model = mobile_network()
    quantized, _ = quantize(sennet, tmp_path, model)
    feeds = normal_inputs(model, 1000)
    got = run_sennet(sennet, quantized, feeds, tmp_path)
    assert relative_error(got, run_onnxruntime(quantized, feeds)) < 0.01
    steps = sennet("info", tmp_path / "int8.onnx", "--steps", "--format", "json").json()["steps"]
    # How many layers share a step depends on the machine's caches.
    layers = [step for step in steps if "Conv" in step["ops"] and step["flops"]]
    assert sum(step["ops"].split("+").count("Conv") for step in layers) == 7
    kernels = {kernel for step in layers for kernel in step["kernel"].split("+")}
    assert all("int8" in kernel for kernel in kernels - {"copy", "formula"})


def test_onnxruntimes_own_integer_kernels_take_the_result(sennet, tmp_path):
    """They refuse activations with a scale for each channel. Without VNNI their sums saturate."""
    model = mobile_network()
    quantize(sennet, tmp_path, model)
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(tmp_path / "int8.onnx", options)
    feeds = normal_inputs(model, 1000)
    assert relative_error({"y": session.run(None, feeds)[0]}, run_onnxruntime(model, feeds)) < 0.05


def test_features_of_very_different_sizes_are_smoothed(sennet, tmp_path):
    sizes = np.logspace(-2, 3, 32, dtype=np.float32)

    def make(model, seed):
        return {"x": normal_inputs(model, seed)["x"] * sizes}

    weights = {"w": weights_of(32, 64) / sizes[:, None]}
    model = make_model([node("MatMul", "x w", "y")], {"x": [64, 32]}, "y", weights)
    quantized, _ = quantize(sennet, tmp_path, model, make=make)
    assert len(integer_layers(quantized)) == 1
    assert error_on_unseen_input(model, quantized, make) < FEW_ROUNDINGS


@pytest.mark.parametrize("fault", ["whole input", "one value"])
def test_an_outlier_does_not_set_the_ranges(sennet, tmp_path, fault):
    def make(model, seed):
        x = normal_inputs(model, seed)["x"]
        if seed == 5:
            x[() if fault == "whole input" else (0, 0)] *= 1e4
        return {"x": x}

    model = perceptron()
    quantized, report = quantize(sennet, tmp_path, model, make=make)
    assert report["float_layers"] == []
    assert error_on_unseen_input(model, quantized) < FEW_ROUNDINGS


@pytest.mark.parametrize("kernel", [2, 3, 4])
def test_a_decoder_with_uneven_channels_runs_in_integers(sennet, tmp_path, kernel):
    random = np.random.default_rng(0)
    sizes = np.logspace(-1, 1.5, 24, dtype=np.float32)
    weights = {
        "up": np.float32(random.normal(0, 0.1, (24, 16, kernel, kernel)))
        / sizes[:, None, None, None],
        "gain": np.linspace(0.5, 2, 16, dtype="f"),
        "last": np.float32(random.normal(0, 0.1, (5, 16, 3, 3))),
    }
    nodes = [
        node("ConvTranspose", "x up", "large", strides=[2, 2], pads=[(kernel - 1) // 2] * 4),
        node("BatchNormalization", "large gain gain gain gain", "normal"),
        node("Relu", "normal", "active"),
        node("Conv", "active last", "y"),
    ]

    def make(model, seed):
        return {"x": (1 + normal_inputs(model, seed)["x"]) * sizes[:, None, None]}

    model = make_model(nodes, {"x": [1, 24, 9, 11]}, "y", weights)
    quantized, _ = quantize(sennet, tmp_path, model, make=make)
    assert len(integer_layers(quantized)) == 2
    assert error_on_unseen_input(model, quantized, make) < FEW_ROUNDINGS
    steps = sennet("info", tmp_path / "int8.onnx", "--steps", "--format", "json").json()["steps"]
    assert all(
        "int8" in step["kernel"] for step in steps if "Conv" in step["ops"] and step["flops"]
    )


def test_an_empty_part_of_a_concat_has_no_channels(sennet, tmp_path):
    random = np.random.default_rng(0)
    sizes = np.logspace(-2, 2, 32, dtype=np.float32)[:, None, None, None]
    first, last = (np.float32(random.normal(0, 0.2, (32, depth, 1, 1))) for depth in (8, 32))
    weights = {"a": (first * sizes)[:16], "b": (first * sizes)[16:], "last": last / sizes[:, 0]}
    weights |= {"zero": np.int64([0]), "height": np.int64([2])}

    def model_joining(parts):
        nodes = [node("Conv", "x a", "left"), node("Conv", "x b", "right")]
        nodes += [node("Slice", "x zero zero height", "none")]
        nodes += [node("Concat", parts, "joined", axis=1), node("Conv", "joined last", "y")]
        return make_model(nodes, {"x": [1, 8, 6, 6]}, {"y": [1, 32, 6, 6]}, weights)

    model = model_joining("left none right")
    source, path = save_model(model, tmp_path / "float.onnx"), tmp_path / "int8.onnx"
    inputs = save_inputs(tmp_path / "inputs", model)
    report = sennet("quantize", source, inputs, "-o", path, "--format", "json").json()
    assert report["int8_layers"] == 3
    feeds = normal_inputs(model, 1000)
    want = run_onnxruntime(model_joining("left right"), feeds)
    assert relative_error(run_sennet(sennet, path, feeds, tmp_path), want) < FEW_ROUNDINGS


@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose"])
def test_the_bias_makes_up_for_rounded_weights(sennet, tmp_path, operator):
    """Each row has one large weight, so its small ones all round to 0, and their sum is lost."""
    weights = np.full((16, 64, 1, 1), 0.003, np.float32)
    weights[range(16), range(16)] = 1
    window = {}
    if operator == "ConvTranspose":
        weights, window = np.tile(weights.swapaxes(0, 1), (2, 2)), {"strides": [2, 2]}

    def make(model, seed):
        return {"x": np.random.default_rng(seed).uniform(3, 5, (1, 64, 8, 8)).astype("f")}

    model = make_model(
        [node(operator, "x w", "y", **window)], {"x": [1, 64, 8, 8]}, "y", {"w": weights}
    )
    quantized, _ = quantize(sennet, tmp_path, model, make=make)
    feeds = make(model, 1000)
    error = run_onnxruntime(quantized, feeds)["y"] - run_onnxruntime(model, feeds)["y"]
    assert abs(error.mean()) < 0.02 * (63 * 0.003 * 4)


def test_the_bias_makes_up_for_a_background_between_two_steps(sennet, tmp_path):
    def make(model, seed):
        x = np.full((1, 4, 32, 32), 0.3, np.float32)
        x[0, :, seed % 32, 0] = 255
        return {"x": x}

    weights = {"w": np.full((16, 4, 1, 1), 0.25, np.float32)}
    model = make_model([node("Conv", "x w", "y")], {"x": [1, 4, 32, 32]}, "y", weights)
    quantized, _ = quantize(sennet, tmp_path, model, make=make)
    assert np.median(run_onnxruntime(quantized, make(model, 0))["y"]) == pytest.approx(
        0.3, abs=0.01
    )


def test_biases_are_whole_units_of_the_integer_sums(sennet, tmp_path):
    quantized, _ = quantize(sennet, tmp_path, mobile_network())
    constants = {each.name: numpy_helper.to_array(each) for each in quantized.graph.initializer}
    scales = {
        n.output[0]: constants[n.input[1]] for n in quantized.graph.node if "Deq" in n.op_type
    }
    for layer in integer_layers(quantized):
        units = constants[layer.input[2]] / (scales[layer.input[0]] * scales[layer.input[1]])
        np.testing.assert_allclose(units, np.rint(units), rtol=1e-5)


def test_whole_pixel_values_are_kept_exactly(sennet, tmp_path):
    def make(model, seed):
        return {"x": np.random.default_rng(seed).integers(0, 256, (1, 3, 64, 64)).astype("f")}

    weights = {"w": weights_of(8, 3, 3, 3)}
    model = make_model([node("Conv", "x w", "y")], {"x": [1, 3, 64, 64]}, "y", weights)
    quantized, _ = quantize(sennet, tmp_path, model, make=make)
    constants = {each.name: numpy_helper.to_array(each) for each in quantized.graph.initializer}
    (quantizer,) = (each for each in quantized.graph.node if each.op_type == "QuantizeLinear")
    assert [constants[name] for name in quantizer.input[1:]] == [1, 0]


def test_box_decoding_stays_float(sennet, tmp_path):
    """As in YOLOv8: a distribution for each side, and then coordinates beside scores."""
    nodes = [
        node("Softmax", "c", "distribution", axis=1),
        node("Conv", "distribution bins", "sides", name="decoder"),
        node("Mul", "sides stride", "boxes"),
        node("Conv", "x classes", "logits"),
        node("Sigmoid", "logits", "scores"),
        node("Concat", "boxes scores", "y", axis=1),
    ]
    weights = {
        "bins": np.tile(np.arange(16, dtype="f").reshape(1, 16, 1, 1), (4, 1, 1, 1)),
        "stride": np.float32(32),
        "classes": weights_of(8, 8, 1, 1),
    }
    model = around_convolution(nodes, weights)
    quantized, report = quantize(sennet, tmp_path, model)
    assert [layer["name"] for layer in report["float_layers"]] == ["decoder"]
    assert operators(quantized).count("QuantizeLinear") == 1
    feeds = normal_inputs(model, 1000)
    got, want = (run_onnxruntime(each, feeds)["y"][:, 4:] for each in (quantized, model))
    assert np.abs(got - want).max() < 0.02


def chain_with_a_fragile_layer():
    """Layer `fragile` takes the small difference of two large copies of its signal."""
    names = ["a", "b", "c", "d", "e", "f"]
    nodes = [
        node("MatMul", "x common", "shared"),
        node("MatMul", "x own", "signal"),
        node("Add", "shared signal", "both"),
        node("Concat", "both shared", "pair", axis=1),
        node("MatMul", "pair difference", "t0", name="fragile"),
        *(node("MatMul", f"t{i} {name}", f"t{i + 1}") for i, name in enumerate(names)),
    ]
    weights = {
        "common": weights_of(16, 8, seed=1) * 100,
        "own": weights_of(16, 8, seed=2),
        "difference": np.r_[weights_of(8, 64), -weights_of(8, 64)],
        **{name: np.linalg.qr(weights_of(64, 64, seed=i))[0] for i, name in enumerate(names)},
    }
    return make_model(nodes, {"x": [32, 16]}, "t6", weights)


def test_the_harmful_layer_goes_back_to_float(sennet, tmp_path):
    model = chain_with_a_fragile_layer()
    quantized, report = quantize(sennet, tmp_path, model)
    assert [layer["name"] for layer in report["float_layers"]] == ["fragile"]
    assert report["float_layers"][0]["harm"] > 0.9
    assert len(integer_layers(quantized)) == 8
    assert error_on_unseen_input(model, quantized) < 0.06


def test_a_stricter_mark_returns_more_layers(sennet, tmp_path):
    (tmp_path / "usual").mkdir()
    _, usual = quantize(sennet, tmp_path / "usual", chain_with_a_fragile_layer())
    mark = 0.9 * usual["drift"]
    _, strict = quantize(sennet, tmp_path, chain_with_a_fragile_layer(), "--max", f"drift={mark}")
    assert strict["drift"] <= mark
    assert len(strict["float_layers"]) > len(usual["float_layers"])


def test_the_result_does_not_depend_on_the_threads(sennet, tmp_path):
    model = mobile_network()
    source, inputs = save_model(model, tmp_path / "m.onnx"), save_inputs(tmp_path / "in", model, 12)
    for threads in 1, 3:
        sennet("quantize", source, inputs, "-o", tmp_path / f"{threads}.onnx", "--threads", threads)
    assert (tmp_path / "1.onnx").read_bytes() == (tmp_path / "3.onnx").read_bytes()


def test_the_sample_is_spread_over_all_the_inputs(sennet, tmp_path):
    """The later half of the inputs is three times as large as the first."""

    def make(model, seed):
        return {"x": normal_inputs(model, seed)["x"] * (1 if seed < 16 else 3)}

    model = perceptron()
    quantized, report = quantize(sennet, tmp_path, model, "--samples", 16, make=make)
    assert (report["calibration_samples"], report["samples"]) == (12, 4)
    assert error_on_unseen_input(model, quantized, make) < 0.05


@pytest.mark.full
@pytest.mark.parametrize("name", ["yolox-nano", "nanodet-m-320", "yolov5n-fp16"])
def test_a_detector_loses_at_most_a_point(sennet, shared, tmp_path, name):
    source, path = shared / "models" / name / "model.onnx", tmp_path / "int8.onnx"
    sennet("quantize", source, shared / "datasets/coco-50/images", "-o", path)
    onnx.checker.check_model(path, full_check=True)
    dataset = shared / "datasets/coco-128/data.yaml"
    sennet("eval", path, dataset, "--baseline", source, "--max", "map_drop=1%")
