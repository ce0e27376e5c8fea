"""Barracuda's .nn files: each layer, the real policies, and what is refused."""

import json

import numpy as np
import pytest

from support.barracuda import Layer, nn_file
from support.models import assert_close, run_sennet
from support.nn_samples import SAMPLES, X

INPUTS = {"x": (-1, *X.shape[1:])}


@pytest.mark.parametrize("backend", ["simd", "reference"])
@pytest.mark.parametrize("name", SAMPLES)
def test_layer(sennet, tmp_path, name, backend):
    layers, want = SAMPLES[name]
    path = tmp_path / "model.bytes"
    path.write_bytes(nn_file(layers, INPUTS))
    got = run_sennet(sennet, path, {"x": X}, tmp_path, "--no-noise", "--backend", backend)
    assert_close(got["y"], want.astype(np.float32), 1e-4)


@pytest.mark.parametrize("name", ["3dball", "gridworld", "two-cameras", "recurrent"])
def test_reference_policies(sennet, shared, tmp_path, name):
    folder = shared / "unity" / name
    case = json.loads((folder / "case.json").read_text())
    declared = case["header"]["outputs"] + [m["output"] for m in case["header"]["memories"]]
    for step in case["steps"]:
        feeds, want = (
            {name: np.load(folder / entry["file"]) for name, entry in step[kind].items()}
            for kind in ("inputs", "outputs")
        )
        taps = [f"--tap={name}" for name in want if name not in declared]
        got = run_sennet(sennet, folder / "model.nn", feeds, tmp_path, "--no-noise", *taps)
        assert_close({name: got[name] for name in want}, want, case["tolerance"]["atol"])


@pytest.mark.parametrize("name", ["barracuda-3dball-nn", "barracuda-visual-nn"])
def test_shared_models(sennet, shared, name):
    sennet("check", shared / "models" / name, "--no-noise", "--atol", 1e-4)


DENSE = nn_file(SAMPLES["dense"][0], INPUTS)
UNSUPPORTED = [Layer("a", 215, "x"), Layer("b", 999, "a"), Layer("y", 50, "b", activation=12)]
REFUSED = {
    "version": (nn_file([], INPUTS, version=20), ["version 20", "version 16"]),
    "layers": (nn_file(UNSUPPORTED, INPUTS), ["LSTM", "layer type 999", "Softsign"]),
    "cut_in_records": (DENSE[:90], ["truncated"]),
    "cut_in_weights": (DENSE[:-1], ["truncated"]),
    "dangling": (nn_file([Layer("y", 0, "gone")], INPUTS), ['"gone"']),
    "depth": (nn_file([Layer("y", 67, "x")], INPUTS), ['"y" (OneHot)', "no depth"]),
    "shapes": (nn_file([Layer("y", 100, "x", [np.zeros(5)])], INPUTS), ['"y" (Add)', "[1,1,1,5]"]),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_cause(sennet, tmp_path, name):
    content, phrases = REFUSED[name]
    (tmp_path / "model.nn").write_bytes(content)
    message = sennet("run", "model.nn", "--fill", "zeros", status=3, cwd=tmp_path).stderr
    for phrase in phrases:
        assert phrase in message
