/* A rank's memory holds the clock, then the counters, then the memory of each unit. The clock, the
 * first counter and each unit start a cache line. Every rank works out all places alike.
 */
#include "mpi_places.h"

#include <stdlib.h>
#include <string.h>

tp_target *tp_buffer_targets, *tp_counter_targets, *tp_flag_targets;

static uint64_t *unit_offsets, *counter_offsets, own_bytes;
static unsigned char *own_memory;

static uint64_t whole_lines(uint64_t bytes)
{
    return (bytes + TP_CACHE_LINE - 1) / TP_CACHE_LINE * TP_CACHE_LINE;
}

uint64_t tp_places_plan(const tp_routes *routes)
{
    uint64_t *ends = tp_allocate(tp_this_world.processes, sizeof *ends);
    for (uint32_t rank = 0; rank < tp_this_world.processes; rank++)
        ends[rank] = TP_CACHE_LINE;
    counter_offsets = tp_allocate(tp_table.counter_count, sizeof *counter_offsets);
    for (uint32_t counter = 1; counter < tp_table.counter_count; counter++) {
        uint64_t *end = &ends[tp_process_of(tp_table.counters[counter].client)];
        counter_offsets[counter] = *end;
        *end += routes->counters[counter] ? sizeof(uint64_t) : 0;
    }
    unit_offsets = tp_allocate(tp_table.unit_count, sizeof *unit_offsets);
    for (uint32_t client = 0; client < tp_table.client_count; client++) {
        uint32_t unit = tp_table.clients[client].unit;
        uint64_t *end = &ends[tp_process_of(client)];
        if (unit_offsets[unit])
            continue;
        unit_offsets[unit] = whole_lines(*end);
        *end = unit_offsets[unit] + tp_table.units[unit].bytes;
        if (*end > PTRDIFF_MAX / 2)
            tp_fail("out of memory: the buffers of one rank are more than a window can hold");
    }
    own_bytes = whole_lines(ends[tp_this_world.process]);
    free(ends);
    return own_bytes;
}

static tp_target beside(uint32_t client, uint64_t offset)
{
    return (tp_target){(int)tp_process_of(client), tp_window_at(tp_process_of(client), offset)};
}

static tp_target in_unit_of(uint32_t client, uint64_t address)
{
    return beside(client, unit_offsets[tp_table.clients[client].unit] + address);
}

void tp_places_open(unsigned char *memory)
{
    own_memory = memset(memory, 0, own_bytes);
    tp_buffer_targets = tp_allocate(tp_table.buffer_count, sizeof(tp_target));
    tp_counter_targets = tp_allocate(tp_table.counter_count, sizeof(tp_target));
    tp_flag_targets = tp_allocate(tp_table.flag_count, sizeof(tp_target));
    for (uint32_t at = 1; at < tp_table.buffer_count; at++)
        tp_buffer_targets[at] =
            in_unit_of(tp_table.buffers[at].client, tp_table.buffers[at].address);
    for (uint32_t at = 1; at < tp_table.counter_count; at++)
        tp_counter_targets[at] = beside(tp_table.counters[at].client, counter_offsets[at]);
    for (uint32_t at = 1; at < tp_table.flag_count; at++)
        tp_flag_targets[at] = in_unit_of(tp_table.flags[at].client, tp_table.flags[at].address);
}

tp_target tp_clock_target(int rank)
{
    return (tp_target){rank, tp_window_at((uint32_t)rank, 0)};
}

unsigned char *tp_target_memory(tp_target target)
{
    return own_memory + (target.at - tp_window_at(tp_this_world.process, 0));
}

unsigned char *tp_unit_memory(uint32_t client)
{
    return tp_target_memory(in_unit_of(client, 0));
}
