"""A small anchor-free detector, its training, and its export in Ultralytics' conventions."""

from pathlib import Path
from random import Random

import numpy as np
import onnx
import torch
from PIL import Image
from torch import nn
from torchvision.ops import generalized_box_iou_loss

from example.scenes import LABELS, Thing, make_scene

SIZE = 256
STRIDE = 8
PADDING = (114, 114, 114)
TRAINING_HEIGHT = 192  # less than SIZE, as a letterboxed landscape leaves the rest grey


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.SiLU(),
    )


def cell_centres(height: int, width: int) -> torch.Tensor:
    """The [2, cells] pixel positions that the detector predicts from."""
    rows, columns = np.mgrid[: height // STRIDE, : width // STRIDE]
    return torch.tensor((np.stack([columns.ravel(), rows.ravel()]) + 0.5) * STRIDE).float()


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            convolution(3, 8, stride=2), convolution(8, 16, stride=2), convolution(16, 32, stride=2)
        )
        self.down = convolution(32, 48, stride=2)
        self.context = nn.Sequential(convolution(48, 48), convolution(48, 48))
        self.neck = nn.Sequential(convolution(80, 32, size=1), convolution(32, 32))
        self.distances = nn.Conv2d(32, 4, 1)
        self.classes = nn.Conv2d(32, len(LABELS), 1)
        nn.init.constant_(self.distances.bias, 2.0)
        nn.init.constant_(self.classes.bias, -4.0)
        self.centres = cell_centres(SIZE, SIZE)

    def predict(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """For each cell, the pixels to a box's four sides, and the class logits."""
        fine = self.stem(images)
        coarse = self.down(fine)
        coarse = nn.functional.interpolate(coarse + self.context(coarse), scale_factor=2.0)
        features = self.neck(torch.cat([fine, coarse], 1))
        distances = self.distances(features).relu() * STRIDE
        return distances.flatten(2), self.classes(features).flatten(2)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """[batch, 4 + classes, cells]: centre, size and scores, as YOLOv8 lays them out."""
        distances, logits = self.predict(images)
        before, after = distances.split(2, 1)
        return torch.cat([self.centres + (after - before) / 2, before + after, logits.sigmoid()], 1)


def make_sample(seed: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """A padded scene, with the box and the class (or -1) that each cell should predict."""
    random = Random(seed)
    width, height = random.choice([SIZE, random.randint(170, SIZE)]), random.randint(136, 192)
    scene, things = make_scene(seed, width, height)
    left, top = random.randint(0, SIZE - width), random.randint(0, TRAINING_HEIGHT - height)
    canvas = Image.new("RGB", (SIZE, TRAINING_HEIGHT), PADDING)
    canvas.paste(scene, (left, top))
    return torch.tensor(np.asarray(canvas)), *assign_cells(things, left, top)


def assign_cells(things: list[Thing], left: int, top: int) -> tuple[torch.Tensor, torch.Tensor]:
    centres = cell_centres(TRAINING_HEIGHT, SIZE).T
    boxes, classes = torch.zeros(len(centres), 4), torch.full((len(centres),), -1)
    for thing in things:
        box = torch.tensor(thing.box) + torch.tensor([left, top, left, top])
        reach = ((box[2:] - box[:2]) * 0.25).clamp(min=0.75 * STRIDE)
        near_middle = ((centres - (box[:2] + box[2:]) / 2).abs() <= reach).all(1)
        boxes[near_middle], classes[near_middle] = box, LABELS.index(thing.label)
    return boxes, classes


def compute_loss(
    model: Detector, pixels: torch.Tensor, boxes: torch.Tensor, classes: torch.Tensor
) -> torch.Tensor:
    gain = torch.empty(len(pixels), 3, 1, 1).uniform_(0.9, 1.1)
    distances, logits = model.predict(pixels.permute(0, 3, 1, 2) * (gain / 255))
    centres = cell_centres(TRAINING_HEIGHT, SIZE)
    corners = torch.cat([centres - distances[:, :2], centres + distances[:, 2:]], 1)
    assigned = classes >= 0
    box_loss = generalized_box_iou_loss(corners.transpose(1, 2)[assigned], boxes[assigned], "mean")
    wanted = (classes[:, None] == torch.arange(len(LABELS))[:, None]).float()
    class_loss = nn.functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")
    return 3 * box_loss + class_loss / assigned.sum()


def train(seeds: range, steps: int, batch: int = 8) -> Detector:
    torch.manual_seed(0)
    samples = [torch.stack(part) for part in zip(*map(make_sample, seeds), strict=True)]
    model = Detector().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    for step in range(steps):
        chosen = torch.randint(len(seeds), (batch,))
        loss = compute_loss(model, *(part[chosen] for part in samples))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step} of {steps}: loss {loss.item():.3f}", flush=True)
    return model.to(memory_format=torch.contiguous_format).eval()


def export(model: Detector, path: Path) -> None:
    torch.onnx.export(
        model,
        torch.zeros(1, 3, SIZE, SIZE),
        path,
        input_names=["images"],
        output_names=["output0"],
        opset_version=17,
        dynamo=False,
    )
    exported = onnx.load(path)
    metadata = {
        "description": "sennet's example detector, trained on generated lakeside scenes",
        "license": "MIT",
        "task": "detect",
        "stride": 2 * STRIDE,
        "batch": 1,
        "channels": 3,
        "imgsz": [SIZE, SIZE],
        "names": dict(enumerate(LABELS)),
    }
    onnx.helper.set_model_props(exported, {key: str(value) for key, value in metadata.items()})
    onnx.save(exported, path)
