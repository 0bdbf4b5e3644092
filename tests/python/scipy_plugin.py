"""A pytest plugin for SciPy's own tests: ours stand in for its functions, and the rest is left out.

The file `outcomes` gets a line for each case that reached one of ours.
"""

import functools
import inspect
import re

import libconv.ndimage
import pytest
import scipy.ndimage

NAMES = libconv.ndimage._scipy.FILTERS
reached = []


def counted(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        reached.append(function)
        return function(*arguments, **keywords)

    return wrapper


for name in NAMES:
    ours = counted(getattr(libconv.ndimage, name))
    # Later versions look each function up in a table of what it supports.
    if table := getattr(getattr(scipy._lib, "_array_api", None), "xp_capabilities_table", None):
        table[ours] = table[getattr(scipy.ndimage, name)]
    setattr(scipy.ndimage, name, ours)


def pytest_collection_modifyitems(items):
    mentions = re.compile("|".join(NAMES)).search
    source = functools.cache(inspect.getsource)
    items[:] = [item for item in items if mentions(item.name) or mentions(source(item.function))]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if call.when == "call" and reached:
        with open("outcomes", "a") as file:
            print(report.outcome, item.name, file=file)
    reached.clear()
