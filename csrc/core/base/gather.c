/* Copying rows into a new order. */
#include "gather.h"

#include "tasks.h"

enum { GATHER_LOOKAHEAD = 48 }; /* rows; about as many as are copied while one is fetched */

typedef struct {
    const char *source;
    ptrdiff_t source_stride;
    size_t size;
    const uint32_t *rows;
    uint32_t last_row;
    char *target;
    ptrdiff_t target_stride;
} gather_job;

PS_INLINE const char *source_row(gather_job job, size_t i) {
    return job.source + (ptrdiff_t)PS_MIN(job.rows[i], job.last_row) * job.source_stride;
}

/* Copies each row as two overlapping pieces of constant sizes, so that memcpy is not a call. */
PS_INLINE void copy_rows(gather_job job, ps_span span, size_t size, size_t half) {
    const size_t tail = PS_MIN(half, (size_t)16);
    PS_UNROLL
    for (size_t i = span.begin; i < span.end; i++) {
        if (i + GATHER_LOOKAHEAD < span.end) {
            const char *later = source_row(job, i + GATHER_LOOKAHEAD);
            PS_PREFETCH_FAR(later);
            if (half >= 16) /* it often ends in the next cache line */
                PS_PREFETCH_FAR(later + size - 1);
        }
        const char *from = source_row(job, i);
        char *to = job.target + (ptrdiff_t)i * job.target_stride;
        memcpy(to, from, half);
        if (size != half)
            memcpy(to + size - tail, from + size - tail, tail);
    }
}

static unsigned gather_span(void *argument, ps_span span) {
    const gather_job job = *(gather_job *)argument;
    size_t size = job.size;
    if (size == 1)
        copy_rows(job, span, 1, 1);
    else if (size == 4)
        copy_rows(job, span, 4, 4);
    else if (size == 8)
        copy_rows(job, span, 8, 8);
    else if (size > 8 && size <= 16)
        copy_rows(job, span, size, 8);
    else if (size > 16 && size <= 32)
        copy_rows(job, span, size, 16);
    else if (size > 64 && size <= 80) /* an effect's particles */
        copy_rows(job, span, size, 64);
    else
        copy_rows(job, span, size, size);
    return 0;
}

void ps_gather_rows(const void *source, ptrdiff_t source_stride, size_t size, const uint32_t *rows,
                    size_t count, uint32_t last_row, void *target, ptrdiff_t target_stride) {
    gather_job job = {source, source_stride, size, rows, last_row, target, target_stride};
    gather_span(&job, (ps_span){0, count, 0});
}

void ps_gather_from(const ps_context *context, const void *source, ptrdiff_t source_stride,
                    size_t source_count, size_t size, const uint32_t *rows, size_t count,
                    void *target, ptrdiff_t target_stride) {
    PS_ASSERT(!count || (source && source_count && rows && target));
    gather_job job = {source, source_stride, size, rows, (uint32_t)(source_count - 1),
                      target, target_stride};
    ps_for_rows(context, count, gather_span, &job);
}
