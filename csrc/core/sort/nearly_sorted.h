/* The short cut for input that is almost in order. */
#ifndef PS_NEARLY_SORTED_H
#define PS_NEARLY_SORTED_H

#include "../base/platform.h"

PS_PRIVATE size_t ps_nearly_sorted_scratch(size_t count);

/* Sorts as ps_argsort does, if all but a few keys are in order. Otherwise it returns false, and
   leaves `order` undefined. */
PS_PRIVATE bool ps_sort_if_nearly_sorted(const ps_context *context, ps_column keys, size_t count,
                                         bool descending, uint32_t *order, void *scratch);

#endif
