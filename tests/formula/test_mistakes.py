"""How formulas are read, and what is said of a mistake."""

import libconv
import numpy as np
import pytest

X = np.array([[2.0, 3.0]])


def evaluate(text):
    return libconv.evaluate(text, {"x": X, "n": 3})


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("1 + 2 * x ^ 2", 1 + 2 * X**2),
        ("-x ** 2", -(X**2)),
        ("2 ^ -x", 2**-X),
        ("2 ^ x ^ 2", 2 ** (X**2)),
        ("x - 1 - 2", X - 3),
        ("x / 2 / n", X / 6),
        ("x + 1 > n", X > 2),
        ("x = x * 2; a, b = x + 1, n; a * b;", 6 * X + 3),
        ("a = x +\n  1\n b = .5e1\r\na * b", 5 * X + 5),
        ("\ufeffx\u00a0\u2212 1 \u00d7 pi", X - np.pi),
        ("max(x, 2.5, -n)", np.maximum(X, 2.5)),
        ("box(x, n - 2) + 0 * x", X),
    ],
)
def test_forms(text, wanted):
    np.testing.assert_allclose(evaluate(text), wanted, rtol=1e-14)


def test_a_laplacian_with_a_sigma_is_that_of_a_gaussian():
    image = np.random.default_rng(0).random((20, 20))
    found = libconv.evaluate("laplacian(x, 1.5)", {"x": image})
    np.testing.assert_allclose(found, libconv.apply(image, "log:1.5"), atol=1e-14)


def test_lengths_take_units():
    image = np.random.default_rng(0).random((30, 30))
    text = "hessian(x, n * 0.1um), gaussian(x, fwhm=1um)"
    found = libconv.evaluate(text, {"x": image, "n": 3}, spacing="0.1um,0.3um")
    in_pixels = "hessian(x, 3, 1), gaussian(x, fwhm=10, 10 / 3)"
    np.testing.assert_allclose(found, libconv.evaluate(in_pixels, {"x": image}), atol=1e-12)


# The caret belongs under the character after the |.
MISTAKES = {
    "|": "is empty",
    "x + |": "but the formula ends",
    "x + |* 2": "expected a number",
    "x |x": "expected an operator",
    "x \u2212 |$": "expected a number",
    "2|x": "to multiply, write *",
    "x + |1.2.3": "no number",
    "x + |2um": "only a filter's argument takes a unit",
    "box|(x, 3": "never closed",
    "x|) + 1": "never opened",
    "1 < x |< 3": "do not chain",
    "(x |= 1)": "write ==",
    "|gausian(x, 2)": "did you mean gaussian?",
    "|median(x, 3)": "no weighted sum",
    "|log(x, 2)": "log(x) / log(2) for another base; the Laplacian of a Gaussian is laplacian(x,",
    "|gaussian(x)": "write gaussian(x, SIGMA)",
    "|sobel_x(x, 2)": "takes no parameter",
    "1 + |gaussian(x, -1)": "must not be negative",
    "x, |hessian(x, 0)": "above 0",
    "|box(x, 1e9)": "over the limit",
    "box(x, |box(x, 3))": "must be a number",
    "box(x, |1 / 0)": "finite",
    "correlate(x, |2)": "given weights",
    "|hessian(x, 1) + 1": "gives 2 values",
    "|a, b, c = hessian(x, 1); a": "3 names here for 2 values; three eigenvalues take three",
    "|x + 1; x": "only the last statement",
    "1 - |mean(x)": "round a whole result",
    "mean(x, |3)": "box(x, N)",
    "|mean(x), x": "every result",
    "sobel|-x(x)": "write _",
    "1 + gaussian|-xy(x, 2)": "write _",
    "|centred(x, 1)": "no function",
}


@pytest.mark.parametrize("marked", MISTAKES)
def test_a_mistake_has_a_caret_under_it(marked):
    with pytest.raises(ValueError) as raised:
        evaluate(marked.replace("|", ""))
    cause, line, caret = str(raised.value).split("\n")
    assert MISTAKES[marked] in cause
    assert (line, caret) == ("  " + marked.replace("|", ""), "  " + " " * marked.index("|") + "^")


@pytest.mark.parametrize(
    ("make", "limit", "cause"),
    [
        (lambda count: "x".ljust(count), 4096, "over 4096 characters"),
        (lambda count: "x" + "+x" * count, 256, "over 256 operations"),
        (lambda count: "-" * count + "x", 256, "over 256 operations"),
        (lambda count: ",".join(f"box(x,3)+{k}" for k in range(count)), 64, "over 64 results"),
        (lambda count: "(" * count + "x" + ")" * count, 32, "over 32 levels"),
        (lambda count: "box(" * count + "x" + ",3)" * count, 32, "over 32 levels"),
        (lambda count: "x=box(x,2);" * (count - 1) + "-x", 256, "over 256 operations"),
    ],
)
def test_limits(make, limit, cause):
    assert np.isfinite(evaluate(make(limit))).all()
    with pytest.raises(ValueError, match=cause):
        evaluate(make(limit + 1))
