/* A sum of plane waves, each swaying across its own direction, so that none has any divergence.
   They come in threes at right angles, so that no axis is favoured. */
#include "stage.h"

static void read_turbulence(ps_reader *reader, ps_stage *stage) {
    stage->turbulence.amplitude = ps_read_real(reader);
    stage->turbulence.wavelength = ps_read_real(reader);
    stage->turbulence.period_us = ps_read_integer(reader);
    stage->turbulence.ramp_us = ps_read_integer(reader);
}

static const char *turbulence_fault(const ps_stage *stage, const ps_effect_def *effect) {
    const ps_turbulence turbulence = stage->turbulence;
    if (!(turbulence.amplitude >= 0 && turbulence.amplitude <= FLT_MAX) ||
        !(turbulence.wavelength >= FLT_MIN) || turbulence.period_us < 0 || turbulence.ramp_us < 0)
        return "turbulence needs a wavelength above 0, and nothing below 0 or past float32";
    while (effect->parent)
        effect = effect->parent;
    if (turbulence.period_us && effect->repeat_us % turbulence.period_us)
        return "the period of turbulence must divide repeat_us";
    return NULL;
}

/* Each step is for all the groups of three waves at once, so that it vectorises. */
PS_INLINE void make_waves(int simd, ps_turbulence turbulence, uint64_t seed, ps_swirl *swirl) {
    enum { GROUPS = PS_WAVES / 3, DRAWS = 6 };
    static const double numbers[GROUPS] = {0.7, 0.9, 1.1, 1.4}; /* waves a wavelength */
    uint64_t mixed_ids[DRAWS * GROUPS];
    double u[DRAWS][GROUPS], axes[3][3][GROUPS];
    PS_UNROLL_FULLY
    for (uint64_t i = 0; i < DRAWS * GROUPS; i++)
        mixed_ids[i] = ps_mix(i % GROUPS * DRAWS + i / GROUPS);
    ps_random_units(simd, (ps_drawers){mixed_ids, NULL, ps_mix(seed), DRAWS * GROUPS},
                    PS_FIRST_CHANNEL | PS_FIRST_CHANNEL >> 1, (double *)u);
    PS_NO_UNROLL
    for (size_t group = 0; group < GROUPS; group++) {
        const double z = 1 - 2 * u[0][group], radius = sqrt(1 - z * z);
        const ps_angle around = ps_angle_of_turns(u[1][group]),
                       roll = ps_angle_of_turns(u[2][group]);
        const ps_vector first = {radius * around.cosine, radius * around.sine, z},
                        second = ps_around(first, roll.cosine, roll.sine, 0);
        ps_set_slot((ps_vectors){{axes[0][0], axes[0][1], axes[0][2]}}, group, first);
        ps_set_slot((ps_vectors){{axes[1][0], axes[1][1], axes[1][2]}}, group, second);
        ps_set_slot((ps_vectors){{axes[2][0], axes[2][1], axes[2][2]}}, group,
                    ps_cross(first, second));
    }
    /* A sine's mean square is a half. */
    const double sway = turbulence.amplitude * sqrt(2.0 / (double)PS_WAVES);
    for (size_t i = 0; i < 3; i++) {
        for (size_t axis = 0; axis < 3; axis++)
            PS_NO_UNROLL
        for (size_t group = 0; group < GROUPS; group++) {
            swirl->numbers[i][axis][group] =
                (float)(axes[i][axis][group] * (numbers[group] / turbulence.wavelength));
            swirl->sways[i][axis][group] = (float)(axes[(i + 1) % 3][axis][group] * sway);
        }
        for (size_t group = 0; group < GROUPS; group++)
            swirl->phases[i][group] = (float)u[3 + i][group];
    }
    swirl->is_made = true;
    swirl->seed = seed;
}

PS_INLINE ps_vector wave_vector(const float parts[3][PS_WAVES / 3], size_t group) {
    return (ps_vector){parts[0][group], parts[1][group], parts[2][group]};
}

/* Writes the field at a cohort's slots, and how fast it changes along each path, in turns' worth,
   to the first six spare columns. It may overwrite a group of slots after them. */
PS_INLINE void sum_waves(ps_turbulence turbulence, const ps_run *run, size_t cohort,
                         const ps_workspace *work) {
    const ps_vectors field = ps_spare_vectors(work, 0), change = ps_spare_vectors(work, 3);
    /* The last two are each three columns long, for the three waves of a group. */
    double *periods = work->spare[6], *sines = work->spare[7], *cosines = work->spare[10];
    const ps_slots slots = ps_cohort_slots(run, cohort);
    const size_t first = slots.begin, count = ps_padded(slots.end - first);
    const int64_t period_us = turbulence.period_us;
    const double periods_per_us = period_us ? 1 / (double)period_us : 0,
                 now_us = period_us ? (double)(run->cohorts[cohort].now_us % period_us) : 0;
    if (run->ago_us)
        PS_FOR_EACH(i, count)
            periods[i] = (now_us - run->ago_us[first + i]) * periods_per_us;
    else
        ps_fill(periods, count, now_us * periods_per_us);
    PS_FOR_EACH(i, count) {
        ps_set_slot(field, first + i, (ps_vector){0, 0, 0});
        ps_set_slot(change, first + i, (ps_vector){0, 0, 0});
    }
    const ps_swirl *swirl = run->swirl;
    for (size_t group = 0; group < PS_WAVES / 3; group++) {
        ps_vector numbers[3], sways[3];
        double phases[3], rates[3];
        PS_UNROLL
        for (size_t wave = 0; wave < 3; wave++) {
            numbers[wave] = wave_vector(swirl->numbers[wave], group);
            sways[wave] = wave_vector(swirl->sways[wave], group);
            phases[wave] = swirl->phases[wave][group];
            rates[wave] = (group + wave) % 2 ? -1 : 1;
        }
        PS_FOR_EACH(i, count) {
            const ps_vector position = ps_slot_vector(run->positions, first + i);
            PS_UNROLL
            for (size_t wave = 0; wave < 3; wave++)
                sines[wave * count + i] =
                    ps_dot(numbers[wave], position) + phases[wave] + rates[wave] * periods[i];
        }
        ps_angles_of_turns(sines, 3 * count, sines, cosines);
        PS_FOR_EACH(i, count) {
            const ps_vector velocity = ps_slot_vector(run->velocities, first + i);
            ps_vector own_field = ps_slot_vector(field, first + i),
                      own_change = ps_slot_vector(change, first + i);
            PS_UNROLL
            for (size_t wave = 0; wave < 3; wave++) {
                const double per_second = rates[wave] * periods_per_us * 1e6,
                             slope = cosines[wave * count + i] *
                                     (ps_dot(numbers[wave], velocity) + per_second);
                own_field = ps_sum(own_field, ps_scaled(sways[wave], sines[wave * count + i]));
                own_change = ps_sum(own_change, ps_scaled(sways[wave], slope));
            }
            ps_set_slot(field, first + i, own_field);
            ps_set_slot(change, first + i, own_change);
        }
    }
}

PS_INLINE void add_turbulence(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    const ps_turbulence turbulence = stage->turbulence;
    const ps_vectors field = ps_spare_vectors(work, 0), change = ps_spare_vectors(work, 3);
    /* The last cohort's groups may reach past the padding, and stale bits there could be slow. */
    for (int axis = 0; run->cohort_count > 1 && axis < 3; axis++) {
        ps_pad_column(run->positions.axis[axis], run->count);
        ps_pad_column(run->velocities.axis[axis], run->count);
    }
    if (run->ago_us)
        ps_pad_column(run->ago_us, run->count);
    for (size_t cohort = 0; cohort < run->cohort_count; cohort++) {
        const ps_slots slots = ps_cohort_slots(run, cohort);
        const uint64_t seed = ps_cohort_seed(run, cohort);
        if (slots.begin == slots.end)
            continue;
        if (!run->swirl->is_made || run->swirl->seed != seed)
            make_waves(run->simd, turbulence, seed, run->swirl);
        sum_waves(turbulence, run, cohort, work);
    }

    /* It grows from nothing over the ramp, by a smooth step. */
    const double per_us = turbulence.ramp_us ? 1 / (double)turbulence.ramp_us : 0,
                 head_start = turbulence.ramp_us ? 0 : 1;
    PS_FOR_EACH(i, run->count) {
        double t = PS_MIN(head_start + run->ages_us[i] * per_us, 1.0);
        double share = t * t * (3 - 2 * t), growth = 6e6 * per_us * t * (1 - t);
        ps_vector displacement = ps_slot_vector(field, i);
        ps_add_to_slot(run->positions, i, ps_scaled(displacement, share));
        ps_add_to_slot(run->velocities, i,
                       ps_sum(ps_scaled(displacement, growth),
                              ps_scaled(ps_slot_vector(change, i), share * PS_TURN)));
    }
}
PS_KERNEL(add_turbulence)

const ps_stage_class *ps_turbulence_class(void) {
    static const ps_stage_class stage_class = {
        .name = "turbulence",
        .defaults = {.kind = PS_STAGE_TURBULENCE,
                     .turbulence = {.wavelength = 1, .ramp_us = 500000}},
        .read = read_turbulence,
        .fault = turbulence_fault,
        .kernels = PS_KERNELS_OF(add_turbulence),
    };
    return &stage_class;
}
