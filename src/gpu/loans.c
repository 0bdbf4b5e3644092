#include "gpu/loans.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

/* Smaller loans come in powers of two and stay for good. Larger ones serve any request that they
 * can hold, and the idle ones go when a larger still is needed. */
#define LARGE_BYTES MIB

/* Asking the driver about a fence takes a microsecond, so a search gives up after so many. */
enum { SMALLEST_BYTES = 4096, MOST_BUSY_LOANS_TRIED = 8 };

/* The last work with a loan under one order. */
typedef struct use {
    struct use *next;
    uint64_t order; /* 0 once it is known to have passed */
    gpu_fence fence;
} use;

struct loan {
    loan *next;
    gpu_buffer buffer;
    int64_t size;
    use *uses;
    _Atomic(use *) filling; /* until it is known to have passed */
    bool is_lost;           /* a use went unrecorded, so it can never be lent again */
};

typedef struct lender {
    pthread_mutex_t lock;
    loan *spare, **end; /* in the order in which they came back */
} lender;

conv_status loans_start(gpu *card, conv_error *error) {
    card->lender = malloc(sizeof *card->lender);
    if (!card->lender)
        return OUT_OF_MEMORY(error);
    *card->lender = (lender){PTHREAD_MUTEX_INITIALIZER, .end = &card->lender->spare};
    return CONV_OK;
}

static void free_loans(gpu *card, loan *list) {
    for (loan *next; list; list = next) {
        next = list->next;
        card->api->free(card, list->buffer);
        for (use *later; list->uses; list->uses = later) {
            later = list->uses->next;
            if (list->uses->fence)
                card->api->forget(list->uses->fence);
            free(list->uses);
        }
        free(list);
    }
}

void loans_stop(gpu *card) {
    free_loans(card, card->lender->spare);
    pthread_mutex_destroy(&card->lender->lock);
    free(card->lender);
}

/* Whether work under `order` may overwrite it; 0 stands for any work. */
static bool is_free_for(const gpu *card, loan *spare, uint64_t order) {
    for (use *each = spare->uses; each; each = each->next)
        if (each->order && each->order != order) {
            if (!card->api->has_passed(each->fence))
                return false;
            each->order = 0;
        }
    return !spare->is_lost;
}

static loan *unlink_spare(lender *all, loan **link) {
    loan *taken = *link;
    *link = taken->next;
    if (!*link)
        all->end = link;
    taken->next = NULL;
    return taken;
}

static void append_spare(lender *all, loan *spare) {
    *all->end = spare;
    all->end = &spare->next;
}

static void free_idle_large_loans(gpu *card) {
    lender *all = card->lender;
    loan *idle = NULL;
    pthread_mutex_lock(&all->lock);
    for (loan **link = &all->spare; *link;)
        if ((*link)->size >= LARGE_BYTES && is_free_for(card, *link, 0)) {
            loan *taken = unlink_spare(all, link);
            taken->next = idle;
            idle = taken;
        } else {
            link = &(*link)->next;
        }
    pthread_mutex_unlock(&all->lock);
    free_loans(card, idle);
}

conv_status loans_allocate(gpu *card, int64_t size, gpu_buffer *buffer, conv_error *error) {
    conv_status status = card->api->allocate(card, (size_t)size, buffer, error);
    if (status != CONV_ERROR_MEMORY)
        return status;
    free_idle_large_loans(card);
    return card->api->allocate(card, (size_t)size, buffer, error);
}

/* The oldest that is free. Busy ones go to the back, lest those of graphs block every search. */
static loan *find_small(gpu *card, int64_t size, uint64_t order) {
    lender *all = card->lender;
    int tried = 0;
    for (loan **link = &all->spare; *link && tried < MOST_BUSY_LOANS_TRIED;) {
        if ((*link)->size != size) {
            link = &(*link)->next;
            continue;
        }
        loan *spare = unlink_spare(all, link);
        if (is_free_for(card, spare, order))
            return spare;
        append_spare(all, spare);
        tried++;
    }
    return NULL;
}

static loan *find_large(gpu *card, int64_t size, int64_t most, uint64_t order) {
    loan **best = NULL;
    for (loan **link = &card->lender->spare; *link; link = &(*link)->next)
        if ((*link)->size >= size && (*link)->size <= (best ? (*best)->size - 1 : most) &&
            is_free_for(card, *link, order))
            best = link;
    return best ? unlink_spare(card->lender, best) : NULL;
}

/* A large loan is at most `most` bytes. */
static conv_status take(gpu *card, uint64_t order, int64_t size, int64_t most, loan **taken,
                        conv_error *error) {
    int64_t rounded = SMALLEST_BYTES;
    while (rounded < min64(size, LARGE_BYTES))
        rounded *= 2;
    size = max64(size, rounded);
    pthread_mutex_lock(&card->lender->lock);
    *taken = size < LARGE_BYTES ? find_small(card, size, order)
                                : find_large(card, size, max64(most, size), order);
    pthread_mutex_unlock(&card->lender->lock);
    if (*taken)
        return CONV_OK;
    if (size >= LARGE_BYTES && most == INT64_MAX)
        free_idle_large_loans(card);
    loan *made = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(error);
    made->size = size;
    conv_status status = loans_allocate(card, size, &made->buffer, error);
    if (status == CONV_OK)
        *taken = made;
    else
        free(made);
    return status;
}

static conv_status identify(const gpu *card, gpu_queue *queue, conv_error *error) {
    return queue->order ? CONV_OK : card->api->identify(queue, error);
}

/* A graph may keep what it takes for long, so it gets little more than it asks for. */
conv_status loan_take(gpu *card, gpu_queue *queue, int64_t size, loan **taken, conv_error *error) {
    TRY(identify(card, queue, error));
    return take(card, queue->order, size, queue->graph ? 2 * size : INT64_MAX, taken, error);
}

static use *use_for(const gpu *card, loan *taken, uint64_t order) {
    for (use *each = taken->uses; each; each = each->next)
        if (each->order == order)
            return each;
    for (use *each = taken->uses; each; each = each->next)
        if (each != taken->filling && (!each->order || card->api->has_passed(each->fence)))
            return each;
    use *made = calloc(1, sizeof *made);
    if (made) {
        made->next = taken->uses;
        taken->uses = made;
    }
    return made;
}

static conv_status note_use(gpu *card, loan *taken, gpu_queue *queue, use **noted,
                            conv_error *error) {
    conv_status status = identify(card, queue, error);
    pthread_mutex_lock(&card->lender->lock);
    *noted = status == CONV_OK ? use_for(card, taken, queue->order) : NULL;
    if (status == CONV_OK)
        status = *noted ? card->api->mark(queue, &(*noted)->fence, error) : OUT_OF_MEMORY(error);
    if (status == CONV_OK)
        (*noted)->order = queue->order;
    else
        taken->is_lost = true;
    pthread_mutex_unlock(&card->lender->lock);
    return status;
}

conv_status loan_note_use(gpu *card, loan *taken, gpu_queue *queue, conv_error *error) {
    use *noted;
    return note_use(card, taken, queue, &noted, error);
}

static conv_status fill(gpu *card, loan *taken, const void *data, int64_t size, conv_error *error) {
    gpu_queue *queue = &card->queues[SETUP_QUEUE];
    gpu_rows row = gpu_one_row(data, taken->buffer, size);
    TRY(card->api->upload(queue, &row, error));
    if (!card->api->follow)
        return card->api->finish(queue, error);
    use *noted;
    TRY(note_use(card, taken, queue, &noted, error));
    taken->filling = noted;
    return CONV_OK;
}

conv_status loan_take_filled(gpu *card, const void *data, int64_t size, loan **taken,
                             conv_error *error) {
    loan *made;
    TRY(take(card, card->queues[SETUP_QUEUE].order, size, 2 * size, &made, error));
    conv_status status = data ? fill(card, made, data, size, error) : CONV_OK;
    if (status == CONV_OK)
        *taken = made;
    else
        loan_give_back(card, made);
    return status;
}

gpu_buffer loan_buffer(const loan *taken) {
    return taken->buffer;
}

conv_status loan_await_filling(gpu *card, loan *taken, gpu_queue *queue, conv_error *error) {
    if (!taken->filling)
        return CONV_OK;
    TRY(identify(card, queue, error));
    conv_status status = CONV_OK;
    pthread_mutex_lock(&card->lender->lock);
    const use *filling = taken->filling;
    if (filling && card->api->has_passed(filling->fence))
        taken->filling = NULL;
    else if (filling)
        status = card->api->follow(queue, filling->fence, error);
    pthread_mutex_unlock(&card->lender->lock);
    return status;
}

void loan_give_back(gpu *card, loan *taken) {
    if (!taken)
        return;
    pthread_mutex_lock(&card->lender->lock);
    taken->filling = NULL;
    append_spare(card->lender, taken);
    pthread_mutex_unlock(&card->lender->lock);
}
