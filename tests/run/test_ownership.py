"""sennet replaces and removes only what it wrote."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.pictures import names_in, read_tree, save_folder, save_picture
from support.watching import names_that_leave, wait_for
from support.wine import IS_WINDOWS

LABELS = ("--format", "yolo", "-o", "labels")
RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)
    return Path(name)


# ---- The user's files ----


@pytest.mark.parametrize("mode", ["", "--resume", "--overwrite", "--resume --overwrite"])
@pytest.mark.parametrize("content", [b"", b"mine"])
@pytest.mark.parametrize("name", ["labels/b.txt", "marked/b.png", "crops/blue/b_7.jpg"])
def test_a_file_in_a_folder_that_sennet_did_not_write_is_refused_before_any_change(
    sennet, detector, name, content, mode
):
    run = [detector, "in", *LABELS, "--draw", "marked", "--crops", "crops"]
    save_picture(Path("in/a.png"))
    if mode:
        sennet(*run)
    save_picture(Path("in/b.png"))
    write(name, content)
    before = read_tree(Path())
    assert (
        f"{name} exists, and sennet has no record" in sennet(*run, *mode.split(), status=2).stderr
    )
    assert read_tree(Path()) == before


def test_a_link_in_a_folder_is_not_written_through(sennet, detector):
    save_picture(Path("a.png"))
    sennet(detector, "a.png", *LABELS)
    Path("labels/a.txt").rename("elsewhere.txt")
    Path("labels/a.txt").symlink_to("../elsewhere.txt")
    sennet(detector, "a.png", *LABELS, "--overwrite", status=2)
    assert Path("labels/a.txt").is_symlink()


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.npz", "out.png", "out.files.txt"])
def test_an_empty_file_is_a_file(sennet, detector, name):
    write(name, b"")
    run = [detector, save_picture(Path("a.png")), "-o", name.replace("files.txt", "npy")]
    assert f"{name} exists" in sennet(*run, status=2).stderr
    sennet(*run, "--overwrite")
    assert Path(name).stat().st_size > 0


@pytest.mark.parametrize(
    "edit", ["", "1 0.5 0.5 0.5 0.5\n", "0 0.5 0.5 0.5 0.5\n" * 9, "first line"]
)
def test_a_corrected_label_stays_the_users(sennet, detector, edit):
    save_picture(Path("in/a.png"), (255, 255, 0))
    sennet(detector, "in", *LABELS)
    label = Path("labels/a.txt")
    edit = label.read_text().splitlines(keepends=True)[0] if edit == "first line" else edit
    label.write_text(edit)
    save_picture(Path("in/b.png"))
    assert "labels/a.txt was changed" in sennet("merge", "labels", status=2).stderr
    assert "left as it is" in sennet(detector, "in", *LABELS, "--resume").stderr
    assert "labels/a.txt was changed" in sennet("merge", "labels/", status=2).stderr
    assert "was changed" in sennet(detector, "in", *LABELS, "--overwrite", status=2).stderr
    Path("in/a.png").unlink()
    sennet(detector, "in", *LABELS, "--overwrite")
    assert label.read_text() == edit


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
@pytest.mark.parametrize("edit", [lambda text: text.replace("red", "rod"), lambda _: "my notes\n"])
def test_edited_results_are_written_again_only_on_request(sennet, detector, name, edit):
    run = [detector, save_folder(Path("in"), 4), "-o", name, "--resume"]
    sennet(*run)
    want = Path(name).read_text()
    Path(name).write_text(edit(want))
    assert "was changed after" in sennet(*run, status=2).stderr
    assert Path(name).read_text() == edit(want)
    if name == "out.csv":
        assert "cannot read the changes" in sennet("merge", name, status=2).stderr
    sennet(*run, "--overwrite")
    assert Path(name).read_text() == want


def test_zeros_inside_text_results_are_damage_and_no_edit(sennet, detector):
    run = [detector, save_folder(Path("in"), 9), "-o", "out.csv", "--resume"]
    sennet(*run)
    want = Path("out.csv").read_bytes()
    holed = want[:100] + bytes(200) + want[300:]
    write("out.csv", holed)
    sennet(*run)
    assert Path("out.csv").read_bytes() == want
    write("out.csv", holed + b"my note\n")
    assert "was changed after" in sennet(*run, status=2).stderr


def test_a_list_that_comes_on_stdin_is_not_replaced(sennet, detector):
    names = f"{save_picture(Path('a.png'))}\n".encode()
    command = sennet.command(detector, "--list", "-", "-o", "list.txt", "--overwrite")
    with write("list.txt", names).open() as stdin:
        done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "list.txt is an input" in done.stderr
    assert Path("list.txt").read_bytes() == names


@pytest.mark.parametrize("suffix", ["", "-records", "-inputs", "-spare"])
def test_a_named_pipe_in_the_place_of_a_side_file_is_refused(sennet, detector, suffix):
    os.mkfifo(f"out.csv.sennet{suffix}")
    run = [detector, save_picture(Path("a.png")), "-o", "out.csv", "--resume"]
    assert f"out.csv.sennet{suffix}: it is a pipe" in sennet(*run, status=3).stderr


def test_a_file_that_appears_during_the_run_is_not_replaced(sennet, detector):
    save_picture(Path("a.png"))
    command = sennet.command(detector, "--list", "-", "-o", "out.csv")
    with subprocess.Popen(command, stdin=subprocess.PIPE) as run:
        wait_for("out.csv.sennet")
        write("out.csv", b"mine")
        run.communicate(b"a.png\n")
    assert (run.returncode, Path("out.csv").read_text()) == (3, "mine")


@pytest.mark.parametrize("option", ["--draw", "--crops", "-o"])
def test_originals_in_an_output_folder_are_not_passed_over(sennet, detector, option):
    for name in "in/a.png", "in/sub/deep/b.png":
        save_picture(Path(name))
    result = sennet(detector, "in", option, "in/sub", "--overwrite", status=2)
    assert "in/sub/deep/b.png is an input" in result.stderr


def test_its_own_output_is_not_removed_once_it_is_an_input(sennet, detector):
    run = ["-o", "out.jsonl", "--crops", "crops", "--overwrite"]
    sennet(detector, save_picture(Path("a.png")), *run)
    sennet(detector, "crops/red", *run)
    assert names_in("crops") == {"red/a_0.jpg", "red/a_0_0.jpg"}


def test_a_ledger_cannot_lead_out_of_its_folder(sennet, detector):
    run = [detector, "in", *LABELS, "--overwrite"]
    save_picture(Path("in/a.png"))
    sennet(*run)
    shutil.copy("labels/a.txt", "outside.txt")
    ledger = Path("labels/.sennet-files")
    ledger.write_text(ledger.read_text() + ledger.read_text().replace("a.txt", "../outside.txt"))
    sennet(*run)
    assert Path("outside.txt").exists()


# ---- Nothing stale ----


@pytest.mark.parametrize("results", [[], ["-o", "out.jsonl"], list(LABELS)])
def test_overwriting_leaves_nothing_stale(sennet, detector, results):
    odd_name = "odd name.png" if IS_WINDOWS else "odd\n\\name.png"
    for name in "a.png", "gone/b.png", odd_name:
        save_picture(Path("in", name), (255, 128, 0))
    run = [detector, "in", *results, "--draw", "marked", "--crops", "crops", "--record", "cases"]
    sennet(*run)
    shutil.rmtree("in/gone")
    write(f"in/{odd_name}", b"damaged")
    write("crops/green/notes.txt", b"mine")
    sennet(*run, "--conf", 0.9, "--overwrite", status=4)
    assert names_in("crops") == {"red/a_0.jpg", "green/notes.txt"}
    assert set(os.listdir("marked")) == {"a.png", ".sennet-files"}
    assert names_in("cases") == {"test_data_set_0/input_0.pb", "test_data_set_0/output_0.pb"}
    assert names_in("labels") == ({"a.txt"} if "yolo" in results else set())


@pytest.mark.parametrize("results", [[], ["-o", "{}.jsonl"]])
def test_jobs_share_a_folder_and_overwrite_only_the_same_names(sennet, detector, results):
    def run(image, job, *options, **outcome):
        written = [word.format(job) for word in results]
        return sennet(detector, image, *written, "--crops", "crops", *options, **outcome)

    run(save_picture(Path("a.png"), RED), 1, "--overwrite")
    run(save_picture(Path("b.png"), RED), 2, "--overwrite")
    assert "add --overwrite" in run(save_picture(Path("new/a.png"), BLUE), 3, status=2).stderr
    run("new/a.png", 3, "--overwrite")
    assert names_in("crops") == {"blue/a_0.jpg", "red/b_0.jpg"}


def test_the_ledger_does_not_grow_with_repeated_runs(sennet, detector):
    run = [detector, save_folder(Path("in"), 5), *LABELS, "--overwrite"]
    sizes = []
    for _ in range(8):
        sennet(*run)
        sizes.append(Path("labels/.sennet-files").stat().st_size)
    assert max(sizes) < 3 * sizes[0]


def test_the_ledger_is_never_missing_for_a_job_that_reads_it(sennet, detector):
    run = [detector, save_folder(Path("in"), 5), *LABELS, "--overwrite"]
    sennet(*run)
    with names_that_leave("labels") as names:
        for _ in range(4):
            sennet(*run)
    assert names, "temporary files should have been seen"
    assert ".sennet-files" not in names


@pytest.mark.parametrize("command", ["merge other.jsonl", "run model.onnx --fill zeros"])
def test_side_files_go_with_the_results_that_are_replaced(sennet, detector, command):
    shutil.copy(detector, "model.onnx")
    sennet(detector, save_picture(Path("a.png")), "-o", "other.jsonl")
    sennet(detector, "a.png", "-o", "out/vectors.npy")
    sennet(*command.split(), "--format", "csv", "-o", "out/vectors.npy", "--overwrite")
    assert os.listdir("out") == ["vectors.npy"]


# ---- Locks ----


@pytest.mark.parametrize(
    ("running", "second"),
    [
        ("-o out.jsonl", "merge other.jsonl -o out.jsonl"),
        ("-o out.csv", "merge other.jsonl --select found -o out.csv"),
        ("-o out.csv", "run model.onnx a.png --format json -o ./out.csv"),
        ("-o out.csv", "run model.onnx --fill zeros -o out.csv"),
        ("--format yolo -o out", "merge other.jsonl --format yolo -o out"),
        ("-o out.csv", "run model.onnx a.png --draw marked"),
    ],
)
def test_a_running_jobs_files_cannot_be_overwritten(sennet, detector, running, second):
    shutil.copy(detector, "model.onnx")
    sennet(detector, save_picture(Path("a.png")), "-o", "other.jsonl")
    command = sennet.command(detector, "--list", "-", *running.split(), "--draw", "marked")
    with subprocess.Popen(command, stdin=subprocess.PIPE) as run:
        run.stdin.write(b"a.png\n")
        run.stdin.flush()
        wait_for("marked/a.png")
        assert "another sennet" in sennet(*second.split(), "--overwrite", status=3).stderr
    assert run.returncode == 0


def test_shards_that_share_folders_hand_their_files_on(sennet, detector):
    def run_shards(*options):
        written = [*LABELS, "--crops", "crops", "--draw", "in/marked", *options]
        commands = [sennet.command(detector, "in", "--shard", f"{k}/3", *written) for k in range(3)]
        assert [run.wait() for run in [subprocess.Popen(each) for each in commands]] == [0] * 3

    save_folder(Path("in"), 20)
    run_shards("--resume")
    for mode in "--resume", "--overwrite":
        save_picture(Path(f"in/{mode}.png"))
        run_shards(mode)
    shutil.move("in/marked", "marked")
    sennet(detector, "in", "--format", "yolo", "-o", "want/labels", "--crops", "want/crops")
    for folder in "labels", "crops":
        assert read_tree(Path(folder)) == read_tree(Path("want", folder))
    assert len(names_in("marked")) == 22


# ---- Names ----


def test_an_input_that_comes_twice_gets_its_files_once(sennet, detector):
    save_picture(Path("a.png"))
    written = [*LABELS, "--draw", "marked", "--crops", "crops"]
    sennet(detector, "--list", "-", *written, stdin="a.png\n./a.png\na.png\n")
    for mode in "--overwrite", "--resume":
        sennet(detector, "a.png", "./a.png", "a.png", *written, mode)
    assert [len(names_in(folder)) for folder in ("labels", "marked", "crops")] == [1, 1, 1]
    assert len(sennet("merge", "labels", "--format", "jsonl").records()) == 3


def test_inputs_that_would_share_a_name_each_get_their_own(sennet, detector):
    names = ["1.bmp", "1.bmp.png", "../up.png", "__/up.png"]
    Path("work").mkdir()
    for name in names:
        save_picture(Path("work", name))
    sennet(detector, *names, "--draw", "marked", cwd="work")
    want = {"1.bmp.png", "1.bmp.png~1.png", "__/up.png", "__/up.png~1.png"}
    assert names_in("work/marked") == want


@pytest.mark.parametrize(
    ("names", "options", "cause"),
    [
        ("a.png a.txt/b.png", "--format yolo -o out", "both a file and a folder"),
        ("a.bmp a.bmp.png/b.png", "--draw out", "both a file and a folder"),
        ("a.png red/a_0.jpg", "--draw out --crops ./out/", "both a drawing and a crop"),
    ],
)
def test_names_that_cannot_be_told_apart_are_refused_at_the_start(
    sennet, detector, names, options, cause
):
    for name in names.split():
        save_picture(Path("in", name))
    assert cause in sennet(detector, "in", *options.split(), status=2).stderr
    assert not Path("out").exists()
