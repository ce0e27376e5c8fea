"""Each way of getting sennet gives a program that does the main job away from the checkout."""

import os
import re
import shutil
import zipfile

import pytest

from support.example import SCENES, assert_finds_the_truth
from support.paths import ROOT
from support.pictures import read_records
from support.program import Program
from support.tools import add_example_files, run_tool

BASH_COMPLETION = "share/bash-completion/completions/sennet.bash"
PARTS_OF_WINDOWS = {"advapi32", "bcrypt", "crypt32", "kernel32", "msvcrt", "shell32", "ws2_32"}


def assert_does_the_main_job(program, folder):
    add_example_files(folder)
    Program(program)("model.onnx", "photos", "-o", "found.jsonl", "--draw", "drawn", cwd=folder)
    records = read_records(folder / "found.jsonl")
    assert [record["input"] for record in records] == [f"photos/{scene}" for scene in SCENES]
    for scene, record in zip(SCENES, records, strict=True):
        assert_finds_the_truth(scene, record["detections"])
    assert sorted(path.name for path in (folder / "drawn").glob("[!.]*")) == SCENES


def clone_into(folder):
    clone = folder / "a clone"
    run_tool("git", "clone", "--quiet", ROOT.as_uri(), clone)
    return clone


@pytest.fixture(params=["this checkout", pytest.param("a clone", marks=pytest.mark.full)])
def make_package(request, tmp_path):
    """Builds a package. A clone that it came from is gone by the time that it is used."""

    def make(kind):
        if request.param == "this checkout":
            return run_tool(ROOT / "scripts" / "package", kind, tmp_path).strip()
        clone = clone_into(tmp_path)
        if (ROOT / ".cache").exists():
            (clone / ".cache").symlink_to(ROOT / ".cache")
        package = run_tool(clone / "scripts" / "package", kind, tmp_path).strip()
        shutil.rmtree(clone)
        return package

    return make


@pytest.mark.target("package")
def test_the_deb(make_package, tmp_path):
    package = make_package("deb")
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
    assert_does_the_main_job(prefix / "bin" / "sennet", tmp_path)


@pytest.mark.target("static")
def test_the_tarball(make_package, tmp_path):
    run_tool("tar", "-xf", make_package("tarball"), "-C", tmp_path, "--strip-components=1")
    program = tmp_path / "bin" / "sennet"
    assert "no dynamic section" in run_tool("readelf", "--dynamic", program)
    wanted = [BASH_COMPLETION, "share/man/man1/sennet.1", "share/doc/sennet/LICENSE"]
    assert [name for name in wanted if not (tmp_path / name).exists()] == []
    assert_does_the_main_job(program, tmp_path)


def imports_of(path):
    listing = run_tool("x86_64-w64-mingw32-objdump", "--private-headers", path)
    return set(re.findall(r"dll name: (\S+)\.dll", listing.lower()))


@pytest.mark.target("windows")
def test_the_zip(make_package, tmp_path):
    with zipfile.ZipFile(make_package("windows")) as package:
        package.extractall(tmp_path / "Program Files (ü)")
    (home,) = (tmp_path / "Program Files (ü)").iterdir()

    assert {"kernel32"} <= imports_of(home / "sennet.exe") <= PARTS_OF_WINDOWS
    libraries = list(home.glob("*.dll"))
    available = PARTS_OF_WINDOWS | {library.stem for library in libraries}
    assert {"libtiff-6", "libcurl-4"} <= available
    for library in libraries:
        assert imports_of(library) <= available, library.name

    wanted = ["LICENSE.txt", "licences/tiff.txt", "licences/common-licenses/LGPL-2.1"]
    assert [name for name in wanted if not (home / name).exists()] == []
    assert_does_the_main_job(home / "sennet.exe", tmp_path)


@pytest.mark.full
@pytest.mark.target("package")
def test_a_fresh_clone_runs_the_quickstart_and_installs(tmp_path):
    clone = clone_into(tmp_path)
    assert "balloon" in run_tool(clone / "scripts" / "quickstart", cwd=os.sep)
    run_tool("meson", "install", "-C", clone / "build", "--destdir", tmp_path / "root")
    shutil.rmtree(clone)
    assert_does_the_main_job(tmp_path / "root/usr/local/bin/sennet", tmp_path)
