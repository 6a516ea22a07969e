/* A point on a gradient that multiplies each particle's colour, and which its children may inherit.
 */
#include "stage.h"

static void read_tint(ps_reader *reader, ps_stage *stage) {
    stage->tint.count = ps_read_length(reader, 4 * sizeof(double));
    stage->tint.colors = ps_read_items(reader, stage->tint.count, 4 * sizeof(double));
}

static const char *tint_fault(const ps_stage *stage, const ps_effect_def *effect) {
    const ps_tint tint = stage->tint;
    if (!tint.count || tint.count > INT32_MAX || !tint.colors ||
        !ps_all_finite(tint.colors, 4 * tint.count))
        return "tint needs one or more finite colours";
    const ps_stage *color = ps_find_stage(effect, PS_STAGE_COLOR);
    double brightest = color ? ps_largest_of(color->color.values, 4 * color->color.count) : 1;
    if (!ps_fits_float(brightest * ps_largest_of(tint.colors, 4 * tint.count)))
        return "color times tint does not fit float32";
    return NULL;
}

PS_INLINE void tint_colors(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    const ps_tint tint = stage->tint;
    const int last = (int)tint.count - 1;
    double *shares = work->spare[0];
    ps_draw_shares(run, PS_FOR_TINT, shares);
    /* A pass for each stretch of the gradient, which leaves the slots on the others as they are. */
    for (int before = 0; tint.count <= PS_FEW_KEYS && before < PS_MAX(last, 1); before++) {
        const double *from = tint.colors + 4 * before, *to = from + (last ? 4 : 0);
        const double start[] = {from[0], from[1], from[2], from[3]},
                     change[] = {to[0] - from[0], to[1] - from[1], to[2] - from[2],
                                 to[3] - from[3]};
        PS_FOR_EACH(i, run->count) {
            const double along = shares[i] * last - before;
            const bool is_inside = (along >= 0) & (along < 1);
            PS_UNROLL
            for (size_t part = 0; part < 4; part++)
                work->colors[part][i] *= is_inside ? start[part] + change[part] * along : 1;
        }
    }
    for (size_t i = 0; tint.count > PS_FEW_KEYS && i < run->count; i++) {
        const double place = shares[i] * last;
        const int before = (int)place, after = PS_MIN(before + 1, last);
        const double *from = tint.colors + 4 * (size_t)before,
                     *to = tint.colors + 4 * (size_t)after;
        PS_UNROLL
        for (size_t part = 0; part < 4; part++)
            work->colors[part][i] *= from[part] + (to[part] - from[part]) * (place - before);
    }
}
PS_KERNEL(tint_colors)

const ps_stage_class *ps_tint_class(void) {
    static const ps_stage_class stage_class = {
        .name = "tint",
        .defaults = {.kind = PS_STAGE_TINT},
        .read = read_tint,
        .fault = tint_fault,
        .kernels = PS_KERNELS_OF(tint_colors),
    };
    return &stage_class;
}
