"""The three ways to give a filter: as text, as weights, and as products of lines."""

import ctypes
import functools
import math
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _header
from ._cache import Cache
from ._header import Handle, call, library
from ._libraries import find_mask

Shape = tuple[int, ...]
Doubles: TypeAlias = NDArray[np.float64]

# The axes of a conv_array, as indices of its extents and strides.
ITEM, Z, Y, X, CHANNEL = range(5)


class Placement(NamedTuple):
    """How a filter goes to the library."""

    slots: Shape  # Z, Y or X for each filtered axis
    bank_shape: Shape = ()  # what its leading axes are broadcast to
    members: range = range(1)  # of that bank, flattened


def _new_filter(create: Any, *arguments: object) -> Handle:
    return Handle(create, library.conv_filter_destroy, *arguments)


def _describe(filter: Handle) -> _header.FilterInfo:
    info = _header.FilterInfo()
    library.conv_filter_describe(filter, info)
    return info


class Named:
    """A name or rows of weights, which the library reads. Its axes cannot be exchanged."""

    def __init__(self, text: str) -> None:
        if "\0" in text:
            raise ValueError("the filter's text has a null character")
        self.key = self.outline = self.text = text
        self._handle = _new_filter(library.conv_filter_parse, text.encode())
        self._extents = tuple(self._draw(None).extents)
        self._info = _describe(self._handle)
        if self._info.note:
            warnings.warn(f"{text}: {self._info.note.decode()}", stacklevel=2)
        self.rank = 3 if self._extents[Z] > 1 else 2
        self.written_rank: int = self._info.rank  # 3 for gaussian:2,2,0
        self.count = max(self._info.bytes // 8, self._info.width * self._info.height)
        self.term_count = self._extents[CHANNEL]  # over 1 for a magnitude

    def __reduce__(self) -> tuple[Any, ...]:
        return Named, (self.text,)

    def _draw(self, address: int | None) -> _header.Array:
        view = _header.Array(ctypes.sizeof(_header.Array), address)
        call(library.conv_filter_draw, self._handle, view)
        return view

    def draw_terms(self, rank: int) -> Doubles:
        """The weights of each term of a magnitude."""
        weights = np.empty((*self.sides(rank), self.term_count))
        self._draw(weights.ctypes.data)
        return np.moveaxis(weights, -1, 0)

    def sides(self, rank: int) -> Shape:
        sides = self._extents[CHANNEL - rank : CHANNEL]
        if math.prod(sides) != math.prod(self._extents[Z:CHANNEL]):
            raise ValueError(
                f"the filter {self.text!r} has {self.rank} axes, but there are {rank} to run it "
                "along; a sigma of 0 leaves an axis out, as in 'gaussian:2,0'"
            )
        return sides

    def bank_shape(self, _rank: int) -> Shape:
        return ()

    def create(self, _placement: Placement) -> Handle:
        return self._handle

    def describe(self, _rank: int) -> _header.FilterInfo:
        return self._info


class Outline:
    """The shape of an array of weights. The axes before the filtered ones make it a bank."""

    term_count = 1

    def __init__(self, shape: Shape) -> None:
        if not shape or 0 in shape:
            raise ValueError(f"weights of shape {shape} make no filter")
        self.outline, self.rank = shape, len(shape)

    def sides(self, rank: int) -> Shape:
        if self.rank < rank:
            raise ValueError(f"the weights have {self.rank} axes, but `axes` names {rank}")
        return self.outline[-rank:]

    def bank_shape(self, rank: int) -> Shape:
        return self.outline[:-rank]


@functools.lru_cache(64)
def _packed_weights(slots: Shape, shape: Shape) -> _header.Array:
    """Describes doubles in C order, with a leading axis for the members of a bank."""
    view = _header.Array(ctypes.sizeof(_header.Array), extents=(1,) * 5, strides=(8,) * 5)
    view.type = _header.TYPES.index("float64")
    for axis, slot in enumerate((ITEM, *slots)):
        view.extents[slot], view.strides[slot] = shape[axis], 8 * math.prod(shape[axis + 1 :])
    return view


class Weights(Outline):
    """A copy of an array of weights."""

    def __init__(self, weights: NDArray[Any]) -> None:
        if weights.dtype.kind not in "biuf":
            raise TypeError(f"weights must be real numbers, not {weights.dtype}")
        super().__init__(weights.shape)
        self._data = weights.astype(np.float64, copy=False).tobytes()
        self.key, self.count = (self.outline, self._data), weights.size

    def describe(self, rank: int) -> _header.FilterInfo:
        rank = min(rank, self.rank)
        bank = self.bank_shape(rank)
        return _describe(self.create(Placement((Z, Y, X)[-rank:], bank, range(math.prod(bank)))))

    def create(self, placement: Placement) -> Handle:
        slots, bank_shape, members = placement
        data, sides, count = self._data, self.outline[-len(slots) :], 1
        if len(data) > 8 * math.prod(sides):
            bank = np.broadcast_to(np.frombuffer(data).reshape(self.outline), bank_shape + sides)
            bank = bank.reshape(-1, *sides)[members.start : members.stop : members.step]
            data, count = bank.tobytes(), len(bank)
        view = _header.Array.from_buffer_copy(_packed_weights(slots, (count, *sides)))
        view.data = ctypes.c_void_p.from_buffer(ctypes.c_char_p(data)).value
        return _new_filter(library.conv_filter_from_array, view)


class Terms:
    """A sum of terms, or their hypot. Each term has a line for every filtered axis."""

    def __init__(self, terms: Sequence[Sequence[Doubles]], magnitude: bool = False) -> None:
        self._lines = tuple(tuple(line.tobytes() for line in term) for term in terms)
        self._sides = tuple(len(line) for line in terms[0])
        self.outline = self._sides
        self._magnitude = magnitude
        self.key = self._lines, magnitude
        self.rank, self.count = len(self._sides), math.prod(self._sides[-2:])

    def describe(self, _rank: int) -> _header.FilterInfo:
        return _describe(self.create(Placement((Z, Y, X)[-self.rank :])))

    def sides(self, _rank: int) -> Shape:
        return self._sides

    def bank_shape(self, _rank: int) -> Shape:
        return ()

    def create(self, placement: Placement) -> Handle:
        one = np.ones(1).tobytes()
        placed = [dict(zip(placement.slots, term, strict=True)) for term in self._lines]
        lines = [term.get(slot, one) for term in placed for slot in (X, Y, Z)]
        sides = [len(line) // len(one) for line in lines[:3]]
        create = library.conv_filter_from_terms
        return _new_filter(create, *sides, len(placed), b"".join(lines), self._magnitude)


Filter = Named | Weights | Terms

# What a plan may keep for each of a filter's `count` weights: copies, and a padded spectrum.
BYTES_PER_WEIGHT = 64

_named: Cache[Named] = Cache()


def named(text: str) -> Named:
    if found := _named.find(text):
        return found
    parsed = Named(text)
    return _named.add(text, parsed, parsed.describe(2).bytes)


def split_chain(given: Any) -> list[Any]:
    """A list of texts or arrays is a chain, and a list of numbers or of lists is weights."""
    if isinstance(given, (list, tuple)):
        for link in given:
            if isinstance(link, (str, Named, Weights, Terms)) or getattr(link, "ndim", 0) > 0:
                return list(given)
    return [given]


def on_host(weights: Any) -> NDArray[Any]:
    if hasattr(weights, "detach"):
        if weights.is_cuda and sys.modules["torch"].cuda.is_current_stream_capturing():
            raise RuntimeError(
                "a CUDA graph cannot read weights that lie on the GPU; make a Plan of them before "
                "the capture, and the graph keeps those values"
            )
        weights = weights.detach().cpu()
        weights = weights if weights.is_complex() else weights.double()
    elif type(weights).__module__.startswith("cupy"):
        weights = weights.get()
    elif type(weights) is not np.ndarray and np.any(find_mask(weights)):
        raise ValueError("some weights are masked; fill them, with 0 for no tap")
    return np.asarray(weights)


def _take(link: Any) -> Filter:
    if isinstance(link, str):
        return named(link)
    return link if isinstance(link, Filter) else Weights(on_host(link))


def take_chain(given: Any) -> tuple[Filter, ...]:
    if type(given) is np.ndarray:
        return (Weights(given),)
    return tuple(map(_take, split_chain(given)))
