"""Small models and datasets for the tests of check, diff, eval and bench."""

import json
import shutil

import numpy as np
from PIL import Image

from support.models import make_model, node, save_model
from support.paths import EXAMPLE

COLOURS = {"red": (220, 30, 30), "green": (30, 220, 30), "blue": (30, 30, 220)}
EXAMPLE_CLASSES = ["balloon", "sailboat", "house", "tree"]
# Each channel reaches the model as a fraction, whatever sennet would guess.
PLAIN_PIXELS = ("--task", "classify", "--mean", "0", "--std", "1", "--fit", "stretch")


def checks(report):
    return {check["name"]: check["passed"] for check in report["checks"]}


def write_colour_model(path, names=tuple(COLOURS), gains=(10, 10, 10)):
    """A classifier that names a picture's strongest channel."""
    nodes = [
        node("GlobalAveragePool", "x", "mean"),
        node("Flatten", "mean", "flat"),
        node("Mul", "flat gains", "logits"),
    ]
    metadata = {"names": str(dict(enumerate(names)))} if names else None
    weights = {"gains": np.float32(gains)}
    model = make_model(nodes, {"x": [1, 3, 32, 32]}, "logits", weights, metadata=metadata)
    return save_model(model, path)


def write_colour(path, colour):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (40, 30), COLOURS[colour]).save(path)
    return path


def residual_network(blocks=4, seed=0):
    """A small ResNet. Block N has the tensors convN, reluN and sumN, and the weights wN."""
    rng = np.random.default_rng(seed)
    nodes, weights, last = [], {}, "x"
    for block in range(blocks):
        weights[f"w{block}"] = rng.normal(0, 0.15, (8, 8, 3, 3)).astype(np.float32)
        nodes += [
            node("Conv", [last, f"w{block}"], f"conv{block}", pads=[1] * 4, name=f"Conv_{block}"),
            node("Relu", f"conv{block}", f"relu{block}"),
            node("Add", [last, f"relu{block}"], f"sum{block}"),
        ]
        last = f"sum{block}"
    nodes.append(node("GlobalAveragePool", last, "y"))
    return nodes, weights


def write_network(path, nodes, weights):
    return save_model(make_model(nodes, {"x": [1, 8, 16, 16]}, "y", weights), path)


def example_as_coco():
    """The bundled scenes' boxes, with category ids in another order than the model's."""
    ids = {"balloon": 40, "sailboat": 7, "house": 19, "tree": 2}
    truth = json.loads((EXAMPLE / "truth.json").read_text())
    images = []
    for path in sorted((EXAMPLE / "scenes").iterdir()):
        with Image.open(path) as picture:
            size = {"width": picture.width, "height": picture.height}
        images.append({"id": len(images) + 1, "file_name": path.name, **size})
    image_ids = {image["file_name"]: image["id"] for image in images}
    annotations = []
    for thing in truth:
        left, top, right, bottom = thing["box"]
        annotations.append(
            {
                "id": len(annotations) + 1,
                "image_id": image_ids[thing["scene"]],
                "category_id": ids[thing["label"]],
                "bbox": [left, top, right - left, bottom - top],
                "area": (right - left) * (bottom - top),
                "iscrowd": 0,
            }
        )
    categories = [{"id": number, "name": name} for name, number in ids.items()]
    return {"info": {}, "images": images, "annotations": annotations, "categories": categories}


def write_example_as_yolo(folder):
    """Returns the dataset's YAML."""
    coco = example_as_coco()
    classes = {entry["id"]: EXAMPLE_CLASSES.index(entry["name"]) for entry in coco["categories"]}
    shutil.copytree(EXAMPLE / "scenes", folder / "images" / "val")
    (folder / "labels" / "val").mkdir(parents=True)
    for image in coco["images"]:
        lines, size = [], np.array([image["width"], image["height"]] * 2)
        for entry in coco["annotations"]:
            left, top, width, height = entry["bbox"]
            box = np.array([left + width / 2, top + height / 2, width, height]) / size
            if entry["image_id"] == image["id"]:
                lines.append(f"{classes[entry['category_id']]} {' '.join(map(str, box))}\n")
        label_file = (folder / "labels" / "val" / image["file_name"]).with_suffix(".txt")
        label_file.write_text("".join(lines))
    names = "".join(f"  {index}: {name}\n" for index, name in enumerate(EXAMPLE_CLASSES))
    (folder / "data.yaml").write_text(
        f"path: .\ntrain: images/train\nval: images/val\nnames:\n{names}"
    )
    return folder / "data.yaml"
