/* Piecewise linear curves. */
#ifndef PS_CURVE_H
#define PS_CURVE_H

#include "../base/platform.h"

/* A place on a curve is the share `along` (0 to 1) of the way from key `from` to key `to`. Beyond
   an end of the curve, both keys are the key at that end. */
typedef struct {
    size_t from, to;
    double along;
} ps_curve_place;

/* Finds the place of origin + x on the curve, without rounding that sum. */
PS_INLINE ps_curve_place ps_curve_find_from(ps_curve curve, double origin, double x) {
    size_t from = 0;
    for (size_t left = curve.count; left > 1; left -= left / 2)
        from += curve.keys[from + left / 2] - origin <= x ? left / 2 : 0;
    if (from + 1 == curve.count || x < curve.keys[0] - origin)
        return (ps_curve_place){from, from, 0};
    double past = x - (curve.keys[from] - origin);
    return (ps_curve_place){from, from + 1, past / (curve.keys[from + 1] - curve.keys[from])};
}

PS_INLINE ps_curve_place ps_curve_find(ps_curve curve, double x) {
    return ps_curve_find_from(curve, 0, x);
}

/* Writes the curve's values at a place to out[width]. */
PS_INLINE void ps_curve_read(ps_curve curve, size_t width, ps_curve_place place, double *out) {
    const double *from = curve.values + place.from * width, *to = curve.values + place.to * width;
    for (size_t i = 0; i < width; i++)
        out[i] = from[i] + (to[i] - from[i]) * place.along;
}

/* Whether each value is at least `from`, and below `to`. */
PS_INLINE bool ps_all_between(const double *values, size_t count, double from, double to) {
    uint64_t inside = 1;
    PS_FOR_EACH(i, count)
        inside &= (from <= values[i]) & (values[i] < to);
    return inside;
}

enum { PS_FEW_KEYS = 8 }; /* up to here, a pass for each segment beats a search for each value */

/* Reads the curve's segment that starts at `key`, for the values that are on that segment.
   `is_for_all` is a constant, which says that every value is on the segment. */
PS_INLINE void ps_read_segment(ps_curve curve, const size_t width, size_t key, const double *xs,
                               size_t count, const bool is_for_all, double *const *out) {
    const double from = curve.keys[key], to = curve.keys[key + 1];
    double start[4], change[4];
    for (size_t part = 0; part < width; part++) {
        start[part] = curve.values[key * width + part];
        change[part] = curve.values[(key + 1) * width + part] - start[part];
    }
    PS_FOR_EACH(i, count) {
        double along = (xs[i] - from) / (to - from);
        bool inside = is_for_all | ((from <= xs[i]) & (xs[i] < to));
        PS_UNROLL
        for (size_t part = 0; part < width; part++) {
            double value = start[part] + change[part] * along, other = out[part][i];
            out[part][i] = inside ? value : other;
        }
    }
}

/* Reads a curve of two or more keys at each of xs[count], into the columns out[width]. */
PS_INLINE void ps_read_curve_at(ps_curve curve, const size_t width, const double *xs, size_t count,
                                double *const *out) {
    const ps_curve_place first = ps_curve_find(curve, xs[0]);
    if (ps_all_between(xs, count, curve.keys[first.from], curve.keys[first.to])) {
        ps_read_segment(curve, width, first.from, xs, count, true, out);
        return;
    }
    if (curve.count > PS_FEW_KEYS) {
        for (size_t i = 0; i < count; i++) {
            double values[4];
            ps_curve_read(curve, width, ps_curve_find(curve, xs[i]), values);
            for (size_t part = 0; part < width; part++)
                out[part][i] = values[part];
        }
        return;
    }
    const double *last = curve.values + (curve.count - 1) * width,
                 end = curve.keys[curve.count - 1];
    for (size_t part = 0; part < width; part++) {
        const double before = curve.values[part] + 0, after = last[part] + 0;
        PS_FOR_EACH(i, count)
            out[part][i] = xs[i] < end ? before : after;
    }
    for (size_t key = 0; key + 1 < curve.count; key++)
        ps_read_segment(curve, width, key, xs, count, false, out);
}

#endif
