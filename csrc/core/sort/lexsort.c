/* Sorting by several keys. Each is cut down to the bits that its range needs, and as many of those
   as fit are packed into one word, the leading key's first. Rows that tie on that word go round
   again, with the number of their tie above the next bits. */
#include "../base/arena.h"
#include "../base/gather.h"
#include "../base/tasks.h"
#include "key_bits.h"

typedef struct {
    uint64_t *words;
    uint32_t *by_word;
    uint32_t *rows, *places; /* of those that still tie, and where they stand in the order */
    void *sort;
    uint64_t *sorted_words; /* after the sort */
} lexsort_scratch;

static lexsort_scratch lay_out_lexsort(ps_arena *arena, size_t count) {
    lexsort_scratch memory;
    memory.words = PS_TAKE(arena, uint64_t, count);
    memory.by_word = PS_TAKE(arena, uint32_t, count);
    memory.rows = PS_TAKE(arena, uint32_t, count);
    memory.places = PS_TAKE(arena, uint32_t, count);
    ps_arena after = *arena;
    memory.sort = PS_TAKE(arena, char, ps_argsort_scratch(count));
    memory.sorted_words = PS_TAKE(&after, uint64_t, count);
    ps_arena_cover(arena, after);
    return memory;
}

size_t ps_lexsort_scratch(size_t count) {
    ps_arena arena = {0};
    lay_out_lexsort(&arena, count);
    return arena.used;
}

typedef struct {
    ps_sort_key key;
    uint64_t least[PS_MAX_TASKS], most[PS_MAX_TASKS];
    int unspent, taken;   /* of the key's bits: those left, and those that go in now */
    bool is_first;        /* the words hold nothing yet */
    const uint32_t *rows; /* NULL for all */
    uint64_t *words;
} lexsort_job;

PS_INLINE unsigned find_key_range(void *argument, ps_span span) {
    lexsort_job *job = argument;
    uint64_t least = UINT64_MAX, most = 0, keys[PS_BLOCK];
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK) {
        size_t size = ps_block_size(row, span.end);
        ps_load_key_bits(job->key.column, job->key.descending, row, size, keys);
        for (size_t i = 0; i < size; i++) {
            least = PS_MIN(least, keys[i]);
            most = PS_MAX(most, keys[i]);
        }
    }
    job->least[span.index] = least;
    job->most[span.index] = most;
    return 0;
}
PS_SPAN_TRIPLETS(find_key_range)

static void start_key(const ps_context *context, lexsort_job *job, ps_sort_key key, size_t count) {
    PS_ASSERT(ps_is_column(key.column, count));
    int spans = ps_span_count(context, count, PS_GRAIN);
    job->key = key;
    ps_for_spans(context, count, spans, PS_PICK_WIDEST(context->simd, find_key_range), job);
    for (int i = 1; i < spans; i++) {
        job->least[0] = PS_MIN(job->least[0], job->least[i]);
        job->most[0] = PS_MAX(job->most[0], job->most[i]);
    }
    job->unspent = ps_bit_width(job->most[0] - job->least[0]);
}

PS_INLINE unsigned append_key_bits(void *argument, ps_span span) {
    const lexsort_job *job = argument;
    const ps_column column = job->key.column;
    const int taken = job->taken, shift = job->unspent - taken;
    const uint64_t least = job->least[0], mask = UINT64_MAX >> (64 - taken);
    for (size_t at = span.begin; at < span.end; at += PS_BLOCK) {
        uint64_t cells[PS_BLOCK], keys[PS_BLOCK], *words = job->words + at;
        size_t size = ps_block_size(at, span.end), width = ps_type_size(column.type);
        if (job->rows)
            ps_gather_rows(column.data, column.stride, width, job->rows + at, size, UINT32_MAX,
                           cells, (ptrdiff_t)width);
        ps_load_key_bits(job->rows ? ps_column_of(cells, column.type) : column, job->key.descending,
                         job->rows ? 0 : at, size, keys);
        if (job->is_first)
            memset(words, 0, size * sizeof *words);
        for (size_t i = 0; i < size; i++)
            words[i] = words[i] << (taken - 1) << 1 | ((keys[i] - least) >> shift & mask);
    }
    return 0;
}
PS_SPAN_TRIPLETS(append_key_bits)

/* Keeps the rows that tie with a neighbour, each with the number of its tie as its word. */
static size_t keep_ties(lexsort_scratch memory, const uint32_t *order, bool has_places,
                        size_t count) {
    const uint64_t *sorted = memory.sorted_words;
    size_t kept = 0, ties = 0;
    bool follows = false;
    for (size_t i = 0; i < count; i++) {
        bool leads = i + 1 < count && sorted[i] == sorted[i + 1];
        if (leads || follows) {
            ties += !follows;
            memory.words[kept] = ties - 1;
            memory.places[kept] = has_places ? memory.places[i] : (uint32_t)i;
            memory.rows[kept] = order[memory.places[kept]];
            kept++;
        }
        follows = leads;
    }
    return kept;
}

void ps_lexsort(const ps_context *context, const ps_sort_key *keys, size_t key_count, size_t count,
                uint32_t *order, void *scratch) {
    ps_arena arena = ps_arena_on(scratch);
    lexsort_scratch memory = lay_out_lexsort(&arena, count);
    lexsort_job job = {.is_first = true, .words = memory.words};
    for (size_t tied = count; tied; job.rows = memory.rows) {
        /* Fill the words. */
        int room = job.rows ? 64 - ps_bit_width(memory.words[tied - 1]) : 64;
        while (room && (job.unspent || key_count)) {
            if (!job.unspent) {
                start_key(context, &job, keys[--key_count], count);
                continue;
            }
            job.taken = PS_MIN(room, job.unspent);
            ps_for_rows(context, tied, PS_PICK_WIDEST(context->simd, append_key_bits), &job);
            room -= job.taken;
            job.unspent -= job.taken;
            job.is_first = false;
        }
        if (job.is_first)
            memset(memory.words, 0, count * sizeof *memory.words);

        /* Sort them, and look for ties if anything is left that could settle one. */
        uint32_t *by_word = job.rows ? memory.by_word : order;
        ps_argsort(context, ps_column_of(memory.words, PS_U64), tied, false, by_word, memory.sort);
        for (size_t i = 0; job.rows && i < tied; i++)
            order[memory.places[i]] = memory.rows[by_word[i]];
        if (!job.unspent && !key_count)
            return;
        ps_gather_from(context, memory.words, 8, tied, 8, by_word, tied, memory.sorted_words, 8);
        tied = keep_ties(memory, order, job.rows != NULL, tied);
    }
}
