"""`deconvolve`, which hands the library a packed batch of volumes in host memory."""

from __future__ import annotations

import ctypes
import dataclasses
import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _header
from ._filters import Filter, as_volume, take_chain
from ._geometry import Geometry
from ._header import call, library
from ._job import describe_packed
from ._libraries import comes_from, is_lazy
from ._options import Options, RunKeywords, check_names, choose, dtype_name, whole_number
from ._progress import Progress, run_cancellable
from ._strided import NUMPY, library_type
from ._wrappers import process, unwrap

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
    keywords: dict[str, Any] = dict(options)
    check_names(keywords, RunKeywords)
    chain = take_chain(psf, Options(keywords).spacing)
    if len(chain) != 1:
        raise ValueError("a PSF is one filter, not a chain")
    settings = {
        "background": float(background),
        "iterations": whole_number("iterations", iterations, 1),
        "method": choose("method", method, _header.METHODS),
        "measures_fit": measure_fit,
    }
    return _Deconvolution(chain[0], keywords, settings, progress).run(array, out)


def _copy_to_host(array: Any) -> tuple[Any, Callable[[Any], Any]]:
    """The samples, and a function that takes a result to where they came from."""
    kind: type = type(array)
    if comes_from(kind, "torch"):
        import torch

        plain = array.float() if array.dtype == torch.bfloat16 else array
        return plain.numpy(force=True), lambda result: torch.from_numpy(result).to(array.device)
    if comes_from(kind, "cupy"):
        from ._cupy import to_device_of

        return array.get(), lambda result: to_device_of(array, result)
    if hasattr(array, "__array_namespace__") and not isinstance(array, np.ndarray):
        xp = array.__array_namespace__()
        return np.asarray(array), lambda result: xp.asarray(result, device=array.device)
    return np.asarray(array), lambda result: result


@dataclasses.dataclass
class _Deconvolution:
    """It can be pickled, for Dask's workers."""

    psf: Filter
    keywords: dict[str, Any]
    settings: dict[str, Any]  # fields of conv_deconvolve_options
    progress: Callable[[Progress], object] | None

    def run(self, array: Any, out: Any = None) -> Any:
        source, options = unwrap(array), Options(self.keywords)
        axes = options.axes and tuple(map(source.find_axis, options.axes))

        def compute(samples: Any, bare_out: Any, changes: dict[str, Any]) -> Any:
            return self._with_options(axes=axes, **changes)._run_bare(samples, bare_out)

        return process(source, out, compute, self._result_type, options)

    def _with_options(self, **changes: Any) -> _Deconvolution:
        return dataclasses.replace(self, keywords={**self.keywords, **changes})

    def _result_type(self, dtype: Any) -> str:
        floats = "float64" if dtype_name(dtype) == "float64" else "float32"
        return dtype_name(self.keywords.get("dtype") or floats)

    def _run_bare(self, array: Any, out: Any) -> Any:
        options = Options(self.keywords)
        if is_lazy(array):
            from ._dask import map_volumes

            geometry = Geometry([self.psf], options, array.shape)
            run_block = self._with_options(axes=geometry.axes).run
            return map_volumes(run_block, array, geometry, self._result_type(array.dtype))
        samples, copy_back = _copy_to_host(array)
        geometry = Geometry([self.psf], options, samples.shape)
        if out is None:
            result = np.empty(geometry.shape, self._result_type(samples.dtype))
        else:
            NUMPY.check_out(samples, out)
            geometry.check_out(out.shape)
            result = out
        if result.size and (negatives := self._fill(result, samples, geometry, options)):
            warnings.warn(f"{negatives} negative samples count as 0", RuntimeWarning, stacklevel=6)
        return copy_back(result) if out is None else out

    def _fill(self, result: Any, samples: Any, geometry: Geometry, options: Options) -> int:
        """Returns how many samples were negative."""
        rank, order = len(geometry.axes), geometry.others + geometry.axes
        arranged = result.transpose(order)
        source, target = (
            np.require(each, library_type(dtype_name(each.dtype)), "CA")
            for each in (np.broadcast_to(samples, result.shape).transpose(order), arranged)
        )
        if np.may_share_memory(source, target):
            source = source.copy()
        others = source.shape[:-rank]
        psf = self.psf.create(rank, others)
        extents = math.prod(others), *as_volume(source.shape[-rank:]), 1
        context, report = options.context(), _header.Report()
        shared = options.plan_options
        c_options = _header.DeconvolveOptions(
            size=ctypes.sizeof(_header.DeconvolveOptions),
            anchor=(shared.anchor_x, shared.anchor_y, shared.anchor_z),
            missing=shared.missing,
            algorithm=shared.algorithm,
            verify=shared.verify,
            reproducible=shared.reproducible,
            **self.settings,
        )

        def work(callback: Any) -> None:
            c_options.progress = callback
            arrays = (describe_packed(each, extents, options) for each in (source, target))
            call(library.conv_deconvolve, context, psf, c_options, *arrays, report)

        run_cancellable(work, self.progress)
        if not np.may_share_memory(target, arranged):
            arranged[...] = target
        return int(report.negatives)
