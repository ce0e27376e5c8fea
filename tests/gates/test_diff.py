"""`sennet diff`: its figures against NumPy's, its verdicts, and the first layer that differs."""

import re
import shutil
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import quantize_static
from PIL import Image

from support.gates import (
    PLAIN_PIXELS,
    checks,
    residual_network,
    write_colour,
    write_colour_model,
    write_network,
)
from support.models import make_model, node, read_tensor, run_onnxruntime, save_model
from support.paths import ROOT
from tasks.synthetic import SIDE, constant_model


def diff(sennet, *arguments, status=0):
    return sennet("diff", *arguments, "--format", "json", status=status).json()


def changed_pair(folder, change):
    nodes, weights = residual_network()
    original = write_network(folder / "a.onnx", nodes, weights)
    weights["w2"][3, 4, 1, 1] += change
    return original, write_network(folder / "b.onnx", nodes, weights)


def test_figures_equal_numpys(sennet, tmp_path):
    models = changed_pair(tmp_path, 0.5)
    x = np.random.default_rng(1).normal(size=(1, 8, 16, 16)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    a, b = (run_onnxruntime(model, {"x": x})["y"].ravel().astype(float) for model in models)
    (output,) = diff(sennet, *models, "-i", tmp_path / "x.npy", status=1)["outputs"]
    assert output["max_abs_error"] == pytest.approx(abs(a - b).max(), rel=1e-3)
    assert output["mean_abs_error"] == pytest.approx(abs(a - b).mean(), rel=1e-3)
    assert output["max_rel_error"] == pytest.approx((abs(a - b) / abs(a)).max(), rel=1e-3)
    cosine = a @ b / np.linalg.norm(a) / np.linalg.norm(b)
    assert output["cosine"] == pytest.approx(cosine, abs=1e-6)


# Under the small limit, the tensors are tapped a few at a time.
@pytest.mark.parametrize("options", [[], ["--backend-b", "reference"], ["--max-memory", "4M"]])
def test_layers_names_the_output_of_the_changed_node(sennet, tmp_path, options):
    report = diff(sennet, *changed_pair(tmp_path, 0.05), "--layers", *options, status=1)
    assert (report["first_difference"], report["first_difference_node"]) == ("conv2", "Conv_2")
    assert [layer["matches"] for layer in report["layers"]][:7] == [True] * 6 + [False]
    assert report["first_nonfinite"] is None


def test_layers_works_through_a_model_whose_tensors_exceed_the_memory_limit(sennet, tmp_path):
    def write(name, last_factor):
        nodes = [node("Sin", f"t{i}", f"t{i + 1}") for i in range(40)]
        nodes.append(node("Mul", "t40 factor", "y"))
        weights = {"factor": np.float32(last_factor)}
        return save_model(make_model(nodes, {"t0": [1 << 16]}, "y", weights), tmp_path / name)

    models = write("a.onnx", 1), write("b.onnx", 2)
    report = diff(sennet, *models, "--layers", "--max-memory", "6M", status=1)
    assert (report["layers_compared"], report["first_difference"]) == (41, "y")


def test_alpha_reaches_models_with_four_channels(sennet, tmp_path):
    def write(name, gain):
        weights = {"gains": np.float32([1, 1, 1, gain]).reshape(4, 1, 1)}
        model = make_model([node("Mul", "x gains", "y")], {"x": [1, 4, 8, 8]}, "y", weights)
        return save_model(model, tmp_path / name)

    Image.new("RGBA", (8, 8), (200, 0, 0, 51)).save(tmp_path / "a.png")
    models = write("a.onnx", 1), write("b.onnx", 2)
    report = diff(sennet, *models, tmp_path / "a.png", "--task", "raw", status=1)
    assert report["max_abs_error"] == pytest.approx(51 / 255)


def test_a_change_within_tolerance_is_still_located(sennet, tmp_path):
    report = diff(sennet, *changed_pair(tmp_path, 2e-5), "--layers")
    assert (report["first_difference"], report["first_inexact"]) == (None, "conv2")


def test_one_model_is_held_to_the_reference_backend(sennet, tmp_path):
    model = write_network(tmp_path / "a.onnx", *residual_network())
    report = diff(sennet, model, "--layers", "--samples", "3")
    assert (report["backend_a"], report["backend_b"]) == ("simd", "reference")
    assert (report["samples"], report["first_difference"]) == (3, None)


@pytest.mark.parametrize("is_input", [False, True])
def test_what_rounding_leaves_of_a_sum_is_no_difference(sennet, tmp_path, is_input):
    def write(name, shift):
        nodes = [
            node("Add", "x shift", "shifted"),
            node("ReduceMean", "x" if is_input else "shifted", "mean", axes=[1]),
            node("Neg", "mean", "negated"),
            node("Add", "shifted negated", "y"),
        ]
        model = make_model(nodes, {"x": [8, 200]}, "y", {"shift": np.float32(shift)}, opset=13)
        return save_model(model, tmp_path / name)

    x = np.random.default_rng(1).normal(size=(8, 200))
    np.save(tmp_path / "x.npy", np.float32(x - x.mean(1, keepdims=True)))
    options = "-i", tmp_path / "x.npy", "--layers"
    report = diff(sennet, write("a.onnx", 0), *options)
    assert (report["first_difference"], report["first_inexact"]) == (None, "mean")
    report = diff(sennet, tmp_path / "a.onnx", write("b.onnx", 0.01), *options, status=1)
    assert report["first_difference"] == "shifted"


def test_a_small_tensor_that_is_no_sum_is_held_to_its_own_size(sennet, tmp_path):
    def write(name, factor):
        nodes = [node("Mul", "x factor", "small"), node("Add", "x small", "y")]
        model = make_model(nodes, {"x": [64]}, "y", {"factor": np.float32(factor)})
        return save_model(model, tmp_path / name)

    report = diff(sennet, write("a.onnx", 1e-9), write("b.onnx", 2e-9), "--layers", status=1)
    assert report["first_difference"] == "small"


@pytest.mark.parametrize(("scale", "is_one_step"), [(1.0001, True), (2, False)])
def test_one_step_of_a_quantizer_is_explained(sennet, tmp_path, scale, is_one_step):
    def write(name, scale):
        nodes = [node("QuantizeLinear", "x scale", "y")]
        model = make_model(nodes, {"x": [2]}, "y", {"scale": np.float32(scale)})
        return save_model(model, tmp_path / name)

    np.save(tmp_path / "x.npy", np.float32([1.5, 20]))
    models = write("a.onnx", 1), write("b.onnx", scale)
    done = sennet("diff", *models, "-i", tmp_path / "x.npy", "--layers", status=1)
    assert ("Rounding alone" in done.stdout) == is_one_step


def test_nan_is_located_and_no_pass_mark_excuses_it(sennet, tmp_path):
    def write(name, sign):
        nodes = [node("Exp", "x", "e"), node("Mul", "e s", "m"), node("Sqrt", "m", "root")]
        nodes.append(node("Neg", "root", "y"))
        weights = {"s": np.float32([1, sign])}
        return save_model(make_model(nodes, {"x": [2]}, "y", weights), tmp_path / name)

    models = write("a.onnx", 1), write("b.onnx", -1)
    report = diff(sennet, *models, "--layers", "--min", "cosine=0", status=1)
    assert (report["first_difference"], report["first_nonfinite"]) == ("m", "root")
    assert (report["first_nonfinite_a"], report["max_abs_error"]) == (None, "Infinity")


def test_pass_marks_take_the_place_of_the_default_tolerance(sennet, tmp_path):
    models = changed_pair(tmp_path, 0.5)
    assert checks(diff(sennet, *models, "--min", "cosine=0.9")) == {"cosine >= 0.9": True}
    diff(sennet, *models, "--min", "cosine=1", status=1)
    diff(sennet, *models, "--min", "cosine=0.9", "--atol", "1e-4", status=1)
    diff(sennet, *models, "--atol", "100")
    assert "cosine" in sennet("diff", *models, "--min", "cos=1", status=2).stderr


def write_scaling(path, factor, dtype=np.float32, names=("x", "y")):
    nodes = [node("Mul", [names[0], "factor"], names[1])]
    model = make_model(nodes, {names[0]: (dtype, [50])}, names[1], {"factor": dtype(factor)})
    return save_model(model, path)


def test_small_outputs_do_not_pass_by_being_small(sennet, tmp_path):
    models = write_scaling(tmp_path / "a.onnx", 1e-6), write_scaling(tmp_path / "b.onnx", 2e-6)
    diff(sennet, *models, status=1)


def test_ports_pair_up_across_names_and_float_types(sennet, tmp_path):
    half = write_scaling(tmp_path / "b.onnx", 0.5, np.float16, ("input", "output"))
    report = diff(sennet, write_scaling(tmp_path / "a.onnx", 0.5), half)
    assert 0 < report["max_abs_error"] < 1e-3


def test_an_output_that_one_model_lacks_fails_unless_ignored(sennet, tmp_path):
    nodes = [node("Identity", "x", "y"), node("Neg", "x", "extra")]
    longer = save_model(make_model(nodes, {"x": [50]}, "extra y"), tmp_path / "b.onnx")
    models = write_scaling(tmp_path / "a.onnx", 1), longer
    assert checks(diff(sennet, *models, status=1)) == {"y": True, "extra": False}
    diff(sennet, *models, "--ignore", "extra")
    diff(sennet, *models, "--ignore", "extra", "--ignore", "y", status=1)


def test_top1_agreement(sennet, tmp_path):
    for index, colour in enumerate(["red", "green", "green", "blue"]):
        write_colour(tmp_path / "photos" / f"{index}.png", colour)
    original = write_colour_model(tmp_path / "a.onnx")
    blind_to_blue = write_colour_model(tmp_path / "b.onnx", gains=(10, 10, 0))
    arguments = original, blind_to_blue, tmp_path / "photos", *PLAIN_PIXELS
    assert diff(sennet, *arguments, "--min", "top1_agreement=75%")["top1_agreement"] == 0.75
    diff(sennet, *arguments, "--min", "top1_agreement=0.8", status=1)


def test_a_copy_without_metadata_is_fed_alike_and_its_boxes_match(sennet, example, tmp_path):
    bare = onnx.load(example / "model.onnx")
    del bare.metadata_props[:]
    onnx.save(bare, tmp_path / "bare.onnx")
    report = diff(sennet, example / "model.onnx", tmp_path / "bare.onnx", example / "scenes")
    assert report["max_abs_error"] == 0
    assert report["boxes_a"] == report["boxes_b"] == report["matched_boxes"] > 20


def test_a_copy_with_renamed_outputs_reads_the_same_one(sennet, tmp_path):
    scores = np.float32([[0, 3, 1]])
    first = constant_model(tmp_path / "a.onnx", {"one": -scores, "two": scores})
    second = constant_model(tmp_path / "b.onnx", {"out0": -scores, "out1": scores})
    sennet("info", first, "--read-output", "two", "--save-recipe", tmp_path / "a.sennet.json")
    Image.new("RGB", (SIDE, SIDE)).save(tmp_path / "photo.png")
    report = diff(sennet, first, second, tmp_path / "photo.png", "--score-tolerance", "0.001")
    assert checks(report) == {"results": True}


def test_results_can_be_the_gate(sennet, example, tmp_path):
    changed = onnx.load(example / "model.onnx")
    (image,) = changed.graph.input
    changed.graph.node.insert(0, node("Transpose", "turned", image.name, perm=[0, 1, 3, 2]))
    image.name = "turned"
    onnx.save(changed, tmp_path / "turned.onnx")
    arguments = example / "model.onnx", tmp_path / "turned.onnx", example / "scenes"
    assert checks(diff(sennet, *arguments, "--match-iou", "0.5", status=1)) == {"results": False}
    report = diff(sennet, *arguments, "--match-iou", "0.5", "--max", "box_agreement=0.2")
    assert list(checks(report)) == ["box_agreement <= 0.2"]


def test_no_pictures_fails_and_a_bad_one_does_not_stop_the_rest(sennet, tmp_path):
    model, photos = write_colour_model(tmp_path / "a.onnx"), tmp_path / "photos"
    photos.mkdir()
    sennet("diff", model, model, photos, status=1)
    (photos / "a.png").write_text("not a picture")
    write_colour(photos / "b.png", "red")
    assert diff(sennet, model, model, photos, status=4)["samples"] == 1


def test_the_readmes_gate_passes_a_sound_int8_model(sennet, example, tmp_path):
    (command,) = re.findall(r"^\$ sennet diff (.*)", (ROOT / "README.md").read_text(), re.M)
    shutil.copytree(example / "scenes", tmp_path / "photos")
    shutil.copy(example / "model.onnx", tmp_path / "fp32.onnx")
    sennet("fp32.onnx", "photos", "--record", "recorded", cwd=tmp_path)
    images = [read_tensor(path) for path in tmp_path.glob("recorded/*/input_0.pb")]
    name = onnx.load(tmp_path / "fp32.onnx").graph.input[0].name

    for gain, status in (1, 0), (1000, 1):  # ranges that are far too wide leave no levels
        feeds = iter([{name: image * np.float32(gain)} for image in images])
        reader = SimpleNamespace(get_next=lambda feeds=feeds: next(feeds, None))
        paths = tmp_path / "fp32.onnx", tmp_path / "int8.onnx"
        quantize_static(*paths, reader, per_channel=True, op_types_to_quantize=["Conv"])
        sennet("diff", *command.split(), cwd=tmp_path, status=status)


def pair_greedily(got, want, least_iou):
    """Each wanted box takes the free one of its class that overlaps it most."""
    free, count = list(range(len(got))), 0
    for box in want:
        own = [i for i in free if got[i][5] == box[5]]
        overlaps = [iou(got[i][:4], box[:4]) for i in own]
        if own and max(overlaps) >= least_iou:
            free.remove(own[np.argmax(overlaps)])
            count += 1
    return count


def iou(a, b):
    shared = np.prod((np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0))
    overlap = shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared)
    return max(overlap, 0.9) if np.abs(a - b).max() <= 0.5 else overlap


@pytest.mark.parametrize("least_iou", [0, 0.3, 0.7, 0.9])
@pytest.mark.parametrize("seed", [0, 1])
def test_boxes_pair_up_as_by_trying_them_all(sennet, tmp_path, seed, least_iou):
    rng, count = np.random.default_rng(seed), 240
    corners = rng.uniform(2, 40, (count, 2))
    boxes = np.hstack([corners, corners + rng.uniform(2, 20, (count, 2))])
    boxes[::4] = boxes[0]
    scores, classes = np.linspace(0.99, 0.5, count), rng.integers(0, 3, count)
    moved = boxes + rng.uniform(-0.8, 0.8, boxes.shape) * rng.integers(0, 2, (count, 1))
    want = np.float32(np.c_[boxes, scores, classes])
    got = np.float32(np.c_[moved, scores, np.where(rng.random(count) < 0.8, classes, 0)])
    models = [
        constant_model(tmp_path / f"{name}.onnx", {"rows": rows[None]})
        for name, rows in (("a", want), ("b", got))
    ]
    Image.new("RGB", (SIDE, SIDE)).save(tmp_path / "a.png")
    options = "--head", "end2end", "--match-iou", least_iou, "--min", "agreement=0"
    report = diff(sennet, *models, tmp_path / "a.png", *options)
    assert report["boxes_a"] == report["boxes_b"] == count
    assert report["matched_boxes"] == pair_greedily(got, want, least_iou)
