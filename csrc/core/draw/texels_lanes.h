/* The kernel of texels.c, for each width of lanes. */

/* Two texels of a row are one quad of lanes, so four vectors of those are transposed into four
   columns. */
PS_LANE_FUNCTION void PS_SIZED(fetch_from)(const bool mixes, ps_cell_pair cells, int width,
                                           const int32_t *indices, int count,
                                           texel_squares *restrict squares) {
    for (int first = 0; first < count; first += PS_LANES) {
        ps_lanes pairs[2][4];
        PS_UNROLL_FULLY
        for (int i = 0; i < 8; i++) {
            const int row = i % 2;
            const int32_t *at = indices + first + i / 2;
            ps_lanes *pair = &pairs[row][i / 2];
            *pair = ps_lanes_load_quads(cells.first + row * width, sizeof(ps_texel), at);
            if (mixes)
                *pair = ps_lanes_mix_halves(
                    *pair, ps_lanes_load_quads(cells.next + row * width, sizeof(ps_texel), at),
                    cells.mix);
        }
        ps_lanes_transpose(pairs[0]);
        ps_lanes_transpose(pairs[1]);
        PS_UNROLL_FULLY
        for (int i = 0; i < 8; i++)
            ps_lanes_store(squares->halves[i / 2][i % 2] + first, pairs[i / 4][i % 4]);
    }
}

/* Fetches the square of texels from each index, mixed across the two cells. */
PS_LANE_FUNCTION bool PS_SIZED(fetch_squares)(const ps_cell_pair *cells, int width,
                                              const int32_t *indices, int count,
                                              texel_squares *squares) {
    if (cells->mix)
        PS_SIZED(fetch_from)(true, *cells, width, indices, count, squares);
    else
        PS_SIZED(fetch_from)(false, *cells, width, indices, count, squares);
    return true;
}
