#include "gpu/programs.h"

#include <stdlib.h>

#include "base/background_task.h"
#include "base/error.h"
#include "gpu/cache.h"
#include "os/fork.h"

/* Loading a binary; and a line through the times of NVRTC and of NVIDIA's OpenCL, from 0.15 s for
 * 300 instructions to 1.5 s for 7,000. PoCL is alike. */
#define LOAD_MS 1.0
#define EMPTY_BUILD_MS 100.0
#define BUILD_MS_PER_INSTRUCTION 0.2

enum { MOST_LOSSES = 64 };

typedef struct workshop {
    uint64_t on_disk[CACHE_ENTRIES]; /* when the device was opened */
    int on_disk_count;

    /* Under the global lock. */
    struct loss {
        uint64_t key;
        double ms;
    } losses[MOST_LOSSES];
    bool is_building;
    recipe wanted;
    background_task builder;
} workshop;

conv_status programs_start(gpu *card, conv_error *error) {
    card->workshop = calloc(1, sizeof *card->workshop);
    if (!card->workshop)
        return OUT_OF_MEMORY(error);
    card->workshop->on_disk_count = cache_list(card->workshop->on_disk);
    return CONV_OK;
}

void programs_stop(gpu *card) {
    if (card->workshop)
        background_task_wait(&card->workshop->builder);
    free(card->workshop);
}

static conv_status find_functions(gpu *card, const recipe *source, gpu_program *program,
                                  conv_error *error) {
    conv_status status = CONV_OK;
    for (int i = 0; i < MOST_FUNCTIONS && source->functions[i] && status == CONV_OK; i++)
        status = card->api->find(card, program->module, source->functions[i],
                                 &program->functions[i], error);
    if (status != CONV_OK) {
        card->api->unload(card, program);
        *program = (gpu_program){0};
    }
    return status;
}

static conv_status load(gpu *card, const recipe *source, bytes binary, gpu_program *program,
                        conv_error *error) {
    TRY(card->api->load(card, binary, &program->module, error));
    return find_functions(card, source, program, error);
}

static conv_status compile(gpu *card, const recipe *source, const char *text, gpu_program *program,
                           conv_error *error) {
    bytes binary = {0};
    conv_status status = card->api->compile(card, text, &program->module, &binary, error);
    if (status == CONV_OK)
        status = find_functions(card, source, program, error);
    if (status == CONV_OK && binary.data)
        cache_store(recipe_key(card, source), text, binary);
    free(binary.data);
    return status;
}

static bool is_in_binary(const gpu *card, const recipe *source) {
    return source->is_built_in && card->built_in_binary;
}

static conv_status build(gpu *card, const recipe *source, gpu_program *program, conv_error *error) {
    if (is_in_binary(card, source))
        return load(card, source, (bytes){(void *)card->built_in_binary, 0}, program, error);
    char *text = recipe_text(card, source);
    if (!text)
        return OUT_OF_MEMORY(error);
    bytes binary = cache_fetch(recipe_key(card, source), text);
    bool loaded = binary.data && load(card, source, binary, program, NULL) == CONV_OK;
    conv_status status = loaded ? CONV_OK : compile(card, source, text, program, error);
    free(binary.data);
    free(text);
    return status;
}

static conv_status make(gpu *card, const void *source, void **object, conv_error *error) {
    gpu_program *program = calloc(1, sizeof *program);
    if (!program)
        return OUT_OF_MEMORY(error);
    conv_status status = build(card, source, program, error);
    if (status == CONV_OK)
        *object = program;
    else
        free(program);
    return status;
}

static void destroy(gpu *card, void *program) {
    card->api->unload(card, program);
    free(program);
}

conv_status program_hold(gpu *card, const recipe *source, stored **held, conv_error *error) {
    static const store_maker maker = {make, destroy};
    return store_hold(card, recipe_key(card, source), &maker, source, held, error);
}

conv_status program_keep(gpu *card, const recipe *source, void **function, conv_error *error) {
    stored *held;
    TRY(program_hold(card, source, &held, error));
    held->stays = true;
    *function = ((gpu_program *)held->object)->functions[0];
    store_let_go(card, held);
    return CONV_OK;
}

static bool was_on_disk(const workshop *shop, uint64_t key) {
    for (int i = 0; i < shop->on_disk_count; i++)
        if (shop->on_disk[i] == key)
            return true;
    return false;
}

double program_setup_ms(const gpu *card, const recipe *source, double code_size) {
    uint64_t key = recipe_key(card, source);
    if (store_has(card, key))
        return 0;
    return is_in_binary(card, source) || was_on_disk(card->workshop, key)
               ? LOAD_MS
               : EMPTY_BUILD_MS + BUILD_MS_PER_INSTRUCTION * code_size;
}

static void build_wanted(void *argument) {
    gpu *card = argument;
    stored *held = NULL;
    gpu_enter(card);
    if (program_hold(card, &card->workshop->wanted, &held, NULL) == CONV_OK)
        store_let_go(card, held);
    gpu_leave(card);
    global_lock();
    card->workshop->is_building = false;
    global_unlock();
}

void program_missed(gpu *card, const recipe *source, double code_size, double lost_ms) {
    workshop *shop = card->workshop;
    uint64_t key = recipe_key(card, source);
    double setup_ms = program_setup_ms(card, source, code_size);
    global_lock();
    struct loss *entry = &shop->losses[key % MOST_LOSSES];
    *entry = (struct loss){key, lost_ms + (entry->key == key ? entry->ms : 0)};
    bool is_due = setup_ms > 0 && entry->ms >= setup_ms && !shop->is_building;
    if (is_due) {
        shop->is_building = true;
        shop->wanted = *source;
        entry->ms = 0;
    }
    global_unlock();
    if (!is_due || background_task_start(&shop->builder, build_wanted, card))
        return;
    global_lock();
    shop->is_building = false;
    global_unlock();
}
