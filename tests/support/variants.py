"""Nodes that vary one attribute or input of a sound node, and what other implementations give."""

import faulthandler
import multiprocessing
import re
import signal
from collections import defaultdict
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from support import models
from support.node_cases import node_cases
from support.schemas import Version, versions

# The same thing has these names as an attribute in one opset and an input in another.
SYNONYMS = {"paddings": "pads", "value": "constant_value", "k": "K"}
MOST_ELEMENTS = 4000
MOST_SECONDS = 30


@dataclass(frozen=True)
class Variant:
    """A node of one version. An input is an array, a list of them, or None if it is left out."""

    version: Version
    inputs: tuple
    attributes: dict
    outputs: tuple  # names, with "" for one that is left out

    def __str__(self):
        shapes = [np.shape(x) if np.size(x) > 8 else np.asarray(x).tolist() for x in self.arrays()]
        return f"{self.version} {shapes} {str(self.attributes)[:400]}"

    def arrays(self):
        return [x[0] if isinstance(x, list) and x else x for x in self.inputs]

    @property
    def feeds(self):
        return {f"in{index}": x for index, x in enumerate(self.inputs) if x is not None}

    def model(self, stored=()):
        """The inputs that `stored` names are weights."""
        version, names = self.version, [f"in{index}" for index in range(len(self.inputs))]
        names = [name if name in self.feeds else "" for name in names]
        while names and not names[-1]:
            names.pop()
        node = helper.make_node(version.name, names, self.outputs, domain=version.domain)
        for name, value in self.attributes.items():
            kind = int(version.schema.attributes[name].type)
            node.attribute.append(helper.make_attribute(name, value, attr_type=kind))
        first = version.first if version.domain else min(max(version.first, 7), version.last)
        weights = {name: self.feeds[name] for name in stored}
        model = models.make_model([node], {}, {}, weights, opset={"": 17, version.domain: first})
        model.graph.input.extend(
            helper.make_value_info(k, _type_of(x)) for k, x in self.feeds.items() if k not in stored
        )
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in self.outputs if name)
        return model

    def with_attribute(self, name, value):
        attributes = self.attributes | {name: value}
        return replace(self, attributes={k: v for k, v in attributes.items() if v is not None})

    def with_input(self, index, value):
        inputs = [*self.inputs, *[None] * (index + 1 - len(self.inputs))]
        inputs[index] = value
        return replace(self, inputs=tuple(inputs))


def _type_of(value):
    if isinstance(value, list):
        element = helper.np_dtype_to_tensor_dtype(value[0].dtype)
        return helper.make_sequence_type_proto(helper.make_tensor_type_proto(element, None))
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


# ---- Sound nodes ----


def variant_of(model, feeds):
    """The model's one node, or None if it is large or is not one that sennet runs."""
    [node] = model.graph.node
    feeds = feeds | {w.name: numpy_helper.to_array(w) for w in model.graph.initializer}
    opset = next(o.version for o in model.opset_import if o.domain == node.domain)
    for version in versions():
        is_same = (version.domain, version.name) == (node.domain, node.op_type)
        if is_same and version.first <= opset <= version.last:
            attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
            outputs = tuple(f"out{i}" if name else "" for i, name in enumerate(node.output))
            variant = Variant(version, tuple(map(feeds.get, node.input)), attributes, outputs)
            return variant if all(np.size(x) <= MOST_ELEMENTS for x in variant.arrays()) else None
    return None


def _read_input(path, port):
    if port.type.HasField("tensor_type"):
        return models.read_tensor(path)
    return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes())) or None


@cache
def suite_nodes():
    """The suite's cases of one node, by operator."""
    nodes = defaultdict(list)
    for case in sorted(node_cases().iterdir()):
        model = onnx.load(case / "model.onnx")
        ports = model.graph.input
        if len(model.graph.node) == 1 and not any(p.type.HasField("optional_type") for p in ports):
            files = (case / f"test_data_set_0/input_{index}.pb" for index in range(len(ports)))
            feeds = {p.name: _read_input(file, p) for p, file in zip(ports, files, strict=True)}
            if variant := variant_of(model, feeds):
                nodes[variant.version.operator].append(variant)
    return nodes


def _as_attribute(value, kind):
    if not isinstance(value, np.ndarray) or kind.name == "TENSOR":
        return value
    values = value.ravel().astype(float if "FLOAT" in kind.name else int).tolist()
    return values if kind.name.endswith("S") else next(iter(values), None)


def moved_to(variant, version):
    """The nearest node in another version, where inputs may be attributes or have other places."""
    if variant.version == version:
        return variant
    old, new = ([formal.name for formal in v.schema.inputs] for v in (variant.version, version))
    given = dict(zip(old, variant.inputs, strict=False)) | variant.attributes
    inputs = list(variant.inputs)
    if not new or "Variadic" not in str(version.schema.inputs[-1].option):
        inputs = [*inputs, *[None] * len(new)][: len(new)]
        inputs = [
            given.get(name) if name in old else x for name, x in zip(new, inputs, strict=True)
        ]
    attributes = {}
    for name, formal in version.schema.attributes.items():
        value = _as_attribute(given.get(name, given.get(SYNONYMS.get(name))), formal.type)
        if value is not None:
            attributes[name] = value
    outputs = variant.outputs[: version.schema.max_output]
    return Variant(version, tuple(inputs), attributes, outputs)


# ---- Changes ----


def values_to_try(variant, name):
    formal, old = variant.version.schema.attributes[name], variant.attributes.get(name)
    rank = max(map(np.ndim, variant.arrays()), default=0)
    match formal.type.name:
        case _ if name.endswith(("nodeids", "leafs")):  # the reference never leaves a cycle
            return []
        case "INT" if re.search("type|^to$|precision", name):
            return [1, 2, 6, 7, 10, 11]
        case "INT" if re.search("^(axis|k|start|end|ignore_index)$|window", name):
            return [0, 1, 2, -1, -2]
        case "INT" if re.search(
            "size$|num_|^n_|^max|^min|length|group|_dim|ratio|output_|^p$", name
        ):
            return [1, 2, 3]
        case "INT":
            return [0, 1, (old or 0) + 1] if (old or 0) > 1 else [0, 1]
        case "FLOAT":
            return [0.3, 2.5, -0.7] if re.search("alpha|beta|min|max|value", name) else [0.3, 2.5]
        case "STRING":
            words = re.findall(r"""['"`](\w+),?['"`]|\b([A-Z_]{3,})\b""", formal.description)
            words = {*map("".join, words), *re.findall(r"\b[a-z]+\b", formal.description)[:12]}
            return sorted(words)
        case "INTS" if old and name not in ("axes", "pads"):
            return [
                old[::-1],
                [n + 1 for n in old],
                [max(n - 1, 0) for n in old],
                [old[0] + 1, *old[1:]],
            ]
        case "INTS":
            counts = {1, max(rank - 2, 1), max(2 * rank - 4, 1), len(old or [0])}
            patterns = [1] * 8, [2, 1, 3, 1] * 2, [0, 1, 2, 0] * 2, [-1, 0] * 4
            return [pattern[:count] for count in sorted(counts) for pattern in patterns]
        case "FLOATS" if old:
            return [[x * 0.5 + 0.25 for x in old]]
        case "FLOATS":
            return [[0.3] * count for count in (1, 2, 3)]
        case "STRINGS" if old:
            return [old[::-1], [old[-1]] * len(old)]
        case "TENSOR" if old and old.data_type != onnx.TensorProto.STRING:
            array = numpy_helper.to_array(old)
            return [numpy_helper.from_array(array + np.ones_like(array))]
    return []


def changes(variant):
    """Yields the name of an attribute or input, and a node in which only that has changed."""
    schema = variant.version.schema
    for name in sorted(schema.attributes):
        old = variant.attributes.get(name)
        for value in None, *values_to_try(variant, name):
            if value != old:
                yield name, variant.with_attribute(name, value)
    for index, (formal, x) in enumerate(zip(schema.inputs, variant.inputs, strict=False)):
        if x is not None:
            yield formal.name, variant.with_input(index, None)
        if isinstance(x, np.ndarray) and x.dtype.kind in "fiu":
            other = x * 0.75 + 0.125 if x.dtype.kind == "f" else x // 2
            yield formal.name, variant.with_input(index, np.asarray(other, x.dtype))


# ---- Other implementations ----


def _onnxruntime(model, feeds):
    try:
        return list(models.run_onnxruntime(model, feeds).values())
    except Exception:
        if model.opset_import[0].version >= 7:  # the oldest that it promises to run
            raise
    return _onnxruntime(onnx.version_converter.convert_version(model, 7), feeds)


def _reference(model, feeds):
    return ReferenceEvaluator(model).run(None, feeds)


@cache
def _other_process():
    """Those implementations crash on some unsound nodes, and never finish others."""
    context = multiprocessing.get_context("fork")
    return ProcessPoolExecutor(1, context, initializer=faulthandler.disable)


def _run_with_alarm(implementation, model, feeds):
    signal.alarm(MOST_SECONDS)
    try:
        return implementation(model, feeds)
    except Exception:
        return None
    finally:
        signal.alarm(0)


def answers(variant):
    """The outputs of each other implementation that can run the node."""
    onnxruntime.set_default_logger_severity(4)
    found = {}
    try:
        model = variant.model()
        if isinstance(variant.version.schema, onnx.defs.OpSchema):
            context = onnx.checker.C.CheckerContext()
            context.ir_version = model.ir_version
            context.opset_imports = {o.domain: o.version for o in model.opset_import}
            if not variant.version.schema.deprecated:
                onnx.checker.check_node(model.graph.node[0], context)
            model = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except Exception:
        return found
    for implementation in _onnxruntime, _reference:
        job = _other_process().submit(_run_with_alarm, implementation, model, variant.feeds)
        try:
            if job.result() is not None:
                found[implementation.__name__[1:]] = job.result()
        except BrokenExecutor:
            _other_process.cache_clear()
    return found
