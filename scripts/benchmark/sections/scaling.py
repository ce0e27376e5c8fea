"""Whether sennet keeps its pace at ten times the batch, and at ten times the pixels."""

import math
from collections.abc import Iterator

from benchmark.models import usual_size
from benchmark.report import Table, Target, name_threads
from benchmark.setup import Setup
from benchmark.timing import race

FACTOR = 10
STRIDE = 32


def measure(setup: Setup) -> Iterator[Table]:
    threads = min(setup.thread_counts)
    table = Table(f"Larger inputs, {name_threads(threads)}")
    for name in setup.choose(["resnet50", "mobilenetv2_100", "yolov8n"]):
        size = round(usual_size(name) * math.sqrt(FACTOR) / STRIDE) * STRIDE
        batched, larger = f"{name}-batch{FACTOR}", f"{name}-{size}px"
        models = setup.models([batched, name, larger])
        commands = {key: setup.loaded("sennet", model, threads) for key, model in models.items()}
        samples = race(commands, setup.seconds * 2)
        each_image = samples.ratio(batched, name) / FACTOR
        each_pixel = samples.ratio(larger, name) / (size / usual_size(name)) ** 2
        ratios = {
            f"time for each image at batch {FACTOR} ÷ usual": each_image,
            f"time for each pixel at {FACTOR}× the pixels ÷ usual": each_pixel,
        }
        table.rows.append({"model": name, "usual ms": samples.median(name), **ratios})
        table.targets += [Target(f"{what}, {name}", ratio, 1.15) for what, ratio in ratios.items()]
    yield table
