"""Models of one node, for testing an operator by itself."""

from dataclasses import dataclass

import numpy as np
from onnx import helper
from onnx.reference import ReferenceEvaluator

from support import models


@dataclass
class SingleNode:
    """`inputs` holds arrays, lists (int64 or float32) or None for an omitted input."""

    operator: str
    opset: int
    inputs: list
    attributes: dict
    output_count: int = 1

    @property
    def feeds(self):
        arrays = enumerate(self.inputs)
        return {f"in{index}": _to_array(value) for index, value in arrays if value is not None}

    @property
    def outputs(self):
        return [f"out{index}" for index in range(self.output_count)]

    def model(self):
        domain, _, name = self.operator.rpartition(".")
        names = ["" if value is None else f"in{index}" for index, value in enumerate(self.inputs)]
        node = helper.make_node(name, names, self.outputs, name="tested", domain=domain)
        node.attribute.extend(helper.make_attribute(*item) for item in self.attributes.items())
        opset = {"": 17, domain: self.opset}
        model = models.make_model([node], self.feeds, dict.fromkeys(self.outputs, ()), opset=opset)
        for output in model.graph.output:
            output.ClearField("type")
        return model

    def reference(self):
        """The outputs of the onnx package's own implementation."""
        with np.errstate(all="ignore"):
            return ReferenceEvaluator(self.model()).run(None, self.feeds)

    def onnxruntime(self):
        return list(models.run_onnxruntime(self.model(), self.feeds).values())

    def check(self, sennet, folder, expected=None, *, rtol=1e-5, atol=1e-6):
        """Compares both engines with `expected`, a list of arrays, or else with onnxruntime."""
        __tracebackhide__ = True
        if expected is not None:
            expected = dict(zip(self.outputs, map(_to_array, expected), strict=True))
        models.write_case(folder, self.model(), self.feeds, expected)
        for backend in "reference", "simd":
            sennet("check", folder, "--backend", backend, "--rtol", rtol, "--atol", atol)


def single(operator, opset, /, *inputs, outputs=1, **attributes):
    return SingleNode(operator, opset, list(inputs), attributes, outputs)


def check_all(sennet, folder, cases, judge=SingleNode.reference, *, rtol=1e-5, atol=1e-5):
    """Compares both engines with what `judge` gives, in one run for many cases."""
    __tracebackhide__ = True
    cases = list(cases)
    assert cases
    for index, case in enumerate(cases):
        expected = dict(zip(case.outputs, judge(case), strict=True))
        models.write_case(folder / str(index), case.model(), case.feeds, expected)
    for backend in "reference", "simd":
        sennet("check", folder, "--backend", backend, "--rtol", rtol, "--atol", atol, "--quiet")


def name_of(case):
    """For the `ids` of `parametrize`."""
    return f"{case.operator}-{case.opset}" if isinstance(case, SingleNode) else ""


def floats(*shape, dtype=np.float32, seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).normal(size=shape), dtype)


def integers(*shape, dtype=np.int64, low=-9, high=9, seed=0):
    rng = np.random.default_rng([seed, *shape])
    return np.asarray(rng.integers(low, high, size=shape, endpoint=True), dtype)


def _to_array(value):
    array = np.asarray(value)
    is_typed = isinstance(value, np.ndarray | np.generic)
    return array.astype(np.float32) if array.dtype == np.float64 and not is_typed else array
