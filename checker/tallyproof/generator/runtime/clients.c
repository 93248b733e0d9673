/* Runs each client's operations, one action at a time. No action blocks. */
#include "tp_runtime.h"

typedef struct {
    tp_place place;
    int64_t limit;              /* the first step that it may not start */
    uint32_t phase;             /* of the next step that it begins */
    const tp_op *op;            /* NULL while it rests */
    const uint32_t *next, *end; /* the rest of this step, in the program */
    bool filled;                /* whether a send or post has its payloads */
    tp_payloads payloads;
    uint64_t injected;
    int64_t awaited; /* the value that an await tests against */
} client_state;

static client_state *states;

static uint32_t step_entry(tp_place place)
{
    return tp_table.clients[place.client].steps + (uint32_t)(place.step % tp_table.period);
}

const tp_op *tp_op_at(tp_place place)
{
    uint32_t first = tp_table.steps[step_entry(place)].first;
    return &tp_table.ops[tp_table.program[first + place.position]];
}

uint32_t tp_step_length(tp_place place)
{
    return tp_table.steps[step_entry(place)].count;
}

uint32_t tp_line_at(tp_place place)
{
    return tp_table.lines[tp_table.first_lines[step_entry(place)] + place.position];
}

void tp_visit_round(uint32_t client, tp_op_visitor *visit, void *context)
{
    uint32_t steps = tp_table.clients[client].steps;
    for (uint32_t phase = 0; steps && phase < tp_table.period; phase++) {
        tp_range step = tp_table.steps[steps + phase];
        for (uint32_t index = step.first; index < step.first + step.count; index++)
            visit(client, &tp_table.ops[tp_table.program[index]], context);
    }
}

static void take_up_next(client_state *state)
{
    const tp_op *op = state->op = &tp_table.ops[*state->next++];
    state->filled = false;
    if (op->kind == TP_WAIT)
        tp_tally_await(op->tally, op->count);
    else if (op->kind == TP_AWAIT)
        state->awaited = tp_flag_value(op->flag, op, state->place.step);
}

/* Takes up the first operation from the start of the client's step on, or rests at its limit. */
static void begin_step(client_state *state)
{
    const tp_range *steps = &tp_table.steps[tp_table.clients[state->place.client].steps];
    state->place.position = 0;
    state->op = NULL;
    for (; state->place.step < state->limit; state->place.step++) {
        tp_range step = steps[state->phase];
        state->phase = state->phase + 1 < tp_table.period ? state->phase + 1 : 0;
        if (step.count) {
            state->next = &tp_table.program[step.first];
            state->end = state->next + step.count;
            take_up_next(state);
            return;
        }
    }
}

static inline void complete(client_state *state)
{
    if (state->next == state->end) {
        state->place.step++;
        begin_step(state);
    } else {
        state->place.position++;
        take_up_next(state);
    }
}

void tp_clients_open(void)
{
    states = tp_allocate(tp_table.client_count, sizeof *states);
    for (uint32_t client = 0; client < tp_table.client_count; client++) {
        states[client].place.client = client;
        if (tp_table.clients[client].steps && tp_hosts(client))
            tp_client_run_on(client, tp_this_run.steps);
    }
}

void tp_client_run_on(uint32_t client, int64_t steps)
{
    states[client].limit += steps;
    begin_step(&states[client]);
}

bool tp_client_resting(uint32_t client)
{
    return !states[client].op;
}

tp_place tp_client_place(uint32_t client)
{
    return states[client].place;
}

static inline unsigned moves_of(const client_state *state)
{
    const tp_op *op = state->op;
    if (!op)
        return 0;
    unsigned pop = (op->flags & TP_POLLS) && !tp_fifo_empty(state->place.client) ? TP_CAN_POP : 0;
    switch ((tp_kind)op->kind) {
    case TP_POST:
        return state->filled ? TP_CAN_ADVANCE | TP_WOULD_INJECT | pop : TP_CAN_ADVANCE;
    case TP_SEND:
        return TP_CAN_ADVANCE | TP_WOULD_INJECT | pop;
    case TP_WAIT:
        return tp_tally_missing(op->tally) ? pop : TP_CAN_ADVANCE | pop;
    case TP_AWAIT:
        return tp_passes(op, tp_flag_load(op->flag), state->awaited) ? TP_CAN_ADVANCE | pop : pop;
    case TP_QUIET:
        return tp_port_missing_receipts(state->place.client) ? pop : TP_CAN_ADVANCE | pop;
    case TP_READ:
    case TP_WRITE:
    case TP_CLEAR:
    case TP_RESET:
    case TP_DRAIN:
    case TP_COMPUTE:
    case TP_STORE:
        break;
    }
    return pop ? pop : TP_CAN_ADVANCE;
}

unsigned tp_client_moves(uint32_t client)
{
    return moves_of(&states[client]);
}

static void fill(client_state *state)
{
    tp_fill_payloads(&state->payloads, state->op, &state->place);
    state->injected = 0;
    state->filled = true;
}

static uint64_t next_offset(const client_state *state, const tp_link *to)
{
    const tp_payloads *payloads = &state->payloads;
    if (state->op->kind == TP_POST)
        return state->injected >= payloads->count - payloads->blanks;
    return payloads->offsets ? tp_table.parts[to->part].first + payloads->offsets[state->injected]
                             : to->offset + state->injected * state->op->bytes;
}

/* The header of the client's next packet, on one of its operation's links. */
static tp_packet next_packet(const client_state *state, uint32_t link)
{
    const tp_op *op = state->op;
    const tp_link *to = &tp_table.links[link];
    return (tp_packet){
        .origin = state->place,
        .op = (uint32_t)(op - tp_table.ops),
        .link = link,
        .offset = next_offset(state, to),
        .sequence = to->lane ? tp_lane_take_number(to->lane) : 0,
        .serial = to->fence ? tp_lane_take_number(to->fence) : 0,
    };
}

static void inject(client_state *state)
{
    const tp_op *op = state->op;
    const void *payload =
        op->read.buffer ? NULL : state->payloads.data + state->injected * op->bytes;
    tp_trace(TP_DO_INJECT, state->place, TP_NOBODY, 1);
    if (tp_table.clients[state->place.client].receipts)
        tp_port_expect_receipts(state->place.client, op->links.count);
    for (uint32_t link = op->links.first; link < op->links.first + op->links.count; link++) {
        tp_packet packet = next_packet(state, link);
        tp_transport_inject(&packet, payload);
    }
    if (++state->injected == state->payloads.count)
        complete(state);
}

static void choose(client_state *state)
{
    fill(state);
    uint64_t count = state->payloads.count;
    tp_trace(TP_DO_CHOOSE, state->place, TP_NOBODY, count);
    tp_buffer_expect_messages(state->op, state->place.step, count);
    if (count == 0)
        complete(state);
}

/* Does an operation that takes one action. */
static void perform(client_state *state)
{
    const tp_op *op = state->op;
    tp_trace(TP_ACTION_OF(op->kind), state->place, TP_NOBODY, 1);
    switch ((tp_kind)op->kind) {
    case TP_WAIT:
        tp_tally_take(op->tally);
        break;
    case TP_READ:
        tp_buffer_read(&op->read, state->place);
        break;
    case TP_WRITE: {
        fill(state);
        tp_packet packet = next_packet(state, op->links.first);
        tp_buffer_store(&packet, state->payloads.data);
        break;
    }
    case TP_CLEAR:
        tp_buffer_clear(op, state->place);
        break;
    case TP_RESET:
        tp_tally_reset(op->tally, state->place);
        break;
    case TP_COMPUTE:
        if (op->call && tp_exposed)
            tp_exposed->before_compute();
        if (op->call)
            tp_compute(op, &state->place);
        break;
    case TP_STORE:
        tp_flag_store(op->flag, op, state->place.step);
        break;
    case TP_DRAIN: /* these three have seen what they waited for */
    case TP_AWAIT:
    case TP_QUIET:
    case TP_SEND: /* `advance` does these two */
    case TP_POST:
        break;
    }
    complete(state);
}

static inline void advance(client_state *state)
{
    if (state->op->kind == TP_POST && !state->filled) {
        choose(state);
    } else if (state->op->kind == TP_POST || state->op->kind == TP_SEND) {
        if (!state->filled)
            fill(state);
        inject(state);
    } else {
        perform(state);
    }
}

void tp_client_advance(uint32_t client)
{
    advance(&states[client]);
}

void tp_client_pop(uint32_t client)
{
    client_state *state = &states[client];
    if (state->op->kind == TP_SEND && !state->filled)
        fill(state); /* its hook must see what the reads before it saw */
    tp_fifo_pop(client);
}

uint32_t tp_unit_run(uint32_t unit, uint32_t most)
{
    const uint32_t *first = &tp_table.members[tp_table.units[unit].members.first];
    const uint32_t *end = first + tp_table.units[unit].members.count;
    uint32_t done = 0;
    for (const uint32_t *member = first; member < end && done < most;) {
        client_state *state = &states[*member];
        unsigned moves = moves_of(state);
        if (!moves) {
            member++;
            continue;
        }
        if (moves & TP_CAN_POP)
            tp_client_pop(*member);
        else
            advance(state);
        done++;
        member = first;
    }
    return done;
}
