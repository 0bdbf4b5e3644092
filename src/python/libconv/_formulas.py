"""`evaluate` and `Formula`, and the functions that are one formula each."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._api import copy_link, is_tensor, run_arguments
from ._expression import bind, read
from ._options import Options, dtype_name
from ._recent import as_tuples

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import Keywords

Length = float | str  # in samples, or text with a unit

SSIM_SIGMA = 1.5

# The last of three axes is more likely to hold channels than a volume's rows, if it is this short.
MOST_CHANNELS = 4

_WITH_UNIT = re.compile(r"[\d.]+(e[-+]?\d+)?[^\W\d_]+")


def evaluate(
    formula: str, values: Mapping[str, Any], *, out: Any = None, **options: Unpack[Keywords]
) -> Any:
    """Works out a formula such as "x / gaussian(x, 50)", with no whole array between its steps.

    `values` gives each name an array, a number or weights. The arrays broadcast together. Several
    results lie along a new last axis, and a mean lacks the filtered axes. The result is float32, or
    float64 if an array is as wide. The options are those of `apply`.
    """
    keywords: Any = options
    if not isinstance(values, Mapping):
        raise TypeError("give the formula's values by name, as in {'x': array}")
    for value in values.values():
        if is_tensor(value) and (value.ndim or value.requires_grad):
            import libconv._torch

            return libconv._torch.evaluate(formula, values, out, keywords)
    expression, arrays, links = bind(formula, read(formula).roles, values)
    return run_arguments(links, keywords, expression, arrays, out)


class Formula:
    """A formula with the options of `evaluate`, to call with its values from any number of threads.

    `values` are those that every call shares. Weights among them are copied, as by a `Plan`.
    """

    def __init__(
        self, formula: str, values: Mapping[str, Any] | None = None, **options: Unpack[Keywords]
    ) -> None:
        roles = dict(read(formula).roles)
        self._text = formula
        self._values = {
            name: copy_link(value) if roles.get(name) == "weights" else value
            for name, value in (values or {}).items()
        }
        self._keywords = {name: as_tuples(value) for name, value in options.items()}
        Options(self._keywords)

    def __call__(
        self, values: Mapping[str, Any] | None = None, /, *, out: Any = None, **named: Any
    ) -> Any:
        if values is not None and not isinstance(values, Mapping):
            raise TypeError("give the formula's values by name, as in plan(x=array)")
        return evaluate(
            self._text, {**self._values, **(values or {}), **named}, out=out, **self._keywords
        )


def _count_axes(array: Any, options: Keywords, least_depth: int = 1) -> int:
    """Without `axes`, an array is one picture, or one volume of at least that depth."""
    axes: Any = options.get("axes")
    shape = tuple(array.shape) if hasattr(array, "shape") else np.shape(array)
    has_channels = len(shape) == 3 and (shape[-1] <= MOST_CHANNELS or shape[0] < least_depth)
    if axes is None and (len(shape) > 3 or has_channels):
        raise ValueError(
            f"the array has the shape {shape}, so say which axes to filter: axes=(0, 1) for "
            "channels last, as in a photograph, or axes=(-2, -1) for a stack or a batch"
        )
    count = len(shape) if axes is None else 1 if isinstance(axes, (int, str)) else len(axes)
    if count not in (2, 3):
        raise ValueError(f"this needs 2 or 3 axes to filter, not {count}")
    return count


def _arguments(lengths: Length | Sequence[Length], count: int, values: dict[str, Any]) -> str:
    """One length serves every axis. Numbers are added to `values` under new names."""
    given: Any = lengths.tolist() if hasattr(lengths, "tolist") else lengths
    listed = list(given) if isinstance(given, (list, tuple)) else [given] * count
    if len(listed) != count:
        raise ValueError(f"give one length, or one for each of the {count} axes, not {lengths!r}")
    written = []
    for length in listed:
        if not isinstance(length, str):
            written.append(f"length{len(values)}")
            values[written[-1]] = float(length)
        elif _WITH_UNIT.fullmatch(length):
            written.append(length)
        else:
            raise ValueError(f"a length is a number, or text such as '0.3um', not {length!r}")
    return ", ".join(written)


def features(
    array: Any,
    sigmas: Length | Sequence[Length | Sequence[Length]],
    *,
    out: Any = None,
    **options: Unpack[Keywords],
) -> Any:
    """For each sigma: the blur, the gradient's magnitude and the Hessian's eigenvalues.

    They lie along a new last axis, and the largest eigenvalue comes first. A sigma is one length,
    or (x, y[, z]). The options are those of `apply`.
    """
    count, values = _count_axes(array, options), {"x": array}
    given: Any = sigmas.tolist() if hasattr(sigmas, "tolist") else sigmas
    listed = list(given) if isinstance(given, (list, tuple, range)) else [given]
    if not listed:
        raise ValueError("give at least one sigma")
    calls = [f"features(x, {_arguments(sigma, count, values)})" for sigma in listed]
    return evaluate(", ".join(calls), values, out=out, **options)


def _range_of(x: Any, y: Any) -> float:
    names = {dtype_name(getattr(array, "dtype", float)) for array in (x, y)}
    if len(names) > 1 or not (name := names.pop()).startswith(("int", "uint", "bool")):
        raise ValueError(
            "give `data_range`, the distance from black to white, unless both arrays have one "
            "type of integers"
        )
    return 1.0 if name == "bool" else float(np.iinfo(name).max - np.iinfo(name).min)


def _first_samples(x: Any, y: Any, options: Keywords) -> dict[str, Any]:
    """Of each item, as views; or nothing if there are no such views, or they may be missing."""
    may_be_missing = options.get("nodata") is not None or options.get("missing")
    if may_be_missing or not (_is_bare(x) and _is_bare(y)) or (rank := x.ndim) != y.ndim:
        return {}
    axes: Any = options.get("axes") or range(rank)
    index: list[Any] = [slice(None)] * rank
    for axis in axes:
        if not (isinstance(axis, int) and -rank <= axis < rank):
            return {}
        index[axis] = slice(1)
    return {"a": _detached(x)[tuple(index)], "b": _detached(y)[tuple(index)]}


def _detached(array: Any) -> Any:
    return array.detach() if getattr(array, "requires_grad", False) else array


def _is_bare(array: Any) -> bool:
    return is_tensor(array) or type(array) is np.ndarray or type(array).__module__ == "cupy"


def ssim(x: Any, y: Any, *, data_range: float | None = None, **options: Unpack[Keywords]) -> Any:
    """The mean structural similarity of each pair of pictures or volumes, with gradients.

    It is scikit-image's, with gaussian_weights=True and use_sample_covariance=False. `data_range`
    is the distance from black to white, by default that of the arrays' integer type.
    """
    span = _range_of(x, y) if data_range is None else float(data_range)
    if not 0 < span < float("inf"):
        raise ValueError(f"data_range must be above 0, not {data_range}")
    sigmas = f", {SSIM_SIGMA}" * _count_axes(x, options, MOST_CHANNELS + 1)
    # About a level that is near the samples, float32 holds the variances.
    levels = _first_samples(x, y, options)
    formula = f"mean({'ssim_about(x, y, a, b' if levels else 'ssim(x, y'}, span{sigmas}))"
    values = {"x": x, "y": y, "span": span, **levels}
    keywords: Any = {"mode": "valid", **options}
    return evaluate(formula, values, **keywords)


def lncc(x: Any, y: Any, size: Length | Sequence[Length], **options: Unpack[Keywords]) -> Any:
    """The mean of the squared correlation under a box, for each pair, with gradients.

    `size` is the box's side, or (x, y[, z]). Each term lies in 0..1, and is 0 where a box is flat.
    """
    values = {"x": x, "y": y}
    sides = _arguments(size, _count_axes(x, options), values)
    return evaluate(f"mean(lncc(x, y, {sides}))", values, **options)
