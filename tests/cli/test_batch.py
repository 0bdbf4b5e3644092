import contextlib
import os
import pty
import re
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from image_files import assert_same, pnm_bytes, read_image, require_format, write_image
from support import CONV, ROOT, conv, noise, peak_kib

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def images(*names):
    """Writes a different image under each name, and returns each one's double."""
    doubled = {}
    for seed, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        pixels = noise((20 + seed, 30), np.uint8, seed) // 2
        write_image(name, pixels)
        doubled[Path(name).name] = pixels * 2
    return doubled


def double(*arguments, **options):
    return conv("apply", "-f", "1 0", "--anchor", "0,0", "--scale", 2, *arguments, **options)


def assert_folder(folder, expected):
    assert sorted(os.listdir(folder)) == sorted(expected)
    for name, pixels in expected.items():
        assert_same(read_image(Path(folder, name)), pixels)


def test_many_files_in_parallel(backend):
    expected = images(*(f"in/{number}.{'bmp' if number % 2 else 'pgm'}" for number in range(40)))
    assert double("in", "-o", "new/out/", "-b", backend).stderr == ""
    assert_folder("new/out", expected)


def test_files_in_parallel_do_not_race():
    extensions = ["bmp", "pgm", "png", "jpg", "tif"]
    require_format(*extensions)
    images(*(f"in/{number}.{extension}" for number in range(4) for extension in extensions))
    options = ["-v", "--threads", 4, "--memory", "32K", "-b", "cpu"]
    double("in", "-o", "out/", *options, program=ROOT / "build/tsan/conv")
    assert len(os.listdir("out")) == 20


def test_a_folder_gives_its_images_and_names_what_it_leaves_out():
    expected = images("in/a.pgm", "in/B.BMP")
    images("in/.hidden.pgm", "in/inner/c.pgm")
    Path("in/notes.txt").write_text("BMW")
    files, folders = double("in/", "-o", "out/").stderr.splitlines()
    assert "leaving out 1 file" in files
    assert "leaving out 1 folder, such as inner; -r " in folders
    assert_folder("out", expected)


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*.*"))


@pytest.mark.parametrize("output", ["out/", "in/out/", "in/x.y/out/", "in"])
def test_subfolders_are_mirrored_and_each_file_is_filtered_once(output):
    names = ["a.pgm", "x.y/b.pgm", "x.y/z/c.pgm", "x/d.pgm"]
    expected = images(*(f"in/{name}" for name in names))
    images("in/.git/e.pgm")
    Path("in/x/loop").symlink_to("..")
    Path("in/again").symlink_to("x")
    for _ in range(1 if output == "in" else 2):
        assert "to a folder, such as again" in double("-r", "in", "-o", output).stderr
    assert output == "in" or tree(output) == sorted([*names, "x.y"])
    for name in names:
        assert_same(read_image(Path(output, name)), expected[Path(name).name])


def test_a_mirrored_folder_never_lands_on_the_inputs():
    images("in/a.pgm", "in/in/a.pgm")
    assert "would replace the inputs" in double("-r", "in", "-o", ".", status=2).stderr
    assert os.listdir() == ["in"]


def test_an_endless_list_is_refused():
    assert "limit of 256 MiB" in double("--files-from", "/dev/zero", "-o", "out/", status=1).stderr


def test_an_image_with_no_extension_keeps_its_name_and_format():
    images("in/a.bmp")
    Path("in/a.bmp").rename("in/a")
    double("in", "-o", "out/")
    assert Path("out/a").read_bytes().startswith(b"BM")


def test_an_existing_folder_needs_no_slash_and_may_be_the_input():
    expected = images("in/a.pgm", "in/b.pgm")
    double("in", "-o", "in")
    assert_folder("in", expected)


def test_format_changes_the_extension():
    expected = images("a.1.pgm", "b.bmp")
    double("a.1.pgm", "b.bmp", "-o", "out/", "--format", "bmp")
    assert_folder("out", {"a.1.bmp": expected["a.1.pgm"], "b.bmp": expected["b.bmp"]})


@pytest.mark.parametrize("source", ["list", "-"])
@pytest.mark.parametrize(
    "text", ["a b.pgm\nc.pgm", "\ufeffa b.pgm\r\n\r\nc.pgm\r\n", "a b.pgm\0c.pgm\0"], ids=ascii
)
def test_files_from(text, source):
    expected = images("a b.pgm", "c.pgm")
    Path("list").write_bytes(text.encode())
    double("--files-from", source, "-o", "out/", input=text.encode(), text=False)
    assert_folder("out", expected)


@pytest.mark.parametrize(
    "inputs", [["x/a.pgm", "y/a.pgm"], ["x", "y"], ["x/a.pgm", "a.bmp", "--format", "bmp"]], ids=str
)
def test_two_inputs_with_one_output_are_refused_before_any_work(inputs):
    images("first.pgm", "x/a.pgm", "y/a.pgm", "a.bmp")
    assert "would both be written" in double("first.pgm", *inputs, "-o", "out/", status=2).stderr
    assert not Path("out").exists()


@pytest.mark.parametrize("inputs", [["a.pgm", "b.pgm"], ["."], ["--files-from", "list"]], ids=str)
def test_a_batch_needs_a_folder(inputs):
    images("a.pgm", "b.pgm")
    assert "-o filtered/" in double(*inputs, "-o", "out.pgm", status=2).stderr


def test_nothing_to_filter_is_an_error():
    Path("in").mkdir()
    assert "no images" in double("in", "-o", "out/", status=1).stderr


def test_a_bad_file_is_named_and_skipped():
    expected = images("a.pgm", "z.pgm")
    Path("cut.pgm").write_bytes(b"P5 9 9 255 abc")
    lines = double("a.pgm", "cut.pgm", "gone.pgm", "z.pgm", "-o", "out/", status=1).stderr
    *failures, summary = lines.splitlines()
    assert sorted(line.split(": ")[1] for line in failures) == ["cut.pgm", "gone.pgm"]
    assert summary == "conv: 2 of 4 files failed; 2 written"
    assert_folder("out", expected)


def test_skip_existing_resumes():
    expected = images("in/a.pgm", "in/b.pgm")
    Path("out").mkdir()
    expected["a.pgm"] = read_image(write_image("out/a.pgm", np.uint8([[1]])))
    for skipped in "1 file", "2 files":
        assert f"skipping {skipped}" in double("in", "-o", "out/", "--skip-existing").stderr
        assert_folder("out", expected)


def test_a_file_too_large_for_its_share_of_memory_runs_alone():
    require_format("png")
    for name in "a.png", "b.png":
        write_image(name, np.ones((900, 1000), np.uint8), interlaced=True)
    double("a.png", "b.png", "-o", "out/", "--memory", "1M", "--threads", 2, "--format", "pgm")
    assert_folder("out", dict.fromkeys(["a.pgm", "b.pgm"], np.full((900, 1000), 2, np.uint8)))


def test_one_note_covers_all_the_clamping():
    images("in/a.pgm", "in/b.pgm", "in/c.pgm")
    note = conv("apply", "-f", "9 9", "in", "-o", "out/").stderr
    assert re.fullmatch("conv: .* clamped .* 2 more files; .*\n", note)


def test_odd_names_stay_text():
    names = ["a b.pgm", "-f.pgm", "%s%n.pgm", "$(true).pgm", "\x1b[2J\n.pgm", "é.pgm"]
    expected = images(*names)
    messages = double("-v", "-o", "out/", "--", *names).stderr
    assert_folder("out", expected)
    assert "conv: %s%n.pgm: " in messages
    assert r"conv: \x1b[2J\x0a.pgm: " in messages


@pytest.mark.parametrize("others", [[], ["b.pgm"]], ids=["one image", "batch"])
def test_a_terminal_gets_a_progress_bar(others):
    images("b.pgm")
    os.mkfifo("slow.pgm")
    screen, terminal = pty.openpty()
    command = [CONV, "apply", "-f", "box:3", "--memory", "64K", "slow.pgm", *others, "-o", "out/"]
    with subprocess.Popen(command, stderr=terminal, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(terminal)
        with open("slow.pgm", "wb") as pipe:
            time.sleep(0.3)  # quick work shows no bar
            pipe.write(pnm_bytes(noise((400, 100), np.uint8)))
        shown = b""
        with contextlib.suppress(OSError):  # how a terminal ends
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    files = rb"  \d/2 files" if others else b""
    assert re.search(rb"\[#*-*\] +\d+%" + files + rb"  [\d.]+ Mpixel/s  \d+:\d\d left", shown)
    assert shown.endswith(b"\r\x1b[K")


def test_more_files_take_no_more_memory():
    require_format("png")
    write_image("one.png", noise((400, 600), np.uint8))

    def peak_for(count):
        Path(f"in{count}").mkdir()
        for number in range(count):
            os.link("one.png", f"in{count}/{number}.png")
        options = ["-b", "cpu", "--threads", 2, "-f", "box:7"]
        return peak_kib("apply", *options, f"in{count}", "-o", "out/")

    assert peak_for(200) <= peak_for(4) + 2048


def test_a_folder_is_taken_in_the_order_of_its_numbers():
    names = ["a.pgm", "f01x.pgm", "f2.pgm", "f10.pgm", "f10_9.pgm", "f10_11.pgm", "f100.pgm"]
    Path("in").mkdir()
    for name in names:
        Path("in", name).touch()
    said = double("in", "-o", "out/", "--threads", 1, status=None).stderr
    assert re.findall(r"in/(\S+pgm)", said) == names
