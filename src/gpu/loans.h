/* Device memory on loan, for tables, scratch and workspaces. Borrowing seldom allocates, and giving
 * back never waits: a buffer is lent again only once the work that used it has passed, or to later
 * work on the same queue. A graph that was captured with it keeps it for as long as it lives. */
#ifndef CONV_GPU_LOANS_H
#define CONV_GPU_LOANS_H

#include "gpu/gpu.h"

typedef struct loan loan;

conv_status loans_start(gpu *card, conv_error *error);
void loans_stop(gpu *card);

/* Memory outside the loans. Where the device is full, the idle ones make way. */
conv_status loans_allocate(gpu *card, int64_t size, gpu_buffer *buffer, conv_error *error);

/* For work on one queue. */
conv_status loan_take(gpu *card, gpu_queue *queue, int64_t size, loan **taken, conv_error *error);

/* For any queues, with a copy of the data, which may be on its way still, or NULL. */
conv_status loan_take_filled(gpu *card, const void *data, int64_t size, loan **taken,
                             conv_error *error);

gpu_buffer loan_buffer(const loan *taken);

/* Before queuing work that reads a filled loan. */
conv_status loan_await_filling(gpu *card, loan *taken, gpu_queue *queue, conv_error *error);

/* After queuing work that uses it, unless that work is sure to end before it is given back. */
conv_status loan_note_use(gpu *card, loan *taken, gpu_queue *queue, conv_error *error);

/* Takes NULL. Calls no driver. */
void loan_give_back(gpu *card, loan *taken);

#endif
