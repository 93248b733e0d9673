/* The calls into the kernel, and the gathering of its results. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tp_runtime.h"

enum { LARGEST_DRAWN_BURST = 1 << 16 };

/* An array that grows as tp_reserve is asked for more. */
typedef struct {
    void *data;
    size_t capacity;
} scratch;

typedef struct {
    tp_call call;
    void *kernel_state;
    unsigned char *outputs;
    scratch payloads, offsets, input_list, output_list, result;
    size_t result_bytes;
} client_state;

/* In the gathered results, this comes before each client's bytes, which are padded to 8. */
typedef struct {
    uint64_t client, bytes;
} result_header;

static client_state *states;
static void **unit_states, **node_states;

static void *reserve(scratch *array, uint64_t count, uint64_t size)
{
    if (!array->data || count > array->capacity)
        array->data = tp_reserve(array->data, &array->capacity, count, size);
    return array->data;
}

void tp_hooks_start(void)
{
    states = tp_allocate(tp_table.client_count, sizeof *states);
    unit_states = tp_allocate(tp_table.unit_count, sizeof *unit_states);
    node_states = tp_allocate(tp_table.node_count, sizeof *node_states);
    for (uint32_t index = 0; index < tp_table.client_count; index++) {
        if (!tp_hosts(index))
            continue;
        const tp_client *client = &tp_table.clients[index];
        tp_range node = tp_table.nodes[client->node];
        client_state *state = &states[index];
        state->outputs = tp_allocate(client->output_bytes, 1);
        state->call.run = &tp_this_run;
        state->call.self = (tp_self){
            .index = index,
            .name = client->name,
            .role = client->role,
            .node = client->node,
            .coordinates = node.count ? &tp_table.coordinates[node.first] : NULL,
            .client_state = &state->kernel_state,
            .unit_state = &unit_states[client->unit],
            .node_state = &node_states[client->node],
        };
        tp_kernel_start(&tp_this_run, &state->call.self);
    }
}

/* `payload` is NULL for a compute. */
static void call_hook(const tp_op *op, const tp_place *place, void *payload, uint64_t *offsets)
{
    const tp_call_site *site = &tp_table.calls[op->call];
    client_state *state = &states[place->client];
    tp_call *call = &state->call;
    tp_input *inputs = reserve(&state->input_list, site->inputs.count, sizeof *inputs);
    for (uint32_t index = 0; index < site->inputs.count; index++)
        inputs[index] = tp_buffer_view(&tp_table.inputs[site->inputs.first + index], place->step);
    tp_output *outputs = reserve(&state->output_list, site->outputs.count, sizeof *outputs);
    for (uint32_t index = 0; index < site->outputs.count; index++) {
        const tp_call_output *output = &tp_table.outputs[site->outputs.first + index];
        outputs[index].data = memset(state->outputs + output->offset, 0, output->bytes);
        outputs[index].bytes = output->bytes;
    }
    call->step = place->step;
    call->args = &tp_table.args[site->args.first];
    call->arg_count = site->args.count;
    call->inputs = inputs;
    call->input_count = site->inputs.count;
    call->outputs = outputs;
    call->output_count = site->outputs.count;
    call->payload = payload;
    call->bytes = op->bytes;
    call->packets = op->count;
    call->count = 0;
    call->offsets = offsets;
    tp_calling_place = place;
    tp_table.hooks[site->hook](call);
    tp_calling_place = NULL;
}

void tp_compute(const tp_op *op, const tp_place *place)
{
    call_hook(op, place, NULL, NULL);
}

/* A third of the seeds send only full bursts; the rest mix in empty and partial ones. */
static uint64_t draw_count(tp_place place, uint64_t most)
{
    uint64_t temper = tp_mix(tp_this_run.seed, 'b');
    uint64_t word = tp_mix(tp_mix(tp_mix(temper, place.client), (uint64_t)place.step),
                           place.position);
    most = most < LARGEST_DRAWN_BURST ? most : LARGEST_DRAWN_BURST;
    if (temper % 3 == 0 || word % 4 < 2)
        return most;
    return word % 4 == 2 ? 0 : word / 4 % (most + 1);
}

size_t tp_any_count(const tp_call *call)
{
    return tp_calling_place ? draw_count(*tp_calling_place, call->packets) : 0;
}

static void check_offsets(const tp_op *op, const tp_place *place, const uint64_t *offsets)
{
    for (uint32_t link = op->links.first; link < op->links.first + op->links.count; link++) {
        const tp_buffer *buffer = &tp_table.buffers[tp_table.links[link].buffer];
        uint64_t room = tp_table.parts[tp_table.links[link].part].bytes;
        unsigned unit = tp_element_bytes(buffer->element);
        for (uint64_t index = 0; index < op->count; index++)
            if (offsets[index] % unit != 0 || offsets[index] > room - op->bytes)
                tp_stop_at(place,
                           "cannot add %" PRIu64 " bytes at offset %" PRIu64 " of %s at %s, where"
                           " it has %" PRIu64 " bytes in %u-byte units",
                           op->bytes, offsets[index], TP_NAME_AT(buffer), room, unit);
    }
}

/* Lets the hook fill the payloads, and choose where they add or how many there are. */
static void ask_kernel(tp_payloads *payloads, const tp_op *op, const tp_place *place)
{
    client_state *state = &states[place->client];
    const tp_link *link = &tp_table.links[op->links.first];
    uint64_t *offsets = NULL;
    if (op->flags & TP_ADDS) {
        payloads->offsets = offsets = reserve(&state->offsets, op->count, sizeof *offsets);
        for (uint64_t index = 0; index < op->count; index++)
            offsets[index] = link->offset - tp_table.parts[link->part].first + index * op->bytes;
    }
    call_hook(op, place, state->payloads.data, offsets);
    if (offsets && link->buffer)
        check_offsets(op, place, offsets);
    if (op->kind != TP_POST)
        return;
    uint64_t sent = state->call.count;
    if (sent > op->count)
        tp_stop_at(place,
                   "%" PRIu64 " messages overflow the room for %" PRIu64 " in %s at %s", sent,
                   op->count, TP_NAME_AT(&tp_table.buffers[link->buffer]));
    /* The schedule has to stand bursts that this run's data does not make. */
    uint64_t drawn = tp_this_world.cruel ? draw_count(*place, op->count) : 0;
    payloads->blanks = drawn > sent ? drawn - sent : 0;
    payloads->count = sent + payloads->blanks;
}

void tp_fill_payloads(tp_payloads *payloads, const tp_op *op, const tp_place *place)
{
    client_state *state = &states[place->client];
    *payloads = (tp_payloads){.count = op->count};
    if (op->output) {
        payloads->data = state->outputs + tp_table.outputs[op->output].offset;
    } else if (!op->read.buffer) { /* with a source, each copy fetches its own */
        size_t bytes = op->count * op->bytes; /* the generator has seen that it fits */
        payloads->data = memset(reserve(&state->payloads, bytes, 1), 0, bytes);
        if (op->call)
            ask_kernel(payloads, op, place);
        else if (op->kind == TP_POST)
            payloads->count = draw_count(*place, op->count);
    }
}

void tp_emit(const tp_self *self, const void *data, size_t bytes)
{
    client_state *state = &states[self->index];
    unsigned char *result = reserve(&state->result, state->result_bytes + bytes, 1);
    if (bytes)
        memcpy(result + state->result_bytes, data, bytes);
    state->result_bytes += bytes;
}

static size_t record_bytes(size_t result_bytes)
{
    return sizeof(result_header) + (result_bytes + 7) / 8 * 8;
}

/* Collective: the results of all processes' clients, as records end to end. */
static unsigned char *gather_results(size_t *total)
{
    size_t bytes = 0;
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        bytes += states[client].result_bytes ? record_bytes(states[client].result_bytes) : 0;
    unsigned char *records = tp_allocate(bytes, 1), *next = records;
    for (uint32_t client = 0; client < tp_table.client_count; client++) {
        result_header header = {client, states[client].result_bytes};
        if (header.bytes) {
            memcpy(next, &header, sizeof header);
            memcpy(next + sizeof header, states[client].result.data, header.bytes);
            next += record_bytes(header.bytes);
        }
    }
    unsigned char *gathered = tp_transport_share(records, bytes, total);
    free(records);
    return gathered;
}

int tp_hooks_finish(void)
{
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        if (tp_hosts(client))
            tp_kernel_finish(&tp_this_run, &states[client].call.self);
    size_t total;
    unsigned char *records = gather_results(&total);
    tp_result *results = tp_allocate(tp_table.client_count, sizeof *results);
    for (uint32_t client = 0; client < tp_table.client_count; client++)
        results[client] = (tp_result){tp_table.clients[client].name, records, 0};
    for (size_t at = 0; at < total;) {
        result_header header;
        memcpy(&header, records + at, sizeof header);
        results[header.client].data = records + at + sizeof header;
        results[header.client].bytes = header.bytes;
        at += record_bytes(header.bytes);
    }
    bool rejected = tp_this_world.process == 0 && tp_kernel_report(&tp_this_run, results) != 0;
    free(results);
    free(records);
    return rejected;
}
