"""A result does not depend on the threads, or on what else is in the batch."""

import numpy as np
import pytest

from support.models import assert_close, make_model, node, run_onnxruntime, run_sennet

RANDOM = np.random.default_rng(0)
PICTURES = RANDOM.standard_normal((3, 3, 58, 62)).astype(np.float32)


@pytest.fixture(scope="module")
def model():
    """Has a step of each tuned kernel, with enough work to be shared out."""
    same = {"pads": [1] * 4}
    nodes = [
        node("Conv", "x stem", "a", **same),
        node("MaxPool", "a", "b", kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", "b square", "c", **same),
        node("Conv", "c depthwise", "d", group=48, **same),
        node("Conv", "d pointwise", "e"),
        node("Add", "e b", "f"),
        node("Tanh", "f", "g"),
        node("Conv", "g square", "h", strides=[2, 2]),
        node("ConvTranspose", "h square", "i", strides=[2, 2]),
        node("Resize", ["i", "", "scales"], "j", mode="linear"),
        node("ReduceMean", "j", "mean", axes=[2, 3]),
        node("Reshape", "h heads", "k"),
        node("Transpose", "k", "q", perm=[0, 1, 3, 2]),
        node("MatMul", "q k", "scores"),
        node("Softmax", "scores", "shares"),
        node("MatMul", "shares q", "mixed"),
        node("LayerNormalization", "mixed gain", "normal"),
        node("MatMul", "normal dense", "tokens"),
        node("Reshape", "tokens words", "sentences"),
        node("Transpose", "sentences", "steps", perm=[1, 0, 2]),
        node("LSTM", "steps into again", "states", hidden_size=9, direction="bidirectional"),
        node("Transpose", "states", "recalled", perm=[2, 0, 1, 3]),
    ]
    shapes = {"stem": (48, 3, 3, 3), "square": (48, 48, 3, 3), "depthwise": (48, 1, 3, 3)}
    shapes |= {"pointwise": (48, 48, 1, 1), "gain": (24,), "dense": (24, 50)}
    shapes |= {"into": (2, 36, 50), "again": (2, 36, 9)}
    weights = {name: np.float32(RANDOM.normal(0, 0.1, shape)) for name, shape in shapes.items()}
    weights |= {"scales": np.float32([1, 1, 1.5, 1.5]), "heads": np.int64([0, 2, 24, -1])}
    weights |= {"words": np.int64([0, -1, 50])}
    return make_model(nodes, {"x": ["n", 3, 58, 62]}, "j mean tokens recalled", weights)


def assert_identical(got, want):
    for name in want:
        np.testing.assert_array_equal(got[name].view(np.uint32), want[name].view(np.uint32), name)


@pytest.mark.parametrize("threads", [2, 3])
def test_threads_change_no_bit(sennet, model, tmp_path, threads):
    alone, shared = (
        run_sennet(sennet, model, {"x": PICTURES}, tmp_path, "--threads", count)
        for count in (1, threads)
    )
    assert_identical(shared, alone)


def test_the_batch_changes_no_bit(sennet, model, tmp_path):
    together = run_sennet(sennet, model, {"x": PICTURES}, tmp_path)
    for index in range(len(PICTURES)):
        entry = slice(index, index + 1)
        alone = run_sennet(sennet, model, {"x": PICTURES[entry]}, tmp_path)
        assert_identical({name: value[entry] for name, value in together.items()}, alone)


@pytest.mark.parametrize("repeat", ["Expand", "Tile"])
@pytest.mark.parametrize(
    ("nodes", "shape", "repeated", "last_repeats"),
    [
        (
            [node("Conv", "x w b", "sums"), node("Mul", "sums all", "y")],
            (256, 8, 8),
            (256, 1, 1),
            1,
        ),
        (
            [node("Conv", "x w b", "sums"), node("Add", "all sums", "y")],
            (256, 8, 8),
            (256, 1, 1),
            1,
        ),
        ([node("MatMul", "x all", "y")], (64, 256), (256, 256), 1),
        ([node("MatMul", "x all", "y")], (64, 512), (512, 512), 1),  # too large to fold
        ([node("MatMul", "x all", "y")], (64, 512), (512, 1), 300),  # and repeated within an entry
        (
            [
                node("MatMul", "x all", "scores"),
                node("Softmax", "scores", "shares"),
                node("MatMul", "shares x", "y"),
            ],
            (3, 20, 16),
            (3, 16, 20),
            1,
        ),
    ],
)
def test_a_constant_that_is_repeated_for_the_batch_changes_no_bit(
    sennet, tmp_path, nodes, shape, repeated, last_repeats, repeat
):
    random = np.random.default_rng(1)
    shapes = {"w": (256, 256, 1, 1), "b": (256,), "one": (1, *repeated)}
    weights = {name: np.float32(random.normal(0, 0.1, shape)) for name, shape in shapes.items()}
    weights["inner"] = np.ones(len(shape), np.int64)
    weights["inner"][-1] = last_repeats
    repeating = [
        node("Shape", "x", "batch", end=1),
        node("Concat", "batch inner", "counts", axis=0),
        node(repeat, "one counts", "all"),
    ]
    model = make_model(repeating + nodes, {"x": ["n", *shape]}, "y", weights)
    x = random.standard_normal((10, *shape), np.float32)
    together = run_sennet(sennet, model, {"x": x}, tmp_path)
    assert_close(together, run_onnxruntime(model, {"x": x}))
    assert_identical({"y": together["y"][9:]}, run_sennet(sennet, model, {"x": x[9:]}, tmp_path))
