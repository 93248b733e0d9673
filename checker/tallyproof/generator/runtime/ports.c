/* Where the network meets a client: fetching, lanes, landing, the FIFO and receipts.
 *
 * A copy that may not be delivered yet waits here. It still counts as in the network.
 *
 * A lane numbers some copies from one client to another. Every ordered copy waits for its turn in
 * theirs. For fences a second lane numbers all copies, and only those with a fence wait in it.
 */
#include <stdlib.h>
#include <string.h>
#ifdef TP_THREADS
#include <pthread.h>
#endif

#include "tp_runtime.h"

typedef struct {
    tp_parcel *first, *last;
} queue;

typedef struct {
    uint64_t issued, delivered; /* all with lower numbers have been */
    /* A skew heap of those that came before their turn. One with no `op` did not have to wait. */
    tp_parcel *early;
    bool blocked; /* its next ordered copy is refused by the FIFO, or held by its fence */
} lane_state;

typedef struct {
    queue fifo, refused;
    TP_SHARED uint64_t length;           /* of the FIFO */
    TP_SHARED uint64_t missing_receipts; /* the client's copies in the network, if it has a quiet */
#ifdef TP_THREADS
    pthread_mutex_t lock; /* guards both queues, and the lanes into a client that has a FIFO */
#endif
} port_state;

static lane_state *lanes;
static port_state *ports;
static uint32_t jam_owner = TP_NOBODY;

void tp_ports_open(void)
{
    lanes = tp_allocate(tp_table.lane_count, sizeof *lanes);
    ports = tp_allocate(tp_table.client_count, sizeof *ports);
#ifdef TP_THREADS
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        if (pthread_mutex_init(&ports[client].lock, NULL) != 0)
            tp_fail("cannot create a lock");
#endif
}

void tp_port_lock(uint32_t client)
{
    (void)client;
#ifdef TP_THREADS
    pthread_mutex_lock(&ports[client].lock);
#endif
}

void tp_port_unlock(uint32_t client)
{
    (void)client;
#ifdef TP_THREADS
    pthread_mutex_unlock(&ports[client].lock);
#endif
}

static void push(queue *parcels, tp_parcel *parcel)
{
    parcel->next = NULL;
    *(parcels->first ? &parcels->last->next : &parcels->first) = parcel;
    parcels->last = parcel;
}

static tp_parcel *shift(queue *parcels)
{
    tp_parcel *parcel = parcels->first;
    parcels->first = parcel->next;
    return parcel;
}

static tp_parcel *merge(tp_parcel *one, tp_parcel *two)
{
    tp_parcel *root, **end = &root;
    while (one && two) {
        tp_parcel *top = one->turn < two->turn ? one : two;
        two = top == one ? two : one;
        one = top->other;
        top->other = top->next;
        *end = top;
        end = &top->next;
    }
    *end = one ? one : two;
    return root;
}

tp_parcel *tp_wrap(const tp_packet *packet, const void *payload)
{
    size_t bytes = tp_table.ops[packet->op].bytes;
    tp_parcel *parcel = malloc(sizeof *parcel + bytes);
    if (!parcel)
        tp_fail("out of memory for packets in flight");
    parcel->packet = *packet;
    parcel->fetched = payload != NULL;
    if (payload)
        memcpy(parcel->payload, payload, bytes);
    return parcel;
}

uint64_t tp_source_offset(const tp_packet *packet)
{
    uint64_t first = tp_table.parts[tp_table.ops[packet->op].read.part].first;
    return first + packet->offset - tp_table.links[packet->link].offset;
}

void tp_fetch(tp_parcel *parcel)
{
    const tp_packet *packet = &parcel->packet;
    const tp_op *op = &tp_table.ops[packet->op];
    const tp_link *link = &tp_table.links[packet->link];
    tp_trace(TP_DO_FETCH, packet->origin, link->client, 1);
    tp_buffer_read(&op->read, packet->origin);
    uint64_t offset = tp_source_offset(packet);
    memcpy(parcel->payload, tp_buffer_memory(op->read.buffer) + offset, op->bytes);
    parcel->fetched = true;
    if (op->done)
        tp_counter_add(op->done, 1, &packet->origin);
}

/* Another thread may act between these effects. It cannot tell a count that comes last from one
 * that it was slow to see, whereas a flag that came last might undo a store of its own. */
static void land(const tp_packet *packet, const void *payload)
{
    const tp_link *link = &tp_table.links[packet->link];
    tp_trace(TP_DO_LAND, packet->origin, link->client, 1);
    if (link->buffer)
        tp_buffer_store(packet, payload);
    if (link->flag)
        tp_flag_store(link->flag, &tp_table.ops[packet->op], packet->origin.step);
    if (link->counter)
        tp_counter_add(link->counter, 1, &packet->origin);
}

/* False if the FIFO refuses the message. */
static bool enqueue(uint32_t client, tp_parcel *message)
{
    port_state *port = &ports[client];
    if (port->length >= tp_table.clients[client].fifo) {
        if (!(tp_table.jams && tp_this_world.cruel)) {
            push(&port->refused, message);
            return false;
        }
        jam_owner = client;
    }
    tp_trace(TP_DO_ENQUEUE, message->packet.origin, client, 1);
    push(&port->fifo, message);
    port->length++;
    tp_transport_wake(client);
    return true;
}

static void set_aside(lane_state *lane, uint64_t turn, tp_parcel *parcel)
{
    parcel->turn = turn;
    parcel->next = parcel->other = NULL;
    lane->early = merge(lane->early, parcel);
}

static void note_delivery(lane_state *lane, uint64_t turn)
{
    if (turn != lane->delivered) {
        set_aside(lane, turn, tp_wrap(&(tp_packet){0}, NULL));
        return;
    }
    lane->delivered++;
    for (; lane->early && lane->early->turn == lane->delivered; lane->delivered++) {
        tp_parcel *first = lane->early;
        lane->early = merge(first->next, first->other);
        if (first->packet.op) {
            tp_transport_resume(first);
            return;
        }
        free(first);
    }
}

void tp_port_take_receipt(uint32_t client)
{
    if (--ports[client].missing_receipts == 0)
        tp_transport_wake(client);
}

static void give_receipt(uint32_t sender)
{
    uint32_t link = tp_table.clients[sender].receipts;
    if (link && tp_hosts(sender))
        tp_port_take_receipt(sender);
    else if (link)
        tp_transport_inject(&(tp_packet){.origin.client = sender, .link = link}, "");
}

/* `parcel` holds the packet and its payload, or is NULL if they are only lent. */
static void deliver(const tp_packet *packet, const void *payload, tp_parcel *parcel)
{
    const tp_op *op = &tp_table.ops[packet->op];
    const tp_link *link = &tp_table.links[packet->link];
    lane_state *lane = link->lane ? &lanes[link->lane] : NULL, *fence = &lanes[link->fence];
    const uint64_t sequence = packet->sequence, serial = packet->serial; /* it may be freed */
    const uint32_t sender = packet->origin.client;
    bool delivered = false;
    if (lane && sequence != lane->delivered) {
        set_aside(lane, sequence, parcel ? parcel : tp_wrap(packet, payload));
        return;
    }
    if ((op->flags & TP_FENCED) && serial != fence->delivered) {
        set_aside(fence, serial, parcel ? parcel : tp_wrap(packet, payload));
    } else if (op->kind == TP_POST) {
        delivered = enqueue(link->client, parcel ? parcel : tp_wrap(packet, payload));
    } else {
        land(packet, payload);
        free(parcel);
        delivered = true;
    }
    if (lane)
        lane->blocked = !delivered;
    if (!delivered)
        return;
    if (lane)
        note_delivery(lane, sequence);
    if (link->fence)
        note_delivery(fence, serial);
    give_receipt(sender);
}

static void arrive(const tp_packet *packet, const void *payload, tp_parcel *parcel)
{
    const tp_link *link = &tp_table.links[packet->link];
    if (!packet->op) {
        tp_port_take_receipt(link->client);
        free(parcel);
        return;
    }
    bool guarded = tp_table.ops[packet->op].kind == TP_POST ||
                   ((link->lane || link->fence) && tp_table.clients[link->client].fifo);
    if (guarded)
        tp_port_lock(link->client);
    deliver(packet, payload, parcel);
    if (guarded)
        tp_port_unlock(link->client);
}

void tp_arrive(const tp_packet *packet, const void *payload)
{
    arrive(packet, payload, NULL);
}

void tp_arrive_parcel(tp_parcel *parcel)
{
    arrive(&parcel->packet, parcel->payload, parcel);
}

void tp_fifo_pop(uint32_t client)
{
    port_state *port = &ports[client];
    tp_port_lock(client);
    tp_parcel *message = shift(&port->fifo);
    port->length--;
    if (jam_owner == client)
        jam_owner = TP_NOBODY;
    tp_trace(TP_DO_POP, message->packet.origin, client, 1);
    tp_buffer_append(message);
    free(message);
    if (port->refused.first)
        tp_transport_resume(shift(&port->refused));
    tp_port_unlock(client);
}

uint64_t tp_lane_take_number(uint32_t lane)
{
    return lanes[lane].issued++;
}

bool tp_lane_blocked(uint32_t lane)
{
    return lanes[lane].blocked;
}

void tp_port_expect_receipts(uint32_t client, uint64_t count)
{
    ports[client].missing_receipts += count;
}

uint64_t tp_port_missing_receipts(uint32_t client)
{
    return ports[client].missing_receipts;
}

bool tp_fifo_refuses(uint32_t client, uint32_t sender)
{
    const tp_parcel *message = ports[client].refused.first;
    while (message && message->packet.origin.client != sender)
        message = message->next;
    return message;
}

bool tp_fifo_empty(uint32_t client)
{
    return ports[client].length == 0;
}

uint32_t tp_jam_owner(void)
{
    return jam_owner;
}

bool tp_jammed(void)
{
    return jam_owner != TP_NOBODY;
}
