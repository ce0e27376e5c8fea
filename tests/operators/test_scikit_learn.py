"""Models as skl2onnx converts them, against onnxruntime and scikit-learn's own answers."""

import importlib

import numpy as np
import pytest
from onnx import helper

from support.models import assert_close, run_onnxruntime, run_sennet

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore")]

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(160, 5)).astype(np.float32)
TARGET = FEATURES @ [1, -2, 0.5, 0, 1] + RANDOM.normal(size=160)
TRAIN, TEST = slice(120), slice(120, None)
FEW_TREES = {"n_estimators": 15}

CLASSIFIERS = [
    ("linear_model.LogisticRegression", {}),
    ("linear_model.SGDClassifier", {"loss": "log_loss", "alpha": 0.1}),
    ("linear_model.RidgeClassifier", {}),
    ("svm.LinearSVC", {}),
    ("svm.SVC", {}),
    ("svm.SVC", {"probability": True}),
    ("svm.SVC", {"probability": True, "kernel": "poly"}),
    ("svm.NuSVC", {"kernel": "sigmoid"}),
    ("tree.DecisionTreeClassifier", {}),
    ("ensemble.RandomForestClassifier", FEW_TREES | {"max_depth": 4}),
    ("ensemble.ExtraTreesClassifier", FEW_TREES | {"max_depth": 4}),
    ("ensemble.GradientBoostingClassifier", FEW_TREES),
    ("ensemble.HistGradientBoostingClassifier", {"max_iter": 15}),
    ("ensemble.AdaBoostClassifier", FEW_TREES),
    ("naive_bayes.GaussianNB", {}),
    ("neighbors.KNeighborsClassifier", {"n_neighbors": 1}),
    ("neural_network.MLPClassifier", {"max_iter": 30}),
]
REGRESSORS = [
    ("linear_model.LinearRegression", {}),
    ("linear_model.Ridge", {}),
    ("svm.SVR", {}),
    ("svm.LinearSVR", {}),
    ("svm.OneClassSVM", {}),
    ("tree.DecisionTreeRegressor", {}),
    ("ensemble.RandomForestRegressor", FEW_TREES),
    ("ensemble.GradientBoostingRegressor", FEW_TREES),
    ("ensemble.IsolationForest", {"n_estimators": 5}),
    ("neighbors.KNeighborsRegressor", {}),
    ("cluster.KMeans", {"n_clusters": 3}),
]
TRANSFORMERS = [
    ("preprocessing.StandardScaler", {}),
    ("preprocessing.MinMaxScaler", {}),
    ("preprocessing.RobustScaler", {}),
    ("preprocessing.Normalizer", {"norm": "l1"}),
    ("preprocessing.Normalizer", {"norm": "l2"}),
    ("preprocessing.Binarizer", {}),
    ("preprocessing.PolynomialFeatures", {}),
    ("preprocessing.KBinsDiscretizer", {"encode": "onehot-dense"}),
    ("impute.SimpleImputer", {"missing_values": float(FEATURES[130, 2])}),
    ("decomposition.PCA", {"n_components": 3}),
]


def make(name, **settings):
    module, _, kind = name.rpartition(".")
    estimator = getattr(importlib.import_module(f"sklearn.{module}"), kind)(**settings)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    return estimator


def outputs_of(sennet, folder, estimator, x):
    from skl2onnx import to_onnx

    model = to_onnx(estimator, x[:1], target_opset={"": 18, "ai.onnx.ml": 3})
    for node in model.graph.node:
        if node.op_type == "StringNormalizer":  # onnxruntime's default may not be installed
            node.attribute.append(helper.make_attribute("locale", "C"))
    feeds = {model.graph.input[0].name: x}
    got = run_sennet(sennet, model, feeds, folder)
    for name, want in run_onnxruntime(model, feeds).items():
        if isinstance(want, list):  # maps, whose keys scikit-learn sorts
            want = np.float32([[row[key] for key in sorted(row)] for row in want])
        assert_close(got[name], want.astype(str) if want.dtype == object else want, 1e-4)
    return [got[output.name] for output in model.graph.output]


@pytest.mark.parametrize("classes", [[4, 9], ["low", "high"], [5, 2, 8], ["b", "c", "a"]], ids=str)
@pytest.mark.parametrize(("name", "settings"), CLASSIFIERS, ids=str)
def test_classifiers(sennet, tmp_path, name, settings, classes):
    labels = np.array(classes)[np.digitize(TARGET, [0] if len(classes) == 2 else [-1, 1])]
    estimator = make(name, **settings).fit(FEATURES[TRAIN], labels[TRAIN])
    label, scores = outputs_of(sennet, tmp_path, estimator, FEATURES[TEST])
    assert label.ravel().tolist() == estimator.predict(FEATURES[TEST]).tolist()
    if hasattr(estimator, "predict_proba"):
        np.testing.assert_allclose(scores, estimator.predict_proba(FEATURES[TEST]), atol=1e-4)


@pytest.mark.parametrize(("name", "settings"), REGRESSORS, ids=str)
def test_regressors(sennet, tmp_path, name, settings):
    estimator = make(name, **settings).fit(FEATURES[TRAIN], TARGET[TRAIN])
    got = outputs_of(sennet, tmp_path, estimator, FEATURES[TEST])[0]
    np.testing.assert_allclose(got.ravel(), estimator.predict(FEATURES[TEST]), atol=1e-4)


@pytest.mark.parametrize(("name", "settings"), TRANSFORMERS, ids=str)
def test_transformers(sennet, tmp_path, name, settings):
    estimator = make(name, **settings).fit(FEATURES[TRAIN])
    [got] = outputs_of(sennet, tmp_path, estimator, FEATURES[TEST])
    np.testing.assert_allclose(got, estimator.transform(FEATURES[TEST]), atol=1e-4)


def test_categories(sennet, tmp_path):
    words = np.array([["oak", "tall"], ["elm", "low"], ["ash", "tall"], ["yew", "low"]])
    settings = {"handle_unknown": "ignore", "sparse_output": False}
    estimator = make("preprocessing.OneHotEncoder", **settings).fit(words[:3])
    [got] = outputs_of(sennet, tmp_path, estimator, words)
    np.testing.assert_array_equal(got, estimator.transform(words))


def test_text(sennet, tmp_path):
    from sklearn.pipeline import make_pipeline

    texts = np.array(
        ["One fine day, one FINE walk", "rain and more rain", "fine rain", "walk in rain"]
    )
    steps = make("feature_extraction.text.TfidfVectorizer", ngram_range=(1, 2))
    estimator = make_pipeline(steps, make("linear_model.LogisticRegression"))
    estimator.fit(texts[:3], ["glad", "sad", "glad"])
    label, scores = outputs_of(sennet, tmp_path, estimator, texts)
    assert label.tolist() == estimator.predict(texts).tolist()
    np.testing.assert_allclose(scores, estimator.predict_proba(texts), atol=1e-4)
