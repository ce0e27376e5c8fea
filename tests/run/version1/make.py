"""Makes the files in this folder with sennet 0.1: `python -m run.version1.make PATH/TO/sennet`,
from tests/. Each run is killed while a named pipe holds it up at its third image, by when its other
worker has drawn later ones. `unbroken/` has the results of the same commands left alone.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from PIL import Image

from support.pictures import save_classifier, save_detector

FOLDER = Path(__file__).parent
# Levels of 0 and 255 give the same scores on every processor. Blending would turn the last white.
IMAGES = {
    "in/1.png": (255, 0, 0, 255),
    "in/a/2.png": (0, 255, 255, 255),
    "in/a/3.png": (0, 0, 255, 255),
    "in/a/4.png": (255, 255, 0, 255),
    "in/b/5.png": (0, 255, 0, 0),
}
HELD_UP_AT = "in/a/3.png"
# The results, and the other options, of each format.
RUNS = {
    "text": ("found.txt", ""),
    "jsonl": ("found.jsonl", "--draw jsonl/marked --crops jsonl/crops"),
    "json": ("found.json", "--conf 0.5 --classes green,blue"),
    "csv": ("found.csv", "--labels four.txt"),
    "coco": ("found.json", ""),
    "coco-dataset": ("found.json", "--preset yolov8"),
    "yolo": ("labels", "--yolo-scores"),
    "megadetector": ("found.json", "--then classifier.onnx --then-set top=1"),
    "npy": ("found.npy", ""),
}


def arguments_of(kind):
    results, options = RUNS[kind]
    written = ["--format", kind, "-o", f"{kind}/{results}", *options.split()]
    return ["detector.onnx", "--list", "list.txt", "--workers", "2", *written]


def interrupt(command, kind):
    Path(HELD_UP_AT).rename("aside")
    os.mkfifo(HELD_UP_AT)
    with subprocess.Popen([*command, *arguments_of(kind)]) as run:
        time.sleep(2)
        run.kill()
    Path("aside").replace(HELD_UP_AT)


def main():
    command = [str(Path(sys.argv[1]).absolute())]
    os.chdir(FOLDER)
    save_detector(Path("detector.onnx"))
    save_classifier(Path("classifier.onnx"))
    Path("four.txt").write_text("one\ntwo\nthree\nfour\n")
    Path("list.txt").write_text("".join(f"{name}\n" for name in IMAGES))
    for name, colour in IMAGES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGBA", (32, 32), colour).save(name)
    Path("unbroken").mkdir()
    for kind in RUNS:
        subprocess.run([*command, *arguments_of(kind)], check=True)
        shutil.move(kind, "unbroken")
        interrupt(command, kind)


if __name__ == "__main__":
    main()
