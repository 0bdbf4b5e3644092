# Options, as in `make WITHOUT="cuda tiff"`:
#   WITHOUT   optional parts to leave out: any that `make` says it found, such as cuda or png
#   WERROR=1  warnings are errors
#   SANITIZE  a list for -fsanitize=
#   BUILD     the folder for objects and programs
BUILD ?= build/release
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

# $(call part,NAME,WHY_NOT[,DETAIL]) is not empty when NAME is wanted and WHY_NOT is empty.
PARTS_FOUND :=
PARTS_LEFT_OUT :=
part = $(strip $(if $(filter $(1),$(WITHOUT)),$(eval PARTS_LEFT_OUT += $(1): named in WITHOUT|), \
           $(if $(strip $(2)),$(eval PARTS_LEFT_OUT += $(1): $$(strip $$(2))|), \
               $(eval PARTS_FOUND += $(1) $$(3))yes)))

# $(call optional,NAME,PACKAGE) is the same for a part that needs one of pkg-config's packages.
optional = $(call part,$(1),$(if $(shell $(PKG_CONFIG) --exists '$(2)' 2>/dev/null && echo yes),, \
               pkg-config does not find $(2)))

# The first build says what it found and left out, and so does any build after that changes.
all: $(BUILD)/parts
$(BUILD)/parts: export PARTS = optional parts found: $(or $(strip $(PARTS_FOUND)),none)|$(PARTS_LEFT_OUT)
$(BUILD)/parts: FORCE
	@mkdir -p $(@D)
	@[ "$$PARTS" = "$$(cat $@ 2>/dev/null)" ] || \
	    printf '%s' "$$PARTS" | tee $@ | tr '|' '\n' | sed '2,$$s/^ */left out /' >&2

# A variable may be named after its type. Clang's -Wshadow allows that, and GCC's needs `=local`.
SHADOW := $(shell $(CC) -Wshadow=local -Werror -E - </dev/null >/dev/null 2>&1 && echo =local)
WARNINGS := -Wall -Wextra -Wshadow$(SHADOW) -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
            $(if $(WERROR),-Werror)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
PREPROCESSOR_FLAGS := -Isrc -I. -idirafter src/opencl/fallback \
                      -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DCL_TARGET_OPENCL_VERSION=120

# Fusing a multiply and an add changes the result, so it happens only where the code asks for it.
COMPILE_FLAGS = -std=c11 $(PREPROCESSOR_FLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) $(SANITIZER_FLAGS) \
                -ffp-contract=off -fno-math-errno -fPIC -fvisibility=hidden -pthread
COMPILE = $(CC) $(COMPILE_FLAGS)
LINK = $(CC) $(CFLAGS) $(SANITIZER_FLAGS) $(LDFLAGS) -pthread

COMMAND_LIBS :=
