"""Filters made of one line of weights per axis, in as few calls of the library as will do."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._filters import Doubles, Terms
from .._header import MAX_TERMS
from ._arguments import empty, library_of
from ._dense import correlate_real
from ._real import call, fits, floats_between, placing, store


class Line(NamedTuple):
    axis: int
    weights: Doubles
    anchor: int
    border: str


# Its lines run in turn, each with its own border. With none it is the identity.
Term = Sequence[Line]


@functools.lru_cache(64)
def gaussian(sigma: float, order: int, radius: int) -> Doubles:
    """The nth derivative is Hermite's nth polynomial times the bell, mirrored for correlation."""
    steps = np.arange(-radius, radius + 1) * (1 / sigma)
    bell = np.exp(-0.5 * steps**2)
    hermite = np.polynomial.hermite_e.hermeval(steps, [0] * order + [1])
    weights: Doubles = hermite * bell / bell.sum() / sigma**order
    return weights


def _keeps_a_constant(term: Term) -> bool:
    """SciPy puts `cval` beside each line's input, and the library only beside the first one's."""
    return all(math.isclose(line.weights.sum(), 1, rel_tol=1e-13) for line in term[:-1])


def _in_one_call(
    array: Any, terms: Sequence[Term], cval: float, magnitude: bool = False
) -> tuple[Terms, dict[str, Any]] | None:
    """The filter and its keywords. Lines that share an axis have one length and anchor."""
    along = {line.axis: line for term in terms for line in term}
    borders = {line.border for term in terms for line in term}
    if len(borders) != 1 or len(terms) > MAX_TERMS:
        return None
    border, axes = borders.pop(), sorted(along)
    if not fits(array, [len(line.weights) for line in along.values()]):
        return None
    if border == "zero" and cval != 0 and not all(map(_keeps_a_constant, terms)):
        return None

    def weights(term: Term, axis: int) -> Doubles:
        for line in term:
            if line.axis == axis:
                return line.weights
        return np.eye(1, len(along[axis].weights), along[axis].anchor)[0]

    keywords = placing(axes, [along[axis].anchor for axis in axes], border, cval)
    keywords["abs"] = magnitude and len(terms) == 1
    lines = [[weights(term, axis) for axis in axes] for term in terms]
    return Terms(lines, magnitude and len(terms) > 1), keywords


def _run_term(array: Any, term: Term, cval: float, out: Any) -> Any:
    """Takes as many lines at a time as it can, through floats."""
    if not term:
        store(array, out)
    while term:
        count, whole = min(len(term), 3), None
        while count > 1 and not (whole := _in_one_call(array, [term[:count]], cval)):
            count -= 1
        target = out if count == len(term) else empty(array, floats_between(array, out))
        if whole:
            array = call(array, whole[0], target, **whole[1])
        else:
            axis, weights, anchor, border = term[0]
            array = correlate_real(array, weights, [axis], [anchor], border, cval, target)
        term = term[count:]
    return out


def _run_alone(array: Any, term: Term, cval: Any, floats: Any) -> Any:
    if array.dtype.kind != "c":
        return _run_term(array, term, float(cval), empty(array, floats))
    result = empty(array, np.promote_types(floats, np.complex64))
    _run_term(array.real, term, float(cval.real), result.real)
    _run_term(array.imag, term, float(cval.imag), result.imag)
    return result


def run(array: Any, terms: Sequence[Term], cval: Any, out: Any, magnitude: bool = False) -> Any:
    """Fills `out` with the sum of the terms, or with the root of the sum of their squares."""
    if array.size == 0:
        return out
    if "c" not in (array.dtype.kind, out.dtype.kind):
        if whole := _in_one_call(array, terms, float(cval), magnitude):
            return call(array, whole[0], out, **whole[1])
        if len(terms) == 1 and not magnitude:
            return _run_term(array, terms[0], float(cval), out)
    results = (_run_alone(array, term, cval, floats_between(array, out)) for term in terms)
    if magnitude:
        store(library_of(array).sqrt(sum(result * result for result in results)), out)
    else:
        store(sum(results), out)
    return out
