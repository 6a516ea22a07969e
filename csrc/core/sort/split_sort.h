/* The radix sort proper. */
#ifndef PS_SPLIT_SORT_H
#define PS_SPLIT_SORT_H

#include "../base/platform.h"

PS_PRIVATE size_t ps_split_sort_scratch(size_t count);

/* ps_sort_labels for one key or more, with no short cut for input that is in order. */
PS_PRIVATE void ps_split_sort(const ps_context *context, ps_column keys, const uint32_t *labels,
                              size_t count, bool descending, uint32_t *order, void *scratch);

#endif
