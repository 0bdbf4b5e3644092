# libconv, shared and static. Its files' names are in src/os/system.mk.
.PHONY: libraries shared-library
all: libraries
libraries: shared-library $(BUILD)/libconv.a
shared-library: $(BUILD)/$(LIBRARY_NAME)

$(BUILD)/$(SHARED_LIBRARY): $(LIBRARY_OBJECTS) packaging/exports.map
	$(LINK) $(SHARED_FLAGS) -o $@ $(LIBRARY_OBJECTS) $(LIBRARY_LIBS)

ifneq ($(LIBRARY_NAME),$(SHARED_LIBRARY))
$(BUILD)/$(LIBRARY_NAME): $(BUILD)/$(SHARED_LIBRARY)
	ln -sf $(SHARED_LIBRARY) $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@
endif

# An archive has no export list. Joined into one object, its inner names can be made local, so they
# never clash with a program's own.
$(BUILD)/libconv.a: $(LIBRARY_OBJECTS)
	$(CC) -r -nostdlib -o $(BUILD)/libconv.o $^
	$(LOCALIZE_NAMES) $(BUILD)/libconv.o
	$(AR) rcs $@ $(BUILD)/libconv.o
