/* The state after the last event, as rows of integers for state.py. Each function fills `rows`
 * unless that is NULL, and returns how many there are. */
#include "machine.h"

/* One for each active client. */
int64_t machine_positions(const Machine *m, PositionRow *rows)
{
    int64_t count = 0;
    for (int64_t i = 0; i < m->program.client_count; i++) {
        const Client *c = &m->clients[i];
        if (!c->current)
            continue;
        bool begun = c->current->kind != TP_SEND || c->left < c->current->count;
        if (rows)
            rows[count] = (PositionRow){i, c->step, c->op, begun ? c->left : NONE};
        count++;
    }
    return count;
}

/* For each tally, the counts that it has not waited for. */
int64_t machine_backlogs(const Machine *m, int64_t *rows)
{
    for (int64_t i = 0; rows && i < m->program.counter_count; i++) {
        const CounterPlan *plan = &m->program.counters[i];
        for (int64_t t = plan->first_tally; t < plan->first_tally + plan->tallies; t++)
            rows[t] = m->counters[i].total - m->tallies[t];
    }
    return m->program.tally_count;
}

/* What is in the network, in no order. */
int64_t machine_flights(const Machine *m, FlightRow *rows)
{
    int64_t count = 0;
    for (size_t i = 0; i < m->buckets; i++)
        for (const Flight *f = m->flights[i]; f; f = f->same_hash) {
            if (!f->unfetched && !f->ready)
                continue;
            if (rows)
                rows[count] = (FlightRow){f->client, f->step, f->op, f->to, f->unfetched, f->ready};
            count++;
        }
    return count;
}

/* What is in each FIFO, oldest first. */
int64_t machine_batches(const Machine *m, BatchRow *rows)
{
    int64_t count = 0;
    for (int64_t i = 0; i < m->program.client_count; i++)
        for (const Batch *b = m->clients[i].oldest; b; b = b->behind, count++)
            if (rows)
                rows[count] = (BatchRow){b->flight->client, b->flight->step, b->flight->op, i, b->count};
    return count;
}
