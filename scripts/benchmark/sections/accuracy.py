"""Speed counts only if the answers are right: the largest error, as a share of the bound."""

from collections.abc import Iterator

import numpy as np

from benchmark.models import TEXT_MODEL, TWELVE, Model
from benchmark.peer import load_onnxruntime
from benchmark.report import Cell, Table, Target, name_threads
from benchmark.setup import Setup
from benchmark.timing import run

BOUND = 0.003


def share_of_bound(setup: Setup, model: Model, threads: int, wanted: list[np.ndarray]) -> float:
    outputs = setup.scratch / "outputs.npz"
    options = ["--task", "raw", "--threads", threads, "-o", outputs, "--overwrite"]
    run([setup.sennet, "run", model.path, "-i", model.inputs, *options])
    errors = [
        np.nan_to_num(np.abs(got - want) / (1 + np.abs(want)), nan=np.inf).max()
        for got, want in zip(np.load(outputs).values(), wanted, strict=True)
    ]
    return float(max(errors)) / BOUND


def measure(setup: Setup) -> Iterator[Table]:
    table = Table(f"Largest error against onnxruntime, in % of {BOUND} × (1 + |value|)")
    worst = 0.0
    for name, model in setup.models(setup.choose([*TWELVE, TEXT_MODEL])).items():
        wanted = load_onnxruntime(str(model.path), dict(np.load(model.inputs)), 1)()
        row: dict[str, Cell] = {"model": name}
        for threads in setup.thread_counts:
            row[name_threads(threads)] = error = 100 * share_of_bound(setup, model, threads, wanted)
            worst = max(worst, error)
        table.rows.append(row)
    table.targets.append(Target("largest error, % of the bound", worst, 100))
    yield table
