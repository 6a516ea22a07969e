/* The stable sort, as the other kernels use it. */
#ifndef PS_ARGSORT_H
#define PS_ARGSORT_H

#include "../base/platform.h"

/* Sorts as ps_argsort does, but writes labels[row] in place of each row number. Keys must be at
   most 32 bits wide, unless `labels` is NULL. */
PS_PRIVATE void ps_sort_labels(const ps_context *context, ps_column keys, const uint32_t *labels,
                               size_t count, bool descending, uint32_t *order, void *scratch);

#endif
