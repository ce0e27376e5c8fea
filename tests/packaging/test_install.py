"""What `meson install` gives to a C programmer."""

import re
import shlex

import pytest

from support.example import assert_finds_the_truth
from support.paths import BUILD, ROOT
from support.tools import add_example_files, code_blocks, run_tool

pytestmark = [pytest.mark.target("package"), pytest.mark.xdist_group("install")]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("installed")
    run_tool("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", stage)
    return stage / "usr"


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libsennet.a")).parent


def pkg_config(prefix, libraries, *options):
    env = {"PKG_CONFIG_PATH": str(libraries / "pkgconfig")}
    moved = f"--define-variable=prefix={prefix}"
    flags = shlex.split(run_tool("pkg-config", moved, *options, "sennet", env=env))
    return [*flags, f"-Wl,-rpath,{libraries}"]


def write_the_docs_example(folder):
    add_example_files(folder)
    (folder / "detect.c").write_text(code_blocks("docs/c-api.md", "c")[0])


def assert_the_example_works(program, folder):
    lines = run_tool(program, "model.onnx", "photo.jpg", cwd=folder).splitlines()
    rows = map(str.split, lines)
    found = [{"label": label, "box": list(map(float, box))} for label, _, *box in rows]
    assert_finds_the_truth("lake.jpg", found)


def defined_symbols(*arguments):
    listing = run_tool("nm", "--defined-only", "--extern-only", *arguments)
    return set(re.findall(r"^\w+ \w (\S+)$", listing, re.M))


@pytest.mark.parametrize("linkage", ["shared", "static"])
def test_the_docs_example_builds_through_pkg_config(prefix, libraries, tmp_path, linkage):
    write_the_docs_example(tmp_path)
    static = ["--static"] if linkage == "static" else []
    flags = pkg_config(prefix, libraries, "--cflags", "--libs", *static)
    if static:
        flags[flags.index("-lsennet")] = "-l:libsennet.a"
    strict = ["-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    run_tool("cc", *strict, "detect.c", *flags, "-o", "detect", cwd=tmp_path)
    needed = run_tool("readelf", "--dynamic", tmp_path / "detect")
    assert ("libsennet.so" in needed) == (linkage == "shared")
    assert_the_example_works(tmp_path / "detect", tmp_path)


@pytest.mark.parametrize("compiler", [["cc", "-xc", "-std=c11"], ["c++", "-xc++", "-std=c++11"]])
def test_each_header_compiles_alone(prefix, compiler):
    headers = sorted((prefix / "include").iterdir())
    assert {h.name for h in headers} == {h.name for h in (ROOT / "core/include").iterdir()}
    run_tool(*compiler, "-pedantic", "-Wall", "-Werror", "-fsyntax-only", *headers)


def test_the_static_library_defines_only_names_of_its_own(libraries):
    symbols = defined_symbols(libraries / "libsennet.a")
    assert "sn_worker_run" in symbols
    assert {name for name in symbols if not name.startswith("sn_")} == set()


def test_it_builds_as_a_meson_subproject(tmp_path):
    write_the_docs_example(tmp_path)
    (tmp_path / "meson.build").write_text(code_blocks("docs/c-api.md", "meson")[0])
    (tmp_path / "subprojects").mkdir()
    (tmp_path / "subprojects" / "sennet").symlink_to(ROOT)
    run_tool("meson", "setup", "build", "--force-fallback-for=sennet", cwd=tmp_path)
    run_tool("ninja", "-C", "build", "detect", cwd=tmp_path)
    assert_the_example_works(tmp_path / "build" / "detect", tmp_path)
