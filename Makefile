# `make` builds ./conv. The options are in mk/config.mk, and the other targets in mk/.
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
MAKEFLAGS += --no-builtin-rules --no-print-directory
ifneq ($(filter 3.%,$(MAKE_VERSION)),)
$(error this is GNU make $(MAKE_VERSION), and 4.2 is needed: scripts/setup installs it, as gmake on macOS)
endif

# `make submission` takes these as plain text: make must not expand a $ in them, even to export them.
$(foreach name,ID URL NAMES,$(eval override export $(name) := $$(value $(name))))

sources_in = $(wildcard $(patsubst %,src/%/*.c,$(1)))
LIBRARY_SOURCES := $(call sources_in,os base filter filter/* formula core graph graph/* engine deconvolve deconvolve/psf serial cpu cpu/variants \
                                     gpu gpu/* opencl) cuda/half_weights.c cuda/tensor_weights.c
COMMAND_SOURCES := $(call sources_in,io io/file io/metadata course cli cli/*)

VERSION := $(shell sed -n 's/^.define CONV_VERSION "\(.*\)"/\1/p' src/conv.h)
MAJOR_VERSION := $(firstword $(subst ., ,$(VERSION)))

include mk/config.mk src/os/system.mk
# Each part may add sources and libraries, so these come before the lists of objects.
include $(wildcard mk/parts/*.mk)

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
LIBRARY_OBJECTS := $(call objects,$(LIBRARY_SOURCES))
COMMAND_OBJECTS := $(call objects,$(COMMAND_SOURCES))

.PHONY: all clean FORCE
all: conv

# A new file, since macOS kills a signed program that was overwritten.
conv: $(BUILD)/conv FORCE
	@cmp -s $< $@ || { rm -f $@ && cp $< $@; }

$(BUILD)/conv: $(COMMAND_OBJECTS) $(LIBRARY_OBJECTS)
	$(LINK) -o $@ $^ $(COMMAND_LIBS) $(LIBRARY_LIBS)

$(BUILD)/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(COMPILE) $(FILE_FLAGS) -MMD -MP -c -o $@ $<
	$(AFTER_COMPILE)

# Everything is rebuilt when a flag changes or an optional library comes or goes.
SETTINGS := $(strip $(COMPILE) $(LINK) $(COMMAND_LIBS) $(LIBRARY_LIBS))
$(BUILD)/settings: export SETTINGS := $(SETTINGS)
$(BUILD)/settings: FORCE
	@mkdir -p $(@D)
	@printf '%s\n' "$$SETTINGS" | cmp -s - $@ || printf '%s\n' "$$SETTINGS" > $@

clean:
	rm -rf build conv

include $(wildcard mk/targets/*.mk)
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
