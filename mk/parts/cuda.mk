# The cuda back end, when a toolkit of version 12 or later is found. Set NVCC to choose one.
NVCC ?= $(or $(shell command -v nvcc),$(wildcard /usr/local/cuda/bin/nvcc))
CUDA_VERSION := $(if $(NVCC),$(shell $(NVCC) --version 2>/dev/null | sed -n 's/.*release \([0-9.]*\).*/\1/p'))

# nvcc may be a link or a wrapper, so it is asked where it lives. NVIDIA's installer and conda put
# the files under targets/, and Debian and Ubuntu among the system's own.
CUDA_BIN_FOLDER := $(if $(CUDA_VERSION),$(shell $(NVCC) --dryrun -x cu -E /dev/null 2>&1 | \
                        sed -n 's/.* _HERE_=//p'))
CUDA_ROOTS := $(realpath $(foreach bin,$(CUDA_BIN_FOLDER) $(dir $(if $(NVCC),$(shell command -v $(NVCC)))), \
                  $(addprefix $(bin)/../,targets/$(shell uname -m)-linux targets/sbsa-linux .)))
cuda_folder_with = $(realpath $(dir $(firstword $(wildcard \
                       $(foreach root,$(CUDA_ROOTS),$(addprefix $(root)/,$(1)))))))
CUDA_INCLUDE_FOLDER := $(call cuda_folder_with,include/cuda.h)
CUDA_LIBRARY_FOLDER ?= $(call cuda_folder_with,$(addsuffix /libnvrtc.so*,lib64 lib lib/$(shell uname -m)-linux-gnu))
CUDA_LIBRARY_FOLDER := $(CUDA_LIBRARY_FOLDER)
CUDA_MISSING_HEADERS := $(strip $(foreach header,cuda.h nvrtc.h cufft.h, \
                            $(if $(wildcard $(CUDA_INCLUDE_FOLDER)/$(header)),,$(header))))

ifeq ($(NVCC),)
CUDA_FAULT := nvcc is neither on PATH nor in /usr/local/cuda/bin
else ifeq ($(CUDA_VERSION),)
CUDA_FAULT := $(NVCC) --version names no release
else ifneq ($(filter 7.% 8.% 9.% 10.% 11.%,$(CUDA_VERSION)),)
CUDA_FAULT := $(NVCC) is release $(CUDA_VERSION), and 12.0 or later is needed
else ifneq ($(CUDA_MISSING_HEADERS),)
CUDA_FAULT := the toolkit of $(NVCC) lacks $(CUDA_MISSING_HEADERS)
endif

ifneq ($(call part,cuda,$(CUDA_FAULT),($(CUDA_VERSION) in $(or $(CUDA_LIBRARY_FOLDER),the loader's path))),)
# Machine code for the oldest GPU that the toolkit knows and for each later generation, and PTX for
# generations to come. CUDA_TARGETS=86 makes it for one alone, which is quicker.
CUDA_ARCHITECTURES := $(shell $(NVCC) --list-gpu-code | sed 's/sm_//' | sort -n)
CUDA_OLDEST := $(firstword $(CUDA_ARCHITECTURES))
CUDA_TARGETS ?= $(sort $(CUDA_OLDEST) $(filter %0,$(CUDA_ARCHITECTURES)))
CUDA_BUILT_IN := $(BUILD)/cuda/built_in.fatbin

LIBRARY_SOURCES += $(filter-out $(LIBRARY_SOURCES),$(wildcard cuda/*.c))
PREPROCESSOR_FLAGS += -DHAVE_CUDA $(patsubst %,-isystem %,$(filter-out /usr/include,$(CUDA_INCLUDE_FOLDER))) \
                      -DCUDA_LIBRARY_FOLDER='"$(CUDA_LIBRARY_FOLDER)"' \
                      -DCUDA_BUILT_IN_BINARY='"$(CUDA_BUILT_IN)"' \
                      -DCUDA_OLDEST_ARCHITECTURE=$(CUDA_OLDEST)

$(BUILD)/cuda/backend.o: $(CUDA_BUILT_IN)
$(BUILD)/cuda/tensor.o: $(wildcard cuda/tensor*.cu*)
CUDA_COMPILE = $(NVCC) $(if $(WERROR),-Werror all-warnings) -Wno-deprecated-gpu-targets \
               -arch=compute_$(CUDA_OLDEST) $(addprefix -code=,compute_$(CUDA_OLDEST) $(CUDA_TARGETS:%=sm_%))
$(CUDA_BUILT_IN): cuda/built_in.cu $(wildcard kernels/*)
	@mkdir -p $(@D)
	$(CUDA_COMPILE) -I. --fmad=false -fatbin -o $@ $<

# The twin of the course's hand-in
CUDA_TWIN := $(BUILD)/cuda/hostFE.so
$(BUILD)/src/course/hand_in_cuda.o: $(CUDA_TWIN)
$(BUILD)/src/course/hand_in_cuda.o: FILE_FLAGS = -DCUDA_TWIN_LIBRARY='"$(CUDA_TWIN)"'
$(CUDA_TWIN): cuda/hostFE.cu
	@mkdir -p $(@D)
	$(CUDA_COMPILE) -O3 -shared -Xcompiler -fPIC -o $@ $<
endif
