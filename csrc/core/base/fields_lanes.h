/* The kernel of fields.c, for each width of lanes. */

/* Weaves as many rows from `row` on as fill whole vectors, and returns the row after those. */
PS_LANE_FUNCTION size_t PS_SIZED(weave)(const ps_field *const *columns, size_t row, size_t count,
                                        char *rows, size_t stride) {
    for (; row + PS_LANES <= count; row += PS_LANES) {
        PS_UNROLL_FULLY
        for (size_t field = 0; field < PS_FIELDS; field += 4) {
            ps_lanes woven[4];
            PS_UNROLL_FULLY
            for (size_t i = 0; i < 4; i++)
                woven[i] = ps_lanes_load(columns[field + i] + row);
            ps_lanes_transpose(woven);
            PS_UNROLL_FULLY
            for (size_t i = 0; i < 4; i++)
                ps_lanes_store_quads(rows + (row + i) * stride + field * sizeof(ps_field),
                                     4 * stride, woven[i]);
        }
    }
    return row;
}
