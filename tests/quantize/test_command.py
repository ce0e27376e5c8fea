"""`quantize` as a user meets it: settings, marks, bad input, and the file of -o."""

import json
import signal
import subprocess
import time

import numpy as np
import onnx
import pytest

from support.models import make_model, node, save_model
from support.networks import (
    mobile_network,
    normal_inputs,
    perceptron,
    save_inputs,
    save_photos,
    weights_of,
)
from support.wine import status_after

NAMES = ["red", "green", "blue", "other"]


@pytest.fixture
def work(tmp_path):
    """A folder with `m.onnx`, a classifier of the strongest colour, and `photos/`."""
    nodes = [
        node("Conv", "image spread", "maps"),
        node("Relu", "maps", "active"),
        node("GlobalAveragePool", "active", "pooled"),
        node("Flatten", "pooled", "features"),
        node("MatMul", "features votes", "logits"),
    ]
    colours = np.arange(96) % 3
    weights = {
        "spread": np.eye(3, dtype="f")[colours].reshape(96, 3, 1, 1) + weights_of(96, 3, 1, 1) / 20,
        "votes": np.eye(4, dtype="f")[colours],
    }
    model = make_model(nodes, {"image": [1, 3, 16, 16]}, "logits", weights)
    save_model(model, tmp_path / "m.onnx")
    save_photos(tmp_path / "photos")
    return tmp_path


def contents(folder):
    return sorted(path.name for path in folder.iterdir())


def settings_of(sennet, *arguments):
    report = sennet("info", *arguments, "--format", "json").json()
    return {name: setting["value"] for name, setting in report["settings"].items()}


def test_the_report_tells_size_speed_and_agreement(sennet, work):
    text = sennet("quantize", "m.onnx", "photos", "-o", "small.onnx", cwd=work).stdout
    for label in "int8 size", "times as fast", "top-1 agreement", "layers in int8", "ok   drift":
        assert label in text
    assert contents(work) == ["m.onnx", "photos", "small.onnx"]
    sennet("diff", "m.onnx", "small.onnx", "photos", "--min", "agreement=90%", cwd=work)


def test_flags_and_side_files_travel_with_the_model(sennet, work):
    (work / "labels.txt").write_text("\n".join(NAMES))
    (work / "m.sennet.json").write_text(json.dumps({"sennet_recipe": 1, "fit": "stretch"}))
    flags = ["--channels", "bgr", "--mean", 0, "--std", 0.5, "--top", 2]
    small = work / "elsewhere" / "small.onnx"
    sennet("quantize", work / "m.onnx", work / "photos", "-o", small, *flags)
    assert settings_of(sennet, small) == settings_of(sennet, work / "m.onnx", *flags)

    result = sennet(small, work / "photos" / "000.png", "--format", "jsonl")
    wanted = sennet(work / "m.onnx", work / "photos" / "000.png", "--format", "jsonl", *flags)
    labels = [[each["label"] for each in run.json()["classes"]] for run in (result, wanted)]
    assert labels[0] == labels[1] and set(labels[0]) < set(NAMES)
    assert "assumed" not in result.stderr


def test_flags_and_recipe_files_beat_the_models_own_recipe(sennet, work):
    sennet(
        "quantize",
        "m.onnx",
        "photos",
        "-o",
        "small.onnx",
        "--channels",
        "bgr",
        "--top",
        2,
        cwd=work,
    )
    small = work / "small.onnx"
    assert settings_of(sennet, small, "--channels", "rgb")["channels"] == "rgb"
    assert settings_of(sennet, small, "--recipe", "none")["channels"] == "rgb"
    sennet(small, work / "photos" / "000.png", "--task", "raw")
    (work / "small.sennet.json").write_text(json.dumps({"sennet_recipe": 1, "top": 3}))
    settings = settings_of(sennet, small)
    assert (settings["top"], settings["channels"]) == ("3", "bgr")


@pytest.mark.parametrize("recipe", ["{", '{"sennet_recipe": 1, "labels": "labels.txt"}'])
def test_a_models_recipe_must_be_sound_and_name_no_file(sennet, work, recipe):
    (work / "labels.txt").write_text("\n".join(NAMES))
    model = onnx.load(work / "m.onnx")
    onnx.helper.set_model_props(model, {"sennet_recipe": recipe})
    save_model(model, work / "m.onnx")
    assert "the model's recipe" in sennet("m.onnx", "photos", cwd=work, status=2).stderr


@pytest.mark.parametrize(
    ("mark", "words"),
    [("--max max_abs_error=0", "too far off"), ("--min box_agreement=50%", "nothing to measure")],
)
def test_a_mark_out_of_reach_writes_no_model(sennet, work, mark, words):
    result = sennet(
        "quantize", "m.onnx", "photos", "-o", "s.onnx", *mark.split(), cwd=work, status=1
    )
    assert "FAIL" in result.stdout and "s.onnx was not written" in result.stderr
    assert words in result.stderr
    assert contents(work) == ["m.onnx", "photos"]


def test_a_model_that_int8_ruins_fails_the_default_mark(sennet, tmp_path):
    """Its output is the small difference of two large inputs."""

    def make(model, seed):
        random = np.random.default_rng(seed)
        large = random.normal(size=(8, 16)) * 1000
        return {"x": np.c_[large + random.normal(size=(8, 16)), large].astype("f")}

    weights = {"w": np.r_[weights_of(16, 32), -weights_of(16, 32)]}
    model = make_model([node("MatMul", "x w", "y")], {"x": [8, 32]}, "y", weights)
    source, inputs = (
        save_model(model, tmp_path / "m.onnx"),
        save_inputs(tmp_path / "in", model, make=make),
    )
    (tmp_path / "out.onnx").write_text("earlier")
    result = sennet(
        "quantize", source, inputs, "-o", tmp_path / "out.onnx", "--overwrite", status=1
    )
    assert "FAIL drift" in result.stdout
    assert (tmp_path / "out.onnx").read_text() == "earlier"


def test_outputs_that_never_vary_prove_nothing(sennet, tmp_path):
    model = make_model(
        [node("MatMul", "x w", "y")], {"x": [8, 32]}, "y", {"w": np.zeros((32, 8), "f")}
    )
    source, inputs = save_model(model, tmp_path / "m.onnx"), save_inputs(tmp_path / "in", model)
    assert "never vary" in sennet("quantize", source, inputs, "-o", tmp_path / "o", status=1).stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("m.onnx photos", "-o small.onnx"),
        ("m.onnx -o s.onnx", "name the inputs"),
        ("m.onnx photos/000.png photos/001.png -o s.onnx", "too few inputs: found 2"),
        ("m.onnx photos --samples 3 -o s.onnx", "too few inputs: --samples leaves 3"),
        ("m.onnx - -o s.onnx", "must be files"),
        ("m.onnx photos -o m.onnx --overwrite", "inputs are never replaced"),
        ("m.onnx photos -o photos/007.png --overwrite", "inputs are never replaced"),
        ("m.onnx photos -o photos", "is a folder"),
        ("m.onnx photos -o s --json s", "give each its own file"),
        ("m.onnx photos -o s.onnx --min top5=1", "there is no figure 'top5'"),
        ("m.onnx photos -o s.onnx --max drift=5", "type --max drift=5%"),
        ("m.onnx photos -o s.onnx --min agreement=99", "type --min agreement=99%"),
    ],
)
def test_wrong_usage_changes_nothing(sennet, work, arguments, words):
    before = {path: path.read_bytes() for path in work.rglob("*.*")}
    assert words in sennet("quantize", *arguments.split(), cwd=work, status=2).stderr
    assert {path: path.read_bytes() for path in work.rglob("*.*")} == before


@pytest.mark.parametrize(
    "name", ["config.json", "preprocessor_config.json", "m.sennet.json", "labels.txt", "names.txt"]
)
def test_a_side_file_is_never_replaced(sennet, work, name):
    recipe = {"sennet_recipe": 1} | ({"labels": name} if name == "names.txt" else {})
    (work / name).write_text("\n".join(NAMES) if name.endswith(".txt") else "{}")
    (work / "m.sennet.json").write_text(json.dumps(recipe))
    before = (work / name).read_bytes()
    result = sennet("quantize", "m.onnx", "photos", "-o", name, "--overwrite", cwd=work, status=2)
    assert "inputs are never replaced" in result.stderr and (work / name).read_bytes() == before


def test_an_existing_file_is_replaced_only_on_request(sennet, work):
    (work / "s.onnx").write_text("mine")
    result = sennet("quantize", "m.onnx", "photos", "-o", "s.onnx", cwd=work, status=2)
    assert "--overwrite" in result.stderr and (work / "s.onnx").read_text() == "mine"
    sennet("quantize", "m.onnx", "photos", "-o", "s.onnx", "--overwrite", cwd=work)
    onnx.checker.check_model(work / "s.onnx")


def test_a_recipe_left_beside_the_output_is_refused(sennet, work):
    (work / "s.int8.sennet.json").write_text(json.dumps({"sennet_recipe": 1, "channels": "bgr"}))
    result = sennet("quantize", "m.onnx", "photos", "-o", "s.int8.onnx", cwd=work, status=2)
    assert "s.int8.sennet.json would override" in result.stderr
    assert not (work / "s.int8.onnx").exists()


def test_a_quantized_model_is_refused(sennet, work):
    sennet("quantize", "m.onnx", "photos", "-o", "s.onnx", cwd=work)
    result = sennet("quantize", "s.onnx", "photos", "-o", "again.onnx", cwd=work, status=2)
    assert "s.onnx: it is quantized already" in result.stderr


@pytest.mark.parametrize("nodes", [[node("Relu", "x", "y")], [node("MatMul", "x w", "y")]])
def test_a_model_without_layers_of_any_size_is_refused(sennet, tmp_path, nodes):
    model = make_model(nodes, {"x": [1, 4]}, "y", {"w": weights_of(4, 4)})
    source, inputs = save_model(model, tmp_path / "m.onnx"), save_inputs(tmp_path / "in", model)
    result = sennet("quantize", source, inputs, "-o", tmp_path / "out.onnx", status=3)
    assert "m.onnx: there is nothing to quantize" in result.stderr


def test_unreadable_photos_are_named_once_and_the_rest_are_used(sennet, work):
    for name in "002.png", "003.png":  # one to calibrate on, and one to check on
        (work / "photos" / name).write_bytes(b"not an image")
    result = sennet(
        "quantize", "m.onnx", "photos", "-o", "s.onnx", "--format", "json", cwd=work, status=4
    )
    assert [result.stderr.count(name) for name in ("002.png", "003.png")] == [1, 1]
    assert (result.json()["calibration_samples"], result.json()["samples"]) == (23, 7)
    onnx.checker.check_model(work / "s.onnx")


def test_a_folder_of_unreadable_photos_writes_no_model(sennet, work):
    for path in (work / "photos").iterdir():
        path.write_bytes(b"")
    result = sennet("quantize", "m.onnx", "photos", "-o", "s.onnx", cwd=work, status=2)
    assert "too few inputs could be used: 0 of" in result.stderr
    assert contents(work) == ["m.onnx", "photos"]


def test_tensor_files_as_users_save_them(sennet, tmp_path):
    model = perceptron()
    source, inputs = save_model(model, tmp_path / "m.onnx"), save_inputs(tmp_path / "in", model)
    x = normal_inputs(model, 0)["x"]
    np.savez(inputs / "000.npz", x.astype(np.float64))
    np.savez_compressed(inputs / "001.npz", label=3, x=x)
    np.save(inputs / "002.npy", x)
    faults = {
        "004.npz": ({"a": x, "b": x}, 'no array for the input "x"'),
        "005.npz": ({"x": x[:, :7]}, "must have shape"),
        "006.npz": ({"x": x * np.nan}, "NaN"),
    }
    for name, (arrays, _) in faults.items():
        np.savez(inputs / name, **arrays)
    (inputs / "008.npz").write_bytes(b"PK")
    result = sennet("quantize", source, inputs, "-o", tmp_path / "out.onnx", status=4)
    assert "FAIL every input is answered" in result.stdout and "image" not in result.stdout
    lines = result.stderr.splitlines()
    assert len(lines) == 4 and lines[3].count("008.npz") == 1
    for line, (name, (_, words)) in zip(lines, faults.items(), strict=False):
        assert name in line and words in line


def test_images_for_a_model_that_takes_none(sennet, work):
    save_model(perceptron(), work / "m.onnx")
    result = sennet("quantize", "m.onnx", "photos", "-o", "s.onnx", cwd=work, status=2)
    assert "takes no image; give it .npz files" in result.stderr


def test_an_interrupted_run_leaves_nothing(sennet, work):
    save_model(mobile_network(size=(512, 512)), work / "m.onnx")
    (work / "list").write_text("photos/000.png\n" * 5000)
    command = sennet.command(
        "quantize", "m.onnx", "--list", "list", "--samples", 5000, "-o", "s.onnx"
    )
    # A shell's background job passes SIGINT on as ignored.
    with subprocess.Popen(
        command,
        cwd=work,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not list(work.glob(".sennet-*")):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
    assert process.returncode == status_after(signal.SIGINT)
    assert contents(work) == ["list", "m.onnx", "photos"]
