/* The way in which each birth is aimed. */
#include "stage.h"

static void read_direction(ps_reader *reader, ps_stage *stage) {
    ps_read_vector(reader, stage->direction.vector);
    stage->direction.follows_parent = ps_read_flag(reader);
}

static const char *direction_fault(const ps_stage *stage, const ps_effect_def *effect) {
    if (!ps_is_direction(stage->direction.vector))
        return "direction must be finite, and not zero";
    if (stage->direction.follows_parent && !effect->parent)
        return "an effect can inherit a heading only from a parent";
    return NULL;
}

PS_INLINE void set_aims(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    const ps_vector direction = ps_unit(ps_vector_of(stage->direction.vector));
    if (!stage->direction.follows_parent) {
        PS_FOR_EACH(i, run->count)
            ps_set_slot(work->aims, i, direction);
        return;
    }
    PS_FOR_EACH(i, run->count)
        ps_set_slot(work->aims, i, ps_heading_of(work, i, direction));
}
PS_KERNEL(set_aims)

const ps_stage_class *ps_direction_class(void) {
    static const ps_stage_class stage_class = {
        .name = "direction",
        .defaults = {.kind = PS_STAGE_DIRECTION, .direction.vector = {0, 1, 0}},
        .read = read_direction,
        .fault = direction_fault,
        .kernels = PS_KERNELS_OF(set_aims),
        .is_implied = true,
    };
    return &stage_class;
}
