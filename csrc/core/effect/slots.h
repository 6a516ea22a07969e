/* Filling a run with births, and keeping those that matter. */
#ifndef PS_SLOTS_H
#define PS_SLOTS_H

#include "runs.h"

/* One running of a child's schedule, by the parent in a slot. */
typedef struct {
    size_t slot;
    double age_us;      /* the parent's age when the schedule starts */
    int64_t elder_ones; /* the children that the parent's earlier starts could have */
    bool rides_along;   /* each child is born where the parent is at that time, not at the start */
    double end_us;      /* the schedule's times from this one on come too late */
} ps_start;

/* The births (before, last] of one schedule. The eldest generation's start is NULL. */
typedef struct {
    int64_t before, last;
    const ps_start *start;
} ps_birth_range;

PS_INLINE size_t ps_births_that_fit(const ps_run *run, ps_birth_range births) {
    return (size_t)PS_MIN(births.last - births.before, (int64_t)(PS_LONGEST_RUN - run->count));
}

/* Adds as many of the births as fit to the generation's run, and returns how many it added. */
PS_PRIVATE size_t ps_add_births(const ps_family *family, int generation, ps_run *run,
                                ps_birth_range births);

/* Adds one slot with a birth's random numbers and one lifetime, as if that birth came at `time_us`
   on its schedule and were `age_us` old. The run must have room. */
PS_PRIVATE void ps_add_birth_at(const ps_family *family, ps_run *run, const ps_start *start,
                                int64_t number, double time_us, double age_us);

/* Whether the chance and the density keep a birth. The run must have room for one slot. */
PS_PRIVATE bool ps_keeps_birth(const ps_family *family, ps_run *run, const ps_start *start,
                               int64_t number, double time_us);

/* The probability that a birth is kept, before any steps of density. */
PS_PRIVATE double ps_steady_chance(const ps_run *run);

/* Whether a chance or a density can drop some of the run's births. */
PS_PRIVATE bool ps_is_thinned(const ps_run *run);

/* Draws the lifetimes of the slots from `first` on, and writes a flag for each to the start of
   spare_words[0]. The flag is 1 if the particle has been born, is kept by its chance and, with
   `must_live`, is still within its lifetime. Returns how many flags are 1. */
PS_PRIVATE size_t ps_sift_births(const ps_run *run, size_t first, bool must_live);

#endif
