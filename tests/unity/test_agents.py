"""ML-Agents policies and --state: defaults, steps on stdin, memories and sampling."""

import json
import subprocess

import numpy as np
import pytest
from PIL import Image

from support.barracuda import Layer, nn_file
from support.models import (
    assert_close,
    make_model,
    node,
    read_tensor,
    run_onnxruntime,
    run_sennet,
    save_model,
)


@pytest.fixture
def policy(tmp_path):
    """Remembers the sum of its observations, and draws an action with them as logits."""
    nodes = [
        node("Unsqueeze", "obs_0", "seen", axes=[1]),
        node("Add", "recurrent_in seen", "recurrent_out"),
        node("Log", "action_masks", "allowed"),
        node("Add", "obs_0 allowed", "logits"),
        node("Multinomial", "logits", "discrete_actions", dtype=7),
        node("Identity", "sizes", "discrete_action_output_shape"),
    ]
    inputs = {"obs_0": ["batch", 3], "action_masks": ["batch", 3], "recurrent_in": ["batch", 1, 3]}
    outputs = {
        "version_number": [1],
        "discrete_action_output_shape": [1, 1],
        "discrete_actions": (np.int64, ["batch", 1]),
        "recurrent_out": [1, 1, 3],
    }
    weights = {"version_number": np.float32([3]), "sizes": np.float32([[3]])}
    return save_model(
        make_model(nodes, inputs, outputs, weights, opset=9), tmp_path / "policy.onnx"
    )


def steps(sennet, model, lines, *options, **how):
    text = "".join(json.dumps(line) + "\n" for line in lines)
    return sennet("run", model, "--steps", *options, stdin=text, **how).records()


def output(record, name):
    tensor = record["outputs"][name]
    return np.array(tensor["data"], tensor["type"]).reshape(tensor["shape"])


def memories(records):
    return [output(record, "recurrent_out")[:, 0, 0].tolist() for record in records]


def test_info_explains_the_constants(sennet, policy):
    report = sennet("info", policy, "--format", "json").json()
    assert report["policy"]["version_number"]["value"] == 3
    assert report["policy"]["discrete_action_output_shape"]["value"] == 3
    assert report["state"] == [{"output": "recurrent_out", "input": "recurrent_in"}]
    assert "1 allows an action" in sennet("info", policy).stdout


def test_every_action_is_allowed_unless_masked(sennet, policy, tmp_path):
    def choice(*options):
        got = run_sennet(sennet, policy, {}, tmp_path, "-i", "obs_0=0,1,2", "--no-noise", *options)
        return got["discrete_actions"].item()

    assert choice() == 2
    assert choice("-i", "action_masks=1,1,0") == 1


def test_memories_follow_the_agents(sennet, policy):
    one, three = [1, 0, 0], [[1, 0, 0]] * 3
    lines = [
        {"obs_0": one},
        {"obs_0": three},
        {"obs_0": three, "reset": [1]},
        {"obs_0": one * 2},
        {"obs_0": one, "recurrent_in": [7, 0, 0]},
        {"obs_0": one, "reset": True},
    ]
    assert memories(steps(sennet, policy, lines)) == [[1], [2, 1, 1], [3, 1, 2], [4, 2], [8], [1]]
    assert memories(steps(sennet, policy, lines[:2], "--no-state")) == [[1], [1, 1, 1]]


def test_sampling_is_seeded_and_follows_the_distribution(sennet, policy):
    line = {"obs_0": [np.log([0.2, 0.3, 0.5]).tolist()] * 2000}
    first, second = steps(sennet, policy, [line, line], "--seed", 5)
    assert [first, second] == steps(sennet, policy, [line, line], "--seed", 5)
    drawn = output(first, "discrete_actions").ravel()
    assert (drawn != output(second, "discrete_actions").ravel()).any()
    np.testing.assert_allclose(np.bincount(drawn) / 2000, [0.2, 0.3, 0.5], atol=0.04)


def test_a_bad_line_gets_an_error_and_spoils_no_state(sennet, policy):
    good = '{"obs_0": [1, 0, 0]}'
    bad = ["{", "[1]", "{}", '{"obs": 1}', '{"obs_0": [1, 2]}', '{"obs_0": [[1, 2, 3], [4]]}']
    text = "\ufeff" + "\r\n".join([good, "", *bad, good])
    records = sennet("run", policy, "--steps", stdin=text, status=4).records()
    assert ["error" in record for record in records] == [False, *[True] * len(bad), False]
    assert memories([records[0], records[-1]]) == [[1], [2]]


def test_an_integer_input_takes_only_numbers_that_it_can_hold(sennet, tmp_path):
    model = make_model([node("Identity", "x", "y")], {"x": (np.uint8, [1])}, {"y": (np.uint8, [1])})
    lines = [{"x": [number]} for number in (255, 2.0, 256, -1, 0.5)]
    records = steps(sennet, save_model(model, tmp_path / "model.onnx"), lines, status=4)
    assert [output(record, "y").item() for record in records[:2]] == [255, 2]
    assert ["cannot hold" in record["error"] for record in records[2:]] == [True] * 3


def test_another_program_can_take_turns_with_it(sennet, policy):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(sennet.command("run", policy, "-"), **pipes) as process:
        for total in 1, 2, 3:
            print('{"obs_0": [1, 0, 0]}', file=process.stdin, flush=True)
            assert memories([json.loads(process.stdout.readline())]) == [[total]]
    assert process.returncode == 0


def test_state_goes_from_each_image_to_the_next(sennet, tmp_path):
    nodes = [node("ReduceMax", "x", "level", keepdims=0), node("Add", "sum:0 level", ["next:0"])]
    model = make_model(nodes, {"x": [1, 3, 4, 4], "sum:0": [1]}, {"next:0": [1]})
    path = save_model(model, tmp_path / "model.onnx")
    for level in range(1, 7):
        Image.new("RGB", (4, 4), (level,) * 3).save(tmp_path / f"{level}.png")
    options = "--task=raw", "--scale=1", "--mean=0", "--std=1", "--format=jsonl", "--threads=3"
    records = sennet("run", path, tmp_path, "--state", "next:0:sum:0", *options).records()
    assert [output(record, "next:0").item() for record in records] == [1, 3, 6, 10, 15, 21]
    assert "--state" in sennet("run", path, tmp_path, "--state", "next:sum", status=2).stderr
    sharded = sennet(
        "run", path, tmp_path, "--state=next:0:sum:0", "--shard=0/2", *options, status=2
    )
    assert "--no-state" in sharded.stderr


def old_policy(folder, layers, inputs, continuous, width, memories=()):
    constants = {"version_number": 2, "is_continuous_control": continuous}
    layers = [Layer("all", 255, tensors={**constants, "action_output_shape": width}), *layers]
    shapes = {name: (-1, 1, 1, size) for name, size in inputs.items()}
    (folder / "policy.nn").write_bytes(nn_file(layers, shapes, "action", memories))
    return folder / "policy.nn"


def test_epsilon_is_normal_noise(sennet, tmp_path):
    layers = [Layer("action", 100, "vector_observation epsilon")]
    path = old_policy(tmp_path, layers, {"vector_observation": 1, "epsilon": 1}, 1, 1)
    lines = [{"vector_observation": [5] * 2000}] * 2
    first, second = (output(record, "action") for record in steps(sennet, path, lines))
    np.testing.assert_allclose([first.mean(), first.std()], [5, 1], atol=0.08)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.1
    assert (output(steps(sennet, path, lines, "--no-noise")[0], "action") == 5).all()


def test_branches_are_chosen_and_become_the_previous_action(sennet, tmp_path):
    layers = [Layer("action", 50, "vector_observation", activation=114)]
    layers.append(Layer("history", 100, "memory prev_action"))
    memory = [((1, 1, 1, 2), "memory", "history")]
    path = old_policy(tmp_path, layers, {"vector_observation": 5, "prev_action": 2}, 0, 5, memory)
    line = {"vector_observation": [0.25, 0.75, 0, 0.1, 0.9]}
    records = steps(sennet, path, [line] * 3, "--branches", "2,3", "--no-noise")
    assert output(records[0], "chosen_actions").tolist() == [[1, 2]]
    assert output(records[2], "history").ravel().tolist() == [2, 4]

    crowd = {"vector_observation": line["vector_observation"] * 2000}
    chosen = output(steps(sennet, path, [crowd], "--branches", "2,3")[0], "chosen_actions")
    np.testing.assert_allclose(chosen.mean(0), [0.75, 1.9], atol=0.04)
    assert chosen[:, 1].min() == 1


def test_a_policy_that_an_old_converter_broke_gets_a_warning(sennet, tmp_path):
    layers = [Layer("action", 210, "vector_observation vector_observation")]
    path = old_policy(tmp_path, layers, {"vector_observation": 3}, 0, 3)
    assert "declares 3 actions" in sennet("run", path, "-i", "1,2,3").stderr


# ---- Real policies ----


@pytest.mark.parametrize("name", ["3dball", "food-visual", "hallway"])
def test_shared_onnx_policies(sennet, shared, name):
    folder = shared / "models" / f"mlagents-{name}"
    random_outputs = json.loads((folder / "case.json").read_text())["random_outputs"]
    sennet("check", folder, "--atol", 1e-4, *(f"--ignore={name}" for name in random_outputs))


def test_hallway_remembers_as_onnxruntime_does(sennet, shared):
    folder = shared / "models" / "mlagents-hallway"
    seen = {f"obs_{i}": read_tensor(folder / f"test_data_set_0/input_{i}.pb") for i in (0, 1)}
    line = {name: values.tolist() for name, values in seen.items()}
    feeds = {
        **seen,
        "action_masks": np.ones((1, 5), "f"),
        "recurrent_in": np.zeros((1, 1, 128), "f"),
    }
    for record in steps(sennet, folder / "model.onnx", [line] * 3):
        feeds["recurrent_in"] = run_onnxruntime(folder / "model.onnx", feeds)["recurrent_out"]
        assert_close(output(record, "recurrent_out"), feeds["recurrent_in"], 1e-4)


def test_the_memories_of_a_nn_policy_carry_themselves(sennet, shared):
    folder = shared / "unity" / "recurrent"
    names = "visual_observation_0", "prev_action", "action_masks"
    lines = [{name: f"step{i}_in_{name}.npy" for name in names} for i in range(3)]
    last = steps(sennet, "model.nn", lines, cwd=folder)[-1]
    assert_close(output(last, "action"), np.load(folder / "step2_out_action.npy"), 1e-4)


def test_pictures_are_fed_as_ml_agents_feeds_them(sennet, shared, tmp_path):
    folder = shared / "unity" / "gridworld"
    boards = np.load(folder / "step0_in_visual_observation_0.npy")
    files = [str(tmp_path / f"{index}.png") for index in range(len(boards))]
    for board, file in zip(boards, files, strict=True):
        Image.fromarray(np.round(board * 255).astype(np.uint8)).save(file)
    masks = str(folder / "step0_in_action_masks.npy")
    [record] = steps(
        sennet, folder / "model.nn", [{"visual_observation_0": files, "action_masks": masks}]
    )
    assert_close(output(record, "action"), np.load(folder / "step0_out_action.npy"), 1e-4)


def test_a_step_takes_a_file_for_each_agent(sennet, policy, tmp_path):
    for name, values in {"a": [[1, 0, 0]], "b": [[2, 0, 0]], "wide": [[0, 0, 0, 0]]}.items():
        np.save(tmp_path / f"{name}.npy", np.float32(values))
    lines = [
        {"obs_0": names} for names in (["a.npy", "b.npy"], ["a.npy", "wide.npy"], ["a.npy", 1])
    ]
    good, wide, mixed = steps(sennet, policy, lines, cwd=tmp_path, status=4)
    assert memories([good]) == [[1, 2]]
    assert "obs_0" in wide["error"]
    assert "mixes file names and numbers" in mixed["error"]


def test_an_old_policy_is_told_the_number_of_agents(sennet, tmp_path):
    nodes = [node("Mul", "vector_observation batch_size", "action")]
    inputs = {"vector_observation": ["batch", 1], "batch_size": [1]}
    outputs = {"version_number": [1], "action": ["batch", 1]}
    model = make_model(nodes, inputs, outputs, {"version_number": np.float32([2])})
    lines = [{"vector_observation": [[1]] * count} for count in (3, 2)]
    records = steps(sennet, save_model(model, tmp_path / "old.onnx"), lines)
    assert [output(record, "action").ravel().tolist() for record in records] == [[3] * 3, [2] * 2]
