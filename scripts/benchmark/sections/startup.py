"""What the program costs before it does anything."""

import shutil
from collections.abc import Iterator

from benchmark.report import Table, Target
from benchmark.setup import Setup
from benchmark.timing import interleave, time_command_ms


def measure(setup: Setup) -> Iterator[Table]:
    true = shutil.which("true")
    turns = {
        "sennet --version": lambda: time_command_ms([setup.sennet, "--version"]),
        "true": lambda: time_command_ms([true]),
    }
    samples = interleave(turns, setup.seconds / 4)
    added = samples.median("sennet --version") - samples.median("true")
    yield Table(
        "Start-up",
        [{"command": f"`{name}`", "ms": samples.median(name)} for name in turns],
        [Target("`sennet --version` less `true`, ms", added, 5)],
    )
