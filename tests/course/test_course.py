"""The course run: `conv` with no command."""

import hashlib
import os
import re
import struct
import subprocess

import numpy as np
import pytest
from image_files import read_image, write_image
from PIL import Image
from scipy import ndimage
from support import (
    CONV,
    ROOT,
    conv,
    noise,
    outside_data,
    require_backend,
    require_tool,
    run_native,
    without_devices,
)

SANITIZED = ROOT / "build/asan/conv"
FAULTY = ROOT / "build/release/faulty-conv"
PASSED = re.compile(
    r"^Device: .+\n"
    r"Largest error: (?P<error>.+)\n"
    r"\[conv (?P<backend>\w+)\]:\t\t\[(?P<ms>\d+\.\d{3})\] ms\n"
    r"\[conv serial\]:\t\t\[(?P<serial_ms>\d+\.\d{3})\] ms\n"
    r"Diff ratio: 0\.000000\n"
    r"PASS:\t\((?P<speedup>\d+\.\d\d)x speedup over the serial version\)\n\Z",
    re.MULTILINE,
)

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.fixture
def picture():
    """A small input.bmp whose width leaves part of a vector, and padding in each row."""
    pixels = noise((23, 37), np.uint8)
    write_image("input.bmp", pixels)
    return pixels


def passed(result):
    lines = PASSED.search(result.stdout)
    assert lines, result.stdout
    return lines


def wrapped(pixels, weights):
    sums = ndimage.correlate(pixels.astype(float), np.array(weights, float), mode="constant")
    return np.trunc(sums) % 256


def bundled_filter(number):
    return np.loadtxt(ROOT / f"filters/filter{number}.csv", skiprows=1)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_files_equal_the_courses(backend, number):
    course = outside_data("course")
    digests = dict(line.split()[::-1] for line in (course / "ref.sha256").read_text().splitlines())
    result = conv("-f", number, "-b", backend, "-i", course / "input.bmp")
    assert passed(result)["error"] == "0"
    for name in ["output.bmp", "ref.bmp"]:
        with open(name, "rb") as file:
            assert hashlib.sha256(file.read()).hexdigest() == digests[f"filter{number}"]


def test_the_twin_agrees_with_serial_conv():
    require_backend("cuda")
    run_native("test_host_fe", "cuda")


def test_alone_it_runs_filter_1_on_the_bundled_image_with_opencl():
    require_backend("opencl")
    lines = passed(conv())
    assert lines["backend"] == "opencl"
    ratio = float(lines["serial_ms"]) / float(lines["ms"])
    assert float(lines["speedup"]) == pytest.approx(ratio, rel=0.05, abs=0.01)
    expected = wrapped(read_image(ROOT / "images/input.bmp"), bundled_filter(1))
    np.testing.assert_array_equal(read_image("output.bmp"), expected)
    np.testing.assert_array_equal(read_image("ref.bmp"), expected)


@pytest.mark.parametrize(
    "weights",
    [[[3]], [[1, -2], [-3, 4]], [[0, 0, 0]] * 3, np.arange(41 * 41).reshape(41, 41) % 7 - 3],
    ids=["one weight", "even", "zeros", "larger than the image"],
)
def test_any_square_filter_is_exact_and_wraps(backend, picture, weights):
    np.savetxt("filter7.csv", weights, fmt="%d", header=str(len(weights)), comments="")
    lines = passed(conv("--filter", 7, "--backend", backend))
    assert (lines["backend"], lines["error"]) == (backend, "0")
    np.testing.assert_array_equal(read_image("output.bmp"), wrapped(picture, weights))


def test_fractions_are_truncated_toward_zero():
    write_image("input.bmp", np.uint8([[1, 3, 255]]))
    conv("-f", "-0.5", "-b", "serial")
    assert read_image("ref.bmp").tolist() == [[0, 255, 129]]


def test_fractional_weights_pass_within_the_tolerance(backend, picture):
    assert float(passed(conv("-f", "gaussian:1.5", "-b", backend))["error"]) < 2e-5 * 255


def test_the_drift_of_serialconv_fails_no_back_end():
    Image.new("L", (64, 64), 255).save("input.bmp")
    largest_error = float(passed(conv("-f", "box:65", "-b", "serial"))["error"])
    assert largest_error > 2e-5 * 255


def test_the_working_directory_comes_before_the_bundled_files(picture, tmp_path):
    (tmp_path / "filter1.csv").write_text("1\n1\n")
    assert conv("-b", "cpu").stderr == "conv: wrote output.bmp and ref.bmp\n"
    np.testing.assert_array_equal(read_image("output.bmp"), picture)


def test_auto_names_the_back_end_that_ran(picture):
    assert passed(conv("-b", "auto"))["backend"] == "cpu"


def test_the_header_is_the_courses(tmp_path):
    Image.new("RGB", (5, 2)).save("in.bmp", dpi=(254, 127))
    conv("--input", "in.bmp", "-b", "cpu")
    header = struct.unpack_from("<2sI4xIIiiHHIIiiII", (tmp_path / "output.bmp").read_bytes())
    assert header == (b"BM", 1094, 1078, 40, 5, 2, 1, 8, 0, 16, 10000, 5000, 256, 256)


def test_colour_becomes_bt601_gray_with_a_note():
    write_image("c.bmp", np.uint8([[[255, 0, 0], [0, 255, 0], [0, 0, 255], [9, 9, 9]]]))
    assert "BT.601" in conv("-f", "identity", "-i", "c.bmp", "-b", "cpu").stderr
    assert read_image("output.bmp").tolist() == [[76, 150, 29, 9]]


@pytest.mark.parametrize("weight", ["2.0", "-1"])
def test_wrapping_gets_one_short_note(picture, weight):
    _, note = conv("-f", weight, "-b", "cpu").stderr.splitlines()
    assert note.startswith("conv: note: values wrap at 256, as in the course")


def with_fault(*arguments, status=3, **faults):
    return conv(*arguments, program=FAULTY, status=status, env={**os.environ, **faults})


@pytest.mark.parametrize(("x", "y", "fault"), [(0, 0, "0.001"), (36, 22, "nan"), (5, 9, "256")])
def test_one_wrong_pixel_fails(backend, picture, x, y, fault):
    result = with_fault("-f", 2, "-b", backend, CONV_FAULTY_PIXEL=f"{y * 37 + x} {fault}")
    right = ndimage.correlate(picture.astype("f4"), bundled_filter(2), mode="constant")[y, x]
    assert result.stdout.endswith(
        f"Diff ratio: {1 / picture.size:f}\nFAILED:\tResults are incorrect!\n"
        f"First wrong pixel: x={x}, y={y} is {right + np.float32(fault):.9g} instead of {right:g}\n"
    )
    assert "PASS" not in result.stdout


def test_fractional_weights_fail_just_outside_the_tolerance(picture):
    with_fault("-f", "box:3", "-b", "cpu", CONV_FAULTY_PIXEL="50 0.004", status=0)
    with_fault("-f", "box:3", "-b", "cpu", CONV_FAULTY_PIXEL="50 0.006")


def changed_kernel(pattern, replacement):
    source, changes = re.subn(pattern, replacement, (ROOT / "kernels/convolution.cl").read_text())
    assert changes
    return source


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"__kernel[^{]*{", r"\g<0> if (get_global_id(0) + get_global_id(1) == 0) return;"),
        (r"\.weight\b", ".weight * 1.01f"),
    ],
    ids=["a corner left out", "weights slightly off"],
)
def test_a_wrong_kernel_fails(picture, pattern, replacement):
    require_backend("opencl")
    result = with_fault(CONV_FAULTY_KERNEL=changed_kernel(pattern, replacement))
    assert "FAILED:\tResults are incorrect!\nFirst wrong pixel: x=0, y=0" in result.stdout


def test_a_kernel_that_does_not_build_shows_the_compilers_words(picture):
    require_backend("opencl")
    result = with_fault(CONV_FAULTY_KERNEL="int x = misspelt_name;", status=1)
    assert re.search("conv: kernels/convolution.cl does not build.*misspelt_name", result.stderr)


def test_without_opencl_it_says_so_and_runs_on_cpu(picture, tmp_path):
    result = conv(env=without_devices(tmp_path))
    assert re.search("no OpenCL device.*install.*running on cpu", result.stderr)
    assert passed(result)["backend"] == "cpu"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("-b opencl", "no OpenCL device"), ("-d 0", "no OpenCL device"), ("-b cuda", "CUDA")],
)
def test_a_named_back_end_or_device_never_falls_back(picture, tmp_path, arguments, cause):
    result = conv(*arguments.split(), status=1, env=without_devices(tmp_path))
    assert cause in result.stderr
    assert not os.path.exists("output.bmp")


def test_devices_are_counted_within_a_back_end(backend, picture):
    assert passed(conv("-b", backend, "-d", 0))["backend"] == backend
    assert "device 99" in conv("-b", backend, "-d", 99, status=1).stderr


def refusal(*arguments, status=1):
    """The message of a run that must leave nothing behind, from the sanitized build."""
    before = sorted(os.listdir())
    result = conv("-b", "cpu", *arguments, program=SANITIZED, status=status)
    assert sorted(os.listdir()) == before
    assert "PASS" not in result.stdout
    [message] = result.stderr.splitlines()
    assert message.startswith("conv: ")
    return message


def with_field(offset, value):
    return lambda file: file[:offset] + struct.pack("<i", value) + file[offset + 4 :]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: b"", "empty"),
        (lambda file: b"some text", "not a"),
        (lambda file: file[:30], "cut short"),
        (lambda file: file[:-50], "cut short"),
        (with_field(22, 30000), "cut short"),
        (with_field(10, 1 << 30), "cut short"),
        (with_field(18, 0), "0x23"),
        (with_field(18, 2**31 - 1), "2147483647x23"),
    ],
)
def test_a_broken_image_is_refused(picture, tmp_path, damage, cause):
    path = tmp_path / "input.bmp"
    path.write_bytes(damage(path.read_bytes()))
    assert re.match(f"conv: input.bmp: .*{cause}", refusal())


def test_a_missing_file_is_named():
    assert re.search("absent.bmp.*No such file", refusal("-i", "absent.bmp"))
    assert "filter9.csv: no such file" in refusal("-f", 9)


def test_a_broken_filter_is_refused(tmp_path):
    (tmp_path / "filter2.csv").write_text("3\n0 0 1\n0 x 0\n0 0 1\n")
    assert "filter2.csv: line 3: 'x' is not a number" in refusal("-f", 2)
    assert "square" in refusal("-f", "1 2 1", status=2)


def test_sums_that_are_not_finite_are_refused(picture):
    write_image("nan.pfm", np.float32([[np.nan]]))
    assert "NaN" in refusal("-i", "nan.pfm")
    assert "overflow" in refusal("-f", "3e38")


@pytest.mark.parametrize(("target", "cause"), [(".", "folder|directory"), ("/dev/full", "space")])
def test_an_unwritable_output_is_an_error(picture, target, cause):
    os.symlink(target, "output.bmp")
    assert re.search(f"output.bmp.*({cause})", refusal())


def test_a_whole_run_is_clean_under_the_sanitizers(picture):
    passed(conv("-b", "cpu", "-f", "gaussian:1", program=SANITIZED))


def test_the_kernel_is_clean_under_oclgrind(picture):
    require_tool("oclgrind")
    result = conv("--data-races", "--log", "faults.txt", CONV, "-f", 3, program="oclgrind")
    assert "Device: Oclgrind" in result.stdout
    passed(result)
    assert os.path.getsize("faults.txt") == 0


def test_the_courses_way_to_bring_a_picture():
    require_tool("ffmpeg")
    write_image("in.jpg", noise((30, 40, 3), np.uint8))
    command = "ffmpeg -v error -nostdin -i in.jpg -pix_fmt gray -vf scale=600:400 input.bmp"
    subprocess.run(command.split(), check=True)
    passed(conv("-f", 2, "-b", "cpu"))
    np.testing.assert_array_equal(
        read_image("ref.bmp"), wrapped(read_image("input.bmp"), bundled_filter(2))
    )
