/* A transport over MPI one-sided communication, with several nodes to a rank.
 *
 * In direct mode a copy goes straight to its place (mpi_direct.c). Otherwise it takes a channel: it
 * is put into the other rank's window with a header, and that rank lands it. A copy with a source
 * then goes first to the rank of the source. Once steps have begun, collectives only find out that
 * the run has come to rest, and gather results: no step waits for one.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi_channels.h"
#include "mpi_direct.h"
#include "mpi_places.h"

enum {
    ACTIONS_PER_VISIT = 256, /* of a unit, before its copies are pushed */
    POLLS_PER_REST = 64,   /* idle polls between calls that let MPI make progress */
    RESTS_PER_CENSUS = 256,
};

/* In a stream this comes before the payload, which is padded to 8 bytes. */
typedef struct {
    tp_packet packet;
    uint64_t stamp; /* twice the sender's clock, plus 1 if a payload follows */
} record;

typedef struct {
    uint64_t put, taken, signals, busy, failures, errors;
} census;

/* The units that may have a ready client, as a circular queue. */
static uint32_t *queue, queue_start, queue_end, queue_mask;
static bool *queued;
static tp_parcel *resumed;
static bool running;

static size_t padded(size_t bytes)
{
    return (bytes + 7) / 8 * 8;
}

/* Takes a copy as far as it can go in this rank. Without a payload, it has yet to fetch one. */
void tp_transport_inject(const tp_packet *packet, const void *payload)
{
    const tp_op *op = &tp_table.ops[packet->op];
    const tp_link *link = &tp_table.links[packet->link];
    if (tp_exposed && packet->op && tp_goes_direct(op, link)) {
        tp_direct_inject(packet, payload);
        return;
    }
    uint32_t rank = payload ? tp_process_of(link->client) : tp_rank_of_buffer(op->read.buffer);
    if (rank != tp_this_world.process) {
        size_t bytes = payload ? op->bytes : 0;
        unsigned char *room = tp_channel_append(rank, sizeof(record) + padded(bytes));
        record header = {*packet, 2 * tp_clock + (payload != NULL)};
        memcpy(room, &header, sizeof header);
        if (payload)
            memcpy(room + sizeof header, payload, bytes);
    } else if (payload) {
        tp_arrive(packet, payload);
    } else {
        tp_parcel *parcel = tp_wrap(packet, NULL);
        tp_fetch(parcel);
        tp_transport_inject(packet, parcel->payload);
        free(parcel);
    }
}

static size_t read_record(const unsigned char *bytes, size_t available)
{
    record header;
    if (available < sizeof header)
        return 0;
    memcpy(&header, bytes, sizeof header);
    bool loaded = header.stamp & 1;
    size_t length = sizeof header + (loaded ? padded(tp_table.ops[header.packet.op].bytes) : 0);
    if (available < length)
        return 0;
    if (tp_clock < header.stamp / 2)
        tp_clock = header.stamp / 2;
    tp_transport_inject(&header.packet, loaded ? bytes + sizeof header : NULL);
    return length;
}

void tp_transport_resume(tp_parcel *parcel)
{
    parcel->next = resumed;
    resumed = parcel;
}

static void deliver_resumed(void)
{
    while (resumed) {
        tp_parcel *parcel = resumed;
        resumed = parcel->next;
        tp_arrive_parcel(parcel);
    }
}

static void enqueue_unit(uint32_t unit)
{
    if (queued[unit])
        return;
    queued[unit] = true;
    queue[queue_end++ & queue_mask] = unit;
}

void tp_transport_wake(uint32_t client)
{
    enqueue_unit(tp_table.clients[client].unit);
}

static void visit_next_unit(void)
{
    uint32_t unit = queue[queue_start++ & queue_mask];
    queued[unit] = false;
    if (tp_unit_run(unit, ACTIONS_PER_VISIT) == ACTIONS_PER_VISIT)
        enqueue_unit(unit);
}

static const char *choose_mode(const char *mode)
{
    if (mode && strcmp(mode, "direct") != 0 && strcmp(mode, "channels") != 0)
        tp_refuse("--mode", "expected direct or channels");
    if (mode && strcmp(mode, "direct") == 0 && !tp_table.checked)
        tp_refuse("--mode direct", "only a proof keeps its puts from racing, and this table was "
                                   "generated with --unchecked");
    if (tp_this_world.processes == 1)
        return "";
    const tp_routes *routes = tp_plan_routes(mode);
    uint64_t direct_bytes = routes->direct ? tp_places_plan(routes) : 0;
    const char *advice = routes->direct ? "; --mode channels keeps the buffers out of it" : "";
    unsigned char *memory =
        tp_window_open(direct_bytes + tp_channels_plan(routes->sends_to), advice);
    if (routes->direct) {
        tp_places_open(memory);
        tp_direct_open(routes);
    }
    tp_channels_open(memory, direct_bytes);
    return routes->words;
}

static void start(void)
{
    while (queue_mask < tp_table.unit_count)
        queue_mask = 2 * queue_mask + 1;
    queue = tp_allocate(queue_mask + 1, sizeof *queue);
    queued = tp_allocate(tp_table.unit_count, sizeof *queued);
    if (tp_this_world.processes == 1)
        return;
    MPI_Win_sync(tp_window); /* no rank touches a window before its owner has filled it */
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(tp_window);
}

/* A census sums what each rank has put and taken, and its direct signals. Ranks join one when they
 * have long been idle, and have looked at all their counters and flags. If two in a row agree, and
 * all that was put was taken, then nothing moved between them and nothing will. */
static MPI_Request counting = MPI_REQUEST_NULL;
static census mine, sum;

static void join_census(int status)
{
    tp_traffic traffic = tp_channels_traffic();
    mine = (census){traffic.put,        traffic.taken, tp_direct_signals(),
                    traffic.backlogged, status == 1,   status > 1};
    MPI_Iallreduce(&mine, &sum, sizeof mine / sizeof mine.put, MPI_UINT64_T, MPI_SUM,
                   MPI_COMM_WORLD, &counting);
}

static _Noreturn void exit_with_census(void)
{
    tp_transport_exit(sum.errors ? 2 : 1, true);
}

/* Lets MPI work. True once the whole run is at rest. */
static bool rest(uint32_t rests, census *previous)
{
    int done;
    if (counting == MPI_REQUEST_NULL && rests % RESTS_PER_CENSUS != 0) {
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &done, MPI_STATUS_IGNORE);
        return false;
    }
    if (counting == MPI_REQUEST_NULL) {
        if (tp_direct_pull(true))
            return false;
        join_census(0);
    }
    MPI_Test(&counting, &done, MPI_STATUS_IGNORE);
    if (!done)
        return false;
    if (sum.failures || sum.errors)
        exit_with_census();
    bool settled = !sum.busy && sum.put == sum.taken && !memcmp(&sum, previous, sizeof sum);
    *previous = sum;
    return settled;
}

void tp_transport_run(void)
{
    if (!queue)
        start();
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        if (tp_process_of(client) == tp_this_world.process)
            tp_transport_wake(client);
    census previous = {.busy = 1};
    running = true;
    for (uint32_t idle = 0, sweep_end = queue_end;;) {
        bool moved = queue_start != queue_end;
        if (moved)
            visit_next_unit();
        moved |= tp_direct_push();
        moved |= tp_channels_push();
        if (!moved || queue_start == sweep_end) { /* it looks at every counter, so not too often */
            moved |= tp_direct_pull(false);
            sweep_end = queue_end;
        }
        moved |= tp_channels_pull(read_record);
        deliver_resumed();
        idle = moved ? 0 : idle + 1;
        if (idle && idle % POLLS_PER_REST == 0 && rest(idle / POLLS_PER_REST, &previous))
            break;
    }
    running = false;
}

void *tp_transport_share(const void *data, size_t bytes, size_t *total)
{
    uint32_t ranks = tp_this_world.processes;
    uint64_t own = bytes, *sizes = tp_allocate(ranks, sizeof *sizes);
    int *counts = tp_allocate(2 * (uint64_t)ranks, sizeof *counts), *starts = counts + ranks;
    MPI_Allgather(&own, 1, MPI_UINT64_T, sizes, 1, MPI_UINT64_T, MPI_COMM_WORLD);
    *total = 0;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        if (sizes[rank] > INT_MAX - *total)
            tp_fail("cannot gather more than %d bytes of results", INT_MAX);
        starts[rank] = (int)*total;
        counts[rank] = (int)sizes[rank];
        *total += sizes[rank];
    }
    void *all = tp_allocate(*total, 1);
    MPI_Allgatherv(data, (int)bytes, MPI_BYTE, all, counts, starts, MPI_BYTE, MPI_COMM_WORLD);
    free(sizes);
    free(counts);
    return all;
}

void tp_transport_exit(int status, bool collective)
{
    fflush(stdout);
    if (!collective && !running) { /* the others may be in any collective */
        MPI_Abort(MPI_COMM_WORLD, status);
        _Exit(status);
    }
    running = false;
    while (!collective) { /* tell the others through a census, so that the trace is complete */
        if (counting == MPI_REQUEST_NULL)
            join_census(status);
        MPI_Wait(&counting, MPI_STATUS_IGNORE);
        if (sum.failures || sum.errors)
            exit_with_census();
    }
    tp_trace_close(false);
    tp_window_close();
    MPI_Finalize();
    exit(status);
}

tp_world tp_transport_open(int *argc, char ***argv)
{
    int rank, ranks;
    MPI_Init(argc, argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    tp_choose_mode = choose_mode;
    return (tp_world){.process = (uint32_t)rank, .processes = (uint32_t)ranks};
}
