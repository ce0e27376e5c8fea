"""The photos that calibrate and score the pretrained classifiers, and NNCF's use of them."""

import os
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

from benchmark.models import PHOTOS


def split_photos() -> tuple[list[Path], list[Path]]:
    """128 to calibrate on, and the others."""
    photos = sorted((PHOTOS / "images").iterdir())
    calibration = photos[::3][:128]
    return calibration, [photo for photo in photos if photo not in calibration]


def photo_tensor(path: Path) -> np.ndarray:
    image = Image.open(path).convert("RGB")
    width, height = (side * 256 // min(image.size) for side in image.size)
    image = image.resize((width, height), Image.Resampling.BILINEAR)
    left, top = (round((side - 224) / 2) for side in image.size)
    pixels = np.asarray(image.crop((left, top, left + 224, top + 224))) / 255
    normalized = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.asarray(normalized.transpose(2, 0, 1)[None], np.float32)


def quantize_with_nncf(source: Path, target: Path) -> float:
    """Returns the seconds that it took, without importing, reading and writing."""
    os.environ["NNCF_CI"] = "1"  # no usage reports
    with redirect_stdout(sys.stderr):
        import nncf

        feeds = [{"images": photo_tensor(photo)} for photo in split_photos()[0]]
        original, preset = onnx.load(source), nncf.QuantizationPreset.MIXED
        started = time.perf_counter()
        made = nncf.quantize(original, nncf.Dataset(feeds), preset=preset, subset_size=len(feeds))
        seconds = time.perf_counter() - started
    onnx.save(made, target, "protobuf")
    return seconds
