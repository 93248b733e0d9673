/* The abstract machine, stepped by the events of a trace.
 *
 * Its state is the clients' positions, the counters, three labels a buffer, and the packets on
 * their way. Nothing else is remembered, so memory does not depend on the length of the trace.
 *
 * Labels are doubled: a write of step t has label 2t, and a clear of step v has 2v + 1.
 * records.py, reasons.py, state.py and stream.py mirror the enumerations and the records. */
#ifndef TALLYPROOF_MACHINE_H
#define TALLYPROOF_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tp_kinds.h"

#define NONE (-1)
#define TOO_MANY (INT64_C(1) << 62) /* no sum passes this unnoticed */

typedef enum {
    FINE, NO_MEMORY, TOO_LARGE, OUT_OF_TURN, WRONG_ACTION, JAMMED, BAD_COUNT, NOT_CHOSEN,
    CHOSEN_TWICE, NOT_IN_FLIGHT, NOT_FETCHED, NOTHING_TO_FETCH, OVERTAKES, FIFO_FULL, NOT_POLLING,
    NOT_OLDEST, COUNT_SHORT, FIFO_NOT_EMPTY, NOT_LANDED, NOT_ISSUED, OVERWRITE, STALE_WRITE,
    LOST_COUNT, OVERFLOW
} Reason;

/* The table. Records name one another by index. */

typedef struct {
    int64_t count;   /* packets, messages at most, or counts waited for */
    int64_t lag;
    int32_t buffer;  /* that it reads: a send's source too */
    int32_t stored;  /* the buffer that it writes at once */
    int32_t counter; /* of a wait or reset; a send's `done` */
    int32_t tally;   /* of a wait or reset */
    int32_t first_target, targets;
    int8_t kind, waits, polls, plain;
} Op;

/* A read expecting step v, where v mod period is `phase`, needs the write of step v + delay. */
typedef struct { int64_t delay; int32_t phase, client, op; } Writer;

typedef struct { int32_t client, buffer, counter, lane; } Target;
typedef struct { int64_t first_step, depth; } ClientPlan; /* a passive one has no steps */
typedef struct { int64_t start, first_tally, tallies; } CounterPlan;

typedef struct {
    int64_t period, capacity, jams;
    int64_t client_count, buffer_count, counter_count, tally_count, lane_count;
    const ClientPlan *clients;
    const int32_t *first_op; /* of each step of each active client, and one more */
    const Op *ops;
    const Target *targets;
    const int32_t *first_writer; /* of each buffer, and one more */
    const Writer *writers;       /* a buffer's are sorted by phase */
    const CounterPlan *counters;
} Program;

typedef struct { int64_t action, client, step, op, to, count; } Event;

/* Why an event was refused, in figures that depend on the reason. */
typedef struct { int64_t subject, client, step, op, amount; } Detail;

/* The state. */

/* The copies that one instance of an operation has on their way to one client. */
typedef struct Flight {
    int64_t client, step, op, to;
    int64_t unfetched, ready, queued;
    const Op *origin;
    const Target *target;
    struct Flight *same_hash, *behind;   /* `behind` is the next in its ordered lane */
    struct Flight *next, **link;         /* among those bound for its buffer */
} Flight;

/* Consecutive messages of one flight in a FIFO. */
typedef struct Batch { Flight *flight; int64_t count; struct Batch *behind; } Batch;

typedef struct {
    int64_t step, op;
    int64_t left;      /* to inject; NONE until a post has chosen */
    const Op *current; /* NULL for a passive client */
    int64_t ops;       /* in its step */
    int64_t held;      /* in its FIFO */
    Batch *oldest, *newest;
} Client;

typedef struct {
    int64_t latest, latest_plain; /* the highest labels that have landed */
    int64_t settled;              /* a read expecting up to this step is known not to be premature */
    Flight *bound;
} Buffer;

typedef struct { int64_t total, floor; } Counter; /* no tally is below `floor` */
typedef struct { Flight *first, *last; } Lane;

typedef struct {
    Program program;
    Client *clients;
    Buffer *buffers;
    Counter *counters;
    int64_t *tallies;
    Lane *lanes;
    Flight **flights; /* a hash table with chaining */
    size_t buckets, flight_count;
    int64_t in_network;
    int64_t jammed_by; /* a client; a jam stops arrivals, so there is at most one */
    Detail detail;
} Machine;

static inline Reason refuse(Machine *m, Reason reason, Detail detail)
{
    m->detail = detail;
    return reason;
}

/* machine.c */
Machine *machine_new(const Program *program);
void machine_free(Machine *m);
Reason machine_start(Machine *m);
Reason machine_apply(Machine *m, const Event *event);
const Detail *machine_detail(const Machine *m);

/* state.c */
typedef struct { int64_t client, step, op, left; } PositionRow; /* `left` is NONE until it begins */
typedef struct { int64_t client, step, op, to, unfetched, ready; } FlightRow;
typedef struct { int64_t client, step, op, to, count; } BatchRow;
int64_t machine_positions(const Machine *m, PositionRow *rows);
int64_t machine_backlogs(const Machine *m, int64_t *rows);
int64_t machine_flights(const Machine *m, FlightRow *rows);
int64_t machine_batches(const Machine *m, BatchRow *rows);

/* network.c */
Reason network_inject(Machine *m, const Event *event, const Op *op);
Reason network_apply(Machine *m, const Event *event);
void network_free(Machine *m);

/* memory.c */
Reason buffer_read(Machine *m, int64_t buffer, int64_t step);
Reason buffer_write(Machine *m, int64_t buffer, int64_t label, bool plain);
Reason counter_add(Machine *m, int64_t counter, int64_t count);

#endif
