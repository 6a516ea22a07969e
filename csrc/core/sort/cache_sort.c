/* One counting pass deals the words into about as many slots as there are words. Each is then
   within a few places of its own, and finds it by comparing itself with its neighbours, which
   takes no branches and vectorises. The rare crowded slot is sorted again on its own range. */
#include "cache_sort.h"

#include "../base/column.h"
#include "grid_sort.h"

#if PS_HAS_AVX2
#include <immintrin.h>
#endif

enum {
    TINY_LIMIT = 16,       /* up to here, comparing all pairs beats counting */
    CROWD = 8,             /* a slot with this many words is sorted again; a power of two */
    REACH = CROWD - 2,     /* so any other word is at most this far from its place */
    MOST_SLOTS = 1 << 15,  /* their counters still fit the second cache beside the words */
    STACK_SLOTS = 1 << 12, /* more counters than this borrow the rows, which are written last */
    PADDING = 16,          /* a vector of zeros on each side of the counters */
    FINE_LIMIT = 49152,    /* more words than this are first dealt into a few coarse slots */
    COARSE_BITS = 8
};

/* Signed, because AVX2 compares only signed lanes. */
PS_INLINE int32_t signed_key(uint64_t word) { return (int32_t)(ps_word_key(word) ^ 0x80000000u); }

/* ---- A handful of words ---- */

/* A word's place is the number of words that go before it. Unlike insertion, this has no branch to
   mispredict. */
PS_INLINE void rank_all(uint64_t *restrict words, size_t count, const int lanes) {
    uint64_t copy[TINY_LIMIT];
    int32_t keys[TINY_LIMIT] = {0}, place[TINY_LIMIT] = {0};
    for (size_t i = 0; i < count; i++) {
        copy[i] = words[i];
        keys[i] = signed_key(words[i]);
    }
    for (int32_t other = 0; other < (int32_t)count; other++)
        PS_NO_UNROLL
    for (int32_t i = 0; i < lanes; i++)
        place[i] += (keys[other] < keys[i]) | ((keys[other] == keys[i]) & (other < i));
    for (size_t i = 0; i < count; i++)
        words[place[i]] = copy[i];
}

PS_INLINE bool sort_tiny(uint64_t *words, size_t count) {
    if (count <= 8)
        rank_all(words, count, 8);
    else
        rank_all(words, count, TINY_LIMIT);
    return true;
}

/* ---- Dealing ---- */

typedef uint16_t PS_MAY_ALIAS slot_counter; /* they may lie in a buffer of rows */

typedef struct {
    int shift;
    size_t first, slots;
} slot_map;

/* A map of at most slots + 1 slots, and at least half as many if the keys allow. */
PS_INLINE slot_map map_keys(uint32_t least, uint32_t most, size_t slots) {
    int shift = ps_bit_width((most - least) / (uint32_t)slots);
    return (slot_map){32 + shift, least >> shift, (size_t)((most >> shift) - (least >> shift)) + 1};
}

PS_INLINE size_t slot_of(slot_map map, uint64_t word) {
    return (size_t)(word >> map.shift) - map.first;
}

/* Whether each key has a slot to itself. */
PS_INLINE bool is_exact(slot_map map) { return map.shift == 32; }

/* Turns counts into starts, four at a time, and says whether any slot is crowded. */
PS_INLINE bool counts_to_starts(slot_counter *counts, size_t slots) {
    const uint64_t lanes = UINT64_C(0x0001000100010001);
    uint64_t total = 0, seen = 0;
    for (size_t i = 0; i < slots; i += 4) {
        uint64_t four;
        memcpy(&four, counts + i, sizeof four);
        uint64_t sums = four * lanes, starts = sums - four + total * lanes;
        memcpy(counts + i, &starts, sizeof starts);
        total += sums >> 48;
        seen |= four;
    }
    return (seen & ~(lanes * (CROWD - 1))) != 0;
}

#if PS_HAS_AVX2
/* The same, sixteen at a time. No compiler vectorises a running sum. */
PS_AVX2 static bool counts_to_starts_avx2(slot_counter *counts, size_t slots) {
    const __m256i last = _mm256_set1_epi16(0x0F0E);
    __m256i total = _mm256_setzero_si256(), seen = total;
    for (size_t i = 0; i < slots; i += 16) {
        __m256i own = _mm256_loadu_si256((__m256i *)(counts + i));
        __m256i sums = _mm256_add_epi16(own, _mm256_slli_si256(own, 2));
        sums = _mm256_add_epi16(sums, _mm256_slli_si256(sums, 4));
        sums = _mm256_add_epi16(sums, _mm256_slli_si256(sums, 8));
        __m256i halves = _mm256_shuffle_epi8(sums, last);
        __m256i before = _mm256_add_epi16(total, _mm256_permute2x128_si256(halves, halves, 0x08));
        _mm256_storeu_si256((__m256i *)(counts + i),
                            _mm256_add_epi16(before, _mm256_sub_epi16(sums, own)));
        total = _mm256_add_epi16(
            total, _mm256_add_epi16(halves, _mm256_permute2x128_si256(halves, halves, 0x01)));
        seen = _mm256_or_si256(seen, own);
    }
    return !_mm256_testz_si256(seen, _mm256_set1_epi16(-CROWD));
}
#else
#define counts_to_starts_avx2 counts_to_starts
#endif

/* Chains the crowded slots through the spent `words`: each holds, at its start, its end above the
   start of the next. Returns the first start; the chain ends with `count`. */
PS_INLINE size_t chain_crowds(const slot_counter *ends, size_t slots, uint64_t *words,
                              size_t count) {
    enum { GROUP = 64 };
    size_t chain = count;
    for (size_t first = 0; first < slots; first += GROUP) {
        const slot_counter *group = ends + first, *starts = group - 1;
        size_t size = PS_MIN(slots - first, (size_t)GROUP);
        uint16_t seen = 0;
        for (size_t i = 0; i < size; i++)
            seen |= (uint16_t)(group[i] - starts[i]);
        for (size_t i = 0; seen >= CROWD && i < size; i++)
            if (group[i] - starts[i] >= CROWD) {
                words[starts[i]] = ps_word(group[i], (uint32_t)chain);
                chain = starts[i];
            }
    }
    return chain;
}

/* Deals `words` into `dealt`, and returns the chain of slots that need sorting again. */
PS_INLINE size_t deal_fine(int simd, uint64_t *restrict words, uint64_t *restrict dealt,
                           size_t count, slot_map map, uint32_t *idle) {
    slot_counter own[STACK_SLOTS + 1 + 2 * PADDING];
    slot_counter *padded = map.slots <= STACK_SLOTS + 1 ? own : (slot_counter *)idle;
    slot_counter *restrict next = padded + PADDING;
    memset(next - PADDING, 0, (map.slots + 2 * PADDING) * sizeof *next);
    PS_UNROLL
    for (size_t i = 0; i < count; i++)
        next[slot_of(map, words[i])]++;
    bool crowded = simd >= PS_SIMD_AVX2 ? counts_to_starts_avx2(next, map.slots)
                                        : counts_to_starts(next, map.slots);
    PS_UNROLL
    for (size_t i = 0; i < count; i++)
        dealt[next[slot_of(map, words[i])]++] = words[i];

    return crowded && !is_exact(map) ? chain_crowds(next, map.slots, words, count) : count;
}

/* As deal_fine, for more words than the cache holds. Every slot counts as crowded. */
PS_NOINLINE static size_t deal_coarse(uint64_t *restrict words, uint64_t *restrict dealt,
                                      size_t count, slot_map map) {
    uint32_t next[(1 << COARSE_BITS) + 2] = {0};
    for (size_t i = 0; i < count; i++)
        next[slot_of(map, words[i]) + 1]++;
    for (size_t slot = 1; slot < map.slots; slot++)
        next[slot] += next[slot - 1];
    for (size_t i = 0; i < count; i++)
        dealt[next[slot_of(map, words[i])]++] = words[i];

    size_t chain = count;
    if (!is_exact(map))
        for (size_t slot = 0, start = 0; slot < map.slots; start = next[slot++])
            if (next[slot] > start) {
                words[start] = ps_word(next[slot], (uint32_t)chain);
                chain = start;
            }
    return chain;
}

/* ---- Settling ---- */

/* A word moves up past each lesser key after it, and down past each greater key before it. */
PS_INLINE bool settle(const uint64_t *restrict dealt, size_t count, uint64_t *restrict words,
                      uint32_t *restrict rows) {
    int32_t window[PS_BLOCK + 2 * REACH], *keys = window + REACH;
    uint32_t place[PS_BLOCK];
    for (size_t i = 0; i < REACH; i++)
        window[i] = INT32_MIN;
    for (size_t row = 0; row < count; row += PS_BLOCK) {
        const uint64_t *block = dealt + row;
        size_t size = ps_block_size(row, count),
               known = PS_MIN(count - row, (size_t)PS_BLOCK + REACH);
        if (row)
            memcpy(window, window + PS_BLOCK, REACH * sizeof *window);
        for (size_t i = 0; i < known; i++)
            keys[i] = signed_key(block[i]);
        for (size_t i = known; i < size + REACH; i++)
            keys[i] = INT32_MAX;
        uint32_t own = (uint32_t)row;
        for (size_t i = 0; i < size; i++, own++) {
            const int32_t *key = keys + i;
            int move = 0;
            for (int j = 1; j <= REACH; j++)
                move += (key[j] < *key) - (key[-j] > *key);
            place[i] = own + (uint32_t)move;
        }
        if (rows) {
            PS_UNROLL
            for (size_t i = 0; i < size; i++)
                rows[place[i]] = (uint32_t)block[i];
        } else {
            PS_UNROLL
            for (size_t i = 0; i < size; i++)
                words[place[i]] = block[i];
        }
    }
    return true;
}

PS_INLINE uint64_t key_range(const uint64_t *words, size_t count) {
    uint32_t least = UINT32_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = PS_MIN(least, ps_word_key(words[i]));
        most = PS_MAX(most, ps_word_key(words[i]));
    }
    return ps_word(most, least);
}

/* Functions of their own, so that their tables are off the stack when the sort recurses. */
PS_TRIPLETS(bool, sort_tiny, (uint64_t *words, size_t count), (words, count))
PS_TRIPLETS(size_t, deal_fine,
            (int simd, uint64_t *words, uint64_t *dealt, size_t count, slot_map map,
             uint32_t *idle),
            (simd, words, dealt, count, map, idle))
PS_TRIPLETS(bool, settle, (const uint64_t *dealt, size_t count, uint64_t *words, uint32_t *rows),
            (dealt, count, words, rows))
PS_TRIPLETS(uint64_t, key_range, (const uint64_t *words, size_t count), (words, count))

static void deliver(const uint64_t *sorted, size_t count, uint64_t *words, uint32_t *rows) {
    if (rows)
        for (size_t i = 0; i < count; i++)
            rows[i] = (uint32_t)sorted[i];
    else if (sorted != words)
        memcpy(words, sorted, count * sizeof *words);
}

/* How many slots to deal `count` words into, whose keys are within `range` of each other. */
static size_t fine_slots(size_t count, uint32_t range) {
    /* Where keys are dense enough, each gets a slot, and the words need no settling. */
    size_t wanted = range < 4 * count ? 4 * count : count + count / 2;
    size_t borrowed = count * sizeof(uint32_t) / sizeof(slot_counter) - (1 + 2 * PADDING);
    return PS_MIN(wanted, PS_MIN(PS_MAX(borrowed, (size_t)STACK_SLOTS), (size_t)MOST_SLOTS));
}

/* `is_part` says that the keys are a narrow band of many more, and so are likely to be even. */
static void sort_in_cache(int simd, uint64_t *words, uint64_t *spare, size_t count, uint32_t *rows,
                          bool only_rows, bool is_part) {
    uint32_t *out = only_rows ? rows : NULL;
    if (count <= TINY_LIMIT) {
        PS_PICK_WIDEST(simd, sort_tiny)(words, count);
        deliver(words, count, words, out);
        return;
    }
    uint64_t range = PS_PICK_WIDEST(simd, key_range)(words, count);
    uint32_t least = (uint32_t)range, most = ps_word_key(range);
    if (least == most) {
        deliver(words, count, words, out);
        return;
    }

    bool fine = count <= FINE_LIMIT;
    if (is_part && fine && ps_sort_in_grid(simd, words, spare, count, least, most, rows, only_rows))
        return;

    /* Deal the words into slots by their top bits. */
    slot_map map = map_keys(least, most, fine ? fine_slots(count, most - least) : 1 << COARSE_BITS);
    size_t start = fine ? PS_PICK_WIDEST(simd, deal_fine)(simd, words, spare, count, map, rows)
                        : deal_coarse(words, spare, count, map);

    /* Sort the crowded slots. A level divides the range by 8 or more, so there are at most 11. */
    while (start < count) {
        uint64_t link = words[start];
        sort_in_cache(simd, spare + start, words + start, ps_word_key(link) - start, rows, false,
                      !fine);
        start = (uint32_t)link;
    }

    /* Settle the rest among their neighbours. */
    if (fine && !is_exact(map))
        PS_PICK_WIDEST(simd, settle)(spare, count, words, out);
    else
        deliver(spare, count, words, out);
}

void ps_cache_sort(int simd, uint64_t *words, uint64_t *spare, size_t count, uint32_t *rows,
                   bool only_rows) {
    sort_in_cache(simd, words, spare, count, rows, only_rows, false);
}

void ps_sort_part(int simd, uint64_t *words, uint64_t *spare, size_t count, uint32_t *rows,
                  bool only_rows) {
    sort_in_cache(simd, words, spare, count, rows, only_rows, true);
}
