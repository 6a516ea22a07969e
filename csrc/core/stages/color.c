/* Each particle's red, green, blue and alpha. */
#include "value.h"

static const double ALL_ONES[] = {1, 1, 1, 1}; /* as a curve's one key and its value: white */

static void read_color(ps_reader *reader, ps_stage *stage) {
    stage->color = ps_read_curve(reader, 4);
}

static const char *color_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)effect;
    if (!ps_is_curve(stage->color, 4))
        return "color needs one or more finite keys, which rise";
    if (!ps_fits_float(ps_largest_of(stage->color.values, 4 * stage->color.count)))
        return "color does not fit float32";
    return NULL;
}

PS_INLINE void set_colors(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    ps_curve_by_life(stage->color, 4, run, work, work->colors);
}
PS_KERNEL(set_colors)

const ps_stage_class *ps_color_class(void) {
    static const ps_stage_class stage_class = {
        .name = "color",
        .defaults = {.kind = PS_STAGE_COLOR, .color = {1, ALL_ONES, ALL_ONES}},
        .read = read_color,
        .fault = color_fault,
        .kernels = PS_KERNELS_OF(set_colors),
        .is_implied = true,
    };
    return &stage_class;
}
