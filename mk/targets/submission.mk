# `make submission ID=1234567` writes the course's hand-in, HW6_1234567.zip.
#   URL         the report's address, for url.txt
#   NAMES=2025  host_fe.c and host_fe() instead of hostFE.c and hostFE()
#   CUDA=1      adds the twin, cuda/hostFE.cu
.PHONY: submission
# Some systems set CUDA to a toolkit's folder, so only the command line counts.
submission: override export CUDA := $(if $(filter command%,$(origin CUDA)),$(value CUDA))
submission:
	@python3 scripts/make_submission.py
