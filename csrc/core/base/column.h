/* Reading columns. A kernel copies a block of rows to the stack and works on that, so its
   arithmetic is written once for every type and stride, vectorises, and sees each value once. */
#ifndef PS_COLUMN_H
#define PS_COLUMN_H

#include "platform.h"

enum { PS_BLOCK = 512 }; /* rows; a few blocks of doubles fit the first cache, and the stack */

PS_INLINE bool ps_is_column(ps_column column, size_t count) {
    return count == (uint32_t)count && (column.data || !count) && (unsigned)column.type <= PS_F64;
}

PS_INLINE bool ps_holds_integers(ps_column column) { return column.type < PS_F32; }

/* The number of rows in the block that starts at `row`. */
PS_INLINE size_t ps_block_size(size_t row, size_t end) {
    return PS_MIN(end - row, (size_t)PS_BLOCK);
}

PS_INLINE const char *ps_cell(ps_column column, size_t row) {
    return (const char *)column.data + (ptrdiff_t)row * column.stride;
}

PS_INLINE ps_column ps_column_of(const void *data, ps_type type) {
    return (ps_column){data, (ptrdiff_t)ps_type_size(type), type};
}

/* These copy `count` values, starting at `row`. An integer wraps to the output's width, and a float
   gives its bits. */
PS_PRIVATE void ps_load_u32(ps_column column, size_t row, size_t count, uint32_t *out);
PS_PRIVATE void ps_load_u64(ps_column column, size_t row, size_t count, uint64_t *out);

/* As ps_load_u64, for a block of chosen rows. */
PS_PRIVATE void ps_load_u64_at(ps_column column, const uint32_t *rows, size_t count, uint64_t *out);

/* These convert `count` values of any type, starting at `row`, to the nearest float or double. */
PS_PRIVATE void ps_load_f32(ps_column column, size_t row, size_t count, float *out);
PS_PRIVATE void ps_load_f64(ps_column column, size_t row, size_t count, double *out);

#endif
