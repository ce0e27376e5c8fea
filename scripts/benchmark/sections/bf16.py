"""The twelve models in bfloat16, beside OpenVINO in bfloat16 and sennet's own float32."""

from collections.abc import Iterator

from benchmark.models import TWELVE, Model
from benchmark.report import Cell, Table, name_threads
from benchmark.setup import Setup, say
from benchmark.timing import race


def measure_model(setup: Setup, name: str, model: Model, threads: int) -> dict[str, Cell]:
    commands = {
        "sennet": setup.loaded("sennet", model, threads, "bf16"),
        "openvino": setup.loaded("openvino", model, threads, "bf16"),
        "float32": setup.loaded("sennet", model, threads),
    }
    samples = race(commands, setup.seconds)
    say(f"{name}, {name_threads(threads)}: {samples.ratio('sennet', 'openvino'):.2f}")
    return {
        "model": name,
        "sennet ms": samples.median("sennet"),
        "openvino ms": samples.median("openvino"),
        "÷ openvino": samples.ratio("sennet", "openvino"),
        "÷ sennet's float32": samples.ratio("sennet", "float32"),
    }


def measure(setup: Setup) -> Iterator[Table]:
    if not setup.has_cpu_flag("avx512_bf16", "bf16") or "openvino" not in setup.peers:
        say("bf16: skipped; it needs OpenVINO, and a CPU that has bfloat16")
        return
    models = setup.models(setup.choose(TWELVE))
    for threads in setup.thread_counts if models else []:
        table = Table(f"bf16, {name_threads(threads)}, OpenVINO in bf16 too")
        table.rows = [measure_model(setup, name, model, threads) for name, model in models.items()]
        table.add_means()
        table.judge("÷ openvino", f"bf16 ÷ OpenVINO, {name_threads(threads)}", 0.85, 1.05)
        yield table
