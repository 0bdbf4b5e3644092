# TEMPORARY: the GPU port deletes this file and the GPU_UNPORTED lines of src/engine/backends.c.
override WITHOUT += cuda vkfft
LIBRARY_SOURCES := $(filter-out src/gpu/% cuda/% $(addprefix src/opencl/,api.c opencl.c programs.c transforms.c),$(LIBRARY_SOURCES))
PREPROCESSOR_FLAGS += -DGPU_UNPORTED
