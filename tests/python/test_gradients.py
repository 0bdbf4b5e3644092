"""Gradients of chains, through PyTorch: against differences, and against its own convolution."""

import libconv
import numpy as np
import pytest
from definition import BORDERS, MODES, PADDING, assert_close, random_call, require_device
from scipy.signal import fftconvolve

torch = pytest.importorskip("torch")

RANDOM = np.random.default_rng(1)
BATCH = RANDOM.normal(size=(2, 3, 7, 8))
LOPSIDED = RANDOM.uniform(0.1, 1, (3, 4))
PLANE = {"axes": (-2, -1)}


def leaf(array, dtype=torch.float64):
    return torch.tensor(array, dtype=dtype, requires_grad=True)


@pytest.mark.parametrize("seed", range(4))
def test_random_gradients(seed):
    random = np.random.default_rng(seed)
    for _ in range(25):
        array, weights, options = random_call(random, most_ndim=4, longest=5)
        if random.integers(2):
            options["step"] = random.integers(1, 4, len(options["axes"])).tolist()
        assert torch.autograd.gradcheck(
            lambda a, w, options=options: libconv.apply(a, w, **options),
            (leaf(array), leaf(weights)),
            fast_mode=True,
        ), options


@pytest.mark.parametrize("border", BORDERS)
def test_first_and_second_gradients_when_the_filter_is_the_larger(border):
    def function(array, weights):
        return libconv.apply(array, weights, border=border)

    inputs = leaf(BATCH[0, 0, :2, :3]), leaf(BATCH[1, 0])
    assert torch.autograd.gradcheck(function, inputs)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


@pytest.mark.parametrize(
    ("chain", "options"),
    [
        ([None], {"normalize": True, "flip": True, "scale": -2, "bias": 3}),
        ([None], {"abs": True, "scale": -2, "bias": -1}),
        ([None], {"region": (1, 2, 4, 3), "scale": 3}),
        ([None], {"region": [(-1, -2, 4, 4), (2, 1, 9, 3)]}),
        (["gaussian:1", None, "sobel"], {"border": "symmetric"}),
        ([None, "unsharp:1,2", None], {"mode": "full", "border": 1.5}),
        (["gaussian:1", None], {"step": 2, "border": "reflect101"}),
        (["gradient:1", None], {"flip": True, "border": "wrap"}),
    ],
)
def test_gradients_of_chains_and_options(chain, options):
    def function(array, weights):
        links = [link or weights for link in chain]
        return libconv.apply(array, links, **PLANE, **options)

    assert torch.autograd.gradcheck(function, (leaf(BATCH), leaf(LOPSIDED)), fast_mode=True)


def test_a_flat_image_gives_a_magnitude_a_finite_gradient():
    flat = leaf(np.zeros((5, 5)))
    libconv.apply(flat, "sobel").sum().backward()
    assert not flat.grad.any()


def test_missing_data_has_no_gradient():
    result = libconv.apply(leaf(BATCH), "box:3", missing="fill", **PLANE)
    with pytest.raises(NotImplementedError, match="nodata"):
        result.sum().backward()


@pytest.mark.parametrize("seed", range(2))
def test_random_second_gradients(seed):
    random = np.random.default_rng(100 + seed)
    for _ in range(12):
        array, weights, options = random_call(random, most_ndim=4, longest=5)
        options.update(step=int(random.integers(1, 3)), normalize=bool(random.integers(2)))
        assert torch.autograd.gradgradcheck(
            lambda a, w, options=options: libconv.apply(a, w, **options),
            (leaf(array), leaf(abs(weights) + 0.5)),
            fast_mode=True,
        ), options


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("border", PADDING)
@pytest.mark.parametrize("filter", ["gaussian:2", "sobel-x", "disk:3", "gaussian:1,0,2"])
def test_the_gradient_is_the_adjoint_in_tiles(filter, border, mode):
    """<A x, g> = <x, A* g>, under a cap that cuts the work up."""
    image = leaf(RANDOM.normal(size=(19, 60, 130) if filter.count(",") else (300, 517)))
    memory = "16M" if border == "wrap" else "2M"  # One end needs the other.
    for step in 1, 3:
        result = libconv.apply(image, filter, border=border, mode=mode, step=step, memory=memory)
        grad = torch.tensor(RANDOM.normal(size=result.shape))
        (found,) = torch.autograd.grad(result, image, grad)
        assert (found * image).sum().item() == pytest.approx((result * grad).sum().item(), 1e-9)


@pytest.mark.parametrize("border", ["edge", "reflect101"])
@pytest.mark.parametrize("chain", [["gaussian:2"], [LOPSIDED, "sobel"], ["box:3,3,2"]], ids=str)
def test_a_large_batch_gets_the_gradients_of_its_items(chain, border):
    """Its rim is made apart from the rest, and theirs is not."""
    shape = (2, 60, 80, 1400) if "box" in str(chain) else (4, 600, 2400)
    batch = torch.rand(shape, generator=torch.Generator().manual_seed(1), requires_grad=True)

    def gradient(images):
        result = libconv.apply(images, chain, border=border, axes=range(1 - len(shape), 0))
        return torch.autograd.grad(result, images, images.detach())[0]

    assert_close(gradient(batch)[1], gradient(batch[1]).numpy(), 1e-3)


@pytest.mark.parametrize("backend", ["cpu", pytest.param("opencl", marks=pytest.mark.slow)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("shape", "sides"),
    [
        ((3, 2, 56, 56), (7, 7)),
        ((1, 2, 150, 210), (31, 29)),
        ((1, 1, 230, 240), (75, 81)),
        ((2, 3, 5000), (9,)),
        ((1, 1, 3000), (701,)),
        ((1, 2, 900, 3), (101, 3)),
        ((1, 2, 9, 20, 21), (3, 5, 3)),
    ],
)
def test_learned_weights_of_any_size(shape, sides, dtype, backend):
    require_device(backend)
    batch, bank = RANDOM.normal(size=shape), RANDOM.normal(size=(shape[1], *sides))
    grad, axes = RANDOM.normal(size=shape), tuple(range(2, len(shape)))
    inputs = leaf(batch, dtype), leaf(bank, dtype)
    result = libconv.apply(*inputs, axes=axes, border="zero", backend=backend, expected_runs=1)
    found = torch.autograd.grad(result, inputs, torch.tensor(grad, dtype=dtype))
    padded = np.pad(batch, [(0, 0)] * 2 + [(side // 2, side // 2) for side in sides])
    expected = (
        fftconvolve(grad, bank[None], "same", axes),
        fftconvolve(padded, np.flip(grad, axes), "valid", axes).sum(0),
    )
    for actual, wanted in zip(found, expected, strict=True):
        assert_close(actual, wanted, 1e-5 if dtype == torch.float32 else 1e-12)


def test_a_gradient_that_is_not_a_number_reaches_only_its_taps():
    image, weights = leaf(np.ones((40, 40))), leaf(np.ones((3, 3)))
    grad = torch.zeros(40, 40, dtype=torch.float64)
    grad[20, 20] = np.nan
    libconv.apply(image, weights).backward(grad)
    assert (image.grad.isnan().sum(), weights.grad.isnan().sum()) == (9, 9)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves_get_gradients_in_their_own_type(dtype):
    found = []
    for each in dtype, torch.float64:
        inputs = leaf(BATCH, dtype).detach().to(each).requires_grad_(), leaf(LOPSIDED, each)
        found.append(torch.autograd.grad(libconv.apply(*inputs, **PLANE).sum(), inputs))
    for actual, expected in zip(*found, strict=True):
        assert actual.dtype == dtype
        assert_close(actual.double(), expected.numpy(), 2e-2)


def test_an_empty_batch_gives_the_weights_a_gradient_of_zero():
    weights = leaf(LOPSIDED)
    libconv.apply(leaf(BATCH[:0]), weights, **PLANE).sum().backward()
    assert not weights.grad.any()


def test_an_axis_too_long_for_its_gradient_is_refused():
    step, x = 1 << 12, torch.ones(1, requires_grad=True).expand((1 << 29) + 1)
    result = libconv.apply(x, [1.0, 2.0], step=(step,), dtype=torch.float32)
    with pytest.raises(ValueError, match=r"at most 2\^29 samples"):
        result.sum().backward()
