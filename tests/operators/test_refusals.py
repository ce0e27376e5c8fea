"""A wrong shape, type or index gives an error that names the node, its operator and the shapes."""

import numpy as np
import pytest

from support import models
from support.single_node import floats, name_of, single

X = floats(2, 3)

CASES = [
    (single("Add", 14, X, floats(4)), "[2,3] and [4] do not broadcast"),
    (single("Add", 14, X, [1]), "float32[2,3] and int64[1] must have the same type"),
    (single("Add", 6, X, floats(3), broadcast=1, axis=2), "does not fit into float32[2,3]"),
    (single("Div", 14, [1, 2], [1, 0]), "the divisor, int64[2], holds a zero"),
    (single("Sqrt", 13, [4]), "int64[1], but must hold floats"),
    (single("Where", 16, X, X, X), "the condition is float32[2,3]"),
    (single("Clip", 13, X, floats(2)), "min is float32[2]"),
    (single("Cast", 13, X, to=99), "99, which is no element type"),
    (single("Cast", 1, X, to="INT32"), "to is a string, and must be an integer"),
    (single("BitCast", 26, X, to=7), "float32[2,3] cannot be read as int64"),
    (single("Reshape", 14, X, [4, -1]), "cannot reshape float32[2,3] to [4,-1]"),
    (single("Reshape", 14, X, [2**62, 4]), "cannot reshape float32[2,3]"),
    (single("Squeeze", 13, X, [0]), "axis 0 of float32[2,3]"),
    (single("Unsqueeze", 13, X, [1, -3]), "name an axis twice"),
    (single("Flatten", 13, X, axis=3), "axis 3 is out of range for float32[2,3]"),
    (single("ConstantOfShape", 9, [2**20, 2**20]), "--max-tensor-size"),
    (single("Range", 11, 0, 5, 0), "has no end"),
    (single("Transpose", 13, X, perm=[0, 0]), "perm [0,0] is no order of the axes of float32[2,3]"),
    (single("Concat", 13, X, floats(3, 2), axis=0), "cannot join float32[2,3] and float32[3,2]"),
    (single("Split", 13, X, [1, 1], outputs=2, axis=1), "do not add up to axis 1 of float32[2,3]"),
    (single("Slice", 13, X, [0], [1], [1], [0]), "the step along axis 1 of float32[2,3] is 0"),
    (single("Pad", 13, X, [1, 1]), "2 axes of float32[2,3] need 4 values"),
    (single("Pad", 13, X, [0, -2, 0, -2]), "more than all of axis 1 of float32[2,3]"),
    (single("Pad", 13, floats(0), [1, 1], mode="edge"), "no element of float32[0]"),
    (single("Expand", 13, X, [2, 2]), "[2,3] and [2,2] do not broadcast"),
    (single("Tile", 13, X, [1, -1]), "cannot repeat float32[2,3] by [1,-1]"),
    (single("DepthToSpace", 13, floats(1, 3, 2, 2), blocksize=2), "float32[1,3,2,2]"),
    (single("ReverseSequence", 10, X, [1, 3, 1]), "a length of 3 is out of range"),
    (single("Gather", 13, X, [3], axis=1), "index 3 is out of range for axis 1 of float32[2,3]"),
    (single("GatherElements", 13, X, [[0, 0, 0, 0]]), "int64[1,4] does not suit data float32[2,3]"),
    (single("GatherND", 13, X, [[0, -4]]), "index -4 is out of range for axis 1 of float32[2,3]"),
    (single("ScatterND", 16, X, [[0]], floats(1, 2)), "updates is float32[1,2]"),
    (single("ScatterElements", 16, X, [[2]], [[1.0]]), "index 2 is out of range for axis 0"),
    (single("Compress", 11, X, [False, False, True], axis=0), "past the end of axis 0"),
    (single("TopK", 11, X, [4], outputs=2), "cannot take 4 elements from axis 1 of float32[2,3]"),
    (single("ReduceSum", 13, X, [2]), "axis 2 is out of range for float32[2,3]"),
    (single("ArgMax", 13, floats(0, 2)), "axis 0 of float32[0,2] has no element"),
    (single("CumSum", 14, X, 2), "axis 2 is out of range for float32[2,3]"),
    (single("DequantizeLinear", 13, np.int8(X), floats(2)), "axis 1 of int8[2,3] needs [3]"),
    (
        single("Conv", 11, floats(1, 1, 4), floats(1, 1, 3), kernel_shape=[2]),
        "not that of the weights",
    ),
    (single("QuantizeLinear", 23, X, 1.0, precision=7), "its precision must be"),
    (single("GroupedMatMul", 29, X, floats(2, 3, 1), [[0], [2]]), "a group index is 2"),
    (single("Pack", 29, np.uint8([8]), bits=3), "a code is 8"),
    (single("Unpack", 29, np.uint8([8]), 3, bits=3), "does not hold 3 codes"),
    (single("DFT", 20, X), "must end in 1 (real) or 2 (complex)"),
    (single("STFT", 17, floats(1, 8, 1), 0, None, 4), "cannot cut float32[1,8,1]"),
    (single("MelWeightMatrix", 17, 4, 16, 8000, 0.0, 1e6), "half the sample rate"),
]


@pytest.mark.parametrize("backend", ["reference", "simd"])
@pytest.mark.parametrize(("case", "cause"), CASES, ids=name_of)
def test_error_names_the_node_and_the_cause(sennet, tmp_path, case, cause, backend):
    options = ["--backend", backend]
    for name, array in case.feeds.items():
        np.save(tmp_path / f"{name}.npy", array)
        options += ["-i", f"{name}={tmp_path}/{name}.npy"]
    model = models.save_model(case.model(), tmp_path / "model.onnx")
    message = sennet("run", model, "--task", "raw", *options, status=3).stderr
    assert cause in message
    assert "tested" in message
    assert case.operator in message
