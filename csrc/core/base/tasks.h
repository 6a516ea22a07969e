/* Dividing rows among the caller's threads. */
#ifndef PS_TASKS_H
#define PS_TASKS_H

#include "platform.h"

enum {
    /* Below this many rows of light work, waking a thread costs more than it saves. */
    PS_GRAIN = 32768,
    PS_SCAN_GRAIN = 4 * PS_GRAIN /* the grain for a plain read or fill */
};

/* The rows [begin, end): span number `index` of a loop. */
typedef struct {
    size_t begin, end;
    int index;
} ps_span;

/* Works on one span, and returns flags that are or-ed over the whole loop. */
typedef unsigned ps_span_fn(void *job, ps_span span);
#define PS_SPAN_TWINS(name) PS_TWINS(unsigned, name, (void *job, ps_span span), (job, span))
#define PS_SPAN_TRIPLETS(name) PS_TRIPLETS(unsigned, name, (void *job, ps_span span), (job, span))

/* Returns the most spans that any loop has on this many threads. */
PS_PRIVATE size_t ps_most_spans(int threads);

/* How many spans to cut `count` rows into, so that each has at least `grain` rows. */
PS_PRIVATE int ps_span_count(const ps_context *context, size_t count, size_t grain);

PS_INLINE ps_span ps_span_at(size_t count, int spans, int index) {
    size_t size = count / (size_t)spans;
    size_t begin = size * (size_t)index;
    return (ps_span){begin, index + 1 == spans ? count : begin + size, index};
}

PS_PRIVATE unsigned ps_for_spans(const ps_context *context, size_t count, int spans, ps_span_fn *fn,
                                 void *job);

/* The usual loop: light work on each of `count` rows. */
PS_INLINE unsigned ps_for_rows(const ps_context *context, size_t count, ps_span_fn *fn, void *job) {
    return ps_for_spans(context, count, ps_span_count(context, count, PS_GRAIN), fn, job);
}

#endif
