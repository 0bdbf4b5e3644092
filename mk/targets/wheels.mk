# `make wheels` builds a Python wheel for each of WHEEL_SYSTEMS in dist/, all on a Linux machine, and
# `make wheel-windows` builds one. The compilers come from PyPI, and two headers from scripts/setup.
WHEEL_SYSTEMS := linux linux-arm windows macos
WHEEL_FOLDER := dist
CROSS := build/cross

# zig's name for each system, the wheel's tag, and the parts that it lacks
cross_linux := x86_64-linux-gnu.2.28 manylinux_2_28_x86_64
cross_linux-arm := aarch64-linux-gnu.2.28 manylinux_2_28_aarch64
cross_windows := x86_64-windows-gnu win_amd64
cross_macos := aarch64-macos.11.0 macosx_11_0_arm64 cuda

# $(call cross_options,SYSTEM) are make's arguments for a build in $(CROSS)/SYSTEM. zig would drop
# the assertions. The kernels that nvcc builds serve every system.
CROSS_KERNELS := $(CROSS)/built_in.fatbin
cross_options = BUILD=$(CROSS)/$(1) CC="$(CROSS)/zig cc -target $(word 1,$(cross_$(1)))" \
                CFLAGS="-O2 -g0 -UNDEBUG" CPPFLAGS="-isystem $(CROSS)/include" LDFLAGS=-s \
                SANITIZE= STRIP=true WITHOUT="png jpeg tiff webp fits $(word 3,$(cross_$(1)))" \
                NVCC=$(CROSS)/cuda/bin/nvcc CUDA_LIBRARY_FOLDER= CUDA_BUILT_IN=$(CROSS_KERNELS)

.PHONY: wheels wheel-contents cross-tools $(WHEEL_SYSTEMS:%=wheel-%) $(WHEEL_SYSTEMS:%=cross-%)
wheels: $(WHEEL_SYSTEMS:%=wheel-%)

$(WHEEL_SYSTEMS:%=wheel-%): wheel-%: cross-tools
	$(MAKE) $(call cross_options,$*) wheel-contents
	CONV_WHEEL_CONTENTS=$(CROSS)/$*/wheel CONV_WHEEL_PLATFORM=$(word 2,$(cross_$*)) \
	    $(CROSS)/tools/bin/hatchling build --target wheel --directory $(WHEEL_FOLDER)

# `make cross-windows GOALS=tests/native/test_fft` builds a test of the library with a wheel's objects.
$(WHEEL_SYSTEMS:%=cross-%): cross-%: cross-tools
	$(MAKE) $(call cross_options,$*) COMMAND_SOURCES= $(GOALS:%=$(CROSS)/$*/%)

# What packaging/wheel_hook.py adds to the Python files.
STRIP ?= strip
wheel-contents: $(BUILD)/parts shared-library
	rm -rf $(BUILD)/wheel
	mkdir $(BUILD)/wheel
	cp $(BUILD)/$(SHARED_LIBRARY) $(BUILD)/wheel/$(SONAME)
	$(STRIP) -S -x $(BUILD)/wheel/$(SONAME)

cross-tools: $(CROSS)/installed
	$(MAKE) $(call cross_options,linux) $(CROSS_KERNELS)

# Only these of this machine's headers suit every system. On macOS, VkFFT looks in OpenCL/.
$(CROSS)/installed: packaging/wheel-requirements.txt
	scripts/setup wheels
	python3 -m venv $(CROSS)/tools
	$(CROSS)/tools/bin/pip install --quiet --no-compile --only-binary :all: -r $<
	mkdir -p $(CROSS)/include
	cd $(CROSS) && ln -sfn tools/lib/*/site-packages/ziglang/zig zig && \
	    ln -sfn tools/lib/*/site-packages/nvidia/cu13 cuda
	cd $(CROSS)/include && ln -sf /usr/include/CL /usr/include/vkFFT.h . && ln -sfn CL OpenCL
	touch $@
