/* Equal shares of the keys' range take one multiplication a key, and serve wherever the sample
   shows that few keys would be crowded together. Otherwise the splitters are the sample's own
   quantiles, which give parts of about one size whatever the shape of the keys. */
#include "part_map.h"

#include "network.h"

enum {
    /* Even keys in parts of this size seldom pass 256, where the network needs another merge and a
       tag another bit. Larger parts are chosen to keep under a power of two likewise. */
    SMALL_PART = 226,
    LARGE_PART = 1024,
    /* More streams of writes than the first are slower, and more than the second cost more than
       splitting twice. */
    FEW_PARTS = 1200,
    MOST_PARTS = 4096,
    SEARCHED_PART = 1400, /* smaller ones would not repay the level that finds them */
    CROWDED_PART = 6000,
    CROWDED_SHARE = 8,   /* one key in this many may be in a crowded part */
    FEWEST_IN_CROWD = 6, /* samples; fewer are often close together by chance */
    OFFSET_BITS = 16,
    SCALE_BITS = 20 /* the product of an offset and the scale is under MOST_PARTS << SCALE_BITS */
};

size_t ps_most_parts(size_t count) { return PS_MIN(count / SMALL_PART + 1, (size_t)MOST_PARTS); }

PS_INLINE uint32_t share_of(const ps_key_range range, int shift, uint32_t scale, uint32_t key) {
    const uint32_t offset = PS_MIN(PS_MAX(key, range.least), range.most) - range.least;
    return (offset >> shift) * scale >> SCALE_BITS;
}

void ps_map_range(ps_key_range range, size_t count, size_t most_parts, ps_part_map *map) {
    size_t part_size = SMALL_PART;
    while (count / part_size > FEW_PARTS && part_size < LARGE_PART)
        part_size = 2 * part_size + 8;
    const uint32_t length = range.most - range.least;
    map->levels = 0;
    map->range = range;
    map->shift = PS_MAX(ps_bit_width(length) - OFFSET_BITS, 0);
    const size_t offsets = (length >> map->shift) + 1;
    most_parts = PS_MIN(PS_MIN(most_parts, (size_t)MOST_PARTS), offsets);
    const uint64_t parts = PS_MIN(count / part_size + 1, most_parts);
    map->scale = (uint32_t)((parts << SCALE_BITS) / offsets);
    map->parts = share_of(range, map->shift, map->scale, range.most) + 1;
}

PS_INLINE uint32_t key_of_sample(int32_t sample) { return (uint32_t)sample ^ 0x80000000u; }

/* Whether many of the sorted samples are nearer together than equal shares could part. */
static bool is_crowded(const int32_t *samples, size_t sample_count, size_t count,
                       const ps_part_map *map) {
    const uint32_t width = (uint32_t)((map->range.most - map->range.least) / map->parts);
    const size_t crowd = PS_MAX((size_t)CROWDED_PART, 3 * (count / map->parts));
    const size_t reach = PS_MAX(crowd / (count / sample_count), (size_t)FEWEST_IN_CROWD);
    size_t crowded = 0;
    for (size_t i = reach; i < sample_count; i++)
        crowded += (uint32_t)samples[i] - (uint32_t)samples[i - reach] < width;
    return crowded > sample_count / CROWDED_SHARE;
}

/* A splitter is the greatest key of a part. A key that spans two quantiles gets a part to itself,
   which then needs no sorting. */
static void map_quantiles(const int32_t *samples, size_t sample_count, size_t count,
                          size_t most_parts, ps_part_map *map) {
    most_parts = PS_MIN(most_parts, (size_t)PS_MOST_SEARCHED_PARTS);
    const int most_levels = ps_bit_width(PS_MIN(count / SEARCHED_PART, most_parts - 1));
    int32_t rising[PS_MOST_SEARCHED_PARTS], last = INT32_MIN;
    size_t found = 0;
    for (size_t part = 1; part < (size_t)1 << most_levels; part++) {
        const int32_t quantile = samples[part * sample_count >> most_levels];
        const int32_t splitter = quantile > last ? quantile - 1 : quantile;
        if (!found || splitter > rising[found - 1])
            rising[found++] = splitter;
        last = quantile;
    }
    map->levels = ps_bit_width(found);
    map->parts = (size_t)1 << map->levels;
    for (size_t part = 1; part < map->parts; part++) {
        const int height = ps_bit_width(part & (0 - part));
        map->splitters[(map->parts + part) >> height] =
            part <= found ? rising[part - 1] : INT32_MAX;
    }
}

void ps_map_sample(int simd, uint32_t *sample, size_t count, size_t most_parts, ps_part_map *map) {
    const size_t sample_count = ps_sample_size(count);
    int32_t *samples = (int32_t *)sample;
    for (size_t i = 0; i < sample_count; i++)
        samples[i] = (int32_t)(sample[i] ^ 0x80000000u);
    ps_sort_by_network(simd, samples, sample_count);
    /* The range leaves room for the keys that the sample missed. */
    ps_key_range range = {key_of_sample(samples[0]), key_of_sample(samples[sample_count - 1])};
    const uint32_t room = (uint32_t)((range.most - range.least) / sample_count) + 1;
    range.least -= PS_MIN(room, range.least);
    range.most += PS_MIN(room, ~range.most);
    ps_map_range(range, count, most_parts, map);
    if (is_crowded(samples, sample_count, count, map))
        map_quantiles(samples, sample_count, count, most_parts, map);
}

#define PS_LANE_KERNELS "../sort/part_map_lanes.h"
#include "../base/each_width.h"

PS_LANE_TRIPLETS(bool, search_parts,
                 (const ps_part_map *map, const int32_t *keys, size_t count, int32_t *parts),
                 (map, keys, count, parts))

PS_INLINE bool find_parts(int simd, const ps_part_map *map, uint32_t *restrict keys, size_t count,
                          uint32_t *restrict parts) {
    if (!map->levels) {
        const ps_key_range range = map->range;
        const int shift = map->shift;
        const uint32_t scale = map->scale;
        for (size_t i = 0; i < count; i++)
            parts[i] = share_of(range, shift, scale, keys[i]);
        return true;
    }
    for (size_t i = 0; i < count; i++)
        keys[i] ^= 0x80000000u;
    for (size_t i = count; i % 16; i++)
        keys[i] = 0;
    PS_PICK_WIDEST(simd, search_parts)(map, (const int32_t *)keys, count, (int32_t *)parts);
    return true;
}
PS_TRIPLETS(bool, find_parts,
            (int simd, const ps_part_map *map, uint32_t *keys, size_t count, uint32_t *parts),
            (simd, map, keys, count, parts))

void ps_find_parts(int simd, const ps_part_map *map, uint32_t *keys, size_t count,
                   uint32_t *parts) {
    PS_PICK_WIDEST(simd, find_parts)(simd, map, keys, count, parts);
}
