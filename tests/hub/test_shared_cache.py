"""sennet and huggingface_hub each find, offline, what the other has downloaded from the Hub."""

import sys

import pytest

from support.tools import run_tool

pytestmark = pytest.mark.full

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
FILES = ["onnx/model.onnx", "config.json"]
FIND = f"""
from huggingface_hub import hf_hub_download, scan_cache_dir
for file in {FILES}:
    print(hf_hub_download("{REPOSITORY}", file))
assert scan_cache_dir().warnings == []
"""


@pytest.fixture
def online(tmp_path, monkeypatch):
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    return {"HF_HOME": str(tmp_path)}


def model_path(sennet, env):
    return sennet("info", f"hf:{REPOSITORY}", "--format", "json", env=env).json()["model"]


def test_huggingface_hub_finds_what_sennet_has_downloaded(sennet, online):
    path = model_path(sennet, online)
    found = run_tool(sys.executable, "-c", FIND, env=online | {"HF_HUB_OFFLINE": "1"})
    assert found.splitlines()[0] == path


def test_sennet_finds_what_huggingface_hub_has_downloaded(sennet, online):
    found = run_tool(sys.executable, "-c", FIND, env=online)
    assert model_path(sennet, online | {"HF_HUB_OFFLINE": "1"}) == found.splitlines()[0]
