# Measures this machine's column of src/cpu/cost_table.h.
FIT_COSTS := $(BUILD)/scripts/bench/fit_cpu_costs

.PHONY: fit-costs
fit-costs: $(FIT_COSTS)
	$(FIT_COSTS)

$(FIT_COSTS): %: %.o $(LIBRARY_OBJECTS)
	$(LINK) -o $@ $^ $(LIBRARY_LIBS)
