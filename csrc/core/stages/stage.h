/* What a kind of stage is to the rest of the core. Each has one file, with its defaults, its packed
   form, its check and its kernel. A new kind is that file, its struct in partsort.h, and a line in
   the list below and in partsort.c. */
#ifndef PS_STAGE_H
#define PS_STAGE_H

#include "../base/checks.h"
#include "reader.h"
#include "run.h"

/* In rising order of kind. */
#define PS_STAGE_CLASSES(X) \
    X(direction) \
    X(velocity) \
    X(box) \
    X(cylinder) \
    X(sphere) \
    X(surface) \
    X(cone) \
    X(radial_speed) \
    X(origin) \
    X(scatter) \
    X(kill_plane) \
    X(bounce) \
    X(forces) \
    X(orbit) \
    X(turbulence) \
    X(carrier) \
    X(size) \
    X(color) \
    X(size_scale) \
    X(tint) \
    X(opacity) \
    X(inherit) \
    X(rotation)

#define PS_CLASS_INDEX(name) PS_INDEX_OF_##name,
enum { PS_STAGE_CLASSES(PS_CLASS_INDEX) PS_CLASS_COUNT };

typedef enum { PS_LAUNCH = 1, PS_PATH, PS_DISPLACEMENT, PS_APPEARANCE } ps_phase;

PS_INLINE ps_phase ps_phase_of(ps_stage_kind kind) { return (ps_phase)(kind / 1000); }

/* Works on every slot of a run. It gives no result, but the SIMD variants need a type to return. */
typedef bool ps_kernel(const ps_stage *stage, const ps_run *run);
typedef struct {
    ps_kernel *by_simd[3];
} ps_kernels;

typedef struct {
    const char *name; /* in a packed definition */
    ps_stage defaults;
    void (*read)(ps_reader *reader, ps_stage *stage);
    /* NULL or a sentence. The effect's earlier stages are known to be sound. */
    const char *(*fault)(const ps_stage *stage, const ps_effect_def *effect);
    ps_kernels kernels;             /* of its phase; it may have none */
    bool is_implied;                /* an effect that lacks it plays with its defaults */
    bool needs_centres, needs_aims; /* it reads these columns, which are otherwise left unset */
    /* A stage that ends lives early has these two, for launched slots. The first writes 1 to
       spare_words[0] for those that have reached their ages, and else 0. The second lowers
       `deaths_us`. */
    ps_kernels find_survivors, find_deaths;
} ps_stage_class;

#define PS_DECLARE_CLASS(name) PS_PRIVATE const ps_stage_class *ps_##name##_class(void);
PS_STAGE_CLASSES(PS_DECLARE_CLASS)

/* Compiles `name(stage, run, work)` for each instruction set. It gets its own copies of all three,
   so that the compiler knows that writing to a column changes none of them. */
#define PS_KERNEL(name) \
    PS_INLINE bool name##_kernel(const ps_stage *stage, const ps_run *run) { \
        const ps_stage own_stage = *stage; \
        const ps_run own_run = *run; \
        const ps_workspace own_work = *run->work; \
        name(&own_stage, &own_run, &own_work); \
        return true; \
    } \
    PS_TRIPLETS(bool, name##_kernel, (const ps_stage *stage, const ps_run *run), (stage, run))

/* The ps_kernels of a PS_KERNEL. */
#define PS_KERNELS_OF(name) \
    { \
        { \
            ps_portable_##name##_kernel, ps_avx2_##name##_kernel, PS_WIDEST(name##_kernel) \
        } \
    }

/* An effect's stages, by class, with those that are implied. */
typedef struct ps_plan {
    const ps_effect_def *effect;
    const ps_stage *stages[PS_CLASS_COUNT]; /* NULL where it has none */
    uint32_t classes_in[PS_APPEARANCE + 1]; /* for each phase, a bit for each that it has */
    bool needs_centres, ends_lives_early;
} ps_plan;

PS_INLINE uint64_t ps_run_stream(const ps_run *run, uint64_t channel) {
    uint64_t first_channel = PS_FIRST_CHANNEL + ((uint64_t)run->plan->effect->emitter_id << 16);
    return ps_stream(run->seed, first_channel + channel);
}

/* Each slot's number in [0, 1) on a channel. */
PS_INLINE void ps_draw_shares(const ps_run *run, uint64_t channel, double *shares) {
    ps_random_units(run->simd, run->mixed_ids, run->count, ps_run_stream(run, channel), shares);
}

/* The angle of each slot's share of a turn, on a channel. A loop of its own is quicker than this
   long chain of steps within another. */
PS_INLINE void ps_draw_angles(const ps_run *run, uint64_t channel, double *sines, double *cosines) {
    ps_draw_shares(run, channel, sines);
    PS_FOR_EACH(i, run->count) {
        const ps_angle angle = ps_angle_of_turns(sines[i]);
        sines[i] = angle.sine;
        cosines[i] = angle.cosine;
    }
}

/* ---- stage.c ---- */

PS_PRIVATE const ps_stage_class *ps_class_at(int index);

/* The index of a kind's class, or -1. */
PS_PRIVATE int ps_class_index(ps_stage_kind kind);

/* The effect's stage of a kind, or NULL. */
PS_PRIVATE const ps_stage *ps_find_stage(const ps_effect_def *effect, ps_stage_kind kind);

PS_PRIVATE void ps_make_plan(const ps_effect_def *effect, ps_plan *plan);

/* Applies the one of `kernels` that suits the run, if there is one. */
PS_PRIVATE void ps_apply(const ps_kernels *kernels, const ps_stage *stage, const ps_run *run);

/* Takes a run through one phase. The launch starts from the positions that the run holds. */
PS_PRIVATE void ps_run_phase(ps_phase phase, const ps_run *run);

/* Moves launched slots to their ages: the path, and then the displacement. */
PS_PRIVATE void ps_advance(const ps_run *run);

/* These two apply each stage's kernel of that name. */
PS_PRIVATE void ps_find_survivors(const ps_run *run);
PS_PRIVATE void ps_find_deaths(const ps_run *run);

#endif
