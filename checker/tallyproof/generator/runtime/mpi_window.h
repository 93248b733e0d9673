/* The one window of the MPI transport, which every rank keeps locked for the whole run. */
#ifndef TP_MPI_WINDOW_H
#define TP_MPI_WINDOW_H

#include <mpi.h>

#include "tp_transport.h"

enum { TP_CACHE_LINE = 64 };

extern MPI_Win tp_window;

/* Collective. Returns this rank's memory: aligned to a cache line, and not zeroed. If there is
 * none to be had, the message ends with `advice`. */
unsigned char *tp_window_open(uint64_t bytes, const char *advice);
void tp_window_close(void);

/* The displacement of a byte of the memory that tp_window_open gave to a rank. */
MPI_Aint tp_window_at(uint32_t rank, uint64_t offset);

#endif
