/* The sender does all the work of a landing, and the receiver only watches its counters and flags.
 *
 * Copies gather in a batch. A flush completes their data, and only then are their counters raised.
 * In the abstract machine the batch lands at that moment, in the order of injection: the proof says
 * that nobody touches a copy's bytes while it is in flight, and a count that is seen late only
 * makes a client slow. A flag can be overwritten, so each is stored on its own, after a flush.
 *
 * Counters and flags are changed only with MPI's atomics. Of a plain load we believe one byte.
 */
#include "mpi_direct.h"

#include <stdlib.h>
#include <string.h>

#include "mpi_places.h"
#include "tp_runtime.h"

#ifdef __GNUC__
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define PREFETCH(address) (void)(address)
#endif

enum { STAGE_BYTES = 1 << 16, LARGEST_STAGED = 1 << 10 };

typedef struct {
    uint32_t *items;
    size_t count, capacity;
} list;

/* Bytes on their way into a buffer. */
typedef struct {
    uint32_t buffer;
    bool adds;
    uint64_t offset, bytes;
    const unsigned char *data;
} transfer;

/* A counter or a flag of this rank that others change. */
typedef struct {
    uint32_t index;
    const volatile uint64_t *word;
    uint64_t seen;
    const void *data; /* that a counter's waiter is likely to read next */
} watch;

static watch *counter_watches, *flag_watches, **watch_of_flag;
static size_t counters_watched, flags_watched;

/* The batch. Small payloads wait on a stage, where neighbours join into one transfer. */
static _Alignas(8) unsigned char stage[STAGE_BYTES];
static size_t staged;
static transfer growing;
static bool unflushed;
static uint64_t *owed; /* by counter */
static list owed_counters, owed_receipts;
static uint64_t signals;

static void append(list *to, uint32_t item)
{
    if (to->count == to->capacity)
        to->items = tp_reserve(to->items, &to->capacity, to->count + 1, sizeof item);
    to->items[to->count++] = item;
}

/* ---- Sending ---- */

static void accumulate(const void *terms, int count, MPI_Datatype type, tp_target to, MPI_Op op)
{
    MPI_Accumulate(terms, count, type, to.rank, to.at, count, type, op, tp_window);
    unflushed = true;
}

/* Integers are unsigned, so that they wrap. */
static MPI_Datatype type_of(tp_element element)
{
    switch (element) {
    case TP_INT64:
        return MPI_UINT64_T;
    case TP_FLOAT32:
        return MPI_FLOAT;
    case TP_FLOAT64:
        return MPI_DOUBLE;
    case TP_INT32:
        break;
    }
    return MPI_UINT32_T;
}

static void start(const transfer *it)
{
    tp_target to = tp_buffer_targets[it->buffer];
    to.at += (MPI_Aint)it->offset;
    int bytes = (int)it->bytes;
    if (it->adds) {
        tp_element element = tp_table.buffers[it->buffer].element;
        accumulate(it->data, bytes / (int)tp_element_bytes(element), type_of(element), to, MPI_SUM);
    } else {
        MPI_Put(it->data, bytes, MPI_BYTE, to.rank, to.at, bytes, MPI_BYTE, tp_window);
        unflushed = true;
    }
}

static void release_stage(void)
{
    if (growing.bytes)
        start(&growing);
    growing = (transfer){0};
}

static void flush(void)
{
    release_stage();
    if (unflushed)
        MPI_Win_flush_all(tp_window);
    unflushed = false;
    staged = 0;
}

static void stage_transfer(transfer it)
{
    if (staged + 8 + it.bytes > STAGE_BYTES)
        flush();
    if (it.buffer != growing.buffer || it.adds != growing.adds ||
        it.offset != growing.offset + growing.bytes) {
        release_stage();
        staged = (staged + 7) / 8 * 8;
        growing = (transfer){it.buffer, it.adds, it.offset, 0, stage + staged};
    }
    memcpy(stage + staged, it.data, it.bytes);
    staged += it.bytes;
    growing.bytes += it.bytes;
}

static void write_there(const tp_op *op, transfer it)
{
    if (op->flags & (TP_ORDERED | TP_FENCED)) /* it may overwrite what is still on its way */
        flush();
    if (it.bytes <= LARGEST_STAGED) {
        stage_transfer(it);
    } else {
        start(&it);
        MPI_Win_flush_local(tp_buffer_targets[it.buffer].rank, tp_window); /* `data` is only lent */
    }
}

/* This rank's own sums must be atomic with those of others. */
static void add_here(uint32_t buffer, uint64_t offset, const void *terms, uint64_t bytes)
{
    const uint64_t most = 1 << 30; /* MPI counts with an int */
    MPI_Win_sync(tp_window);
    for (uint64_t at = 0; at < bytes; at += most)
        start(&(transfer){buffer, true, offset + at, bytes - at < most ? bytes - at : most,
                          (const unsigned char *)terms + at});
    MPI_Win_flush((int)tp_this_world.process, tp_window);
    MPI_Win_sync(tp_window);
}

/* Whoever sees a signal may use our data, and may overwrite or fetch what we have used. */
static void prepare_signal(void)
{
    flush();
    MPI_Win_sync(tp_window);
    signals++;
}

static void store_flag(uint32_t flag, int64_t value)
{
    prepare_signal();
    accumulate(&value, 1, MPI_INT64_T, tp_flag_targets[flag], MPI_REPLACE);
    flush();
}

static void owe_count(uint32_t counter)
{
    if (counter && owed[counter]++ == 0)
        append(&owed_counters, counter);
}

static void land_there(const tp_packet *packet, const void *payload)
{
    const tp_op *op = &tp_table.ops[packet->op];
    const tp_link *link = &tp_table.links[packet->link];
    tp_trace(TP_DO_LAND, packet->origin, link->client, 1);
    if (link->buffer && op->bytes)
        write_there(op, (transfer){link->buffer, op->flags & TP_ADDS, packet->offset, op->bytes,
                                   payload});
    if (link->flag)
        store_flag(link->flag, tp_flag_value(link->flag, op, packet->origin.step));
    owe_count(link->counter);
    if (tp_table.clients[packet->origin.client].receipts)
        append(&owed_receipts, packet->origin.client);
}

static void fetch_there(tp_parcel *parcel)
{
    const tp_packet *packet = &parcel->packet;
    const tp_op *op = &tp_table.ops[packet->op];
    tp_target from = tp_buffer_targets[op->read.buffer];
    from.at += (MPI_Aint)tp_source_offset(packet);
    tp_trace(TP_DO_FETCH, packet->origin, tp_table.links[packet->link].client, 1);
    MPI_Get(parcel->payload, (int)op->bytes, MPI_BYTE, from.rank, from.at, (int)op->bytes, MPI_BYTE,
            tp_window);
    MPI_Win_flush(from.rank, tp_window);
    owe_count(op->done);
}

void tp_direct_inject(const tp_packet *packet, const void *payload)
{
    tp_parcel *parcel = payload ? NULL : tp_wrap(packet, NULL);
    if (parcel) {
        bool here = tp_hosts(tp_table.buffers[tp_table.ops[packet->op].read.buffer].client);
        (here ? tp_fetch : fetch_there)(parcel);
        payload = parcel->payload;
    }
    (tp_hosts(tp_table.links[packet->link].client) ? tp_arrive : land_there)(packet, payload);
    free(parcel);
}

static void raise_counters(void)
{
    const uint32_t *first = owed_counters.items, *end = first + owed_counters.count, *counter;
    for (counter = first; tp_tracing && counter < end; counter++)
        accumulate(&tp_clock, 1, MPI_UINT64_T, tp_clock_target(tp_counter_targets[*counter].rank),
                   MPI_MAX);
    prepare_signal();
    for (counter = first; counter < end; counter++)
        accumulate(&owed[*counter], 1, MPI_UINT64_T, tp_counter_targets[*counter], MPI_SUM);
    flush();
    for (counter = first; counter < end; counter++)
        owed[*counter] = 0;
    owed_counters.count = 0;
}

bool tp_direct_push(void)
{
    if (!unflushed && !staged && !owed_counters.count && !owed_receipts.count)
        return false;
    if (owed_counters.count)
        raise_counters();
    flush();
    while (owed_receipts.count)
        tp_port_take_receipt(owed_receipts.items[--owed_receipts.count]);
    return true;
}

uint64_t tp_direct_signals(void)
{
    return signals;
}

/* ---- Receiving ---- */

/* An atomic load. Our later loads and stores follow all that the value vouches for. */
static void load(void *value, MPI_Datatype type, tp_target from)
{
    MPI_Fetch_and_op(NULL, value, type, from.rank, from.at, MPI_NO_OP, tp_window);
    MPI_Win_flush(from.rank, tp_window);
    MPI_Win_sync(tp_window);
}

static int64_t load_flag(uint32_t flag)
{
    int64_t value;
    load(&value, MPI_INT64_T, tp_flag_targets[flag]);
    if ((uint64_t)value != watch_of_flag[flag]->seen)
        tp_flag_wake_watchers(flag);
    watch_of_flag[flag]->seen = (uint64_t)value;
    return value;
}

/* A plain load may tear, but each of its bytes is one that the word has held. So its lowest byte
 * gives a rise that the counter has at least made. If the other bytes disagree, we ask MPI. */
static bool pull_counter(watch *it, bool thorough)
{
    uint64_t count = *it->word;
    if (count == it->seen && !thorough)
        return false;
    PREFETCH(it->data);
    if (count - it->seen < 256 && !thorough)
        MPI_Win_sync(tp_window);
    else
        load(&count, MPI_UINT64_T, tp_counter_targets[it->index]);
    uint64_t rise = count - it->seen;
    it->seen = count;
    tp_counter_add(it->index, rise, NULL);
    return rise > 0;
}

bool tp_direct_pull(bool thorough)
{
    bool news = false;
    for (size_t at = 0; at < counters_watched; at++)
        news |= pull_counter(&counter_watches[at], thorough);
    if (news && tp_tracing) {
        uint64_t clock;
        load(&clock, MPI_UINT64_T, tp_clock_target((int)tp_this_world.process));
        tp_clock = clock > tp_clock ? clock : tp_clock;
    }
    for (size_t at = 0; at < flags_watched; at++) {
        watch before = flag_watches[at];
        if (thorough || *before.word != before.seen)
            news |= (uint64_t)load_flag(before.index) != before.seen;
    }
    return news;
}

/* ---- Setting up ---- */

static void before_compute(void)
{
    tp_direct_push();
}

static void watch_counters(const tp_routes *routes)
{
    counter_watches = tp_allocate(tp_table.counter_count, sizeof(watch));
    for (uint32_t counter = 1; counter < tp_table.counter_count; counter++) {
        if (!routes->counters[counter] || !tp_hosts(tp_table.counters[counter].client))
            continue;
        const tp_link *write = routes->counted[counter];
        const void *word = tp_target_memory(tp_counter_targets[counter]), *data = word;
        if (write)
            data = tp_target_memory(tp_buffer_targets[write->buffer]) + write->offset;
        counter_watches[counters_watched++] = (watch){counter, word, 0, data};
    }
}

static void watch_flags(const tp_routes *routes)
{
    flag_watches = tp_allocate(tp_table.flag_count, sizeof(watch));
    watch_of_flag = tp_allocate(tp_table.flag_count, sizeof *watch_of_flag);
    for (uint32_t flag = 1; flag < tp_table.flag_count; flag++) {
        if (!routes->flags[flag] || !tp_hosts(tp_table.flags[flag].client))
            continue;
        const void *word = tp_target_memory(tp_flag_targets[flag]);
        watch_of_flag[flag] = &flag_watches[flags_watched++];
        *watch_of_flag[flag] = (watch){flag, word, (uint64_t)tp_table.flags[flag].start, NULL};
    }
}

void tp_direct_open(const tp_routes *routes)
{
    static tp_exposure exposure;
    exposure = (tp_exposure){routes->buffers, routes->flags, tp_unit_memory, add_here,
                             store_flag,      load_flag,     before_compute};
    tp_exposed = &exposure;
    owed = tp_allocate(tp_table.counter_count, sizeof *owed);
    watch_counters(routes);
    watch_flags(routes);
}
