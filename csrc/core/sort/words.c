/* Making words. */
#include "words.h"

enum { KEYS_A_SAMPLE = 128, FEWEST_SAMPLES = 64 };

size_t ps_sample_size(size_t count) {
    const size_t wanted = PS_MAX(count / KEYS_A_SAMPLE, PS_MIN(count, (size_t)FEWEST_SAMPLES));
    return PS_MIN(wanted, (size_t)PS_MOST_SAMPLES);
}

/* The shift that brings a range of 64-bit keys down to 32 bits. */
PS_INLINE int shift_for(uint64_t least, uint64_t most) {
    return PS_MAX(ps_bit_width(most - least) - 32, 0);
}

/* A sample saves a pass, and seldom holds a far outlier. */
ps_word_source ps_start_words(ps_sort_key key, const uint32_t *labels, size_t count) {
    ps_word_source source = {key, labels, 0, 0};
    if (!ps_is_wide(key.column.type))
        return source;
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0, samples = ps_sample_size(count); i < samples; i++) {
        const uint64_t own = ps_key_bits64_at(key.column, key.descending, ps_sampled_row(i, count));
        least = PS_MIN(least, own);
        most = PS_MAX(most, own);
    }
    /* There is room on both sides for the keys that the sample missed. */
    const uint64_t length = most - least;
    const uint64_t room = length < UINT32_MAX ? (UINT32_MAX - length) / 2 : length / 16;
    source.least = least - PS_MIN(room, least);
    source.shift = shift_for(source.least, most + PS_MIN(room, ~most));
    return source;
}

PS_INLINE bool make_words(const ps_word_source *source, size_t row, size_t count,
                          uint64_t *restrict words) {
    const uint32_t *labels = source->labels;
    _Alignas(PS_CACHE_LINE) uint32_t keys[PS_BLOCK];
    ps_load_word_keys(source, row, count, keys);
    if (labels)
        for (size_t i = 0; i < count; i++)
            words[i] = ps_word(keys[i], labels[row + i]);
    else
        for (uint32_t i = 0; i < (uint32_t)count; i++)
            words[i] = ps_word(keys[i], (uint32_t)row + i);
    return true;
}
PS_TRIPLETS(bool, make_words,
            (const ps_word_source *source, size_t row, size_t count, uint64_t *words),
            (source, row, count, words))

void ps_make_words(int simd, const ps_word_source *source, size_t row, size_t count,
                   uint64_t *words) {
    PS_PICK_WIDEST(simd, make_words)(source, row, count, words);
}

PS_INLINE ps_key_range range_of_words(const uint64_t *words, size_t count) {
    uint32_t least = UINT32_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = PS_MIN(least, ps_word_key(words[i]));
        most = PS_MAX(most, ps_word_key(words[i]));
    }
    return (ps_key_range){least, most};
}
PS_TRIPLETS(ps_key_range, range_of_words, (const uint64_t *words, size_t count), (words, count))

ps_key_range ps_range_of_words(int simd, const uint64_t *words, size_t count) {
    return PS_PICK_WIDEST(simd, range_of_words)(words, count);
}

bool ps_cells_are_equal(ps_column column, const uint64_t *words, size_t count) {
    const uint64_t first = ps_cell_bits64(ps_cell(column, (uint32_t)words[0]), 0);
    PS_UNROLL
    for (size_t i = 1; i < count; i++)
        if (ps_cell_bits64(ps_cell(column, (uint32_t)words[i]), 0) != first)
            return false;
    return true;
}

PS_INLINE bool renew_words(ps_sort_key key, uint64_t *restrict words, uint64_t *restrict keys,
                           size_t count) {
    ps_fetch_whole_keys(key, words, count, keys);
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = PS_MIN(least, keys[i]);
        most = PS_MAX(most, keys[i]);
    }
    const int shift = shift_for(least, most);
    for (size_t i = 0; i < count; i++)
        words[i] = ps_word((uint32_t)((keys[i] - least) >> shift), (uint32_t)words[i]);
    return shift != 0;
}
PS_TRIPLETS(bool, renew_words, (ps_sort_key key, uint64_t *words, uint64_t *keys, size_t count),
            (key, words, keys, count))

bool ps_renew_words(int simd, ps_sort_key key, uint64_t *words, uint64_t *spare, size_t count) {
    return PS_PICK_WIDEST(simd, renew_words)(key, words, spare, count);
}
