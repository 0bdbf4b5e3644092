"""An output appears whole or not at all."""

import fcntl
import os
import re
import resource
import signal
import stat
import subprocess
import termios
import time
from pathlib import Path

import numpy as np
import pytest
from image_files import assert_same, filtered, pnm_bytes, refusal, run_filter, write_image
from support import CONV, ROOT, conv, noise, require_tool

pytestmark = pytest.mark.usefixtures("in_empty_folder")

PIXELS = noise((600, 500), np.uint8) // 2
EXTENSIONS = ["bmp", "pgm", "png", "jpg", "tif"]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_in_place_equals_a_copy(extension):
    source = write_image(f"in.{extension}", PIXELS)
    for output in f"copy.{extension}", source:
        run_filter(source, output, "--border", "wrap", "--memory", "256K", weights="box:3")
    assert source.read_bytes() == Path(f"copy.{extension}").read_bytes()


def test_permissions_are_kept_and_a_new_file_follows_the_umask():
    source = write_image("in.pgm", PIXELS)
    source.chmod(0o640)
    run_filter(source, source, umask=0o002)
    run_filter(source, "new.pgm", umask=0o002)
    assert [stat.S_IMODE(os.stat(name).st_mode) for name in (source, "new.pgm")] == [0o640, 0o664]


@pytest.mark.parametrize("target_exists", [True, False])
def test_a_symbolic_link_is_followed(target_exists):
    Path("links").mkdir()
    Path("links/out.pgm").symlink_to("../target.pgm")
    if target_exists:
        Path("target.pgm").write_text("old")
    run_filter(write_image("in.pgm", PIXELS), "links/out.pgm")
    assert Path("links/out.pgm").is_symlink()
    assert Path("target.pgm").read_bytes() == pnm_bytes(PIXELS)


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("missing_bytes", [1, 100_000])
def test_a_failed_write_leaves_the_old_file_and_no_litter(extension, missing_bytes):
    source, output = write_image("in.pnm", PIXELS), Path(f"out.{extension}")
    run_filter(source, output)
    room = output.stat().st_size - missing_bytes
    output.write_text("old")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    result = run_filter(source, output, status=1, preexec_fn=limit_file_size)
    assert result.stderr == f"conv: {output}: cannot write: File too large\n"
    assert output.read_text() == "old"
    assert sorted(os.listdir()) == ["in.pnm", output.name]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_full_device_is_reported(extension):
    source = write_image(f"in.{extension}", PIXELS)
    assert "No space left" in run_filter(source, "/dev/full", status=1).stderr


def test_an_output_that_cannot_be_made_is_named():
    message = refusal(write_image("in.pgm", PIXELS), output="absent/out.pgm")
    assert "absent/out.pgm: cannot write in its folder: No such file" in message


def test_a_read_only_file_is_not_replaced():
    if os.geteuid() == 0:
        pytest.skip("root may write any file")
    source = write_image("in.pgm", PIXELS)
    source.chmod(0o444)
    assert "Permission denied" in run_filter(source, source, status=1).stderr


def half_fed(program=CONV, **options):
    """A run that has read most of its input, so has begun its output, and waits for the rest."""
    command = [program, "apply", "-f", "identity", "--memory", "64K", "-", "-o", "out.pgm"]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, **options)
    process.stdin.write(pnm_bytes(PIXELS)[:-1])
    process.stdin.flush()
    while process.poll() is None and any(fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4))):
        time.sleep(0.005)
    return process


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interrupt_leaves_the_old_file_and_no_litter(name):
    Path("out.pgm").write_text("old")
    number = getattr(signal, name)
    with half_fed(preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        process.send_signal(number)
        assert process.wait(timeout=20) == -number
    assert Path("out.pgm").read_text() == "old"
    assert os.listdir() == ["out.pgm"]


@pytest.mark.parametrize("ending", ["signal", "cut short", "whole"])
def test_an_unfinished_file_that_needs_a_name_does_not_outlast_the_run(ending, monkeypatch):
    monkeypatch.setenv("CONV_FAULTY_NO_PROC", "1")
    with half_fed(ROOT / "build/release/faulty-conv") as process:
        assert [name[:6] for name in os.listdir()] == [".conv-"]
        if ending == "signal":
            process.terminate()
        process.communicate(b"x" if ending == "whole" else b"", timeout=20)
    assert os.listdir() == (["out.pgm"] if ending == "whole" else [])


def test_data_reaches_the_disk_before_it_replaces_a_file():
    require_tool("strace")
    write_image("in.pgm", PIXELS)
    command = [CONV, "apply", "-f", "identity", "in.pgm", "-o", "in.pgm"]
    trace = conv("-f", "-e", "trace=fsync,/rename", *command, program="strace", status=None).stderr
    if "ptrace" in trace.lower():
        pytest.skip("strace may not trace here")
    assert re.findall(r"(fsync|rename)\w*\(", trace) == ["fsync", "rename"]


def test_nohup_is_respected():
    with half_fed(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as process:
        process.send_signal(signal.SIGHUP)
        process.communicate(PIXELS[-1, -1].tobytes(), timeout=20)
    assert Path("out.pgm").read_bytes() == pnm_bytes(PIXELS)


def test_a_closed_pipe_is_a_failed_write():
    command = [CONV, "apply", "-f", "identity", write_image("in.pgm", PIXELS), "-o", "-"]
    read_end, write_end = os.pipe()
    os.close(read_end)
    with subprocess.Popen(command, stdout=write_end, stderr=subprocess.PIPE) as process:
        os.close(write_end)
        assert process.stderr.read() == b"conv: standard output: cannot write: Broken pipe\n"
    assert process.returncode == 1


def test_the_longest_name_works():
    assert_same(filtered(write_image("in.pgm", PIXELS), "n" * 251 + ".pgm"), PIXELS)
