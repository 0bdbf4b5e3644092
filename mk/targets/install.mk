# `make install` and `make uninstall`.
#   PREFIX   where conv will run from; bin/ and share/conv/ find each other wherever it is
#   DESTDIR  a folder to stage the tree in, for packagers
#   LIBDIR, ZSHDIR  for systems that keep libraries or zsh's completions elsewhere
PREFIX ?= /usr/local
# Not every shell expands the ~ in PREFIX=~/.local, and conv.pc needs an absolute path.
override PREFIX := $(patsubst ~/%,$(HOME)/%,$(PREFIX))
override PREFIX := $(if $(filter-out /%,$(firstword $(PREFIX))),$(CURDIR)/)$(PREFIX)
LIBDIR ?= $(PREFIX)/lib
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions

TO_PREFIX = $(DESTDIR)$(PREFIX)
TO_LIBDIR = $(DESTDIR)$(LIBDIR)
TO_DATA = $(TO_PREFIX)/share/conv

# $(call each_installed_file,ACTION) calls ACTION with a mode, some files and their folder.
define each_installed_file
$(call $(1),755,$(BUILD)/conv,$(TO_PREFIX)/bin)
$(call $(1),644,src/conv.h,$(TO_PREFIX)/include)
$(call $(1),644,$(BUILD)/$(SHARED_LIBRARY) $(BUILD)/libconv.a,$(TO_LIBDIR))
$(call $(1),644,$(MANUALS)/man/conv.1 packaging/man/test_hw6.1,$(TO_PREFIX)/share/man/man1)
$(call $(1),644,$(MANUALS)/bash/conv,$(TO_PREFIX)/share/bash-completion/completions)
$(call $(1),644,$(MANUALS)/zsh/_conv,$(DESTDIR)$(ZSHDIR))
$(call $(1),644,$(wildcard filters/*.csv),$(TO_DATA)/filters)
$(call $(1),644,images/input.bmp images/README.md,$(TO_DATA)/images)
$(call $(1),755,scripts/test_hw6,$(TO_DATA)/scripts)
$(call $(1),644,scripts/run_solution.py,$(TO_DATA)/scripts)
$(call $(1),644,$(wildcard scripts/hw6/*.*),$(TO_DATA)/scripts/hw6)
$(call $(1),644,$(wildcard $(addprefix src/course/,hostFE.h serialConv.* timing.*)),$(TO_DATA)/src/course)
endef
copy_files = install -d "$(3)" && install -m $(1) $(2) "$(3)"
remove_files = rm -f $(foreach file,$(notdir $(2)),"$(3)/$(file)")

LDCONFIG ?= /sbin/ldconfig
refresh_linker_cache = $(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || $(LDCONFIG) || true)

# sudo drops PATH and the environment, so `sudo make install` could rebuild without CUDA unnoticed.
ifeq ($(MAKECMDGOALS),install)
ifneq ($(or $(file <$(BUILD)/settings),$(SETTINGS)),$(SETTINGS))
$(error conv was built with other options or libraries than this make sees. Pass the same options, \
        and under sudo your PATH too: sudo env PATH="$$PATH" make install. Or rebuild: make all install)
endif
endif

empty :=
escape_spaces = $(subst $(empty) ,\ ,$(1))

define PKG_CONFIG_FILE
prefix=$(call escape_spaces,$(PREFIX))
libdir=$(call escape_spaces,$(subst $(PREFIX)/,$${prefix}/,$(LIBDIR)))
includedir=$${prefix}/include

Name: conv
Description: 2-D image convolution on CPUs and GPUs
Version: $(VERSION)
Cflags: -I$${includedir}
Libs: -L$${libdir} -lconv
Libs.private: $(strip $(LIBRARY_LIBS)) -pthread
endef

.PHONY: install uninstall

install: export CONV_PC = $(PKG_CONFIG_FILE)
install: $(BUILD)/conv libraries manuals
	$(call each_installed_file,copy_files)
	ln -sf ../share/conv/scripts/test_hw6 "$(TO_PREFIX)/bin/test_hw6"
	ln -sf $(SHARED_LIBRARY) "$(TO_LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(TO_LIBDIR)/$(LIBRARY_NAME)"
	install -d "$(TO_LIBDIR)/pkgconfig"
	printf '%s\n' "$$CONV_PC" > "$(TO_LIBDIR)/pkgconfig/conv.pc"
	chmod 644 "$(TO_LIBDIR)/pkgconfig/conv.pc"
	$(refresh_linker_cache)

uninstall:
	$(call each_installed_file,remove_files)
	$(call remove_files,,test_hw6,$(TO_PREFIX)/bin)
	$(call remove_files,,$(SONAME) $(LIBRARY_NAME),$(TO_LIBDIR))
	$(call remove_files,,conv.pc,$(TO_LIBDIR)/pkgconfig)
	[ ! -d "$(TO_DATA)" ] || find "$(TO_DATA)" -type d -empty -delete
	$(refresh_linker_cache)
