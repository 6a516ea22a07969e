/* Many sorts of one length. Threads share out whole lists, and vectors the shortest. */
#include "../base/arena.h"
#include "../base/tasks.h"
#include "key_bits.h"

enum {
    SHORT_LIST = 16, /* up to here, comparing all pairs beats counting */
    LISTS_AT_ONCE = 32,
    LONG_LIST = 1 << 16, /* from here, each list has all the threads in turn */
    MANY_GRAIN = 8192    /* keys */
};

typedef struct {
    ps_column keys;
    ptrdiff_t list_stride;
    size_t count;
    bool descending;
    int simd;
    uint32_t *orders;
    char *scratch;
} many_job;

static int spans_of_lists(const ps_context *context, size_t lists, size_t count) {
    return count >= LONG_LIST ? 1 : ps_span_count(context, lists, MANY_GRAIN / (count + 1) + 1);
}

size_t ps_argsort_many_scratch(const ps_context *context, size_t lists, size_t count) {
    return (size_t)spans_of_lists(context, lists, count) * ps_argsort_scratch(count);
}

/* A key's place is the number that go before it. Each lane of a vector is another list. */
PS_INLINE unsigned rank_short_lists(void *argument, ps_span span) {
    const many_job job = *(many_job *)argument;
    uint64_t keys[SHORT_LIST][LISTS_AT_ONCE] = {{0}}, places[SHORT_LIST][LISTS_AT_ONCE];
    for (size_t first = span.begin; first < span.end; first += LISTS_AT_ONCE) {
        size_t size = PS_MIN(span.end - first, (size_t)LISTS_AT_ONCE);
        for (size_t row = 0; row < job.count; row++) {
            ps_column across = {ps_cell(job.keys, row), job.list_stride, job.keys.type};
            ps_load_key_bits(across, job.descending, first, size, keys[row]);
            for (size_t i = 0; i < LISTS_AT_ONCE; i++)
                places[row][i] = row;
            for (size_t earlier = 0; earlier < row; earlier++) {
                PS_NO_UNROLL
                for (size_t i = 0; i < LISTS_AT_ONCE; i++) {
                    uint64_t overtakes = keys[row][i] < keys[earlier][i];
                    places[row][i] -= overtakes;
                    places[earlier][i] += overtakes;
                }
            }
        }
        for (size_t i = 0; i < size; i++)
            for (size_t row = 0; row < job.count; row++)
                job.orders[(first + i) * job.count + places[row][i]] = (uint32_t)row;
    }
    return 0;
}
PS_SPAN_TRIPLETS(rank_short_lists)

static void sort_lists(const ps_context *context, const many_job *job, ps_span span) {
    void *scratch = job->scratch + (size_t)span.index * ps_argsort_scratch(job->count);
    for (size_t list = span.begin; list < span.end; list++) {
        ps_column keys = job->keys;
        keys.data = (const char *)keys.data + (ptrdiff_t)list * job->list_stride;
        ps_argsort(context, keys, job->count, job->descending, job->orders + list * job->count,
                   scratch);
    }
}

static unsigned sort_lists_alone(void *argument, ps_span span) {
    const many_job *job = argument;
    sort_lists(&(ps_context){.simd = job->simd}, job, span);
    return 0;
}

void ps_argsort_many(const ps_context *context, ps_column keys, ptrdiff_t list_stride, size_t lists,
                     size_t count, bool descending, uint32_t *orders, void *scratch) {
    if (!lists || !count)
        return;
    PS_ASSERT(ps_is_column(keys, count) && orders);
    many_job job = {keys, list_stride, count, descending, context->simd, orders, scratch};
    if (count >= LONG_LIST)
        sort_lists(context, &job, (ps_span){0, lists, 0});
    else
        ps_for_spans(context, lists, spans_of_lists(context, lists, count),
                     count <= SHORT_LIST ? PS_PICK_WIDEST(context->simd, rank_short_lists)
                                         : sort_lists_alone,
                     &job);
}
