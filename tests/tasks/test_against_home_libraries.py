"""With no flags, a model gives what its own library gives.

The models are kept in the folder that SENNET_TEST_CACHE names, if it is set.
"""

import os
from pathlib import Path

import numpy as np
import pytest

from tasks import transformers_models, ultralytics_models
from tasks.synthetic import decode_mask, mask_overlap, predict

pytestmark = pytest.mark.full

SCENE_SIZES = [(96, 96), (320, 240), (333, 480), (70, 51), (801, 640)]
EXPORTS = [
    *((name, {}) for name in ultralytics_models.MODELS),
    *((name, {"dynamic": True}) for name in ("detect", "segment", "classify")),
    *((name, {"nms": True}) for name in ("detect", "segment", "pose", "obb")),
    *((name, {"nms": False}) for name in ("segment26", "pose26", "obb26")),  # end to end
    ("detect", {"batch": 3}),
]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return Path(os.environ.get("SENNET_TEST_CACHE") or tmp_path_factory.mktemp("models")).resolve()


def compare_objects(found, result):
    boxes = result.obb if result.obb is not None else result.boxes
    assert [item["label"] for item in found] == [result.names[int(k)] for k in boxes.cls]
    for index, item in enumerate(found):
        assert item["score"] == pytest.approx(float(boxes.conf[index]), abs=0.01)
        if result.obb is not None:
            np.testing.assert_allclose(item["rotated"][:4], boxes.xywhr[index, :4], atol=1)
            np.testing.assert_allclose(item["rotated"][4], boxes.xywhr[index, 4], atol=0.01)
        else:
            np.testing.assert_allclose(item["box"], boxes.xyxy[index], atol=1)
        if result.masks is not None:
            want = result.masks.data[index].numpy() > 0
            assert mask_overlap(decode_mask(item["mask"]), want) >= 0.95
        if result.keypoints is not None:
            got, want = np.array(item["keypoints"]), result.keypoints.data[index].numpy()
            np.testing.assert_allclose(got[:, :2], want[:, :2], atol=1)
            np.testing.assert_allclose(got[:, 2], want[:, 2], atol=0.01)


@pytest.mark.parametrize(("name", "options"), EXPORTS, ids=str)
def test_ultralytics(sennet, cache, tmp_path, name, options):
    folder = cache / "ultralytics"
    model = ultralytics_models.export(name, folder, **options)
    task = ultralytics_models.MODELS[name][0]
    theirs = ultralytics_models.import_ultralytics(folder).YOLO(model, task=task)
    random, compared = np.random.default_rng(5), 0
    for index, size in enumerate(SCENE_SIZES):
        photo = tmp_path / f"{index}.jpg"
        ultralytics_models.scene(random, *size, 1 if task == "classify" else 3)[0].save(photo)
        # Their predictor cannot fill a fixed batch by itself.
        photos = [str(photo)] * options.get("batch", 1)
        # Nor does it take a dynamic model's size from the metadata, as sennet does.
        result = theirs(photos, imgsz=ultralytics_models.SIZE, retina_masks=True, verbose=False)[0]
        record = predict(sennet, model, photo)
        if task == "classify":
            assert [item["class"] for item in record["classes"]] == result.probs.top5
            got = [item["score"] for item in record["classes"]]
            np.testing.assert_allclose(got, result.probs.top5conf, atol=0.01)
        else:
            compare_objects(record["detections"], result)
        compared += len(record.get("classes") or record.get("detections"))
    assert compared >= len(SCENE_SIZES)


@pytest.mark.parametrize("name", transformers_models.MODELS)
def test_transformers(sennet, cache, shared, name):
    model, answers = transformers_models.prepare(name, cache / "transformers", shared / "images")
    photos = transformers_models.photos_in(shared / "images")
    as_pillow = "--color-profile", "ignore"
    result = sennet("run", model, *photos, *as_pillow, "--format", "jsonl", timeout=1800)
    assert "assumed" not in result.stderr
    for photo, record in zip(photos, result.records(), strict=True):
        want = sorted(answers[photo.name], key=lambda item: -item["score"])
        got = record.get("classes") or record["detections"]
        assert [item["label"] for item in got] == [item["label"] for item in want], photo.name
        for ours, theirs in zip(got, want, strict=True):
            assert ours["score"] == pytest.approx(theirs["score"], abs=0.01), photo.name
            if "box" in theirs:
                # The pipeline truncates to whole pixels, and does not clip.
                box = np.clip([*theirs["box"].values()], 0, [record["width"], record["height"]] * 2)
                np.testing.assert_allclose(ours["box"], box + 0.5, atol=1.5, err_msg=photo.name)
