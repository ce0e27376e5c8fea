"""Frames a second of detecting, tracking and writing a marked video, beside `yolo track`.

Both take the same ONNX file and two cores, in turns. Each one's start-up, measured on a clip of one
frame, is taken off. The video is vtest.avi of Debian's opencv-doc.

A model with seeded weights finds nothing to track or draw, so SENNET_VIDEO_MODEL may name a trained
export of Ultralytics' to use in its place.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmark.report import Cell, Table, Target
from benchmark.sections.cold import peak_mib
from benchmark.sections.folder import PREDICT, Contender, with_metadata
from benchmark.setup import Setup, say
from benchmark.timing import BenchmarkError, Command, run, time_command_ms

VIDEO = "usr/share/doc/opencv-doc/examples/data/vtest.avi"
FRAMES = 790


def fetch_video(cache: Path) -> Path:
    """Unpacks the one file, as the package is large and of no other use."""
    if not shutil.which("ffmpeg"):
        raise BenchmarkError("the video section needs the package ffmpeg")
    path = cache / Path(VIDEO).name
    if not path.exists():
        say("fetching vtest.avi from the package opencv-doc")
        script = (
            'cd "$(mktemp -d)" && apt-get download opencv-doc && '
            f'dpkg-deb --fsys-tarfile *.deb | tar -x ./{VIDEO} && mv {VIDEO} "$0" && rm -r "$PWD"'
        )
        run(["sh", "-c", script, path.absolute()])
    return path


def cut(video: Path, frames: int, folder: Path) -> Path:
    path = folder / f"first{frames}.avi"
    run(["ffmpeg", "-y", "-i", video, "-frames:v", frames, "-c", "copy", path])
    return path


def confined(command: Command) -> Command:
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    offline = ["YOLO_OFFLINE=True", "YOLO_AUTOINSTALL=False"]
    return ["env", *offline, "taskset", "--cpu-list", cores, *command]


def rates(contenders: list[Contender], single: Path, clip: Path, frames: int) -> list[float]:
    def seconds(index: int, video: Path) -> float:
        return time_command_ms(confined(contenders[index](video))) / 1000

    order = list(range(len(contenders)))
    start_ups = [min(seconds(index, single) for _ in range(2)) for index in order]
    totals = [0.0] * len(contenders)
    for index in [*order, *reversed(order)]:
        totals[index] += seconds(index, clip) - start_ups[index]
    if min(totals) <= 0:
        raise BenchmarkError("start-up times vary more than a video takes; use a quieter machine")
    return [2 * (frames - 1) / total for total in totals]


def measure(setup: Setup) -> Iterator[Table]:
    if not setup.choose(["yolo11n"]):
        return
    folder = setup.scratch / "video"
    folder.mkdir()
    trained = os.environ.get("SENNET_VIDEO_MODEL")
    model = Path(trained or with_metadata(setup.models(["yolo11n"])["yolo11n"].path, folder))
    video, frames = fetch_video(setup.cache), FRAMES // 10 if setup.quick else FRAMES
    single, tenth, clip = (cut(video, count, folder) for count in [1, frames // 10, frames])

    def sennet(source: Path) -> Command:
        marked = ["-o", folder / "marked.mp4", "--overwrite"]
        return [setup.sennet, "run", model, source, "--track", *marked]

    def yolo(source: Path) -> Command:
        track = [sys.executable, "-c", PREDICT, "track", f"model={model}", f"source={source}"]
        options = ["tracker=bytetrack.yaml", "save=True", "verbose=False", "exist_ok=True"]
        return [*track, *options, f"project={folder}"]

    say(f"video: {model.stem}, beside yolo track")
    ours, theirs = rates([sennet, yolo], single, clip, frames)
    short, long = (peak_mib(confined(sennet(source))) for source in [tenth, clip])
    row: dict[str, Cell] = {"model": model.stem, "sennet /s": ours, "yolo track /s": theirs}
    memory = {f"MiB, {frames // 10} frames": short, f"MiB, {frames} frames": long}
    yield Table(
        f"Frames a second over {frames} frames of vtest.avi, tracked and drawn, 2 cores",
        [{**row, "rate ÷": ours / theirs, **memory}],
        [
            Target("frames a second ÷ yolo track", ours / theirs, 2.5, True),
            Target("peak memory for ten times the frames", long / short, 1.1),
        ],
    )
