/* Counting the pairs that swap between frames, without looking at every pair. */
#include <math.h>

#include "../base/arena.h"
#include "../base/tasks.h"
#include "buckets.h"
#include "roster.h"

/* The frames are a, b and c, oldest first. AB, BC and AC count only particles in all three. */
enum { SWAPS, AB, BC, AC, COUNTS };

/* Distinct rows of one frame, or PS_ABSENT, listed in the order of another. */
typedef struct {
    uint32_t *rows;
    size_t length, bound;
    uint64_t *seen, inversions;
} tally;

static size_t seen_words(size_t bound) { return bound / 64 + 1; }

PS_INLINE uint64_t count_bits(uint64_t word) {
    word -= word >> 1 & UINT64_C(0x5555555555555555);
    word = (word & UINT64_C(0x3333333333333333)) + (word >> 2 & UINT64_C(0x3333333333333333));
    return ((word + (word >> 4)) & UINT64_C(0x0F0F0F0F0F0F0F0F)) * UINT64_C(0x0101010101010101) >>
           56;
}

/* A bit for each row seen so far, and a Fenwick tree over the words, which stays in cache. */
static void count_inversions(tally *list) {
    size_t words = seen_words(list->bound);
    uint64_t *seen = list->seen, *tree = seen + words, total = 0, inversions = 0;
    memset(seen, 0, 2 * words * sizeof *seen);
    for (size_t i = 0; i < list->length; i++) {
        uint32_t row = list->rows[i];
        if (row >= list->bound)
            continue;
        uint64_t bit = UINT64_C(1) << row % 64, lesser = count_bits(seen[row / 64] & (bit - 1));
        for (size_t node = row / 64; node; node &= node - 1)
            lesser += tree[node - 1];
        for (size_t node = row / 64; node < words; node |= node + 1)
            tree[node]++;
        seen[row / 64] |= bit;
        inversions += total++ - lesser;
    }
    list->inversions = inversions;
}

static unsigned count_tallies(void *tallies, ps_span span) {
    for (size_t i = span.begin; i < span.end; i++)
        count_inversions((tally *)tallies + i);
    return 0;
}

static double worst_inversion(const float *depths, size_t count) {
    double least = INFINITY, worst = 0;
    for (size_t row = 0; row < count; row++) {
        least = PS_MIN(least, depths[row]);
        worst = PS_MAX(worst, depths[row] - least);
    }
    return worst;
}

typedef struct {
    float *depths;
    void *check;       /* while checking */
    uint32_t *matches; /* while counting */
    tally tallies[COUNTS];
} audit_scratch;

/* For frames of a, b and c particles. */
static audit_scratch lay_out_audit(ps_arena *arena, size_t a, size_t b, size_t c) {
    audit_scratch memory = {
        .depths = PS_TAKE(arena, float, c),
        .tallies[SWAPS] = {.length = b, .bound = c},
        .tallies[AB] = {.length = b, .bound = a},
        .tallies[BC] = {.length = b, .bound = c},
        .tallies[AC] = {.length = a, .bound = c},
    };
    ps_arena checking = *arena;
    memory.check = PS_TAKE(&checking, char, ps_order_identities_scratch(c));
    memory.matches = PS_TAKE(arena, uint32_t, b);
    for (tally *list = memory.tallies; list < memory.tallies + COUNTS; list++) {
        list->rows = PS_TAKE(arena, uint32_t, list->length);
        list->seen = PS_TAKE(arena, uint64_t, 2 * seen_words(list->bound));
    }
    ps_arena_cover(arena, checking);
    return memory;
}

/* As for three frames of the largest size, so that scratch for one frame serves all like it. */
size_t ps_audit_order_scratch(size_t count, const ps_audit_history *last) {
    size_t most = PS_MAX(count, PS_MAX(last->roster.count, last->earlier_count));
    ps_arena arena = {0};
    lay_out_audit(&arena, most, most, most);
    return arena.used;
}

ps_status ps_audit_order(const ps_context *context, const ps_particles *particles,
                         const ps_audit_history *last, ps_audit_history *next,
                         ps_order_audit *audit, void *scratch) {
    size_t a = last->earlier_count, b = last->roster.count, c = particles->count;
    PS_ASSERT(last != next && (!c || (next->roster.numbers && next->rows && next->earlier_rows)));
    ps_arena arena = ps_arena_on(scratch);
    audit_scratch memory = lay_out_audit(&arena, a, b, c);

    /* Rank the particles by identity, and find the last frame's among them. */
    ps_identity_order by_identity;
    ps_status status = ps_check_particles(context, particles, 0, memory.depths, next->rows,
                                          &by_identity, memory.check);
    if (status != PS_OK)
        return status;
    for (size_t rank = 0; !by_identity.rows && rank < c; rank++)
        next->rows[rank] = (uint32_t)rank;
    uint32_t *matches = memory.matches;
    next->roster.count = c;
    if (!ps_fill_roster(context, &particles->identities, by_identity.rows, &next->roster))
        return PS_BAD_VALUE;
    ps_match_rosters(context, &last->roster, &next->roster, matches);

    /* List each survivor's row in one frame at its row in another. */
    tally *tallies = memory.tallies;
    for (size_t i = 0; i < COUNTS; i++)
        for (size_t row = 0; row < tallies[i].length; row++)
            tallies[i].rows[row] = PS_ABSENT;
    for (size_t rank = 0; rank < c; rank++)
        next->earlier_rows[rank] = PS_ABSENT;
    next->earlier_count = b;
    for (size_t rank = 0; rank < b; rank++) {
        uint32_t in_b = last->rows[rank];
        if (matches[rank] == PS_ABSENT || in_b >= b)
            continue;
        uint32_t in_a = last->earlier_rows[rank], in_c = next->rows[matches[rank]];
        next->earlier_rows[matches[rank]] = in_b;
        tallies[SWAPS].rows[in_b] = in_c;
        if (in_a < a) {
            tallies[AB].rows[in_b] = in_a;
            tallies[BC].rows[in_b] = in_c;
            tallies[AC].rows[in_a] = in_c;
        }
    }
    ps_for_spans(context, COUNTS, ps_span_count(context, b, PS_GRAIN / 8) > 1 ? COUNTS : 1,
                 count_tallies, tallies);

    /* A pair that swaps once differs from a to c too. One that swaps back counts twice. */
    uint64_t twice = tallies[AB].inversions + tallies[BC].inversions - tallies[AC].inversions;
    *audit =
        (ps_order_audit){tallies[SWAPS].inversions, twice / 2, worst_inversion(memory.depths, c)};
    return PS_OK;
}
