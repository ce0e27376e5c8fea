"""Warm latency of the twelve models beside onnxruntime and OpenVINO, all in float32."""

from collections.abc import Iterator

from benchmark.models import TWELVE, Model
from benchmark.report import Cell, Table, name_threads
from benchmark.setup import Setup, say
from benchmark.timing import race

VERSUS_FASTER = "÷ the faster"


def measure_model(setup: Setup, name: str, model: Model, threads: int) -> dict[str, Cell]:
    engines = ["sennet", *setup.peers]
    commands = {engine: setup.loaded(engine, model, threads) for engine in engines}
    samples = race(commands, setup.seconds)
    row: dict[str, Cell] = {"model": name, "GFLOP": model.gflop}
    row |= {f"{engine} ms": samples.median(engine) for engine in engines}
    row |= {f"÷ {peer}": samples.ratio("sennet", peer) for peer in setup.peers}
    row[VERSUS_FASTER] = samples.ratio_to_fastest("sennet", setup.peers)
    # Winograd does fewer multiplications than are counted, so this can pass 100%.
    gflops = model.gflop / (samples.median("sennet") / 1000)
    peak = threads * setup.profile["peak_gflops"]
    row["share of FMA peak"] = f"{gflops / peak:.0%}" if peak else "unknown"
    say(f"{name}, {name_threads(threads)}: {row[VERSUS_FASTER]:.2f}")
    return row


def measure(setup: Setup) -> Iterator[Table]:
    models = setup.models(setup.choose(TWELVE))
    for threads in setup.thread_counts if models else []:
        table = Table(f"Latency, {name_threads(threads)}, all in float32")
        table.rows = [measure_model(setup, name, model, threads) for name, model in models.items()]
        table.add_means()
        table.judge(
            VERSUS_FASTER, f"float32 ÷ the faster peer, {name_threads(threads)}", 0.65, 0.88
        )
        yield table
