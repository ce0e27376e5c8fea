"""The fuzz targets without libFuzzer: on their seeds, on seeded damage, and on past findings."""

import random
import re

import pytest

from support import paths
from support.odd_models import made_odd
from support.program import Program
from support.seed_sessions import PROMPT, with_one_file_changed
from support.seeds import SEEDS, operator_models, small_models, write_files

REGRESSIONS = paths.ROOT / "tests" / "fuzz" / "regressions"
DAMAGED_FILES = 150

pytestmark = pytest.mark.usefixtures("proc_and_terminals")


def replay(target, files):
    """The names of the files that were refused. A crash, a hang or a leak fails the test."""
    lines = Program(paths.BUILD / "tests/fuzz/replay")(target, *files).stdout
    fates = {name: fate for fate, name in re.findall("^(accepted|refused) (/.*)", lines, re.M)}
    assert len(fates) == len(files)
    return [file.name for file in files if fates[str(file)] == "refused"]


def damaged(content, generator):
    if content.startswith(PROMPT):
        return with_one_file_changed(content, lambda file: damaged(file, generator), generator)
    content = bytearray(content or b" ")
    for _ in range(generator.randint(1, 3)):
        content[generator.randrange(len(content))] = generator.choice([0, 1, 2, 9, 127, 128, 255])
    return content[: generator.randint(1, len(content))] if generator.random() < 0.2 else content


@pytest.mark.parametrize("target", SEEDS)
def test_seeds_are_sound(tmp_path, target):
    assert replay(target, write_files(tmp_path, SEEDS[target]())) == []


@pytest.mark.parametrize("target", SEEDS)
def test_damaged_seeds_do_no_harm(tmp_path, target):
    generator, seeds = random.Random(target), list(SEEDS[target]().values())
    files = {str(i): damaged(seeds[i % len(seeds)], generator) for i in range(DAMAGED_FILES)}
    assert replay(target, write_files(tmp_path, files))


@pytest.mark.parametrize("rounds", [1, pytest.param(30, marks=pytest.mark.full)])
def test_odd_shapes_and_attributes_do_no_harm(tmp_path, rounds):
    generator = random.Random(rounds)
    models = {name: model for name, model in SEEDS["run"]().items() if not name.endswith(".nn")}
    models |= dict(operator_models())
    for _ in range(rounds):
        files = {name: made_odd(model, generator) for name, model in models.items()}
        assert 0 < len(replay("run", write_files(tmp_path, files))) < len(files)


@pytest.mark.parametrize("folder", sorted(REGRESSIONS.glob("*")), ids=lambda folder: folder.name)
def test_past_findings_do_no_harm(folder):
    replay(folder.name, sorted(folder.iterdir()))


MODELS = {**small_models(), "barracuda": SEEDS["run"]()["conv.nn"]}


@pytest.mark.parametrize("name", MODELS)
def test_every_allocation_may_fail(tmp_path, name):
    [model] = write_files(tmp_path, {name: MODELS[name]})
    assert int(Program(paths.BUILD / "tests/fuzz/starve")(model).stdout.split()[0]) > 5
