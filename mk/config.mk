# Options, as in `make WITHOUT="cuda tiff"`:
#   WITHOUT   optional parts to leave out: cuda, fftw, vkfft, png, jpeg, tiff
#   WERROR=1  warnings are errors
#   SANITIZE  a list for -fsanitize=
#   BUILD     the folder for objects and programs
BUILD ?= build/release
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

# $(call optional,NAME,PACKAGE) is not empty when pkg-config has PACKAGE and NAME is wanted.
optional = $(if $(filter $(1),$(WITHOUT)),,$(shell $(PKG_CONFIG) --exists $(2) 2>/dev/null && echo yes))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
            $(if $(WERROR),-Werror)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
PREPROCESSOR_FLAGS := -Isrc -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DCL_TARGET_OPENCL_VERSION=120

# Fusing a multiply and an add changes the result, so it happens only where the code asks for it.
COMPILE_FLAGS = -std=c11 $(PREPROCESSOR_FLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) $(SANITIZER_FLAGS) \
                -ffp-contract=off -fno-math-errno -fPIC -fvisibility=hidden -pthread
COMPILE = $(CC) $(COMPILE_FLAGS)
LINK = $(CC) $(CFLAGS) $(SANITIZER_FLAGS) $(LDFLAGS) -pthread

LIBRARY_LIBS := -ldl -lm
COMMAND_LIBS :=
