/* Memory, and the check that every use of it finds the data with the right label.
 *
 * Each cell of a buffer is checked on its own. If no label past the expected one has landed there,
 * then counting what has landed tells whether all writes up to it have.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tp_runtime.h"

/* The posts of one label to one cell. */
typedef struct {
    int64_t label;
    uint64_t posts, unpopped;
} burst;

/* The lock of the owner's port guards this. */
typedef struct {
    int64_t label; /* of the messages that lie from this cell on */
    size_t filled; /* their bytes */
    int64_t read;  /* the latest label that a read has expected */
    uint64_t posts_read;
    burst *bursts; /* of later labels than `read` */
    size_t burst_count, burst_capacity;
} mailbox;

typedef struct {
    TP_SHARED int64_t newest, newest_plain; /* labels */
    TP_SHARED uint64_t landed;              /* messages aside */
    tp_cell dues;
    mailbox *mailbox;
} cell_state;

typedef struct {
    unsigned char *memory;
    cell_state *cells;
} buffer_state;

/* The cells of a part of a buffer. */
typedef struct {
    cell_state *first, *end;
} cell_run;

static buffer_state *states;
static unsigned char **unit_memories;

unsigned char *tp_memory_of(uint32_t client)
{
    if (tp_exposed)
        return tp_exposed->memory_of(client);
    uint32_t unit = tp_table.clients[client].unit;
    if (!unit_memories[unit])
        unit_memories[unit] = tp_allocate(tp_table.units[unit].bytes, 1);
    return unit_memories[unit];
}

void tp_buffers_open(void)
{
    states = tp_allocate(tp_table.buffer_count, sizeof *states);
    unit_memories = tp_allocate(tp_table.unit_count, sizeof *unit_memories);
    for (uint32_t index = 1; index < tp_table.buffer_count; index++) {
        const tp_buffer *buffer = &tp_table.buffers[index];
        if (!tp_hosts(buffer->client))
            continue;
        states[index].memory = tp_memory_of(buffer->client) + buffer->address;
        states[index].cells = tp_allocate(buffer->cells.count, sizeof(cell_state));
        for (uint32_t at = 0; at < buffer->cells.count; at++) {
            cell_state *cell = &states[index].cells[at];
            cell->newest = cell->newest_plain = INT64_MIN;
            cell->dues = tp_table.cells[buffer->cells.first + at];
            if (cell->dues.posts) {
                cell->mailbox = tp_allocate(1, sizeof(mailbox));
                cell->mailbox->label = cell->mailbox->read = INT64_MIN;
            }
        }
    }
}

unsigned char *tp_buffer_memory(uint32_t buffer)
{
    return states[buffer].memory;
}

static bool exposed(uint32_t buffer)
{
    return tp_exposed && tp_exposed->buffers[buffer];
}

static cell_run cells_of(uint32_t buffer, uint32_t part)
{
    cell_state *first = states[buffer].cells + tp_table.parts[part].cells.first;
    return (cell_run){first, first + tp_table.parts[part].cells.count};
}

static tp_words spell_part(uint32_t buffer, uint32_t index)
{
    const tp_part *part = &tp_table.parts[index];
    tp_words spelt = {""};
    if (part->bytes < tp_table.buffers[buffer].bytes)
        sprintf(spelt.text, "bytes [%" PRIu64 ", %" PRIu64 ") of ", part->first,
                part->first + part->bytes);
    return spelt;
}

/* The arguments for "%s%s at %s", naming what a link writes or an access reads. */
#define PART_AT(it) \
    spell_part((it)->buffer, (it)->part).text, TP_NAME_AT(&tp_table.buffers[(it)->buffer])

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

static inline cell_run stamp(const tp_access *write, bool plain, tp_place place)
{
    int64_t label = tp_label_in(place.step, write->label);
    cell_run cells = cells_of(write->buffer, write->part);
    for (cell_state *cell = cells.first; cell < cells.end; cell++) {
        int64_t rival = plain ? cell->newest : cell->newest_plain;
        if (rival > label)
            tp_violation(TP_STALE_WRITE, &place, "lands in %s%s at %s after %s of %s",
                         PART_AT(write), writer_of(rival), tp_spell_label(rival).text);
        raise_to(&cell->newest, label);
        if (plain)
            raise_to(&cell->newest_plain, label);
    }
    return cells;
}

static void count_landing(cell_run cells)
{
    for (cell_state *cell = cells.first; cell < cells.end; cell++)
        cell->landed++;
}

static tp_access written_by(const tp_op *op, uint32_t link)
{
    return (tp_access){tp_table.links[link].buffer, tp_table.links[link].part, op->label};
}

/* One process sees every post decide. Among several, a late message is noticed when it lands. */
static bool posts_visible(void)
{
    return tp_this_world.processes == 1;
}

static burst *burst_of(mailbox *box, int64_t label)
{
    for (size_t index = box->burst_count; index-- > 0;)
        if (box->bursts[index].label == label)
            return &box->bursts[index];
    size_t last = box->burst_count++;
    box->bursts = tp_reserve(box->bursts, &box->burst_capacity, last + 1, sizeof(burst));
    box->bursts[last] = (burst){.label = label};
    return &box->bursts[last];
}

void tp_buffer_expect_messages(const tp_op *post, int64_t step, uint64_t count)
{
    if (!posts_visible())
        return;
    const tp_link *link = &tp_table.links[post->links.first];
    cell_run cells = cells_of(link->buffer, link->part);
    tp_port_lock(link->client);
    for (cell_state *cell = cells.first; cell < cells.end; cell++) {
        burst *posted = burst_of(cell->mailbox, tp_label_in(step, post->label));
        posted->posts++;
        posted->unpopped += count;
    }
    tp_port_unlock(link->client);
}

/* Whether every post up to `label` has decided, and all of its messages have been popped. */
static bool messages_complete(const cell_state *cell, int64_t label)
{
    mailbox *box = cell->mailbox;
    if (label <= box->read)
        return true;
    box->read = label;
    size_t kept = 0;
    for (size_t index = 0; index < box->burst_count; index++) {
        burst posted = box->bursts[index];
        if (posted.label > label)
            box->bursts[kept++] = posted;
        else if (posted.unpopped == 0)
            box->posts_read += posted.posts;
    }
    box->burst_count = kept;
    return !posts_visible() || box->posts_read == tp_due_by(cell->dues.posts, label).count;
}

void tp_buffer_read(const tp_access *read, tp_place place)
{
    if (exposed(read->buffer))
        return;
    int64_t label = tp_label_in(place.step, read->label);
    cell_run cells = cells_of(read->buffer, read->part);
    for (cell_state *cell = cells.first; cell < cells.end; cell++) {
        int64_t newest = cell->newest;
        if (newest > label)
            tp_violation(TP_OVERWRITE, &place, "expects %s in %s%s at %s, but %s of %s has landed",
                         tp_spell_label(label).text, PART_AT(read), writer_of(newest),
                         tp_spell_label(newest).text);
        if (label < 0)
            continue;
        bool complete = cell->landed == tp_due_by(cell->dues.writes, label).count;
        if (complete && cell->mailbox) {
            tp_port_lock(tp_table.buffers[read->buffer].client);
            complete = messages_complete(cell, label);
            tp_port_unlock(tp_table.buffers[read->buffer].client);
        }
        if (!complete)
            tp_violation(TP_PREMATURE_READ, &place,
                         "expects %s in %s%s at %s, but not all of it has landed",
                         tp_spell_label(label).text, PART_AT(read));
    }
}

void tp_buffer_clear(const tp_op *op, tp_place place)
{
    const tp_part *part = &tp_table.parts[op->read.part];
    tp_buffer_read(&op->read, place);
    cell_run cells = stamp(&(tp_access){op->read.buffer, op->read.part, op->label}, true, place);
    memset(states[op->read.buffer].memory + part->first, 0, part->bytes);
    count_landing(cells);
}

void tp_buffer_store(const tp_packet *packet, const void *payload)
{
    const tp_op *op = &tp_table.ops[packet->op];
    tp_access write = written_by(op, packet->link);
    bool adds = op->flags & TP_ADDS;
    cell_run cells = stamp(&write, !adds, packet->origin);
    unsigned char *memory = states[write.buffer].memory + packet->offset;
    if (adds && exposed(write.buffer))
        tp_exposed->add(write.buffer, packet->offset, payload, op->bytes);
    else if (adds)
        tp_add(tp_table.buffers[write.buffer].element, memory, payload, op->bytes);
    else
        memcpy(memory, payload, op->bytes);
    count_landing(cells);
}

/* The caller holds the port's lock. */
void tp_buffer_append(const tp_parcel *message)
{
    const tp_place origin = message->packet.origin;
    const tp_op *op = &tp_table.ops[message->packet.op];
    tp_access write = written_by(op, message->packet.link);
    int64_t label = tp_label_in(origin.step, op->label);
    cell_run cells = stamp(&write, false, origin);
    for (cell_state *cell = cells.first; cell < cells.end; cell++) {
        if (label <= cell->mailbox->read)
            tp_violation(TP_PREMATURE_READ, &origin,
                         "its message lands in %s%s at %s after the read", PART_AT(&write));
        if (posts_visible())
            burst_of(cell->mailbox, label)->unpopped--;
    }
    mailbox *box = cells.first->mailbox;
    /* It is blank, or messages with a later label have replaced it, so that no read expects it. */
    if (message->packet.offset || label < box->label)
        return;
    if (label > box->label) {
        box->label = label;
        box->filled = 0;
    }
    /* The layout gives the part room for the `max` of every post of a label. */
    unsigned char *memory = states[write.buffer].memory + tp_table.parts[write.part].first;
    memcpy(memory + box->filled, message->payload, op->bytes);
    box->filled += op->bytes;
}

tp_input tp_buffer_view(const tp_access *read, int64_t step)
{
    const tp_part *part = &tp_table.parts[read->part];
    tp_input view = {states[read->buffer].memory + part->first, part->bytes};
    cell_run cells = cells_of(read->buffer, read->part);
    const mailbox *box = cells.first->mailbox;
    if (!box)
        return view;
    int64_t label = tp_label_in(step, read->label);
    int64_t posted = tp_due_by(cells.first->dues.posts, label).latest;
    for (const cell_state *cell = cells.first; cell < cells.end; cell++)
        if (tp_due_by(cell->dues.writes, label).latest > posted)
            return view; /* other writes have replaced the messages */
    tp_port_lock(tp_table.buffers[read->buffer].client);
    view.bytes = box->label == posted ? box->filled : 0;
    tp_port_unlock(tp_table.buffers[read->buffer].client);
    return view;
}
