"""Recognises large weights that a loop gives again.

Comparing them with a copy, where they lie, takes a fraction of the time that it takes to fetch and
hash them. They are known only for as long as something else, such as a plan, holds them.
"""

import math
import weakref
from collections.abc import Hashable
from typing import Any

import numpy as np

from ._cache import Cache
from ._filters import Filter, Weights, on_host, refuse_capture, take_link

FEWEST_WEIGHTS = 4096
MOST_COMPARED = 2  # a loop may take turns between a filter and its mirror image
MOST_DEVICE_BYTES = 64 << 20

_held: weakref.WeakValueDictionary[Hashable, Weights] = weakref.WeakValueDictionary()

# For each kind of array, the latest weights, each with its copy if that lies on a device.
_latest: Cache[list[tuple[weakref.ref[Weights], Any]]] = Cache()


def _is_large_array(link: Any) -> bool:
    is_bare = type(link).__module__ in ("numpy", "cupy", "torch")
    return is_bare and math.prod(link.shape) >= FEWEST_WEIGHTS


def _copy_where_it_lies(link: Any) -> Any:
    if type(link) is np.ndarray:
        return None
    return link.detach().clone() if hasattr(link, "detach") else link.copy()


def recall_link(link: Any) -> Filter:
    """As `take_link`, for anything but text."""
    if not _is_large_array(link):
        return take_link(link, None)
    refuse_capture(link)
    kind: Any = type(link), tuple(link.shape), link.dtype, str(getattr(link, "device", ""))
    latest = _latest.find(kind)
    if latest is None:
        latest = _latest.add(kind, [], MOST_COMPARED * link.nbytes, MOST_DEVICE_BYTES)
    for reference, copy in latest:
        if (known := reference()) and (link == (known.values() if copy is None else copy)).all():
            return known
    copy = _copy_where_it_lies(link)
    taken = Weights(on_host(link if copy is None else copy))
    taken = _held.setdefault(taken.key, taken)
    latest[:] = [(weakref.ref(taken), copy), *latest][:MOST_COMPARED]
    return taken
