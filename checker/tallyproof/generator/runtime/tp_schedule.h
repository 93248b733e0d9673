/* The types of the constant tables in schedule.c.
 *
 * Tables refer to each other by index. Where an index is optional, 0 means none and entry 0 of
 * that table is a placeholder.
 *
 * A label is one integer: `labels_a_step` for each step, twice the place of its version in
 * `versions`, and 1 more for a clear. Those in the tables are for step 0.
 */
#ifndef TP_SCHEDULE_H
#define TP_SCHEDULE_H

#include <stdbool.h>

#include "tp_kernel.h"
#include "tp_kinds.h"

enum { TP_ORDERED = 1, TP_ADDS = 2, TP_POLLS = 4, TP_FENCED = 8, TP_AT_LEAST = 16 };

/* A run of entries of another table. */
typedef struct {
    uint32_t first, count;
} tp_range;

/* A range of a buffer, or all of it. The ends of all its ranges cut a buffer into cells. */
typedef struct {
    uint64_t first, bytes;
    tp_range cells; /* counted from the buffer's first */
} tp_part;

/* What a read, a clear or a fetch uses, and the label that it expects. */
typedef struct {
    uint32_t buffer, part;
    int64_t label;
} tp_access;

typedef struct {
    uint8_t kind, flags;
    uint32_t flag;  /* of a store or an await */
    uint64_t count; /* packets of a send, most messages of a post, arrivals of a wait */
    uint64_t bytes; /* of one payload */
    int64_t label;  /* of what it writes */
    int64_t value;  /* that it stores or awaits in round 0 */
    tp_access read;
    tp_range links;  /* where a send, post or write goes */
    uint32_t done;   /* counter of a send's fetches */
    uint32_t tally;  /* of a wait or a reset */
    uint32_t call;   /* the hook and its arguments */
    uint32_t output; /* of an earlier compute, which a write stores */
} tp_op;

/* One destination of an operation. */
typedef struct {
    uint32_t client, buffer, part, counter, flag;
    uint32_t lane;   /* the ordered traffic from one client to another */
    uint32_t fence;  /* the lane of all their traffic, if any of it has a fence */
    uint64_t offset; /* of the slot in the buffer */
} tp_link;

typedef struct {
    uint32_t hook;
    tp_range args, inputs, outputs;
} tp_call_site;

/* Outputs wait in the client's own memory until their writes. */
typedef struct {
    uint64_t offset, bytes;
} tp_call_output;

typedef struct {
    uint32_t client, name;
    uint64_t address, bytes; /* in the memory of the client's unit */
    tp_range cells;
    tp_element element; /* that accumulating writes add */
    bool constant;
} tp_buffer;

/* The dues of a cell's packets, writes and clears, and those of its posts. */
typedef struct {
    uint32_t writes, posts;
} tp_cell;

/* How many have a label up to some label: `before`, the last total for each whole round, and the
 * total that the rest of the label reaches. */
typedef struct {
    uint64_t before; /* clears of steps before step 0 */
    tp_range totals; /* by rising label */
} tp_dues;

typedef struct {
    int64_t label; /* within a round */
    uint64_t count;
} tp_total;

typedef struct {
    uint32_t client, name;
    uint64_t start;
    uint64_t limit; /* in place of `counter_capacity`, unless it is 0 */
    tp_range tallies;
} tp_counter;

typedef struct {
    uint32_t client, name;
    uint64_t address; /* of its 8 bytes in the memory of the client's unit */
    int64_t start, stride;
    tp_range watchers;
} tp_flag;

/* One client's account of one counter. */
typedef struct {
    uint32_t counter, client;
} tp_tally;

typedef struct {
    const char *name, *quoted, *role; /* `quoted` is the name in JSON */
    uint32_t node, unit;
    uint32_t island; /* clients that share a node or reach into each other's memory */
    uint32_t steps;  /* the first of `period` entries, or none for a passive client */
    uint64_t fifo;
    uint64_t output_bytes;
    uint32_t rank; /* by priority within the unit: 0 goes first */
    tp_range buffers;
    uint32_t receipts; /* if it has a quiet, the link on which it hears of each copy's arrival */
} tp_client;

typedef struct {
    uint64_t bytes;
    tp_range members; /* its active clients, by rank */
} tp_unit;

typedef void tp_hook(tp_call *call);
typedef tp_hook *tp_callback;

typedef struct {
    const char *digest; /* of the table */
    bool checked;       /* whether it was proved */
    bool jams;          /* whether backpressure is "network" */
    uint64_t counter_capacity;
    int64_t labels_a_step;
    uint32_t format, period, dimensions;
    uint32_t client_count, unit_count, node_count, island_count;
    uint32_t buffer_count, counter_count, tally_count, flag_count, lane_count;

    const tp_client *clients;
    const tp_unit *units;
    const uint32_t *members;
    const tp_range *nodes; /* into `coordinates`, which starts with the torus's sizes */
    const uint32_t *coordinates;
    const tp_range *steps;   /* into `program` */
    const uint32_t *program; /* indices of `ops` */
    const tp_op *ops;
    const tp_link *links;
    const tp_buffer *buffers;
    const tp_part *parts;
    const tp_cell *cells;
    const tp_dues *dues;
    const tp_total *totals;
    const uint64_t *versions;
    const tp_counter *counters;
    const tp_tally *tallies;
    const tp_flag *flags;
    const uint32_t *watchers; /* clients */
    const tp_call_site *calls;
    const tp_callback *hooks;
    const int64_t *args;
    const tp_access *inputs;
    const tp_call_output *outputs;
    const uint32_t *first_lines; /* into `lines`, for each of `steps` */
    const uint32_t *lines;       /* indices of `texts` */
    const char *const *texts;
} tp_schedule;

extern const tp_schedule tp_table;

#endif
