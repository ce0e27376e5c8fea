"""sennet knows exactly the attributes of each operator's schema, and refuses every other."""

from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from onnx import helper

from support import models
from support.schemas import supported, versions
from support.single_node import floats, single

UNKNOWN = "so its meaning is unknown"


def test_every_operator_of_the_standard_runs_from_its_first_opset():
    for schema in onnx.defs.get_all_schemas_with_history():
        if schema.domain != "ai.onnx.preview.training":
            first, last = supported()[schema.domain, schema.name]
            assert first <= schema.since_version <= last, schema.name
    assert supported()["", "Relu"][1] == onnx.defs.onnx_opset_version()


def test_only_the_attributes_of_the_schema_are_known(sennet, tmp_path):
    ever = {}
    for version in versions():
        ever.setdefault(version.operator, {"novel"}).update(version.schema.attributes)
    expected = {}
    for version in versions():
        own = set(version.schema.attributes)
        trials = [own, *({name} for name in ever[version.operator] - own)]
        for opset in {version.first, version.last}:
            for names in trials:
                case = single(version.operator, opset, **dict.fromkeys(names, 1))
                name = f"{version.operator}-{opset}-{'own' if names == own else min(names)}"
                (tmp_path / name / "test_data_set_0").mkdir(parents=True)
                models.save_model(case.model(), tmp_path / name / "model.onnx")
                is_old_hint = names == {"consumed_inputs"} and opset <= 5
                expected[name] = names != own and not is_old_hint

    sennet("check", tmp_path, "--junit", tmp_path / "report.xml", "--quiet", status=1)
    refused = {
        case.get("name").rpartition("/")[2]: UNKNOWN in case.find("failure").get("message")
        for case in ElementTree.parse(tmp_path / "report.xml").iter("testcase")
    }
    assert [name for name in expected if refused[name] != expected[name]] == []


def run(sennet, folder, model, *options, status=3):
    path = models.save_model(model, folder / "model.onnx")
    return sennet("run", path, "--fill", "ones", *options, status=status).stderr


def test_the_refusal_names_the_node_and_the_attribute(sennet, tmp_path):
    message = run(sennet, tmp_path, single("Softmax", 13, floats(3), temperature=2.0).model())
    assert (
        '"tested" has the attribute "temperature", which Softmax does not have in opset 13'
        in message
    )


def test_trying_a_newer_opset_does_not_pass_over_its_attributes(sennet, tmp_path):
    model = single("Relu", 99, floats(3), ceiling=6.0).model()
    assert UNKNOWN in run(sennet, tmp_path, model, "--try-newer-opset")


def test_subgraphs_and_functions_are_checked_too(sennet, tmp_path):
    odd = models.node("Relu", "x", "z", ceiling=6.0)
    branch = helper.make_graph([odd], "branch", [], [helper.make_empty_tensor_value_info("z")])
    choice = models.node("If", "c", "y", then_branch=branch, else_branch=branch)
    model = models.make_model([choice], {"x": [2]}, {"y": [2]}, {"c": np.bool_(True)})
    assert UNKNOWN in run(sennet, tmp_path, model)

    call = models.node("Own", "x", "y", domain="own")
    model = models.make_model([call], {"x": [2]}, {"y": [2]}, opset={"": 17, "own": 1})
    model.functions.append(helper.make_function("own", "Own", "x", "z", [odd], model.opset_import))
    assert UNKNOWN in run(sennet, tmp_path, model)


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (helper.make_attribute("beta", 0.1), "attribute beta comes twice"),
        (
            helper.make_attribute("alpha", [helper.make_tensor("", 1, [], [2])]),
            "of an unknown kind",
        ),
    ],
    ids=["twice", "kind"],
)
def test_a_known_name_is_not_passed_over_either(sennet, tmp_path, extra, cause):
    model = single("HardSigmoid", 13, floats(3), beta=0.3).model()
    model.graph.node[0].attribute.append(extra)
    assert cause in run(sennet, tmp_path, model)


def test_notes_that_tools_leave_are_allowed(sennet, tmp_path):
    case = single("Relu", 14, floats(3), __origin="layer 3")
    case.check(sennet, tmp_path)
