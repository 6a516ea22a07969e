/* The sort proper. The words are split into parts, which threads sort in cache. A part that is too
   large for that is split again. */
#include "split_sort.h"

#include "../base/arena.h"
#include "../base/tasks.h"
#include "network.h"
#include "part_sort.h"
#include "split.h"

enum {
    FEWEST_SPLIT = 4096, /* keys; fewer are sorted sooner as one part */
    /* Deeper splits take equal shares of the words' exact range, and so shrink that range whatever
       the keys are. No input can make the sort go on for long. */
    SAMPLED_SPLITS = 3,
    VALUES_A_LINE = PS_CACHE_LINE / sizeof(uint32_t)
};

typedef struct {
    uint64_t *words, *spare;
    /* Each span has a bench, which holds a split's sample, its tallies, or a part's tags. */
    uint32_t *benches;
    size_t bench_size;
} split_scratch;

PS_INLINE split_scratch lay_out_split(ps_arena *arena, size_t count) {
    const size_t tags = PS_MIN(count, (size_t)PS_LARGEST_PART) + PS_NETWORK_PADDING;
    split_scratch memory;
    memory.words = PS_TAKE(arena, uint64_t, count);
    memory.spare = PS_TAKE(arena, uint64_t, count);
    memory.bench_size = count < FEWEST_SPLIT ? tags : PS_MAX(tags, ps_split_bench_size(count));
    memory.bench_size += (0 - memory.bench_size) % VALUES_A_LINE;
    memory.benches =
        PS_TAKE(arena, uint32_t, ps_most_split_spans(count) * memory.bench_size + VALUES_A_LINE);
    if (memory.benches)
        memory.benches += (0 - (uintptr_t)memory.benches) % PS_CACHE_LINE / sizeof(uint32_t);
    return memory;
}

size_t ps_split_sort_scratch(size_t count) {
    ps_arena arena = {0};
    lay_out_split(&arena, count);
    return arena.used;
}

/* Words that are still to be sorted, and their stretch of the order. */
typedef struct {
    uint64_t *words, *spare;
    uint32_t *order;
    size_t count;
    int depth;         /* how many splits these words have been through */
    bool lacks_bits;   /* any of the words may tie although their 64-bit keys differ */
    bool has_outliers; /* words with the least or the greatest 32 bits may do so */
    bool is_renewed;
} word_pile;

/* What one thread sorts with. */
typedef struct {
    const ps_word_source *source;
    int simd;
    uint32_t *bench;
} pile_sorter;

PS_INLINE bool take_rows(const uint64_t *restrict words, size_t count, uint32_t *restrict rows) {
    for (size_t i = 0; i < count; i++)
        rows[i] = (uint32_t)words[i];
    return true;
}
PS_TWINS(bool, take_rows, (const uint64_t *words, size_t count, uint32_t *rows),
         (words, count, rows))

static void sort_parts(const pile_sorter *sorter, word_pile pile, size_t begin, size_t end);

static void sort_pile(const pile_sorter *sorter, word_pile pile) {
    const int simd = sorter->simd;
    const ps_sort_key *key = &sorter->source->key;
    ps_key_range range = ps_range_of_words(simd, pile.words, pile.count);
    bool lacks_bits =
        pile.lacks_bits || (pile.has_outliers && (range.least == 0 || range.most == UINT32_MAX));
    if (lacks_bits && range.least == range.most &&
        !ps_cells_are_equal(key->column, pile.words, pile.count)) {
        /* Two renewals cover 64 bits, so only a racing writer could ask for a third. */
        lacks_bits =
            ps_renew_words(simd, *key, pile.words, pile.spare, pile.count) && !pile.is_renewed;
        pile.is_renewed = true;
        pile.lacks_bits = lacks_bits;
        pile.has_outliers = false;
        range = ps_range_of_words(simd, pile.words, pile.count);
    }

    if (range.least == range.most) {
        PS_PICK(simd, take_rows)(pile.words, pile.count, pile.order);
    } else if (pile.count <= PS_LARGEST_PART) {
        const ps_part part = {.words = pile.words,
                              .count = pile.count,
                              .range = range,
                              .whole = lacks_bits ? key : NULL,
                              .tags = (int32_t *)sorter->bench,
                              .spare = pile.spare};
        ps_sort_part(simd, &part, pile.order);
    } else {
        const ps_split split = {.words = pile.words,
                                .count = pile.count,
                                .range = pile.depth < SAMPLED_SPLITS ? NULL : &range,
                                .spans = 1,
                                .benches = sorter->bench};
        ps_split_words(&(ps_context){.simd = simd}, &split, pile.spare, pile.order);
        sort_parts(sorter, pile, 0, pile.count);
    }
}

/* Sorts the parts from `begin` to `end` of a pile that has been split into its spare. They all work
   in the start of the memory that their words have left, which so stays in cache. */
static void sort_parts(const pile_sorter *sorter, word_pile pile, size_t begin, size_t end) {
    word_pile part = pile;
    part.depth++;
    part.spare = pile.words + begin;
    for (size_t start = begin; start < end; start += part.count) {
        part.words = pile.spare + start;
        part.order = pile.order + start;
        part.count = *part.order - start;
        sort_pile(sorter, part);
    }
}

typedef struct {
    pile_sorter first; /* with the first span's bench */
    size_t bench_size;
    word_pile pile;
    uint32_t starts[PS_MAX_TASKS + 1]; /* a span takes the parts that start in it */
} finish_job;

static unsigned finish_span(void *argument, ps_span span) {
    const finish_job *job = argument;
    pile_sorter sorter = job->first;
    sorter.bench += (size_t)span.index * job->bench_size;
    sort_parts(&sorter, job->pile, job->starts[span.index], job->starts[span.index + 1]);
    return 0;
}

static void sort_by_threads(const ps_context *context, pile_sorter sorter, size_t bench_size,
                            word_pile pile) {
    const ps_split split = {.source = sorter.source,
                            .count = pile.count,
                            .spans = ps_split_spans(context, pile.count),
                            .benches = sorter.bench,
                            .bench_size = bench_size};
    ps_split_words(context, &split, pile.spare, pile.order);
    finish_job job = {sorter, bench_size, pile, {0}};
    for (int span = 0; span < split.spans; span++) {
        uint32_t start = job.starts[span];
        while (start < ps_span_at(pile.count, split.spans, span).end)
            start = pile.order[start];
        job.starts[span + 1] = start;
    }
    ps_for_spans(context, pile.count, split.spans, finish_span, &job);
}

void ps_split_sort(const ps_context *context, ps_column keys, const uint32_t *labels, size_t count,
                   bool descending, uint32_t *order, void *scratch) {
    ps_arena arena = ps_arena_on(scratch);
    const split_scratch memory = lay_out_split(&arena, count);
    const ps_word_source source = ps_start_words((ps_sort_key){keys, descending}, labels, count);
    const pile_sorter sorter = {&source, context->simd, memory.benches};
    const word_pile pile = {.words = memory.words,
                            .spare = memory.spare,
                            .order = order,
                            .count = count,
                            .lacks_bits = source.shift != 0,
                            .has_outliers = ps_is_wide(keys.type)};
    if (count >= FEWEST_SPLIT) {
        sort_by_threads(context, sorter, memory.bench_size, pile);
        return;
    }
    for (size_t row = 0; row < count; row += PS_BLOCK)
        ps_make_words(sorter.simd, &source, row, ps_block_size(row, count), pile.words + row);
    sort_pile(&sorter, pile);
}
