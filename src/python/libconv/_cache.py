"""Keeps what was used lately, within a count and a number of bytes."""

import os
import threading
from collections.abc import Hashable
from typing import Generic, TypeVar

MOST_ENTRIES = 64
MOST_BYTES = 256 << 20

Value = TypeVar("Value")


class _Entry(Generic[Value]):
    __slots__ = ("is_used", "size", "value")

    def __init__(self, value: Value, size: int) -> None:
        self.value, self.size, self.is_used = value, size, False


class Cache(Generic[Value]):
    """Any number of threads may share it. The latest entry stays, whatever its size.

    The oldest entry goes first, unless it was used since its last turn. So finding takes no lock.
    """

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry[Value]] = {}
        self._bytes = 0
        self._renew_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        """A fork may leave it held. It is re-entrant for the sake of signal handlers."""
        self._lock = threading.RLock()

    def find(self, key: Hashable) -> Value | None:
        if (entry := self._entries.get(key)) is None:
            return None
        entry.is_used = True
        return entry.value

    def add(self, key: Hashable, value: Value, size: int = 0, most_bytes: int = 0) -> Value:
        """Returns the value, or the one that another thread added first."""
        most_bytes = min(most_bytes or MOST_BYTES, MOST_BYTES)
        entries, entry, evicted = self._entries, _Entry(value, size), []
        with self._lock:
            if (first := entries.setdefault(key, entry)) is not entry:
                return first.value
            self._bytes += size
            while len(entries) > (1 if self._bytes > most_bytes else MOST_ENTRIES):
                oldest = entries.pop(its_key := next(iter(entries)))
                if oldest.is_used or oldest is entry:
                    oldest.is_used, entries[its_key] = False, oldest
                else:
                    # It is destroyed after the lock is released, since that may wait for a GPU.
                    evicted.append(oldest)
                    self._bytes -= oldest.size
        return value
