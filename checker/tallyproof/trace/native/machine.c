/* Clients and their operations. After any refusal the state is good only for `machine_free`. */
#include <stdlib.h>

#include "machine.h"

enum { FIRST_BUCKETS = 16 };

/* Move a client on to its next operation, past any empty steps. */
static void advance(Machine *m, int64_t index)
{
    const Program *p = &m->program;
    Client *client = &m->clients[index];
    if (++client->op < client->ops)
        client->current++;
    else {
        const int32_t *first;
        do
            first = p->first_op + p->clients[index].first_step + ++client->step % p->period;
        while (first[0] == first[1]);
        client->op = 0;
        client->ops = first[1] - first[0];
        client->current = &p->ops[first[0]];
    }
    client->left = client->current->kind == TP_SEND ? client->current->count : NONE;
}

static void *zeroed(int64_t count, size_t size)
{
    return calloc((size_t)count + 1, size);
}

Machine *machine_new(const Program *p)
{
    Machine *m = malloc(sizeof *m);
    if (!m)
        return NULL;
    *m = (Machine){
        .program = *p,
        .clients = zeroed(p->client_count, sizeof(Client)),
        .buffers = zeroed(p->buffer_count, sizeof(Buffer)),
        .counters = zeroed(p->counter_count, sizeof(Counter)),
        .tallies = zeroed(p->tally_count, sizeof(int64_t)),
        .lanes = zeroed(p->lane_count, sizeof(Lane)),
        .flights = zeroed(FIRST_BUCKETS, sizeof(Flight *)),
        .buckets = FIRST_BUCKETS,
        .jammed_by = NONE,
    };
    if (!m->clients || !m->buffers || !m->counters || !m->tallies || !m->lanes || !m->flights) {
        machine_free(m);
        return NULL;
    }
    for (int64_t i = 0; i < p->client_count; i++)
        if (p->clients[i].first_step != NONE) {
            m->clients[i].step = -1;
            advance(m, i);
        }
    for (int64_t i = 0; i < p->buffer_count; i++)
        m->buffers[i] = (Buffer){INT64_MIN, INT64_MIN, INT64_MIN, NULL};
    return m;
}

void machine_free(Machine *m)
{
    network_free(m);
    free(m->clients);
    free(m->buffers);
    free(m->counters);
    free(m->tallies);
    free(m->lanes);
    free(m);
}

/* Give the counters their start values, which may overflow already. */
Reason machine_start(Machine *m)
{
    Reason reason = FINE;
    for (int64_t i = 0; !reason && i < m->program.counter_count; i++)
        reason = counter_add(m, i, m->program.counters[i].start);
    return reason;
}

static int64_t backlog(const Machine *m, const Op *op)
{
    return m->counters[op->counter].total - m->tallies[op->tally];
}

static Reason choose(Machine *m, Client *client, int64_t count)
{
    if (client->left != NONE)
        return CHOSEN_TWICE;
    if (count > client->current->count)
        return refuse(m, BAD_COUNT, (Detail){.amount = client->current->count});
    client->left = count;
    return FINE;
}

static Reason inject(Machine *m, Client *client, const Event *event)
{
    if (client->left == NONE)
        return NOT_CHOSEN;
    if (m->jammed_by != NONE)
        return refuse(m, JAMMED, (Detail){.client = m->jammed_by});
    if (event->count > client->left)
        return refuse(m, BAD_COUNT, (Detail){.amount = client->left});
    client->left -= event->count;
    return network_inject(m, event, client->current);
}

static Reason act(Machine *m, Client *client, const Event *event)
{
    const Op *op = client->current;
    int64_t expected = client->step - op->lag;
    Reason reason;
    switch ((tp_action)event->action) {
    case TP_DO_INJECT:
        return inject(m, client, event);
    case TP_DO_CHOOSE:
        return choose(m, client, event->count);
    case TP_DO_WAIT:
        if (backlog(m, op) < op->count)
            return refuse(m, COUNT_SHORT, (Detail){.amount = backlog(m, op)});
        m->tallies[op->tally] += op->count;
        return FINE;
    case TP_DO_READ:
        return buffer_read(m, op->buffer, expected);
    case TP_DO_WRITE:
        return buffer_write(m, op->stored, 2 * client->step, op->plain);
    case TP_DO_CLEAR:
        reason = buffer_read(m, op->buffer, expected);
        return reason ? reason : buffer_write(m, op->stored, 2 * expected + 1, true);
    case TP_DO_RESET:
        if (backlog(m, op))
            return refuse(m, LOST_COUNT,
                          (Detail){.subject = op->counter, .amount = backlog(m, op)});
        m->counters[op->counter] = (Counter){0, 0};
        m->tallies[op->tally] = 0;
        return FINE;
    case TP_DO_DRAIN:
        return client->held ? refuse(m, FIFO_NOT_EMPTY, (Detail){.amount = client->held}) : FINE;
    case TP_DO_COMPUTE:
        return FINE;
    case TP_DO_STORE:
    case TP_DO_AWAIT:
    case TP_DO_QUIET:
    case TP_DO_FETCH:
    case TP_DO_LAND:
    case TP_DO_ENQUEUE:
    case TP_DO_POP:
        break;
    }
    return WRONG_ACTION;
}

static bool has_action(const Op *op, int64_t action)
{
    if (op->kind == TP_SEND || op->kind == TP_POST)
        return action == TP_DO_INJECT || (action == TP_DO_CHOOSE && op->kind == TP_POST);
    return action == TP_ACTION_OF(op->kind);
}

/* The event's clients exist, and its `to` and `count` suit its action. */
Reason machine_apply(Machine *m, const Event *event)
{
    if (event->to != NONE)
        return network_apply(m, event);
    Client *client = &m->clients[event->client];
    if (!client->current || event->step != client->step || event->op != client->op)
        return refuse(m, OUT_OF_TURN, (Detail){0, event->client, client->step, client->op, 0});
    if (!has_action(client->current, event->action))
        return WRONG_ACTION;
    Reason reason = act(m, client, event);
    if (!reason && client->left <= 0)
        advance(m, event->client);
    return reason;
}

const Detail *machine_detail(const Machine *m)
{
    return &m->detail;
}
