"""Random sequences of runs, kills, merges and changes by the user.

No file of the user's ever changes, and every job that finishes has the files of an unbroken one.
"""

import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support.pictures import COLOURS, read_tree
from support.wine import IS_WINDOWS

SEQUENCES = 500
QUICK_SEQUENCES = 25 if IS_WINDOWS else 100
STEPS = 9
# Several of these share a stem, or the name of a drawing.
IMAGES = ["1.png", "1.jpg", "1.bmp", "1.bmp.png", "2.png", "a/1.png", "a/3.jpg", "b/c/4.png"]
RESULTS = {
    "jsonl": "found.jsonl",
    "json": "found.json",
    "csv": "found.csv",
    "coco-dataset": "found.json",
    "megadetector": "found.json",
    "yolo": "labels",
}
MODES = [
    [],
    ["--resume"],
    ["--resume"],
    ["--retry-failed"],
    ["--overwrite"],
    ["--resume", "--overwrite"],
]


def outputs_in(folder):
    return {name: data for name, data in read_tree(folder).items() if ".sennet" not in name}


class World:
    """A folder of images, a job that runs on it in `work/`, and what the user has put there."""

    def __init__(self, sennet, model, seed):
        self.sennet, self.model, self.dice = sennet, model, random.Random(seed)
        self.format = self.dice.choice([*RESULTS, "yolo"])
        self.results = Path("work", RESULTS[self.format])
        folders = [["--draw", "marked"], ["--crops", "crops"]]
        self.folders = [word for pair in folders if self.dice.random() < 0.7 for word in pair]
        self.conf = 0.25
        self.foreign, self.deleted = {}, set()
        self.may_refuse = False  # something has happened that --resume alone must not pass over
        self.was_merged_over = False
        self.seconds = 0.02
        self.log = [f"seed {seed}"]
        Path("work").mkdir()
        for _ in range(4):
            self.put_image()

    def options(self):
        written = ["--format", self.format, "-o", self.results.name, *self.folders]
        return [self.model, "../in", *written, "--conf", self.conf, "--workers", 2, "-q"]

    def put_image(self):
        path = Path("in", self.dice.choice(IMAGES))
        path.parent.mkdir(parents=True, exist_ok=True)
        colour = bytes(self.dice.choice([0, 90, 160, 250]) for _ in range(3))
        is_damaged = self.dice.random() < 0.1
        path.write_bytes(b"P6 32 32 255\n" + colour * (100 if is_damaged else 1024))
        self.log.append(f"{path} is {list(colour)}, damaged: {is_damaged}")

    def remove_image(self):
        images = sorted(read_tree(Path("in")))
        if len(images) > 1:
            name = self.dice.choice(images)
            Path("in", name).unlink()
            self.may_refuse = True
            self.log.append(f"{name} is gone")

    def put_foreign_file(self):
        image = Path(self.dice.choice(IMAGES))
        stem, colour = image.with_suffix(""), self.dice.choice(COLOURS)
        names = [f"marked/{image}", f"crops/{colour}/{stem}_0.jpg", "marked/notes.txt"]
        names += [f"labels/{stem}.txt"] * 3 if self.format == "yolo" else []
        path = Path("work", self.dice.choice(names))
        if path in self.deleted:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        # An edit keeps nothing of the start, as a file that is only cut short counts as damaged.
        is_empty = not path.exists() and self.dice.random() < 0.5
        self.foreign[path] = b"" if is_empty else b"mine\n" * self.dice.choice([1, 999])
        path.write_bytes(self.foreign[path])
        self.log.append(f"{path} is the user's, of {len(self.foreign[path])} bytes")

    def remove_foreign_files(self):
        for path in self.foreign:
            path.unlink()
        self.deleted |= set(self.foreign)
        self.foreign = {}
        self.log.append("the user's files are gone")

    def lose_a_file(self):
        paths = [Path("work", name) for name in sorted(outputs_in(Path("work"))) if "/" in name]
        paths = [path for path in paths if path not in self.foreign]
        if paths:
            path = self.dice.choice(paths)
            path.unlink()
            self.deleted.add(path)
            self.log.append(f"{path} is lost")

    def merge(self):
        if self.dice.random() < 0.5:
            arguments = [self.results.name, "-o", "../merged.jsonl", "--overwrite", "--partial"]
        else:
            Path("other.jsonl").write_text('{"input":"2.png","width":9,"height":9,"detections":[]}')
            arguments = ["../other.jsonl", "--format", self.format, "-o", self.results.name]
            arguments += ["--overwrite"] * self.dice.randrange(2)
        result = self.sennet("merge", *arguments, status=None, cwd="work")
        self.log.append(f"merge {arguments}: {result.status} {result.stderr}")
        if arguments[0] == "../other.jsonl" and result.status == 0:
            self.was_merged_over = True

    def choose_mode(self):
        mode = self.dice.choice(MODES)
        # Without a flag, labels are added to those in the folder, and replace no job.
        if not mode and self.format == "yolo" and self.results.exists():
            mode = ["--resume"]
        if self.dice.random() < 0.2:
            self.conf = self.dice.choice([0.25, 0.5, 0.7])
            self.may_refuse = True
        return mode

    def kill(self):
        mode = self.choose_mode()
        command = self.sennet.command(*self.options(), *mode)
        with subprocess.Popen(command, cwd="work", stderr=subprocess.DEVNULL) as run:
            time.sleep(self.dice.random() * self.seconds)
            run.send_signal(self.dice.choice([9, 9, 9, 15]))
        self.log.append(f"killed {mode} --conf {self.conf}: {run.returncode}")

    def run(self, mode=None):
        mode = self.choose_mode() if mode is None else mode
        if self.was_merged_over:
            mode = ["--overwrite"]
        started = time.monotonic()
        result = self.sennet(*self.options(), *mode, status=None, cwd="work")
        self.log.append(f"run {mode} --conf {self.conf}: {result.status} {result.stderr}")
        if result.status == 2:
            assert self.foreign or not mode or (self.may_refuse and "--overwrite" not in mode)
            return
        self.seconds = time.monotonic() - started
        self.may_refuse = self.was_merged_over = False
        shutil.rmtree("unbroken", ignore_errors=True)
        Path("unbroken").mkdir()
        self.sennet(*self.options(), status=result.status, cwd="unbroken")
        want, got = outputs_in(Path("unbroken")), outputs_in(Path("work"))
        for path in self.foreign:
            want[str(path.relative_to("work"))] = self.foreign[path]
        assert got == want

    def play(self):
        steps = [self.run] * 4 + [self.kill] * 4 + [self.put_image] * 3 + [self.merge]
        steps += [self.put_foreign_file] * 2
        steps += [self.remove_image, self.remove_foreign_files, self.lose_a_file]
        for _ in range(STEPS):
            self.dice.choice(steps)()
            assert {path: path.read_bytes() for path in self.foreign} == self.foreign
        self.run(["--resume"])
        assert {path: path.read_bytes() for path in self.foreign} == self.foreign
        self.remove_foreign_files()
        self.run(["--resume", "--overwrite"])
        assert not [*Path("work").rglob("*.part"), *Path("work").rglob("*.lock")]


@pytest.mark.parametrize(
    "first",
    [
        pytest.param(first, marks=[pytest.mark.full] * (first >= QUICK_SEQUENCES))
        for first in range(0, SEQUENCES, 25)
    ],
)
def test_random_sequences_lose_nothing(sennet, detector, tmp_path, monkeypatch, first):
    for seed in range(first, first + 25):
        (tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(tmp_path / str(seed))
        world = World(sennet, detector, seed)
        try:
            world.play()
        except BaseException:
            print(world.options(), *world.log, sep="\n")
            raise
