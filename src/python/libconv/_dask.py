"""Dask's arrays: each block is filtered with a halo of its neighbours."""

from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize
from dask.system import CPU_COUNT

from ._api import filter_any
from ._filters import Filter
from ._geometry import Geometry, Reach
from ._job import Operation
from ._options import dtype_name, region_meets
from ._recent import operation_for
from ._strided import library_type

Chunks = tuple[int, ...]


def threads_per_block(blocks: int) -> int:
    """A worker runs a block on each of its threads, so only spare threads are shared out."""
    try:
        from distributed import get_worker

        share = get_worker().state.nthreads
    except (ImportError, ValueError):
        share = dask.config.get("num_workers", None) or CPU_COUNT
    return max(int(share) // blocks, 1)


class _Chunking:
    """How one filtered axis is cut into blocks, and which outputs each block keeps.

    At the array's ends the library supplies the border, except that a wrapping one comes from the
    far block. The mode "valid" is the middle of "same", which no block is too small for.
    """

    def __init__(self, chunks: Chunks, reach: Reach, mode: str, border: str, links: int) -> None:
        length, growth = sum(chunks), max(reach.growth, 0)
        self.depth = max(reach.before, reach.after, growth)
        # In a full chain, each filter wraps at a length of its own.
        if self.depth >= length or (mode == "full" and border == "wrap" and links > 1):
            chunks = (length,)
        self.chunks: Chunks = ensure_minimum_chunksize(min(self.depth, length) or 1, chunks)
        if len(self.chunks) == 1:
            self.depth = 0
        self.wraps = border == "wrap" and self.depth > 0
        self.out_chunks = (*self.chunks[:-1], self.chunks[-1] + growth)
        self.valid = slice(max(reach.origin, 0), max(reach.origin, 0) + length + reach.growth)

    def kept(self, index: int) -> slice:
        halo = self.depth if index > 0 or self.wraps else 0
        return slice(halo, halo + self.out_chunks[index])

    def start(self, index: int) -> int:
        """Where the block starts in the array, with its halo."""
        return sum(self.chunks[:index]) - int(self.kept(index).start)


def _filter_block(
    block: Any,
    chain: tuple[Filter, ...],
    keywords: dict[str, Any],
    chunkings: dict[int, _Chunking],
    blocks: int,
    block_id: tuple[int, ...],
) -> Any:
    keywords = {**keywords, "threads": keywords.get("threads") or threads_per_block(blocks)}
    filters: Any = chain
    if regions := keywords["region"]:
        y, x = list(chunkings)[-2:]
        left, top = chunkings[x].start(block_id[x]), chunkings[y].start(block_id[y])
        moved = [(region[0] - left, region[1] - top, *region[2:]) for region in regions]
        keywords["region"] = [r for r in moved if region_meets(r, block.shape[x], block.shape[y])]
        if not keywords["region"]:
            filters = "identity"
            shared = keywords.keys() & {"dtype", "nodata", "alpha", "threads"}
            keywords = {"axes": (y, x), **{name: keywords[name] for name in shared}}
    result = filter_any(operation_for(filters, keywords), block, None)
    kept = {axis: chunking.kept(block_id[axis]) for axis, chunking in chunkings.items()}
    return result[tuple(kept.get(axis, slice(None)) for axis in range(result.ndim))]


def _chunk_axes(operation: Operation, geometry: Geometry, array: Any) -> dict[int, _Chunking]:
    options, links = operation.options, len(operation.chain)
    return {
        axis: _Chunking(array.chunks[axis], reach, options.mode, options.border, links)
        for axis, reach in zip(geometry.axes, geometry.reaches, strict=True)
    }


def _join_blocks(
    array: Any, geometry: Geometry, axes: Sequence[int]
) -> tuple[Any, dict[int, Chunks]]:
    """Into one, along these axes and a bank's. Also returns the chunks of the result."""
    banked = zip(geometry.others, geometry.bank_shape, strict=True)
    whole = {*axes, *(axis for axis, members in banked if members > 1)}
    array = array[(None,) * (len(geometry.shape) - array.ndim)].rechunk(dict.fromkeys(whole, -1))
    return array, {**dict(enumerate(array.chunks)), **{k: (geometry.shape[k],) for k in whole}}


def map_volumes(function: Callable[[Any], Any], array: Any, geometry: Geometry, dtype: str) -> Any:
    """For work that needs the whole of each filtered axis."""
    array, chunks = _join_blocks(array, geometry, geometry.axes)
    meta = da.utils.meta_from_array(array, dtype=dtype)
    return array.map_blocks(function, chunks=tuple(chunks.values()), meta=meta)


def map_halos(
    function: Callable[[Any], Any], array: Any, depths: dict[int, int], dtype: Any
) -> Any:
    """For work that keeps the shape, and supplies the border. A depth past the axis joins it."""
    whole = [axis for axis, depth in depths.items() if depth >= array.shape[axis]]
    array = array.rechunk(dict.fromkeys(whole, -1))
    depths = {k: depths.get(k, 0) if count > 1 else 0 for k, count in enumerate(array.numblocks)}
    meta = da.utils.meta_from_array(array, dtype=dtype)
    return da.map_overlap(function, array, depth=depths, boundary="none", meta=meta)


def filter_array(operation: Operation, array: Any, out: Any) -> Any:
    options = operation.options
    assert out is None
    dtype = np.dtype(operation.result_type(array.dtype))
    library_type(dtype_name(array.dtype))
    geometry = operation.geometry(array.shape)
    if 0 in geometry.shape:
        return da.empty(geometry.shape, dtype=dtype)

    array, chunks = _join_blocks(array, geometry, geometry.others[-1:] if options.alpha else ())
    chunkings = _chunk_axes(operation, geometry, array)
    array = array.rechunk({axis: chunking.chunks for axis, chunking in chunkings.items()})
    chunks.update({axis: chunking.out_chunks for axis, chunking in chunkings.items()})

    mode = "same" if options.mode == "valid" else options.mode
    changes = {
        "axes": geometry.axes,
        "mode": mode,
        "dtype": dtype,
        "region": options.regions or None,
    }
    result = da.map_overlap(
        _filter_block,
        array,
        depth={axis: chunking.depth for axis, chunking in chunkings.items()},
        boundary={
            axis: "periodic" if chunking.wraps else "none" for axis, chunking in chunkings.items()
        },
        trim=False,
        chunks=tuple(chunks.values()),
        meta=da.utils.meta_from_array(array, dtype=dtype),
        chain=operation.chain,
        keywords={**operation.keywords, **changes},
        chunkings=chunkings,
        blocks=array.npartitions,
    )
    return result[tuple(chunkings[k].valid if k in chunkings else slice(None) for k in chunks)]
