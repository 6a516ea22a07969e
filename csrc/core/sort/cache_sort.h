/* The in-cache sort. A word is a 32-bit key above a 32-bit row, so the two move as one. */
#ifndef PS_CACHE_SORT_H
#define PS_CACHE_SORT_H

#include "../base/platform.h"

PS_INLINE uint64_t ps_word(uint32_t key, uint32_t row) { return (uint64_t)key << 32 | row; }
PS_INLINE uint32_t ps_word_key(uint64_t word) { return (uint32_t)(word >> 32); }

/* Sorts words[count] stably by key, and overwrites spare[count]. With `only_rows`, the result is
   the sorted row numbers in rows[count], and `words` is left undefined. Otherwise the result is in
   `words`, and `rows` is left undefined. */
typedef void ps_word_sort(int simd, uint64_t *words, uint64_t *spare, size_t count, uint32_t *rows,
                          bool only_rows);
PS_PRIVATE ps_word_sort ps_cache_sort;

/* Sorts as ps_cache_sort does, but is tuned for one part of a split, whose keys are likely to be
   evenly spread. */
PS_PRIVATE ps_word_sort ps_sort_part;

/* Finds the next run of two or more equal keys, from *begin on. Moves *begin to the start of the
   run and returns the run's length, or returns 0 if there is no such run. */
PS_INLINE size_t ps_next_tie(const uint64_t *words, size_t count, size_t *begin) {
    size_t i = *begin;
    while (i + 1 < count && ps_word_key(words[i] ^ words[i + 1]))
        i++;
    if (i + 1 >= count)
        return 0;
    size_t end = i + 2;
    while (end < count && !ps_word_key(words[i] ^ words[end]))
        end++;
    *begin = i;
    return end - i;
}

#endif
