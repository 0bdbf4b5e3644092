"""A formula's functions and named formulas, each against an outside judge."""

import libconv
import numpy as np
import pytest
from scipy import ndimage

SPECIAL = [0.0, -0.0, 1, -1, 2, -3, 0.5, np.inf, -np.inf, np.nan, 1e-40, 1e30, -1e30]
FUNCTIONS = {
    "exp(x)": lambda x, y: np.exp(x),
    "log(x)": lambda x, y: np.log(x),
    "sqrt(x)": lambda x, y: np.sqrt(x),
    "atan(x)": lambda x, y: np.arctan(x),
    "atan2(x, y)": np.arctan2,
    "min(x, y)": np.minimum,
    "max(x, y)": np.maximum,
    "-x^2": lambda x, y: -(x**2),
    "x^-3": lambda x, y: x**-3.0,
    "x < y": np.less,
    "x <= y": np.less_equal,
    "x > y": np.greater,
    "x >= y": np.greater_equal,
    "x == y": np.equal,
    "x != y": np.not_equal,
    "where(x, y, 7)": lambda x, y: np.where(x, y, 7),
}


def spread_samples(dtype):
    random = np.random.default_rng(1)
    samples = random.normal(size=(2, 4000)) * 10.0 ** random.uniform(-6, 2.5, (2, 4000))
    return np.hstack([samples, np.reshape(np.meshgrid(SPECIAL, SPECIAL), (2, -1))]).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_functions_are_right_to_a_few_units(backend, dtype):
    x, y = spread_samples(dtype)[:, None]
    found = libconv.evaluate(", ".join(FUNCTIONS), {"x": x, "y": y}, backend=backend, verify=True)
    info = np.finfo(dtype)
    with np.errstate(all="ignore"):
        for index, (text, judge) in enumerate(FUNCTIONS.items()):
            wanted = judge(x.astype(float), y.astype(float)).astype(dtype)
            np.testing.assert_allclose(
                found[..., index], wanted, 4 * info.eps, info.tiny, err_msg=text
            )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sines_and_powers(backend, dtype):
    random, unit = np.random.default_rng(2), np.finfo(dtype).eps
    x = random.uniform(-1000, 1000, (1, 5000)).astype(dtype)
    y = np.where(x < 0, random.integers(-3, 4, x.shape), random.uniform(-3, 3, x.shape)).astype(
        dtype
    )
    found = libconv.evaluate("sin(x), cos(x), x^y, x^1.5", {"x": x, "y": y}, backend=backend)
    x, y = x.astype(float), y.astype(float)
    np.testing.assert_allclose(found[..., :2], np.stack([np.sin(x), np.cos(x)], -1), 0, 4 * unit)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(found[..., 2:], np.stack([x**y, x**1.5], -1), 32 * unit)


def test_functions_give_the_same_bits_everywhere(backend):
    arrays = dict(zip("xy", spread_samples("float32")[:, None], strict=True))
    text = ", ".join([*FUNCTIONS, "sin(x)", "x^y", "hypot(x, y)"])
    found = libconv.evaluate(text, arrays, backend=backend, reproducible=True)
    np.testing.assert_array_equal(found, libconv.evaluate(text, arrays, backend="serial"))


def test_arithmetic_on_a_missing_sample_gives_one():
    x = np.array([[1, np.nan, 3]], np.float32)
    text = "x > 2, x == x, x^0, max(x, 9), where(x, 1, 2), clip(x, 0, 1), hypot(x, 1)"
    found = libconv.evaluate(text, {"x": x}, nodata=np.nan)
    assert (np.isnan(found) == np.isnan(x)[..., None]).all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("size", [2, 3])
def test_eigenvalues_keep_their_digits_when_close(backend, size, dtype):
    random, count = np.random.default_rng(3), 6000
    gaps = 10.0 ** random.uniform(-18, 0, (count, size)) * random.integers(0, 2, (count, size))
    far = (random.random((count, size)) < 0.3) * random.normal(size=(count, size))
    values = (random.normal(size=(count, 1)) + gaps + far) * 10.0 ** random.uniform(
        -30, 30, (count, 1)
    )
    turns = np.linalg.qr(random.normal(size=(count, size, size)))[0]
    turns[:500], values[:10] = np.eye(size), 0
    matrices = (turns * values[:, None] @ turns.swapaxes(1, 2)).astype(dtype)
    pairs = zip(*np.triu_indices(size), strict=True)
    entries = {"xyz"[i] + "xyz"[j]: matrices[None, :, i, j] for i, j in pairs}
    found = libconv.evaluate(f"eigenvalues({', '.join(entries)})", entries, backend=backend)[0]
    wanted = np.linalg.eigvalsh(matrices.astype(float), "U")[:, ::-1]
    assert (
        abs(found - wanted) <= 12 * np.finfo(dtype).eps * abs(wanted).max(1, keepdims=True)
    ).all()
    assert (np.diff(found) <= 0).all()


def derivative(image, sigmas, *axes):
    orders = [axes.count(axis) for axis in range(image.ndim)]
    return ndimage.gaussian_filter(image.astype(float), sigmas, orders, mode="nearest")


def eigenvalues_of(entry, rank):
    matrices = np.array([[entry(i, j) for i in range(rank)] for j in range(rank)])
    return np.linalg.eigvalsh(np.moveaxis(matrices, (0, 1), (-2, -1)))[..., ::-1]


@pytest.mark.parametrize("shape", [(37, 45), (14, 19, 23)])
def test_named_formulas(backend, shape):
    image, rank = np.random.default_rng(4).random(shape, np.float32), len(shape)
    sigmas, blurs = (0.9, 1.2, 1.5)[-rank:], (1.5, 1, 2)[-rank:]
    a, b = (",".join(map(str, each[::-1])) for each in (sigmas, blurs))
    slopes = [derivative(image, sigmas, axis) for axis in range(rank)]
    hessian = eigenvalues_of(lambda i, j: derivative(image, sigmas, i, j), rank)
    detail = image - derivative(image, sigmas)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3,) * rank)
    wanted = {
        f"hessian:{a}": hessian,
        f"structure:{a},{b}": eigenvalues_of(
            lambda i, j: derivative(slopes[i] * slopes[j], blurs), rank
        ),
        f"unsharp:{a},0.8,threshold=0.25": image + 0.8 * detail * (abs(detail) >= 0.25),
        "deviation:3" + ",3" * (rank - 1): windows.std(tuple(range(-rank, 0)), float),
    }
    for name, expected in wanted.items():
        text = name.replace(":", "(x,") + ")"
        found = libconv.evaluate(text, {"x": image}, backend=backend, verify=True)
        np.testing.assert_allclose(found, expected, atol=1e-6, err_msg=name)
        np.testing.assert_allclose(libconv.apply(image, name, backend=backend), found, atol=1e-6)
    found = libconv.evaluate(f"features(x, {a})", {"x": image}, backend=backend)
    first = np.stack([derivative(image, sigmas), np.linalg.norm(slopes, axis=0)], -1)
    np.testing.assert_allclose(found, np.concatenate([first, hessian], -1), atol=1e-6)


def test_a_chain_takes_each_result_of_a_named_formula():
    image = np.random.default_rng(5).random((30, 40), np.float32)
    found = libconv.apply(image, ["box:3", "hessian:1", "gaussian:1"], scale=2, abs=True)
    text = "a, b = hessian(box(x, 3), 1); abs(2 * gaussian(a, 1)), abs(2 * gaussian(b, 1))"
    np.testing.assert_allclose(found, libconv.evaluate(text, {"x": image}), atol=1e-7)


@pytest.mark.parametrize("border", ["edge", "constant:3", "wrap"])
def test_given_weights(backend, border):
    random = np.random.default_rng(6)
    image, weights = random.random((20, 30), np.float32), random.normal(size=(4, 5))
    mode = {"edge": "nearest", "constant:3": "constant"}.get(border, border)
    wanted = ndimage.correlate(image**2, weights, float, mode, 3) - ndimage.convolve(
        image, weights, float, mode, 3
    )
    found = libconv.evaluate(
        "correlate(x^2, k) - convolve(x, k)",
        {"x": image, "k": weights},
        border=border,
        backend=backend,
        verify=True,
    )
    np.testing.assert_allclose(found, wanted, atol=2e-5)


@pytest.mark.parametrize("border", ["wrap", "edge", "zero"])
@pytest.mark.parametrize(("name", "order"), [("gaussian_x", 1), ("gaussian_xx", 2)])
def test_a_derivative_along_an_axis_that_is_repeated(backend, border, name, order):
    x, y = np.ones((3, 6, 7), np.float32), np.float32([3, 5, 8]).reshape(3, 1, 1)
    mode = {"edge": "nearest", "zero": "constant"}.get(border, border)
    wanted = x * ndimage.gaussian_filter(y, (0, 1, 1), (0, 0, order), float, mode)
    found = libconv.evaluate(
        f"x * {name}(y, 1)", {"x": x, "y": y}, axes=(1, 2), border=border, backend=backend
    )
    np.testing.assert_allclose(found, wanted, atol=1e-5)


@pytest.mark.parametrize(("sample", "factor"), [(1e-20, 1e20), (1e30, 1e-25)])
def test_factors_that_leave_the_range_together(backend, sample, factor):
    image = np.full((2, 3), sample, np.float32)
    found = libconv.evaluate(f"x * {factor} * {factor} + 1e-30", {"x": image}, backend=backend)
    np.testing.assert_allclose(found, sample * factor * factor, rtol=1e-6)
