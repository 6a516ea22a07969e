/* Births that fill a cylinder or a tube along their aim. With no height, a disc or a ring. */
#include "stage.h"

static void read_cylinder(ps_reader *reader, ps_stage *stage) {
    stage->cylinder.radius = ps_read_real(reader);
    stage->cylinder.inner = ps_read_real(reader);
    stage->cylinder.height = ps_read_real(reader);
}

static const char *cylinder_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)effect;
    const ps_cylinder cylinder = stage->cylinder;
    if (!ps_is_size(cylinder.radius) || !ps_is_size(cylinder.height))
        return "the size of shape must be finite and at least 0";
    if (!(cylinder.inner >= 0 && cylinder.inner <= cylinder.radius))
        return "the inner radius of shape must be from 0 to its radius";
    return NULL;
}

PS_INLINE void fill_cylinder(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    const ps_cylinder cylinder = stage->cylinder;
    double *areas = work->spare[0], *sines = work->spare[1], *cosines = work->spare[2],
           *heights = work->spare[3];
    ps_draw_shares(run, PS_FOR_SHAPE, areas);
    ps_draw_angles(run, PS_FOR_SHAPE + 1, sines, cosines);
    if (cylinder.height == 0)
        ps_fill(heights, run->count, 0.5);
    else
        ps_draw_shares(run, PS_FOR_SHAPE + 2, heights);
    const double ratio = cylinder.inner == 0 ? 0 : cylinder.inner / cylinder.radius,
                 hollow = ratio * ratio;
    PS_FOR_EACH(i, run->count) {
        double radius = cylinder.radius * sqrt(hollow + (1 - hollow) * areas[i]);
        ps_add_to_slot(run->positions, i,
                       ps_around(ps_slot_vector(work->aims, i), radius * cosines[i],
                                 radius * sines[i], (heights[i] - 0.5) * cylinder.height));
    }
}
PS_KERNEL(fill_cylinder)

const ps_stage_class *ps_cylinder_class(void) {
    static const ps_stage_class stage_class = {
        .name = "cylinder",
        .defaults = {.kind = PS_STAGE_CYLINDER},
        .read = read_cylinder,
        .fault = cylinder_fault,
        .kernels = PS_KERNELS_OF(fill_cylinder),
        .needs_aims = true,
    };
    return &stage_class;
}
