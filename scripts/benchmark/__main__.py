"""Compares sennet with onnxruntime and OpenVINO, and prints Markdown tables."""

import argparse
import json
import platform
import re
import sys
import tempfile
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from benchmark.chart import draw_chart
from benchmark.models import PRETRAINED, TEXT_MODEL, TWELVE, VARIED
from benchmark.report import Table, summarise_targets
from benchmark.sections import DEFAULT_SECTIONS, SECTIONS
from benchmark.setup import ROOT, Setup, say
from benchmark.timing import BenchmarkError, run

PEERS = ["onnxruntime", "openvino"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", add_help=False)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION")
    add("--model", action="append", default=[], metavar="PART")
    add("--threads", action="append", type=int, metavar="N")
    add("--peer", action="append", choices=PEERS)
    add("--seconds", type=float, metavar="X")
    add("--quick", action="store_true")
    add("--avx2", action="store_true")
    add("--cache", type=Path, default=ROOT / ".cache" / "bench", metavar="DIR")
    add("--json", type=Path, metavar="FILE")
    add("--chart", type=Path, metavar="FILE")
    add("--sennet", type=Path, required=True)
    arguments = parser.parse_args()

    known = [*TWELVE, *PRETRAINED, TEXT_MODEL, *VARIED]
    for section in set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {section}; there are {', '.join(SECTIONS)}")
    for part in arguments.model:
        if not any(part in name for name in known):
            parser.error(f"no model's name holds {part}; there are {', '.join(known)}")
    arguments.model = [name for name in known if any(part in name for part in arguments.model)]
    return arguments


def describe_machine(setup: Setup) -> dict[str, str]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": processor[1] if processor else platform.machine(),
        "instruction set": setup.profile["isa"],
        "FMA peak of one core": f"{setup.profile['peak_gflops']:.0f} GFLOP/s",
        "sennet": run([setup.sennet, "--version"]).stdout.split()[1],
        **{peer: version(peer) for peer in dict.fromkeys(["onnxruntime", *setup.peers])},
    }


def benchmark(arguments: argparse.Namespace, setup: Setup) -> None:
    if arguments.avx2:
        setup.hide_all_but_avx2()
    machine = describe_machine(setup)
    print("; ".join(f"{key}: {value}" for key, value in machine.items()), end="\n\n")
    tables: list[Table] = []
    for section in arguments.sections or DEFAULT_SECTIONS:
        say(f"measuring {section}")
        for table in SECTIONS[section](setup):
            if table.rows:
                tables.append(table)
                print(table.to_markdown(), flush=True)
    targets = summarise_targets(tables)
    if targets.rows:
        print(targets.to_markdown(), end="")
    if arguments.json:
        figures = {"machine": machine, "tables": [asdict(table) for table in tables]}
        arguments.json.write_text(json.dumps(figures, indent=1, ensure_ascii=False) + "\n")
    if arguments.chart:
        arguments.chart.write_text(draw_chart(tables, machine))


def main() -> None:
    arguments = parse_arguments()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(
            sennet=arguments.sennet,
            cache=arguments.cache.resolve(),
            scratch=Path(scratch),
            only_models=arguments.model,
            thread_counts=arguments.threads or [1, 2],
            peers=arguments.peer or (PEERS[:1] if arguments.quick else PEERS),
            seconds=arguments.seconds or (1 if arguments.quick else 5),
            quick=arguments.quick,
        )
        try:
            benchmark(arguments, setup)
        except BenchmarkError as error:
            sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
