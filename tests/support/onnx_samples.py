"""Small ONNX models that use subgraphs, functions, containers and strings, with inputs for them."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from support.models import make_model, node

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
X = np.arange(24, dtype=np.float32).reshape(2, 3, 4) / 7 - 1
WORDS = np.array(["Straße", "the", "ÉTÉ", "a,b,,c", "The"], dtype=object)


def subgraph(nodes, inputs, outputs):
    """Names map to element types, or to (type, shape). Bare names are floats."""

    def infos(names):
        specs = names if isinstance(names, dict) else dict.fromkeys(names.split(), FLOAT)
        pairs = {n: s if isinstance(s, tuple) else (s, None) for n, s in specs.items()}
        return [helper.make_tensor_value_info(name, *pair) for name, pair in pairs.items()]

    return helper.make_graph(nodes, "body", infos(inputs), infos(outputs))


def constant(name, value):
    return node("Constant", "", name, value=numpy_helper.from_array(np.asarray(value)))


def function(name, inputs, outputs, nodes, opset=17, **options):
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_function(
        "local", name, inputs.split(), outputs.split(), nodes, imports, **options
    )


def call(name, inputs, outputs, **attributes):
    return node(name, inputs, outputs, domain="local", **attributes)


def with_functions(nodes, functions, outputs="y"):
    shapes = dict.fromkeys(outputs.split(), X)
    model = make_model(nodes, {"x": X}, shapes, opset={"": 17, "local": 1})
    model.functions.extend(functions)
    model.ir_version = 10
    return model


def _sample(nodes, feeds, outputs, weights=None, **options):
    return make_model(nodes, feeds, outputs, weights, **options), feeds


def _loop(turns, limit):
    """Adds x while the turn is below `limit`. A nested If reads x from two levels out."""
    choose = node(
        "If",
        "again",
        "step",
        then_branch=subgraph([node("Mul", "x scale", "scaled")], "", "scaled"),
        else_branch=subgraph([node("Neg", "x", "negated")], "", "negated"),
    )
    body = subgraph(
        [node("Less", "turn limit", "again"), choose, node("Add", "sum step", "next")],
        {"turn": (INT64, []), "on": (BOOL, []), "sum": FLOAT},
        {"again": (BOOL, []), "next": FLOAT, "step": (FLOAT, X.shape)},
    )
    weights = {"scale": np.float32(3), "limit": limit, "turns": turns, "go": True}
    loop = node("Loop", "turns go x", "y steps", body=body)
    return _sample([loop], {"x": X}, "y steps", weights)


def _scan_body():
    nodes = [node("Add", "state slice", "next"), node("Neg", "next", "item")]
    return subgraph(nodes, "state slice", "next item")


def _scan():
    axes = {"scan_input_axes": [-1], "scan_output_axes": [1], "scan_output_directions": [1]}
    scan = node("Scan", "start x", "y all", body=_scan_body(), num_scan_inputs=1, **axes)
    return _sample([scan], {"x": X}, "y all", {"start": X[..., 0]})


def _batched_scan():
    scan = node("Scan", "lengths start x", "y all", body=_scan_body(), num_scan_inputs=1)
    scan.attribute.append(helper.make_attribute("directions", [1]))
    weights = {"start": X[:, 0], "lengths": np.array([3, 2])}
    return _sample([scan], {"x": X}, "y all", weights, opset=8)


def _sequences():
    body = subgraph([node("Mul", "item item", "square")], "item", "square")
    nodes = [
        node("SplitToSequence", "x three", "parts", axis=2),
        node("SequenceInsert", "parts x minus_one", "longer"),
        node("SequenceMap", "longer", "squares", body=body),
        node("SequenceErase", "squares zero", "shorter"),
        node("Optional", "shorter", "wrapped"),
        node("OptionalGetElement", "wrapped", "unwrapped"),
        node("ConcatFromSequence", "unwrapped", "y", axis=-1),
        node("SequenceLength", "longer", "length"),
    ]
    return _sample(nodes, {"x": X}, "y length", {"three": 3, "minus_one": -1, "zero": 0})


def _functions():
    """Defaults, references through two calls, and an older opset for the body."""
    leaky = node("LeakyRelu", "a", "b")
    leaky.attribute.append(helper.make_attribute_ref("alpha", helper.AttributeProto.FLOAT))
    leaky.attribute[0].ref_attr_name = "slope"
    passing = call("Inner", "x", "y")
    passing.attribute.append(helper.make_attribute_ref("slope", helper.AttributeProto.FLOAT))
    passing.attribute[0].ref_attr_name = "given"
    default = [helper.make_attribute("slope", 0.5)]
    functions = [
        function("Inner", "a", "b", [leaky], attribute_protos=default),
        function("Outer", "x", "y", [passing], attributes=["given"]),
    ]
    nodes = [call("Outer", "x", "first", given=3.0), call("Inner", "first", "y")]
    return with_functions(nodes, functions), {"x": X}


def _strings():
    nodes = [
        node("StringConcat", "x tail", "joined"),
        node("StringSplit", "joined", "parts counts", delimiter=",", maxsplit=2),
        node("RegexFullMatch", "x", "matches", pattern=r"\p{Lu}+|[tT]h(e|ere)"),
    ]
    weights = {"tail": np.array([",é"], dtype=object)}
    return _sample(nodes, {"x": WORDS}, "parts counts matches", weights, opset=20)


def _tf_idf():
    counter = node(
        "TfIdfVectorizer",
        "x",
        "y",
        mode="TFIDF",
        min_gram_length=1,
        max_gram_length=2,
        max_skip_count=2,
        pool_strings=["the", "ÉTÉ", "the", "The", "Straße", "ÉTÉ"],
        ngram_counts=[0, 2],
        ngram_indexes=[0, 1, 2, 3],
        weights=[0.5, 2.0, 3.0, 4.0],
    )
    return _sample([counter], {"x": WORDS}, "y")


def _convolution():
    nodes = [
        node("Conv", "x kernel", "mixed", pads=[1, 1, 1, 1]),
        node("Relu", "mixed", "active"),
        node("MaxPool", "active", "pooled", kernel_shape=[2, 2]),
        node("Flatten", "pooled", "flat"),
        node("MatMul", "flat matrix", "y"),
    ]
    random = np.random.default_rng(3)
    weights = {"kernel": random.random((4, 2, 3, 3), "f"), "matrix": random.random((24, 5), "f")}
    return _sample(nodes, {"x": X[None]}, "y", weights)


# name: (model, feeds)
SAMPLES = {
    "loop_ends_by_count": _loop(turns=5, limit=9),
    "loop_ends_by_condition": _loop(turns=9, limit=2),
    "loop_never_turns": _loop(turns=0, limit=2),
    "scan": _scan(),
    "scan_of_opset_8": _batched_scan(),
    "sequences": _sequences(),
    "functions": _functions(),
    "strings": _strings(),
    "tf_idf": _tf_idf(),
    "convolution": _convolution(),
}
