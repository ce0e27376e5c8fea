"""Sound files for each fuzz target.

As a program, it writes them to FOLDER/seeds/TARGET/, and the words that the target's parsers
know to FOLDER/words/TARGET.
"""

import io
import json
import random
import re
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from support import (
    ml_nodes,
    more_nodes,
    networks,
    nn_samples,
    onnx_samples,
    paths,
    seed_hub,
    seed_images,
    seed_sessions,
)
from support.barracuda import nn_file
from support.engine_samples import engine_models, larger_models
from support.models import make_model, node
from support.node_cases import node_cases
from support.odd_models import made_odd

ODD_COPIES = 12
GRID = np.arange(6).reshape(2, 3)


def _saved(save, *arguments, **options):
    stream = io.BytesIO()
    save(stream, *arguments, **options)
    return stream.getvalue()


def _models():
    return _serialized({name: model for name, (model, _) in onnx_samples.SAMPLES.items()})


def _serialized(models):
    return {name: model.SerializeToString() for name, model in models.items()}


def _models_with_metadata():
    detector = {
        "task": "detect",
        "stride": "32",
        "imgsz": "[32, 32]",
        "names": "{0: 'cat', 1: 'dog'}",
        "kpt_shape": "[17, 3]",
        "args": "{'nms': False}",
    }
    recipe = {"sennet_recipe": 1, "fit": "crop", "short-side": 36, "labels": ["a", "b"]}
    kinds = {
        "ultralytics": detector,
        "embedded": {"sennet_recipe": json.dumps(recipe), "Image.BitmapPixelFormat": "Bgr8"},
        "alphabet": {"character": "a\nb\n \n字"},
    }
    nodes = [node("Reshape", "images shape", "y")]
    parts = nodes, {"images": [1, 3, 32, 32]}, {"y": [1, 6, 512]}, {"shape": np.array([1, 6, 512])}
    return _serialized({name: make_model(*parts, metadata=facts) for name, facts in kinds.items()})


def _models_to_rewrite():
    """For the quantizer and the writer: layers, old opsets, half precision and functions."""
    filters = networks.weights_of(16, 8, 3, 3)
    conv = node("Conv", "x w", "c")
    old = [
        conv,
        node("Clip", "c", "clipped", min=0.0, max=6.0),
        node("Pad", "clipped", "padded", pads=[0, 0, 1, 1] * 2, value=1.0),
        node("Slice", "padded", "cut", starts=[1], ends=[3], axes=[2]),
        node("Softmax", "cut", "y", axis=1),
    ]
    resized = [conv, node("Resize", "c scales", "large"), node("Unsqueeze", "large", "y", axes=[0])]
    scaled = [
        node("ImageScaler", "x", "scaled", scale=2.0, bias=[1.0] * 8),
        node("Conv", "scaled w", "c"),
        node("Upsample", "c", "y", scales=[1.0, 1.0, 2.0, 2.0], mode="bilinear"),
    ]
    half = [conv, node("Cast", "c", "same", to=onnx.TensorProto.FLOAT16), node("Relu", "same", "y")]
    x, weights = {"x": [1, 8, 5, 5]}, {"w": filters, "scales": np.float32([1, 1, 2, 0.5])}
    called = make_model(
        [node("Layer", "x w", "y", domain="own")], x, "y", weights, opset={"": 17, "own": 1}
    )
    body = [conv, node("Relu", "c", "y")]
    opsets = [helper.make_opsetid("", 17)]
    called.functions.append(helper.make_function("own", "Layer", ["x", "w"], ["y"], body, opsets))
    halves = {"x": (np.float16, [1, 8, 5, 5])}, "y", {"w": np.float16(filters)}
    return _serialized(
        {
            "perceptron": networks.perceptron(),
            "opset-7": make_model(scaled, x, {"y": [1, 16, 6, 6]}, weights, opset=7),
            "opset-9": make_model(old, x, "y", weights, opset=9),
            "opset-10": make_model(resized, x, "y", weights, opset=10),
            "half": make_model(half, *halves),
            "layer-in-function": called,
        }
    )


def _barracuda():
    inputs = {"x": (-1, *nn_samples.X.shape[1:])}
    samples = nn_samples.SAMPLES.items()
    return {f"{name}.nn": nn_file(layers, inputs) for name, (layers, _) in samples}


def _tensors():
    protos = {
        "raw": numpy_helper.from_array(GRID, "x"),
        "packed": helper.make_tensor("x", onnx.TensorProto.INT4, [3], [1, -2, 3]),
        "strings": numpy_helper.from_array(onnx_samples.WORDS),
        "six-bit": helper.make_tensor("x", onnx.TensorProto.FLOAT6E2M3, [3], [1, -2, 3]),
        "sequence": numpy_helper.from_list([GRID, GRID.T]),
        "map": numpy_helper.from_dict({7: np.float32(1), 2: np.float32(3)}),
        "maps": numpy_helper.from_list([{7: np.float32(1), 2: np.float32(3)}] * 2),
    }
    return {
        **{name: proto.SerializeToString() for name, proto in protos.items()},
        "npy": _saved(np.save, np.asfortranarray(GRID.astype(">f4"))),
        "unicode": _saved(np.save, np.array(["añb", ""])),
        "npz": _saved(np.savez, a=GRID, b=GRID > 2),
        "deflated": _saved(np.savez_compressed, a=GRID),
    }


def _labels():
    label_map = 'item {\n  name: "/m/01"\n  id: 1\n  display_name: "caf\\303\\251"\n}\n'
    texts = {
        "synsets": "n01440764 tench, Tinca tinca\nn01443537 goldfish\n",
        "json": json.dumps({"0": ["n01440764", "tench"], "1": ["n01443537", "fish"]}),
        "json-config": json.dumps({"label2id": {"cat": 0, "dog": 1}, "id2label": {"0": "cat"}}),
        "json-records": json.dumps({"categories": [{"id": 1, "name": "cat"}]}),
        "json-inverse": json.dumps({"cat": 1, "dog": 0}),
        "python": "{0: 'cat', 1: \"dog's\\tbowl\"}",
        "python-module": "CLASSES = (u'caf\\xe9', b'dog',\n '\\U0001f600')\n",
        "csv": 'id,name\n0,cat\n1,"dog, large"\n',
        "sheet": "\ufeffsep=;\r\nLabel;Index;Notes\r\ncat;0.0;\r\n;;\r\ndog;1.0;x\r\n",
        "yaml": "path: here\nnames:\n  0: cat\n  1: dog\n",
        "yaml-list": "---\n- cat\n- 'dog'\n",
        "label-map": label_map + "item: < id: 3 name: 'dog' keypoints { id: 0 } > # last\n",
        "numbered": "1. cat\n2. dog\n3. 20 km/h\n",
        "names-first": "cat: 0\ndog: 1\nfox: 2\n",
        "ratios": "4:3\n16:9\n",
        "copied": "```\n// pets\n# more\n'cat',\n\u00a0\"dog\",\n```\n",
        "one-line": "cat, dog, fox",
        "alphabet": '[\n#\n \n"\n0\né\n字\n',
        "inputs": "photos/a.jpg\r\nscan.tif#page=2\rclip.mp4\n\n",
    }
    return {
        "utf-16": "cat\r\ndog\r\n".encode("utf-16"),
        **{name: text.encode() for name, text in texts.items()},
    }


SEEDS = {
    "onnx": lambda: _models() | _models_with_metadata() | _models_to_rewrite(),
    "run": lambda: _models() | _serialized(engine_models() | larger_models()) | _barracuda(),
    "tensor": lambda: _tensors() | seed_sessions.tensors(),
    "image": seed_images.images,
    "recipe": lambda: _labels() | seed_sessions.recipes(),
    "hub": seed_hub.seeds,
    "results": seed_sessions.results,
    "dataset": seed_sessions.datasets,
}

# Where the parsers of text are, whose string literals the mutations draw on.
WORD_SOURCES = {
    "tensor": ["formats/nms/read.c", "formats/tensor/npy_read.c"],
    "recipe": [
        "formats/labels/from_*.c",
        "formats/labels/labels.c",
        "formats/recipe/*.c",
        "core/vision/recipe/[sp]*.c",
        "core/vision/heads/*.c",
    ],
    "hub": ["formats/hub/*.c", "core/sys/windows_names.c"],
    "results": ["formats/results/*.c", "formats/jobs/output/*.c", "core/vision/task/result.c"],
    "dataset": ["formats/dataset/*.c", "formats/jobs/eval/stored.c", "formats/results/parse.c"],
}


def _words(target):
    files = [file for pattern in WORD_SOURCES.get(target, []) for file in paths.ROOT.glob(pattern)]
    words = {word for file in files for word in re.findall(r'"([\w-]{1,40})"', file.read_text())}
    return "\n".join(sorted(words)).encode()


def small_models():
    """Sound ONNX models that take no time to run."""
    return _models() | _serialized(engine_models())


def operator_models():
    """A model for each node case, of the onnx package or of ours, with its inputs stored in it."""
    for case in sorted(node_cases().iterdir()):
        model = onnx.load(case / "model.onnx")
        for index, port in enumerate(model.graph.input):
            tensor_type = port.type.tensor_type
            is_data = index == 0 and tensor_type.elem_type == onnx.TensorProto.FLOAT
            if port.type.HasField("tensor_type") and not is_data:
                tensor = onnx.load_tensor(case / "test_data_set_0" / f"input_{index}.pb")
                tensor.name = port.name
                model.graph.initializer.append(tensor)
        if model.ByteSize() < 4096:
            yield case.name, model.SerializeToString()
    cases = [*more_nodes.NODES, *(case for family in ml_nodes.FAMILIES for case in family())]
    for index, case in enumerate(cases):
        model = case.model()
        for name, array in list(case.feeds.items())[1:]:
            model.graph.initializer.append(numpy_helper.from_array(array, name))
        yield f"{case.operator}-{index}", model.SerializeToString()


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in files]


def main(folder):
    for target, make in SEEDS.items():
        write_files(folder / "seeds" / target, make())
        write_files(folder / "words", {target: _words(target)})
    write_files(folder / "seeds" / "run", dict(operator_models()))
    write_files(folder / "seeds" / "image", seed_images.video_starts())
    generator = random.Random(0)
    for name, model in _serialized(engine_models() | larger_models()).items():
        odd = {f"{name}-odd-{i}": made_odd(model, generator) for i in range(ODD_COPIES)}
        write_files(folder / "seeds" / "run", odd)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
