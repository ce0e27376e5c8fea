"""Seeds that are a command line with its files; tests/fuzz/session.h gives their form."""

import functools
import io
import json
import tempfile
from pathlib import Path

import numpy as np
from onnx import numpy_helper
from PIL import Image

from support import paths
from support.models import make_model, node
from support.pictures import save_classifier, save_detector
from support.program import Program

PROMPT, MARK = b"$ sennet ", b"\n@@ "
LIMITS = "--threads 1 --max-memory 64M --max-tensor-size 1M --timeout 2"


def _content(value):
    if isinstance(value, dict | list):
        value = json.dumps(value)
    return value.encode() if isinstance(value, str) else value


def session(command, fixed, fuzzed):
    """Files are bytes, text, or what is to be written as JSON."""
    parts = [PROMPT + command.encode()]
    for kind, files in ("fixed", fixed), ("fuzzed", fuzzed):
        parts += [f"{kind} {name}\n".encode() + _content(value) for name, value in files.items()]
    return MARK.join(parts)


def with_one_file_changed(content, change, generator):
    parts = content.split(MARK)
    index = generator.choice([i for i, part in enumerate(parts) if part.startswith(b"fuzzed")])
    heading, file = parts[index].split(b"\n", 1)
    parts[index] = heading + b"\n" + change(file)
    return MARK.join(parts)


def _lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _png(colour="red", size=(12, 8)):
    stream = io.BytesIO()
    Image.new("RGB", size, colour).save(stream, "PNG")
    return stream.getvalue()


def _npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def _model(save):
    with tempfile.TemporaryDirectory() as folder:
        return save(Path(folder, "model.onnx")).read_bytes()


# ---- Tensors as text, embeddings and cases ----


def tensors():
    nodes = [node("Add", "x memory", "y"), node("Neg", "count", "minus")]
    ports = {"x": ["n", 2], "memory": ["n", 2], "count": (np.int8, ["n"])}
    stepped = {"m.onnx": make_model(nodes, ports, "y minus").SerializeToString()}
    stepped["x.npy"] = _npy(np.ones((1, 2), "f4"))
    steps = _lines(
        {"x": [[1, 2.5], [3, 4]], "count": [1, True]},
        {"x": ["x.npy", "x.npy"], "count": [1, 2], "reset": [1]},
    )
    boxes = [[0, 0, 4, 4], [1, 1, 4, 5], [8, 8, 9, 9]]
    plain = {"boxes": boxes, "scores": [0.9, 0.8, 0.7], "classes": [0, 0, 1]}
    problems = {
        "--soft-sigma 0.5": plain,
        "--center": {"boxes": [[2, 2, 4, 3, 0.5], [2, 3, 4, 3, 1]], "scores": [0.9, 0.8]},
        "--combined --max-det 3 --max-per-class 2 --clip-boxes": {
            "boxes": [[[box] for box in boxes]],
            "scores": [[[0.9, 0.1]] * 3],
        },
        "--padded --max-det 4": {"boxes": [boxes] * 2, "scores": [[0.9, 0.8, 0.7]] * 2},
    }
    vectors = {"v.npy": _npy(np.eye(3, 2) + 1), "v.files.txt": 'a.jpg\r\n"b\\n.jpg"\nin/c.jpg\n'}
    relu = make_model([node("Relu", "x", "y")], {"x": [2]}, "y").SerializeToString()
    ones = numpy_helper.from_array(np.ones(2, "f4")).SerializeToString()
    case = {"case/input_0.pb": ones, "case/output_0.pb": ones, "case/data.json": {"rtol": 0.1}}
    run = f"run m.onnx --steps --state y:memory {LIMITS}"
    return {
        "steps": session(run, stepped, {"stdin": steps}),
        "neighbours": session("similar v.npy --to c.jpg --threads 1", {}, vectors),
        "duplicates": session("similar v.npy --duplicates 0.9 --threads 1", {}, vectors),
        "case": session(f"check case {LIMITS}", {"case/model.onnx": relu}, case),
        **{
            f"nms-{i}": session(f"nms boxes.json {options}", {}, {"boxes.json": problem})
            for i, (options, problem) in enumerate(problems.items())
        },
    }


# ---- Recipes and the files of Hugging Face and timm ----

PROCESSORS = {
    "CLIP": {"size": {"shortest_edge": 9}, "crop_size": {"height": 8, "width": 8}, "resample": 3},
    "ConvNext": {"size": 8, "crop_pct": 0.875, "image_mean": [0.5, 0.4, 0.3], "image_std": 0.5},
    "Detr": {"size": {"shortest_edge": 8, "longest_edge": 11}, "do_pad": True},
    "RTDetr": {"size": {"max_height": 8, "max_width": 9}, "pad_size": {"height": 9, "width": 9}},
    "DPT": {"size": {"height": 8, "width": 8}, "keep_aspect_ratio": True, "ensure_multiple_of": 4},
    "Donut": {"size": [8, 16], "do_align_long_axis": True, "do_thumbnail": True},
    "Nougat": {"size": {"height": 16, "width": 8}, "do_crop_margin": True},
    "Owlv2": {"size": {"height": 6, "width": 6}, "rescale_factor": 0.004},
    "Swin2SR": {"pad_size": 8},
    "Sam": {"size": {"longest_edge": 16}, "pad_size": {"height": 16, "width": 16}},
}
RECIPES = {
    "letterbox": {"size": "16x16", "fit": "letterbox-rect", "stride": 4, "pad": [1, 2, 3]},
    "crop": {"size": [8, 8], "fit": "crop", "crop-share": 0.9, "filter": "lanczos", "std": 0.5},
    "area": {"fit": "resize", "resize-by": "area", "min-area": 40, "max-area": 80, "stride": 2},
    "border": {"fit": "pad", "min-size": "16x9", "border": "square", "alpha": "1,2,3"},
    "samples": {"size": "0x6", "sample-range": [0, 99], "bands": [3, 2, 1], "scale": "1/255"},
}


def recipes():
    nodes = [node("GlobalAveragePool", "pixel_values", "mean"), node("Flatten", "mean", "logits")]
    model = make_model(nodes, {"pixel_values": [1, 3, "h", "w"]}, {"logits": [1, 3]})
    fixed = {"m.onnx": model.SerializeToString(), "a.png": _png()}
    run = f"run m.onnx a.png --format jsonl {LIMITS}"
    config = {"architectures": ["ViTForImageClassification"], "model_type": "vit"}
    config["id2label"] = dict(enumerate("abc"))
    timm = {"input_size": [3, 8, 8], "crop_pct": 0.9, "crop_mode": "border", "mean": [0.5] * 3}
    timm = {"architecture": "net", "num_classes": 3, "pretrained_cfg": timm | {"tag": "in1k"}}
    nested = {"image_processor": {"image_processor_type": "ViTImageProcessor", "size": 8}}
    above = {"onnx/m.onnx": fixed["m.onnx"], "a.png": _png()}
    sessions = {
        "timm": session(run, fixed, {"config.json": timm}),
        "above": session(
            f"run onnx/m.onnx a.png {LIMITS}",
            above,
            {"config.json": config, "processor_config.json": nested},
        ),
    }
    for name, keys in PROCESSORS.items():
        processor = {"image_processor_type": f"{name}ImageProcessor", **keys}
        files = fixed | {"config.json": config}, {"preprocessor_config.json": processor}
        sessions[name] = session(run, *files)
    for name, settings in RECIPES.items():
        recipe = {"sennet_recipe": 1, "labels": list("abc"), "top": 2, **settings}
        sessions[name] = session(run, fixed, {"m.sennet.json": recipe})

    stage = {"model": "next.onnx", "region": "square", "margin": 0.1, "on-classes": ["red", 1]}
    chain = {"sennet_recipe": 2, "conf": 0.3, "labels": "names.txt", "then": [stage]}
    tiles = {"sennet_recipe": 1, "tile": "8x8", "tile-overlap": 0.25, "classes": "red,2"}
    models = fixed | {"m.onnx": _model(save_detector), "next.onnx": _model(save_classifier)}
    files = {"m.sennet.json": chain, "names.txt": "red\ngreen\nblue\n"}
    return sessions | {
        "chain": session(run, models, files),
        "saved": session(f"info m.onnx --save-recipe out.json {LIMITS}", models, files),
        "tiles": session(run, models, {"m.sennet.json": tiles}),
    }


# ---- Results, side files and ledgers ----

FOUND = {"class": 0, "label": "cat", "score": 0.5, "box": [1, 2, 6, 7]}
MASK = {"size": [8, 12], "counts": "9260W2"}
DETAILS = {
    "boxes": {"classes": [{"class": 1, "label": "tabby", "score": 0.25}]},
    "masks": {"mask": MASK},
    "poses": {"keypoints": [[2, 3, 0.5], [4, 5, 1]]},
    "rotated": {"rotated": [3, 4, 5, 2, 0.5]},
    "lines": {
        "polygon": [[1, 2], [6, 2], [6, 7], [1, 7]],
        "text": "a<b é",
        "text_score": 0.5,
        "embedding": [1, 0.5],
        "detections": [FOUND],
    },
}


def _record(name="a.png", **fields):
    return {"input": name, "width": 12, "height": 8, **fields}


def _conversions():
    failure = {"input": "c.tif", "page": 2, "error": "cut short"}
    formats = {
        "boxes": ["megadetector", "csv", "text"],
        "masks": ["coco", "yolo", "jsonl"],
        "poses": ["coco-dataset", "yolo"],
        "rotated": ["yolo", "csv"],
        "lines": ["hocr", "json", "csv"],
    }
    files = {
        (kind, name): _lines(_record(detections=[FOUND | DETAILS[kind]]), failure)
        for kind, names in formats.items()
        for name in names
    }
    output = {"y": {"type": "int64", "shape": [2], "data": [1, 2]}}
    files["raw", "csv"] = json.dumps([_record(outputs=output)])
    files["classes", "text"] = _lines(_record(**DETAILS["boxes"]))
    files["text", "csv"] = _lines(_record(text="a,b", score=0.5))
    files["embedding", "csv"] = _lines(_record(embedding=[1, 0.5]), _record("b", embedding=[0, 1]))
    frames = [
        _record("v.mp4", frame=i, time=i / 4, frame_rate=4, detections=[FOUND | {"track": 1}])
        for i in range(3)
    ]
    files["tracks", "mot"] = files["tracked", "mot --track"] = _lines(*frames)
    return {
        f"{kind}-{name.split()[0]}": session(f"merge in -o out --format {name}", {}, {"in": text})
        for (kind, name), text in files.items()
    }


def _files_under(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _left_by(commands, given):
    """The files that these commands write."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in given.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(content)
        for command in commands:
            Program(paths.PROGRAM)(*command.split(), cwd=folder)
        return {
            name: file for name, file in _files_under(Path(folder)).items() if name not in given
        }


def _going_on(command, given, left):
    pictures = {name: file for name, file in left.items() if name.endswith((".png", ".jpg"))}
    texts = {name: file for name, file in left.items() if name not in pictures}
    return session(command, given | pictures, texts)


def _jobs():
    given = {"m.onnx": _model(save_detector), "in/a.png": _png(), "in/b.png": _png("blue")}
    run = f"run m.onnx in --workers 1 {LIMITS}"
    sessions = {}
    for name, options in {
        "jsonl": "-o found.jsonl --draw marked",
        "csv": "-o found.csv",
        "labels": "-o labels --format yolo",
    }.items():
        left = _left_by([f"{run} {options}"], given)
        for way in "resume", "overwrite":
            more = given | {"in/0.png": _png("green")}
            sessions[f"{way}-{name}"] = _going_on(f"{run} {options} --{way}", more, left)
    shards = _left_by([f"{run} --shard {i}/2 -o {i}.jsonl" for i in range(2)], given)
    sessions["shards"] = session("merge 0.jsonl 1.jsonl -o all.csv", {}, shards)
    expected = {"old.jsonl": _left_by([f"{run} -o old.jsonl"], given)["old.jsonl"]}
    sessions["expect"] = session(f"{run} --expect old.jsonl --junit out.xml", given, expected)
    return sessions


def _jobs_of_version_1():
    files = _files_under(paths.ROOT / "tests" / "run" / "version1")
    given = {name: file for name, file in files.items() if name.startswith("in/")}
    given |= {name: files[name] for name in ("detector.onnx", "list.txt")}
    sessions = {}
    for kind, options in {
        "jsonl": "-o jsonl/found.jsonl --draw jsonl/marked --crops jsonl/crops",
        "json": "-o json/found.json --conf 0.5 --classes green,blue",
        "yolo": "-o yolo/labels --format yolo --yolo-scores",
    }.items():
        left = {name: file for name, file in files.items() if name.startswith(f"{kind}/")}
        left = {name: file for name, file in left.items() if not name.endswith(".jpg")}
        command = f"run detector.onnx --list list.txt --workers 1 {options} --resume {LIMITS}"
        sessions[f"version1-{kind}"] = _going_on(command, given, left)
    return sessions


@functools.cache
def results():
    return _conversions() | _jobs() | _jobs_of_version_1()


# ---- Datasets, and the answers that are scored against them ----


def _coco(**annotation):
    truth = {"image_id": 1, "category_id": 3, "bbox": [1, 2, 5, 5], "area": 25, "iscrowd": 0}
    return {
        "images": [{"id": 1, "file_name": "a.png", "width": 12, "height": 8}],
        "categories": [{"id": 3, "name": "cat"}],
        "annotations": [truth | annotation, truth],
    }


def datasets():
    def scored(truth, answers, files, options=""):
        command = f"eval answers {truth} --threads 1 {options}"
        return session(command, {"images/val/a.png": _png()}, files | {"answers": answers})

    def found(kind):
        return _lines(_record("images/val/a.png", detections=[FOUND | DETAILS[kind]]))

    page, images = "--html page.html", "--images images/val"
    polygon = {"segmentation": [[1, 2, 6, 2, 6, 7.5]]}
    points = {"keypoints": [2, 3, 2, 4, 5, 0], "num_keypoints": 1}
    crowd = {"iscrowd": 1, "segmentation": {"size": [8, 12], "counts": [9, 2, 85]}}
    coco_answer = {"image_id": 1, "category_id": 3, "bbox": [1, 2, 5, 4], "score": 0.5}
    coco = {
        "polygons": (polygon, found("masks"), page),
        "crowd": (crowd, [coco_answer | {"segmentation": MASK}], "--format json"),
        "runs": ({"segmentation": MASK}, [coco_answer | polygon], ""),
        "keypoints": (points, [coco_answer | points], page),
    }
    yaml = "path: here\ntrain: images/train\nval: images/val\nnames:\n  0: cat\n"
    pose = "kpt_shape: [2, 3]\nkpt_oks_sigmas: [0.1, 0.2]\n"
    yolo = {
        "boxes": ("", "0 0.3 0.5 0.4 0.6\r\n0 0,5 0,5 0,1 0,1 0,9 # auto\n"),
        "masks": ("", "0 0.1 0.2 0.5 0.2 0.5 0.9\n"),
        "poses": (pose, "0 0.3 0.5 0.4 0.6 0.2 0.4 2 0.3 0.6 1\n"),
        "rotated": ("", "0 0.1 0.3 0.4 0.2 0.5 0.6 0.2 0.7\n"),
    }
    classes = _lines(_record("images/val/a.png", classes=[FOUND, FOUND | {"class": 1}]))
    tables = {
        "sheet": 'file;label;split\r\na.png;"cat";val\r\nb.png;dog;train\r\n;;\r\nTotal;2;\r\n',
        "flags": "image_id,breed,is_valid\na,cat,True\nb,dog,False\n",
        "spaces": "a.png 0\n",
    }
    listed = {
        "classes.txt": "cat\n",
        "val.txt": "images/val/a.png\n",
        "train.txt": "images/val/b.png\n",
        "data.yaml": "val: [val.txt]\nnames: [cat]\n",
        "labels/val/a.txt": yolo["boxes"][1],
    }
    sessions = {"listed": scored(".", found("boxes"), listed)}
    for name, (truth, answers, options) in coco.items():
        files = {"truth.json": _coco(**truth)}
        sessions[f"coco-{name}"] = scored("truth.json", answers, files, f"{images} {options}")
    for name, (keys, labels) in yolo.items():
        files = {"data.yaml": yaml + keys, "labels/val/a.txt": labels}
        sessions[f"yolo-{name}"] = scored("data.yaml", found(name), files, page)
    for name, table in tables.items():
        sessions[name] = scored("truth.csv", classes, {"truth.csv": table}, f"{images} {page}")
    return sessions
