"""Fixtures and options for every test. docs/testing.md describes them."""

from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import paths, wine  # noqa: E402
from support.program import Program  # noqa: E402
from support.unit import UnitProgram  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    def is_for_this_build(item):
        marker = item.get_closest_marker("target")
        return marker is None or paths.TARGET in marker.args

    items[:] = filter(is_for_this_build, items)
    for item in items:
        if item.get_closest_marker("full") and not config.getoption("--full"):
            item.add_marker(pytest.mark.skip(reason="needs --full"))
        elif reason := wine.reason_to_skip(item.nodeid):
            item.add_marker(pytest.mark.skip(reason=reason))


def pytest_collect_file(parent, file_path):
    if file_path.match("unit/test_*.c") or file_path.match("unit/kernels/*.c"):
        return UnitProgram.from_parent(parent, path=file_path)
    return None


def pytest_unconfigure(config):
    """Closes on one line of a fixed form, which .ci/run adds up."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or not reporter.stats or hasattr(config, "workerinput"):
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    passed, failed = count("passed"), count("failed", "error")
    reporter.write_line(f"{passed} passed, {failed} failed, {count('skipped', 'xfailed')} skipped")


@pytest.fixture(scope="session")
def sennet() -> Program:
    """The program under test: `sennet("info", model).stdout`."""
    if not paths.PROGRAM.exists():
        pytest.fail(f"{paths.PROGRAM} is not built; run scripts/test, or set SENNET")
    return Program(paths.PROGRAM)


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of outside models and pictures. Without it the test is skipped."""
    if not paths.SHARED.is_dir():
        pytest.skip("needs ../shared")
    return paths.SHARED


@pytest.fixture(scope="session")
def proc_and_terminals():
    """Skips the test in a bare chroot."""
    if not (Path("/proc/self").exists() and Path("/dev/pts/ptmx").exists()):
        pytest.skip("needs /proc and /dev/pts to be mounted")


@pytest.fixture(scope="session")
def example() -> Path:
    """The bundled example: model.onnx, scenes/*.jpg and their boxes in truth.json."""
    return paths.EXAMPLE
