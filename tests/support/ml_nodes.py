"""Nodes of the ai.onnx.ml domain and of its companions in com.microsoft, for which ONNX has no
test cases."""

import itertools

import numpy as np
from onnx import numpy_helper

from support.single_node import floats, integers, single

FEATURES = floats(9, 4)
WORDS = np.array([["oak", "elm"], ["", "ash"]], object)
TEXTS = np.array(["A fine, fine day;  héllo", "", "x y zz"], object)
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]
BRANCHES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT"]
KERNELS = ["LINEAR", "POLY", "RBF", "SIGMOID"]


def ml(operator, *inputs, opset=1, **attributes):
    return single(f"ai.onnx.ml.{operator}", opset, *inputs, **attributes)


def reals(count, seed=0):
    return floats(count, seed=seed).tolist()


def labels(count, as_strings, integer_name="classlabels_ints"):
    if as_strings:
        return {"classlabels_strings": ["yew", "ash", "oak", "elm"][:count]}
    return {integer_name: [7, 3, 11, 5][:count]}


def forest(prefix, ids, *, is_positive=False):
    """Three full trees of seven nodes, in which each leaf votes for each of `ids`."""
    nodes = list(itertools.product(range(3), range(7)))
    votes = list(itertools.product(range(3), range(3, 7), ids))
    weights = floats(len(votes))
    return {
        "nodes_treeids": [tree for tree, _ in nodes],
        "nodes_nodeids": [node for _, node in nodes],
        "nodes_featureids": [(tree + node) % 4 for tree, node in nodes],
        "nodes_modes": [BRANCHES[tree + node & 3] if node < 3 else "LEAF" for tree, node in nodes],
        "nodes_values": [float(FEATURES[node, (tree + node) % 4]) for tree, node in nodes],
        "nodes_truenodeids": [2 * node + 1 if node < 3 else 0 for _, node in nodes],
        "nodes_falsenodeids": [2 * node + 2 if node < 3 else 0 for _, node in nodes],
        "nodes_missing_value_tracks_true": [node % 2 for _, node in nodes],
        f"{prefix}_treeids": [tree for tree, _, _ in votes],
        f"{prefix}_nodeids": [node for _, node, _ in votes],
        f"{prefix}_ids": [index for _, _, index in votes],
        f"{prefix}_weights": (abs(weights) / 4 if is_positive else weights).tolist(),
    }


def as_doubles(attributes):
    """The form of opset 3, with tensors of float64 in place of lists of floats."""
    return {
        name + "_as_tensor" * is_real: numpy_helper.from_array(np.array(v)) if is_real else v
        for name, v in attributes.items()
        for is_real in [isinstance(v, list) and isinstance(v[0], float)]
    }


def trees():
    with_gaps = np.where(floats(9, 4, seed=1) > 1, np.nan, FEATURES)

    def classifier(count, as_strings, x=with_gaps, opset=1, **attributes):
        names = labels(count, as_strings, "classlabels_int64s")
        return ml("TreeEnsembleClassifier", x, opset=opset, outputs=2, **names, **attributes)

    for transform, as_strings in itertools.product(TRANSFORMS, [False, True]):
        votes = forest("class", range(3))
        yield classifier(3, as_strings, post_transform=transform, base_values=reals(3), **votes)
    for as_strings in False, True:
        yield classifier(2, as_strings, **forest("class", [0], is_positive=True))
        yield classifier(2, as_strings, **forest("class", [0]))
        yield classifier(
            2, as_strings, post_transform="LOGISTIC", base_values=[0.4], **forest("class", [0])
        )
    doubles = as_doubles(forest("class", range(3)) | {"base_values": reals(3)})
    yield classifier(3, False, np.float64(FEATURES), 3, **doubles)

    for function, targets in itertools.product(["SUM", "AVERAGE", "MIN", "MAX"], [1, 2]):
        votes = forest("target", range(targets)) | {"base_values": reals(targets)}
        yield ml(
            "TreeEnsembleRegressor",
            with_gaps,
            n_targets=targets,
            aggregate_function=function,
            **votes,
        )
    doubles = as_doubles(forest("target", [0]) | {"base_values": reals(1)})
    yield ml("TreeEnsembleRegressor", np.float64(FEATURES), opset=3, n_targets=1, **doubles)


def linear_models():
    for transform, as_strings in itertools.product(TRANSFORMS, [False, True]):
        weights = {"coefficients": reals(12), "intercepts": reals(3), "post_transform": transform}
        yield ml("LinearClassifier", FEATURES, outputs=2, **weights, **labels(3, as_strings))
        yield ml("LinearRegressor", FEATURES, targets=3, **weights)
    weights = {"coefficients": reals(8), "intercepts": reals(2)}
    yield ml("LinearClassifier", integers(5, 4), outputs=2, **weights, **labels(2, False))
    yield ml("LinearClassifier", FEATURES[0], outputs=2, **weights, **labels(2, True))
    yield ml("LinearRegressor", FEATURES, coefficients=reals(4))


def support_vector_machines():
    for kernel, classes, has_odds in itertools.product(KERNELS, [2, 3, 4], [False, True]):
        sizes, pairs = [2, 1, 3, 2][:classes], classes * (classes - 1) // 2
        yield ml(
            "SVMClassifier",
            FEATURES,
            outputs=2,
            kernel_type=kernel,
            kernel_params=[0.3, 0.5, 3.0],
            vectors_per_class=sizes,
            support_vectors=reals(4 * sum(sizes)),
            coefficients=reals((classes - 1) * sum(sizes), 1),
            rho=reals(pairs, 2),
            **labels(classes, has_odds),
            **({"prob_a": reals(pairs, 3), "prob_b": reals(pairs, 4)} if has_odds else {}),
        )
    for kernel, one_class in itertools.product(KERNELS, [0, 1]):
        yield ml(
            "SVMRegressor",
            FEATURES,
            kernel_type=kernel,
            kernel_params=[0.3, 0.5, 2.0],
            n_supports=5,
            support_vectors=reals(20),
            coefficients=reals(5),
            rho=[0.2],
            one_class=one_class,
        )
    linear = {"kernel_params": [0.0] * 3, "rho": [0.2]}
    yield ml("SVMRegressor", FEATURES, coefficients=reals(4), **linear)


def preprocessing():
    with_zeros = np.float32([*FEATURES, [0, 0, 0, 0]])
    for norm in "MAX", "L1", "L2":
        yield ml("Normalizer", with_zeros, norm=norm)
        yield ml("Normalizer", integers(6, low=1), norm=norm)
    yield ml("Scaler", FEATURES, offset=reals(4), scale=reals(4, 1))
    yield ml("Scaler", integers(2, 3), offset=[0.5], scale=[3.0])
    gaps = np.where(FEATURES > 0.5, np.nan, FEATURES)
    yield ml("Imputer", gaps, imputed_value_floats=reals(4), replaced_value_float=np.nan)
    yield ml("Imputer", with_zeros, imputed_value_floats=[9.0])
    yield ml(
        "Imputer", integers(9, 2, high=-7), imputed_value_int64s=[4, 5], replaced_value_int64=-8
    )
    yield ml("FeatureVectorizer", FEATURES, floats(9, 2), floats(9, 1), inputdimensions=[3, 4, 1])
    yield ml("FeatureVectorizer", integers(3), integers(2), inputdimensions=[3, 2])

    names, numbers = ["ash", "oak", "yew"], integers(3, 4, low=-1, high=3)
    for x in WORDS, numbers:
        defaults = {"default_int64": 40, "default_string": "other"}
        yield ml("CategoryMapper", x, cats_strings=names, cats_int64s=[2, -1, 0], **defaults)
        yield ml("LabelEncoder", x, classes_strings=names, **defaults)
    yield ml("OneHotEncoder", WORDS, cats_strings=names)
    yield ml("OneHotEncoder", numbers, cats_int64s=[3, -1, 1])
    yield ml("OneHotEncoder", np.float32([[1.9], [-1]]), cats_int64s=[3, -1, 1], zeros=0)


def companions():
    for metric in "euclidean", "sqeuclidean":
        yield single("com.microsoft.CDist", 1, FEATURES, floats(3, 4), metric=metric)
    rules = [{"tokenexp": "[a-zA-Z0-9_]+"}, {"tokenexp": r"\b\w\w+\b"}, {"tokenexp": "f|fin|y"}]
    rules += [{"separators": [" ", "[,;]"]}, {"separators": ["ine"]}]
    ways = list(itertools.product(rules, [0, 1], [1, 2]))
    ways += [({"separators": [""]}, 0, 1), ({"tokenexp": "."}, 1, 1)]
    for rule, mark, fewest in ways:
        settings = {"mark": mark, "mincharnum": fewest, "pad_value": "#"}
        x = TEXTS[:, None] if mark else TEXTS
        yield single("com.microsoft.Tokenizer", 1, x, **rule, **settings)


FAMILIES = [trees, linear_models, support_vector_machines, preprocessing, companions]
