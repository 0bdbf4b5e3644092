# The steps are plain loops, which become vector code only with these. The cpu back end compiles
# them again for its wider levels.
LIBRARY_SOURCES += $(wildcard $(SIMD_LEVELS:%=src/cpu/steps/%*.c))
STEP_FLAGS := $(if $(SANITIZE),-O1 -g1,-g1 -ftree-vectorize -fno-trapping-math)
step_objects = $(BUILD)/src/cpu/steps/$(1).o $(BUILD)/src/cpu/steps/$(1)_doubles.o
$(BUILD)/src/core/step_%.o: FILE_FLAGS := $(STEP_FLAGS)
$(call step_objects,avx2): FILE_FLAGS := $(STEP_FLAGS) -mavx2
$(call step_objects,avx512): FILE_FLAGS := $(STEP_FLAGS) $(addprefix -mavx512,f bw dq vl)
