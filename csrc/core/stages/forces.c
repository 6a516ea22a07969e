/* The path under a constant acceleration, drag and wind. See path.h. */
#include "path.h"

static void read_forces(ps_reader *reader, ps_stage *stage) {
    ps_read_vector(reader, stage->forces.acceleration);
    stage->forces.drag = ps_read_real(reader);
    ps_read_vector(reader, stage->forces.wind);
}

static const char *forces_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)effect;
    if (!ps_all_finite(stage->forces.acceleration, 3))
        return "acceleration must be finite";
    if (!ps_is_size(stage->forces.drag) || !ps_all_finite(stage->forces.wind, 3))
        return "drag must be finite and at least 0, and wind finite";
    return NULL;
}

PS_INLINE void move_each(bool has_drag, ps_forces forces, const ps_run *run,
                         const double *seconds) {
    PS_FOR_EACH(i, run->count) {
        ps_motion motion = ps_motion_after(has_drag, forces, ps_slot_motion(run, i), seconds[i]);
        ps_set_slot(run->positions, i, motion.position);
        ps_set_slot(run->velocities, i, motion.velocity);
    }
}

PS_INLINE void follow_paths(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    if (stage->forces.drag != 0)
        move_each(true, stage->forces, run, work->seconds_left);
    else
        move_each(false, stage->forces, run, work->seconds_left);
}
PS_KERNEL(follow_paths)

const ps_stage_class *ps_forces_class(void) {
    static const ps_stage_class stage_class = {
        .name = "forces",
        .defaults = {.kind = PS_STAGE_FORCES},
        .read = read_forces,
        .fault = forces_fault,
        .kernels = PS_KERNELS_OF(follow_paths),
        .is_implied = true,
    };
    return &stage_class;
}
