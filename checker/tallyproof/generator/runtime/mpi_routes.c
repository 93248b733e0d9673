/* A copy goes straight unless its receiver has to act on it, or it must keep its order with such a
 * copy. Every rank works this out alike, from the table.
 */
#include "mpi_routes.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "tp_runtime.h"

typedef enum { NONE, MESSAGE, AMONG_MESSAGES, TOO_LARGE, TRACED_FLAG, OBSTACLES } obstacle;

static const char *const obstacle_words[OBSTACLES] = {
    [MESSAGE] = "messages for a FIFO",
    [AMONG_MESSAGES] = "sums into a buffer of messages",
    [TOO_LARGE] = "packets of 2 GiB or more",
    [TRACED_FLAG] = "flags under --trace",
};

static tp_routes routes;
static bool *holds_messages; /* by buffer */
static obstacle *lane_obstacles;
static bool met[OBSTACLES]; /* between two ranks */

static obstacle own_obstacle(const tp_op *op, const tp_link *link)
{
    if (op->kind == TP_POST)
        return MESSAGE;
    if ((op->flags & TP_ADDS) && holds_messages[link->buffer]) /* no proof orders it with a pop */
        return AMONG_MESSAGES;
    if (op->bytes > INT_MAX)
        return TOO_LARGE;
    /* Only its owner can tell whether a store came before or after an await. */
    return link->flag && tp_tracing ? TRACED_FLAG : NONE;
}

static obstacle obstacle_of(const tp_op *op, const tp_link *link)
{
    obstacle found = own_obstacle(op, link);
    found = found ? found : lane_obstacles[link->lane];
    return found ? found : lane_obstacles[link->fence];
}

bool tp_goes_direct(const tp_op *op, const tp_link *link)
{
    return routes.direct && !obstacle_of(op, link);
}

typedef void copy_visitor(uint32_t client, const tp_op *op, const tp_link *link);

static void visit_links(uint32_t client, const tp_op *op, void *visit)
{
    if (op->kind != TP_SEND && op->kind != TP_POST)
        return;
    for (uint32_t at = 0; at < op->links.count; at++)
        (*(copy_visitor **)visit)(client, op, &tp_table.links[op->links.first + at]);
}

static void visit_copies(copy_visitor *visit)
{
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        tp_visit_round(client, visit_links, &visit);
}

static void mark_messages(uint32_t client, const tp_op *op, const tp_link *link)
{
    (void)client;
    holds_messages[link->buffer] |= op->kind == TP_POST;
}

static void mark_lanes(uint32_t client, const tp_op *op, const tp_link *link)
{
    (void)client;
    obstacle found = own_obstacle(op, link);
    if (found && link->lane)
        lane_obstacles[link->lane] = found;
    if (found && link->fence)
        lane_obstacles[link->fence] = found;
}

static void need_channel(uint32_t from, uint32_t to)
{
    if (from == tp_this_world.process)
        routes.sends_to[to] = 1;
}

static void mark_route(uint32_t client, const tp_op *op, const tp_link *link)
{
    uint32_t issuer = tp_process_of(client), receiver = tp_process_of(link->client);
    uint32_t source = op->read.buffer ? tp_rank_of_buffer(op->read.buffer) : issuer;
    if (tp_goes_direct(op, link)) {
        routes.counters[op->done] |= source != issuer;
        routes.buffers[link->buffer] |= receiver != issuer;
        routes.counters[link->counter] |= receiver != issuer;
        routes.flags[link->flag] |= receiver != issuer;
        if (link->buffer && receiver != issuer)
            routes.counted[link->counter] = link;
        return;
    }
    need_channel(issuer, source);
    need_channel(source, receiver);
    if (tp_table.clients[client].receipts)
        need_channel(receiver, issuer);
    met[obstacle_of(op, link)] |= source != issuer || receiver != issuer;
}

static void describe(const char *mode)
{
    char *end = routes.words;
    if (!routes.direct) {
        sprintf(end, "; over channels%s", mode ? "" : ", since direct mode needs a proof");
        return;
    }
    end += sprintf(end, "; direct");
    bool any = false;
    for (obstacle kind = MESSAGE; kind < OBSTACLES; kind++)
        if (met[kind]) {
            end += sprintf(end, ", %s%s", any ? "" : "but over channels: ", obstacle_words[kind]);
            any = true;
        }
    if (any)
        sprintf(end, ", and what is in order with them");
}

const tp_routes *tp_plan_routes(const char *mode)
{
    routes.direct = mode ? strcmp(mode, "direct") == 0 : tp_table.checked;
    routes.buffers = tp_allocate(tp_table.buffer_count, sizeof(bool));
    routes.counters = tp_allocate(tp_table.counter_count, sizeof(bool));
    routes.flags = tp_allocate(tp_table.flag_count, sizeof(bool));
    routes.counted = tp_allocate(tp_table.counter_count, sizeof *routes.counted);
    routes.sends_to = tp_allocate(tp_this_world.processes, sizeof(int));
    holds_messages = tp_allocate(tp_table.buffer_count, sizeof(bool));
    lane_obstacles = tp_allocate(tp_table.lane_count, sizeof(obstacle));
    visit_copies(mark_messages);
    visit_copies(mark_lanes);
    visit_copies(mark_route);
    describe(mode);
    return &routes;
}
