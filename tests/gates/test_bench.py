"""`sennet bench`: what it reports and how it judges. Speed itself is left to scripts/bench."""

import json

import pytest

from support.gates import checks, residual_network, write_network

CONV_FLOPS = 2 * 16 * 16 * 8 * 8 * 3 * 3


@pytest.fixture
def model(tmp_path):
    return write_network(tmp_path / "model.onnx", *residual_network())


def bench(sennet, *arguments, status=0):
    return sennet("bench", *arguments, "--runs", "5", "--format", "json", status=status).json()


def test_the_contracts_figures(sennet, model):
    report = bench(sennet, model, "--threads", "2", "--isa", "portable", "--warmup", "0")
    assert (report["runs"], report["threads"], report["isa"]) == (5, 2, "portable")
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p95_ms"] <= report["max_ms"]
    assert min(report["load_ms"], report["peak_rss_mb"]) > 0


def test_pass_marks(sennet, model):
    marks = "--max", "median_ms=1e9", "--max", "peak_rss_mb=0.01"
    assert checks(bench(sennet, model, *marks, status=1)) == {
        "median_ms <= 1e+09": True,
        "peak_rss_mb <= 0.01": False,
    }
    for wrong in "median_ms", "median_ms=nan", "median_ms=1ms", "latency=1", "ratio=1":
        sennet("bench", model, "--max", wrong, status=2)


def test_a_baseline_gives_a_ratio(sennet, model):
    report = bench(sennet, model, "--baseline", model, "--max", "ratio=0", status=1)
    assert 0 < report["ratio_p25"] <= report["ratio"] <= report["ratio_p75"]


def test_a_profile_and_its_trace_cover_every_step(sennet, model, tmp_path):
    trace = tmp_path / "trace.json"
    report = bench(sennet, model, "--profile", "--trace", trace, "--backend", "reference")
    steps = report["steps"]
    assert [step["ops"] for step in steps[:12]] == ["Conv", "Relu", "Add"] * 4
    assert (steps[0]["shape"], steps[0]["flops"]) == ([1, 8, 16, 16], CONV_FLOPS)
    assert sum(kernel["share"] for kernel in report["kernels"]) == pytest.approx(1)
    events = json.loads(trace.read_text())["traceEvents"]
    assert [event["dur"] for event in events] == pytest.approx(
        [1000 * step["ms"] for step in steps], abs=1e-3
    )


def test_on_demand_answers_each_line(sennet, model):
    answers = sennet("bench", model, "--on-demand", stdin="0\n3\n1\n").records()
    assert [len(answer["times_ms"]) for answer in answers] == [0, 3, 1]
    sennet("bench", model, "--on-demand", stdin="many\n", status=2)
