"""Formulas on each kind of array, and the functions that are one formula each."""

import pickle

import libconv
import numpy as np
import pytest
from definition import BORDERS, assert_close, correlate
from scipy import ndimage

RANDOM = np.random.default_rng(1)
X, Y = RANDOM.uniform(1, 2, (2, 3, 24, 31))
LOPSIDED = RANDOM.uniform(0.1, 1, (3, 4))
PLANE = {"axes": (-2, -1)}
COVARIANCE = "box(x * y, n) - box(x, n) * box(y, n)"


def box(array, side, **options):
    return correlate(array, np.full((side, side), side**-2.0), **PLANE, **options)


def covariance(x, y, side, **options):
    return box(x * y, side, **options) - box(x, side, **options) * box(y, side, **options)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("y", [Y, Y[0], Y[:, :1], Y[0, 0], np.array(1.5)], ids=range(5))
def test_arrays_broadcast_and_each_filter_has_its_own_border(y, border):
    result = libconv.evaluate(COVARIANCE, {"x": X, "y": y, "n": 5}, border=border, **PLANE)
    assert_close(result, covariance(X, np.array(y, ndmin=2), 5, border=border))


@pytest.mark.parametrize(
    ("dtype", "expected"),
    [("u1", "f4"), ("?", "f4"), (">u2", "f4"), ("f2", "f4"), ("i4", "f8"), ("f8", "f8")],
)
def test_the_result_is_floats(dtype, expected):
    x = (X * 50).astype(dtype)
    result = libconv.evaluate("x / 3 + y", {"x": x, "y": Y.astype("f4")})
    assert result.dtype == expected
    assert_close(result, x.astype(float) / 3 + Y, 1e-6)


def test_several_results_and_means():
    values, blurred = {"x": X, "k": LOPSIDED}, correlate(X, LOPSIDED, flip=True, **PLANE)
    both = libconv.evaluate("c = convolve(x, k); c, x - c", values, step=(3, 2), **PLANE)
    assert_close(both, np.stack([blurred, X - blurred], -1)[:, ::2, ::3])
    means = libconv.evaluate("mean(convolve(x, k)), mean(x)", values, **PLANE)
    assert_close(means, np.stack([blurred, X], -1).mean((1, 2)))
    number = libconv.evaluate("mean(x)", {"x": X[0].astype("f4")})
    assert isinstance(number, float)
    assert number == pytest.approx(X[0].mean())


def test_out_may_be_an_input():
    x, y = X.copy(), Y.copy()
    assert libconv.evaluate(COVARIANCE, {"x": x, "y": y, "n": 3}, out=y, **PLANE) is y
    assert_close(y, covariance(X, Y, 3))


def test_a_formula_keeps_values_and_can_be_pickled():
    weights = LOPSIDED.copy()
    formula = libconv.Formula("correlate(x, k) * gain", {"k": weights}, border="wrap", **PLANE)
    weights[:] = 0
    expected = correlate(X, LOPSIDED, border="wrap", **PLANE)
    assert_close(formula(x=X, gain=2), 2 * expected)
    assert_close(pickle.loads(pickle.dumps(formula))({"x": X, "gain": Y}), Y * expected)


def test_steps_and_lengths_with_units():
    expected = ndimage.gaussian_filter(X, (0.5, 1, 2), mode="nearest")
    options = {"spacing": ("0.1um", "0.2um", "400nm"), "step": 2}
    results = (
        libconv.apply(X, "gaussian:0.2um,0.2um,0.2um", **options),
        libconv.evaluate("gaussian(x, 0.2um, 0.2um, 0.2um)", {"x": X}, **options),
        libconv.features(X, "0.2um", **options)[..., 0],
    )
    for result in results:
        assert_close(result, expected[:, ::2, ::2], 1e-7)
    wider = libconv.apply(X[0], "gaussian:0.2um", spacing="50nm")
    assert_close(wider, ndimage.gaussian_filter(X[0], 4, mode="nearest"), 1e-7)


@pytest.mark.parametrize(
    ("formula", "values", "options", "error", "words"),
    [
        ("x + * 2", {"x": X}, {}, ValueError, r"\^"),
        ("x + y", {"x": X}, {}, ValueError, "uses 'y'"),
        ("x + y", {"x": X, "y": Y[:2]}, {}, ValueError, "do not broadcast"),
        ("x + 1", {"x": 2}, {}, ValueError, "no array"),
        ("x + 1", X, {}, TypeError, "by name"),
        ("box(x, n)", {"x": X[0], "n": Y}, {}, TypeError, "must be a number"),
        ("box(x, 3)", {"x": X}, {}, ValueError, "say which to filter"),
        ("box(x, 3, 3, 3)", {"x": X}, PLANE, ValueError, "more axes"),
        ("box(x, 3)", {"x": X[0]}, {"step": (2, 2, 2)}, ValueError, "more axes"),
        ("box(x, 3)", {"x": X[0]}, {"step": 0}, ValueError, "step must be"),
        ("box(x, 3um)", {"x": X[0]}, {}, ValueError, "spacing"),
        ("box(x, 3um)", {"x": X[0]}, {"spacing": (1, 1)}, ValueError, "unit"),
    ],
)
def test_mistakes(formula, values, options, error, words):
    with pytest.raises(error, match=words):
        libconv.evaluate(formula, values, **options)


def test_the_masks_of_all_inputs_count():
    y = np.ma.masked_array(np.where(Y > 1.9, 1e9, 1), Y > 1.9)
    result = libconv.evaluate("box(x * y, 3)", {"x": np.ones_like(X), "y": y}, **PLANE)
    assert np.array_equal(result.mask, y.mask)
    assert_close(result.filled(1), np.ones_like(X))
    assert_close(libconv.evaluate("mean(y)", {"y": y}, **PLANE), np.ones(3))


def test_xarray_lines_dimensions_up_and_keeps_coordinates():
    xarray = pytest.importorskip("xarray")
    places = {"t": [5, 6, 7], "y": np.arange(24) * 10.0, "x": np.arange(31) * 2.0}
    x = xarray.DataArray(X, places, ("t", "y", "x"), attrs={"units": "K", "note": "kept"})
    values = {"y": x.copy(data=Y).isel(t=0, drop=True).T, "x": x, "n": 3}
    result = libconv.evaluate(COVARIANCE + ", x", values, axes=("y", "x"), step=2, mode="valid")
    assert (result.dims, result.attrs) == (("t", "y", "x", "result"), {"note": "kept"})
    xarray.testing.assert_equal(result[..., 1], x[:, 1:-1:2, 1:-1:2])
    assert_close(result[..., 0], covariance(X, Y[0], 3, mode="valid")[:, ::2, ::2])
    xarray.testing.assert_allclose(
        libconv.evaluate("mean(x)", {"x": x}, axes=("y", "x")), x.mean(("y", "x"))
    )
    full = libconv.apply(x, "box:5", axes=("y", "x"), mode="full", step=3)
    assert full.x.values.tolist() == list(range(-4, 66, 6))
    packed = xarray.DataArray(np.full((2, 2), 30, "i2"), attrs={"scale_factor": 0.1})
    squares = libconv.evaluate("x * x", {"x": packed})
    assert (squares.attrs, squares.values) == ({}, pytest.approx(np.full((2, 2), 9)))
    with pytest.raises(ValueError, match="align"):
        libconv.evaluate("x - y", {"x": x, "y": x.assign_coords(t=[1, 2, 3])})


def test_astropys_coordinates_follow_a_step_and_a_formula_has_no_unit():
    nddata, wcs = pytest.importorskip("astropy.nddata"), pytest.importorskip("astropy.wcs")
    units = pytest.importorskip("astropy.units")
    sky = wcs.WCS(naxis=2)
    sky.wcs.ctype, sky.wcs.crpix = ["RA---TAN-SIP", "DEC--TAN-SIP"], [4, 9]
    sky.wcs.cdelt, sky.wcs.pc = [-0.01, 0.02], [[0.8, 0.6], [-0.6, 0.8]]
    sky.sip = wcs.Sip(*RANDOM.normal(0, 1e-4, (2, 3, 3)), None, None, sky.wcs.crpix)
    frame = nddata.CCDData(X[0], unit="adu", wcs=sky)
    result = libconv.evaluate("box(x, 3) / x", {"x": frame}, step=(2, 3), mode="valid")
    assert result.unit == ""
    assert_close(result.wcs.all_pix2world([[5, 4]], 0), sky.all_pix2world([[11, 13]], 0))
    assert type(libconv.evaluate("x * x", {"x": X * units.m})) is np.ndarray
    with pytest.raises(ValueError, match="convert one"):
        libconv.evaluate("x + y", {"x": X * units.m, "y": Y * units.km})


def test_dask_gives_the_same_lazily():
    da = pytest.importorskip("dask.array")
    random = np.random.default_rng(2)
    formula = "m = correlate(x * y, k); m - gaussian(m, 0.5), y"
    for _ in range(16):
        y = [Y, Y[0], Y[:, :1]][random.integers(3)]
        options = {
            "border": BORDERS[random.integers(len(BORDERS))],
            "mode": ["same", "valid"][random.integers(2)],
            "step": random.integers(1, 4, 2).tolist(),
            **PLANE,
        }
        expected = libconv.evaluate(formula, {"x": X, "y": y, "k": LOPSIDED}, **options)
        lazy = {"x": da.from_array(X, (2, 7, 9)), "y": da.from_array(y, 11) if y.ndim > 2 else y}
        result = libconv.evaluate(formula, {**lazy, "k": LOPSIDED}, **options)
        assert isinstance(result, da.Array)
        assert result.npartitions > 2
        assert_close(result.compute(), expected)
    similarity = libconv.ssim(da.from_array(X, 12), Y, data_range=1, **PLANE)
    assert_close(similarity.compute(), libconv.ssim(X, Y, data_range=1, **PLANE))


def test_jax():
    jnp = pytest.importorskip("jax.numpy")
    result = libconv.evaluate(COVARIANCE, {"x": X.astype("f4"), "y": jnp.array(Y), "n": 3}, **PLANE)
    assert isinstance(result, jnp.ndarray)
    assert_close(result, covariance(X, Y, 3), 1e-6)
    similarity = libconv.ssim(jnp.array(X), jnp.array(Y), data_range=1, **PLANE)
    assert isinstance(similarity, jnp.ndarray)
    assert_close(similarity, libconv.ssim(X, Y, data_range=1, **PLANE), 1e-6)


@pytest.mark.parametrize("shape", [(40, 50), (13, 20, 21)])
@pytest.mark.parametrize(
    ("dtype", "level", "span"),
    [("u1", 20, None), ("f4", 0, 200), ("u2", 60_000, 200), ("f8", 0, 1)],
)
def test_ssim_is_scikit_images(shape, dtype, level, span):
    metrics = pytest.importorskip("skimage.metrics")
    scene = ndimage.gaussian_filter(RANDOM.uniform(0, 200, shape), 1) + level
    x, y = scene.astype(dtype), (scene + RANDOM.normal(0, 8, shape)).astype(dtype)
    expected = metrics.structural_similarity(
        x / 1.0, y / 1.0, data_range=span or 255, gaussian_weights=True, use_sample_covariance=False
    )
    assert libconv.ssim(x, y, data_range=span) == pytest.approx(expected, abs=2e-5)
    assert libconv.ssim(x, x, data_range=span) == 1


def test_ssim_guesses_neither_a_range_nor_axes():
    with pytest.raises(ValueError, match="data_range"):
        libconv.ssim(X[0], Y[0])
    with pytest.raises(ValueError, match="which axes"):
        libconv.ssim(X.T, Y.T, data_range=1)
    with pytest.raises(ValueError, match="which axes"):
        libconv.ssim(X, Y, data_range=1)


def test_ssim_names_only_the_shapes_that_it_was_given():
    with pytest.raises(ValueError, match=r"shapes \(20, 30\) and \(20, 31\) do not"):
        libconv.ssim(np.ones((20, 30)), np.ones((20, 31)), data_range=1)


def test_lncc():
    terms = covariance(X, Y, 5) ** 2 / (covariance(X, X, 5) * covariance(Y, Y, 5))
    assert_close(libconv.lncc(X, Y, 5, **PLANE), terms.mean((1, 2)), 1e-7)
    bright = (X * 4 + 60_000).astype("f4")
    assert libconv.lncc(bright, -bright, (5, 3, 3), axes=(0, 1, 2)) == pytest.approx(1, abs=1e-4)
    assert libconv.lncc(np.full((9, 9), 0.1), Y[0, :9, :9], 3) == 0


@pytest.mark.parametrize("array", [X[0], X], ids=["picture", "volume"])
def test_features(array):
    def derivative(sigma, *axes):
        order = np.bincount(np.array(axes, int), minlength=array.ndim)
        return ndimage.gaussian_filter(array, sigma, order, mode="nearest")

    expected, axes = [], range(array.ndim)
    for sigma in 0.7, 2:
        hessian = [[derivative(sigma, i, k) for i in axes] for k in axes]
        values = np.linalg.eigvalsh(np.moveaxis(hessian, (0, 1), (-2, -1)))[..., ::-1]
        slope = np.linalg.norm([derivative(sigma, k) for k in axes], axis=0)
        expected += [derivative(sigma)[..., None], slope[..., None], values]
    assert_close(libconv.features(array, [0.7, 2]), np.concatenate(expected, -1), 1e-9)
    named = libconv.apply(array, "hessian:" + ",".join("2" * array.ndim))
    assert_close(named, expected[-1], 1e-9)
