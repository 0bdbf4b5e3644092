"""Arrays that know more than their samples: a mask, a unit, the names and coordinates of axes.

`unwrap` takes one apart, `process` has the bare samples filtered, with NaN for those that are
missing, and the wrapper puts what it knew round the result. All public functions go this way.
"""

import functools
import importlib
import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from ._geometry import Placement
from ._libraries import comes_from, filter_bare, is_lazy, refuse_mask
from ._operation import float_type
from ._options import Options
from ._recent import operation_of
from ._stores import is_store, store
from ._strided import check_dtype

# Takes the bare samples of each source, a bare `out` or None, and the options that change.
Compute = Callable[..., Any]


class Wrapper:
    """This serves a bare array. A subclass serves a kind that knows more."""

    holds_mask = False  # whether the array has a `mask` to set
    mask: Any = None  # true where a sample is missing
    nodata: float | None = None  # the value that marks such a sample instead
    unit: Any = None
    axis_names: tuple[Hashable, ...] = ()
    _inner: Any = None  # the wrapper of an array within this one

    def __init__(self, samples: Any) -> None:
        self.samples = samples

    def inherit(self, inner: Any) -> None:
        """Takes on what an array within this one knows."""
        self._inner = wrapper = unwrap(inner)
        self.samples, self.mask, self.unit = wrapper.samples, wrapper.mask, wrapper.unit
        self.holds_mask = wrapper.holds_mask

    def wrap(self, result: Any, mask: Any, place: Placement) -> Any:
        return result

    def drop_unit(self) -> None:
        """A formula's result has a unit of its own, which only its author knows."""
        self.unit = None
        if self._inner:
            self._inner.drop_unit()

    def check_as_out(self) -> None:
        """Raises if what is written to the samples would not reach the array."""

    def find_axis(self, axis: Any) -> Any:
        """The number of a named axis. A number stays."""
        if not isinstance(axis, str):
            return axis
        if axis not in self.axis_names:
            names = ", ".join(map(repr, self.axis_names)) or "numbers only"
            raise ValueError(f"the array has no axis named {axis!r}; its axes have {names}")
        return self.axis_names.index(axis)


# By the package and name of a class that the array's type derives from. The first match counts.
_WRAPPERS = (
    ("astropy", "BaseColumn", "._astropy", "ColumnWrapper"),
    ("numpy", "MaskedArray", "._masked", "MaskedArrayWrapper"),
    ("astropy", "Masked", "._astropy", "MaskedWrapper"),
    ("astropy", "Quantity", "._astropy", "QuantityWrapper"),
    ("astropy", "NDData", "._astropy", "NDDataWrapper"),
    ("xarray", "DataArray", "._xarray", "DataArrayWrapper"),
    ("xarray", "Variable", "._xarray", "VariableWrapper"),
)


@functools.lru_cache(64)
def _find_wrapper(kind: type) -> Any:
    for package, name, module, wrapper in _WRAPPERS:
        if comes_from(kind, package, name):
            return getattr(importlib.import_module(module, __package__), wrapper)
    return None


def unwrap(array: Any) -> Wrapper:
    """The wrapper's samples have a shape and a type."""
    kind: Any = type(array)
    if kind is np.ndarray:
        return Wrapper(array)
    if wrapper := _find_wrapper(kind):
        return wrapper(array)  # type: ignore[no-any-return]
    refuse_mask(array)
    if is_lazy(array) and any(map(math.isnan, array.shape)):
        raise ValueError("the sizes of the blocks are unknown; call compute_chunk_sizes() first")
    has_library = hasattr(kind, "__dlpack__") or comes_from(kind, "jax") or is_lazy(array)
    return Wrapper(array if has_library or is_store(array) else np.asarray(array))


def _knowledge(source: Wrapper) -> tuple[int, ...]:
    is_bare = type(source) is Wrapper
    return bool(source.axis_names), source.holds_mask, not is_bare, np.ndim(source.samples)


def unwrap_together(arrays: Sequence[Any], keeps_unit: bool) -> tuple[Wrapper, list[Wrapper]]:
    """The wrapper whose kind the result takes, and those of all the arrays."""
    kinds: list[type] = list(map(type, arrays))
    if sum(comes_from(kind, "xarray") for kind in kinds) > 1:
        arrays = importlib.import_module("._xarray", __package__).line_up(arrays)
    sources = list(map(unwrap, arrays))
    units = [source.unit for source in sources if source.unit is not None]
    for one, other in itertools.combinations(units, 2):
        if one != other and one.is_equivalent(other):
            raise ValueError(f"the arrays are in '{one}' and '{other}'; convert one of them")
    chosen = max(sources, key=_knowledge) if len(sources) > 1 else sources[0]
    for source in () if keeps_unit else sources:
        source.drop_unit()
    return chosen, sources


def process(
    source: Wrapper,
    out: Any,
    compute: Compute,
    result_type: Callable[..., Any],
    options: Options,
    place: Callable[[], Placement] | None = None,
    sources: Sequence[Wrapper] = (),
) -> Any:
    """Returns `out`, or a result of the source's kind.

    result_type   gives the result's type for those of the sources
    options       of which `dtype` and `nodata` count
    place         if the result can lie elsewhere than the source
    sources       if there are more than the one
    """
    sources = sources or [source]
    target = source if out is None else _unwrap_out(out, source)
    arrays = [np.asarray(s.samples) if is_store(s.samples) else s.samples for s in sources]
    bare_out: Any = None if out is None else target.samples
    if out is not None and hasattr(bare_out, "dtype"):
        check_dtype(options.dtype, bare_out)
    mask, nodata = None, options.nodata
    if any(each.mask is not None or each.nodata is not None for each in sources):
        dtype = result_type(*[a.dtype for a in arrays]) if out is None else bare_out.dtype
        floats = [
            _with_nans(array, each.mask, (each.nodata, nodata), dtype)
            for array, each in zip(arrays, sources, strict=True)
        ]
        sum_type = np.result_type(*[array.dtype for array in floats])
        result = compute(*floats, None, {"nodata": math.nan, "dtype": sum_type})
        mask = np.isnan(result)
        marker = None if target.holds_mask else nodata if target.nodata is None else target.nodata
        if np.dtype(dtype).kind not in "fc" and not target.holds_mask and marker is None:
            raise ValueError("the result has missing samples, so `out` needs a mask or floats")
        result = _convert(result, dtype, marker)
    elif out is not None and (is_store(bare_out) or any(map(is_lazy, arrays))):
        result = compute(*arrays, None, {"dtype": bare_out.dtype})
    else:
        result = compute(*arrays, bare_out, {})
    if out is None:
        if type(source) is Wrapper:
            return result
        ndim = len(source.samples.shape)
        return source.wrap(result, mask, place() if place else Placement((0,) * ndim, (1,) * ndim))
    if result is not bare_out:
        store(result, bare_out)
    if target.holds_mask:
        out.mask = np.zeros(bare_out.shape, bool) if mask is None else mask
    return out


def _unwrap_out(out: Any, source: Wrapper) -> Wrapper:
    target = unwrap(out)
    if type(target) is Wrapper and target.samples is not out:
        raise TypeError(f"`out` must be an array, not {type(out).__name__}")
    target.check_as_out()
    if target.unit is not None and source.unit is not None and target.unit != source.unit:
        raise ValueError(f"the array is in '{source.unit}', but `out` in '{target.unit}'")
    names = source.axis_names
    if names and target.axis_names and target.axis_names[-len(names) :] != names:
        raise ValueError(f"the array has the axes {names}, but `out` has {target.axis_names}")
    return target


def _with_nans(samples: Any, mask: Any, markers: tuple[float | None, ...], dtype: Any) -> Any:
    """In the type of the sums."""
    for marker in markers:
        if marker is not None:
            mask = samples == marker if mask is None else mask | (samples == marker)
    types = [np.dtype(each) for each in (samples.dtype, dtype)]
    floats = np.result_type(*[t if t.kind == "c" else float_type(t) for t in types])
    missing = complex(math.nan, math.nan) if floats.kind == "c" else math.nan
    samples = samples.astype(floats, copy=False)
    return samples if mask is None else np.where(mask, floats.type(missing), samples)


def _convert(floats: Any, dtype: Any, nodata: float | None) -> Any:
    """The library rounds and clamps, and keeps valid results off `nodata`."""
    if floats.dtype.kind == "c" or (nodata is None and floats.dtype == dtype):
        return floats.astype(dtype, copy=False)
    keywords = {"axes": -1, "dtype": dtype, "nodata": nodata, "abs": np.dtype(dtype).kind == "b"}
    return filter_bare(operation_of([[1]], keywords, None), (floats,), None)
