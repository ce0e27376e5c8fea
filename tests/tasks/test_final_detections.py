"""Final detections in each packing, and guesses about boxes that the values contradict."""

import numpy as np
import pytest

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
    random_centred_boxes,
    random_scores,
    select,
    sigmoid,
    write_photo,
)


@pytest.fixture
def found(random):
    """Corners, every class's score, and each part of a row as a column."""
    boxes, scores = corners(random_centred_boxes(random, 40)), random_scores(random, 40, 3)
    columns = {"box": boxes, "score": scores.max(1)[:, None], "class": scores.argmax(1)[:, None]}
    return boxes, scores, columns | {"image": np.zeros((40, 1))}


def pack(columns, order):
    return np.hstack([columns[name] for name in order.split("-")])


@pytest.mark.parametrize("lead", ["", "image-"])
@pytest.mark.parametrize("order", ["box-score-class", "box-class-score", "class-score-box"])
def test_the_values_tell_the_usual_orders_of_columns(read, found, lead, order):
    boxes, scores, columns = found
    record = read({"output": pack(columns, lead + order)})
    assert_detections(record, boxes, select(boxes, scores), from_letterbox)


@pytest.mark.parametrize("order", ["class-box-score", "score-class-box", "score-box-class"])
def test_other_orders_must_be_named(read, refusal, found, order):
    boxes, scores, columns = found
    outputs = {"output": pack(columns, order)}
    assert "--columns" in refusal(outputs)
    record = read(outputs, "--columns", order)
    assert_detections(record, boxes, select(boxes, scores), from_letterbox)


@pytest.mark.parametrize("score", [0.9, 1])
def test_a_lone_object_of_class_0_is_not_read_as_a_score_of_0(read, refusal, score):
    rows = np.array([[0, 8, 24, 40, 40, score, 0]], float)
    (detection,) = read({"flat": rows}, "--head", "rows")["detections"]
    assert (detection["class"], detection["score"]) == (0, score)
    if score < 1:
        assert "--head rows" in refusal({"flat": rows}, "--head", "yolov7-nms")


def test_caffes_list_of_fractions_ends_at_minus_one(read, found):
    boxes, scores, columns = found
    rows = pack(columns | {"box": boxes / SIDE}, "image-class-score-box")
    rows[30], rows[31:] = -1, 7.5
    record = read({"detection_out": rows[None, None]}, "--fit", "stretch")
    assert_detections(record, boxes, select(boxes[:30], scores[:30]), from_stretch)


def test_a_first_column_that_is_no_image_is_refused(refusal):
    rows = np.tile([8.0, 8, 30, 30, 0.9, 0.8, 2], (3, 1))
    assert "number of an image" in refusal({"output": rows})


def test_mmdeploy_with_masks(read, found):
    boxes, scores, columns = found
    outputs = {"dets": pack(columns, "box-score")[None], "labels": scores.argmax(1)[None]}
    assert_detections(read(outputs), boxes, select(boxes, scores), from_stretch)

    masks = np.zeros((1, 2, SIDE, SIDE))
    masks[0, 1, 16:32, 8:40] = 1
    dets = [[[0, 0, 0, 0, 0], [8, 16, 40, 48, 0.9]]]
    (detection,) = read({"dets": dets, "labels": [[-1, 3]], "masks": masks})["detections"]
    want = np.zeros(PHOTO_SIZE[::-1], bool)
    want[25:50, 25:125] = True
    assert detection["class"] == 3
    assert mask_overlap(decode_mask(detection["mask"]), want) > 0.99


def test_mmrotate(read):
    dets = [[[32, 32, 30, 4, 0.5, 0.9], [0, 0, 0, 0, 0, 0]]]
    (detection,) = read({"dets": dets, "labels": [[2, 0]]}, "--fit", "letterbox")["detections"]
    assert (detection["class"], detection["score"]) == (2, 0.9)
    np.testing.assert_allclose(detection["rotated"], [100, 50, 93.75, 12.5, 0.5], atol=0.06)


def test_yolo_nas_in_a_batch(read, found):
    boxes, scores, _ = found
    best = scores.max(1)
    best[25:] = np.nan  # past the count, so never looked at
    outputs = {"num_predictions": [[25]], "pred_boxes": boxes[None], "pred_scores": best[None]}
    record = read(outputs | {"pred_classes": scores.argmax(1)[None]})
    assert_detections(record, boxes, select(boxes[:25], scores[:25]), from_letterbox)


@pytest.mark.parametrize("family", ["yolo-nas", "mmpose"])
def test_poses_without_classes(read, random, found, family):
    boxes, scores, columns = found
    points = random.uniform(0, 1, (1, 40, 5, 3)) * [SIDE, SIDE, 1]
    outputs = {"dets": pack(columns, "box-score")[None], "keypoints": points}
    if family == "yolo-nas":
        outputs = {"num_predictions": [[40]], "post_nms_boxes": boxes[None]}
        outputs |= {"post_nms_scores": scores.max(1)[None], "post_nms_joints": points}
    record = read(outputs, "--fit", "stretch")
    kept = select(boxes, columns["score"])
    assert_detections(record, boxes, kept, from_stretch)
    got = np.array(record["detections"][0]["keypoints"])[:, :2]
    np.testing.assert_allclose(got.ravel(), from_stretch(points[0, kept[0][0], :, :2]), atol=0.06)


@pytest.mark.parametrize("labels", [[], ["a", "b", "c", "d"], ["a", "b", "c", "d", "e"]])
def test_rf_detr_has_centred_boxes_and_a_sigmoid(read, random, names, labels):
    centred, logits = random_centred_boxes(random, 30), random.normal(-3, 2, (30, 5))
    outputs = {"dets": centred[None] / SIDE, "labels": logits[None]}
    record = read(outputs, *[names(*labels)] * bool(labels))
    scores = sigmoid(logits[:, : len(labels) or 5])
    pairs = [(row, index, score) for (row, index), score in np.ndenumerate(scores) if score > 0.25]
    assert_detections(record, corners(centred), sorted(pairs, key=lambda p: -p[2]), from_stretch)


def boxes_all_over(random, count):
    """Centres and sizes of boxes that lie inside the input, and reach to its edges."""
    sizes = random.uniform(8, 24, (count, 2))
    return np.hstack([random.uniform(sizes / 2, SIDE - sizes / 2), sizes])


@pytest.mark.parametrize("unit", [1, SIDE])
@pytest.mark.parametrize("order", ["cxcywh", "xywh"])
def test_boxes_that_are_no_corners_are_read_as_they_fit(read, random, order, unit):
    centred, scores = boxes_all_over(random, 100), random_scores(random, 100, 3)
    boxes = corners(centred)
    stored = centred if order == "cxcywh" else np.hstack([boxes[:, :2], centred[:, 2:]])
    record = read({"a": scores[None], "b": stored[None] / unit})
    assert_detections(record, boxes, select(boxes, scores, iou=0.45), from_stretch)


def test_boxes_that_are_no_corners_ask_where_the_values_do_not_tell(refusal, random):
    centred = np.tile([32.0, 32, 8, 8], (1, 9, 1))
    scores, logits = random_scores(random, 9, 3)[None], random.normal(0, 3, (1, 9, 3))
    assert "--box-order cxcywh" in refusal({"a": scores, "b": centred})
    assert "--head rtdetr" in refusal({"a": logits, "b": centred / SIDE})
    lists = {"boxes": centred, "scores": scores.max(2), "labels": scores.argmax(2)}
    assert "--box-order cxcywh" in refusal(lists)
    rows = np.dstack([centred, scores.max(2), scores.argmax(2)])
    assert "x2 < x1" in refusal({"output0": rows}, "--head", "end2end")


def test_a_given_order_is_believed(read):
    outputs = {"boxes": [[[32.0, 32, 8, 8]]], "scores": [[0.9]], "labels": [[1]]}
    (detection,) = read(outputs, "--box-order", "xyxy")["detections"]
    np.testing.assert_allclose(detection["box"], from_stretch([8, 8, 32, 32]))


@pytest.mark.parametrize("form", ["corners", "fractions"])
def test_yolov8_with_other_boxes(read, random, form):
    centred, scores = boxes_all_over(random, CELLS), random_scores(random, CELLS, 3)
    boxes = corners(centred)
    stored = boxes if form == "corners" else centred / SIDE
    record = read({"output0": np.hstack([stored, scores]).T[None]})
    assert_detections(record, boxes, select(boxes, scores, iou=0.7), from_letterbox)


def test_queries_with_other_boxes_are_refused(refusal, random):
    centred, logits = boxes_all_over(random, 100), random.normal(0, 2, (1, 100, 5))
    assert "pixels" in refusal({"logits": logits, "boxes": centred[None]})
    assert "corners" in refusal({"logits": logits, "boxes": corners(centred)[None] / SIDE})


def test_yolox_and_its_decoded_export_are_told_apart(refusal, random):
    scores = random.random((CELLS, 4))
    decoded = {"output": np.hstack([boxes_all_over(random, CELLS), scores])[None]}
    assert "--head yolov5" in refusal(decoded, "--head", "yolox")
    raw = {"output": np.hstack([random.normal(0, 1, (CELLS, 4)), scores])[None]}
    assert "yolox" in refusal(raw, "--head", "yolov5")


def crowd():
    """1,024 objects that do not touch, the first being the best."""
    left, top = np.mgrid[:SIDE:2, :SIDE:2].reshape(2, -1)
    scores = np.linspace(0.9, 0.5, 1024)
    return {"output0": np.stack([left, top, left + 1, top + 1, scores, 0 * scores], 1)[None]}


def test_nothing_limits_the_objects_unless_asked_and_then_the_record_says_so(read):
    for flags, count in ([], 1024), (["--max-det=1024"], 1024), (["--max-det=1023"], 1023):
        record = read(crowd(), "--head", "end2end", *flags)
        assert len(record["detections"]) == count
        assert record.get("truncated", False) == (count < 1024)
    tiled = read(crowd(), "--head", "end2end", "--tile", "100", "--max-det", "1500")
    assert (len(tiled["detections"]), tiled["truncated"]) == (1500, True)


def test_every_format_tells_of_a_limit_that_bites(sennet, tmp_path):
    model = constant_model(tmp_path / "model.onnx", crowd())
    run = [model, write_photo(tmp_path / "photo.png"), "--head", "end2end", "--max-det", "5"]
    assert "--max-det" in sennet(*run).stdout
    assert "--max-det" in sennet(*run, "-o", tmp_path / "found.csv").stderr
    assert sennet("merge", tmp_path / "found.csv", "--format", "jsonl").records()[0]["truncated"]


@pytest.mark.parametrize("packing", ["joined", "apart", "named like classes"])
def test_final_boxes_with_few_parts(read, packing):
    boxes, scores = np.array([[8.0, 8, 24, 32], [32, 16, 56, 48]]), np.array([0.9, 0.6])
    outputs = {
        "joined": {"dets": np.column_stack([boxes, scores])},
        "apart": {"boxes": boxes, "scores": scores},
        "named like classes": {"boxes": boxes, "class_ids": np.zeros(2), "class_scores": scores},
    }[packing]
    record = read(outputs, "--task", "detect", "--fit", "stretch")
    assert_detections(record, boxes, [(0, 0, 0.9), (1, 0, 0.6)], from_stretch)
