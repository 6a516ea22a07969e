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

/* Reads a trajectory. It keeps what it worked out for the last segment, since times mostly rise.
   Start with the trajectory and zeros. */
typedef struct {
    const ps_trajectory *trajectory;
    double epoch_us; /* times are counted from this */
    ps_curve_place place;
    size_t arc_to; /* the segment that the rest describes; none ends at sample 0 */
    ps_arc arc;
} ps_follower;

PS_PRIVATE void ps_follow(ps_follower *follower, double time_us);

/* These read at the time last given to ps_follow. Velocity is in units a second. */
/* The segment is the one being travelled; on the last sample itself, the one that ends there. */
PS_PRIVATE ps_curve_place ps_follower_segment(const ps_follower *follower, double time_us);
PS_PRIVATE void ps_follower_position(const ps_follower *follower, double position[3]);
PS_PRIVATE void ps_follower_velocity(const ps_follower *follower, double time_us,
                                     double velocity[3]);
PS_PRIVATE ps_arc ps_follower_arc(ps_follower *follower); /* between two samples */
PS_PRIVATE void ps_follower_rotation(ps_follower *follower, double rotation[4]);
PS_PRIVATE ps_vector ps_follower_spin(ps_follower *follower, double time_us); /* radians a second */

#endif
