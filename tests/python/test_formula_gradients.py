"""Gradients of formulas, through PyTorch."""

import libconv
import numpy as np
import pytest
from definition import BORDERS, assert_close, require_device

torch = pytest.importorskip("torch")

RANDOM = np.random.default_rng(1)
X, Y = RANDOM.uniform(1, 2, (2, 2, 13, 14))
LOPSIDED = RANDOM.uniform(0.1, 1, (3, 2))
PLANE = {"axes": (-2, -1)}

FORMULAS = [
    "x * y / (x + 2) - y^2 + abs(x - y) * sqrt(x) - exp(-y) * log(x)",
    "x^y + atan(x) * atan2(x, -y) + hypot(x, y) + sin(x) / cos(y - 1)",
    "min(x, y) * max(x, 1.5) + clip(y, 1.2, 1.8) + where(x > y, x * x, -y) + (x <= y) * x",
    "x / gaussian(x * y, 0.6) + sobel(y) * sobel_x(x)",
    "m = correlate(x, k); convolve(m * y, k), m - y",
    "a, b = hessian(x * y, 0.7); a * b, structure(x, 0.5, 0.5)",
    "mean(deviation(x, 3) * box(y, 2)), mean(correlate(x - y, k)^2)",
]


def leaf(array, dtype=torch.float64):
    return torch.tensor(array, dtype=dtype, requires_grad=True)


@pytest.mark.parametrize("formula", FORMULAS)
def test_random_gradients(formula):
    random = np.random.default_rng(len(formula))
    for turn in range(8):
        y = [Y, Y[0], Y[:, :1], Y[0, :, :1], Y[0, 0, 0]][random.integers(5)]
        options = {
            "border": BORDERS[random.integers(len(BORDERS))],
            "mode": ["same", "valid"][random.integers(2)],
            "step": random.integers(1, 4, 2).tolist(),
            "normalize": "correlate" in formula and bool(random.integers(2)),
            **PLANE,
        }

        def function(x, y, k, options=options):
            return libconv.evaluate(formula, {"x": x, "y": y, "k": k}, **options)

        inputs = leaf(X), leaf(y), leaf(LOPSIDED)
        assert torch.autograd.gradcheck(function, inputs, fast_mode=True), options
        assert turn > 1 or torch.autograd.gradgradcheck(function, inputs, fast_mode=True), options


@pytest.mark.parametrize("shape", [(2, 12, 13), (1, 11, 12, 12)])
def test_the_losses_and_features(shape):
    x, y = map(leaf, RANDOM.uniform(0, 1, (2, *shape)))
    axes = tuple(range(1, len(shape)))
    for function in (
        lambda x, y: libconv.ssim(x, y, data_range=1, axes=axes),
        lambda x, y: libconv.lncc(x, y, 3, axes=axes),
        lambda x, y: libconv.features(x * y, 0.6, axes=axes),
    ):
        assert torch.autograd.gradcheck(function, (x, y), fast_mode=True)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["valid", "same"])
def test_fused_launches_give_the_same_gradients(mode):
    require_device("opencl")
    images, found = RANDOM.uniform(0, 1, (2, 2, 70, 300)), []
    for backend in "opencl", "cpu":
        x, y = (leaf(image, torch.float32) for image in images)
        options = {"backend": backend, "mode": mode, "expected_runs": 10**9, **PLANE}
        loss = 1e4 * libconv.ssim(x, y, data_range=1, **options).sum()
        found.append(torch.stack(torch.autograd.grad(loss, (x, y))))
    assert_close(found[0], found[1].numpy(), 1e-4)


def test_a_loss_in_float32_keeps_its_digits_at_a_high_level():
    images, found = (1000 + np.stack([X, Y])).astype("f4"), []
    for dtype in torch.float32, torch.float64:
        x, y = leaf(images[0], dtype), torch.tensor(images[1], dtype=dtype)
        loss = libconv.ssim(x, y, data_range=1, **PLANE) + libconv.lncc(x, y, 5, **PLANE)
        assert (loss.dtype, loss.shape) == (dtype, (2,))
        found.append(torch.autograd.grad(loss.sum(), x)[0])
    assert_close(found[0] / found[1].abs().max(), (found[1] / found[1].abs().max()).numpy(), 1e-3)


@pytest.mark.parametrize(
    "formula",
    [
        "deviation(x, 3)",
        "hessian(x, 1)",
        "lncc(x, x, 3)",
        "where(x > 0, log(x) / x, 0)",
        "atan2(gaussian_y(x, 1), gaussian_x(x, 1))",
    ],
)
def test_a_flat_image_has_a_finite_gradient(formula):
    flat = leaf(np.zeros((6, 7)), torch.float32)
    libconv.evaluate(formula, {"x": flat}).sum().backward()
    assert flat.grad.isfinite().all()


def test_other_arrays_join_tensors():
    gain = leaf(2.0)
    result = libconv.evaluate("gain * x + y", {"x": X, "y": torch.tensor(Y), "gain": gain})
    assert_close(result.detach(), 2 * X + Y)
    assert torch.autograd.grad(result.sum(), gain)[0].item() == pytest.approx(X.sum())


def test_compiled_in_one_graph():
    formula = libconv.Formula("a, b = hessian(correlate(x, k), s); max(-b, 0), a", **PLANE)

    def loss(x, y, weights):
        edges = formula(x=x, k=weights, s=0.7).square().mean()
        means = libconv.evaluate("mean(abs(x - y))", {"x": x, "y": y}, **PLANE)
        others = libconv.lncc(x, y, 3, **PLANE) - libconv.ssim(x, y, data_range=1, **PLANE)
        return edges + (means + others).sum() + libconv.features(y, [1], **PLANE).mean()

    torch.compiler.reset()
    compiled = torch.compile(loss, backend="aot_eager", fullgraph=True)
    inputs = leaf(X), leaf(Y), leaf(LOPSIDED)
    actual, expected = compiled(*inputs), loss(*inputs)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(each, inputs) for each in (actual, expected)))


def test_opcheck():
    from libconv import _expression, _operator

    expression = _expression.Expression(FORMULAS[-1], ("x", "y"), ("k",), ())
    call = _operator.describe([True], expression, PLANE)
    inputs = [leaf(each, torch.float32) for each in (X, Y[0], LOPSIDED)]
    assert set(torch.library.opcheck(_operator.compute, (inputs, [], call)).values()) == {"SUCCESS"}
