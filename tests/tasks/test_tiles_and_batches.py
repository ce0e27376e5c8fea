"""Cutting a picture into tiles, and putting pictures together into batches."""

import numpy as np
import pytest
from PIL import Image

from support.models import make_model, node, run_onnxruntime, save_model
from tasks.synthetic import constant_model, decode_mask, predict, write_photo


def bright_box_model(path, batch=1):
    """A detector that finds the box around whatever is white in a 64x64 input."""
    up = np.arange(64, dtype="f")
    weights = {"half": np.float32(0.5), "after": up + 1, "before": 64 - up, "side": np.float32(64)}
    weights |= {"zero": np.float32(0), "shape": np.array([-1, 1, 6])}
    nodes = [node("Greater", "x half", "is_white"), node("Cast", "is_white", "white", to=1)]
    for name, axes in ("x", [1, 2]), ("y", [1, 3]):
        nodes += [
            node("ReduceMax", "white", f"{name}_on", axes=axes, keepdims=0),
            node("Mul", f"{name}_on after", f"{name}_ends"),
            node("ReduceMax", f"{name}_ends", f"{name}2", axes=[1]),
            node("Mul", f"{name}_on before", f"{name}_starts"),
            node("ReduceMax", f"{name}_starts", f"{name}_back", axes=[1]),
            node("Sub", f"side {name}_back", f"{name}1"),
        ]
    nodes += [
        node("ReduceMax", "x_on", "score", axes=[1]),
        node("Mul", "score zero", "class"),
        node("Concat", "x1 y1 x2 y2 score class", "row", axis=1),
        node("Reshape", "row shape", "out"),
    ]
    model = make_model(nodes, {"x": (batch, 3, 64, 64)}, {"out": (batch, 1, 6)}, weights)
    return save_model(model, path)


def scene(path, size, boxes):
    pixels = np.zeros(size[::-1], np.uint8)
    for left, top, right, bottom in boxes:
        pixels[top:bottom, left:right] = 255
    Image.fromarray(pixels).save(path)
    return path


@pytest.mark.parametrize("batch", [1, 5, "n"])
def test_tiles_find_small_objects_once_each(sennet, tmp_path, batch):
    # In the first tile; in the overlap of four; across a border; in the tile that is moved back.
    boxes = [[6, 3, 9, 6], [261, 209, 264, 213], [410, 20, 440, 23], [637, 477, 640, 480]]
    photo = scene(tmp_path / "photo.png", (640, 480), boxes)
    model = bright_box_model(tmp_path / "model.onnx", batch)
    flags = ["--head", "end2end", "--fit", "stretch", "--batch", "5" if batch != 1 else "1"]
    assert predict(sennet, model, photo, *flags)["detections"] == []
    found = predict(sennet, model, photo, *flags, "--tile", "64")["detections"]
    assert sorted(item["box"] for item in found) == boxes


def test_the_whole_picture_joins_the_parts_of_a_large_object(sennet, tmp_path):
    photo = scene(tmp_path / "photo.png", (256, 256), [[40, 40, 200, 220]])
    model = bright_box_model(tmp_path / "model.onnx")
    weaker_parts = ["--head", "end2end", "--tile", "64", "--tile-overlap", "0.5"]
    found = predict(sennet, model, photo, *weaker_parts)["detections"]
    boxes = np.array([item["box"] for item in found])
    assert [40, 40, 200, 220] in boxes.tolist()
    assert (boxes[:, :2] >= 40).all()


def test_merged_objects_keep_the_pixels_of_every_part(sennet, tmp_path):
    """Two tiles, 8 pixels apart, each see the same square."""
    masks = np.zeros((1, 1, 64, 64))
    masks[..., 16:48, 16:48] = 1
    outputs = {"boxes": [[16.0, 16, 48, 48]], "labels": [1], "scores": [0.9], "masks": masks}
    model = constant_model(tmp_path / "model.onnx", outputs, shape=(3, 64, 64))
    photo = write_photo(tmp_path / "photo.png", (72, 64))
    (found,) = predict(sennet, model, photo, "--tile", "64", "--fit", "stretch")["detections"]
    want = np.zeros((64, 72), bool)
    want[16:48, 16:56] = True
    assert found["box"] == [16, 16, 56, 48]
    np.testing.assert_array_equal(decode_mask(found["mask"]), want)


@pytest.mark.parametrize("tile", ["64", "50x37", "500"])
def test_tiled_pictures_have_no_seams(sennet, tmp_path, tile):
    blur = np.full((12, 1, 5, 5), 1 / 25, "f")
    nodes = [
        node("Conv", "x blur", "wide", group=3, pads=[2] * 4),
        node("DepthToSpace", "wide", "y", blocksize=2, mode="CRD"),
    ]
    model = make_model(nodes, {"x": (1, 3, "h", "w")}, "y", {"blur": blur})
    save_model(model, tmp_path / "model.onnx")
    photo = write_photo(tmp_path / "photo.png", (171, 130))
    sennet(tmp_path / "model.onnx", photo, "-o", tmp_path / "whole.png")
    flags = ["--tile", tile, "--tile-overlap", "0.25", "-o", tmp_path / "tiled.png"]
    sennet(tmp_path / "model.onnx", photo, *flags)
    whole, tiled = (np.asarray(Image.open(tmp_path / f"{n}.png"), int) for n in ("whole", "tiled"))
    assert whole.shape == tiled.shape == (260, 342, 3)
    assert np.abs(whole - tiled).max() <= 1


def test_a_fixed_size_keeps_its_scale_on_a_picture_narrower_than_a_tile(sennet, tmp_path):
    model = make_model([node("Identity", "x", "y")], {"x": (1, 3, 64, 64)}, "y")
    photo = write_photo(tmp_path / "photo.png", (150, 40))
    sennet(save_model(model, tmp_path / "m.onnx"), photo, "--tile", "64", "-o", tmp_path / "o.png")
    np.testing.assert_array_equal(Image.open(tmp_path / "o.png"), Image.open(photo))


def test_a_classifier_refuses_tiles(sennet, tmp_path):
    model = colour_classifier(tmp_path / "model.onnx", 1)
    photo = write_photo(tmp_path / "photo.png")
    assert "--tile" in sennet(model, photo, "--task", "classify", "--tile", "8", status=2).stderr


def colour_classifier(path, batch, *, quantise=False):
    nodes = [node("Identity", "x", "levels")]
    if quantise:
        nodes = [
            node("DynamicQuantizeLinear", "x", "q step zero"),
            node("Cast", "q", "bytes", to=1),
            node("Mul", "bytes step", "levels"),
        ]
    nodes.append(node("ReduceMean", "levels", "out", axes=[2, 3], keepdims=0))
    return save_model(make_model(nodes, {"x": (batch, 3, 4, 4)}, {"out": (batch, 3)}), path)


@pytest.mark.parametrize("quantise", [False, True])
@pytest.mark.parametrize("task", ["classify", "raw"])
@pytest.mark.parametrize("batch", [3, "n"])
def test_batching_never_changes_results(sennet, tmp_path, batch, task, quantise):
    (tmp_path / "photos").mkdir()
    for index in range(7):
        colour = (index * 30 + 7, 11 * index, 20)
        Image.new("RGB", (9 + index, 9), colour).save(tmp_path / "photos" / f"{index}.png")
    flags = [tmp_path / "photos", "--task", task, "--format", "jsonl", "--threads", "1"]
    single = sennet(colour_classifier(tmp_path / "one.onnx", 1, quantise=quantise), *flags)
    many = colour_classifier(tmp_path / "many.onnx", batch, quantise=quantise)
    assert len({line.split('"height"')[1] for line in single.stdout.splitlines()}) == 7
    assert sennet(many, *flags, "--batch", "3").stdout == single.stdout


def trimming_model(path, side, border, enlarge):
    """Cuts a border off with an unpadded convolution, and repeats each pixel."""
    scale = {"none": 1, "Resize": 2, "DepthToSpace": 4, "Reshape": 2}[enlarge]
    copies = scale**2 if enlarge in ("DepthToSpace", "Reshape") else 1
    kernel = np.zeros((3 * copies, 1, 2 * border + 1, 2 * border + 1), "f")
    kernel[..., border, border] = 1
    weights = {"kernel": kernel}
    nodes = [node("Conv", "x kernel", "inner", group=3)]
    if enlarge == "Resize":
        weights["scales"] = np.array([1, 1, 2, 2], "f")
        nodes.append(node("Resize", ["inner", "", "scales"], "y"))
    elif enlarge == "DepthToSpace":
        nodes.append(node("DepthToSpace", "inner", "y", blocksize=scale, mode="CRD"))
    elif enlarge == "Reshape":
        inner = side - 2 * border
        weights["apart"] = np.array([1, 3, 2, 2, inner, inner])
        weights["whole"] = np.array([1, 3, 2 * inner, 2 * inner])
        nodes.append(node("Reshape", "inner apart", "cells"))
        nodes.append(node("Transpose", "cells", "woven", perm=[0, 1, 4, 2, 5, 3]))
        nodes.append(node("Reshape", "woven whole", "y"))
    else:
        nodes.append(node("Identity", "inner", "y"))
    shape = (1, 3, side, side) if side else (1, 3, "h", "w")
    return save_model(make_model(nodes, {"x": shape}, "y", weights), path), scale


@pytest.mark.parametrize("size", [(171, 130), (90, 20)])
@pytest.mark.parametrize(
    ("side", "enlarge"),
    [
        (None, "none"),
        (None, "Resize"),
        (None, "DepthToSpace"),
        (32, "DepthToSpace"),
        (32, "Reshape"),
    ],
)
def test_a_model_that_trims_a_border(sennet, tmp_path, side, enlarge, size):
    model, scale = trimming_model(tmp_path / "model.onnx", side, 4, enlarge)
    photo = write_photo(tmp_path / "photo.png", size)
    want = np.asarray(Image.open(photo))[4:-4, 4:-4].repeat(scale, 0).repeat(scale, 1)
    tiles = [["--tile", "32"], ["--tile", "32", "--tile-overlap", "0", "--head", "picture"]]
    for flags in tiles + [[]] * (side is None):
        sennet(model, photo, "--task", "image", "-o", tmp_path / "out.png", "--overwrite", *flags)
        np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), want)


@pytest.mark.parametrize("flags", [[], ["--tile", "32"]])
def test_a_trimmed_class_map_stays_in_place(sennet, tmp_path, flags):
    model, _ = trimming_model(tmp_path / "model.onnx", None, 3, "none")
    photo = write_photo(tmp_path / "photo.png", (90, 70))
    want = np.full((70, 90), 255)
    want[3:-3, 3:-3] = np.asarray(Image.open(photo)).argmax(-1)[3:-3, 3:-3]
    sennet(model, photo, "--head", "semantic", "-o", tmp_path / "out.png", *flags)
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), want)


def centre_tap(size):
    kernel = np.zeros((3, 1, size, size), "f")
    kernel[..., size // 2, size // 2] = 1
    return kernel


TRIMMERS = {
    "dilation": [node("Conv", "x three", "y", group=3, dilations=[3, 3], pads=[1] * 4)],
    "pool": [node("MaxPool", "x", "y", kernel_shape=[5, 5])],
    "too little padding": [node("Pad", "x one", "wide"), node("Conv", "wide seven", "y", group=3)],
    "half a pixel": [
        node("Resize", ["x", "", "twice"], "big"),
        node("Conv", "big seven", "y", group=3),
    ],
}


@pytest.mark.parametrize("kind", TRIMMERS)
def test_other_ways_to_trim_a_border(sennet, tmp_path, kind):
    weights = {"three": centre_tap(3), "seven": centre_tap(7), "one": np.array([0, 0, 1, 1] * 2)}
    weights["twice"] = np.array([1, 1, 2, 2], "f")
    model = make_model(TRIMMERS[kind], {"x": (1, 3, "h", "w")}, "y", weights)
    photo = write_photo(tmp_path / "photo.png", (70, 50))
    pixels = np.asarray(Image.open(photo), "f").transpose(2, 0, 1)[None]
    want = run_onnxruntime(model, {"x": pixels})["y"][0].transpose(1, 2, 0)
    run = save_model(model, tmp_path / "m.onnx"), photo, "--task", "image", "--overwrite"
    for flags in [[]] if kind == "half a pixel" else [[], ["--tile", "32"]]:
        sennet(*run, "-o", tmp_path / "out.png", *flags)
        np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), want)


def test_an_uneven_border_refuses_tiles(sennet, tmp_path):
    weights = {"kernel": np.ones((3, 1, 4, 4), "f") / 16}
    nodes = [node("Conv", "x kernel", "y", group=3)]
    model = save_model(
        make_model(nodes, {"x": (1, 3, "h", "w")}, "y", weights), tmp_path / "m.onnx"
    )
    run = model, write_photo(tmp_path / "photo.png"), "-o", tmp_path / "out.png"
    assert "leave out --tile" in sennet(*run, "--tile", "32", status=2).stderr
