"""An operation: a chain or a formula with its options, or the gradient of another operation.

Its inputs are the images, and then the weights that learn. It keeps the library's plans, and in
`jobs` the layouts that it met lately.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _header
from ._expression import Expression, read
from ._filters import Filter, Learned, Named, Shape, create_plan
from ._geometry import Geometry, Role
from ._header import Handle, library
from ._options import Options, dtype_name

if TYPE_CHECKING:
    from ._job import Job

MOST_JOBS = 64

Shortcut = Callable[["Operation", Any], Any]

# Arrays on a GPU come from loops, so a faster kernel is worth building on the first call.
EXPECTED_GPU_RUNS = 1_000_000

WIDE_TYPES = "int32", "uint32", "int64", "uint64", "float64", "float128"


@functools.lru_cache(64)
def _is_integer(dtype: Any) -> bool:
    return dtype_name(dtype).startswith(("int", "uint", "bool"))


@functools.lru_cache(64)
def float_type(*dtypes: Any) -> str:
    """In which the library works on samples of these types."""
    return "float64" if any(dtype_name(each) in WIDE_TYPES for each in dtypes) else "float32"


class Planner:
    """All that makes one of the library's plans, but the weights."""

    def __init__(
        self,
        options: Options,
        learned: int,
        rank: int,
        bank_shape: Shape,
        threads: int,
        on_gpu: bool,
    ) -> None:
        self._rank, self._bank_shape, self._context = rank, bank_shape, options.context(threads)
        self._owner = options  # of the regions, which the copy points to
        self._options = _header.PlanOptions.from_buffer_copy(options.plan_options)
        self._options.expected_runs = options.expected_runs or (EXPECTED_GPU_RUNS if on_gpu else 1)
        self._options.step, self._options.learned_filters = options.steps(rank), learned

    def create_plan(self, chain: Sequence[Filter], expression: Expression | None) -> Handle:
        context, rank, options = self._context, self._rank, self._options
        if expression:
            return expression.create_plan(
                context, chain, rank, self._bank_shape, self._owner.spacing, options
            )
        return create_plan(
            context, [link.create(rank, self._bank_shape) for link in chain], options
        )


class Setup:
    """What operations share when only the values of their weights differ."""

    def __init__(
        self, chain: Sequence[Filter], expression: Expression | None, keywords: dict[str, Any]
    ) -> None:
        self.expression, self.keywords, self.options = expression, keywords, Options(keywords)
        self.jobs: dict[Hashable, Job] = {}
        self.image_count = len(expression.arrays) if expression else 1
        learned = [1 << index for index, link in enumerate(chain) if type(link) is Learned]
        self.sources = (*[Role()] * self.image_count, *[Role("weights")] * len(learned))
        bits = 0 if expression else sum(learned)
        self.planner = functools.cache(functools.partial(Planner, self.options, bits))
        syntax = read(expression.text) if expression else None
        results = syntax.results if syntax else math.prod(each.results for each in chain)
        kind: Any = "mean" if syntax and syntax.is_mean else "image"
        self.targets = (Role(kind, results if results > 1 else 0),)


class Operation:
    def __init__(self, chain: Sequence[Filter], setup: Setup) -> None:
        self.chain, self.setup, self.expression = chain, setup, setup.expression
        self.keywords, self.options, self.jobs = setup.keywords, setup.options, setup.jobs
        self.sources: tuple[Role, ...] = setup.sources
        self.targets: tuple[Role, ...] = setup.targets
        self.gives_mean = self.targets[0].kind == "mean"
        self._plans: dict[Planner, Handle] = {}
        self.shortcuts: dict[Hashable, Shortcut] = {}  # see `Strided.filter_one`
        self._variants: dict[Hashable, Operation] = {}
        self._gives_floats: bool | None = None

    def with_options(self, changes: dict[str, Any]) -> Operation:
        """The same with some options changed, kept for as long as this operation."""
        if not changes:
            return self
        key = tuple(changes.items())
        if (variant := self._variants.get(key)) is None:
            setup = Setup(self.chain, self.expression, {**self.keywords, **changes})
            variant = self._variants.setdefault(key, Operation(self.chain, setup))
        return variant

    def gradient(self, wanted: tuple[int, ...]) -> Operation:
        """Takes the inputs and the results' gradients, and gives those of the wanted inputs."""
        return self._variants.get(wanted) or self._variants.setdefault(
            wanted, Gradient(self, wanted)
        )

    def keeps_unit(self) -> bool:
        squares = any(isinstance(link, Named) and link.is_quadratic for link in self.chain)
        return not (self.expression or squares)

    def gives_floats(self) -> bool:
        """Whether integers would lose the result: its negative half, or a magnitude's peaks."""
        if self._gives_floats is None:
            rank = min(len(self.options.axes or ()) or 3, 3)
            described = [link.describe(rank) for link in self.chain]
            finds_edges = any(info.sums_to_zero or info.is_magnitude for info in described)
            self._gives_floats = finds_edges and self.options.plan_options.bias == 0
        return self._gives_floats

    def result_type(self, *dtypes: Any) -> Any:
        """For images of NumPy's or PyTorch's types, or of their names, when there is no `out`."""
        if self.options.dtype is not None:
            return self.options.dtype
        if self.expression:
            return "float64" if self.gives_mean else float_type(*dtypes)
        return "float32" if _is_integer(dtypes[0]) and self.gives_floats() else dtypes[0]

    def geometry(self, *shapes: Sequence[int]) -> Geometry:
        images = shapes[: self.setup.image_count]
        return Geometry(self.chain, self.options, *images, expression=self.expression)

    def results(self, geometry: Geometry, arrays: Sequence[Any]) -> list[tuple[int, Shape, Any]]:
        """For each: the input whose order of axes it takes, its shape and its type."""
        images = arrays[: self.setup.image_count]
        like = [tuple(image.shape) == geometry.in_shape for image in images]
        dtype = self.result_type(*[image.dtype for image in images])
        return [(int(np.argmax(like)), geometry.shape_of(self.targets[0]), dtype)]

    def average(
        self, xp: Any, run: Callable[[Operation], Any], arrays: Sequence[Any], **options: Any
    ) -> Any:
        """Has a library of arrays take the mean, of the terms that `run` gives."""
        assert self.expression
        axes = self.geometry(*[array.shape for array in arrays]).axes
        setup = Setup(self.chain, self.expression.without_mean(), self.keywords)
        terms = run(self._variants.setdefault("terms", Operation(self.chain, setup)))
        return (xp.mean if self.options.nodata is None else xp.nanmean)(terms, axis=axes, **options)

    def add_job(self, key: Hashable, job: Job) -> None:
        if len(self.jobs) >= MOST_JOBS:
            self.jobs.clear()
        self.jobs[key] = job

    def has_plan(self, planner: Planner) -> bool:
        return planner in self._plans

    def plan(self, planner: Planner) -> Handle:
        plans = self._plans
        return plans.get(planner) or plans.setdefault(planner, self._create_plan(planner))

    def _create_plan(self, planner: Planner) -> Handle:
        return planner.create_plan(self.chain, self.expression)


class Gradient(Operation):
    """Its results are still to be summed along the axes where their inputs were broadcast."""

    def __init__(self, forward: Operation, wanted: tuple[int, ...]) -> None:
        super().__init__(forward.chain, forward.setup)
        options = self.options
        if options.nodata is not None or options.alpha or options.plan_options.linear:
            raise NotImplementedError("there is no gradient with nodata, missing, alpha or linear")
        self._forward, self._wanted, self.jobs, self.gives_mean = forward, wanted, {}, False
        self.sources = forward.sources + forward.targets
        self.targets = tuple(forward.sources[index] for index in wanted)

    def result_type(self, *dtypes: Any) -> Any:
        return dtypes[0]

    def results(self, geometry: Geometry, arrays: Sequence[Any]) -> list[tuple[int, Shape, Any]]:
        return [
            (index, geometry.shape_of(role, arrays[index].shape), arrays[index].dtype)
            for index, role in zip(self._wanted, self.targets, strict=True)
        ]

    def _create_plan(self, planner: Planner) -> Handle:
        ends = [0, *itertools.accumulate(role.stack or 1 for role in self.sources)]
        bits = sum((1 << ends[index + 1]) - (1 << ends[index]) for index in self._wanted)
        forward = self._forward.plan(planner)
        create, destroy = library.conv_plan_create_gradient, library.conv_plan_destroy
        return Handle(create, destroy, forward, bits, parent=forward)
