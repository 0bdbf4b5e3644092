"""FITS, judged by astropy."""

import io
import os
import re
from pathlib import Path

import numpy as np
import pytest
from image_files import assert_same, filtered, pnm_bytes, require_format, run_filter, write_image
from scipy import ndimage
from support import CONV, conv, noise

fits = pytest.importorskip("astropy.io.fits")
pytestmark = pytest.mark.usefixtures("in_empty_folder")

SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 10.5, "CRVAL2": -3.25}


def fits_bytes(*units, **options):
    file = io.BytesIO()
    fits.HDUList(list(units)).writeto(file, **options)
    return file.getvalue()


def native(array):
    return array.astype(array.dtype.newbyteorder("="))


def run_on(data, *options, **how):
    """The output's units, which must be valid."""
    Path("in.fits").write_bytes(data)
    run_filter("in.fits", "out.fits", *options, **how)
    assert Path("out.fits").stat().st_size % 2880 == 0
    units = fits.HDUList.fromstring(Path("out.fits").read_bytes())
    units.verify("exception")
    return units


def raw(array, **cards):
    """A file of these stored numbers, whatever the cards say of them."""
    header = fits.PrimaryHDU(array).header
    header.update(cards)
    data = header.tostring().encode() + array.astype(array.dtype.newbyteorder(">")).tobytes()
    return data + bytes(-len(data) % 2880)


@pytest.mark.parametrize("code", "BbHhIiQqfd")
def test_every_type(code):
    values = np.arange(-100, 110).reshape(2, 3, 7, 5) * 1.125
    array = (abs(values) if code.isupper() else values).astype(code)
    if code in "HI":
        array.flat[0] = np.iinfo(code).max
    result = run_on(fits_bytes(fits.PrimaryHDU(array.copy())), "--type", "same")
    assert_same(native(result[0].data), array)


def test_rows_count_as_stored():
    array = noise((6, 7), np.uint16)
    result = run_on(fits_bytes(fits.PrimaryHDU(array.copy())), weights="1; 0; 0")
    assert_same(native(result[0].data[1:]), array[:-1])


@pytest.mark.parametrize("code", "hif")
def test_scaled_samples_become_floats(code):
    data = raw(np.arange(-6, 6).reshape(3, 4).astype(code), BSCALE=0.25, BZERO=100)
    expected = native(fits.getdata(io.BytesIO(data)))
    assert_same(native(run_on(data)[0].data), expected)


def test_nan_and_infinity_pass():
    array = np.float32([[1, np.nan, np.inf, -np.inf]])
    assert_same(native(run_on(raw(array))[0].data), array)


@pytest.mark.parametrize("cards", [{}, {"BZERO": 32768}, {"BSCALE": 0.5}])
@pytest.mark.parametrize("output_type", ["same", "f32"])
def test_blank_stays_missing(cards, output_type):
    stored = np.full((9, 9), 500, np.int16)
    stored[4, 4] = -999
    run_on(raw(stored, BLANK=-999, **cards), "--type", output_type, weights="box:3")
    actual = fits.getdata("out.fits", uint=False)
    valid = 500 * cards.get("BSCALE", 1) + cards.get("BZERO", 0)
    np.testing.assert_allclose(actual, np.where(stored == -999, np.nan, valid), rtol=1e-6)


@pytest.mark.parametrize(
    ("method", "code"),
    [("RICE_1", "H"), ("RICE_1", "f"), ("GZIP_2", "d"), ("HCOMPRESS_1", "i"), ("PLIO_1", "B")],
)
def test_tiles_are_decompressed(method, code):
    array = noise((2, 40, 50), np.dtype(code))
    if code == "i":
        array //= 2**12
    if code == "f":
        array[0, 3, 4] = np.nan
    image = fits.CompImageHDU(array, name="SCI", compression_type=method)
    image.header["OBJECT"] = "M31"
    data = fits_bytes(fits.PrimaryHDU(), image)
    result = run_on(data, "--type", "same")["SCI"]
    assert_same(native(result.data), native(fits.getdata(io.BytesIO(data))))
    assert result.header["OBJECT"] == "M31"
    assert not [keyword for keyword in result.header if keyword[0] in "ZT"]


@pytest.mark.parametrize("history", [0, 20, 21, 22, 23, 24, 100])
def test_the_header_is_carried_without_what_went_stale(history):
    image = fits.PrimaryHDU(noise((5, 6), np.float32))
    image.header.update({**SKY, "NOTE": 30 * "long ", "HIERARCH ESO DET GAIN": 2.5})
    for line in range(history):
        image.header.add_history(f"step {line}")
    expected = [card.image for card in image.header.cards]
    image.header.update(DATAMIN=-100, DATAMAX=100)
    header = run_on(fits_bytes(image, checksum=True), weights="box:3")[0].header
    *carried, done, checksum, datasum = (card for card in header.cards if card.keyword)
    assert [card.image[:30] for card in carried] == [image[:30] for image in expected]
    assert re.fullmatch(r"HISTORY conv \S+: filtered with box:3 *", done.image)
    assert (checksum.keyword, datasum.keyword) == ("CHECKSUM", "DATASUM")
    assert header["NOTE"] == image.header["NOTE"]


def test_other_units_are_carried_even_in_place():
    table = fits.BinTableHDU.from_columns([fits.Column("flux", "E", array=np.arange(3000))])
    science = fits.ImageHDU(noise((5, 6), np.float32), name="SCI")
    after = fits.BinTableHDU.from_columns([fits.Column("time", "E", array=np.arange(3))])
    data = fits_bytes(fits.PrimaryHDU(), table, science, after, checksum=True)
    Path("in.fits").write_bytes(data)
    run_filter("in.fits", "in.fits", weights="2.0")
    after = Path("in.fits").read_bytes()
    assert (after[: -4 * 2880], after[-2 * 2880 :]) == (data[: -4 * 2880], data[-2 * 2880 :])
    assert_same(native(fits.getdata("in.fits", "SCI")), 2 * native(science.data))
    assert len(run_on(data, "--strip")) == 1


@pytest.mark.parametrize(("mode", "shift"), [("valid", -1), ("full", 1)])
def test_the_reference_pixel_moves_with_the_origin(mode, shift):
    cube = np.zeros((9, 1, 9, 9), np.float32)
    data = raw(cube, **SKY, CRPIX1=4.5, CRPIX2=5, CRPIX3=1, CRPIX4=6.0)
    result = run_on(data, "--mode", mode, weights="box:3,5,7")[0]
    assert result.data.shape == (9 + 6 * shift, 1, 9 + 4 * shift, 9 + 2 * shift)
    moved = [result.header[f"CRPIX{axis}"] for axis in (1, 2, 3, 4)]
    assert moved == [4.5 + shift, 5 + 2 * shift, 1, 6 + 3 * shift]


def test_losing_the_sky_coordinates_is_noted():
    Path("in.fits").write_bytes(raw(noise((5, 6), np.uint8), **SKY))
    assert "sky coordinates" in run_filter("in.fits", "out.pgm").stderr


def test_channels_become_planes_and_frames_an_axis():
    frames = noise((2, 5, 6, 3), np.uint16)
    Path("in.ppm").write_bytes(b"".join(map(pnm_bytes, frames)))
    run_filter("in.ppm", "out.fits")
    assert_same(native(fits.getdata("out.fits")), np.moveaxis(frames, 3, 1))


def test_a_pipe_with_no_last_padding():
    require_format("fits")
    array = noise((5, 6), np.uint8)
    sent = run_filter("-", "-", input=raw(array)[: 2880 + array.size], text=False).stdout
    assert_same(fits.getdata(io.BytesIO(sent)), array)


@pytest.mark.parametrize("name", ["a[1].fits", "!a.fits", "mem://a.fits", "a.fits+1(b).fits"])
def test_a_name_is_only_a_name(name):
    array = noise((5, 6), np.uint8)
    os.mkdir("mem:")
    run_filter(write_image("in.pgm", array), name)
    assert_same(filtered(name, "out.pgm"), array)


IMAGE = raw(np.zeros((60, 70), np.int16))
TWO = fits_bytes(fits.PrimaryHDU(np.zeros((2, 2))), fits.ImageHDU(np.zeros((50, 50))))
TILED = fits_bytes(fits.PrimaryHDU(), fits.CompImageHDU(noise((60, 70), np.int16)))


def with_card(data, keyword, value):
    start = data.rindex(f"{keyword:8}=".encode())
    return data[:start] + f"{keyword:8}= {value:>20}".ljust(80).encode() + data[start + 80 :]


REFUSED = [
    ("cut short", IMAGE[:100]),
    ("cut short", IMAGE[: 2880 + 8399]),
    ("cut short", TWO[: 2 * 2880 + 100]),
    ("cut short", TWO[:-5000]),
    ("cut short", TILED[:-3000]),
    ("header promises", with_card(IMAGE, "NAXIS2", 10**9)),
    ("damaged FITS", with_card(IMAGE, "BITPIX", 12)),
    ("damaged FITS", with_card(IMAGE, "NAXIS1", -5)),
    ("damaged FITS", with_card(TILED, "ZNAXIS2", 600)),
    ("damaged FITS", with_card(TILED, "ZTILE1", 0)),
    ("damaged FITS", with_card(TILED, "ZVAL1", 0)),
    ("no image", fits_bytes(fits.PrimaryHDU(), fits.BinTableHDU())),
]


@pytest.mark.parametrize(("cause", "data"), REFUSED, ids=range(len(REFUSED)))
def test_a_refusal_names_its_cause_and_leaves_the_old_output(cause, data):
    Path("in.fits").write_bytes(data)
    Path("out.fits").write_bytes(IMAGE)
    assert cause in run_filter("in.fits", "out.fits", status=1).stderr
    assert Path("out.fits").read_bytes() == IMAGE


def test_the_heavy_libraries_are_not_linked():
    needed = conv("-d", CONV, program="readelf").stdout
    assert "NEEDED" in needed
    assert "cfitsio" not in needed
    assert "webp" not in needed


@pytest.mark.parametrize("shape", [(3, 5), (3, 3, 4)])
def test_an_image_or_a_cube_is_a_filter(shape):
    weights, cube = noise(shape, np.float64) / 100, noise((6, 7, 8), np.float64)
    fits.writeto("psf.fits", weights)
    fits.writeto("in.fits", cube)
    run_filter("in.fits", "out.fits", weights="psf.fits")
    exact = ndimage.correlate(cube, weights.reshape(-1, *shape[-2:]), mode="nearest")
    np.testing.assert_allclose(fits.getdata("out.fits"), exact, atol=1e-9)


def test_a_scaled_image_is_a_filter_of_its_values():
    Path("psf.fits").write_bytes(raw(np.int16([[-2, 0, 6]]), BSCALE=0.25, BZERO=0.5))
    result = run_on(raw(np.float32([[0, 0, 1, 0, 0]])), weights="psf.fits")
    assert result[0].data.tolist() == [[0, 2, 0.5, 0, 0]]
