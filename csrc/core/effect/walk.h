/* One task's way through a family. */
#ifndef PS_WALK_H
#define PS_WALK_H

#include "slots.h"

typedef enum {
    PS_TALLYING, /* adds up the births of the last generation, without looking at them */
    PS_COUNTING, /* also finds how many of those births are alive */
    PS_WRITING   /* also writes the living particles */
} ps_pass;

typedef struct {
    /* The caller sets these, and starts the totals from 0. */
    const ps_family *family;
    ps_pass pass;
    int last_generation; /* the walk goes no deeper; only a tally stops before the youngest */
    int64_t most_births; /* the walk gives up after more births than this in the last generation */
    ps_writer writer;
    size_t next_row, rows_left;
    ps_runs runs;

    int64_t births, living; /* of the last generation */
    unsigned flags;         /* as ps_write_run gives them */

    size_t sifted[PS_MAX_GENERATIONS]; /* how many of each run's slots have been sifted */
} ps_walk;

/* Walks the window's births of the eldest generation, and all their descendants that matter. */
PS_PRIVATE void ps_walk_window(ps_walk *walk, int simd, const ps_instance *instance,
                               ps_window window);

#endif
