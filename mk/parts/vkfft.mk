# The opencl back end's transforms. VkFFT is one header with no pkg-config file, so the compiler is
# asked for it; CPPFLAGS="-isystem DIR" finds a copy elsewhere.
VKFFT_FOUND := $(call part,vkfft,$(shell $(CC) $(CPPFLAGS) -DVKFFT_BACKEND=3 -M -include vkFFT.h \
                   -x c /dev/null >/dev/null 2>&1 || echo $(CC) does not find vkFFT.h))

ifneq ($(VKFFT_FOUND),)
PREPROCESSOR_FLAGS += -DHAVE_VKFFT
# The header's 30,000 lines only write and launch kernels, and are slow to optimise or instrument.
# At -O0 zig adds a sanitizer, which must be refused by name.
$(BUILD)/src/opencl/transforms.o: FILE_FLAGS := -O0 -g0 -fno-sanitize=all,undefined -U_FORTIFY_SOURCE
else
LIBRARY_SOURCES := $(filter-out src/opencl/transforms.c,$(LIBRARY_SOURCES))
endif
