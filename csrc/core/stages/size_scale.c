/* A factor of each particle's size, which its children may inherit. */
#include "value.h"

static void read_size_scale(ps_reader *reader, ps_stage *stage) {
    stage->size_scale = ps_read_value(reader);
}

static const char *size_scale_fault(const ps_stage *stage, const ps_effect_def *effect) {
    if (!ps_is_range(stage->size_scale))
        return "size_scale must be a finite number or range, with the least first";
    const ps_stage *size = ps_find_stage(effect, PS_STAGE_SIZE);
    if (!ps_fits_float((size ? ps_largest_in(size->size) : 1) * ps_largest_in(stage->size_scale)))
        return "size times size_scale does not fit float32";
    return NULL;
}

PS_INLINE void scale_sizes(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    ps_multiply_by_value(stage->size_scale, PS_FOR_SIZE_SCALE, run, work, work->sizes);
}
PS_KERNEL(scale_sizes)

const ps_stage_class *ps_size_scale_class(void) {
    static const ps_stage_class stage_class = {
        .name = "size_scale",
        .defaults = {.kind = PS_STAGE_SIZE_SCALE, .size_scale = {.least = 1, .most = 1}},
        .read = read_size_scale,
        .fault = size_scale_fault,
        .kernels = PS_KERNELS_OF(scale_sizes),
    };
    return &stage_class;
}
