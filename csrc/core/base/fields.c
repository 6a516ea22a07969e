/* From columns of fields to rows. Compilers weave them a word at a time, or with needless steps. */
#include "fields.h"

#define PS_LANE_KERNELS "fields_lanes.h"
#include "each_width.h"

PS_LANE_TRIPLETS(size_t, weave,
                 (const ps_field *const *columns, size_t row, size_t count, char *rows,
                  size_t stride),
                 (columns, row, count, rows, stride))

void ps_weave_fields(int simd, const ps_field *const columns[PS_FIELDS], size_t count, void *rows,
                     size_t stride) {
    /* The widest vectors, then the narrowest, and then one row at a time. */
    const size_t woven = PS_PICK_WIDEST(simd, weave)(columns, 0, count, rows, stride);
    for (size_t row = weave_4(columns, woven, count, rows, stride); row < count; row++) {
        PS_UNROLL_FULLY
        for (size_t field = 0; field < PS_FIELDS; field++)
            memcpy((char *)rows + row * stride + field * sizeof(ps_field), columns[field] + row,
                   sizeof(ps_field));
    }
}
