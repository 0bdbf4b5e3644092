#include "engine/backends.h"

#include <stdio.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cpu/cpu.h"
#include "cuda/backend.h"
#include "opencl/opencl.h"
#include "serial/serial.h"

typedef struct table_row {
    const char *name;
    const backend *code;
    const char *why_absent; /* when this build leaves it out */
} table_row;

static const table_row table[BACKEND_COUNT] = {
    [CPU_BACKEND] = {"cpu", &cpu_backend, NULL},
    [SERIAL_BACKEND] = {"serial", &serial_backend, NULL},
#ifdef HAVE_CUDA
    [CUDA_BACKEND] = {"cuda", &cuda_backend, NULL},
#else
    [CUDA_BACKEND] =
        {"cuda", NULL,
         "this build has no CUDA; install the CUDA toolkit and build again, or use opencl"},
#endif
    [OPENCL_BACKEND] = {"opencl", &opencl_backend, NULL},
};

const backend *backend_at(int index) {
    return table[index].code;
}

conv_status backend_find(const char *name, int *index, conv_error *error) {
    *index = ANY_BACKEND;
    if (!name || strcmp(name, "auto") == 0)
        return CONV_OK;
    for (int i = 0; i < COUNT_OF(table); i++)
        if (strcmp(name, table[i].name) == 0) {
            *index = i;
            return table[i].code ? CONV_OK
                                 : FAIL(error, CONV_ERROR_DEVICE, "%s", table[i].why_absent);
        }
    return FAIL(error, CONV_ERROR_ARGUMENT, "unknown back end '%s'; choose auto or one of: %s",
                name, conv_backends());
}

const char *conv_version(void) {
    return CONV_VERSION;
}

const char *conv_backends(void) {
#ifdef HAVE_CUDA
    return "serial cpu opencl cuda";
#else
    return "serial cpu opencl";
#endif
}

int conv_list_devices(conv_device *devices, int capacity) {
    int total = 0;
    for (int i = 0; i < COUNT_OF(table); i++) {
        int room = (int)max64(capacity - total, 0);
        conv_device *own = room > 0 ? devices + total : NULL;
        conv_error why = {{0}};
        int count = table[i].code ? table[i].code->list(own, room, &why) : 0;
        if (count == 0 && room > 0) {
            *own = (conv_device){.backend = table[i].name, .number = -1};
            snprintf(own->name, sizeof own->name, "%.*s", (int)sizeof own->name - 1,
                     table[i].code ? why.message : table[i].why_absent);
        }
        for (int number = 0; number < count && number < room; number++) {
            own[number].backend = table[i].name;
            own[number].number = number;
        }
        total += (int)max64(count, 1);
    }
    return total;
}
