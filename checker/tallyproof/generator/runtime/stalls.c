/* When nothing can happen: is the run over, or deadlocked, or cut short by --steps?
 *
 * A client may need a packet or a store from a step that its sender was not asked to run. So the
 * clients that could help an unfinished one, directly or through other blocked clients, run on. If
 * there are none, no continuation moves it: that is a deadlock.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "tp_runtime.h"

enum { LONGEST_OVERTIME = 1 << 20, MOST_SHOWN = 8 }; /* steps, and clients */
enum { NEEDED = 1, RUNS_ON = 2, EXHAUSTED = 4 };     /* a client's marks */

/* Collective: merges all processes' marks. Returns how many clients have `mark`. */
static uint32_t pool(uint8_t *marks, uint8_t mark)
{
    size_t total;
    uint8_t *all = tp_transport_share(marks, tp_table.client_count, &total);
    for (size_t index = 0; index < total; index++)
        marks[index % tp_table.client_count] |= all[index];
    free(all);
    uint32_t count = 0;
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        count += (marks[client] & mark) != 0;
    return count;
}

static bool running_here(uint32_t client)
{
    return tp_table.clients[client].steps && tp_hosts(client);
}

static bool unfinished(uint32_t client)
{
    return running_here(client) && tp_client_place(client).step < tp_this_run.steps;
}

static void mark_if_polling(uint32_t client, const tp_op *op, void *marks)
{
    if (op->flags & TP_POLLS)
        ((uint8_t *)marks)[client] |= NEEDED;
}

/* Collective: where each active client is. */
static tp_place *gather_places(void)
{
    size_t own = 0, total;
    tp_place *places = tp_allocate(tp_table.client_count, sizeof *places);
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        if (running_here(client))
            places[own++] = tp_client_place(client);
    tp_place *all = tp_transport_share(places, own * sizeof *places, &total);
    for (size_t index = 0; index < total / sizeof *all; index++)
        places[all[index].client] = all[index];
    free(all);
    return places;
}

/* The operation that holds a needed client of this process up; otherwise a placeholder. */
static const tp_op *obstacle(const uint8_t *marks, uint32_t client)
{
    bool held = marks[client] && running_here(client) && !tp_client_resting(client);
    return held ? tp_op_at(tp_client_place(client)) : &tp_table.ops[0];
}

/* Whether what `store` puts in a flag in this step, or whole rounds later, would let a needed
 * client pass. With no `store`, whether any value would. */
static bool releases(const uint8_t *marks, uint32_t index, const tp_op *store, int64_t step)
{
    const tp_flag *flag = &tp_table.flags[index];
    for (uint32_t at = 0; at < flag->watchers.count; at++) {
        uint32_t watcher = tp_table.watchers[flag->watchers.first + at];
        const tp_op *op = obstacle(marks, watcher);
        if (op->flag != index)
            continue;
        if (!store)
            return true;
        int64_t wanted = tp_flag_value(index, op, tp_client_place(watcher).step);
        int64_t value = tp_flag_value(index, store, step);
        uint64_t gap = (uint64_t)wanted - (uint64_t)value;
        bool catches_up = value < wanted && flag->stride &&
                          ((op->flags & TP_AT_LEAST) || gap % (uint64_t)flag->stride == 0);
        if (catches_up || tp_passes(op, value, wanted))
            return true;
    }
    return false;
}

typedef struct {
    uint8_t *marks;
    const tp_place *places;
    bool *awaited; /* by counter */
    bool *clogged; /* by client: a needed copy is, or is behind, a message that its FIFO refuses */
} search;

static void mark_if_helpful(const search *found, tp_place place)
{
    const tp_op *op = tp_op_at(place);
    uint8_t *marks = found->marks;
    if (op->kind == TP_STORE && releases(marks, op->flag, op, place.step))
        marks[place.client] |= NEEDED;
    if (tp_jammed())
        return;
    if (found->awaited[op->done])
        marks[place.client] |= NEEDED;
    tp_place now = found->places[place.client];
    bool quiets = marks[place.client] && now.position < tp_step_length(now) &&
                  tp_op_at(now)->kind == TP_QUIET;
    for (uint32_t index = op->links.first; index < op->links.first + op->links.count; index++) {
        const tp_link *link = &tp_table.links[index];
        bool counts = found->awaited[link->counter];
        bool watched = releases(marks, link->flag, NULL, 0);
        if (!counts && !watched && !quiets)
            continue;
        bool refused = tp_fifo_refuses(link->client, place.client);
        bool blocked = tp_lane_blocked(link->lane) || (refused && (op->flags & TP_FENCED));
        if (blocked || (refused && quiets))
            found->clogged[link->client] = true;
        if (!blocked && (counts || releases(marks, link->flag, op, place.step)))
            marks[place.client] |= NEEDED;
    }
}

/* Looks at the next run of each of a client's operations. */
static void look_ahead(const search *found, tp_place place)
{
    for (int64_t last = place.step + tp_table.period; place.step <= last; place.step++) {
        for (uint32_t length = tp_step_length(place); place.position < length; place.position++)
            mark_if_helpful(found, place);
        place.position = 0;
    }
}

/* Marks those who could help this process's needed clients directly. */
static void mark_helpers(uint8_t *marks, const tp_place *places)
{
    search found = {marks, places, tp_allocate(tp_table.counter_count, sizeof(bool)),
                    tp_allocate(tp_table.client_count, sizeof(bool))};
    if (tp_jammed())
        found.clogged[tp_jam_owner()] = true;
    for (uint32_t client = 0; client < tp_table.client_count; client++) {
        const tp_op *op = obstacle(marks, client);
        if (op->kind == TP_WAIT)
            found.awaited[tp_table.tallies[op->tally].counter] = true;
    }
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        if (tp_table.clients[client].steps)
            look_ahead(&found, places[client]);
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        if (found.clogged[client])
            tp_visit_round(client, mark_if_polling, marks);
    free(found.awaited);
    free(found.clogged);
}

static void show_obstacle(const char *heading, tp_place place)
{
    const tp_op *op = tp_op_at(place);
    switch ((tp_kind)op->kind) {
    case TP_WAIT:
        tp_say(heading, &place, "waits for %" PRIu64 " more on %s at %s",
               tp_tally_missing(op->tally),
               TP_NAME_AT(&tp_table.counters[tp_table.tallies[op->tally].counter]));
        break;
    case TP_AWAIT:
        tp_say(heading, &place, "awaits %s%" PRId64 " in %s at %s, which holds %" PRId64,
               op->flags & TP_AT_LEAST ? "at least " : "", tp_flag_value(op->flag, op, place.step),
               TP_NAME_AT(&tp_table.flags[op->flag]), tp_flag_load(op->flag));
        break;
    case TP_QUIET:
        tp_say(heading, &place, "waits for %" PRIu64 " of its packets and messages to arrive",
               tp_port_missing_receipts(place.client));
        break;
    case TP_SEND:
    case TP_POST:
        tp_say(heading, &place, "cannot inject");
        break;
    case TP_READ: /* nothing holds these up */
    case TP_WRITE:
    case TP_CLEAR:
    case TP_RESET:
    case TP_DRAIN:
    case TP_COMPUTE:
    case TP_STORE:
        break;
    }
}

static void show_unfinished(const char *heading)
{
    uint32_t shown = 0;
    if (tp_jammed())
        tp_say(heading, NULL, "the FIFO of %s jams the network",
               tp_table.clients[tp_jam_owner()].quoted);
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        if (unfinished(client) && ++shown <= MOST_SHOWN)
            show_obstacle(heading, tp_client_place(client));
    if (shown > MOST_SHOWN)
        tp_say(heading, NULL, "and %" PRIu32 " more clients", shown - MOST_SHOWN);
}

static void give_overtime(uint8_t *marks)
{
    for (uint32_t client = 0; client < tp_table.client_count; client++) {
        if (!marks[client] || !running_here(client) || !tp_client_resting(client))
            continue;
        int64_t overtime = tp_client_place(client).step - tp_this_run.steps;
        marks[client] |= overtime < LONGEST_OVERTIME ? RUNS_ON : EXHAUSTED;
        if (overtime < LONGEST_OVERTIME)
            tp_client_run_on(client, 1 + overtime / 4);
    }
}

bool tp_resolve_stall(void)
{
    uint8_t *marks = tp_allocate(tp_table.client_count, 1);
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        marks[client] = unfinished(client) ? NEEDED : 0;
    uint32_t needed = pool(marks, NEEDED);
    tp_place *places = gather_places();
    for (uint32_t before = 0; needed != before; needed = pool(marks, NEEDED)) {
        before = needed;
        mark_helpers(marks, places);
    }
    free(places);
    give_overtime(marks);
    bool runs_on = pool(marks, RUNS_ON), exhausted = pool(marks, EXHAUSTED);
    free(marks);
    if (needed && !runs_on) {
        show_unfinished(exhausted ? "left behind by faster clients" : "deadlock");
        if (!exhausted) {
            tp_trace_close(true);
            tp_transport_exit(1, true);
        }
    }
    return runs_on;
}
