"""Time and peak memory from process start to first result, beside onnxruntime called from C."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmark.models import TWELVE
from benchmark.report import Table, Target, name_threads
from benchmark.setup import Setup, say
from benchmark.timing import Command, interleave, run, time_command_ms

HEADER = "onnxruntime_c_api.h"


def find_header(setup: Setup) -> Path | None:
    """The Python package has the library but not its header. Any release's header will do."""
    conda = setup.cache / "onnxruntime-cpp"
    given = os.environ.get("ONNXRUNTIME_INCLUDE")
    if not given and not conda.exists() and shutil.which("micromamba"):
        options = ["--yes", "--no-deps", "--prefix", conda, "--channel", "conda-forge"]
        run(["micromamba", "create", *options, "onnxruntime-cpp=*=*cpu*"])
    return next(Path(given or conda).rglob(HEADER), None)


def build_peer(setup: Setup, header: Path) -> Path:
    package = find_spec("onnxruntime")
    assert package and package.origin
    library = next(Path(package.origin).parent.glob("capi/libonnxruntime.so.*"))
    link = setup.cache / "libonnxruntime.so.1"  # the name that the library asks to be found by
    link.unlink(missing_ok=True)
    link.symlink_to(library)
    program = setup.cache / "ort_once"
    source = Path(__file__).parents[1] / "ort_once.c"
    compiler = ["env", "-u", "LD_PRELOAD", "cc"]  # it cannot run under avx2_only.c
    run([*compiler, "-O2", "-I", header.parent, source, link, "-Wl,-rpath,$ORIGIN", "-o", program])
    return program


def peak_mib(command: Command) -> float:
    # A child of this process would start with this process's peak, so a small one stands between.
    return int(run(["time", "--format=%M", *command]).stderr.split()[-1]) / 1024


def measure(setup: Setup) -> Iterator[Table]:
    models = setup.models(setup.choose(TWELVE))
    if not models:
        return
    header = find_header(setup)
    if header is None:
        say(f"cold: skipped; install micromamba, or set ONNXRUNTIME_INCLUDE to {HEADER}'s folder")
        return
    peer, threads = build_peer(setup, header), max(setup.thread_counts)
    options = ["--fill", "zeros", "--task", "raw", "--threads", threads]
    table = Table(f"Cold start and peak memory, {name_threads(threads)}")
    for name, model in models.items():
        commands: dict[str, Command] = {
            "sennet": [setup.sennet, "run", model.path, *options],
            "onnxruntime": [peer, model.path, threads],
        }
        # Memory goes first, which also brings the files into the page cache.
        memory = {engine: peak_mib(command) for engine, command in commands.items()}
        turns = {engine: partial(time_command_ms, command) for engine, command in commands.items()}
        times = interleave(turns, setup.seconds / 2)
        table.rows.append(
            {
                "model": name,
                **{f"{engine} ms": times.median(engine) for engine in commands},
                "time ÷": times.ratio("sennet", "onnxruntime"),
                **{f"{engine} MiB": memory[engine] for engine in commands},
                "memory ÷": memory["sennet"] / memory["onnxruntime"],
            }
        )
    means = table.add_means()
    table.targets.append(Target("start to first result ÷ onnxruntime, mean", means["time ÷"], 0.2))
    table.targets.append(Target("peak memory ÷ onnxruntime, mean", means["memory ÷"], 0.25))
    yield table
