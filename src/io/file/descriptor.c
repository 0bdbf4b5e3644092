#include "io/file/descriptor.h"

#include <errno.h>
#include <unistd.h>

int64_t descriptor_read(int file, int64_t offset, void *data, int64_t size) {
    ssize_t count;
    do
        count = offset == CURRENT_OFFSET ? read(file, data, (size_t)size)
                                         : pread(file, data, (size_t)size, offset);
    while (count < 0 && errno == EINTR);
    return count;
}

bool descriptor_read_all(int file, int64_t offset, void *data, int64_t size) {
    for (int64_t done = 0; done < size;) {
        int64_t count = descriptor_read(file, offset + done, (char *)data + done, size - done);
        if (count == 0)
            errno = EIO;
        if (count <= 0)
            return false;
        done += count;
    }
    return true;
}

bool descriptor_write_all(int file, int64_t offset, const void *data, int64_t size) {
    for (int64_t done = 0; done < size;) {
        const char *rest = (const char *)data + done;
        ssize_t count = offset == CURRENT_OFFSET
                            ? write(file, rest, (size_t)(size - done))
                            : pwrite(file, rest, (size_t)(size - done), offset + done);
        if (count >= 0)
            done += count;
        else if (errno != EINTR)
            return false;
    }
    return true;
}
