# libconv, shared and static. The soname's number is the version's first.
VERSION := $(shell sed -n 's/^.define CONV_VERSION "\(.*\)"/\1/p' src/conv.h)
SONAME := libconv.so.$(firstword $(subst ., ,$(VERSION)))
SHARED_LIBRARY := libconv.so.$(VERSION)
OBJCOPY ?= objcopy

.PHONY: libraries
all: libraries
libraries: $(BUILD)/libconv.so $(BUILD)/libconv.a

# dlclose must leave the code in place, since a context's threads may still be in it.
$(BUILD)/$(SHARED_LIBRARY): $(LIBRARY_OBJECTS) packaging/exports.map
	$(LINK) -shared -Wl,-z,nodelete,-soname,$(SONAME),--version-script,packaging/exports.map \
	    $(if $(SANITIZE),,-Xlinker --no-undefined) -o $@ $(LIBRARY_OBJECTS) $(LIBRARY_LIBS)

$(BUILD)/libconv.so: $(BUILD)/$(SHARED_LIBRARY)
	ln -sf $(SHARED_LIBRARY) $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

# An archive has no export list. Joined into one object, its inner names can be made local, so they
# never clash with a program's own.
$(BUILD)/libconv.a: $(LIBRARY_OBJECTS)
	$(CC) -r -nostdlib -o $(BUILD)/libconv.o $^
	$(OBJCOPY) --localize-hidden --wildcard --keep-global-symbol='conv_*' $(BUILD)/libconv.o
	$(AR) rcs $@ $(BUILD)/libconv.o
