"""Tensors in and raw values out."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.models import make_model, node, read_tensor, save_model
from support.pictures import save_picture


def save_echo(**inputs):
    """Each input comes back as NAME_out."""
    nodes = [node("Identity", name, f"{name}_out") for name in inputs]
    model = make_model(nodes, inputs, {f"{name}_out": spec for name, spec in inputs.items()})
    return save_model(model, "echo.onnx")


def echoed(sennet, *arguments):
    outputs = sennet("echo.onnx", *arguments, "--format", "jsonl").json()["outputs"]
    return {
        name[:-4]: np.reshape(out["data"], out["shape"]).tolist() for name, out in outputs.items()
    }


def test_numbers_take_the_inputs_shape_and_type(sennet):
    save_echo(a=["n", 2], b=(np.int64, []), c=(np.bool_, [2]), d=["n", 1])
    got = echoed(
        sennet, "-i", "b=9007199254740993", "-i", "[[1,2],[3,4.5]]", "-i", "true", "-i", "7"
    )
    assert got == {"a": [[1, 2], [3, 4.5]], "b": 2**53 + 1, "c": [True, True], "d": [[7], [7]]}


def test_files_feed_by_name_and_by_order(sennet):
    save_echo(a=[2], b=(np.int32, [1]))
    np.savez("named.npz", b=[3], a=[1.0, 2.0])
    np.savez("plain.npz", [1.0, 2.0], [3])
    np.save("b.npy", [3])
    for inputs in ["named.npz"], ["plain.npz"], ["a=named.npz", "b.npy"]:
        assert echoed(sennet, *(f"--input={each}" for each in inputs)) == {"a": [1, 2], "b": [3]}


def test_filling_follows_sizes_and_the_seed(sennet):
    save_echo(a=["n", "t"], b=["n", "u"])
    got = echoed(sennet, "--fill", "ones", "--batch", 2, "--dim", "t=3", "--shape", "b=2x1")
    assert got == {"a": [[1] * 3] * 2, "b": [[1]] * 2}
    first, again, other = (echoed(sennet, "--fill", "random", "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other
    assert first["a"] != first["b"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "nothing feeds 'pixels' float32[?,3], 'count'"),
        (["-i", "pixles=1"], "did you mean 'pixels'"),
        (["-i", "pixels=1,2"], "2 numbers do not fit"),
        (["-i", "1", "-i", "0.5"], "cannot hold 0.5"),
        (["-i", "1", "-i", "1", "-i", "1"], "none is left"),
        (["-i", "pixels=1", "-i", "pixels=2"], "twice"),
        (["-i", "pixels=nowhere"], "neither a file nor numbers"),
        (["--dim", "bacth=2"], "did you mean 'batch'"),
        (["--shape", "pixels=1,4"], "[1,4], but the model takes [?,3]"),
        (["--fill", "zeros", "--shard", "0/2"], "needs images"),
    ],
)
def test_mistakes_are_named(sennet, arguments, cause):
    model = save_echo(pixels=["batch", 3], count=(np.int32, [1]))
    assert cause in sennet(model, *arguments, status=2).stderr


def test_a_shape_that_does_not_fit_shows_both(sennet):
    np.save("a.npy", np.zeros((2, 5), np.float32))
    message = sennet(save_echo(a=[1, 3]), "-i", "a.npy", status=3).stderr
    assert "[2,5]" in message
    assert "[1,3]" in message


def test_json_holds_every_value_exactly(sennet):
    values = np.random.default_rng(0).integers(0, 2**32, 2000, np.uint32).view(np.float32)
    values[:4] = np.nan, np.inf, -np.inf, -0.0
    feeds = {"a": values, "b": np.array([0.1, 1 / 3]), "c": np.array([2**64 - 1], np.uint64)}
    np.savez("in.npz", **feeds)
    text = sennet(save_echo(**feeds), "-i", "in.npz", "--format", "jsonl").stdout
    outputs = json.loads(text, parse_constant=pytest.fail)["outputs"]
    for name, want in feeds.items():
        got = np.array([want.dtype.type(value) for value in outputs[f"{name}_out"]["data"]])
        np.testing.assert_array_equal(got, want)
    Path("saved.jsonl").write_text(text)
    assert sennet("merge", "saved.jsonl", "--format", "jsonl").stdout == text


def test_several_named_pictures(sennet):
    inputs = {"left": [1, 4, 6, 3], "right": [1, 4, 6, 3]}
    model = save_model(make_model([node("Sub", "left right", "gap")], inputs, "gap"), "m.onnx")
    left, right = np.random.default_rng(0).integers(0, 256, (2, 4, 6, 3), np.uint8)
    Image.fromarray(left).save("left.png")
    Image.fromarray(right).save("right.png")
    for arguments in ["-i", "left=left.png"], ["left.png"]:
        sennet(model, *arguments, "-i", "right=right.png", "-o", "out.npz", "--overwrite")
        np.testing.assert_allclose(
            np.load("out.npz")["gap"][0], (left / 1 - right) / 255, atol=1e-6
        )
    assert "nowhere.png" in sennet(model, "left.png", "-i", "right=nowhere.png", status=4).stderr


def test_a_tensor_is_read_as_classes_on_request(sennet, classifier):
    np.save(
        "in.npy", np.eye(3, dtype=np.float32)[[2, 0], :, None, None] * np.ones((8, 8), np.float32)
    )
    assert "float32[2,3]" in sennet(classifier, "-i", "in.npy").stdout
    records = sennet(classifier, "-i", "in.npy", "--top", 1, "--format", "json").json()
    assert [record["classes"][0]["label"] for record in records] == ["blue", "red"]


def test_a_model_that_makes_pictures(sennet):
    shape = [1, 3, "h", "w"]
    model = make_model(
        [node("Sub", "one x", "y")], {"x": shape}, {"y": shape}, {"one": np.float32(1)}
    )
    run = [save_model(model, "invert.onnx"), "--task", "image", "--fit", "none"]
    save_picture(Path("in/a.bmp"), (255, 55, 0), (20, 10))
    sennet(*run, "in/a.bmp", "-o", "one.png")
    sennet(*run, "in", "-o", "all/")
    for path in "one.png", "all/a.png":
        assert Image.open(path).getcolors() == [(200, (0, 200, 255))]


def test_recorded_values_make_a_case(sennet, classifier):
    save_picture(Path("in/a.png"))
    save_picture(Path("in/b.png"), (0, 0, 255))
    sennet(classifier, "in/a.png", "--record", "one")
    assert read_tensor("one/input_0.pb")[0, :, 0, 0].tolist() == [1, 0, 0]
    sennet(classifier, "in", "--record", "case", "--batch", 2)
    assert read_tensor("case/test_data_set_1/output_0.pb").argmax() == 2
    Path("case/model.onnx").symlink_to(classifier)
    sennet("check", "case")


def test_taps_and_traces_show_the_values_inside(sennet, classifier):
    save_picture(Path("a.png"))
    record = sennet(classifier, "a.png", "--tap", "means", "--format", "jsonl").json()
    assert record["classes"][0]["label"] == "red"
    assert record["outputs"] == {"means": {"type": "float32", "shape": [1, 3], "data": [1, 0, 0]}}
    for source in ["a.png"], ["--fill", "ones"]:
        trace = sennet(classifier, *source, "--trace", "--backend", "reference").stderr
        assert " ms  Softmax" in trace
        assert "means  float32[1,3]  1 " in trace


def test_an_output_that_is_also_tapped_is_written_once(sennet):
    save_picture(Path("a.png"))
    model = save_echo(x=[1, 3, 2, 2])
    for source in ["a.png"], ["--fill", "ones"]:
        run = [model, *source, "--task", "raw", "--tap", "x_out", "--tap", "x_out"]
        assert sennet(*run, "--format", "jsonl").stdout.count('"x_out"') == 1
        sennet(*run, "-o", "out.npz", "--overwrite")
        assert np.load("out.npz").files == ["x_out"]


@pytest.mark.parametrize("options", [["--shape", "x=1,3,20,30"], ["--dim=h=20", "--dim=w=30"]])
def test_a_shape_fixes_the_size_of_a_picture(sennet, options):
    save_picture(Path("a.png"))
    sennet(save_echo(x=[1, 3, "h", "w"]), "a.png", *options, "-o", "out.npz")
    assert np.load("out.npz")["x_out"].shape == (1, 3, 20, 30)


def test_text_feeds_a_string_input(sennet):
    save_echo(a=(np.object_, ["n"]))
    assert echoed(sennet, "-i", "a=one, two") == {"a": ["one, two"]}


def test_an_npy_file_takes_one_output(sennet):
    save_echo(a=[2], b=(np.int32, [1]))
    run = ["echo.onnx", "-i", "a=1,2.5", "-i", "b=3", "-o", "out.npy"]
    assert "has 2 outputs" in sennet(*run, status=2).stderr
    sennet(*run, "--tap", "b_out")
    np.testing.assert_array_equal(np.load("out.npy"), np.int32([3]), strict=True)
    save_echo(a=[2])
    sennet("echo.onnx", "-i", "1,2.5", "-o", "only.npy")
    np.testing.assert_array_equal(np.load("only.npy"), np.float32([1, 2.5]), strict=True)


def test_csv_has_a_row_for_each_output(sennet):
    save_echo(a=[1, 2], b=(np.object_, [1]))
    text = sennet("echo.onnx", "-i", "a=1,2.5", "-i", "b==1+1", "--format", "csv").stdout
    numbers, words = csv.DictReader(text.splitlines())
    assert (numbers["output"], numbers["type"], numbers["shape"]) == ("a_out", "float32", "[1,2]")
    assert json.loads(numbers["data"]) == [1, 2.5]
    assert words["data"] == "'=1+1"
    save_echo(b=(np.object_, [2]))
    assert "--format jsonl" in sennet("echo.onnx", "-i", "b=x", "--format", "csv", status=2).stderr


def test_stored_outputs_of_every_kind_are_read_back(sennet):
    def tensor(kind, data):
        return {"type": kind, "shape": [len(data)], "data": data}

    outputs = {
        "words": tensor("string", ["a", "\N{SNOWMAN}"]),
        "flags": tensor("bool", [True, False]),
        "list": tensor("sequence", [tensor("float32", [0.5]), tensor("int64", [2**62 + 1, -1])]),
    }
    Path("stored.jsonl").write_text(json.dumps({"input": "a", "outputs": outputs}) + "\n")
    assert sennet("merge", "stored.jsonl", "--format", "jsonl").json()["outputs"] == outputs
