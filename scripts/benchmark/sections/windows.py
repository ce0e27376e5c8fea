"""Warm latency of the twelve models in the Windows program, under wine, beside the Linux one."""

import os
from collections.abc import Iterator

from benchmark.models import TWELVE, Model
from benchmark.report import Cell, Table, name_threads
from benchmark.setup import Setup, say
from benchmark.timing import race

VERSUS_LINUX = "Windows ÷ Linux"


def measure_model(setup: Setup, name: str, model: Model, threads: int) -> dict[str, Cell]:
    linux = setup.loaded("sennet", model, threads)
    windows = [os.environ["WINELOADER"], os.environ["SENNET_EXE"], *linux[1:]]
    samples = race({"Linux": linux, "Windows": windows}, setup.seconds)
    ratio = samples.ratio("Windows", "Linux")
    say(f"{name}, {name_threads(threads)}: {ratio:.2f}")
    times = {f"{system} ms": samples.median(system) for system in samples.rounds}
    return {"model": name, **times, VERSUS_LINUX: ratio}


def measure(setup: Setup) -> Iterator[Table]:
    models = setup.models(setup.choose(TWELVE))
    for threads in setup.thread_counts if models else []:
        table = Table(f"Windows, under wine, {name_threads(threads)}")
        table.rows = [measure_model(setup, name, model, threads) for name, model in models.items()]
        table.add_means()
        table.judge(VERSUS_LINUX, f"Windows ÷ Linux, {name_threads(threads)}", None, 1.15)
        yield table
