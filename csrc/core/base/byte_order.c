/* Records from a big-endian file. NumPy's cast of a structured array takes ten times as long as
   reading it. */
#include "tasks.h"

enum { SWAP_ROWS = 64 }; /* few enough that wide records stay in cache from one field to the next */

typedef struct {
    char *records;
    const uint8_t *sizes;
    size_t field_count, stride;
} swap_job;

PS_INLINE void swap_cells(char *cell, size_t stride, size_t count, size_t size) {
    PS_UNROLL
    for (size_t i = 0; i < count; i++, cell += stride) {
        uint64_t value = 0;
        memcpy(&value, cell, size);
        value = ps_reverse_bytes(value) >> (64 - 8 * size);
        memcpy(cell, &value, size);
    }
}

static unsigned swap_span(void *argument, ps_span span) {
    const swap_job job = *(swap_job *)argument;
    for (size_t row = span.begin; row < span.end; row += SWAP_ROWS) {
        size_t count = PS_MIN(span.end - row, (size_t)SWAP_ROWS);
        char *cell = job.records + row * job.stride;
        for (size_t field = 0; field < job.field_count; cell += job.sizes[field++])
            if (job.sizes[field] == 2)
                swap_cells(cell, job.stride, count, 2);
            else if (job.sizes[field] == 4)
                swap_cells(cell, job.stride, count, 4);
            else if (job.sizes[field] == 8)
                swap_cells(cell, job.stride, count, 8);
    }
    return 0;
}

void ps_swap_bytes(const ps_context *context, const uint8_t *sizes, size_t field_count,
                   size_t count, void *records) {
    swap_job job = {records, sizes, field_count, 0};
    for (size_t field = 0; field < field_count; field++) {
        PS_ASSERT(sizes[field] == 1 || sizes[field] == 2 || sizes[field] == 4 || sizes[field] == 8);
        job.stride += sizes[field];
    }
    ps_for_rows(context, count, swap_span, &job);
}
