/* Flags: words of a unit's memory that hold the value last stored in them. */
#include <inttypes.h>

#include "tp_runtime.h"

_Static_assert(sizeof(TP_SHARED int64_t) == 8, "a flag is 8 bytes of memory");

static TP_SHARED int64_t **words;

void tp_flags_open(void)
{
    words = tp_allocate(tp_table.flag_count, sizeof *words);
    for (uint32_t index = 1; index < tp_table.flag_count; index++) {
        const tp_flag *flag = &tp_table.flags[index];
        if (tp_hosts(flag->client)) {
            words[index] = (void *)(tp_memory_of(flag->client) + flag->address);
            *words[index] = flag->start;
        }
    }
}

int64_t tp_flag_value(uint32_t index, const tp_op *op, int64_t step)
{
    const tp_flag *flag = &tp_table.flags[index];
    if (!flag->stride)
        return op->value;
    int64_t round = step / tp_table.period;
    if (round > (INT64_MAX - (op->value > 0 ? op->value : 0)) / flag->stride)
        tp_fail("in step %" PRId64 " the values of flag %s at %s outgrow 64-bit integers", step,
                TP_NAME_AT(flag));
    return op->value + round * flag->stride;
}

static bool exposed(uint32_t flag)
{
    return tp_exposed && tp_exposed->flags[flag];
}

void tp_flag_store(uint32_t flag, const tp_op *op, int64_t step)
{
    if (exposed(flag))
        tp_exposed->store_flag(flag, tp_flag_value(flag, op, step));
    else
        *words[flag] = tp_flag_value(flag, op, step);
    tp_flag_wake_watchers(flag);
}

void tp_flag_wake_watchers(uint32_t flag)
{
    tp_range watchers = tp_table.flags[flag].watchers;
    for (uint32_t at = watchers.first; at < watchers.first + watchers.count; at++)
        tp_transport_wake(tp_table.watchers[at]);
}

int64_t tp_flag_load(uint32_t flag)
{
    return exposed(flag) ? tp_exposed->load_flag(flag) : *words[flag];
}
