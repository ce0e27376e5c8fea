"""facebook/sam-vit-base gives the masks that transformers gives."""

import pytest
from PIL import Image

from support import stages

pytestmark = pytest.mark.full

NAME = "facebook/sam-vit-base"
PROMPTS = {
    "dog.jpg": ([200, 400], [120, 130, 570, 430]),
    "bus.jpg": ([400, 400], [45, 395, 245, 905]),
    "chelsea.png": ([250, 150], [130, 85, 215, 150]),
}


def export(torch, model, forward, inputs, outputs, path):
    class Part(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, *arguments):
            return forward(*arguments)

    names = {"input_names": list(inputs), "output_names": outputs}
    torch.onnx.export(Part().eval(), tuple(inputs.values()), path, **names, dynamo=False)
    return path


def export_decoder(torch, model, path):
    """With Meta's ports: two points, whose labels say whether they are the corners of a box."""
    prompt_encoder = model.prompt_encoder

    def decode(embeddings, points, labels):
        sparse = prompt_encoder._embed_points(points[None], labels[None], pad=False)
        for corner in (2, 3):
            sparse = sparse + prompt_encoder.point_embed[corner].weight * (
                labels[..., None] == corner
            )
        dense = prompt_encoder.no_mask_embed.weight.reshape(1, -1, 1, 1).expand(1, -1, 64, 64)
        positions = model.get_image_wide_positional_embeddings()
        masks, scores = model.mask_decoder(embeddings, positions, sparse, dense, True)[:2]
        return scores[0], masks[0]

    inputs = {
        "image_embeddings": torch.zeros(1, 256, 64, 64),
        "point_coords": torch.zeros(1, 2, 2),
        "point_labels": torch.ones(1, 2),
    }
    return export(torch, model, decode, inputs, ["iou_predictions", "low_res_masks"], path)


def masks_of_transformers(torch, model, processor, photo, point, box):
    image = Image.open(photo).convert("RGB")
    fed = processor(image, input_points=[[point]], input_boxes=[[box]], return_tensors="pt")
    with torch.no_grad():
        embeddings = model.get_image_embeddings(fed["pixel_values"])
        for kind in ["input_points", "input_boxes"]:
            outputs = model(image_embeddings=embeddings, **{kind: fed[kind].float()})
            sizes = fed["original_sizes"], fed["reshaped_input_sizes"]
            (masks,) = processor.image_processor.post_process_masks(outputs.pred_masks, *sizes)
            yield masks[0, outputs.iou_scores.argmax()].numpy()


def overlaps(sennet, models, photo, prompts, wanted):
    point, box = (",".join(map(str, prompt)) for prompt in prompts)
    run = [models[0], photo, "--then", models[1], "--point", point, "--box", box]
    found = sennet(*run, "--format", "jsonl", timeout=900).json()["detections"]
    masks = [stages.decode_mask(each["mask"]) for each in found]
    return [
        (got & want).sum() / (got | want).sum() for got, want in zip(masks, wanted, strict=True)
    ]


def test_points_and_boxes_on_three_photos(sennet, shared, tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    model = transformers.SamModel.from_pretrained(NAME, attn_implementation="eager").eval()
    processor = transformers.SamProcessor.from_pretrained(NAME)
    pixels = {"pixel_values": torch.zeros(1, 3, 1024, 1024)}
    encode, outputs = model.get_image_embeddings, ["image_embeddings"]
    encoder = export(torch, model, encode, pixels, outputs, tmp_path / "encoder.onnx")
    models = encoder, export_decoder(torch, model, tmp_path / "decoder.onnx")
    for name, prompts in PROMPTS.items():
        photo = shared / "images" / name
        wanted = masks_of_transformers(torch, model, processor, photo, *prompts)
        assert min(overlaps(sennet, models, photo, prompts, wanted)) >= 0.97
