"""What a chain or a formula does to the shapes of arrays, whatever holds them."""

import ctypes
import functools
import warnings
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from . import _header
from ._expression import Expression, read
from ._filters import Filter, Named, Shape, WeightsShape, create_plan
from ._header import call, library
from ._options import Options, Region, region_meets


class Reach(NamedTuple):
    """What the filters do along one axis."""

    before: int  # samples that they read before the one that an output lies over
    after: int
    origin: int  # the input that the first output lies over
    growth: int  # of the axis, before any step


class Role(NamedTuple):
    """What an input or a result is. Weights end in the filtered axes, and a mean lacks them."""

    kind: Literal["image", "weights", "mean"] = "image"
    stack: int = 0  # unless 0, so many results lie along a further, last axis


class Placement(NamedTuple):
    """Where a result lies over an input. Its axes are new ones, the input's, and any stack."""

    origin: Shape  # these two for each axis of the input
    steps: Shape
    averaged: Shape = ()  # the input's axes that it lacks
    is_stacked: bool = False


@functools.lru_cache(256)
def _ask_reaches(
    chain: tuple[Shape, ...],
    expression: Expression | None,
    mode: str,
    flip: bool,
    anchor: Shape | None,
    spacing: str | None,
) -> list[Reach]:
    """Along z, y and x. Only the weights' sides count, on an array that they fit in."""
    options = Options({"backend": "serial", "mode": mode, "flip": flip, "anchor": anchor})
    links, context = list(map(WeightsShape, chain)), options.context()
    rank = max(map(len, chain), default=3)
    if expression:
        plan = expression.create_plan(context, links, rank, (), spacing, options.plan_options)
        if plan.note:
            warnings.warn(plan.note.decode(errors="replace"), stacklevel=2)
    else:
        plan = create_plan(context, [link.create(rank, ()) for link in links], options.plan_options)
    before, after, origin = ((ctypes.c_int64 * 3)() for _ in range(3))
    call(library.conv_plan_reach, plan, before, after)
    sides = [before[k] + after[k] + 1 for k in (2, 1, 0)]
    shape = _header.Array(ctypes.sizeof(_header.Array), extents=(1, *sides, 1))
    call(library.conv_plan_output, plan, shape, origin)
    growths = [new - old for new, old in zip(shape.extents[1:4], sides, strict=True)]
    return list(map(Reach, before[::-1], after[::-1], origin[::-1], growths))


def _implied_axes(chain: Sequence[Filter], rank: int, ndim: int) -> Shape:
    first, last = tuple(range(rank)), tuple(range(-rank, 0))
    if ndim > rank:
        raise ValueError(
            f"the array has {ndim} axes and the filter {rank}, so say which to filter: "
            f"axes={first} for channels last, as in a photograph, or axes={last} for a stack or "
            "a batch"
        )
    if any(link.bank_shape(ndim) for link in chain):
        raise ValueError(
            f"the weights have {rank} axes and the array {ndim}; for a bank of filters, give "
            f"axes={tuple(range(-ndim, 0))}"
        )
    return tuple(range(ndim))


def _check_axes(axes: Shape, is_flat: bool, ndim: int) -> Shape:
    if not 1 <= len(axes) <= 3:
        raise ValueError(
            f"a filter runs along 1 to 3 axes, not {len(axes)}; libconv.ndimage takes any number"
        )
    if any(isinstance(axis, str) for axis in axes):
        raise ValueError(f"axes={axes} has names, but this array's axes have numbers only")
    if not all(-ndim <= axis < ndim for axis in axes) or len({a % ndim for a in axes}) < len(axes):
        raise ValueError(f"axes={axes} must name different axes of an array that has {ndim}")
    if len(axes) == 3 and is_flat:
        raise ValueError(
            "`axes` names 3 axes, but the filter has 2; three numbers make a 3-D one, as in "
            "'gaussian:2,2,2'"
        )
    return tuple(axis % ndim for axis in axes)


def _is_pointwise(expression: Expression, options: Options) -> bool:
    return not any(map(any, _ask_reaches((), expression, "same", False, None, options.spacing)))


def _find_axes(
    chain: Sequence[Filter], expression: Expression | None, options: Options, ndim: int
) -> Shape:
    rank = max((link.rank for link in chain), default=0)
    is_flat = all(isinstance(link, Named) and link.written_rank < 3 for link in chain)
    if expression:
        syntax = read(expression.text)
        rank, is_flat = max(rank, syntax.rank), is_flat and syntax.rank < 3
        if not chain and _is_pointwise(expression, options):
            rank, is_flat = 3, False
            if options.axes is None and not syntax.is_mean and not options.step:
                return tuple(range(ndim))[-rank:]
            rank = 2 if options.step and len(options.step) < 3 else rank
    given = _implied_axes(chain, rank, ndim) if options.axes is None else options.axes
    return _check_axes(given, is_flat, ndim)


def _broadcast(shapes: Sequence[Sequence[int]]) -> Shape:
    """Unlike NumPy's, this leaves the symbolic sizes of torch.compile as they are."""
    whole = [1] * max(map(len, shapes))
    for count, shape in enumerate(shapes, 1):
        for axis, extent in enumerate(shape, len(whole) - len(shape)):
            if extent != 1 and whole[axis] != 1 and extent != whole[axis]:
                listed = " and ".join(str(tuple(each)) for each in shapes[:count])
                raise ValueError(f"arrays of the shapes {listed} do not broadcast together")
            whole[axis] = whole[axis] if extent == 1 else extent
    return tuple(whole)


class Geometry:
    """Axes count in the filtered image, which a bank may give new leading ones.

    axes        the filtered ones, x last
    others      the rest
    in_shape    that of the arrays together, with 1 for each new axis
    shape       the filtered image's
    bank_shape  the weights' leading shape, one extent for each of `others`
    reaches     one for each of `axes`, as are the `steps`
    """

    def __init__(
        self,
        chain: Sequence[Filter],
        options: Options,
        *shapes: Sequence[int],
        expression: Expression | None = None,
    ) -> None:
        shape = tuple(shapes[0]) if len(shapes) == 1 else _broadcast(shapes)
        axes = _find_axes(chain, expression, options, len(shape))
        rank = len(axes)
        banks = [bank for link in chain if (bank := link.bank_shape(rank))]
        bank = np.broadcast_shapes(*banks) if banks else ()
        added = max(len(bank) + rank - len(shape), 0)
        self.in_shape = (1,) * added + shape
        self.axes = tuple(axis + added for axis in axes)
        self.others = tuple(axis for axis in range(len(self.in_shape)) if axis not in self.axes)
        self.bank_shape = (1,) * (len(self.others) - len(bank)) + bank
        sides = tuple(_check_anchor(link.sides(rank), options.anchor) for link in chain)
        flip, anchor = options.plan_options.flip, options.anchor
        reaches = _ask_reaches(sides, expression, options.mode, flip, anchor, options.spacing)
        if any(map(any, reaches[: 3 - rank])) or (len(options.step) > rank):
            raise ValueError(
                f"the filters or the step have more axes than the {rank} that there are to run "
                "along; a sigma of 0 leaves an axis out, as in gaussian(x, 2, 0)"
            )
        self.reaches, self.steps = reaches[3 - rank :], tuple(options.steps(rank)[:rank][::-1])
        self.shape = self._result_shape()
        if options.regions:
            _check_regions(options.regions, options.mode, [self.in_shape[k] for k in self.axes])

    def check_out(self, shape: Shape) -> None:
        check_shape(self.shape, shape)

    def arrangement(self, role: Role) -> Shape:
        """The axes of such an array, before any stack. It may lack the first ones."""
        if role.kind == "image":
            return tuple(range(len(self.shape)))
        return self.others + self.axes if role.kind == "weights" else self.others

    def shape_of(self, role: Role, like: Sequence[int] | None = None) -> Shape:
        """Of a result. A gradient is `like` its input, but for the axes that are not filtered."""
        axes, stack = self.arrangement(role), (role.stack,) * bool(role.stack)
        own = [1] * len(axes) + list(like or ())[: -1 if stack else None]
        return (
            *(
                self.shape[axis] if like is None or axis in self.others else own[index - len(axes)]
                for index, axis in enumerate(axes)
            ),
            *stack,
        )

    def placement(self, role: Role, ndim: int) -> Placement:
        """Of a result, over an input that has so many axes."""
        origins = {axis: reach.origin for axis, reach in zip(self.axes, self.reaches, strict=True)}
        steps = dict(zip(self.axes, self.steps, strict=True))
        own = range(len(self.shape) - ndim, len(self.shape))
        return Placement(
            tuple(origins.get(axis, 0) for axis in own),
            tuple(steps.get(axis, 1) for axis in own),
            tuple(k for k, axis in enumerate(own) if axis in self.axes and role.kind == "mean"),
            role.stack > 0,
        )

    def _result_shape(self) -> Shape:
        shape = list(self.in_shape)
        for axis, members in zip(self.others, self.bank_shape, strict=True):
            if members > 1 and shape[axis] != 1 and shape[axis] != members:
                raise ValueError(
                    f"the weights' leading axes {self.bank_shape} do not broadcast against the "
                    f"axes that are not filtered, {tuple(self.in_shape[k] for k in self.others)}"
                )
            shape[axis] = members if members > 1 else shape[axis]
        for axis, reach, step in zip(self.axes, self.reaches, self.steps, strict=True):
            if (reach.growth == 0 and step == 1) or shape[axis] == 0:
                continue
            if shape[axis] + reach.growth < 1:
                raise ValueError(
                    f"the mode 'valid' leaves nothing: the filter spans {1 - reach.growth} "
                    f"samples of an axis that has {shape[axis]}"
                )
            shape[axis] = (shape[axis] + reach.growth + step - 1) // step
        return tuple(shape)


def check_shape(wanted: Shape, shape: Sequence[int]) -> None:
    if tuple(shape) != wanted:
        raise ValueError(f"`out` must have the shape {wanted}, not {tuple(shape)}")


def _check_regions(regions: Sequence[Region], mode: str, lengths: list[int]) -> None:
    if len(lengths) < 2 or mode != "same":
        raise ValueError("a region needs two filtered axes, and the mode 'same'")
    height, width = lengths[-2:]
    for region in regions:
        if not region_meets(region, width, height):
            raise ValueError(f"the region {region} lies outside the {width}x{height} image")


def _check_anchor(sides: Shape, anchor: Shape | None) -> Shape:
    if anchor is not None and (
        len(anchor) != len(sides) or any(at >= n for at, n in zip(anchor[::-1], sides, strict=True))
    ):
        raise ValueError(
            f"the anchor {anchor} is outside the filter, whose sides are {sides[::-1]}; both start "
            "with x, the last axis"
        )
    return sides
