"""What the machine, the scheduler and the user's limits allow."""

import os
import resource

import pytest

from support.models import make_model, node, save_model

UNSET = {"OMP_NUM_THREADS": "", "OMP_THREAD_LIMIT": "", "SLURM_CPUS_PER_TASK": ""}


def threads_under(sennet, model, *options, **variables):
    run = ["bench", model, "--runs", 1, *options]
    lines = sennet(*run, env={**UNSET, **variables}).stdout.splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("threads"))


@pytest.mark.parametrize("name", UNSET)
def test_the_environment_lowers_the_default_threads(sennet, classifier, name):
    most = threads_under(sennet, classifier)
    assert most <= len(os.sched_getaffinity(0))
    for text, want in {"1": 1, " 1,4": 1, "999": most, "0": most, "-1": most, "1x": most}.items():
        assert threads_under(sennet, classifier, **{name: text}) == want
    assert threads_under(sennet, classifier, "--threads", 3, **{name: "1"}) == 3


def allow_500_megabytes():
    resource.setrlimit(resource.RLIMIT_AS, (500 << 20, 500 << 20))


@pytest.mark.parametrize("flag", ["--max-tensor-size", "--max-memory"])
@pytest.mark.parametrize("command", ["run --fill ones", "run -i x=1", "bench", "diff"])
def test_an_input_is_held_to_the_limits_before_it_is_made(sennet, command, flag):
    model = save_model(make_model([node("Relu", "x", "y")], {"x": ["n", "m"]}, "y"), "m.onnx")
    name, *options = command.split()
    run = [name, model, *options, "--shape", "x=20000,20000", flag, "10M"]
    result = sennet(*run, status=3, preexec_fn=allow_500_megabytes if sennet.is_native else None)
    assert f"10 MiB; raise it with {flag}" in result.stderr


def test_the_inputs_share_the_memory_limit(sennet):
    shapes = {"a": [1 << 20], "b": [1 << 20]}
    nodes = [node("Shape", "a", "y"), node("Shape", "b", "z")]
    model = save_model(make_model(nodes, shapes, "y z"), "m.onnx")
    sennet(model, "--fill", "ones", "--max-memory", "9M")
    assert "input 'b'" in sennet(model, "--fill", "ones", "--max-memory", "7M", status=3).stderr
