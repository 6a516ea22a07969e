/* Bounces on a plane. This takes each particle to its latest impact, and leaves the rest of its age
   to the forces. One that has landed, at its last impact, slides for that time instead. */
#include "path.h"

enum { MOST_STEPS = 32 };
#define NEVER 1e300          /* seconds; steps can be added to it without overflow */
#define FRICTION_SECONDS 0.1 /* of sliding, in which friction takes as much as at one impact */
#define NEGLIGIBLE \
    0x1p-20 /* a step's share of the time; the error after it is its square or less */

static void read_bounce(ps_reader *reader, ps_stage *stage) {
    stage->bounce.plane = ps_read_plane(reader);
    stage->bounce.restitution = ps_read_real(reader);
    stage->bounce.friction = ps_read_real(reader);
    int64_t most = ps_read_integer(reader);
    stage->bounce.most = (int)PS_MIN(PS_MAX(most, 0), PS_MOST_IMPACTS + 1);
}

static const char *bounce_fault(const ps_stage *stage, const ps_effect_def *effect) {
    const ps_bounce bounce = stage->bounce;
    if (!ps_is_plane(bounce.plane))
        return "the plane of bounce must be finite, with a normal that is not zero";
    if (!ps_is_share(bounce.restitution) || !ps_is_share(bounce.friction))
        return "the restitution and the friction of bounce must be from 0 to 1";
    if (bounce.most < 1 || bounce.most > PS_MOST_IMPACTS)
        return "the most impacts of bounce must be from 1 to 32";
    if (ps_find_stage(effect, PS_STAGE_KILL_PLANE))
        return "bounce does not go with a kill_plane";
    if (ps_find_stage(effect, PS_STAGE_ORBIT) || ps_find_stage(effect, PS_STAGE_TURBULENCE))
        return "bounce does not go with an orbit or turbulence, which would move a particle behind "
               "its plane";
    return NULL;
}

/* How long a parabola takes to come down to the plane from a height of 0 or more, or NEVER. Of the
   two forms of that root, each is used where it has no cancellation. */
PS_INLINE double seconds_to_fall(ps_flight flight) {
    double square = flight.speed * flight.speed - 2 * flight.pull * flight.height,
           root = sqrt(PS_MAX(square, 0.0));
    double falling = 2 * flight.height, rising = flight.speed + root;
    double dividend = flight.speed < 0 ? falling : rising,
           divisor = flight.speed < 0 ? root - flight.speed : -flight.pull;
    double seconds = PS_MIN(dividend / PS_MAX(divisor, DBL_MIN), NEVER);
    return PS_MAX(seconds, ((square >= 0) & (divisor > 0)) ? 0 : NEVER);
}

PS_INLINE bool any_is_positive(const double *values, size_t count) {
    uint64_t any = 0;
    PS_FOR_EACH(i, count)
        any |= values[i] > 0;
    return any;
}

/* A time at which a flight from behind the plane is in front, if it rises and is pulled back; or
   else NEVER. Each step goes to the top of a parabola that is below the path, as in
   find_impact_times, and so does not pass the top of the path. */
static double seconds_to_emerge(ps_flight flight, double drag, double most_seconds) {
    double seconds = 0;
    ps_flight onward = flight;
    for (int step = 0; step < MOST_STEPS && onward.speed > 0 && onward.pull < 0; step++) {
        const double further = onward.speed / -onward.pull;
        if (further <= NEGLIGIBLE * seconds || seconds + further > most_seconds)
            break;
        seconds += further;
        onward = ps_flight_after(flight, drag, seconds, ps_weights_at(true, drag, seconds));
        if (onward.height >= 0)
            return seconds;
    }
    return NEVER;
}

/* Takes each slot that is born behind the plane, and can come back to it, to the front. */
PS_INLINE void emerge(const ps_run *run, const ps_workspace *work, ps_vectors flights) {
    const ps_forces forces = ps_forces_of(run);
    uint64_t any_is_behind = 0;
    PS_FOR_EACH(i, run->count)
        any_is_behind |= ps_slot_flight(flights, i).height < 0;
    for (size_t i = 0; any_is_behind && i < run->count; i++) {
        const ps_flight flight = ps_slot_flight(flights, i);
        const double seconds = flight.height < 0
                                   ? seconds_to_emerge(flight, forces.drag, work->seconds_left[i])
                                   : NEVER;
        if (seconds == NEVER)
            continue;
        const ps_pull_weights weights = ps_weights_at(true, forces.drag, seconds);
        const ps_flight onward = ps_flight_after(flight, forces.drag, seconds, weights);
        ps_set_slot(flights, i, (ps_vector){onward.height, onward.speed, onward.pull});
        ps_set_slot_motion(run, i,
                           ps_motion_after(true, forces, ps_slot_motion(run, i), seconds, weights));
        work->seconds_left[i] -= seconds;
        work->seconds_in_flight[i] = seconds;
    }
}

/* Writes when each flight reaches the plane. One with a height below 0 never does, and one that
   does not within its time left gets some later time.

   With drag, each step goes to the root of a parabola that has the path's height and speed, and
   its pull if that is downward. The pull only decays, so the parabola is below the path, and the
   steps come up to the impact without passing it. A flight takes no more steps once they are
   negligible, so its time does not depend on the others in the run. */
PS_INLINE void find_impact_times(bool has_drag, const ps_run *run, const ps_workspace *work,
                                 ps_vectors flights, double *impacts) {
    const double drag = ps_forces_of(run).drag;
    double *goes_on = work->spare[4]; /* 1 or 0, as a factor of the next step */
    double *to_velocity = work->spare[5], *to_position = work->spare[6];
    PS_FOR_EACH(i, run->count) {
        ps_flight flight = ps_slot_flight(flights, i);
        flight.pull = has_drag ? PS_MIN(flight.pull, 0.0) : flight.pull;
        impacts[i] = seconds_to_fall(flight);
    }
    PS_FOR_EACH(i, run->count)
        impacts[i] += ps_slot_flight(flights, i).height < 0 ? NEVER : 0;
    if (!has_drag)
        return;
    PS_FOR_EACH(i, run->count)
        goes_on[i] = ((impacts[i] > 0) & (impacts[i] <= work->seconds_left[i])) ? 1 : 0;
    for (int step = 1; step < MOST_STEPS && any_is_positive(goes_on, run->count); step++) {
        /* Two short loops overlap their turns better than one long one. */
        PS_FOR_EACH(i, run->count) {
            ps_pull_weights weights =
                ps_weights_at(true, drag, PS_MIN(impacts[i], work->seconds_left[i]));
            to_velocity[i] = weights.velocity;
            to_position[i] = weights.position;
        }
        PS_FOR_EACH(i, run->count) {
            const ps_pull_weights weights = {.velocity = to_velocity[i],
                                             .position = to_position[i]};
            const double so_far = impacts[i], left = work->seconds_left[i];
            ps_flight onward =
                ps_flight_after(ps_slot_flight(flights, i), drag, PS_MIN(so_far, left), weights);
            onward.height = PS_MAX(onward.height, 0.0);
            onward.pull = PS_MIN(onward.pull, 0.0);
            double further = seconds_to_fall(onward) * goes_on[i];
            impacts[i] = so_far + further;
            goes_on[i] = ((further > NEGLIGIBLE * so_far) & (so_far + further <= left)) ? 1 : 0;
        }
    }
}

/* Takes each slot that has an impact within its time left to just after the impact, and marks those
   that land in `has_landed`. Returns whether any had an impact. */
PS_INLINE bool rebound(bool has_drag, const ps_bounce *bounce, bool is_last, const ps_run *run,
                       const ps_workspace *work, ps_vectors flights, const double *impacts,
                       uint64_t *has_landed) {
    const ps_forces forces = ps_forces_of(run);
    const ps_vector point = ps_vector_of(bounce->plane.point),
                    normal = ps_unit(ps_vector_of(bounce->plane.normal));
    const double pull_scale = ps_rough_length(ps_vector_of(forces.acceleration)) +
                              forces.drag * ps_rough_length(ps_vector_of(forces.wind));
    const bool is_pulled_away = ps_pull_along(normal, forces, 0) > PS_ROUNDING * pull_scale;
    /* A rebound of no more than this is a landing. */
    const double least_rebound = is_last ? NEVER : is_pulled_away ? -1 : 0;
    uint64_t has_impacts = 0;
    PS_FOR_EACH(i, run->count)
        has_impacts |= impacts[i] <= work->seconds_left[i];
    if (!has_impacts)
        return false;
    PS_FOR_EACH(i, run->count) {
        const bool hits = impacts[i] <= work->seconds_left[i];
        const double impact = impacts[i], seconds = hits ? impact : 0;
        ps_motion motion = ps_motion_after(has_drag, forces, ps_slot_motion(run, i), seconds,
                                           ps_weights_at(has_drag, forces.drag, seconds));
        double height = ps_dot(normal, ps_less(motion.position, point)),
               speed = ps_dot(normal, motion.velocity),
               away = bounce->restitution * PS_MAX(-speed, 0.0);
        const bool lands = hits & (away <= least_rebound), flies = hits & !lands;

        /* A slot with no impact is moved by no time, and gets factors that change nothing. */
        ps_vector across = ps_less(motion.velocity, ps_scaled(normal, hits ? speed : 0));
        ps_vector velocity = ps_sum(ps_scaled(across, hits ? 1 - bounce->friction : 1),
                                    ps_scaled(normal, flies ? away : 0));
        ps_set_slot(run->positions, i,
                    ps_less(motion.position, ps_scaled(normal, hits ? height : 0)));
        /* Never -0, or a later impact of another slot would change its sign. */
        ps_set_slot(run->velocities, i, ps_sum(velocity, (ps_vector){0, 0, 0}));
        work->seconds_left[i] -= seconds;
        work->seconds_in_flight[i] += seconds;
        has_landed[i] |= lands;
        double pull = ps_zeroed(ps_pull_along(normal, forces, away), PS_ROUNDING * pull_scale, 0);
        ps_set_slot(flights, i, (ps_vector){flies ? 0 : -1, away, pull});
    }
    return true;
}

/* The forces along the plane. Friction is one more drag, towards a wind of 0. */
PS_INLINE ps_forces sliding_forces(const ps_bounce *bounce, ps_forces forces) {
    if (bounce->friction == 1)
        return (ps_forces){.drag = 0}; /* the impact has taken all the speed, too */
    const ps_vector pull =
        ps_across(ps_unit(ps_vector_of(bounce->plane.normal)), ps_pull_at_rest(true, forces));
    return (ps_forces){.acceleration = {pull.x, pull.y, pull.z},
                       .drag = forces.drag + ps_decay_to(1 - bounce->friction) / FRICTION_SECONDS};
}

/* Takes each slot that has landed through all of its time left. */
PS_INLINE void slide(const ps_bounce *bounce, const ps_run *run, const ps_workspace *work,
                     const uint64_t *has_landed) {
    uint64_t any_has_landed = 0;
    PS_FOR_EACH(i, run->count) {
        any_has_landed |= has_landed[i];
        work->seconds_in_flight[i] += has_landed[i] ? 0 : NEVER;
    }
    if (!any_has_landed)
        return;
    const ps_forces forces = sliding_forces(bounce, ps_forces_of(run));
    PS_FOR_EACH(i, run->count) {
        /* A slot in flight is moved by no time. */
        const double left = work->seconds_left[i], seconds = has_landed[i] ? left : 0;
        ps_set_slot_motion(run, i,
                           ps_motion_after(true, forces, ps_slot_motion(run, i), seconds,
                                           ps_weights_at(true, forces.drag, seconds)));
        work->seconds_left[i] = left - seconds;
    }
}

static void record_impacts(const ps_run *run, int index, const double *impacts) {
    const ps_workspace *work = run->work;
    for (size_t i = 0; i < run->count; i++)
        run->impacts_us[i * PS_MOST_IMPACTS + (size_t)index] =
            impacts[i] <= work->seconds_left[i] ? (work->seconds_in_flight[i] + impacts[i]) * 1e6
                                                : DBL_MAX;
}

PS_INLINE void bounce_under(bool has_drag, const ps_bounce *bounce, const ps_run *run,
                            const ps_workspace *work) {
    /* A slot that has no more impacts to come is given a height below 0, as if it were behind. */
    const ps_vectors flights = ps_spare_vectors(work, 0);
    double *impacts = work->spare[3];
    uint64_t *has_landed = work->spare_words[0];
    memset(has_landed, 0, run->count * sizeof *has_landed);
    ps_fill(work->seconds_in_flight, run->count, 0);
    ps_find_flights(bounce->plane, run, flights);
    emerge(run, work, flights);
    for (int impact = 1; impact <= bounce->most; impact++) {
        find_impact_times(has_drag, run, work, flights, impacts);
        if (run->impacts_us)
            record_impacts(run, impact - 1, impacts);
        if (!rebound(has_drag, bounce, impact == bounce->most, run, work, flights, impacts,
                     has_landed))
            break;
    }
    slide(bounce, run, work, has_landed);
}

PS_INLINE void bounce_on_plane(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    if (ps_forces_of(run).drag != 0)
        bounce_under(true, &stage->bounce, run, work);
    else
        bounce_under(false, &stage->bounce, run, work);
}
PS_KERNEL(bounce_on_plane)

const ps_stage_class *ps_bounce_class(void) {
    static const ps_stage_class stage_class = {
        .name = "bounce",
        .defaults = {.kind = PS_STAGE_BOUNCE,
                     .bounce = {.plane.normal = {0, 1, 0}, .restitution = 0.5, .most = 8}},
        .read = read_bounce,
        .fault = bounce_fault,
        .kernels = PS_KERNELS_OF(bounce_on_plane),
    };
    return &stage_class;
}
