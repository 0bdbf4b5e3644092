/* Every back end's devices. Listing them starts the GPU drivers. */
#ifndef CONV_CLI_DEVICE_LIST_H
#define CONV_CLI_DEVICE_LIST_H

#include "base/numbers.h"
#include "conv.h"

typedef struct device_list {
    conv_device devices[128];
    int count;
} device_list;

static inline void device_list_fill(device_list *list) {
    int capacity = COUNT_OF(list->devices);
    list->count = (int)min64(conv_list_devices(list->devices, capacity), capacity);
}

#endif
