import struct
from pathlib import Path

import numpy as np
import pytest
from image_files import assert_same, filtered, refusal, run_filter, write_image

pytestmark = pytest.mark.usefixtures("in_empty_folder")

FORMS = {
    "plain bitmap": (b"P1\n3 2\n010\n1 0 1", np.uint8([[255, 0, 255], [0, 255, 0]])),
    "binary bitmap": (b"P4\n9 1\n\x7f\x00", np.uint8([[255] + [0] * 7 + [255]])),
    "plain gray": (b"P2 2 1 255 7 200\n", np.uint8([[7, 200]])),
    "plain colour": (b"P3 1 1 65535 1 300 65535", np.uint16([[[1, 300, 65535]]])),
    "comments": (b"P5 # one\n#two\n2#three\n1\n255\n#\n", np.uint8([[35, 10]])),
    "pixels like spaces": (b"P5\n2 1\n255\n\n ", np.uint8([[10, 32]])),
    "Windows line ends": (b"P5\r\n2 1\r\n255\r\n\n\r", np.uint8([[10, 13]])),
    "a last line end": (b"P5 1 1 255 a\n", np.uint8([[97]])),
    "small maxval": (b"P5 2 1 15 \x01\x0f", np.uint8([[1, 15]])),
    "twelve bits": (b"P5 1 1 4095 \x0f\xfe", np.uint16([[4094]])),
    "big-endian floats": (b"Pf 1 2 1.0\n" + struct.pack(">2f", 1, -2), np.float32([[-2], [1]])),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_keeps_its_values(form):
    data, expected = FORMS[form]
    Path("in").write_bytes(data)
    assert_same(filtered("in", "out.pfm" if expected.dtype == "f4" else "out.pnm"), expected)


@pytest.mark.parametrize(("weights", "maxval"), [("1", b"4095"), ("1.5", b"65535")])
def test_maxval_stays_while_the_samples_fit_under_it(weights, maxval):
    pixels = np.full((300, 64), 1000, np.uint16)
    pixels[-1] = 4000
    write_image("in.pgm", pixels, maxval=4095)
    actual = filtered("in.pgm", "out.pgm", "--memory", "16K", "--scale", weights)
    assert_same(actual, np.uint16(pixels * float(weights)))
    assert Path("out.pgm").read_bytes().split()[3] == maxval


def test_another_type_takes_its_own_maxval():
    write_image("in.pgm", np.uint16([[100]]), maxval=4095)
    run_filter("in.pgm", "out.pgm", "--type", "u8")
    assert Path("out.pgm").read_bytes() == b"P5\n1 1\n255\nd"


DAMAGED = {
    "side must be from 1": b"P5 0 1 255 abc",
    "the width is '-1'": b"P5 -1 1 255 a",
    "the maxval is 0": b"P5 1 1 0 a",
    "the maxval is 65536": b"P5 1 1 65536 ab",
    "a sample is 97, but the maxval is 15": b"P5 1 1 15 a",
    "a sample is 300": b"P2 1 1 255 300",
    "a sample is 'x'": b"P2 2 1 255 3 x",
    "cut short": b"P2 3 1 255 100 200 ",
    "more samples": b"P2 1 1 255 1 2",
    "frame 2: the file is cut short": b"P5 1 1 255 aP5 2 1 255 b",
    "neither 0 nor 1": b"P1 2 1 02",
    "the scale is 'nan'": b"Pf 1 1 nan abcd",
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damage_is_named(cause):
    Path("in.pnm").write_bytes(DAMAGED[cause])
    assert cause in refusal("in.pnm")
