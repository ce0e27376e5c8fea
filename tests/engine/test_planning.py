"""Graphs that are hard on the planner itself."""

import numpy as np

from support.models import make_model, node, run_sennet


def test_a_concat_of_thousands_is_planned_in_linear_memory(sennet, tmp_path):
    """As when an unrolled recurrence stacks its states."""
    names = [f"state{index}" for index in range(8001)]
    nodes = [node("Neg", names[index], name) for index, name in enumerate(names[1:])]
    nodes.append(node("Concat", names[1:], "y", axis=0))
    x = np.float32([[1, -2, 3, 4]])
    model = make_model(nodes, {"state0": x}, {"y": [8000, 4]})
    outputs = run_sennet(sennet, model, {"state0": x}, tmp_path, "--max-memory", "200M")
    np.testing.assert_array_equal(outputs["y"], np.tile(np.vstack([-x, x]), (4000, 1)))


def test_a_split_into_thousands_is_planned_in_linear_memory(sennet, tmp_path):
    """As when an unrolled recurrence joins each of its inputs to something else."""
    parts = [f"part{index}" for index in range(8000)]
    nodes = [node("Split", "x", parts, axis=0)]
    nodes += [node("Concat", [part, part], f"{part}_twice", axis=1) for part in parts]
    nodes.append(node("Concat", [f"{part}_twice" for part in parts], "y", axis=0))
    x = np.arange(8000, dtype=np.float32).reshape(-1, 1)
    model = make_model(nodes, {"x": x}, {"y": [8000, 2]})
    outputs = run_sennet(sennet, model, {"x": x}, tmp_path, "--max-memory", "200M")
    np.testing.assert_array_equal(outputs["y"], np.hstack([x, x]))
