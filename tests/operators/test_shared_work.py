"""Operators that share their work among threads, on seeded shapes large enough for that."""

import numpy as np
import pytest

from support.layers import Layer, ints, reals
from support.models import make_model, node, run_sennet, save_model, write_case


def floats(random, *shape):
    return random.standard_normal(shape).astype(np.float32)


def some_shape(random, rank=3):
    """Of about 150,000 elements, with a short axis and no round number."""
    shape = [int(random.integers(2, 6)), *random.integers(7, 60, rank - 2).tolist()]
    return random.permutation([*shape, 150_000 // int(np.prod(shape)) | 1]).tolist()


def with_ties(random, shape, dtype=np.float32):
    return random.integers(-40, 40, shape).astype(dtype)


def gather(random):
    shape, axis = some_shape(random), int(random.integers(3))
    indices = random.integers(-shape[axis], shape[axis], (2, shape[axis]))
    return Layer("Gather", floats(random, *shape), indices, axis=axis)


def element_indices(random):
    shape, axis = some_shape(random), int(random.integers(3))
    indices = random.integers(-shape[axis], shape[axis], [size - 1 for size in shape])
    return floats(random, *shape), indices.astype(random.choice(["int32", "int64"])), axis


def gather_elements(random):
    data, indices, axis = element_indices(random)
    return Layer("GatherElements", data, indices, axis=axis)


def scatter_elements(random):
    data, indices, axis = element_indices(random)
    updates, reduction = floats(random, *indices.shape), random.choice(["none", "max"])
    return Layer("ScatterElements", data, indices, updates, axis=axis, reduction=str(reduction))


def expanded_indices(random):
    """As exporters write the choice of whole rows."""
    indices = np.broadcast_to(random.integers(-90, 90, (70, 1, 1)), (70, 40, 49)).copy()
    indices[5, 2, 7] += 1
    data = floats(random, 91, 40, 49)
    if random.integers(2):
        return Layer("GatherElements", data, indices)
    return Layer("ScatterElements", data, indices, floats(random, *indices.shape))


def gather_nd(random):
    indices = random.integers(-30, 30, (3, 20_001, 2))
    data = floats(random, 3, 30, 30, random.integers(1, 6))
    return Layer("GatherND", data, indices, batch_dims=1)


def scatter_nd(random):
    length = random.choice([1, 5, 333])
    rows = 100_000 // length
    indices = random.permutation(rows)[: rows // 2, None]
    updates = floats(random, rows // 2, length)
    return Layer("ScatterND", floats(random, rows, length), indices, updates)


def top_k(random):
    shape, axis = some_shape(random), int(random.integers(3))
    x = with_ties(random, shape, random.choice(["float32", "float64", "int64"]))
    k = ints([random.integers(1, shape[axis] + 1)])
    return Layer("TopK", x, k, outputs=2, axis=axis, largest=int(random.integers(2)))


def top_k_of_a_long_lane(random):
    return Layer("TopK", floats(random, 3, 20_000), ints([random.integers(17, 900)]), outputs=2)


def arg_max(random):
    axis, last = random.integers(3), random.integers(2)
    x = with_ties(random, some_shape(random), random.choice(["float32", "int32"]))
    operator = str(random.choice(["ArgMax", "ArgMin"]))
    return Layer(operator, x, axis=int(axis), select_last_index=int(last))


def reduce(random):
    axes = ints(random.permutation(4)[: random.integers(1, 4)])
    operator = str(random.choice(["ReduceL2", "ReduceMin", "ReduceL1"]))
    return Layer(operator, with_ties(random, some_shape(random, 4)), axes)


def non_zero(random):
    mask = random.random(some_shape(random)) < random.choice([0.0002, 0.5])
    return Layer("NonZero", mask.astype(random.choice(["bool", "float32"])))


def where(random):
    a, b, c = some_shape(random)
    condition = random.random((a, 1, c)) < 0.5
    return Layer("Where", condition, floats(random, a, b, c), floats(random, b, 1))


def comparison(random):
    a, b, c = some_shape(random)
    operator = str(random.choice(["Less", "Equal", "GreaterOrEqual"]))
    return Layer(operator, with_ties(random, (a, b, c)), with_ties(random, (a, 1, c)))


def sum_of_three(random):
    a, b, c = some_shape(random)
    return Layer("Sum", *(random.random(shape) for shape in [(a, b, c), (b, 1), (c,)]))


def one_input(random):
    return Layer(str(random.choice(["Sin", "Floor", "Elu"])), floats(random, *some_shape(random)))


def cast(random):
    return Layer("Cast", 50 * floats(random, *some_shape(random)), to=7)


def pad(random):
    x, mode = floats(random, 2, 131, 150, 4), random.choice(["reflect", "edge", "wrap"])
    return Layer("Pad", x, random.integers(0, 2, 8), mode=str(mode))


def transpose(random):
    x = with_ties(random, some_shape(random, 4), random.choice(["float32", "int8", "int64"]))
    return Layer("Transpose", x, perm=random.permutation(4).tolist())


def tile(random):
    return Layer("Tile", floats(random, 37, 1, 41), ints([2, random.integers(30, 200), 1]))


def grid_sample(random):
    x = floats(random, 2, random.choice([1, 3, 37]), 19, 23)
    grid = np.float32(random.uniform(-1.2, 1.2, (2, 61, 43, 2)))
    mode, padding = [("linear", "zeros"), ("cubic", "zeros"), ("nearest", "border")][
        random.integers(3)
    ]
    return Layer("GridSample", x, grid, mode=mode, padding_mode=padding)


def roi_align(random):
    corners = random.uniform(-5, 50, (70, 2))
    boxes = reals(np.hstack([corners, corners + random.uniform(1, 70, (70, 2))]))
    return Layer(
        "RoiAlign",
        floats(random, 2, 21, 55, 64),
        boxes,
        random.integers(0, 2, 70),
        opset=16,
        output_height=9,
        output_width=8,
        sampling_ratio=int(random.integers(3)),
    )


def suppression(random):
    """Classes are kept apart by shifting their boxes, as torchvision does, and as lists."""
    corners = random.integers(0, 60, (1, 4000, 2)) + 90 * random.integers(0, 25, (1, 4000, 1))
    boxes = reals(np.concatenate([corners, corners + random.integers(5, 31, (1, 4000, 2))], 2))
    scores = reals([[random.permutation(4000) for _ in range(random.choice([1, 5]))]])
    limit = ints([random.choice([20, 300, 10**9])])
    return Layer("NonMaxSuppression", boxes, scores, limit, reals([0.31]), reals([100]))


MAKERS = [
    *(gather, gather_elements, scatter_elements, gather_nd, scatter_nd, top_k),
    *(top_k_of_a_long_lane, arg_max, reduce, non_zero, where, comparison, sum_of_three),
    *(one_input, cast, pad, transpose, tile, grid_sample, roi_align, suppression),
    expanded_indices,
]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("make", MAKERS)
def test_any_thread_count_gives_onnxruntimes_result(sennet, tmp_path, make, seed):
    layer = make(np.random.default_rng(seed))
    layer.check(sennet, tmp_path)
    alone, shared = (
        run_sennet(sennet, layer.model, layer.feeds, tmp_path, "--threads", count)
        for count in (1, 3)
    )
    assert all(alone[name].tobytes() == shared[name].tobytes() for name in alone)


def test_shared_work_keeps_denormals(sennet, tmp_path):
    x = np.full(200_000, 1e-42, np.float32)
    model = make_model([node("Greater", "x zero", "y")], {"x": x}, "y", {"zero": reals(0)})
    assert run_sennet(sennet, model, {"x": x}, tmp_path, "--threads", 3)["y"].all()


@pytest.mark.parametrize("threads", [1, 3])
def test_the_first_bad_index_is_the_one_reported(sennet, tmp_path, threads):
    indices = np.zeros(200_000, np.int64)
    indices[[90_000, 190_000]] = 71, 72
    model = make_model([node("Gather", "x at", "y")], {"x": [5]}, "y", {"at": indices})
    path = save_model(model, tmp_path / "model.onnx")
    result = sennet("run", path, "--fill", "zeros", "--threads", threads, status=3)
    assert "index 71 is out of range" in result.stderr


@pytest.mark.parametrize("threads", [1, 3])
def test_shapes_that_depend_on_data_give_onnxruntimes_result(sennet, tmp_path, threads):
    """Every node after the Compress is shaped only when it is reached."""
    random = np.random.default_rng(0)
    nodes = [
        node("Compress", "x keep", "a", axis=0),
        node("Cast", "a", "b", to=1),
        node("Sigmoid", "b", "c"),
        node("Transpose", "c", "d", perm=[0, 3, 1, 2]),
        node("Slice", "d starts ends axes steps", "e"),
        node("Concat", "d e d", "f", axis=2),
        node("Split", "f", "g h", axis=1),
        node("Pad", "g pads", "y"),
        node("ReduceMean", "h", "z", axes=[2]),
    ]
    feeds = {"x": floats(random, 9, 37, 41, 70), "keep": random.random(9) < 0.7}
    weights = {"starts": ints([30]), "ends": ints([2]), "axes": ints([2]), "steps": ints([-3])}
    weights["pads"] = ints([0, 1, 2, 0, 1, 0, 0, 3])
    case = write_case(tmp_path / "case", make_model(nodes, feeds, "y z", weights, opset=17), feeds)
    sennet("check", case, "--threads", threads, "--rtol", 1e-5, "--atol", 1e-6)
