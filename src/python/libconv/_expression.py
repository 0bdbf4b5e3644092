"""A formula's text, with what its names stand for."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _header
from ._filters import Filter, Learned, Shape, parse_spacing
from ._header import Handle, call, library


class Syntax(NamedTuple):
    roles: tuple[tuple[str, str], ...]  # each name that is left open, with one of _header.ROLES
    results: int
    rank: int
    is_mean: bool


@functools.lru_cache(256)
def read(text: str) -> Syntax:
    if not isinstance(text, str):
        raise TypeError(f"a formula is text, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError("the formula has a null character")
    info = _header.FormulaInfo()
    call(library.conv_formula_describe, text.encode(), info)
    names = info.names[: info.name_count]
    roles = tuple((each.name.decode(), _header.ROLES[each.role]) for each in names)
    return Syntax(roles, info.results, info.rank, info.is_mean)


class Expression(NamedTuple):
    text: str
    arrays: tuple[str, ...]  # the names of the inputs, in order
    weights: tuple[str, ...]  # and of the links
    numbers: tuple[tuple[str, float], ...]

    def without_mean(self) -> "Expression":
        return self._replace(text=re.sub(r"\bmean\s*\(", "(", self.text))

    def create_plan(
        self,
        context: Handle,
        links: Sequence[Filter],
        rank: int,
        bank_shape: Shape,
        spacing: str | None,
        options: _header.PlanOptions,
    ) -> Handle:
        bindings = [_header.Binding(name.encode()) for name in self.arrays]
        bindings += [_header.Binding(name.encode(), None, True, n) for name, n in self.numbers]
        filters = []
        for name, link in zip(self.weights, links, strict=True):
            if isinstance(link, Learned):
                sides = (*link.sides(rank)[::-1], 0, 0)[:3]
                bindings.append(_header.Binding(name.encode(), sides=sides))
            else:
                filters.append(link.create(rank, bank_shape))
                bindings.append(_header.Binding(name.encode(), filters[-1]))
        return Handle(
            library.conv_plan_create_formula,
            library.conv_plan_destroy,
            *(context, self.text.encode(), (_header.Binding * len(bindings))(*bindings)),
            *(len(bindings), parse_spacing(spacing), options),
            parent=context,
        )


def bind(
    text: str, roles: Sequence[tuple[str, str]], values: Mapping[str, Any]
) -> tuple[Expression, list[Any], list[Any]]:
    """Also returns the inputs and the links. torch.compile traces this."""
    arrays, links, numbers = {}, {}, {}
    for name, role in roles:
        if name not in values:
            given = ", ".join([repr(each) for each in values]) or "none"
            raise ValueError(f"the formula uses {name!r}, but the names given are {given}")
        value = values[name]
        if role == "weights":
            links[name] = value
        elif isinstance(value, (int, float, np.integer, np.floating)):
            numbers[name] = float(value)
        elif role == "value":
            arrays[name] = value
        elif getattr(value, "ndim", None) == 0 and not getattr(value, "requires_grad", False):
            numbers[name] = float(value)
        else:
            raise TypeError(f"{name!r} sizes a filter, so it must be a number, with no gradient")
    if not arrays:
        raise ValueError("the formula uses no array")
    expression = Expression(text, tuple(arrays), tuple(links), tuple(numbers.items()))
    return expression, list(arrays.values()), list(links.values())
