"""The filters that people run, on a GPU, each with every call of a peer that can do it."""

import importlib.util
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import cupy as cp
import libconv
import numpy as np
import torch
from cupyx.scipy import ndimage, signal
from gpu_peers import npp_calls
from gpu_timing import MANY_RUNS

Call = Callable[[], Any]
Axes = tuple[int, ...] | None
PICTURE, VOLUME, BATCH = (8192, 8192), (512, 512, 512), (256, 3, 224, 224)
EDGE = {"mode": "nearest"}


class Job(NamedTuple):
    name: str
    image: cp.ndarray
    ours: Call
    peers: Callable[[], dict[str, Call]]
    filter: Any = None  # where OpenCL is timed too
    rim: int = 0  # where a peer's border differs; -1 where the results cannot be compared


def noise(shape: tuple[int, ...]) -> cp.ndarray:
    return cp.random.default_rng(1).random(shape, np.float32) * 256


def weights(*shape: int) -> np.ndarray:
    made = np.random.default_rng(shape[-1]).random(shape, np.float32)
    return made / made.sum()


def planned(image: cp.ndarray, filter: str | np.ndarray, axes: Axes = None) -> Call:
    plan = libconv.Plan(filter, expected_runs=MANY_RUNS, axes=axes)
    return partial(plan, image, out=cp.empty_like(image))


def gaussian(image: cp.ndarray, sigma: float, axes: Axes = None) -> cp.ndarray:
    return ndimage.gaussian_filter(image, sigma, axes=axes, **EDGE)


def transformed(image: cp.ndarray, taps: cp.ndarray) -> cp.ndarray:
    return signal.fftconvolve(image, cp.flip(taps), "same")


def wide_peers(image: cp.ndarray, sigma: int) -> dict[str, Call]:
    line = cp.exp(-((cp.arange(-4 * sigma, 4 * sigma + 1, dtype="float32") / sigma) ** 2) / 2)
    taps = cp.outer(line, line) / line.sum() ** 2
    calls: dict[str, Call] = {"CuPy fftconvolve": partial(transformed, image, taps)}
    if sigma <= 16:
        calls["CuPy gaussian_filter"] = partial(gaussian, image, sigma)
    return calls


def picture_jobs() -> Iterator[Job]:
    x = noise(PICTURE)
    taps = np.exp(-((np.arange(-8, 9, dtype="float32") / 2) ** 2) / 2)
    _, npp = list(npp_calls(x[..., None], np.outer(taps, taps)))[-1]
    sharpen = cp.ElementwiseKernel("T x, T blurred", "T y", "y = 2 * x - blurred")
    both: dict[str, Call] = {"CuPy": partial(gaussian, x, 2), "NPP": npp}
    yield Job("8192² gaussian:2", x, planned(x, "gaussian:2"), both.copy, "gaussian:2")
    both = {
        "CuPy": lambda: 2 * x - gaussian(x, 2),
        "NPP and CuPy": lambda: sharpen(x, npp()[..., 0]),
    }
    yield Job("8192² unsharp:2,1", x, planned(x, "unsharp:2,1"), both.copy, "unsharp:2,1")
    peers: dict[str, Call] = {
        "unsharp:8,1": lambda: 2 * x - gaussian(x, 8),
        "dog:1,2": lambda: gaussian(x, 1) - gaussian(x, 2),
        "sobel": lambda: cp.hypot(ndimage.sobel(x, 0, **EDGE), ndimage.sobel(x, 1, **EDGE)),
        "gradient:2": lambda: ndimage.gaussian_gradient_magnitude(x, 2, **EDGE),
    }
    for name, call in peers.items():
        yield Job(f"8192² {name}", x, planned(x, name), partial(dict, CuPy=call), name)
    for sigma in (16, 32, 64, 128):
        name = f"gaussian:{sigma}"
        yield Job(
            f"8192² {name}", x, planned(x, name), partial(wide_peers, x, sigma), name, 4 * sigma
        )


def dense_peers(image: cp.ndarray, taps: np.ndarray) -> dict[str, Call]:
    on_device = cp.asarray(taps)
    calls: dict[str, Call] = {"CuPy fftconvolve": partial(transformed, image, on_device)}
    if taps.size < 500:
        calls["CuPy correlate"] = partial(ndimage.correlate, image, on_device, **EDGE)
    return calls


def volume_jobs() -> Iterator[Job]:
    x = noise(VOLUME)
    for sigma in (1, 2, 4):
        name = f"gaussian:{sigma},{sigma},{sigma}"
        peers = dict[str, Call](CuPy=partial(gaussian, x, sigma)).copy
        yield Job(f"512³ {name}", x, planned(x, name), peers, name)
    for side in (3, 5, 7, 31):
        taps = weights(side, side, side)
        yield Job(
            f"512³ dense {side}³", x, planned(x, taps), partial(dense_peers, x, taps), taps, side
        )


def torch_peers(image: cp.ndarray, bank: np.ndarray | None = None) -> dict[str, Call]:
    x, calls = torch.as_tensor(image, device="cuda"), dict[str, Call]()
    if bank is None:
        calls["CuPy"] = partial(gaussian, image, 1, axes=(-2, -1))
        if importlib.util.find_spec("torchvision"):
            from torchvision.transforms.v2.functional import gaussian_blur

            calls["torchvision"] = partial(gaussian_blur, x, 9, 1.0)
        return calls
    taps = torch.as_tensor(bank, device="cuda")
    each = taps.expand(-1, x.shape[1], -1, -1).reshape(-1, 1, *bank.shape[-2:])
    convolve = partial(torch.nn.functional.conv2d, padding="same", groups=len(each))
    calls["PyTorch conv2d"] = partial(convolve, x.reshape(1, -1, *x.shape[-2:]), each)
    if importlib.util.find_spec("kornia"):
        from kornia.filters import filter2d

        calls["kornia"] = partial(filter2d, x, taps[:, 0])
    return calls


def batch_jobs() -> Iterator[Job]:
    x, bank = noise(BATCH), weights(BATCH[0], 1, 21, 21) * BATCH[0]
    ours = planned(x, "gaussian:1", axes=(-2, -1))
    yield Job("256x3x224x224 gaussian:1", x, ours, partial(torch_peers, x), rim=4)
    ours = planned(x, bank, axes=(-2, -1))
    yield Job("256x3x224x224, a 21x21 each", x, ours, partial(torch_peers, x, bank), rim=10)


def call_jobs() -> Iterator[Job]:
    """Whole calls from Python, with nothing planned or allocated beforehand."""
    for shape in ((256, 256), (512, 512), (1080, 1920)):
        x = noise(shape)
        ours = partial(libconv.apply, x, "gaussian:1")
        peers = partial(torch_peers, x[None])
        yield Job(f"{shape[1]}x{shape[0]} gaussian:1, a whole call", x, ours, peers, rim=4)
    x = noise((2048, 2048))
    for side in (7, 21):
        drawn = np.random.default_rng(side).random((1000, side, side), np.float32)
        fresh = itertools.cycle(drawn)
        calls = {"CuPy": lambda fresh=fresh: ndimage.correlate(x, cp.asarray(next(fresh)), **EDGE)}
        yield Job(
            f"2048², new {side}x{side} weights each call",
            x,
            lambda fresh=fresh: libconv.apply(x, next(fresh)),  # type: ignore[misc]
            partial(dict, calls),
            rim=-1,
        )


def jobs() -> Iterator[Job]:
    return itertools.chain(picture_jobs(), volume_jobs(), batch_jobs(), call_jobs())
