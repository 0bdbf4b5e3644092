"""The operations that `apply` has run lately, so that a loop plans only once."""

import contextlib
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

from ._filters import chain_key, take_chain
from ._job import Operation

MOST_OPERATIONS = 32

# It has no lock, which a fork could leave held. Each single step is atomic.
_operations: OrderedDict[Hashable, Operation] = OrderedDict()


def operation_for(filter: Any, keywords: dict[str, Any]) -> Operation:
    chain = None if type(filter) is str else take_chain(filter)
    key = chain_key(chain) if chain else filter, *keywords.items()
    try:
        _operations.move_to_end(key)
        return _operations[key]
    except KeyError:
        pass
    except TypeError:
        return operation_for(filter, {name: _frozen(name, keywords[name]) for name in keywords})
    operation = _operations[key] = Operation(chain or take_chain(filter), keywords)
    if len(_operations) > MOST_OPERATIONS:
        with contextlib.suppress(KeyError):
            _operations.popitem(last=False)
    return operation


def _frozen(name: str, value: Any) -> Hashable:
    value = value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value
    frozen = tuple(value) if isinstance(value, list) else value
    try:
        hash(frozen)
    except TypeError:
        raise TypeError(f"{name} cannot be {value!r}") from None
    return frozen
