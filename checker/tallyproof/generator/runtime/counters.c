/* Counters, and each waiting client's tally.
 *
 * Both only rise, in 64 bits; their difference is what the hardware's counter has to hold.
 */
#include <inttypes.h>

#include "tp_runtime.h"

typedef struct {
    TP_SHARED uint64_t taken;  /* what completed waits add up to */
    TP_SHARED uint64_t target; /* the same, with the wait in progress */
} tally_state;

static TP_SHARED uint64_t *counts; /* start values included */
static tally_state *tallies;

static void check_backlog(uint32_t tally, uint64_t count, const tp_place *place)
{
    uint64_t taken = tallies[tally].taken; /* under threads it may already be past `count` */
    const tp_tally *account = &tp_table.tallies[tally];
    const tp_counter *counter = &tp_table.counters[account->counter];
    uint64_t capacity = counter->limit ? counter->limit : tp_table.counter_capacity;
    if (count > taken && count - taken > capacity)
        tp_violation(TP_COUNTER_OVERFLOW, place,
                     "%s at %s holds %" PRIu64 " counts for %s, and has room for %" PRIu64,
                     TP_NAME_AT(counter), count - taken, tp_table.clients[account->client].quoted,
                     capacity);
}

void tp_counters_open(void)
{
    counts = tp_allocate(tp_table.counter_count, sizeof *counts);
    tallies = tp_allocate(tp_table.tally_count, sizeof *tallies);
    for (uint32_t counter = 1; counter < tp_table.counter_count; counter++)
        counts[counter] = tp_table.counters[counter].start;
    for (uint32_t tally = 1; tally < tp_table.tally_count; tally++)
        if (tp_hosts(tp_table.tallies[tally].client))
            check_backlog(tally, counts[tp_table.tallies[tally].counter], NULL);
}

void tp_counter_add(uint32_t counter, uint64_t rise, const tp_place *place)
{
    uint64_t count = counts[counter] += rise;
    tp_range waiters = tp_table.counters[counter].tallies;
    for (uint32_t tally = waiters.first; tally < waiters.first + waiters.count; tally++) {
        check_backlog(tally, count, place);
        if (count - tallies[tally].target < rise) /* it has just reached the target */
            tp_transport_wake(tp_table.tallies[tally].client);
    }
}

void tp_tally_await(uint32_t tally, uint64_t count)
{
    tallies[tally].target = tallies[tally].taken + count;
}

uint64_t tp_tally_missing(uint32_t tally)
{
    uint64_t count = counts[tp_table.tallies[tally].counter], target = tallies[tally].target;
    return count < target ? target - count : 0;
}

void tp_tally_take(uint32_t tally)
{
    tallies[tally].taken = tallies[tally].target;
}

/* A reset that loses nothing leaves the difference at 0, where it already is. */
void tp_tally_reset(uint32_t tally, tp_place place)
{
    uint32_t counter = tp_table.tallies[tally].counter;
    uint64_t lost = counts[counter] - tallies[tally].taken;
    if (lost)
        tp_violation(TP_LOST_COUNT, &place, "resets %s at %s with %" PRIu64 " not waited for",
                     TP_NAME_AT(&tp_table.counters[counter]), lost);
}
