# Pointwise programs run plain loops, which become vector code only with these. The cpu back end compiles
# them again for its wider levels.
LIBRARY_SOURCES += $(wildcard $(SIMD_LEVELS:%=src/cpu/pointwise/%*.c))
POINTWISE_FLAGS := $(if $(SANITIZE),-O1 -g1,-g1 -ftree-vectorize -fno-trapping-math)
pointwise_objects = $(BUILD)/src/cpu/pointwise/$(1).o $(BUILD)/src/cpu/pointwise/$(1)_doubles.o
$(BUILD)/src/core/pointwise_%.o: FILE_FLAGS := $(POINTWISE_FLAGS)
$(call pointwise_objects,avx2): FILE_FLAGS := $(POINTWISE_FLAGS) -mavx2
$(call pointwise_objects,avx512): FILE_FLAGS := $(POINTWISE_FLAGS) $(addprefix -mavx512,f bw dq vl)
