/* Births that fill a ball, a shell or a surface, and are aimed outward. */
#include "stage.h"

static void read_sphere(ps_reader *reader, ps_stage *stage) {
    stage->sphere.radius = ps_read_real(reader);
    stage->sphere.inner = ps_read_real(reader);
}

static const char *sphere_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)effect;
    if (!ps_is_size(stage->sphere.radius))
        return "the size of shape must be finite and at least 0";
    if (!(stage->sphere.inner >= 0 && stage->sphere.inner <= stage->sphere.radius))
        return "the inner radius of shape must be from 0 to its radius";
    return NULL;
}

PS_INLINE void fill_sphere(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    const ps_sphere sphere = stage->sphere;
    double *downs = work->spare[0], *sines = work->spare[1], *cosines = work->spare[2],
           *radii = work->spare[3];
    ps_draw_shares(run, PS_FOR_SHAPE, downs);
    ps_draw_angles(run, PS_FOR_SHAPE + 1, sines, cosines);
    if (sphere.inner == sphere.radius) {
        ps_fill(radii, run->count, sphere.radius);
    } else {
        const double ratio = sphere.inner / sphere.radius, hollow = ratio * ratio * ratio;
        ps_draw_shares(run, PS_FOR_SHAPE + 2, radii);
        PS_FOR_EACH(i, run->count)
            radii[i] = sphere.radius * ps_cube_root(hollow + (1 - hollow) * radii[i]);
    }
    PS_FOR_EACH(i, run->count) {
        ps_vector normal =
            ps_on_cap((ps_vector){0, 0, 1}, 2, downs[i], (ps_angle){sines[i], cosines[i]});
        ps_set_slot(work->aims, i, normal);
        ps_add_to_slot(run->positions, i, ps_scaled(normal, radii[i]));
    }
}
PS_KERNEL(fill_sphere)

const ps_stage_class *ps_sphere_class(void) {
    static const ps_stage_class stage_class = {
        .name = "sphere",
        .defaults = {.kind = PS_STAGE_SPHERE},
        .read = read_sphere,
        .fault = sphere_fault,
        .kernels = PS_KERNELS_OF(fill_sphere),
    };
    return &stage_class;
}
