/* The command line, and the course of a run. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tp_runtime.h"

#define USAGE "[--steps N] [--seed S] [--trace OUT] %s[-- KERNEL ARGUMENTS]"
#define MODES (tp_choose_mode ? "[--mode direct|channels] " : "")
#define MOST_STEPS (UINT64_C(1) << 53)

tp_run tp_this_run = {.steps = 16};
tp_world tp_this_world;
const char *(*tp_choose_mode)(const char *mode);
const tp_exposure *tp_exposed;

static const char *trace, *mode; /* NULL unless they are asked for */
static uint32_t *process_of;

uint32_t tp_process_of(uint32_t client)
{
    return process_of[client];
}

/* Gives each process a block of consecutive islands. */
static void place_clients(void)
{
    process_of = tp_allocate(tp_table.client_count, sizeof *process_of);
    for (uint32_t client = 0; client < tp_table.client_count; client++) {
        uint64_t island = tp_table.clients[client].island;
        process_of[client] = (uint32_t)(island * tp_this_world.processes / tp_table.island_count);
    }
}

void tp_refuse(const char *word, const char *cause)
{
    if (tp_this_world.process == 0)
        tp_say("error", NULL, "%s: %s\noptions: " USAGE, word, cause, MODES);
    tp_transport_exit(2, true);
}

static uint64_t number(const char *option, const char *text, uint64_t most)
{
    char *end;
    errno = 0;
    unsigned long long value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end)
        tp_refuse(option, "expected a whole number, 0 or more");
    if (errno || value > most)
        tp_refuse(option, "the number is too large");
    return value;
}

/* The value of the option at **word, as `name VALUE` or `name=VALUE`; NULL for another option. */
static const char *value_of(const char *name, char ***word)
{
    size_t length = strlen(name);
    const char *text = **word;
    if (strncmp(text, name, length) != 0 || (text[length] && text[length] != '='))
        return NULL;
    if (text[length])
        return text + length + 1;
    if (!*++*word)
        tp_refuse(name, "expected a value");
    return **word;
}

static void read_options(int argc, char **argv)
{
    const char *value;
    char **word = argv + (argc > 0);
    for (; *word && strcmp(*word, "--") != 0; word++) {
        if ((value = value_of("--steps", &word))) {
            tp_this_run.steps = (int64_t)number("--steps", value, MOST_STEPS);
        } else if ((value = value_of("--seed", &word))) {
            tp_this_run.seed = number("--seed", value, UINT64_MAX);
        } else if ((value = value_of("--trace", &word))) {
            trace = value;
        } else if (tp_choose_mode && (value = value_of("--mode", &word))) {
            mode = value;
        } else if (strcmp(*word, "--help") == 0) {
            if (tp_this_world.process == 0)
                printf("usage: %s " USAGE "\ntable: %s\n", argv[0], MODES, tp_table.digest);
            tp_transport_exit(0, true);
        } else {
            tp_refuse(*word, "no such option");
        }
    }
    tp_this_run.argv = word + (*word != NULL);
    tp_this_run.argc = (int)(argv + argc - tp_this_run.argv);
}

int main(int argc, char **argv)
{
    tp_this_world = tp_transport_open(&argc, &argv);
    read_options(argc, argv);
    tp_this_run.clients = tp_table.client_count;
    tp_this_run.nodes = tp_table.node_count;
    tp_this_run.period = tp_table.period;
    tp_this_run.dimensions = tp_table.dimensions;
    tp_this_run.torus = tp_table.coordinates;

    place_clients();
    if (trace)
        tp_trace_open(trace);
    const char *route = tp_choose_mode ? tp_choose_mode(mode) : "";
    tp_buffers_open();
    tp_counters_open();
    tp_flags_open();
    tp_ports_open();
    tp_clients_open();
    tp_hooks_start();
    do
        tp_transport_run();
    while (tp_resolve_stall());

    int status = tp_hooks_finish();
    if (!tp_trace_close(true))
        status = 2;
    if (fflush(stdout) != 0) {
        tp_say("error", NULL, "cannot write the kernel's output: %s", strerror(errno));
        status = 2;
    }
    if (status == 0 && tp_this_world.process == 0)
        tp_say("ok", NULL, "%" PRId64 " steps with seed %" PRIu64 "%s%s", tp_this_run.steps,
               tp_this_run.seed, tp_table.checked ? "" : ", of a table that was not proved", route);
    tp_transport_exit(status, true);
}
