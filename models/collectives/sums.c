/* Fills each rank's array, and checks the sums. The numbers are small and whole, so floats add
 * them exactly. */
#include <stdint.h>
#include <stdio.h>

#include "tp_kernel.h"

static float item(uint32_t rank, int64_t step, size_t index)
{
    return (float)(1 + (rank * 7u + (uint64_t)step * 3u + index * (rank + 1u)) % 61u);
}

void tp_hook_produce(tp_call *call)
{
    float *items = call->outputs[0].data;
    for (size_t index = 0; index < call->outputs[0].bytes / sizeof *items; index++)
        items[index] = item(call->self.index, call->step, index);
}

void tp_hook_verify(tp_call *call)
{
    const float *items = call->inputs[0].data;
    uint64_t count = call->inputs[0].bytes / sizeof *items;
    for (size_t index = 0; index < count; index++) {
        float sum = 0;
        for (uint32_t rank = 0; rank < call->run->clients; rank++)
            sum += item(rank, call->step, index);
        if (items[index] != sum)
            tp_stop("item %zu is %g, and the sum is %g", index, (double)items[index], (double)sum);
    }
    if (call->step < call->run->steps)
        tp_emit(&call->self, &count, sizeof count);
}

void tp_kernel_start(const tp_run *run, const tp_self *self)
{
    (void)run;
    (void)self;
}

void tp_kernel_finish(const tp_run *run, const tp_self *self)
{
    (void)run;
    (void)self;
}

int tp_kernel_report(const tp_run *run, const tp_result *results)
{
    unsigned long long right = 0;
    for (uint32_t rank = 0; rank < run->clients; rank++) {
        const uint64_t *counts = results[rank].data;
        for (size_t step = 0; step < results[rank].bytes / sizeof *counts; step++)
            right += counts[step];
    }
    printf("%llu sums are right\n", right);
    return 0;
}
