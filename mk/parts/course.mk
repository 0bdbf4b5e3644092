# The course's files are built as the course builds them. clang has no -ffloat-store.
$(BUILD)/src/course/serialConv.o $(BUILD)/src/course/hostFE.o: FILE_FLAGS = -O3 \
    $(shell $(CC) -Werror -ffloat-store -E - </dev/null >/dev/null 2>&1 && echo -ffloat-store)

$(BUILD)/src/course/hand_in.o: kernels/convolution.cl
