"""Whether some step holds up a run, by leaving all threads but one idle."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmark.models import CASES, VARIED
from benchmark.report import Cell, Table, Target, name_threads
from benchmark.setup import Setup, say
from benchmark.timing import run

MOST_PERCENT = 5
# A shorter run has too few steps for each to be under 5%, and none that is worth waking a thread.
LEAST_JUDGED_MS = 1
SERIAL = "its time on one thread, % of the run"


def find_models(setup: Setup) -> dict[str, tuple[Path, list[Path]]]:
    """Each model's file and input files. Exports those that the cache lacks."""
    names = setup.choose(VARIED)
    if missing := [name for name in names if not (setup.cache / f"{name}.onnx").exists()]:
        say(f"exporting {' '.join(missing)}")
        run([sys.executable, "-m", "benchmark.export_varied", setup.cache, *missing])
    models = {name: (setup.cache / f"{name}.onnx", [setup.cache / f"{name}.npz"]) for name in names}
    for path in [] if setup.only_models else sorted(CASES.glob("*/model.*")):
        models[path.parent.name] = path, sorted(path.parent.glob("test_data_set_0/input_*.pb"))
    return models


def profile(setup: Setup, model: Path, inputs: list[Path], threads: int) -> list[dict[str, Any]]:
    is_large = model.stat().st_size > 50e6
    runs = (1 if setup.quick else 3) if is_large else 21
    options = ["--profile", "--warmup", 0, "--runs", runs, "--threads", threads, "--format", "json"]
    feeds = [word for path in inputs for word in ("-i", path)]
    report = json.loads(run([setup.sennet, "bench", model, *feeds, *options]).stdout)
    steps: list[dict[str, Any]] = report["steps"]
    return steps


def describe(steps: list[dict[str, Any]]) -> dict[str, Cell]:
    serial = max(steps, key=lambda step: step["serial_share"])
    row: dict[str, Cell] = {
        "ms": sum(step["ms"] for step in steps),
        "largest one-thread step": serial["ops"].split("+")[0],
        SERIAL: 100 * serial["serial_share"],
        "all steps on one thread, %": 100 * sum(step["serial_share"] for step in steps),
        "largest plain step": "",
        "its time, %": "",
    }
    if plain := [step for step in steps if step["kernel"] == "plain"]:
        largest = max(plain, key=lambda step: step["share"])
        row |= {"largest plain step": largest["ops"], "its time, %": 100 * largest["share"]}
    return row


def measure(setup: Setup) -> Iterator[Table]:
    threads = max(2, *setup.thread_counts)
    table = Table(f"Steps that are plain or on one thread, {name_threads(threads)}")
    for name, (model, inputs) in find_models(setup).items():
        table.rows.append({"model": name, **describe(profile(setup, model, inputs, threads))})
    if judged := [row for row in table.rows if float(row["ms"]) >= LEAST_JUDGED_MS]:
        worst = max(judged, key=lambda row: float(row[SERIAL]))
        what = f"largest one-thread step, % of a run of {LEAST_JUDGED_MS} ms or more"
        table.targets.append(
            Target(f"{what} ({worst['model']})", float(worst[SERIAL]), MOST_PERCENT)
        )
    yield table
