"""Runs other programs than sennet, and reads the examples in the docs."""

import os
import re
import shutil
import subprocess

import pytest

from support.paths import EXAMPLE, ROOT


def run_tool(*command, env=None, **options):
    """Returns what it printed, and fails the test unless it succeeds."""
    __tracebackhide__ = True
    result = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        errors="backslashreplace",
        timeout=1800,
        check=False,
        **options,
    )
    if result.returncode != 0:
        output = f"{result.stdout[-3000:]}\n{result.stderr[-3000:]}"
        pytest.fail(f"exit status {result.returncode}: {' '.join(map(str, command))}\n{output}")
    return result.stdout


def code_blocks(page, language):
    """The fenced blocks of one language in a Markdown file, given by its path from the root."""
    fence = re.compile(rf"^( *)```{language}\n(.*?)^\1```$", re.M | re.S)
    found = fence.findall((ROOT / page).read_text())
    return [re.sub(rf"^{indent}", "", block, flags=re.M) for indent, block in found]


def add_example_files(folder):
    """What the docs' examples expect: model.onnx, photo.jpg and photos/."""
    shutil.copy(EXAMPLE / "model.onnx", folder)
    shutil.copy(EXAMPLE / "scenes" / "lake.jpg", folder / "photo.jpg")
    shutil.copytree(EXAMPLE / "scenes", folder / "photos")
