#include "cuda/tensor.h"

#include "os/embed.h"

EMBED_FILE(tensor_source, "cuda/tensor.cuh");
EMBED_FILE(tensor_bytes_source, "cuda/tensor_bytes.cu");
EMBED_FILE(tensor_halves_source, "cuda/tensor_halves.cu");

const char *tensor_refusal(const gpu *gpu, const problem *problem) {
    if (gpu->tensor_shared_bytes == 0)
        return "it needs a GPU of compute capability 8.0 or later";
    if (problem->reproducible)
        return "only the direct algorithm is reproducible, since the others reorder the sum";
    if (problem_divides(problem))
        return "it is too rough where few pixels are valid or opaque to divide by their weight";
    return NULL;
}
