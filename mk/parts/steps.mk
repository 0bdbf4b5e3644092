# The steps are plain loops, which become vector code only with these.
$(BUILD)/src/core/step_%.o: FILE_FLAGS := $(if $(SANITIZE),-O1 -g1,-g1 -ftree-vectorize -fno-trapping-math)
