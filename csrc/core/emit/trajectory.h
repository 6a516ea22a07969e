/* Following a trajectory, as effects do. */
#ifndef PS_TRAJECTORY_H
#define PS_TRAJECTORY_H

#include "../base/maths.h"
#include "curve.h"

/* A steady turn, from one unit quaternion towards another that is at right angles to it. */
typedef struct {
    double from[4], across[4], radians;
} ps_arc;

/* The rotation at a share of the arc. */
PS_INLINE void ps_rotation_along(ps_arc arc, double along, double rotation[4]) {
    ps_angle angle = ps_angle_of_turns(arc.radians * along / PS_TURN);
    PS_UNROLL
    for (int i = 0; i < 4; i++)
        rotation[i] = arc.from[i] * angle.cosine + arc.across[i] * angle.sine;
}

/* A follower reads a trajectory. Times mostly rise, so it keeps what it worked out for the last
   segment. To start one, set `trajectory` and zero the other fields. */
typedef struct {
    const ps_trajectory *trajectory;
    double epoch_us; /* the time from which the follower's times are counted */
    ps_curve_place place;
    size_t arc_to; /* the sample at which `arc` ends, or 0 if there is no arc yet */
    ps_arc arc;
} ps_follower;

/* Finds the place that ps_follow moves to, by a search of all the samples. */
PS_PRIVATE ps_curve_place ps_seek(const ps_trajectory *trajectory, double epoch_us, double time_us);

/* Moves the follower to a time, which is usually on the same segment or on one soon after. */
PS_INLINE void ps_follow(ps_follower *follower, double time_us) {
    enum { MOST_STEPS = 4 };
    const ps_curve path = follower->trajectory->path;
    const uint8_t *jumps = follower->trajectory->jumps;
    size_t from = follower->place.from;
    const size_t end = PS_MIN(from + MOST_STEPS, path.count - 1);
    while (from < end && path.keys[from + 1] - follower->epoch_us <= time_us)
        from++;
    const double start_us = path.keys[from] - follower->epoch_us;
    if (from == end || !(start_us <= time_us) || (jumps && jumps[from + 1]))
        follower->place = ps_seek(follower->trajectory, follower->epoch_us, time_us);
    else
        follower->place = (ps_curve_place){
            from, from + 1, (time_us - start_us) / (path.keys[from + 1] - path.keys[from])};
}

/* The calls below read at the time that was last given to ps_follow. A velocity is in units a
   second. */
/* ps_follower_segment returns the segment that is being travelled. Exactly on the last sample, that
   is the segment which ends there. */
PS_PRIVATE ps_curve_place ps_follower_segment(const ps_follower *follower, double time_us);
PS_INLINE void ps_follower_position(const ps_follower *follower, double position[3]) {
    ps_curve_read(follower->trajectory->path, 3, follower->place, position);
}
PS_PRIVATE void ps_follower_velocity(const ps_follower *follower, double time_us,
                                     double velocity[3]);
PS_PRIVATE ps_arc ps_follower_arc(ps_follower *follower); /* between two samples */
PS_PRIVATE void ps_follower_rotation(ps_follower *follower, double rotation[4]);
PS_PRIVATE ps_vector ps_follower_spin(ps_follower *follower, double time_us); /* radians a second */

#endif
