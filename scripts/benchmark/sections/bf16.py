"""The twelve models in bfloat16, beside OpenVINO in bfloat16 and sennet's own float32, and what
bfloat16 costs pretrained models in accuracy."""

import json
from collections.abc import Iterator

import numpy as np

from benchmark.models import CASES, PHOTOS, PRETRAINED, TWELVE, Model
from benchmark.report import Cell, Table, Target, name_threads
from benchmark.sections.quantize import top_classes
from benchmark.setup import Setup, say
from benchmark.timing import race, run

DETECTOR, DETECTIONS = "yolox-nano", PHOTOS.with_name("coco-128") / "data.yaml"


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


def map_points(setup: Setup, precision: str) -> float:
    model, options = CASES / DETECTOR / "model.onnx", ["--precision", precision, "--format", "json"]
    report = run([setup.sennet, "eval", model, DETECTIONS, "--preset", "yolox", *options])
    return 100 * float(json.loads(report.stdout)["map"])


def measure_accuracy(setup: Setup) -> Table:
    photos = sorted((PHOTOS / "images").iterdir())
    table = Table("bf16's accuracy beside float32")
    agreements = []
    for name, model in setup.models(PRETRAINED).items():
        narrow = top_classes(setup, model.path, photos, "--precision", "bf16")
        agreements.append(100 * float(np.mean(narrow == top_classes(setup, model.path, photos))))
        table.rows.append({"model": name, "agreement, %": agreements[-1], "mAP lost, points": ""})
    lost = map_points(setup, "f32") - map_points(setup, "bf16")
    table.rows.append({"model": DETECTOR, "mAP lost, points": lost})
    table.targets += [
        Target("bf16's top-1 agreement in %, worst", min(agreements), 98, at_least=True),
        Target(f"bf16's loss of mAP in points, {DETECTOR}", lost, 0.3),
    ]
    return table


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
    if PHOTOS.exists() and not setup.only_models:
        yield measure_accuracy(setup)
