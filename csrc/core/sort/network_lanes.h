/* The kernels of network.c, for each width of lanes. */

#define EACH_VECTOR(i) \
    PS_UNROLL_FULLY \
    for (int i = 0; i < TILE; i++)
#define EACH_PAIR(pair) \
    PS_UNROLL_FULLY \
    for (int pair = 0; pair < TILE / 2; pair++)

/* Sorts each column of a tile, and transposes it, so that it is a list of runs of sixteen. */
PS_LANE_FUNCTION void PS_SIZED(make_runs)(ps_lanes *tile) {
    /* The place of a value in its column is split between a lane and a vector of its run. */
#define ROW_OF(place) ((place) % PS_LANES * (TILE / PS_LANES) + (place) / PS_LANES)
    PS_UNROLL_FULLY
    for (size_t i = 0; i < sizeof COLUMN_NETWORK / sizeof *COLUMN_NETWORK; i++)
        ps_lanes_order(tile + ROW_OF(COLUMN_NETWORK[i][0]), tile + ROW_OF(COLUMN_NETWORK[i][1]));
#undef ROW_OF
    PS_UNROLL_FULLY
    for (int step = 0; step < 4; step++) {
        const int gap = TILE / 2 >> step, span = PS_LANES >> step;
        EACH_PAIR(pair) {
            ps_lanes *first = tile + first_of_pair(pair, gap);
            if (span > 4)
                ps_lanes_zip_quads(first, first + gap);
            else if (span > 1)
                ps_lanes_zip(first, first + gap);
        }
    }
}

/* Sorts each run of `length` vectors in a tile. Each run must be bitonic. */
PS_LANE_FUNCTION void PS_SIZED(sort_bitonic)(ps_lanes *tile, const int length) {
    PS_UNROLL_FULLY
    for (int step = 0; step < 4; step++) {
        const int gap = TILE / 2 >> step;
        EACH_PAIR(pair) {
            ps_lanes *first = tile + first_of_pair(pair, gap);
            if (gap < length)
                ps_lanes_order(first, first + gap);
        }
    }
    /* Within vectors. Each zip of two vectors lines up the lanes that are to be ordered next, and
       a last zip of each kind brings the lanes home. */
    PS_UNROLL_FULLY
    for (int step = 0; step < 4; step++) {
        const int span = 16 >> step;
        EACH_PAIR(pair) {
            ps_lanes *first = tile + 2 * pair;
            if (span > PS_LANES)
                continue;
            if (span > 4)
                ps_lanes_zip_quads(first, first + 1);
            else
                ps_lanes_zip(first, first + 1);
            ps_lanes_order(first, first + 1);
        }
    }
    EACH_PAIR(pair) {
        ps_lanes_zip(tile + 2 * pair, tile + 2 * pair + 1);
        ps_lanes_zip_quads(tile + 2 * pair, tile + 2 * pair + 1);
    }
}

/* The lanes of the later vector stay reversed, which leaves the later half bitonic all the same. */
PS_LANE_FUNCTION void PS_SIZED(fold)(ps_lanes *early, ps_lanes *late) {
    *late = ps_lanes_reverse(*late);
    ps_lanes_order(early, late);
}

PS_LANE_FUNCTION void PS_SIZED(sort_tile)(int32_t *values) {
    ps_lanes tile[TILE];
    EACH_VECTOR(i) tile[i] = ps_lanes_load(values + i * PS_LANES);
    PS_SIZED(make_runs)(tile);
    PS_UNROLL_FULLY
    for (int step = 0; step < 4; step++) {
        const int length = 1 << step;
        if (length * PS_LANES < TILE)
            continue;
        EACH_PAIR(pair) {
            const int first = first_of_pair(pair, length);
            PS_SIZED(fold)(tile + first, tile + (first ^ (2 * length - 1)));
        }
        PS_SIZED(sort_bitonic)(tile, length);
    }
    EACH_VECTOR(i) ps_lanes_store(values + i * PS_LANES, tile[i]);
}

/* One step of a merge, between two tiles. */
PS_LANE_FUNCTION void PS_SIZED(order_tiles)(int32_t *early, int32_t *late, const bool folds) {
    EACH_VECTOR(i) {
        int32_t *one = early + i * PS_LANES, *other = late + (folds ? TILE - 1 - i : i) * PS_LANES;
        ps_lanes lesser = ps_lanes_load(one), greater = ps_lanes_load(other);
        if (folds)
            PS_SIZED(fold)(&lesser, &greater);
        else
            ps_lanes_order(&lesser, &greater);
        ps_lanes_store(one, lesser);
        ps_lanes_store(other, greater);
    }
}

PS_LANE_FUNCTION void PS_SIZED(finish_tile)(int32_t *values) {
    ps_lanes tile[TILE];
    EACH_VECTOR(i) tile[i] = ps_lanes_load(values + i * PS_LANES);
    PS_SIZED(sort_bitonic)(tile, TILE);
    EACH_VECTOR(i) ps_lanes_store(values + i * PS_LANES, tile[i]);
}

PS_LANE_FUNCTION bool PS_SIZED(sort_tiles)(int32_t *values, size_t count) {
    enum { SIZE = TILE * PS_LANES };
    const size_t tiles = (count + SIZE - 1) / SIZE;
    EACH_VECTOR(i) ps_lanes_store(values + count + i * PS_LANES, ps_lanes_of(INT32_MAX));
    for (size_t tile = 0; tile < tiles; tile++)
        PS_SIZED(sort_tile)(values + tile * SIZE);
    for (size_t length = 1; length < tiles; length *= 2) {
        /* A last run with no partner is sorted already. */
        const size_t end = (tiles - 1) & length ? tiles : (tiles - 1) & ~(2 * length - 1);
        for (size_t late = length; late < end; late = (late + 1) | length)
            PS_SIZED(order_tiles)(values + (late ^ (2 * length - 1)) * SIZE, values + late * SIZE,
                                  true);
        for (size_t gap = length / 2; gap; gap /= 2)
            for (size_t late = gap; late < end; late = (late + 1) | gap)
                PS_SIZED(order_tiles)(values + (late - gap) * SIZE, values + late * SIZE, false);
        for (size_t tile = 0; tile < end; tile++)
            PS_SIZED(finish_tile)(values + tile * SIZE);
    }
    return true;
}

#undef EACH_VECTOR
#undef EACH_PAIR
