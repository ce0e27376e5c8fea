"""Small models that reach the tuned kernels, for the fuzzer to start from."""

import numpy as np
from onnx import TensorProto

from support.models import make_model, node

SAME = {"pads": [1] * 4}
HALVED = {"strides": [2, 2], **SAME}


def _filled(**shapes):
    """Weights that take no room in the file, and whose shapes are easy to mutate. They all differ,
    as Winograd and the fast inner product ask."""
    nodes, weights = [], {"origin": np.int64(0), "step": np.int64(1)}
    for name, shape in shapes.items():
        size, count, whole, real, flat = (f"{name}{step}" for step in range(5))
        weights[size] = np.int64(shape)
        nodes += [
            node("ReduceProd", size, count, keepdims=0),
            node("Range", ["origin", count, "step"], whole),
            node("Cast", whole, real, to=TensorProto.FLOAT),
            node("Sin", real, flat),
            node("Reshape", [flat, size], name),
        ]
    return nodes, weights


def _floats(nodes, x, weights=None, **shapes):
    fills, sizes = _filled(**shapes)
    return make_model(fills + nodes, {"x": x}, "y", sizes | (weights or {}))


def _conv(x, w, **attributes):
    return _floats([node("Conv", "x w", "y", **attributes)], x, w=w)


def _quantised(operator, x, w, **attributes):
    nodes = [
        node("QuantizeLinear", "x scale zero", "levels"),
        node("DequantizeLinear", "levels scale zero", "real"),
        node("DequantizeLinear", "w scale", "weights"),
        node(operator, "real weights", "sum", **attributes),
        node("Relu", "sum", "positive"),
        node("QuantizeLinear", "positive scale zero", "y"),
    ]
    weights = {"scale": np.float32(0.25), "zero": np.uint8(3), "w": np.ones(w, np.int8)}
    return make_model(nodes, {"x": x}, "y", weights)


def _requantized(name, out, zero="zero"):
    return [
        node("QuantizeLinear", [name, "scale", zero], f"{name}_levels"),
        node("DequantizeLinear", [f"{name}_levels", "scale", zero], out),
    ]


def _integers(nodes, x, w, zero, **weights):
    """`nodes` get int8 weights `w`, which `scales` has a scale for each first entry of."""
    fills, sizes = _filled(unit=w)
    fills += [node("Mul", "unit top", "wide"), node("Cast", "wide", "w", to=TensorProto.INT8)]
    weights |= {"top": np.float32(127), "scale": np.float32(0.25), "zero": zero}
    weights |= {"scales": np.full(w[0], 0.01, np.float32), "none": np.int8(0)}
    return make_model(fills + nodes, {"x": x}, "y", sizes | weights)


def _integer_forms():
    """The ways in which exporters write int8, and what is fused around its layers."""
    unsigned, signed = np.uint8(3), np.int8(0)
    quantize = node("QuantizeLinear", "x scale zero", "levels")
    start = [*_requantized("x", "real"), node("DequantizeLinear", "w scales", "weights", axis=0)]
    residual = [
        *start,
        node("DequantizeLinear", "bias scale", "shift"),
        node("Conv", "real weights shift", "sum", **SAME),
        *_requantized("sum", "branch"),
        node("Add", "branch real", "joined"),
        *_requantized("joined", "y"),
    ]
    silu = [
        *start,
        node("Conv", "real weights", "sum"),
        *_requantized("sum", "inner"),
        node("Sigmoid", "inner", "gate"),
        node("Mul", "inner gate", "active"),
        *_requantized("active", "map"),
        node("MaxPool", "map", "small", kernel_shape=[3, 3], **HALVED),
        node("Resize", ["small", "", "twice"], "large"),
        node("Concat", "large map", "joined", axis=1),
        *_requantized("joined", "both"),
        node("GlobalAveragePool", "both", "y"),
    ]
    chain = [
        *start,
        node("Conv", "real weights", "first", group=32, **SAME),
        *_requantized("first", "between"),
        node("Conv", "between weights", "second", group=32, **HALVED),
        *_requantized("second", "y"),
    ]
    gemm = [*start, node("Gemm", "real weights", "sum", transB=1), *_requantized("sum", "y")]
    linear = "levels scale zero w scale none scale zero"
    dynamic = [
        node("DynamicQuantizeLinear", "x", "levels unit_size offset"),
        node("MatMulInteger", "levels w offset", "sums"),
        node("Cast", "sums", "real", to=TensorProto.FLOAT),
        node("Mul", "real unit_size", "y"),
    ]
    maps, filters = [1, 8, 7, 6], [17, 8, 3, 3]
    bias, twice = np.arange(32, dtype=np.int32), np.float32([1, 1, 2, 2])
    return {
        "int8-residual": _integers(residual, [1, 32, 10, 11], [32, 32, 3, 3], signed, bias=bias),
        "int8-silu": _integers(silu, [1, 8, 4, 6], [32, 8, 1, 1], unsigned, twice=twice),
        "int8-chain": _integers(chain, [1, 32, 48, 24], [32, 1, 3, 3], unsigned),
        "int8-gemm": _integers(gemm, [5, 40], [19, 40], signed),
        "int8-weights": _integers(
            [start[2], node("Conv", "x weights", "y")], maps, filters, signed
        ),
        "qlinear-conv": _integers(
            [quantize, node("QLinearConv", linear, "y", **SAME)], maps, filters, unsigned
        ),
        "qlinear-product": _integers(
            [quantize, node("QLinearMatMul", linear, "y")], [2, 7, 9], [9, 19], signed
        ),
        "conv-integer": _integers(
            [quantize, node("ConvInteger", "levels w zero", "y", **HALVED)], maps, filters, unsigned
        ),
        "int8-dynamic": _integers(dynamic, [7, 33], [33, 19], unsigned),
    }


def larger_models():
    """Those that take too long to fail each of their allocations in every run of the tests."""
    block = [
        node("Conv", "x expand", "wide"),
        node("Relu", "wide", "active"),
        node("Conv", "active depthwise", "mixed", group=16, **SAME),
        node("HardSwish", "mixed", "gated"),
        node("Conv", "gated project", "narrow"),
        node("Add", "narrow x", "sum"),
        node("MaxPool", "sum", "y", kernel_shape=[3, 3], **HALVED),
    ]
    stack = [
        node("Conv", "x stem", "first", **HALVED),
        node("Conv", "first w", "second", **SAME),
        node("AveragePool", "second", "y", kernel_shape=[2, 2], strides=[2, 2]),
    ]
    encoder = [
        node("LayerNormalization", "x gain", "normal"),
        node("MatMul", "normal up", "hidden"),
        node("Erf", "hidden", "gate"),
        node("Mul", "hidden gate", "active"),
        node("MatMul", "active down", "branch"),
        node("Add", "branch x", "y"),
    ]
    excite = [
        node("Conv", "x w", "map"),
        node("GlobalAveragePool", "map", "mean"),
        node("Conv", "mean w", "excited"),
        node("Sigmoid", "excited", "gate"),
        node("Mul", "map gate", "gated"),
        node("Conv", "gated w", "y"),
    ]
    gru = [node("GRU", "x w r b", "y", hidden_size=9, linear_before_reset=1)]
    filters = {"expand": [16, 4, 1, 1], "depthwise": [16, 1, 3, 3], "project": [4, 16, 1, 1]}
    return {
        "chain": _floats(block, [1, 4, 40, 17], **filters),
        "stem-chain": _floats(stack, [1, 3, 96, 30], stem=[16, 3, 3, 3], w=[8, 16, 3, 3]),
        "winograd4": _conv([1, 32, 15, 16], [32, 32, 3, 3], **SAME),
        "strided": _conv([1, 64, 32, 48], [64, 64, 3, 3], **HALVED),
        "winograd5": _conv([1, 16, 20, 21], [24, 16, 5, 5], **SAME),
        "volume": _conv([1, 20, 3, 12, 13], [24, 20, 3, 3, 3], pads=[1] * 6),
        "few-columns": _conv([1, 37, 6, 7], [3, 37, 3, 3], **SAME),
        "stem-phases": _conv([1, 3, 37, 42], [48, 3, 7, 7], **HALVED),
        "inner-product": _floats(encoder, [1, 13, 128], gain=[128], up=[128, 130], down=[130, 128]),
        "inner-product-taps": _conv([1, 32, 5, 6], [144, 32, 2, 2], dilations=[2, 2], **SAME),
        "excite": _floats(excite, [2, 64, 5, 7], w=[64, 64, 1, 1]),
        "gru": _floats(gru, [3, 2, 4], w=[1, 27, 4], r=[1, 27, 9], b=[1, 54]),
        **_integer_forms(),
    }


def engine_models():
    pyramid = [
        node("MaxPool", "x", "small", kernel_shape=[3, 3], **HALVED),
        node("Resize", ["small", "", "scales"], "large"),
        node("Concat", "large x", "joined", axis=1),
        node("Conv", "joined w", "mixed"),
        node("HardSwish", "mixed", "y"),
    ]
    attention = [
        node("Transpose", "x", "keys", perm=[0, 2, 1]),
        node("MatMul", "x keys", "scores"),
        node("Softmax", "scores", "shares"),
        node("MatMul", "shares x", "y"),
    ]
    lstm = [node("LSTM", "x w r b", "y", hidden_size=5, direction="bidirectional")]
    return {
        "stem": _conv([1, 3, 9, 9], [9, 3, 3, 3], **HALVED),
        "winograd": _conv([1, 16, 9, 13], [17, 16, 3, 3], **SAME),
        "depthwise": _conv([2, 11, 6, 9], [11, 1, 5, 5], group=11, **SAME),
        "grouped": _conv([1, 12, 6, 6], [8, 3, 3, 3], group=4, dilations=[2, 2], **SAME),
        "transposed": _floats(
            [node("ConvTranspose", "x w", "y", **HALVED)], [1, 5, 4, 9], w=[5, 2, 3, 3]
        ),
        "pyramid": _floats(
            pyramid, [1, 32, 4, 6], {"scales": np.float32([1, 1, 2, 2])}, w=[9, 64, 1, 1]
        ),
        "sampled": _floats([node("GridSample", "x grid", "y")], [2, 11, 4, 6], grid=[2, 5, 7, 2]),
        "attention": _floats(attention, [2, 9, 8]),
        "lstm": _floats(lstm, [3, 2, 4], w=[2, 20, 4], r=[2, 20, 5], b=[2, 40]),
        "int8-conv": _quantised("Conv", [1, 3, 9, 9], [17, 3, 3, 3], **HALVED),
        "int8-depthwise": _quantised("Conv", [1, 35, 4, 9], [35, 1, 3, 3], group=35, **SAME),
        "int8-winograd": _quantised("Conv", [1, 32, 10, 11], [32, 32, 3, 3], **SAME),
        "int8-product": _quantised("MatMul", [7, 9], [9, 19]),
    }
