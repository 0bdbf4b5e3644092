"""The operations that `apply` has run lately, so that a loop plans only once."""

from typing import Any

from ._cache import Cache
from ._filters import BYTES_PER_WEIGHT, take_chain
from ._job import Operation, Setup

_operations: Cache[Operation] = Cache()
_setups: Cache[Setup] = Cache()


def operation_for(filter: Any, keywords: dict[str, Any]) -> Operation:
    chain = None if type(filter) is str else take_chain(filter)
    key = tuple([link.key for link in chain]) if chain else filter, *keywords.items()
    try:
        operation = _operations.find(key)
    except TypeError:
        return operation_for(filter, {name: _frozen(name, keywords[name]) for name in keywords})
    if operation:
        return operation
    chain = chain or take_chain(filter)
    setup_key = *[link.filter_shape for link in chain], key[1:]
    setup = _setups.find(setup_key) or _setups.add(setup_key, Setup(keywords))
    size = BYTES_PER_WEIGHT * sum([link.weight_count for link in chain])
    return _operations.add(key, Operation(chain, setup), size, setup.options.memory)


def as_tuples(value: Any) -> Any:
    """Lists and arrays become tuples, at any depth."""
    value = value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value
    return tuple(map(as_tuples, value)) if isinstance(value, list | tuple) else value


def _frozen(name: str, value: Any) -> Any:
    frozen = as_tuples(value)
    try:
        hash(frozen)
    except TypeError:
        raise TypeError(f"{name} cannot be {value!r}") from None
    return frozen
