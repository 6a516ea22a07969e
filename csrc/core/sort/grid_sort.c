/* A key's place within the range, times the number of slots, has a whole part, which is its slot,
   and a fraction. A word's tag is the top of that fraction above the word's index: 32 bits that put
   the words of one slot in stable order.

   Each slot is a column of a grid, with room for about twice its share, so the tags are dealt with
   no counting pass. A sorting network then sorts eight columns at once. The few tags that spill
   from a full column are inserted afterwards. */
#include "grid_sort.h"

#include "../base/lanes.h"
#include "cache_sort.h"

#if PS_CAN_CALL_AVX2
/* The grid is a list of tiles, each of LANES columns. A column's first cell is its head, which
   holds the offset of its last tag: LANES times their number. The tags are in the rows below. */
enum {
    LANES = 8,
    COLUMN_ROOM = 16,
    TILE_CELLS = (1 + COLUMN_ROOM) * LANES,
    FEWEST_FOR_GRID = 768, /* words */
    MOST_SPILLS = 512,
    /* Words are dealt in groups of LANES, and each round takes every eighth group, so the first is
       a sample of the whole part. Keys that come nearly in order look uneven in it, and are
       declined. */
    ROUND_STRIDE = 8 * LANES,
    GROUPS_AT_ONCE = 32
};

typedef uint32_t PS_MAY_ALIAS grid_cell; /* they lie in a buffer of words */

typedef struct {
    grid_cell tag;
    uint16_t slot, earlier; /* how many tags came to that slot before it */
} spilt_tag;

typedef struct {
    const uint64_t *words;
    size_t count, tile_count;
    grid_cell *cells;
    uint32_t least, scale; /* (key - least) * scale is a slot above 32 bits of fraction */
    uint32_t index_mask;
    size_t spill_count;
    spilt_tag spills[MOST_SPILLS + 1]; /* the last takes any that are too many */
} tag_grid;

PS_AVX2 PS_INLINE __m256i in_each_lane(size_t value) { return _mm256_set1_epi32((int)value); }

/* The cell at the head of a slot's column. */
PS_INLINE uint32_t head_of(uint32_t slot) { return slot / LANES * TILE_CELLS + slot % LANES; }

/* ---- Dealing ---- */

/* Writes the tags, and the heads of the columns, for some of a round's groups. Compilers do this so
   slowly that the grid would gain nothing. */
PS_AVX2 PS_INLINE void make_tags(const tag_grid *grid, size_t first, size_t group_count,
                                 uint32_t (*tags)[LANES], uint32_t (*heads)[LANES]) {
    const uint64_t *round = grid->words + first;
    const __m256i least = in_each_lane(grid->least), scale = in_each_lane(grid->scale),
                  index_mask = in_each_lane(grid->index_mask);
    /* Four words go to the even lanes, and the next four to the odd. */
    enum { ODD_LANES = 0xAA };
    __m256i indices =
        _mm256_add_epi32(in_each_lane(first), _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    for (size_t group = 0; group < group_count; group++) {
        const uint64_t *words = round + group * ROUND_STRIDE;
        const __m256i even_keys = _mm256_srli_epi64(ps_load_lanes(words), 32),
                      odd_keys = _mm256_srli_epi64(ps_load_lanes(words + 4), 32);
        const __m256i even = _mm256_mul_epu32(_mm256_sub_epi32(even_keys, least), scale),
                      odd = _mm256_mul_epu32(_mm256_sub_epi32(odd_keys, least), scale);
        const __m256i slots = _mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, ODD_LANES),
                      fractions = _mm256_blend_epi32(even, _mm256_slli_epi64(odd, 32), ODD_LANES);
        const __m256i tiles = _mm256_srli_epi32(slots, 3);
        _Static_assert(TILE_CELLS - LANES == 1 << 7, "this is head_of");
        ps_store_lanes(heads[group], _mm256_add_epi32(slots, _mm256_slli_epi32(tiles, 7)));
        ps_store_lanes(tags[group],
                       _mm256_or_si256(_mm256_andnot_si256(index_mask, fractions), indices));
        indices = _mm256_add_epi32(indices, in_each_lane(ROUND_STRIDE));
    }
}

/* Counts one more tag into a column, and gives the place to write it. */
PS_INLINE grid_cell *take_cell(tag_grid *grid, grid_cell *cells, uint32_t head) {
    grid_cell *column = cells + head;
    const uint32_t offset = *column + LANES;
    *column = offset;
    if (PS_RARELY(offset >= TILE_CELLS)) {
        spilt_tag *spill = grid->spills + PS_MIN(grid->spill_count, (size_t)MOST_SPILLS);
        grid->spill_count++;
        spill->slot = (uint16_t)(head / TILE_CELLS * LANES + head % LANES);
        spill->earlier = (uint16_t)(offset / LANES - 1);
        return &spill->tag;
    }
    return column + offset;
}

PS_INLINE bool has_few_spills(const tag_grid *grid) {
    return grid->spill_count <= PS_MIN(grid->count / 12, (size_t)MOST_SPILLS);
}

/* The whole groups from the word `first` on. */
PS_INLINE size_t groups_in_round(const tag_grid *grid, size_t first) {
    return (grid->count - LANES - first) / ROUND_STRIDE + 1;
}

/* Returns false if too many tags have spilt. */
PS_AVX2 static bool deal_round(tag_grid *grid, size_t first) {
    grid_cell *cells = grid->cells;
    for (size_t left = groups_in_round(grid, first); left;) {
        uint32_t tags[GROUPS_AT_ONCE][LANES], heads[GROUPS_AT_ONCE][LANES];
        const size_t group_count = PS_MIN(left, (size_t)GROUPS_AT_ONCE);
        make_tags(grid, first, group_count, tags, heads);
        /* The CPU reads no counter until it knows where the tags before it are written. With the
           writes held back, it waits once for a group. */
        for (size_t group = 0; group < group_count; group++) {
            grid_cell *places[LANES];
            PS_UNROLL_FULLY
            for (int lane = 0; lane < LANES; lane++)
                places[lane] = take_cell(grid, cells, heads[group][lane]);
            PS_UNROLL_FULLY
            for (int lane = 0; lane < LANES; lane++)
                *places[lane] = tags[group][lane];
        }
        if (!has_few_spills(grid))
            return false;
        first += group_count * ROUND_STRIDE;
        left -= group_count;
    }
    return true;
}

/* Whether the pairs of tags that share a slot are at most a quarter more than chance would give.
   Both a skew and repeated keys make more. */
PS_AVX2 static bool looks_even(const tag_grid *grid) {
    const size_t dealt = groups_in_round(grid, 0) * LANES;
    uint32_t squares[LANES] = {0};
    for (size_t tile = 0; tile < grid->tile_count; tile++) {
        const __m256i counts = _mm256_srli_epi32(ps_load_lanes(grid->cells + tile * TILE_CELLS), 3);
        ps_store_lanes(
            squares, _mm256_add_epi32(ps_load_lanes(squares), _mm256_mullo_epi32(counts, counts)));
    }
    size_t total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += squares[lane];
    const size_t pairs = (total - dealt) / 2,
                 by_chance = dealt * dealt / 2 / (grid->tile_count * LANES);
    return pairs <= by_chance + by_chance / 4;
}

/* Returns false as soon as the keys prove uneven. */
static bool deal_tags(tag_grid *grid) {
    if (!deal_round(grid, 0) || !looks_even(grid))
        return false;
    for (size_t first = LANES; first < ROUND_STRIDE; first += LANES)
        if (!deal_round(grid, first))
            return false;
    for (size_t i = grid->count / LANES * LANES; i < grid->count; i++) {
        const uint64_t place = (uint64_t)(ps_word_key(grid->words[i]) - grid->least) * grid->scale;
        *take_cell(grid, grid->cells, head_of((uint32_t)(place >> 32))) =
            ((uint32_t)place & ~grid->index_mask) | (uint32_t)i;
    }
    return has_few_spills(grid);
}

/* ---- Sorting the columns ---- */

/* The pairs to put in order, in turn. Sixty is the fewest that is known to sort sixteen. */
static const uint8_t NETWORK[][2] = {
    {0, 13}, {1, 12}, {2, 15},  {3, 14},  {4, 8},   {5, 6},   {7, 11},  {9, 10},  {0, 5},
    {1, 7},  {2, 9},  {3, 4},   {6, 13},  {8, 14},  {10, 15}, {11, 12}, {0, 1},   {2, 3},
    {4, 5},  {6, 8},  {7, 9},   {10, 11}, {12, 13}, {14, 15}, {0, 2},   {1, 3},   {4, 10},
    {5, 11}, {6, 7},  {8, 9},   {12, 14}, {13, 15}, {1, 2},   {3, 12},  {4, 6},   {5, 7},
    {8, 10}, {9, 11}, {13, 14}, {1, 4},   {2, 6},   {5, 8},   {7, 10},  {9, 13},  {11, 14},
    {2, 4},  {3, 6},  {9, 12},  {11, 13}, {3, 5},   {6, 8},   {7, 9},   {10, 12}, {3, 4},
    {5, 6},  {7, 8},  {9, 10},  {11, 12}, {6, 7},   {8, 9}};

/* Of eight rows of eight. */
PS_AVX2 PS_INLINE void transpose_lanes(__m256i *rows) {
    ps_transpose_halves(rows);
    ps_transpose_halves(rows + 4);
    PS_UNROLL_FULLY
    for (int i = 0; i < 4; i++) {
        const __m256i upper = rows[i], lower = rows[i + 4];
        rows[i] = _mm256_permute2x128_si256(upper, lower, 0x20);
        rows[i + 4] = _mm256_permute2x128_si256(upper, lower, 0x31);
    }
}

/* Writes a tile's sorted columns one after another, each with a gap for its spills, and returns
   their length. It may spoil COLUMN_ROOM cells past that. The head of each column is left holding
   its start, counted from `start`. */
PS_AVX2 PS_INLINE size_t sort_tile(grid_cell *tile, size_t start, uint32_t *sorted) {
    const __m256i last_offsets = ps_load_lanes(tile);
    __m256i rows[COLUMN_ROOM];
    PS_UNROLL_FULLY
    for (size_t i = 0; i < COLUMN_ROOM; i++) {
        const size_t offset = (i + 1) * LANES;
        const __m256i is_empty = _mm256_cmpgt_epi32(in_each_lane(offset), last_offsets);
        rows[i] = _mm256_or_si256(ps_load_lanes(tile + offset), is_empty); /* all ones go last */
    }
    PS_UNROLL_FULLY
    for (size_t i = 0; i < sizeof NETWORK / sizeof *NETWORK; i++) {
        const __m256i first = rows[NETWORK[i][0]], second = rows[NETWORK[i][1]];
        rows[NETWORK[i][0]] = _mm256_min_epu32(first, second);
        rows[NETWORK[i][1]] = _mm256_max_epu32(first, second);
    }
    transpose_lanes(rows);
    transpose_lanes(rows + LANES);
    size_t length = 0;
    PS_UNROLL_FULLY
    for (int column = 0; column < LANES; column++) {
        const size_t count = tile[column] / LANES;
        ps_store_lanes(sorted + length, rows[column]);
        ps_store_lanes(sorted + length + LANES, rows[column + LANES]);
        tile[column] = (uint32_t)(start + length);
        length += count;
    }
    return length;
}

PS_AVX2 static void sort_columns(const tag_grid *grid, uint32_t *sorted) {
    enum { MOST_WRITTEN = (LANES + 1) * COLUMN_ROOM }; /* by a tile with no spills */
    const size_t count = grid->count;
    for (size_t tile = 0, start = 0; tile < grid->tile_count; tile++) {
        /* The network waits for no memory, so this is the time to fetch a tile's worth of the words
           that follow these, which as a rule are sorted next. */
        const void *later = ps_address_after(grid->words + start, count * sizeof *grid->words);
        PS_UNROLL_FULLY
        for (size_t byte = 0; byte < TILE_CELLS * sizeof(grid_cell); byte += PS_CACHE_LINE)
            PS_PREFETCH_FAR(ps_address_after(later, byte));

        /* What follows `sorted` is another thread's, so the last tiles go by way of a copy. */
        uint32_t copy[MOST_WRITTEN + MOST_SPILLS];
        const bool has_room = start + MOST_WRITTEN + grid->spill_count <= count;
        const size_t length =
            sort_tile(grid->cells + tile * TILE_CELLS, start, has_room ? sorted + start : copy);
        if (!has_room)
            memcpy(sorted + start, copy, length * sizeof *copy);
        start += length;
    }
}

static void insert_spills(const tag_grid *grid, uint32_t *sorted) {
    for (size_t i = 0; i < grid->spill_count; i++) {
        const spilt_tag spill = grid->spills[i];
        uint32_t *column = sorted + grid->cells[head_of(spill.slot)];
        size_t place = spill.earlier;
        for (; place && column[place - 1] > spill.tag; place--)
            column[place] = column[place - 1];
        column[place] = spill.tag;
    }
}

/* ---- The whole ---- */

/* Lays an empty grid over spare[count]. Returns false if its tags could not tell all keys apart. */
static bool start_grid(tag_grid *grid, const uint64_t *words, uint64_t *spare, size_t count,
                       uint32_t least, uint32_t most) {
    const size_t skipped = (0 - (uintptr_t)spare) % sizeof(__m256i) / sizeof(grid_cell);
    grid->words = words;
    grid->count = count;
    /* A word has room for two cells, and aligning them skips fewer than LANES. */
    grid->tile_count = (2 * count - LANES) / TILE_CELLS;
    grid->cells = (grid_cell *)spare + skipped;
    grid->least = least;
    grid->scale =
        (uint32_t)(((uint64_t)grid->tile_count * LANES << 32) / ((uint64_t)(most - least) + 1));
    grid->index_mask = (UINT32_C(1) << ps_bit_width(count - 1)) - 1;
    grid->spill_count = 0;
    if (grid->scale <= grid->index_mask)
        return false;
    for (size_t tile = 0; tile < grid->tile_count; tile++)
        memset(grid->cells + tile * TILE_CELLS, 0, LANES * sizeof(grid_cell));
    return true;
}

/* Not inlined, so that its grid is off the stack when the sort recurses. */
PS_NOINLINE bool ps_sort_in_grid(int simd, uint64_t *words, uint64_t *spare, size_t count,
                                 uint32_t least, uint32_t most, uint32_t *rows, bool only_rows) {
    PS_ASSERT(count <= 1 << 16);
    /* Keys that are denser than this are quicker to count. */
    if (simd < PS_SIMD_AVX2 || count < FEWEST_FOR_GRID || most - least < 2 * count)
        return false;
    tag_grid grid;
    if (!start_grid(&grid, words, spare, count, least, most) || !deal_tags(&grid))
        return false;

    uint32_t *tags = rows;
    sort_columns(&grid, tags);
    insert_spills(&grid, tags);

    const uint32_t index_mask = grid.index_mask;
    if (only_rows) {
        const grid_cell *halves = (const grid_cell *)words; /* a word's row is its first half */
        PS_UNROLL
        for (size_t i = 0; i < count; i++)
            rows[i] = halves[2 * (tags[i] & index_mask)];
    } else {
        PS_UNROLL
        for (size_t i = 0; i < count; i++)
            spare[i] = words[tags[i] & index_mask];
        memcpy(words, spare, count * sizeof *words);
    }
    return true;
}
#else
bool ps_sort_in_grid(int simd, uint64_t *words, uint64_t *spare, size_t count, uint32_t least,
                     uint32_t most, uint32_t *rows, bool only_rows) {
    (void)simd, (void)words, (void)spare, (void)count;
    (void)least, (void)most, (void)rows, (void)only_rows;
    return false;
}
#endif
