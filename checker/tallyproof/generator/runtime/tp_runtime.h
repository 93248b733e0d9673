/* What the parts of the runtime call in each other. */
#ifndef TP_RUNTIME_H
#define TP_RUNTIME_H

#include "tp_transport.h"

/* A switch must name every kind. Here, and not in the Makefile, so as to leave kernels alone. */
#ifdef __GNUC__
#pragma GCC diagnostic error "-Wswitch-enum"
#endif

/* Under threads, every access to a TP_SHARED word is a sequentially consistent C11 atomic. */
#ifdef TP_THREADS
#include <stdatomic.h>
#define TP_SHARED _Atomic
#else
#define TP_SHARED
#endif

#define TP_NOBODY UINT32_MAX

/* labels.c */
typedef struct {
    uint64_t count;
    int64_t latest; /* label among them, of that round; otherwise INT64_MIN */
} tp_due;

typedef struct {
    char text[80];
} tp_words;

tp_due tp_due_by(uint32_t dues, int64_t label);
tp_words tp_spell_label(int64_t label);

static inline int64_t tp_label_in(int64_t step, int64_t label)
{
    return step * tp_table.labels_a_step + label;
}

/* buffers.c: memory, and the labels of its contents. */
void tp_buffers_open(void);
void tp_buffer_read(const tp_access *read, tp_place place);
void tp_buffer_clear(const tp_op *op, tp_place place);
void tp_buffer_store(const tp_packet *packet, const void *payload);
void tp_buffer_expect_messages(const tp_op *post, int64_t step, uint64_t count);
void tp_buffer_append(const tp_parcel *message);
tp_input tp_buffer_view(const tp_access *read, int64_t step);
unsigned char *tp_buffer_memory(uint32_t buffer);
unsigned char *tp_memory_of(uint32_t client); /* that of its unit */

/* sums.c */
unsigned tp_element_bytes(tp_element element);
void tp_add(tp_element element, unsigned char *sums, const unsigned char *terms, uint64_t bytes);

/* counters.c */
void tp_counters_open(void);
void tp_counter_add(uint32_t counter, uint64_t rise, const tp_place *place); /* or NULL */
void tp_tally_await(uint32_t tally, uint64_t count);
uint64_t tp_tally_missing(uint32_t tally);
void tp_tally_take(uint32_t tally);
void tp_tally_reset(uint32_t tally, tp_place place);

/* flags.c */
void tp_flags_open(void);
int64_t tp_flag_value(uint32_t flag, const tp_op *op, int64_t step); /* stored or awaited then */
void tp_flag_store(uint32_t flag, const tp_op *op, int64_t step);
int64_t tp_flag_load(uint32_t flag);
void tp_flag_wake_watchers(uint32_t flag);

static inline bool tp_passes(const tp_op *await, int64_t held, int64_t wanted)
{
    return await->flags & TP_AT_LEAST ? held >= wanted : held == wanted;
}

/* ports.c: lanes, FIFOs and receipts. */
void tp_ports_open(void);
uint64_t tp_source_offset(const tp_packet *packet); /* in the buffer that it fetches from */
void tp_port_lock(uint32_t client);
void tp_port_unlock(uint32_t client);
uint64_t tp_lane_take_number(uint32_t lane);
bool tp_lane_blocked(uint32_t lane);
void tp_port_expect_receipts(uint32_t client, uint64_t count);
void tp_port_take_receipt(uint32_t client);
uint64_t tp_port_missing_receipts(uint32_t client);
bool tp_fifo_refuses(uint32_t client, uint32_t sender);
bool tp_fifo_empty(uint32_t client);
void tp_fifo_pop(uint32_t client);
uint32_t tp_jam_owner(void);

/* clients.c */
void tp_clients_open(void);
uint32_t tp_step_length(tp_place place);
uint32_t tp_line_at(tp_place place); /* a text */
bool tp_client_resting(uint32_t client); /* it has run all the steps that it was given */
void tp_client_run_on(uint32_t client, int64_t steps); /* gives a resting client more */

/* hooks.c: the calls into the kernel. */
typedef struct {
    const unsigned char *data;
    const uint64_t *offsets; /* NULL unless the hook may have chosen them */
    uint64_t count;
    uint64_t blanks; /* the last messages, which take their way but no kernel sees */
} tp_payloads;

void tp_hooks_start(void);
void tp_fill_payloads(tp_payloads *payloads, const tp_op *op, const tp_place *place);
void tp_compute(const tp_op *op, const tp_place *place);
int tp_hooks_finish(void);

/* stalls.c: after the transport has come to rest. True if there is more to run. */
bool tp_resolve_stall(void);

/* trace.c */
void tp_trace_open(const char *path);
void tp_trace_event(tp_action action, tp_place place, uint32_t to, uint64_t count);

static inline void tp_trace(tp_action action, tp_place place, uint32_t to, uint64_t count)
{
    if (tp_tracing)
        tp_trace_event(action, place, to, count);
}

/* support.c. `place` may be NULL. */
extern _Thread_local const tp_place *tp_calling_place;
void tp_say(const char *heading, const tp_place *place, const char *format, ...) TP_PRINTF(3, 4);
_Noreturn void tp_violation(tp_violation_kind kind, const tp_place *place, const char *format, ...)
    TP_PRINTF(3, 4);
_Noreturn void tp_stop_at(const tp_place *place, const char *format, ...) TP_PRINTF(2, 3);

static inline bool tp_hosts(uint32_t client)
{
    return tp_process_of(client) == tp_this_world.process;
}

/* The arguments for "%s at %s", naming a buffer, a counter or a flag. */
#define TP_NAME_AT(entry) tp_table.texts[(entry)->name], tp_table.clients[(entry)->client].quoted

#endif
