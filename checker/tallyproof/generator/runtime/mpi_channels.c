/* Streams between ranks. Each peer has a ring of cells in this rank's window.
 *
 * The sender puts a cell's contents, flushes, and only then puts the cell's one-byte flag. The
 * receiver polls the flag for the one value that it expects, calls MPI_Win_sync and reads. Halves
 * of the ring are handed back by flags in the same way. So each byte has one writer, and nothing
 * relies on the order of puts or on the atomicity of more than a byte.
 */
#include "mpi_channels.h"

#include <stdlib.h>
#include <string.h>

#include "mpi_window.h"

enum { CELLS = 16, HALF = CELLS / 2, CELL_BYTES = 32768 };

typedef struct {
    volatile unsigned char lap; /* how often it has been filled, modulo 256 */
    uint32_t length;
    unsigned char bytes[CELL_BYTES];
    unsigned char padding[TP_CACHE_LINE - 8];
} cell;

/* What one peer writes in this rank's window. */
typedef struct {
    cell cells[CELLS];
    volatile unsigned char emptied[2]; /* how often it has emptied each half of our ring there */
    unsigned char padding[TP_CACHE_LINE - 2];
} ring;

_Static_assert(offsetof(cell, bytes) == 8, "records are aligned to 8 bytes");

typedef struct {
    unsigned char *bytes;
    size_t start, end, capacity;
} backlog;

typedef struct {
    int rank;
    const ring *here;
    MPI_Aint there; /* of our ring in its window */
    uint64_t put, taken;
    backlog outgoing; /* keeps 8 bytes free before `start`, for a cell's header */
    backlog incoming; /* a record that is cut by the end of a cell */
} peer;

static peer *peers, **peer_of_rank;
static int peer_count;

uint64_t tp_channels_plan(const int *sends_to)
{
    uint32_t ranks = tp_this_world.processes;
    int *hears_from = tp_allocate(ranks, sizeof *hears_from);
    MPI_Alltoall(sends_to, 1, MPI_INT, hears_from, 1, MPI_INT, MPI_COMM_WORLD);
    peers = tp_allocate(ranks, sizeof *peers);
    peer_of_rank = tp_allocate(ranks, sizeof *peer_of_rank);
    for (uint32_t rank = 0; rank < ranks; rank++)
        if (rank != tp_this_world.process && (sends_to[rank] || hears_from[rank])) {
            peer_of_rank[rank] = &peers[peer_count];
            peers[peer_count++] = (peer){.rank = (int)rank, .outgoing = {.start = 8, .end = 8}};
        }
    free(hears_from);
    return (uint64_t)peer_count * sizeof(ring);
}

void tp_channels_open(unsigned char *memory, uint64_t offset)
{
    uint32_t ranks = tp_this_world.processes;
    ring *rings = (ring *)(void *)(memory + offset);
    MPI_Aint *here = tp_allocate(2 * (uint64_t)ranks, sizeof *here), *there = here + ranks;
    for (int index = 0; index < peer_count; index++) {
        for (int at = 0; at < CELLS; at++)
            rings[index].cells[at].lap = 0;
        rings[index].emptied[0] = rings[index].emptied[1] = 0;
        peers[index].here = &rings[index];
        here[peers[index].rank] =
            tp_window_at(tp_this_world.process, offset + (size_t)index * sizeof(ring));
    }
    MPI_Alltoall(here, 1, MPI_AINT, there, 1, MPI_AINT, MPI_COMM_WORLD);
    for (int index = 0; index < peer_count; index++)
        peers[index].there = there[peers[index].rank];
    free(here);
}

static unsigned char *extend(backlog *log, size_t bytes)
{
    if (log->end + bytes > log->capacity)
        log->bytes = tp_reserve(log->bytes, &log->capacity, log->end + bytes, 1);
    log->end += bytes;
    return log->bytes + log->end - bytes;
}

/* Moves what is left to `front`, once that costs no more than what was used up. */
static void compact(backlog *log, size_t front)
{
    size_t left = log->end - log->start;
    if (left > log->start - front)
        return;
    memmove(log->bytes + front, log->bytes + log->start, left);
    log->start = front;
    log->end = front + left;
}

unsigned char *tp_channel_append(uint32_t rank, size_t bytes)
{
    return extend(&peer_of_rank[rank]->outgoing, bytes);
}

/* Returns when the bytes are in the peer's window. */
static void put(const peer *to, const void *data, size_t bytes, size_t offset)
{
    MPI_Aint target = to->there + (MPI_Aint)offset;
    MPI_Put(data, (int)bytes, MPI_BYTE, to->rank, target, (int)bytes, MPI_BYTE, tp_window);
    MPI_Win_flush(to->rank, tp_window);
}

static bool push(peer *to)
{
    backlog *log = &to->outgoing;
    size_t at = to->put % CELLS;
    unsigned char lap = (unsigned char)(to->put / CELLS);
    if (log->start == log->end || (at % HALF == 0 && to->here->emptied[at / HALF] != lap))
        return false;
    size_t left = log->end - log->start;
    uint32_t length = left < CELL_BYTES ? (uint32_t)left : CELL_BYTES;
    unsigned char *contents = log->bytes + log->start - sizeof length;
    memcpy(contents, &length, sizeof length);
    put(to, contents, sizeof length + length, at * sizeof(cell) + offsetof(cell, length));
    lap++;
    if (tp_exposed) /* the peer may answer with a put into what we have used */
        MPI_Win_sync(tp_window);
    put(to, &lap, 1, at * sizeof(cell) + offsetof(cell, lap));
    to->put++;
    log->start += length;
    compact(log, 8);
    return true;
}

static size_t read_records(const unsigned char *bytes, size_t length, tp_record_reader *read)
{
    size_t used = 0, record;
    while (used < length && (record = read(bytes + used, length - used)))
        used += record;
    return used;
}

static bool pull(peer *from, tp_record_reader *read)
{
    size_t at = from->taken % CELLS;
    const cell *next = &from->here->cells[at];
    unsigned char lap = (unsigned char)(from->taken / CELLS + 1);
    if (next->lap != lap)
        return false;
    MPI_Win_sync(tp_window);
    backlog *log = &from->incoming;
    size_t used = log->start == log->end ? read_records(next->bytes, next->length, read) : 0;
    if (used < next->length) {
        memcpy(extend(log, next->length - used), next->bytes + used, next->length - used);
        log->start += read_records(log->bytes + log->start, log->end - log->start, read);
        compact(log, 0);
    }
    if (++from->taken % HALF == 0) {
        MPI_Win_sync(tp_window); /* our loads end before the peer may put again */
        put(from, &lap, 1, offsetof(ring, emptied) + at / HALF);
    }
    return true;
}

bool tp_channels_push(void)
{
    bool moved = false;
    for (int index = 0; index < peer_count; index++)
        while (push(&peers[index]))
            moved = true;
    return moved;
}

bool tp_channels_pull(tp_record_reader *read)
{
    bool moved = false;
    for (int index = 0; index < peer_count; index++)
        moved |= pull(&peers[index], read);
    return moved;
}

tp_traffic tp_channels_traffic(void)
{
    tp_traffic traffic = {0, 0, 0};
    for (int index = 0; index < peer_count; index++) {
        traffic.put += peers[index].put;
        traffic.taken += peers[index].taken;
        traffic.backlogged |= peers[index].outgoing.start != peers[index].outgoing.end;
    }
    return traffic;
}
