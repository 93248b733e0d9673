/* The interface between the runtime and a transport.
 *
 * A transport carries packets and decides who acts next. It defines the tp_transport_ functions,
 * and drives the runtime through the rest.
 */
#ifndef TP_TRANSPORT_H
#define TP_TRANSPORT_H

#include "tp_schedule.h"

/* One run of one operation. */
typedef struct {
    int64_t step;
    uint32_t client;
    uint32_t position; /* within the step */
} tp_place;

/* The header of one copy of a packet or message. With no `op` it is a receipt: it has no payload,
 * and tells its link's client that one of its copies has arrived in another process. */
typedef struct {
    tp_place origin;
    uint32_t op, link;
    uint64_t offset;   /* in the buffer; of a message, nonzero if it is blank */
    uint64_t sequence; /* within its link's `lane` */
    uint64_t serial;   /* within its link's `fence` */
} tp_packet;

/* A packet at rest, with its own copy of the payload. */
typedef struct tp_parcel {
    struct tp_parcel *next, *other; /* for whoever holds it */
    uint64_t turn;                  /* likewise */
    tp_packet packet;
    bool fetched;
    uint64_t payload[];
} tp_parcel;

typedef struct {
    uint32_t process, processes; /* which one this is, of how many */
    /* Whether messages may jam a full FIFO, and posts add blank ones to what the kernel sends. */
    bool cruel;
} tp_world;

/* ---- A transport defines these. ---- */

tp_world tp_transport_open(int *argc, char ***argv);

/* Acts until nothing can happen in any process. It may be called again. */
void tp_transport_run(void);

/* Takes a copy into the network. `payload` lasts only for the call; with a source it is NULL. */
void tp_transport_inject(const tp_packet *packet, const void *payload);

/* Takes back a parcel that had to wait, to pass it to tp_arrive_parcel later. */
void tp_transport_resume(tp_parcel *parcel);

/* Notes that a client may have a new move. */
void tp_transport_wake(uint32_t client);

/* Collective: every process's bytes, end to end in their order. The caller frees them. */
void *tp_transport_share(const void *data, size_t bytes, size_t *total);

/* Calls tp_trace_close and ends the program. Unless `collective`, only this process has asked. */
_Noreturn void tp_transport_exit(int status, bool collective);

/* ---- A transport may set these, which are NULL otherwise. ---- */

/* Set by tp_transport_open, if the transport takes --mode. It is called once the clients have their
 * processes, with the option's value or NULL, and returns words for the run's last line. */
extern const char *(*tp_choose_mode)(const char *mode);

/* Set by tp_choose_mode, if other processes write straight into this one's memory. The runtime does
 * not see such writes, so it cannot check the reads of their buffers. */
typedef struct {
    const bool *buffers, *flags;                  /* those that another process writes */
    unsigned char *(*memory_of)(uint32_t client); /* that of its unit, zeroed */
    /* Atomic accesses to those buffers and flags. */
    void (*add)(uint32_t buffer, uint64_t offset, const void *terms, uint64_t bytes);
    void (*store_flag)(uint32_t flag, int64_t value);
    int64_t (*load_flag)(uint32_t flag);
    void (*before_compute)(void); /* a stage may take long, and should hold up no copy */
} tp_exposure;

extern const tp_exposure *tp_exposed;

/* ---- The runtime defines these. ---- */

extern tp_run tp_this_run;
extern tp_world tp_this_world;
extern bool tp_tracing;

/* A logical clock for traces: between processes, it must not run backwards along a packet. */
extern uint64_t tp_clock;

uint32_t tp_process_of(uint32_t client);

/* What a client can do now. An injection is an advance that a jam forbids. */
enum { TP_CAN_ADVANCE = 1, TP_CAN_POP = 2, TP_WOULD_INJECT = 4 };
unsigned tp_client_moves(uint32_t client);
void tp_client_advance(uint32_t client);
void tp_client_pop(uint32_t client);
tp_place tp_client_place(uint32_t client);

/* Does up to `most` actions, each by the unit's first ready client in order of priority, and
 * returns how many. */
uint32_t tp_unit_run(uint32_t unit, uint32_t most);

/* A copy with a source reads its payload, in the process that hosts the source. */
void tp_fetch(tp_parcel *parcel);

/* A copy reaches its destination, where it lands, joins the FIFO or has to wait. */
void tp_arrive(const tp_packet *packet, const void *payload);
void tp_arrive_parcel(tp_parcel *parcel);

/* Whether a FIFO holds more than its depth, so that nothing may be injected or delivered. */
bool tp_jammed(void);

tp_parcel *tp_wrap(const tp_packet *packet, const void *payload);
const tp_op *tp_op_at(tp_place place);

/* Calls `visit` for each operation of one round of a client. */
typedef void tp_op_visitor(uint32_t client, const tp_op *op, void *context);
void tp_visit_round(uint32_t client, tp_op_visitor *visit, void *context);

/* Collective: ends the run with exit code 2 and a message about a word of the command line. */
_Noreturn void tp_refuse(const char *word, const char *cause);

/* Collective: completes the trace. False if it could not be written. */
bool tp_trace_close(bool ran_to_end);

/* These end the run with exit code 2 if memory runs out. tp_allocate zeroes. */
void *tp_allocate(uint64_t count, uint64_t size);
void *tp_reserve(void *array, size_t *capacity, uint64_t count, uint64_t size);
_Noreturn void tp_fail(const char *format, ...) TP_PRINTF(1, 2);

/* A well-mixed function of two words. */
uint64_t tp_mix(uint64_t first, uint64_t second);

#endif
