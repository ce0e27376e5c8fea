"""Random operators follow their distributions and their seeds."""

from dataclasses import replace

import numpy as np
import pytest
from onnx import helper

from support import models
from support.single_node import name_of, single

COUNT = 40_000
ONES = np.ones(COUNT, np.float32)


def draw(sennet, folder, case, *options):
    return models.run_sennet(sennet, case.model(), case.feeds, folder, *options)["out0"]


@pytest.mark.parametrize(
    ("case", "mean", "variance"),
    [
        (single("RandomUniform", 17, shape=[COUNT], low=1.0, high=4.0), 2.5, 0.75),
        (single("RandomUniformLike", 17, ONES), 0.5, 1 / 12),
        (single("RandomNormal", 17, shape=[COUNT], mean=-1.0, scale=2.0), -1, 4),
        (single("RandomNormalLike", 17, ONES), 0, 1),
        (single("RandomUniformLike", 22, ONES, low=-3.0, high=-1.0), -2, 1 / 3),
        (single("RandomNormalLike", 22, ONES, mean=5.0, scale=0.5), 5, 0.25),
        (single("Bernoulli", 17, ONES * 0.2), 0.2, 0.16),
        (single("Multinomial", 17, np.float32(np.log([[5, 3, 2]])), sample_size=COUNT), 0.7, 0.61),
        (single("Dropout", 17, ONES, 0.75, True), 1, 3),
    ],
    ids=name_of,
)
def test_mean_and_variance(sennet, tmp_path, case, mean, variance):
    values = draw(sennet, tmp_path, case, "--seed", 1)
    assert values.size == COUNT
    assert values.mean() == pytest.approx(mean, abs=5 * (variance / COUNT) ** 0.5)
    assert values.var() == pytest.approx(variance, rel=0.05)


def test_the_seed_flag_decides_the_draw(sennet, tmp_path):
    case = single("RandomNormalLike", 17, ONES[:8])
    first, again, other = (draw(sennet, tmp_path, case, "--seed", seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert (first != other).all()


DRAWS = [
    single("RandomUniform", 17, shape=[64]),
    single("RandomUniformLike", 17, ONES[:64]),
    single("RandomNormal", 17, shape=[64]),
    single("RandomNormalLike", 17, ONES[:64]),
    single("Bernoulli", 17, ONES[:64] / 2),
    single("Multinomial", 17, ONES[None, :9], sample_size=64),
]


@pytest.mark.parametrize("case", [*DRAWS, single("Dropout", 17, ONES[:64], 0.5, True)], ids=name_of)
def test_a_seed_attribute_outranks_the_flag(sennet, tmp_path, case):
    kind = int if case.operator == "Dropout" else float
    first, again, other = (
        draw(
            sennet,
            tmp_path,
            replace(case, attributes=case.attributes | {"seed": kind(own)}),
            "--seed",
            flag,
        )
        for own, flag in [(3, 1), (3, 2), (4, 1)]
    )
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()


@pytest.mark.parametrize("case", DRAWS, ids=name_of)
def test_dtype_decides_the_type(sennet, tmp_path, case):
    wanted = np.dtype(np.int64 if case.operator == "Multinomial" else np.float64)
    attributes = case.attributes | {"dtype": helper.np_dtype_to_tensor_dtype(wanted)}
    assert draw(sennet, tmp_path, replace(case, attributes=attributes)).dtype == wanted


def test_a_masked_class_is_never_drawn(sennet, tmp_path):
    case = single("Multinomial", 17, [[-np.inf, 0.0, -np.inf, 0.0, -np.inf]], sample_size=999)
    assert set(draw(sennet, tmp_path, case).ravel()) == {1, 3}
