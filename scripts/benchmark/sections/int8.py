"""Quantized models beside the peers on the same files, and beside sennet's own float32."""

from collections.abc import Iterator

from benchmark.models import PHOTOS, PRETRAINED, QUANTIZED
from benchmark.report import Cell, Table, name_threads
from benchmark.setup import Setup, say
from benchmark.timing import race

VERSUS_FASTER, VERSUS_FLOAT = "÷ the faster", "÷ sennet's float32"
SUFFIXES = {"onnxruntime": "int8", "NNCF": "nncf"}


def measure_model(setup: Setup, name: str, quantizer: str, threads: int) -> dict[str, Cell]:
    original, quantized = setup.models([name, f"{name}-{SUFFIXES[quantizer]}"]).values()
    engines = ["sennet", *setup.peers]
    commands = {engine: setup.loaded(engine, quantized, threads, "int8") for engine in engines}
    samples = race(commands | {"float32": setup.loaded("sennet", original, threads)}, setup.seconds)
    row: dict[str, Cell] = {"model": f"{name.split('.')[0]} by {quantizer}"}
    row |= {f"{engine} ms": samples.median(engine) for engine in engines}
    row[VERSUS_FASTER] = samples.ratio_to_fastest("sennet", setup.peers)
    row[VERSUS_FLOAT] = samples.ratio("sennet", "float32")
    say(f"{row['model']}, {name_threads(threads)}: {row[VERSUS_FASTER]:.2f}")
    return row


def measure(setup: Setup) -> Iterator[Table]:
    # Without VNNI, the peers use a faster instruction whose sums saturate. sennet's are exact.
    has_vnni = setup.has_cpu_flag("avx512_vnni", "avx_vnni", "asimddp")
    files = [(name, "onnxruntime") for name in setup.choose(QUANTIZED)]
    if PHOTOS.exists():
        files += [(name, "NNCF") for name in setup.choose(PRETRAINED)]
    else:
        say(f"int8: without NNCF's models, which are calibrated on {PHOTOS}")
    for threads in setup.thread_counts if files else []:
        label = name_threads(threads)
        table = Table(f"int8, {label}, {'with' if has_vnni else 'without'} VNNI")
        table.rows = [measure_model(setup, name, quantizer, threads) for name, quantizer in files]
        table.add_means()
        mean, worst = (0.75, 1.0) if has_vnni else (1.0, None)
        table.judge(VERSUS_FASTER, f"int8 ÷ the faster peer, {label}", mean, worst)
        table.judge(VERSUS_FLOAT, f"int8 ÷ float32, {label}", None, 0.8 if has_vnni else 1.0)
        yield table
