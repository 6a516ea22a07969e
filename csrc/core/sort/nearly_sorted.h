#ifndef PS_NEARLY_SORTED_H
#define PS_NEARLY_SORTED_H

#include "../base/platform.h"

/* As ps_argsort, if all but a few keys are in order. Otherwise it spoils `order` and says false. */
PS_PRIVATE bool ps_sort_if_nearly_sorted(const ps_context *context, ps_column keys, size_t count,
                                         bool descending, uint32_t *order, void *scratch);

#endif
