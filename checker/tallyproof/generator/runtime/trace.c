/* Writes the trace, as JSON Lines.
 *
 * One process writes events as they happen. Several each keep theirs, stamped with a logical
 * clock, in a temporary file; at the end the first process writes them all in the order of the
 * stamps. An event depends only on earlier ones of its process and on the packet that it handles,
 * so that order is an execution.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tp_runtime.h"

enum { MERGE_WINDOW = 1 << 14 }; /* stamps merged at a time */

typedef struct {
    uint64_t clock, count;
    tp_place place;
    uint32_t to;
    uint32_t action;
} event;

static const char *const action_names[] = {TP_ACTION_NAMES};

bool tp_tracing;
uint64_t tp_clock;

static const char *trace_path;
static FILE *output, *spool;
static uint64_t in_flight;

void tp_trace_open(const char *path)
{
    trace_path = path;
    if (tp_this_world.processes > 1 && !(spool = tmpfile()))
        tp_fail("cannot make a temporary file for the trace: %s", strerror(errno));
    if (tp_this_world.process == 0) {
        if (!(output = fopen(path, "w")))
            tp_fail("%s: cannot write: %s", path, strerror(errno));
        fprintf(output, "{\"event\":\"start\",\"format\":%" PRIu32 ",\"digest\":\"%s\"}\n",
                tp_table.format, tp_table.digest);
    }
    tp_tracing = true;
}

static void print(const event *it)
{
    fprintf(output, "{\"event\":\"%s\",\"client\":%s,\"step\":%" PRId64 ",\"op\":%" PRIu32,
            action_names[it->action], tp_table.clients[it->place.client].quoted, it->place.step,
            it->place.position);
    if (it->to != TP_NOBODY)
        fprintf(output, ",\"to\":%s", tp_table.clients[it->to].quoted);
    if (it->count != 1)
        fprintf(output, ",\"count\":%" PRIu64, it->count);
    fputs("}\n", output);
    if (it->action == TP_DO_INJECT)
        in_flight += tp_op_at(it->place)->links.count;
    else if (it->action == TP_DO_LAND || it->action == TP_DO_ENQUEUE)
        in_flight--;
}

void tp_trace_event(tp_action action, tp_place place, uint32_t to, uint64_t count)
{
    event it = {++tp_clock, count, place, to, action};
    if (spool)
        fwrite(&it, sizeof it, 1, spool);
    else
        print(&it);
}

/* Events with one stamp are of different processes, and independent: any order will do. */
static int by_clock(const void *one, const void *two)
{
    uint64_t first = ((const event *)one)->clock, second = ((const event *)two)->clock;
    return (first > second) - (first < second);
}

/* Collective: whether `holds` is true in any process. */
static bool anywhere(bool holds)
{
    size_t total;
    free(tp_transport_share("", holds, &total));
    return total > 0;
}

/* Collective. False if any process has lost events. */
static bool merge_spools(void)
{
    if (anywhere(fflush(spool) != 0 || ferror(spool)))
        return false;
    rewind(spool);
    event *window = tp_allocate(MERGE_WINDOW, sizeof *window), next;
    bool more = fread(&next, sizeof next, 1, spool);
    for (uint64_t end = MERGE_WINDOW; anywhere(more); end += MERGE_WINDOW) {
        size_t count = 0, bytes;
        for (; more && next.clock <= end; more = fread(&next, sizeof next, 1, spool))
            window[count++] = next;
        event *all = tp_transport_share(window, count * sizeof *window, &bytes);
        if (output) {
            qsort(all, bytes / sizeof *all, sizeof *all, by_clock);
            for (size_t index = 0; index < bytes / sizeof *all; index++)
                print(&all[index]);
        }
        free(all);
    }
    free(window);
    return !anywhere(ferror(spool));
}

bool tp_trace_close(bool ran_to_end)
{
    if (!tp_tracing)
        return true;
    tp_tracing = false;
    bool whole = !spool || merge_spools();
    if (!output)
        return true;
    if (whole && ran_to_end)
        fprintf(output, "{\"event\":\"end\",\"in_flight\":%" PRIu64 "}\n", in_flight);
    bool written = !ferror(output);
    written &= fclose(output) == 0;
    if (!whole || !written)
        tp_say("error", NULL, "%s: the trace is incomplete: %s", trace_path,
               written ? "a temporary file failed" : strerror(errno));
    return whole && written;
}
