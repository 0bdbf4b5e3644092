"""Deconvolving a Dask array block by block, so that no worker holds a whole volume.

A first pass finds what all blocks of a volume must share: its levels and its count of iterations.
Then each block is read again, and deconvolved with a halo so wide that the cut does not show.
"""

import ctypes
import dataclasses
import itertools
import math
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize

from . import _header
from ._dask import threads_per_block
from ._deconvolve import Deconvolution
from ._filters import Shape, on_host
from ._geometry import Geometry

# The library's limit for a count that it finds.
MOST_ITERATIONS = 200

# A larger volume takes its count from the part of this size whose samples vary most.
MOST_SEARCHED_SAMPLES = 1 << 24

# A halo ends where a cut changes a line by less than this share of its peak.
SEAM = 1e-4
TRIAL_LINES, LONGEST_TRIAL = 24, 4096


def _reach(profile: Any, extent: int, task: Deconvolution, iterations: int) -> int:
    """How far a cut is felt along an axis, over which the PSF has that profile.

    Each iteration carries it on by up to a side of the PSF, but nearly all of it lags far behind,
    the more so the smoother the PSF is. So it is tried out, on noisy lines of many contrasts.
    """
    certain = min(iterations * (len(profile) - 1), extent)
    length = min(certain + 1, LONGEST_TRIAL)
    if certain == 0:
        return 0
    random = np.random.default_rng(0)
    powers = np.geomspace(1, 64, TRIAL_LINES)[:, None]
    scenes = 0.01 + random.random((TRIAL_LINES, 2 * length)) ** powers
    lines = np.array([np.convolve(scene, profile, "full")[: 2 * length] for scene in scenes])
    lines = random.poisson(1000 * lines / lines.max(axis=1, keepdims=True)).astype("float32")
    settings = {**task.settings, "iterations": iterations, "measures_fit": False}
    # Iterations magnify rounding, so both lengths must be summed alike.
    keywords = {"axes": -1, "backend": "cpu", "threads": 1, "reproducible": True}
    trial = Deconvolution([profile], np.zeros(()), keywords, settings, None)
    whole, cut = trial.run(lines)[:, length:], trial.run(lines[:, length:])
    felt = np.flatnonzero((abs(cut - whole) > SEAM * whole.max(axis=1, keepdims=True)).any(axis=0))
    reach = int(felt.max(initial=0)) + len(profile)
    return min(reach, certain) if reach < length else certain


def _halos(task: Deconvolution, shape: Shape, axes: list[int], iterations: int) -> list[int]:
    """Only along those axes."""
    rank, psf = len(shape), task.filter().create(len(shape), ())
    drawn = _header.Array(ctypes.sizeof(_header.Array))
    _header.call(_header.library.conv_filter_draw, psf, drawn)
    weights = np.empty(drawn.extents[1:4][-rank:])
    drawn.data = weights.ctypes.data
    _header.call(_header.library.conv_filter_draw, psf, drawn)
    halos = [0] * rank
    for axis in axes:
        profile = weights.clip(0).sum(tuple(set(range(rank)) - {axis}))
        halos[axis] = _reach(profile, shape[axis], task, iterations)
    return halos


def _with_nans(block: Any, nodata: float | None) -> Any:
    is_valid = np.isfinite(block) if nodata is None else np.isfinite(block) & (block != nodata)
    return np.where(is_valid, block.astype("float64"), np.nan)


def _survey(volume: Any, nodata: float | None) -> Any:
    """The `whole` of conv_deconvolve_options, lazily."""
    step = next(
        step
        for step in itertools.count(1)
        if math.prod(-(-extent // step) for extent in volume.shape) <= _header.LATTICE_SAMPLES
    )
    samples = volume.map_blocks(_with_nans, nodata, dtype="float64")
    lattice = samples[tuple(slice((n - 1) % step // 2, None, step) for n in volume.shape)]
    lowest = da.where(da.isnan(samples), np.inf, samples).min()
    highest = da.where(da.isnan(samples), -np.inf, samples).max()
    return dask.delayed(_join)(lowest, highest, lattice)


def _join(*parts: Any) -> Any:
    return np.concatenate([on_host(part).ravel() for part in parts])


def _with_spread(part: Any, nodata: float | None) -> tuple[float, Any]:
    samples = _with_nans(part, nodata)
    samples = samples[~np.isnan(samples)]
    return float(abs(samples - samples.mean()).mean()) if samples.size else 0, part


def _wider(*parts: tuple[float, Any]) -> tuple[float, Any]:
    return max(parts, key=lambda part: part[0])


def _count(task: Deconvolution, whole: Any, part: tuple[float, Any]) -> int:
    return dataclasses.replace(task, whole=whole).count_iterations(part[1])


def _find_count(task: Deconvolution, volume: Any, whole: Any) -> Any:
    limit = MOST_SEARCHED_SAMPLES * volume.dtype.itemsize
    sizes = -1 if volume.nbytes <= limit else "auto"
    blocks = volume.rechunk(sizes, block_size_limit=limit).to_delayed().ravel()
    parts = [dask.delayed(_with_spread)(block, task.keywords.get("nodata")) for block in blocks]
    while len(parts) > 1:
        parts = [dask.delayed(_wider)(*parts[k : k + 2]) for k in range(0, len(parts), 2)]
    return dask.delayed(_count)(task, whole, parts[0])


def _share(task: Deconvolution, whole: Any, count: int, shape: Shape, halos: list[int]) -> Any:
    """The task of every block, and the halos that its count needs."""
    if not task.settings["iterations"]:
        needed = _halos(task, shape, [k for k, halo in enumerate(halos) if halo], count)
        halos = list(map(min, needed, halos))
    return dataclasses.replace(task, whole=whole).changed({}, iterations=count), halos


def _after(block: Any, _first_pass: Any) -> Any:
    """Dask fuses this with the reading of the block, which then is not held through that pass."""
    return block


def _run_block(block: Any, shared: Any, depths: list[int], block_info: Any) -> Any:
    """The block has a halo of those depths towards each neighbour."""
    task, halos = shared
    place, counts = block_info[None]["chunk-location"], block_info[None]["num-chunks"]
    used, kept = [], []
    for axis, length in enumerate(block_info[None]["chunk-shape"]):
        first, halo = (depths[axis], halos[axis]) if place[axis] else (0, 0)
        used.append(slice(first - halo, first + length + halos[axis]))
        kept.append(slice(halo, halo + length))
    threads = task.keywords.get("threads") or threads_per_block(math.prod(counts))
    return task.changed({"threads": threads}).run(block[tuple(used)])[tuple(kept)].copy()


def _deconvolve_volume(task: Deconvolution, volume: Any, known: dict[Any, list[int]]) -> Any:
    """`known` has the halos for the PSFs that were met so far."""
    dtype, iterations = task.result_type(volume.dtype), task.settings["iterations"]
    meta = da.utils.meta_from_array(volume, dtype=dtype)
    if (key := task.filter().key) not in known:
        cut = [axis for axis, count in enumerate(volume.numblocks) if count > 1]
        known[key] = _halos(task, volume.shape, cut, iterations or MOST_ITERATIONS)
    chunks = [
        (extent,) if 2 * halo >= extent else ensure_minimum_chunksize(max(halo, 1), own)
        for extent, halo, own in zip(volume.shape, known[key], volume.chunks, strict=True)
    ]
    if all(len(own) == 1 for own in chunks):
        return volume.rechunk(-1).map_blocks(task.run, meta=meta)
    halos = [halo if len(own) > 1 else 0 for halo, own in zip(known[key], chunks, strict=True)]
    whole = _survey(volume, task.keywords.get("nodata"))
    count = iterations or _find_count(task, volume, whole)
    shared = dask.delayed(_share)(task, whole, count, volume.shape, halos)
    shared = da.from_delayed(shared, (), meta=np.empty((), object))
    blocks = da.map_blocks(_after, volume, shared, meta=da.utils.meta_from_array(volume))
    overlapped = da.overlap.overlap(blocks.rechunk(tuple(chunks)), dict(enumerate(halos)), "none")
    return da.map_blocks(_run_block, overlapped, shared, halos, chunks=tuple(chunks), meta=meta)


def deconvolve_lazily(task: Deconvolution, array: Any, geometry: Geometry) -> Any:
    if 0 in geometry.shape:
        return da.empty(geometry.shape, dtype=task.result_type(array.dtype))
    array, order = da.broadcast_to(array, geometry.shape), geometry.others + geometry.axes
    arranged, known = array.transpose(order), dict[Any, list[int]]()
    volumes = [
        _deconvolve_volume(task.of_volume(geometry, index), arranged[index], known)
        for index in np.ndindex(arranged.shape[: len(geometry.others)])
    ]
    for extent in reversed(arranged.shape[: len(geometry.others)]):
        volumes = [da.stack(volumes[k : k + extent]) for k in range(0, len(volumes), extent)]
    return volumes[0].transpose(tuple(np.argsort(order))).rechunk(array.chunks)
