"""Dask's arrays: each block is filtered with a halo of its neighbours."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap
from dask.system import CPU_COUNT

from ._api import run_operation
from ._expression import Expression
from ._filters import Filter
from ._geometry import Geometry, Reach
from ._libraries import is_lazy
from ._operation import Operation
from ._options import dtype_name, region_meets
from ._recent import operation_of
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
    far block. Blocks and their halos start on whole steps.
    """

    def __init__(self, chunks: Chunks, reach: Reach, step: int, operation: Operation) -> None:
        mode, wraps = operation.options.mode, operation.options.border == "wrap"
        length, depth = sum(chunks), max(reach.before, reach.after, abs(reach.growth))
        depth += -depth % step
        # A block needs more than its halo to mirror, or to leave a valid result.
        least = depth // step + 1
        # In a full chain, each filter wraps at a length of its own.
        if length < least * step or (mode == "full" and wraps and len(operation.chain) > 1):
            ends = [length]
        else:
            steps = np.diff(np.unique([0, *np.cumsum(chunks) // step])).tolist()
            ends = [*np.cumsum(ensure_minimum_chunksize(least, steps))[:-1] * step, length]
        depth *= len(ends) > 1
        self.chunks: Chunks = tuple(np.diff([0, *ends]).tolist())
        self.wraps = wraps and depth > 0 and mode != "valid"
        self.depth = (0, depth) if mode == "valid" else depth
        self._before, self._step = 0 if mode == "valid" else depth, step
        lengths = *self.chunks[:-1], self.chunks[-1] + reach.growth
        self.out_chunks = tuple(-(-each // step) for each in lengths)

    def _halo(self, index: int) -> int:
        return self._before if index > 0 or self.wraps else 0

    def kept(self, index: int) -> slice:
        first = self._halo(index) // self._step
        return slice(first, first + self.out_chunks[index])

    def start(self, index: int) -> int:
        """Where the block starts in the array, with its halo."""
        return sum(self.chunks[:index]) - self._halo(index)


def _filter_blocks(
    *blocks: Any,
    chain: Sequence[Filter],
    expression: Expression | None,
    keywords: dict[str, Any],
    chunkings: dict[int, _Chunking],
    count: int,
    block_id: tuple[int, ...],
) -> Any:
    keywords = {**keywords, "threads": keywords.get("threads") or threads_per_block(count)}
    filters: Any = chain
    if regions := keywords["region"]:
        y, x = list(chunkings)[-2:]
        left, top = chunkings[x].start(block_id[x]), chunkings[y].start(block_id[y])
        moved = [(region[0] - left, region[1] - top, *region[2:]) for region in regions]
        width, height = blocks[0].shape[x], blocks[0].shape[y]
        keywords["region"] = [region for region in moved if region_meets(region, width, height)]
        if not keywords["region"]:
            filters, expression, blocks = ["identity"], None, blocks[:1]
            shared = keywords.keys() & {"dtype", "nodata", "alpha", "threads"}
            keywords = {"axes": (y, x), **{name: keywords[name] for name in shared}}
    result = run_operation(operation_of(filters, keywords, expression), blocks, None)
    kept = {axis: chunking.kept(block_id[axis]) for axis, chunking in chunkings.items()}
    return result[tuple(kept.get(axis, slice(None)) for axis in range(result.ndim))]


def _join_blocks(
    array: Any, geometry: Geometry, axes: Sequence[int]
) -> tuple[Any, dict[int, Chunks]]:
    """Into one, along these axes and a bank's. Also returns the chunks of the result."""
    banked = zip(geometry.others, geometry.bank_shape, strict=True)
    whole = {*axes, *(axis for axis, members in banked if members > 1)}
    array = array[(None,) * (len(geometry.shape) - array.ndim)].rechunk(dict.fromkeys(whole, -1))
    return array, {**dict(enumerate(array.chunks)), **{k: (geometry.shape[k],) for k in whole}}


def map_halos(
    function: Callable[[Any], Any], array: Any, depths: dict[int, int], dtype: Any
) -> Any:
    """For work that keeps the shape, and supplies the border. A depth past the axis joins it."""
    whole = [axis for axis, depth in depths.items() if depth >= array.shape[axis]]
    array = array.rechunk(dict.fromkeys(whole, -1))
    depths = {k: depths.get(k, 0) if count > 1 else 0 for k, count in enumerate(array.numblocks)}
    meta = da.utils.meta_from_array(array, dtype=dtype)
    return da.map_overlap(function, array, depth=depths, boundary="none", meta=meta)


def _with_halos(array: Any, chunks: Sequence[Chunks], chunkings: dict[int, _Chunking]) -> Any:
    """An array that is broadcast along an axis stays one long there."""
    array = array[(None,) * (len(chunks) - array.ndim)]
    is_whole = [sum(each) == extent for each, extent in zip(chunks, array.shape, strict=True)]
    array = array.rechunk({axis: chunks[axis] for axis in range(array.ndim) if is_whole[axis]})
    cut = {axis: chunking for axis, chunking in chunkings.items() if is_whole[axis]}
    depths = {axis: chunking.depth for axis, chunking in cut.items()}
    borders = {axis: "periodic" if chunking.wraps else "none" for axis, chunking in cut.items()}
    return overlap(array, depths, borders, allow_rechunk=False)


def filter_arrays(operation: Operation, arrays: Sequence[Any], out: Any) -> Any:
    options = operation.options
    assert out is None
    dtype = np.dtype(operation.result_type(*[array.dtype for array in arrays]))
    if operation.gives_mean:
        return operation.average(
            da, lambda terms: filter_arrays(terms, arrays, None), arrays, dtype=np.float64
        ).astype(dtype)
    for array in arrays:
        library_type(dtype_name(array.dtype))
    geometry, (role,) = operation.geometry(*[array.shape for array in arrays]), operation.targets
    if 0 in geometry.shape:
        return da.empty(geometry.shape_of(role), dtype=dtype)

    largest = max(filter(is_lazy, arrays), key=lambda array: array.size)
    whole = da.broadcast_to(largest, geometry.in_shape)
    whole, out_chunks = _join_blocks(whole, geometry, geometry.others[-1:] if options.alpha else ())
    chunks, chunkings = list(whole.chunks), {}
    for axis, reach, step in zip(geometry.axes, geometry.reaches, geometry.steps, strict=True):
        chunkings[axis] = chunking = _Chunking(chunks[axis], reach, step, operation)
        chunks[axis], out_chunks[axis] = chunking.chunks, chunking.out_chunks
    stack = [(role.stack,)] * bool(role.stack)
    changes = {"axes": geometry.axes, "dtype": dtype, "region": options.regions or None}
    return da.map_blocks(
        _filter_blocks,
        *[_with_halos(da.asarray(array), chunks, chunkings) for array in arrays],
        chunks=(*out_chunks.values(), *stack),
        new_axis=[len(chunks)] if stack else None,
        meta=da.utils.meta_from_array(largest, len(chunks) + len(stack), dtype),
        chain=operation.chain,
        expression=operation.expression,
        keywords={**operation.keywords, **changes},
        chunkings=chunkings,
        count=math.prod(map(len, chunks)),
    )
