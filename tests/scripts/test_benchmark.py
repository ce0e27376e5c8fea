"""The benchmark's method, on contenders whose times are known."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchmark.chart import draw_chart
from benchmark.report import Table, Target, summarise_targets
from benchmark.timing import BenchmarkError, Samples, interleave, race
from support.paths import ROOT
from support.tools import run_tool


def engine_that_reports(milliseconds):
    answer = f"json.dumps(dict(times_ms=[{milliseconds}] * int(line)))"
    program = f"import json, sys\nfor line in sys.stdin: print({answer}, flush=True)"
    return [sys.executable, "-c", program]


def test_a_ratio_survives_drift_and_an_outlier():
    samples = Samples({"ours": [5, 10, 90, 20, 6], "theirs": [10, 20, 30, 40, 12]})
    assert samples.ratio("ours", "theirs") == 0.5


def test_the_faster_peer_is_the_one_that_counts():
    samples = Samples({"ours": [3, 3, 3], "slow": [12, 12, 12], "fast": [4, 4, 4]})
    assert samples.ratio_to_fastest("ours", ["slow", "fast"]) == 0.75


def test_contenders_take_turns_at_going_first():
    calls = []
    interleave({name: lambda name=name: calls.append(name) for name in "ab"}, seconds=0)
    assert "".join(calls) == "abbaab"


def test_a_race_reads_each_engines_own_times():
    samples = race({"ours": engine_that_reports(3), "theirs": engine_that_reports(120)}, 0)
    assert samples.ratio("ours", "theirs") == 3 / 120


def test_an_engine_that_dies_is_reported():
    with pytest.raises(BenchmarkError, match="stopped answering"):
        race({"ours": [sys.executable, "-c", "pass"]}, 0)


def test_targets_are_judged_in_their_direction():
    targets = [Target("time", 0.8, 0.75), Target("rate", 2.5, 2, at_least=True)]
    summary = summarise_targets([Table("any", targets=targets)])
    assert [row["met"] for row in summary.rows] == ["**no**", "yes"]


def test_the_chart_shows_each_ratio_and_their_geometric_mean():
    rows = [{"model": "a<b", "÷ onnxruntime": 0.25}, {"model": "c", "÷ onnxruntime": 1.0}]
    table = Table("Latency, 1 thread", rows)
    table.add_means()
    machine = {"onnxruntime": "1.0", "processor": "CPU", "instruction set": "avx2"}
    words = set(ElementTree.fromstring(draw_chart([table], machine)).itertext())
    assert {"a<b", "0.25", "1.00", "geometric mean", "0.50"} <= words


@pytest.mark.full
@pytest.mark.target("native")
def test_a_quick_run_from_an_empty_cache(tmp_path):
    options = ["--quick", "--model", "mobilenetv2", "--cache", tmp_path, "--json", tmp_path / "out"]
    sections = ["accuracy", "latency", "startup"]
    run_tool(ROOT / "scripts" / "bench", *sections, *options, env={"SENNET_PYTHON": sys.executable})
    accuracy, *others = json.loads((tmp_path / "out").read_text())["tables"]
    assert accuracy["targets"][0]["value"] < 100
    assert [t["title"].split(",")[0] for t in others] == ["Latency", "Latency", "Start-up"]


def test_hiding_newer_instructions_leaves_a_program_avx2(tmp_path):
    if not {"cpuid_fault", "avx512f"} <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip("needs a processor with AVX-512 whose CPUID can be trapped")
    library, source, program = tmp_path / "avx2_only.so", tmp_path / "ask.c", tmp_path / "ask"
    run_tool("cc", "-shared", "-fPIC", ROOT / "scripts/benchmark/avx2_only.c", "-o", library)
    names = ["fma", "avx2", "avxvnni", "avx512f", "avx512vnni", "avx512bf16"]
    asks = "".join(f'if (__builtin_cpu_supports("{name}")) puts("{name}");' for name in names)
    source.write_text(f"#include <stdio.h>\nint main(void) {{ {asks} }}")
    run_tool("cc", source, "-o", program)
    assert "avx512f" in run_tool(program).split()
    assert run_tool(program, env={"LD_PRELOAD": str(library)}).split() == ["fma", "avx2"]
