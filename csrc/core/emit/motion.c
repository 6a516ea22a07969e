/* From a particle's birth to any age, in closed form.

   Under drag k, the acceleration at birth is pull = acceleration + k (wind - v0), and it decays as
   e^-kt. So v = v0 + pull * t * first, and p = p0 + v0 * t + pull * t^2 * second, with those two of
   ps_decay_at(kt). With no drag they are 1 and a half. */
#include "run.h"

enum { HALVINGS = 60 }; /* of an interval of time, down to its last bit */

/* What `pull` has added by an age: to the velocity, and to the position. */
typedef struct {
    double velocity, position;
} pull_weights;

PS_INLINE pull_weights weights_at(double drag, double age) {
    ps_decay decay = ps_decay_at(drag * age);
    return (pull_weights){age * decay.first, age * age * decay.second};
}

/* ---- Turbulence: a sum of plane waves, each swaying across its own direction, so that none has
   any divergence. They come in threes at right angles, so that no axis is favoured. ---- */

void ps_make_waves(ps_generation *generation) {
    static const double numbers[PS_WAVES / 3] = {0.7, 0.9, 1.1, 1.4}; /* waves a wavelength */
    const ps_turbulence turbulence = generation->effect->turbulence;
    uint64_t stream =
                 ps_stream(generation->effect->base.seed, PS_FIRST_CHANNEL | PS_FIRST_CHANNEL >> 1),
             drawn = 0;
    /* A sine's mean square is a half. */
    double sway = turbulence.amplitude * sqrt(2.0 / (double)PS_WAVES);
    for (int group = 0; group < PS_WAVES / 3; group++) {
        double u[6];
        for (int i = 0; i < 6; i++)
            u[i] = ps_random_unit(ps_mix(drawn++), stream);
        double z = 1 - 2 * u[0], radius = sqrt(1 - z * z);
        ps_angle around = ps_angle_of_turns(u[1]), roll = ps_angle_of_turns(u[2]);
        ps_vector axes[3] = {{radius * around.cosine, radius * around.sine, z}};
        axes[1] = ps_around(axes[0], roll.cosine, roll.sine, 0);
        axes[2] = ps_cross(axes[0], axes[1]);
        for (int i = 0; i < 3; i++) {
            ps_vector n = ps_scaled(axes[i], numbers[group] / turbulence.wavelength),
                      s = ps_scaled(axes[(i + 1) % 3], sway);
            generation->waves[3 * group + i] = (ps_wave){{(float)n.x, (float)n.y, (float)n.z},
                                                         {(float)s.x, (float)s.y, (float)s.z},
                                                         (float)u[3 + i],
                                                         (group + i) % 2 ? -1.0f : 1.0f};
        }
    }
}

PS_INLINE bool add_turbulence(const ps_generation *generation, ps_run *restrict run, ps_slots slots,
                              const double *ages_us, const double *ago_us) {
    const ps_turbulence turbulence = generation->effect->turbulence;
    double periods_per_us = turbulence.period_us ? 1 / (double)turbulence.period_us : 0;
    double now_us = turbulence.period_us ? (double)(generation->now_us % turbulence.period_us) : 0;
    /* The field, and how fast it changes along each path, in radians' worth. */
    double periods[PS_SLOTS], field[3][PS_SLOTS], change[3][PS_SLOTS];
    for (size_t i = slots.begin; i < slots.end; i++) {
        periods[i] = (ago_us ? now_us - ago_us[i] : now_us) * periods_per_us;
        ps_set_slot(field, i, (ps_vector){0, 0, 0});
        ps_set_slot(change, i, (ps_vector){0, 0, 0});
    }
    for (const ps_wave *wave = generation->waves; wave < generation->waves + PS_WAVES; wave++) {
        const ps_vector number = {wave->number[0], wave->number[1], wave->number[2]},
                        sway = {wave->sway[0], wave->sway[1], wave->sway[2]};
        const double phase = wave->phase, rate = wave->rate,
                     per_second = rate * periods_per_us * 1e6;
        for (size_t i = slots.begin; i < slots.end; i++) {
            ps_angle angle = ps_angle_of_turns(ps_dot(number, ps_slot_vector(run->positions, i)) +
                                               phase + rate * periods[i]);
            double slope =
                angle.cosine * (ps_dot(number, ps_slot_vector(run->velocities, i)) + per_second);
            ps_set_slot(field, i, ps_sum(ps_slot_vector(field, i), ps_scaled(sway, angle.sine)));
            ps_set_slot(change, i, ps_sum(ps_slot_vector(change, i), ps_scaled(sway, slope)));
        }
    }
    const double per_us = turbulence.ramp_us ? 1 / (double)turbulence.ramp_us : 0,
                 head_start = turbulence.ramp_us ? 0 : 1;
    for (int axis = 0; axis < 3; axis++)
        for (size_t i = slots.begin; i < slots.end; i++) {
            double t = PS_MIN(head_start + ages_us[i] * per_us, 1.0);
            double share = t * t * (3 - 2 * t), growth = 6e6 * per_us * t * (1 - t);
            run->positions[axis][i] += share * field[axis][i];
            run->velocities[axis][i] += growth * field[axis][i] + share * PS_TURN * change[axis][i];
        }
    return true;
}
PS_TRIPLETS(bool, add_turbulence,
            (const ps_generation *generation, ps_run *run, ps_slots slots, const double *ages_us,
             const double *ago_us),
            (generation, run, slots, ages_us, ago_us))

/* ---- Local space ---- */

static void carry_by_origin(const ps_generation *generation, ps_follower *origin, ps_run *run,
                            ps_slots slots, const double *ago_us) {
    double now_us = (double)(generation->now_us - (int64_t)origin->epoch_us);
    double position[3] = {0}, velocity[3] = {0}, rotation[4] = {0, 0, 0, 1};
    ps_vector spin = {0, 0, 0};
    for (size_t i = slots.begin; i < slots.end; i++) {
        if (i == slots.begin || ago_us) {
            double time_us = ago_us ? now_us - ago_us[i] : now_us;
            ps_follow(origin, time_us);
            ps_follower_position(origin, position);
            ps_follower_velocity(origin, time_us, velocity);
            if (origin->trajectory->rotations) {
                ps_follower_rotation(origin, rotation);
                spin = ps_follower_spin(origin, time_us);
            }
        }
        ps_vector arm = ps_rotated(rotation, ps_slot_vector(run->positions, i));
        ps_vector own = ps_rotated(rotation, ps_slot_vector(run->velocities, i));
        ps_set_slot(run->positions, i, ps_sum(ps_vector_of(position), arm));
        ps_set_slot(run->velocities, i,
                    ps_sum(ps_sum(ps_vector_of(velocity), own), ps_cross(spin, arm)));
    }
}

/* ---- The path ---- */

PS_INLINE bool follow_paths(const ps_full_effect *effect, ps_run *restrict run, ps_slots slots,
                            const double *ages_us) {
    double ages[PS_SLOTS], to_velocity[PS_SLOTS], to_position[PS_SLOTS], drag = effect->drag;
    for (size_t i = slots.begin; i < slots.end; i++) {
        to_velocity[i] = ages[i] = ages_us[i] / 1e6;
        to_position[i] = ages[i] * ages[i] / 2;
    }
    if (drag != 0)
        for (size_t i = slots.begin; i < slots.end; i++) {
            pull_weights weights = weights_at(drag, ages[i]);
            to_velocity[i] = weights.velocity;
            to_position[i] = weights.position;
        }
    for (int axis = 0; axis < 3; axis++) {
        double acceleration = effect->base.acceleration[axis], wind = effect->wind[axis];
        for (size_t i = slots.begin; i < slots.end; i++) {
            double v = run->velocities[axis][i],
                   pull = drag != 0 ? acceleration + drag * (wind - v) : acceleration;
            run->positions[axis][i] = run->positions[axis][i] + v * ages[i] + pull * to_position[i];
            run->velocities[axis][i] = v + pull * to_velocity[i];
        }
    }
    return true;
}
PS_TRIPLETS(bool, follow_paths,
            (const ps_full_effect *effect, ps_run *run, ps_slots slots, const double *ages_us),
            (effect, run, slots, ages_us))

void ps_advance(const ps_generation *generation, ps_follower *origin, ps_run *run, ps_slots slots,
                const double *ages_us, const double *ago_us) {
    PS_PICK_WIDEST(generation->simd, follow_paths)(generation->effect, run, slots, ages_us);
    if (generation->effect->turbulence.amplitude != 0)
        PS_PICK_WIDEST(generation->simd, add_turbulence)(generation, run, slots, ages_us, ago_us);
    if (generation->effect->is_local)
        carry_by_origin(generation, origin, run, slots, ago_us);
}

/* ---- The kill plane. The speed towards it only rises or only falls, so a path turns once. ---- */

/* A path as its height over the plane. */
typedef struct {
    double height, speed, pull, drag;
} plane_path;

/* A value within this share of the terms that gave it is 0, to rounding. That is far more than
   float64 loses, and far less than float32 can show. */
#define ROUNDING 0x1p-36

/* 0 for a value that is below 0 only by rounding. */
PS_INLINE double forgiven(double value, double scale) {
    return ((value < 0) & (value >= -ROUNDING * scale)) ? 0 : value;
}

/* A particle that is born on the plane, to rounding, is in front of it, and stays so if it moves
   along it. */
PS_INLINE plane_path path_over(const ps_full_effect *effect, ps_vector normal, ps_run *run,
                               size_t slot) {
    const ps_vector point = ps_vector_of(effect->kill_plane.point),
                    acceleration = ps_vector_of(effect->base.acceleration),
                    wind = ps_vector_of(effect->wind),
                    position = ps_slot_vector(run->positions, slot),
                    velocity = ps_slot_vector(run->velocities, slot);
    const double drag = effect->drag, height = ps_dot(normal, ps_less(position, point)),
                 speed = ps_dot(normal, velocity),
                 pull = ps_dot(normal, acceleration) + drag * (ps_dot(normal, wind) - speed);
    const double place_scale = ps_rough_length(position) + ps_rough_length(point) +
                               (effect->parent ? run->inherited_scales[slot] : 0),
                 speed_scale = ps_rough_length(velocity),
                 pull_scale =
                     ps_rough_length(acceleration) + drag * (ps_rough_length(wind) + speed_scale);
    const bool is_on_plane = fabs(height) <= ROUNDING * place_scale;
    const double leaving_speed = forgiven(speed, speed_scale);
    const double start = ((height < 0) | (leaving_speed < 0)) ? 0 : height;
    return (plane_path){is_on_plane ? start : height, is_on_plane ? leaving_speed : speed,
                        is_on_plane ? forgiven(pull, pull_scale) : pull, drag};
}

PS_INLINE double height_at(plane_path path, double age) {
    return path.height + path.speed * age + path.pull * weights_at(path.drag, age).position;
}

PS_INLINE double speed_at(plane_path path, double age) {
    return path.speed + path.pull * weights_at(path.drag, age).velocity;
}

/* The age, up to `limit`, by which a path that starts above has been at its lowest or has fallen.
 */
static double deepest_age(plane_path path, double limit) {
    if (!(path.speed < 0 && path.pull > 0 && speed_at(path, limit) > 0))
        return limit;
    double low = 0, high = limit;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        if (speed_at(path, middle) > 0)
            high = middle;
        else
            low = middle;
    }
    return low;
}

PS_INLINE size_t keep_unkilled(const ps_full_effect *effect, ps_run *run, size_t count) {
    const ps_vector normal = ps_unit(ps_vector_of(effect->kill_plane.normal));
    double lowest[PS_SLOTS], turns[PS_SLOTS];
    for (size_t i = 0; i < count; i++) {
        plane_path path = path_over(effect, normal, run, i);
        double age = run->ages_us[i] / 1e6, height = height_at(path, age),
               speed = speed_at(path, age);
        lowest[i] = PS_MIN(path.height, height);
        turns[i] = PS_MIN(-path.speed, speed);
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (PS_RARELY(turns[i] > 0) && lowest[i] >= 0) {
            plane_path path = path_over(effect, normal, run, i);
            lowest[i] = height_at(path, deepest_age(path, run->ages_us[i] / 1e6));
        }
        run->ids[kept] = run->ids[i];
        run->mixed_ids[kept] = run->mixed_ids[i];
        run->ages_us[kept] = run->ages_us[i];
        run->lifetimes_us[kept] = run->lifetimes_us[i];
        ps_set_slot(run->positions, kept, ps_slot_vector(run->positions, i));
        ps_set_slot(run->velocities, kept, ps_slot_vector(run->velocities, i));
        kept += lowest[i] < 0 ? 0 : 1;
    }
    return kept;
}
PS_TRIPLETS(size_t, keep_unkilled, (const ps_full_effect *effect, ps_run *run, size_t count),
            (effect, run, count))

size_t ps_drop_killed(const ps_generation *generation, ps_run *run, size_t count) {
    return PS_PICK_WIDEST(generation->simd, keep_unkilled)(generation->effect, run, count);
}

double ps_death_us(const ps_full_effect *effect, ps_run *run, size_t slot) {
    if (!ps_has_kill_plane(effect))
        return run->lifetimes_us[slot];
    plane_path path =
        path_over(effect, ps_unit(ps_vector_of(effect->kill_plane.normal)), run, slot);
    if (path.height < 0)
        return 0;
    double low = 0, high = deepest_age(path, run->lifetimes_us[slot] / 1e6);
    if (!(height_at(path, high) < 0))
        return run->lifetimes_us[slot];
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        if (height_at(path, middle) < 0)
            high = middle;
        else
            low = middle;
    }
    return low * 1e6;
}
