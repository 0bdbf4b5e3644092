#include "cuda/tensor.h"

#include "base/embed.h"

EMBED_FILE(tensor_source, "cuda/tensor.cuh");
EMBED_FILE(tensor_bytes_source, "cuda/tensor_bytes.cu");
EMBED_FILE(tensor_halves_source, "cuda/tensor_halves.cu");

const char *tensor_refusal(const gpu *card, const problem *task) {
    if (card->tensor_shared_bytes == 0)
        return "it needs a GPU of compute capability 8.0 or later";
    return problem_transform_refusal(task);
}
