/* Following a trajectory, as effects do. */
#ifndef PS_TRAJECTORY_H
#define PS_TRAJECTORY_H

#include "../base/maths.h"
#include "curve.h"

/* Reads a trajectory. It keeps what it worked out for the last segment, since times mostly rise.
   Start with the trajectory and zeros. */
typedef struct {
    const ps_trajectory *trajectory;
    double epoch_us; /* times are counted from this */
    ps_curve_place place;
    size_t arc_to; /* the segment that the rest describes; none ends at sample 0 */
    double angle, across[4];
} ps_follower;

PS_PRIVATE void ps_follow(ps_follower *follower, double time_us);

/* These read at the time last given to ps_follow. Velocity is in units a second. */
/* The segment is the one being travelled; on the last sample itself, the one that ends there. */
PS_PRIVATE ps_curve_place ps_follower_segment(const ps_follower *follower, double time_us);
PS_PRIVATE void ps_follower_position(const ps_follower *follower, double position[3]);
PS_PRIVATE void ps_follower_velocity(const ps_follower *follower, double time_us,
                                     double velocity[3]);
PS_PRIVATE void ps_follower_rotation(ps_follower *follower, double rotation[4]);
PS_PRIVATE ps_vector ps_follower_spin(ps_follower *follower, double time_us); /* radians a second */

#endif
