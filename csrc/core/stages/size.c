/* Each particle's diameter. */
#include "value.h"

static void read_size(ps_reader *reader, ps_stage *stage) { stage->size = ps_read_value(reader); }

static const char *size_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)effect;
    if (!ps_is_value(stage->size) || !ps_fits_float(ps_largest_in(stage->size)))
        return "size must fit float32, and its keys must rise";
    return NULL;
}

PS_INLINE void set_sizes(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    ps_value_by_slot(stage->size, PS_FOR_SIZE, run, work, work->sizes);
}
PS_KERNEL(set_sizes)

const ps_stage_class *ps_size_class(void) {
    static const ps_stage_class stage_class = {
        .name = "size",
        .defaults = {.kind = PS_STAGE_SIZE, .size = {.least = 0.1, .most = 0.1}},
        .read = read_size,
        .fault = size_fault,
        .kernels = PS_KERNELS_OF(set_sizes),
        .is_implied = true,
    };
    return &stage_class;
}
