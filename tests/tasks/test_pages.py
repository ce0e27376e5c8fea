"""Whole pages, in a script that two tiny models can read.

A line is a bar without blue, which is all that the detector sees. Its upper half holds the letters,
"a" in red and "b" in green on yellow, and its lower half is black, which reads as neither.
"""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageDraw

from support.models import make_model, node, save_model

HEIGHT, PITCH = 8, 28
FLAGS = ["--head", "db", "--fit", "none", "--channels", "rgb", "--mean", 0, "--std", 1]


def word(number):
    return f"{number:05b}".replace("0", "a").replace("1", "b")


def draw_page(lines, size=(640, 480), angle=0):
    """Lines are (x, y, width), and each holds the word for its place in the list."""
    page = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(page)
    for number, (x, y, width) in enumerate(lines):
        draw.rectangle([x, y, x + width - 1, y + HEIGHT - 1], (255, 255, 0))
        draw.rectangle([x, y + HEIGHT // 2, x + width - 1, y + HEIGHT - 1], "black")
        for place, letter in enumerate(word(number)):
            left = x + width // 2 - 19 + 8 * place
            colour = (255, 0, 0) if letter == "a" else (0, 255, 0)
            draw.rectangle([left, y, left + 4, y + HEIGHT // 2 - 1], colour)
    return page.rotate(angle, Image.BILINEAR, expand=True, fillcolor="white")


def column(x, y, count, width=240):
    return [(x, y + PITCH * row, width - 7 * (row % 3)) for row in range(count)]


def text_of(count):
    return "\n".join(map(word, range(count)))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    weights = {"w": np.float32([0, 0, -20]).reshape(1, 3, 1, 1), "b": np.float32([10])}
    nodes = [node("Conv", ["x", "w", "b"], ["c"]), node("Sigmoid", ["c"], ["y"])]
    detector = make_model(nodes, {"x": (1, 3, "h", "w")}, {"y": (1, 1, "h", "w")}, weights)
    # Blue, green and red, from -1 to 1, to the blank, "a" and "b".
    symbols = 2000 * np.float32([[0, 0, 0], [1, -1, 1], [1, 1, -1]])
    nodes = [
        node("Gather", ["x", "row"], ["pixels"], axis=2),
        node("Transpose", ["pixels"], ["steps"], perm=[0, 2, 1]),
        node("MatMul", ["steps", "symbols"], ["logits"]),
        node("Softmax", ["logits"], ["y"], axis=2),
    ]
    weights = {"row": np.array(19), "symbols": symbols}
    reader = make_model(nodes, {"x": (1, 3, 48, "w")}, {"y": (1, "w", 3)}, weights)
    recipe = {"sennet_recipe": 1, "preset": "ppocr-rec", "labels": ["a", "b"]}
    (folder / "rec.sennet.json").write_text(json.dumps(recipe))
    return save_model(detector, folder / "det.onnx"), save_model(reader, folder / "rec.onnx")


@pytest.fixture
def ocr(sennet, models, tmp_path):
    def run(*arguments, **options):
        return sennet(models[0], *arguments, *FLAGS, "--then", models[1], cwd=tmp_path, **options)

    return run


@pytest.fixture
def read_page(ocr, tmp_path):
    def run(page):
        page.save(tmp_path / "p.png")
        return ocr("p.png", "--format", "jsonl").json()

    return run


def test_a_core_grows_as_paddle_unclips_it(sennet, models, tmp_path):
    page = draw_page([(100, 50, 200)])
    page.paste("black", (300, 90, 302, 120))  # too thin for text
    page.save(tmp_path / "p.png")
    record = sennet(models[0], tmp_path / "p.png", *FLAGS, "--format", "jsonl").json()
    (line,) = record["detections"]
    distance = 1.6 * 200 * HEIGHT / (2 * (200 + HEIGHT))
    left, top, right, bottom = 100 - distance, 50 - distance, 300 + distance, 58 + distance
    wanted = [[left, top], [right, top], [right, bottom], [left, bottom]]
    np.testing.assert_allclose(line["polygon"], wanted, atol=0.01)
    np.testing.assert_allclose(line["box"], [left, top, right, bottom], atol=0.01)


TITLE, FOOTER = [(170, 30, 300)], [(40, 440, 60)]
LAYOUTS = {
    "one column": column(40, 40, 8, 500),
    "two columns": column(40, 40, 8) + column(330, 40, 6),
    "columns out of step": column(40, 54, 7) + column(330, 40, 8),
    "title and footer": TITLE + column(40, 70, 6) + column(330, 70, 6) + FOOTER,
    "date on the right": [(500, 20, 80), *column(40, 60, 5), *column(330, 60, 5)],
    "three columns": [
        (260, 20, 120),
        *[line for x in (20, 230, 440) for line in column(x, 60, 5, 170)],
    ],
    "two sections": [
        *column(40, 30, 4),
        *column(330, 30, 4),
        (40, 150, 520),
        *column(40, 180, 4),
        *column(330, 180, 4),
    ],
    "paragraphs level": [line for x in (40, 330) for y in (30, 142) for line in column(x, y, 3)],
}


@pytest.mark.parametrize("angle", [0, 6, -11, 90, 180, 187, 270])
@pytest.mark.parametrize("name", LAYOUTS)
def test_lines_come_in_reading_order(read_page, name, angle):
    record = read_page(draw_page(LAYOUTS[name], angle=angle))
    assert record["text"] == text_of(len(LAYOUTS[name]))
    assert [line["text"] for line in record["detections"]] == record["text"].split("\n")
    start, end = np.array(record["detections"][1]["polygon"][:2])
    direction = (end - start) / np.linalg.norm(end - start)
    wanted = [np.cos(np.radians(angle)), -np.sin(np.radians(angle))]
    np.testing.assert_allclose(direction, wanted, atol=0.03)


@pytest.mark.parametrize("angle", [0, 4])
def test_a_receipt_keeps_each_price_beside_its_item(read_page, angle):
    lines = [cell for item in column(40, 40, 6) for cell in (item, (480, item[1], 50))]
    wanted = "\n".join(f"{word(2 * row)} {word(2 * row + 1)}" for row in range(6))
    assert read_page(draw_page(lines, angle=angle))["text"] == wanted


def test_a_line_in_pieces_is_one_line(read_page):
    record = read_page(draw_page([(40, 40, 200), (250, 40, 200), (40, 70, 400)]))
    assert [line["text"] for line in record["detections"]] == [word(0) + word(1), word(2)]


def test_one_line_may_run_against_the_page(read_page):
    page = draw_page(column(40, 40, 5, 500))
    page.paste(draw_page([(10, 10, 100)], (120, 28), 180), (40, 300))
    assert read_page(page)["text"] == f"{text_of(5)}\n{word(0)}"


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    draw_page(column(40, 40, 3)).save(tmp_path / "in/a.png")
    draw_page([]).save(tmp_path / "in/blank.png")
    (tmp_path / "in/broken.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    first, *others = [draw_page(column(40, 40, count), angle=90 * count) for count in (1, 2, 4)]
    first.save(tmp_path / "in/sub/fax.tif", save_all=True, append_images=others)


def texts_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.txt")}


def test_each_page_gets_a_text_file(ocr, scans, tmp_path):
    assert "broken.png" in ocr("in", "-o", "text/", "--draw", "marked", status=4).stderr
    wanted = {"a.txt": 3, "sub/fax-page001.txt": 1, "sub/fax-page002.txt": 2}
    wanted["sub/fax-page003.txt"] = 4
    wanted = {name: f"{text_of(count)}\n" for name, count in wanted.items()} | {"blank.txt": ""}
    assert texts_in(tmp_path / "text") == wanted
    assert len(list((tmp_path / "marked").rglob("*.png"))) == 5
    drawn, given = (np.asarray(Image.open(tmp_path / name / "a.png")) for name in ("marked", "in"))
    assert (drawn[:130] != given[:130]).any()
    assert (drawn[130:] == given[130:]).all()


def test_a_corrected_text_is_not_replaced(ocr, scans, tmp_path):
    ocr("in/a.png", "-o", "text/")
    (tmp_path / "text/a.txt").write_text("corrected")
    ocr("in/a.png", "-o", "text/", "--overwrite", status=2)
    assert (tmp_path / "text/a.txt").read_text() == "corrected"


def test_every_page_of_a_tiff_has_a_record(ocr, scans):
    wanted = [("in/sub/fax.tif", page, text_of(n)) for page, n in enumerate((1, 2, 4), 1)]
    for inputs in (["in/sub"], ["--list", "-"]):
        records = ocr(*inputs, "--format", "jsonl", stdin="in/sub/fax.tif\n").records()
        assert [(r["input"], r["page"], r["text"]) for r in records] == wanted
    assert ocr("in/sub/fax.tif#page=2").stdout.split("\n")[1:] == [word(0), word(1), ""]
    assert "has only 3 pages" in ocr("in/sub/fax.tif#page=4", status=4).stderr


def test_pages_are_sorted_as_images(ocr, scans, tmp_path):
    ocr("in/sub", "--sort-into", "sorted")
    assert len(list((tmp_path / "sorted/text").glob("fax-page*.jpg"))) == 3


def test_a_cut_tiff_gives_its_whole_pages_and_an_error(ocr, scans, tmp_path):
    fax = tmp_path / "in/sub/fax.tif"
    fax.write_bytes(fax.read_bytes()[: fax.stat().st_size // 2])
    first, *_, last = ocr(fax, "--format", "jsonl", status=4).records()
    assert first["text"] == word(0)
    assert "error" in last


def test_pages_are_sharded_resumed_and_merged(sennet, ocr, scans, tmp_path):
    whole = ocr("in/sub", "--format", "jsonl").stdout
    for shard in (0, 1):
        for _ in range(2):
            ocr("in/sub", "--shard", f"{shard}/2", "-o", f"{shard}.jsonl", "--resume")
    assert sennet("merge", "0.jsonl", "1.jsonl", "--format", "jsonl", cwd=tmp_path).stdout == whole
    shards = ["merge", "0.jsonl", "1.jsonl", "--format"]
    assert sennet(*shards, "hocr", cwd=tmp_path).stdout == ocr("in/sub", "--format", "hocr").stdout
    filtered = sennet(*shards, "jsonl", "--conf", 0.5, cwd=tmp_path).records()
    assert [record["text"] for record in filtered] == [text_of(count) for count in (1, 2, 4)]
    emptied = sennet(*shards, "jsonl", "--conf", 2, cwd=tmp_path).records()
    assert [record["text"] for record in emptied] == ["", "", ""]


def test_hocr_is_xml_with_a_box_for_each_line(ocr, tmp_path):
    draw_page(column(40, 40, 3)).save(tmp_path / 'a<"&.png')
    ocr('a<"&.png', "-o", "out.hocr")
    (page,) = ElementTree.parse(tmp_path / "out.hocr").iterfind(".//*[@class='ocr_page']")
    assert page.get("title").startswith('image "a<\\"&.png"; bbox 0 0 640 480')
    assert [line.text for line in page] == text_of(3).split("\n")
    assert page[0].get("title").startswith("bbox 33 33 287 55;")


def test_hocr_needs_text(sennet, models, scans, tmp_path):
    done = sennet(models[0], tmp_path / "in/a.png", *FLAGS, "--format", "hocr", status=2)
    assert "--then" in done.stderr


def test_blur_leaves_no_line_in_view_for_being_unreadable(sennet, ocr, models, tmp_path):
    page = draw_page(column(40, 40, 3))
    page.paste("yellow", (40, 300, 240, 300 + HEIGHT))  # a line without letters
    page.save(tmp_path / "p.png")
    assert len(ocr("p.png", "--format", "jsonl").json()["detections"]) == 3
    assert "cannot read" in ocr("p.png", "--blur", "out", status=2).stderr
    assert not (tmp_path / "out").exists()
    sennet(models[0], "p.png", *FLAGS, "--blur", "out", cwd=tmp_path)
    assert np.asarray(Image.open(tmp_path / "out/p.png"))[300 : 300 + HEIGHT, 40:240].min() > 100


def test_a_recogniser_given_a_page_says_what_to_do(sennet, models, tmp_path):
    draw_page(column(40, 40, 12, 500)).save(tmp_path / "page.png")
    assert "--then" in sennet(models[1], tmp_path / "page.png", status=3).stderr
    draw_page([(10, 6, 100)], (120, 20)).resize((1200, 200)).save(tmp_path / "line.png")
    assert word(0) in sennet(models[1], tmp_path / "line.png").stdout


@pytest.mark.parametrize("flags", [[], ["--preset", "ppocr-det"]])
def test_paddles_own_models_read_a_photographed_page(sennet, shared, flags):
    detector, reader = (shared / f"models/ppocr-{name}/model.onnx" for name in ("v3-det", "v2-rec"))
    page = shared / "images/page.png"
    text = sennet(detector, page, *flags, "--then", reader, "--format", "jsonl").json()["text"]
    places = [text.index(part) for part in ("segmentation", "determine", "either", "histogram")]
    assert places == sorted(places)
