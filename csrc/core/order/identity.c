/* Identities that already rise need no work, and dense ones drop into a table. Only sparse ones are
   sorted. */
#include "identity.h"

#include "../base/arena.h"
#include "../base/column.h"
#include "../base/gather.h"
#include "../base/tasks.h"
#include "../sort/argsort.h"

enum { DENSE_SLOTS = 4 /* a row; a table any sparser loses to the sort */ };
enum { FALLS = 1, BAD_IDENTITY = 2 };
#define VACANT UINT32_MAX

typedef struct {
    int64_t least, most;
} id_range;

typedef struct {
    uint32_t *table;                /* dense: the row of each identity */
    uint32_t *by_number, *emitters; /* sparse: the first sort's order, and the emitters in it */
    uint32_t *row_emitters;         /* sparse, between the sorts */
    void *sort;
} identity_scratch;

static identity_scratch lay_out_identities(ps_arena *arena, size_t count) {
    identity_scratch memory;
    ps_arena dense = *arena;
    memory.table = ps_arena_take(&dense, count, DENSE_SLOTS * sizeof(uint32_t));
    memory.by_number = PS_TAKE(arena, uint32_t, count);
    memory.emitters = PS_TAKE(arena, uint32_t, count);
    ps_arena between_sorts = *arena;
    memory.row_emitters = PS_TAKE(&between_sorts, uint32_t, count);
    memory.sort = PS_TAKE(arena, char, ps_argsort_scratch(count));
    ps_arena_cover(arena, dense);
    ps_arena_cover(arena, between_sorts);
    return memory;
}

size_t ps_order_identities_scratch(size_t count) {
    ps_arena arena = {0};
    lay_out_identities(&arena, count);
    return arena.used;
}

typedef struct {
    ps_identities identities;
    size_t count;
    const uint32_t *scanned; /* the order in which the scan reads */
    id_range numbers[PS_MAX_TASKS], emitters[PS_MAX_TASKS];
    uint32_t *table, *rows;
    size_t slots, filled[PS_MAX_TASKS];
} identity_job;

static void load_column(ps_column column, const uint32_t *rows, size_t begin, size_t size,
                        uint64_t *out) {
    if (!column.data)
        memset(out, 0, size * sizeof *out);
    else if (rows)
        ps_load_u64_at(column, rows + begin, size, out);
    else
        ps_load_u64(column, begin, size, out);
}

void ps_load_identities(const ps_identities *identities, const uint32_t *rows, size_t begin,
                        size_t size, uint64_t *emitters, uint64_t *numbers) {
    load_column(identities->emitter, rows, begin, size, emitters);
    load_column(identities->number, rows, begin, size, numbers);
}

/* Widens `found` by the values. Returns their union, in which one that is too large shows. */
PS_INLINE uint64_t widen_range(id_range *found, const uint64_t *values, size_t size) {
    int64_t least = found->least, most = found->most;
    uint64_t seen = 0;
    for (size_t i = 0; i < size; i++) {
        least = PS_MIN(least, (int64_t)values[i]);
        most = PS_MAX(most, (int64_t)values[i]);
        seen |= values[i];
    }
    *found = (id_range){least, most};
    return seen;
}

/* Whether a block has one emitter and rising numbers, as an effect's rows do. */
PS_INLINE bool is_one_rising_run(const uint64_t *emitters, const uint64_t *numbers, size_t size) {
    uint64_t breaks = 0;
    for (size_t i = 1; i < size; i++)
        breaks |= (emitters[i] ^ emitters[0]) | ((int64_t)numbers[i - 1] >= (int64_t)numbers[i]);
    return !breaks;
}

/* Finds the span's ranges, and whether each identity is above the one before. */
PS_INLINE unsigned scan_identities(void *argument, ps_span span) {
    identity_job *job = argument;
    bool paired = job->identities.emitter.data;
    bool is_unsigned = job->identities.number.type == PS_U64;
    id_range all_numbers = {INT64_MAX, INT64_MIN}, all_emitters = {paired ? INT64_MAX : 0, 0};
    uint64_t bad = 0;
    bool rises = true;
    /* Blocks and spans overlap by one row, so that every neighbouring pair is in one of them. */
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK - 1) {
        uint64_t emitters[PS_BLOCK], numbers[PS_BLOCK];
        size_t size = ps_block_size(row, PS_MIN(span.end + 1, job->count));
        ps_load_identities(&job->identities, job->scanned, row, size, emitters, numbers);
        if (rises && size > 2 && is_one_rising_run(emitters, numbers, size)) {
            numbers[1] = numbers[size - 1]; /* its two ends say all that the rest would */
            size = 2;
        }
        bad |= widen_range(&all_numbers, numbers, size) >> 63 & is_unsigned;
        if (paired)
            bad |= widen_range(&all_emitters, emitters, size) >> 32;
        rises = rises && ps_identities_rise(emitters, numbers, size);
    }
    job->numbers[span.index] = all_numbers;
    job->emitters[span.index] = all_emitters;
    return (rises ? 0 : FALLS) | (bad ? BAD_IDENTITY : 0);
}
PS_SPAN_TWINS(scan_identities)

static void merge_ranges(id_range *ranges, int count) {
    for (int i = 1; i < count; i++)
        ranges[0] = (id_range){PS_MIN(ranges[0].least, ranges[i].least),
                               PS_MAX(ranges[0].most, ranges[i].most)};
}

/* Held one short for the whole of int64, which would wrap to 0. */
static uint64_t range_length(id_range values) {
    return PS_MIN((uint64_t)values.most - (uint64_t)values.least, UINT64_MAX - 1) + 1;
}

/* ---- Dense ---- */

/* On one thread: cores that write all over one table fight for its cache lines. */
PS_NOINLINE static void drop_rows(const identity_job *job) {
    uint64_t stride = range_length(job->numbers[0]), last = job->slots - 1;
    uint64_t origin = (uint64_t)job->emitters[0].least * stride + (uint64_t)job->numbers[0].least;
    uint32_t *table = job->table;
    memset(table, 0xFF, job->slots * sizeof *table);
    for (size_t row = 0; row < job->count; row += PS_BLOCK) {
        uint64_t emitters[PS_BLOCK], numbers[PS_BLOCK];
        size_t size = ps_block_size(row, job->count);
        ps_load_identities(&job->identities, NULL, row, size, emitters, numbers);
        /* Clamped, since the input may have changed after the scan. */
        PS_UNROLL
        for (size_t i = 0; i < size; i++)
            table[PS_MIN(emitters[i] * stride + numbers[i] - origin, last)] = (uint32_t)(row + i);
    }
}

/* Closes up the span's rows at its start. */
static unsigned close_up(void *argument, ps_span span) {
    identity_job *job = argument;
    uint32_t *table = job->table;
    size_t end = span.begin;
    PS_UNROLL
    for (size_t slot = span.begin; slot < span.end; slot++) {
        uint32_t row = table[slot];
        table[end] = row;
        end += row != VACANT;
    }
    job->filled[span.index] = end - span.begin;
    return 0;
}

/* A repeated identity overwrites another, so the table comes out short. */
static bool order_dense(const ps_context *context, identity_job *job) {
    drop_rows(job);
    int spans = ps_span_count(context, job->slots, PS_GRAIN);
    ps_for_spans(context, job->slots, spans, close_up, job);
    size_t total = 0;
    for (int i = 0; i < spans; total += job->filled[i++])
        memcpy(job->rows + total, job->table + ps_span_at(job->slots, spans, i).begin,
               job->filled[i] * sizeof *job->rows);
    return total == job->count;
}

/* ---- Sparse ---- */

static bool order_sparse(const ps_context *context, identity_job *job, identity_scratch memory) {
    size_t count = job->count;
    ps_column number = job->identities.number;
    if (range_length(job->emitters[0]) == 1) {
        ps_argsort(context, number, count, false, job->rows, memory.sort);
    } else {
        ps_argsort(context, number, count, false, memory.by_number, memory.sort);
        ps_load_u32(job->identities.emitter, 0, count, memory.row_emitters);
        ps_gather32(context, memory.row_emitters, memory.by_number, count, memory.emitters);
        ps_sort_labels(context, ps_column_of(memory.emitters, PS_U32), memory.by_number, count,
                       false, job->rows, memory.sort);
    }
    job->scanned = job->rows;
    return !ps_for_rows(context, count, PS_PICK(context->simd, scan_identities), job);
}

ps_status ps_order_identities(const ps_context *context, const ps_identities *identities,
                              size_t count, uint32_t *rows, ps_identity_order *result,
                              void *scratch) {
    PS_ASSERT(ps_is_column(identities->number, count) && ps_holds_integers(identities->number));
    PS_ASSERT(!identities->emitter.data || ps_holds_integers(identities->emitter));
    ps_arena arena = ps_arena_on(scratch);
    identity_scratch memory = lay_out_identities(&arena, count);
    identity_job job = {
        .identities = *identities, .count = count, .table = memory.table, .rows = rows};
    int spans = ps_span_count(context, count, PS_GRAIN);
    unsigned flags =
        ps_for_spans(context, count, spans, PS_PICK(context->simd, scan_identities), &job);
    if (flags & BAD_IDENTITY)
        return PS_BAD_VALUE;
    merge_ranges(job.numbers, spans);
    merge_ranges(job.emitters, spans);
    bool narrow = job.numbers[0].least >= 0 && job.numbers[0].most <= UINT32_MAX;
    *result = (ps_identity_order){flags & FALLS ? rows : NULL, narrow};
    if (!(flags & FALLS))
        return PS_OK;

    uint64_t numbers = range_length(job.numbers[0]), emitters = range_length(job.emitters[0]);
    bool dense = numbers <= (uint64_t)count * DENSE_SLOTS / emitters;
    job.slots = (size_t)(numbers * emitters);
    bool unique = dense ? order_dense(context, &job) : order_sparse(context, &job, memory);
    return unique ? PS_OK : PS_DUPLICATE_IDENTITY;
}
