"""The command line itself, and the help that comes from its table."""

import re
import shutil
import subprocess

import pytest

from support.models import make_model, node, save_model
from support.paths import ROOT

COMMANDS = ["run", "info", "check", "diff", "eval", "bench", "nms", "merge", "ops"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("m.onnx --thraeds 2", "did you mean --threads?"),
        ("m.onnx --thread=2", "did you mean --threads?"),
        ("m.onnx --runs 2", "an option of 'sennet bench'"),
        ("m.onnx --zzzzzz", "unknown option --zzzzzz"),
        ("m.onnx -z", "unknown option -z"),
        ("m.onnx --threads", "--threads needs a value"),
        ("m.onnx --threads 0", "a whole number from 1"),
        ("m.onnx --resume=1", "takes no value"),
        ("m.onnx --max-memory 2X", "such as 500000, 512M or 2G"),
        ("m.onnx --timeout nan", "a number, 0 or more"),
        ("m.onnx --format xml", "text|jsonl|json"),
        ("m.onnx a.png --resume", "needs a file"),
        ("m.onnx a.png --format yolo", "name a folder"),
        ("m.onnx --threads \x1b[2J", "not '\\x1b[2J'"),
        ("m.onnx a.png -conf 0.5", "-conf needs two dashes: --conf"),
        ("m.onnx a.png -iou=0.5", "-iou=0.5 needs two dashes: --iou=0.5"),
        ("m.onnx a.png -overwrite", "-overwrite needs two dashes"),
        ("m.onnx -quiet a.png", "-quiet needs two dashes"),
        ("m.onnx a.png --draw out.jpg", "for one image, use -o out.jpg"),
        ("m.onnx a.png --draw -", "not to stdout"),
        ("m.onnx a.png --crops -", "not to stdout"),
        ("m.onnx a.png --record -", "not to stdout"),
        ("m.onnx a.png --draw /dev/null", "takes a folder"),
        ("m.onnx a.png -o out.MKV --format csv", "written as .mp4"),
        ("m.onnx a.png --draw out.avi", "takes a folder"),
        ("m.onnx a.png --yolo-scores", "add --format yolo"),
        ("merge a.jsonl -o out.mov", "not written as a video"),
        ("merge a.jsonl -o out.png", "not written as an image"),
        ("a.png m.onnx", "the model comes first: sennet run m.onnx a.png"),
        ("version", "did you mean 'sennet --version'?"),
        ("benhc m.onnx", "did you mean 'sennet bench'?"),
        ("info", "too few arguments"),
        ("ops extra", "unexpected argument 'extra'"),
        ("", "Usage:"),
    ],
)
def test_wrong_usage(sennet, arguments, message):
    result = sennet(*arguments.split(), status=2)
    assert message in result.stderr
    assert not result.stdout


@pytest.mark.parametrize(
    ("flags", "warns"),
    [("-ofound.xlsx", True), ("-o found.TXT", False), ("-o found.xml --format text", False)],
)
def test_text_under_another_formats_name_is_announced(sennet, detector, photos, flags, warns):
    result = sennet(detector, min(photos.rglob("*.*")), *flags.split())
    assert ("gets plain text" in result.stderr) == warns


def test_version(sennet):
    assert re.fullmatch(r"sennet \d+\.\d+\.\d+\n", sennet("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_manual(sennet, command):
    assert f"\n  {command} " in sennet("--help").stdout
    options = re.findall(r"^  (?:-\w, )?(--[\w-]+)", sennet(command, "--help").stdout, re.M)
    pages = [sennet("help", topic).stdout for topic in ("man", "bash", "zsh")]
    pages[0] = pages[0].replace("\\&", "").replace("\\-", "-")
    for page in *pages, sennet("help", "markdown").stdout:
        assert set(options) - set(re.findall(r"--[\w-]+", page)) == set()


def test_the_page_of_options_is_current(sennet):
    page = (ROOT / "docs/cli.md").read_text()
    assert page == sennet("help", "markdown").stdout, "run: sennet help markdown > docs/cli.md"


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("me", "merge"),
        ("m.onnx --retr", "--retry-failed"),
        ("run --format coco", "coco coco-dataset"),
        ("check --format = j", "json"),
        ("run --head yolox", "yolox"),
        ("merge --thr", ""),
    ],
)
@pytest.mark.usefixtures("proc_and_terminals")
def test_bash_completes(sennet, line, offers):
    call = f"COMP_WORDS=(sennet {line}) COMP_CWORD={len(line.split())}; _sennet"
    script = sennet("help", "bash").stdout + call + '; echo "${COMPREPLY[*]}"'
    assert subprocess.check_output(["bash"], input=script, text=True).strip() == offers


@pytest.mark.parametrize(("topic", "checker"), [("zsh", "zsh -n"), ("man", "groff -man -ww -z")])
def test_its_own_tool_accepts_the_page(sennet, topic, checker):
    if not shutil.which(checker.split()[0]):
        pytest.skip(f"needs {checker}")
    page = sennet("help", topic).stdout
    result = subprocess.run(checker.split(), input=page, text=True, capture_output=True, check=True)
    assert not result.stderr


def test_raw_outputs_alone_refuse_flags_for_reading_them(sennet, detector, photos):
    run = detector, min(photos.rglob("*.*")), "-o", "raw.npz", "--conf", 0.3
    assert "--conf does not change the raw outputs" in sennet(*run, status=2).stderr
    assert sennet(*run, "--format", "jsonl").records()


@pytest.mark.parametrize("command", ["run", "bench"])
def test_a_fixed_batch_refuses_another(sennet, tmp_path, command):
    model = make_model([node("Relu", "x", "y")], {"x": (2, 3, 8, 8)}, "y")
    run = command, save_model(model, tmp_path / "model.onnx"), "--fill", "ones", "--batch"
    assert "fixed at [2,3,8,8]" in sennet(*run, 4, status=2).stderr
    sennet(*run, 2, *(["--runs", 1] if command == "bench" else []))
