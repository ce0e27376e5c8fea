"""Small models that reach the tuned kernels, for the fuzzer to start from."""

import numpy as np

from support.models import make_model, node

SAME = {"pads": [1] * 4}
HALVED = {"strides": [2, 2], **SAME}


def _filled(**shapes):
    """Weights that take no room in the file, and whose shapes are easy to mutate."""
    nodes = [node("ConstantOfShape", f"{name}_shape", name) for name in shapes]
    return nodes, {f"{name}_shape": np.int64(shape) for name, shape in shapes.items()}


def _floats(nodes, x, weights=None, **shapes):
    fills, sizes = _filled(**shapes)
    return make_model(fills + nodes, {"x": x}, "y", sizes | (weights or {}))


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


def engine_models():
    def conv(x, w, **attributes):
        return _floats([node("Conv", "x w", "y", **attributes)], x, w=w)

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
        "stem": conv([1, 3, 9, 9], [9, 3, 3, 3], **HALVED),
        "winograd": conv([1, 16, 9, 13], [17, 16, 3, 3], **SAME),
        "strided": conv([1, 32, 40, 40], [32, 32, 3, 3], **HALVED),
        "depthwise": conv([2, 11, 6, 9], [11, 1, 5, 5], group=11, **SAME),
        "grouped": conv([1, 12, 6, 6], [8, 3, 3, 3], group=4, dilations=[2, 2], **SAME),
        "transposed": _floats(
            [node("ConvTranspose", "x w", "y", **HALVED)], [1, 5, 4, 9], w=[5, 2, 3, 3]
        ),
        "pyramid": _floats(
            pyramid, [1, 32, 4, 6], {"scales": np.float32([1, 1, 2, 2])}, w=[9, 64, 1, 1]
        ),
        "attention": _floats(attention, [2, 9, 8]),
        "lstm": _floats(lstm, [3, 2, 4], w=[2, 20, 4], r=[2, 20, 5], b=[2, 40]),
        "int8-conv": _quantised("Conv", [1, 3, 9, 9], [17, 3, 3, 3], **HALVED),
        "int8-depthwise": _quantised("Conv", [1, 35, 4, 9], [35, 1, 3, 3], group=35, **SAME),
        "int8-winograd": _quantised("Conv", [1, 32, 10, 11], [32, 32, 3, 3], **SAME),
        "int8-product": _quantised("MatMul", [7, 9], [9, 19]),
    }
