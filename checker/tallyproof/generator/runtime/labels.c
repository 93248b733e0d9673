/* Labels: how many writes are due by each, and what users call it. */
#include <inttypes.h>
#include <stdio.h>

#include "tp_runtime.h"

tp_due tp_due_by(uint32_t row, int64_t label)
{
    if (!row || label < 0)
        return (tp_due){0, INT64_MIN};
    const tp_dues *dues = &tp_table.dues[row];
    const tp_total *totals = &tp_table.totals[dues->totals.first];
    int64_t a_round = tp_label_in(tp_table.period, 0), within = label % a_round;
    uint32_t reached = 0, beyond = dues->totals.count;
    uint64_t earlier = dues->before + (uint64_t)(label / a_round) * totals[beyond - 1].count;
    while (reached < beyond) {
        uint32_t middle = reached + (beyond - reached) / 2;
        if (totals[middle].label <= within)
            reached = middle + 1;
        else
            beyond = middle;
    }
    if (!reached)
        return (tp_due){earlier, INT64_MIN};
    tp_total last = totals[reached - 1];
    return (tp_due){earlier + last.count, label - within + last.label};
}

tp_words tp_spell_label(int64_t label)
{
    int64_t labels = tp_table.labels_a_step, within = label % labels;
    tp_words spelt = {"the initial contents"};
    if (label < 0) /* a lag can reach back to before step 0 */
        return spelt;
    int length = sprintf(spelt.text, "step %" PRId64, label / labels);
    if (labels > 2)
        sprintf(spelt.text + length, ", version %" PRIu64, tp_table.versions[within / 2]);
    return spelt;
}
