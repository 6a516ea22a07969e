/* The runs that one task works on: one for each generation of a family. */
#ifndef PS_RUNS_H
#define PS_RUNS_H

#include "../base/arena.h"
#include "family.h"

typedef struct {
    ps_run of[PS_MAX_GENERATIONS];
    ps_workspace work;
    bool has_lives;
    ps_seed_owner seed_owner;
    double *birth_times_us[PS_MAX_GENERATIONS]; /* for ps_list_births */
    /* For each slot of a child's run, a copy of its parent, moved to where that parent was at the
       child's birth. */
    struct {
        uint64_t *mixed_ids;
        double *lifetimes_us, *ago_us, *inherited_scales;
        ps_vectors centres;
    } parents;
    double *impacts_us[PS_MAX_GENERATIONS]; /* for each generation whose impacts have children */
} ps_runs;

/* Takes the columns of each generation's run from the arena. */
PS_PRIVATE void ps_lay_out_runs(ps_arena *arena, const ps_family *family, ps_runs *runs);

/* The most memory that ps_lay_out_runs takes for this many generations, whatever their stages. */
PS_PRIVATE size_t ps_most_runs_size(int generations);

/* Which of a run's columns hold values so far. */
typedef enum { PS_BORN, PS_LAUNCHED, PS_FINISHED } ps_progress;

/* Drops each slot from `first` on whose `keep` is 0, and closes the gaps. */
PS_PRIVATE void ps_keep_slots(ps_run *run, ps_progress progress, size_t first,
                              const uint64_t *keep);

/* Fills the padding after a run's last slot. */
PS_PRIVATE void ps_pad_run(const ps_run *run, ps_progress progress);

PS_PRIVATE size_t ps_count_flags(const uint64_t *flags, size_t count);

/* The slots that are added from now on belong to this instance. The run must have room for one more
   cohort. */
PS_PRIVATE void ps_start_cohort(ps_run *run, const ps_instance *instance, int64_t now_us);

/* Drops every slot. Those that are added next belong to the last cohort's instance. */
PS_PRIVATE void ps_clear_run(ps_run *run);

/* ---- launch.c ---- */

/* Gives each slot of a generation its position and velocity at birth. */
PS_PRIVATE void ps_launch(const ps_runs *runs, int generation);

/* Finds the impacts that a launched generation has had so far. The next generation's run must be
   empty, since its columns are used. */
PS_PRIVATE void ps_find_impacts(const ps_runs *runs, int generation);

/* ---- rows.c ---- */

enum { PS_PAST_FLOAT = 1, PS_PAST_IDS = 2 };

/* A writer stores a finished run in its target, from `first_row` on. Many threads may call `store`
   at once. `store` may use the run's spare columns, and returns
   PS_PAST_FLOAT or PS_PAST_IDS for values that do not fit. */
typedef struct {
    unsigned (*store)(const void *target, const ps_run *run, size_t first_row);
    const void *target;
} ps_writer;

/* Places slots that have their appearance by their instance, and gives the run to the writer.
   Returns the writer's flags. */
PS_PRIVATE unsigned ps_write_run(const ps_run *run, size_t first_row, ps_writer writer);

/* Writes each slot's variant, which a float holds exactly. */
PS_PRIVATE void ps_draw_variants(const ps_run *run, double *variants);

/* The target of ps_store_particles. */
typedef struct {
    const ps_effect_query *query;
    ps_effect_rows rows;
} ps_particle_target;

PS_PRIVATE unsigned ps_store_particles(const void *target, const ps_run *run, size_t first_row);

/* ---- frame.c ---- */

/* ps_particles_scratch, for any context with at most this many threads. */
PS_PRIVATE size_t ps_frame_scratch(const ps_effect_def *effect, size_t instance_count, int threads);

/* ps_write_particles, for any writer. */
PS_PRIVATE ps_status ps_write_frame(const ps_context *context, const ps_effect_query *query,
                                    const ps_effect_frame *frame, ps_writer writer, void *scratch);

/* ---- load.c ---- */

/* Reads and checks a list of effects, and returns its length. `effects` is NULL if the reader only
   measures. */
PS_PRIVATE size_t ps_read_effects(ps_reader *reader, ps_effect_def *effects);

#endif
