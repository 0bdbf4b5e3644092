"""Just enough of conv.h, through ctypes, to time the library beside its peers in one process."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

ALGORITHMS = ["auto", "direct", "separable", "fft", "tensor"]
TYPES = ["uint8", "uint16", "float32"]
VERIFY_SAMPLE = 1
MANY_RUNS = 10**9

library = ctypes.CDLL(str(Path(__file__).resolve().parents[2] / "build/release/libconv.so"))


def fields(kind: Any, names: str) -> list[tuple[str, Any]]:  # noqa: ANN401
    return [(name, kind) for name in names.split()]


class Image(ctypes.Structure):
    _fields_ = [
        *fields(c_void_p, "data"),
        *fields(c_int64, "width height stride"),
        *fields(c_int, "channels type alpha memory"),
    ]


class ContextOptions(ctypes.Structure):
    _fields_ = [
        *fields(c_size_t, "size"),
        *fields(c_char_p, "backend"),
        *fields(c_int, "device threads"),
        *fields(c_int64, "memory"),
    ]


class PlanOptions(ctypes.Structure):
    _fields_ = [
        *fields(c_size_t, "size"),
        *fields(c_double, "scale bias"),
        *fields(c_int, "border algorithm verify anchor_x anchor_y"),
        *fields(c_bool, "flip normalize absolute reproducible"),
        *fields(c_int64, "expected_runs"),
    ]


class Report(ctypes.Structure):
    _fields_ = [*fields(c_char_p, "backend device algorithm kernel"), ("rest", c_int64 * 13)]


class Timings(ctypes.Structure):
    _fields_ = [*fields(c_double, "kernel_ms total_ms copy_ms peak_gflops"), ("rest", c_int64 * 8)]


def call(function: str, *arguments: object) -> None:
    error = ctypes.create_string_buffer(1024)
    if getattr(library, function)(*arguments, error):
        raise RuntimeError(error.value.decode())


def view(array: Any) -> Image:  # noqa: ANN401
    """Of a NumPy or CuPy array of height x width x channels."""
    on_device = not isinstance(array, np.ndarray)
    height, width, channels = array.shape
    data = array.data.ptr if on_device else array.ctypes.data
    kind = TYPES.index(array.dtype.name)
    return Image(data, width, height, array.strides[0], channels, kind, 0, on_device)


def open_context(backend: str) -> c_void_p:
    context = c_void_p()
    options = ContextOptions(ctypes.sizeof(ContextOptions), backend.encode(), -1)
    call("conv_context_create", byref(options), byref(context))
    return context


def pinned_like(context: c_void_p, array: np.ndarray) -> np.ndarray:
    """A copy that lasts as long as the context."""
    data = c_void_p()
    call("conv_alloc", context, c_size_t(array.nbytes), byref(data))
    memory = ctypes.cast(data, ctypes.POINTER(ctypes.c_uint8))
    copy = np.ctypeslib.as_array(memory, (array.nbytes,)).view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@contextmanager
def planned(
    context: c_void_p, weights: np.ndarray, algorithm: str, verify: int = 0
) -> Iterator[c_void_p]:
    """A plan that normalises the weights and repeats the edge."""
    handle, plan = c_void_p(), c_void_p()
    floats = np.ascontiguousarray(weights, np.float32)
    call("conv_filter_create", *floats.shape[::-1], c_void_p(floats.ctypes.data), byref(handle))
    options = PlanOptions(ctypes.sizeof(PlanOptions), 1, 0, 0, ALGORITHMS.index(algorithm), verify)
    options.anchor_x = options.anchor_y = -1
    options.normalize, options.expected_runs = True, MANY_RUNS
    call("conv_plan_create", context, handle, byref(options), byref(plan))
    library.conv_filter_destroy(handle)
    yield plan
    library.conv_plan_destroy(plan)


def run(plan: c_void_p, source: Image, target: Image) -> Report:
    report = Report()
    call("conv_run", plan, byref(source), byref(target), byref(report))
    return report


def enqueue(plan: c_void_p, source: Image, target: Image) -> None:
    call("conv_run_on_stream", plan, byref(source), byref(target), None)


def measure(plan: c_void_p, source: Image, target: Image) -> tuple[Timings, Report]:
    timings, report = Timings(), Report()
    call("conv_measure", plan, byref(source), byref(target), byref(timings), byref(report))
    return timings, report
