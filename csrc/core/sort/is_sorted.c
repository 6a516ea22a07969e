/* Checking an order. */
#include "is_sorted.h"

#include "../base/tasks.h"

enum { GLANCE = 8 }; /* keys that are looked at before any thread is woken */

typedef struct {
    ps_column keys;
    bool descending, strictly;
} rise_job;

/* Whether any of the keys in the span is out of order with the key after it. */
PS_INLINE unsigned find_fall(void *argument, ps_span span) {
    const rise_job job = *(rise_job *)argument;
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK)
        if (!ps_block_rises(job.keys, job.descending, job.strictly, row,
                            ps_block_size(row, span.end) + 1))
            return 1;
    return 0;
}
PS_SPAN_TWINS(find_fall)

bool ps_keys_rise(const ps_context *context, ps_column keys, size_t count, bool descending,
                  bool strictly) {
    if (count < 2)
        return true;
    rise_job job = {keys, descending, strictly};
    ps_span_fn *find = PS_PICK(context->simd, find_fall);
    /* Most unsorted input shows it at once, and wakes no thread. */
    if (find(&job, (ps_span){0, PS_MIN(count - 1, (size_t)GLANCE), 0}))
        return false;
    return !ps_for_spans(context, count - 1, ps_span_count(context, count, PS_SCAN_GRAIN), find,
                         &job);
}

/* A bit for each row. */
size_t ps_is_sorted_scratch(size_t count) {
    return (count / 64 + (count % 64 != 0)) * sizeof(uint64_t);
}

bool ps_is_sorted(const ps_context *context, ps_column keys, const ps_column *order, size_t count,
                  bool descending, void *scratch) {
    PS_ASSERT(ps_is_column(keys, count));
    PS_ASSERT(!order || (ps_is_column(*order, count) && ps_holds_integers(*order)));
    if (!order || !count)
        return ps_keys_rise(context, keys, count, descending, false);
    uint64_t *seen = scratch, last = 0;
    memset(seen, 0, ps_is_sorted_scratch(count));
    for (size_t at = 0; at < count; at += PS_BLOCK) {
        uint64_t rows[PS_BLOCK];
        size_t size = ps_block_size(at, count);
        ps_load_u64(*order, at, size, rows);
        for (size_t i = 0; i < size; i++) {
            uint64_t row = rows[i], bit = UINT64_C(1) << (row % 64);
            if (row >= count || seen[row / 64] & bit)
                return false;
            seen[row / 64] |= bit;
            uint64_t key = ps_key_bits_at(keys, descending, (size_t)row);
            if (key < last)
                return false;
            last = key;
        }
    }
    return true;
}
