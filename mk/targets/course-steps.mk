# `make course-steps` builds the program that measures the steps in docs/report.md.
.PHONY: course-steps
course-steps: $(BUILD)/course_steps

$(BUILD)/scripts/bench/course_steps.o: scripts/bench/course_steps.cl

# The hand-in is timed as the course compiles it.
$(BUILD)/course_steps: $(BUILD)/scripts/bench/course_steps.o src/course/hostFE.c $(LIBRARY_OBJECTS) \
                       $(filter-out $(BUILD)/src/cli/% %/hostFE.o,$(COMMAND_OBJECTS))
	$(LINK) -O3 -ffloat-store -o $@ $^ $(COMMAND_LIBS) $(LIBRARY_LIBS)

-include $(BUILD)/scripts/bench/course_steps.d
