/* The velocity that every particle starts with, and a child's share of its parent's. */
#include "stage.h"

static void read_velocity(ps_reader *reader, ps_stage *stage) {
    ps_read_vector(reader, stage->velocity.vector);
    stage->velocity.parent_share = ps_read_real(reader);
}

static const char *velocity_fault(const ps_stage *stage, const ps_effect_def *effect) {
    if (!ps_all_finite(stage->velocity.vector, 3) ||
        !ps_double_is_finite(stage->velocity.parent_share))
        return "velocity and inherit_velocity must be finite";
    if (stage->velocity.parent_share != 0 && !effect->parent)
        return "a share of the parent's velocity needs a parent";
    return NULL;
}

PS_INLINE void set_velocities(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    const double share = stage->velocity.parent_share;
    for (int axis = 0; axis < 3; axis++) {
        /* Never -0, and so no sum that later stages make is either. */
        const double start = stage->velocity.vector[axis] + 0;
        double *velocities = run->velocities.axis[axis];
        if (share == 0)
            ps_fill(velocities, run->count, start);
        else
            PS_FOR_EACH(i, run->count)
                velocities[i] = start + share * work->parent_velocities.axis[axis][i];
    }
}
PS_KERNEL(set_velocities)

const ps_stage_class *ps_velocity_class(void) {
    static const ps_stage_class stage_class = {
        .name = "velocity",
        .defaults = {.kind = PS_STAGE_VELOCITY},
        .read = read_velocity,
        .fault = velocity_fault,
        .kernels = PS_KERNELS_OF(set_velocities),
        .is_implied = true,
    };
    return &stage_class;
}
