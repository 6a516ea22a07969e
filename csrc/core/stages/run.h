/* A run: some of an effect's particles, held a column at a time so that the arithmetic vectorises.
   Each particle has a slot, which is its index in every column. A run may hold the particles of
   several instances, so that small instances too fill the vectors. */
#ifndef PS_RUN_H
#define PS_RUN_H

#include "../base/maths.h"
#include "../base/random.h"

enum {
    PS_LONGEST_RUN = 128, /* slots; at this length, a run's columns fit the first cache */
    /* From the launch on, copies of the last slot fill a run up to a multiple of this many. A
       kernel works on those too, and so has no slow loop for a remainder. */
    PS_SLOT_GROUP = PS_MAY_USE_AVX2 ? 8 : 4,
    PS_MOST_COHORTS = 64,
    PS_SPARE_COLUMNS = 15,
    PS_SPARE_WORDS = 4,
    PS_WAVES = 12,
    PS_MOST_IMPACTS = 32
};

typedef struct {
    double *axis[3];
} ps_vectors;
#define PS_AXES(vectors) (vectors).axis[0], (vectors).axis[1], (vectors).axis[2]

/* An effect's field of turbulence. The field depends only on the seed, so it is kept from run to
   run. A wave is sway * sin(2 pi (number . place + phase +- time / period)), with its sway across
   its number. The waves are listed by their place in a group of three, by axis, and by group. */
typedef struct {
    bool is_made;
    uint64_t seed;
    float numbers[3][3][PS_WAVES / 3], sways[3][3][PS_WAVES / 3], phases[3][PS_WAVES / 3];
} ps_swirl;

/* The slots of a run that belong to one instance. They end where the next cohort begins. */
typedef struct {
    const ps_instance *instance; /* or NULL */
    int64_t now_us;              /* on the instance's clock */
    size_t begin;
} ps_cohort;

/* What a column of seeds was last filled for. */
typedef struct {
    const struct ps_plan *plan;
    const ps_cohort *cohorts; /* NULL once any run's slots have changed */
} ps_seed_owner;

/* Columns that last for one phase or one stage, so all generations share them. */
typedef struct {
    /* From birth to the end of the launch. */
    double *born_us;   /* the time of birth, counted from the run's epoch */
    double *left_us;   /* for a child, the parent's age at the child's birth */
    double *oldest_us; /* for a child until it is sifted, the oldest that it may truly be */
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
    /* Each slot's mixed seed, for draws.c. */
    uint64_t *mixed_seeds;
    ps_seed_owner *seed_owner;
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
    ps_cohort *cohorts;
    size_t cohort_count; /* at least 1 */
    /* The instance whose births were added last, or NULL. An instance shares a run only if it has
       no path, density or carrier, and an epoch of 0. */
    const ps_instance *instance;
    /* That instance's clock. Times in columns count from the epoch, which keeps them sharp. */
    int64_t now_us, epoch_us;

    int64_t *ids;
    int64_t *random_ids; /* the ids that key the random numbers; `ids` unless the effect repeats */
    uint64_t *mixed_ids; /* ps_mix of each random id */
    uint64_t *parent_slots;
    const double *birth_times_us; /* all those of a child's schedule, or NULL */
    double *ages_us, *lifetimes_us;
    double
        *deaths_us; /* in ancestors and ribbons: the age at death, by lifetime or by kill plane */
    /* If this is not NULL, a bounce writes the age at each impact here, and DBL_MAX after the last.
       Each slot has PS_MOST_IMPACTS places. */
    double *impacts_us;
    double *ago_us; /* how long ago each slot had its age; NULL means now */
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

PS_INLINE size_t ps_padded(size_t slots) {
    return (slots + PS_SLOT_GROUP - 1) & ~(size_t)(PS_SLOT_GROUP - 1);
}

/* Copies one 8-byte cell to a group of slots. */
PS_INLINE void ps_fill_group(void *group, const void *cell) {
    typedef uint64_t PS_MAY_ALIAS any_cell;
    const uint64_t bits = *(const any_cell *)cell;
    PS_FOR_EACH(i, PS_SLOT_GROUP)
        ((any_cell *)group)[i] = bits;
}

/* Copies a column's last cell into its padding. */
PS_INLINE void ps_pad_column(void *column, size_t count) {
    ps_fill_group((uint64_t *)column + count, (uint64_t *)column + count - 1);
}

typedef struct {
    size_t begin, end;
} ps_slots;

PS_INLINE ps_slots ps_cohort_slots(const ps_run *run, size_t cohort) {
    const size_t end = cohort + 1 < run->cohort_count ? run->cohorts[cohort + 1].begin : run->count;
    return (ps_slots){PS_MIN(run->cohorts[cohort].begin, run->count), PS_MIN(end, run->count)};
}

/* Fills some slots of a column, and may overwrite a group of slots after them. */
PS_INLINE void ps_fill_slots(double *column, ps_slots slots, double value) {
    PS_FOR_EACH(i, ps_padded(slots.end - slots.begin))
        column[slots.begin + i] = value;
}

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
