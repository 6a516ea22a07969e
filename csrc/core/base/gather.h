/* Gathering, as the other kernels use it. */
#ifndef PS_GATHER_H
#define PS_GATHER_H

#include "platform.h"

/* ps_gather_from on this thread. Row numbers are clamped to `last_row`. */
PS_PRIVATE void ps_gather_rows(const void *source, ptrdiff_t source_stride, size_t size,
                               const uint32_t *rows, size_t count, uint32_t last_row, void *target,
                               ptrdiff_t target_stride);

/* Sets target[i] = source[rows[i]], where each array has `count` values of 4 bytes. */
PS_INLINE void ps_gather32(const ps_context *context, const void *source, const uint32_t *rows,
                           size_t count, void *target) {
    ps_gather_from(context, source, 4, count, 4, rows, count, target, 4);
}

#endif
