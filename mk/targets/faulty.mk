# A copy of the command whose results the tests can spoil; see tests/faulty/faults.c.
FAULTY_FUNCTIONS := clCreateProgramWithSource hand_in_call verify_stage conv_run access

native-tests: $(BUILD)/faulty-conv

$(BUILD)/faulty-conv: $(BUILD)/tests/faulty/faults.o $(COMMAND_OBJECTS) $(LIBRARY_OBJECTS)
	$(LINK) -o $@ $^ $(FAULTY_FUNCTIONS:%=-Wl,--wrap=%) $(COMMAND_LIBS) $(LIBRARY_LIBS)
