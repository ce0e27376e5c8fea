"""The Windows program, under wine, with names and commands as its users have them."""

import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import paths, pictures
from support.pictures import read_records, read_tree, save_picture
from support.program import WRAPPER, Program
from support.wine import CTRL_C_STATUS, SKIPS

pytestmark = pytest.mark.target("windows")

JSONL = "--format", "jsonl"
LINUX_PROGRAM = paths.ROOT / "build" / "sennet"
SHARED_CASES = sorted(paths.SHARED.glob("models/*/test_data_set_0"))


@pytest.fixture(autouse=True)
def scratch_folder_with_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures.save_detector(tmp_path / "detector.onnx")
    pictures.save_classifier(tmp_path / "classifier.onnx")


def linux(*arguments):
    return subprocess.run([LINUX_PROGRAM, *map(str, arguments)], capture_output=True, check=True)


def windows_path(path):
    return "Z:" + str(Path(path).absolute()).replace("/", "\\")


def inputs_of(result):
    return [record["input"] for record in result.records()]


def in_cmd(line):
    line = line.replace("sennet", windows_path(paths.PROGRAM))
    return subprocess.run([*WRAPPER, "cmd", "/c", line], capture_output=True, check=False)


def test_names_in_any_script(sennet):
    names = ["Ålesund/ü.png", "写真/猫.png", "😀/кот.png"]
    for name in names:
        save_picture(Path("fotos", name))
    shutil.copy("detector.onnx", "модель.onnx")
    sennet("модель.onnx", "fotos", "-o", "結果.jsonl", "--draw", "gezeichnet é")
    assert [r["input"] for r in read_records(Path("結果.jsonl"))] == [f"fotos/{n}" for n in names]
    assert sorted(read_tree(Path("gezeichnet é"))) == names


def test_paths_longer_than_260_characters(sennet):
    deep = Path(*["a folder with a rather long name"] * 12)
    save_picture(deep / "photo.png")
    sennet("detector.onnx", deep, "-o", deep / "out.csv", "--crops", Path("crops", deep))
    assert "photo.png" in (deep / "out.csv").read_text()
    assert list(read_tree(Path("crops", deep))) == ["red/photo_0.jpg"]


def test_drive_letters_and_backslashes(sennet):
    save_picture(Path("in", "site", "a.png"))
    sennet(
        windows_path("detector.onnx"), windows_path("in"), "-o", "out\\r.jsonl", "--draw", ".\\d\\"
    )
    (record,) = read_records(Path("out", "r.jsonl"))
    assert record["input"] == f"Z:{Path.cwd()}/in/site/a.png"
    assert list(read_tree(Path("d"))) == ["site/a.png"]
    listed = sennet("detector.onnx", "--list", "-", *JSONL, stdin="in\\site\\a.png\r\n")
    assert inputs_of(listed) == ["in/site/a.png"]


def test_a_completed_folder_name_may_end_in_a_backslash_and_a_quote():
    save_picture(Path("my photos", "a.png"))
    Path("job.bat").write_text(f'@{windows_path(paths.PROGRAM)} detector.onnx ".\\my photos\\" -q')
    assert b"a.png" in in_cmd("job.bat").stdout


def test_wildcards_are_expanded(sennet):
    for name in "in/b.PNG", "in/a.png", "in/c.jpg", "other/d.png":
        save_picture(Path(name))
    assert inputs_of(sennet("detector.onnx", "in\\*.png", *JSONL)) == ["in/a.png", "in/b.PNG"]
    assert inputs_of(sennet("detector.onnx", "*/d.???", *JSONL)) == ["other/d.png"]
    assert "in/*.gif" in sennet("detector.onnx", "in/*.gif", status=4).stderr


def test_classes_that_windows_reserves_or_cannot_tell_apart_get_folders(sennet):
    pictures.save_detector(Path("odd.onnx"), ["con", "Cardigan", "cardigan"])
    save_picture(Path("in", "a.png"), (255, 255, 255))
    sennet("odd.onnx", "in", "--crops", "crops")
    folders = sorted(Path(name).parent.name for name in read_tree(Path("crops")))
    assert folders == ["Cardigan", "_con", "cardigan~1"]


def test_an_input_is_not_replaced_under_another_spelling(sennet):
    before = save_picture(Path("photo.png")).read_bytes()
    for spelling in "PHOTO.PNG", windows_path("photo.png"), "photo.png.":
        result = sennet("detector.onnx", "photo.png", "-o", spelling, "--overwrite", status=2)
        assert "is an input" in result.stderr
    assert Path("photo.png").read_bytes() == before


def test_a_redirected_list_is_not_replaced():
    Path("list.txt").write_text(f"{save_picture(Path('a.png'))}\n")
    assert (
        in_cmd("sennet detector.onnx --list - -o list.txt --overwrite < list.txt").returncode == 2
    )
    assert Path("list.txt").read_text() == "a.png\n"


def test_pipes_carry_bytes_unchanged(sennet):
    """A PNG starts with a CR LF and a Ctrl-Z, which text mode would change and stop at."""
    image = save_picture(Path("a.png")).read_bytes()
    result = sennet("detector.onnx", "-", *JSONL, stdin=image)
    assert result.json()["detections"][0]["label"] == "red"
    assert "\r" not in result.stdout


def test_a_running_job_keeps_out_another_under_any_spelling(sennet):
    save_picture(Path("a.png"))
    command = sennet.command("detector.onnx", "--list", "-", "-o", "out.jsonl")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as first:
        first.stdin.write(b"a.png\n")
        first.stdin.flush()
        while not Path("out.jsonl").exists():
            time.sleep(0.01)
        second = sennet("detector.onnx", "a.png", "-o", "OUT.jsonl", "--overwrite", status=3)
    assert "another sennet is writing" in second.stderr
    assert first.returncode == 0
    assert len(read_records(Path("out.jsonl"))) == 1


def test_ctrl_c_leaves_a_job_that_resumes(sennet):
    Path("list.txt").write_text(f"{save_picture(Path('a.png'))}\n" * 20_000)
    job = ["detector.onnx", "--list", "list.txt", "-o", "out.jsonl", "--resume"]
    with subprocess.Popen(
        sennet.command(*job),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while not Path("out.jsonl").exists() or not Path("out.jsonl").stat().st_size:
            time.sleep(0.001)
        run.send_signal(signal.SIGINT)
        assert b"--resume" in run.stderr.read()
    assert run.returncode == CTRL_C_STATUS
    linux(*job)
    assert len(read_records(Path("out.jsonl"))) == 20_000


def test_a_library_comes_from_beside_the_program_and_never_from_the_current_folder():
    Path("bin").mkdir()
    program = Program(Path(shutil.copy(paths.PROGRAM, "bin")).absolute())
    save_picture(Path("a.tif"), kind="TIFF")
    shutil.copy(paths.BUILD / "libtiff-6.dll", ".")
    refused = program("detector.onnx", "a.tif", status=4, env={"WINEPATH": windows_path(".")})
    assert "libtiff-6.dll; put it, and the libraries that it needs, beside" in refused.stderr
    shutil.move("libtiff-6.dll", "bin")
    program("detector.onnx", "a.tif")


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
@pytest.mark.parametrize("starts_on_linux", [False, True])
def test_a_job_moves_between_systems(sennet, name, starts_on_linux):
    first, second = (linux, sennet) if starts_on_linux else (sennet, linux)
    pictures.save_folder(Path("in"), 6)
    job = ["detector.onnx", "in", "-o", name, "--draw", "drawn", "--resume"]
    first(*job)
    save_picture(Path("in", "zoo", "late.png"))
    assert "6 from the earlier run" in str(second(*job).stderr)
    linux("detector.onnx", "in", "-o", f"whole/{name}", "--draw", "whole/drawn")
    assert Path(name).read_bytes() == Path("whole", name).read_bytes()
    assert read_tree(Path("drawn")).keys() == read_tree(Path("whole", "drawn")).keys()


def test_shards_of_two_systems_merge(sennet):
    pictures.save_folder(Path("in"), 9)
    sennet("detector.onnx", "in\\", "--shard", "0/2", "-o", "0.jsonl")
    linux("detector.onnx", "in", "--shard", "1/2", "-o", "1.jsonl")
    sennet("merge", "?.jsonl", "-o", "all.jsonl")
    assert Path("all.jsonl").read_bytes() == linux("detector.onnx", "in", *JSONL).stdout


@pytest.mark.parametrize("case", SHARED_CASES, ids=lambda case: case.parent.name)
def test_a_shared_model_gives_the_answers_of_linux(sennet, case):
    if json.loads((case.parent / "case.json").read_text()).get("random_outputs"):
        pytest.skip("its outputs are random")
    inputs = [word for path in sorted(case.glob("input_*.pb")) for word in ("-i", path)]
    (model,) = case.parent.glob("model.onnx")
    linux("run", model, *inputs, "--task", "raw", "--record", "case")
    sennet("check", "case", "--model", model, "--rtol", 1e-5, "--atol", 1e-5)


def test_the_manual_lists_every_reason_to_skip():
    manual = (paths.ROOT / "docs" / "windows.md").read_text()
    assert [reason for reason in SKIPS if reason not in manual] == []
