"""The options and messages of conv apply."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from image_files import assert_same, filtered, refusal, run_filter, write_image
from support import ROOT, conv, noise

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.fixture
def row():
    return write_image("in.pgm", np.uint8([[10, 20, 30, 200]]))


@pytest.mark.parametrize(
    ("weights", "options", "expected"),
    [
        ("1 0 0", "", [10, 10, 20, 30]),
        ("1 0 0", "--border wrap", [200, 10, 20, 30]),
        ("1 0 0", "--flip", [20, 30, 200, 200]),
        ("1 0 0", "--anchor 2,0 --border zero", [0, 0, 10, 20]),
        ("1 3", "--normalize", [10, 18, 28, 158]),
        ("0 1 0", "--scale 1/4", [2, 5, 8, 50]),
        ("0 1 0", "--bias -15", [0, 5, 15, 185]),
        ("1 -1", "--abs --bias 1", [1, 11, 11, 171]),
        ("0 2 0", "--type u16", [20, 40, 60, 400]),
        ("0 -1 0", "--type f32 --scale .25", [-2.5, -5, -7.5, -50]),
    ],
)
def test_each_option_reaches_the_arithmetic(row, weights, options, expected):
    output = "out.pfm" if "f32" in options else "out.pgm"
    assert filtered(row, output, *options.split(), weights=weights).tolist() == [expected]


def test_success_is_silent(row):
    result = run_filter(row, "out.pgm", weights="gaussian:2")
    assert (result.stdout, result.stderr) == ("", "")


@pytest.mark.parametrize(("bright", "noted"), [(1, False), (2, True)])
def test_clamping_over_one_percent_gets_one_note(bright, noted):
    write_image("in.pgm", np.uint8([[200] * bright + [0] * (100 - bright)]))
    note = run_filter("in.pgm", "out.pgm", "--scale", 2).stderr
    pattern = "conv: in.pgm: 2.0% .*a smaller --scale.*--type f32.*\n" if noted else ""
    assert re.fullmatch(pattern, note)


def test_the_note_names_the_scale_from_16_bits_to_8():
    write_image("in.pgm", np.uint16([[65535, 257]]))
    assert "--scale 1/257" in run_filter("in.pgm", "out.pgm", "--type", "u8").stderr
    assert filtered("in.pgm", "out.pgm", "--type", "u8", "--scale", "1/257").tolist() == [[255, 1]]


def test_a_result_that_fails_verification_is_not_written(row):
    faulty = {
        "program": ROOT / "build/release/faulty-conv",
        "env": {**os.environ, "CONV_FAULTY_PIXEL": "2 0.5"},
    }
    message = refusal(row, "--verify", "--type", "f32", output="out.pfm", status=3, **faulty)
    assert "30.5" in message


def test_verbose_and_verify_report_on_standard_error(row, backend):
    options = ["-v", "--verify", "-b", backend, "-d", 0, "--algorithm", "direct"]
    result = run_filter(row, "-", *options, weights="1 1", text=False)
    assert result.stdout == b"P5\n4 1\n255\n" + bytes([20, 30, 50, 230])
    report = result.stderr.decode()
    assert f"back end {backend}, device " in report
    assert "algorithm direct" in report
    assert re.search(r"setup \S+ ms, read \S+ ms, filter \S+ ms, write \S+ ms", report)
    assert "0 of 4 pixel values clamped" in report
    assert "the largest error is 0\n" in report


def test_reproducible_bytes_ignore_back_end_threads_and_memory(backend):
    source = write_image("in.pfm", noise((90, 70, 3), np.float32))
    run_filter(source, "serial.pfm", "--reproducible", "-b", "serial", weights="log:1.5")
    options = ["--reproducible", "-b", backend, "--threads", 3, "--memory", "128K"]
    run_filter(source, "out.pfm", *options, weights="log:1.5")
    assert Path("out.pfm").read_bytes() == Path("serial.pfm").read_bytes()


def test_a_small_job_never_opens_a_gpu_driver():
    environment = {**os.environ, "LD_DEBUG": "files"}
    result = run_filter(
        ROOT / "images/input.bmp", "soft.bmp", weights="gaussian:2", env=environment
    )
    assert "libc.so" in result.stderr
    assert not re.search(r"libpocl|libcuda\.|libnvidia", result.stderr)


def test_opaque_stays_opaque_across_types():
    source = write_image("in.png", np.uint8([[[7, 255], [9, 51]]]))
    result = filtered(source, "out.png", "--type", "u16", "--scale", 1)
    assert_same(result, np.uint16([[[7, 65535], [9, 13107]]]))


@pytest.mark.parametrize("options", [[], ["--region", "0,0,1,1"], ["--linear"]])
def test_white_stays_white_in_a_picture(options):
    narrow = np.uint8([[0, 1, 128, 255]])
    wide = narrow.astype(np.uint16) * 257
    source = write_image("in.png", narrow)
    assert_same(filtered(source, "wide.png", "--type", "u16", *options), wide)
    for output in "out.png", "out.bmp":
        assert_same(filtered("wide.png", output, "--type", "u8", *options), narrow)


def test_white_is_a_maxval_and_other_formats_keep_their_numbers():
    Path("in.pgm").write_text("P2 3 1 1023 0 200 1023\n")
    assert filtered("in.pgm", "out.bmp", "--type", "u8").tolist() == [[0, 50, 255]]
    assert filtered("in.pgm", "out.pgm", "--type", "u8").tolist() == [[0, 200, 255]]


@pytest.mark.parametrize(
    ("weights", "options", "expected"),
    [
        ("1 -1 0", "", np.float32([0, -10, -10, -170])),
        ("sobel", "", np.float32([40, 80, 720, 680])),
        ("1 -1 0", "-f identity", np.float32([0, -10, -10, -170])),
        ("1 -1 0", "--type same", np.uint8([0, 0, 0, 0])),
        ("1 -1 0", "--bias 200", np.uint8([200, 190, 190, 30])),
        ("2 -1 0", "", np.uint8([10, 0, 10, 0])),
    ],
)
def test_edges_are_floats_where_the_format_holds_them(row, weights, options, expected):
    run_filter(row, "out.npy", *options.split(), weights=weights)
    assert_same(np.load("out.npy")[0], expected)
    assert filtered(row, "out.pgm", *options.split(), weights=weights).dtype == np.uint8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in.pgm -o out.pgm", "needs a filter"),
        ("-f 1 -o out.pgm", "needs an input"),
        ("-f 1 -i in.pgm -o out.pgm", "leave out the option before 'in.pgm'"),
        ("-f 1 in.pgm", "needs an output"),
        ("-f 1 in.pgm -o out.gif", "does not tell a format"),
        ("-f 1 in.pgm -o out.pgm --format gif", "'gif' is not a format"),
        ("-f 1 in.pgm -o out.pgm --quality 80", "--quality is for JPEG"),
        ("-f 1 in.pgm -o - --quality 80", "--quality is for JPEG"),
        ("-f 1 in.pgm -o out.jpg --quality 101", "from 1 to 100"),
        ("-f 1 in.pgm -o out.pgm -d 0", "-d needs a back end"),
        ("-f 1 in.pgm -o out.pgm --border mirror", "symmetric"),
        ("-f 1 in.pgm -o out/ --anchor 7,0", "outside the 7x7 filter"),
        ("-f sobel-x in.pgm -o out/ --normalize", "sum to zero"),
        ("-f emboss in.pgm -o out.pgm --algorithm separable", "separable"),
        ("-f 1 - -o out/", "standard input has no name"),
    ],
)
def test_wrong_usage_says_why_and_writes_nothing(row, arguments, cause):
    assert cause in conv("apply", *arguments.split(), status=2).stderr
    assert os.listdir() == ["in.pgm"]


def test_too_little_memory_names_the_file():
    source = write_image("in.pgm", np.zeros((9, 4000), np.uint8))
    assert re.match("conv: in.pgm: .*memory", refusal(source, "--memory", "4K", weights="box:5"))
