"""Changes a model's shapes, types and numbers, but keeps the file well-formed.

Damage to the bytes seldom gets past the parser, and this reaches the operators.
"""

import numpy as np
import onnx
from onnx import numpy_helper

SMALL = [0, 0, 1, 1, 2, 3, 5, 17]
ODD = [*SMALL, -1, -1, -2, -7, 1000, 2**31 - 1, 2**31, 2**32, 2**62, 2**63 - 1, -(2**63)]
ODD_FLOATS = [0.0, -1.0, 0.5, 1e-30, 1e10, -1e30, np.inf, -np.inf, np.nan]
TYPES = ["f4", "f8", "f2", "i8", "i4", "u1", "i1", "u8", "?"]


def _odd_list(values, choices, generator):
    values = list(values)
    action = generator.random()
    if action < 0.15 or not values:
        return [*values, generator.choice(choices)]
    if action < 0.3:
        return values[:-1]
    if action < 0.4:
        return [generator.choice(choices)] * len(values)
    values[generator.randrange(len(values))] = generator.choice(choices)
    return values


def _change_attribute(attribute, generator):
    if attribute.type == attribute.INT:
        attribute.i = generator.choice(ODD)
    elif attribute.type == attribute.FLOAT:
        attribute.f = generator.choice(ODD_FLOATS)
    elif attribute.type == attribute.INTS:
        attribute.ints[:] = _odd_list(attribute.ints, ODD, generator)
    elif attribute.type == attribute.FLOATS:
        attribute.floats[:] = _odd_list(attribute.floats, ODD_FLOATS, generator)


def _change_tensor(tensor, generator):
    array = numpy_helper.to_array(tensor).copy()
    action = generator.random()
    if action < 0.3 or array.size == 0 or array.dtype.kind not in "iuf":
        array = np.resize(array, _odd_list(array.shape, SMALL, generator))
        array = np.where(array == 0, "", array) if array.dtype == object else array
    elif action < 0.4:
        array = array.astype(generator.choice(TYPES))
    else:
        value = generator.choice(ODD_FLOATS if array.dtype.kind == "f" else ODD)
        array.flat[generator.randrange(array.size)] = np.array(value).astype(array.dtype)
    tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))


def _change_input(port, generator):
    declared = port.type.tensor_type
    if generator.random() < 0.2:
        declared.elem_type = generator.randint(1, max(onnx.TensorProto.DataType.values()))
        return
    sizes = _odd_list((dim.dim_value for dim in declared.shape.dim), SMALL, generator)
    declared.shape.ClearField("dim")
    for size in sizes:
        declared.shape.dim.add(dim_value=size)


def _change_wiring(node, generator):
    names = generator.choice([node.input, node.input, node.output])
    names[:] = _odd_list(names, ["", *node.input], generator)


def _change_opset(opset, generator):
    opset.version = generator.randint(1, onnx.defs.onnx_opset_version())


def made_odd(content, generator):
    model = onnx.ModelProto.FromString(content)
    graph = model.graph
    stored = {tensor.name for tensor in graph.initializer}
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    changes = [
        *[(_change_attribute, attribute) for attribute in attributes] * 2,
        *[(_change_tensor, tensor) for tensor in graph.initializer] * 2,
        *[(_change_input, port) for port in graph.input if port.name not in stored] * 2,
        (_change_wiring, generator.choice(graph.node)),
        (_change_opset, model.opset_import[0]),
    ]
    with np.errstate(all="ignore"):
        for change, part in generator.choices(changes, k=generator.randint(1, 3)):
            change(part, generator)
    return model.SerializeToString()
