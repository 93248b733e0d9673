/* Memory, hashing, and the ways in which a run ends early. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "tp_runtime.h"

_Thread_local const tp_place *tp_calling_place;

/* Writes a line with one call, so that lines of several threads or processes do not mix. */
static void say(const char *heading, const tp_place *place, const char *format, va_list values)
{
    char text[4096];
    vsnprintf(text, sizeof text, format, values);
    if (!place) {
        fprintf(stderr, "%s: %s\n", heading, text);
        return;
    }
    uint32_t line = tp_line_at(*place);
    fprintf(stderr, "%s: client %s, step %" PRId64 ", op %" PRIu32 "%s%s%s: %s\n", heading,
            tp_table.clients[place->client].quoted, place->step, place->position, line ? " (" : "",
            tp_table.texts[line], line ? ")" : "", text);
}

#define SAY(heading, place, format)                                                                \
    do {                                                                                           \
        va_list values;                                                                            \
        va_start(values, format);                                                                  \
        say(heading, place, format, values);                                                       \
        va_end(values);                                                                            \
    } while (0)

void tp_say(const char *heading, const tp_place *place, const char *format, ...)
{
    SAY(heading, place, format);
}

void tp_violation(tp_violation_kind kind, const tp_place *place, const char *format, ...)
{
    static const char *const names[] = {TP_VIOLATION_KIND_NAMES};
    SAY(names[kind], place, format);
    tp_transport_exit(1, false);
}

void tp_stop_at(const tp_place *place, const char *format, ...)
{
    SAY("stopped", place, format);
    tp_transport_exit(1, false);
}

void tp_stop(const char *format, ...)
{
    SAY("stopped", tp_calling_place, format);
    tp_transport_exit(1, false);
}

void tp_fail(const char *format, ...)
{
    SAY("error", NULL, format);
    tp_transport_exit(2, false);
}

static void *checked(void *memory, uint64_t count, uint64_t size)
{
    if (!memory)
        tp_fail("out of memory: cannot allocate %" PRIu64 " x %" PRIu64 " bytes", count, size);
    return memory;
}

static bool fits(uint64_t count, uint64_t size)
{
    return size == 0 || count < (uint64_t)PTRDIFF_MAX / size;
}

void *tp_allocate(uint64_t count, uint64_t size)
{
    size_t bytes = (size_t)(count * size);
    return checked(fits(count, size) ? calloc(bytes ? bytes : 1, 1) : NULL, count, size);
}

void *tp_reserve(void *array, size_t *capacity, uint64_t count, uint64_t size)
{
    if (array && count <= *capacity)
        return array;
    uint64_t room = count > 2 * (uint64_t)*capacity ? count : 2 * (uint64_t)*capacity;
    *capacity = (size_t)room;
    return checked(fits(room, size) ? realloc(array, (size_t)(room * size) + 1) : NULL, room, size);
}

/* The finaliser is that of SplitMix64. */
uint64_t tp_mix(uint64_t first, uint64_t second)
{
    uint64_t word = first + (second + 1) * UINT64_C(0x9e3779b97f4a7c15);
    word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
    return word ^ word >> 31;
}
