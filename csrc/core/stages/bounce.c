/* Bounces on a plane. This takes each particle to its latest impact, and leaves the rest of its age
   to the forces. One that has landed, at its last impact, slides for that time instead. */
#include "../base/compress.h"
#include "path.h"

enum { MOST_STEPS = 32 };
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

PS_INLINE bool any_is_positive(const double *values, size_t count) {
    uint64_t any = 0;
    PS_FOR_EACH(i, count)
        any |= values[i] > 0;
    return any;
}

/* A time at which a flight from behind the plane is in front, if it rises and is pulled back; or
   else PS_NEVER. Each step goes to the top of a parabola that is below the path, as in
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
    return PS_NEVER;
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
                                   : PS_NEVER;
        if (seconds == PS_NEVER)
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

/* The slots that may still have an impact. Most slots have few impacts, so whenever enough of them
   are done, the rest are closed up into a run of their own. */
typedef struct {
    ps_run run;   /* its count includes the padding */
    size_t count; /* without the padding */
    ps_vectors flights;
    double *impacts, *seconds_left, *seconds_in_flight;
    uint64_t *has_landed;
    uint64_t *slots; /* where each is in the whole run */
} bouncers;

/* Writes when each flight would reach the plane with no drag to ease its pull. That is never later
   than its impact. A flight with a height below 0 has no impact. */
PS_INLINE void guess_impact_times(bool has_drag, const bouncers *own) {
    PS_FOR_EACH(i, own->run.count) {
        ps_flight flight = ps_slot_flight(own->flights, i);
        flight.pull = has_drag ? PS_MIN(flight.pull, 0.0) : flight.pull;
        own->impacts[i] = ps_seconds_to_fall(flight);
    }
    PS_FOR_EACH(i, own->run.count)
        own->impacts[i] += ps_slot_flight(own->flights, i).height < 0 ? PS_NEVER : 0;
}

/* Copies bouncers that have a run of their own back to the whole run. */
PS_INLINE void hand_back(const bouncers *own, const bouncers *whole) {
    for (size_t i = 0; own->has_landed != whole->has_landed && i < own->count; i++) {
        const size_t slot = (size_t)own->slots[i];
        ps_set_slot_motion(&whole->run, slot, ps_slot_motion(&own->run, i));
        whole->seconds_left[slot] = own->seconds_left[i];
        whole->seconds_in_flight[slot] = own->seconds_in_flight[i];
        whole->has_landed[slot] = own->has_landed[i];
    }
}

/* Gives the whole run's bouncers columns of their own. */
PS_INLINE void move_apart(bouncers *own, const bouncers *whole, const ps_workspace *work) {
    own->run.positions = ps_spare_vectors(work, 7);
    own->run.velocities = ps_spare_vectors(work, 10);
    own->seconds_left = work->spare[13];
    own->seconds_in_flight = work->spare[14];
    own->has_landed = work->spare_words[2];
    PS_FOR_EACH(i, own->run.count) {
        ps_set_slot_motion(&own->run, i, ps_slot_motion(&whole->run, i));
        own->seconds_left[i] = whole->seconds_left[i];
        own->seconds_in_flight[i] = whole->seconds_in_flight[i];
    }
}

/* Keeps the bouncers whose flags are 1. None of those has landed. */
PS_INLINE void keep_bouncers(bouncers *own, const uint64_t *keep) {
    void *const columns[] = {PS_AXES(own->run.positions),
                             PS_AXES(own->run.velocities),
                             PS_AXES(own->flights),
                             own->seconds_left,
                             own->seconds_in_flight,
                             own->impacts,
                             own->slots};
    enum { COLUMNS = sizeof columns / sizeof *columns };
    own->count = ps_compress(own->run.simd, columns, COLUMNS, keep, own->count);
    own->run.count = ps_padded(own->count);
    for (size_t i = 0; i < COLUMNS; i++)
        ps_pad_column(columns[i], own->count);
    PS_FOR_EACH(i, own->run.count)
        own->has_landed[i] = 0;
}

/* Under drag, takes each guess to the impact, or else past the time left.

   Each step goes to the root of a parabola that has the path's height and speed, and its pull if
   that is downward. The pull only decays, so the parabola is below the path, and the steps come up
   to the impact without passing it. A flight takes no more steps once they are negligible, so its
   time does not depend on the others in the run. */
PS_INLINE void find_impact_times(const bouncers *own, const ps_workspace *work) {
    const ps_run *run = &own->run;
    const ps_vectors flights = own->flights;
    const double drag = ps_forces_of(run).drag;
    double *impacts = own->impacts;
    double *goes_on = work->spare[4]; /* 1 or 0, as a factor of the next step */
    double *to_velocity = work->spare[5], *to_position = work->spare[6];
    PS_FOR_EACH(i, run->count)
        goes_on[i] = ((impacts[i] > 0) & (impacts[i] <= own->seconds_left[i])) ? 1 : 0;
    for (int step = 1; step < MOST_STEPS && any_is_positive(goes_on, run->count); step++) {
        /* Two short loops overlap their turns better than one long one. */
        PS_FOR_EACH(i, run->count) {
            ps_pull_weights weights =
                ps_weights_at(true, drag, PS_MIN(impacts[i], own->seconds_left[i]));
            to_velocity[i] = weights.velocity;
            to_position[i] = weights.position;
        }
        PS_FOR_EACH(i, run->count) {
            const ps_pull_weights weights = {.velocity = to_velocity[i],
                                             .position = to_position[i]};
            const double so_far = impacts[i], left = own->seconds_left[i];
            ps_flight onward =
                ps_flight_after(ps_slot_flight(flights, i), drag, PS_MIN(so_far, left), weights);
            onward.height = PS_MAX(onward.height, 0.0);
            onward.pull = PS_MIN(onward.pull, 0.0);
            double further = ps_seconds_to_fall(onward) * goes_on[i];
            impacts[i] = so_far + further;
            goes_on[i] = ((further > NEGLIGIBLE * so_far) & (so_far + further <= left)) ? 1 : 0;
        }
    }
}

/* Takes each slot that has an impact within its time left to just after the impact. A slot that has
 * no more impacts to come is given a height below 0, as if it were behind. */
PS_INLINE void rebound(bool has_drag, const ps_bounce *bounce, bool is_last, const bouncers *own) {
    const ps_run *run = &own->run;
    const double *impacts = own->impacts;
    const ps_forces forces = ps_forces_of(run);
    const ps_vector point = ps_vector_of(bounce->plane.point),
                    normal = ps_unit(ps_vector_of(bounce->plane.normal));
    const double pull_scale = ps_rough_length(ps_vector_of(forces.acceleration)) +
                              forces.drag * ps_rough_length(ps_vector_of(forces.wind));
    const bool is_pulled_away = ps_pull_along(normal, forces, 0) > PS_ROUNDING * pull_scale;
    /* A rebound of no more than this is a landing. */
    const double least_rebound = is_last ? PS_NEVER : is_pulled_away ? -1 : 0;
    PS_FOR_EACH(i, run->count) {
        const bool hits = impacts[i] <= own->seconds_left[i];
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
        /* Never -0, as no other stage leaves one. */
        ps_set_slot(run->velocities, i, ps_sum(velocity, (ps_vector){0, 0, 0}));
        own->seconds_left[i] -= seconds;
        own->seconds_in_flight[i] += seconds;
        own->has_landed[i] |= lands;
        double pull = ps_zeroed(ps_pull_along(normal, forces, away), PS_ROUNDING * pull_scale, 0);
        ps_set_slot(own->flights, i, (ps_vector){flies ? 0 : -1, away, pull});
    }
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
        work->seconds_in_flight[i] += has_landed[i] ? 0 : PS_NEVER;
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

/* Writes the age at each slot's impact number `index`, or DBL_MAX if it has none. */
static void record_impacts(bouncers own, int index, double *impacts_us) {
    for (size_t i = 0; i < own.count; i++)
        impacts_us[own.slots[i] * PS_MOST_IMPACTS + (size_t)index] =
            own.impacts[i] <= own.seconds_left[i]
                ? (own.seconds_in_flight[i] + own.impacts[i]) * 1e6
                : DBL_MAX;
}

PS_INLINE void bounce_under(bool has_drag, const ps_bounce *bounce, const ps_run *run,
                            const ps_workspace *work) {
    const bouncers whole = {.run = *run,
                            .count = run->count,
                            .flights = ps_spare_vectors(work, 0),
                            .impacts = work->spare[3],
                            .seconds_left = work->seconds_left,
                            .seconds_in_flight = work->seconds_in_flight,
                            .has_landed = work->spare_words[0],
                            .slots = work->spare_words[1]};
    PS_FOR_EACH(i, run->count) {
        whole.has_landed[i] = 0;
        whole.seconds_in_flight[i] = 0;
        whole.slots[i] = i;
    }
    ps_find_flights(bounce->plane, run, whole.flights);
    emerge(run, work, whole.flights);
    bouncers own = whole;
    for (int impact = 0; impact < bounce->most; impact++) {
        guess_impact_times(has_drag, &own);
        if (run->impacts_us)
            record_impacts(own, impact, run->impacts_us);
        uint64_t *may_hit = work->spare_words[3], hitters = 0;
        PS_FOR_EACH(i, own.run.count) {
            may_hit[i] = own.impacts[i] <= own.seconds_left[i];
            hitters += may_hit[i];
        }
        if (!hitters)
            break;
        if (hitters <= own.run.count * (has_drag ? 3 : 2) / 4 &&
            own.run.count > 2 * PS_SLOT_GROUP) {
            hand_back(&own, &whole);
            if (own.has_landed == whole.has_landed)
                move_apart(&own, &whole, work);
            keep_bouncers(&own, may_hit);
        }
        if (has_drag)
            find_impact_times(&own, work);
        if (has_drag && run->impacts_us)
            record_impacts(own, impact, run->impacts_us);
        rebound(has_drag, bounce, impact + 1 == bounce->most, &own);
    }
    hand_back(&own, &whole);
    slide(bounce, run, work, whole.has_landed);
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
