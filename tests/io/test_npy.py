"""NumPy's arrays, judged by NumPy."""

import io
from pathlib import Path

import numpy as np
import pytest
import tifffile
from image_files import assert_same, filtered, pnm_bytes, refusal, run_filter, write_image
from scipy import ndimage
from support import noise

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def npy_bytes(array, **options):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, **options)
    return file.getvalue()


def copied(array, *options):
    return filtered(write_image("in.npy", array), "out.npy", "--type", "same", *options)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("code", [*"BbHhIiQqfd", "e", "g", "?"])
def test_every_real_type(code, byte_order, order):
    values = np.arange(-60, 150).reshape(2, 3, 7, 5) * 3.25
    stored = np.dtype(code).newbyteorder(byte_order)
    array = (abs(values) if stored.kind == "u" else values).astype(stored, order=order)
    assert_same(copied(array), array.astype({"e": "f", "?": "f", "g": "d"}.get(code, code)))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("shape", "options", "x_axis"),
    [
        ((9,), [], 0),
        ((6, 3), [], 1),
        ((6, 7, 1), [], 1),
        ((6, 7, 4), [], 1),
        ((6, 7, 5), [], 2),
        ((1, 6, 7), [], 2),
        ((2, 1, 3, 6, 7, 2), [], 4),
        ((6, 7, 3), ["--axes", "ZYX"], 2),
        ((6, 7, 9), ["--axes", "YXC"], 1),
    ],
)
def test_which_axis_is_x(shape, options, x_axis, order):
    array = np.array(noise(shape, np.uint8), np.float32, order=order)
    actual = filtered(write_image("in.npy", array), "out.npy", *options, weights="1 2 4")
    assert_same(actual, ndimage.correlate1d(array, [1, 2, 4], x_axis, mode="reflect"))


def test_fortran_order_is_read_in_bands():
    array = np.asfortranarray(noise((3000, 700, 3), np.uint16))
    assert_same(copied(array, "--memory", "8M"), array)


def test_alpha_is_named_by_the_axes():
    array = noise((5, 6, 4), np.uint8) | 1
    assert_same(filtered(write_image("in.npy", array), "out.png", "--axes", "YXA"), array)


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_versions_through_a_pipe(version):
    array = noise((5, 6), np.uint16)
    data = npy_bytes(array, version=version)
    assert_same(np.load(io.BytesIO(run_filter("-", "-", input=data, text=False).stdout)), array)


def test_a_hyperstack_keeps_its_axes():
    stack = noise((2, 3, 4, 5, 6), np.uint8)
    tifffile.imwrite("in.tif", stack, imagej=True, metadata={"axes": "TZCYX"})
    assert_same(filtered("in.tif", "out.npy"), stack)


def test_frames_become_an_axis_in_a_file_and_stay_frames_in_a_pipe():
    frames = noise((12, 5, 6, 3), np.uint8)
    Path("in.ppm").write_bytes(b"".join(map(pnm_bytes, frames)))
    assert_same(filtered("in.ppm", "out.npy"), frames)
    sent = run_filter("-", "-", input=b"".join(map(npy_bytes, frames)), text=False).stdout
    stream = io.BytesIO(sent)
    assert_same(np.array([np.load(stream) for _ in frames]), frames)


GOOD = npy_bytes(np.zeros((20, 30), np.uint8))
REFUSED = {
    "cut short": GOOD[:-1],
    "ends after 40 bytes": GOOD[:40],
    "header promises": GOOD.replace(b"(20, 30)", b"(9999,99)"),
    "over the limit": GOOD.replace(b"(20, 30), }" + 20 * b" ", b"(" + 20 * b"9" + b", 20, 30)}"),
    "shape is not": GOOD.replace(b"(20", b"(-2"),
    "neither True nor False": GOOD.replace(b"False", b"Maybe"),
    "version 9": GOOD.replace(b"NUMPY\1", b"NUMPY\x09"),
    "<c8, is not supported": npy_bytes(np.zeros((2, 2), np.complex64)),
    "|O, is not supported": npy_bytes(np.array([[None]])),
    "structured": npy_bytes(np.zeros((2, 2), "i2,f4")),
    "single number": npy_bytes(np.array(1.0)),
    "empty": npy_bytes(np.zeros((0, 5, 5))),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause_and_leaves_the_old_output(cause):
    Path("in.npy").write_bytes(REFUSED[cause])
    Path("out.npy").write_bytes(GOOD)
    assert cause in run_filter("in.npy", "out.npy", status=1).stderr
    assert Path("out.npy").read_bytes() == GOOD


@pytest.mark.parametrize(("axes", "cause"), [("ZYXC", "has 3"), ("YXZ", "YX")])
def test_axes_that_do_not_fit(axes, cause):
    source = write_image("in.npy", noise((5, 6, 7), np.uint8))
    assert cause in run_filter(source, "out.npy", "--axes", axes, status=None).stderr
    assert not Path("out.npy").exists()


def test_pages_that_differ_are_no_array():
    Path("in.pgm").write_bytes(b"".join(pnm_bytes(noise((n, 4), np.uint8)) for n in (2, 3)))
    assert "page 2 differs" in refusal("in.pgm", output="out.npy")
