"""`sennet info` and `sennet ops`."""

import numpy as np

from support.models import make_model, node, save_model
from support.paths import ROOT


def info(sennet, *arguments, status=0):
    return sennet("info", *arguments, "--format", "json", status=status).json()


def write_convolution(path, shape):
    nodes = [node("Conv", "x w", "c", name="conv"), node("Relu", "c", "y")]
    weights = {"w": np.ones((16, 3, 5, 5), np.float32)}
    return save_model(make_model(nodes, {"x": shape}, "y", weights, metadata={"a": "b"}), path)


def test_ports_layers_and_steps(sennet, tmp_path):
    model = write_convolution(tmp_path / "model.onnx", ["batch", 3, 12, 12])
    report = info(sennet, model, "--dim", "batch=2")
    assert [(port["name"], port["type"], port["shape"]) for port in report["inputs"]] == [
        ("x", "float32", ["batch", 3, 12, 12])
    ]
    assert (report["opsets"], report["metadata"]) == ({"ai.onnx": 17}, {"a": "b"})
    convolution, relu = report["layers"]
    assert (convolution["name"], convolution["shape"]) == ("conv", [2, 16, 8, 8])
    assert report["parameters"] == convolution["parameters"] == 16 * 3 * 5 * 5
    assert convolution["flops"] == 2 * (2 * 16 * 8 * 8) * (3 * 5 * 5)
    assert report["flops"] == convolution["flops"] + relu["flops"]
    assert "Conv+Relu" in [step["ops"] for step in report["steps"]]


def test_steps_lists_the_rewrites_that_fired(sennet, tmp_path):
    nodes = [node("Sigmoid", "x", "s"), node("Mul", "x s", "a")]
    nodes += [node("Sigmoid", "a", "t"), node("Mul", "a t", "y")]
    model = save_model(make_model(nodes, {"x": [1, 8]}, "y"), tmp_path / "model.onnx")
    assert {"rule": "fuse gates", "count": 2} in info(sennet, model)["rewrites"]
    assert info(sennet, model, "--backend", "reference")["rewrites"] == []
    assert "fuse gates" in sennet("info", model, "--steps").stdout
    assert "fuse gates" not in sennet("info", model).stdout


def test_a_model_of_open_size_is_still_described(sennet, tmp_path):
    model = write_convolution(tmp_path / "model.onnx", ["n", 3, "h", "w"])
    assert info(sennet, model)["parameters"] == 1200
    assert info(sennet, model, "--shape", "x=1,3,6,7")["layers"][0]["shape"] == [1, 16, 2, 3]


def test_a_model_without_shapes_is_described_without_costs(sennet, tmp_path):
    model = make_model([node("Relu", "x", "y")], {"x": (np.float32, None)}, "y")
    report = info(sennet, save_model(model, tmp_path / "model.onnx"))
    assert (report["inputs"][0]["shape"], report["flops"]) == (None, None)


def test_unsupported_operators_are_listed_with_status_3(sennet, tmp_path):
    nodes = [node("Warp", "x", "a", domain="acme"), node("Weft", "a", "y", domain="acme")]
    model = make_model(nodes, {"x": [1]}, {"y": [1]}, opset={"": 17, "acme": 1})
    path = save_model(model, tmp_path / "model.onnx")
    result = sennet("info", path, "--format", "json", status=3)
    assert "acme.Warp, acme.Weft" in result.stderr
    assert [op["supported"] for op in result.json()["operators"]] == [False, False]


def test_each_setting_has_its_source_and_a_saved_recipe_gives_it_again(sennet, example, tmp_path):
    model, recipe = example / "model.onnx", tmp_path / "recipe.json"
    settings = info(sennet, model, "--conf", "0.6", "--save-recipe", recipe)["settings"]
    assert settings["conf"] == {"value": "0.6", "source": "flag"}
    assert settings["fit"] == {"value": "letterbox", "source": "Ultralytics metadata"}
    assert float(info(sennet, model, "--recipe", recipe)["settings"]["conf"]["value"]) == 0.6
    assert "--overwrite" in sennet("info", model, "--save-recipe", recipe, status=2).stderr


def test_ops_lists_each_operator_once(sennet):
    operators = sennet("ops", "--format", "json").json()["operators"]
    names = [(operator["domain"], operator["name"]) for operator in operators]
    assert {("ai.onnx", "Conv"), ("com.microsoft", "FusedConv")} <= set(names)
    assert len(set(names)) == len(names)


def test_the_operators_page_is_current(sennet):
    page = (ROOT / "docs/operators.md").read_text()
    assert page == sennet("ops", "--format", "markdown").stdout, (
        "run: build/sennet ops --format markdown > docs/operators.md"
    )


def test_an_input_is_never_replaced(sennet, tmp_path):
    model = write_convolution(tmp_path / "model.onnx", [1, 3, 8, 8])
    labels = tmp_path / "labels.json"
    labels.write_text('["cat"]')
    before = model.read_bytes(), labels.read_bytes()
    sennet("info", model, "--save-recipe", model, "--overwrite", status=2)
    sennet("info", model, "--labels", labels, "--json", labels, status=2)
    assert (model.read_bytes(), labels.read_bytes()) == before
