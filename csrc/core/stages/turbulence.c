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

static void make_waves(ps_turbulence turbulence, uint64_t seed, ps_wave *waves) {
    static const double numbers[PS_WAVES / 3] = {0.7, 0.9, 1.1, 1.4}; /* waves a wavelength */
    uint64_t stream = ps_stream(seed, PS_FIRST_CHANNEL | PS_FIRST_CHANNEL >> 1), drawn = 0;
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
            waves[3 * group + i] = (ps_wave){{(float)n.x, (float)n.y, (float)n.z},
                                             {(float)s.x, (float)s.y, (float)s.z},
                                             (float)u[3 + i],
                                             (group + i) % 2 ? -1.0f : 1.0f};
        }
    }
}

PS_INLINE void add_turbulence(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    const ps_turbulence turbulence = stage->turbulence;
    ps_swirl *swirl = run->swirl;
    if (!swirl->is_made || swirl->seed != run->seed) {
        make_waves(turbulence, run->seed, swirl->waves);
        swirl->is_made = true;
        swirl->seed = run->seed;
    }
    const double periods_per_us = turbulence.period_us ? 1 / (double)turbulence.period_us : 0,
                 now_us = turbulence.period_us ? (double)(run->now_us % turbulence.period_us) : 0;
    double *periods = work->spare[6];
    if (run->ago_us)
        PS_FOR_EACH(i, run->count)
            periods[i] = (now_us - run->ago_us[i]) * periods_per_us;
    else
        ps_fill(periods, run->count, now_us * periods_per_us);

    /* The field, and how fast it changes along each path, in turns' worth. */
    const ps_vectors field = ps_spare_vectors(work, 0), change = ps_spare_vectors(work, 3);
    PS_FOR_EACH(i, run->count) {
        ps_set_slot(field, i, (ps_vector){0, 0, 0});
        ps_set_slot(change, i, (ps_vector){0, 0, 0});
    }
    for (const ps_wave *wave = swirl->waves; wave < swirl->waves + PS_WAVES; wave++) {
        const ps_vector number = {wave->number[0], wave->number[1], wave->number[2]},
                        sway = {wave->sway[0], wave->sway[1], wave->sway[2]};
        const double phase = wave->phase, rate = wave->rate,
                     per_second = rate * periods_per_us * 1e6;
        PS_FOR_EACH(i, run->count) {
            ps_angle angle = ps_angle_of_turns(ps_dot(number, ps_slot_vector(run->positions, i)) +
                                               phase + rate * periods[i]);
            double slope =
                angle.cosine * (ps_dot(number, ps_slot_vector(run->velocities, i)) + per_second);
            ps_add_to_slot(field, i, ps_scaled(sway, angle.sine));
            ps_add_to_slot(change, i, ps_scaled(sway, slope));
        }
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
