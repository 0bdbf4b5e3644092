"""The three ways to give a filter: as text, as weights, and as products of lines."""

import ctypes
import functools
import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _header
from ._header import Handle, call, library

Shape = tuple[int, ...]
Doubles = NDArray[np.float64]

# The axes of a conv_array, as indices of its extents and strides.
ITEM, Z, Y, X, CHANNEL = range(5)


class Placement(NamedTuple):
    """How a filter goes to the library."""

    slots: Shape  # Z, Y or X for each filtered axis
    bank_shape: Shape = ()  # what its leading axes are broadcast to
    members: range = range(1)  # of that bank, flattened


def _new_filter(create: Any, *arguments: object) -> Handle:
    return Handle(create, library.conv_filter_destroy, *arguments)


class Named:
    """A name or rows of weights, which the library reads. Its axes cannot be exchanged."""

    def __init__(self, text: str):
        if "\0" in text:
            raise ValueError("the filter's text has a null character")
        self.key = self.text = text
        self._handle = _new_filter(library.conv_filter_parse, text.encode())
        self._extents = tuple(self._draw(None).extents)
        self.rank = 3 if self._extents[Z] > 1 else 2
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


class Weights:
    """A copy of an array of weights. The axes before the filtered ones make it a bank."""

    def __init__(self, weights: NDArray[Any]):
        if weights.dtype.kind not in "biuf":
            raise TypeError(f"weights must be real numbers, not {weights.dtype}")
        self._data = weights.astype(np.float64, copy=False).tobytes()
        self._shape: Shape = weights.shape
        self.key = self._shape, self._data
        self.rank = weights.ndim
        if not self._data or not self.rank:
            raise ValueError(f"weights of shape {self._shape} make no filter")

    def sides(self, rank: int) -> Shape:
        if self.rank < rank:
            raise ValueError(f"the weights have {self.rank} axes, but `axes` names {rank}")
        return self._shape[-rank:]

    def bank_shape(self, rank: int) -> Shape:
        return self._shape[:-rank]

    def create(self, placement: Placement) -> Handle:
        slots, bank_shape, members = placement
        sides = self.sides(len(slots))
        bank = np.frombuffer(self._data).reshape(self._shape)
        if bank.size > math.prod(sides):
            bank = np.broadcast_to(bank, bank_shape + sides).reshape(-1, *sides)
            bank = bank[members.start : members.stop : members.step]
        else:
            bank = bank.reshape(1, *sides)
        view = _header.Array(ctypes.sizeof(_header.Array), bank.ctypes.data, extents=(1,) * 5)
        view.type = _header.TYPES.index("float64")
        for slot, extent, stride in zip((ITEM, *slots), bank.shape, bank.strides, strict=True):
            view.extents[slot], view.strides[slot] = extent, stride
        view.strides[CHANNEL] = bank.itemsize
        return _new_filter(library.conv_filter_from_array, view)


class Terms:
    """A sum of terms, or their hypot. Each term has a line for every filtered axis."""

    def __init__(self, terms: Sequence[Sequence[Doubles]], magnitude: bool = False):
        self._lines = tuple(tuple(line.tobytes() for line in term) for term in terms)
        self._sides = tuple(len(line) for line in terms[0])
        self._magnitude = magnitude
        self.key = self._lines, magnitude
        self.rank = len(self._sides)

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
named = functools.lru_cache(64)(Named)


def split_chain(given: Any) -> list[Any]:
    """A list of texts or arrays is a chain, and a list of numbers or of lists is weights."""
    if isinstance(given, list | tuple):
        for link in given:
            if isinstance(link, str | Filter) or getattr(link, "ndim", 0) > 0:
                return list(given)
    return [given]


def on_host(weights: Any) -> NDArray[Any]:
    if hasattr(weights, "detach"):
        weights = weights.detach().cpu()
        weights = weights if weights.is_complex() else weights.double()
    elif type(weights).__module__.startswith("cupy"):
        weights = weights.get()
    return np.asarray(weights)


def _take(link: Any) -> Filter:
    if isinstance(link, str):
        return named(link)
    return link if isinstance(link, Filter) else Weights(on_host(link))


def take_chain(given: Any) -> tuple[Filter, ...]:
    return tuple(map(_take, split_chain(given)))


def chain_key(chain: Sequence[Filter]) -> Hashable:
    return tuple(link.key for link in chain)
