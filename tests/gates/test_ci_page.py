"""The gate script and the jobs of docs/ci.md."""

import os
import re
import shutil
import subprocess

import yaml
from junitparser import JUnitXml

from support.gates import write_example_as_yolo
from support.paths import ROOT
from support.tools import code_blocks


def run_gate(sennet, folder):
    (script,) = code_blocks("docs/ci.md", "bash")
    # Tests bound neither time nor memory.
    script = re.sub(r"(--max \w+)=[\d.]+", r"\1=1e9 --runs 1", script)
    path = f"{sennet.path.parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(["bash", "-c", script], cwd=folder, env={**os.environ, "PATH": path})
    reports = {path.stem: JUnitXml.fromfile(str(path)) for path in folder.glob("reports/*.xml")}
    return process.returncode, {name: report.failures for name, report in reports.items()}


def test_the_script_runs_every_gate_and_fails_with_any(sennet, example, tmp_path):
    write_example_as_yolo(tmp_path / "data")
    (tmp_path / "models").mkdir()
    for name in "released", "candidate":
        shutil.copy(example / "model.onnx", tmp_path / "models" / f"{name}.onnx")
    assert run_gate(sennet, tmp_path) == (0, {"info": 0, "diff": 0, "eval": 0, "bench": 0})
    for labels in tmp_path.glob("data/labels/val/*.txt"):
        labels.write_text("0 0.01 0.01 0.01 0.01")
    assert run_gate(sennet, tmp_path) == (1, {"info": 0, "diff": 0, "eval": 1, "bench": 0})


def test_the_jobs_are_yaml_and_name_files_that_exist():
    texts = code_blocks("docs/ci.md", "yaml")
    github, gitlab = map(yaml.safe_load, texts)
    assert "bash ci/gate.sh" in [step.get("run") for step in github["jobs"]["gate"]["steps"]]
    assert gitlab["gate"]["script"] == ["bash ci/gate.sh"]
    for text in texts:
        (package_list,) = re.findall(r"tools/sennet/([\w/.-]+)", text)
        assert (ROOT / package_list).is_file()
