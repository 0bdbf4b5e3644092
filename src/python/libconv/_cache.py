"""Keeps what was used lately, within a count and a number of bytes."""

import os
import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

MOST_ENTRIES = 64
MOST_BYTES = 256 << 20

Value = TypeVar("Value")


class Cache(Generic[Value]):
    """Any number of threads may share it. The latest entry stays, whatever its size."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()
        self._bytes = 0
        self._renew_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        """A fork may leave it held. It is re-entrant for the sake of signal handlers."""
        self._lock = threading.RLock()

    def find(self, key: Hashable) -> Value | None:
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def add(self, key: Hashable, value: Value, size: int = 0, most_bytes: int = 0) -> Value:
        """Returns the value, or the one that another thread added first."""
        most_bytes = min(most_bytes or MOST_BYTES, MOST_BYTES)
        entry, evicted = (value, size), []
        with self._lock:
            if (first := self._entries.setdefault(key, entry)) is not entry:
                return first[0]
            self._bytes += size
            while len(self._entries) > (1 if self._bytes > most_bytes else MOST_ENTRIES):
                # They are destroyed after the lock is released, since that may wait for a GPU.
                evicted.append(self._entries.popitem(last=False)[1])
                self._bytes -= evicted[-1][1]
        return value
