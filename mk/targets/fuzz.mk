# `make fuzz` runs each libFuzzer target in tests/fuzz/ briefly, from a fixed seed; `make fuzz-bmp`
# runs one. It needs clang. An input that fails is left in build/fuzz/.
#   FUZZ_ARGS  libFuzzer's options, as in FUZZ_ARGS=-max_total_time=600
FUZZ_ARGS ?= -seed=1 -runs=20000
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZERS := $(FUZZ_NAMES:%=$(BUILD)/tests/fuzz/fuzz_%)
FUZZED_SOURCES := tests/fuzz/decoder.c \
    $(filter src/os/% src/base/% src/filter/% src/formula/% src/core/% src/io/%,$(LIBRARY_SOURCES) $(COMMAND_SOURCES))

.PHONY: fuzz fuzz-programs fuzzers $(FUZZ_NAMES:%=fuzz-%)
fuzz: $(FUZZ_NAMES:%=fuzz-%)

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: fuzz-programs
	cd build/fuzz && tests/fuzz/fuzz_$* $(FUZZ_ARGS) -timeout=20 -max_len=4096 corpus/$* > $*.log 2>&1 \
	    || { tail -n 60 $*.log; exit 1; }
	@echo "$*: $$(tail -n 1 build/fuzz/$*.log)"

fuzz-programs:
	$(MAKE) BUILD=build/fuzz CC=clang SANITIZE=fuzzer-no-link,address,undefined fuzzers
	rm -rf build/fuzz/corpus
	PYTHONPATH=tests $(PYTHON) tests/fuzz/write_seeds.py build/fuzz/corpus

fuzzers: $(FUZZERS)

$(FUZZERS): %: %.o $(call objects,$(FUZZED_SOURCES))
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(COMMAND_LIBS) -ldl -lm
