#include "helper.h"

void *hw6_allocate(size_t count, size_t size) {
    void *block = calloc(count, size);
    if (!block) {
        perror("calloc");
        exit(EXIT_FAILURE);
    }
    return block;
}

char *readSource(const char *path) {
    FILE *file = fopen(path, "rb");
    char *text = NULL;
    size_t capacity = 0;
    if (!file || getdelim(&text, &capacity, '\0', file) < 0) {
        fprintf(stderr, "%s is empty or cannot be read\n", path);
        exit(EXIT_FAILURE);
    }
    fclose(file);
    return text;
}

float *readFilter(const char *path, int *width) {
    char *text = readSource(path);
    char *rest;
    *width = (int)strtol(text, &rest, 10);
    size_t count = (size_t)*width * *width;
    float *weights = hw6_allocate(count, sizeof *weights);
    for (size_t i = 0; i < count; i++)
        weights[i] = strtof(rest, &rest);
    free(text);
    return weights;
}
