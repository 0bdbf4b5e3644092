# The cuda back end, when a toolkit of version 12 or later is found. Set NVCC to choose one.
NVCC ?= $(or $(shell command -v nvcc),$(wildcard /usr/local/cuda/bin/nvcc))
CUDA_ROOT := $(if $(filter cuda,$(WITHOUT)),,$(abspath $(dir $(realpath $(NVCC)))..))
CUDA_MAJOR := $(if $(and $(NVCC),$(CUDA_ROOT)),$(shell $(NVCC) --version | sed -n 's/.*release \([0-9]*\).*/\1/p'))

ifneq ($(filter-out 7 8 9 10 11,$(CUDA_MAJOR)),)
# Machine code for the oldest GPU that the toolkit knows and for each later generation, and PTX for
# generations to come. CUDA_TARGETS=86 makes it for one alone, which is quicker.
CUDA_ARCHITECTURES := $(shell $(NVCC) --list-gpu-code | sed 's/sm_//' | sort -n)
CUDA_OLDEST := $(firstword $(CUDA_ARCHITECTURES))
CUDA_TARGETS ?= $(sort $(CUDA_OLDEST) $(filter %0,$(CUDA_ARCHITECTURES)))
CUDA_BUILT_IN := $(BUILD)/cuda/built_in.fatbin

LIBRARY_SOURCES += $(filter-out $(LIBRARY_SOURCES),$(wildcard cuda/*.c))
PREPROCESSOR_FLAGS += -DHAVE_CUDA $(patsubst %,-isystem %,$(filter-out /usr/include,$(CUDA_ROOT)/include)) \
                      -DCUDA_TOOLKIT='"$(CUDA_ROOT)"' -DCUDA_BUILT_IN_BINARY='"$(CUDA_BUILT_IN)"' \
                      -DCUDA_OLDEST_ARCHITECTURE=$(CUDA_OLDEST)

$(BUILD)/cuda/backend.o: $(CUDA_BUILT_IN)
$(BUILD)/cuda/tensor.o: $(wildcard cuda/tensor*.cu*)
$(CUDA_BUILT_IN): cuda/built_in.cu $(addprefix kernels/,dialect.h frame.h samples.h spans.h general.cl \
                  fft.cl peak.cl step_frame.h step_runs.h srgb.h steps.cl)
	@mkdir -p $(@D)
	$(NVCC) -I. --fmad=false $(if $(WERROR),-Werror all-warnings) -Wno-deprecated-gpu-targets -fatbin \
	    -arch=compute_$(CUDA_OLDEST) $(addprefix -code=,compute_$(CUDA_OLDEST) $(CUDA_TARGETS:%=sm_%)) -o $@ $<
endif
