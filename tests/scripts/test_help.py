"""Asking a script for help costs nothing, and tells the whole story."""

import re
import shutil
import subprocess
import sys

import pytest

from benchmark.sections import SECTIONS
from support.paths import ROOT
from support.tools import run_tool

SCRIPTS = [ROOT / ".ci/run", *(path for path in sorted(ROOT.glob("scripts/*")) if path.is_file())]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_help_needs_no_installing_or_building(script, tmp_path):
    for tool in "bash", "dirname", "sed":
        (tmp_path / tool).symlink_to(shutil.which(tool))
    for arguments in ["-h"], ["other", "--help"]:
        text = run_tool(script, *arguments, env={"PATH": str(tmp_path)})
        assert text.startswith(f"Usage: {script.relative_to(ROOT)}")


@pytest.mark.parametrize(
    ("script", "package"),
    [
        ("bench", "benchmark"),
        ("bench-eval", "coco_scoring"),
        pytest.param("check-real-models", "real_models", marks=pytest.mark.full),
        pytest.param("make-example", "example", marks=pytest.mark.full),
    ],
)
def test_help_names_every_option_that_the_python_behind_it_takes(script, package):
    command = [sys.executable, "-m", package, "--no-such-option"]
    refusal = subprocess.run(command, cwd=ROOT / "scripts", capture_output=True, text=True)
    usage = refusal.stderr.partition("usage:")[2].partition("error:")[0]
    assert usage, refusal.stderr
    listed = re.findall(r"^  (--[\w-]+)", run_tool(ROOT / "scripts" / script, "--help"), re.M)
    assert set(re.findall(r"--[\w-]+", usage)) - {"--sennet"} == set(listed)


def test_the_benchmarks_help_names_every_section():
    assert set(SECTIONS) <= set(re.findall(r"\w+", run_tool(ROOT / "scripts/bench", "--help")))
