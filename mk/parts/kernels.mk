# Kernel sources are embedded by the assembler, out of sight of the compiler's dependency lists.
$(BUILD)/src/gpu/sources.o: $(wildcard kernels/*)
