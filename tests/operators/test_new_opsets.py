"""The operators and types of opsets 27 to 29, against onnx's reference implementation."""

import itertools
import re

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from support import models
from support.single_node import check_all, floats, integers, single


def linear_attentions():
    heads = [(2, 2, 0), (4, 2, 0), (3, 1, 0), (2, 2, 6)]
    rules = ["linear", "gated", "delta", "gated_delta"]
    for (queries, keys, values), rule, is_fine in itertools.product(heads, rules, [False, True]):
        states = values or keys
        decay = -abs(floats(2, 5, states * (3 if is_fine else 1))) if "gated" in rule else None
        beta = abs(floats(2, 5, states if is_fine else 1)) / 4 if "delta" in rule else None
        inputs = floats(2, 5, queries * 3), floats(2, 5, keys * 3, seed=1), floats(2, 5, states * 4)
        yield single(
            "LinearAttention",
            29,
            *inputs,
            floats(2, states, 3, 4) if is_fine else None,
            decay,
            beta,
            outputs=3,
            q_num_heads=queries,
            kv_num_heads=keys,
            v_num_heads=values,
            update_rule=rule,
            scale=0.3 * is_fine,
        )


def causal_convolutions():
    for length, kernel, dilation, has_past in itertools.product([1, 6], [1, 4], [1, 3], [0, 1]):
        past = floats(2, 3, (kernel - 1) * dilation, seed=1) if has_past else None
        inputs = floats(2, 3, length), floats(3, 1, kernel), floats(3), past
        activation = "silu" if has_past else "none"
        yield single(
            "CausalConvWithState", 29, *inputs, outputs=2, dilation=dilation, activation=activation
        )


def packings():
    codings = [{"bits": bits} for bits in (1, 3, 7, 8)]
    codings += [{"radix": 3, "group_size": 5}, {"radix": 5, "group_size": 27}]
    words = [TensorProto.UINT8, TensorProto.UINT32]
    for coding, word, axis in itertools.product(codings, words, range(3)):
        highest = coding.get("radix", 2 ** coding.get("bits", 0)) - 1
        codes = integers(3, 37, 10, dtype=np.uint8, low=0, high=highest)
        pack = single("Pack", 29, codes, axis=axis, output_type=word, **coding)
        yield pack
        yield single("Unpack", 29, *pack.reference(), codes.shape[axis], axis=axis, **coding)


def means():
    for dtype in np.int8, np.uint8, np.int64, np.uint64:
        limits = {"dtype": dtype, "low": np.iinfo(dtype).min // 2, "high": np.iinfo(dtype).max // 2}
        data, updates = integers(4, 3, **limits), integers(9, 3, **limits)
        rows, places = integers(9, 1, low=-3, high=2), integers(9, 3, low=-3, high=2)
        yield single("ScatterND", 29, data, np.int32(rows), updates, reduction="mean")
        yield single("ScatterElements", 29, data, places, updates, reduction="mean")
    updates = [np.inf, 1, np.inf, -np.inf, 3e38, 3e38]
    yield single("ScatterElements", 29, floats(4), [0, 0, 1, 1, 2, 2], updates, reduction="mean")


def others():
    x, choices = floats(5, 4), integers(5, 2, low=0, high=2)
    yield single("GroupedMatMul", 29, x, floats(3, 4, 6), choices, floats(3, 6))
    yield single("GroupedMatMul", 29, x, floats(3, 6, 4), choices, transB=1)
    yield single("Gemm", 29, floats(2, 4, 5), floats(3, 4), floats(5, 1), transA=1, transB=1)
    yield single("GeGLU", 29, x, floats(5, 4, seed=1), approximate="tanh")
    yield single("SwiGLU", 28, x, floats(5, 4, seed=1), alpha=0.4)
    yield single("SpaceToDepth", 28, floats(2, 2, 6, 3), blocksize=3, mode="CRD")
    yield single("HammingWindow", 29, 7, alpha=0.7, beta=0.2, periodic=0)
    yield single("MeanVarianceNormalization", 29, x, axes=[1], epsilon=0.5)
    odd = [[-np.inf, -np.inf, 900, -900], [np.inf, np.inf, 1, np.nan], [1, np.nan, np.inf, 2]]
    for axis in 0, -1:
        yield single("LogCumSumExp", 29, odd, axis=axis)


@pytest.mark.parametrize("cases", [linear_attentions, causal_convolutions, packings, means, others])
def test_new_operators(sennet, tmp_path, cases):
    check_all(sennet, tmp_path, cases(), rtol=1e-4)


BLOCK_FORMATS = re.findall(
    r"\| (gguf:\w+) \| \w+ \| (\d+) \| (\d+) \|", onnx.defs.get_schema("DequantizePacked").doc
)


@pytest.mark.parametrize(("name", "elements", "size"), BLOCK_FORMATS)
def test_packed_blocks_are_decoded_or_refused_by_name(sennet, tmp_path, name, elements, size):
    blocks = integers(300 * int(size), dtype=np.uint8, low=0, high=255)
    case = single("DequantizePacked", 29, blocks, format=name, shape=[100, 3 * int(elements)])
    if re.match("gguf:iq[123]", name):
        path = models.save_model(case.model(), tmp_path / "model.onnx")
        assert (
            f'"{name}" is not supported' in sennet("run", path, "--fill", "ones", status=3).stderr
        )
    else:
        check_all(sennet, tmp_path, [case], atol=0)


@pytest.mark.parametrize("dtype", [ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn])
def test_six_bit_floats(sennet, tmp_path, dtype):
    """Every code, every tie between two, and counts that end in the middle of a byte."""
    element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    codes = np.arange(64, dtype=np.uint8).view(dtype)
    values = np.sort(codes.astype(np.float32))
    ties = (values[1:] + values[:-1]) / 2
    reals = np.float32([*values, *ties, *np.nextafter(ties, 0), -99, 99, np.inf])
    cases = [single("Cast", 28, codes[:count], to=TensorProto.FLOAT) for count in range(61, 65)]
    cases.append(single("Cast", 28, reals, to=element_type))
    cases.append(single("QuantizeLinear", 28, reals[:-1], 0.5, output_dtype=element_type))
    cases.append(single("DequantizeLinear", 28, codes, 0.5))
    check_all(sennet, tmp_path / "cases", cases, rtol=0, atol=0)

    model = models.make_model(
        [models.node("Identity", "w", "y")], {}, {"y": (dtype, [63])}, opset=28
    )
    model.graph.initializer.add(name="w", data_type=element_type, dims=[63], int32_data=range(63))
    sennet("run", models.save_model(model, tmp_path / "typed.onnx"), "--record", tmp_path / "out")
    assert models.read_tensor(tmp_path / "out/output_0.pb").tobytes() == codes[:63].tobytes()
