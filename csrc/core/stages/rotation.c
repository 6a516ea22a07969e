/* How each particle's quad is turned. One that has landed turns no further. */
#include "value.h"

/* From here on float32 is too coarse to show a smooth turn, so whole turns are taken off. */
#define COARSE_DEG 0x1p17

static void read_rotation(ps_reader *reader, ps_stage *stage) {
    stage->rotation.start_deg = ps_read_value(reader);
    stage->rotation.spin_deg = ps_read_value(reader);
}

static const char *rotation_fault(const ps_stage *stage, const ps_effect_def *effect) {
    const ps_rotation rotation = stage->rotation;
    if (!ps_is_range(rotation.start_deg) || !ps_is_range(rotation.spin_deg))
        return "rotation_deg and spin_deg must be finite numbers or ranges, with the least first";
    double turn = ps_largest_in(rotation.spin_deg) * ((double)effect->most_lifetime_us / 1e6);
    if (!ps_double_is_finite(ps_largest_in(rotation.start_deg) + turn))
        return "spin_deg over the lifetime, with rotation_deg, does not fit float64";
    return NULL;
}

PS_INLINE void set_rotations(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    double *degrees = work->rotations_deg, *spins_deg = work->spare[0];
    ps_value_by_slot(stage->rotation.start_deg, PS_FOR_ROTATION, run, work, degrees);
    ps_value_by_slot(stage->rotation.spin_deg, PS_FOR_SPIN, run, work, spins_deg);
    double *seconds = work->spare[1];
    PS_FOR_EACH(i, run->count)
        seconds[i] = run->ages_us[i] / 1e6;
    if (run->plan->stages[PS_INDEX_OF_bounce])
        PS_FOR_EACH(i, run->count)
            seconds[i] = PS_MIN(seconds[i], work->seconds_in_flight[i]);
    uint64_t has_coarse = 0;
    PS_FOR_EACH(i, run->count) {
        degrees[i] += spins_deg[i] * seconds[i];
        has_coarse |= fabs(degrees[i]) >= COARSE_DEG;
    }
    for (size_t i = 0; has_coarse && i < run->count; i++)
        if (fabs(degrees[i]) >= COARSE_DEG)
            degrees[i] = fmod(degrees[i], 360); /* which is exact in any libm */
}
PS_KERNEL(set_rotations)

const ps_stage_class *ps_rotation_class(void) {
    static const ps_stage_class stage_class = {
        .name = "rotation",
        .defaults = {.kind = PS_STAGE_ROTATION},
        .read = read_rotation,
        .fault = rotation_fault,
        .kernels = PS_KERNELS_OF(set_rotations),
    };
    return &stage_class;
}

void ps_find_orientations(const ps_run *run, double *const orientation[4]) {
    ps_quaternion turn = {{0, 0, 0, 1}};
    if (run->plan->stages[PS_INDEX_OF_carrier])
        turn = ps_carrier_rotation(run);
    if (run->instance)
        turn = ps_combined(run->instance->rotation, turn.parts);
    for (int part = 0; part < 4; part++)
        ps_fill(orientation[part], run->count, turn.parts[part]);
}
