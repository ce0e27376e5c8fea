"""Each attribute and input of each operator, in each of its versions, is honoured or refused.

Sound nodes are changed in one attribute or input at a time, and then in several. What sennet gives
must be what onnxruntime or onnx's reference implementation gives. And for each attribute and
input, some change must show: in a result that matches, or in a refusal.
"""

import os
import random
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from operators import test_microsoft_layers, test_quantised
from support import ml_nodes
from support.more_nodes import NODES, OF_SEQUENCES
from support.schemas import versions
from support.variants import answers, changes, moved_to, suite_nodes, variant_of

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore")]

SEED = int(os.environ.get("SN_TEST_SEED", "0"))
MOST_SUITE_NODES = 12
MIXED_CHANGES = 8
EXCEPTIONS = [
    line.split()
    for line in Path(__file__).with_name("sweep_exceptions.txt").read_text().splitlines()
    if line and not line.startswith("#")
]


def is_excepted(kind, version, name):
    return any(
        kind == listed and fnmatchcase(str(version), operator) and fnmatchcase(name, pattern)
        for listed, operator, pattern in EXCEPTIONS
    )


@cache
def own_nodes():
    cases = [*NODES, *(case for family in ml_nodes.FAMILIES for case in family())]
    cases += test_quantised.EXACT + test_quantised.REQUANTISED
    layers = (
        test_microsoft_layers.FUSED + test_microsoft_layers.NORMS + test_microsoft_layers.ATTENTION
    )
    nodes = [variant_of(case.model(), case.feeds) for case in cases]
    nodes += [variant_of(layer.model, layer.feeds) for layer in layers]
    for case in OF_SEQUENCES:
        nodes.append(variant_of(case.model(), case.feeds | {"in0": list(case.feeds["in0"])}))
    return list(filter(None, nodes))


def sound_nodes(version, generator):
    """Those that bring an attribute or input first, and then any."""
    nodes = [moved_to(node, version) for node in suite_nodes()[version.operator]]
    generator.shuffle(nodes)
    chosen, rest, seen = [], [], set()
    for node in filter(answers, nodes):
        parts = {*node.attributes, *node.feeds, *node.outputs}
        (rest if parts <= seen else chosen).append(node)
        seen |= parts
    own = [node for node in own_nodes() if node.version.operator == version.operator]
    own = [moved_to(node, version) for node in own]
    return chosen + rest[: max(MOST_SUITE_NODES - len(chosen), 0)] + list(filter(answers, own))


def messages(values):
    return [
        (
            numpy_helper.from_list(x)
            if isinstance(x, list)
            else numpy_helper.from_array(np.asarray(x))
        ).SerializeToString()
        for x in values
    ]


def write_case(folder, node, outputs, has_weights):
    folder.mkdir(parents=True)
    rest = list(node.feeds.items())[1:]
    stored = [name for name, x in rest if has_weights and not isinstance(x, list)]
    fed = [x for name, x in node.feeds.items() if name not in stored]
    model = node.model(stored)
    for port, value in zip(model.graph.output, outputs, strict=False):
        if isinstance(value, list):
            port.type.sequence_type.SetInParent()
    onnx.save(model, folder / "model.onnx")
    for role, values in ("input", fed), ("output", outputs):
        for index, message in enumerate(messages(values)):
            (folder / f"{role}_{index}.pb").write_bytes(message)


def are_alike(a, b):
    if isinstance(a, list) or isinstance(b, list):
        return len(a) == len(b) and all(map(are_alike, a, b))
    a, b = np.asarray(a), np.asarray(b)
    if (a.shape, a.dtype) != (b.shape, b.dtype) or a.dtype.kind in "OU":
        return a.dtype == b.dtype and np.array_equal(a, b)
    return np.allclose(a.astype(float), b.astype(float), rtol=1e-2, atol=1e-3, equal_nan=True)


class Trial:
    """A node, and afterwards the outputs that sennet matched, or how it failed to."""

    def __init__(self, node, changed=(), base=None):
        self.node, self.changed, self.base = node, changed, base
        self.answers = answers(node)
        self.matched, self.is_refused, self.difference = None, False, ""

    def is_judged(self):
        """The reference runs many nodes that mean nothing, which onnxruntime refuses."""
        judge = "onnxruntime" if "onnxruntime" in (self.base or self).answers else "reference"
        return judge in self.answers

    def shows_its_change(self):
        if self.base.matched is None:
            return False
        return self.is_refused or (
            self.matched is not None and not are_alike(self.matched, self.base.matched)
        )


def run(sennet, folder, trials, backend):
    for index, trial in enumerate(trials):
        for name, outputs in (trial.answers or {"none": [np.zeros(0, np.uint16)]}).items():
            # Most tuned kernels need weights that are stored.
            write_case(folder / f"{index}-{name}", trial.node, outputs, backend == "simd")
        trial.matched, trial.is_refused, trial.difference = None, False, ""
    # onnxruntime's requantizing kernels round in another order.
    atol = 1 if trials[0].node.version.name.startswith(("QLinear", "QGemm")) else 1e-4
    options = "--backend", backend, "--rtol", 2e-3, "--atol", atol, "--max-tensor-size", "64M"
    sennet("check", folder, *options, "--junit", folder / f"{backend}.xml", status=None)
    for case in ElementTree.parse(folder / f"{backend}.xml").iter("testcase"):
        index, name = Path(case.get("name")).name.split("-")
        trial, failure = trials[int(index)], case.find("failure")
        if failure is None:
            trial.matched = trial.answers[name]
        elif failure.get("message").startswith("output"):
            trial.difference += f"; {name}: {failure.get('message')}"
        else:
            trial.is_refused = True
            trial.difference = failure.get("message")


def trials_of(version):
    generator = random.Random(f"{SEED} {version}")
    for node in sound_nodes(version, generator):
        base = Trial(node)
        singles = [Trial(changed, (name,), base) for name, changed in changes(node)]
        yield from [base, *singles]
        valid = [t for t in singles if t.answers and t.changed[0] in version.schema.attributes]
        for _ in range(MIXED_CHANGES if len({t.changed for t in valid}) > 1 else 0):
            mixed, picked = node, generator.sample(valid, min(3, len(valid)))
            for trial in picked:
                [name] = trial.changed
                mixed = mixed.with_attribute(name, trial.node.attributes.get(name))
            yield Trial(mixed, tuple(t.changed[0] for t in picked), base)


SWEPT = [version for version in versions() if not is_excepted("elsewhere", version, "*")]


@pytest.mark.parametrize("version", SWEPT, ids=str)
def test_attributes_and_inputs_are_honoured_or_refused(sennet, tmp_path, version):
    trials = list(trials_of(version))
    assert trials, "no other implementation runs a node of it"
    faults = set()
    for backend in "reference", "simd":
        run(sennet, tmp_path / backend, trials, backend)
        for trial in trials:
            is_sound = trial.matched is not None or (trial.is_refused and trial.base)
            is_disputed = any(
                is_excepted("disputed", version, name) for name in trial.changed or ["-"]
            )
            if trial.is_judged() and not is_sound and not is_disputed:
                faults.add(f"{trial.node} differs on {backend}: {trial.difference[:300]}")

    schema = version.schema
    shown = {t.changed[0] for t in trials if len(t.changed) == 1 and t.shows_its_change()}
    for name in {*schema.attributes, *(formal.name for formal in schema.inputs)} - shown:
        if not any(is_excepted(kind, version, name) for kind in ("inert", "elsewhere")):
            faults.add(f"no change of {name} showed")
    assert not faults, "\n".join(sorted(faults))
