/* Which part each key goes to. Greater keys never go to earlier parts. */
#ifndef PS_PART_MAP_H
#define PS_PART_MAP_H

#include "words.h"

enum { PS_MOST_LEVELS = 8, PS_MOST_SEARCHED_PARTS = 1 << PS_MOST_LEVELS };

/* The parts are equal shares of a range, or else are found by a search among splitters. */
typedef struct {
    size_t parts;
    int levels; /* of the search, or 0 if there is none */
    ps_key_range range;
    int shift;
    uint32_t scale;
    /* A binary tree, in which node n has the children 2n and 2n + 1. The root is node 1. */
    _Alignas(PS_CACHE_LINE) int32_t splitters[PS_MOST_SEARCHED_PARTS];
} ps_part_map;

/* The most parts that a map of `count` keys, or of fewer, can have. */
PS_PRIVATE size_t ps_most_parts(size_t count);

/* Makes a map of equal shares of a range, for `count` keys. `most_parts` is a power of two. */
PS_PRIVATE void ps_map_range(ps_key_range range, size_t count, size_t most_parts, ps_part_map *map);

/* Makes a map that suits a sample of `count` keys. It overwrites the sample, and the network's
   padding after it. A sample that misleads costs time, and never changes the order. */
PS_PRIVATE void ps_map_sample(int simd, uint32_t *sample, size_t count, size_t most_parts,
                              ps_part_map *map);

/* Finds the parts of `count` keys, and overwrites the keys. Both arrays must have room up to the
   next multiple of sixteen. */
PS_PRIVATE void ps_find_parts(int simd, const ps_part_map *map, uint32_t *keys, size_t count,
                              uint32_t *parts);

#endif
