/* A transport over MPI one-sided communication, with several nodes to a rank.
 *
 * Packets for another rank are put into its window in batches, and that rank lands them. A copy
 * with a source goes first to the rank of the source. Collectives only find out that the run has
 * come to rest, and gather results: no step waits for one.
 */
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi_channels.h"

enum {
    ACTIONS_PER_VISIT = 256, /* of a unit, before the channels are served */
    POLLS_PER_REST = 64,   /* idle polls between calls that let MPI make progress */
    RESTS_PER_CENSUS = 256,
};

/* In a stream this comes before the payload, which is padded to 8 bytes. */
typedef struct {
    tp_packet packet;
    uint64_t stamp; /* twice the sender's clock, plus 1 if a payload follows */
} record;

typedef struct {
    uint64_t put, taken, busy, failures, errors;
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

static uint32_t rank_of_source(const tp_op *op)
{
    return tp_process_of(tp_table.buffers[op->read.buffer].client);
}

/* Takes a copy as far as it can go in this rank. Without a payload, it has yet to fetch one. */
void tp_transport_inject(const tp_packet *packet, const void *payload)
{
    const tp_op *op = &tp_table.ops[packet->op];
    uint32_t destination = tp_table.links[packet->link].client;
    uint32_t rank = payload ? tp_process_of(destination) : rank_of_source(op);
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

static void mark_routes(uint32_t client, const tp_op *op, void *sends_to)
{
    uint32_t issuer = tp_process_of(client);
    uint32_t sender = op->kind == TP_SEND && op->read.buffer ? rank_of_source(op) : issuer;
    if (issuer == tp_this_world.process)
        ((int *)sends_to)[sender] = 1;
    for (uint32_t link = op->links.first; link < op->links.first + op->links.count; link++) {
        uint32_t receiver = tp_process_of(tp_table.links[link].client);
        if (sender == tp_this_world.process)
            ((int *)sends_to)[receiver] = 1;
        if (receiver == tp_this_world.process && tp_table.clients[client].receipts)
            ((int *)sends_to)[issuer] = 1;
    }
}

static void connect_ranks(void)
{
    while (queue_mask < tp_table.unit_count)
        queue_mask = 2 * queue_mask + 1;
    queue = tp_allocate(queue_mask + 1, sizeof *queue);
    queued = tp_allocate(tp_table.unit_count, sizeof *queued);
    int *sends_to = tp_allocate(tp_this_world.processes, sizeof *sends_to);
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        tp_visit_round(client, mark_routes, sends_to);
    if (tp_this_world.processes > 1)
        tp_channels_open(sends_to);
    free(sends_to);
}

/* A census sums what each rank has put and taken. Ranks join one when they have long been idle.
 * If two in a row agree, and all that was put was taken, then nothing moved between them and
 * nothing will. */
static MPI_Request counting = MPI_REQUEST_NULL;
static census mine, sum;

static void join_census(int status)
{
    tp_traffic traffic = tp_channels_traffic();
    mine = (census){traffic.put, traffic.taken, traffic.backlogged, status == 1, status > 1};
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
    if (counting == MPI_REQUEST_NULL)
        join_census(0);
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
        connect_ranks();
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        if (tp_process_of(client) == tp_this_world.process)
            tp_transport_wake(client);
    census previous = {.busy = 1};
    running = true;
    for (uint32_t idle = 0;;) {
        bool moved = queue_start != queue_end;
        if (moved)
            visit_next_unit();
        moved |= tp_channels_push();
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
    tp_channels_close();
    MPI_Finalize();
    exit(status);
}

tp_world tp_transport_open(int *argc, char ***argv)
{
    int rank, ranks;
    MPI_Init(argc, argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    return (tp_world){.process = (uint32_t)rank, .processes = (uint32_t)ranks};
}
