# What differs between systems in the build. The system is the one that the compiler builds for.
#
# The headers here are the interface, and a side is a folder that implements them: linux/, posix/ or
# windows/. The first two share unix/. `make SIDE=posix` builds Linux's command as any UNIX's.
TARGET_TRIPLE := $(shell $(CC) -dumpmachine 2>/dev/null)
is_target = $(findstring -$(1),$(TARGET_TRIPLE))

# LIBRARY_NAME is what programs link with, SONAME what they then load, and SHARED_LIBRARY the file.
ifneq ($(call is_target,windows)$(call is_target,mingw),)
SIDE := windows
SHARED_LIBRARY := libconv.dll
SONAME := $(SHARED_LIBRARY)
LIBRARY_NAME := $(SHARED_LIBRARY)
SHARED_FLAGS := -shared
PREPROCESSOR_FLAGS += -D_USE_MATH_DEFINES -D'CONV_API=__declspec(dllexport)'
LIBRARY_LIBS :=

else ifneq ($(call is_target,darwin)$(call is_target,macos),)
SIDE := posix
SHARED_LIBRARY := libconv.$(VERSION).dylib
SONAME := libconv.$(MAJOR_VERSION).dylib
LIBRARY_NAME := libconv.dylib
SHARED_FLAGS := -shared -Wl,-install_name,@rpath/$(SONAME)
# Apple's linker makes hidden names local when it joins objects.
LOCALIZE_NAMES := true
LIBRARY_LIBS :=
COMMAND_LIBS += $(patsubst %,-Xlinker -rpath -Xlinker %/lib,$(shell brew --prefix 2>/dev/null))

else
SIDE := $(if $(call is_target,linux),linux,posix)
SHARED_LIBRARY := libconv.so.$(VERSION)
SONAME := libconv.so.$(MAJOR_VERSION)
LIBRARY_NAME := libconv.so
# dlclose must leave the code in place, since a context's threads may still be in it.
SHARED_FLAGS := -shared -Wl,-z,nodelete,-soname,$(SONAME),--version-script,packaging/exports.map \
                $(if $(SANITIZE),,-Xlinker --no-undefined)
OBJCOPY ?= objcopy
LOCALIZE_NAMES := $(OBJCOPY) --localize-hidden --wildcard --keep-global-symbol='conv_*'
LIBRARY_LIBS := -ldl -lm
endif

SIDE_SOURCES := $(call sources_in,os/$(SIDE) $(if $(filter-out windows,$(SIDE)),os/unix))
LIBRARY_SOURCES += $(SIDE_SOURCES)

# Another side means other objects, and so new links.
$(SIDE_SOURCES:%.c=$(BUILD)/%.o): $(BUILD)/side
$(BUILD)/side: FORCE
	@mkdir -p $(@D)
	@echo $(SIDE) | cmp -s - $@ || echo $(SIDE) > $@
