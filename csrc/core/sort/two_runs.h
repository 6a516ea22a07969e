/* The short cut for one sorted run after another. */
#ifndef PS_TWO_RUNS_H
#define PS_TWO_RUNS_H

#include "../base/platform.h"

PS_PRIVATE size_t ps_two_runs_scratch(size_t count);

/* Sorts as ps_argsort does, if the keys fall just once, and not near an end. Otherwise it returns
   false. */
PS_PRIVATE bool ps_sort_if_two_runs(const ps_context *context, ps_column keys, size_t count,
                                    bool descending, uint32_t *order, void *scratch);

#endif
