"""Writes the benchmark's models: python -m benchmark.export FOLDER NAME...

A name is a timm model or an Ultralytics detector, which gets seeded random weights; or the text
model or a timm model with a tag, which are downloaded. It may end in -int8 (by onnxruntime's
quantizer), -nncf, -batchN or -Npx.
"""

import re
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import timm
import torch
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from ultralytics.nn.tasks import DetectionModel

from benchmark.models import PRETRAINED, TEXT_MODEL, usual_size
from benchmark.photos import quantize_with_nncf

VARIANT = re.compile(r"(?P<base>.+?)(-batch(?P<batch>\d+))?(-(?P<size>\d+)px)?")


def calibrate(model: torch.nn.Module, size: int) -> torch.nn.Module:
    """Gives batch norms real statistics, so that activations neither vanish nor blow up.

    The positive shifts keep a deep random network from magnifying rounding far more than a
    trained one does.
    """
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            torch.nn.init.uniform_(module.weight, 0.5, 1.0)
            torch.nn.init.uniform_(module.bias, 0.5, 1.5)
    for name, parameter in model.named_parameters():
        if name.endswith("gamma"):  # layer scales start at 1e-6, which would hide a wrong block
            torch.nn.init.uniform_(parameter, 0.3, 0.6)
    with torch.no_grad():
        model.train()(torch.rand(2, 3, size, size))
    return model.eval()


def make_network(name: str) -> torch.nn.Module:
    torch.manual_seed(0)
    if name in PRETRAINED:
        pretrained: torch.nn.Module = timm.create_model(name, pretrained=True)
        return pretrained.eval()
    if not name.startswith("yolo"):
        return calibrate(timm.create_model(name), usual_size(name))
    model = calibrate(DetectionModel(f"{name}.yaml", verbose=False), usual_size(name))
    head = model.fuse(verbose=False).model[-1]
    head.export, head.format = True, "onnx"
    for branch in head.cv3:  # class scores large enough to compare
        torch.nn.init.constant_(branch[-1].bias, -4.0)
    return model


def export_float(name: str, path: Path) -> None:
    variant = VARIANT.fullmatch(name)
    assert variant
    size = int(variant["size"] or usual_size(variant["base"]))
    network = make_network(variant["base"])
    images = torch.rand(int(variant["batch"] or 1), 3, size, size)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network, images, path, input_names=["images"], opset_version=17, dynamo=False
        )


class RandomImages:
    """Calibration data, in the form that onnxruntime's quantiser reads."""

    def __init__(self, size: int):
        random = np.random.default_rng(0)
        self.images = iter(random.random((4, 1, 3, size, size), np.float32))

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(({"images": image} for image in self.images), None)


def export_int8(base: str, path: Path) -> None:
    """Static QDQ: weights by channel, and the unsigned activations that onnxruntime runs best."""
    prepared = path.with_suffix(".prepared")
    quantization.quant_pre_process(export(base, path.parent), prepared, skip_symbolic_shape=True)
    quantization.quantize_static(
        prepared,
        path,
        RandomImages(usual_size(base)),
        quant_format=quantization.QuantFormat.QDQ,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )
    prepared.unlink()


def export(name: str, folder: Path) -> Path:
    path = folder / f"{name}.onnx"
    if path.exists():
        return path
    partial = folder / f"{name}.partial"
    if name == TEXT_MODEL:
        shutil.copyfile(hf_hub_download(f"Xenova/{name}", "onnx/model.onnx"), partial)
    elif name.endswith("-int8"):
        export_int8(name.removesuffix("-int8"), partial)
    elif name.endswith("-nncf"):
        quantize_with_nncf(export(name.removesuffix("-nncf"), folder), partial)
    else:
        export_float(name, partial)
    print(f"wrote {path}", file=sys.stderr)
    return partial.rename(path)


if __name__ == "__main__":
    for model_name in sys.argv[2:]:
        export(model_name, Path(sys.argv[1]))
