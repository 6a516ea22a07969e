/* The live particles of an effect at any time, each from its id and its age alone. One pass counts
   them, so that the second can write them from many threads with no gaps. */
#include "../base/column.h"
#include "../base/random.h"
#include "../base/tasks.h"
#include "trajectory.h"

/* An effect's channels of ps_id_random: FIRST_CHANNEL + (emitter_id << 16) + one of these. */
#define FIRST_CHANNEL (UINT64_C(1) << 63)
enum { LIFETIME = 0, ORIGIN = 0x100, VELOCITY = 0x200 };

enum {
    EFFECT_GRAIN = 4096, /* particles that repay a thread */
    RUN = 128,           /* particles worked on at once; all their columns fit the first cache */
    MAX_TRIES = 64       /* for a point in a ball; all fail once in 10^20 */
};

/* From here on (19 hours) a float64 time is too coarse to place a birth on a fast trajectory, so
   births are placed by their ages. */
#define OLD_CLOCK_US (INT64_C(1) << 36)

typedef struct {
    const ps_effect *effect;
    const ps_effect_frame *frame;
    int simd;
    size_t counts[PS_MAX_TASKS];
    ps_live_particle *particles;
} effect_job;

static uint64_t stream_of(const ps_effect *effect, uint64_t channel) {
    return ps_stream(effect->seed, FIRST_CHANNEL + ((uint64_t)effect->emitter_id << 16) + channel);
}

PS_INLINE double lifetime_of(const ps_effect *effect, uint64_t mixed_id, uint64_t stream) {
    double range = (double)(effect->most_lifetime_us - effect->least_lifetime_us);
    return (double)effect->least_lifetime_us + range * ps_random_unit(mixed_id, stream);
}

static void load_births(const effect_job *job, size_t row, size_t size, ps_birth *births) {
    ps_context this_thread = {.simd = job->simd};
    ps_schedule_births(&this_thread, job->effect->schedule, job->frame->before + (int64_t)row, size,
                       job->frame->time_us, births);
}

/* ---- Counting ---- */

static unsigned count_living(void *argument, ps_span span) {
    effect_job *job = argument;
    uint64_t stream = stream_of(job->effect, LIFETIME);
    size_t count = 0;
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK) {
        ps_birth births[PS_BLOCK];
        size_t size = ps_block_size(row, span.end);
        load_births(job, row, size, births);
        if (births[0].age_us < (double)job->effect->least_lifetime_us * (1 - 0x1p-40) - 1) {
            count += span.end - row; /* the rest are younger still, whatever the rounding */
            break;
        }
        for (size_t i = 0; i < size; i++)
            count +=
                births[i].age_us < lifetime_of(job->effect, ps_mix((uint64_t)births[i].id), stream);
    }
    job->counts[span.index] = count;
    return 0;
}

ps_status ps_effect_count(const ps_context *context, const ps_effect *effect, int64_t time_us,
                          uint32_t most, ps_effect_frame *frame) {
    PS_ASSERT(effect->least_lifetime_us > 0 &&
              effect->least_lifetime_us <= effect->most_lifetime_us);
    int64_t born = ps_schedule_count(effect->schedule, time_us);
    if (born < 0)
        return PS_OVERFLOW;
    int64_t before =
        time_us < 0 ? 0 : ps_schedule_count(effect->schedule, time_us - effect->most_lifetime_us);
    *frame = (ps_effect_frame){.time_us = time_us, .before = before, .candidates = born - before};
    if (frame->candidates > most)
        return PS_TOO_MANY;

    effect_job job = {.effect = effect, .frame = frame, .simd = context->simd};
    frame->spans = ps_span_count(context, (size_t)frame->candidates, EFFECT_GRAIN);
    ps_for_spans(context, (size_t)frame->candidates, frame->spans, count_living, &job);
    for (int i = 0; i < frame->spans; i++) {
        frame->count += job.counts[i];
        frame->starts[i + 1] = frame->count;
    }
    return PS_OK;
}

/* ---- Writing ---- */

/* Writes `size` offsets, each even over a ball: the first of some points in a cube to fall
   inside it. That needs no trigonometry, so it is the same on every platform. Each try goes over
   all who still need one, which leaves no branch to mispredict. */
static void draw_in_ball(const ps_effect *effect, uint64_t channel, double radius,
                         const uint64_t *mixed_ids, size_t size, double offsets[3][RUN]) {
    if (radius == 0) {
        memset(offsets, 0, 3 * sizeof *offsets);
        return;
    }
    uint16_t waiting[RUN];
    for (size_t i = 0; i < size; i++)
        waiting[i] = (uint16_t)i;
    for (int attempt = 0; size && attempt < MAX_TRIES; attempt++, channel += 3) {
        uint64_t streams[3] = {stream_of(effect, channel), stream_of(effect, channel + 1),
                               stream_of(effect, channel + 2)};
        size_t left = 0;
        for (size_t i = 0; i < size; i++) {
            uint16_t row = waiting[i];
            double p[3];
            for (int axis = 0; axis < 3; axis++)
                p[axis] = 2 * ps_random_unit(mixed_ids[row], streams[axis]) - 1;
            for (int axis = 0; axis < 3; axis++)
                offsets[axis][row] = radius * p[axis];
            waiting[left] = row;
            left += p[0] * p[0] + p[1] * p[1] + p[2] * p[2] > 1;
        }
        size = left;
    }
    for (size_t i = 0; i < size; i++)
        offsets[0][waiting[i]] = offsets[1][waiting[i]] = offsets[2][waiting[i]] = 0;
}

PS_INLINE void rotate(const double q[4], double v[3]) {
    double x = 2 * (q[1] * v[2] - q[2] * v[1]);
    double y = 2 * (q[2] * v[0] - q[0] * v[2]);
    double z = 2 * (q[0] * v[1] - q[1] * v[0]);
    v[0] += q[3] * x + (q[1] * z - q[2] * y);
    v[1] += q[3] * y + (q[2] * x - q[0] * z);
    v[2] += q[3] * z + (q[0] * y - q[1] * x);
}

/* The place and velocity at birth, before their random offsets. */
PS_INLINE void launch(const ps_effect *effect, ps_follower *origin, double time_us,
                      double position[3], double velocity[3]) {
    ps_follow(origin, time_us);
    ps_follower_position(origin, position);
    memcpy(velocity, effect->velocity, sizeof effect->velocity);
    if (effect->origin.rotations) {
        double rotation[4];
        ps_follower_rotation(origin, rotation);
        rotate(rotation, velocity);
    }
    if (effect->inherit_velocity != 0) {
        double own[3];
        ps_follower_velocity(origin, time_us, own);
        for (int axis = 0; axis < 3; axis++)
            velocity[axis] += effect->inherit_velocity * own[axis];
    }
}

/* A run of live particles, a column at a time so that the arithmetic vectorises. */
typedef struct {
    size_t count;
    int64_t ids[RUN];
    uint64_t mixed_ids[RUN];
    double times_us[RUN], ages_us[RUN], lifetimes_us[RUN], positions[3][RUN], velocities[3][RUN];
} particle_run;

PS_INLINE void find_living(const effect_job *job, size_t row, size_t size,
                           particle_run *restrict run) {
    uint64_t stream = stream_of(job->effect, LIFETIME);
    ps_birth births[RUN];
    uint64_t mixed_ids[RUN];
    double lifetimes_us[RUN];
    load_births(job, row, size, births);
    for (size_t i = 0; i < size; i++) {
        mixed_ids[i] = ps_mix((uint64_t)births[i].id);
        lifetimes_us[i] = lifetime_of(job->effect, mixed_ids[i], stream);
    }
    size_t alive = 0;
    for (size_t i = 0; i < size; i++) {
        run->ids[alive] = births[i].id;
        run->times_us[alive] = births[i].time_us;
        run->ages_us[alive] = births[i].age_us;
        run->mixed_ids[alive] = mixed_ids[i];
        run->lifetimes_us[alive] = lifetimes_us[i];
        alive += births[i].age_us < lifetimes_us[i];
    }
    run->count = alive;
}

PS_INLINE void launch_run(const ps_effect *effect, ps_follower *origin, particle_run *run) {
    draw_in_ball(effect, ORIGIN, effect->origin_radius, run->mixed_ids, run->count, run->positions);
    draw_in_ball(effect, VELOCITY, effect->velocity_spread, run->mixed_ids, run->count,
                 run->velocities);
    /* An origin of one sample launches every particle alike. */
    size_t alike = effect->origin.path.count == 1 ? run->count : 1;
    for (size_t first = 0; first < run->count; first += alike) {
        double position[3], velocity[3];
        launch(effect, origin, run->times_us[first], position, velocity);
        for (int axis = 0; axis < 3; axis++)
            for (size_t i = first; i < first + alike; i++) {
                run->positions[axis][i] += position[axis];
                run->velocities[axis][i] += velocity[axis];
            }
    }
}

/* Returns nonzero if a position or a velocity does not fit a float. */
PS_INLINE unsigned write_run(const ps_effect *effect, const particle_run *run,
                             ps_live_particle *restrict out) {
    double ages[RUN], lives[RUN];
    float positions[3][RUN], velocities[3][RUN];
    unsigned overflows = 0;
    for (size_t i = 0; i < run->count; i++) {
        ages[i] = run->ages_us[i] / 1e6;
        lives[i] = run->ages_us[i] / run->lifetimes_us[i];
    }
    for (int axis = 0; axis < 3; axis++)
        for (size_t i = 0; i < run->count; i++) {
            double v = run->velocities[axis][i], g = effect->acceleration[axis], age = ages[i];
            positions[axis][i] = (float)(run->positions[axis][i] + v * age + g * (age * age / 2));
            velocities[axis][i] = (float)(v + g * age);
            overflows |= !ps_float_is_finite(positions[axis][i]);
            overflows |= !ps_float_is_finite(velocities[axis][i]);
        }

    const ps_curve sizes = effect->size, colors = effect->color;
    for (size_t i = 0; i < run->count; i++) {
        double size, color[4];
        ps_curve_read(sizes, 1, ps_curve_find(sizes, lives[i]), &size);
        ps_curve_read(colors, 4, ps_curve_find(colors, lives[i]), color);
        out[i].id = run->ids[i];
        out[i].age_us = run->ages_us[i];
        out[i].lifetime_us = run->lifetimes_us[i];
        out[i].emitter_id = effect->emitter_id;
        for (int axis = 0; axis < 3; axis++) {
            out[i].position[axis] = positions[axis][i];
            out[i].velocity[axis] = velocities[axis][i];
        }
        out[i].size = (float)size;
        for (int channel = 0; channel < 4; channel++)
            out[i].color[channel] = (float)color[channel];
    }
    return overflows;
}

PS_INLINE unsigned write_span(void *argument, ps_span span) {
    const effect_job *job = argument;
    size_t place = job->frame->starts[span.index], end = job->frame->starts[span.index + 1];
    int64_t now_us = job->frame->time_us;
    /* Without its low bits, so that a double holds it exactly. */
    int64_t epoch_us = now_us < OLD_CLOCK_US ? 0 : now_us >> 11 << 11;
    ps_follower origin = {.trajectory = &job->effect->origin, .epoch_us = (double)epoch_us};
    unsigned overflows = 0;
    for (size_t row = span.begin; row < span.end; row += RUN) {
        particle_run run;
        find_living(job, row, PS_MIN(span.end - row, (size_t)RUN), &run);
        /* The count holds, unless a host has given its threads different rounding modes. */
        run.count = PS_MIN(run.count, end - place);
        for (size_t i = 0; epoch_us && i < run.count; i++)
            run.times_us[i] = (double)(now_us - epoch_us) - run.ages_us[i];
        launch_run(job->effect, &origin, &run);
        overflows |= write_run(job->effect, &run, job->particles + place);
        place += run.count;
    }
    return overflows;
}
PS_SPAN_TWINS(write_span)

ps_status ps_effect_write(const ps_context *context, const ps_effect *effect,
                          const ps_effect_frame *frame, ps_live_particle *particles) {
    PS_ASSERT(effect->origin.path.count && effect->size.count && effect->color.count);
    effect_job job = {
        .effect = effect, .frame = frame, .simd = context->simd, .particles = particles};
    return ps_for_spans(context, (size_t)frame->candidates, frame->spans,
                        PS_PICK(context->simd, write_span), &job)
               ? PS_BAD_VALUE
               : PS_OK;
}
