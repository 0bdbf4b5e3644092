# The cpu back end's transform, once for each of its levels and precisions. It leaves the compiler
# to fuse its multiplies and adds, and to turn the loops over channels into shuffles.
LIBRARY_SOURCES += $(wildcard src/cpu/fft/*.c $(SIMD_LEVELS:%=src/cpu/fft/simd/%*.c))
FFT_FLAGS := $(if $(SANITIZE),-O1 -g1,-g1 -ftree-vectorize -ffp-contract=fast)
fft_objects = $(BUILD)/src/cpu/fft/simd/$(1).o $(BUILD)/src/cpu/fft/simd/$(1)_doubles.o
$(call fft_objects,baseline): FILE_FLAGS := $(FFT_FLAGS)
$(call fft_objects,avx2): FILE_FLAGS := $(FFT_FLAGS) -mavx2 -mfma
$(call fft_objects,avx512): FILE_FLAGS := $(FFT_FLAGS) -mfma $(addprefix -mavx512,f bw dq vl)
