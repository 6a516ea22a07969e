/* A factor of each particle's alpha. */
#include "value.h"

static void read_opacity(ps_reader *reader, ps_stage *stage) {
    stage->opacity = ps_read_value(reader);
}

static const char *opacity_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)effect;
    if (!ps_is_value(stage->opacity) || ps_largest_in(stage->opacity) > 1)
        return "opacity must be finite and at most 1, and its keys must rise";
    return NULL;
}

PS_INLINE void scale_alphas(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    ps_multiply_by_value(stage->opacity, PS_FOR_OPACITY, run, work, work->colors[3]);
}
PS_KERNEL(scale_alphas)

const ps_stage_class *ps_opacity_class(void) {
    static const ps_stage_class stage_class = {
        .name = "opacity",
        .defaults = {.kind = PS_STAGE_OPACITY, .opacity = {.least = 1, .most = 1}},
        .read = read_opacity,
        .fault = opacity_fault,
        .kernels = PS_KERNELS_OF(scale_alphas),
    };
    return &stage_class;
}
