/* Whether an effect is one that the kernels can play. Too slow for every frame: it reads the whole
   trajectory. */
#include <math.h>

#include "../base/platform.h"

/* How far the squared length of a rotation may be from 1. A float32 quaternion is well within it.
 */
#define UNIT_TOLERANCE 1e-5

static bool all_finite(const double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!ps_double_is_finite(values[i]))
            return false;
    return true;
}

static bool is_curve(ps_curve curve, size_t width) {
    if (!curve.count || !curve.keys || !curve.values)
        return false;
    for (size_t i = 1; i < curve.count; i++)
        if (curve.keys[i] <= curve.keys[i - 1])
            return false;
    return all_finite(curve.keys, curve.count) && all_finite(curve.values, curve.count * width);
}

const char *ps_trajectory_fault(const ps_trajectory *trajectory) {
    if (!is_curve(trajectory->path, 3))
        return "a trajectory needs one or more finite samples, at times that rise in float64";
    for (size_t i = 0; trajectory->rotations && i < trajectory->path.count; i++) {
        const double *q = trajectory->rotations + 4 * i;
        if (!(fabs(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3] - 1) < UNIT_TOLERANCE))
            return "a trajectory's rotations must be unit quaternions";
    }
    return NULL;
}

const char *ps_effect_fault(const ps_effect *effect) {
    if (!effect->schedule || !effect->schedule->piece_count)
        return "an effect needs a schedule from ps_schedule_init";
    if (effect->least_lifetime_us < 1 || effect->most_lifetime_us < effect->least_lifetime_us)
        return "lifetimes must be positive, with the least first";
    if (!ps_double_is_finite(effect->origin_radius) || effect->origin_radius < 0)
        return "origin_radius must be finite and at least 0";
    if (!ps_double_is_finite(effect->velocity_spread) || effect->velocity_spread < 0)
        return "velocity_spread must be finite and at least 0";
    if (!all_finite(effect->velocity, 3) || !ps_double_is_finite(effect->inherit_velocity))
        return "velocity and inherit_velocity must be finite";
    if (!all_finite(effect->acceleration, 3))
        return "acceleration must be finite";
    if (!is_curve(effect->size, 1))
        return "size needs one or more finite keys, which rise";
    if (!is_curve(effect->color, 4))
        return "color needs one or more finite keys, which rise";
    return ps_trajectory_fault(&effect->origin);
}
