"""The operations that `apply` has run lately, so that a loop plans only once."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, Generic, TypeVar

from ._filters import take_chain
from ._job import Operation, Setup

MOST_KEPT = 64

Kept = TypeVar("Kept")


class _Recent(Generic[Kept]):
    """It has no lock, which a fork could leave held. Each single step is atomic."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, Kept] = OrderedDict()

    def find(self, key: Hashable) -> Kept | None:
        if (found := self._kept.pop(key, None)) is not None:
            self._kept[key] = found
        return found

    def add(self, key: Hashable, value: Kept) -> Kept:
        self._kept[key] = value
        if len(self._kept) > MOST_KEPT:
            self._kept.popitem(last=False)
        return value


_operations: _Recent[Operation] = _Recent()
_setups: _Recent[Setup] = _Recent()


def operation_for(filter: Any, keywords: dict[str, Any]) -> Operation:
    chain = None if type(filter) is str else take_chain(filter)
    key = tuple([link.key for link in chain]) if chain else filter, *keywords.items()
    try:
        hash(key)
    except TypeError:
        return operation_for(filter, {name: _frozen(name, keywords[name]) for name in keywords})
    if operation := _operations.find(key):
        return operation
    chain = chain or take_chain(filter)
    outline = *[link.outline for link in chain], key[1:]
    setup = _setups.find(outline) or _setups.add(outline, Setup(chain, keywords))
    return _operations.add(key, Operation(chain, setup))


def _frozen(name: str, value: Any) -> Hashable:
    value = value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value
    frozen = tuple(value) if isinstance(value, list) else value
    try:
        hash(frozen)
    except TypeError:
        raise TypeError(f"{name} cannot be {value!r}") from None
    return frozen
