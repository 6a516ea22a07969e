/* The sort of one part, which is a share of the keys that fits the cache. */
#ifndef PS_PART_SORT_H
#define PS_PART_SORT_H

#include "words.h"

enum { PS_LARGEST_PART = 8192 };

typedef struct {
    const uint64_t *words;
    size_t count;
    ps_key_range range;
    /* The 64-bit keys by row, or NULL if words that have the same key are truly equal. */
    const ps_sort_key *whole;
    int32_t *tags;   /* room for `count`, and for the network's padding */
    uint64_t *spare; /* room for `count` */
} ps_part;

/* Writes the rows of the words to rows[count], stably sorted by key. */
PS_PRIVATE void ps_sort_part(int simd, const ps_part *part, uint32_t *rows);

#endif
