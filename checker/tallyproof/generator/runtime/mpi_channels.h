/* Reliable, ordered streams of records between MPI ranks, made of one-sided puts. */
#ifndef TP_MPI_CHANNELS_H
#define TP_MPI_CHANNELS_H

#include "tp_transport.h"

/* Handles the record at `bytes` and returns its length, or 0 if it is not all there yet. */
typedef size_t tp_record_reader(const unsigned char *bytes, size_t available);

/* Cells that this rank has put and taken, and whether it has bytes that are yet to be put. */
typedef struct {
    uint64_t put, taken, backlogged;
} tp_traffic;

/* Collective. `sends_to` has a flag for each rank. Returns the bytes of window that it takes. */
uint64_t tp_channels_plan(const int *sends_to);

/* Collective. Takes those bytes, from `offset` on in this rank's memory in the window. */
void tp_channels_open(unsigned char *memory, uint64_t offset);

/* Room for one record, of a multiple of 8 bytes, at the end of the stream to a rank. */
unsigned char *tp_channel_append(uint32_t rank, size_t bytes);

/* Put what there is room for, and read what has come. Each is true if it moved anything. */
bool tp_channels_push(void);
bool tp_channels_pull(tp_record_reader *read);

tp_traffic tp_channels_traffic(void);

#endif
