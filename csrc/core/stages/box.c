/* Births that fill a box. */
#include "stage.h"

static void read_box(ps_reader *reader, ps_stage *stage) {
    ps_read_vector(reader, stage->box.size);
}

static const char *box_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)effect;
    for (int axis = 0; axis < 3; axis++)
        if (!ps_is_size(stage->box.size[axis]))
            return "the size of shape must be finite and at least 0";
    return NULL;
}

PS_INLINE void fill_box(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    double *shares = work->spare[0];
    for (unsigned axis = 0; axis < 3; axis++) {
        const double edge = stage->box.size[axis];
        if (edge == 0)
            continue;
        ps_draw_shares(run, PS_FOR_SHAPE + axis, shares);
        PS_FOR_EACH(i, run->count)
            run->positions.axis[axis][i] += (shares[i] - 0.5) * edge;
    }
}
PS_KERNEL(fill_box)

const ps_stage_class *ps_box_class(void) {
    static const ps_stage_class stage_class = {
        .name = "box",
        .defaults = {.kind = PS_STAGE_BOX},
        .read = read_box,
        .fault = box_fault,
        .kernels = PS_KERNELS_OF(fill_box),
    };
    return &stage_class;
}
