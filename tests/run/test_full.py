"""Runs beside real tools, and at full size."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.paths import ROOT
from support.pictures import read_records, save_folder, save_picture
from support.tools import run_tool

pytestmark = pytest.mark.full

RECIPES = ROOT / "docs" / "cluster"


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def with_sennet(sennet):
    return {"PATH": f"{sennet.path.parent}{os.pathsep}{os.environ['PATH']}"}


def link_copies(picture, folder, count):
    """A file takes only so many links, so each thousand has a copy of its own."""
    for index in range(count):
        path = folder / f"{index // 1000:03}" / f"{index:06}{picture.suffix}"
        if index % 1000 == 0:
            path.parent.mkdir(parents=True)
            original = shutil.copy(picture, path)
        else:
            os.link(original, path)
    return folder


def test_ultralytics_loads_the_labels(sennet, example):
    from ultralytics.data.dataset import YOLODataset

    shutil.copytree(example / "scenes", "set/images/train")
    save_picture(Path("set/images/train/blank.png"), (120, 160, 220))
    sennet(example / "model.onnx", "set/images", "--format", "yolo", "-o", "set/labels")
    records = sennet(example / "model.onnx", "set/images", "--format", "json").json()
    data = {"names": dict(enumerate("abcd")), "channels": 3}
    labels = YOLODataset("set/images/train", data=data, augment=False).labels
    assert len(labels) == len(records) == 4
    for loaded, record in zip(labels, records, strict=True):
        assert loaded["cls"].ravel().tolist() == [each["class"] for each in record["detections"]]
        centres, sizes = loaded["bboxes"][:, :2], loaded["bboxes"][:, 2:]
        corners = np.hstack([centres - sizes / 2, centres + sizes / 2])
        want = np.reshape([each["box"] for each in record["detections"]], (-1, 4))
        np.testing.assert_allclose(
            corners * ((record["width"], record["height"]) * 2), want, atol=0.02
        )


@pytest.mark.parametrize("codec", ["ppm", "mjpeg", "png"])
def test_ffmpeg_pipes_frames(sennet, detector, codec):
    need("ffmpeg")
    clips = "color=red:d=1:r=10[a];color=blue:d=2:r=10[b];[a][b]concat"
    command = [
        "ffmpeg",
        "-v",
        "error",
        "-f",
        "lavfi",
        "-i",
        clips,
        "-f",
        "image2pipe",
        "-c:v",
        codec,
        "-",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as ffmpeg:
        run_tool(*sennet.command(detector, "-", "-o", "out.jsonl"), stdin=ffmpeg.stdout)
    seen = [(r["frame"], r["detections"][0]["label"]) for r in read_records(Path("out.jsonl"))]
    assert seen == list(enumerate(["red"] * 10 + ["blue"] * 20))


def test_gnu_parallel(sennet, detector):
    need("parallel")
    photos = save_folder(Path("my photos"), 30, broken=[3])
    sennet(detector, photos, "-o", "want.csv", status=4)
    for _ in range(2):
        arguments = [4, "my shards", "got.csv", detector, photos]
        run_tool(RECIPES / "parallel.sh", *arguments, env={**with_sennet(sennet), "HOME": "."})
        assert Path("got.csv").read_bytes() == Path("want.csv").read_bytes()


def test_a_slurm_array_survives_a_requeue(sennet, example):
    need("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare")
    alone = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
    attempt = subprocess.run([*alone, "true"], capture_output=True, text=True, check=False)
    if attempt.returncode != 0:
        pytest.skip(f"Slurm needs namespaces of its own: {attempt.stderr}")

    run = [example / "model.onnx", link_copies(example / "scenes/lake.jpg", Path("in"), 1500)]
    job = ["--array=0-2", RECIPES / "array.sbatch", 3, "shards", *run, "--threads", 1]
    run_tool(
        *alone, "bash", Path(__file__).with_name("slurm_alone.sh"), *job, env=with_sennet(sennet)
    )
    log = next(Path().glob("slurm-*_1.out")).read_text()
    assert "REQUEUE" in log
    assert "from the earlier run" in log
    sennet("merge", *Path("shards").glob("*.jsonl"), "-o", "got.jsonl")
    sennet(*run, "-o", "want.jsonl")
    assert Path("got.jsonl").read_bytes() == Path("want.jsonl").read_bytes()
