/* The interface between a schedule and the kernel that does its arithmetic.
 *
 * An operation whose `hook` is NAME calls `void tp_hook_NAME(tp_call *call)` when its client
 * reaches it: once, before it injects, stores or pops anything. The kernel also defines the three
 * tp_kernel_ functions below. Hooks of one unit never run at the same time; others may.
 */
#ifndef TP_KERNEL_H
#define TP_KERNEL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define TP_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define TP_PRINTF(text, first)
#endif

/* Spans are valid until the hook returns. They are aligned to 8 bytes, but an input with a range
 * only as far as its first byte is. */
typedef struct {
    const void *data;
    size_t bytes;
} tp_input;

typedef struct {
    void *data; /* zeroed */
    size_t bytes;
} tp_output;

/* The whole run; the same in every process. */
typedef struct {
    int64_t steps;
    uint64_t seed; /* of the network: results must not depend on it */
    int argc;      /* the words after "--" on the command line */
    char **argv;
    uint32_t clients, nodes, period;
    uint32_t dimensions;
    const uint32_t *torus;
} tp_run;

/* The client that a hook runs on. */
typedef struct {
    uint32_t index; /* in the table's order */
    const char *name, *role;
    uint32_t node;               /* numbered in order of first appearance in the table */
    const uint32_t *coordinates; /* of the node; NULL if the table gives none */
    /* Places for the kernel's own pointers, NULL at first. The proof does not cover what clients
     * pass to each other through them. */
    void **client_state, **unit_state, **node_state;
} tp_self;

typedef struct {
    const tp_run *run;
    tp_self self;
    int64_t step;
    const int64_t *args;
    size_t arg_count;

    /* One for each of `inputs`: the read's range, or the whole buffer. Of messages, those of the
     * step and version that was read, end to end in the order in which they were popped. */
    const tp_input *inputs;
    size_t input_count;

    /* compute: one for each of `outputs`, which the `write` of that buffer then stores. */
    const tp_output *outputs;
    size_t output_count;

    /* send, write, post: `packets` payloads of `bytes` each, end to end and zeroed. */
    void *payload;
    size_t bytes;
    /* post: room for `max` messages. Raise `count` from 0 to the number to send. More than
     * `packets` stops the run. */
    size_t packets, count;
    /* Accumulating send or write, otherwise NULL: the byte offset at which each payload is added,
     * as elements of the buffer's type. It counts from the start of the range, or of the buffer.
     * Preset to the slot's, plus i * bytes; may be changed. */
    uint64_t *offsets;
} tp_call;

/* What one client passed to tp_emit. */
typedef struct {
    const char *client;
    const void *data;
    size_t bytes;
} tp_result;

/* ---- The kernel defines these. ---- */

/* Called for every client, passive ones too, in the process that hosts it, in the table's order
 * and on one thread: before the first step, and after the last. A node lies in one process. */
void tp_kernel_start(const tp_run *run, const tp_self *self);
void tp_kernel_finish(const tp_run *run, const tp_self *self);

/* Called last, in one process, with one result for each client. Nonzero makes the run exit 1. */
int tp_kernel_report(const tp_run *run, const tp_result *results);

/* ---- The runtime defines these. ---- */

/* The size of one of the client's `constants`: as far as any range or fetch reaches in it. */
size_t tp_constant_bytes(const tp_self *self, const char *name);

/* Copies to the start of that constant, which is zeros until then. Call it from tp_kernel_start.
 * More bytes than it holds stop the run. */
void tp_load_constant(const tp_self *self, const char *name, const void *data, size_t bytes);

/* Appends to the client's result. Call it from that client's hooks or from tp_kernel_finish. */
void tp_emit(const tp_self *self, const void *data, size_t bytes);

/* A number of messages for a post, drawn from the seed: what a post without a hook sends. */
size_t tp_any_count(const tp_call *call);

/* Ends the run with exit code 1 and a message, which names the client and step of a hook. */
_Noreturn void tp_stop(const char *format, ...) TP_PRINTF(1, 2);

#endif
