"""The float operators of onnxruntime's own domain, against onnxruntime."""

from functools import partial

import numpy as np
import pytest

from support.layers import RANDOM, Layer, floats, ints, reals

microsoft = partial(Layer, domain="com.microsoft", opset=17)
int32 = partial(ints, dtype=np.int32)

IMAGE = floats(2, 4, 6, 5)
TOKENS = floats(2, 5, 12)
PADDING = int32([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]])
PROJECTION = floats(12, 36) / 3, floats(36)

FUSED = [
    microsoft("FusedConv", IMAGE, floats(3, 4, 3, 3), floats(3), activation="Relu", strides=[2, 1]),
    microsoft(
        "FusedConv", IMAGE, floats(4, 2, 1, 1), None, floats(2, 4, 6, 5), activation="Tanh", group=2
    ),
    microsoft(
        "FusedConv", IMAGE, floats(3, 4, 1, 1), activation="Clip", activation_params=[-0.5, 1.0]
    ),
    microsoft(
        "FusedConv",
        IMAGE,
        floats(3, 4, 1, 1),
        activation="HardSigmoid",
        activation_params=[0.3, 0.4],
    ),
    microsoft(
        "FusedGemm",
        floats(3, 5),
        floats(4, 5),
        floats(4),
        transB=1,
        alpha=0.5,
        activation="LeakyRelu",
        activation_alpha=0.2,
    ),
    microsoft("FusedConv", IMAGE, floats(3, 4, 2, 2), activation="Relu", auto_pad="SAME_LOWER"),
    microsoft(
        "FusedGemm",
        floats(3, 5),
        floats(5, 4),
        activation="HardSigmoid",
        activation_alpha=0.3,
        activation_beta=0.4,
    ),
    microsoft(
        "FusedGemm",
        floats(3, 5),
        floats(5, 4),
        activation="Selu",
        activation_alpha=0.3,
        activation_gamma=1.4,
    ),
    microsoft("FusedMatMul", floats(2, 5, 3), floats(2, 4, 5), transA=1, transB=1, alpha=0.25),
    microsoft(
        "FusedMatMul",
        floats(3, 2, 4, 5),
        floats(6, 2, 4, 5),
        transBatchA=1,
        transBatchB=1,
        transB=1,
    ),
    microsoft("Gelu", TOKENS),
    microsoft("BiasGelu", TOKENS, floats(12)),
    microsoft("FastGelu", TOKENS),
    microsoft("FastGelu", TOKENS, floats(12)),
    microsoft("QuickGelu", TOKENS),
    microsoft("QuickGelu", TOKENS, alpha=1.0),
]

IDS = int32(RANDOM.integers(0, 7, (2, 5)))
NORMS = [
    microsoft("SkipLayerNormalization", TOKENS, floats(2, 5, 12), *floats(3, 12), outputs="y  z"),
    microsoft("SkipLayerNormalization", TOKENS, floats(5, 12), floats(12), epsilon=0.1),
    microsoft(
        "SkipSimplifiedLayerNormalization", TOKENS, floats(2, 5, 12), *floats(2, 12), outputs="y  z"
    ),
    Layer("SimplifiedLayerNormalization", TOKENS, floats(5, 12), axis=1, outputs=2, opset=14),
    Layer("LayerNormalization", TOKENS, *floats(2, 12), opset=11),
    microsoft(
        "EmbedLayerNormalization",
        IDS,
        IDS % 2,
        floats(7, 12),
        floats(9, 12),
        floats(2, 12),
        *floats(2, 12),
        PADDING,
        outputs=3,
    ),
    microsoft(
        "EmbedLayerNormalization",
        IDS,
        None,
        floats(7, 12),
        floats(9, 12),
        None,
        *floats(2, 12),
        None,
        int32([[4, 3, 8, 1, 0]]),
        outputs=2,
    ),
]

attention = partial(microsoft, "Attention", TOKENS, num_heads=3)
multi_head = partial(microsoft, "MultiHeadAttention", num_heads=3)
QUANTISED = (
    RANDOM.integers(0, 256, (2, 5, 12), np.uint8),
    RANDOM.integers(-60, 60, (12, 36), np.int8),
)
ATTENTION = [
    attention(*PROJECTION),
    attention(*PROJECTION, int32([3, 5])),
    attention(*PROJECTION, int32([4, 5, 1, 2])),
    attention(*PROJECTION, PADDING, None, floats(1, 3, 5, 5), scale=0.3),
    attention(*PROJECTION, int32(RANDOM.random((2, 5, 5)) > 0.4), mask_filter_value=-3.0),
    attention(*PROJECTION, None, floats(2, 2, 3, 4, 4), unidirectional=1, outputs=2),
    attention(floats(12, 21) / 3, floats(21), qkv_hidden_sizes=[6, 6, 9]),
    multi_head(TOKENS, floats(2, 5, 12), floats(2, 5, 6), floats(30), PADDING),
    multi_head(TOKENS, floats(2, 7, 12), floats(2, 7, 12), None, None, floats(2, 1, 5, 7)),
    multi_head(TOKENS, floats(2, 3, 7, 4), floats(2, 3, 7, 4)),
    multi_head(
        TOKENS,
        *floats(2, 2, 5, 12),
        None,
        None,
        None,
        *floats(2, 2, 3, 2, 4),
        unidirectional=1,
        outputs=3,
    ),
    microsoft(
        "QAttention",
        *QUANTISED,
        floats(36),
        reals(0.01),
        reals(0.01),
        PADDING,
        np.uint8(120),
        np.int8(2),
        num_heads=3,
    ),
    microsoft(
        "QAttention", *QUANTISED, floats(36), reals(0.004), np.abs(floats(36)) / 100, num_heads=3
    ),
    microsoft(
        "QAttention",
        *QUANTISED,
        floats(36),
        reals(0.004),
        reals(0.004),
        None,
        np.uint8(120),
        np.int8(2),
        floats(2, 2, 3, 4, 4),
        num_heads=3,
        unidirectional=1,
        outputs=2,
    ),
]


@pytest.mark.parametrize("layer", FUSED + NORMS + ATTENTION, ids=str)
def test_layer_matches_onnxruntime(sennet, tmp_path, layer):
    layer.check(sennet, tmp_path)


def test_packed_heads_match_separate_ones(sennet, tmp_path):
    """onnxruntime takes the packed form only on a GPU, so NumPy is the judge."""
    packed = floats(2, 5, 3, 3, 4)
    query, key, value = np.moveaxis(packed, 3, 0)
    weights = np.exp(np.einsum("bqhd,bkhd->bhqk", query, key) / 2)
    want = np.einsum("bhqk,bkhd->bqhd", weights / weights.sum(-1, keepdims=True), value)
    multi_head(packed).check(sennet, tmp_path, want.reshape(2, 5, 12))


def test_rotary_attention_is_refused_by_name(sennet, tmp_path):
    assert "do_rotary" in attention(*PROJECTION, do_rotary=1).failure(sennet, tmp_path)
