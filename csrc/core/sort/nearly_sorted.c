/* Sorted input with a few keys added or changed. At each fall, one of the two keys is out of place,
   so both are set aside as strays. The rows that are kept rise. Only the strays are sorted, and
   then merged in. */
#include "nearly_sorted.h"

#include "../base/arena.h"
#include "is_sorted.h"
#include "split_sort.h"

enum {
    ROWS_PER_STRAY = 128, /* with more strays than this, the radix sort is quicker */
    HEAD_START = 8,       /* strays allowed before any row has earned one */
    STRETCH = 64          /* rows that are checked at once, in vectors */
};

typedef struct {
    uint32_t *strays, *rising_strays; /* rows */
    uint64_t *keys;
    uint32_t *by_key;
    void *sort;
} stray_scratch;

PS_INLINE stray_scratch lay_out_strays(ps_arena *arena, size_t count) {
    size_t most = count < ROWS_PER_STRAY ? 0 : count / ROWS_PER_STRAY + 2; /* they come in pairs */
    stray_scratch memory;
    memory.strays = PS_TAKE(arena, uint32_t, most);
    memory.rising_strays = PS_TAKE(arena, uint32_t, most);
    memory.keys = PS_TAKE(arena, uint64_t, most);
    memory.by_key = PS_TAKE(arena, uint32_t, most);
    memory.sort = PS_TAKE(arena, char, ps_split_sort_scratch(most));
    return memory;
}

size_t ps_nearly_sorted_scratch(size_t count) {
    ps_arena arena = {0};
    lay_out_strays(&arena, count);
    return arena.used;
}

typedef struct {
    ps_column keys;
    bool descending;
    uint32_t *order;
    size_t kept, stray_count;
    stray_scratch memory;
} stray_job;

PS_INLINE uint64_t key_at(const stray_job *job, size_t row) {
    return ps_key_bits_at(job->keys, job->descending, row);
}

/* Returns false as soon as strays come too often, which shuffled input shows in a dozen rows. */
PS_INLINE bool set_strays_aside(stray_job *job, size_t count) {
    uint32_t *order = job->order;
    size_t kept = 0, most = count / ROWS_PER_STRAY;
    uint64_t top = 0; /* the key of the last row kept */
    for (size_t row = 0; row < count;) {
        size_t size = PS_MIN(count - row, (size_t)STRETCH);
        if (size == STRETCH && key_at(job, row) >= top &&
            ps_block_rises(job->keys, job->descending, false, row, STRETCH)) {
            for (uint32_t i = 0; i < STRETCH; i++)
                order[kept + i] = (uint32_t)row + i;
            kept += STRETCH;
            row += STRETCH;
            top = key_at(job, row - 1);
            continue;
        }
        for (size_t end = row + size; row < end; row++) {
            uint64_t key = key_at(job, row);
            if (key >= top) {
                order[kept++] = (uint32_t)row;
                top = key;
                continue;
            }
            if (job->stray_count > PS_MIN(most, HEAD_START + row / ROWS_PER_STRAY))
                return false;
            job->memory.strays[job->stray_count++] = order[--kept];
            job->memory.strays[job->stray_count++] = (uint32_t)row;
            top = kept ? key_at(job, order[kept - 1]) : 0;
        }
    }
    job->kept = kept;
    return true;
}
PS_TWINS(bool, set_strays_aside, (stray_job * job, size_t count), (job, count))

PS_INLINE bool goes_before(const stray_job *job, uint32_t row, uint64_t key, uint32_t stray) {
    uint64_t own = key_at(job, row);
    return (own < key) | ((own == key) & (row < stray));
}

/* How many of the first `end` kept rows go before a stray. The search gallops down from the end. */
static size_t place_of(const stray_job *job, size_t end, uint64_t key, uint32_t stray) {
    size_t reach = ROWS_PER_STRAY;
    for (; reach < end && !goes_before(job, job->order[end - reach], key, stray); reach *= 2)
        end -= reach;
    size_t low = end - PS_MIN(reach, end);
    while (low < end) {
        size_t middle = low + (end - low) / 2;
        if (goes_before(job, job->order[middle], key, stray))
            low = middle + 1;
        else
            end = middle;
    }
    return low;
}

static void merge_strays(const ps_context *context, const stray_job *job) {
    size_t count = job->stray_count, end = job->kept;
    uint64_t *keys = job->memory.keys;
    uint32_t *by_key = job->memory.by_key, *strays = job->memory.rising_strays;
    /* By row first, so that ties go by row. */
    ps_split_sort(context, ps_column_of(job->memory.strays, PS_U32), job->memory.strays, count,
                  false, strays, job->memory.sort);
    for (size_t i = 0; i < count; i++)
        keys[i] = key_at(job, strays[i]);
    ps_split_sort(context, ps_column_of(keys, PS_U64), NULL, count, false, by_key,
                  job->memory.sort);

    for (size_t i = count; i-- > 0;) {
        uint32_t stray = strays[by_key[i]];
        size_t place = place_of(job, end, keys[by_key[i]], stray);
        memmove(job->order + place + i + 1, job->order + place, (end - place) * sizeof(uint32_t));
        job->order[place + i] = stray;
        end = place;
    }
}

bool ps_sort_if_nearly_sorted(const ps_context *context, ps_column keys, size_t count,
                              bool descending, uint32_t *order, void *scratch) {
    if (count < ROWS_PER_STRAY)
        return false;
    ps_arena arena = ps_arena_on(scratch);
    stray_job job = {keys, descending, order, 0, 0, lay_out_strays(&arena, count)};
    if (!PS_PICK(context->simd, set_strays_aside)(&job, count))
        return false;
    if (job.stray_count) /* there are none if the keys changed since they were found to fall */
        merge_strays(context, &job);
    return true;
}
