"""Warm latency of the twelve models beside onnxruntime and OpenVINO."""

from collections.abc import Iterator

from benchmark.models import TWELVE, Model
from benchmark.report import Cell, Table, Target, name_threads
from benchmark.setup import Setup, say
from benchmark.timing import race

VERSUS_ONNXRUNTIME, VERSUS_OPENVINO = "÷ onnxruntime", "÷ openvino"


def measure_model(setup: Setup, name: str, model: Model, threads: int) -> dict[str, Cell]:
    engines = ["sennet", *setup.peers]
    commands = {engine: setup.loaded(engine, model, threads) for engine in engines}
    samples = race(commands, setup.seconds)
    row: dict[str, Cell] = {"model": name, "GFLOP": model.gflop}
    row |= {f"{engine} ms": samples.median(engine) for engine in engines}
    row |= {f"÷ {peer}": samples.ratio("sennet", peer) for peer in setup.peers}
    # Winograd does fewer multiplications than are counted, so this can pass 100%.
    gflops = model.gflop / (samples.median("sennet") / 1000)
    peak = threads * setup.profile["peak_gflops"]
    row["share of FMA peak"] = f"{gflops / peak:.0%}" if peak else "unknown"
    say(f"{name}, {name_threads(threads)}: {samples.ratio('sennet', setup.peers[0]):.2f}")
    return row


def judge(table: Table, threads: int) -> list[Target]:
    *rows, means = table.rows
    targets = []
    if VERSUS_ONNXRUNTIME in means:
        measure = f"latency ÷ onnxruntime, {name_threads(threads)}"
        targets.append(Target(f"{measure}, mean", float(means[VERSUS_ONNXRUNTIME]), 0.75))
        each = [
            Target(
                f"{measure}, worst ({row['model']})",
                float(row[VERSUS_ONNXRUNTIME]),
                1.05 if str(row["model"]).startswith("vit") else 1.0,
            )
            for row in rows
        ]
        targets.append(max(each, key=lambda target: target.value / target.bound))
    if VERSUS_OPENVINO in means and threads == 1:
        mean = float(means[VERSUS_OPENVINO])
        targets.append(Target("latency ÷ OpenVINO, 1 thread, mean", mean, 0.8))
    return targets


def measure(setup: Setup) -> Iterator[Table]:
    models = setup.models(setup.choose(TWELVE))
    for threads in setup.thread_counts if models else []:
        table = Table(f"Latency, {name_threads(threads)}")
        table.rows = [measure_model(setup, name, model, threads) for name, model in models.items()]
        table.add_means()
        table.targets = judge(table, threads)
        yield table
