"""Trains the example detector, and writes it with a few scenes that it has never seen."""

import argparse
import json
from pathlib import Path

from example import detector
from example.scenes import BUNDLED, make_scene

TRAINING_SEEDS = range(1000, 3500)


def write_scenes(folder: Path) -> None:
    (folder / "scenes").mkdir(parents=True, exist_ok=True)
    lines = []
    for name, (seed, width, height) in BUNDLED.items():
        picture, things = make_scene(seed, width, height)
        picture.save(folder / "scenes" / name, quality=92, subsampling=0)
        for thing in things:
            box = [round(edge, 1) for edge in thing.box]
            lines.append(json.dumps({"scene": name, "label": thing.label, "box": box}))
    (folder / "truth.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/make-example", add_help=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=3000)
    arguments = parser.parse_args()
    write_scenes(arguments.folder)
    if arguments.steps > 0:
        model = detector.train(TRAINING_SEEDS, arguments.steps)
        detector.export(model, arguments.folder / "model.onnx")


if __name__ == "__main__":
    main()
