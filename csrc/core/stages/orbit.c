/* Turns each path about a line through the particle's origin, and scales its distance from the
   line. The drift that the acceleration and the wind cause is neither turned nor scaled. */
#include "path.h"
#include "value.h"

static void read_orbit(ps_reader *reader, ps_stage *stage) {
    ps_read_vector(reader, stage->orbit.axis);
    stage->orbit.speed_deg = ps_read_value(reader);
    stage->orbit.radius = ps_read_value(reader);
}

static const char *orbit_fault(const ps_stage *stage, const ps_effect_def *effect) {
    const ps_orbit *orbit = &stage->orbit;
    if (!ps_is_direction(orbit->axis))
        return "the axis of orbit must be finite, and not zero";
    if (!ps_is_range(orbit->speed_deg) || !ps_is_value(orbit->radius))
        return "the speed_deg of orbit must be a finite number or range, and its radius finite";
    if (!(ps_largest_in(orbit->speed_deg) / 360 * ((double)effect->most_lifetime_us / 1e6) <
          0x1p50))
        return "the speed_deg of orbit makes more turns in a lifetime than float64 can count";
    const ps_stage *kill = ps_find_stage(effect, PS_STAGE_KILL_PLANE);
    if (kill && ps_rough_length(ps_cross(ps_unit(ps_vector_of(kill->kill_plane.normal)),
                                         ps_unit(ps_vector_of(orbit->axis)))) > 1e-6)
        return "with an orbit, the normal of kill_plane must be along the orbit's axis";
    return NULL;
}

/* How fast a curve of the fraction of life changes, a second. On a key, that is the slope after it.
 */
PS_INLINE void find_slopes(ps_curve curve, const ps_run *run, const ps_workspace *work,
                           double *slopes) {
    ps_fill(slopes, run->count, 0);
    if (curve.count < 2)
        return;
    const double *lives = ps_lives(run, work);
    for (size_t key = 0; curve.count <= PS_FEW_KEYS && key + 1 < curve.count; key++) {
        const double from = curve.keys[key], to = curve.keys[key + 1],
                     slope = (curve.values[key + 1] - curve.values[key]) / (to - from);
        PS_FOR_EACH(i, run->count)
            slopes[i] += ((from <= lives[i]) & (lives[i] < to)) ? slope : 0;
    }
    for (size_t i = 0; curve.count > PS_FEW_KEYS && i < run->count; i++) {
        ps_curve_place place = ps_curve_find(curve, lives[i]);
        if (place.from != place.to)
            slopes[i] = (curve.values[place.to] - curve.values[place.from]) /
                        (curve.keys[place.to] - curve.keys[place.from]);
    }
    PS_FOR_EACH(i, run->count)
        slopes[i] *= 1e6 / run->lifetimes_us[i];
}

PS_INLINE ps_vector turned_about(ps_vector axis, ps_angle angle, ps_vector across) {
    return ps_sum(ps_scaled(across, angle.cosine), ps_scaled(ps_cross(axis, across), angle.sine));
}

PS_INLINE void turn_paths(const ps_stage *stage, ps_vector axis, const ps_run *run,
                          const ps_workspace *work) {
    double *speeds_deg = work->spare[0], *radii = work->spare[1], *growths = work->spare[2],
           *sines = work->spare[3], *cosines = work->spare[4];
    ps_value_by_slot(stage->orbit.speed_deg, PS_FOR_ORBIT_SPEED, run, work, speeds_deg);
    ps_value_by_slot(stage->orbit.radius, PS_FOR_ORBIT_RADIUS, run, work, radii);
    find_slopes(stage->orbit.radius.curve, run, work, growths);
    PS_FOR_EACH(i, run->count)
        sines[i] = speeds_deg[i] * run->ages_us[i] * (1 / 360e6);
    ps_angles_of_turns(sines, run->count, sines, cosines);
    PS_FOR_EACH(i, run->count) {
        const ps_angle angle = {sines[i], cosines[i]};
        const ps_vector centre = ps_slot_vector(run->centres, i),
                        offset = ps_less(ps_slot_vector(run->positions, i), centre),
                        velocity = ps_slot_vector(run->velocities, i);
        const ps_vector rise = ps_scaled(axis, ps_dot(axis, offset)),
                        rising = ps_scaled(axis, ps_dot(axis, velocity));
        const ps_vector arm = turned_about(axis, angle, ps_less(offset, rise));
        ps_set_slot(run->positions, i, ps_sum(ps_sum(centre, rise), ps_scaled(arm, radii[i])));

        /* The arm changes as the path moves, as it turns, and as the radius grows. */
        ps_vector moving = turned_about(axis, angle, ps_less(velocity, rising)),
                  turning = ps_scaled(ps_cross(axis, arm), speeds_deg[i] * (PS_TURN / 360));
        ps_vector change =
            ps_sum(ps_scaled(ps_sum(moving, turning), radii[i]), ps_scaled(arm, growths[i]));
        ps_set_slot(run->velocities, i, ps_sum(rising, change));
    }
}

/* Adds what a pull has done to each slot since its birth, by the weights in the last two spares. */
PS_INLINE void add_drift(ps_vector pull, const ps_run *run, const ps_workspace *work) {
    PS_FOR_EACH(i, run->count) {
        ps_add_to_slot(run->velocities, i, ps_scaled(pull, work->spare[5][i]));
        ps_add_to_slot(run->positions, i, ps_scaled(pull, work->spare[6][i]));
    }
}

PS_INLINE void orbit_axis(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    const ps_forces forces = ps_forces_of(run);
    /* A turn leaves a drift along the axis as it is. */
    const ps_vector axis = ps_unit(ps_vector_of(stage->orbit.axis)),
                    pull = ps_across(axis, ps_pull_at_rest(true, forces));
    const bool drifts = ps_rough_length(pull) > 0;
    if (drifts) {
        PS_FOR_EACH(i, run->count) {
            const ps_pull_weights weights = ps_weights_at(true, forces.drag, work->seconds_left[i]);
            work->spare[5][i] = weights.velocity;
            work->spare[6][i] = weights.position;
        }
        add_drift(ps_scaled(pull, -1), run, work);
    }
    turn_paths(stage, axis, run, work);
    if (drifts)
        add_drift(pull, run, work);
}
PS_KERNEL(orbit_axis)

const ps_stage_class *ps_orbit_class(void) {
    static const ps_stage_class stage_class = {
        .name = "orbit",
        .defaults = {.kind = PS_STAGE_ORBIT,
                     .orbit = {.axis = {0, 1, 0}, .radius = {.least = 1, .most = 1}}},
        .read = read_orbit,
        .fault = orbit_fault,
        .kernels = PS_KERNELS_OF(orbit_axis),
        .needs_centres = true,
    };
    return &stage_class;
}
