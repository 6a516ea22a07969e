/* The few functions that would otherwise come from libm, whose last bits differ between systems.
   Each function has no branch, and is accurate to about 1e-9, which is far finer than the float32
   results that it feeds. */
#ifndef PS_MATHS_H
#define PS_MATHS_H

#include <math.h>

#include "platform.h"

#define PS_TURN 6.283185307179586 /* radians */
#define PS_ROUNDER 0x1.8p52       /* adding it rounds to a whole number, left in the low bits */

typedef struct {
    double sine, cosine;
} ps_angle;

/* A quarter of an angle, without its whole turns. */
PS_INLINE double ps_quarter_radians(double turns) {
    return (turns - (turns + PS_ROUNDER - PS_ROUNDER)) * (PS_TURN / 4);
}

/* By Taylor's series, for at most an eighth of a turn. */
PS_INLINE ps_angle ps_small_angle(double x) {
    const double xx = x * x;
    double s =
        x + x * xx * (-1 / 6.0 + xx * (1 / 120.0 + xx * (-1 / 5040.0 + xx * (1 / 362880.0))));
    double c =
        1 + xx * (-0.5 +
                  xx * (1 / 24.0 + xx * (-1 / 720.0 + xx * (1 / 40320.0 - xx * (1 / 3628800.0)))));
    return (ps_angle){s, c};
}

PS_INLINE ps_angle ps_doubled(ps_angle angle) {
    return (ps_angle){2 * angle.sine * angle.cosine, 1 - 2 * angle.sine * angle.sine};
}

/* Returns the sine and cosine of an angle in turns. */
PS_INLINE ps_angle ps_angle_of_turns(double turns) {
    return ps_doubled(ps_doubled(ps_small_angle(ps_quarter_radians(turns))));
}

/* The same for a column, which `sines` may be. The steps are one long chain, and the CPU overlaps
   the turns of short loops better than those of a long one. */
PS_INLINE void ps_angles_of_turns(const double *turns, size_t count, double *sines,
                                  double *cosines) {
    PS_FOR_EACH(i, count)
        sines[i] = ps_quarter_radians(turns[i]);
    PS_FOR_EACH(i, count) {
        const ps_angle quarter = ps_small_angle(sines[i]);
        sines[i] = quarter.sine;
        cosines[i] = quarter.cosine;
    }
    PS_FOR_EACH(i, count) {
        const ps_angle angle = ps_doubled(ps_doubled((ps_angle){sines[i], cosines[i]}));
        sines[i] = angle.sine;
        cosines[i] = angle.cosine;
    }
}

/* Returns the radians of an angle in the first quadrant. Each step adds the sine of the remaining
   error. */
PS_INLINE double ps_radians_of(ps_angle angle) {
    double radians = 0;
    for (int step = 0; step < 4; step++) {
        ps_angle guess = ps_angle_of_turns(radians / PS_TURN);
        radians += angle.sine * guess.cosine - angle.cosine * guess.sine;
    }
    return radians;
}

#define PS_LN2 0.6931471805599453

/* Three functions of x, for x of 0 or more:

       remaining = e^-x
       first     = (1 - e^-x) / x,        which is 1 at x = 0
       second    = (x - 1 + e^-x) / x^2,  which is 1/2 at x = 0

   `remaining` stops falling at e^-80, so that a velocity keeps its direction in float32. */
typedef struct {
    double remaining, first, second;
} ps_decay;

PS_INLINE ps_decay ps_decay_at(double x) {
    const double ln2 = PS_LN2, negligible = 80;
    double capped = PS_MIN(x, negligible), halvings = capped * (1 / ln2) + PS_ROUNDER;
    double r = capped - (halvings - PS_ROUNDER) * ln2;
    /* The series for `second` has no cancellation, so e^-x is computed from that series. */
    double series =
        0.5 +
        r * (-1 / 6.0 +
             r * (1 / 24.0 +
                  r * (-1 / 120.0 +
                       r * (1 / 720.0 +
                            r * (-1 / 5040.0 +
                                 r * (1 / 40320.0 + r * (-1 / 362880.0 + r * (1 / 3628800.0))))))));
    double scale = ps_double_of_bits(ps_double_bits(1) - (ps_double_bits(halvings) << 52));
    bool is_small = halvings == PS_ROUNDER;
    double inverse = 1 / PS_MAX(x, ln2 / 4), remaining = scale * (1 - r + r * r * series),
           first = (1 - remaining) * inverse;
    return (ps_decay){remaining, is_small ? 1 - r * series : first,
                      is_small ? series : (1 - first) * inverse};
}

/* Returns the x for which e^-x equals `share`. The share is above 0 and at most 1. */
PS_INLINE double ps_decay_to(double share) {
    double halvings = 0, sum = 0;
    for (; share < 0.5; share *= 2)
        halvings++;
    /* The series of 2 atanh(z), where z is at most a third. */
    const double z = (1 - share) / (1 + share);
    for (int power = 21; power > 0; power -= 2)
        sum = sum * z * z + 2.0 / power;
    return halvings * PS_LN2 + sum * z;
}

/* Returns the cube root of x, for x from 0 to 1. Dividing a float's bits by three gives a guess
   within 4%, and each step of Halley's method cubes the error. */
PS_INLINE double ps_cube_root(double x) {
    x = PS_MAX(x, 0x1p-60);
    float guess = ps_float_of_bits(ps_float_bits((float)x) / 3 + 0x2A5137A0);
    double root = guess, cube = root * root * root;
    root *= (cube + 2 * x) / (2 * cube + x);
    cube = root * root * root;
    return root * (cube + 2 * x) / (2 * cube + x);
}

typedef struct {
    double x, y, z;
} ps_vector;

PS_INLINE ps_vector ps_vector_of(const double v[3]) { return (ps_vector){v[0], v[1], v[2]}; }
PS_INLINE double ps_dot(ps_vector a, ps_vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
PS_INLINE ps_vector ps_scaled(ps_vector a, double s) {
    return (ps_vector){a.x * s, a.y * s, a.z * s};
}
PS_INLINE ps_vector ps_sum(ps_vector a, ps_vector b) {
    return (ps_vector){a.x + b.x, a.y + b.y, a.z + b.z};
}
PS_INLINE ps_vector ps_less(ps_vector a, ps_vector b) {
    return (ps_vector){a.x - b.x, a.y - b.y, a.z - b.z};
}

PS_INLINE ps_vector ps_either(bool is_first, ps_vector first, ps_vector second) {
    return (ps_vector){is_first ? first.x : second.x, is_first ? first.y : second.y,
                       is_first ? first.z : second.z};
}

/* The part of a vector that is at right angles to a unit axis. */
PS_INLINE ps_vector ps_across(ps_vector axis, ps_vector a) {
    return ps_less(a, ps_scaled(axis, ps_dot(axis, a)));
}

/* Returns the length to within a factor of two, with no square root. */
PS_INLINE double ps_rough_length(ps_vector a) { return fabs(a.x) + fabs(a.y) + fabs(a.z); }

PS_INLINE ps_vector ps_cross(ps_vector a, ps_vector b) {
    return (ps_vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/* Returns a nonzero vector at length 1. The vector is scaled first, so that its square stays in
   range. */
PS_INLINE ps_vector ps_unit(ps_vector a) {
    double largest = PS_MAX(fabs(a.x), PS_MAX(fabs(a.y), fabs(a.z)));
    a = (ps_vector){a.x / largest, a.y / largest, a.z / largest};
    return ps_scaled(a, 1 / sqrt(ps_dot(a, a)));
}

/* Returns the point (x, y, z) of a frame whose z axis is the unit vector `axis`. The point is
   mirrored in the plane that takes the farther pole to `axis`. Using the farther pole keeps the
   divisor away from zero. */
PS_INLINE ps_vector ps_around(ps_vector axis, double x, double y, double z) {
    double pole = axis.z < 0 ? -1 : 1, along = (axis.x * x + axis.y * y) / (1 + fabs(axis.z));
    return (ps_vector){x + axis.x * (z - along), y + axis.y * (z - along),
                       axis.z * z - (axis.z + pole) * along};
}

/* Returns a point on the cap of a unit sphere around `axis`. If `down` (0 to 1) and `angle` are
   evenly spread, so are the points, because slices of equal height have equal area. */
PS_INLINE ps_vector ps_on_cap(ps_vector axis, double height, double down, ps_angle angle) {
    double drop = height * down, radius = sqrt(drop * (2 - drop));
    return ps_around(axis, radius * angle.cosine, radius * angle.sine, 1 - drop);
}

/* Rotates a vector by a unit quaternion x, y, z, w. */
PS_INLINE ps_vector ps_rotated(const double q[4], ps_vector v) {
    ps_vector twice = ps_scaled(ps_cross(ps_vector_of(q), v), 2);
    return ps_sum(v, ps_sum(ps_scaled(twice, q[3]), ps_cross(ps_vector_of(q), twice)));
}

typedef struct {
    double parts[4]; /* x, y, z, w */
} ps_quaternion;

/* The rotation by `inner`, and then by `outer`. */
PS_INLINE ps_quaternion ps_combined(const double outer[4], const double inner[4]) {
    const ps_vector a = ps_vector_of(outer), b = ps_vector_of(inner),
                    axis = ps_sum(ps_sum(ps_scaled(b, outer[3]), ps_scaled(a, inner[3])),
                                  ps_cross(a, b));
    return (ps_quaternion){{axis.x, axis.y, axis.z, outer[3] * inner[3] - ps_dot(a, b)}};
}

#endif
