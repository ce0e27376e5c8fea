"""The backend test suite of the onnx package, through `sennet check` at the suite's tolerances."""

from pathlib import Path
from xml.etree import ElementTree

import onnx
import pytest

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
SUITES = ["node", "simple", "pytorch-converted", "pytorch-operator"]
KNOWN_FAILURES = Path(__file__).with_name("known_failures.txt")


def known_failures():
    """Maps "suite/case" to the reason."""
    lines = KNOWN_FAILURES.read_text().splitlines()
    return dict(line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))


def run_suite(sennet, suite, backend, report):
    """Maps "suite/case" to the failure's message, or to None if the case passes."""
    sennet("check", DATA / suite, "--backend", backend, "--junit", report, status=None)
    outcomes = {}
    for case in ElementTree.parse(report).iter("testcase"):
        failure = case.find("failure")
        name = f"{suite}/{Path(case.get('name')).name}"
        outcomes[name] = None if failure is None else failure.get("message", "")
    return outcomes


@pytest.mark.parametrize("backend", ["simd", "reference"])
@pytest.mark.parametrize("suite", SUITES)
def test_only_the_known_cases_fail(sennet, tmp_path, suite, backend):
    outcomes = run_suite(sennet, suite, backend, tmp_path / "report.xml")
    assert outcomes.keys() == {f"{suite}/{case.name}" for case in (DATA / suite).iterdir()}

    known = known_failures()
    faults = [
        f"{name} is listed, but passes" if message is None else f"{name} fails: {message}"
        for name, message in outcomes.items()
        if (message is None) == (name in known)
    ]
    assert not faults, "\n".join([f"{KNOWN_FAILURES.name} is wrong:", *faults])


def test_every_known_failure_is_a_case():
    for name in known_failures():
        assert name.split("/")[0] in SUITES
        assert (DATA / name / "model.onnx").is_file()


@pytest.mark.parametrize("name", ["test_dft_inverse", "test_dft_inverse_opset19"])
def test_inverse_transforms_miss_only_by_the_recorded_rounding_error(sennet, name):
    sennet("check", DATA / "node" / name, "--atol", 2e-7)
