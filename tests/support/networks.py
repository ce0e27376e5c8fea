"""Small networks with seeded weights and inputs for them, to be quantized."""

import numpy as np
import onnx
from PIL import Image

from support.models import make_model, node, run_onnxruntime, save_model


def weights_of(*shape, seed=0):
    """Normal weights that keep the variance of what a layer with so many inputs reads."""
    fan_in = shape[0] if len(shape) == 2 else np.prod(shape[1:])
    values = np.random.default_rng([seed, *shape]).normal(size=shape) / np.sqrt(fan_in)
    return values.astype(np.float32)


def perceptron(opset=17, **options):
    nodes = [
        node("MatMul", "x w1", "product", name="first"),
        node("Add", "product b1", "hidden"),
        node("Relu", "hidden", "active"),
        node("Gemm", "active w2 b2", "y", name="second", transB=1),
    ]
    weights = {
        "w1": weights_of(32, 64),
        "b1": weights_of(1, 64)[0] / 10,
        "w2": weights_of(64, 24).T.copy(),
        "b2": weights_of(1, 24)[0] / 10,
    }
    shapes = {"x": ["batch", 32]}, {"y": ["batch", 24]}
    return make_model(nodes, *shapes, weights, opset=opset, **options)


def around_convolution(nodes, weights=None, opset=17, output="y"):
    """x -> Conv -> `c`, which is [1,16,8,8] -> `nodes`."""
    nodes = [node("Conv", "x w", "c", pads=[1, 1, 1, 1]), *nodes]
    weights = {"w": weights_of(16, 8, 3, 3), **(weights or {})}
    return make_model(nodes, {"x": [1, 8, 8, 8]}, output, weights, opset=opset)


def mobile_network(size=(32, 32)):
    """A stem, an inverted residual with SiLU and squeeze-excite, a Concat, and a last layer."""
    nodes = [
        node("Conv", "image stem", "s", strides=[2, 2], pads=[1, 1, 1, 1]),
        node("Relu", "s", "block"),
        node("Conv", "block expand", "e"),
        node("Sigmoid", "e", "e_gate"),
        node("Mul", "e e_gate", "e_active"),
        node("Conv", "e_active depthwise", "d", group=64, pads=[1, 1, 1, 1]),
        node("LeakyRelu", "d", "d_active"),
        node("GlobalAveragePool", "d_active", "mean"),
        node("Conv", "mean excite", "excited"),
        node("Sigmoid", "excited", "gate"),
        node("Mul", "d_active gate", "gated"),
        node("Conv", "gated project", "p"),
        node("Add", "p block", "sum"),
        node("MaxPool", "sum", "pooled", kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
        node("Conv", "sum side", "beside"),
        node("Concat", "pooled beside", "joined", axis=1),
        node("Conv", "joined last", "y", pads=[1, 1, 1, 1]),
    ]
    # Channels of very different sizes, which the next layer makes up for.
    sizes = np.logspace(-1.5, 1.5, 64, dtype=np.float32)
    weights = {
        "stem": weights_of(32, 3, 3, 3),
        "expand": weights_of(64, 32, 1, 1),
        "depthwise": weights_of(64, 1, 3, 3) * sizes[:, None, None, None],
        "excite": weights_of(64, 64, 1, 1) / sizes[:, None, None],
        "project": weights_of(32, 64, 1, 1) / sizes[:, None, None],
        "side": weights_of(64, 32, 1, 1) * sizes[:, None, None, None],
        "last": weights_of(48, 96, 3, 3) / np.r_[np.ones(32, "f"), sizes][:, None, None],
    }
    return make_model(nodes, {"image": ["batch", 3, *size]}, "y", weights)


def normal_inputs(model, seed):
    """An array for each input without a default. An open size is 4 for a batch, and else varies."""
    random = np.random.default_rng(seed)
    defaults = {weight.name for weight in model.graph.initializer}
    arrays = {}
    for port in (port for port in model.graph.input if port.name not in defaults):
        declared = port.type.tensor_type
        shape = [
            dim.dim_value or (4 if axis == 0 else 16 + 8 * (seed % 3))
            for axis, dim in enumerate(declared.shape.dim)
        ]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
        is_float = np.issubdtype(dtype, np.floating)
        values = random.normal(size=shape) if is_float else random.integers(0, 100, shape)
        arrays[port.name] = np.asarray(values, dtype)
    return arrays


def save_inputs(folder, model, count=32, make=normal_inputs):
    folder.mkdir()
    for seed in range(count):
        np.savez(folder / f"{seed:03}.npz", **make(model, seed))
    return folder


def save_photos(folder, count=32):
    """Smooth patches of colour."""
    folder.mkdir()
    for seed in range(count):
        patches = np.random.default_rng(seed).integers(0, 256, (5, 5, 3), np.uint8)
        Image.fromarray(patches).resize((48, 40), Image.BICUBIC).save(folder / f"{seed:03}.png")
    return folder


def relative_error(got, want):
    return max(
        np.linalg.norm(got[name].astype(float) - want[name])
        / np.linalg.norm(want[name].astype(float))
        for name in want
    )


def quantize(sennet, folder, model, *options, make=normal_inputs):
    """Quantizes from tensors, and returns the checked model and the report."""
    source = save_model(model, folder / "float.onnx")
    inputs = save_inputs(folder / "inputs", model, make=make)
    path = folder / "int8.onnx"
    report = sennet("quantize", source, inputs, "-o", path, "--format", "json", *options).json()
    onnx.checker.check_model(path, full_check=True)
    return onnx.load(path), report


def error_on_unseen_input(model, quantized, make=normal_inputs):
    """By onnxruntime, which shares nothing with the quantizer."""
    feeds = make(model, 1000)
    return relative_error(run_onnxruntime(quantized, feeds), run_onnxruntime(model, feeds))


def operators(model):
    return [each.op_type for each in model.graph.node]


def integer_layers(model):
    """The layers whose input and weights both come from a DequantizeLinear."""
    dequantized = {n.output[0] for n in model.graph.node if n.op_type == "DequantizeLinear"}
    layers = [
        n for n in model.graph.node if n.op_type in ("Conv", "ConvTranspose", "Gemm", "MatMul")
    ]
    return [layer for layer in layers if set(layer.input[:2]) <= dequantized]
