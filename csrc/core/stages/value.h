/* Numbers, ranges and curves: their checks, and their value for each slot of a run. */
#ifndef PS_VALUE_H
#define PS_VALUE_H

#include "../emit/curve.h"
#include "stage.h"

/* Whether a value is a number or a range. A value that is read only at birth cannot be a curve. */
PS_INLINE bool ps_is_range(ps_value value) {
    return !value.curve.count && value.least <= value.most &&
           ps_double_is_finite(value.most - value.least);
}

PS_INLINE bool ps_is_value(ps_value value) {
    return value.curve.count ? ps_is_curve(value.curve, 1) : ps_is_range(value);
}

/* The largest magnitude that a sound value has. */
PS_INLINE double ps_largest_in(ps_value value) {
    return value.curve.count ? ps_largest_of(value.curve.values, value.curve.count)
                             : PS_MAX(fabs(value.least), fabs(value.most));
}

/* Each slot's fraction of life. It is worked out once a phase, if any stage asks. */
PS_INLINE const double *ps_lives(const ps_run *run, const ps_workspace *work) {
    if (!*work->has_lives)
        PS_FOR_EACH(i, run->count)
            work->lives[i] = run->ages_us[i] / run->lifetimes_us[i];
    *work->has_lives = true;
    return work->lives;
}

/* Reads a curve of the fraction of life for each slot, into the columns out[width]. */
PS_INLINE void ps_curve_by_life(ps_curve curve, const size_t width, const ps_run *run,
                                const ps_workspace *work, double *const *out) {
    if (curve.count == 1) {
        for (size_t part = 0; part < width; part++)
            ps_fill(out[part], run->count, curve.values[part] + 0); /* never -0 */
        return;
    }
    PS_ASSERT(run->count);
    ps_read_curve_at(curve, width, ps_lives(run, work), run->count, out);
}

/* Writes each slot's value to `out`. A range is drawn on `channel`. */
PS_INLINE void ps_value_by_slot(ps_value value, uint64_t channel, const ps_run *run,
                                const ps_workspace *work, double *out) {
    if (value.curve.count) {
        ps_curve_by_life(value.curve, 1, run, work, &out);
    } else if (value.least == value.most) {
        ps_fill(out, run->count, value.least + 0);
    } else {
        ps_draw_shares(run, channel, out);
        const double width = value.most - value.least;
        PS_FOR_EACH(i, run->count)
            out[i] = value.least + width * out[i];
    }
}

/* Multiplies a column by each slot's value. It uses the first spare column. */
PS_INLINE void ps_multiply_by_value(ps_value value, uint64_t channel, const ps_run *run,
                                    const ps_workspace *work, double *column) {
    double *factors = work->spare[0];
    ps_value_by_slot(value, channel, run, work, factors);
    PS_FOR_EACH(i, run->count)
        column[i] *= factors[i];
}

#endif
