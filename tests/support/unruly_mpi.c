/* Linked into an MPI program, makes its one-sided calls as late and as disorderly as MPI allows.
 *
 * Nothing happens until a flush. Then the calls take effect last first, with pauses in which other
 * ranks can look, and only then do they read their origin buffers.
 */
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef enum { PUT, GET, ACCUMULATE, FETCH_AND_OP } verb;

typedef struct call {
    struct call *earlier;
    verb verb;
    const void *origin;
    void *result;
    int count, rank;
    MPI_Datatype type;
    MPI_Aint at;
    MPI_Op op;
    void *copy; /* of the origin buffer, once that has been handed back */
} call;

static call *latest;

static int defer(call it)
{
    it.earlier = latest;
    latest = memcpy(malloc(sizeof it), &it, sizeof it);
    return MPI_SUCCESS;
}

int MPI_Put(const void *origin, int count, MPI_Datatype type, int rank, MPI_Aint at, int same_count,
            MPI_Datatype same_type, MPI_Win window)
{
    (void)same_count, (void)same_type, (void)window;
    return defer((call){NULL, PUT, origin, NULL, count, rank, type, at, MPI_OP_NULL, NULL});
}

int MPI_Get(void *result, int count, MPI_Datatype type, int rank, MPI_Aint at, int same_count,
            MPI_Datatype same_type, MPI_Win window)
{
    (void)same_count, (void)same_type, (void)window;
    return defer((call){NULL, GET, NULL, result, count, rank, type, at, MPI_OP_NULL, NULL});
}

int MPI_Accumulate(const void *origin, int count, MPI_Datatype type, int rank, MPI_Aint at,
                   int same_count, MPI_Datatype same_type, MPI_Op op, MPI_Win window)
{
    (void)same_count, (void)same_type, (void)window;
    return defer((call){NULL, ACCUMULATE, origin, NULL, count, rank, type, at, op, NULL});
}

int MPI_Fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank, MPI_Aint at,
                     MPI_Op op, MPI_Win window)
{
    (void)window;
    return defer((call){NULL, FETCH_AND_OP, origin, result, 1, rank, type, at, op, NULL});
}

static void perform(const call *it, MPI_Win window)
{
    const void *origin = it->copy ? it->copy : it->origin;
    switch (it->verb) {
    case PUT:
        PMPI_Put(origin, it->count, it->type, it->rank, it->at, it->count, it->type, window);
        break;
    case GET:
        PMPI_Get(it->result, it->count, it->type, it->rank, it->at, it->count, it->type, window);
        break;
    case ACCUMULATE:
        PMPI_Accumulate(origin, it->count, it->type, it->rank, it->at, it->count, it->type, it->op,
                        window);
        break;
    case FETCH_AND_OP:
        PMPI_Fetch_and_op(origin, it->result, it->type, it->rank, it->at, it->op, window);
        break;
    }
    PMPI_Win_flush(it->rank, window);
}

int MPI_Win_flush(int rank, MPI_Win window)
{
    bool first = true;
    for (call **place = &latest, *it; (it = *place);) {
        if (rank != MPI_ANY_SOURCE && it->rank != rank) {
            place = &it->earlier;
            continue;
        }
        if (!first && it->verb == PUT)
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
        first = false;
        perform(it, window);
        *place = it->earlier;
        free(it->copy);
        free(it);
    }
    return MPI_SUCCESS;
}

int MPI_Win_flush_all(MPI_Win window)
{
    return MPI_Win_flush(MPI_ANY_SOURCE, window);
}

int MPI_Win_flush_local(int rank, MPI_Win window)
{
    (void)window;
    for (call *it = latest; it; it = it->earlier)
        if (it->rank == rank && it->origin && !it->copy) {
            int size;
            MPI_Type_size(it->type, &size);
            size_t bytes = (size_t)size * (size_t)it->count;
            it->copy = memcpy(malloc(bytes), it->origin, bytes);
        }
    return MPI_SUCCESS;
}
