/* A stage class is what the rest of the core knows of a kind of stage. Each kind has one file, with
   its defaults, its packed form, its check and its kernel. A new kind needs that file, a struct in
   partsort.h, a line in the list below and a line in partsort.c. */
#ifndef PS_STAGE_H
#define PS_STAGE_H

#include "../base/checks.h"
#include "../emit/curve.h"
#include "../emit/trajectory.h"
#include "reader.h"
#include "run.h"

/* In rising order of kind. */
#define PS_STAGE_CLASSES(X) \
    X(chance) \
    X(ribbon) \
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
    X(rotation) \
    X(tumble)

#define PS_CLASS_INDEX(name) PS_INDEX_OF_##name,
enum { PS_STAGE_CLASSES(PS_CLASS_INDEX) PS_CLASS_COUNT };

typedef enum { PS_LAUNCH = 1, PS_PATH, PS_DISPLACEMENT, PS_APPEARANCE } ps_phase;

PS_INLINE ps_phase ps_phase_of(ps_stage_kind kind) { return (ps_phase)(kind / 1000); }

/* A kernel works on every slot of a run. Its result means nothing: the macros that make SIMD
   variants cannot return void. */
typedef bool ps_kernel(const ps_stage *stage, const ps_run *run);
typedef struct {
    ps_kernel *by_simd[3];
} ps_kernels;

typedef struct {
    const char *name; /* as a .pscene spells it */
    ps_stage defaults;
    void (*read)(ps_reader *reader, ps_stage *stage);
    /* Returns NULL, or a sentence that says what is wrong. The effect's earlier stages are known to
       be sound. */
    const char *(*fault)(const ps_stage *stage, const ps_effect_def *effect);
    ps_kernels kernels; /* run in the stage's phase; a class may have none */
    bool is_implied;    /* an effect that lacks the stage plays with its defaults */
    /* Whether the stage reads these columns, which are otherwise unset. */
    bool needs_centres, needs_aims;
    /* A stage that ends lives early has these two, which work on launched slots. find_survivors
       writes 1 to spare_words[0] for each slot that has lived to its age, and 0 for the others.
       find_deaths lowers `deaths_us`. */
    ps_kernels find_survivors, find_deaths;
} ps_stage_class;

#define PS_DECLARE_CLASS(name) PS_PRIVATE const ps_stage_class *ps_##name##_class(void);
PS_STAGE_CLASSES(PS_DECLARE_CLASS)

/* A copy of a launched run, whose count includes its padding. */
PS_INLINE ps_run ps_with_padding(const ps_run *run) {
    ps_run padded = *run;
    padded.count = ps_padded(run->count);
    /* The padding copies the last slot, so an empty cohort after that slot must not get it. */
    while (padded.cohort_count > 1 && run->cohorts[padded.cohort_count - 1].begin >= run->count)
        padded.cohort_count--;
    return padded;
}

/* Compiles `name(stage, run, work)` for each instruction set. The function gets its own copies of
   all three structs, so the compiler knows that writing to a column cannot change them. */
#define PS_KERNEL(name) \
    PS_INLINE bool name##_kernel(const ps_stage *stage, const ps_run *run) { \
        const ps_stage own_stage = *stage; \
        const ps_run own_run = ps_with_padding(run); \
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

/* A plan lists an effect's stages by class, including the implied stages. */
typedef struct ps_plan {
    const ps_effect_def *effect;
    const ps_stage *stages[PS_CLASS_COUNT]; /* NULL for a class that the effect lacks */
    /* For each phase, a bit for each class that is present. */
    uint32_t classes_in[PS_APPEARANCE + 1];
    bool needs_centres, ends_lives_early;
    bool blends_ends; /* the effect is a ribbon whose births may differ by their random numbers */
} ps_plan;

PS_INLINE uint64_t ps_cohort_seed(const ps_run *run, size_t cohort) {
    const ps_instance *instance = run->cohorts[cohort].instance;
    return run->plan->effect->seed + (instance ? instance->seed : 0);
}

/* A follower of the instance's path, which takes times as the run's columns hold them. */
PS_INLINE ps_follower ps_path_follower(const ps_run *run) {
    return (ps_follower){.trajectory = &run->instance->path,
                         .epoch_us = (double)(run->instance->start_us + run->epoch_us)};
}

/* The way that a slot's parent moves, or the unit vector `direction` if the parent is still. */
PS_INLINE ps_vector ps_heading_of(const ps_workspace *work, size_t slot, ps_vector direction) {
    const ps_vector velocity = ps_slot_vector(work->parent_velocities, slot);
    const bool is_moving = ps_rough_length(velocity) > 0;
    return ps_either(is_moving, ps_unit(ps_either(is_moving, velocity, direction)), direction);
}

/* ---- stage.c ---- */

PS_PRIVATE const ps_stage_class *ps_class_at(int index);

/* The index of a kind's class, or -1. */
PS_PRIVATE int ps_class_index(ps_stage_kind kind);

/* The effect's stage of a kind, or NULL. */
PS_PRIVATE const ps_stage *ps_find_stage(const ps_effect_def *effect, ps_stage_kind kind);

PS_PRIVATE void ps_make_plan(const ps_effect_def *effect, ps_plan *plan);

/* Applies the kernel for the run's SIMD level, if `kernels` has any. */
PS_PRIVATE void ps_apply(const ps_kernels *kernels, const ps_stage *stage, const ps_run *run);

/* Takes a run through some of its plan's stages, as a bit for each class. */
PS_PRIVATE void ps_run_classes(uint32_t classes, const ps_run *run);

/* Takes a run through one phase. The launch starts from the positions that the run holds. */
PS_PRIVATE void ps_run_phase(ps_phase phase, const ps_run *run);

/* Moves launched slots to their ages: the path, and then the displacement. */
PS_PRIVATE void ps_advance(const ps_run *run);

/* These two apply every stage's kernel of the same name. */
PS_PRIVATE void ps_find_survivors(const ps_run *run);
PS_PRIVATE void ps_find_deaths(const ps_run *run);

/* ---- draws.c ---- */

/* Writes each slot's random number in [0, 1) on a channel, from the slot `first` on. It may
   overwrite a group of slots after them. */
PS_PRIVATE void ps_draw_shares_from(const ps_run *run, size_t first, uint64_t channel,
                                    double *shares);

PS_INLINE void ps_draw_shares(const ps_run *run, uint64_t channel, double *shares) {
    ps_draw_shares_from(run, 0, channel, shares);
}

/* The same for a list of the run's particles. */
PS_PRIVATE void ps_draw_shares_at(const ps_run *run, ps_drawers drawers, uint64_t channel,
                                  double *shares);

/* Writes the sine and cosine of a random angle for each slot, on a channel. */
PS_PRIVATE void ps_draw_angles(const ps_run *run, uint64_t channel, double *sines, double *cosines);

/* All of a run's slots, as they draw random numbers. */
PS_PRIVATE ps_drawers ps_drawers_of(const ps_run *run);

/* ---- carrier.c ---- */

/* The present rotation of local space, for a run that has a carrier. */
PS_PRIVATE ps_quaternion ps_carrier_rotation(const ps_run *run);

/* ---- ribbon.c ---- */

/* False only if two births at one time are sure to be the same particle. */
PS_PRIVATE bool ps_births_may_differ(const ps_effect_def *effect);

/* ---- rotation.c ---- */

/* Writes the quaternion that turns each slot's quad, as four columns. It uses the last four spare
   columns. */
PS_PRIVATE void ps_find_orientations(const ps_run *run, double *const orientation[4]);

/* ---- origin.c ---- */

/* Moves slots that have left their origin to where their instance's path was at each birth. */
PS_PRIVATE void ps_leave_path(const ps_run *run);

#endif
