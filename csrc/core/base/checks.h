/* Tests of the numbers in a definition, for the ps_*_fault functions. */
#ifndef PS_CHECKS_H
#define PS_CHECKS_H

#include <math.h>

#include "platform.h"

/* A player checks every path in every frame, so this has no branch and can use vectors. Adding 1 to
   an exponent of all ones carries into the sign's bit. */
PS_INLINE bool ps_all_finite(const double *values, size_t count) {
    const uint64_t one = UINT64_C(1) << 52, exponent = 0x7FF * one;
    uint64_t carries = 0;
    for (size_t i = 0; i < count; i++)
        carries |= (ps_double_bits(values[i]) & exponent) + one;
    return !(carries >> 63);
}

PS_INLINE bool ps_is_size(double value) { return value >= 0 && value <= DBL_MAX; }

PS_INLINE bool ps_is_share(double value) { return value >= 0 && value <= 1; }

PS_INLINE bool ps_is_direction(const double vector[3]) {
    return ps_all_finite(vector, 3) && (vector[0] != 0 || vector[1] != 0 || vector[2] != 0);
}

/* Whether a quaternion has length 1. The tolerance is far more than the error of a float32
   quaternion. */
PS_INLINE bool ps_is_rotation(const double q[4]) {
    return fabs(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3] - 1) < 1e-5;
}

/* Whether there are one or more finite keys, which rise. */
PS_INLINE bool ps_times_rise(const double *keys, size_t count) {
    if (!count || !keys)
        return false;
    for (size_t i = 1; i < count; i++)
        if (!(keys[i] > keys[i - 1]))
            return false;
    return ps_double_is_finite(keys[0]) && ps_double_is_finite(keys[count - 1]);
}

PS_INLINE bool ps_is_curve(ps_curve curve, size_t width) {
    return ps_times_rise(curve.keys, curve.count) && curve.values &&
           ps_all_finite(curve.values, curve.count * width);
}

PS_INLINE double ps_largest_of(const double *values, size_t count) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = PS_MAX(largest, fabs(values[i]));
    return largest;
}

PS_INLINE bool ps_fits_float(double value) { return fabs(value) < 0x1.ffffffp127; }

#endif
