"""Exports Hugging Face models to ONNX beside their side files, with their pipelines' answers.

Run as a program it fills a folder ahead of the tests: transformers_models.py FOLDER PHOTOS
"""

import json
import shutil
import sys
from pathlib import Path

MODELS = {
    "microsoft/resnet-50": "image-classification",
    "google/vit-base-patch16-224": "image-classification",
    "facebook/detr-resnet-50": "object-detection",
}


def photos_in(folder):
    return sorted(path for path in folder.iterdir() if path.suffix in (".jpg", ".png"))


def export(model, task, path):
    """Names and dynamic axes are those that Optimum gives."""
    import torch

    outputs = ["logits", "pred_boxes"] if task == "object-detection" else ["logits"]

    class Plain(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, pixel_values):
            result = self.model(pixel_values=pixel_values)
            return tuple(result[name] for name in outputs)

    axes = {name: {0: "batch_size"} for name in outputs}
    axes["pixel_values"] = {0: "batch_size", 1: "num_channels", 2: "height", 3: "width"}
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        Plain().eval(),
        (torch.zeros(1, 3, 224, 224),),
        path,
        input_names=["pixel_values"],
        output_names=outputs,
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )


def prepare(name, folder, photos):
    """The model's path, and the pipeline's answer for each photo's name. Both are kept."""
    home = folder / name.replace("/", "--")
    path, answers = home / "onnx/model.onnx", home / "answers.json"
    if not answers.exists():
        from huggingface_hub import hf_hub_download
        from transformers import AutoImageProcessor, pipeline

        # sennet resizes as Pillow does. The torchvision backend differs by a grey level in places,
        # which moves DETR's doubtful scores by up to 0.02.
        processor = AutoImageProcessor.from_pretrained(name, backend="pil")
        predict = pipeline(MODELS[name], model=name, image_processor=processor, device="cpu")
        if not path.exists():
            export(predict.model, MODELS[name], path)
        for side_file in ("config.json", "preprocessor_config.json"):
            shutil.copyfile(hf_hub_download(name, side_file), home / side_file)
        found = {photo.name: predict(str(photo)) for photo in photos_in(photos)}
        answers.write_text(json.dumps(found))
    return path, json.loads(answers.read_text())


if __name__ == "__main__":
    for wanted in MODELS:
        prepare(wanted, Path(sys.argv[1]), Path(sys.argv[2]))
