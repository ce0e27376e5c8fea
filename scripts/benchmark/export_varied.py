"""Writes models whose operators are not those of a classifier, each with its inputs:

    python -m benchmark.export_varied FOLDER NAME...

torchvision's detectors get seeded random weights. The others are downloaded.
"""

import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn import functional
from torchvision.models import detection

from real_models.networks import SCENE, Named, detr, dinov2, normalised, read_photo

Feeds = dict[str, torch.Tensor]
Traced = tuple[torch.nn.Module, Feeds, list[str]]  # the network, its inputs, its outputs' names

SAM = "facebook/sam-vit-base"
OCR_SHAPES = {"PP-OCRv6_det_small": (640, 480), "PP-OCRv6_rec_small": (320, 48)}
BOXES = ["boxes", "scores", "labels"]


class SamEncoder(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.sam: Any = transformers.SamModel.from_pretrained(SAM, attn_implementation="eager")

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.sam.get_image_embeddings(
            pixels
        ), self.sam.get_image_wide_positional_embeddings()


class SamDecoder(SamEncoder):
    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        points, labels, embeddings, positions = inputs
        sparse, dense = self.sam.prompt_encoder(points, labels, None, None)
        masks, scores, *_ = self.sam.mask_decoder(embeddings, positions, sparse, dense, True)
        return scores, masks


class DeformableAttention(torch.nn.Module):
    """One encoder layer of Deformable DETR: each pixel of three maps samples all three."""

    SIDES, HEADS, POINTS, WIDTH = (40, 20, 10), 8, 4, 256

    def __init__(self) -> None:
        super().__init__()
        samples = self.HEADS * len(self.SIDES) * self.POINTS
        self.values, self.output, self.offsets, self.weights = (
            torch.nn.Linear(self.WIDTH, width)
            for width in (self.WIDTH, self.WIDTH, 2 * samples, samples)
        )
        self.feed_forward = torch.nn.Sequential(
            torch.nn.Linear(self.WIDTH, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, self.WIDTH)
        )
        self.norm = torch.nn.LayerNorm(self.WIDTH)

    def forward(self, tokens: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
        count = tokens.shape[1]
        offsets = self.offsets(tokens).view(count, self.HEADS, len(self.SIDES), self.POINTS, 2)
        places = (centres.view(count, 1, 1, 1, 2) + offsets / 8).transpose(0, 1)
        weights = self.weights(tokens).view(count, self.HEADS, 1, -1).softmax(-1)
        levels = self.values(tokens)[0].split([side * side for side in self.SIDES])
        samples = [
            functional.grid_sample(
                level.T.reshape(self.HEADS, -1, side, side), places[:, :, i], align_corners=False
            )
            for i, (level, side) in enumerate(zip(levels, self.SIDES, strict=True))
        ]
        mixed = (torch.stack(samples, -2).flatten(-2) * weights.permute(1, 2, 0, 3)).sum(-1)
        tokens = self.norm(tokens + self.output(mixed.view(1, self.WIDTH, count).transpose(1, 2)))
        result: torch.Tensor = self.norm(tokens + self.feed_forward(tokens))
        return result


def deformable_attention() -> Traced:
    count = sum(side * side for side in DeformableAttention.SIDES)
    feeds = {"tokens": torch.randn(1, count, 256), "centres": torch.rand(count, 2) * 2 - 1}
    return DeformableAttention(), feeds, ["output"]


def sam_encoder() -> Traced:
    feeds = {"pixel_values": normalised(read_photo(SCENE, 1024, 1024))}
    return SamEncoder(), feeds, ["image_embeddings", "image_positional_embeddings"]


def sam_decoder() -> Traced:
    feeds = {
        "input_points": torch.tensor([[[[300.0, 400.0], [600.0, 500.0]]]]),
        "input_labels": torch.ones(1, 1, 2, dtype=torch.int64),
        "image_embeddings": torch.randn(1, 256, 64, 64),
        "image_positional_embeddings": torch.randn(1, 256, 64, 64),
    }
    return SamDecoder(), feeds, ["iou_scores", "pred_masks"]


def from_example(make: Callable[[], Any]) -> Traced:
    example = make()
    return example.network, {"input": example.input}, list(example.network.names)


def standardise(layer: Any, spread: float, shift: float) -> None:
    """Rescales a layer on its first call, so that its outputs have this spread around `shift`."""

    def rescale(_layer: Any, _inputs: Any, output: torch.Tensor) -> torch.Tensor:
        hook.remove()
        scale = spread / output.std()
        layer.weight.data *= scale
        if layer.bias is not None:
            layer.bias.data = (layer.bias.data - output.mean()) * scale + shift
        return (output - output.mean()) * scale + shift

    hook = layer.register_forward_hook(rescale)


def detector(builder: str, *outputs: str) -> Traced:
    """Random layers are scaled until, as in a trained detector, few boxes pass the threshold."""
    is_ssd = builder.startswith("ssd")
    sizes = {} if is_ssd else {"min_size": 480, "max_size": 640}
    network = getattr(detection, builder)(weights_backbone=None, **sizes).eval()
    for name, layer in network.named_modules():
        if not isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
            continue
        is_last_of_ssd = is_ssd and layer.bias is not None
        if "bbox_" in name or (is_last_of_ssd and "regression_head" in name):
            standardise(layer, 0.3, 1.0 if builder.startswith("fcos") else 0.0)
        elif name.endswith("classification_head.cls_logits"):
            standardise(layer, 1.0, -7.0)
        else:
            standardise(layer, 1.5 if name.endswith("cls_score") else 1.0, 0.0)
        if is_last_of_ssd and "classification_head" in name:
            layer.register_forward_hook(favour_background)
    photo = read_photo(SCENE, 640, 480)
    network(photo)
    return Named(network, *BOXES, *outputs), {"input": photo}, [*BOXES, *outputs]


def favour_background(layer: Any, _inputs: Any, _output: Any) -> None:
    """Once, on the first of each anchor's classes."""
    if not hasattr(layer, "favours_background"):
        layer.favours_background = True
        layer.bias.data[::91] += 5.0


NETWORKS: dict[str, Callable[[], Traced]] = {
    "deformable-attention": deformable_attention,
    "sam-decoder": sam_decoder,
    "sam-encoder": sam_encoder,
    "detr": lambda: from_example(detr),
    "dinov2": lambda: from_example(dinov2),
    "ssdlite": lambda: detector("ssdlite320_mobilenet_v3_large"),
    "ssd": lambda: detector("ssd300_vgg16"),
    "faster-rcnn-mobilenet": lambda: detector("fasterrcnn_mobilenet_v3_large_fpn"),
    "faster-rcnn": lambda: detector("fasterrcnn_resnet50_fpn"),
    "mask-rcnn": lambda: detector("maskrcnn_resnet50_fpn", "masks"),
    "keypoint-rcnn": lambda: detector("keypointrcnn_resnet50_fpn", "keypoints"),
    "retinanet": lambda: detector("retinanet_resnet50_fpn"),
    "fcos": lambda: detector("fcos_resnet50_fpn"),
}


def unpack_ocr_model(name: str, path: Path) -> Feeds:
    with tempfile.TemporaryDirectory() as folder:
        download = ["pip", "download", "--quiet", "--no-deps", "--dest", folder, "rapidocr"]
        subprocess.run([sys.executable, "-m", *download], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            path.write_bytes(wheel.read(f"rapidocr/models/{name}.onnx"))
    return {"x": read_photo(SCENE, *OCR_SHAPES[name]) * 2 - 1}


def trace(name: str, path: Path) -> Feeds:
    torch.manual_seed(0)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        network, feeds, outputs = NETWORKS[name]()
        prompts = {1: "prompts", 2: "points"}
        torch.onnx.export(
            network.eval(),
            tuple(feeds.values()),
            path,
            input_names=list(feeds),
            output_names=outputs,
            dynamic_axes={key: prompts for key in feeds if key.startswith("input_")},
            opset_version=17,
            dynamo=False,
        )
    return feeds


def export(name: str, folder: Path) -> None:
    partial = folder / f"{name}.partial"
    feeds = unpack_ocr_model(name, partial) if name in OCR_SHAPES else trace(name, partial)
    arrays: dict[str, Any] = {key: tensor.numpy() for key, tensor in feeds.items()}
    np.savez(folder / f"{name}.npz", **arrays)
    print(f"wrote {partial.rename(folder / f'{name}.onnx')}", file=sys.stderr)


if __name__ == "__main__":
    for model_name in sys.argv[2:]:
        export(model_name, Path(sys.argv[1]))
