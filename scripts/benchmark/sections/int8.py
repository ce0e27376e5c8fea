"""Quantised models beside onnxruntime on the same files, and beside sennet's own float32."""

from collections.abc import Iterator
from pathlib import Path

from benchmark.report import Table, Target, name_threads
from benchmark.setup import Setup
from benchmark.timing import race


def measure(setup: Setup) -> Iterator[Table]:
    # Without VNNI, onnxruntime uses a faster instruction whose sums saturate. sennet's are exact.
    has_vnni = "vnni" in Path("/proc/cpuinfo").read_text()
    table = Table(f"int8, {'with' if has_vnni else 'without'} VNNI")
    for name in setup.choose(["resnet50", "mobilenetv2_100"]):
        original, quantised = setup.models([name, f"{name}-int8"]).values()
        for threads in setup.thread_counts:
            commands = {
                "float32": setup.loaded("sennet", original, threads),
                "sennet": setup.loaded("sennet", quantised, threads),
                "onnxruntime": setup.loaded("onnxruntime", quantised, threads),
            }
            samples = race(commands, setup.seconds / 2)
            versus_peer = samples.ratio("sennet", "onnxruntime")
            versus_float = samples.ratio("sennet", "float32")
            label = f"{name}, {name_threads(threads)}"
            table.rows.append(
                {
                    "model": label,
                    "sennet ms": samples.median("sennet"),
                    "onnxruntime ms": samples.median("onnxruntime"),
                    "÷ onnxruntime": versus_peer,
                    "÷ sennet's float32": versus_float,
                }
            )
            bound = 1.0 if has_vnni else 1.25
            table.targets.append(Target(f"int8 ÷ onnxruntime, {label}", versus_peer, bound))
            if not has_vnni:
                table.targets.append(Target(f"int8 ÷ float32, {label}", versus_float, 1.0))
    yield table
