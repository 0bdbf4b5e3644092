"""Every call of NPP, CuPy and PyTorch that can do a case.

Each function takes an image of height x width x channels on the GPU and weights that are not yet
normalised, and yields named calls that return the filtered image.
"""

import ctypes
from collections.abc import Callable, Iterator
from ctypes import c_int, c_size_t, c_void_p
from functools import partial

import cupy as cp
import numpy as np
import torch
from cupyx.scipy import ndimage, signal

Call = Callable[[], cp.ndarray]
Calls = Iterator[tuple[str, Call]]

# Past this, a direct sum takes so long that it cannot be a peer's fastest call.
LARGEST_DIRECT_SIDE = 31
NPP_REPLICATE = 2

nppif = ctypes.CDLL(f"libnppif.so.{cp.cuda.runtime.runtimeGetVersion() // 1000}")
torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = False


class Pair(ctypes.Structure):
    _fields_ = [("x", c_int), ("y", c_int)]


class NppStream(ctypes.Structure):
    _fields_ = [
        ("stream", c_void_p),
        ("device_and_limits", c_int * 4),
        ("shared_bytes", c_size_t),
        ("capability_and_flags", c_int * 4),
    ]


def npp_stream() -> NppStream:
    facts = cp.cuda.runtime.getDeviceProperties(0)
    limits = ["multiProcessorCount", "maxThreadsPerMultiProcessor", "maxThreadsPerBlock"]
    return NppStream(
        None,
        (0, *(facts[name] for name in limits)),
        facts["sharedMemPerBlock"],
        (facts["major"], facts["minor"], 0, 0),
    )


def factors(weights: np.ndarray) -> list[np.ndarray]:
    """A normalised column and row if the filter is their product, or else nothing."""
    if np.linalg.matrix_rank(weights, tol=1e-5 * weights.sum()) > 1:
        return []
    return [(weights.sum(axis) / weights.sum()).astype(np.float32) for axis in (1, 0)]


def npp_call(
    name: str, source: cp.ndarray, target: cp.ndarray, taps: np.ndarray, *divisor: int
) -> Call:
    """NPP flips its filter. Calls without Border in their name leave the image's rim out."""
    height, width, channels = source.shape
    function = getattr(nppif, f"nppiFilter{name}_C{channels}R_Ctx")
    flipped, side, step = cp.asarray(np.flip(taps).copy()), len(taps), source.strides[0]
    rim = 0 if "Border" in name else side // 2
    skip = rim * (step + source.strides[1])
    area = Pair(width - 2 * rim, height - 2 * rim)
    arguments = [
        *(c_void_p(source.data.ptr + skip), step),
        *([area, Pair(0, 0)] if "Border" in name else []),
        *(c_void_p(target.data.ptr + skip), step, area, c_void_p(flipped.data.ptr)),
        *(n if taps.ndim == 1 else Pair(n, n) for n in (side, side // 2)),
        *divisor,
        *([NPP_REPLICATE] if "Border" in name else []),
        npp_stream(),
    ]

    def call(_keep_alive: cp.ndarray = flipped) -> cp.ndarray:
        if status := function(*arguments):
            raise RuntimeError(f"nppiFilter{name} returned {status}")
        return target

    return call


def npp_calls(image: cp.ndarray, weights: np.ndarray) -> Calls:
    target, between = cp.empty_like(image), cp.empty_like(image)
    floats = (weights / weights.sum()).astype(np.float32)
    kind = {"float32": "_32f", "uint8": "32f_8u"}[image.dtype.name]
    for border in ("Border", ""):
        yield f"nppiFilter{border}{kind}", npp_call(border + kind, image, target, floats)
        if image.dtype == np.uint8 and np.array_equal(weights, weights.round()):
            whole = weights.astype(np.int32)
            call = npp_call(f"{border}_8u", image, target, whole, int(whole.sum()))
            yield f"nppiFilter{border}_8u", call
    if image.dtype == np.float32 and (both := factors(weights)):
        down = npp_call("ColumnBorder_32f", image, between, both[0])
        along = npp_call("RowBorder_32f", between, target, both[1])
        yield "nppiFilterColumnBorder_32f, RowBorder_32f", lambda: (down(), along())[1]


def cupy_calls(image: cp.ndarray, weights: np.ndarray) -> Calls:
    pixels = image.squeeze()
    target, between = cp.empty_like(pixels), cp.empty_like(pixels, np.float32)
    taps = cp.asarray(weights / weights.sum(), np.float32)
    taps = taps.reshape(weights.shape + (1,) * (pixels.ndim - 2))
    if both := [cp.asarray(factor) for factor in factors(weights)]:
        down = partial(ndimage.correlate1d, pixels, both[0], 0, between, "nearest")
        yield "correlate1d", lambda: ndimage.correlate1d(down(), both[1], 1, target, "nearest")
    if len(weights) <= LARGEST_DIRECT_SIDE:
        yield "correlate", partial(ndimage.correlate, pixels, taps, target, "nearest")
    flipped = cp.ascontiguousarray(taps[::-1, ::-1])

    def transformed(convolve: Callable[..., cp.ndarray]) -> cp.ndarray:
        result = convolve(pixels.astype(np.float32, copy=False), flipped, "same", axes=(0, 1))
        return result.astype(image.dtype, copy=False)

    if len(weights) > 7:
        yield "fftconvolve", partial(transformed, signal.fftconvolve)
        yield "oaconvolve", partial(transformed, signal.oaconvolve)


def pytorch_calls(image: cp.ndarray, weights: np.ndarray) -> Calls:
    planes = torch.as_tensor(image, device="cuda").permute(2, 0, 1)[:, None].contiguous()

    def in_passes(passes: list[torch.Tensor]) -> cp.ndarray:
        result = planes.float()
        for taps in passes:
            result = torch.nn.functional.conv2d(result, taps[None, None], padding="same")
        return cp.asarray(result.to(planes.dtype)[:, 0].permute(1, 2, 0))

    on_gpu = partial(torch.tensor, dtype=torch.float32, device="cuda")
    if both := factors(weights):
        yield "conv2d twice", partial(in_passes, [on_gpu(both[0])[:, None], on_gpu(both[1])[None]])
    if len(weights) <= LARGEST_DIRECT_SIDE:
        yield "conv2d", partial(in_passes, [on_gpu(weights / weights.sum())])


PEERS = {"NPP": npp_calls, "CuPy": cupy_calls, "PyTorch": pytorch_calls}
