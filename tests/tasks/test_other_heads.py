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
