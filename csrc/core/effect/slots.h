/* Filling a run with births, and keeping those that matter. */
#ifndef PS_SLOTS_H
#define PS_SLOTS_H

#include "runs.h"

/* Some births (before, last] of one schedule: the eldest's, or the one that a parent runs. */
typedef struct {
    int64_t before, last;
    size_t parent_slot;
} ps_birth_range;

/* Adds as many of the births to the generation's run as it has room for, and returns how many. */
PS_PRIVATE size_t ps_add_births(const ps_family *family, int generation, ps_run *run,
                                ps_birth_range births);

/* Draws the lifetimes of the slots from `first` on, and writes to spare_words[0], from its start,
   whether each has been born, and if `must_live`, is within its lifetime. Returns how many are. */
PS_PRIVATE size_t ps_sift_births(const ps_run *run, size_t first, bool must_live);

/* The births of a parent's children that can matter, and a few that may not. */
PS_PRIVATE ps_birth_range ps_children_of(const ps_run *parents, size_t slot,
                                         const ps_generation *children);

#endif
