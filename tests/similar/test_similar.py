"""`sennet similar`, against NumPy in doubles."""

import os

import numpy as np
import pytest

from support.models import make_model, node, save_model
from tasks.synthetic import write_photo


def cosines_of(vectors):
    units = vectors / np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
    return units @ units.T


def groups_of(vectors, least):
    is_near, groups, seen = cosines_of(vectors) >= least, [], set()
    for first in range(len(vectors)):
        group = [] if first in seen else [first]
        seen.add(first)
        for row in group:
            found = set(np.flatnonzero(is_near[row]).tolist()) - seen
            seen |= found
            group += found
        if len(group) > 1:
            groups.append([str(row) for row in sorted(group)])
    return groups


def with_copies(count, size, shared):
    random = np.random.default_rng(count)
    vectors = random.normal(size=(count, size)) + shared * random.normal(size=size)
    for copy, original in random.integers(0, count, (count // 4, 2)):
        vectors[copy] = vectors[original] + random.normal(0, random.uniform(0, 0.6), size)
    return (vectors * 10.0 ** random.uniform(-20, 20, (count, 1))).astype(np.float32)


@pytest.fixture
def similar(sennet, tmp_path):
    def run(vectors, *flags, status=0):
        np.save(tmp_path / "v.npy", vectors)
        return sennet("similar", tmp_path / "v.npy", "--format", "jsonl", *flags, status=status)

    return run


@pytest.mark.parametrize("flags", [("--threads", 3), ("--threads", 1, "--isa", "portable")])
@pytest.mark.parametrize(
    ("count", "size", "shared", "least"),
    [(901, 96, 0, 0.95), (700, 67, 1, 0.9), (515, 40, 2, 0.93), (300, 3, 0, 0.995), (9, 1, 0, 0.5)],
)
def test_groups_are_numpys(similar, count, size, shared, least, flags):
    vectors = with_copies(count, size, shared)
    wanted = groups_of(vectors, least)
    found = similar(vectors, "--duplicates", least, *flags).records()
    assert wanted
    assert [group["inputs"] for group in found] == wanted


def test_a_pair_is_judged_more_finely_than_a_float_can(similar):
    vectors = np.random.default_rng(1).normal(3, 1, (2, 384)).astype(np.float32)
    cosine = float(cosines_of(vectors)[0, 1])
    assert similar(vectors, "--duplicates", cosine - 1e-12).records() == [{"inputs": ["0", "1"]}]
    assert similar(vectors, "--duplicates", cosine + 1e-12).records() == []


def test_equal_rows_reach_a_cosine_of_one(similar):
    vectors = np.tile(with_copies(3, 50, 0), (400, 1))
    found = similar(vectors, "--duplicates", 1).records()
    assert [group["inputs"] for group in found] == [
        [str(row) for row in range(first, 1200, 3)] for first in range(3)
    ]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, np.int8])
def test_neighbours_are_numpys(similar, dtype):
    vectors = np.random.default_rng(2).normal(0, 30, (60, 20)).astype(dtype)
    cosines = cosines_of(vectors)[7]
    wanted = np.argsort(-cosines)[1:5]
    found = similar(np.asfortranarray(vectors), "--to", 7, "--top", 4).records()
    assert [record["input"] for record in found] == [str(row) for row in wanted]
    np.testing.assert_allclose([record["score"] for record in found], cosines[wanted], atol=1e-6)


def test_rows_without_a_direction_are_near_to_nothing(similar):
    vectors = np.array([[1, 2], [0, 0], [np.nan, 1], [0, 0], [np.inf, 1], [2, 4]], np.float32)
    done = similar(vectors, "--duplicates", 0)
    assert done.records() == [{"inputs": ["0", "5"]}]
    assert "left out: 4" in done.stderr
    assert similar(vectors, "--to", 0).records() == [{"input": "5", "score": 1}]
    assert "nothing is near" in similar(vectors, "--to", 1, status=4).stderr


def test_names_come_back_as_a_run_saved_them(sennet, tmp_path):
    twins = ["a.png", "line\nbreak.png", os.fsdecode(b"\xff\n.png")]
    (tmp_path / "in").mkdir()
    for name in twins:
        write_photo(tmp_path / "in" / name)
    write_photo(tmp_path / "in" / "other.png", seed=1)
    model = make_model([node("Flatten", ["x"], ["y"])], {"x": (1, 3, 8, 8)}, {"y": (1, 192)})
    save_model(model, tmp_path / "m.onnx")
    sennet("m.onnx", "in", "--task", "raw", "-o", "v.npy", cwd=tmp_path)
    found = sennet("similar", "v.npy", "--duplicates", 1, "--format", "jsonl", cwd=tmp_path)
    assert found.records() == [{"inputs": [f"in/{name}" for name in twins]}]
    for name in ("in/a.png", "a.png", "./in/a.png"):
        printed = sennet("similar", "v.npy", "--to", name, "--top", 1, cwd=tmp_path).stdout
        assert printed == " 1.0000  in/line\\nbreak.png\n"


def test_a_list_of_names_as_windows_saves_it(similar, tmp_path):
    (tmp_path / "v.files.txt").write_bytes(b"\xef\xbb\xbfa/1.jpg\r\nb/1.jpg\r\n\r\n")
    assert similar(np.ones((2, 2)), "--to", "a/1.jpg").records()[0]["input"] == "b/1.jpg"
    assert "may be" in similar(np.ones((2, 2)), "--to", "1.jpg", status=2).stderr
    assert "did you mean" in similar(np.ones((2, 2)), "--to", "a/1.jpeg", status=2).stderr
    assert "2 names for 3 rows" in similar(np.ones((3, 2)), "--to", "a/1.jpg", status=4).stderr


def test_what_cannot_be_searched_is_refused(similar):
    assert "not a row of numbers" in similar(np.ones(5), "--duplicates", 0.9, status=4).stderr
    assert "give either" in similar(np.ones((2, 2)), status=2).stderr
    assert "below 2" in similar(np.ones((2, 2)), "--to", 2, status=2).stderr
    assert similar(np.ones((0, 0)), "--duplicates", 0.9).records() == []
