/* The stable sort's front door. Input that is in order, or nearly so, needs no radix sort. */
#include "argsort.h"

#include "../base/tasks.h"
#include "is_sorted.h"
#include "key_bits.h"
#include "nearly_sorted.h"
#include "split_sort.h"
#include "two_runs.h"

typedef struct {
    const uint32_t *labels;
    uint32_t *order;
    uint32_t first, step;
} monotone_job;

PS_INLINE unsigned write_monotone(void *argument, ps_span span) {
    const monotone_job job = *(monotone_job *)argument;
    uint32_t row = job.first + job.step * (uint32_t)span.begin;
    for (size_t i = span.begin; i < span.end; i++, row += job.step)
        job.order[i] = job.labels ? job.labels[row] : row;
    return 0;
}
PS_SPAN_TWINS(write_monotone)

static bool sort_if_monotone(const ps_context *context, ps_column keys, const uint32_t *labels,
                             size_t count, bool descending, uint32_t *order) {
    monotone_job run = {labels, order, 0, 1};
    if (!ps_keys_rise(context, keys, count, descending, false)) {
        /* Reversal is stable only without ties, and would bring a last NaN to the front. */
        size_t last = count - 1;
        if (!ps_keys_rise(context, keys, count, !descending, true) ||
            ps_key_bits_at(keys, descending, last) > ps_key_bits_at(keys, descending, 0))
            return false;
        run.first = (uint32_t)last;
        run.step = UINT32_MAX;
    }
    int spans = ps_span_count(context, count, PS_SCAN_GRAIN);
    ps_for_spans(context, count, spans, PS_PICK(context->simd, write_monotone), &run);
    return true;
}

size_t ps_argsort_scratch(size_t count) {
    size_t split = ps_split_sort_scratch(count), strays = ps_nearly_sorted_scratch(count);
    return PS_MAX(PS_MAX(split, strays), ps_two_runs_scratch(count));
}

void ps_sort_labels(const ps_context *context, ps_column keys, const uint32_t *labels, size_t count,
                    bool descending, uint32_t *order, void *scratch) {
    PS_ASSERT(ps_is_column(keys, count) && (!count || order));
    PS_ASSERT(!labels || !ps_is_wide(keys.type));
    if (sort_if_monotone(context, keys, labels, count, descending, order))
        return;
    if (!ps_sort_if_two_runs(context, keys, count, descending, order, scratch) &&
        !ps_sort_if_nearly_sorted(context, keys, count, descending, order, scratch))
        ps_split_sort(context, keys, labels, count, descending, order, scratch);
    else if (labels)
        for (size_t i = 0; i < count; i++)
            order[i] = labels[order[i]];
}

void ps_argsort(const ps_context *context, ps_column keys, size_t count, bool descending,
                uint32_t *order, void *scratch) {
    ps_sort_labels(context, keys, NULL, count, descending, order, scratch);
}
