"""Each section is a module with `measure(setup)`, which yields its tables."""

from collections.abc import Callable, Iterable

from benchmark.report import Table
from benchmark.sections import (
    accuracy,
    bf16,
    cliffs,
    cold,
    folder,
    growth,
    int8,
    latency,
    ocr,
    quantize,
    scaling,
    similar,
    startup,
    text,
    trained,
    video,
    windows,
)
from benchmark.setup import Setup

SECTIONS: dict[str, Callable[[Setup], Iterable[Table]]] = {
    "accuracy": accuracy.measure,
    "latency": latency.measure,
    "trained": trained.measure,
    "cold": cold.measure,
    "folder": folder.measure,
    "video": video.measure,
    "growth": growth.measure,
    "bf16": bf16.measure,
    "int8": int8.measure,
    "quantize": quantize.measure,
    "cliffs": cliffs.measure,
    "text": text.measure,
    "ocr": ocr.measure,
    "similar": similar.measure,
    "scaling": scaling.measure,
    "startup": startup.measure,
    "windows": windows.measure,
}
DEFAULT_SECTIONS = [name for name in SECTIONS if name != "windows"]
