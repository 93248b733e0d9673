/* The types of the constant tables in schedule.c.
 *
 * Tables refer to each other by index. Where an index is optional, 0 means none and entry 0 of
 * that table is a placeholder.
 */
#ifndef TP_SCHEDULE_H
#define TP_SCHEDULE_H

#include <stdbool.h>

#include "tp_kernel.h"
#include "tp_kinds.h"

enum { TP_ORDERED = 1, TP_ADDS = 2, TP_POLLS = 4 };

/* A run of entries of another table. */
typedef struct {
    uint32_t first, count;
} tp_range;

typedef struct {
    uint8_t kind, flags;
    uint32_t line;   /* text: where the model says it */
    uint64_t count;  /* packets of a send, most messages of a post, arrivals of a wait */
    uint64_t bytes;  /* of one payload */
    int64_t lag;     /* of a read, a clear or a source */
    tp_range links;  /* where a send, post or write goes */
    uint32_t buffer; /* that is read or cleared, or a send's source */
    uint32_t done;   /* counter of a send's fetches */
    uint32_t tally;  /* of a wait or a reset */
    uint32_t call;   /* the hook and its arguments */
    uint32_t output; /* of an earlier compute, which a write stores */
} tp_op;

/* One destination of an operation. */
typedef struct {
    uint32_t client, buffer, counter;
    uint32_t lane;   /* ordered traffic from one client to another */
    uint64_t offset; /* of the slot in the buffer */
} tp_link;

typedef struct {
    uint32_t hook;
    tp_range args, inputs, outputs;
} tp_call_site;

typedef struct {
    uint32_t buffer;
    int64_t lag;
} tp_call_input;

/* Outputs wait in the client's own memory until their writes. */
typedef struct {
    uint64_t offset, bytes;
} tp_call_output;

typedef struct {
    uint32_t client, name;
    uint64_t address, bytes; /* in the memory of the client's unit */
    /* Rows of `dues`: how many writes, and posts, steps 0 to v make. A row has one entry for each
     * step of the first round, then what each further round adds. */
    uint32_t writes, posts;
    tp_element element; /* that accumulating writes add */
} tp_buffer;

typedef struct {
    uint32_t client, name;
    uint64_t start;
    tp_range tallies;
} tp_counter;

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
    uint32_t period, dimensions;
    uint32_t client_count, unit_count, node_count, island_count;
    uint32_t buffer_count, counter_count, tally_count, lane_count;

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
    const uint64_t *dues;
    const tp_counter *counters;
    const tp_tally *tallies;
    const tp_call_site *calls;
    const tp_callback *hooks;
    const int64_t *args;
    const tp_call_input *inputs;
    const tp_call_output *outputs;
    const char *const *texts;
} tp_schedule;

extern const tp_schedule tp_table;

#endif
