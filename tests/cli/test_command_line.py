"""What all commands share: help, version, usage errors and colour; and `conv devices`."""

import os
import pty
import re
import shlex
import subprocess

import pytest
from PIL import Image
from support import BACKENDS, CONV, ROOT, conv, without_devices

COMMANDS = ["apply", "deconvolve", "bench", "devices", "filters"]


@pytest.mark.parametrize("flag", ["--help", "-h", "-?"])
@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_examples(command, flag):
    result = conv(*command.split(), flag)
    assert result.stdout.startswith(f"Usage: conv {command}")
    assert "\nExamples:\n  conv " in result.stdout
    assert result.stderr == ""


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_is_a_command_too_and_keeps_its_columns(command):
    text = conv("help", *command.split()).stdout
    assert text == conv(*command.split(), "--help").stdout
    assert max(map(len, text.splitlines())) <= 100
    for line in re.findall(r"^  (?:-., |    )--.*", text, re.M):
        assert re.fullmatch(r".{6}--[-a-z]+( \S+)?(  +\S.*)?", line)


def test_the_overview_parts_each_call_from_its_summary():
    lines = conv("--help").stdout.partition("\n\n")[0].splitlines()
    calls = [re.fullmatch(r".{7}conv( \S+)*  +(\S.*)", line) for line in lines]
    assert all(calls)
    assert len({call.start(2) for call in calls}) == 1


def test_version_lists_what_is_compiled_in():
    version = re.search(r'CONV_VERSION "(.*)"', (ROOT / "src/conv.h").read_text())[1]
    first, backends, formats = conv("--version").stdout.splitlines()
    assert first == f"conv {version}"
    assert re.fullmatch("back ends: serial cpu opencl( cuda)?", backends)
    assert {"formats:", "bmp", "pgm", "ppm", "pfm"} <= set(formats.split())


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("aply", "did you mean `conv apply`"),
        ("photo.jpg", "`conv --help` lists them"),
        ("apply -f box:3 in.mp4 -o out.mp4", "video goes through ffmpeg"),
        ("-f 2 apply", "a command's name comes first"),
        ("apply -f 1 2 1 photo.jpg -o out/", "needs quotes"),
        ("-f gaussian 2", "takes a colon"),
        ("apply -f box:3 -flip", "two dashes: --flip"),
        ("-f box:3 apply photo.jpg -o soft.jpg", "a command's name comes first"),
        ("-f 1 photo.jpg", "conv -f 1 -i photo.jpg"),
        ("help aply", "did you mean `conv apply`"),
        ("version", "`conv --version`"),
        ("apply --kernel k.csv", "-f takes the weights"),
        ("apply --in-place", "-o may name the input"),
        ("apply -j 4", "did you mean --threads"),
        ("deconvolve -f psf.tif", "--psf names"),
        ("deconvolve --na 1.4", "--psf widefield:na="),
        ("deconvolve --wavelength=520nm", "--psf widefield:na="),
        ("deconvolve --voxel-size 65nm", "did you mean --spacing"),
        ("apply --mode nearest", "--border says"),
        ("apply -f box:3 a.tif b.tif -o mosaic.tif", "gdalbuildvrt"),
        ("--fitler 2", "did you mean --filter"),
        ("-x", "unknown option '-x'"),
        ("-f", "--filter needs a value"),
        ("--filter=", "empty"),
        ("-f 1 -f 2", "given twice"),
        ("-b gpu", "serial, cpu, opencl, cuda, auto"),
        ("-d one", "whole number"),
        ("-b auto -d 0", "-d needs a back end"),
        ("devices cuda", "unexpected argument 'cuda'"),
        ("devices -b cuda", "unknown option '-b'"),
        ("filters 1 2 1", "quotes"),
        ("bench --json=yes", "--json takes no value"),
        ("bench --size 100", "WxH"),
        ("bench --size 0x5", "WxH"),
        ("bench --size 16777216x16777216", "samples"),
        ("bench --threads 0", "from 1 up"),
        ("bench --channels 5", "from 1 to 4"),
        ("bench --type u24", "u8, u16"),
        ("bench -d 0", "-d needs a back end"),
        ("bench -b cpu -f sobel-x --normalize", "sum to zero"),
        ("apply --normalise", "did you mean --normalize"),
        ("apply --border reflect", "symmetric.*reflect101"),
        ("apply --border mirror", "symmetric.*reflect101"),
        ("apply --scale 1/0", "finite number"),
        ("apply --scale 0,5", "finite number"),
        ("apply --anchor 1", "X,Y"),
        ("apply --memory 64Q", "64M"),
    ],
)
def test_wrong_usage_gets_one_line_of_advice(in_empty_folder, line, advice):
    result = conv(*line.split(), status=2)
    assert re.fullmatch(f"conv: .*{advice}.*\n", result.stderr)
    assert result.stdout == ""
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("a.bmp", "apply -f gaussian:2 a.bmp -o filtered.bmp"),
        ("blur .", "apply -f gaussian:2 . -o filtered/"),
        ("sharpen a.bmp b.pgm", "apply -f sharpen a.bmp -o b.pgm"),
        ("a.bmp -blur 0x3 b.bmp", "apply -f gaussian:3 a.bmp -o b.bmp"),
        ("-f 2 a.bmp", "apply -f 2 a.bmp -o filtered.bmp"),
        ("-f box:3 --border zero a.bmp -o b.bmp", "apply -f box:3 --border zero a.bmp -o b.bmp"),
        ("apply --sigma=2.5 a.bmp -o b.bmp", "apply -f gaussian:2.5 a.bmp -o b.bmp"),
        ("apply -f blur --sigma 3 a.bmp -o b.bmp", "apply -f gaussian:3 a.bmp -o b.bmp"),
        ("apply -f log --sigma 3 --abs a.bmp -o b.bmp", "apply -f log:3 --abs a.bmp -o b.bmp"),
        ("apply a.bmp -unsharp 0x2+0.8+0 b.bmp", "apply -f unsharp:2,0.8 a.bmp -o b.bmp"),
        ("apply -f box:3 a.bmp 'b c.bmp'", "apply -f box:3 a.bmp -o 'b c.bmp'"),
        ("apply '1 2; 3 4' a.bmp -o b.bmp", "apply -f '1 2; 3 4' a.bmp -o b.bmp"),
        ("apply --psf box:3 a.bmp -o b.bmp", "deconvolve --psf box:3 a.bmp -o b.bmp"),
    ],
)
def test_a_mistake_leads_to_the_command_that_was_meant(in_empty_folder, line, meant):
    Image.new("L", (9, 9)).save("a.bmp")
    assert conv(*shlex.split(line), status=2).stderr.endswith(f": conv {meant}\n")
    assert os.listdir() == ["a.bmp"]
    conv(*shlex.split(meant))


def test_a_users_text_stays_text():
    result = conv("filters", os.fsdecode(b"%n\x1b[2J\n\xff\xc3\xa9.csv"), status=1)
    assert result.stderr.startswith("conv: %n\\x1b[2J\\x0a\\xff\u00e9.csv: ")


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["filters", "box:99"]])
def test_a_full_standard_output_is_an_error(arguments):
    with open("/dev/full", "w") as full:
        result = subprocess.run([CONV, *arguments], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "cannot write to standard output" in result.stderr


@pytest.mark.parametrize(
    ("settings", "coloured"),
    [({}, True), ({"NO_COLOR": "1"}, False), ({"NO_COLOR": ""}, True), ({"TERM": "dumb"}, False)],
)
def test_colour_on_a_terminal(settings, coloured):
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **settings}
    subprocess.run([CONV, "nonsense"], stderr=terminal, env=environment, check=False)
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"unknown command" in shown
    assert (b"\x1b[" in shown) == coloured


def test_devices_marks_one_default_for_a_back_end(backend):
    listing = conv("devices").stdout
    assert len(re.findall(rf"^{backend} +\d+\* +[CG]PU +[\d.]+ GiB +\S", listing, re.M)) == 1


def test_devices_says_why_a_back_end_is_unavailable(tmp_path):
    lines = conv("devices", env=without_devices(tmp_path)).stdout.splitlines()[1:]
    by_backend = {line.split()[0]: line for line in lines}
    assert sorted(by_backend) == sorted(BACKENDS)
    assert re.search("unavailable: no OpenCL device.*install", by_backend["opencl"])
    assert re.search("unavailable: .*(CUDA|NVIDIA)", by_backend["cuda"])
