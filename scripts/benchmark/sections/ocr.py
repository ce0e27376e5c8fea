"""Whole pages with the PP-OCRv6 models of RapidOCR's package, beside RapidOCR itself.

The pages are those of ../shared/jobs/pages: images, each with its text in a .txt beside it.
RapidOCR is warm, while sennet's time includes loading both models.
"""

import json
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import mean

import numpy as np

from benchmark.report import Table, Target, name_threads
from benchmark.setup import ROOT, Setup, say
from benchmark.timing import run

PAGES = ROOT.parent / "shared" / "jobs" / "pages"


def percent_wrong(text: str, truth: str) -> float:
    """The edit distance, as a share of the true text."""
    wanted = np.array([ord(letter) for letter in truth])
    places = np.arange(len(truth) + 1)
    row = places
    for done, letter in enumerate(text, 1):
        row = np.append(done, np.minimum(row[1:] + 1, row[:-1] + (wanted != ord(letter))))
        row = np.minimum.accumulate(row - places) + places
    return 100 * float(row[-1]) / len(truth)


def measure(setup: Setup) -> Iterator[Table]:
    package = find_spec("rapidocr")
    if not PAGES.is_dir() or not package or not package.origin:
        say(f"ocr: skipped, as it needs the package rapidocr and the pages in {PAGES}")
        return
    models = Path(package.origin).parent / "models"
    detector, recogniser = (models / f"PP-OCRv6_{kind}_small.onnx" for kind in ("det", "rec"))
    pages = sorted(path for path in PAGES.iterdir() if path.suffix != ".txt")
    pages = pages[-2:] if setup.quick else pages
    truths = [page.with_suffix(".txt").read_text().strip() for page in pages]
    for threads in setup.thread_counts:
        options = ["--then", recogniser, "--threads", threads, "--format", "jsonl"]
        usage = [sys.executable, "-m", "benchmark.usage"]
        commands = {
            "sennet": [*usage, setup.sennet, detector, *pages, *options],
            "RapidOCR": [sys.executable, "-m", "benchmark.rapidocr_pages", threads, *pages],
        }
        table = Table(f"Reading {len(pages)} pages, {name_threads(threads)}")
        for name, command in commands.items():
            done = run(command)
            texts = [json.loads(line)["text"] for line in done.stdout.splitlines()]
            wrong = [percent_wrong(*pair) for pair in zip(texts, truths, strict=True)]
            cost = json.loads(done.stderr.splitlines()[-1])
            times = {"s": cost["seconds"], "CPU s": cost["cpu_seconds"]}
            errors = {"% wrong": mean(wrong), "on the worst page": max(wrong)}
            table.rows.append({"program": name, **times, **errors})
        ours, theirs = table.rows
        ratio = float(ours["s"]) / float(theirs["s"])
        table.targets = [
            Target(f"OCR time ÷ RapidOCR, {name_threads(threads)}", ratio, 0.6),
            Target("OCR, % of characters wrong", float(ours["% wrong"]), 1),
            Target("OCR, % wrong on the worst page", float(ours["on the worst page"]), 3),
        ]
        yield table
