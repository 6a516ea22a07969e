/* From the origin's frame, as it is at each birth, to the world. */
#include "stage.h"

static void read_origin(ps_reader *reader, ps_stage *stage) {
    stage->origin.trajectory = ps_read_trajectory(reader);
    stage->origin.velocity_share = ps_read_real(reader);
}

static const char *origin_fault(const ps_stage *stage, const ps_effect_def *effect) {
    const ps_trajectory trajectory = stage->origin.trajectory;
    if (effect->parent &&
        (trajectory.path.count > 1 || trajectory.rotations || stage->origin.velocity_share != 0))
        return "a child's origin is one point, which is its offset from the parent";
    if (!ps_double_is_finite(stage->origin.velocity_share))
        return "inherit_velocity must be finite";
    return ps_trajectory_fault(&stage->origin.trajectory);
}

/* Whether all are born while the origin travels the one segment that the follower is on. */
PS_INLINE bool share_a_segment(const ps_follower *follower, const ps_run *run,
                               const ps_workspace *work) {
    const double *times_us = follower->trajectory->path.keys;
    const double start_us = times_us[follower->place.from] - follower->epoch_us,
                 end_us = times_us[follower->place.to] - follower->epoch_us;
    return ps_all_between(work->born_us, run->count, start_us, end_us);
}

PS_INLINE void turn_slot(const double rotation[4], ps_vectors positions, ps_vectors velocities,
                         size_t slot) {
    ps_set_slot(positions, slot, ps_rotated(rotation, ps_slot_vector(positions, slot)));
    ps_set_slot(velocities, slot, ps_rotated(rotation, ps_slot_vector(velocities, slot)));
}

/* Writes where the origin is at each birth, turns the slot as that is turned, and adds the share of
   its velocity. */
static void follow_each(const ps_origin *origin, ps_follower follower, size_t count,
                        ps_vectors positions, ps_vectors velocities, const double *born_us,
                        ps_vectors places) {
    for (size_t i = 0; i < count; i++) {
        double position[3], rotation[4], velocity[3];
        ps_follow(&follower, born_us[i]);
        ps_follower_position(&follower, position);
        ps_set_slot(places, i, ps_vector_of(position));
        if (origin->trajectory.rotations) {
            ps_follower_rotation(&follower, rotation);
            turn_slot(rotation, positions, velocities, i);
        }
        if (origin->velocity_share != 0) {
            ps_follower_velocity(&follower, born_us[i], velocity);
            ps_add_to_slot(velocities, i,
                           ps_scaled(ps_vector_of(velocity), origin->velocity_share));
        }
    }
}

/* As follow_each, with vector loops for the usual cases. */
PS_INLINE void follow_origin(const ps_origin *origin, ps_follower *follower, const ps_run *run,
                             const ps_workspace *work, ps_vectors places) {
    const ps_curve path = origin->trajectory.path;
    ps_follow(follower, work->born_us[0]);
    const double *rotations = origin->trajectory.rotations;
    if (path.count == 1) {
        if (rotations) {
            const double rotation[] = {rotations[0], rotations[1], rotations[2], rotations[3]};
            PS_FOR_EACH(i, run->count)
                turn_slot(rotation, run->positions, run->velocities, i);
        }
        const ps_vector place = ps_vector_of(path.values);
        PS_FOR_EACH(i, run->count)
            ps_set_slot(places, i, place);
    } else if (share_a_segment(follower, run, work)) {
        const size_t from = follower->place.from, to = follower->place.to;
        const double start_us = path.keys[from] - follower->epoch_us,
                     length_us = path.keys[to] - path.keys[from];
        const ps_vector start = ps_vector_of(path.values + 3 * from),
                        travel = ps_less(ps_vector_of(path.values + 3 * to), start),
                        inherited =
                            ps_scaled(ps_scaled(travel, 1e6 / length_us), origin->velocity_share);
        if (rotations) {
            const ps_arc arc = ps_follower_arc(follower);
            PS_FOR_EACH(i, run->count) {
                double rotation[4];
                ps_rotation_along(arc, (work->born_us[i] - start_us) / length_us, rotation);
                turn_slot(rotation, run->positions, run->velocities, i);
            }
        }
        PS_FOR_EACH(i, run->count)
            ps_set_slot(
                places, i,
                ps_sum(start, ps_scaled(travel, (work->born_us[i] - start_us) / length_us)));
        if (origin->velocity_share != 0)
            PS_FOR_EACH(i, run->count)
                ps_add_to_slot(run->velocities, i, inherited);
    } else {
        follow_each(origin, *follower, run->count, run->positions, run->velocities, work->born_us,
                    places);
    }
}

PS_INLINE ps_vector mirrored(ps_vector v, ps_vector normal) {
    return ps_less(v, ps_scaled(normal, 2 * ps_dot(v, normal) / ps_dot(normal, normal)));
}

/* The shortest turn from one unit vector to another is two mirrors. Opposite vectors have no
   shortest turn, so they take a half turn about a fixed axis. */
PS_INLINE ps_vector turned_between(ps_vector from, ps_vector to, ps_vector v) {
    const ps_vector halfway = ps_sum(from, to);
    const bool are_opposite = ps_dot(halfway, halfway) < 1e-12;
    return mirrored(mirrored(v, from), ps_either(are_opposite, ps_around(from, 1, 0, 0), halfway));
}

PS_INLINE void leave_parent(ps_vector offset, const ps_run *run, const ps_workspace *work) {
    const ps_direction aim = run->plan->stages[PS_INDEX_OF_direction]->direction;
    const ps_vector direction = ps_unit(ps_vector_of(aim.vector));
    for (size_t i = 0; i < run->count; i++) {
        const ps_vector turned =
            aim.follows_parent
                ? turned_between(direction, ps_heading_of(work, i, direction), offset)
                : offset;
        ps_add_to_slot(run->positions, i, turned);
        if (run->plan->needs_centres)
            ps_add_to_slot(run->centres, i, turned);
    }
}

PS_INLINE void leave_origin(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    if (run->parent) {
        leave_parent(ps_vector_of(stage->origin.trajectory.path.values), run, work);
        return;
    }
    ps_follower follower = {.trajectory = &stage->origin.trajectory,
                            .epoch_us = (double)run->epoch_us};
    const ps_vectors places = run->plan->needs_centres ? run->centres : ps_spare_vectors(work, 0);
    follow_origin(&stage->origin, &follower, run, work, places);
    PS_FOR_EACH(i, run->count)
        ps_add_to_slot(run->positions, i, ps_slot_vector(places, i));
}
PS_KERNEL(leave_origin)

/* A path that turns also swings the origin round it, which adds to the inherited velocity. */
static void turn_with_path(const ps_origin *origin, const ps_run *run) {
    ps_follower path = ps_path_follower(run),
                own = {.trajectory = &origin->trajectory, .epoch_us = (double)run->epoch_us};
    for (size_t i = 0; i < run->count; i++) {
        const double born_us = run->work->born_us[i];
        double rotation[4], offset[3];
        ps_follow(&path, born_us);
        ps_follower_rotation(&path, rotation);
        turn_slot(rotation, run->positions, run->velocities, i);
        if (run->plan->needs_centres)
            ps_set_slot(run->centres, i, ps_rotated(rotation, ps_slot_vector(run->centres, i)));
        if (origin->velocity_share == 0)
            continue;
        ps_follow(&own, born_us);
        ps_follower_position(&own, offset);
        const ps_vector swing =
            ps_cross(ps_follower_spin(&path, born_us), ps_rotated(rotation, ps_vector_of(offset)));
        ps_add_to_slot(run->velocities, i, ps_scaled(swing, origin->velocity_share));
    }
}

/* No call here takes the follower's address, so the follower stays in registers. */
PS_INLINE void move_to_path(const ps_run run) {
    ps_follower follower = ps_path_follower(&run);
    const double *born_us = run.work->born_us;
    const bool needs_centres = run.plan->needs_centres;
    for (size_t i = 0; i < run.count; i++) {
        double place[3];
        ps_follow(&follower, born_us[i]);
        ps_follower_position(&follower, place);
        ps_add_to_slot(run.positions, i, ps_vector_of(place));
        if (needs_centres)
            ps_add_to_slot(run.centres, i, ps_vector_of(place));
    }
}

void ps_leave_path(const ps_run *run) {
    const ps_stage *stage = run->plan->stages[PS_INDEX_OF_origin];
    const ps_origin origin = stage ? stage->origin : (ps_origin){.velocity_share = 0};
    if (run->instance->path.rotations)
        turn_with_path(&origin, run);
    move_to_path(*run);
    ps_follower follower = ps_path_follower(run);
    for (size_t i = 0; origin.velocity_share != 0 && i < run->count; i++) {
        double velocity[3];
        ps_follow(&follower, run->work->born_us[i]);
        ps_follower_velocity(&follower, run->work->born_us[i], velocity);
        ps_add_to_slot(run->velocities, i,
                       ps_scaled(ps_vector_of(velocity), origin.velocity_share));
    }
}

const ps_stage_class *ps_origin_class(void) {
    static const ps_stage_class stage_class = {
        .name = "origin",
        .defaults = {.kind = PS_STAGE_ORIGIN},
        .read = read_origin,
        .fault = origin_fault,
        .kernels = PS_KERNELS_OF(leave_origin),
    };
    return &stage_class;
}
