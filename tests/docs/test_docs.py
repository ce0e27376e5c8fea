"""The manual's examples work, and its links lead somewhere."""

import os
import re

import pytest

from support.paths import BUILD, ROOT
from support.tools import add_example_files, code_blocks, run_tool

PAGES = sorted(
    str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
)
# These install packages and run the tests, so tests/packaging tries them, in a fresh clone.
SCRIPT_CALL = re.compile(r"^(scripts/[\w-]+).*$", re.M)


@pytest.mark.parametrize("page", [page for page in PAGES if code_blocks(page, "sh")])
def test_shell_examples_run(sennet, tmp_path, page):
    """A page's blocks run in order in one folder, as a reader would type them."""
    add_example_files(tmp_path)
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    path = f"{sennet.path.parent}{os.pathsep}{os.environ['PATH']}"
    for block in code_blocks(page, "sh"):
        for script in SCRIPT_CALL.findall(block):
            assert os.access(ROOT / script, os.X_OK)
        commands = SCRIPT_CALL.sub("", block)
        run_tool(
            "bash", "-eo", "pipefail", "-c", commands, cwd=tmp_path, env={"PATH": path}, input=""
        )


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", (ROOT / page).read_text(), flags=re.S)
    links = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [link for link in links if not ((ROOT / page).parent / link).exists()] == []


def anchors(path):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", path.read_text(), flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_headings(page):
    path = ROOT / page
    links = re.findall(r"\]\(((?:[\w/.-]+\.md)?)#([^)]+)\)", path.read_text())
    lost = [
        (to, name) for to, name in links if name not in anchors(path.parent / (to or path.name))
    ]
    assert lost == []


@pytest.mark.parametrize("page", PAGES)
def test_named_sources_exist(page):
    text = (ROOT / page).read_text()
    folders = "cli|core|formats|tests|cpu|passes|kernels"
    paths = re.findall(rf"`((?:{folders})/[a-z0-9_/.]+)`", text)
    roots = ROOT, ROOT / "core/engine"
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []
