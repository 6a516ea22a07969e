/* Where a moving emitter is, and which way it points, between its samples. */
#include "trajectory.h"

#include <math.h>

#include "../base/checks.h"
#include "../base/column.h"

const char *ps_trajectory_fault(const ps_trajectory *trajectory) {
    if (!ps_is_curve(trajectory->path, 3))
        return "a trajectory needs one or more finite samples, at times that rise in float64";
    for (size_t i = 0; trajectory->rotations && i < trajectory->path.count; i++)
        if (!ps_is_rotation(trajectory->rotations + 4 * i))
            return "a trajectory's rotations must be unit quaternions";
    return NULL;
}

static bool is_jump(const ps_trajectory *trajectory, size_t sample) {
    return trajectory->jumps && trajectory->jumps[sample];
}

ps_curve_place ps_seek(const ps_trajectory *trajectory, double epoch_us, double time_us) {
    const ps_curve_place place = ps_curve_find_from(trajectory->path, epoch_us, time_us);
    return is_jump(trajectory, place.to) ? (ps_curve_place){place.from, place.from, 0} : place;
}

ps_curve_place ps_follower_segment(const ps_follower *follower, double time_us) {
    const ps_curve path = follower->trajectory->path;
    ps_curve_place place = follower->place;
    if (place.from && place.from + 1 == path.count &&
        time_us == path.keys[place.from] - follower->epoch_us &&
        !is_jump(follower->trajectory, place.from))
        place.from--;
    return place;
}

void ps_follower_velocity(const ps_follower *follower, double time_us, double velocity[3]) {
    const ps_curve path = follower->trajectory->path;
    size_t from = ps_follower_segment(follower, time_us).from, to = follower->place.to;
    double per_second = from == to ? 0 : 1e6 / (path.keys[to] - path.keys[from]);
    for (size_t i = 0; i < 3; i++)
        velocity[i] = (path.values[3 * to + i] - path.values[3 * from + i]) * per_second;
}

static double dot(const double a[4], const double b[4]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
}

/* The shorter one. */
static ps_arc arc_between(const double a[4], const double b[4]) {
    ps_arc arc;
    const double cosine = dot(a, b);
    for (int i = 0; i < 4; i++) {
        arc.from[i] = a[i];
        arc.across[i] = b[i] - a[i] * cosine;
    }
    double sine = sqrt(dot(arc.across, arc.across));
    double scale = sine == 0 ? 0 : (cosine < 0 ? -1 : 1) / sine;
    for (int i = 0; i < 4; i++)
        arc.across[i] *= scale;
    arc.radians = ps_radians_of((ps_angle){sine, fabs(cosine)});
    return arc;
}

ps_arc ps_follower_arc(ps_follower *follower) {
    const double *from = follower->trajectory->rotations + 4 * follower->place.from;
    if (follower->arc_to != follower->place.to)
        follower->arc = arc_between(from, from + 4);
    follower->arc_to = follower->place.to;
    return follower->arc;
}

void ps_follower_rotation(ps_follower *follower, double rotation[4]) {
    const ps_curve_place place = follower->place;
    if (place.along == 0)
        memcpy(rotation, follower->trajectory->rotations + 4 * place.from, 4 * sizeof *rotation);
    else
        ps_rotation_along(ps_follower_arc(follower), place.along, rotation);
}

/* Twice the rotation's rate of change times its inverse, which is the same all along an arc. */
ps_vector ps_follower_spin(ps_follower *follower, double time_us) {
    ps_curve_place place = ps_follower_segment(follower, time_us);
    if (place.from == place.to)
        return (ps_vector){0, 0, 0};
    const double *q = follower->trajectory->rotations + 4 * place.from,
                 *times = follower->trajectory->path.keys;
    if (follower->arc_to != place.to)
        follower->arc = arc_between(q, q + 4);
    follower->arc_to = place.to;
    ps_vector own = ps_vector_of(q), across = ps_vector_of(follower->arc.across);
    ps_vector axis =
        ps_sum(ps_less(ps_scaled(across, q[3]), ps_scaled(own, follower->arc.across[3])),
               ps_cross(own, across));
    return ps_scaled(axis, 2e6 * follower->arc.radians / (times[place.to] - times[place.from]));
}

void ps_trajectory_read(const ps_trajectory *trajectory, ps_column times_us, size_t count,
                        double *positions, double *rotations) {
    PS_ASSERT(trajectory->path.count && ps_is_column(times_us, count));
    PS_ASSERT(!rotations || trajectory->rotations);
    ps_follower follower = {.trajectory = trajectory};
    for (size_t row = 0; row < count; row += PS_BLOCK) {
        double times[PS_BLOCK];
        size_t size = ps_block_size(row, count);
        ps_load_f64(times_us, row, size, times);
        for (size_t i = 0; i < size; i++) {
            ps_follow(&follower, times[i]);
            if (positions)
                ps_follower_position(&follower, positions + 3 * (row + i));
            if (rotations)
                ps_follower_rotation(&follower, rotations + 4 * (row + i));
        }
    }
}
