"""The operators of classical machine learning, against onnxruntime and onnx's reference."""

from dataclasses import replace

import numpy as np
import pytest

from support import models
from support.ml_nodes import (
    FAMILIES,
    FEATURES,
    forest,
    labels,
    ml,
    reals,
    support_vector_machines,
    trees,
)
from support.more_nodes import ensemble
from support.single_node import SingleNode, check_all, name_of, single


@pytest.mark.parametrize("cases", FAMILIES)
def test_nodes_match_onnxruntime(sennet, tmp_path, cases):
    check_all(sennet, tmp_path, cases(), SingleNode.onnxruntime, rtol=1e-4)


def test_two_classes_take_the_larger_score(sennet, tmp_path):
    """Where onnxruntime's labels contradict its own scores, or it leaves out the transform."""
    two = labels(2, False, "classlabels_int64s") | {"outputs": 2}
    margin = {"coefficients": reals(4), "intercepts": [0.1], "outputs": 2}
    cases = [
        ml("TreeEnsembleClassifier", FEATURES, **two, **forest("class", [0, 1], is_positive=True)),
        ml(
            "TreeEnsembleClassifier",
            FEATURES,
            **two,
            **forest("class", [0]),
            post_transform="SOFTMAX",
        ),
        ml("LinearClassifier", FEATURES, **margin, **labels(2, False)),
        ml("LinearClassifier", FEATURES, **margin, **labels(2, False), post_transform="LOGISTIC"),
    ]
    check_all(sennet, tmp_path, cases)


def test_trees_may_list_their_nodes_in_any_order_after_the_root(sennet, tmp_path):
    tidy = forest("target", [0, 1])
    order = [7, 0, 14, *np.random.default_rng(0).permutation([i for i in range(21) if i % 7])]
    mixed = {
        name: [values[i] for i in order] if name.startswith("nodes_") else values[::-1]
        for name, values in tidy.items()
    }
    expected = ml("TreeEnsembleRegressor", FEATURES, n_targets=2, **tidy).onnxruntime()
    ml("TreeEnsembleRegressor", FEATURES, n_targets=2, **mixed).check(sennet, tmp_path, expected)


def regressor(**changes):
    return ml("TreeEnsembleRegressor", FEATURES, n_targets=1, **forest("target", [0]) | changes)


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (regressor(nodes_truenodeids=[0] * 21, nodes_falsenodeids=[0] * 21), "has a cycle"),
        (regressor(nodes_truenodeids=[9] * 21), "has no node 9"),
        (regressor(nodes_featureids=[4] * 21), "features that float32[9,4] lacks"),
        (regressor(nodes_modes=["BRANCH"] * 21), 'the mode "BRANCH" is unknown'),
        (regressor(nodes_values=[0.0]), "nodes_values has 1 values, and needs 21"),
        (regressor(target_ids=[1] * 12), "a vote's id"),
        (ml("LinearRegressor", FEATURES, coefficients=reals(5)), "5 coefficients"),
        (ml("SVMRegressor", FEATURES, coefficients=reals(5), rho=[0.0]), "does not fit"),
        (ml("Scaler", FEATURES, scale=reals(3)), "the number of features"),
        (ml("OneHotEncoder", [1, 2], cats_int64s=[1], zeros=0), "element 1 is none of its"),
        (ml("ZipMap", FEATURES, classlabels_int64s=[1, 2]), "a column for each of 2 keys"),
        (single("Crop", 8, np.ones((1, 1, 3, 3)), border=[2, 0, 2, 0]), "a border"),
    ],
    ids=name_of,
)
def test_mistakes_are_named(sennet, tmp_path, case, cause):
    models.write_case(tmp_path, case.model(), case.feeds, {"out0": FEATURES})
    assert cause in sennet("check", tmp_path, status=1).stdout


def test_a_nan_feature_gives_no_probabilities(sennet, tmp_path):
    case = next(c for c in support_vector_machines() if "prob_a" in c.attributes)
    feeds = {"in0": np.full_like(FEATURES, np.nan)}
    assert np.isnan(models.run_sennet(sennet, case.model(), feeds, tmp_path)["out1"]).all()


def test_the_last_version_of_voting_trees_means_what_the_one_before_does(sennet, tmp_path):
    cases = [replace(case, opset=5) for case in trees()]
    check_all(sennet, tmp_path, cases, lambda case: replace(case, opset=3).onnxruntime(), rtol=1e-4)


def test_a_tree_ensemble_numbers_its_transforms_as_the_standard_does(sennet, tmp_path):
    (scores,) = ensemble().onnxruntime()
    powers = np.exp(scores)
    for number, want in (1, powers / powers.sum(1, keepdims=True)), (2, powers / (1 + powers)):
        case = ensemble()
        case.attributes["post_transform"] = number
        case.check(sennet, tmp_path / str(number), [want])
