/* A run of an effect's particles, a column at a time so that the arithmetic vectorises; and the
   stages that it goes through. */
#ifndef PS_RUN_H
#define PS_RUN_H

#include "../base/maths.h"
#include "../base/random.h"
#include "trajectory.h"

enum {
    PS_RUN = 128,          /* particles; all their columns fit the first cache */
    PS_SLOTS = PS_RUN + 8, /* slot PS_RUN is for an ancestor, and the rest keep the alignment */
    PS_WAVES = 12
};

typedef struct {
    _Alignas(64) int64_t ids[PS_SLOTS];
    uint64_t mixed_ids[PS_SLOTS];
    double ages_us[PS_SLOTS], lifetimes_us[PS_SLOTS];
    /* The time of birth, from the follower's epoch. For a child, its parent's age as it left. */
    double times_us[PS_SLOTS];
    double ago_us[PS_SLOTS]; /* for a child, how long before now that was */
    /* For a child, the size of the terms that were summed to give its parent's position. The
       rounding of its birthplace is in proportion to that. */
    double inherited_scales[PS_SLOTS];
    double positions[3][PS_SLOTS], velocities[3][PS_SLOTS];
} ps_run;

/* Some of a run's slots. */
typedef struct {
    size_t begin, end;
} ps_slots;

PS_INLINE ps_vector ps_slot_vector(double (*columns)[PS_SLOTS], size_t i) {
    return (ps_vector){columns[0][i], columns[1][i], columns[2][i]};
}

PS_INLINE void ps_set_slot(double (*columns)[PS_SLOTS], size_t i, ps_vector v) {
    columns[0][i] = v.x;
    columns[1][i] = v.y;
    columns[2][i] = v.z;
}

/* An effect's channels of ps_id_random: PS_FIRST_CHANNEL + (emitter_id << 16) + one of these. */
#define PS_FIRST_CHANNEL (UINT64_C(1) << 63)
enum {
    PS_FOR_LIFETIME = 0,
    PS_FOR_ORIGIN = 0x100,
    PS_FOR_VELOCITY = 0x200,
    PS_FOR_SHAPE = 0x300,
    PS_FOR_AIM = 0x400,
    PS_FOR_SIZE = 0x500,
    PS_FOR_ROTATION = 0x600
};

PS_INLINE uint64_t ps_effect_stream(const ps_effect *effect, uint64_t channel) {
    return ps_stream(effect->seed,
                     PS_FIRST_CHANNEL + ((uint64_t)effect->emitter_id << 16) + channel);
}

PS_INLINE double ps_within(ps_range range, double share) {
    return range.least + (range.most - range.least) * share;
}

PS_INLINE bool ps_has_kill_plane(const ps_full_effect *effect) {
    const double *normal = effect->kill_plane.normal;
    return normal[0] != 0 || normal[1] != 0 || normal[2] != 0;
}

/* sway * sin(2 pi (number . place + phase + rate * time / period)), with sway across number. */
typedef struct {
    float number[3], sway[3], phase, rate;
} ps_wave;

/* One effect of a family, made ready for one frame. */
typedef struct {
    const ps_full_effect *effect;
    int64_t now_us;
    int simd;
    ps_wave waves[PS_WAVES];
} ps_generation;

/* ---- launch.c ---- */

/* Sets the position and velocity at birth. A child's slots hold its parent's on the way in. */
PS_PRIVATE void ps_launch(const ps_generation *generation, ps_follower *origin, ps_run *run,
                          ps_slots slots);

/* ---- motion.c: these take launched slots ---- */

PS_PRIVATE void ps_make_waves(ps_generation *generation);

/* Moves them to `ages_us`, which they have `ago_us` before now; NULL is now. */
PS_PRIVATE void ps_advance(const ps_generation *generation, ps_follower *origin, ps_run *run,
                           ps_slots slots, const double *ages_us, const double *ago_us);

/* Keeps, of the first `count`, those that have never been behind the kill plane. */
PS_PRIVATE size_t ps_drop_killed(const ps_generation *generation, ps_run *run, size_t count);

/* The end of a slot's lifetime, or the age at which it meets the kill plane if that is first. */
PS_PRIVATE double ps_death_us(const ps_full_effect *effect, ps_run *run, size_t slot);

/* ---- write_run.c ---- */

/* Writes the first `count` as rows, from `out` on. Returns whether they all fit floats. */
PS_PRIVATE bool ps_write_run(const ps_generation *generation, const ps_run *run, size_t count,
                             char *out, ps_effect_rows rows);

#endif
