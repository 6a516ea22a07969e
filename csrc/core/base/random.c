/* Random numbers for a column of ids. */
#include "random.h"

#include "column.h"
#include "tasks.h"

typedef struct {
    ps_column ids;
    uint64_t stream;
    double *values;
} random_job;

PS_INLINE unsigned random_span(void *argument, ps_span span) {
    const random_job job = *(random_job *)argument;
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK) {
        uint64_t ids[PS_BLOCK];
        size_t size = ps_block_size(row, span.end);
        ps_load_u64(job.ids, row, size, ids);
        for (size_t i = 0; i < size; i++)
            job.values[row + i] = ps_random_unit(ps_mix(ids[i]), job.stream);
    }
    return 0;
}
PS_SPAN_TRIPLETS(random_span)

void ps_id_random(const ps_context *context, ps_column ids, size_t count, uint64_t seed,
                  uint64_t channel, double *values) {
    PS_ASSERT(ps_is_column(ids, count) && ps_holds_integers(ids));
    random_job job = {ids, ps_stream(seed, channel), values};
    ps_for_rows(context, count, PS_PICK_WIDEST(context->simd, random_span), &job);
}
