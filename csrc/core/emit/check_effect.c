/* Whether an effect is one that the kernels can play. Too slow for every frame: it reads the whole
   trajectory. */
#include <math.h>

#include "schedule.h"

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

static const char *base_fault(const ps_effect *effect) {
    if (!effect->schedule || !effect->schedule->pieces || !effect->schedule->piece_count)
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
    return NULL;
}

static bool is_size(double value) { return value >= 0 && value <= DBL_MAX; }

static bool is_range(ps_range range) {
    return range.least <= range.most && ps_double_is_finite(range.most - range.least);
}

static const char *shape_fault(const ps_shape *shape) {
    const ps_mesh *mesh = &shape->mesh;
    if (shape->kind < PS_POINT || shape->kind > PS_MESH)
        return "shape has an unknown kind";
    if (shape->kind != PS_MESH)
        return is_size(shape->size[0]) && is_size(shape->size[1]) && is_size(shape->size[2])
                   ? NULL
                   : "the size of shape must be finite and at least 0";
    if (!mesh->vertices || !mesh->triangles || !mesh->areas)
        return "the mesh of shape needs its vertices, triangles and areas";
    if (!mesh->triangle_count || !(mesh->areas[mesh->triangle_count - 1] > 0))
        return "the mesh of shape has no area";
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++)
        if (mesh->triangles[i] >= mesh->vertex_count)
            return "the mesh of shape has an index out of range";
    for (size_t i = 0; i < mesh->triangle_count; i++)
        if (!is_size(mesh->areas[i] - (i ? mesh->areas[i - 1] : 0)))
            return "the areas of a mesh must be a finite running total";
    return all_finite(mesh->vertices, 3 * mesh->vertex_count)
               ? NULL
               : "the vertices of shape must be finite";
}

static const char *motion_fault(const ps_full_effect *effect) {
    const ps_turbulence turbulence = effect->turbulence;
    if (!all_finite(effect->direction, 3) || !(effect->cone_deg >= 0 && effect->cone_deg <= 180))
        return "direction must be finite, and cone_deg from 0 to 180";
    if (!is_range(effect->speed) || !is_range(effect->size_scale) ||
        !is_range(effect->rotation_deg) || !is_range(effect->spin_deg))
        return "speed, size_scale, rotation_deg and spin_deg must be finite, with the least first";
    if (!is_size(effect->drag) || !all_finite(effect->wind, 3))
        return "drag must be finite and at least 0, and wind finite";
    if (!is_size(turbulence.amplitude) || turbulence.period_us < 0 || turbulence.ramp_us < 0 ||
        (turbulence.amplitude != 0 &&
         !(turbulence.amplitude <= FLT_MAX && turbulence.wavelength >= FLT_MIN)))
        return "turbulence needs a wavelength above 0, and nothing below 0 or past float32";
    if (!all_finite(effect->kill_plane.point, 3) || !all_finite(effect->kill_plane.normal, 3))
        return "kill_plane must be finite";
    if (effect->is_local && (effect->parent || effect->base.inherit_velocity != 0))
        return "in local space there is no parent and no inherit_velocity: the origin carries all";
    return NULL;
}

static double largest_of(const double *values, size_t count) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = PS_MAX(largest, fabs(values[i]));
    return largest;
}

static double largest_in(ps_range range) { return PS_MAX(fabs(range.least), fabs(range.most)); }

/* Settings that are each in range may still give a column that is not. */
static const char *appearance_fault(const ps_full_effect *effect) {
    const ps_effect *base = &effect->base;
    double scale = effect->scales_size ? largest_in(effect->size_scale) : 1;
    if (!ps_float_is_finite((float)(largest_of(base->size.values, base->size.count) * scale)))
        return "size times size_scale does not fit float32";
    if (!ps_float_is_finite((float)largest_of(base->color.values, 4 * base->color.count)))
        return "color does not fit float32";
    double turn = largest_in(effect->spin_deg) * ((double)base->most_lifetime_us / 1e6);
    if (!ps_double_is_finite(largest_in(effect->rotation_deg) + turn))
        return "spin_deg over the lifetime, with rotation_deg, does not fit float64";
    return NULL;
}

const char *ps_full_effect_fault(const ps_full_effect *effect) {
    for (int generation = 0; generation < PS_MAX_GENERATIONS;
         generation++, effect = effect->parent) {
        const char *fault = base_fault(&effect->base);
        if (fault || (fault = shape_fault(&effect->shape)) || (fault = motion_fault(effect)) ||
            (fault = appearance_fault(effect)))
            return fault;
        if (!effect->parent)
            return ps_trajectory_fault(&effect->base.origin);
        if (effect->trigger != PS_ALONG_LIFE && effect->trigger != PS_AT_DEATH)
            return "trigger is unknown";
        if (effect->trigger == PS_AT_DEATH &&
            ps_schedule_end_us(effect->base.schedule) == INT64_MAX)
            return "with a death trigger the schedule must end: give bursts, or a rate that falls "
                   "to 0";
    }
    return "with its parent and theirs, an effect has at most 8 generations";
}

const char *ps_effect_fault(const ps_effect *effect) {
    return ps_full_effect_fault(&(ps_full_effect){.base = *effect});
}
