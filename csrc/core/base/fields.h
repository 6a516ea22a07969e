/* Rows with twelve 32-bit fields side by side, as both a particle and a sprite have. Each field is
   made as a column, in a loop that vectorises well, and the columns are then woven into rows. */
#ifndef PS_FIELDS_H
#define PS_FIELDS_H

#include "platform.h"

enum { PS_FIELDS = 12 };

typedef uint32_t PS_MAY_ALIAS ps_field; /* a column of fields may reuse a column of doubles */

/* Writes the bits of each value's nearest float, for a constant number of columns at once. Returns
   whether all those floats are finite. */
PS_INLINE bool ps_narrow_to_floats(const double *const *values, const size_t width, size_t count,
                                   ps_field *const *floats) {
    uint32_t largest = 0;
    PS_FOR_EACH(i, count) {
        PS_UNROLL_FULLY
        for (size_t column = 0; column < width; column++) {
            const uint32_t bits = ps_float_bits((float)values[column][i]);
            floats[column][i] = bits;
            largest = PS_MAX(largest, bits << 1); /* without its sign */
        }
    }
    return largest <= ps_float_bits(FLT_MAX) << 1;
}

/* Writes the fields of `count` rows, which are `stride` bytes apart. */
PS_PRIVATE void ps_weave_fields(int simd, const ps_field *const columns[PS_FIELDS], size_t count,
                                void *rows, size_t stride);

#endif
