"""The three ways to give a filter: as text, as weights, and as products of lines."""

import ctypes
import functools
import math
import sys
import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _header
from ._cache import Cache
from ._header import Handle, call, library
from ._libraries import find_mask

Shape = tuple[int, ...]
Doubles: TypeAlias = NDArray[np.float64]


def as_volume(sides: Shape) -> Shape:
    """The depth, height and width of something with up to three axes."""
    return (1,) * (3 - len(sides)) + sides


def _new_filter(create: Any, *arguments: object) -> Handle:
    return Handle(create, library.conv_filter_destroy, *arguments)


def _describe(filter: Handle) -> _header.FilterInfo:
    info = _header.FilterInfo()
    library.conv_filter_describe(filter, info)
    return info


@functools.lru_cache(64)
def parse_spacing(text: str | None) -> _header.Spacing | None:
    if text is None:
        return None
    spacing = _header.Spacing()
    call(library.conv_spacing_parse, text.encode(), spacing)
    return spacing


class Named:
    """A name or rows of weights, which the library reads."""

    def __init__(self, text: str, spacing: str | None) -> None:
        if "\0" in text:
            raise ValueError("the filter's text has a null character")
        self.text, self._spacing, data = text, spacing, text.encode()
        self.key = text
        arguments = data, len(data), False, parse_spacing(spacing), 0
        self._handle = _new_filter(library.conv_filter_from_text, *arguments)
        self._info = info = _describe(self._handle)
        if info.note:
            warnings.warn(f"{text}: {info.note.decode()}", stacklevel=2)
        self._sides = info.depth, info.height, info.width
        self.rank = 3 if info.depth > 1 else 2
        self.written_rank: int = info.rank  # 3 for gaussian:2,2,0
        self.weight_count = max(info.bytes // 8, info.width * info.height)
        self.results: int = info.results
        self.filter_shape = *self._sides, info.rank, info.results
        self.is_quadratic = text.lstrip().lower().startswith("structure")

    def __reduce__(self) -> tuple[Any, ...]:
        return Named, (self.text, self._spacing)

    def sides(self, rank: int) -> Shape:
        sides = self._sides[-rank:]
        if math.prod(sides) != math.prod(self._sides):
            raise ValueError(
                f"the filter {self.text!r} has {self.rank} axes, but there are {rank} to run it "
                "along; a sigma of 0 leaves an axis out, as in 'gaussian:2,0'"
            )
        return sides

    def bank_shape(self, _rank: int) -> Shape:
        return ()

    def create(self, _rank: int, _bank_shape: Shape) -> Handle:
        return self._handle

    def describe(self, _rank: int) -> _header.FilterInfo:
        return self._info


class WeightsShape:
    """The shape of an array of weights. The axes before the filtered ones make it a bank."""

    results, weight_count = 1, 0
    key: Any

    def __init__(self, shape: Shape) -> None:
        if not shape or 0 in shape:
            raise ValueError(f"weights of shape {shape} make no filter")
        self.filter_shape, self.rank, self.key = shape, len(shape), (type(self), shape)

    def sides(self, rank: int) -> Shape:
        if self.rank < rank:
            raise ValueError(f"the weights have {self.rank} axes, but `axes` names {rank}")
        return self.filter_shape[-rank:]

    def bank_shape(self, rank: int) -> Shape:
        return self.filter_shape[:-rank]

    def create(self, rank: int, _bank_shape: Shape) -> Handle:
        """A box of that size."""
        return Terms([[np.ones(side) for side in self.sides(rank)]]).create(rank, ())

    def describe(self, rank: int) -> _header.FilterInfo:
        rank = min(rank, self.rank)
        return _describe(self.create(rank, self.bank_shape(rank)))


class Learned(WeightsShape):
    """Weights that each run takes as an input."""


@functools.lru_cache(64)
def _describe_doubles(members: int, sides: Shape) -> _header.Array:
    doubles, extents = _header.TYPES.index("float64"), (members, *as_volume(sides), 1)
    return _header.Array(ctypes.sizeof(_header.Array), type=doubles, extents=extents)


class Weights(WeightsShape):
    """A copy of an array of weights."""

    def __init__(self, weights: NDArray[Any]) -> None:
        if weights.dtype.kind not in "biuf":
            raise TypeError(f"weights must be real numbers, not {weights.dtype}")
        super().__init__(weights.shape)
        self._data, self._dtype = weights.tobytes(), weights.dtype
        self.key, self.weight_count = (self.filter_shape, self._dtype, self._data), weights.size

    def values(self) -> NDArray[Any]:
        return np.ndarray(self.filter_shape, self._dtype, self._data)

    def create(self, rank: int, bank_shape: Shape) -> Handle:
        """A bank is broadcast to that shape, and flattened."""
        values, sides, members = self.values(), self.filter_shape[-rank:], 1
        if self.weight_count > math.prod(sides):
            values, members = np.broadcast_to(values, bank_shape + sides), math.prod(bank_shape)
        data = values.astype(np.float64, copy=False).tobytes()
        view = _header.Array.from_buffer_copy(_describe_doubles(members, sides))
        view.data = ctypes.c_void_p.from_buffer(ctypes.c_char_p(data)).value
        return _new_filter(library.conv_filter_from_array, view)


_ONE = np.ones(1)


class Terms:
    """A sum of terms, or their hypot. Each term has a line for every filtered axis."""

    results = 1

    def __init__(self, terms: Sequence[Sequence[Doubles]], magnitude: bool = False) -> None:
        self.filter_shape = tuple(map(len, terms[0]))
        self.rank, self.weight_count = len(self.filter_shape), math.prod(self.filter_shape[-2:])
        unused = [_ONE] * (3 - self.rank)
        lines = b"".join([line.tobytes() for term in terms for line in (*term[::-1], *unused)])
        self.key = *as_volume(self.filter_shape)[::-1], len(terms), lines, magnitude

    def sides(self, _rank: int) -> Shape:
        return self.filter_shape

    def bank_shape(self, _rank: int) -> Shape:
        return ()

    def describe(self, rank: int) -> _header.FilterInfo:
        return _describe(self.create(rank, ()))

    def create(self, _rank: int, _bank_shape: Shape) -> Handle:
        return _new_filter(library.conv_filter_from_terms, *self.key)


Filter = Named | WeightsShape | Terms

# What a plan may keep for each of a filter's `weight_count` weights: copies, and a padded spectrum.
BYTES_PER_WEIGHT = 64

_named: Cache[Named] = Cache()


def named(text: str, spacing: str | None = None) -> Named:
    if found := _named.find((text, spacing)):
        return found
    parsed = Named(text, spacing)
    return _named.add((text, spacing), parsed, parsed.describe(2).bytes)


def create_plan(context: Handle, filters: Sequence[Handle], options: _header.PlanOptions) -> Handle:
    # ctypes passes one pointer by reference, which is an array of one.
    listed = filters[0] if len(filters) == 1 else (ctypes.c_void_p * len(filters))(*filters)
    create, destroy = library.conv_plan_create_chain, library.conv_plan_destroy
    return Handle(create, destroy, context, listed, len(filters), options, parent=context)


def split_chain(given: Any) -> list[Any]:
    """A list of texts or arrays is a chain, and a list of numbers or of lists is weights."""
    if isinstance(given, (list, tuple)):
        for link in given:
            if isinstance(link, (str, Named, WeightsShape, Terms)) or getattr(link, "ndim", 0) > 0:
                return list(given)
    return [given]


def refuse_capture(weights: Any) -> None:
    is_cuda_tensor = getattr(weights, "is_cuda", False)
    if is_cuda_tensor and sys.modules["torch"].cuda.is_current_stream_capturing():
        raise RuntimeError(
            "with these options the host must read the weights, which it cannot do in a CUDA "
            "graph; make a Plan of them before the capture, and the graph keeps those values"
        )


def on_host(weights: Any) -> NDArray[Any]:
    if hasattr(weights, "detach"):
        refuse_capture(weights)
        weights = weights.detach().cpu()
        weights = weights if weights.is_complex() else weights.double()
    elif type(weights).__module__.startswith("cupy"):
        weights = weights.get()
    elif type(weights) is not np.ndarray and np.any(find_mask(weights)):
        raise ValueError("some weights are masked; fill them, with 0 for no tap")
    return np.asarray(weights)


def take_link(link: Any, spacing: str | None) -> Filter:
    if isinstance(link, str):
        return named(link, spacing)
    if type(link) is np.ndarray:
        return Weights(link)
    return link if isinstance(link, Filter) else Weights(on_host(link))


def take_chain(given: Any, spacing: str | None = None) -> tuple[Filter, ...]:
    return tuple([take_link(link, spacing) for link in split_chain(given)])
