"""Formulas of several inputs, streamed by pages through the C library."""

from support import run_native


def test_streaming_gives_what_memory_gives(backend):
    run_native("test_sources", backend)


def test_streaming_is_clean_under_asan():
    run_native("test_sources", "cpu", build="asan")
