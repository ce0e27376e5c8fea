"""Control flow, containers, functions and strings, beyond what ONNX's own suite covers."""

from functools import partial
from statistics import NormalDist

import numpy as np
import pytest
from onnx import helper, numpy_helper

from support.models import assert_close, make_model, node, run_sennet, save_model, write_case
from support.onnx_samples import (
    BOOL,
    INT64,
    SAMPLES,
    WORDS,
    X,
    call,
    constant,
    function,
    subgraph,
    with_functions,
)


@pytest.mark.parametrize("backend", ["simd", "reference"])
@pytest.mark.parametrize("name", SAMPLES)
def test_agrees_with_onnxruntime(sennet, tmp_path, name, backend):
    sennet("check", write_case(tmp_path, *SAMPLES[name]), "--backend", backend, "--atol", 1e-5)


def test_overloads_and_outputs_that_have_no_node(sennet, tmp_path):
    functions = [
        function("F", "a", "b", [node("Neg", "a", "b")], overload="minus"),
        function("F", "a", "b", [node("Abs", "a", "b")], overload="plus"),
        function("Fan", "a", "a b b", [constant("b", 2 * X)]),
    ]
    nodes = [
        call("F", "x", "minus", overload="minus"),
        call("F", "x", "plus", overload="plus"),
        call("Fan", "x", "same twice again"),
    ]
    want = {"minus": -X, "plus": abs(X), "same": X, "twice": 2 * X, "again": 2 * X}
    model = with_functions(nodes, functions, " ".join(want))
    assert_close(run_sennet(sennet, model, {"x": X}, tmp_path), want)


def test_a_function_has_its_own_opset_and_may_lack_an_input(sennet, tmp_path):
    functions = [
        function("Old", "a", "b", [node("Clip", "a", "b", max=0.5)], opset=6),
        function("New", "a low high", "b", [node("Clip", "a low high", "b")]),
    ]
    nodes = [call("Old", "x", "capped"), constant("low", np.float32(0))]
    model = with_functions([*nodes, call("New", "capped low", "y")], functions)
    assert_close(run_sennet(sennet, model, {"x": X}, tmp_path)["y"], np.clip(X, 0, 0.5))


def test_a_subgraph_sees_a_fed_input_rather_than_its_default(sennet, tmp_path):
    branch = subgraph([node("Neg", "x", "negated")], "", "negated")
    choice = node("If", "go", "y", then_branch=branch, else_branch=branch)
    model = make_model([choice], {"x": X}, {"y": X}, {"x": np.ones_like(X), "go": True})
    assert_close(run_sennet(sennet, model, {"x": X}, tmp_path)["y"], -X)


def test_an_endless_loop_stops_at_the_timeout(sennet, tmp_path):
    body = subgraph(
        [node("Identity", "on", "again"), node("Neg", "a", "b")],
        {"turn": INT64, "on": BOOL, "a": 1},
        {"again": BOOL, "b": 1},
    )
    model = make_model([node("Loop", ["", "", "x"], "y", body=body)], {"x": X}, {"y": X})
    path = save_model(model, tmp_path / "model.onnx")
    assert "--timeout" in sennet("run", path, "--fill", "ones", "--timeout", 0.1, status=3).stderr


def test_a_position_outside_a_sequence_names_the_node(sennet, tmp_path):
    nodes = [node("SequenceConstruct", "x x", "both"), node("SequenceAt", "both two", "y")]
    path = save_model(make_model(nodes, {"x": X}, {"y": X}, {"two": 2}), tmp_path / "model.onnx")
    message = sennet("run", path, "--fill", "ones", status=3).stderr
    assert "SequenceAt" in message
    assert "position 2 is outside a sequence of 2" in message


def test_case_changes_beyond_ascii(sennet, tmp_path):
    lower = node("StringNormalizer", "x", "y", case_change_action="LOWER", stopwords=["THE"])
    want = {"y": np.array(["straße", "été", "a,b,,c"], dtype=object)}
    sennet(
        "check", write_case(tmp_path, make_model([lower], {"x": WORDS}, "y"), {"x": WORDS}, want)
    )


def test_a_pattern_that_would_backtrack_for_ever_is_answered(sennet, tmp_path):
    feeds = {"x": np.array(["a" * 64, "a" * 64 + "b", "b!"], dtype=object)}
    model = make_model([node("RegexFullMatch", "x", "y", pattern="(a|aa)*b")], feeds, "y", opset=20)
    sennet("check", write_case(tmp_path, model, feeds, {"y": np.array([False, True, False])}))


# By the standard's numbers. onnxruntime swaps softmax and logistic, so it is no judge here.
AGGREGATES = [
    lambda w: np.sum(w, 0) / 3,
    partial(np.sum, axis=0),
    partial(np.min, axis=0),
    partial(np.max, axis=0),
]
TRANSFORMS = [
    lambda y: y,
    lambda y: np.exp(y) / np.exp(y).sum(1, keepdims=True),
    lambda y: 1 / (1 + np.exp(-y)),
    lambda y: np.exp(y) / np.exp(y).sum(1, keepdims=True),
    np.vectorize(NormalDist().inv_cdf),
]


@pytest.mark.parametrize(("aggregate", "transform"), [(0, 0), (1, 1), (2, 2), (3, 3), (0, 4)])
def test_tree_ensembles_aggregate_and_transform(sennet, tmp_path, aggregate, transform):
    trees = node(
        "TreeEnsemble",
        "x",
        "y",
        domain="ai.onnx.ml",
        n_targets=2,
        aggregate_function=aggregate,
        post_transform=transform,
        tree_roots=[0, 1, 2],
        nodes_modes=helper.make_tensor("", helper.TensorProto.UINT8, [3], [0, 0, 0]),
        nodes_featureids=[0, 1, 0],
        nodes_splits=numpy_helper.from_array(np.float32([0, 0.5, 1])),
        nodes_truenodeids=[0, 2, 4],
        nodes_falsenodeids=[1, 3, 5],
        nodes_trueleafs=[1, 1, 1],
        nodes_falseleafs=[1, 1, 1],
        leaf_targetids=[0, 0, 0, 0, 1, 1],
        leaf_weights=numpy_helper.from_array(np.float32([0.2, 0.4, 0.6, 0.7, 0.9, 0.8])),
    )
    feeds = {"x": X.reshape(12, 2)}
    model = make_model([trees], feeds, "y", opset={"": 17, "ai.onnx.ml": 5})
    left, right = feeds["x"].T
    first = [np.where(left <= 0, 0.2, 0.4), np.where(right <= 0.5, 0.6, 0.7)]
    second = [np.where(left <= 1, 0.9, 0.8)]
    scores = np.stack([AGGREGATES[aggregate](weights) for weights in (first, second)], 1)
    want = {"y": TRANSFORMS[transform](scores).astype(np.float32)}
    sennet("check", write_case(tmp_path, model, feeds, want), "--atol", 1e-6)
