/* The depths of a table's rows. */
#include "depth.h"

#include "../base/column.h"
#include "../base/tasks.h"

typedef struct {
    ps_camera camera;
    bool radial;
    const ps_column *position;
    float *depths;
    ps_identities identities;
    uint64_t *numbers;
    uint32_t *emitters;
} depth_job;

enum {
    WIDE_ROW = 32,   /* bytes; a block of wider rows would not stay in the first cache */
    WIDE_BLOCK = 32, /* rows */
    FETCHES = 4      /* before each axis, and before the identities */
};

/* Fetches a share of the wide rows that come two blocks later. */
PS_INLINE void fetch_wide_rows(ps_column column, size_t row, size_t share) {
    const size_t stride = (size_t)column.stride, later = row + 2 * WIDE_BLOCK;
    if (stride <= 2 * PS_CACHE_LINE) {
        ps_fetch_share(ps_address_after(column.data, later * stride), WIDE_BLOCK * stride, share,
                       FETCHES);
        return;
    }
    /* Most lines of rows that are wider still are not read. */
    for (size_t i = share; i < WIDE_BLOCK; i += FETCHES)
        PS_PREFETCH(ps_address_after(column.data, (later + i) * stride));
}

PS_INLINE unsigned depth_span(void *argument, ps_span span) {
    const depth_job job = *(depth_job *)argument;
    const bool is_wide = job.position[0].stride > WIDE_ROW;
    for (size_t row = span.begin, size; row < span.end; row += size) {
        double p[3][PS_BLOCK];
        size = PS_MIN(ps_block_size(row, span.end), is_wide ? (size_t)WIDE_BLOCK : SIZE_MAX);
        for (size_t axis = 0; axis < 3; axis++) {
            if (is_wide)
                fetch_wide_rows(job.position[0], row, axis);
            ps_load_f64(job.position[axis], row, size, p[axis]);
        }
        for (size_t i = 0; i < size; i++)
            job.depths[row + i] = ps_depth_of(&job.camera, job.radial, p[0][i], p[1][i], p[2][i]);
        if (is_wide)
            fetch_wide_rows(job.position[0], row, FETCHES - 1);
        if (job.identities.number.data)
            ps_load_u64(job.identities.number, row, size, job.numbers + row);
        if (job.identities.emitter.data)
            ps_load_u32(job.identities.emitter, row, size, job.emitters + row);
    }
    return 0;
}
PS_SPAN_TWINS(depth_span)

void ps_view_particles(const ps_context *context, const ps_camera *camera, bool radial,
                       const ps_column position[3], const ps_identities *identities, size_t count,
                       float *depths, uint64_t *numbers, uint32_t *emitters) {
    for (int axis = 0; axis < 3; axis++)
        PS_ASSERT(ps_is_column(position[axis], count));
    depth_job job = {*camera, radial, position, depths, *identities, numbers, emitters};
    ps_for_rows(context, count, PS_PICK(context->simd, depth_span), &job);
}

void ps_camera_depth(const ps_context *context, const ps_camera *camera, bool radial,
                     const ps_column position[3], size_t count, float *depths) {
    const ps_identities none = {.number.data = NULL};
    ps_view_particles(context, camera, radial, position, &none, count, depths, NULL, NULL);
}
