"""Label files as people have them."""

import json

import numpy as np
import pytest
from google.protobuf import text_encoding

from tasks.synthetic import constant_model, write_photo

NAMES = ["traffic light", "tench, Tinca tinca", "jack-o'-lantern", "no", "Möwe 鷗"]
LINES = "\n".join(NAMES) + "\n"
NUMBERED = dict(enumerate(NAMES))


def lines(pattern, first=0):
    return "".join(pattern.format(i + first, name) + "\n" for i, name in NUMBERED.items())


FORMS = {
    "lines": LINES,
    "no last line break": LINES.rstrip(),
    "BOM and CRLF": "\ufeff" + LINES.replace("\n", "\r\n"),
    "CR": LINES.replace("\n", "\r"),
    "UTF-16": LINES.encode("utf-16"),
    "empty lines": "\n" + LINES.replace("\n", "\n\n"),
    "spaces": lines("  {1} \t"),
    "quoted": lines('"{1}"'),
    "comment": "# my classes\n" + LINES,
    "title": "Label\n" + LINES,
    "background": "__background__\n" + LINES,
    "synsets": lines("n0144076{} {}"),
    "synsets with tabs": lines("n0144076{}\t{}"),
    "numbers": lines("{} {}"),
    "numbers and colons": lines("{}: {}"),
    "numbers from 1": lines("{}: {}", first=1),
    "CSV": "id,name\n" + lines('{},"{}"'),
    "CSV with a title": "Birds;;\n\nName;Colour;Class ID\n" + lines("{1};red;{0}") + ";;\n",
    "CSV with a long cell": "id,name,note\n" + lines('{},"{}","a ""b""\nc"'),
    "CSV without titles": lines('{},"{}"'),
    "one line": ";".join(NAMES),
    "JSON list": json.dumps(NAMES, indent=1),
    "JSON map": json.dumps(dict(reversed(NUMBERED.items()))),
    "JSON pairs": json.dumps({i: [f"n0144076{i}", name] for i, name in NUMBERED.items()}),
    "JSON by name": json.dumps({name: i for i, name in NUMBERED.items()}),
    "config.json": json.dumps({"model_type": "vit", "id2label": NUMBERED}),
    "COCO": json.dumps({"categories": [{"id": 2 * i + 1, "name": n} for i, n in NUMBERED.items()]}),
    "Python dict": repr(NUMBERED).replace(", 2", ",\n 2"),
    "Python escapes": ascii(NAMES),
    "YAML map": "path: ../data\nnames:  # five\n" + lines("  {}: {}") + "download: |\n  x: 1\n",
    "YAML with tabs": "names:\n" + lines("\t{}:\xa0{}"),
    "pasted from a page": f"```json\n// five\n{json.dumps(NUMBERED | {'remark': 'new'})}\n```\n",
    "name, then number": "".join(reversed(lines('"{1}",{0}').splitlines(True))),
    "name, colon and number": "".join(reversed(lines("{1}: {0}", first=1).splitlines(True))),
    "name, space and number": "".join(reversed(lines("{1} {0}").splitlines(True))),
    "ordinals": lines("{}. {}", first=1),
    "numbers and dashes": lines("{} - {}"),
    "lines of a list": lines("{1!r},"),
    "a sheet's first column": lines("{1};;"),
    "Python assignment": "CLASSES = (\n" + lines("    {1!r},") + ")\n",
    "YAML by name": "names:\n" + "".join(reversed(lines("  {1}: {0}").splitlines(True))),
    "label2id": json.dumps({"label2id": {name: i for i, name in NUMBERED.items()}}),
    "numbers under a title for names": "label;class\n" + lines("{};{}"),
    "numbers last": "class;label\n" + "".join(reversed(lines("{1};{0}").splitlines(True))),
    "numbers with gaps": "".join(f"{3 * i + 1}: {name}\n" for i, name in NUMBERED.items()),
    "background last": LINES + "background\n",
    "Python lines": "".join(f"{i}: {name!a},\n" for i, name in NUMBERED.items()),
    "YAML list": "nc: 5\nnames:\n" + lines("- {1}"),
    "YAML flow": f"train: a\nval: b\nnames: {NAMES}\n",
    "label map": lines('item {{\n  name: "/m/0"\n  id: {}\n  display_name: "{}"\n}}', first=1),
}


@pytest.fixture
def run_with(sennet, tmp_path):
    """Lists every class of a model in order, with labels from this content."""

    def run(content, classes=5, status=0):
        outputs = {"out": -np.arange(float(classes))[None] / 100}
        model = constant_model(tmp_path / "model.onnx", outputs)
        path = tmp_path / "names"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        flags = ["--labels", path, "--top", classes, "--format", "jsonl"]
        return sennet(model, write_photo(tmp_path / "photo.png"), *flags, status=status)

    return run


def labels_of(result):
    return [item["label"] for item in result.records()[0]["classes"]]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_names(run_with, form):
    assert labels_of(run_with(FORMS[form])) == NAMES


@pytest.mark.parametrize(
    "names",
    [
        ["20 km/h", "30 km/h", "50 km/h"],
        ["0 degrees", "90 degrees", "180 degrees"],
        ["1 euro", "2 euro"],
        ["7", "3", "7"],
        ["1:1", "4:3", "16:9"],
        ["1:1", "4:3", "3:2", "other"],
        ["1:1 square", "2.39:1 cinema", "4:3 standard"],
        ["01:00", "12:30"],
        ["grade 2", "grade 1", "grade 3"],
        ["level 0", "level 1", "other 2"],
        ["0 - 9", "10 - 19", "20 - 29"],
        ["name", "class", "label"],
        ["[blank]", "a", "b"],
        ["n01440764", "n01443537"],
        list('{["#,;:-abcdef '),
    ],
)
def test_names_that_look_like_syntax_stay_names(run_with, names):
    assert labels_of(run_with("\n".join(names) + "\n", len(names))) == names


@pytest.mark.parametrize(
    "content",
    [
        "cat\n\ndog\n",
        "# mine\n'cat'\n\n'dog'\n\n",
        "name\ncat\n\ndog\n",
        "n01440764 cat\n\nn01440765 dog\n",
        "tag,name,count\n91,cat,5\n,,\n7,dog,3\n",
        "tag,name,count\n91,cat,5\n8,,1\n7,dog,3\nTotal,,9\n",
        "tag;name\r\n91;cat\r\n\r\n7;dog\r\n;\r\n;\r\n",
        'tag\tname\n91\tcat\n""\t""\n7\tdog\n',
    ],
)
def test_an_empty_row_keeps_its_place_if_the_count_says_so(run_with, content):
    assert labels_of(run_with(content, 3)) == ["cat", "1", "dog"]
    assert labels_of(run_with(content, 2)) == ["cat", "dog"]


SORTED_AS_TEXT = sorted(map(str, range(12)))


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({name: index for index, name in enumerate(SORTED_AS_TEXT)}),
        repr({name: index for index, name in enumerate(SORTED_AS_TEXT)}),
        json.dumps(dict(enumerate(SORTED_AS_TEXT))),
        repr(dict(enumerate(map(int, SORTED_AS_TEXT)))),
        json.dumps({"id2label": dict(enumerate(map(int, SORTED_AS_TEXT)))}),
        "names:\n" + "".join(f"  '{name}': {index}\n" for index, name in enumerate(SORTED_AS_TEXT)),
        "names:\n" + "".join(f"  {index}: {name}\n" for index, name in enumerate(SORTED_AS_TEXT)),
    ],
    ids=lambda content: content[:24],
)
def test_a_map_of_numbers_is_read_in_its_direction(run_with, content):
    assert labels_of(run_with(content, 12)) == SORTED_AS_TEXT


@pytest.mark.parametrize(
    "content",
    ['{"0": 20, "1": 50}', '{"50": 1, "20": 0}', '{"50": "1", "20": "0"}', "50,1\n20,0\n"],
)
def test_the_side_that_counts_the_classes_holds_their_numbers(run_with, content):
    assert labels_of(run_with(content, 2)) == ["20", "50"]


ESCAPED = ["café", "猫\tb", 'say "hi"', "back\\slash", "it's 😀", "{"]


@pytest.mark.parametrize("opening", ["item {", "item: {", "item <"])
def test_a_label_map_as_protocol_buffers_write_it(run_with, opening):
    closing = ">" if "<" in opening else "}"
    items = [
        f'{opening} id: {index + 1} name: "{text_encoding.CEscape(name.encode(), False)}" {closing}'
        for index, name in enumerate(ESCAPED)
    ]
    assert labels_of(run_with("\n".join(items), len(ESCAPED))) == ESCAPED


@pytest.mark.parametrize(
    "content",
    [
        r"""item { id: 0 name: "caf\xc3" '\xa9' } item { id: 1 name: '\U0001f600\u732b' }""",
        r"[u'caf\351', '\ud83d\ude00\u732b']",
        repr(["café".encode(), "😀猫".encode()]),
        "\n".join(map(json.dumps, ["café", "😀猫"])),
    ],
)
def test_other_escapes(run_with, content):
    assert labels_of(run_with(content, 2)) == ["café", "😀猫"]


@pytest.mark.parametrize("classes", [2, 4, 6, 7])
def test_a_count_that_does_not_fit_is_refused(run_with, classes):
    message = run_with(LINES + "\n", classes, status=2).stderr
    assert f"has 5 labels, but the model has {classes} classes" in message


def test_gaps_are_not_closed_when_rows_and_numbers_differ_in_order(run_with):
    assert "--labels" in run_with("id,name\n91,cat\n7,dog\n", 2, status=2).stderr


def test_labels_that_do_not_fit_are_used_only_on_request(read, names, tmp_path):
    outputs = {"out": [[3.0, 2, 1]]}

    def labels(*flags):
        return [item["label"] for item in read(outputs, *flags)["classes"]]

    assert labels(names("a", "b"), "--loose-labels") == ["a", "b", "2"]
    (tmp_path / "model.sennet.json").write_text('{"sennet_recipe": 1, "labels": ["a", "b"]}')
    assert labels() == ["0", "1", "2"]
    assert labels("--loose-labels") == ["a", "b", "2"]


def test_final_rows_take_their_count_from_the_metadata(sennet, tmp_path):
    metadata = {"task": "detect", "names": "{0: 'a', 1: 'b'}"}
    outputs = {"output0": np.zeros((1, 300, 6))}
    model = constant_model(tmp_path / "model.onnx", outputs, metadata=metadata)
    (tmp_path / "names.txt").write_text(LINES)
    flags = ["--labels", tmp_path / "names.txt"]
    result = sennet(model, write_photo(tmp_path / "photo.png"), *flags, status=2)
    assert "has 5 labels, but the model has 2 classes" in result.stderr


def test_imagenet_names_fit_a_model_with_a_background(run_with):
    result = run_with("".join(f"kind {index}\n" for index in range(1000)), 1001)
    assert labels_of(result)[:2] == ["background", "kind 0"]
    assert "1001" in result.stderr


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "no labels"),
        ('["cat", "dog"', "not valid JSON"),
        ("0: cat\n0: dog\n", "named twice"),
        ('{"99999999": "cat"}', "class numbers"),
        ("names: [cat, [dog]]", "line 1"),
        ("names: " + "[" * 5000, "--max-depth"),
        ('item { id: 1 name: "a" }\nitem { id: 2 name: "caf\\351" }', "line 2"),
        ('item { id: 1 name: "a\\0" }', "escapes"),
        ("a,3\nb,2\nc,n/a\nd,0\n", "line 3 lacks"),
        ("<!DOCTYPE html>\n<html>", "web page"),
        ("cat\nMöwe\n".encode("cp1252"), "line 2 is not UTF-8"),
        (b"\x08\x07\x00\x01", "not UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_with_its_fault(run_with, content, complaint):
    message = run_with(content, status=2).stderr
    assert "names" in message
    assert complaint in message
