"""`deconvolve`, which hands the library a batch of volumes where they lie."""

from __future__ import annotations

import ctypes
import dataclasses
import logging
import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _header
from ._batches import Batch, library_for
from ._filters import Filter, Shape, on_host, split_chain, take_link
from ._geometry import Geometry
from ._header import call, library
from ._libraries import is_lazy
from ._options import Options, RunKeywords, check_names, choose, dtype_name, whole_number
from ._progress import Progress, run_cancellable
from ._wrappers import process, unwrap

if TYPE_CHECKING:
    from typing_extensions import Unpack

log = logging.getLogger("libconv")


def deconvolve(
    array: Any,
    psf: Any,
    iterations: int | Literal["auto"] = "auto",
    *,
    method: Literal["accelerated", "plain"] = "accelerated",
    background: Any = 0,
    psf_as_is: bool = False,
    progress: Callable[[Progress], object] | None = None,
    measure_fit: bool = False,
    out: Any = None,
    **options: Unpack[RunKeywords],
) -> Any:
    """Undoes a blur by `psf` with Richardson-Lucy's method, and returns the same kind of array.

    The result is float32, or float64 for float64 samples. Ctrl-C stops the call.

    psf           a name or weights; a list, or leading axes, give each channel its own
    iterations    "auto" finds each volume's count from its samples
    background    light that is in every pixel and came from no object; or one for each channel
    psf_as_is     do not take a pedestal off a measured PSF, clip it or centre it
    progress      called often, on another thread; an exception from it ends the call
    measure_fit   gives `progress` a fit, at the cost of one more convolution an iteration

    Channels broadcast against the axes that are not filtered. The logger "libconv" is told the
    count, and what was done to the PSF, at the level INFO. The other options are those of `apply`.
    """
    keywords: dict[str, Any] = dict(options)
    check_names(keywords, RunKeywords)
    is_auto = isinstance(iterations, str) and iterations == "auto"
    settings = {
        "iterations": 0 if is_auto else whole_number("iterations", iterations, 1),
        "method": choose("method", method, _header.METHODS),
        "measures_fit": measure_fit,
        "psf_as_is": psf_as_is,
    }
    psfs = [each if isinstance(each, str) else np.array(on_host(each)) for each in split_chain(psf)]
    backgrounds = np.array(on_host(background), float)
    return Deconvolution(psfs, backgrounds, keywords, settings, progress).run(array, out)


@dataclasses.dataclass(eq=False)
class Deconvolution:
    """It can be pickled, for Dask's workers."""

    psfs: list[Any]  # texts or arrays
    backgrounds: Any
    keywords: dict[str, Any]
    settings: dict[str, Any]  # fields of conv_deconvolve_options
    progress: Callable[[Progress], object] | None
    whole: Any = None  # for a block: as in conv_deconvolve_options

    def changed(self, keywords: dict[str, Any], **settings: Any) -> Deconvolution:
        return dataclasses.replace(
            self, keywords={**self.keywords, **keywords}, settings={**self.settings, **settings}
        )

    def result_type(self, dtype: Any) -> str:
        floats = "float64" if dtype_name(dtype) == "float64" else "float32"
        return dtype_name(self.keywords.get("dtype") or floats)

    def filter(self, index: int = 0) -> Filter:
        return take_link(self.psfs[index], Options(self.keywords).spacing)

    def geometry(self, shape: Shape) -> Geometry:
        geometry = Geometry([self.filter()], Options(self.keywords), shape)
        others = tuple(geometry.shape[axis] for axis in geometry.others)
        if len(self.psfs) > 1 and others[-1:] != (len(self.psfs),):
            raise ValueError(
                f"a list of {len(self.psfs)} PSFs is no chain but one for each channel, and the "
                f"axes that are not filtered have the shape {others}"
            )
        given = self.backgrounds.shape
        pairs = zip(given[::-1], others[::-1], strict=False)
        if len(given) > len(others) or any(own not in (1, extent) for own, extent in pairs):
            raise ValueError(
                f"backgrounds of the shape {given} do not fit the axes that are not filtered, "
                f"which have the shape {others}"
            )
        return geometry

    def of_volume(self, geometry: Geometry, index: Shape) -> Deconvolution:
        """For the one at that index of the axes that are not filtered, with x last."""
        rank = len(geometry.axes)
        others = tuple(geometry.shape[axis] for axis in geometry.others)
        psf = self.psfs[index[-1] if len(self.psfs) > 1 else 0]
        if not isinstance(psf, str):
            psf = np.broadcast_to(psf, others + psf.shape[-rank:])[index]
        background = np.asarray(np.broadcast_to(self.backgrounds, others)[index])
        own = dataclasses.replace(self, psfs=[psf], backgrounds=background)
        return own.changed({"axes": tuple(range(rank))})

    def run(self, array: Any, out: Any = None) -> Any:
        source, options = unwrap(array), Options(self.keywords)
        axes = options.axes and tuple(map(source.find_axis, options.axes))

        def compute(samples: Any, bare_out: Any, changes: dict[str, Any]) -> Any:
            return self.changed({"axes": axes, **changes})._run_bare(samples, bare_out)

        return process(source, out, compute, self.result_type, options)

    def count_iterations(self, volume: Any) -> int:
        """Of a bare array that is one volume."""
        with library_for(volume) as arrays:
            source = arrays.batch(arrays.convert(volume), len(volume.shape))
            target = arrays.empty_like(source, "float32") if source.view.on_gpu else None
            return self._call(self.filter().create(len(volume.shape), ()), source, target)

    def _run_bare(self, array: Any, out: Any) -> Any:
        geometry = self.geometry(tuple(array.shape))
        if is_lazy(array):
            from ._deconvolve_dask import deconvolve_lazily

            return deconvolve_lazily(self, array, geometry)
        with library_for(array) as arrays:
            if out is not None:
                arrays.check_out(array, out)
                geometry.check_out(tuple(out.shape))
            dtype = self.result_type(arrays.type_of(array)) if out is None else arrays.type_of(out)
            source = arrays.arrange(array, geometry)
            target = arrays.empty_like(source, dtype)
            if 0 not in geometry.shape:
                self._fill(geometry, source, target)
            return arrays.restore(target, geometry, dtype, out)

    def _fill(self, geometry: Geometry, source: Batch, target: Batch) -> None:
        rank, others = len(geometry.axes), tuple(geometry.shape[k] for k in geometry.others)
        if len(self.psfs) == self.backgrounds.size == 1:
            self._call(self.filter().create(rank, others), source, target)
            return
        for item, index in enumerate(np.ndindex(others)):
            own = self.of_volume(geometry, index)
            own.progress = _share_of(self.progress, item, math.prod(others))
            own._call(own.filter().create(rank, ()), source.item(item), target.item(item))

    def _call(self, psf: _header.Handle, source: Batch, target: Batch | None) -> int:
        """Returns the count of iterations."""
        options, report = Options(self.keywords), _header.Report()
        shared = options.plan_options
        c_options = _header.DeconvolveOptions(
            size=ctypes.sizeof(_header.DeconvolveOptions),
            background=self.backgrounds.item(),
            anchor=(shared.anchor_x, shared.anchor_y, shared.anchor_z),
            missing=shared.missing,
            algorithm=shared.algorithm,
            verify=shared.verify,
            reproducible=shared.reproducible,
            note=_header.LogFunction(lambda _, line: log.info("%s", line.decode())),
            **self.settings,
        )
        if self.whole is not None:
            c_options.whole, c_options.whole_count = self.whole.ctypes.data, self.whole.size

        def work(callback: Any) -> None:
            c_options.progress = callback
            arrays = (each and each.describe(options) for each in (source, target))
            call(library.conv_deconvolve, options.context(), psf, c_options, *arrays, report)

        run_cancellable(work, self.progress)
        if not self.settings["iterations"]:
            log.info("stopped after %d iterations", report.iterations)
        if report.negatives:
            warnings.warn(
                f"{report.negatives} stray negative samples count as darkness",
                RuntimeWarning,
                stacklevel=8,
            )
        return int(report.iterations)


def _share_of(
    progress: Callable[[Progress], object] | None, part: int, parts: int
) -> Callable[[Progress], object] | None:
    if progress is None:
        return None
    return lambda now: progress(now._replace(done=(part + now.done) / parts))
