"""Each detector's layout, read from outputs that the test chose."""

import cv2
import numpy as np
import pytest

from support.models import make_model, node, save_model
from tasks.synthetic import (
    CELLS,
    PHOTO_SIZE,
    SIDE,
    assert_detections,
    constant_model,
    corners,
    decode_mask,
    from_letterbox,
    from_stretch,
    mask_overlap,
    predict,
    random_centred_boxes,
    random_scores,
    select,
    sigmoid,
    softmax,
    write_photo,
)


def grid(strides=(8, 16, 32)):
    """The column, row and stride of every cell."""
    return np.array(
        [(x, y, s) for s in strides for y in range(SIDE // s) for x in range(SIDE // s)], float
    )


def test_yolov5_multiplies_by_objectness(read, random):
    boxes = random_centred_boxes(random, 3 * CELLS)
    scores = random_scores(random, 3 * CELLS, 5) ** 0.3
    record = read({"output0": np.hstack([boxes, scores])[None]})
    kept = select(corners(boxes), scores[:, :1] * scores[:, 1:], iou=0.45)
    assert_detections(record, corners(boxes), kept, from_letterbox)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("transposed", [False, True])
def test_yolov8(read, random, transposed, dtype):
    rows = np.hstack([random_centred_boxes(random, CELLS), random_scores(random, CELLS, 3)])
    rows = rows.astype(dtype).astype(float)
    flags = ["--head", "yolov8"] if transposed else []
    record = read({"output0": (rows if transposed else rows.T)[None].astype(dtype)}, *flags)
    boxes = corners(rows[:, :4])
    assert_detections(record, boxes, select(boxes, rows[:, 4:], iou=0.7), from_letterbox)


def test_thresholds_and_filters(read, random):
    centred, scores = random_centred_boxes(random, CELLS), random_scores(random, CELLS, 3)
    outputs, boxes = {"output0": np.hstack([centred, scores]).T[None]}, corners(centred)
    everything = select(boxes, scores, iou=0.7)
    for flags, kept in [
        (["--conf", "0.5", "--iou", "0.1"], select(boxes, scores, 0.5, 0.1)),
        (["--agnostic", "--iou", "0.2"], select(boxes, scores, iou=0.2, agnostic=True)),
        (["--max-det", "3"], everything[:3]),
        (["--classes", "2,0"], [row for row in everything if row[1] != 1]),
    ]:
        assert_detections(read(outputs, *flags), boxes, kept, from_letterbox)


def test_multi_label_lists_a_box_under_each_class(read):
    rows = np.zeros((CELLS, 7))
    rows[5] = [32, 32, 10, 10, 0.6, 0.1, 0.8]
    found = read({"output0": rows.T[None]}, "--multi-label")["detections"]
    assert [(item["class"], round(item["score"], 2)) for item in found] == [(2, 0.8), (0, 0.6)]


def test_yolox_decodes_its_grid(read, random):
    raw, scores, cells = random.normal(0, 0.5, (CELLS, 4)), random.random((CELLS, 4)), grid()
    record = read({"output": np.hstack([raw, scores])[None]}, "--head", "yolox")
    boxes = corners(np.hstack([raw[:, :2] + cells[:, :2], np.exp(raw[:, 2:])]) * cells[:, 2:])
    kept = select(boxes, scores[:, :1] * scores[:, 1:], iou=0.45)
    assert_detections(record, boxes, kept, lambda box: from_letterbox(box, top=0))


@pytest.mark.parametrize("head", ["end2end", "yolov7-nms", "paddle"])
def test_final_rows_are_not_suppressed_again(read, random, head):
    boxes, scores = corners(random_centred_boxes(random, 40)), random_scores(random, 40, 3)
    best, index = scores.max(1, keepdims=True), scores.argmax(1)[:, None]
    rows = {
        "end2end": np.hstack([boxes, best, index])[None],
        "yolov7-nms": np.hstack([0 * best, boxes, index, best]),
        "paddle": np.hstack([index, best, boxes]),
    }[head]
    record = read({"output": rows}, "--head", head, "--fit", "letterbox")
    assert_detections(record, boxes, select(boxes, scores), from_letterbox)


@pytest.mark.parametrize("unit", [1, SIDE])
@pytest.mark.parametrize("order", ["xyxy", "yxyx", "cxcywh", "xywh"])
def test_boxes_and_scores(read, random, unit, order):
    centred, scores = random_centred_boxes(random, 50), random_scores(random, 50, 3)
    boxes = corners(centred)
    stored = {
        "xyxy": boxes,
        "yxyx": boxes[:, [1, 0, 3, 2]],
        "cxcywh": centred,
        "xywh": np.hstack([boxes[:, :2], centred[:, 2:]]),
    }[order]
    record = read({"a": scores[None], "b": stored[None] / unit}, "--box-order", order)
    assert_detections(record, boxes, select(boxes, scores, iou=0.45), from_stretch)


@pytest.mark.parametrize(("names", "first"), [("cat\ndog\n", 0), ("BACKGROUND\ncat\ndog\n", 1)])
def test_a_background_column_is_no_class(read, random, tmp_path, names, first):
    boxes, scores = corners(random_centred_boxes(random, 50)), softmax(random.normal(0, 2, (50, 3)))
    (tmp_path / "names.txt").write_text(names)
    outputs = {"scores": scores[None], "boxes": boxes[None]}
    record = read(outputs, "--labels", tmp_path / "names.txt")
    kept = select(boxes, scores[:, 1:], iou=0.45)
    assert [item["label"] for item in record["detections"]] == [["cat", "dog"][k[1]] for k in kept]
    assert_detections(record, boxes, [(r, i + first, s) for r, i, s in kept], from_stretch)


def test_detr_drops_its_last_class(read, random):
    centred, logits = random_centred_boxes(random, 30), random.normal(0, 2, (30, 5))
    record = read({"logits": logits[None], "pred_boxes": centred[None] / SIDE})
    boxes = corners(centred)
    assert_detections(record, boxes, select(boxes, softmax(logits)[:, :-1]), from_stretch)


def test_rtdetr_logits_compete_in_pairs_of_query_and_class(read, random):
    centred, logits = random_centred_boxes(random, 30), random.normal(-3, 2, (30, 5))
    record = read({"logits": logits[None], "pred_boxes": centred[None] / SIDE}, "--head", "rtdetr")
    pairs = [(row, i, s) for (row, i), s in np.ndenumerate(sigmoid(logits)) if s > 0.25]
    assert_detections(record, corners(centred), sorted(pairs, key=lambda p: -p[2]), from_stretch)


@pytest.mark.parametrize(("classes", "best_only"), [(2, False), (5, False), (5, True)])
def test_rtdetr_from_ultralytics(read, random, classes, best_only):
    centred, scores = random_centred_boxes(random, 30), random_scores(random, 30, classes)
    tail = np.stack([scores.max(1), scores.argmax(1)], 1) if best_only else scores
    metadata = {"task": "detect", "head": "RTDETRDecoder", "imgsz": "[64, 64]"}
    record = read({"output0": np.hstack([centred / SIDE, tail])[None]}, metadata=metadata)
    assert_detections(record, corners(centred), select(corners(centred), scores), from_stretch)


@pytest.mark.parametrize("fit", ["stretch", "letterbox"])
def test_rtdetr_is_told_the_size_of_the_picture(sennet, random, tmp_path, fit):
    boxes, scores = corners(random_centred_boxes(random, 30)), random_scores(random, 30, 3)
    weights = {"fractions": (boxes[None] / SIDE).astype("f"), "twice": np.array([1, 2])}
    weights |= {"c": scores.argmax(1)[None], "s": scores.max(1)[None].astype("f")}
    nodes = [
        node("Identity", "c", "labels"),
        node("Tile", "orig_target_sizes twice", "sizes"),
        node("Cast", "sizes", "scale", to=1),
        node("Mul", "fractions scale", "boxes"),
        node("Identity", "s", "scores"),
    ]
    inputs = {"images": (1, 3, SIDE, SIDE), "orig_target_sizes": (np.int64, (1, 2))}
    model = make_model(nodes, inputs, "labels boxes scores", weights)
    photo = write_photo(tmp_path / "photo.png")
    record = predict(sennet, save_model(model, tmp_path / "model.onnx"), photo, "--fit", fit)
    to_photo = from_stretch if fit == "stretch" else from_letterbox
    assert_detections(record, boxes, select(boxes, scores), to_photo)


@pytest.mark.parametrize("names", [("detection_classes", "detection_scores"), ("out:1", "out:2")])
def test_tensorflow_detection_api(read, random, names):
    boxes, scores = corners(random_centred_boxes(random, 20)), random_scores(random, 20, 3) ** 0.2
    outputs = {
        "detection_boxes": boxes[None][..., [1, 0, 3, 2]] / SIDE,
        names[0]: scores.argmax(1)[None].astype(float),
        names[1]: scores.max(1)[None],
        "num_detections": np.array([12.0]),
    }
    record = read(outputs, shape=(np.uint8, (1, SIDE, SIDE, 3)))
    assert_detections(record, boxes, select(boxes[:12], scores[:12]), from_stretch)


@pytest.mark.parametrize("count", [0, 1, 4])
def test_torchvision_with_masks_and_no_batch_axis(read, count):
    boxes = np.tile([8.0, 16, 40, 48], (count, 1))
    masks = np.zeros((count, 1, SIDE, SIDE))
    masks[..., 16:32, 8:40] = 1
    outputs = {"boxes": boxes, "labels": np.arange(count), "scores": np.full(count, 0.9)}
    found = read(outputs | {"masks": masks}, shape=(3, SIDE, SIDE))["detections"]
    want = np.zeros(PHOTO_SIZE[::-1], bool)
    want[25:50, 25:125] = True
    assert [item["class"] for item in found] == list(range(count))
    assert all(mask_overlap(decode_mask(item["mask"]), want) > 0.99 for item in found)


@pytest.mark.parametrize("joined", [False, True])
def test_nanodet_takes_the_mean_of_each_distribution(read, random, joined):
    cells, scores = grid(), random_scores(random, CELLS, 3)
    logits = random.normal(0, 2, (CELLS, 32)) - np.tile(np.arange(8), 4)
    reach = softmax(logits.reshape(-1, 4, 8)) @ np.arange(8) * cells[:, 2:]
    centres = cells[:, :2] * cells[:, 2:] + (0 if joined else (cells[:, 2:] - 1) / 2)
    boxes = np.hstack([centres - reach[:, :2], centres + reach[:, 2:]])
    parts = [part[None] for whole in (scores, logits) for part in np.split(whole, [64, 80])]
    outputs = {f"out{index}": part for index, part in enumerate(parts)}
    if joined:
        record = read({"output": np.hstack([scores, logits])[None]}, "--head", "nanodet")
    else:
        record = read(outputs)
    assert_detections(record, boxes, select(boxes, scores, iou=0.6), from_letterbox)


def test_fastestdet(read, random):
    cells, raw, classes = grid([16]), random.normal(0, 1, (16, 5)), random.random((16, 3))
    raw[:, 0] = random.random(16)
    record = read({"out": np.hstack([raw, classes]).T.reshape(1, 8, 4, 4)}, "--head", "fastestdet")
    centres = (cells[:, :2] + np.tanh(raw[:, 1:3])) / 4
    boxes = corners(np.hstack([centres, sigmoid(raw[:, 3:])]) * SIDE)
    kept = select(boxes, raw[:, :1] ** 0.6 * classes**0.4, 0.65, 0.45)
    assert_detections(record, boxes, kept, from_stretch)


def test_yunet_with_landmarks(read, random):
    cells, groups = grid(), [random.random((CELLS, columns)) for columns in (1, 1, 4, 10)]
    parts = [part[None] for group in groups for part in np.split(group, [64, 80])]
    record = read({f"out{index}": part for index, part in enumerate(parts)})
    score, objectness, raw, points = groups
    boxes = corners(np.hstack([raw[:, :2] + cells[:, :2], np.exp(raw[:, 2:])]) * cells[:, 2:])
    kept = select(boxes, np.sqrt(score * objectness), 0.6, 0.3)
    assert_detections(record, boxes, kept, lambda box: from_letterbox(box, top=0))
    row = kept[0][0]
    want = from_letterbox((points[row].reshape(5, 2) + cells[row, :2]) * cells[row, 2], top=0)
    got = np.array(record["detections"][0]["keypoints"])[:, :2]
    np.testing.assert_allclose(got.ravel(), want, atol=0.06)


def test_thresholds_reach_nms_in_the_graph(sennet, tmp_path):
    faces = np.tile(np.array([[0.1, 0.2, 0.5, 0.6], [0.6, 0.6, 0.9, 0.8]], "f"), (1, 1, 4))
    weights = {"faces": faces, "corners": faces[..., :4], "two": np.array(2)}
    weights["scores"] = np.array([[[0.9, 0.6]]], "f")
    nodes = [
        node(
            "NonMaxSuppression", "corners scores max_detections iou_threshold conf_threshold", "k"
        ),
        node("Gather", "k two", "rows", axis=1),
        node("Gather", "faces rows", "selected", axis=1),
    ]
    inputs = {"image": (1, 3, SIDE, SIDE), "max_detections": (np.int64, (1,))}
    inputs |= {"iou_threshold": (1,), "conf_threshold": (1,)}
    model = save_model(make_model(nodes, inputs, "selected", weights), tmp_path / "model.onnx")
    photo = write_photo(tmp_path / "photo.png")
    (face,) = predict(sennet, model, photo)["detections"]
    np.testing.assert_allclose(face["box"], [40, 10, 120, 50], atol=0.06)
    assert len(predict(sennet, model, photo, "--conf", "0.5")["detections"]) == 2
    assert len(predict(sennet, model, photo, "-i", "conf_threshold=0.5")["detections"]) == 2
    assert predict(sennet, model, photo, "--conf", "0.5", "--max-det", "1")["truncated"]


def extended(random, head, extras):
    """Outputs with these columns after the scores, and the boxes and rows that they stand for."""
    count = len(extras)
    centred, scores = random_centred_boxes(random, count), random_scores(random, count, 2)
    boxes = corners(centred)
    if head == "yolov8":
        return np.hstack([centred, scores, extras]).T[None], boxes, select(boxes, scores, iou=0.7)
    tail = np.stack([scores.max(1), scores.argmax(1)], 1)
    return np.hstack([boxes, tail, extras])[None], boxes, select(boxes, scores)


@pytest.mark.parametrize("head", ["yolov8", "end2end"])
def test_instance_masks(read, random, head):
    weights = random.normal(0, 1, (CELLS, 4))
    prototypes = cv2.resize(random.normal(0, 1, (4, 4, 4)), (16, 16)).transpose(2, 0, 1)
    rows, boxes, kept = extended(random, head, weights)
    record = read({"output0": rows, "output1": prototypes[None]}, "--head", head)
    y, x = np.mgrid[:100, :200]
    masks = []
    for row, _, _ in kept:
        logits = np.tensordot(weights[row], prototypes, 1)
        left, top, right, bottom = from_letterbox(boxes[row])
        inside = (x >= left) & (x < right) & (y >= top) & (y < bottom)
        masks.append((cv2.resize(logits, (200, 200))[50:150] > 0) & inside)
    # An object without a pixel is dropped.
    kept, masks = [k for k, m in zip(kept, masks, strict=True) if m.any()], [*filter(np.any, masks)]
    assert_detections(record, boxes, kept, from_letterbox)
    for detection, mask in zip(record["detections"], masks, strict=True):
        assert mask_overlap(decode_mask(detection["mask"]), mask) > 0.99


@pytest.mark.parametrize("head", ["yolov8", "end2end"])
@pytest.mark.parametrize("values", [2, 3])
def test_keypoints(read, random, head, values):
    points = random.uniform(0, 1, (CELLS, 5, values)) * [SIDE, SIDE, 1][:values]
    rows, boxes, kept = extended(random, head, points.reshape(CELLS, -1))
    metadata = {"task": "pose", "names": "['a', 'b']", "kpt_shape": f"[5, {values}]"}
    record = read({"output0": rows}, metadata=metadata | {"end2end": str(head == "end2end")})
    assert_detections(record, boxes, kept, from_letterbox)
    for detection, (row, _, _) in zip(record["detections"], kept, strict=True):
        got = np.array(detection["keypoints"])
        np.testing.assert_allclose(
            got[:, :2].ravel(), from_letterbox(points[row, :, :2]), atol=0.06
        )
        np.testing.assert_allclose(got[:, 2], points[row, :, 2] if values == 3 else 1, atol=1e-3)


def test_rotated_boxes_are_compared_as_they_lie(read):
    rows = np.zeros((CELLS, 6))
    rows[:3] = [[32, 32, 30, 4, 0.9, 0.5], [32, 32, 30, 4, 0.8, 0.52], [32, 32, 30, 4, 0.7, -0.5]]
    found = read({"output0": rows.T[None]}, "--task", "obb")["detections"]
    want = [[100, 50, 93.75, 12.5, 0.5], [100, 50, 93.75, 12.5, -0.5]]
    np.testing.assert_allclose([item["rotated"] for item in found], want, atol=0.06)
    points = cv2.boxPoints(((100, 50), (93.75, 12.5), np.degrees(0.5)))
    np.testing.assert_allclose(found[0]["box"], [*points.min(0), *points.max(0)], atol=0.06)


def test_six_columns_without_metadata_ask_for_the_head(sennet, tmp_path):
    model = constant_model(tmp_path / "yolov10n.onnx", {"output0": np.zeros((1, 300, 6))})
    message = sennet("run", model, write_photo(tmp_path / "photo.png"), status=2).stderr
    assert all(f"--head {head}" in message for head in ("end2end", "rtdetr", "yolov5"))


def test_six_columns_on_a_grid_ask_too(sennet, tmp_path):
    model = constant_model(tmp_path / "model.onnx", {"output0": np.zeros((1, CELLS, 6))})
    assert "--head yolox" in sennet(model, write_photo(tmp_path / "photo.png"), status=2).stderr


@pytest.mark.parametrize(
    ("row", "head", "complaint"),
    [
        ([30, 30, 9, 9, 0.9, 0.8], "end2end", "class number"),
        ([20, 20, 40, 40, 0.9, 7], "yolov5", "probability"),
        ([20, 20, 40, 40, 0.9, 7], "rtdetr", "fractions"),
    ],
)
def test_values_give_away_a_wrong_head(sennet, tmp_path, row, head, complaint):
    model = constant_model(tmp_path / "model.onnx", {"output0": np.tile(row, (1, 300, 1))})
    result = sennet(model, write_photo(tmp_path / "photo.png"), "--head", head, status=None)
    assert result.status != 0
    assert complaint in result.stderr + result.stdout


def test_a_head_that_cannot_fit_names_those_that_can(sennet, tmp_path):
    model = constant_model(tmp_path / "model.onnx", {"scores": np.zeros((1, 10))})
    message = sennet(model, write_photo(tmp_path / "photo.png"), "--head", "yolox", status=2).stderr
    assert "[1,10]" in message
    assert "--head classify" in message


def test_outputs_of_nan_do_not_pass_for_an_empty_picture(sennet, example):
    overflow = "--std", 1e-38, "--scale", 1e10
    result = sennet(example / "model.onnx", example / "scenes/lake.jpg", *overflow, status=3)
    assert "nothing but NaN" in result.stderr
