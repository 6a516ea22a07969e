/* The kernel of part_map.c, for each width of lanes. */

/* Takes all the keys down one level of the tree before the next, so that no step waits. */
PS_LANE_FUNCTION bool PS_SIZED(search_parts)(const ps_part_map *map, const int32_t *keys,
                                             size_t count, int32_t *parts) {
    PS_UNROLL_FULLY
    for (int level = 0; level < PS_MOST_LEVELS; level++) {
        const int32_t *nodes = map->splitters + (1 << level);
        for (size_t i = 0, end = level < map->levels ? count : 0; i < end; i += PS_LANES) {
            const ps_lanes at = level ? ps_lanes_load(parts + i) : ps_lanes_of(0);
            const ps_lanes splitters = ps_lanes_look_up(nodes, 1 << level, at);
            ps_lanes_store(parts + i, ps_lanes_descend(ps_lanes_load(keys + i), splitters, at));
        }
    }
    return true;
}
