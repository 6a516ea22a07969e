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
    /* Of a ribbon's last row so far. */
    uint64_t strand;
    bool was_stopped;
} ps_walk;

/* Whether this pass needs a generation's positions: to write them, or to know who has died or
   bounced. */
PS_PRIVATE bool ps_needs_launch(const ps_walk *walk, int generation);

/* Gives the youngest generation's finished run to the writer. */
PS_PRIVATE void ps_hand_over(ps_walk *walk, ps_run *run);

/* Walks the window's births of the eldest generation, and all their descendants that matter. Some
   may be left in their run, for the next window's births to join. */
PS_PRIVATE void ps_walk_window(ps_walk *walk, int simd, const ps_instance *instance,
                               ps_window window);

/* Deals with the births that the last window has left. */
PS_PRIVATE void ps_finish_walk(ps_walk *walk);

/* ---- strands.c ---- */

/* Adds the slots of the ribbon that one running of the youngest generation's schedule makes.
   `now_us` is the time on that schedule, and `until_us` is when its emitter was last there. Those
   times round on a very old clock, so no birth is taken from outside the range that is `allowed`.
 */
PS_PRIVATE void ps_visit_strands(ps_walk *walk, ps_birth_range allowed, double now_us,
                                 double until_us);

/* About how many dropped births an end passes over to find its neighbour, among `birth_count`. A
   tally counts them, so that the limit on births also limits the time of that search. */
PS_PRIVATE int64_t ps_births_skipped(const ps_run *run, int64_t birth_count);

/* ---- breaks.c ---- */

/* The time up to which a ribbon is unbroken from `from_us` on, or `limit_us` if that is sooner. The
   times are on the run's schedule, which began at `began_us` on the instance's clock. */
PS_PRIVATE double ps_unbroken_until(const ps_run *run, double began_us, double from_us,
                                    double limit_us);

/* ---- ribbon_rows.c ---- */

/* Counts or writes a ribbon's slots, and empties their run. If the strand `goes_on`, the last slot
   only shows what comes next, and must be added again. */
PS_PRIVATE void ps_finish_ribbon(ps_walk *walk, bool goes_on);

#endif
