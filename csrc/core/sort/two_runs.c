/* A merge with no branch. Each step waits for the one before, so the output is cut into lanes,
   which a thread merges side by side. */
#include "two_runs.h"

#include "../base/arena.h"
#include "../base/tasks.h"
#include "is_sorted.h"

enum {
    SHORTEST_RUN = 32, /* fewer keys than this are better treated as strays */
    SHORTEST_MERGE = 2048,
    MERGE_LANES = 4,
    MERGE_GRAIN = 16384
};

typedef struct {
    ps_column keys;
    bool descending;
    size_t count, second; /* the row at which the second run starts */
    void *copy;           /* of the keys' bits, which no other thread can change */
    uint32_t *order;
} merge_job;

size_t ps_two_runs_scratch(size_t count) {
    ps_arena arena = {0};
    PS_TAKE(&arena, uint64_t, count);
    return arena.used;
}

/* The first row whose key is less than the one before, or else the count; but 0 if there is no
   long run at each end. */
PS_INLINE size_t first_fall(const merge_job *job) {
    const ps_column keys = job->keys;
    if (!ps_block_rises(keys, job->descending, false, 0, SHORTEST_RUN) ||
        !ps_block_rises(keys, job->descending, false, job->count - SHORTEST_RUN, SHORTEST_RUN))
        return 0;
    size_t row = 0;
    for (size_t size = PS_BLOCK; size; size /= 8)
        while (row + size < job->count &&
               ps_block_rises(keys, job->descending, false, row, size + 1))
            row += size;
    return row + 1;
}
PS_TWINS(size_t, first_fall, (const merge_job *job), (job))

PS_INLINE unsigned copy_key_bits(void *argument, ps_span span) {
    const merge_job job = *(merge_job *)argument;
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK) {
        size_t size = ps_block_size(row, span.end);
        if (ps_is_wide(job.keys.type))
            ps_load_key_bits64(job.keys, job.descending, row, size, (uint64_t *)job.copy + row);
        else
            ps_load_key_bits32(job.keys, job.descending, row, size, (uint32_t *)job.copy + row);
    }
    return 0;
}
PS_SPAN_TWINS(copy_key_bits)

PS_INLINE bool overtakes(const merge_job *job, const bool is_wide, size_t later, size_t earlier) {
    const uint64_t *wide = job->copy;
    const uint32_t *narrow = job->copy;
    return is_wide ? wide[later] < wide[earlier] : narrow[later] < narrow[earlier];
}

/* How many of the first `place` rows of the order are from the first run. */
PS_INLINE size_t taken_by(const merge_job *job, const bool is_wide, size_t place) {
    size_t low = place - PS_MIN(place, job->count - job->second), high = PS_MIN(place, job->second);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (overtakes(job, is_wide, job->second + place - middle - 1, middle))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

PS_INLINE void merge_lanes(const merge_job job, const bool is_wide, ps_span span) {
    /* A lane's rows from the two runs always add up to its place plus job.second. */
    const size_t length = (span.end - span.begin) / MERGE_LANES;
    size_t firsts[MERGE_LANES], done = 0;
    for (size_t lane = 0; lane < MERGE_LANES; lane++)
        firsts[lane] = taken_by(&job, is_wide, span.begin + lane * length);
    for (;;) {
        size_t safe = length - done; /* steps in which no lane can pass the end of a run */
        for (size_t lane = 0; lane < MERGE_LANES; lane++) {
            size_t other = job.second + span.begin + lane * length + done - firsts[lane];
            safe = PS_MIN(safe, PS_MIN(job.second - firsts[lane], job.count - other));
        }
        if (!safe)
            break;
        for (size_t end = done + safe; done < end; done++) {
            PS_UNROLL
            for (size_t lane = 0; lane < MERGE_LANES; lane++) {
                size_t place = span.begin + lane * length + done, first = firsts[lane];
                size_t other = job.second + place - first;
                size_t takes = overtakes(&job, is_wide, other, first);
                job.order[place] = (uint32_t)(first + ((other - first) & (0 - takes)));
                firsts[lane] += 1 - takes;
            }
        }
    }
    for (size_t lane = 0; lane < MERGE_LANES; lane++) {
        size_t begin = span.begin + lane * length, first = firsts[lane];
        size_t end = lane + 1 < MERGE_LANES ? begin + length : span.end;
        for (size_t place = begin + done; place < end; place++) {
            size_t other = job.second + place - first;
            bool takes = first == job.second ||
                         (other < job.count && overtakes(&job, is_wide, other, first));
            job.order[place] = (uint32_t)(takes ? other : first++);
        }
    }
}

static unsigned merge_span(void *argument, ps_span span) {
    const merge_job *job = argument;
    if (ps_is_wide(job->keys.type))
        merge_lanes(*job, true, span);
    else
        merge_lanes(*job, false, span);
    return 0;
}

static bool run_rises(const ps_context *context, ps_column keys, size_t begin, size_t end,
                      bool descending) {
    keys.data = ps_cell(keys, begin);
    return ps_keys_rise(context, keys, end - begin, descending, false);
}

bool ps_sort_if_two_runs(const ps_context *context, ps_column keys, size_t count, bool descending,
                         uint32_t *order, void *scratch) {
    if (count < SHORTEST_MERGE)
        return false;
    merge_job job = {keys, descending, count, 0, scratch, order};
    job.second = PS_PICK(context->simd, first_fall)(&job);
    if (job.second < SHORTEST_RUN || count - job.second < SHORTEST_RUN ||
        !run_rises(context, keys, job.second, count, descending))
        return false;
    int spans = ps_span_count(context, count, MERGE_GRAIN);
    ps_for_spans(context, count, spans, PS_PICK(context->simd, copy_key_bits), &job);
    /* Only runs that truly rise give every row once. */
    ps_column copy = ps_column_of(scratch, ps_is_wide(keys.type) ? PS_U64 : PS_U32);
    if (!run_rises(context, copy, 0, job.second, false) ||
        !run_rises(context, copy, job.second, count, false))
        return false;
    ps_for_spans(context, count, spans, merge_span, &job);
    return true;
}
