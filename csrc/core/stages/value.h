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

enum { PS_FEW_KEYS = 8 }; /* up to here, a pass for each segment beats a search for each slot */

/* Reads the curve's segment that starts at `key`, for the slots whose lives are on that segment.
   `is_for_all` is a constant, which says that every slot is on the segment. */
PS_INLINE void ps_read_segment(ps_curve curve, const size_t width, size_t key, const double *lives,
                               size_t count, const bool is_for_all, double *const *out) {
    const double from = curve.keys[key], to = curve.keys[key + 1];
    double start[4], change[4];
    for (size_t part = 0; part < width; part++) {
        start[part] = curve.values[key * width + part];
        change[part] = curve.values[(key + 1) * width + part] - start[part];
    }
    PS_FOR_EACH(i, count) {
        double along = (lives[i] - from) / (to - from);
        bool inside = is_for_all | ((from <= lives[i]) & (lives[i] < to));
        PS_UNROLL
        for (size_t part = 0; part < width; part++) {
            double value = start[part] + change[part] * along, other = out[part][i];
            out[part][i] = inside ? value : other;
        }
    }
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
    const double *lives = ps_lives(run, work);
    const ps_curve_place first = ps_curve_find(curve, lives[0]);
    if (ps_all_between(lives, run->count, curve.keys[first.from], curve.keys[first.to])) {
        ps_read_segment(curve, width, first.from, lives, run->count, true, out);
        return;
    }
    if (curve.count > PS_FEW_KEYS) {
        for (size_t i = 0; i < run->count; i++) {
            double values[4];
            ps_curve_read(curve, width, ps_curve_find(curve, lives[i]), values);
            for (size_t part = 0; part < width; part++)
                out[part][i] = values[part];
        }
        return;
    }
    const double *last = curve.values + (curve.count - 1) * width,
                 end = curve.keys[curve.count - 1];
    for (size_t part = 0; part < width; part++) {
        const double before = curve.values[part] + 0, after = last[part] + 0;
        PS_FOR_EACH(i, run->count)
            out[part][i] = lives[i] < end ? before : after;
    }
    for (size_t key = 0; key + 1 < curve.count; key++)
        ps_read_segment(curve, width, key, lives, run->count, false, out);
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
