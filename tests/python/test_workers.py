"""One plan on many threads, and in processes that are forked or spawned."""

import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import libconv
import numpy as np
import pytest
from definition import assert_close, correlate, run_python

RANDOM = np.random.default_rng(1)
LARGE = RANDOM.uniform(0, 1, (700, 900)).astype(np.float32)
LOPSIDED = RANDOM.uniform(0, 1, (3, 4))

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork()")


def test_many_threads_on_one_plan():
    plan = libconv.Plan([LOPSIDED, LOPSIDED], border="wrap")
    images = [RANDOM.normal(size=(5 + k % 90, 40)) for k in range(400)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(plan, images))
    for image, result in zip(images, results, strict=True):
        once = correlate(image, LOPSIDED, border="wrap")
        assert_close(result, correlate(once, LOPSIDED, border="wrap"))


def test_many_threads_with_more_filters_than_are_kept():
    image, bank = RANDOM.normal(size=(9, 9)), np.tile(RANDOM.normal(size=(100, 3, 3)), (6, 1, 1))
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda weights: libconv.apply(image, weights), bank))
    assert_close(np.stack(results), correlate(image, bank, (0, 1)))


def test_python_runs_during_a_call():
    """With the GIL held, no other thread could see the output half written."""
    out, seen_half = np.empty_like(LARGE), False
    plan = libconv.Plan("disk:8", backend="cpu", algorithm="direct", threads=1)
    for _ in range(200):
        out[...] = -1
        worker = threading.Thread(target=plan, args=[LARGE], kwargs={"out": out})
        worker.start()
        while worker.is_alive() and not seen_half:
            seen_half = out[0, 0] >= 0 > out[-1, -1]
        worker.join()
        if seen_half:
            break
    assert seen_half


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", [pytest.param("fork", marks=needs_fork), "spawn"])
def test_processes_after_the_parent_has_run(method):
    plan = libconv.Plan(["gaussian:2", LOPSIDED], backend="cpu")
    expected = plan(LARGE)
    with multiprocessing.get_context(method).Pool(2) as pool:
        for result in pool.map_async(plan, [LARGE] * 4).get(120):
            assert_close(result, expected, 1e-5)


@pytest.mark.filterwarnings("ignore:.*fork")
@needs_fork
def test_forks_while_another_thread_runs_the_plan():
    plan, stop = libconv.Plan("gaussian:2", backend="cpu"), threading.Event()
    expected = plan(LARGE)

    def keep_running():
        while not stop.is_set():
            plan(LARGE)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(keep_running)
        try:
            for _ in range(10):
                child = multiprocessing.get_context("fork").Process(
                    target=lambda: assert_close(plan(LARGE), expected, 1e-5), daemon=True
                )
                child.start()
                child.join(60)
                assert child.exitcode == 0
        finally:
            stop.set()
    running.result()


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="there is no list of threads")
def test_a_worker_keeps_to_its_share_of_threads():
    program = """if True:
        import libconv, numpy, os
        before = len(os.listdir("/proc/self/task"))
        libconv.apply(numpy.ones((2000, 2000)), "gaussian:3", backend="cpu")
        print(len(os.listdir("/proc/self/task")) - before)"""
    assert run_python(program, OMP_NUM_THREADS="1") == "0\n"
