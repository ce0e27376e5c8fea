"""How many pictures a predictor puts into one run of the model."""

import pytest

from support.models import make_model, node, save_model
from support.paths import BUILD
from support.program import Program

LAST_NODES = {
    "plain": node("Flatten", "means", "y"),
    "noisy": node("RandomNormalLike", "means", "y"),
    "for one": node("Reshape", "means one_row", "y"),
}


@pytest.mark.parametrize(
    ("declared", "last", "wanted", "before", "after"),
    [
        ("n", "plain", 0, 1, 1),
        ("n", "plain", 5, 5, 5),
        (1, "plain", 5, 1, 1),
        (4, "plain", 0, 4, 4),
        ("n", "noisy", 5, 1, 1),
        ("n", "for one", 5, 5, 1),
    ],
)
def test_the_batch_is_what_the_model_allows(tmp_path, declared, last, wanted, before, after):
    nodes = [node("ReduceMean", "x", "means", axes=[2, 3], keepdims=0), LAST_NODES[last]]
    model = make_model(nodes, {"x": [declared, 3, 8, 8]}, {"y": [declared, 3]}, {"one_row": [1, 3]})
    batch_size = Program(BUILD / "tests" / "api" / "batch_size")
    printed = batch_size(save_model(model, tmp_path / "model.onnx"), wanted).stdout
    assert printed.split() == [str(before), str(after)]
