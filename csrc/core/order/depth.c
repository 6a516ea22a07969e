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
    DEPTH_BLOCK = 64
}; /* rows; so few that wide ones are still in the first cache for each column */

PS_INLINE unsigned depth_span(void *argument, ps_span span) {
    const depth_job job = *(depth_job *)argument;
    const bool is_wide = job.position[0].stride > 32;
    for (size_t row = span.begin, size; row < span.end; row += size) {
        double p[3][PS_BLOCK];
        size = PS_MIN(ps_block_size(row, span.end), is_wide ? (size_t)DEPTH_BLOCK : SIZE_MAX);
        for (int axis = 0; axis < 3; axis++)
            ps_load_f64(job.position[axis], row, size, p[axis]);
        for (size_t i = row + size; is_wide && i < PS_MIN(row + 2 * size, span.end); i++)
            PS_PREFETCH(ps_cell(job.position[0], i));
        for (size_t i = 0; i < size; i++)
            job.depths[row + i] = ps_depth_of(&job.camera, job.radial, p[0][i], p[1][i], p[2][i]);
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
