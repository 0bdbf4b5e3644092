# The man page and both completions, from their templates and the options in src/cli/usage/.
#   CC_FOR_BUILD  a compiler for this machine, which CC is not in a cross build
CC_FOR_BUILD ?= $(if $(shell command -v cc),cc,$(CC))
MANUALS := $(BUILD)/manuals

.PHONY: manuals
all: manuals
manuals: $(patsubst packaging/%.in,$(MANUALS)/%,$(wildcard packaging/*/*.in))

$(MANUALS)/fill_manual: scripts/manuals/fill_manual.c src/base/error.c src/base/number_text.c \
                        src/os/unix/c_locale.c $(wildcard src/cli/usage/* src/base/*.h) src/conv.h
	@mkdir -p $(@D)
	$(CC_FOR_BUILD) -std=c11 -I. -Isrc -D_GNU_SOURCE -o $@ $(filter %.c,$^) -lm -pthread

$(MANUALS)/%: packaging/%.in $(MANUALS)/fill_manual
	@mkdir -p $(@D)
	$(MANUALS)/fill_manual < $< > $@
