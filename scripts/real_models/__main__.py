"""Exports or downloads real models, and checks that sennet gives onnxruntime's results."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from real_models.cases import VARIANTS, make_case, open_session
from real_models.networks import MEAN, SCENE, STD, normalised, read_photo

BOUND = "0.003"  # |got - want| <= BOUND * (1 + |want|)
CLASSIFIERS = ("resnet18", "resnet50")
SIZE = 224


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/check-real-models", add_help=False)
    parser.add_argument("models", nargs="*", metavar="MODEL")
    parser.add_argument("--sennet", type=Path, required=True)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/sennet/real-models")
    parser.add_argument("--photos", type=Path, default=SCENE.parent)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--threads", default="1")
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(VARIANTS):
        parser.error(f"unknown models: {', '.join(sorted(unknown))}")
    return arguments


def run_sennet(arguments: argparse.Namespace, *words: str | Path) -> tuple[bool, str]:
    """Whether it succeeded, and what it printed: its errors too if it did not."""
    engine = ["--backend", arguments.backend, "--threads", arguments.threads]
    command = [arguments.sennet, *words, "--quiet", *engine]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    succeeded = result.returncode == 0
    return succeeded, result.stdout + ("" if succeeded else result.stderr)


def compare_tensors(arguments: argparse.Namespace, case: Path) -> list[str]:
    passed, output = run_sennet(arguments, "check", case, "--rtol", BOUND, "--atol", BOUND)
    return [] if passed else [output.strip()]


def compare_top_five(arguments: argparse.Namespace, case: Path) -> list[str]:
    """Each side starts from the file, so decoding and resizing are compared too."""
    photos = sorted(p for p in arguments.photos.iterdir() if p.suffix in {".jpg", ".png"})
    options = (
        f"--task classify --top 5 --format jsonl --size {SIZE}x{SIZE} --fit stretch "
        f"--filter bicubic --mean {','.join(map(str, MEAN))} --std {','.join(map(str, STD))} "
        "--color-profile ignore"  # as Pillow does
    )
    ran, output = run_sennet(arguments, "run", case / "model.onnx", *photos, *options.split())
    if not ran:
        return [output.strip()]
    session = open_session(case / "model.onnx")
    faults = []
    for photo, line in zip(photos, output.splitlines(), strict=True):
        logits = session.run(None, {"input": normalised(read_photo(photo, SIZE, SIZE)).numpy()})[0]
        want = np.argsort(-logits[0])[:5].tolist()
        got = [entry["class"] for entry in json.loads(line)["classes"]]
        if got != want:
            faults.append(f"{photo.name}: the top five are {got}, not {want}")
    return faults


def check(arguments: argparse.Namespace, name: str, variant: str) -> tuple[str, list[str]]:
    try:
        case = make_case(name, variant, arguments.cache)
    except Exception as error:  # the exporters and onnxruntime share no narrower class
        return "not made", [f"{type(error).__name__}: {str(error.__cause__ or error)[:300]}"]
    faults = compare_tensors(arguments, case)
    if name in CLASSIFIERS:
        faults += compare_top_five(arguments, case)
    return "failed" if faults else "passed", faults


def main() -> int:
    arguments = parse_arguments()
    counts = {"passed": 0, "failed": 0, "not made": 0}
    for name in arguments.models or VARIANTS:
        for variant in VARIANTS[name]:
            outcome, notes = check(arguments, name, variant)
            counts[outcome] += 1
            print(f"{outcome:9}{name} ({variant})", *notes, sep="\n    ", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    return 1 if counts["failed"] or counts["not made"] else 0


if __name__ == "__main__":
    sys.exit(main())
