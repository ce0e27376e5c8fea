"""Images a second over a folder of two-megapixel JPEGs on two cores, beside the usual scripts.

The folder is done in parts, taking turns. Each contender's start-up, measured on one image, is
taken off, so that importing PyTorch does not count against a peer.
"""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

from benchmark.report import Cell, Table, Target
from benchmark.setup import ROOT, Setup, say
from benchmark.timing import BenchmarkError, Command, time_command_ms

SIZE = (1920, 1080)
PART_SIZE = 250  # enough to outweigh the noise in a peer's start-up
PREDICT = "from ultralytics.cfg import entrypoint; entrypoint()"  # what the `yolo` command is

Contender = Callable[[Path], Command]


def make_photo(scene: Path, seed: int) -> Image.Image:
    """Grain gives a drawn scene the size of a camera's file, and so its cost to decode."""
    pixels = np.asarray(Image.open(scene).resize(SIZE), np.float32)
    grain = np.random.default_rng(seed).normal(0, 5, (SIZE[1], SIZE[0], 1))
    return Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8))


def make_folders(root: Path, count: int) -> tuple[Path, list[Path]]:
    """A folder of one image, and the parts, whose images are links to a dozen files."""
    scenes = sorted((ROOT / "docs" / "example" / "scenes").glob("*.jpg"))
    originals = [root / f"{seed}.jpg" for seed in range(12)]
    root.mkdir()
    for seed, path in enumerate(originals):
        make_photo(scenes[seed % len(scenes)], seed).save(path, quality=90)
    folders = [root / f"part{part}" for part in range(count // PART_SIZE + 1)]
    for part, folder in enumerate(folders):
        folder.mkdir()
        for index in range(PART_SIZE if part else 1):
            os.link(originals[index % len(originals)], folder / f"{index:04}.jpg")
    return folders[0], folders[1:]


def with_metadata(model: Path, folder: Path) -> Path:
    """A copy that says what it is, as an export by Ultralytics does."""
    loaded = onnx.load(model)
    names = {index: f"class{index}" for index in range(80)}
    metadata = {"task": "detect", "stride": "32", "batch": "1", "imgsz": "[640, 640]"}
    onnx.helper.set_model_props(loaded, {**metadata, "names": str(names)})
    onnx.save(loaded, folder / model.name)
    return folder / model.name


def rates(contenders: list[Contender], single: Path, parts: list[Path]) -> list[float]:
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))

    def seconds(contender: Contender, folder: Path) -> float:
        confined = ["env", "YOLO_OFFLINE=True", "taskset", "--cpu-list", cores]
        return time_command_ms([*confined, *contender(folder)]) / 1000

    start_ups = [min(seconds(contender, single) for _ in range(2)) for contender in contenders]
    totals = [0.0] * len(contenders)
    order = list(range(len(contenders)))
    for part in parts:
        for index in order:
            totals[index] += seconds(contenders[index], part) - start_ups[index]
        order.reverse()
    if min(totals) <= 0:
        raise BenchmarkError("start-up times vary more than a folder takes; use a quieter machine")
    return [len(parts) * (PART_SIZE - 1) / total for total in totals]


def compare(setup: Setup, name: str, model: Path) -> tuple[str, float, list[Contender]]:
    """The peer's name, the least ratio that will do, and the commands of sennet and the peer."""
    run = [setup.sennet, "run", "--format", "jsonl"]
    if name == "yolo11n":
        model = with_metadata(model, setup.scratch)
        predict = [sys.executable, "-c", PREDICT, "predict", f"model={model}", "save=False"]
        return (
            "yolo predict",
            2,
            [
                lambda folder: [*run, model, folder],
                lambda folder: [*predict, "verbose=False", f"source={folder}"],
            ],
        )
    return (
        "Pillow and onnxruntime, 2 processes",
        1.5,
        [
            lambda folder: [*run, model, folder, "--preset", "imagenet"],
            lambda folder: [sys.executable, "-m", "benchmark.classify_folder", model, folder],
        ],
    )


def measure(setup: Setup) -> Iterator[Table]:
    models = setup.models(setup.choose(["yolo11n", "mobilenetv2_100"]))
    if not models:
        return
    count = PART_SIZE if setup.quick else 1000
    single, parts = make_folders(setup.scratch / "photos", count)
    table = Table(f"Images a second over {count} two-megapixel JPEGs, 2 cores")
    for name, model in models.items():
        peer, bound, contenders = compare(setup, name, model.path)
        say(f"folder: {name}, beside {peer}")
        ours, theirs = rates(contenders, single, parts)
        row: dict[str, Cell] = {"model": name, "peer": peer, "sennet /s": ours, "peer /s": theirs}
        table.rows.append({**row, "rate ÷": ours / theirs})
        table.targets.append(Target(f"images a second ÷ {peer}", ours / theirs, bound, True))
    yield table
