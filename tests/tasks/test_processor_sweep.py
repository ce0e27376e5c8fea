"""Every image processor of transformers, against transformers itself.

Each is tried with its defaults, in each form of its files, and with other values for its keys. The
reference is the Pillow backend, where a class has one.
"""

import importlib.util
import json
import random
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support import paths
from support.pixels import noise, record_inputs, sink_model

pytestmark = pytest.mark.full

# For a class's own sizes, and for the small ones of the variants.
SHAPES = [(333, 200), (500, 901), (64, 64), (1601, 1190), (700, 90)]
SMALL_SHAPES = [(97, 61), (45, 130), (56, 56), (21, 17), (301, 203), (230, 26), (64, 48)]

# In grey levels. PyTorch's sums in floats differ in their last bits. On bytes, its bilinear filter
# depends on the instruction set, and a float that is half way between two levels may go either way.
EXACT, FLOATS, LEVEL = 0.002, 0.05, 1.002

SIZES = [
    48,
    [40, 56],
    {"height": 40, "width": 56},
    {"height": 64, "width": 64},
    {"shortest_edge": 48},
    {"shortest_edge": 390},
    {"shortest_edge": 48, "longest_edge": 80},
    {"shortest_edge": 64, "longest_edge": 64},
    {"longest_edge": 72},
    {"max_height": 49, "max_width": 75},
    {"min_pixels": 2000, "max_pixels": 9000},
]
# The values to try for each key. Every switch of a class is tried both ways too.
VALUES = {
    "size": SIZES,
    "crop_size": [32, 75, [24, 36], {"height": 37, "width": 30}, {"shortest_edge": 40}],
    "pad_size": [None, 4, 96, {"height": 88, "width": 104}, {"height": 40, "width": 90}],
    "resample": [None, 0, 1, 2, 3, 4, 5],
    "rescale_factor": [1 / 127.5, 0.01],
    "image_mean": [0.3, [0.1, 0.6, 0.35]],
    "image_std": [0.7, [0.2, 0.5, 0.9]],
    "crop_pct": [None, 0.7, 0.95, 1.0, 1.2],
    "size_divisor": [None, 1, 7, 16],
    "ensure_multiple_of": [1, 6, 14],
    "patch_size": [10, {"height": 14, "width": 14}, {"height": 8, "width": 12}],
    "spatial_factor": [4, 14],
    "min_pixels": [900, 4000],
    "max_pixels": [5000, 20000],
    "min_size": [1, 30],
    "max_image_size": [980],
    "min_image_size": [20, 400],
    "resize_short": [None, 41, 70],
    "limit_side_len": [70, 150],
    "limit_type": ["max", "min", "resize_long"],
    "max_side_limit": [None, 110],
    "max_image_width": [100, 300],
}
# Keys of older files, which a class may read although it does not declare them.
OLD_KEYS = [
    {"size": 48, "max_size": 70},
    {"size": None, "max_size": 900},
    {"pad_and_return_pixel_mask": False, "pad_size": 96},
    {"use_square_size": True},
    {"image_size": 36},
    {"rescale": False},
    {"pad_size": 6},
    {"do_flip_channels": True, "reduce_labels": True, "size_divisibility": 8},
]
MIXTURES = 30
RANDOM_SHAPES = 60
# The keys that an implemented class may refuse, at some of their values.
PAGE_KEYS = {"do_resize", "do_thumbnail", "do_pad"}
REFUSED_KEYS = {
    # These make several images of one.
    "Aria": {"split_image"},
    "Eomt": {"do_split_image"},
    "Gemma3": {"do_pan_and_scan"},
    "GotOcr2": {"crop_to_patches"},
    "Ovis2": {"crop_to_patches"},
    # These leave out a step that another needs, or ask for a second crop, padding or stride.
    "CHMv2": {"size_divisor"},
    "DeiT": {"pad_size"},
    "Donut": PAGE_KEYS | {"resample", "crop_size"},
    "Nougat": PAGE_KEYS,
    "Perceiver": {"crop_size", "do_resize"},
    "PI0": {"pad_size"},
    "Pixtral": {"patch_size"},
    "PoolFormer": {"pad_size"},
    "PPFormulaNet": PAGE_KEYS,
    "PPOCRV5ServerRec": {"do_resize", "do_pad", "pad_size"},
    "PPOCRV6SmallRec": {"do_resize", "pad_size", "resample"},
    "Sam": {"pad_size"},
    # These ask for Lanczos without antialiasing, or for OWLv2's filter in another form.
    "DepthPro": {"resample"},
    "Owlv2": {"resample", "do_rescale", "rescale"},
    "PPDocLayoutV4": {"resample"},
    "RfDetr": {"resample"},
}
# Their one tensor has the axes of an image, but is a row of patches.
PATCH_ROWS = {"MiniCPMOcrImageProcessor", "MiniCPMV4_6ImageProcessor"}
# Their tensor is plain only with these keys.
NEEDED_KEYS = {"ImageGPTImageProcessor": {"do_color_quantize": False}}


def list_classes():
    """Read from the sources, as importing transformers would slow down every run of the tests."""
    spec = importlib.util.find_spec("transformers")
    sources = Path(spec.origin).parent.glob("models/*/image_processing_*.py") if spec else []
    pattern = re.compile(r"^class (\w+ImageProcessor)\(", re.MULTILINE)
    names = {name for source in sources for name in pattern.findall(source.read_text())}
    # timm's wrapper is swept with timm.
    return sorted(names - {"TimmWrapperImageProcessor"})


CLASSES = list_classes()
PAGE = paths.ROOT / "docs/preprocessing.md"


def documented_classes():
    listed = PAGE.read_text().split("These classes match:")[1].split(".")[0]
    return set(re.findall(r"\w+", listed)) - {"and"}


def save_images(folder, shapes):
    """Noise, which hides no difference. Every other one is a page, with a light margin."""
    images = []
    for index, (width, height) in enumerate(shapes):
        levels = noise(width, height, seed=index)
        if index % 2:
            ink = np.s_[height // 7 : height - height // 5, width // 9 : width - width // 4]
            page = 240 + levels // 16
            page[ink] = levels[ink]
            levels = page
        images.append(folder / f"{width}x{height}.png")
        Image.fromarray(levels).save(images[-1], compress_level=0)
    return images


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return save_images(tmp_path_factory.mktemp("images"), SHAPES)


@pytest.fixture(scope="module")
def small_images(tmp_path_factory):
    return save_images(tmp_path_factory.mktemp("small"), SMALL_SHAPES)


@pytest.fixture(scope="module")
def random_images(tmp_path_factory):
    """For the rounding of sizes, which only some shapes put to the test."""
    sides = np.random.default_rng(0).integers(15, 260, (RANDOM_SHAPES, 2)).tolist()
    return save_images(tmp_path_factory.mktemp("random"), sorted(set(map(tuple, sides))))


def write_files(folder, files):
    for old in folder.glob("*.json"):
        old.unlink()
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))


def load_reference(folder):
    import transformers

    transformers.logging.set_verbosity_error()
    return transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")


def plain_tensor(processor, image):
    """The processor's one image tensor, or None if it gives anything else or fails."""
    options = {"apply_ocr": False} if hasattr(processor, "apply_ocr") else {}
    try:
        outputs = processor(Image.open(image), return_tensors="pt", **options)
    except Exception:  # each class has its own way to turn down keys and images
        return None
    values = outputs.values() if isinstance(outputs, Mapping) else [outputs]
    tensors = [value for value in values if getattr(value, "ndim", 0) >= 4]
    if len(tensors) != 1 or tensors[0].ndim != 4 or tensors[0].shape[:2] != (1, 3):
        return None
    return tensors[0][0].double().numpy() if tensors[0].numel() else None


def load_class(name, folder):
    keys = {"image_processor_type": name} | NEEDED_KEYS.get(name, {})
    write_files(folder, {"preprocessor_config.json": keys})
    return keys, load_reference(folder)


def is_plain(name, processor, images):
    return name not in PATCH_ROWS and all(plain_tensor(processor, i) is not None for i in images)


def tolerance(settings):
    rounds_floats = settings["filter"] in ("linear-float", "cubic")
    if settings.get("resize-arithmetic") == "torch" or rounds_floats:
        return LEVEL
    is_float = settings.get("resize-arithmetic") == "float" or settings["channels"] == "gray-rgb"
    return FLOATS if is_float else EXACT


def one_level(settings):
    """How far apart two neighbouring grey levels are in each channel of the tensor."""
    top, _, bottom = settings["scale"].partition("/")
    deviations = np.array(settings["std"].split(","), float).reshape(-1, 1, 1)
    return float(top) / float(bottom or 1) / deviations


def compare(sennet, folder, images):
    """Returns "match", "refused", or "invalid" where transformers gives no plain tensor."""
    try:
        processor = load_reference(folder)
    except (ValueError, TypeError, KeyError, AttributeError):
        return "invalid"
    wanted = {image: plain_tensor(processor, image) for image in images}
    wanted = {image: tensor for image, tensor in wanted.items() if tensor is not None}
    described = {file.name: file.read_text()[:2000] for file in folder.glob("*.json")}
    model, recipe = folder / "model.onnx", folder / "saved"
    result = sennet("info", model, "--save-recipe", recipe, "--overwrite", status=None)
    if result.status != 0:
        key = re.search(r'implement (\w+)ImageProcessor with the key "(\w+)"', result.stderr)
        is_expected = key and key[2] in REFUSED_KEYS.get(key[1], ())
        assert is_expected or not wanted, f"{result.stderr}{described}"
        return "refused" if wanted else "invalid"
    if not wanted:
        return "invalid"
    settings = json.loads(recipe.read_text())
    result, tensors = record_inputs(sennet, model, list(wanted))
    assert "assumed" not in result.stderr, described
    for (image, want), got in zip(wanted.items(), tensors, strict=True):
        assert got.shape == want.shape, (image.name, described)
        levels = np.abs((got - want) / one_level(settings)).max()
        assert levels <= tolerance(settings), (image.name, levels, described)
    # The settings say it all: they give the same tensor with no file beside the model.
    image = next(iter(wanted))
    _, (again,) = record_inputs(sennet, folder / "alone/model.onnx", [image], "--recipe", recipe)
    np.testing.assert_array_equal(again, tensors[0], err_msg=str(described))
    return "match"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "alone").mkdir()
    (tmp_path / "alone/config.json").write_text("{}")
    sink_model(tmp_path / "alone/model.onnx")
    sink_model(tmp_path / "model.onnx")
    return tmp_path


def other_forms(name, keys, processor, folder):
    from transformers.models.auto.image_processing_auto import IMAGE_PROCESSOR_MAPPING_NAMES

    processor.save_pretrained(folder)
    saved = json.loads((folder / "preprocessor_config.json").read_text())
    unnamed = NEEDED_KEYS.get(name, {})
    old_name = {"feature_extractor_type": name.replace("ImageProcessor", "FeatureExtractor")}
    yield {"preprocessor_config.json": saved}
    yield {"preprocessor_config.json": keys | {"image_processor_type": name + "Fast"}}
    yield {"preprocessor_config.json": unnamed | old_name}
    yield {
        "processor_config.json": {"image_processor": saved},
        "preprocessor_config.json": {"image_processor_type": "DeiTImageProcessor", "size": 8},
    }
    for model_type, classes in IMAGE_PROCESSOR_MAPPING_NAMES.items():
        if name in classes.values():
            yield {"preprocessor_config.json": unnamed, "config.json": {"model_type": model_type}}


def small_keys(processor, declared):
    """The class's own forms of its sizes, at about a tenth of the usual ones."""
    keys = {"limit_side_len": 96, "resize_short": 52, "min_pixels": 1024, "max_pixels": 8192}
    keys |= {"max_image_size": 490}
    keys = {key: value for key, value in keys.items() if key in declared}
    small = {"height": 48, "width": 40, "shortest_edge": 48, "longest_edge": 72}
    small |= {"max_height": 56, "max_width": 56, "min_pixels": 1024, "max_pixels": 8192}
    for key, change in (("size", 0), ("crop_size", -8), ("pad_size", 0)):
        sides = dict(getattr(processor, key, None) or {})
        if sides:
            keys[key] = {side: small[side] + change for side in sides}
    own = dict(getattr(processor, "size", None) or {})
    if "width" in own and own["width"] == own["height"]:
        keys["size"] = {"height": 48, "width": 48}
    if "pad_size" in keys:
        is_line = "max_image_width" in declared
        keys["pad_size"] = {"height": 48 if is_line else 72, "width": 72}
    if "Perceiver" in type(processor).__name__:
        keys["crop_size"] = {"height": 56, "width": 60}
    return keys


def variants(name, processor):
    """Each key alone at each of its values, and then seeded mixtures."""
    is_declared = type(processor).__mro__[1].__name__ != "BaseImageProcessor"
    declared = set(processor.valid_kwargs.__annotations__ if is_declared else vars(processor))
    switches = {key for key in declared if isinstance(getattr(processor, key, None), bool)}
    switches |= {key for key in declared if key.startswith("do_")}
    values = {key: VALUES[key] for key in sorted(declared & VALUES.keys())}
    values |= {key: [True, False, None] for key in sorted(switches)}
    base = small_keys(processor, declared)
    yield base
    for key, options in values.items():
        yield from (base | {key: value} for value in options)
    yield from (base | keys for keys in OLD_KEYS)
    chooser = random.Random(name)
    for _ in range(MIXTURES):
        yield base | {key: chooser.choice(values[key]) for key in chooser.sample([*values], 5)}


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_matches_or_is_refused(sennet, folder, images, small_images, random_images, name):
    """With -rP, pytest shows how many variants of each class came to what."""
    keys, processor = load_class(name, folder)
    is_documented = name.removesuffix("ImageProcessor") in documented_classes()
    assert is_documented == is_plain(name, processor, images)
    if not is_documented:
        assert name in sennet(folder / "model.onnx", images[0], status=2).stderr
        return
    assert compare(sennet, folder, images) == "match"
    for files in list(other_forms(name, keys, processor, folder)):
        write_files(folder, files)
        assert compare(sennet, folder, small_images[:1]) == "match", files

    base, *others = variants(name, processor)
    write_files(folder, {"preprocessor_config.json": keys | base})
    assert compare(sennet, folder, small_images + random_images) == "match"
    outcomes = Counter()
    for variant in others:
        write_files(folder, {"preprocessor_config.json": keys | variant})
        outcomes[compare(sennet, folder, small_images)] += 1
    print(name, dict(outcomes))


def test_the_docs_count_the_classes():
    matching = len(documented_classes())
    assert {f"{name}ImageProcessor" for name in documented_classes()} <= set(CLASSES)
    row = f"| {len(CLASSES)} | {matching} | {len(CLASSES) - matching} | 0 |"
    assert row in PAGE.read_text()
