"""--blur, --cutout and --sort-into."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support import stages
from support.pictures import read_tree, save_picture
from support.wine import IS_WINDOWS

JSONL = ("--format", "jsonl")
BOXES = [[40, 60, 120, 100, 0.9, 0], [150, 20, 190, 140, 0.8, 1]]


def read(path):
    return np.asarray(Image.open(path)).astype(int)


@pytest.fixture
def noise():
    pixels = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    Image.fromarray(pixels).save("a.png")
    return pixels


@pytest.fixture
def finder():
    return stages.save_finder("finder.onnx", BOXES)


def test_blur_leaves_no_detail_in_a_box_and_changes_nothing_far_from_it(sennet, finder, noise):
    sennet(finder, "a.png", "--blur", "out", "--fast-decode")
    blurred = read("out/a.png")
    for x1, y1, x2, y2, *_ in BOXES:
        assert blurred[y1:y2, x1:x2].std() < 5
        blurred[y1 - 7 : y2 + 7, x1 - 7 : x2 + 7] = noise[y1 - 7 : y2 + 7, x1 - 7 : x2 + 7]
    assert np.array_equal(blurred, noise)


def test_blur_follows_a_mask_unless_that_is_empty(sennet, finder, noise):
    noise[..., 0] = 0
    noise[70:90, 60:100, 0] = 255
    Image.fromarray(noise).save("a.png")
    sennet(finder, "a.png", "--then", stages.save_red_matte("matte.onnx", 80), "--blur", "out")
    blurred = read("out/a.png")
    assert blurred[70:90, 60:100, 1].std() < 5
    assert np.array_equal(blurred[:, :57], noise[:, :57])
    assert blurred[20:140, 150:190, 1].std() < 5


def test_blur_takes_what_a_later_detector_finds(sennet, finder, noise):
    plates = stages.save_finder("plates.onnx", [[12, 8, 20, 16, 0.7, 0]], size=32)
    later = "--then", plates, "--then-classes", "b", "--then-set", "fit=stretch"
    sennet(finder, "a.png", *later, "--blur", "out")
    blurred = read("out/a.png")
    assert blurred[50:80, 165:175].std() < 10
    assert np.array_equal(blurred[90:, 150:], noise[90:, 150:])


def test_a_blurred_photo_is_upright_and_has_no_metadata(sennet, finder):
    Path("in").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8825)[2] = (52.0, 30.0, 0.0)
    Image.new("RGB", (300, 200)).save("in/a.jpg", exif=exif, comment="secret")
    Path("in/b.jpg").write_bytes(Path("in/a.jpg").read_bytes()[:700])
    before = read_tree(Path("in"))
    sennet(finder, "in", "--blur", "out", status=4)
    ((name, written),) = read_tree(Path("out")).items()
    assert (name, Image.open("out/a.jpg").size) == ("a.jpg", (200, 300))
    assert b"Exif" not in written
    assert b"secret" not in written
    assert "is an input" in sennet(finder, "in", "--blur", "in", "--overwrite", status=2).stderr
    sennet(finder, "in/a.jpg", "--blur", "in", "--overwrite", status=2)
    assert read_tree(Path("in")) == before


def test_yunet_finds_no_face_that_it_has_blurred(sennet, shared):
    yunet = shared / "models/yunet-n-dynamic/model.onnx"
    names = ["family.jpg", "friends.jpg", "grace_hopper.jpg", "portrait.jpg", "astronaut.png"]
    found = sennet(yunet, *(shared / "images" / name for name in names), "--blur", "out", *JSONL)
    assert all(record["detections"] for record in found.records())
    assert [record["detections"] for record in sennet(yunet, "out", *JSONL).records()] == [[]] * 5


def test_a_cutout_of_a_matte_has_the_photos_size_and_none_of_its_background(sennet):
    pixels = np.full((100, 300, 3), (0, 90, 200), np.uint8)
    pixels[:, 100:200, 0], pixels[:, 200:, 0] = 128, 255
    Image.fromarray(pixels).save("a.bmp")
    sennet(stages.save_red_matte("matte.onnx"), "a.bmp", "--cutout", "out")
    cutout = read("out/a.png")
    assert cutout.shape == (100, 300, 4)
    assert cutout[50, [20, 150, 280]].tolist() == [
        [0] * 4,
        [128, 90, 200, 128],
        [255, 90, 200, 255],
    ]


def test_a_cutout_of_masks_has_soft_edges(sennet, noise):
    scores = np.zeros((1, 3, 256, 256))
    scores[0, 2, 100:150, 60:200] = 1
    model = stages.save_constant("map.onnx", {"scores": scores}, (256, 256))
    sennet(model, "a.png", "--head", "semantic", "--cutout", "out")
    cutout = read("out/a.png")
    assert cutout[120, 57:63, 3].tolist() == [0, 0, 85, 170, 255, 255]
    assert np.array_equal(cutout[100:150, 60:200, :3], noise[100:150, 60:200])


def test_a_later_matte_keeps_its_own_softness(sennet, finder):
    save_picture(Path("a.png"), (100, 0, 0), (256, 256))
    sennet(finder, "a.png", "--then", stages.save_red_matte("matte.onnx"), "--cutout", "out")
    assert read("out/a.png")[80, [39, 40, 160, 200], 3].tolist() == [0, 100, 100, 0]


@pytest.fixture
def mixed():
    save_picture(Path("in/one/a.png"), (250, 0, 90))
    save_picture(Path("in/two/a.png"), (90, 90, 95))
    save_picture(Path("in/b.bmp"), (0, 250, 0), kind="BMP")
    save_picture(Path("in/dark.png"), (0, 0, 0))
    Path("in/broken.jpg").write_bytes(b"not an image")
    return read_tree(Path("in"))


def assert_sorted(mixed, folders):
    assert read_tree(Path("in")) == mixed
    want = {
        f"{folder}/{name}": mixed[name] for folder, name in zip(folders, sorted(mixed), strict=True)
    }
    assert read_tree(Path("out")) == want


def test_sorting_by_a_classifier(sennet, classifier, mixed):
    run = [classifier, "in", "--sort-into", "out", "-o", "found.csv"]
    sennet(*run, "--conf", "0.4", status=4)
    assert_sorted(mixed, ["green", "failed", "unsure", "red", "unsure"])
    tick = 100 if IS_WINDOWS else 1  # of a file's date, in nanoseconds
    copied, source = (Path(name).stat().st_mtime_ns for name in ("out/green/b.bmp", "in/b.bmp"))
    assert copied // tick == source // tick
    assert not Path("out/green/b.bmp").samefile("in/b.bmp")

    sennet(*run, "--overwrite", status=4)
    assert_sorted(mixed, ["green", "failed", "red", "red", "blue"])
    Path("out/green/b.bmp").unlink()
    save_picture(Path("in/broken.jpg"), (0, 0, 250), kind="JPEG")
    sennet(*run, "--resume")
    assert_sorted(read_tree(Path("in")), ["green", "blue", "red", "red", "blue"])


def test_sorting_by_a_detector_and_by_a_classifier_after_it(sennet, detector, classifier, mixed):
    run = [detector, "in", "--sort-into", "out", "--overwrite"]
    sennet(*run, status=4)
    assert_sorted(mixed, ["green", "failed", "empty", "red", "blue"])
    sennet(*run, "--then", classifier, "--then-set", "conf=0.4", status=4)
    assert_sorted(mixed, ["green", "failed", "empty", "red", "unsure"])


def test_sorting_replaces_no_file_of_the_users(sennet, classifier, mixed):
    own = save_picture(Path("out/green/b.bmp"), (1, 2, 3)).read_bytes()
    sennet(classifier, "in", "--sort-into", "out", "--overwrite", status=2)
    assert read_tree(Path("out")) == {"green/b.bmp": own}


def test_folders_that_do_not_suit_are_refused(sennet, finder, classifier, noise):
    matte = stages.save_red_matte("matte.onnx")
    for arguments, cause in [
        ([classifier, "--blur", "out"], "--blur needs a detector"),
        ([finder, "--cutout", "out"], "needs a matte or masks"),
        ([matte, "--sort-into", "out"], "needs a classifier or a detector"),
        ([finder, "--blur", "out", "--draw", "out/"], "separate folders"),
        ([finder, "--blur", "out", "--crops", "out/crops"], "separate folders"),
    ]:
        assert cause in sennet(*arguments, "a.png", status=2).stderr
    assert not Path("out").exists()


def test_a_class_named_empty_has_a_folder_of_its_own(sennet, noise):
    finder = stages.save_finder("finder.onnx", BOXES, names=("Empty", "b"))
    sennet(finder, "a.png", "--sort-into", "out")
    assert list(read_tree(Path("out"))) == ["Empty (class)/a.png"]


@pytest.mark.parametrize("source", ["flag", "recipe", "later stage"])
def test_blur_fails_an_image_with_more_objects_than_the_limit(sennet, finder, noise, source):
    Path("limit.json").write_text('{"sennet_recipe": 1, "max-det": 1}')
    limit = {
        "flag": ["--max-det", 1],
        "recipe": ["--recipe", "limit.json"],
        "later stage": ["--then", finder, "--then-set", "fit=stretch", "--then-set", "max-det=1"],
    }[source]
    result = sennet(finder, "a.png", *limit, "--blur", "out", "--draw", "drawn", *JSONL, status=4)
    assert "give a larger --max-det" in result.json()["error"]
    assert not list(Path().glob("*/*.png"))


def test_blur_takes_an_image_within_the_limit(sennet, finder, noise):
    sennet(finder, "a.png", "--max-det", len(BOXES), "--blur", "out")
    assert read("out/a.png")[20:140, 150:190].std() < 5


@pytest.mark.parametrize("flag", ["--draw", "--crops", "--blur", "--sort-into"])
@pytest.mark.parametrize("shard", [[], ["--shard", "0/2"]])
def test_output_inside_the_input_folder_is_no_input_to_a_later_job(sennet, finder, flag, shard):
    def inputs_of(folder):
        return [json.loads(line)["input"] for line in sennet(finder, folder, *JSONL).stdout.split()]

    save_picture(Path("in/a.png"), (9, 9, 9))
    sennet(finder, "in", flag, "in/made/out", *shard)
    written = sorted(str(path) for path in Path("in/made").rglob("*.[pj][np]g"))
    assert written and inputs_of("in") == ["in/a.png"]
    assert f"skipped {len(written)} of sennet's own" in sennet(finder, "in").stderr
    assert inputs_of("in/made/out") == inputs_of("in/made") == written

    Path(written[0]).write_bytes(Path("in/a.png").read_bytes() + b"mine")
    save_picture(Path("in/made/out/own.png"), (1, 2, 3))
    assert inputs_of("./in/") == sorted(
        f"./{name}" for name in ("in/a.png", "in/made/out/own.png", written[0])
    )


@pytest.mark.parametrize("name", ["config.json", "labels.txt", "finder.sennet.json"])
def test_results_never_replace_a_side_file_of_the_model(sennet, noise, name):
    model = stages.save_constant("finder.onnx", {"logits": [[1, 2]]})
    text = "cat\ndog\n" if name == "labels.txt" else '{"sennet_recipe": 1}'
    Path(name).write_text(text)
    assert "is an input" in sennet(model, "a.png", "-o", name, "--overwrite", status=2).stderr
    assert Path(name).read_text() == text


def test_a_refused_resume_names_the_default_precision(sennet, finder, noise):
    sennet(finder, "a.png", "-o", "found.jsonl")
    again = finder, "a.png", "-o", "found.jsonl", "--resume", "--precision"
    assert "--precision: f32, not bf16" in sennet(*again, "bf16", status=2).stderr
    sennet(*again, "f32")
