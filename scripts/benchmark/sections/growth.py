"""Time and peak memory over ten times the images.

The images and the model are tiny, so that what is measured is the listing, the queues and the
writing, which are what could grow too fast.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import onnx
from onnx import TensorProto, helper
from PIL import Image

from benchmark.report import Table, Target
from benchmark.sections.cold import peak_mib
from benchmark.setup import Setup
from benchmark.timing import Command, interleave, time_command_ms

SIDE = 64
LINKS_TO_A_FILE = 1000  # a file takes only so many
# A name's end, its place in the list, and as much again while the list is sorted.
BYTES_BESIDE_A_NAME = 1 + 8 + 8


def save_classifier(path: Path) -> Path:
    """Its three classes are the colours."""
    nodes = [
        helper.make_node("GlobalAveragePool", ["image"], ["means"]),
        helper.make_node("Flatten", ["means"], ["scores"]),
    ]
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, SIDE, SIDE])
    scores = helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, 3])
    graph = helper.make_graph(nodes, "colours", [image], [scores])
    onnx.save(
        helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)]), path
    )
    return path


def fill_folder(folder: Path, picture: Path, count: int) -> int:
    """Returns the length of each path."""
    for index in range(count):
        path = folder / f"{index // LINKS_TO_A_FILE:03}" / f"{index:06}.jpg"
        if index % LINKS_TO_A_FILE == 0:
            path.parent.mkdir(parents=True)
            original = shutil.copy(picture, path)
        else:
            os.link(original, path)
    return len(os.fsencode(path))


def measure(setup: Setup) -> Iterator[Table]:
    model, picture = save_classifier(setup.scratch / "colours.onnx"), setup.scratch / "small.jpg"
    Image.new("RGB", (SIDE, SIDE), "red").save(picture)
    counts = {"less": 10_000, "more": 100_000}
    options = ["--preset", "imagenet", "-o", setup.scratch / "colours.csv", "--overwrite"]
    commands: dict[str, Command] = {}
    for name, count in counts.items():
        name_length = fill_folder(setup.scratch / name, picture, count)
        commands[name] = [setup.sennet, "run", model, setup.scratch / name, *options]

    memory = {name: peak_mib(command) for name, command in commands.items()}
    turns = {
        "less": lambda: mean(time_command_ms(commands["less"]) for _ in range(5)),
        "more": lambda: time_command_ms(commands["more"]),
    }
    times = interleave(turns, setup.seconds)
    added = (memory["more"] - memory["less"]) * 2**20 / (counts["more"] - counts["less"])
    yield Table(
        "Ten times the images",
        [
            {"images": f"{count:,}", "ms": times.median(name), "peak MiB": memory[name]}
            for name, count in counts.items()
        ],
        [
            Target("time for 100,000 images ÷ 10,000", times.ratio("more", "less"), 11),
            Target("bytes for each further image", added, name_length + BYTES_BESIDE_A_NAME),
        ],
    )
