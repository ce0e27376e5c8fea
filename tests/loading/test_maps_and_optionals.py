"""Inputs and outputs that are not plain tensors: what is read, and what `--record` writes."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from support.models import make_model, node, run_onnxruntime, run_sennet, save_model
from support.node_cases import node_cases

ML = {"domain": "ai.onnx.ml"}
OPSETS = {"": 8, "ai.onnx.ml": 1}
TREES = ["yew", "ash", "oak"]


def map_type(key, value=TensorProto.FLOAT):
    return helper.make_map_type_proto(key, helper.make_tensor_type_proto(value, []))


def zipping(model, keys):
    """Gives `scores` out as the maps `loss`, as converters do."""
    is_text = isinstance(keys[0], str)
    names = {"classlabels_strings" if is_text else "classlabels_int64s": keys}
    model.graph.node.extend(
        [node("ZipMap", "scores", "z", **ML, **names), node("Identity", "z", "loss")]
    )
    maps = map_type(TensorProto.STRING if is_text else TensorProto.INT64)
    model.graph.output.append(helper.make_value_info("loss", helper.make_sequence_type_proto(maps)))
    return model


def colour_classifier(keys, activation):
    """In the form of Core ML's converter: a label, and a map of scores. The brightest band wins."""
    nodes = [
        node("ImageScaler", "image", "scaled", scale=0.01, bias=[-1.0] * 3),
        node("GlobalAveragePool", "scaled", "pooled"),
        node("Flatten", "pooled", "logits"),
        node(activation, "logits", "scores"),
        node("ArgMax", "scores", "best", axis=1),
        node("ArrayFeatureExtractor", "keys best", "classLabel", **ML),
    ]
    weights = {"keys": np.array(keys, object if isinstance(keys[0], str) else np.int64)}
    label = {"classLabel": (weights["keys"].dtype, [1, "N"])}
    return zipping(make_model(nodes, {"image": ["N", 3, 8, 8]}, label, weights, opset=OPSETS), keys)


@pytest.mark.parametrize("activation", ["Softmax", "Sigmoid"])
@pytest.mark.parametrize("keys", [TREES, [30, 10, 20], [0, 1, 2]], ids=str)
def test_an_image_classifier_names_its_classes_by_its_keys(sennet, tmp_path, keys, activation):
    model = save_model(colour_classifier(keys, activation), tmp_path / "model.onnx")
    colours = [(200, 40, 90), (10, 250, 120), (60, 30, 140)]
    for index, colour in enumerate(colours):
        Image.new("RGB", (8, 8), colour).save(tmp_path / f"{index}.png")
    records = sennet("run", model, tmp_path, "--format", "jsonl", "--batch", 2).records()
    assert [record["classes"][0]["label"] for record in records] == list(map(str, keys))

    logits = np.exp(np.array(colours[0]) / 100 - 1)
    scores = logits / (logits.sum() if activation == "Softmax" else 1 + logits)
    got = {entry["label"]: entry["score"] for entry in records[0]["classes"]}
    assert got == pytest.approx(dict(zip(map(str, keys), scores, strict=True)), abs=1e-3)


def vectorizing_classifier(keys):
    nodes = [
        node("DictVectorizer", "x", "row", **ML, string_vocabulary=["b", "c", "a"]),
        node("Softmax", "row", "scores"),
    ]
    model = zipping(make_model(nodes, {}, {}, opset=OPSETS), keys)
    model.graph.input.append(helper.make_value_info("x", map_type(TensorProto.STRING)))
    return model


def save_map(path, values):
    as_arrays = {key: np.float32(value) for key, value in values.items()}
    path.write_bytes(numpy_helper.from_dict(as_arrays, "x").SerializeToString())
    return path


def read_map(message):
    keys = [key.decode() for key in message.string_keys] or message.keys
    return dict(zip(keys, map(float, numpy_helper.to_list(message.values)), strict=True))


@pytest.mark.parametrize("keys", [TREES, [30, 10, 20]], ids=str)
def test_maps_go_in_and_out_as_onnx_writes_them(sennet, tmp_path, keys):
    model, given = vectorizing_classifier(keys), {"a": 2.0, "b": -1.0}
    path = save_model(model, tmp_path / "model.onnx")
    sennet("run", path, "-i", save_map(tmp_path / "x.pb", given), "--record", tmp_path / "case")
    fed = onnx.MapProto.FromString((tmp_path / "case/input_0.pb").read_bytes())
    assert read_map(fed) == given | {"c": 0}
    got = onnx.SequenceProto.FromString((tmp_path / "case/output_0.pb").read_bytes())
    assert got.elem_type == got.MAP

    model.graph.node.pop()  # onnxruntime has no Identity of maps
    model.graph.node[-1].output[0] = "loss"
    [want] = run_onnxruntime(model, {"x": given})["loss"]
    assert [read_map(item) for item in got.map_values] == [pytest.approx(want)]

    # onnxruntime sorts the keys.
    for change, status in (0, 0), (0.1, 1):
        maps = [{key: np.float32(score + change) for key, score in want.items()}]
        message = numpy_helper.from_list(maps, "loss")
        (tmp_path / "case/output_0.pb").write_bytes(message.SerializeToString())
        sennet("check", tmp_path / "case", "--model", path, status=status)


def test_a_key_that_the_model_lacks_is_refused(sennet, tmp_path):
    path = save_model(vectorizing_classifier(TREES), tmp_path / "model.onnx")
    result = sennet("run", path, "-i", save_map(tmp_path / "x.pb", {"d": 1}), status=None)
    assert result.status
    assert "none of the model's" in result.stderr


@pytest.mark.parametrize("cast_to", ["TO_FLOAT", "TO_INT64"])
def test_cast_map_takes_values_in_the_order_of_their_keys(sennet, tmp_path, cast_to):
    cast = node("CastMap", "x", "y", **ML, cast_to=cast_to)
    wide = np.float32 if cast_to == "TO_FLOAT" else np.int64
    model = make_model([cast], {}, {"y": (wide, [1, None])}, opset=OPSETS)
    model.graph.input.append(helper.make_value_info("x", map_type(TensorProto.INT64)))
    given = {9: 1.5, -2: 7.0, 4: -3.5}
    got = run_sennet(sennet, model, {}, tmp_path, "-i", save_map(tmp_path / "x.pb", given))
    assert got["y"].tolist() == run_onnxruntime(model, {"x": given})["y"].tolist()


def test_a_map_inside_the_graph_is_refused(sennet, tmp_path):
    model = vectorizing_classifier([30, 10, 20])
    model.graph.node.append(node("CastMap", "z", "again", **ML))
    result = sennet("info", save_model(model, tmp_path / "model.onnx"), status=3)
    assert '"again" (CastMap) uses a map inside the graph' in result.stderr


def test_recorded_containers_are_the_messages_of_the_test_suite(sennet, tmp_path):
    messages = {"optional_type": onnx.OptionalProto, "sequence_type": onnx.SequenceProto}
    kinds = set()
    for case in sorted(node_cases().iterdir()):
        graph, data = onnx.load(case / "model.onnx").graph, case / "test_data_set_0"
        files = {f"input_{index}.pb": port for index, port in enumerate(graph.input)}
        feeds = [
            text for name, port in files.items() for text in ("-i", f"{port.name}={data / name}")
        ]
        files |= {f"output_{index}.pb": port for index, port in enumerate(graph.output)}
        if not any(port.type.HasField("optional_type") for port in files.values()):
            continue
        sennet("run", case / "model.onnx", *feeds, "--record", tmp_path / case.name)
        for name, port in files.items():
            message = messages.get(port.type.WhichOneof("value"))
            if message:
                got = message.FromString((tmp_path / case.name / name).read_bytes())
                want = message.FromString((data / name).read_bytes())
                convert = (
                    numpy_helper.to_optional
                    if message is onnx.OptionalProto
                    else numpy_helper.to_list
                )
                assert got.elem_type == want.elem_type
                np.testing.assert_equal(convert(got), convert(want))
                kinds.add((message, got.elem_type))
    optional = onnx.OptionalProto
    assert kinds >= {(optional, optional.TENSOR), (optional, optional.SEQUENCE)}


@pytest.mark.parametrize(
    "held", [np.float32([1, 2]), [np.float32([1]), np.float32([2, 3])], []], ids=str
)
def test_an_optional_may_be_stored_as_its_bare_value(sennet, tmp_path, held):
    """Version 0.1 recorded them so."""
    is_sequence = isinstance(held, list)
    inner = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    inner = helper.make_sequence_type_proto(inner) if is_sequence else inner
    model = make_model([node("Identity", "x", "y")], {}, {})
    for ports, name in (model.graph.input, "x"), (model.graph.output, "y"):
        ports.append(helper.make_value_info(name, helper.make_optional_type_proto(inner)))
    path = save_model(model, tmp_path / "model.onnx")
    bare = numpy_helper.from_list(held) if is_sequence else numpy_helper.from_array(held)
    (tmp_path / "x.pb").write_bytes(bare.SerializeToString())
    sennet("run", path, "-i", tmp_path / "x.pb", "--record", tmp_path / "case")
    got = onnx.OptionalProto.FromString((tmp_path / "case/output_0.pb").read_bytes())
    np.testing.assert_equal(numpy_helper.to_optional(got), held)
    (tmp_path / "case/output_0.pb").write_bytes(bare.SerializeToString())
    path.rename(tmp_path / "case/model.onnx")
    sennet("check", tmp_path / "case")
