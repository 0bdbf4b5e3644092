import os
from collections import Counter

import pytest
from support import BACKENDS, is_opencl_on_a_cpu, make, require_backend


def pytest_terminal_summary(terminalreporter):
    """One line per reason; pytest's own list repeats a missing device for every test."""
    skipped = terminalreporter.stats.get("skipped", [])
    for reason, count in Counter(report.longrepr[2] for report in skipped).most_common():
        terminalreporter.write_line(f"{count:5} {reason}")


def require_thorough_run():
    if not os.environ.get("CONV_TEST_THOROUGH"):
        pytest.skip("it takes long, and CONV_TEST_THOROUGH is not set")


def pytest_runtest_setup(item):
    if item.get_closest_marker("thorough"):
        require_thorough_run()


@pytest.fixture(params=BACKENDS)
def backend(request):
    """Each back end in turn; one with no device here is a skip."""
    require_backend(request.param)
    if is_opencl_on_a_cpu(request.param):  # whose compiler takes seconds over each kernel
        require_thorough_run()
    return request.param


@pytest.fixture(scope="session", autouse=True)
def private_kernel_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """A folder that `make install` has filled."""
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}", "LDCONFIG=true")
    return folder


@pytest.fixture
def installed(prefix, monkeypatch):
    """Makes programs, pkg-config and the loader find that install first."""
    for name, folder in {
        "PATH": "bin",
        "PKG_CONFIG_PATH": "lib/pkgconfig",
        "LD_LIBRARY_PATH": "lib",
    }.items():
        monkeypatch.setenv(name, str(prefix / folder), prepend=os.pathsep)
    return prefix


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
