"""Seeds of what the Hub says, of its cache, and of names as they are typed."""

import json

from support.models import make_model, node
from support.seed_sessions import LIMITS, session

COMMIT, SHA256 = "c" * 40, "5a" * 32
FILES = ["onnx/model.onnx", "onnx/model_int8.onnx", "config.json", "model.safetensors"]
REPLIES = f"""HTTP/1.1 302 Found\r
X-Repo-Commit: {COMMIT}\r
X-Linked-Etag: "{SHA256}"\r
X-Linked-Size: 1000\r
HTTP/2 206\r
ETag: W/"{COMMIT}"\r
Content-Length: 900\r
Content-Range: bytes 100-999/1000\r
RateLimit: "api";r=0;t=55\r
X-Error-Code: GatedRepo\r
"""
NAMES = r"""hf:owner/name/onnx/model.onnx@refs/pr/1
../weights/./model.onnx_data
https://huggingface.co/owner/name/blob/v2/model.onnx?download=true
https://user:word@huggingface.co:443/owner
"C:\Program Files\sennet.exe" ".\my photos\" a\\\"b "" é😀
\\?\UNC\server\share\con.txt
IMG_*.?pg
IMG_01.jpg
"""


def _listing(files):
    return {"sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}


def _cache(notes):
    model = make_model([node("Relu", "x", "y")], {"x": [2]}, "y").SerializeToString()
    top = "hub/models--owner--name"
    recipe = {"sennet_recipe": 1, "task": "raw"}
    fuzzed = notes | {"refs/main": COMMIT, f"snapshots/{COMMIT}/model.sennet.json": recipe}
    return session(
        f"info hf:owner/name {LIMITS}",
        {f"{top}/snapshots/{COMMIT}/model.onnx": model},
        {f"{top}/{name}": content for name, content in fuzzed.items()},
    )


def seeds():
    tree = {"format_version": 1, "files": {"model.onnx": {"size": 1}}}
    return {
        "listing": json.dumps(_listing(FILES)).encode(),
        "replies": REPLIES.encode(),
        "names": NAMES.encode(),
        "own-cache": _cache({f".sennet/{COMMIT}.json": _listing(["model.onnx"])}),
        "shared-cache": _cache({f"trees/{COMMIT}.json": tree}),
    }
