"""The WebAssembly build, under Node and in a browser."""

import json
import queue
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from PIL import Image

from support.example import SCENES, assert_finds_the_truth
from support.paths import BUILD
from support.tools import run_tool

pytestmark = pytest.mark.target("wasm")


def ask_node(**request):
    driver = Path(__file__).with_name("driver.js")
    return json.loads(
        run_tool("node", driver, BUILD / "docs" / "web", input=json.dumps(request, default=str))
    )


@pytest.mark.parametrize("scene", SCENES)
def test_the_example_is_stepped_to_the_right_answer(example, tmp_path, scene):
    picture = Image.open(example / "scenes" / scene).convert("RGBA")
    (tmp_path / "rgba").write_bytes(picture.tobytes())
    size = {"width": picture.width, "height": picture.height}
    answer = ask_node(model=example / "model.onnx", rgba=tmp_path / "rgba", **size)
    assert_finds_the_truth(scene, answer["detections"])
    assert len(answer["progress"]) > 5
    assert answer["progress"] == sorted(answer["progress"])


def test_a_cut_off_model_is_an_exception(example, tmp_path):
    (tmp_path / "half.onnx").write_bytes((example / "model.onnx").read_bytes()[:100_000])
    assert "download" in ask_node(model=tmp_path / "half.onnx")["error"]


def test_padded_nms():
    # The first three overlap each other by 0.82 or more, as do the next two.
    boxes = [[0, x, 1, x + 1] for x in (0, 0.1, 0.05, 10, 10.1, 100)]
    scores = [0.9, 0.75, 0.6, 0.95, 0.5, 0.3]
    requests = [
        {"boxes": boxes, "scores": scores, "maxOutputSize": size, "iouThreshold": threshold}
        for size, threshold in [(5, 0.5), (2, 0.5), (8, 0.99)]
    ]
    assert ask_node(nms=requests) == [
        {"indices": [3, 0, 5, 0, 0], "numValid": 3},
        {"indices": [3, 0], "numValid": 2},
        {"indices": [3, 0, 1, 2, 4, 5, 0, 0], "numValid": 6},
    ]


def test_it_uses_simd():
    assert b"simd128" in (BUILD / "libsennet.a").read_bytes()


class PageHandler(SimpleHTTPRequestHandler):
    """Serves the page, and collects what visitor.html reports."""

    def do_POST(self):
        self.server.reports.put(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response(204)
        self.end_headers()


@pytest.fixture
def site(example, tmp_path):
    folder = tmp_path / "site"
    shutil.copytree(BUILD / "docs" / "web", folder)
    shutil.copy(Path(__file__).with_name("visitor.html"), folder)
    shutil.copy(example / "scenes" / "shore.jpg", folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(PageHandler, directory=folder)) as server:
        server.reports = queue.Queue()
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.mark.full
def test_the_page_steps_a_chosen_picture_in_chromium(site, tmp_path):
    command = [
        "chromium",
        "--headless",
        "--no-sandbox",  # which cannot start as root
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={tmp_path / 'profile'}",
        f"http://127.0.0.1:{site.server_port}/visitor.html",
    ]
    with subprocess.Popen(command) as browser:
        try:
            bundled, chosen = site.reports.get(timeout=120), site.reports.get(timeout=120)
        finally:
            browser.terminate()
    frames = re.fullmatch(r"Objects found: 8\. Frames taken: (\d+)\.", bundled)
    assert frames and int(frames[1]) > 1, bundled
    assert chosen.startswith("Objects found: 7.")
