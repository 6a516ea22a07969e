/* A path under constant forces, in closed form, and its height over a plane.

   Under drag k, the acceleration at the start is pull = acceleration + k (wind - v0), and it decays
   as e^-kt. So v = v0 + pull * t * first, and p = p0 + v0 * t + pull * t^2 * second, with `first`
   and `second` from ps_decay_at(kt). With no drag they are 1 and a half. */
#ifndef PS_PATH_H
#define PS_PATH_H

#include "stage.h"

/* The factors by which the pull has added to the velocity and to the position after a time, and the
   share of the starting velocity that drag has left. */
typedef struct {
    double velocity, position, remaining;
} ps_pull_weights;

/* `has_drag` is a constant in each caller's loop, so the compiler drops the unused branch. With a
   drag of 0, both branches give the same bits. */
PS_INLINE ps_pull_weights ps_weights_at(bool has_drag, double drag, double seconds) {
    ps_decay decay = has_drag ? ps_decay_at(drag * seconds) : (ps_decay){1, 1, 0.5};
    return (ps_pull_weights){seconds * decay.first, seconds * seconds * decay.second,
                             decay.remaining};
}

PS_INLINE ps_forces ps_forces_of(const ps_run *run) {
    return run->plan->stages[PS_INDEX_OF_forces]->forces;
}

PS_INLINE ps_vector ps_pull_on(bool has_drag, ps_forces forces, ps_vector velocity) {
    ps_vector acceleration = ps_vector_of(forces.acceleration),
              by_air = ps_scaled(ps_less(ps_vector_of(forces.wind), velocity), forces.drag);
    return has_drag ? ps_sum(acceleration, by_air) : acceleration;
}

PS_INLINE ps_vector ps_pull_at_rest(bool has_drag, ps_forces forces) {
    return ps_pull_on(has_drag, forces, (ps_vector){0, 0, 0});
}

typedef struct {
    ps_vector position, velocity;
} ps_motion;

PS_INLINE ps_motion ps_motion_after(bool has_drag, ps_forces forces, ps_motion start,
                                    double seconds, ps_pull_weights weights) {
    ps_vector pull = ps_pull_on(has_drag, forces, start.velocity),
              coasted = ps_sum(start.position, ps_scaled(start.velocity, seconds));
    /* The starting velocity is scaled down, because subtracting its drag would leave only rounding
       error. */
    ps_vector slowed = ps_scaled(start.velocity, weights.remaining),
              gained = ps_scaled(ps_pull_at_rest(has_drag, forces), weights.velocity);
    return (ps_motion){ps_sum(coasted, ps_scaled(pull, weights.position)), ps_sum(slowed, gained)};
}

PS_INLINE ps_motion ps_slot_motion(const ps_run *run, size_t slot) {
    return (ps_motion){ps_slot_vector(run->positions, slot), ps_slot_vector(run->velocities, slot)};
}

PS_INLINE void ps_set_slot_motion(const ps_run *run, size_t slot, ps_motion motion) {
    ps_set_slot(run->positions, slot, motion.position);
    ps_set_slot(run->velocities, slot, motion.velocity);
}

/* ---- A path's height over a plane ----

   The speed away from the plane only rises or only falls, so a path turns back at most once. */

PS_INLINE bool ps_is_plane(ps_plane plane) {
    return ps_all_finite(plane.point, 3) && ps_is_direction(plane.normal);
}

PS_INLINE ps_plane ps_read_plane(ps_reader *reader) {
    ps_plane plane;
    ps_read_vector(reader, plane.point);
    ps_read_vector(reader, plane.normal);
    return plane;
}

/* The start of a path, along the plane's normal. */
typedef struct {
    double height, speed, pull;
} ps_flight;

PS_INLINE double ps_height_after(ps_flight flight, double seconds, ps_pull_weights weights) {
    return flight.height + flight.speed * seconds + flight.pull * weights.position;
}

PS_INLINE double ps_speed_after(ps_flight flight, ps_pull_weights weights) {
    return flight.speed + flight.pull * weights.velocity;
}

PS_INLINE ps_flight ps_flight_after(ps_flight flight, double drag, double seconds,
                                    ps_pull_weights weights) {
    return (ps_flight){ps_height_after(flight, seconds, weights), ps_speed_after(flight, weights),
                       flight.pull * (1 - drag * weights.velocity)};
}

#define PS_NEVER 1e300 /* seconds; steps can be added to it without overflow */

/* How long a parabola takes to come down to the plane from a height of 0 or more, or PS_NEVER. Of
   the two forms of that root, each is used where it has no cancellation. */
PS_INLINE double ps_seconds_to_fall(ps_flight flight) {
    double square = flight.speed * flight.speed - 2 * flight.pull * flight.height,
           root = sqrt(PS_MAX(square, 0.0));
    double falling = 2 * flight.height, rising = flight.speed + root;
    double dividend = flight.speed < 0 ? falling : rising,
           divisor = flight.speed < 0 ? root - flight.speed : -flight.pull;
    double seconds = PS_MIN(dividend / PS_MAX(divisor, DBL_MIN), PS_NEVER);
    return PS_MAX(seconds, ((square >= 0) & (divisor > 0)) ? 0 : PS_NEVER);
}

/* Returns the pull along a unit normal, on a particle that has this speed along the normal. */
PS_INLINE double ps_pull_along(ps_vector normal, ps_forces forces, double speed) {
    return ps_dot(normal, ps_vector_of(forces.acceleration)) +
           forces.drag * (ps_dot(normal, ps_vector_of(forces.wind)) - speed);
}

/* A value counts as 0 if it is within this share of the terms that were summed to give it. The
   share is far more than float64 loses, and far less than float32 can show. */
#define PS_ROUNDING 0x1p-36

/* Returns 0 for a value from -`below` to `above`, and any other value unchanged. */
PS_INLINE double ps_zeroed(double value, double below, double above) {
    return ((value >= -below) & (value <= above)) ? 0 : value;
}

/* Writes each launched slot's flight to the three columns of `flights`. A particle that is born on
   the plane, to within rounding, counts as in front, and stays in front if it moves along the
   plane. */
PS_INLINE void ps_find_flights(ps_plane plane, const ps_run *run, ps_vectors flights) {
    const ps_forces forces = ps_forces_of(run);
    const ps_vector point = ps_vector_of(plane.point), normal = ps_unit(ps_vector_of(plane.normal));
    const double acceleration_scale = ps_rough_length(ps_vector_of(forces.acceleration)),
                 wind_scale = ps_rough_length(ps_vector_of(forces.wind));
    PS_FOR_EACH(i, run->count) {
        ps_motion birth = ps_slot_motion(run, i);
        double height = ps_dot(normal, ps_less(birth.position, point)),
               speed = ps_dot(normal, birth.velocity), pull = ps_pull_along(normal, forces, speed);
        double place_scale = ps_rough_length(birth.position) + ps_rough_length(point) +
                             run->inherited_scales[i],
               speed_scale = ps_rough_length(birth.velocity),
               pull_scale = acceleration_scale + forces.drag * (wind_scale + speed_scale);
        const double on_plane = PS_ROUNDING * place_scale,
                     rounding = fabs(height) <= on_plane ? PS_ROUNDING : 0;
        speed = ps_zeroed(speed, rounding * speed_scale, 0);
        pull = ps_zeroed(pull, rounding * pull_scale, 0);
        height = ps_zeroed(height, on_plane, speed < 0 ? on_plane : 0);
        ps_set_slot(flights, i, (ps_vector){height, speed, pull});
    }
}

PS_INLINE ps_flight ps_slot_flight(ps_vectors flights, size_t slot) {
    return (ps_flight){flights.axis[0][slot], flights.axis[1][slot], flights.axis[2][slot]};
}

#endif
