"""The quantised operators that onnxruntime's quantiser writes, against onnxruntime."""

import numpy as np
import pytest

from support.models import write_case
from support.single_node import floats, integers, name_of, single


def levels(*shape, seed=0):
    return integers(*shape, dtype=np.uint8, low=0, high=255, seed=seed)


def weights(*shape):
    """Seven bits: with eight, onnxruntime's AVX2 kernels saturate their 16-bit sums."""
    return integers(*shape, dtype=np.int8, low=-63, high=63)


def scales(count):
    return np.linspace(0.004, 0.01, count, dtype=np.float32)


def microsoft(operator, *inputs, **attributes):
    return single(f"com.microsoft.{operator}", 1, *inputs, **attributes)


def four_bit_product(*optional):
    operands = floats(2, 3, 40), levels(5, 3, 8), scales(15)
    return microsoft("MatMulNBits", *operands, *optional, K=40, N=5, block_size=16)


def quantised_embedding():
    ids, segments = (integers(2, 3, dtype=np.int32, low=0, high=high) for high in (8, 1))
    tables = levels(9, 8), levels(4, 8), levels(2, 8), levels(8), levels(8, seed=1)
    mask = np.int32([[1, 1, 0], [1, 0, 0]])
    operands = ids, segments, *tables, mask, *scales(5), *levels(5)
    return microsoft("QEmbedLayerNormalization", *operands, outputs=2)


A = (0.02, np.uint8(120))
B = (0.03, np.uint8(7))
Y = (0.05, np.uint8(100))
UNIT = (1 / 256, np.uint8(0))
IMAGE = levels(2, 4, 6, 5)
KERNEL = (weights(6, 2, 3, 3), scales(6), np.zeros(6, np.int8))
MATRIX = (weights(7, 5), scales(5), np.zeros(5, np.int8))
BIAS = integers(6, dtype=np.int32, low=-999, high=999)

EXACT = [
    single("MatMulInteger", 10, levels(2, 3, 700), weights(700, 5), A[1], weights(5)),
    single("ConvInteger", 10, IMAGE, levels(6, 2, 3, 3), A[1], B[1], group=2, pads=[1, 2, 0, 1]),
    single("DynamicQuantizeLinear", 11, floats(3, 400), outputs=3),
    single("DynamicQuantizeLinear", 11, np.zeros(3, np.float32), outputs=3),
    single("QuantizeLinear", 13, floats(90, 5), scales(5), weights(5)),
    microsoft("QuantizeLinear", floats(3, 4), *A),
    microsoft("DequantizeLinear", IMAGE, *A),
    microsoft("QGemm", levels(3, 7), *A, *MATRIX, BIAS[:5], alpha=0.5),
    microsoft("DynamicQuantizeMatMul", floats(2, 3, 7), *MATRIX, floats(5)),
    microsoft("MatMulIntegerToFloat", levels(3, 7), MATRIX[0], A[0], MATRIX[1], A[1]),
    microsoft("NhwcMaxPool", IMAGE, kernel_shape=[2, 3], strides=[2, 1]),
    microsoft("NhwcMaxPool", IMAGE, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1),
    microsoft("NhwcMaxPool", IMAGE, kernel_shape=[2, 3], auto_pad="SAME_LOWER"),
    microsoft("QuantizeLinear", floats(5, 5), scales(5) * 4, weights(5), axis=0),
    microsoft("DequantizeLinear", weights(5, 5), scales(5), weights(5), axis=0),
    microsoft("DynamicQuantizeMatMul", floats(3, 7), *MATRIX[:2], weights(5) // 8),
    microsoft(
        "MatMulIntegerToFloat",
        levels(3, 7),
        MATRIX[0],
        A[0],
        MATRIX[1],
        A[1],
        weights(5) // 8,
        floats(5),
    ),
    four_bit_product(),
    four_bit_product(levels(5, 2), None, floats(5)),
    four_bit_product(floats(15)),
    microsoft(
        "MatMulNBits", floats(2, 32), levels(5, 2, 16), scales(10), K=32, N=5, bits=8, block_size=16
    ),
    quantised_embedding(),
]

REQUANTISED = [
    single("QLinearConv", 10, IMAGE, *A, *KERNEL, *Y, BIAS, group=2, pads=[1, 1, 1, 1]),
    single("QLinearMatMul", 10, levels(2, 3, 7), *A, *MATRIX, *Y),
    microsoft("QLinearConv", levels(1, 5, 4, 2), *A, *KERNEL, *Y, BIAS, channels_last=1),
    microsoft("QGemm", levels(7, 3), *A, MATRIX[0].T, *MATRIX[1:], None, *Y, transA=1, transB=1),
    microsoft("QLinearAdd", IMAGE, *A, levels(4, 1, 1), *B, *Y),
    microsoft("QLinearMul", IMAGE, *A, levels(5), *B, *Y),
    microsoft("QLinearSigmoid", IMAGE, *A, *UNIT),
    microsoft("QLinearSigmoid", IMAGE, *A, 0.01, Y[1]),
    microsoft("QLinearSoftmax", IMAGE, *A, 1 / 256, np.uint8(20), axis=1, opset=13),
    microsoft("QLinearConv", levels(1, 2, 5, 4), *A, *KERNEL, *Y, BIAS, auto_pad="SAME_UPPER"),
    microsoft(
        "QLinearAveragePool", IMAGE, *A, *Y, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1
    ),
    microsoft("QLinearLeakyRelu", IMAGE, *A, *Y, alpha=0.3),
    microsoft("QLinearSoftmax", IMAGE, *A, *UNIT, axis=1, opset=13),
    microsoft("QLinearSoftmax", IMAGE, *A, *UNIT, axis=2, opset=11),
    microsoft("QLinearConcat", *Y, IMAGE, *A, levels(2, 1, 6, 5), *B, axis=1),
    microsoft("QLinearAveragePool", IMAGE, *A, *Y, kernel_shape=[3, 2], pads=[1, 0, 1, 1]),
    microsoft("QLinearAveragePool", IMAGE, *A, *Y, kernel_shape=[2, 2], channels_last=1),
    microsoft("QLinearGlobalAveragePool", IMAGE, *A, *Y),
    microsoft("QLinearGlobalAveragePool", IMAGE, *A, *Y, channels_last=1),
    microsoft("QLinearWhere", IMAGE > 99, IMAGE, *A, levels(5), *B, *Y),
]


@pytest.mark.parametrize("case", EXACT, ids=name_of)
def test_matches_onnxruntime(sennet, tmp_path, case):
    case.check(sennet, tmp_path, atol=1e-5)


@pytest.mark.parametrize("case", REQUANTISED, ids=name_of)
def test_is_within_one_step_of_onnxruntime(sennet, tmp_path, case):
    """These define no order for their float arithmetic, so a tie may round either way."""
    case.check(sennet, tmp_path, rtol=0, atol=1)


def test_lstm_differs_only_by_the_rounding_of_its_state(sennet, tmp_path):
    per_gate = np.stack([scales(12), scales(12)[::-1]]), np.zeros((2, 12), np.int8)
    per_direction = scales(2), np.zeros(2, np.int8)
    operands = floats(4, 2, 5), weights(2, 5, 12), weights(2, 3, 12), floats(2, 24), *[None] * 4
    attributes = {"hidden_size": 3, "direction": "bidirectional", "outputs": 3}
    case = microsoft("DynamicQuantizeLSTM", *operands, *per_gate, *per_direction, **attributes)
    case.check(sennet, tmp_path, atol=0.01)


def test_a_product_saturates(sennet, tmp_path):
    unit = 1.0, np.int8(0)
    operands = np.int8([[100]]), *unit, np.int8([[-3, 1, 3]]), *unit, *unit
    single("QLinearMatMul", 21, *operands).check(sennet, tmp_path, [np.int8([[-128, 100, 127]])])


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16])
def test_nan_becomes_the_lowest_integer(sennet, tmp_path, dtype):
    case = single("QuantizeLinear", 21, np.float32([np.nan, 1]), 0.5, dtype(7))
    case.check(sennet, tmp_path, [dtype([np.iinfo(dtype).min, 9])], rtol=0, atol=0)


def test_a_quantised_mean(sennet, tmp_path):
    """onnxruntime has no kernel for it, so NumPy is the judge."""
    mean = ((IMAGE - np.float32(A[1])) * A[0]).mean(axis=(1, 3))
    case = microsoft("QLinearReduceMean", IMAGE, *A, *Y, axes=[1, 3], keepdims=0)
    case.check(sennet, tmp_path, [np.uint8(np.round(mean / Y[0]) + Y[1])], rtol=0, atol=1)


def test_groups_that_are_out_of_order_are_refused(sennet, tmp_path):
    case = four_bit_product(None, np.zeros(40, np.int32))
    folder = write_case(tmp_path, case.model(), case.feeds, {"out0": floats(2, 3, 5)})
    assert "g_idx" in sennet("check", folder, status=1).stdout
