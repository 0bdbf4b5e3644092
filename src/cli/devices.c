/* conv devices */
#include "cli/commands.h"
#include "cli/device_list.h"
#include "cli/messages.h"

static void print_device(const conv_device *device) {
    printf("%-9s", device->backend);
    if (device->number < 0)
        printf("%6s   %sunavailable:%s ", "-", style_code(stdout, STYLE_YELLOW),
               style_code(stdout, STYLE_PLAIN));
    else
        printf("%6d%c  %-4s  %6.1f GiB  ", device->number, device->is_default ? '*' : ' ',
               device->is_gpu ? "GPU" : "CPU", (double)device->memory / (KIB * MIB));
    print_text(stdout, device->name);
    putchar('\n');
}

conv_status command_devices(const settings *request, conv_error *error) {
    (void)request;
    (void)error;
    device_list list;
    device_list_fill(&list);
    printf("%s%-9s%6s   %-4s  %10s  %s%s\n", style_code(stdout, STYLE_BOLD), "back end", "device",
           "kind", "memory", "name", style_code(stdout, STYLE_PLAIN));
    for (int i = 0; i < list.count; i++)
        print_device(&list.devices[i]);
    return CONV_OK;
}
