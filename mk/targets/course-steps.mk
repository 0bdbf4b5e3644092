# `make course-steps` builds the program that measures the steps in docs/report.md.
.PHONY: course-steps
course-steps: $(BUILD)/course_steps

$(BUILD)/scripts/bench/course_steps.o: scripts/bench/course_steps.cl
$(BUILD)/course_steps: $(BUILD)/scripts/bench/course_steps.o $(LIBRARY_OBJECTS) \
                       $(filter-out $(BUILD)/src/cli/%,$(COMMAND_OBJECTS))
	$(LINK) -o $@ $^ $(COMMAND_LIBS) $(LIBRARY_LIBS)

-include $(BUILD)/scripts/bench/course_steps.d
