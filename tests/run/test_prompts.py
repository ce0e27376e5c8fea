"""Segment Anything, with stand-ins that have its ports, and with the real model."""

import numpy as np
import pytest
from PIL import Image

from support import stages
from support.models import make_model, node, save_model

JSONL = ("--format", "jsonl")
GRID = 64  # cells on each side of a mask, for an input of 128


@pytest.fixture
def encoder():
    """The image is 512x256, so that a pixel of the input is four of it."""
    Image.new("RGB", (512, 256), "white").save("a.png")
    pool = node("AveragePool", "pixel_values", "image_embeddings", kernel_shape=[128, 128])
    shapes = {"pixel_values": [1, 3, 128, 128]}, {"image_embeddings": [1, 3, 1, 1]}
    return save_model(make_model([pool], *shapes), "encoder.onnx")


def save_decoder(points, labels, shape, scores, *, reads_labels=True, extra=None):
    """Mask K is a disc of radius 8 + 4 * K around the mean of the points that are no padding."""
    centres = 2 * np.stack(np.mgrid[:GRID, :GRID][::-1], -1) + 1
    nodes = [
        node("Reshape", f"{points} pairs", "rows"),
        node("Cast", labels, "real", to=1),
        node("Reshape", "real column", "kinds"),
        node("Add", "kinds one", "shifted"),
        node("Sign", "shifted", "counts"),
        node("Mul", "rows counts", "counted"),
        node("ReduceSum", "counted first", "total"),
        node("ReduceSum", "counts", "count"),
        node("Div", "total count", "mean"),
        node("Sub", "centres mean", "offsets"),
        node("ReduceL2", "offsets", "distance", axes=[-1], keepdims=0),
        node("Sub", "radii distance", "masks"),
        node("ReduceSum", "kinds" if reads_labels else "counts", "sum"),
        node("Mul", "sum step", "bonus"),
        node("Add", "scores bonus", "iou_scores"),
    ]
    weights = {"pairs": [-1, 2], "column": [-1, 1], "first": [0], "one": np.float32(1)}
    weights |= {"centres": np.float32(centres), "step": np.float32(0.01)}
    weights["scores"] = np.float32([scores])
    weights["radii"] = 8 + 4 * np.arange(len(scores), dtype=np.float32).reshape(1, -1, 1, 1)
    inputs = {"image_embeddings": [1, 3, 1, 1], points: [*shape, 2], **(extra or {})}
    inputs[labels] = (np.dtype("int64" if labels == "input_labels" else "float32"), shape)
    outputs = {"iou_scores": [1, len(scores)], "masks": [1, len(scores), GRID, GRID]}
    return save_model(make_model(nodes, inputs, outputs, weights), "decoder.onnx")


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()


def assert_disc(found, x, y, radius):
    rows, columns = np.mgrid[:256, :512] + 0.5
    assert (
        overlap(stages.decode_mask(found["mask"]), np.hypot(columns - x, rows - y) < radius) > 0.98
    )
    assert np.allclose(found["box"], [x - radius, y - radius, x + radius, y + radius], atol=1)


def test_metas_decoder_gives_the_best_mask_for_each_prompt(sennet, encoder):
    extra = {"mask_input": [1, 1, GRID, GRID], "has_mask_input": [1], "orig_im_size": [2]}
    scores = [0.9, 0.5, 0.8, 0.6]
    decoder = save_decoder("point_coords", "point_labels", [1, 2], scores, extra=extra)
    prompts = "--box", "300,60,400,180", "--point", "100,150"
    box, point = sennet(encoder, "a.png", "--then", decoder, *prompts, *JSONL).json()["detections"]
    assert_disc(box, 350, 120, 64)
    assert_disc(point, 100, 150, 64)
    assert (box["class"], box["score"], point["class"], point["score"]) == (0, 0.85, 1, 0.8)


def test_a_nan_among_the_scores_fails_the_image(sennet, encoder):
    decoder = save_decoder("input_points", "input_labels", [1, 1, "points"], [0.9, np.nan, 0.8])
    run = [encoder, "a.png", "--then", decoder, "--point", "100,150"]
    assert "NaN in" in sennet(*run, status=3).stderr


def test_a_decoder_that_ignores_corners_takes_only_points(sennet, encoder, classifier):
    shape, scores = [1, "prompts", "points"], [0.9, 0.5, 0.8]
    decoder = save_decoder("input_points", "input_labels", shape, scores, reads_labels=False)
    run = [encoder, "a.png", "--then", decoder]
    (found,) = sennet(*run, "--point", "100,150", "--then", classifier, *JSONL).json()["detections"]
    assert_disc(found, 100, 150, 32)
    assert len(found["classes"]) == 3
    assert "for points alone" in sennet(*run, "--box", "1,2,30,40", status=2).stderr


def test_a_decoder_with_an_input_for_boxes(sennet, encoder):
    """Its mask is a disc around the mean of the points and corners that it is given."""
    centres = 2 * np.stack(np.mgrid[:GRID, :GRID][::-1], -1)[None, None, None] + 1
    nodes = [
        node("Reshape", "input_points pairs", "points"),
        node("Reshape", "input_boxes pairs", "corners"),
        node("Concat", "points corners", "rows", axis=0),
        node("ReduceMean", "rows", "mean", axes=[0]),
        node("Sub", "centres mean", "offsets"),
        node("ReduceL2", "offsets", "distance", axes=[-1], keepdims=0),
        node("Sub", "radius distance", "pred_masks"),
        node("Div", "radius radius", "iou_scores"),
    ]
    weights = {"pairs": [-1, 2], "centres": np.float32(centres), "radius": np.float32([[[16]]])}
    inputs = {
        "image_embeddings": [1, 3, 1, 1],
        "input_points": [1, 1, "points", 2],
        "input_boxes": [1, "boxes", 4],
    }
    outputs = {"iou_scores": [1, 1, 1], "pred_masks": [1, 1, 1, GRID, GRID]}
    decoder = save_model(make_model(nodes, inputs, outputs, weights), "decoder.onnx")
    prompts = "--box", "300,60,400,180", "--point", "100,150"
    box, point = sennet(encoder, "a.png", "--then", decoder, *prompts, *JSONL).json()["detections"]
    assert_disc(box, 350, 120, 64)
    assert_disc(point, 100, 150, 64)


def test_prompts_that_cannot_be_answered(sennet, encoder, detector):
    run = [encoder, "a.png", "--then", save_decoder("point_coords", "point_labels", [1, 2], [1])]
    for arguments, cause in [
        (run, "--point X,Y or --box"),
        ([*run, "--point", "1,2,3,4"], "--point takes X,Y"),
        ([*run, "--point", "1,y"], '"1,y" is neither'),
        ([*run, "--box", "30,40,1,2"], "top left"),
        ([detector, "a.png", "--point", "1,2"], "are for Segment Anything"),
        ([detector, *run[1:]], "encoder must come first"),
    ]:
        assert cause in sennet(*arguments, status=2).stderr
    Image.new("RGB", (50, 50)).save("small.png")
    whole, small = sennet(*run, "small.png", "--point", "100,150", *JSONL, status=4).records()
    assert len(whole["detections"]) == 1
    assert "outside the image, which is 50x50" in small["error"]

    sennet(*run, "--point", "100,150", "-o", "found.jsonl")
    moved = sennet(*run, "--point", "100,151", "-o", "found.jsonl", "--resume", status=2)
    assert "100,150, not 100,151" in moved.stderr
