"""Times `sennet eval` and pycocotools in turn on the same files, from reading to figures."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

from coco_scoring.datasets import make_dataset, score_with_pycocotools, write_files

TOLERANCE = 1e-4


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_pair(sennet: str, annotations: Path, results: Path) -> tuple[float, float, float]:
    """The CPU seconds of sennet and of pycocotools, and the largest gap between their figures."""
    start = children_seconds()
    command = [sennet, "eval", str(results), str(annotations), "--format", "json"]
    got = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    ours = children_seconds() - start

    start = time.process_time()
    want = score_with_pycocotools(annotations, results)
    theirs = time.process_time() - start
    return ours, theirs, max(abs((got[name] or 0) - (want[name] or 0)) for name in want)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench-eval", add_help=False)
    parser.add_argument("--sennet", required=True)
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--classes", type=int, default=80)
    parser.add_argument("--false-boxes", type=int, default=100)
    parser.add_argument("--pairs", type=int, default=3)
    arguments = parser.parse_args()

    dataset, results = make_dataset(0, arguments.images, arguments.classes, arguments.false_boxes)
    print(
        f"{arguments.images} images, {arguments.classes} classes, "
        f"{len(dataset['annotations'])} objects, {len(results)} detections"
    )
    with tempfile.TemporaryDirectory() as folder:
        files = write_files(Path(folder), dataset, results)
        pairs = [time_pair(arguments.sennet, *files) for _ in range(arguments.pairs)]
    for ours, theirs, _ in pairs:
        print(f"sennet {ours:.2f} s, pycocotools {version('pycocotools')} {theirs:.2f} s")
    ratio = statistics.median(theirs / ours for ours, theirs, _ in pairs)
    gap = max(gap for _, _, gap in pairs)
    print(f"sennet is {ratio:.1f} times as fast; the figures differ by {gap:.1e} at most")
    return int(gap > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
