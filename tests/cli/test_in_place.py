"""A batch that replaces its inputs filters each exactly once."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from image_files import read_image, write_image
from support import CONV, conv, noise, require_tool

pytestmark = pytest.mark.usefixtures("in_empty_folder")

BRIGHTEN = ["apply", "-f", "identity", "--bias", "1", "-b", "cpu"]
NAMES = [f"d/{number}.pgm" for number in range(6)]


def write_black(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write_image(name, np.zeros((3, 4), np.uint8))


def times_filtered(*names):
    return [int(read_image(name).max()) for name in names]


def assert_finished(names=NAMES):
    assert times_filtered(*names) == [1] * len(names)
    assert list(Path().rglob(".*")) == []


@contextlib.contextmanager
def stalled(before, after, command=BRIGHTEN):
    """A batch into d/ that has done the files `before`, and waits for a pipe."""
    os.mkfifo("pipe.pgm")
    arguments = [CONV, *command, "--threads", "1", *before, "pipe.pgm", *after, "-o", "d/"]
    with subprocess.Popen(arguments) as process, open("pipe.pgm", "wb"):
        yield process
        process.kill()
    os.remove("pipe.pgm")


def interrupt_halfway(number=signal.SIGKILL):
    write_black(*NAMES)
    with stalled(NAMES[:3], NAMES[3:]) as process:
        process.send_signal(number)
        assert process.wait() == -number
    assert times_filtered(*NAMES) == [1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
@pytest.mark.parametrize(
    "again",
    [
        "d -o d/",
        "d -o d/ --skip-existing",
        "-r alias -o d/../d --memory 9M",
        "--files-from list -o alias",
    ],
)
def test_an_interrupted_batch_resumes(number, again):
    interrupt_halfway(number)
    Path("alias").symlink_to("d")
    Path("list").write_text("\n".join(reversed(NAMES)))
    assert "skipping 3 files" in conv(*BRIGHTEN, *again.split()).stderr
    assert_finished()


@pytest.mark.parametrize("call", ["pwrite64", "fsync", "rename", "unlink"])
def test_a_kill_at_any_step_loses_no_count(call):
    require_tool("strace")
    names = ["d/a.pgm", "d/inner/b.pgm"]
    command = [*BRIGHTEN, "--threads", "1", "-r", "d", "-o", "d/"]
    for step in range(1, 30):
        write_black(*names)
        kill = ["-f", "-o", os.devnull, f"--inject=/^{call}:signal=KILL:when={step}"]
        result = conv(*kill, CONV, *command, program="strace", status=None)
        if "ptrace" in result.stderr.lower():
            pytest.skip("strace may not trace here")
        if result.returncode == 0:
            break
        conv(*command)
        assert times_filtered(*names) == [1, 1]
        assert not Path("d/.conv-journal").exists()
    assert 1 < step < 29


def test_deconvolution_resumes_too():
    command = ["deconvolve", "--psf", "gaussian:1", "--iterations", "3", "-b", "cpu"]
    Path("d").mkdir()
    for name in NAMES[:2]:
        write_image(name, noise((20, 30), np.uint8) // 2)
    conv(*command, "d", "-o", "once/")
    with stalled(NAMES[:1], NAMES[1:2], command):
        pass
    conv(*command, "d", "-o", "d/")
    for name in NAMES[:2]:
        assert Path(name).read_bytes() == Path("once", Path(name).name).read_bytes()


def test_a_copy_of_the_folder_resumes_and_restored_files_are_filtered_anew():
    interrupt_halfway()
    os.rename("d", "old")
    shutil.copytree("old", "d", copy_function=shutil.copy)
    shutil.rmtree("old")
    write_black(NAMES[0], "d/new.pgm")
    conv(*BRIGHTEN, "d", "-o", "d/")
    assert_finished([*NAMES, "d/new.pgm"])


def test_resuming_a_part_keeps_the_record_of_the_rest():
    interrupt_halfway()
    assert "unfinished batch" in conv(*BRIGHTEN, NAMES[3], "-o", "d/").stderr
    conv(*BRIGHTEN, "d", "-o", "d/")
    assert_finished()


@pytest.mark.parametrize("remedy", ["mend", "delete"])
def test_a_bad_file_costs_no_other_a_second_pass(remedy):
    write_black(*NAMES)
    Path("d/bad.pgm").write_bytes(b"P5 9 9 255 abc")
    for _ in range(2):
        assert "only the files that are left" in conv(*BRIGHTEN, "d", "-o", "d/", status=1).stderr
    (write_black if remedy == "mend" else os.remove)("d/bad.pgm")
    conv(*BRIGHTEN, "d", "-o", "d/")
    assert_finished(list(Path("d").iterdir()))


def test_a_batch_that_replaced_nothing_leaves_nothing():
    write_black(*NAMES)
    conv("apply", "-f", "box:3,3,3", "d", "-o", "d/", status=2)
    assert list(Path().rglob(".*")) == []


def test_another_filter_is_refused_until_the_batch_is_finished_or_given_up():
    interrupt_halfway()
    other = ["apply", "-f", "identity", "--bias", "2", "d", "-o", "d/"]
    assert "or delete d/.conv-journal" in conv(*other, status=2).stderr
    assert times_filtered(*NAMES) == [1, 1, 1, 0, 0, 0]
    os.remove("d/.conv-journal")
    conv(*other)
    assert times_filtered(*NAMES) == [3, 3, 3, 2, 2, 2]


@pytest.mark.parametrize("files", ["d -o d/", "d/0.pgm -o d/0.pgm"])
def test_skip_existing_does_not_guess(files):
    write_black(*NAMES)
    refusal = conv(*BRIGHTEN, *files.split(), "--skip-existing", status=2).stderr
    assert "leave out --skip-existing" in refusal
    assert times_filtered(*NAMES) == [0] * 6
    assert list(Path().rglob(".*")) == []


def test_processes_share_a_folder_but_no_file():
    write_black(*NAMES)
    with stalled(NAMES[:2], NAMES[2:4]):
        assert "still running" in conv(*BRIGHTEN, "d", "-o", "d/", status=1).stderr
        assert conv(*BRIGHTEN, *NAMES[4:], "-o", "d/").stderr == ""
    assert times_filtered(*NAMES) == [1, 1, 0, 0, 1, 1]
    conv(*BRIGHTEN, "d", "-o", "d/")
    assert_finished()


def test_many_processes_at_once_leave_no_journal():
    names = [f"d/{number}.pgm" for number in range(48)]
    write_black(*names)
    processes = [subprocess.Popen([CONV, *BRIGHTEN, *names[k::16], "-o", "d/"]) for k in range(16)]
    assert [process.wait() for process in processes] == [0] * 16
    assert_finished(names)


def test_every_name_of_a_file_sees_one_pass():
    write_black("d/a.pgm", "d/inner/b.pgm", "outside.pgm")
    links = {"d/0.bmp": "a.pgm", "d/z.pgm": "0.bmp", "d/b.pgm": "inner/b.pgm", "alias": "d"}
    links |= {"d/x.pgm": "../outside.pgm", "d/y.pgm": Path("outside.pgm").resolve()}
    for name, target in links.items():
        Path(name).symlink_to(target)
    os.link("d/a.pgm", "d/hard.pgm")
    conv(*BRIGHTEN, "-r", "d", "d/a.pgm", "./d/a.pgm", "alias", "-o", "alias/")
    assert_finished(["d/a.pgm", "d/hard.pgm", "d/inner/b.pgm", "outside.pgm"])
    assert all(Path(name).is_symlink() for name in links)
    assert Path("d/a.pgm").read_bytes().startswith(b"P5")


@pytest.mark.parametrize(
    ("link", "target", "files", "cause"),
    [
        ("e/c.pgm", "../d/0.pgm", "d e -o d/", "would replace the inputs"),
        ("e/0.pgm", "../d/1.pgm", "d -o e/", "would replace the inputs"),
        ("e/0.pgm", "1.pgm", "d -o e/", "would both be written"),
    ],
)
def test_an_output_that_is_another_jobs_file_is_refused(link, target, files, cause):
    write_black(*NAMES)
    Path("e").mkdir()
    Path(link).symlink_to(target)
    assert cause in conv(*BRIGHTEN, *files.split(), status=2).stderr
    assert times_filtered(*NAMES) == [0] * 6


def test_results_beside_their_inputs_are_not_filtered_again():
    write_black(*NAMES)
    command = [*BRIGHTEN, "--format", "bmp", "-o", "d/"]
    conv(*command, *NAMES[:3])
    assert "name only the originals and add --skip-existing" in conv(*command, "d", status=2).stderr
    conv(*command, *NAMES, "--skip-existing")
    assert_finished(list(Path("d").glob("*.bmp")))


def test_a_file_of_the_journals_name_is_not_overwritten():
    write_black(*NAMES)
    Path("d/.conv-journal").write_text("mine\n" * 20)
    assert "d/.conv-journal: " in conv(*BRIGHTEN, "d", "-o", "d/", status=1).stderr
    assert Path("d/.conv-journal").read_text() == "mine\n" * 20
