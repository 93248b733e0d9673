/* Lets the kernel load the buffers that no operation writes. */
#include <inttypes.h>
#include <string.h>

#include "tp_runtime.h"

static uint32_t constant_named(const tp_self *self, const char *name)
{
    const tp_client *client = &tp_table.clients[self->index];
    tp_range own = client->buffers;
    for (uint32_t index = own.first; index < own.first + own.count; index++) {
        const tp_buffer *buffer = &tp_table.buffers[index];
        if (buffer->constant && strcmp(tp_table.texts[buffer->name], name) == 0)
            return index;
    }
    tp_stop("%s has no constant %s", client->quoted, name);
}

size_t tp_constant_bytes(const tp_self *self, const char *name)
{
    return tp_table.buffers[constant_named(self, name)].bytes;
}

void tp_load_constant(const tp_self *self, const char *name, const void *data, size_t bytes)
{
    uint32_t index = constant_named(self, name);
    const tp_buffer *buffer = &tp_table.buffers[index];
    if (tp_calling_place)
        tp_stop("a hook cannot load constant %s at %s; tp_kernel_start can", TP_NAME_AT(buffer));
    if (bytes > buffer->bytes)
        tp_stop("cannot load %zu bytes into constant %s at %s, which holds %" PRIu64
                "; give its reads a `range`",
                bytes, TP_NAME_AT(buffer), buffer->bytes);
    if (bytes)
        memcpy(tp_buffer_memory(index), data, bytes);
}
