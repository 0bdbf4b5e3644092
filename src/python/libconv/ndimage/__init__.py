"""The linear filters of scipy.ndimage, with its parameters, for NumPy's and CuPy's arrays.

Integer results are rounded once and clamped, where SciPy truncates after each axis and wraps.
"""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._filters import on_host
from . import _arguments as arguments
from . import _lines as lines
from ._dense import correlate_any
from ._lines import Line

__all__ = [
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "gaussian_filter",
    "gaussian_filter1d",
    "gaussian_gradient_magnitude",
    "gaussian_laplace",
    "laplace",
    "prewitt",
    "sobel",
    "uniform_filter",
    "uniform_filter1d",
]

Axes = int | Sequence[int] | None
Integers = int | Sequence[int]
Modes = str | Sequence[str]
Sigmas = float | Sequence[float]


def _along_axes(
    input: Any, weights: Any, output: Any, mode: str, cval: Any, origin: Any, axes: Axes, flip: bool
) -> Any:
    array, weights = arguments.array(input), on_host(weights)
    arguments.check_cval(cval, array, weights)
    axes = arguments.axes(axes, array.ndim)
    if weights.ndim != len(axes) or weights.size == 0:
        rank = sum(side > 0 for side in weights.shape)
        raise RuntimeError(f"weights.ndim ({rank}) must match len(axes) ({len(axes)})")
    origins = arguments.one_each(origin, len(axes))
    # In SciPy the weights' axes are in the array's order, and so are origins for all of its axes.
    if len(axes) < array.ndim:
        origins = [at for _, at in sorted(zip(axes, origins, strict=True))]
    anchors = list(map(arguments.anchor, weights.shape, origins))
    if flip:
        anchors = [side - 1 - at for side, at in zip(weights.shape, anchors, strict=True)]
    weights = np.flip(weights) if flip else weights.conj() if np.iscomplexobj(weights) else weights
    out = arguments.output(output, array, weights)
    correlate_any(array, weights, sorted(axes), anchors, arguments.border(mode), cval, out)
    return out


def _along_axis(
    input: Any, weights: Any, axis: int, output: Any, mode: str, cval: Any, origin: int, flip: bool
) -> Any:
    array, weights = arguments.array(input), on_host(weights)
    arguments.check_cval(cval, array, weights)
    if weights.ndim != 1 or weights.size == 0:
        raise RuntimeError("no filter weights given")
    axis = arguments.axis(axis, array.ndim)
    return _along_axes(array, weights, output, mode, cval, [origin], axis, flip)


def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Any:
    """Correlates with weights of any number of axes. Complex ones are conjugated."""
    return _along_axes(input, weights, output, mode, cval, origin, axes, flip=False)


def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Any:
    """Convolves with weights of any number of axes."""
    return _along_axes(input, weights, output, mode, cval, origin, axes, flip=True)


def correlate1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Any:
    """Correlates along one axis. Complex weights are conjugated."""
    return _along_axis(input, weights, axis, output, mode, cval, origin, flip=False)


def convolve1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Any:
    """Convolves along one axis."""
    return _along_axis(input, weights, axis, output, mode, cval, origin, flip=True)


def _bell(axis: int, sigma: Any, order: int, mode: str, radius: Any, truncate: float) -> Line:
    radius = int(truncate * float(sigma) + 0.5) if radius is None else radius
    if not isinstance(radius, numbers.Integral) or radius < 0:
        raise ValueError("Radius must be a nonnegative integer.")
    if order < 0:
        raise ValueError("order must be non-negative")
    weights = lines.gaussian(float(sigma), order, int(radius))
    return Line(axis, weights, int(radius), arguments.border(mode))


def _bells(
    axes: Sequence[int], sigma: Any, order: Any, mode: Any, truncate: float = 4, radius: Any = None
) -> list[Line]:
    columns = [arguments.one_each(given, len(axes)) for given in (sigma, order, mode, radius)]
    return [
        _bell(axis, sigma, order, mode, radius, truncate)
        for axis, sigma, order, mode, radius in zip(axes, *columns, strict=True)
        if sigma > 1e-15
    ]


def gaussian_filter1d(
    input: Any,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Any:
    """Blurs along one axis with a Gaussian, or its derivative of that order."""
    array = arguments.array(input)
    line = _bell(arguments.axis(axis, array.ndim), sigma, order, mode, radius, truncate)
    return lines.run(array, [[line]], cval, arguments.output(output, array))


def gaussian_filter(
    input: Any,
    sigma: Sigmas,
    order: Integers = 0,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | Sequence[int | None] | None = None,
    axes: Axes = None,
) -> Any:
    """Blurs with a Gaussian, or its derivatives of those orders."""
    array = arguments.array(input)
    term = _bells(arguments.axes(axes, array.ndim), sigma, order, mode, truncate, radius)
    return lines.run(array, [term], cval, arguments.output(output, array, promotes=False))


def _box(axis: int, size: int, origin: int, mode: str) -> Line:
    anchor = arguments.anchor(size, origin, "invalid origin")
    return Line(axis, np.full(size, 1 / size), anchor, arguments.border(mode))


def uniform_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Any:
    """The mean of `size` samples along one axis."""
    array = arguments.array(input)
    axis = arguments.axis(axis, array.ndim)
    if size < 1:
        raise RuntimeError("incorrect filter size")
    line = _box(axis, size, origin, mode)
    return lines.run(array, [[line]], cval, arguments.output(output, array))


def uniform_filter(
    input: Any,
    size: Integers = 3,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    origin: Integers = 0,
    *,
    axes: Axes = None,
) -> Any:
    """The mean of a box."""
    array = arguments.array(input)
    axes = arguments.axes(axes, array.ndim)
    columns = [arguments.one_each(given, len(axes)) for given in (size, origin, mode)]
    term = [
        _box(axis, int(size), origin, mode)
        for axis, size, origin, mode in zip(axes, *columns, strict=True)
        if size > 1
    ]
    return lines.run(array, [term], cval, arguments.output(output, array))


def _three_taps(axis: int, weights: Sequence[float], mode: str) -> Line:
    return Line(axis, np.array(weights, np.float64), 1, arguments.border(mode))


def _edges(
    input: Any, axis: int, output: Any, mode: Modes, cval: complex, across: Sequence[float]
) -> Any:
    array = arguments.array(input)
    axis, modes = arguments.axis(axis, array.ndim), arguments.one_each(mode, array.ndim)
    term = [_three_taps(axis, [-1, 0, 1], modes[axis])]
    term += [_three_taps(k, across, modes[k]) for k in range(array.ndim) if k != axis]
    return lines.run(array, [term], cval, arguments.output(output, array, promotes=False))


def sobel(
    input: Any, axis: int = -1, output: Any = None, mode: Modes = "reflect", cval: complex = 0.0
) -> Any:
    """The difference along one axis, weighted 1, 2, 1 along every other."""
    return _edges(input, axis, output, mode, cval, [1, 2, 1])


def prewitt(
    input: Any, axis: int = -1, output: Any = None, mode: Modes = "reflect", cval: complex = 0.0
) -> Any:
    """The difference along one axis, weighted 1, 1, 1 along every other."""
    return _edges(input, axis, output, mode, cval, [1, 1, 1])


def laplace(
    input: Any,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Axes = None,
) -> Any:
    """The sum of the second differences."""
    array = arguments.array(input)
    axes = arguments.axes(axes, array.ndim)
    modes = arguments.one_each(mode, len(axes))
    terms = [[_three_taps(axis, [1, -2, 1], modes[k])] for k, axis in enumerate(axes)]
    return lines.run(array, terms or [[]], cval, arguments.output(output, array, promotes=False))


def _derivatives(
    ndim: int, axes: Sequence[int], sigma: Any, order: int, mode: Modes, options: dict[str, Any]
) -> list[list[Line]]:
    """As in SciPy, the mode of an axis holds on every side for the derivative along that axis."""
    modes = arguments.one_each(mode, len(axes))
    terms = [
        _bells(range(ndim), sigma, [order * (k == axis) for k in range(ndim)], own, **options)
        for axis, own in zip(axes, modes, strict=True)
    ]
    return terms if terms else [[]]


def gaussian_laplace(
    input: Any,
    sigma: Sigmas,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Axes = None,
    **kwargs: Any,
) -> Any:
    """The sum of a Gaussian's second derivatives. It also takes `truncate` and `radius`."""
    array = arguments.array(input)
    axes = arguments.axes(axes, array.ndim)
    sigmas = arguments.one_each(sigma, len(axes))
    if len(axes) < array.ndim:
        sigmas = [sigmas[axes.index(k)] if k in axes else 0 for k in range(array.ndim)]
    terms = _derivatives(array.ndim, axes, sigmas, 2, mode, kwargs)
    return lines.run(array, terms, cval, arguments.output(output, array, promotes=False))


def gaussian_gradient_magnitude(
    input: Any,
    sigma: Sigmas,
    output: Any = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Axes = None,
    **kwargs: Any,
) -> Any:
    """The length of a Gaussian's gradient. It also takes `truncate` and `radius`.

    As in SciPy, `axes` chooses the derivatives, while `sigma` blurs along every axis.
    """
    array = arguments.array(input)
    axes = arguments.axes(axes, array.ndim)
    terms = _derivatives(array.ndim, axes, sigma, 1, mode, kwargs)
    out = arguments.output(output, array, promotes=False)
    return lines.run(array, terms, cval, out, magnitude=bool(axes))
