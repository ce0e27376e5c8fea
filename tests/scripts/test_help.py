"""Asking a script for help costs nothing, and tells the whole story."""

import re
import shutil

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


@pytest.mark.parametrize("script", ["bench", "bench-eval", "check-real-models", "make-example"])
def test_help_names_every_option_of_the_python_behind_it(script):
    path = ROOT / "scripts" / script
    package = re.search(r'exec "\$python" -m (\w+)', path.read_text())[1]
    source = (ROOT / "scripts" / package / "__main__.py").read_text()
    options = set(re.findall(r'add(?:_argument)?\(\s*"(--[\w-]+)"', source)) - {"--sennet"}
    assert options == set(re.findall(r"^  (--[\w-]+)", run_tool(path, "--help"), re.M))


def test_the_benchmarks_help_names_every_section():
    assert set(SECTIONS) <= set(re.findall(r"\w+", run_tool(ROOT / "scripts/bench", "--help")))
