"""The thread pool, and how many threads and how much memory the process believes it may use."""

import math
import os
import re

import numpy as np
import pytest
from filtering import apply
from support import conv, native_program, noise

GIB = 2**30


@pytest.mark.parametrize("build", ["release", "tsan"])
def test_pool_runs_every_task_once(build):
    conv(program=native_program("test_pool", build), timeout=60)


@pytest.mark.parametrize("build", ["release", "asan", "tsan"])
def test_threads_take_tiles_of_their_own(build):
    conv(program=native_program("test_own_tiles", build), timeout=120)


def device_threads(*options, **run_options):
    output = conv("bench", "-b", "cpu", "-f", "identity", "--size", "8x8", *options, **run_options)
    return int(re.search(r"(\d+) threads?\)", output.stdout)[1])


def test_threads_follow_the_affinity_mask():
    one_core = {min(os.sched_getaffinity(0))}
    assert device_threads(preexec_fn=lambda: os.sched_setaffinity(0, one_core)) == 1


def test_threads_follow_the_option():
    assert device_threads("--threads", 1) == 1


def test_threads_do_not_change_a_kernels_bytes():
    conv(program=native_program("test_thread_counts"), timeout=120)


@pytest.mark.usefixtures("in_empty_folder")
@pytest.mark.parametrize("way", ["--algorithm=direct", "--reproducible"])
def test_threads_do_not_change_the_bytes(way):
    image = noise((700, 900), np.float32)
    (alone,) = apply([image], "gaussian:1.5", "-b", "cpu", way, "--threads", 1)
    (together,) = apply([image], "gaussian:1.5", "-b", "cpu", way, "--threads", 16)
    np.testing.assert_array_equal(alone, together)


VERSION_1 = "5:cpuset:/other\n4:memory:/job/step\n3:cpu,cpuacct:/job/step\n0::/\n"

CGROUPS = {
    "none": (None, {}, math.inf, math.inf),
    "unlimited": ("0::/\n", {"cpu.max": "max 100000", "memory.max": "max"}, math.inf, math.inf),
    "container": ("0::/\n", {"cpu.max": "250000 100000", "memory.max": GIB}, 2.5, GIB),
    "tighter parent": (
        "0::/a:b/c\n",
        {
            "a:b/cpu.max": "100000 50000",
            "a:b/c/cpu.max": "800000 100000",
            "a:b/memory.max": 8 * GIB,
            "a:b/c/memory.max": 4 * GIB,
        },
        2,
        4 * GIB,
    ),
    "version 1": (
        VERSION_1,
        {
            "cpu/cpu.cfs_quota_us": -1,
            "cpu/cpu.cfs_period_us": 100000,
            "cpu/job/cpu.cfs_quota_us": 300000,
            "cpu/job/cpu.cfs_period_us": 100000,
            "cpu/other/cpu.cfs_quota_us": 100000,
            "cpu/other/cpu.cfs_period_us": 100000,
            "memory/memory.limit_in_bytes": 9223372036854771712,
            "memory/job/step/memory.limit_in_bytes": 5 * GIB,
        },
        3,
        5 * GIB,
    ),
    "version 1 mounted at the top": (
        VERSION_1,
        {"cpu/cpu.cfs_quota_us": 50000, "cpu/cpu.cfs_period_us": 100000},
        0.5,
        math.inf,
    ),
    "nonsense": ("\n0\n0:\n0::/\n", {"cpu.max": "100000", "memory.max": ""}, math.inf, math.inf),
}


@pytest.mark.parametrize(("groups", "files", "cores", "memory"), CGROUPS.values(), ids=CGROUPS)
def test_cgroup_limits(tmp_path, groups, files, cores, memory):
    contents = {f"sys/fs/cgroup/{name}": f"{value}\n" for name, value in files.items()}
    if groups:
        contents["proc/self/cgroup"] = groups
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    found = conv(tmp_path, program=native_program("test_cgroup", "asan")).stdout
    assert [float(word) for word in found.split()] == [cores, memory]
