"""`similar --duplicates` beside NumPy, on vectors that share a direction as embeddings do."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmark.report import Table, Target
from benchmark.setup import Setup
from benchmark.timing import BenchmarkError, Command, run

SIZE = 384
LEAST_COSINE = 0.95


def write_vectors(path: Path, count: int) -> None:
    """Strangers have a cosine of about 0.3, and one row in fifty is a noisy copy of another."""
    random = np.random.default_rng(0)
    vectors = random.standard_normal((count, SIZE), np.float32)
    vectors += 0.65 * random.standard_normal(SIZE, np.float32)
    for copy, original in random.integers(0, count, (count // 50, 2)):
        vectors[copy] = vectors[original] + random.normal(0, random.uniform(0, 0.6), SIZE)
    np.save(path, vectors)


def search(command: Command) -> tuple[list[list[str]], dict[str, float]]:
    done = run([sys.executable, "-m", "benchmark.usage", *command])
    groups = [json.loads(line)["inputs"] for line in done.stdout.splitlines()]
    return groups, json.loads(done.stderr.splitlines()[-1])


def measure(setup: Setup) -> Iterator[Table]:
    count, path = 20_000 if setup.quick else 100_000, setup.scratch / "vectors.npy"
    write_vectors(path, count)
    options = ["--duplicates", LEAST_COSINE, "--format", "jsonl"]
    groups, ours = search([setup.sennet, "similar", path, *options])
    wanted, theirs = search(
        [sys.executable, "-m", "benchmark.numpy_duplicates", path, LEAST_COSINE]
    )
    if groups != wanted:
        raise BenchmarkError(f"sennet's {len(groups)} groups are not NumPy's {len(wanted)}")
    table = Table(f"{len(groups)} groups of near-duplicates among {count} vectors of {SIZE}")
    for name, cost in (("sennet", ours), ("NumPy", theirs)):
        times = {"s": cost["seconds"], "CPU s": cost["cpu_seconds"]}
        table.rows.append({"program": name, **times, "peak MB": cost["peak_mb"]})
    table.targets.append(Target("duplicates, time ÷ NumPy", ours["seconds"] / theirs["seconds"], 1))
    table.targets.append(Target("duplicates, peak MB", ours["peak_mb"], 400))
    yield table
