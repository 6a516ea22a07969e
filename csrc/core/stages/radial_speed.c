/* A speed straight away from the origin, through each birth's place on the shape. */
#include "value.h"

static void read_radial_speed(ps_reader *reader, ps_stage *stage) {
    stage->radial_speed = ps_read_value(reader);
}

static const char *radial_speed_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)effect;
    if (!ps_is_range(stage->radial_speed))
        return "radial_speed must be a finite number or range, with the least first";
    return NULL;
}

PS_INLINE void launch_outward(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    double *speeds = work->spare[0];
    ps_value_by_slot(stage->radial_speed, PS_FOR_RADIAL_SPEED, run, work, speeds);
    PS_FOR_EACH(i, run->count) {
        ps_vector offset =
            ps_less(ps_slot_vector(run->positions, i), ps_slot_vector(run->centres, i));
        /* A birth at the very centre has no way out. */
        bool has_way = ps_rough_length(offset) > 0;
        ps_vector outward = ps_unit(ps_either(has_way, offset, (ps_vector){1, 0, 0}));
        double speed = speeds[i];
        ps_add_to_slot(run->velocities, i, ps_scaled(outward, has_way ? speed : 0));
    }
}
PS_KERNEL(launch_outward)

const ps_stage_class *ps_radial_speed_class(void) {
    static const ps_stage_class stage_class = {
        .name = "radial_speed",
        .defaults = {.kind = PS_STAGE_RADIAL_SPEED},
        .read = read_radial_speed,
        .fault = radial_speed_fault,
        .kernels = PS_KERNELS_OF(launch_outward),
        .needs_centres = true,
    };
    return &stage_class;
}
