"""Recognises large weights that a loop gives again.

Comparing them with a copy, where they lie, takes a fraction of the time that it takes to fetch,
convert and hash them.
"""

import math
from typing import Any

from ._cache import Cache
from ._filters import Filter, refuse_capture, take_link

FEWEST_WEIGHTS = 4096
COPIES_PER_SHAPE = 2  # a loop may take turns between a filter and its mirror image
MOST_BYTES = 64 << 20

_known: Cache[list[tuple[Any, Filter]]] = Cache()


def _is_large_array(link: Any) -> bool:
    is_bare = type(link).__module__ in ("numpy", "cupy", "torch")
    return is_bare and math.prod(link.shape) >= FEWEST_WEIGHTS


def recall_link(link: Any) -> Filter:
    """As `take_link`, for anything but text."""
    if not _is_large_array(link):
        return take_link(link, None)
    refuse_capture(link)
    key = type(link), tuple(link.shape), link.dtype, str(getattr(link, "device", ""))
    known = _known.find(key)
    for copy, taken in known or ():
        if (copy == link).all():
            return taken
    copy = link.detach().clone() if hasattr(link, "detach") else link.copy()
    taken = take_link(copy, None)
    if known is None:
        size = COPIES_PER_SHAPE * (link.nbytes + 8 * taken.weight_count)
        known = _known.add(key, [], size, MOST_BYTES)
    known[:] = [(copy, taken), *known][:COPIES_PER_SHAPE]
    return taken
