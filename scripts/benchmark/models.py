"""The benchmark's models and their inputs."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

TWELVE = [
    "resnet18",
    "resnet50",
    "mobilenetv2_100",
    "mobilenetv3_large_100",
    "efficientnet_b0",
    "regnety_008",
    "densenet121",
    "convnext_tiny",
    "vit_small_patch16_224",
    "yolov5n",
    "yolov8n",
    "yolo11n",
]
# Of those, the ones that onnxruntime's quantizer makes int8.
QUANTIZED = [
    "resnet18",
    "resnet50",
    "mobilenetv2_100",
    "efficientnet_b0",
    "vit_small_patch16_224",
    "yolov8n",
    "yolo11n",
]
# timm's, with their real weights, which NNCF quantizes.
PRETRAINED = [
    "resnet18.a1_in1k",
    "resnet50.a1_in1k",
    "mobilenetv3_large_100.ra_in1k",
    "efficientnet_b0.ra_in1k",
]
# Those whose operators are not a classifier's, which export_varied.py writes.
VARIED = [
    "PP-OCRv6_det_small",
    "PP-OCRv6_rec_small",
    "detr",
    "dinov2",
    "deformable-attention",
    "sam-encoder",
    "sam-decoder",
    "faster-rcnn",
    "faster-rcnn-mobilenet",
    "mask-rcnn",
    "keypoint-rcnn",
    "retinanet",
    "fcos",
    "ssd",
    "ssdlite",
]
CASES = Path(__file__).resolve().parents[3] / "shared" / "models"
PHOTOS = Path(__file__).resolve().parents[3] / "shared" / "datasets" / "imagenet-500"
TEXT_MODEL = "all-MiniLM-L6-v2"
TOKENS = 128


def usual_size(name: str) -> int:
    return 640 if name.startswith("yolo") else 224


def shape_of(value: onnx.ValueInfoProto) -> list[int]:
    return [dim.dim_value for dim in value.type.tensor_type.shape.dim]


def make_input(port: onnx.ValueInfoProto) -> np.ndarray:
    random = np.random.default_rng(0)
    if port.type.tensor_type.elem_type == onnx.TensorProto.FLOAT:
        return random.random(shape_of(port), np.float32)
    if port.name == "input_ids":
        return random.integers(1000, 20000, (1, TOKENS))
    return np.full((1, TOKENS), port.name == "attention_mask", np.int64)


def fold_constants(source: Path, target: Path) -> None:
    """ONNX's shape inference stops where an export computes its slices from shapes."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    options.intra_op_num_threads = 1
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


@dataclass
class Model:
    path: Path
    scratch: Path

    @cached_property
    def inputs(self) -> Path:
        """An .npz file of seeded values, which every engine is given."""
        path = self.scratch / f"{self.path.stem}.npz"
        arrays = {port.name: make_input(port) for port in onnx.load(self.path).graph.input}
        np.savez(path, allow_pickle=False, **arrays)
        return path

    @cached_property
    def gflop(self) -> float:
        """Of convolutions and matrix products by their definitions, whatever an engine saves."""
        folded = self.scratch / "folded.onnx"
        fold_constants(self.path, folded)
        graph = onnx.shape_inference.infer_shapes(onnx.load(folded), strict_mode=True).graph
        shapes = {v.name: shape_of(v) for v in [*graph.input, *graph.value_info, *graph.output]}
        shapes |= {weight.name: list(weight.dims) for weight in graph.initializer}
        products = 0
        for node in graph.node:
            if node.op_type == "Conv":
                products += math.prod(shapes[node.output[0]] + shapes[node.input[1]][1:])
            elif node.op_type in ("MatMul", "Gemm"):
                products += math.prod(shapes[node.output[0]]) * shapes[node.input[0]][-1]
        return 2 * products / 1e9
