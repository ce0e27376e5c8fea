"""Behaviour that the standard corrected in place, without a new opset."""

import itertools

import numpy as np
import pytest

from support import models
from support.single_node import check_all, floats, integers, single


def random_attention(seed):
    """Every way of hiding keys, mixed: a mask, a cache, causality and a window."""
    rng = np.random.default_rng(seed)
    opset = int(rng.choice([23, 24, 25]))
    batch, groups, sharing, queries, keys = rng.integers(1, [3, 3, 3, 5, 6]).tolist()
    heads, past = groups * sharing, int(rng.choice([0, 0, 2]))
    inputs = [
        floats(batch, heads, queries, 4, seed=seed),
        floats(batch, groups, keys, 4, seed=seed + 1),
        floats(batch, groups, keys, 3, seed=seed + 2),
    ]
    attributes = {"is_causal": rng.integers(2), "qk_matmul_output_mode": rng.integers(4)}
    if rng.integers(2):
        inputs = [x.transpose(0, 2, 1, 3).reshape(batch, x.shape[2], -1) for x in inputs]
        attributes |= {"q_num_heads": heads, "kv_num_heads": groups}

    length = past + keys if opset < 24 else rng.integers(1, past + keys + 1)
    is_seen = rng.random((batch, heads, queries, length)[rng.integers(3) :]) < 0.6
    bias = np.where(is_seen, floats(*is_seen.shape), -np.inf)
    inputs.append([None, is_seen, bias][rng.integers(3)])
    if past:
        inputs += [floats(batch, groups, past, 4), floats(batch, groups, past, 3)]
    elif opset >= 24 and rng.integers(2):
        inputs += [None, None, rng.integers(keys + 1, size=batch)]

    attributes["softcap"] = rng.choice([0.0, 0.7])
    if rng.integers(2):
        attributes["scale"] = rng.choice([0.0, 0.3, 2.0])
    if opset >= 25:
        attributes["left_window_size"] = rng.integers(-1, 3)
        attributes["right_window_size"] = rng.integers(-1, 3)
    attributes = {name: np.asarray(value).item() for name, value in attributes.items()}
    if not attributes["qk_matmul_output_mode"]:
        # The reference gives capped scores in mode 0, where the text says plain ones.
        attributes["softcap"] = 0.0
    return single("Attention", opset, *inputs, outputs=int(rng.choice([1, 4])), **attributes)


def test_attention_hides_keys_as_the_reference_does(sennet, tmp_path):
    check_all(sennet, tmp_path, map(random_attention, range(300)))


def test_attention_gives_plain_scores_before_the_cap(sennet, tmp_path):
    inputs = [floats(1, 2, 3, 4, seed=seed) for seed in range(3)]
    capped = single("Attention", 23, *inputs, outputs=4, softcap=0.5)
    scores = inputs[0] @ inputs[1].transpose(0, 1, 3, 2) / 2
    capped.check(sennet, tmp_path, [*capped.reference()[:3], scores], atol=1e-5)


def test_attention_zeroes_masked_rows_but_not_a_nan_input(sennet, tmp_path):
    query, key, value = (floats(1, 1, 3, 4, seed=seed) for seed in range(3))
    query[0, 0, 2, 0] = np.nan
    is_seen = np.array([[True] * 3, [False] * 3, [True] * 3])
    case = single("Attention", 23, query, key, value, is_seen)
    [y] = case.reference()
    assert (y[0, 0, 1] == 0).all()
    assert np.isnan(y[0, 0, 2]).all()
    case.check(sennet, tmp_path, [y])


def test_attention_in_float16_survives_a_mask_of_the_lowest_number(sennet, tmp_path):
    query, key = np.full((1, 1, 1, 4), 8, np.float16), np.full((1, 1, 2, 4), -8, np.float16)
    value = np.float16([[[[1], [3]]]])
    mask = np.full((1, 2), np.finfo(np.float16).min)
    single("Attention", 23, query, key, value, mask).check(
        sennet, tmp_path, [np.float16([[[[2]]]])]
    )


def test_resize_aligns_corners_to_the_whole_size(sennet, tmp_path):
    x, roi = floats(1, 2, 7, 9), [0, 0, 0.1, 0.2, 1, 1, 0.9, 0.7]
    cases = [
        single(
            "Resize",
            19,
            x,
            roi,
            [1, 1, *scales],
            mode=mode,
            coordinate_transformation_mode=transform,
        )
        for mode in ["linear", "cubic"]
        for transform in ["align_corners", "tf_crop_and_resize"]
        for scales in itertools.product([0.2, 0.45, 0.8, 1.3], [0.3, 0.6, 2.5])
    ]
    check_all(sennet, tmp_path, cases)


@pytest.mark.parametrize("shape", [(2, 3, 7), (2, 3, 5, 7), (1, 2, 5, 4, 3)], ids=str)
def test_max_unpool_puts_each_maximum_back_where_it_was(sennet, tmp_path, shape):
    x, twos = floats(*shape), [2] * (len(shape) - 2)
    pool = single("MaxPool", 12, x, outputs=2, kernel_shape=twos, strides=twos)
    maxima, indices = models.run_onnxruntime(pool.model(), pool.feeds).values()
    expected = np.where(np.isin(x, maxima), x, 0)
    unpool = single("MaxUnpool", 11, maxima, indices, list(shape), kernel_shape=twos, strides=twos)
    unpool.check(sennet, tmp_path, [expected])


def test_max_unpool_takes_an_output_smaller_than_its_windows(sennet, tmp_path):
    case = single(
        "MaxUnpool", 11, [[[5.0, 7.0]]], [[[1, 2]]], [1, 1, 3], kernel_shape=[2], strides=[2]
    )
    case.check(sennet, tmp_path, [[[[0.0, 5.0, 7.0]]]])


@pytest.mark.parametrize("dilation", [1, 2])
@pytest.mark.parametrize("pad", [0, 1])
def test_average_pool_does_not_count_an_overhang(sennet, tmp_path, pad, dilation):
    single(
        "AveragePool",
        19,
        floats(1, 2, 10, 11),
        kernel_shape=[3, 3],
        strides=[3, 3],
        pads=[pad] * 4,
        dilations=[dilation] * 2,
        ceil_mode=1,
        count_include_pad=1,
    ).check(sennet, tmp_path)


def test_rms_normalization_gives_the_type_of_its_scale(sennet, tmp_path):
    cases = [
        single("RMSNormalization", 23, floats(3, 8, dtype=x), floats(8, dtype=scale))
        for x, scale in itertools.product([np.float16, np.float32], repeat=2)
    ]
    check_all(sennet, tmp_path, cases, rtol=2e-3)


def test_log_softmax_keeps_a_tiny_log_probability(sennet, tmp_path):
    expected = np.array([-np.exp(-50), -50])
    single("LogSoftmax", 13, np.array([3.0, -47])).check(sennet, tmp_path, [expected], atol=0)


def test_shifts_and_remainders_of_signed_numbers(sennet, tmp_path):
    x, amounts = integers(9, 1, dtype=np.int16), np.int16([-3, 0, 2, 15, 16, 70])
    cases = [single("BitShift", 28, x, amounts, direction=way) for way in ("LEFT", "RIGHT")]
    reals = np.float32([-np.inf, -2.5, -0.0, 0, 1, 5, np.inf, np.nan])
    cases += [single("Mod", 28, reals[:, None], reals, fmod=fmod) for fmod in (0, 1)]
    check_all(sennet, tmp_path, cases)


@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool", "LpPool"])
@pytest.mark.parametrize(
    ("auto_pad", "pads"), [("SAME_UPPER", [1, 1, 2, 1]), ("SAME_LOWER", [2, 1, 1, 1])]
)
def test_same_padding_spans_a_dilated_window(sennet, tmp_path, operator, auto_pad, pads):
    """The pads are those of the standard's formula. onnxruntime leaves the dilation out of it."""
    x, window = floats(1, 2, 8, 7), {"kernel_shape": [3, 3], "strides": [2, 1], "dilations": [2, 1]}
    expected = single(operator, 22, x, pads=pads, **window).onnxruntime()
    single(operator, 22, x, auto_pad=auto_pad, **window).check(sennet, tmp_path, expected)


@pytest.mark.parametrize("mode", ["IDF", "TFIDF"])
def test_a_weight_belongs_to_its_place_in_the_pool(sennet, tmp_path, mode):
    lengths = {"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0, "ngram_counts": [0]}
    pool = {"pool_int64s": [5, 6, 7], "ngram_indexes": [2, 0, 3], "weights": [0.5, 3.0, 7.0]}
    case = single("TfIdfVectorizer", 9, [5, 5, 6], mode=mode, **lengths, **pool)
    case.check(sennet, tmp_path, [[3.0, 0, 0.5 if mode == "IDF" else 1, 0]])
