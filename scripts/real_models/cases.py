"""Writes each model as a case for `sennet check`, with onnxruntime's outputs as the truth."""

import contextlib
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime.transformers import optimizer

from real_models.networks import NETWORKS

EXPORTERS = ("torchscript", "dynamo")
TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"
TEXT_FILES = {
    "float": "onnx/model.onnx",
    "quantised": "onnx/model_quantized.onnx",
    "fused": "onnx/model.onnx",
}
SENTENCES = ["A bus waits at the corner of a busy street.", "Good morning."]
VARIANTS = {**dict.fromkeys(NETWORKS, EXPORTERS), "minilm": tuple(TEXT_FILES)}


def open_session(model: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def export_network(name: str, exporter: str, model: Path) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    example = NETWORKS[name]()
    is_dynamo = exporter == "dynamo"
    network = example.without_selection if is_dynamo else None
    with (
        torch.no_grad(),
        model.with_name("export.log").open("w") as log,
        contextlib.redirect_stdout(log),
        contextlib.redirect_stderr(log),
    ):
        torch.onnx.export(
            (network or example.network).eval(),
            (example.input,),
            model,
            input_names=["input"],
            opset_version=None if is_dynamo else 17,
            dynamo=is_dynamo,
        )
    return {"input": example.input.numpy()}


def download_text_model(variant: str, model: Path) -> dict[str, np.ndarray]:
    shutil.copyfile(hf_hub_download(TEXT_MODEL, TEXT_FILES[variant]), model)
    if variant == "fused":  # with operators from onnxruntime's own domain
        optimizer.optimize_model(str(model), opt_level=1).save_model_to_file(str(model))
    tokenizer = transformers.AutoTokenizer.from_pretrained(TEXT_MODEL)
    tokens = tokenizer(SENTENCES, padding=True, return_token_type_ids=True)
    return {name: np.array(values, np.int64) for name, values in tokens.items()}


def make_case(name: str, variant: str, cache: Path) -> Path:
    """Does nothing if the cache holds the whole case."""
    case = cache / f"{name}-{variant}"
    data, model = case / "test_data_set_0", case / "model.onnx"
    if data.exists():
        return case
    unfinished = case / "unfinished"
    unfinished.mkdir(parents=True, exist_ok=True)
    if name in NETWORKS:
        inputs = export_network(name, variant, model)
    else:
        inputs = download_text_model(variant, model)

    session = open_session(model)
    names = [output.name for output in session.get_outputs()]
    outputs = dict(zip(names, session.run(None, inputs), strict=True))
    if any(values.size == 0 for values in outputs.values()):
        raise ValueError("an output is empty, so there would be nothing to compare")
    for kind, tensors in ("input", inputs), ("output", outputs):
        for index, (tensor_name, values) in enumerate(tensors.items()):
            tensor = onnx.numpy_helper.from_array(values, tensor_name)
            onnx.save_tensor(tensor, unfinished / f"{kind}_{index}.pb")
    unfinished.rename(data)
    return case
