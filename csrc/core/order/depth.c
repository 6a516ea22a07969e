/* Depth from a camera: summed x, y, z in double and rounded once. */
#include <math.h>

#include "../base/column.h"
#include "../base/tasks.h"

typedef struct {
    ps_camera camera;
    bool radial;
    const ps_column *position;
    float *depths;
} depth_job;

PS_INLINE unsigned depth_span(void *argument, ps_span span) {
    const depth_job job = *(depth_job *)argument;
    const double *eye = job.camera.eye, *forward = job.camera.forward;
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK) {
        double p[3][PS_BLOCK];
        size_t size = ps_block_size(row, span.end);
        for (int axis = 0; axis < 3; axis++)
            ps_load_f64(job.position[axis], row, size, p[axis]);
        for (size_t i = 0; i < size; i++) {
            double x = p[0][i] - eye[0], y = p[1][i] - eye[1], z = p[2][i] - eye[2];
            job.depths[row + i] =
                (float)(job.radial ? sqrt(x * x + y * y + z * z)
                                   : x * forward[0] + y * forward[1] + z * forward[2]);
        }
    }
    return 0;
}
PS_SPAN_TWINS(depth_span)

void ps_camera_depth(const ps_context *context, const ps_camera *camera, bool radial,
                     const ps_column position[3], size_t count, float *depths) {
    for (int axis = 0; axis < 3; axis++)
        PS_ASSERT(ps_is_column(position[axis], count));
    depth_job job = {*camera, radial, position, depths};
    ps_for_rows(context, count, PS_PICK(context->simd, depth_span), &job);
}
