"""`sennet eval` on classes: folders, CSV files, and how class names pair up."""

import json

import pytest
from PIL import Image

from support.gates import PLAIN_PIXELS, write_colour, write_colour_model
from support.models import make_model, node, save_model

# The file, its true colour and its label. One red is labelled blue.
PICTURES = [
    ("a 1.png", "red", "red"),
    ("b.png", "red", "red"),
    ("c.png", "green", "green"),
    ("d.png", "blue", "blue"),
    ("e.png", "red", "blue"),
]


@pytest.fixture
def evaluate(sennet, tmp_path):
    def run(dataset, *options, status=0, **model):
        path = write_colour_model(tmp_path / "colours.onnx", **model)
        arguments = path, dataset, *PLAIN_PIXELS, "--format", "json", *options
        return sennet("eval", *arguments, status=status)

    return run


def write_folders(root, rename=str):
    for name, colour, label in PICTURES:
        write_colour(root / rename(label) / name, colour)
    return root


def write_csv(folder, text, encoding="utf-8"):
    for name, colour, _ in PICTURES:
        write_colour(folder / "images" / name, colour)
    (folder / "labels.csv").write_bytes(text.encode(encoding))
    return folder / "labels.csv"


def rows(pattern):
    numbers = {"red": 0, "green": 1, "blue": 2}
    return "".join(
        pattern.format(file=name, stem=name[:-4], label=label, number=numbers[label], row=row)
        for row, (name, _, label) in enumerate(PICTURES)
    )


def test_a_folder_for_each_class(evaluate, tmp_path):
    report = evaluate(write_folders(tmp_path / "set")).json()
    assert (report["images"], report["top1"], report["top5"]) == (5, 0.8, 1)
    assert [row.pop("label") for row in report["classes"]] == ["blue", "green", "red"]
    assert report["classes"] == [
        {"name": "blue", "images": 2, "top1": 0.5, "top5": 1, "precision": 1},
        {"name": "green", "images": 1, "top1": 1, "top5": 1, "precision": 1},
        {"name": "red", "images": 2, "top1": 1, "top5": 1, "precision": pytest.approx(2 / 3)},
    ]


def test_a_mark_in_percent_is_met_by_that_very_figure(evaluate, tmp_path):
    # 7 of 125 are right, and in floating point 5.6 / 100 is not 7 / 125.
    for index in range(125):
        write_colour(tmp_path / f"set/red/{index}.png", "red" if index < 7 else "blue")
    evaluate(tmp_path / "set", "--min", "top1=5.6%", "--max", "top1=5.6%")


def test_alpha_reaches_a_model_with_four_channels(sennet, tmp_path):
    nodes = [node("GlobalAveragePool", "x", "mean"), node("Flatten", "mean", "logits")]
    metadata = {"names": "['red', 'green', 'blue', 'alpha']"}
    model = make_model(nodes, {"x": [1, 4, 8, 8]}, "logits", metadata=metadata)
    path = save_model(model, tmp_path / "model.onnx")
    (tmp_path / "set/red").mkdir(parents=True)
    Image.new("RGBA", (8, 8), (200, 0, 0, 50)).save(tmp_path / "set/red/a.png")
    sennet("eval", path, tmp_path / "set", *PLAIN_PIXELS, "--min", "top1=1")


def test_a_folder_of_splits_uses_val(evaluate, tmp_path):
    write_folders(tmp_path / "set/val")
    write_colour(tmp_path / "set/train/red/x.png", "blue")
    assert evaluate(tmp_path / "set").json()["top1"] == 0.8
    assert evaluate(tmp_path / "set", "--split", "train").json()["top1"] == 0


@pytest.mark.parametrize(
    ("names", "rename"),
    [
        (["dark red", "dark green", "dark blue"], lambda label: f"Dark_{label}"),
        (["röd", "grön", "blå"], {"red": "ro\u0308d", "green": "GRÖN", "blue": "ｂｌå."}.get),
        (["red, crimson", "green, lime", "blue, navy"], str),
        (["x", "y", "z"], {"red": "0", "green": "1", "blue": "02"}.get),
        (None, {"red": "a", "green": "b", "blue": "c"}.get),
        (
            ["n00000007 red", "n00000003 green", "n00000005 blue"],
            {"red": "n00000007", "green": "n00000003", "blue": "n00000005"}.get,
        ),
    ],
    ids=["spelling", "unicode", "synonyms", "numbers", "order", "synsets"],
)
def test_class_names_pair_up(evaluate, tmp_path, names, rename):
    assert evaluate(write_folders(tmp_path / "set", rename), names=names).json()["top1"] == 0.8


def test_a_class_that_the_model_lacks_counts_as_missed(evaluate, tmp_path):
    result = evaluate(write_folders(tmp_path / "set"), names=["red", "lime", "blue"])
    assert result.json()["top1"] == 0.6
    assert '"green"' in result.stderr


def test_comparing_nothing_fails(evaluate, tmp_path):
    (tmp_path / "empty").mkdir()
    evaluate(tmp_path / "empty", status=1)
    evaluate(write_csv(tmp_path, "file,label\n"), status=1)
    result = evaluate(write_folders(tmp_path / "set"), names=["cat", "dog", "eel"], status=1)
    assert "--labels" in result.stderr


def test_a_bad_picture_counts_as_missed(evaluate, tmp_path):
    dataset = write_folders(tmp_path / "set")
    (dataset / "red/b.png").write_text("not a picture")
    assert evaluate(dataset, status=4).json()["top1"] == 0.6
    evaluate(dataset, "--min", "top-1=0.7", status=1)


def test_nan_scores_are_never_right(evaluate, tmp_path):
    evaluate(write_folders(tmp_path / "set"), gains=[float("nan")] * 3, status=1)


SPELLINGS = {
    "header": "file,label\n" + rows("{file},{label}\n"),
    "no header": rows("{file},{label}\n"),
    "label first": "Class;File Name\r\n" + rows("{label};{file}\r\n"),
    "tabs and quotes": rows('"{file}"\t"{label}"\n'),
    "padded": " file , label \n" + rows(" {file} , {label}\u00a0\n\n"),
    "spaces": rows("{file} {number}\n"),
    "title": "Validation set,\n,\nfile,label\n" + rows("{file},{label},,\n") + ",\n",
    "excel hint": "sep=;\nfile;label\n" + rows("{file};{label}\n"),
    "pandas": ",picture,colour\n" + rows("{row},{file},{number}.0\n"),
    "savetxt": rows("{file},{number:e}\n") + "Total,5\n",
    "more columns": "id,source,path,label\n" + rows("{row},web,images/{file},{label}\n"),
    "bare ids": "id,breed\n" + rows("{stem},{label}\n"),
    "windows paths": rows("C:\\data\\images\\{file},{label}\r"),
    "joined twice": 2 * ("file,label\n" + rows("{file},{label}\n")),
    "mixed case": rows("{file},{label}\n").replace("red", "Red", 1),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_csv_as_people_save_it(evaluate, tmp_path, spelling):
    report = evaluate(write_csv(tmp_path, SPELLINGS[spelling])).json()
    assert (report["images"], report["top1"], len(report["classes"])) == (5, 0.8, 3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_csv_with_a_byte_order_mark(evaluate, tmp_path, encoding):
    assert evaluate(write_csv(tmp_path, SPELLINGS["no header"], encoding)).json()["top1"] == 0.8


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("b.png,red,0\n", "could be the label"),
        ("b.png,red\nc.png,\n", "line 2 has no label"),
        ("b.png,red\nb.png,blue\n", "line 2 labels b.png"),
        ('b.png,red\nc.png,"green\n', "line 2 opens a quote"),
        ("red,green\n", "no column holds names of images"),
    ],
)
def test_a_doubtful_csv_is_refused_with_the_cause(evaluate, tmp_path, text, message):
    assert message in evaluate(write_csv(tmp_path, text), status=3).stderr


def test_stored_results_pair_with_pictures_by_the_ends_of_their_paths(sennet, tmp_path):
    ranking = [f"class{index}" for index in range(6)]
    classes = [
        {"class": i, "label": name, "score": 0.5 / (i + 1)} for i, name in enumerate(ranking)
    ]
    records = []
    for truth in "class0", "class4", "class5", "class1":
        write_colour(tmp_path / "set" / truth / "same.png", "red")
        records.append({"input": f"/moved/{truth}/same.png", "classes": classes})
    (tmp_path / "found.jsonl").write_text("\n".join(map(json.dumps, records[:3])))
    result = sennet("eval", tmp_path / "found.jsonl", tmp_path / "set", "--format", "json")
    assert (result.json()["top1"], result.json()["top5"]) == (0.25, 0.5)
    assert "1 of 4 images have no result" in result.stderr


def write_splits(root):
    """The same file name in two splits, for pictures of different colours."""
    write_colour(root / "train" / "1.png", "red")
    write_colour(root / "val" / "1.png", "green")
    return root


def test_a_whole_path_beats_the_folder_that_the_csv_is_named_after(evaluate, tmp_path):
    listing = write_splits(tmp_path / "set") / "val.csv"
    listing.write_text("file,label\ntrain/1.png,red\n")
    assert evaluate(listing).json()["top1"] == 1


def test_a_result_for_another_file_of_the_same_name_is_left_out(sennet, tmp_path):
    root = write_splits(tmp_path / "set")
    write_colour(tmp_path / "copy" / "1.png", "green")
    (root / "labels.csv").write_text("file,label\nval/1.png,green\n")

    def score(*answers, status=0):
        records = [
            {"input": str(tmp_path / path), "classes": [{"class": 0, "label": label, "score": 1}]}
            for path, label in answers
        ]
        (tmp_path / "found.jsonl").write_text("\n".join(map(json.dumps, records)))
        arguments = tmp_path / "found.jsonl", root / "labels.csv", "--format", "json"
        return sennet("eval", *arguments, status=status)

    both = score(("set/train/1.png", "red"), ("set/val/1.png", "green"))
    assert both.json()["top1"] == 1
    assert "1 of 2 results are for images that the dataset lacks" in both.stderr
    assert score(("copy/1.png", "green")).json()["top1"] == 1
    assert "none of its 1 results" in score(("set/train/1.png", "green"), status=1).stderr
