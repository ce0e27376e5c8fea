"""Each way of getting sennet gives a program that does the main job away from the checkout."""

import json
import os
import shutil

import pytest

from support.example import assert_finds_the_truth
from support.paths import ROOT
from support.tools import add_example_files, run_tool

MAIN_JOB = ["model.onnx", "photo.jpg", "--format", "jsonl", "--draw", "drawn"]
BASH_COMPLETION = "share/bash-completion/completions/sennet.bash"


def assert_does_the_main_job(command, folder):
    add_example_files(folder)
    record = json.loads(run_tool(*command, *MAIN_JOB, cwd=folder))
    assert_finds_the_truth("lake.jpg", record["detections"])
    assert any((folder / "drawn").iterdir())


def make_package(kind, folder):
    return run_tool(ROOT / "scripts" / "package", kind, folder).strip()


@pytest.mark.target("package")
def test_the_deb(tmp_path):
    package = make_package("deb", tmp_path)
    assert "libprotobuf-c1" in run_tool("dpkg-deb", "--field", package, "Depends")
    run_tool("dpkg-deb", "--extract", package, tmp_path / "root")
    prefix = tmp_path / "root" / "usr"
    wanted = [
        BASH_COMPLETION,
        "share/zsh/vendor-completions/_sennet",
        "share/man/man1/sennet.1.gz",
        "include/sennet.h",
    ]
    assert [name for name in wanted if not (prefix / name).exists()] == []
    assert_does_the_main_job([prefix / "bin" / "sennet"], tmp_path)


@pytest.mark.target("static")
def test_the_tarball(tmp_path):
    run_tool(
        "tar", "-xf", make_package("tarball", tmp_path), "-C", tmp_path, "--strip-components=1"
    )
    program = tmp_path / "bin" / "sennet"
    assert "no dynamic section" in run_tool("readelf", "--dynamic", program)
    wanted = [BASH_COMPLETION, "share/man/man1/sennet.1", "share/doc/sennet/LICENSE"]
    assert [name for name in wanted if not (tmp_path / name).exists()] == []
    assert_does_the_main_job([program], tmp_path)


@pytest.mark.full
@pytest.mark.target("package")
def test_a_fresh_clone_runs_the_quickstart_and_installs(tmp_path):
    clone = tmp_path / "a clone"
    run_tool("git", "clone", "--quiet", ROOT.as_uri(), clone)
    assert "balloon" in run_tool(clone / "scripts" / "quickstart", cwd=os.sep)
    run_tool("meson", "install", "-C", clone / "build", "--destdir", tmp_path / "root")
    shutil.rmtree(clone)
    assert_does_the_main_job([tmp_path / "root/usr/local/bin/sennet"], tmp_path)
