"""A signal whose handler raises, as Ctrl-C's does, ends a long call before its work is done."""

import signal
from concurrent.futures import ThreadPoolExecutor

import libconv
import numpy as np
import pytest

IMAGE = np.ones((4000, 1000))
WEIGHTS = np.random.default_rng(1).uniform(1, 2, (101, 101))
pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="there are no timers")

SLOWLY = {"algorithm": "direct", "backend": "cpu", "threads": 1}


@pytest.fixture
def alarm():
    """Sets a handler for a signal that comes once this process has worked for a while."""

    def start(handler):
        signal.signal(signal.SIGVTALRM, handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.15)

    previous = signal.getsignal(signal.SIGVTALRM)
    yield start
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous)


@pytest.mark.parametrize(
    "function",
    [
        lambda out: libconv.apply(IMAGE, WEIGHTS, out=out, **SLOWLY),
        lambda out: libconv.Plan([WEIGHTS, "sobel"], backend="serial")(IMAGE, out=out),
    ],
    ids=["cpu", "serial"],
)
def test_ctrl_c_leaves_work_undone(alarm, function):
    out = np.full_like(IMAGE, -1)
    alarm(signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        function(out)
    assert (out == -1).any()
    with pytest.raises(ValueError, match="gaussian"):
        libconv.apply(IMAGE, "gausian:1")


def test_a_handler_that_returns_ends_nothing_on_any_thread(alarm):
    plan, handled = libconv.Plan(WEIGHTS, normalize=True, **SLOWLY), []
    alarm(lambda *_: handled.append(libconv.apply([1.0], [2])))
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(plan, IMAGE[:200])
        while not handled:
            assert np.abs(plan(IMAGE[:200]) - 1).max() < 1e-9
    assert np.abs(other.result() - 1).max() < 1e-9
