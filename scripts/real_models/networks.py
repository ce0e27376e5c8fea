"""The networks to export, each with an input that it would meet in use."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import transformers
from PIL import Image, ImageOps
from torchvision.models import detection, segmentation
from torchvision.ops import roi_align

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
SCENE = Path(__file__).resolve().parents[2] / "docs/example/scenes/lake.jpg"


def read_photo(path: Path, width: int, height: int) -> torch.Tensor:
    """[1, 3, height, width], from 0 to 1."""
    with Image.open(path) as image:
        upright = ImageOps.exif_transpose(image).convert("RGB")
    pixels = np.array(upright.resize((width, height), Image.Resampling.BICUBIC), np.float32)
    return torch.from_numpy(pixels / 255).permute(2, 0, 1)[None].contiguous()


def normalised(photo: torch.Tensor) -> torch.Tensor:
    return (photo - torch.tensor(MEAN).view(3, 1, 1)) / torch.tensor(STD).view(3, 1, 1)


class Named(torch.nn.Module):
    """Turns a network's dictionary of results, or its list of one, into a tuple."""

    def __init__(self, network: torch.nn.Module, *names: str):
        super().__init__()
        self.network, self.names = network, names

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        results = self.network(x)
        results = results[0] if isinstance(results, list) else results
        return tuple(results[name] for name in self.names)


class DenseSSD(torch.nn.Module):
    """The scores and offsets of every anchor."""

    def __init__(self, detector: Any):
        super().__init__()
        self.backbone, self.head = detector.backbone, detector.head

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.head(list(self.backbone(x).values())).values())


class DenseRCNN(torch.nn.Module):
    """The first stage's maps, and the second stage on fixed regions."""

    def __init__(self, detector: Any):
        super().__init__()
        self.backbone, self.proposer = detector.backbone, detector.rpn.head
        self.box_head = detector.roi_heads.box_head
        self.predictor = detector.roi_heads.box_predictor
        self.regions = torch.tensor([[0.0, 10, 20, 150, 200], [0, 100, 5, 310, 90]])

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        maps = list(self.backbone(x).values())
        objectness, offsets = self.proposer(maps)
        pooled = roi_align(maps[0], self.regions, 7, spatial_scale=1 / 32, sampling_ratio=2)
        return (*objectness, *offsets, *self.predictor(self.box_head(pooled)))


@dataclass
class Example:
    network: torch.nn.Module
    input: torch.Tensor
    # torch.export cannot trace torchvision's selection of boxes, so it is given the layers alone.
    without_selection: torch.nn.Module | None = None


def resnet(name: str) -> Example:
    return Example(
        timm.create_model(name, pretrained=True), normalised(read_photo(SCENE, 224, 224))
    )


def vit() -> Example:
    network = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return Example(Named(network, "logits"), read_photo(SCENE, 224, 224) * 2 - 1)


def detr() -> Example:
    network = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    return Example(Named(network, "logits", "pred_boxes"), normalised(read_photo(SCENE, 400, 300)))


def dinov2() -> Example:
    network = transformers.Dinov2Model.from_pretrained("facebook/dinov2-small")
    outputs = Named(network, "last_hidden_state", "pooler_output")
    return Example(outputs, normalised(read_photo(SCENE, 224, 224)))


def whisper_encoder() -> Example:
    network = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    seconds = np.arange(5 * 16000) / 16000
    rising_tone = np.sin(2 * np.pi * (200 + 300 * seconds) * seconds)
    features = transformers.WhisperFeatureExtractor()(rising_tone, sampling_rate=16000)
    return Example(Named(network, "last_hidden_state"), torch.tensor(features.input_features))


def with_random_weights(network: Any, *outputs: str) -> Example:
    """Gives batch norms the statistics of the photo, so that scores differ from box to box."""
    photo = read_photo(SCENE, 320, 320)
    network.eval()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.train().momentum = 1.0
            torch.nn.init.uniform_(module.weight, 0.5, 1.0)
            torch.nn.init.uniform_(module.bias, 0.5, 1.5)
    with torch.no_grad():
        network(torch.cat([photo, torch.rand_like(photo)]))
    return Example(Named(network, *outputs), photo)


def ssdlite() -> Example:
    network = detection.ssdlite320_mobilenet_v3_large(
        weights_backbone=None, num_classes=5, detections_per_img=20
    )
    example = with_random_weights(network, "boxes", "scores", "labels")
    return replace(example, without_selection=DenseSSD(network))


def faster_rcnn() -> Example:
    network = detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights_backbone=None, num_classes=5, box_detections_per_img=20
    )
    example = with_random_weights(network, "boxes", "scores", "labels")
    return replace(example, without_selection=DenseRCNN(network))


def deeplabv3() -> Example:
    network = segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None)
    return with_random_weights(network, "out")


NETWORKS: dict[str, Callable[[], Example]] = {
    "resnet18": lambda: resnet("resnet18.a1_in1k"),
    "resnet50": lambda: resnet("resnet50.a1_in1k"),
    "vit": vit,
    "detr": detr,
    "dinov2": dinov2,
    "whisper-encoder": whisper_encoder,
    "ssdlite": ssdlite,
    "faster-rcnn": faster_rcnn,
    "deeplabv3": deeplabv3,
}
