"""How libconv.deconvolve passes arrays and options, and how it stops."""

import signal

import libconv
import numpy as np
import pytest
from definition import assert_close, scattered
from scipy.signal import convolve, correlate

RANDOM = np.random.default_rng(1)
STACK = RANDOM.uniform(10, 100, (3, 12, 14))
PSF = RANDOM.uniform(0, 1, (3, 5))
PLAIN = {"iterations": 3, "method": "plain"}


def richardson_lucy(image, psf, background=0):
    """Three plain iterations, for a PSF with odd sides."""
    psf, valid = psf / psf.sum(), np.isfinite(image)
    estimate = np.full(np.add(image.shape, psf.shape) - 1, image[valid].mean())
    for _ in range(3):
        ratios = np.where(valid, image / (convolve(estimate, psf, "valid") + background), 0)
        estimate *= correlate(ratios, psf) / correlate(valid / 1, psf)
    return estimate[
        tuple(slice(k // 2, k // 2 + n) for k, n in zip(psf.shape, image.shape, strict=True))
    ]


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_each_rank_with_a_background(rank):
    psf = RANDOM.uniform(0.1, 1, (3, 5, 3)[-rank:])
    stack = scattered(STACK, RANDOM)
    result = libconv.deconvolve(stack, psf, axes=range(-rank, 0), background=4, **PLAIN)
    for index in np.ndindex(STACK.shape[:-rank]):
        assert_close(result[index], richardson_lucy(STACK[index], psf, 4), 1e-9)


def test_a_psf_for_each_channel_in_place():
    bank, photo = RANDOM.uniform(0, 1, (3, 3, 5)), STACK.transpose(1, 2, 0).copy()
    assert libconv.deconvolve(photo, bank, axes=(0, 1), out=photo, **PLAIN) is photo
    for k in range(3):
        assert_close(photo[..., k], richardson_lucy(STACK[k], bank[k]), 1e-9)


def test_out_may_be_the_input():
    image = STACK[0].copy()
    libconv.deconvolve(image, PSF, out=image, **PLAIN)
    assert_close(image, richardson_lucy(STACK[0], PSF), 1e-9)


def test_the_anchor_starts_with_x():
    point = np.zeros((3, 5))
    point[0, 3] = 1
    assert_close(libconv.deconvolve(STACK[0], point, anchor=(3, 0), **PLAIN), STACK[0], 1e-9)


def test_types_and_missing_samples():
    counts = STACK[0].astype(">u2")
    counts[5, 6] = 9999
    expected = richardson_lucy(np.where(counts == 9999, np.nan, counts), PSF)
    filled = libconv.deconvolve(counts, PSF, nodata=9999, missing="fill", **PLAIN)
    assert filled.dtype == np.float32
    assert_close(filled, expected, 1e-4)
    kept = libconv.deconvolve(counts, PSF, nodata=9999, dtype="u2", **PLAIN)
    assert (kept.dtype, kept[5, 6]) == (np.uint16, 9999)
    masked = libconv.deconvolve(np.ma.masked_equal(counts, 9999), PSF, **PLAIN)
    assert np.argwhere(masked.mask).tolist() == [[5, 6]]
    assert libconv.deconvolve(counts[:0], PSF).shape == (0, 14)


def test_stray_negative_samples_are_counted():
    image = STACK[0].copy()
    image[3, 4:6] = -9999
    with pytest.warns(RuntimeWarning, match="^2 .*negative"):
        assert libconv.deconvolve(image, "gaussian:1").min() >= 0


def test_progress_and_fit():
    told = []
    libconv.deconvolve(STACK[0], PSF, progress=told.append, measure_fit=True, **PLAIN)
    assert [each.done for each in told] == sorted(each.done for each in told)
    assert told[-1].done == 1
    first, second, third = (each for each in told if each.iteration)
    assert first.fit > second.fit > third.fit > 0


def fail():
    raise LookupError


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(("act", "error"), [(fail, LookupError), (press_ctrl_c, KeyboardInterrupt)])
def test_stopping(act, error):
    told = []

    def progress(now):
        told.append(now)
        if now.iteration == 2:
            act()

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(error):
            libconv.deconvolve(np.tile(STACK[0], (20, 20)), PSF, 10_000, progress=progress)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert told[-1].done < 0.5


@pytest.mark.parametrize(
    ("psf", "options", "error", "words"),
    [
        (PSF - 0.5, {}, ValueError, "clip"),
        (["box:3", PSF], {}, ValueError, "chain"),
        (PSF, {"iterations": 0}, ValueError, "iterations"),
        (PSF, {"method": "fast"}, ValueError, "'accelerated', 'plain'"),
        (PSF, {"missing": "spread"}, ValueError, "spread"),
        (PSF, {"border": "wrap"}, TypeError, "border"),
    ],
)
def test_bad_calls_name_the_cause(psf, options, error, words):
    with pytest.raises(error, match=words):
        libconv.deconvolve(STACK[0], psf, **options)


def test_a_list_gives_each_channel_its_psf_and_background():
    told, psfs, backgrounds = [], [PSF, "box:3", PSF[::-1]], [1, 5, 3]
    stacks = np.stack([STACK, STACK[::-1]])
    result = libconv.deconvolve(
        stacks, psfs, axes=(2, 3), background=backgrounds, progress=told.append, **PLAIN
    )
    for time, k in np.ndindex(2, 3):
        psf = np.ones((3, 3)) if k == 1 else psfs[k]
        assert_close(result[time, k], richardson_lucy(stacks[time, k], psf, backgrounds[k]), 1e-9)
    assert [each.done for each in told] == sorted(each.done for each in told)
    with pytest.raises(ValueError, match="backgrounds of the shape"):
        libconv.deconvolve(stacks, PSF, axes=(2, 3), background=[1, 2])


def test_the_count_is_logged_and_gives_the_same_result(caplog):
    told = []
    with caplog.at_level("INFO", "libconv"):
        found = libconv.deconvolve(STACK[0], "gaussian:1", progress=told.append)
    count = max(each.iteration for each in told)
    assert caplog.messages == [f"stopped after {count} iterations"]
    assert told[-1].done == 1
    np.testing.assert_array_equal(found, libconv.deconvolve(STACK[0], "gaussian:1", count))


def test_a_psf_takes_its_lengths_from_the_spacing():
    found = libconv.deconvolve(STACK[0], "gaussian:0.2um", 3, spacing="0.1um")
    assert_close(found, libconv.deconvolve(STACK[0], "gaussian:2", 3), 1e-9)
