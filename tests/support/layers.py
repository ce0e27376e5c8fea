"""Models of one node, for tests of an operator's attributes."""

import numpy as np

from support.models import make_model, node, write_case

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def ints(values, dtype=np.int64):
    return np.array(values, dtype)


def reals(values):
    return np.array(values, np.float32)


class Layer:
    """The first input is fed and the others are weights; None leaves one out.

    `outputs` is a count, or a letter for each with a space for one that is left out: "y  z".
    """

    def __init__(self, operator, *inputs, outputs=1, opset=22, domain="", **attributes):
        self.name = "-".join([operator, str(opset), *attributes])
        names = ["" if value is None else f"in{index}" for index, value in enumerate(inputs)]
        results = list(outputs if isinstance(outputs, str) else "yzvw"[:outputs])
        self.feeds = {"in0": inputs[0]}
        self.model = make_model(
            [
                node(
                    operator, names, [name.strip() for name in results], domain=domain, **attributes
                )
            ],
            self.feeds,
            {name: () for name in results if name.strip()},
            {name: value for name, value in zip(names[1:], inputs[1:], strict=True) if name},
            opset={"": opset, domain: 1} if domain else opset,
        )
        for output in self.model.graph.output:  # undeclared: onnx cannot infer for a bad layer
            output.ClearField("type")

    def __str__(self):
        return self.name

    def check(self, sennet, folder, *want, tolerance=1e-4):
        """Both backends must give `want`, or else what onnxruntime gives."""
        names = [output.name for output in self.model.graph.output]
        outputs = dict(zip(names, want, strict=True)) if want else None
        case = write_case(folder / "case", self.model, self.feeds, outputs)
        for backend in "reference", "simd":
            sennet("check", case, "--backend", backend, "--rtol", tolerance, "--atol", tolerance)

    def failure(self, sennet, folder):
        """What sennet says about a layer that cannot run."""
        case = write_case(folder / "case", self.model, self.feeds, {"y": floats(1)})
        return sennet("check", case, status=1).stdout
