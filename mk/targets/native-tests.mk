# Each tests/native/test_NAME.c is a program, linked with the other files there and with all of the
# product but its command line.
NATIVE_TEST_SOURCES := $(wildcard tests/native/test_*.c)
NATIVE_SUPPORT_OBJECTS := $(call objects,$(filter-out $(NATIVE_TEST_SOURCES),$(wildcard tests/native/*.c tests/native/*/*.c)))
NATIVE_TESTS := $(patsubst %.c,$(BUILD)/%,$(NATIVE_TEST_SOURCES))

.PHONY: native-tests
native-tests: $(NATIVE_TESTS)

$(NATIVE_TESTS): %: %.o $(NATIVE_SUPPORT_OBJECTS) $(LIBRARY_OBJECTS) \
                 $(filter-out $(BUILD)/src/cli/%,$(COMMAND_OBJECTS))
	$(LINK) -o $@ $^ $(TEST_LINK_FLAGS) $(COMMAND_LIBS) $(LIBRARY_LIBS)

$(BUILD)/tests/native/test_failures: TEST_LINK_FLAGS := -Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc
