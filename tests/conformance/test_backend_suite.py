"""The backend test suite of the onnx package, through `sennet check` at the suite's tolerances."""

from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import ml_dtypes
import numpy as np
import onnx
import pytest

from support import paths
from support.models import read_tensor, run_sennet
from support.node_cases import SIMPLE_CASES, node_cases

SUITES = {"node": node_cases, "simple": lambda: SIMPLE_CASES}
KNOWN_FAILURES = Path(__file__).with_name("known_failures.txt")


class Known(NamedTuple):
    pattern: str
    outcome: str
    atol: str = ""

    def cases(self):
        suite, pattern = self.pattern.split("/")
        return sorted(case for case in SUITES[suite]().iterdir() if fnmatchcase(case.name, pattern))


KNOWN = [
    Known(*line.split())
    for line in KNOWN_FAILURES.read_text().splitlines()
    if line and not line.startswith("#")
]


def expected_outcomes(suite, backend):
    """Maps each case's name to "matches", "refused" or "differs"."""
    outcomes = {case.name: "matches" for case in SUITES[suite]().iterdir()}
    for known in KNOWN:
        outcome, _, only_backend = known.outcome.partition("-on-")
        if known.pattern.startswith(f"{suite}/") and only_backend in ("", backend):
            assert known.cases(), f"{known.pattern} names no case"
            outcomes.update((case.name, outcome) for case in known.cases())
    return outcomes


@pytest.mark.parametrize("backend", ["simd", "reference"])
@pytest.mark.parametrize("suite", SUITES)
def test_only_the_known_cases_fail(sennet, tmp_path, suite, backend):
    report = tmp_path / "report.xml"
    sennet("check", SUITES[suite](), "--backend", backend, "--junit", report, status=None)
    expected, faults = expected_outcomes(suite, backend), []
    for case in ElementTree.parse(report).iter("testcase"):
        name, failure = Path(case.get("name")).name, case.find("failure")
        message = "" if failure is None else failure.get("message")
        outcome = "differs" if ': output "' in message else "refused" if message else "matches"
        if outcome != expected.pop(name):
            faults.append(f"{name} {outcome} {message}")
    assert not expected, "some cases were not run"
    assert not faults, "\n".join([f"{KNOWN_FAILURES.name} is wrong:", *faults])


@pytest.mark.parametrize("known", [k for k in KNOWN if k.atol], ids=lambda known: known.pattern)
def test_differences_of_rounding_are_small(sennet, known):
    for backend in "simd", "reference":
        sennet("check", *known.cases(), "--atol", known.atol, "--backend", backend)


@pytest.mark.parametrize("source", ["FLOAT", "FLOAT16"])
@pytest.mark.parametrize("target", ["INT2", "UINT2", "INT4", "UINT4"])
def test_casts_differ_only_where_the_result_is_undefined(sennet, tmp_path, source, target):
    case = node_cases() / f"test_cast_{source}_to_{target}"
    x, want = (read_tensor(case / f"test_data_set_0/{role}_0.pb") for role in ("input", "output"))
    got = run_sennet(sennet, case / "model.onnx", {"input": x}, tmp_path)["output"]
    limits = ml_dtypes.iinfo(want.dtype)
    in_range = (x >= limits.min) & (x <= limits.max)
    assert in_range.sum() == 2**limits.bits
    np.testing.assert_array_equal(got[in_range], want[in_range].astype(int))


@pytest.mark.parametrize("suite", SUITES)
def test_the_manual_gives_these_counts(suite):
    counts = Counter(expected_outcomes(suite, "reference").values())
    figures = counts.total(), counts["matches"], counts["refused"], counts["differs"]
    page = (paths.ROOT / "docs" / "conformance.md").read_text()
    assert f"| {suite} | " + " | ".join(f"{figure:,}" for figure in figures) + " |" in page
    assert f"onnx {onnx.__version__.rpartition('.')[0]}" in page
