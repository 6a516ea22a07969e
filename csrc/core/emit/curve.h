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

#endif
