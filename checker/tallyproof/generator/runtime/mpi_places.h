/* Where direct mode keeps buffers, counters and flags in the ranks' windows. */
#ifndef TP_MPI_PLACES_H
#define TP_MPI_PLACES_H

#include "mpi_routes.h"
#include "mpi_window.h"

typedef struct {
    int rank;
    MPI_Aint at;
} tp_target;

/* By index in the table. A counter has a place only if another rank raises it, and that word holds
 * only the counts of other ranks. */
extern tp_target *tp_buffer_targets, *tp_counter_targets, *tp_flag_targets;

/* Returns the bytes of window that this rank needs, in whole cache lines. */
uint64_t tp_places_plan(const tp_routes *routes);

/* Takes and zeroes those bytes, at the start of this rank's memory in the window. */
void tp_places_open(unsigned char *memory);

/* The word that holds the latest logical time at which a rank was signalled. */
tp_target tp_clock_target(int rank);

/* These two are for places in this rank. */
unsigned char *tp_target_memory(tp_target target);
unsigned char *tp_unit_memory(uint32_t client);

#endif
