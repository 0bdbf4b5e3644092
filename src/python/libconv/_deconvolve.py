"""`deconvolve`, which hands the library a packed batch of volumes in host memory."""

from __future__ import annotations

import ctypes
import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _header
from ._filters import Filter, Placement, X, Y, Z, take_chain
from ._footprint import Footprint
from ._header import call, library
from ._kinds import comes_from
from ._options import Options, RunKeywords, check_names, choose, dtype_name, whole_number
from ._progress import Progress, run_stoppably
from ._strided import NUMPY, stand_in

if TYPE_CHECKING:
    from typing_extensions import Unpack


def deconvolve(
    array: Any,
    psf: Any,
    iterations: int = 20,
    *,
    method: Literal["accelerated", "plain"] = "accelerated",
    background: float = 0,
    progress: Callable[[Progress], object] | None = None,
    measure_fit: bool = False,
    out: Any = None,
    **options: Unpack[RunKeywords],
) -> Any:
    """Undoes a blur by `psf` with Richardson-Lucy's method, and returns the same kind of array.

    The result is float32, or float64 for float64 samples. Ctrl-C stops the call.

    background    light that is in every pixel and came from no object
    progress      called often, on another thread; an exception from it ends the call
    measure_fit   gives `progress` a fit, at the cost of one more convolution an iteration

    The other options are those of `apply`.
    """
    check_names(dict(options), RunKeywords)
    taken, chain = Options(dict(options)), take_chain(psf)
    if len(chain) != 1:
        raise ValueError("a PSF is one filter, not a chain")
    samples, give_back = _visit_host(array)
    footprint = Footprint(chain, taken, samples.shape)
    if out is None:
        floats = np.float64 if dtype_name(samples.dtype) == "float64" else np.float32
        result = np.empty(footprint.shape, dtype_name(taken.dtype or floats))
    else:
        NUMPY.check_out(samples, out)
        NUMPY.check_dtype(taken.dtype, out)
        footprint.check_out(out.shape)
        result = out

    x, y, z = (*(taken.anchor or ()), -1, -1, -1)[:3]
    wanted = _header.DeconvolveOptions(
        size=ctypes.sizeof(_header.DeconvolveOptions),
        background=background,
        iterations=whole_number("iterations", iterations, 1),
        method=choose("method", method, _header.METHODS),
        anchor=(x, y, z),
        missing=taken.for_plan.missing,
        algorithm=taken.for_plan.algorithm,
        verify=taken.for_plan.verify,
        reproducible=taken.for_plan.reproducible,
        measures_fit=measure_fit,
    )
    if result.size:
        negatives = _run(samples, result, chain[0], footprint, taken, wanted, progress)
        if negatives:
            warnings.warn(f"{negatives} negative samples count as 0", RuntimeWarning, stacklevel=2)
    return give_back(result) if out is None else out


def _visit_host(array: Any) -> tuple[Any, Callable[[Any], Any]]:
    """The samples, and a function that takes a result to where they came from."""
    kind = type(array)
    if comes_from(kind, "dask"):
        raise TypeError("blocks would show seams; compute the array, or map over whole volumes")
    if comes_from(kind, "torch"):
        import torch

        plain = array.float() if array.dtype == torch.bfloat16 else array
        return plain.numpy(force=True), lambda result: torch.from_numpy(result).to(array.device)
    if comes_from(kind, "cupy"):
        from ._cupy import beside

        return array.get(), lambda result: beside(array, result)
    if isinstance(array, np.ma.MaskedArray):
        floats = np.result_type(np.float32, array.dtype)
        return array.astype(floats).filled(math.nan), np.ma.masked_invalid
    if hasattr(array, "__array_namespace__") and not isinstance(array, np.ndarray):
        xp = array.__array_namespace__()
        return np.asarray(array), lambda result: xp.asarray(result, device=array.device)
    return np.asarray(array), lambda result: result


def _describe(volumes: Any, rank: int, options: Options) -> _header.Array:
    items = math.prod(volumes.shape[:-rank])
    return _header.Array(
        size=ctypes.sizeof(_header.Array),
        data=volumes.ctypes.data,
        type=_header.TYPES.index(volumes.dtype.name),
        has_nodata=options.nodata is not None,
        nodata=options.nodata or 0,
        extents=(items, *(1,) * (3 - rank), *volumes.shape[-rank:], 1),
    )


def _run(
    samples: Any,
    result: Any,
    psf: Filter,
    footprint: Footprint,
    options: Options,
    wanted: _header.DeconvolveOptions,
    progress: Callable[[Progress], object] | None,
) -> int:
    """Returns how many samples were negative."""
    rank, order = len(footprint.axes), footprint.others + footprint.axes
    arranged = result.transpose(order)
    source, target = (
        np.require(each, stand_in(dtype_name(each.dtype)), "CA")
        for each in (np.broadcast_to(samples, result.shape).transpose(order), arranged)
    )
    if np.may_share_memory(source, target):
        source = source.copy()
    others = source.shape[:-rank]
    filter = psf.create(Placement((Z, Y, X)[-rank:], others, range(math.prod(others))))
    context, report = options.context(), _header.Report()

    def work(callback: Any) -> None:
        wanted.progress = callback
        arrays = (_describe(each, rank, options) for each in (source, target))
        call(library.conv_deconvolve, context, filter, wanted, *arrays, report)

    run_stoppably(work, progress)
    if not np.may_share_memory(target, arranged):
        arranged[...] = target
    return int(report.negatives)
