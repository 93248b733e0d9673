/* Direct mode: puts land in the schedule's own buffers, and counters are remote atomics. */
#ifndef TP_MPI_DIRECT_H
#define TP_MPI_DIRECT_H

#include "mpi_routes.h"

/* Once the places are open. It sets tp_exposed. */
void tp_direct_open(const tp_routes *routes);

/* As tp_transport_inject. The copy may not have arrived until the next push. */
void tp_direct_inject(const tp_packet *packet, const void *payload);

/* Completes the copies that were injected, and then counts them. True if there were any. */
bool tp_direct_push(void);

/* Takes note of other ranks' counts and flags. True if there was news. Unless `thorough`, it may
 * miss some for a while. */
bool tp_direct_pull(bool thorough);

/* Rises whenever this rank changes another's counter or flag. */
uint64_t tp_direct_signals(void);

#endif
