/* The runs that one task works on: one for each generation of a family. */
#ifndef PS_RUNS_H
#define PS_RUNS_H

#include "../base/arena.h"
#include "family.h"

typedef struct {
    ps_run of[PS_MAX_GENERATIONS];
    ps_workspace work;
    bool has_lives;
    /* For each slot of a child's run, a copy of its parent that is moved to where the child left.
     */
    struct {
        uint64_t *mixed_ids;
        double *lifetimes_us, *ago_us, *inherited_scales;
        ps_vectors centres;
    } parents;
} ps_runs;

/* Takes columns of `capacity` slots, which is a multiple of 4. */
PS_PRIVATE void ps_lay_out_runs(ps_arena *arena, const ps_family *family, size_t capacity,
                                ps_runs *runs);

/* The memory that ps_lay_out_runs takes. */
PS_PRIVATE size_t ps_runs_size(const ps_family *family, size_t capacity);

/* Which of a run's columns hold values so far. */
typedef enum { PS_BORN, PS_LAUNCHED } ps_progress;

/* Closes up the slots from `first` on, to those whose `keep` is 1. The one place that drops slots.
 */
PS_PRIVATE void ps_keep_slots(ps_run *run, ps_progress progress, size_t first,
                              const uint64_t *keep);

/* ---- launch.c ---- */

/* Gives each slot of a generation its position and velocity at birth. */
PS_PRIVATE void ps_launch(const ps_runs *runs, int generation);

/* ---- rows.c ---- */

enum { PS_PAST_FLOAT = 1, PS_PAST_IDS = 2 };

/* Finds the appearance of slots that are at their ages, and writes them as `rows`. Returns those
   flags for what does not fit. */
PS_PRIVATE unsigned ps_write_rows(const ps_run *run, const ps_effect_query *query,
                                  const ps_instance *instance, ps_effect_rows rows);

#endif
