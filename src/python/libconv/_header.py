"""conv.h, declared for ctypes. Every call releases the GIL."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import (
    POINTER,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

from ._signals import raise_pending

MAX_FILTER_SIDE = 4097
MAX_LONG_SIDE = 1 << 24
MAX_WEIGHTS = 1 << 26
MAX_TERMS = 4

# Each is in the order of its enumeration.
TYPES = (
    *("uint8", "uint16", "float32", "int16", "uint32"),
    *("int32", "float64", "int8", "uint64", "int64"),
    *("float16", "bfloat16"),
)
ALPHAS = ("ignore", "straight", "premultiplied")
BORDERS = ("edge", "zero", "symmetric", "reflect101", "wrap")
MODES = ("same", "valid", "full")
MISSING_RULES = ("auto", "keep", "fill", "spread")
ALGORITHMS = ("auto", "direct", "separable", "fft", "tensor")
ROLES = ("value", "number", "weights")
METHODS = ("accelerated", "plain")
VERIFICATIONS = (False, "sample", True)

EXCEPTIONS = {
    1: ValueError,
    2: ValueError,
    3: MemoryError,
    5: OSError,
    6: ArithmeticError,
    7: ValueError,
}


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Error(ctypes.Structure):
    _fields_ = _fields(c_char * 1024, "message")


class Array(ctypes.Structure):
    _fields_ = (
        *_fields(c_size_t, "size"),
        *_fields(c_void_p, "data"),
        *_fields(c_int, "type alpha memory"),
        *_fields(c_bool, "has_nodata"),
        *_fields(c_double, "nodata"),
        *_fields(c_int64 * 5, "extents strides"),  # items, depth, height, width, channels
    )


class Samples(ctypes.Structure):
    _fields_ = (
        *_fields(c_int, "type"),
        *_fields(c_bool, "has_nodata"),
        *_fields(c_double, "nodata"),
        *_fields(POINTER(c_int64), "shape strides"),
    )


class Layout(ctypes.Structure):
    _fields_ = (
        *_fields(c_size_t, "size"),
        *_fields(POINTER(Samples), "sources targets"),
        *_fields(c_int, "source_count target_count"),
        *_fields(POINTER(c_int64), "bank_strides"),
        *_fields(c_int, "rank"),
        *_fields(c_int * 3, "axes"),
        *_fields(c_int, "channel_axis alpha memory"),
    )


class FilterInfo(ctypes.Structure):
    _fields_ = (
        *_fields(c_int, "width height depth rank"),
        *_fields(c_int64, "bytes taps separable_taps"),
        *_fields(c_double, "sum"),
        *_fields(c_char_p, "note"),
        *_fields(c_bool, "is_magnitude is_positive sums_to_zero"),
        *_fields(c_int, "results"),
        *_fields(c_bool, "is_formula"),
        *_fields(c_int64 * 7, "reserved"),
    )


class Spacing(ctypes.Structure):
    _fields_ = (("step", c_double * 3), ("unit", c_int * 3))


class FormulaName(ctypes.Structure):
    _fields_ = (("name", c_char * 64), ("role", c_int))


class FormulaInfo(ctypes.Structure):
    _fields_ = (
        *_fields(c_int, "results rank"),
        *_fields(c_bool, "is_mean"),
        *_fields(c_int, "name_count"),
        *_fields(FormulaName * 64, "names"),
        *_fields(c_int64 * 8, "reserved"),
    )


class Binding(ctypes.Structure):
    _fields_ = (
        *_fields(c_char_p, "name"),
        *_fields(c_void_p, "weights"),
        *_fields(c_bool, "is_number"),
        *_fields(c_double, "number"),
        *_fields(c_int * 3, "sides"),
    )


class ContextOptions(ctypes.Structure):
    _fields_ = (
        *_fields(c_size_t, "size"),
        *_fields(c_char_p, "backend"),
        *_fields(c_int, "device threads"),
        *_fields(c_int64, "memory"),
    )


Region = c_int64 * 4  # x, y, width, height


class PlanOptions(ctypes.Structure):
    _fields_ = (
        *_fields(c_size_t, "size"),
        *_fields(c_double, "scale bias"),
        *_fields(c_int, "border algorithm verify anchor_x anchor_y"),
        *_fields(c_bool, "flip normalize absolute reproducible"),
        *_fields(c_int64, "expected_runs"),
        *_fields(c_double, "border_value"),
        *_fields(Region, "region"),
        *_fields(c_int, "anchor_z mode missing"),
        *_fields(c_bool, "linear"),
        *_fields(POINTER(Region), "regions"),
        *_fields(c_int64, "region_count"),
        *_fields(c_void_p, "progress log user"),
        *_fields(c_int64 * 3, "step"),
        *_fields(c_uint64, "learned_filters"),
    )


class Report(ctypes.Structure):
    _fields_ = (
        *_fields(c_char_p, "backend device algorithm kernel"),
        *_fields(c_double, "setup_ms read_ms filter_ms write_ms"),
        *_fields(c_int64, "clamped"),
        *_fields(c_double, "largest_error"),
        *_fields(c_int64, "negatives iterations"),
        *_fields(c_double, "light_lost"),
        *_fields(c_int64 * 5, "reserved"),
    )


class Progress(ctypes.Structure):
    _fields_ = (("done", c_double), ("iteration", c_int), ("fit", c_double))


ProgressFunction = ctypes.CFUNCTYPE(c_int, c_void_p, POINTER(Progress), c_void_p)
LogFunction = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)

LATTICE_SAMPLES = 65536


class DeconvolveOptions(ctypes.Structure):
    _fields_ = (
        *_fields(c_size_t, "size"),
        *_fields(c_double, "background"),
        *_fields(c_int, "iterations method"),
        *_fields(c_int * 3, "anchor"),
        *_fields(c_int, "missing algorithm verify"),
        *_fields(c_bool, "reproducible measures_fit"),
        *_fields(ProgressFunction, "progress"),
        *_fields(c_void_p, "user"),
        *_fields(c_int64, "memory_held"),
        *_fields(LogFunction, "note"),
        *_fields(c_void_p, "whole"),
        *_fields(c_int64, "whole_count"),
        *_fields(c_bool, "psf_as_is"),
    )


class Timings(ctypes.Structure):
    _fields_ = (
        *_fields(c_double, "kernel_ms total_ms copy_ms peak_gflops"),
        *_fields(c_int64 * 8, "reserved"),
    )


def _load() -> ctypes.CDLL:
    """The library lies in the package, or in the build of the source tree that holds it."""
    package = Path(__file__).resolve().parent
    for folder in package, package / "../../../build/release":
        for name in "libconv.so.1", "libconv.1.dylib", "libconv.dll":
            if (file := folder / name).exists():
                return ctypes.CDLL(str(file))
    raise ImportError("libconv's C library is not built: run `make`, or `pip install .`")


library = _load()

_array, _error, _handles = POINTER(Array), POINTER(Error), POINTER(c_void_p)
_deconvolve, _spacing = POINTER(DeconvolveOptions), POINTER(Spacing)
_PARAMETERS: dict[str, list[Any]] = {
    "conv_context_create": [POINTER(ContextOptions), _handles, _error],
    "conv_context_destroy": [c_void_p],
    "conv_alloc": [c_void_p, c_size_t, _handles, _error],
    "conv_free": [c_void_p, c_void_p],
    "conv_spacing_parse": [c_char_p, _spacing, _error],
    "conv_filter_from_text": [c_char_p, c_size_t, c_bool, _spacing, c_int64, _handles, _error],
    "conv_filter_from_array": [_array, _handles, _error],
    "conv_filter_from_terms": [c_int, c_int, c_int, c_int, c_char_p, c_bool, _handles, _error],
    "conv_gaussian_line": [c_double, c_int, c_int64, c_void_p, _error],
    "conv_filter_describe": [c_void_p, POINTER(FilterInfo)],
    "conv_filter_destroy": [c_void_p],
    "conv_plan_create_chain": [c_void_p, _handles, c_int, POINTER(PlanOptions), _handles, _error],
    "conv_formula_describe": [c_char_p, POINTER(FormulaInfo), _error],
    "conv_plan_create_formula": [
        *(c_void_p, c_char_p, POINTER(Binding), c_int),
        *(_spacing, POINTER(PlanOptions), _handles, _error),
    ],
    "conv_plan_create_gradient": [c_void_p, c_uint64, _handles, _error],
    "conv_plan_destroy": [c_void_p],
    "conv_plan_output": [c_void_p, _array, c_int64 * 3, _error],
    "conv_plan_reach": [c_void_p, c_int64 * 3, c_int64 * 3, _error],
    "conv_run_nd": [c_void_p, POINTER(Layout), c_void_p, c_void_p, c_void_p, _error],
    "conv_run_nd_on_stream": [c_void_p, POINTER(Layout), c_void_p, c_void_p, c_void_p, _error],
    "conv_filter_draw": [c_void_p, _array, _error],
    "conv_deconvolve": [c_void_p, c_void_p, _deconvolve, _array, _array, POINTER(Report), _error],
    "conv_measure_array": [c_void_p, _array, _array, POINTER(Timings), POINTER(Report), _error],
}
for _name, _parameters in _PARAMETERS.items():
    getattr(library, _name).argtypes = _parameters
library.conv_version.restype = c_char_p


def call(function: Any, *arguments: object) -> Error:
    """Calls a function whose last parameter is a conv_error, and raises what it reports."""
    error = Error()
    if status := function(*arguments, error):
        raise_pending()
        raise EXCEPTIONS.get(status, RuntimeError)(error.message.decode(errors="replace"))
    return error


# As an attribute, a parent could be destroyed first when both are garbage in one cycle.
_parents: dict[int, object] = {}


class Handle(c_void_p):
    """Owns what a function of the library makes, and keeps its `parent` alive meanwhile."""

    __slots__ = ("_destroy", "note")

    def __init__(
        self, create: Any, destroy: Any, *arguments: object, parent: object = None
    ) -> None:
        self._destroy = destroy
        self.note: bytes = call(create, *arguments, self).message  # that only a formula leaves
        if parent is not None:
            _parents[id(self)] = parent

    def __del__(self, is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_exiting():
            self._destroy(self)
            _parents.pop(id(self), None)
