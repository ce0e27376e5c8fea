"""What every section is given: the program, the models and the user's choices."""

import json
import os
import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmark.models import Model
from benchmark.timing import BenchmarkError, Command, run

ROOT = Path(__file__).resolve().parents[2]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def read_cpu_flags() -> set[str]:
    return set(Path("/proc/cpuinfo").read_text().split())


@dataclass
class Setup:
    sennet: Path
    cache: Path  # keeps models, and whatever else is slow to make, between runs
    scratch: Path  # removed afterwards
    only_models: list[str]
    thread_counts: list[int]
    peers: list[str]
    seconds: float  # to spend on each comparison
    quick: bool
    cpu_flags: set[str] = field(default_factory=read_cpu_flags)

    def choose(self, names: list[str]) -> list[str]:
        """Those of `names` that the user asked for."""
        return [name for name in names if not self.only_models or name in self.only_models]

    def models(self, names: list[str]) -> dict[str, Model]:
        """Exports those that the cache lacks."""
        models = {name: Model(self.cache / f"{name}.onnx", self.scratch) for name in names}
        missing = [name for name, model in models.items() if not model.path.exists()]
        if missing:
            say(f"exporting {' '.join(missing)}")
            run([sys.executable, "-m", "benchmark.export", self.cache, *missing])
        return models

    def loaded(self, engine: str, model: Model, threads: int, precision: str = "f32") -> Command:
        """The command for `race` that keeps `model` loaded in sennet or in a peer.

        The precision is f32, bf16, or int8 for a quantized file.
        """
        if engine != "sennet":
            peer = [sys.executable, "-m", "benchmark.peer"]
            return [*peer, engine, model.path, model.inputs, threads, precision]
        options = ["--on-demand", "--warmup", 0, "--threads", threads, "-i", model.inputs]
        options += ["--precision", "bf16"] if precision == "bf16" else []
        return [self.sennet, "bench", model.path, *options]

    def has_cpu_flag(self, *flags: str) -> bool:
        return not self.cpu_flags.isdisjoint(flags)

    def hide_all_but_avx2(self) -> None:
        """From every program that is started afterwards."""
        if not self.has_cpu_flag("cpuid_fault"):
            raise BenchmarkError("--avx2 needs an x86 processor with cpuid_fault in /proc/cpuinfo")
        library = self.scratch / "avx2_only.so"
        source = Path(__file__).with_name("avx2_only.c")
        run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library])
        os.environ["LD_PRELOAD"] = str(library)
        newer = ("avx512", "avx_vnni", "amx")
        self.cpu_flags = {flag for flag in self.cpu_flags if not flag.startswith(newer)}

    @cached_property
    def profile(self) -> dict[str, Any]:
        """sennet's account of this core: `isa` and `peak_gflops`, the best of a few tries."""
        model = ROOT / "docs" / "example" / "model.onnx"
        options = ["--profile", "--threads", 1, "--runs", 1, "--format", "json"]
        tries = [json.loads(run([self.sennet, "bench", model, *options]).stdout) for _ in range(5)]
        return max(tries, key=lambda profile: profile["peak_gflops"])
