"""Includes point one way, as docs/architecture.md draws them."""

import re
from collections import Counter

import pytest

from support.paths import ROOT

# What each folder of the engine builds on. It may also include what those build on.
CORE_LAYERS = {
    "core/base": [],
    "core/sys": ["core/base"],
    "core/engine/tensor": ["core/sys"],
    "core/engine/graph": ["core/engine/tensor"],
    "core/engine/ops": ["core/engine/graph"],
    "core/engine/passes": ["core/engine/ops"],
    "core/engine/kernels": ["core/base"],
    "core/engine/cpu": ["core/engine/passes", "core/engine/kernels", "core/sys"],
    "core/engine/runtime": ["core/engine/cpu"],
    "core/vision": ["core/engine/runtime"],
    "core/measure/compare": ["core/vision"],
    "core/measure/metrics": ["core/base"],
    "core/measure/evaluation": ["core/measure/compare", "core/measure/metrics"],
    "core/measure/neighbours": ["core/engine/cpu"],
    "core/pipeline": ["core/vision"],
    "core/measure/diff": ["core/measure/compare", "core/pipeline"],
    "core/measure/speed": ["core/sys"],
    "core/quantize": ["core/engine/runtime"],
}
# Formats see the engine's public headers and its plumbing. These also build on one of its layers.
FORMAT_FOOTINGS = {
    "formats/load": "core/engine/ops",
    "formats/onnx": "core/engine/ops",
    "formats/barracuda": "core/engine/ops",
    "formats/tensor": "core/engine/tensor",
    "formats/recipe": "core/vision",
    "formats/labels": "core/vision",
    "formats/results": "core/vision",
    "formats/dataset": "core/measure/evaluation",
    "formats/evaluation": "core/measure/evaluation",
    "formats/embeddings": "core/measure/neighbours",
    "formats/nms": "core/vision",
    "formats/report": "core/measure/speed",
}
# Jobs join formats to core, and may build on these. Two of them look further into the engine.
JOB_FOOTINGS = ("core/base/", "core/sys/", "core/engine/tensor/", "core/vision/", "core/pipeline/")
DEEPER_FOOTINGS = {
    "formats/jobs/quantize/": ("core/engine/graph/", "core/quantize/"),
    "formats/jobs/info/": ("core/engine/runtime/",),
}

SYSTEM_HEADER = re.compile(
    r"(sys|linux|asm|arpa|netinet|mach)/.*|(unistd|fcntl|dirent|dlfcn|pthread|threads|sched|signal"
    r"|semaphore|cpuid|poll|termios|spawn|glob|ftw|fts|pwd|netdb|utime|time|windows)\.h"
)
FORMAT_LIBRARY = re.compile(
    r"png|jpeg|tiff|webp|exif|jansson|yajl|csv|yaml|zip|zlib|protobuf|ft2build"
)
# What goes wrong on Windows or macOS, and what to call instead.
UNPORTABLE_CALLS = {
    "fopen|freopen|json_load_file|unzOpen64|zipOpen64": "sn_file_open, for UTF-8 paths",
    "remove|rename": "sn_file_remove or sn_file_rename",
    "getenv|setenv": "core/sys/environment.h",
    "tmpfile|open_memstream|fmemopen": "core/sys/streams.h",
    "qsort|qsort_r": "sn_sort, which orders ties alike everywhere",
}
SOURCES = sorted(
    path.relative_to(ROOT).as_posix()
    for top in ("cli", "core", "formats")
    for path in (ROOT / top).rglob("*.[ch]")
)
PUBLIC_HEADERS = {path.name for path in (ROOT / "core/include").iterdir()}
# The public headers of formats/. core resolves settings, so some layers of it use the last.
FILE_HEADERS = {"sennet_load.h", "sennet_codec.h", "sennet_recipe.h"}
SETTINGS_LAYERS = ("core/vision/", "core/measure/", "core/pipeline/", "core/quantize/")


def includes(source, opening):
    return re.findall(rf'^\s*#\s*include {opening}([^">]+)', (ROOT / source).read_text(), re.M)


def layer_of(path):
    folders = path.split("/")[:-1]
    depth = 3 if "/".join(folders[:3]) in CORE_LAYERS else 2
    return "/".join(folders[:depth])


def beneath(layer):
    return {layer}.union(*map(beneath, CORE_LAYERS[layer]))


def may_include(source, header):
    if header in PUBLIC_HEADERS:
        if header == "sennet_recipe.h" and source.startswith(SETTINGS_LAYERS):
            return True
        return header not in FILE_HEADERS or source.startswith(
            ("cli/", "formats/", "core/include/")
        )
    if source.startswith("cli/"):
        shared = ("cli", "cli/common", "cli/options", "cli/terminal")
        return layer_of(header) in (layer_of(source), *shared) or header.startswith(
            ("formats/", "core/")
        )
    for job, footings in DEEPER_FOOTINGS.items():
        if source.startswith(job) and header.startswith(footings):
            return True
    if source.startswith("formats/jobs/"):
        return header.startswith(("formats/", "core/measure/", *JOB_FOOTINGS))
    if header.startswith("formats/jobs/"):
        return False
    if source.startswith("core/engine/passes/") and header == "core/engine/kernels/formula.h":
        return True  # passes write the element-wise formulas that kernels evaluate
    if source.startswith("formats/image/") and header == "core/vision/image/colors.h":
        return True  # decoders make the colour transforms that images carry
    layer, wanted = layer_of(source), layer_of(header)
    if source.startswith("core/"):
        return wanted in beneath(layer)
    engine = beneath("core/sys") | beneath(FORMAT_FOOTINGS.get(layer, "core/base"))
    is_generated = header.endswith(".pb-c.h")
    return wanted in engine or wanted.startswith("formats") or is_generated


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("cli/run.c", "tests/unit/harness.h"),
        ("core/engine/graph/graph.c", "core/engine/ops/registry.h"),
        ("core/engine/kernels/gemm.c", "core/engine/tensor/tensor.h"),
        ("core/engine/runtime/plan.c", "sennet_load.h"),
        ("formats/image/png.c", "core/engine/graph/graph.h"),
        ("cli/bench/command.c", "cli/run/run.h"),
        ("core/pipeline/runner.c", "sennet_codec.h"),
        ("core/pipeline/runner.c", "core/measure/diff/diff.h"),
        ("formats/results/csv.c", "formats/jobs/output/job.h"),
        ("formats/results/csv.c", "core/pipeline/runner.h"),
        ("formats/jobs/output/job.c", "core/engine/graph/graph.h"),
        ("formats/jobs/output/job.c", "cli/terminal/print.h"),
        ("formats/onnx/import.c", "cli/options.h"),
    ],
)
def test_the_rules_refuse_a_wrong_include(source, header):
    assert not may_include(source, header)


def test_includes_follow_the_layers():
    faults = [
        f"{source} includes {header}"
        for source in SOURCES
        for header in includes(source, '"')
        if not may_include(source, header)
    ]
    assert not faults, "\n".join(faults)


def test_only_sys_includes_a_header_of_the_operating_system():
    faults = [
        f"{source} includes {header}"
        for source in SOURCES
        if not source.startswith("core/sys/")
        for header in includes(source, "<")
        if SYSTEM_HEADER.fullmatch(header)
    ]
    assert not faults, "\n".join(faults)


def test_only_sys_calls_what_differs_between_systems():
    faults = [
        f"{source} calls {name}; use {advice}"
        for source in SOURCES
        if not source.startswith("core/sys/")
        for names, advice in UNPORTABLE_CALLS.items()
        for name in re.findall(rf"(?<![\w.>])({names})\(", (ROOT / source).read_text())
    ]
    assert not faults, "\n".join(faults)


def test_neither_core_nor_cli_includes_a_file_format_library():
    faults = [
        f"{source} includes {header}"
        for source in SOURCES
        if source.startswith(("core/", "cli/"))
        for header in includes(source, "<")
        if FORMAT_LIBRARY.search(header)
    ]
    assert not faults, "\n".join(faults)


def test_no_two_types_share_a_name():
    headers = [(ROOT / source).read_text() for source in SOURCES if source.endswith(".h")]
    names = Counter(re.findall(r"^\} (sn_\w+);", "".join(headers), re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []
