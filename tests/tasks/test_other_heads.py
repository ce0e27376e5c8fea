"""Classes, text, and outputs that have a value for each pixel."""

import cv2
import numpy as np
import pytest
from PIL import Image

from support.models import make_model, node, save_model
from tasks.synthetic import (
    PHOTO_SIZE,
    SIDE,
    constant_model,
    decode_mask,
    predict,
    sigmoid,
    softmax,
    write_photo,
)

LOGITS = np.array([[0.5, 3, -1, 3, 0, 2, -4]])


@pytest.fixture
def photo(tmp_path):
    return write_photo(tmp_path / "photo.png")


def render(sennet, model, photo, *flags):
    sennet("run", model, photo, "-o", photo.with_name("out.png"), "--overwrite", *flags)
    return np.asarray(Image.open(photo.with_name("out.png"))).astype(float)


def assert_classes(record, scores, order):
    assert [item["class"] for item in record["classes"]] == order
    got = [item["score"] for item in record["classes"]]
    np.testing.assert_allclose(got, scores.ravel()[order], atol=1e-3)


@pytest.mark.parametrize("stored", [LOGITS, softmax(LOGITS), np.log(softmax(LOGITS))])
@pytest.mark.parametrize("shape", [(1, 7), (7,), (1, 7, 1, 1)])
def test_softmax_is_applied_once_and_ties_keep_their_order(sennet, tmp_path, photo, stored, shape):
    model = constant_model(tmp_path / "model.onnx", {"out": stored.reshape(shape)})
    assert_classes(predict(sennet, model, photo), softmax(LOGITS), [1, 3, 5, 0, 4])


def test_top_classes_and_activation(sennet, tmp_path, photo):
    model = constant_model(tmp_path / "model.onnx", {"out": LOGITS})
    assert len(predict(sennet, model, photo, "--top", "99")["classes"]) == 7
    assert_classes(predict(sennet, model, photo, "--classes", "2,5"), softmax(LOGITS), [5, 2])
    flags = ["--top", "2", "--activation"]
    assert_classes(predict(sennet, model, photo, *flags, "sigmoid"), sigmoid(LOGITS), [1, 3])
    assert_classes(predict(sennet, model, photo, *flags, "none"), LOGITS, [1, 3])


def test_scores_from_a_sigmoid_or_a_quantiser_are_kept(sennet, tmp_path, photo):
    nodes = [node("Sigmoid", "logits", "p"), node("QuantizeLinear", "p step zero", "out")]
    weights = {"logits": LOGITS.astype("f"), "step": np.float32(1 / 256), "zero": np.int8(-128)}
    model = make_model(nodes, {"x": (1, 3, 8, 8)}, "out", weights)
    record = predict(sennet, save_model(model, tmp_path / "model.onnx"), photo)
    assert_classes(record, np.round(sigmoid(LOGITS) * 256) / 256, [1, 3, 5, 0, 4])


def test_an_embedding_is_not_taken_for_classes(sennet, tmp_path, photo):
    nodes = [node("GlobalAveragePool", "x", "pooled"), node("Flatten", "pooled", "out")]
    model = save_model(make_model(nodes, {"x": (1, 3, 8, 8)}, "out"), tmp_path / "model.onnx")
    assert "outputs" in predict(sennet, model, photo)


@pytest.mark.parametrize(
    ("alphabet", "flags", "text"),
    [
        ("_abcdefghijk \n", [], "aab c"),
        ("abcdefghijk \n", [], "aab c"),
        ("abcdefghijk\n", [], "aab c"),
        ("abcdefghijk \n", ["--background", "last"], "babcd"),
    ],
)
def test_text_merges_repeats_and_drops_blanks(sennet, tmp_path, photo, alphabet, flags, text):
    steps = 9 * np.eye(13)[[1, 1, 0, 1, 2, 2, 12, 3]][None]
    model = constant_model(tmp_path / "model.onnx", {"out": steps}, shape=(1, 3, 32, 100))
    (tmp_path / "alphabet.txt").write_text("\n".join(alphabet.rstrip("\n")) + "\n")
    record = predict(sennet, model, photo, "--labels", tmp_path / "alphabet.txt", *flags)
    assert record["text"] == text


def steps_for(alphabet, symbols):
    """A model's output that spells these symbols, with a blank after each."""
    indices = [index for symbol in symbols for index in (alphabet.index(symbol) + 1, 0)]
    return {"out": np.eye(len(alphabet) + 1)[indices][None]}


# Each line is its runs in reading order. Those marked < stand reversed on the page.
@pytest.mark.parametrize(
    ("runs", "is_right_to_left"),
    [
        (["<שלום עולם"], True),
        (["<مرحبا ", "2024", "< سلام"], True),
        (["<سلام ", "١٢٣"], True),
        (["<שלום ", "New York", "< עולם!"], True),
        (["<שלום (עולם)"], True),
        (["<سَلام"], True),
        (["we say ", "<שלום", " here"], False),
        (["plain (text) ١٢ ٣"], False),
    ],
)
def test_text_is_in_reading_order(read, names, runs, is_right_to_left):
    mirror = str.maketrans("()", ")(")
    shown = [run[:0:-1].translate(mirror) if run[0] == "<" else run for run in runs]
    visual = "".join(shown[::-1] if is_right_to_left else shown)
    alphabet = sorted({*visual, *"abcdefghijklm "})
    line = steps_for(alphabet, visual), "--head", "ctc", names(*alphabet)
    assert read(*line)["text"] == "".join(run.lstrip("<") for run in runs)
    assert read(*line, "--text-order", "visual")["text"] == visual


def test_a_ligature_is_not_reversed_within(read, names):
    alphabet = ["س", "لا", "م"]
    assert (
        read(steps_for(alphabet, alphabet[::-1]), "--head=ctc", names(*alphabet))["text"] == "سلام"
    )


def test_an_alphabet_keeps_its_trimmed_space_and_must_fit(read, refusal, names):
    alphabet = list("abcde fghijkl")
    line = steps_for(alphabet, "a l"), "--head", "ctc"
    assert read(*line, names(*map(str.strip, alphabet)))["text"] == "a l"
    assert "--labels" in refusal(*line, names(*"abc"))


def test_text_needs_an_alphabet(sennet, tmp_path, photo):
    outputs = {"out": np.zeros((1, 8, 13))}
    model = constant_model(tmp_path / "model.onnx", outputs, shape=(1, 3, 32, 100))
    assert "--labels" in sennet(model, photo, status=2).stderr


@pytest.mark.parametrize("channels_last", [False, True])
def test_semantic_scores_are_enlarged_before_they_are_compared(
    sennet, tmp_path, photo, channels_last
):
    logits = np.random.default_rng(3).normal(0, 1, (8, 8, 4)).astype("f")
    stored = logits if channels_last else logits.transpose(2, 0, 1)
    shape = (1, SIDE, SIDE, 3) if channels_last else (1, 3, SIDE, SIDE)
    model = constant_model(tmp_path / "model.onnx", {"out": stored[None]}, shape=shape)
    flags = ["--task", "segment", "--fit", "letterbox"]
    want = cv2.resize(logits, (200, 200))[50:150].argmax(-1)
    assert (render(sennet, model, photo, *flags) != want).mean() < 0.001
    regions = predict(sennet, model, photo, *flags)["detections"]
    assert [region["class"] for region in regions] == [0, 1, 2, 3]
    for region in regions:
        assert (decode_mask(region["mask"]) != (want == region["class"])).mean() < 0.001


def test_a_map_of_class_numbers_is_never_blended(sennet, tmp_path, photo):
    classes = np.kron([[0, 9], [4, 0]], np.ones((32, 32), np.int64))
    model = constant_model(tmp_path / "model.onnx", {"out": classes[None]})
    want = np.kron([[0, 9], [4, 0]], np.ones((50, 100)))
    np.testing.assert_array_equal(render(sennet, model, photo), want)


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--channels", "bgr", "--scale", "1"],
        ["--mean", "0.4,0.5,0.6", "--std", "0.2,0.3,0.4"],
        ["--layout", "nhwc"],
        ["--stride", "32"],
    ],
)
def test_a_picture_comes_out_as_it_went_in(sennet, tmp_path, photo, flags):
    shape = (1, "h", "w", 3) if "nhwc" in flags else (1, 3, "h", "w")
    model = make_model([node("Identity", "x", "y")], {"x": shape}, "y")
    got = render(sennet, save_model(model, tmp_path / "model.onnx"), photo, *flags)
    np.testing.assert_array_equal(got, Image.open(photo))


def test_matte_and_depth_return_to_the_size_of_the_photo(sennet, tmp_path, photo):
    ramp = np.tile(np.linspace(-4, 4, SIDE), (SIDE, 1))
    ramp[:16] = ramp[48:] = 50  # the letterbox's padding, which must not count
    model = constant_model(tmp_path / "model.onnx", {"out": ramp[None, None]})
    for head, values in ("matte", sigmoid(ramp)), ("depth", (ramp + 4) / 8):
        got = render(sennet, model, photo, "--head", head, "--fit", "letterbox")
        np.testing.assert_allclose(got, cv2.resize(values[16:48] * 255, PHOTO_SIZE), atol=1.1)


def square(dtype):
    values = np.zeros((1, SIDE, SIDE))
    values[0, 16:32, 8:40] = 1
    return values.astype(dtype)


def regions_of(record):
    return {item["label"]: item["box"] for item in record["detections"]}


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, bool, np.float32])
def test_a_map_with_one_label_marks_that_class(read, names, dtype):
    for labels in ["crack"], ["background", "crack"]:
        regions = regions_of(read({"out": square(dtype)}, "--head", "semantic", names(*labels)))
        assert regions["crack"] == [25, 25, 125, 50]
        assert set(regions) <= set(labels)


def test_one_map_for_two_labels(read, names):
    regions = regions_of(read({"out": square("f")}, "--head", "semantic", names("land", "water")))
    assert regions == {"land": [0, 0, *PHOTO_SIZE], "water": [25, 25, 125, 50]}


def test_class_numbers_that_cannot_be_named_are_refused(refusal, names):
    for factor, labels in (2, ["a"]), (2, ["a", "b"]), (300, []):
        flags = ["--head", "semantic", *[names(*labels)] * bool(labels)]
        assert f"class {factor}" in refusal({"out": square(np.int64) * factor}, *flags)


def test_an_argmax_gives_class_numbers_and_their_count(sennet, tmp_path, photo, names):
    weights = {"w": np.zeros((4, 3, 1, 1), "f"), "b": np.array([0, 0, 1, 0], "f")}
    nodes = [node("Conv", "x w b", "scores"), node("ArgMax", "scores", "best", axis=1)]
    nodes.append(node("Cast", "best", "y", to=1))
    model = save_model(make_model(nodes, {"x": (1, 3, 8, 8)}, "y", weights), tmp_path / "m.onnx")
    assert list(regions_of(predict(sennet, model, photo, names(*"abcd")))) == ["c"]
    assert "has 4 classes" in sennet(model, photo, names(*"bcd"), status=2).stderr


def test_classes_reach_the_map(sennet, tmp_path, photo):
    classes = np.kron([[0, 9], [4, 0]], np.ones((32, 32), np.int64))
    model = constant_model(tmp_path / "model.onnx", {"out": classes[None]})
    want = np.kron([[255, 9], [255, 255]], np.ones((50, 100)))
    np.testing.assert_array_equal(render(sennet, model, photo, "--classes", "9"), want)


@pytest.mark.parametrize(
    "sides", [{"a": 8, "main": 64, "b": 16}, {"aux": 64, "main": 64}, {"main": 64, "other": 64}]
)
@pytest.mark.parametrize(("head", "channels"), [("matte", 1), ("picture", 3)])
def test_the_main_map_is_read_and_named(sennet, tmp_path, photo, sides, head, channels):
    outputs = {
        name: np.full((1, channels, side, side), float(name == "main"))
        for name, side in sides.items()
    }
    model = constant_model(tmp_path / "model.onnx", outputs)
    assert render(sennet, model, photo, "--head", head).min() == 255
    assert "--read-output main" in sennet(model, photo, "--head", head).stderr
