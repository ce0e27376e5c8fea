"""A sentence encoder with its real weights and dynamic shapes, beside onnxruntime."""

from collections.abc import Iterator

from benchmark.models import TEXT_MODEL, TOKENS
from benchmark.report import Table, Target, name_threads
from benchmark.setup import Setup
from benchmark.timing import race

ENGINES = ["sennet", "onnxruntime"]


def measure(setup: Setup) -> Iterator[Table]:
    table = Table(f"Text, {TOKENS} tokens")
    for name, model in setup.models(setup.choose([TEXT_MODEL])).items():
        for threads in setup.thread_counts:
            commands = {engine: setup.loaded(engine, model, threads) for engine in ENGINES}
            samples = race(commands, setup.seconds / 2)
            label, ratio = f"{name}, {name_threads(threads)}", samples.ratio(*ENGINES)
            times = {f"{engine} ms": samples.median(engine) for engine in ENGINES}
            table.rows.append({"model": label, **times, "÷ onnxruntime": ratio})
            table.targets.append(Target(f"latency ÷ onnxruntime, {label}", ratio, 1.05))
    yield table
