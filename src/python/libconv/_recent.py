"""The operations that have run lately, so that a loop plans only once."""

from collections.abc import Sequence
from typing import Any

from ._cache import Cache
from ._expression import Expression
from ._filters import BYTES_PER_WEIGHT, named
from ._large_weights import recall_link
from ._operation import Operation, Setup
from ._options import spacing_text

_operations: Cache[Operation] = Cache()
_setups: Cache[Setup] = Cache()


def operation_of(
    links: Sequence[Any], keywords: dict[str, Any], expression: Expression | None
) -> Operation:
    """The links are the filters of a chain, or else the weights that the expression names."""
    shared: tuple[Any, ...] = expression, *keywords.items()
    if len(links) == 1 and isinstance(links[0], str):
        key: Any = links[0], shared
    elif len(links) == 1:
        links = (recall_link(links[0]),)
        key = links[0].key, shared
    else:
        links = [link if isinstance(link, str) else recall_link(link) for link in links]
        key = *[link if isinstance(link, str) else link.key for link in links], shared
    try:
        operation = _operations.find(key)
    except TypeError:
        frozen = {name: _frozen(name, value) for name, value in keywords.items()}
        return operation_of(links, frozen, expression)
    if operation:
        return operation
    chain, setup_key, size = [], shared, 0
    for link in links:
        taken = (
            named(link, spacing_text(keywords.get("spacing"))) if isinstance(link, str) else link
        )
        chain.append(taken)
        setup_key += (type(taken), taken.filter_shape)
        size += BYTES_PER_WEIGHT * taken.weight_count
    setup = _setups.find(setup_key) or _setups.add(setup_key, Setup(chain, expression, keywords))
    return _operations.add(key, Operation(chain, setup), size, setup.options.memory)


def as_tuples(value: Any) -> Any:
    """Lists and arrays become tuples, at any depth."""
    value = value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value
    return tuple(map(as_tuples, value)) if isinstance(value, list | tuple) else value


def _frozen(name: str, value: Any) -> Any:
    frozen = spacing_text(value) if name == "spacing" else as_tuples(value)
    try:
        hash(frozen)
    except TypeError:
        raise TypeError(f"{name} cannot be {value!r}") from None
    return frozen
