/* A run: some of an effect's particles, held a column at a time so that the arithmetic vectorises.
   Each particle has a slot, which is its index in every column. */
#ifndef PS_RUN_H
#define PS_RUN_H

#include "../base/maths.h"
#include "../base/random.h"

enum {
    PS_LONGEST_RUN = 128, /* slots; at this length, a run's columns fit the first cache */
    PS_SPARE_COLUMNS = 7,
    PS_SPARE_WORDS = 3,
    PS_WAVES = 12,
    PS_MOST_IMPACTS = 32
};

typedef struct {
    double *axis[3];
} ps_vectors;

/* sway * sin(2 pi (number . place + phase + rate * time / period)), with sway across number. */
typedef struct {
    float number[3], sway[3], phase, rate;
} ps_wave;

/* An effect's field of turbulence. The field depends only on the seed, so it is kept from run to
   run. */
typedef struct {
    bool is_made;
    uint64_t seed;
    ps_wave waves[PS_WAVES];
} ps_swirl;

/* Columns that last for one phase or one stage, so all generations share them. */
typedef struct {
    /* From birth to the end of the launch. */
    double *born_us; /* the time of birth, counted from the run's epoch */
    double *left_us; /* for a child, the parent's age at the child's birth */
    ps_vectors aims, parent_velocities;
    /* The time that the path has yet to cover. Each stage of the path subtracts the time that it
       has dealt with. */
    double *seconds_left;
    /* With a bounce, the seconds from birth to the last impact. For a particle that is still in
       flight, the value is more than the age. The appearance reads this column too. */
    double *seconds_in_flight;
    /* The appearance. */
    double *sizes, *colors[4], *rotations_deg;
    /* See ps_lives. */
    double *lives;
    bool *has_lives;
    /* A stage may use these as it likes. The columns of doubles lie one after another in memory. */
    double *spare[PS_SPARE_COLUMNS];
    uint64_t *spare_words[PS_SPARE_WORDS];
} ps_workspace;

typedef struct ps_run {
    const struct ps_plan *plan;
    const struct ps_run *parent; /* holds the parents of these particles, as they were launched */
    const ps_workspace *work;
    ps_swirl *swirl;
    size_t count;
    int simd;
    const ps_instance *instance; /* or NULL */
    uint64_t seed;               /* the effect's seed plus the instance's seed */
    /* The instance's clock. Times in columns count from the epoch, which keeps them sharp. */
    int64_t now_us, epoch_us;

    int64_t *ids;
    int64_t *random_ids; /* the ids that key the random numbers; `ids` unless the effect repeats */
    uint64_t *mixed_ids; /* ps_mix of each random id */
    uint64_t *parent_slots;
    double *ages_us, *lifetimes_us;
    double
        *deaths_us; /* in ancestors and ribbons: the age at death, by lifetime or by kill plane */
    /* If this is not NULL, a bounce writes the age at each impact here, and DBL_MAX after the last.
       Each slot has PS_MOST_IMPACTS places. */
    double *impacts_us;
    const double *ago_us; /* how long ago each slot had its age; NULL means now */
    ps_vectors positions, velocities;
    ps_vectors centres; /* the origin at birth; only where a stage asks for it */
    /* For a child, the size of the terms that were summed to give its parent's position. The
       rounding error of the child's birthplace is in proportion to that size. */
    double *inherited_scales;
    /* Only in a ribbon that is written: each slot's marks, and for a partner its share. */
    uint64_t *marks;
    double *partner_shares;
} ps_run;

/* A ribbon's end takes two slots until its appearance is known: its own, and then its partner's. */
enum {
    PS_STARTS_STRAND = 1,
    PS_IS_HEAD = 2,
    PS_IS_PARTNER = 4,
    PS_JOINS_OLDER = 8,
    PS_JOINS_NEWER = 16,
    PS_STRAND_SHIFT = 8 /* the bits from here up hold the row's `strand` */
};

PS_INLINE bool ps_has_path(const ps_run *run) {
    return run->instance && run->instance->path.path.count;
}

PS_INLINE ps_vector ps_slot_vector(ps_vectors columns, size_t slot) {
    return (ps_vector){columns.axis[0][slot], columns.axis[1][slot], columns.axis[2][slot]};
}

PS_INLINE void ps_set_slot(ps_vectors columns, size_t slot, ps_vector v) {
    columns.axis[0][slot] = v.x;
    columns.axis[1][slot] = v.y;
    columns.axis[2][slot] = v.z;
}

PS_INLINE void ps_add_to_slot(ps_vectors columns, size_t slot, ps_vector v) {
    ps_set_slot(columns, slot, ps_sum(ps_slot_vector(columns, slot), v));
}

/* Three of the spare columns, from this one on. */
PS_INLINE ps_vectors ps_spare_vectors(const ps_workspace *work, int first) {
    return (ps_vectors){{work->spare[first], work->spare[first + 1], work->spare[first + 2]}};
}

PS_INLINE void ps_fill(double *column, size_t count, double value) {
    PS_FOR_EACH(i, count)
        column[i] = value;
}

/* Whether each value is at least `from`, and below `to`. */
PS_INLINE bool ps_all_between(const double *values, size_t count, double from, double to) {
    uint64_t inside = 1;
    PS_FOR_EACH(i, count)
        inside &= (from <= values[i]) & (values[i] < to);
    return inside;
}

/* An effect draws its random numbers from ps_id_random, on the channel PS_FIRST_CHANNEL +
   (emitter_id << 16) + one of these offsets. A use that needs several numbers also takes the next
   few channels. */
#define PS_FIRST_CHANNEL (UINT64_C(1) << 63)
enum {
    PS_FOR_LIFETIME = 0,
    PS_FOR_SCATTERED_POSITION = 0x100,
    PS_FOR_SCATTERED_VELOCITY = 0x200,
    PS_FOR_SHAPE = 0x300,
    PS_FOR_CONE = 0x400,
    PS_FOR_SPEED = 0x402,
    PS_FOR_RADIAL_SPEED = 0x403,
    PS_FOR_SIZE_SCALE = 0x500,
    PS_FOR_SIZE = 0x501,
    PS_FOR_ROTATION = 0x600,
    PS_FOR_SPIN = 0x601,
    PS_FOR_TUMBLE = 0x610,
    PS_FOR_ORBIT_SPEED = 0x700,
    PS_FOR_ORBIT_RADIUS = 0x701,
    PS_FOR_TINT = 0x800,
    PS_FOR_OPACITY = 0x801,
    PS_FOR_VARIANT = 0x900,
    PS_FOR_CHANCE = 0xA00
};

#endif
