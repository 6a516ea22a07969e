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

PS_PRIVATE void ps_follow(ps_follower *follower, double time_us);

/* The calls below read at the time that was last given to ps_follow. A velocity is in units a
   second. */
/* ps_follower_segment returns the segment that is being travelled. Exactly on the last sample, that
   is the segment which ends there. */
PS_PRIVATE ps_curve_place ps_follower_segment(const ps_follower *follower, double time_us);
PS_PRIVATE void ps_follower_position(const ps_follower *follower, double position[3]);
PS_PRIVATE void ps_follower_velocity(const ps_follower *follower, double time_us,
                                     double velocity[3]);
PS_PRIVATE ps_arc ps_follower_arc(ps_follower *follower); /* between two samples */
PS_PRIVATE void ps_follower_rotation(ps_follower *follower, double rotation[4]);
PS_PRIVATE ps_vector ps_follower_spin(ps_follower *follower, double time_us); /* radians a second */

#endif
