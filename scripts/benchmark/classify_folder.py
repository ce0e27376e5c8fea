"""The script that people write for a classifier: python -m benchmark.classify_folder MODEL FOLDER

Two processes each run Pillow and a one-thread onnxruntime session, with ImageNet's preprocessing.
"""

import json
import sys
from functools import cache, partial
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)
SHORT_SIDE, CROP = 256, 224


@cache
def open_session(model: str) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def classify(model: str, path: Path) -> str:
    image = Image.open(path).convert("RGB")
    width, height = (side * SHORT_SIDE // min(image.size) for side in image.size)
    left, top = round((width - CROP) / 2), round((height - CROP) / 2)
    image = image.resize((width, height), Image.Resampling.BILINEAR)
    pixels = np.asarray(image.crop((left, top, left + CROP, top + CROP)), np.float32)
    tensor = ((pixels / 255 - MEAN) / STD).transpose(2, 0, 1)[None]
    logits = open_session(model).run(None, {"images": tensor})[0][0]
    return json.dumps({"input": str(path), "classes": np.argsort(-logits)[:5].tolist()})


def main() -> None:
    model, folder = sys.argv[1:]
    with Pool(2) as pool:
        for line in pool.imap(partial(classify, model), sorted(Path(folder).iterdir()), 4):
            print(line)


if __name__ == "__main__":
    main()
