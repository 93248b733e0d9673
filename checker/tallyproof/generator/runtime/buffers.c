/* Memory, and the check that every use of it finds the data of the right step.
 *
 * Each write is labelled with twice its step; a clear of step v has the label 2v + 1. If no label
 * past v has landed, then counting what has landed tells whether all writes up to v have.
 */
#include <inttypes.h>
#include <string.h>

#include "tp_runtime.h"

/* The posts of one step to one buffer. */
typedef struct {
    int64_t step;
    uint64_t posts, unpopped;
} burst;

/* The lock of the owner's port guards this. */
typedef struct {
    int64_t step;  /* of the messages that the buffer holds */
    size_t filled; /* bytes */
    int64_t read;  /* the latest step that a read has expected */
    uint64_t posts_read;
    burst *bursts; /* of later steps than `read` */
    size_t burst_count, burst_capacity;
} mailbox;

typedef struct {
    unsigned char *memory;
    TP_SHARED int64_t newest, newest_plain; /* labels */
    TP_SHARED uint64_t landed;              /* messages aside */
    mailbox *mailbox;
} buffer_state;

static buffer_state *states;
static unsigned char **unit_memories;

void tp_buffers_open(void)
{
    states = tp_allocate(tp_table.buffer_count, sizeof *states);
    unit_memories = tp_allocate(tp_table.unit_count, sizeof *unit_memories);
    for (uint32_t index = 1; index < tp_table.buffer_count; index++) {
        const tp_buffer *buffer = &tp_table.buffers[index];
        if (!tp_hosts(buffer->client))
            continue;
        uint32_t unit = tp_table.clients[buffer->client].unit;
        if (!unit_memories[unit])
            unit_memories[unit] = tp_allocate(tp_table.units[unit].bytes, 1);
        buffer_state *state = &states[index];
        state->memory = unit_memories[unit] + buffer->address;
        state->newest = state->newest_plain = INT64_MIN;
        if (buffer->posts) {
            state->mailbox = tp_allocate(1, sizeof(mailbox));
            state->mailbox->step = state->mailbox->read = INT64_MIN;
        }
    }
}

unsigned char *tp_buffer_memory(uint32_t buffer)
{
    return states[buffer].memory;
}

/* How many writes or posts steps 0 to `step` make, by a row of dues. */
static uint64_t due(uint32_t row, int64_t step)
{
    if (!row || step < 0)
        return 0;
    const uint64_t *dues = &tp_table.dues[row];
    uint64_t rounds = (uint64_t)step / tp_table.period;
    return rounds * dues[tp_table.period] + dues[(uint64_t)step % tp_table.period];
}

static int64_t step_of(int64_t label)
{
    return (label - (label & 1)) / 2;
}

static const char *writer_of(int64_t label)
{
    return label & 1 ? "the clear" : "a write";
}

static void raise_to(TP_SHARED int64_t *highest, int64_t label)
{
#ifdef TP_THREADS
    int64_t seen = *highest;
    while (seen < label && !atomic_compare_exchange_weak(highest, &seen, label)) {
    }
#else
    if (*highest < label)
        *highest = label;
#endif
}

static void stamp(uint32_t buffer, int64_t label, bool plain, tp_place place)
{
    buffer_state *state = &states[buffer];
    int64_t rival = plain ? state->newest : state->newest_plain;
    if (rival > label)
        tp_violation(TP_STALE_WRITE, &place, "lands in %s at %s after %s of step %" PRId64,
                     TP_NAME_AT(&tp_table.buffers[buffer]), writer_of(rival), step_of(rival));
    raise_to(&state->newest, label);
    if (plain)
        raise_to(&state->newest_plain, label);
}

/* One process sees every post decide. Among several, a late message is noticed when it lands. */
static bool posts_visible(void)
{
    return tp_this_world.processes == 1;
}

static burst *burst_of(mailbox *box, int64_t step)
{
    for (size_t index = box->burst_count; index-- > 0;)
        if (box->bursts[index].step == step)
            return &box->bursts[index];
    size_t last = box->burst_count++;
    box->bursts = tp_reserve(box->bursts, &box->burst_capacity, last + 1, sizeof(burst));
    box->bursts[last] = (burst){.step = step};
    return &box->bursts[last];
}

void tp_buffer_expect_messages(uint32_t buffer, int64_t step, uint64_t count)
{
    if (!posts_visible())
        return;
    tp_port_lock(tp_table.buffers[buffer].client);
    burst *posted = burst_of(states[buffer].mailbox, step);
    posted->posts++;
    posted->unpopped += count;
    tp_port_unlock(tp_table.buffers[buffer].client);
}

/* Whether every post up to `step` has decided, and all of its messages have been popped. */
static bool messages_complete(const tp_buffer *buffer, mailbox *box, int64_t step)
{
    if (step <= box->read)
        return true;
    box->read = step;
    size_t kept = 0;
    for (size_t index = 0; index < box->burst_count; index++) {
        burst posted = box->bursts[index];
        if (posted.step > step)
            box->bursts[kept++] = posted;
        else if (posted.unpopped == 0)
            box->posts_read += posted.posts;
    }
    box->burst_count = kept;
    return !posts_visible() || box->posts_read == due(buffer->posts, step);
}

void tp_buffer_read(uint32_t index, int64_t lag, tp_place place)
{
    const tp_buffer *buffer = &tp_table.buffers[index];
    buffer_state *state = &states[index];
    int64_t step = place.step - lag, newest = state->newest;
    if (newest > 2 * step)
        tp_violation(TP_OVERWRITE, &place,
                     "expects step %" PRId64 " in %s at %s, but %s of step %" PRId64 " has landed",
                     step, TP_NAME_AT(buffer), writer_of(newest), step_of(newest));
    if (step < 0)
        return;
    bool complete = state->landed == due(buffer->writes, step);
    if (complete && state->mailbox) {
        tp_port_lock(buffer->client);
        complete = messages_complete(buffer, state->mailbox, step);
        tp_port_unlock(buffer->client);
    }
    if (!complete)
        tp_violation(TP_PREMATURE_READ, &place,
                     "expects step %" PRId64 " in %s at %s, but not all of it has landed", step,
                     TP_NAME_AT(buffer));
}

void tp_buffer_clear(uint32_t buffer, int64_t lag, tp_place place)
{
    tp_buffer_read(buffer, lag, place);
    stamp(buffer, 2 * (place.step - lag) + 1, true, place);
    memset(states[buffer].memory, 0, tp_table.buffers[buffer].bytes);
    states[buffer].landed++;
}

void tp_buffer_store(const tp_packet *packet, const void *payload)
{
    const tp_op *op = &tp_table.ops[packet->op];
    uint32_t buffer = tp_table.links[packet->link].buffer;
    bool adds = op->flags & TP_ADDS;
    stamp(buffer, 2 * packet->origin.step, !adds, packet->origin);
    unsigned char *memory = states[buffer].memory + packet->offset;
    if (adds)
        tp_add(tp_table.buffers[buffer].element, memory, payload, op->bytes);
    else
        memcpy(memory, payload, op->bytes);
    states[buffer].landed++;
}

/* The caller holds the port's lock. */
void tp_buffer_append(const tp_parcel *message)
{
    const tp_place origin = message->packet.origin;
    uint32_t index = tp_table.links[message->packet.link].buffer;
    const tp_buffer *buffer = &tp_table.buffers[index];
    mailbox *box = states[index].mailbox;
    stamp(index, 2 * origin.step, false, origin);
    if (origin.step <= box->read)
        tp_violation(TP_PREMATURE_READ, &origin, "its message lands in %s at %s after the read",
                     TP_NAME_AT(buffer));
    if (posts_visible())
        burst_of(box, origin.step)->unpopped--;
    /* It is blank, or a later step has replaced its version, which no read can now expect. */
    if (message->packet.offset || origin.step < box->step)
        return;
    if (origin.step > box->step) {
        box->step = origin.step;
        box->filled = 0;
    }
    /* The layout gives the buffer room for the `max` of every post of a step. */
    size_t bytes = tp_table.ops[message->packet.op].bytes;
    memcpy(states[index].memory + box->filled, message->payload, bytes);
    box->filled += bytes;
}

tp_input tp_buffer_view(uint32_t index, int64_t step)
{
    const tp_buffer *buffer = &tp_table.buffers[index];
    const mailbox *box = states[index].mailbox;
    tp_input view = {states[index].memory, buffer->bytes};
    if (box && (step < 0 || due(buffer->posts, step) != due(buffer->posts, step - 1))) {
        tp_port_lock(buffer->client);
        view.bytes = box->step == step ? box->filled : 0;
        tp_port_unlock(buffer->client);
    }
    return view;
}
