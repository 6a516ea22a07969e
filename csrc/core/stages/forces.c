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

PS_INLINE void move_slot(bool has_drag, ps_forces forces, const ps_run *run, size_t slot,
                         double seconds, ps_pull_weights weights) {
    ps_set_slot_motion(
        run, slot, ps_motion_after(has_drag, forces, ps_slot_motion(run, slot), seconds, weights));
}

PS_INLINE void follow_paths(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    const ps_forces forces = stage->forces;
    const double *seconds = work->seconds_left;
    if (forces.drag == 0) {
        PS_FOR_EACH(i, run->count)
            move_slot(false, forces, run, i, seconds[i], ps_weights_at(false, 0, seconds[i]));
        return;
    }
    /* Two short loops overlap their turns better than one long one. */
    double *to_velocity = work->spare[0], *to_position = work->spare[1],
           *remaining = work->spare[2];
    PS_FOR_EACH(i, run->count) {
        const ps_pull_weights weights = ps_weights_at(true, forces.drag, seconds[i]);
        to_velocity[i] = weights.velocity;
        to_position[i] = weights.position;
        remaining[i] = weights.remaining;
    }
    PS_FOR_EACH(i, run->count)
        move_slot(true, forces, run, i, seconds[i],
                  (ps_pull_weights){to_velocity[i], to_position[i], remaining[i]});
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
