"""`sennet quantize` beside NNCF: how often each agrees with float, and what it gains and takes."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np

from benchmark.models import PHOTOS, PRETRAINED, Model
from benchmark.photos import quantize_with_nncf, split_photos
from benchmark.report import MEAN, Cell, Table, Target
from benchmark.setup import Setup, say
from benchmark.timing import race, run, time_command_ms

OURS, THEIRS = "agreement, %", "NNCF's, %"
SIZE, VERSUS_FLOAT = "size ÷ float32", "time ÷ sennet's float32"
VERSUS_PEER, VERSUS_NNCF = "time ÷ onnxruntime's float32", "quantizing ÷ NNCF"
# NNCF gets its photos from Pillow, which ignores colour profiles.
SETTINGS = ["--preset", "imagenet", "--color-profile", "ignore"]


def top_classes(setup: Setup, model: Path, photos: list[Path], *more: str) -> np.ndarray:
    logits = setup.scratch / "logits.npy"
    options = [*SETTINGS, "--task", "raw", "-o", logits, "--overwrite", *more]
    run([setup.sennet, "run", model, *photos, *options])
    return np.asarray(np.load(logits).argmax(axis=1))


def measure_model(setup: Setup, name: str, original: Model) -> dict[str, Cell]:
    calibration, others = split_photos()
    ours, theirs = (setup.scratch / f"{name}-{maker}.onnx" for maker in ("sennet", "nncf"))
    command = [setup.sennet, "quantize", original.path, *calibration, *SETTINGS, "-o", ours]
    seconds = time_command_ms(command) / 1000
    nncf_seconds = quantize_with_nncf(original.path, theirs)
    wanted = top_classes(setup, original.path, others)
    commands = {
        "int8": setup.loaded("sennet", Model(ours, setup.scratch), 1, "int8"),
        "float32": setup.loaded("sennet", original, 1),
        "onnxruntime": setup.loaded("onnxruntime", original, 1),
    }
    samples = race(commands, setup.seconds)
    say(f"{name}: quantized in {seconds:.1f} s, and by NNCF in {nncf_seconds:.1f} s")
    return {
        "model": name,
        OURS: 100 * float(np.mean(top_classes(setup, ours, others) == wanted)),
        THEIRS: 100 * float(np.mean(top_classes(setup, theirs, others) == wanted)),
        SIZE: ours.stat().st_size / original.path.stat().st_size,
        VERSUS_FLOAT: samples.ratio("int8", "float32"),
        VERSUS_PEER: samples.ratio("int8", "onnxruntime"),
        "quantizing, s": seconds,
        VERSUS_NNCF: seconds / nncf_seconds,
    }


def measure(setup: Setup) -> Iterator[Table]:
    if not PHOTOS.exists():
        say(f"quantize: left out, as it needs {PHOTOS}")
        return
    models = setup.models(setup.choose(PRETRAINED))
    if not models:
        return
    has_vnni = setup.has_cpu_flag("avx512_vnni", "avx_vnni", "asimddp")
    table = Table(
        f"Quantizing, and the result on 1 thread {'with' if has_vnni else 'without'} VNNI"
    )
    table.rows = [measure_model(setup, name, model) for name, model in models.items()]
    ours, theirs = ([float(row[column]) for row in table.rows] for column in (OURS, THEIRS))
    table.add_means()
    table.rows[-1] |= {
        "model": f"mean, or {MEAN} of ratios",
        OURS: mean(ours),
        THEIRS: mean(theirs),
    }
    table.targets += [
        Target(
            "top-1 agreement in %, mean, beside NNCF's", mean(ours), mean(theirs), at_least=True
        ),
        Target("top-1 agreement in %, worst", min(ours), 95, at_least=True),
    ]
    table.judge(SIZE, "quantized size ÷ float32", None, 0.35)
    table.judge(VERSUS_PEER, f"quantized {VERSUS_PEER}", 0.38 if has_vnni else 0.6, None)
    table.judge(VERSUS_NNCF, f"time of {VERSUS_NNCF}", None, 1)
    yield table
