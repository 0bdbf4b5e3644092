# `make lint` runs every linter; `make format` rewrites the sources as two of them want.
# `scripts/setup ci` installs the tools, except ruff and mypy, which come from PyPI on first use.
find_files = $(sort $(shell find $(wildcard src cuda kernels tests scripts docs packaging .ci) -type f $(1)))
scripts_run_by = $(shell grep -rlIE '^.!.*\b($(1))$$' $(wildcard scripts packaging .ci))

FORMATTED_FILES = $(call find_files,-regex '.*\.\(c\|h\|cl\|cu\|cuh\)')
PYTHON_FILES = $(sort $(call find_files,-name '*.py') $(call scripts_run_by,python3))
SHELL_FILES = $(call scripts_run_by,sh|bash) $(MANUALS)/bash/conv

TIDY_FILES = $(LIBRARY_SOURCES) $(COMMAND_SOURCES) $(wildcard src/os/posix/*.c tests/*/*.c scripts/*/*.c) \
             docs/examples/host.c
LINT_TOOLS := build/lint-tools

.PHONY: lint lint-format lint-c tidy-objects lint-python lint-shell format
lint: lint-format lint-c lint-python lint-shell

lint-format:
	clang-format --dry-run --Werror $(FORMATTED_FILES)

# clang-tidy rides on a clang build, which knows each file's flags and what has changed.
lint-c:
	$(MAKE) BUILD=build/tidy CC=clang WERROR=1 SANITIZE= tidy-objects

tidy-objects: $(call objects,$(TIDY_FILES))
build/tidy/%.o: AFTER_COMPILE = clang-tidy --quiet $(TIDY_FLAGS) $< -- $(COMPILE_FLAGS) $(FILE_FLAGS) \
                                -fno-caret-diagnostics
# A macro names these functions' parameters, and the finding lies in Khronos's header.
build/tidy/src/opencl/loader.o: TIDY_FLAGS = --checks=-readability-inconsistent-declaration-parameter-name
build/tidy/scripts/hw6/%.o: FILE_FLAGS = -Isrc/course

lint-python: $(LINT_TOOLS)/installed
	$(LINT_TOOLS)/bin/ruff check --quiet $(PYTHON_FILES)
	$(LINT_TOOLS)/bin/ruff format --quiet --diff $(PYTHON_FILES)
	$(LINT_TOOLS)/bin/mypy --no-error-summary $(filter-out tests/%,$(PYTHON_FILES))

lint-shell: manuals
	shellcheck $(SHELL_FILES)

format: $(LINT_TOOLS)/installed
	clang-format -i $(FORMATTED_FILES)
	$(LINT_TOOLS)/bin/ruff format $(PYTHON_FILES)

$(LINT_TOOLS)/installed: scripts/lint-requirements.txt
	python3 -m venv $(LINT_TOOLS)
	$(LINT_TOOLS)/bin/pip install --quiet -r $<
	touch $@
