/* Counting the pairs that swap between frames, without looking at every pair. */
#include <math.h>

#include "../base/tasks.h"
#include "buckets.h"
#include "roster.h"

/* The frames are a, b and c, oldest first. The last three counts are over particles in all three.
 */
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

static size_t most_rows(size_t count, const ps_audit_history *last) {
    return PS_MAX(count, PS_MAX(last->roster.count, last->earlier_count));
}

size_t ps_audit_order_scratch(size_t count, const ps_audit_history *last) {
    size_t rows = most_rows(count, last);
    return ps_sort_particles_scratch(rows) + COUNTS * 2 * seen_words(rows) * sizeof(uint64_t);
}

ps_status ps_audit_order(const ps_context *context, const ps_particles *particles,
                         const ps_audit_history *last, ps_audit_history *next,
                         ps_order_audit *audit, void *scratch) {
    size_t a = last->earlier_count, b = last->roster.count, c = particles->count;
    size_t most = most_rows(c, last);
    uint32_t *lists = scratch;
    float *depths = (float *)(lists + PS_IDENTITY_SCRATCH * most);
    ps_identity_order by_identity;
    ps_status status =
        ps_check_particles(context, particles, 0, depths, next->rows, &by_identity, scratch);
    if (status != PS_OK)
        return status;
    for (size_t rank = 0; !by_identity.rows && rank < c; rank++)
        next->rows[rank] = (uint32_t)rank;
    uint32_t *matches = lists + COUNTS * most;
    if (!ps_fill_roster(context, &particles->identities, by_identity.rows, &next->roster))
        return PS_BAD_VALUE;
    ps_match_rosters(context, &last->roster, &next->roster, matches);

    uint64_t *seen = (uint64_t *)((char *)scratch + ps_sort_particles_scratch(most));
    tally tallies[COUNTS] = {
        [SWAPS] = {.length = b, .bound = c},
        [AB] = {.length = b, .bound = a},
        [BC] = {.length = b, .bound = c},
        [AC] = {.length = a, .bound = c},
    };
    for (size_t i = 0; i < COUNTS; i++) {
        tallies[i].rows = memset(lists + i * most, 0xFF, tallies[i].length * sizeof *lists);
        tallies[i].seen = seen + i * 2 * seen_words(most);
    }
    memset(next->earlier_rows, 0xFF, c * sizeof *next->earlier_rows);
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

    /* A pair that swaps once is in K(a, c) too. One that swaps back is counted twice, and is not.
     */
    uint64_t twice = tallies[AB].inversions + tallies[BC].inversions - tallies[AC].inversions;
    *audit = (ps_order_audit){tallies[SWAPS].inversions, twice / 2, worst_inversion(depths, c)};
    return PS_OK;
}
