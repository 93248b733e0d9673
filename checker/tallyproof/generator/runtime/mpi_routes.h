/* Which copies go straight to their place, and which take the channels. */
#ifndef TP_MPI_ROUTES_H
#define TP_MPI_ROUTES_H

#include "tp_transport.h"

typedef struct {
    bool direct;                      /* whether any copy may go straight */
    bool *buffers, *counters, *flags; /* those that another rank changes */
    const tp_link **counted;          /* by counter: one of the writes that it counts, or NULL */
    int *sends_to;                    /* by rank: whether this one needs a channel to it */
    char words[320];                  /* the mode, and why, for the user */
} tp_routes;

/* `mode` is "direct", "channels", or NULL for the first of those that the table allows. */
const tp_routes *tp_plan_routes(const char *mode);

bool tp_goes_direct(const tp_op *op, const tp_link *link);

static inline uint32_t tp_rank_of_buffer(uint32_t buffer)
{
    return tp_process_of(tp_table.buffers[buffer].client);
}

#endif
