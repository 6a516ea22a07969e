/* A word is a 32-bit key above a 32-bit row, so the two move as one. A 64-bit key gives its word
   the 32 bits that tell most. Its other bits are fetched only for words that tie. */
#ifndef PS_WORDS_H
#define PS_WORDS_H

#include "key_bits.h"

PS_INLINE uint64_t ps_word(uint32_t key, uint32_t row) { return (uint64_t)key << 32 | row; }
PS_INLINE uint32_t ps_word_key(uint64_t word) { return (uint32_t)(word >> 32); }

typedef struct {
    uint32_t least, most;
} ps_key_range;

/* What the words of one sort are made from. */
typedef struct {
    ps_sort_key key;
    const uint32_t *labels; /* these stand in place of the rows, unless this is NULL */
    /* A 64-bit key gives its offset from `least`, shifted. Keys outside tie at the two ends. */
    uint64_t least;
    int shift;
} ps_word_source;

PS_PRIVATE ps_word_source ps_start_words(ps_sort_key key, const uint32_t *labels, size_t count);

/* How many of `count` keys to sample. That is at most PS_MOST_SAMPLES. */
enum { PS_MOST_SAMPLES = 4096 };
PS_PRIVATE size_t ps_sample_size(size_t count);

/* Steps of the golden ratio fall in with no period of the data. */
PS_INLINE size_t ps_sampled_row(size_t index, size_t count) {
    return (size_t)((uint64_t)((uint32_t)index * 0x9E3779B9u) * count >> 32);
}

/* Loads the keys of at most a block of words, from `row` on. */
PS_INLINE void ps_load_word_keys(const ps_word_source *source, size_t row, size_t count,
                                 uint32_t *restrict keys) {
    if (!ps_is_wide(source->key.column.type)) {
        ps_load_key_bits32(source->key.column, source->key.descending, row, count, keys);
        return;
    }
    const uint64_t least = source->least;
    const int shift = source->shift;
    _Alignas(PS_CACHE_LINE) uint64_t wide[PS_BLOCK];
    ps_load_key_bits64(source->key.column, source->key.descending, row, count, wide);
    for (size_t i = 0; i < count; i++)
        keys[i] = (uint32_t)PS_MIN((PS_MAX(wide[i], least) - least) >> shift, UINT32_MAX);
}

/* Makes at most a block of words, from `row` on. */
PS_PRIVATE void ps_make_words(int simd, const ps_word_source *source, size_t row, size_t count,
                              uint64_t *words);

PS_PRIVATE ps_key_range ps_range_of_words(int simd, const uint64_t *words, size_t count);

/* Whether the rows of all the words have the same cell in a 64-bit column. */
PS_PRIVATE bool ps_cells_are_equal(ps_column column, const uint64_t *words, size_t count);

/* Fetches the 64-bit key of each word's row. `keys` may be the words themselves. */
PS_INLINE void ps_fetch_whole_keys(ps_sort_key key, const uint64_t *words, size_t count,
                                   uint64_t *keys) {
    PS_UNROLL
    for (size_t i = 0; i < count; i++)
        keys[i] = ps_cell_bits64(ps_cell(key.column, (uint32_t)words[i]), 0);
    ps_to_key_bits64(keys, key.column.type, key.descending, count, keys);
}

/* Gives words the 32 bits that tell most among their own 64-bit keys, and overwrites spare[count].
   Returns whether those keys have more bits to tell. */
PS_PRIVATE bool ps_renew_words(int simd, ps_sort_key key, uint64_t *words, uint64_t *spare,
                               size_t count);

#endif
