"""Sound files for each fuzz target. As a program, it writes them to FOLDER/TARGET/."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image

from support import ml_nodes, more_nodes, nn_samples, onnx_samples
from support.barracuda import nn_file
from support.engine_samples import engine_models
from support.models import make_model, node
from support.node_cases import node_cases
from support.profiles import DISPLAY_P3, rgb_profile

GRID = np.arange(6).reshape(2, 3)


def _saved(save, *arguments, **options):
    stream = io.BytesIO()
    save(stream, *arguments, **options)
    return stream.getvalue()


def _models():
    return {name: model.SerializeToString() for name, (model, _) in onnx_samples.SAMPLES.items()}


def _models_to_run():
    return _models() | {name: model.SerializeToString() for name, model in engine_models().items()}


def _barracuda():
    inputs = {"x": (-1, *nn_samples.X.shape[1:])}
    return {name: nn_file(layers, inputs) for name, (layers, _) in nn_samples.SAMPLES.items()}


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


def _images():
    picture = Image.fromarray(np.arange(360, dtype=np.uint8).reshape(10, 12, 3))
    exif = Image.Exif()
    exif[0x0112] = 6  # the orientation
    kinds = {
        "PNG": ["1", "P", "RGBA"],
        "JPEG": ["L", "RGB", "CMYK"],
        "BMP": ["1", "P", "RGB", "RGBA"],
        "PPM": ["1", "L", "RGB"],
        "TIFF": ["P", "RGB"],
        "WEBP": ["RGBA"],
        "AVIF": ["L", "RGBA"],
        "GIF": ["P"],
    }
    files = {
        f"{kind}-{mode}": _saved(picture.convert(mode).save, kind, exif=exif)
        for kind, modes in kinds.items()
        for mode in modes
    }
    files["profile"] = _saved(picture.save, "JPEG", icc_profile=rgb_profile(DISPLAY_P3, 2.2))
    return {**files, "ascii": b"P3\n# two pixels\n2 1\n15\n1 2 3 4 5 6\n"}


def _labels():
    return {
        "lines": "cat\r\ndog\r\n".encode("utf-16"),
        "synsets": b"n01440764 tench, Tinca tinca\nn01443537 goldfish\n",
        "json": json.dumps({"0": ["n01440764", "tench"], "1": ["n01443537", "fish"]}).encode(),
        "python": b"{0: 'cat', 1: \"dog's\\tbowl\"}",
        "csv": b'id,name\n0,cat\n1,"dog, large"\n',
        "yaml": b"path: here\nnames:\n  0: cat\n  1: dog\n",
    }


def _metadata():
    facts = {
        "author": "Ultralytics",
        "task": "detect",
        "stride": "32",
        "imgsz": "[32, 32]",
        "names": "{0: 'cat', 1: 'dog'}",
        "kpt_shape": "[17, 3]",
        "args": "{'nms': False}",
    }
    ports = {"images": [1, 3, 32, 32]}, {"y": [1, 6, 512]}
    weights = {"shape": np.array([1, 6, 512])}
    model = make_model([node("Reshape", "images shape", "y")], *ports, weights, metadata=facts)
    return {"detector": model.SerializeToString()}


def _recipes():
    recipe = {
        "sennet_recipe": 1,
        "size": "256x256",
        "fit": "letterbox",
        "mean": [0, 0, 0],
        "conf": 0.3,
    }
    return {"json": json.dumps({**recipe, "labels": list("abcd"), "classes": "a,2"}).encode()}


def _results():
    found = {"class": 0, "label": "cat", "score": 0.5, "box": [1, 2, 3, 4]}
    found |= {"keypoints": [[1, 2, 0.5]], "mask": {"size": [4, 4], "counts": "529"}}
    records = [
        {"input": "a.jpg", "width": 4, "height": 4, "detections": [found]},
        {"input": "b.jpg", "outputs": {"y": {"type": "int64", "shape": [2], "data": [1, 2]}}},
        {"input": "c.jpg", "error": "cut short"},
    ]
    coco = [{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}]
    return {
        "jsonl": "".join(json.dumps(record) + "\n" for record in records).encode(),
        "json": json.dumps(records).encode(),
        "coco": json.dumps(coco).encode(),
    }


def _datasets():
    coco = {
        "images": [{"id": 1, "file_name": "lake.jpg", "width": 4, "height": 4}],
        "categories": [{"id": 3, "name": "tree"}],
        "annotations": [{"image_id": 1, "category_id": 3, "bbox": [1, 1, 2, 2], "iscrowd": 0}],
    }
    return {"coco": json.dumps(coco).encode(), "csv": b'file;label\nlake.jpg;"a"\nshore.jpg;b\n'}


SEEDS = {
    "onnx": _models,
    "run": _models_to_run,
    "barracuda": _barracuda,
    "tensor": _tensors,
    "image": _images,
    "labels": _labels,
    "metadata": _metadata,
    "recipe": _recipes,
    "results": _results,
    "dataset": _datasets,
}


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


if __name__ == "__main__":
    for target, make in SEEDS.items():
        write_files(Path(sys.argv[1], target), make())
    write_files(Path(sys.argv[1], "run"), dict(operator_models()))
