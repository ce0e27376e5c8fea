"""Later stages: what they are given, what they add, and where a chain works."""

import csv
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from support import stages
from support.models import make_model, node, run_onnxruntime, save_model
from support.paths import BUILD, ROOT
from support.pictures import read_records
from support.tools import code_blocks, run_tool

JSONL = ("--format", "jsonl")
BOXES = [[40, 60, 120, 100, 0.9, 0], [150, 20, 190, 140, 0.8, 1]]
ARCFACE = [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655]]
ARCFACE = np.array([*ARCFACE, [70.7299, 92.2041]])


@pytest.fixture
def waves():
    return stages.save_waves("a.png")


@pytest.fixture
def finder(waves):
    return stages.save_finder("finder.onnx", BOXES)


def detections(sennet, *arguments):
    return sennet(*arguments, *JSONL).json()["detections"]


def seen_crops(sennet, finder, width, height, *settings):
    mirror = stages.save_mirror("mirror.onnx", width, height)
    flags = [word for setting in settings for word in ("--then-set", setting)]
    found = detections(sennet, finder, "a.png", "--then", mirror, *flags)
    return [np.reshape(each["embedding"], (3, height, width)).transpose(1, 2, 0) for each in found]


def assert_same_pixels(got, want):
    assert np.abs(got * 255 - want).max() <= 2


def test_a_margin_is_cut_off_at_the_edge(sennet, finder, waves):
    first, second = seen_crops(sennet, finder, 24, 16, "margin=0.25")
    assert_same_pixels(first, cv2.resize(waves[50:110, 20:140], (24, 16)))
    assert_same_pixels(second, cv2.resize(waves[0:170, 140:200], (24, 16)))


def test_a_square_has_the_models_proportions_and_a_black_border(sennet, finder, waves):
    second = seen_crops(sennet, finder, 24, 32, "region=square", "margin=0.5")[1]
    to_image = np.array([[7.5, 0, 170 - 90], [0, 7.5, 80 - 120]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    assert_same_pixels(second, cv2.warpAffine(waves, to_image, (24, 32), flags=flags))
    assert not second[0].any()


def test_a_rotated_box_is_laid_straight(sennet, waves):
    finder = stages.save_finder("obb.onnx", [[128, 120, 80.5, 30.5, 0.9, 0, 0.4]], "obb")
    (got,) = seen_crops(sennet, finder, 80, 30, "region=rectified")
    turn = np.array([[np.cos(0.4), np.sin(0.4)], [-np.sin(0.4), np.cos(0.4)]])
    unit = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    corners = (unit - 0.5) * [80.5, 30.5] @ turn + [128, 120]
    warp = cv2.getPerspectiveTransform(np.float32(corners), np.float32(unit * [80, 30]))
    assert_same_pixels(got, cv2.warpPerspective(waves, warp, (80, 30), flags=cv2.INTER_CUBIC))


def test_a_face_embedder_gets_an_aligned_face_unasked(sennet, waves):
    points = np.array([[90, 90], [140, 105], [108, 125], [85, 145], [125, 158]])
    row = [70, 60, 160, 180, 0.9, 0, *np.c_[points, np.ones(5)].ravel()]
    finder = stages.save_finder("face.onnx", [row], "pose", names=["face"], kpt_shape="[5, 3]")
    (got,) = seen_crops(sennet, finder, 112, 112)
    equations = [line for x, y in points for line in ([x, -y, 1, 0], [y, x, 0, 1])]
    a, b, left, top = np.linalg.lstsq(np.array(equations, float), ARCFACE.ravel(), rcond=None)[0]
    want = cv2.warpAffine(waves, np.array([[a, -b, left], [b, a, top]]), (112, 112))
    assert_same_pixels(got / 2 + 0.5, want)


def test_aligning_needs_keypoints(sennet, finder):
    mirror = stages.save_mirror("mirror.onnx", 112, 112)
    assert "region=square" in sennet(finder, "a.png", "--then", mirror, status=2).stderr


def one_hot(places, size):
    return np.eye(size)[places][None] * 0.75


def heat_maps(points):
    y, x = np.mgrid[:16, :16]
    return np.array([[np.exp(-((x - u / 4) ** 2 + (y - v / 4) ** 2)) for u, v in points]])


POINTS = np.array([[9, 23], [49, 15], [31, 57]])
POSES = {
    "pixels": ({"landmarks": POINTS.reshape(1, 6)}, 1.5),
    "fractions": ({"landmarks": POINTS.reshape(1, 6) / 64}, 1.5),
    "signed": ({"landmarks": POINTS.reshape(1, 6) / 32 - 1}, 1.5),
    "rows": ({"out": np.c_[POINTS, [0.5] * 3][None]}, 1.5),
    "heat maps": ({"heatmaps": heat_maps(POINTS)}, 1.25),
    "simcc": ({"y": one_hot(2 * POINTS[:, 0], 128), "z": one_hot(2 * POINTS[:, 1], 128)}, 1.25),
}


@pytest.mark.parametrize("kind", POSES)
def test_keypoints_come_back_in_the_images_pixels(sennet, finder, kind):
    outputs, growth = POSES[kind]
    pose = stages.save_constant("pose.onnx", outputs, (64, 64))
    found = detections(sennet, finder, "a.png", "--then", pose)
    for each, centre, side in zip(found, [(80, 80), (170, 80)], [80, 120], strict=True):
        want = (POINTS / 64 - 0.5) * side * growth + centre
        assert np.allclose(np.array(each["keypoints"])[:, :2], want, atol=0.02)


def test_a_matte_becomes_the_detections_mask(sennet, finder):
    pixels = np.zeros((256, 256, 3), np.uint8)
    pixels[70:90, 60:100, 0] = pixels[200:, :, 0] = 255
    Image.fromarray(pixels).save("a.png")
    matte = stages.save_red_matte("matte.onnx", 80)
    first, second = detections(sennet, finder, "a.png", "--then", matte)
    pixels[200:] = 0
    assert np.array_equal(stages.decode_mask(first["mask"]), pixels[..., 0] > 0)
    assert not stages.decode_mask(second["mask"]).any()


@pytest.fixture
def chain(finder):
    """Plates on the objects of class b, and then their text."""
    stages.save_finder("plates.onnx", [[12, 8, 20, 16, 0.7, 0]], size=32, names=["plate"])
    steps = np.eye(13)[[1, 1, 0, 2, 0, 2]][None]
    stages.save_constant("reader.onnx", {"steps": steps}, (64, 16))
    Path("alphabet.txt").write_text("\n".join("abcdefghijkl"))
    plates = ["--then", "plates.onnx", "--then-classes", "b", "--then-set", "fit=stretch"]
    return [*plates, "--then", "reader.onnx", "--then-set", "labels=alphabet.txt"]


def test_a_stage_runs_on_the_detections_of_the_last_detector(sennet, finder, chain):
    first, second = detections(sennet, finder, "a.png", *chain)
    assert "detections" not in first
    assert "text" not in second
    (plate,) = second["detections"]
    assert (plate["label"], plate["box"], plate["text"]) == ("plate", [165, 50, 175, 80], "abb")
    assert "\n    0.700  plate  [165.0, 50.0, 175.0, 80.0]  -> 1.000  abb\n" in (
        sennet(finder, "a.png", *chain).stdout
    )


def test_what_later_stages_add_survives_a_file(sennet, finder, chain):
    run = [finder, "a.png", *chain, "--then", stages.save_mirror("mirror.onnx", 2, 2)]
    sennet(*run, "-o", "found.jsonl")
    shutil.copy("found.jsonl", "bare.jsonl")
    table = sennet(*run, "--format", "csv").stdout
    for name in ["found.jsonl", "bare.jsonl"]:
        assert sennet("merge", name, *JSONL).stdout == Path("found.jsonl").read_text()
        assert sennet("merge", name, "--format", "csv").stdout == table
    rows = list(csv.DictReader(table.splitlines()))
    assert [(row["text"], row["parent"]) for row in rows] == [("", ""), ("", ""), ("abb", "2")]

    sennet(*run, "--expect", "bare.jsonl")
    Path("bare.jsonl").write_text(Path("found.jsonl").read_text().replace("abb", "abc"))
    assert 'reads "abb", want "abc"' in sennet(*run, "--expect", "bare.jsonl", status=1).stderr


def test_a_recipe_holds_the_chain_and_can_be_moved_with_it(sennet, finder, chain):
    want = detections(sennet, finder, "a.png", *chain)
    Path("kit/recipes").mkdir(parents=True)
    for name in ["finder.onnx", "plates.onnx", "reader.onnx"]:
        shutil.move(name, "kit")
    flags = [f"kit/{word}" if word.endswith(".onnx") else word for word in chain]
    sennet("info", "kit/finder.onnx", *flags, "--save-recipe", "kit/recipes/chain.json")
    Path("alphabet.txt").unlink()
    Path("kit").rename("moved")
    run = ["moved/finder.onnx", "a.png", "--recipe", "moved/recipes/chain.json"]
    assert detections(sennet, *run) == want
    sennet("diff", run[0], *run)
    assert "outputs" in sennet(*run, "--task", "raw", *JSONL).json()


@pytest.mark.target("native")
def test_the_manuals_c_program_runs_a_recipes_chain(sennet, finder, chain):
    sennet("info", finder, *chain, "--save-recipe", "finder.sennet.json")
    show = "if (found->detection_count > 0) puts(found->detections[0].text); printf("
    program = code_blocks("docs/c-api.md", "c")[0].replace(" printf(", show)
    Path("detect.c").write_text(program)
    library = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lsennet"]
    run_tool("cc", "detect.c", f"-I{ROOT}/core/include", *library, "-o", "detect")
    lines = run_tool("./detect", finder, "a.png").splitlines()
    assert lines == ["a 0.90 40 60 120 100", "abb", "b 0.80 150 20 190 140"]


def test_diff_compares_the_later_stages_of_two_recipes(sennet, finder):
    for name, shift in [("one", 0), ("two", 20)]:
        shutil.copy(finder, f"{name}.onnx")
        stages.save_constant(f"{name}-pose.onnx", {"landmarks": [[9, 9, 30, 9 + shift]]}, (64, 64))
        recipe = {"sennet_recipe": 2, "then": [{"model": f"{name}-pose.onnx"}]}
        Path(f"{name}.sennet.json").write_text(json.dumps(recipe))
    assert "keypoint 1" in sennet("diff", "one.onnx", "two.onnx", "a.png", status=1).stdout


def test_eval_scores_the_keypoints_of_a_later_stage(sennet, finder):
    points = np.random.default_rng(0).uniform(20, 44, (17, 2))
    pose = stages.save_constant("pose.onnx", {"landmarks": points.reshape(1, 34)}, (64, 64))
    truth = np.c_[(points / 64 - 0.5) * 120 + 80, [2] * 17].ravel().tolist()
    person = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [40, 60, 80, 40], "area": 3200}
    dataset = {
        "images": [{"id": 1, "file_name": "a.png", "width": 256, "height": 256}],
        "annotations": [person | {"keypoints": truth, "num_keypoints": 17}],
        "categories": [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}],
    }
    Path("truth.json").write_text(json.dumps(dataset))
    run = ["eval", finder, "truth.json", "--then", pose, "--min", "keypoint_map=0.99"]
    sennet(*run)
    sennet(*run, "--then-set", "margin=2", status=1)


def test_resuming_and_shards_know_every_stage(sennet, finder, chain):
    Path("in").mkdir()
    for index in range(4):
        shutil.copy("a.png", f"in/{index}.png")
    Path("in/2.png").write_bytes(b"broken")
    run = [finder, "in", *chain]
    sennet(*run, "-o", "all.jsonl", status=4)
    whole = Path("all.jsonl").read_bytes()
    for shard in range(2):
        sennet(*run, "--shard", f"{shard}/2", "-o", f"{shard}.jsonl", status=None)
    assert sennet("merge", "0.jsonl", "1.jsonl", *JSONL, status=None).stdout == whole.decode()

    Path("all.jsonl").write_bytes(whole[: len(whole) // 3])
    resume = ["-o", "all.jsonl", "--resume"]
    refusal = sennet(*run, "--then-set", "margin=0.1", *resume, status=2).stderr
    assert "--then-set (2) margin" in refusal
    sennet(*run, *resume, status=4)
    assert Path("all.jsonl").read_bytes() == whole
    stages.save_constant("reader.onnx", {"steps": np.eye(13)[[3] * 6][None]}, (64, 16))
    assert "another model" in sennet(*run, *resume, status=2).stderr


def test_a_later_model_that_fails_on_one_image_fails_only_that(sennet, finder):
    nodes = [node("Flatten", "images", "flat"), node("Div", "flat flat", "embedding")]
    save_model(make_model(nodes, {"images": [1, 3, 2, 2]}, {"embedding": [1, 12]}), "nan.onnx")
    Image.new("RGB", (256, 256)).save("black.png")
    sennet(finder, "black.png", "a.png", "--then", "nan.onnx", "-o", "found.jsonl", status=4)
    black, waves = read_records(Path("found.jsonl"))
    assert black["error"].startswith("the model failed: nan.onnx: ")
    assert waves["detections"][0]["embedding"] == [1] * 12


def test_a_chain_that_cannot_work_is_refused(sennet, finder, classifier):
    mirror = stages.save_mirror("mirror.onnx", 2, 2)
    for arguments, cause in [
        ([classifier, "--then", mirror], "needs a detector"),
        ([finder, "--then", mirror, "--then", mirror], "would replace"),
        ([finder, "--then", mirror, "--then-classes", "c"], 'no class is called "c"'),
        ([finder, "--then", mirror, "--then-set", "task=raw"], "--then-set head="),
        ([finder, "--then-set", "margin=1"], "add --then"),
        ([finder, *["--then", classifier] * 8], "at most 7"),
    ]:
        assert cause in sennet(*arguments, "a.png", status=2).stderr


def test_a_model_cannot_bring_in_other_models(sennet, waves):
    recipe = json.dumps({"sennet_recipe": 2, "then": [{"model": "other.onnx"}]})
    finder = stages.save_finder("finder.onnx", BOXES, sennet_recipe=recipe)
    assert "cannot name other models" in sennet(finder, "a.png", status=2).stderr


def test_a_face_mesh_after_yunet_is_that_of_opencv_and_onnxruntime(sennet, shared):
    photo, mesh = shared / "images/family.jpg", shared / "jobs/face-landmarks.onnx"
    faces = detections(sennet, shared / "models/yunet-n-dynamic/model.onnx", photo, "--then", mesh)
    assert len(faces) == 7
    pixels = cv2.imread(str(photo))[..., ::-1]
    for face in faces:
        low, high = np.reshape(face["box"], (2, 2))
        scale = 1.5 * max(high - low) / 192
        corner = (low + high) / 2 - 96 * scale
        crop = cv2.warpAffine(pixels, np.c_[np.eye(2), -corner] / scale, (192, 192))
        tensor = np.float32(crop.transpose(2, 0, 1)[None] / 255)
        points = run_onnxruntime(mesh, {"input_1": tensor})["conv2d_20"].reshape(468, 3)
        want = points[:, :2] * scale + corner
        assert np.abs(np.array(face["keypoints"])[:, :2] - want).max() < 0.25
