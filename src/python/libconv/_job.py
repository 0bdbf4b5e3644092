"""A chain with its options, and the library's calls that run it on arrays of one layout."""

import functools
from collections.abc import Hashable, Sequence
from ctypes import c_void_p
from typing import Any

from . import _header
from ._filters import Filter, Named, Placement, X, Y, Z
from ._footprint import Footprint
from ._header import Handle, call, library
from ._layout import Layout, View
from ._options import Options

MOST_JOBS = 64

_copy_array = _header.Array.from_buffer_copy


class Operation:
    """Keeps the library's plans, and in `jobs` whatever ran on them lately."""

    def __init__(self, chain: Sequence[Filter], keywords: dict[str, Any]):
        self.chain, self.keywords = chain, keywords
        self.options = Options(keywords)
        self.jobs: dict[Hashable, Job] = {}
        self._plans: dict[Hashable, Handle] = {}
        # Exchanging axes changes the order of a sum, and the meaning of a region.
        self.may_turn = not (
            any(isinstance(link, Named) for link in chain)
            or self.options.region
            or self.options.for_plan.reproducible
            or self.options.backend == "serial"
        )

    def footprint(self, shape: Sequence[int]) -> Footprint:
        return Footprint(self.chain, self.options, shape)

    def remember(self, key: Hashable, job: "Job") -> None:
        if len(self.jobs) >= MOST_JOBS:
            self.jobs.clear()
        self.jobs[key] = job

    def plan(self, placement: Placement, threads: int) -> Handle:
        key = placement, threads
        return self._plans.get(key) or self._plans.setdefault(key, self._create_plan(*key))

    def _create_plan(self, placement: Placement, threads: int) -> Handle:
        options = _header.PlanOptions.from_buffer_copy(self.options.for_plan)
        anchor = dict(zip(placement.slots[::-1], self.options.anchor or (), strict=False))
        options.anchor_x, options.anchor_y, options.anchor_z = (
            anchor.get(slot, -1) for slot in (X, Y, Z)
        )
        filters = [link.create(placement) for link in self.chain]
        context = self.options.context(threads)
        arguments = context, (c_void_p * len(filters))(*filters), len(filters), options
        return Handle(
            library.conv_plan_create_chain, library.conv_plan_destroy, *arguments, parent=context
        )


class Job:
    """All that a run needs but the addresses. Any number of threads may share it."""

    def __init__(
        self, operation: Operation, footprint: Footprint, source: View, target: View, threads: int
    ):
        if source.on_gpu != target.on_gpu:
            raise ValueError("the array and `out` are on different devices")
        self.shape, self.dtype, self.on_gpu = target.shape, target.dtype, target.on_gpu
        self._views = source, target
        self._function = library.conv_run_array_on_stream if self.on_gpu else library.conv_run_array
        self.calls: list[tuple[Handle, int, int]] = []
        if 0 not in target.shape:
            layout = Layout(footprint, operation.options, source, target, operation.may_turn)
            self._source, self._target = layout.source, layout.target
            self.calls = [
                (operation.plan(placement, threads), in_offset, out_offset)
                for placement, in_offset, out_offset in layout.calls()
            ]

    @functools.cached_property
    def _colliding_distances(self) -> range:
        (in_start, in_end), (out_start, out_end) = (view.span() for view in self._views)
        return range(in_start - out_end + 1, in_end - out_start)

    def overlaps(self, in_address: int, out_address: int) -> bool:
        return bool(self.calls) and out_address - in_address in self._colliding_distances

    def arrays(self, in_address: int, out_address: int) -> tuple[_header.Array, _header.Array]:
        source, target = _copy_array(self._source), _copy_array(self._target)
        source.data, target.data = in_address, out_address
        return source, target

    def run(self, in_address: int, out_address: int, stream: int | None) -> None:
        """The stream is None for host arrays, whose function takes a report in its place."""
        for plan, in_offset, out_offset in self.calls:
            source, target = self.arrays(in_address + in_offset, out_address + out_offset)
            call(self._function, plan, source, target, stream)
