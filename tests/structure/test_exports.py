"""The library offers what docs/c-api.md names, and nothing else."""

import re

import pytest

from support.paths import BUILD, ROOT
from support.tools import run_tool

HEADERS = sorted((ROOT / "core/include").iterdir())


def test_the_public_headers_are_those_of_the_manual():
    named = re.findall(r"^\| `(sennet\w*\.h)` \|", (ROOT / "docs/c-api.md").read_text(), re.M)
    assert [header.name for header in HEADERS] == sorted(named)


@pytest.mark.target("native")
def test_the_shared_library_exports_just_what_the_headers_declare():
    code = run_tool("cc", "-E", "-P", *HEADERS)
    declared = set(re.findall(r"\b(sn_\w+)\((?!\*)", code))
    listing = run_tool("nm", "--dynamic", "--defined-only", BUILD / "libsennet.so")
    assert "sn_worker_run" in declared
    assert set(re.findall(r"^\w+ \w (\S+)$", listing, re.M)) == declared
