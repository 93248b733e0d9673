/* A transport that is as cruel as the abstract machine allows, and depends only on the seed.
 *
 * Everything that could happen next is filed under a level, and the next action is drawn from the
 * lowest level that has any. So whatever is at a higher level is held until all the rest has gone
 * as far as it can, which is the shape of every counterexample. Half of all draws give level 0, a
 * quarter level 1, and so on. A mood says what shares a draw: every packet to buffers of one name,
 * say, or every action of one client.
 */
#include "tp_runtime.h"

enum { LEVELS = 32, MOST_IN_FLIGHT = 1 << 22 };

typedef enum {
    EAGER, /* always the lowest level */
    LAZY,  /* always the highest */
    BY_ACTION,
    BY_OPERATION,
    BY_NAME,
    BY_LINE,
    BY_CLIENT,
    BY_TARGET
} grouping;

typedef struct {
    grouping packets, advances, pops;
    bool after_sends; /* hold a client only where it has just let others go on */
    uint64_t salt;
    int64_t until; /* the step whose start brings a new mood */
} mood;

typedef union {
    tp_parcel *parcel;
    struct {
        uint32_t client, kind; /* TP_CAN_ADVANCE or TP_CAN_POP */
    } move;
} item;

typedef struct {
    item *items;
    size_t count, capacity;
} bag;

typedef struct {
    bag levels[LEVELS];
    uint32_t occupied; /* a bit for each level that is not empty */
    size_t count;
} agenda;

typedef struct {
    uint8_t filed; /* the kinds of move that are on the agenda */
    uint8_t level; /* of its advance */
    bool has_sent; /* or stored, in its last advance */
} client_state;

static agenda network, moves;
static bag frozen; /* advances that would inject during a jam */
static client_state *clients;
static mood current;
static uint64_t stream, draws;

static uint64_t draw(void)
{
    return tp_mix(stream, draws++);
}

#define DRAW_FROM(choices) (choices)[draw() % (sizeof(choices) / sizeof *(choices))]

static void change_mood(int64_t step)
{
    /* A late packet shows best when clients are quick, and a slow client when packets are. */
    static const grouping held[] = {BY_ACTION, BY_OPERATION, BY_OPERATION, BY_NAME,
                                    BY_NAME,   BY_LINE,      BY_CLIENT,    BY_TARGET};
    static const grouping extreme[] = {EAGER, LAZY}, pops[] = {EAGER, LAZY, LAZY, BY_ACTION};
    const int64_t period = tp_table.period, spans[] = {1, 2, period, 2 * period, 4 * period};
    uint64_t kind = draw() % 8;
    current.packets = kind < 5 ? DRAW_FROM(held) : kind < 7 ? EAGER : DRAW_FROM(extreme);
    current.advances = kind < 4 ? EAGER : kind < 7 ? DRAW_FROM(held) : DRAW_FROM(extreme);
    current.pops = DRAW_FROM(pops);
    current.after_sends = draw() % 3 != 0;
    current.salt = draw();
    current.until = step + DRAW_FROM(spans);
}

static unsigned lowest_bit(uint32_t word)
{
    unsigned bit = 0;
    while (bit < LEVELS - 1 && !(word >> bit & 1))
        bit++;
    return bit;
}

/* The name of the buffer, or else the flag or the counter, that an operation uses on a link. */
static uint32_t name_used(const tp_op *op, const tp_link *link)
{
    uint32_t buffer = link->buffer ? link->buffer : op->read.buffer;
    uint32_t flag = link->flag ? link->flag : op->flag;
    uint32_t counter = link->counter ? link->counter : tp_table.tallies[op->tally].counter;
    if (buffer)
        return tp_table.buffers[buffer].name;
    return flag ? tp_table.flags[flag].name : tp_table.counters[counter].name;
}

/* `stage` tells apart things of one operation: its advance, a fetch, a delivery. */
static unsigned level_of(grouping by, tp_place place, const tp_link *link, unsigned stage)
{
    if (by == EAGER || by == LAZY)
        return by == EAGER ? 0 : LEVELS - 1;
    const tp_op *op = tp_op_at(place);
    link = link ? link : &tp_table.links[op->links.first];
    uint64_t key = 0;
    switch (by) {
    case BY_OPERATION:
        key = tp_mix(tp_mix(place.client, (uint64_t)place.step), place.position);
        break;
    case BY_NAME:
        key = tp_mix(name_used(op, link), op->kind);
        break;
    case BY_LINE:
        key = tp_line_at(place) ? tp_line_at(place) : tp_mix(place.client, place.position);
        break;
    case BY_CLIENT:
        key = place.client;
        break;
    case BY_TARGET:
        key = op->links.count ? link->client : place.client;
        break;
    case EAGER:
    case LAZY:
    case BY_ACTION:
        key = draw();
    }
    return lowest_bit((uint32_t)tp_mix(tp_mix(current.salt, stage), key));
}

static void put(bag *into, item it)
{
    into->items = tp_reserve(into->items, &into->capacity, into->count + 1, sizeof it);
    into->items[into->count++] = it;
}

static void file(agenda *on, unsigned level, item it)
{
    put(&on->levels[level], it);
    on->occupied |= UINT32_C(1) << level;
    on->count++;
}

static item take(agenda *from, unsigned level)
{
    bag *at = &from->levels[level];
    item *chosen = &at->items[draw() % at->count], it = *chosen;
    *chosen = at->items[--at->count];
    if (at->count == 0)
        from->occupied &= ~(UINT32_C(1) << level);
    from->count--;
    return it;
}

static void file_parcel(tp_parcel *parcel)
{
    const tp_link *link = &tp_table.links[parcel->packet.link];
    unsigned level = level_of(current.packets, parcel->packet.origin, link, parcel->fetched);
    file(&network, level, (item){.parcel = parcel});
}

static void file_move(uint32_t client, uint32_t kind, bool injects)
{
    bool pops = kind == TP_CAN_POP;
    grouping by = pops ? current.pops : current.advances;
    if (!pops && current.after_sends && (injects || !clients[client].has_sent))
        by = EAGER;
    unsigned level = level_of(by, tp_client_place(client), NULL, 2 + pops);
    file(&moves, level, (item){.move = {client, kind}});
    clients[client].filed |= (uint8_t)kind;
    if (!pops)
        clients[client].level = (uint8_t)level;
}

void tp_transport_wake(uint32_t client)
{
    unsigned possible = tp_client_moves(client);
    unsigned fresh = possible & ~(unsigned)clients[client].filed;
    if (fresh & TP_CAN_ADVANCE)
        file_move(client, TP_CAN_ADVANCE, possible & TP_WOULD_INJECT);
    if (fresh & TP_CAN_POP)
        file_move(client, TP_CAN_POP, false);
}

void tp_transport_inject(const tp_packet *packet, const void *payload)
{
    file_parcel(tp_wrap(packet, payload));
}

void tp_transport_resume(tp_parcel *parcel)
{
    file_parcel(parcel);
}

static void move_parcel(tp_parcel *parcel)
{
    if (parcel->fetched) {
        tp_arrive_parcel(parcel);
    } else {
        tp_fetch(parcel);
        file_parcel(parcel);
    }
}

static bool may_advance(uint32_t client)
{
    unsigned possible = tp_client_moves(client);
    return (possible & TP_CAN_ADVANCE) && !((possible & TP_WOULD_INJECT) && tp_jammed());
}

/* The client, or one of its unit with a higher priority that is ready and not being held back. */
static uint32_t by_priority(uint32_t client, unsigned level)
{
    const tp_client *chosen = &tp_table.clients[client];
    const uint32_t *member = &tp_table.members[tp_table.units[chosen->unit].members.first];
    for (; tp_table.clients[*member].rank < chosen->rank; member++)
        if (clients[*member].level <= level && may_advance(*member))
            return *member;
    return client;
}

static void move_client(item it, unsigned level)
{
    uint32_t client = it.move.client;
    unsigned possible = tp_client_moves(client);
    if (it.move.kind == TP_CAN_ADVANCE && (possible & TP_WOULD_INJECT) && tp_jammed()) {
        put(&frozen, it);
        return;
    }
    clients[client].filed &= (uint8_t)~it.move.kind;
    if (possible & it.move.kind & TP_CAN_POP) {
        tp_client_pop(client);
    } else if (possible & it.move.kind) {
        uint32_t runner = by_priority(client, level);
        clients[runner].has_sent = (tp_client_moves(runner) & TP_WOULD_INJECT) ||
                                   tp_op_at(tp_client_place(runner))->kind == TP_STORE;
        tp_client_advance(runner);
        if (tp_client_place(runner).step >= current.until)
            change_mood(tp_client_place(runner).step);
        if (runner != client)
            tp_transport_wake(runner);
    }
    tp_transport_wake(client);
    while (frozen.count && !tp_jammed()) {
        item thawed = frozen.items[--frozen.count];
        file(&moves, clients[thawed.move.client].level, thawed);
    }
}

void tp_transport_run(void)
{
    if (!clients) {
        clients = tp_allocate(tp_table.client_count, sizeof *clients);
        stream = tp_mix(tp_this_run.seed, 's');
        change_mood(0);
    }
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        tp_transport_wake(client);
    for (;;) {
        uint32_t packets = tp_jammed() ? 0 : network.occupied;
        /* Clients that need nothing from the network must not fill all memory. */
        uint32_t actors = packets && network.count > MOST_IN_FLIGHT ? 0 : moves.occupied;
        if (!packets && !actors)
            return;
        unsigned level = lowest_bit(packets | actors);
        bool packet_ready = packets >> level & 1, actor_ready = actors >> level & 1;
        if (packet_ready && (!actor_ready || draw() & 1))
            move_parcel(take(&network, level).parcel);
        else
            move_client(take(&moves, level), level);
    }
}

tp_world tp_transport_open(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    return (tp_world){.processes = 1, .cruel = true};
}
