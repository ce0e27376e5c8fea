"""Constants that are computed from weights while a plan is made."""

import resource

import numpy as np
import pytest
from onnx import helper

from support.models import assert_close, make_model, node, run_onnxruntime, run_sennet, save_model
from support.single_node import floats

SIDE = 48
STEPS = [
    ("Neg", "{a}"),
    ("Sin", "{a}"),
    ("Transpose", "{a}"),
    ("Identity", "{a}"),
    ("Reshape", "{a} square"),
    ("Mul", "{a} {a}"),
    ("Sub", "{a} {b}"),
    ("Mean", "{a} {b} {a}"),
    ("Sub", "{a} {b}_mean"),
    ("Reshape", "{a} {b}_shape"),
    ("Add", "x {a}"),
]


def tangle(random):
    """Mostly chains, with some values read again, by an If or as outputs."""
    names, nodes = ["w0", "w1"], []
    for index in range(30):
        a = random.choice(names) if random.random() < 0.3 else names[-1]
        b = random.choice(names)
        operator, inputs = STEPS[random.integers(len(STEPS) - (index < 20))]
        side_nodes = [node("ReduceMean", [b], f"{b}_mean"), node("Shape", [b], f"{b}_shape")]
        nodes += [n for n in side_nodes if n not in nodes]
        nodes += [node(operator, inputs.format(a=a, b=b), f"raw{index}")]
        nodes += [node("Tanh", f"raw{index}", f"v{index}")]
        names.append(f"v{index}")
    branches = {
        key: helper.make_graph(
            [node("Neg", [random.choice(names)], key)],
            key,
            [],
            [helper.make_empty_tensor_value_info(key)],
        )
        for key in ("then_branch", "else_branch")
    }
    nodes.append(node("If", "flag", "chosen", **branches))
    outputs = dict.fromkeys([names[-1], *random.choice(names[2:], 3), "chosen"], [SIDE, SIDE])
    weights = {"w0": floats(SIDE, SIDE), "w1": floats(SIDE, SIDE, seed=1), "square": [SIDE, SIDE]}
    return make_model(nodes, {"x": [SIDE, SIDE], "flag": np.array(True)}, outputs, weights)


@pytest.mark.parametrize("seed", range(20))
def test_tangled_weights_fold_to_the_same_values(sennet, tmp_path, seed):
    model = tangle(np.random.default_rng(seed))
    feeds = {"x": floats(SIDE, SIDE, seed=2), "flag": np.array(seed % 2 == 0)}
    for backend in "simd", "reference":
        got = run_sennet(sennet, model, feeds, tmp_path, "--backend", backend)
        assert_close(got, run_onnxruntime(model, feeds), 1e-5)


def test_chains_that_differ_only_early_are_kept_apart(sennet, tmp_path):
    firsts = {"a": ("Neg", "w0"), "b": ("Abs", "w0"), "c": ("Neg", "w1")}
    nodes = [node(operator, source, f"{name}_early") for name, (operator, source) in firsts.items()]
    nodes += [node("Relu", f"{name}_early", name) for name in firsts]
    w0, w1 = floats(SIDE, SIDE), floats(SIDE, SIDE, seed=1)
    model = make_model(nodes, {}, "a b c", {"w0": w0, "w1": w1})
    want = {"a": np.maximum(-w0, 0), "b": np.abs(w0), "c": np.maximum(-w1, 0)}
    assert_close(run_sennet(sennet, model, {}, tmp_path), want, 0)


def test_a_long_chain_keeps_only_its_end(sennet, tmp_path):
    """Its links take 800 MB in all."""

    def cap_memory():
        if sennet.is_native:
            resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))

    nodes = []
    for index in range(200):
        nodes += [node("Add", f"w{index} one", f"sum{index}")]
        nodes += [node("Flatten", f"sum{index}", f"w{index + 1}")]
    weights = {"w0": np.zeros((1000, 1000), np.float32), "one": np.float32(1)}
    path = save_model(make_model(nodes, {}, "w200", weights), tmp_path / "model.onnx")
    sennet("run", path, "--threads", 1, "-o", tmp_path / "out.npy", preexec_fn=cap_memory)
    assert (np.load(tmp_path / "out.npy") == 200).all()
