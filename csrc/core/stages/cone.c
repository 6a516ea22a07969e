/* A speed along each birth's aim, scattered over a cone. */
#include "value.h"

static void read_cone(ps_reader *reader, ps_stage *stage) {
    stage->cone.speed = ps_read_value(reader);
    stage->cone.cone_deg = ps_read_real(reader);
}

static const char *cone_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)effect;
    if (!ps_is_range(stage->cone.speed))
        return "speed must be a finite number or range, with the least first";
    if (!(stage->cone.cone_deg >= 0 && stage->cone.cone_deg <= 180))
        return "cone_deg must be from 0 to 180";
    return NULL;
}

PS_INLINE void launch_in_cone(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    double *downs = work->spare[0], *sines = work->spare[1], *cosines = work->spare[2],
           *speeds = work->spare[3];
    ps_value_by_slot(stage->cone.speed, PS_FOR_SPEED, run, work, speeds);
    if (stage->cone.cone_deg == 0) {
        PS_FOR_EACH(i, run->count)
            ps_add_to_slot(run->velocities, i, ps_scaled(ps_slot_vector(work->aims, i), speeds[i]));
        return;
    }
    ps_draw_shares(run, PS_FOR_CONE, downs);
    ps_draw_angles(run, PS_FOR_CONE + 1, sines, cosines);
    /* The cap's height is 1 - cosine, here without its cancellation. */
    const double half_sine = ps_angle_of_turns(stage->cone.cone_deg / 720).sine,
                 height = PS_MIN(2 * half_sine * half_sine, 2);
    PS_FOR_EACH(i, run->count) {
        ps_vector aim = ps_on_cap(ps_slot_vector(work->aims, i), height, downs[i],
                                  (ps_angle){sines[i], cosines[i]});
        ps_add_to_slot(run->velocities, i, ps_scaled(aim, speeds[i]));
    }
}
PS_KERNEL(launch_in_cone)

const ps_stage_class *ps_cone_class(void) {
    static const ps_stage_class stage_class = {
        .name = "cone",
        .defaults = {.kind = PS_STAGE_CONE},
        .read = read_cone,
        .fault = cone_fault,
        .kernels = PS_KERNELS_OF(launch_in_cone),
        .needs_aims = true,
    };
    return &stage_class;
}
