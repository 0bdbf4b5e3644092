# `make test` runs the suite, and `make test-slow` the tests that need minutes or gigabytes.
#   PYTEST_ARGS  more arguments, as in PYTEST_ARGS="-k border -x"; "-n 0" runs one test at a time
#   PYTHON       a Python with pytest, NumPy, SciPy, Pillow and tifffile
PYTHON ?= $(or $(shell scripts/find_python),$(error no Python has pytest, NumPy, SciPy, Pillow \
          and tifffile: run `scripts/setup test`, or set PYTHON))

# gcc 12's sanitizers fail at start-up under the wider address randomisation of recent kernels.
PYTEST = $(shell setarch -R true 2>/dev/null && echo setarch -R) $(PYTHON) -m pytest

# With pytest-xdist, the files of tests share the cores.
PYTEST_WORKERS = $(shell $(PYTHON) -c 'import xdist' 2>/dev/null && \
                     echo --numprocesses $$(nproc) --maxprocesses 8 --dist loadfile)

.PHONY: test test-slow test-programs test-programs-release test-programs-asan test-programs-tsan

test: test-programs
	$(PYTEST) -m "not slow" $(PYTEST_WORKERS) $(PYTEST_ARGS)

test-slow: test-programs
	$(PYTEST) -m slow $(PYTEST_ARGS)

test-programs: test-programs-release test-programs-asan test-programs-tsan

# After `all`, so that `make -j all test` never has two makes at work in one folder.
test-programs-release: all
	$(MAKE) BUILD=build/release SANITIZE= all native-tests

test-programs-asan:
	$(MAKE) BUILD=build/asan SANITIZE=address,undefined build/asan/conv native-tests

test-programs-tsan:
	$(MAKE) BUILD=build/tsan SANITIZE=thread build/tsan/conv native-tests
