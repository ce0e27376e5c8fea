"""Warm latency of pretrained classifiers on a photo.

Their ReLUs leave far more zeros than those of the twelve seeded models, and sennet skips some.
"""

from collections.abc import Iterator

import numpy as np

from benchmark.models import PHOTOS, PRETRAINED
from benchmark.photos import photo_tensor, split_photos
from benchmark.report import Table, name_threads
from benchmark.sections.latency import measure_model
from benchmark.setup import Setup, say


def measure(setup: Setup) -> Iterator[Table]:
    if not PHOTOS.exists():
        say(f"trained: left out, as it needs {PHOTOS}")
        return
    models = setup.models(setup.choose(PRETRAINED))
    photo = setup.scratch / "photo.npz"
    np.savez(photo, images=photo_tensor(split_photos()[0][0]))
    for model in models.values():
        model.inputs = photo
    for threads in setup.thread_counts if models else []:
        table = Table(f"Trained weights on a photo, {name_threads(threads)}, all in float32")
        table.rows = [measure_model(setup, name, model, threads) for name, model in models.items()]
        table.add_means()
        yield table
