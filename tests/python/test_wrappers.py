"""Masks, units and coordinates stay, through every public function; and arrays on disk as `out`."""

import libconv
import numpy as np
import pytest
from definition import assert_close

RANDOM = np.random.default_rng(1)
IMAGE = RANDOM.uniform(1, 100, (9, 11))
HOLE = np.arange(99).reshape(9, 11) == 49
SPIKED = np.where(HOLE, 1e6, 1.0)
BOX = np.full((3, 3), 1 / 9)

BLURS = {
    "apply": lambda a, out=None: libconv.apply(a, "box:3", out=out),
    "Plan": lambda a, out=None: libconv.Plan(BOX)(a, out=out),
    "deconvolve": lambda a, out=None: libconv.deconvolve(a, BOX, 2, out=out),
    "correlate": lambda a, out=None: libconv.ndimage.correlate(a, BOX, out),
    "two passes": lambda a, out=None: libconv.ndimage.uniform_filter(a, 3, out, ["wrap", "mirror"]),
}


@pytest.fixture(params=BLURS)
def blur(request):
    return BLURS[request.param]


@pytest.fixture
def xr():
    return pytest.importorskip("xarray")


@pytest.fixture
def astropy():
    for name in "nddata", "table", "units", "utils.masked", "wcs":
        pytest.importorskip(f"astropy.{name}")
    return pytest.importorskip("astropy")


def assert_ones_round_the_hole(samples, mask):
    assert np.array_equal(mask, HOLE)
    assert_close(np.asarray(samples)[~HOLE], np.ones(98), 1e-5)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i4"])
def test_masked_arrays(blur, dtype):
    array = np.ma.MaskedArray(SPIKED, HOLE, dtype, fill_value=-7, hard_mask=True)
    result = blur(array)
    assert_ones_round_the_hole(result.data, result.mask)
    assert (result.dtype, result.fill_value) == (blur(array.data).dtype, -7)
    assert result.hardmask


def test_the_masked_constant_masks_a_whole_result():
    assert libconv.evaluate("x * y", {"x": SPIKED, "y": np.ma.masked}).mask.all()


def test_a_mask_spreads_under_a_derivative():
    array = np.ma.MaskedArray(SPIKED, HOLE, "u4")
    for result in libconv.apply(array, "laplacian"), libconv.ndimage.laplace(array):
        assert (result.mask.sum(), result.sum()) == (5, 0)


def test_out_takes_the_mask_or_nans(blur):
    array, out = np.ma.MaskedArray(SPIKED.copy(), HOLE), np.ma.masked_all(HOLE.shape, "u1")
    assert not blur(IMAGE, out).mask.any()
    assert blur(array, out) is out
    assert_ones_round_the_hole(out.data, out.mask)
    floats = blur(array, np.zeros(HOLE.shape, "f4"))
    assert_ones_round_the_hole(floats, np.isnan(floats))
    with pytest.raises(ValueError, match="needs a mask or floats"):
        blur(array, np.zeros(HOLE.shape, "u1"))
    assert_ones_round_the_hole(blur(array, array).data, array.mask)


def test_unknown_masks_are_refused(blur):
    class Flagged(np.ndarray):
        mask = HOLE

    class Cube:
        mask = object()

        def __array__(self, *_, **__):
            return SPIKED

    for array in SPIKED.view(Flagged), Cube(), list(np.ma.MaskedArray(SPIKED, HOLE)):
        with pytest.raises(TypeError, match="mask that libconv does not know"):
            blur(array)
    with pytest.raises(ValueError, match="weights are masked"):
        libconv.apply(IMAGE, np.ma.masked_greater(np.eye(3), 0))


def test_a_data_frames_mask_is_only_a_method(blur):
    assert_close(blur(pytest.importorskip("pandas").DataFrame(IMAGE)), blur(IMAGE))


def test_astropys_masks_and_units(astropy, blur):
    kelvin, masked = astropy.units.K, astropy.utils.masked.Masked
    assert_close(blur(IMAGE * kelvin).to_value(kelvin), blur(IMAGE))
    for array in masked(SPIKED, HOLE), masked(SPIKED * kelvin, HOLE):
        result = blur(array)
        assert type(result) is type(array)
        assert_ones_round_the_hole(result.unmasked, result.mask)
    assert result.unit == kelvin
    column = blur(astropy.table.MaskedColumn(SPIKED, "heat", HOLE, unit=kelvin))
    assert (column.name, column.unit) == ("heat", kelvin)
    assert_ones_round_the_hole(column.data.data, column.mask)
    for kind in astropy.nddata.NDData, astropy.nddata.CCDData:
        result = blur(kind(SPIKED, mask=HOLE, unit="adu", meta={"OBJECT": "M31"}))
        assert (type(result), result.unit, result.meta) == (kind, "adu", {"OBJECT": "M31"})
        assert_ones_round_the_hole(result.data, result.mask)
    with pytest.raises(ValueError, match="in 'K', but `out` in 'm'"):
        blur(IMAGE * kelvin, IMAGE * astropy.units.m)


def test_a_structure_tensor_is_not_in_the_arrays_unit(astropy, xr):
    metres, expected = IMAGE * astropy.units.m, libconv.apply(IMAGE, "structure:1,1")
    assert libconv.apply(metres, "deviation:3").unit == "m"
    assert type(libconv.apply(metres, "structure:1,1")) is np.ndarray
    packed = xr.DataArray(IMAGE * 4, attrs={"scale_factor": 0.25, "units": "m"})
    result = libconv.apply(packed, "structure:1,1")
    assert result.attrs == {}
    assert_close(result, expected)


def test_a_spacing_may_be_quantities(astropy):
    um, expected = astropy.units.um, libconv.apply(IMAGE, "gaussian:2,1")
    for spacing in [0.5, 1] * um, [0.5 * um, 1 * um]:
        assert_close(libconv.apply(IMAGE, "gaussian:1um", spacing=spacing), expected)


def test_an_uncertainty_is_not_dropped_in_silence(astropy):
    errors = astropy.nddata.StdDevUncertainty(IMAGE)
    with pytest.warns(RuntimeWarning, match="uncertainty"):
        result = libconv.apply(astropy.nddata.CCDData(IMAGE, errors, unit="adu"), BOX)
    assert result.uncertainty is None


def peak(array):
    return np.unravel_index(np.argmax(np.asarray(array)), array.shape)


@pytest.mark.parametrize("mode", ["same", "valid", "full"])
@pytest.mark.parametrize("flip", [False, True])
def test_a_star_keeps_its_place(astropy, xr, mode, flip):
    tap = np.zeros((4, 5))
    tap[1, 3] = 1
    options = {"anchor": (3, 1), "mode": mode, "flip": flip}
    wcs = astropy.wcs.WCS(naxis=2)
    wcs.wcs.ctype, wcs.wcs.cdelt = ["RA---TAN-SIP", "DEC--TAN-SIP"], [-0.01, 0.02]
    wcs.sip = astropy.wcs.Sip(np.eye(3)[::-1] / 99, np.eye(3)[::-1] / 77, None, None, wcs.wcs.crpix)
    result = libconv.apply(astropy.nddata.CCDData(SPIKED, wcs=wcs, unit="adu"), tap, **options)
    place = result.wcs.array_index_to_world_values(*peak(result.data))
    assert_close(np.array(place), np.array(wcs.array_index_to_world_values(4, 5)))

    days = np.datetime64("2020-01-01", "ns") + np.arange(9) * np.timedelta64(1, "D")
    coords = {"t": days, "x": ("x", 5 - np.arange(11) / 2, {"units": "m"}), "band": "red"}
    array = xr.DataArray(SPIKED, {**coords, "height": (("t", "x"), IMAGE)}, ("t", "x"))
    result = libconv.apply(array.T, tap, axes=("t", "x"), **options)
    assert result[peak(result)].coords.to_dataset().identical(array[4, 5].coords.to_dataset())
    assert set(np.diff(result.x)) == {-0.5}
    assert (np.diff(result.t) == np.timedelta64(1, "D")).all()


def test_xarray_keeps_its_labels(xr, blur):
    array = xr.DataArray(IMAGE, {"x": np.arange(11) * 30}, ("y", "x"), "depth", {"units": "m"})
    assert blur(array).identical(array.copy(data=blur(IMAGE)))
    assert blur(array.variable).identical(array.variable.copy(data=blur(IMAGE)))
    out = xr.zeros_like(array)
    assert blur(array, out) is out
    assert_close(out, blur(IMAGE))


def test_the_inputs_ranges_do_not_mask_the_result(xr):
    ranges = {"valid_min": 0, "valid_max": 100, "valid_range": (0, 100), "actual_range": (1, 100)}
    array = xr.DataArray(IMAGE, attrs={"units": "m", **ranges})
    assert libconv.apply(array, "laplacian").attrs == {"units": "m"}
    assert libconv.evaluate("-x", {"x": array}).attrs == {}
    assert array.attrs == {"units": "m", **ranges}


def test_axes_by_name(xr):
    array, ndimage = xr.DataArray(IMAGE, dims=("lat", "lon")), libconv.ndimage
    for function in (
        lambda a, y, x: libconv.apply(a, [1, 2, 4], axes=y),
        lambda a, y, x: libconv.Plan("gaussian:1,2", axes=[x, y])(a),
        lambda a, y, x: libconv.deconvolve(a, [1, 2, 4], 2, axes=y),
        lambda a, y, x: ndimage.sobel(a, y),
        lambda a, y, x: ndimage.gaussian_filter(a, (1, 2), axes=(x, 0)),
    ):
        assert_close(function(array, "lat", "lon"), function(IMAGE, 0, 1))
        with pytest.raises(ValueError, match="'lat', 'lon'"):
            function(array, "y", "x")
        with pytest.raises(ValueError, match="numbers only"):
            function(IMAGE, "lat", "lon")
    bank = libconv.apply(array, np.ones((2, 4, 3, 3)), axes=("lat", "lon"))
    assert bank.dims == ("filter", "filter_1", "lat", "lon")


@pytest.mark.parametrize("offset", [0, 273])
def test_xarray_that_is_not_decoded(xr, blur, offset):
    attrs = {"_FillValue": -9999, "scale_factor": 0.5, "add_offset": offset}
    packed = np.where(HOLE, -9999, 2 - 2 * offset).astype("i2")
    array = xr.DataArray(packed, dims=("y", "x"), name="t", attrs=attrs)
    result = xr.decode_cf(blur(array).to_dataset()).t
    assert_ones_round_the_hole(result, result.isnull())
    assert abs(xr.decode_cf(libconv.apply(array, "laplacian").to_dataset()).t).max() == 0


def test_xarray_stays_lazy(xr, blur):
    pytest.importorskip("dask.array")
    array = xr.DataArray(IMAGE, dims=("y", "x"), attrs={"_FillValue": IMAGE[4, 4]})
    result = blur(array.chunk(4))
    assert result.chunks is not None
    assert_close(result.compute(scheduler="synchronous"), blur(array).values, 1e-6)


@pytest.fixture(params=["h5py", "zarr"])
def create(request, tmp_path):
    """Makes an array on disk, with no samples yet."""
    library = pytest.importorskip(request.param)
    layout = {"shape": IMAGE.shape, "chunks": (4, 4)}
    if request.param == "zarr":
        yield lambda name, dtype: library.open(str(tmp_path / name), dtype=dtype, **layout)
        return
    with library.File(tmp_path / "arrays.h5", "w") as file:
        yield lambda name, dtype: file.create_dataset(name, dtype=dtype, **layout)


def test_out_on_disk(create, blur):
    out, image = create("out", "u1"), create("image", "f8")
    assert blur(IMAGE, out) is out
    assert np.abs(out[...] - blur(IMAGE)).max() < 0.501
    image[...] = IMAGE
    assert_close(blur(image, image)[...], blur(IMAGE))
    with pytest.raises((ValueError, RuntimeError), match="shape"):
        blur(IMAGE[:1], out)


def test_blocks_go_to_disk_also_in_place(create, blur):
    da, out = pytest.importorskip("dask.array"), create("out", "f8")
    assert_close(blur(da.from_array(IMAGE, 3), out)[...], blur(IMAGE))
    assert_close(blur(da.from_array(out, 3), out)[...], blur(blur(IMAGE)))
    with pytest.raises(ValueError, match="lose the masks"):
        blur(da.from_array(np.ma.MaskedArray(SPIKED, HOLE), 3), out)
