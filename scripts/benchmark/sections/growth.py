"""Time and peak memory over ten times the images.

The images and the model are tiny, so that what is measured is the listing, the queues and the
writing, which are what could grow too fast.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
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


def save_detector(path: Path, count: int) -> Path:
    """It finds `count` small boxes of one class, whatever the image."""
    corners = np.random.default_rng(0).uniform(0, SIDE - 1, (count, 2))
    rows = np.c_[corners, corners + 1, np.full(count, 0.9), np.zeros(count)][None]
    boxes = numpy_helper.from_array(rows.astype(np.float32))
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, SIDE, SIDE])
    found = helper.make_tensor_value_info("found", TensorProto.FLOAT, rows.shape)
    nodes = [helper.make_node("Constant", [], ["found"], value=boxes)]
    graph = helper.make_graph(nodes, "boxes", [image], [found])
    onnx.save(
        helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)]), path
    )
    return path


def with_expect(run: Command, stored: Path) -> Command:
    subprocess.run([*map(str, run), "-o", stored], check=True, capture_output=True)
    return [*run, "-q", "--expect", stored]


def measure_expect(setup: Setup, classifier: Path, picture: Path) -> Table:
    """Images that all have one name, and boxes that all have one class, are the worst cases."""
    large = setup.scratch / "large.png"
    Image.new("RGB", (2000, 2000)).save(large)
    commands: dict[str, Command] = {}
    for count in 2_000, 20_000:
        folder = setup.scratch / f"namesakes-{count}"
        for index in range(count):
            (folder / str(index)).mkdir(parents=True)
            shutil.copy(picture, folder / str(index) / "1.jpg")
        run: Command = [setup.sennet, "run", classifier, folder, "--preset", "imagenet"]
        commands[f"{count:,} images"] = with_expect(run, folder.with_suffix(".jsonl"))
        detector = save_detector(setup.scratch / f"boxes-{count}.onnx", count)
        run = [setup.sennet, "run", detector, large, "--head", "end2end"]
        commands[f"{count:,} boxes"] = with_expect(run, detector.with_suffix(".jsonl"))

    turns = {name: partial(time_command_ms, command) for name, command in commands.items()}
    times = interleave(turns, setup.seconds)
    return Table(
        "Ten times as much for --expect",
        [{"compared": name, "ms": times.median(name)} for name in commands],
        [
            Target(
                f"--expect on 20,000 {noun} ÷ 2,000",
                times.ratio(f"20,000 {noun}", f"2,000 {noun}"),
                12,
            )
            for noun in ("images", "boxes")
        ],
    )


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
    yield measure_expect(setup, model, picture)
