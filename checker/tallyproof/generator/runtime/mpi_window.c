#include "mpi_window.h"

MPI_Win tp_window = MPI_WIN_NULL;

static unsigned char *skews; /* by rank: the bytes of its window before the first cache line */

/* -DTP_MPI_SEPARATE_HOSTS makes one host take the path of a cluster. */
static bool on_one_host(void)
{
#ifdef TP_MPI_SEPARATE_HOSTS
    return false;
#else
    MPI_Comm host;
    int ranks;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &ranks);
    MPI_Comm_free(&host);
    return (uint32_t)ranks == tp_this_world.processes;
#endif
}

static unsigned char *allocate(uint64_t bytes, const char *advice)
{
    unsigned char *base;
    bool shared = on_one_host(); /* puts into such a window cost less */
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "alloc_shared_noncontig", "true");
    MPI_Info_set(info, "accumulate_ordering", "none");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int error = (shared ? MPI_Win_allocate_shared : MPI_Win_allocate)(
        (MPI_Aint)bytes, 1, info, MPI_COMM_WORLD, &base, &tp_window);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Info_free(&info);
    if (error != MPI_SUCCESS) {
        char cause[MPI_MAX_ERROR_STRING];
        int length;
        MPI_Error_string(error, cause, &length);
        tp_fail("MPI cannot allocate the window (%s)%s", cause, advice);
    }
    return base;
}

unsigned char *tp_window_open(uint64_t bytes, const char *advice)
{
    unsigned char *base = allocate(bytes + TP_CACHE_LINE, advice);
    int *model, known;
    MPI_Win_get_attr(tp_window, MPI_WIN_MODEL, &model, &known);
    if (!known || *model != MPI_WIN_UNIFIED)
        tp_fail("this MPI's windows lack the unified memory model, which polling needs");
    MPI_Win_lock_all(MPI_MODE_NOCHECK, tp_window);
    unsigned char skew = (unsigned char)(-(uintptr_t)base % TP_CACHE_LINE);
    skews = tp_allocate(tp_this_world.processes, 1);
    MPI_Allgather(&skew, 1, MPI_BYTE, skews, 1, MPI_BYTE, MPI_COMM_WORLD);
    return base + skew;
}

void tp_window_close(void)
{
    if (tp_window == MPI_WIN_NULL)
        return;
    MPI_Win_unlock_all(tp_window);
    MPI_Win_free(&tp_window);
}

MPI_Aint tp_window_at(uint32_t rank, uint64_t offset)
{
    return (MPI_Aint)(skews[rank] + offset);
}
