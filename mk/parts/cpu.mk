# The cpu back end. Only its inner loops get instruction-set flags, so the rest runs anywhere. Each
# level is compiled twice: simd/NAME_doubles.c is simd/NAME.c in float64.
SIMD_LEVELS := baseline $(if $(filter x86_64-%,$(TARGET_TRIPLE)),avx2 avx512)
LIBRARY_SOURCES += $(foreach level,$(SIMD_LEVELS),$(wildcard src/cpu/simd/$(level)*.c))

# Under a sanitizer these unrolled loops would take minutes to optimise fully.
SIMD_FLAGS := $(if $(SANITIZE),-O1 -g1)
$(BUILD)/src/cpu/simd/baseline.o $(BUILD)/src/cpu/simd/baseline_doubles.o: FILE_FLAGS := $(SIMD_FLAGS)
$(BUILD)/src/cpu/simd/avx2.o $(BUILD)/src/cpu/simd/avx2_doubles.o: \
    FILE_FLAGS := $(SIMD_FLAGS) -mavx2 -mfma

# Without these, GCC moves a large tile's sums from register to register on their way round a loop.
TILE_FLAGS := -fira-region=one -fno-tree-coalesce-vars
TILE_FLAGS := $(shell $(CC) $(TILE_FLAGS) -Werror -E - </dev/null >/dev/null 2>&1 && echo $(TILE_FLAGS))
$(BUILD)/src/cpu/simd/avx512.o $(BUILD)/src/cpu/simd/avx512_doubles.o: \
    FILE_FLAGS := $(SIMD_FLAGS) $(TILE_FLAGS) -mfma $(addprefix -mavx512,f bw dq vl vnni)
