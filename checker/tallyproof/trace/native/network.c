/* Packets and messages, from injection to landing. */
#include <stdlib.h>

#include "machine.h"

static size_t bucket(const Machine *m, int64_t client, int64_t step, int64_t op, int64_t to)
{
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t hash = (uint64_t)client * odd;
    hash = (hash + (uint64_t)step) * odd;
    hash = (hash + (uint64_t)op) * odd;
    hash = (hash + (uint64_t)to) * odd;
    return (size_t)(hash >> 32) & (m->buckets - 1);
}

/* The link that holds the flight of `event` to `to`, or the empty link where it belongs. */
static Flight **find(const Machine *m, const Event *event, int64_t to)
{
    Flight **link = &m->flights[bucket(m, event->client, event->step, event->op, to)];
    for (const Flight *f; (f = *link); link = &(*link)->same_hash)
        if (f->client == event->client && f->step == event->step && f->op == event->op &&
            f->to == to)
            break;
    return link;
}

static bool grow(Machine *m)
{
    Flight **old = m->flights, **larger = calloc(2 * m->buckets, sizeof *larger);
    if (!larger)
        return false;
    m->flights = larger;
    m->buckets *= 2;
    for (size_t i = 0; i < m->buckets / 2; i++)
        for (Flight *f; (f = old[i]);) {
            Flight **link = &larger[bucket(m, f->client, f->step, f->op, f->to)];
            old[i] = f->same_hash;
            f->same_hash = *link;
            *link = f;
        }
    free(old);
    return true;
}

static Flight *launch(Machine *m, const Event *event, const Op *op, const Target *target)
{
    Flight *f = malloc(sizeof *f);
    if (!f)
        return NULL;
    *f = (Flight){.client = event->client, .step = event->step, .op = event->op,
                  .to = target->client, .origin = op, .target = target};
    if (target->buffer != NONE) {
        f->link = &m->buffers[target->buffer].bound;
        f->next = *f->link;
        if (f->next)
            f->next->link = &f->next;
        *f->link = f;
    }
    m->flight_count++;
    return f;
}

/* Forget the flight at `link` if nothing of it is left. */
static void retire(Machine *m, Flight **link)
{
    Flight *f = *link;
    if (f->unfetched || f->ready || f->queued)
        return;
    if (f->link) {
        *f->link = f->next;
        if (f->next)
            f->next->link = f->link;
    }
    *link = f->same_hash;
    m->flight_count--;
    free(f);
}

Reason network_inject(Machine *m, const Event *event, const Op *op)
{
    for (int64_t i = 0; i < op->targets; i++) {
        const Target *target = &m->program.targets[op->first_target + i];
        if (m->flight_count >= m->buckets && !grow(m))
            return NO_MEMORY;
        Flight **link = find(m, event, target->client);
        if (!*link && !(*link = launch(m, event, op, target)))
            return NO_MEMORY;
        Flight *f = *link;
        if (target->lane != NONE && !f->unfetched && !f->ready) {
            Lane *lane = &m->lanes[target->lane];
            *(lane->first ? &lane->last->behind : &lane->first) = f;
            lane->last = f;
            f->behind = NULL;
        }
        *(op->buffer != NONE ? &f->unfetched : &f->ready) += event->count;
        m->in_network += event->count;
        if (m->in_network >= TOO_MANY)
            return TOO_LARGE;
    }
    return FINE;
}

static Reason fetch(Machine *m, Flight *f, int64_t count)
{
    if (count > f->unfetched)
        return refuse(m, NOTHING_TO_FETCH, (Detail){.amount = f->unfetched});
    f->unfetched -= count;
    f->ready += count;
    Reason reason = buffer_read(m, f->origin->buffer, f->step - f->origin->lag);
    return reason || f->origin->counter == NONE ? reason
                                                : counter_add(m, f->origin->counter, count);
}

/* Take copies out of the network, in the order of their lane. */
static Reason arrive(Machine *m, Flight *f, int64_t count)
{
    if (count > f->ready + f->unfetched)
        return refuse(m, NOT_IN_FLIGHT, (Detail){.amount = f->ready + f->unfetched});
    if (count > f->ready)
        return NOT_FETCHED;
    f->ready -= count;
    m->in_network -= count;
    if (f->target->lane != NONE) {
        Lane *lane = &m->lanes[f->target->lane];
        const Flight *first = lane->first;
        if (first != f)
            return refuse(m, OVERTAKES, (Detail){0, first->client, first->step, first->op, 0});
        if (!f->ready && !f->unfetched)
            lane->first = f->behind;
    }
    return FINE;
}

static Reason land(Machine *m, Flight *f, int64_t count)
{
    Reason reason = arrive(m, f, count);
    if (!reason && f->target->buffer != NONE)
        reason = buffer_write(m, f->target->buffer, 2 * f->step, f->origin->plain);
    if (!reason && f->target->counter != NONE)
        reason = counter_add(m, f->target->counter, count);
    return reason;
}

/* How many messages a FIFO can take. Where there are jams, one more than fits. */
static int64_t room(const Machine *m, int64_t client)
{
    return m->program.clients[client].depth + m->program.jams - m->clients[client].held;
}

static Reason enqueue(Machine *m, Flight *f, int64_t count)
{
    Client *owner = &m->clients[f->to];
    Reason reason = arrive(m, f, count);
    if (reason)
        return reason;
    if (count > room(m, f->to))
        return refuse(m, FIFO_FULL, (Detail){.amount = owner->held});
    if (!owner->oldest || owner->newest->flight != f) {
        Batch *batch = malloc(sizeof *batch);
        if (!batch)
            return NO_MEMORY;
        *batch = (Batch){.flight = f};
        *(owner->oldest ? &owner->newest->behind : &owner->oldest) = batch;
        owner->newest = batch;
    }
    owner->newest->count += count;
    f->queued += count;
    owner->held += count;
    if (owner->held > m->program.clients[f->to].depth)
        m->jammed_by = f->to;
    return FINE;
}

static Reason pop(Machine *m, Flight *f, const Event *event)
{
    Client *owner = &m->clients[event->to];
    Batch *oldest = owner->oldest;
    if (!owner->current || !owner->current->polls)
        return NOT_POLLING;
    if (!oldest)
        return refuse(m, NOT_OLDEST, (Detail){.client = NONE});
    if (oldest->flight != f || event->count > oldest->count) {
        f = oldest->flight;
        return refuse(m, NOT_OLDEST, (Detail){0, f->client, f->step, f->op, oldest->count});
    }
    f->queued -= event->count;
    owner->held -= event->count;
    oldest->count -= event->count;
    if (!oldest->count) {
        owner->oldest = oldest->behind;
        free(oldest);
    }
    if (m->jammed_by == event->to)
        m->jammed_by = NONE;
    return buffer_write(m, f->target->buffer, 2 * f->step, false);
}

Reason network_apply(Machine *m, const Event *event)
{
    Flight **link = find(m, event, event->to), *f = *link;
    Reason reason;
    if (event->action == TP_DO_POP)
        reason = pop(m, f, event);
    else if (!f)
        reason = refuse(m, NOT_IN_FLIGHT, (Detail){.amount = 0});
    else if ((event->action == TP_DO_ENQUEUE) != (f->origin->kind == TP_POST))
        reason = WRONG_ACTION;
    else if (m->jammed_by != NONE)
        reason = refuse(m, JAMMED, (Detail){.client = m->jammed_by});
    else if (event->action == TP_DO_FETCH)
        reason = fetch(m, f, event->count);
    else
        reason = event->action == TP_DO_LAND ? land(m, f, event->count) : enqueue(m, f, event->count);
    if (!reason)
        retire(m, link);
    return reason;
}

void network_free(Machine *m)
{
    for (size_t i = 0; m->flights && i < m->buckets; i++)
        for (Flight *f; (f = m->flights[i]); free(f))
            m->flights[i] = f->same_hash;
    for (int64_t i = 0; m->clients && i < m->program.client_count; i++)
        for (Batch *batch; (batch = m->clients[i].oldest); free(batch))
            m->clients[i].oldest = batch->behind;
    free(m->flights);
}
