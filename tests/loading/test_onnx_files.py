"""What loads as an ONNX model, what gets a warning, and what is refused."""

import csv
import resource

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from support import paths
from support.models import assert_close, make_model, node, run_sennet, save_model
from support.onnx_samples import SAMPLES, X, call, function, subgraph, with_functions

WEIGHTS = np.linspace(0, 1, 5000, dtype=np.float32)


def adder(**options):
    return make_model(
        [node("Add", "x w", "y")], {"x": [1]}, {"y": [5000]}, {"w": WEIGHTS}, **options
    )


def run(sennet, model, folder, *options):
    return run_sennet(sennet, model, {}, folder, "--fill", "zeros", *options)


def message_for(sennet, model, folder, *options, status=3):
    if isinstance(model, onnx.ModelProto):
        (folder / "model.onnx").write_bytes(model.SerializeToString())
        model = folder / "model.onnx"
    return sennet("run", model, "--fill", "zeros", *options, status=status).stderr


def holding(tensor):
    """A model whose one output is `tensor` as float32."""
    model = make_model([node("Cast", "w", "y", to=TensorProto.FLOAT)], {}, {"y": [None]}, opset=25)
    is_sparse = isinstance(tensor, onnx.SparseTensorProto)
    (model.graph.sparse_initializer if is_sparse else model.graph.initializer).append(tensor)
    return model


# ---- Ways of storing a tensor ----


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("FLOAT", [0.5, -2]),
        ("DOUBLE", [0.5, -2]),
        ("FLOAT16", [0.5, -2]),
        ("BFLOAT16", [0.5, -2]),
        ("FLOAT8E4M3FN", [0.5, -2]),
        ("FLOAT4E2M1", [0.5, -2, 6]),
        ("INT8", [-128, 127]),
        ("UINT16", [0, 65535]),
        ("INT64", [-(2**40), 3]),
        ("UINT32", [2**31, 1]),
        ("UINT64", [2**63, 1]),
        ("BOOL", [1, 0]),
        ("INT4", [-8, 7, -1]),
        ("UINT4", [15, 0, 9]),
        ("INT2", [-2, 1, 0, -1, 1]),
        ("UINT2", [3, 1, 0, 2, 3]),
    ],
)
def test_typed_fields(sennet, tmp_path, kind, values):
    tensor = helper.make_tensor("w", getattr(TensorProto, kind), [len(values)], values)
    assert_close(run(sennet, holding(tensor), tmp_path)["y"], np.float32(values), 0)


@pytest.mark.parametrize(("shape", "indices"), [([2], [1, 5]), ([2, 2], [0, 1, 1, 2])])
def test_sparse_initializers(sennet, tmp_path, shape, indices):
    values = helper.make_tensor("w", TensorProto.FLOAT, [2], [7, 8])
    places = helper.make_tensor("", TensorProto.INT64, shape, indices)
    model = holding(helper.make_sparse_tensor(values, places, [2, 3]))
    model.graph.output[0].type.tensor_type.ClearField("shape")
    assert_close(run(sennet, model, tmp_path)["y"], np.float32([[0, 7, 0], [0, 0, 8]]))
    model.graph.sparse_initializer[0].indices.int64_data[-1] = 6
    assert "outside" in message_for(sennet, model, tmp_path)


# ---- External data ----


def save_external(folder, location="weights.bin", **entries):
    model = adder()
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def test_external_data_at_an_odd_offset(sennet, tmp_path):
    (tmp_path / "weights.bin").write_bytes(b"abc" + WEIGHTS.tobytes() + b"more")
    assert_close(run(sennet, save_external(tmp_path, offset=3), tmp_path)["y"], WEIGHTS)


def test_external_data_behind_links_as_in_a_hugging_face_cache(sennet, tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "main"
    save_external(blobs).rename(blobs / "aaaa")
    (blobs / "bbbb").write_bytes(WEIGHTS.tobytes())
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../blobs/aaaa")
    (snapshot / "weights.bin").symlink_to("../../blobs/bbbb")
    assert_close(run(sennet, snapshot / "model.onnx", tmp_path)["y"], WEIGHTS)


def test_external_data_beside_the_target_of_a_linked_model(sennet, tmp_path):
    (tmp_path / "latest.onnx").symlink_to(save_external(tmp_path / "v2"))
    (tmp_path / "v2" / "weights.bin").write_bytes(WEIGHTS.tobytes())
    assert_close(run(sennet, tmp_path / "latest.onnx", tmp_path)["y"], WEIGHTS)


@pytest.mark.parametrize("location", ["../model-2/w.bin", "{}/model-2/w.bin", "link.bin"])
def test_external_data_outside_the_folder_is_refused(sennet, tmp_path, location):
    model = save_external(tmp_path / "model", location.format(tmp_path))
    (tmp_path / "model-2").mkdir()
    (tmp_path / "model-2" / "w.bin").write_bytes(WEIGHTS.tobytes())
    (tmp_path / "model" / "link.bin").symlink_to("../model-2/w.bin")
    assert "outside the model's folder" in message_for(sennet, model, tmp_path)


@pytest.mark.parametrize(
    ("content", "entries", "words"),
    [
        (None, {}, "No such file"),
        (b"short", {}, "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\n", {}, "Git LFS"),
        (bytes(20000), {"offset": 2**64 - 1}, "truncated"),
        (bytes(20000), {"offset": -4}, "no number of bytes"),
        (bytes(20000), {"length": 8}, "needs 20000"),
    ],
    ids=["missing", "short", "lfs", "far", "negative", "length"],
)
def test_bad_external_data_names_the_file(sennet, tmp_path, content, entries, words):
    if content:
        (tmp_path / "weights.bin").write_bytes(content)
    message = message_for(sennet, save_external(tmp_path, **entries), tmp_path)
    assert "weights.bin" in message
    assert words in message


# ---- Untidy exports ----


@pytest.mark.parametrize("name", ["loop_ends_by_count", "functions", "convolution"])
def test_nodes_may_come_in_any_order(sennet, tmp_path, name):
    model, feeds = SAMPLES[name]
    backwards = onnx.ModelProto.FromString(model.SerializeToString())
    backwards.graph.node.reverse()
    for attribute in backwards.graph.node[0].attribute:
        if attribute.HasField("g"):
            attribute.g.node.reverse()
    want = run_sennet(sennet, model, feeds, tmp_path)
    assert_close(run_sennet(sennet, backwards, feeds, tmp_path), want, 0)


def test_untidy_files_run_with_warnings(sennet, tmp_path):
    model = adder()
    model.ir_version = 99
    model.graph.output.append(helper.make_empty_tensor_value_info("ghost"))
    message = message_for(sennet, model, tmp_path, status=0)
    for words in "IR version is 99", 'output "ghost"':
        assert words in message


def test_imports_that_no_node_uses_are_ignored(sennet, tmp_path):
    """onnxruntime's quantiser and optimiser import every domain that they know."""
    unused = {"com.microsoft.nchwc": 1, "ai.onnx.ml": 99, "com.microsoft": 99, "com.example": 1}
    model = adder(opset={"ai.onnx": 17, **unused})
    assert "warning" not in message_for(sennet, model, tmp_path, status=0)
    assert "warning" not in sennet("info", tmp_path / "model.onnx").stderr


def test_a_newer_opset_needs_a_flag(sennet, tmp_path):
    model = adder()
    model.opset_import[0].version = 99
    assert "--try-newer-opset" in message_for(sennet, model, tmp_path)
    assert_close(run(sennet, model, tmp_path, "--try-newer-opset")["y"], WEIGHTS)


def test_every_missing_operator_is_listed(sennet, tmp_path):
    branch = subgraph([node("Hidden", "x", "h")], "", "h")
    nodes = [
        node("Frobnicate", "x", "a"),
        node("If", "a", "b", then_branch=branch, else_branch=branch),
        node("Mish", "b", "y"),
    ]
    message = message_for(sennet, make_model(nodes, {"x": X}, {"y": X}, opset=17), tmp_path)
    for words in "Frobnicate", "Hidden", "Mish from opset 18":
        assert words in message


# ---- Refusals ----


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([node("Neg", "y", "a"), node("Neg", "a", "y")], "cycle"),
        ([node("Neg", "gone", "y")], '"gone"'),
        ([node("Neg", "x", "y"), node("Abs", "x", "y")], "defined twice"),
        ([node("Neg", "x", "z")], 'no node produces its output "y"'),
        ([node("Add", "x", "y")], "needs at least 2"),
        ([node("Constant", "", "y")], "no value"),
    ],
)
def test_broken_graphs(sennet, tmp_path, nodes, words):
    assert words in message_for(sennet, make_model(nodes, {"x": X}, {"y": X}), tmp_path)


def chain_of_functions(depth, calls):
    functions = [function("F0", "v0", "y", [node("Neg", "v0", "y")])]
    for level in range(1, depth):
        body = [call(f"F{level - 1}", f"v{i}", f"v{i + 1}") for i in range(calls)]
        functions.append(function(f"F{level}", "v0", f"v{calls}", body))
    return with_functions([call(f"F{depth - 1}", "x", "y")], functions)


def test_limits_name_their_flags(sennet, tmp_path):
    assert "--max-nodes" in message_for(sennet, chain_of_functions(40, 10), tmp_path)
    assert "--max-nesting" in message_for(sennet, chain_of_functions(100, 1), tmp_path)
    message_for(sennet, chain_of_functions(100, 1), tmp_path, "--max-nesting", 100, status=0)
    assert "--max-tensor-size" in message_for(sennet, adder(), tmp_path, "--max-tensor-size", "1K")


def nested_ifs(depth):
    """Protobuf's own writer would refuse this depth, so the levels are joined as bytes."""

    def field(number, payload):
        size = len(payload)
        groups = [size >> shift & 0x7F for shift in range(0, 28, 7)]
        return bytes([number << 3 | 2, *(group | 0x80 for group in groups), 0]) + payload

    leaf = subgraph([node("Neg", "x", "y")], "", "y")
    choice = node("If", "go", "y", else_branch=leaf).SerializeToString()
    branch = onnx.AttributeProto(name="then_branch", type="GRAPH").SerializeToString()
    graph = leaf.SerializeToString()
    for _ in range(depth):
        graph = field(1, choice + field(5, branch + field(6, graph)))
        graph += subgraph([], "", "y").SerializeToString()
    model = make_model([], {"x": X, "go": (np.bool_, [])}, {})
    graph += model.graph.SerializeToString()
    model.ClearField("graph")
    return model.SerializeToString() + field(7, graph)


def test_the_deepest_nesting_runs_and_no_flag_allows_more(sennet, tmp_path):
    path, options = tmp_path / "deep.onnx", ["--max-nesting", 100000]
    path.write_bytes(nested_ifs(500))
    got = run_sennet(sennet, path, {"x": X, "go": np.array(True)}, tmp_path, *options)
    assert_close(got["y"], -X)
    path.write_bytes(nested_ifs(3000))
    assert "the most that --max-nesting allows" in message_for(sennet, path, tmp_path, *options)


def test_a_recursive_function(sennet, tmp_path):
    model = with_functions([call("F", "x", "y")], [function("F", "a", "b", [call("F", "a", "b")])])
    assert "calls itself" in message_for(sennet, model, tmp_path)


def test_a_file_cut_anywhere_is_called_truncated(sennet, tmp_path):
    path = save_model(adder(), tmp_path / "model.onnx")
    whole = path.read_bytes()
    for size in [*range(1, 8), 40, len(whole) // 2, *range(len(whole) - 8, len(whole))]:
        path.write_bytes(whole[:size])
        assert "truncated" in message_for(sennet, path, tmp_path).replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (b"\n<!DOCTYPE html><html>", "HTML"),
        (b"PK\3\4" + bytes(26) + b"archive/data.pkl", "PyTorch checkpoint"),
        (b"\x80\x02\x8a\nl\xfc", "pickle"),
        (b'\x20\0\0\0\0\0\0\0{"weight":{}}', "safetensors"),
        (b"\x1c\0\0\0TFL3", "TensorFlow Lite"),
        (b"\x89PNG\r\n\x1a\n", "PNG image"),
        (b'{"error": "denied"}', "JSON"),
        (b"\xff" * 64, "not an ONNX"),
    ],
)
def test_other_files_are_named_for_what_they_are(sennet, tmp_path, content, words):
    (tmp_path / "model.onnx").write_bytes(content)
    assert words in message_for(sennet, tmp_path / "model.onnx", tmp_path)


def bad_models():
    table = paths.SHARED / "bad-inputs" / "cases.tsv"
    rows = csv.DictReader(table.read_text().splitlines(), delimiter="\t") if table.exists() else []
    return [(row["file"], row["words"]) for row in rows if row["kind"] == "model"]


@pytest.mark.parametrize(("name", "words"), bad_models())
def test_shared_bad_models(sennet, shared, name, words):
    def cap_memory():
        if sennet.is_native:
            resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    folder = shared / "bad-inputs"
    result = sennet("run", name, "good/picture.png", status=3, cwd=folder, preexec_fn=cap_memory)
    assert any(word in result.stderr.lower() for word in words.split("|"))
