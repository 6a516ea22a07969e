/* Loops over spans of rows, on the caller's job system. */
#include "tasks.h"

enum { SPANS_PER_THREAD = 4 }; /* several, so that a thread which wakes late holds nobody up */

typedef struct {
    ps_span_fn *fn;
    void *job;
    size_t count;
    int spans;
    unsigned flags[PS_MAX_TASKS];
} span_loop;

size_t ps_most_spans(int threads) {
    return threads < 2
               ? 1
               : (size_t)PS_MIN(threads, PS_MAX_TASKS / SPANS_PER_THREAD) * SPANS_PER_THREAD;
}

int ps_span_count(const ps_context *context, size_t count, size_t grain) {
    PS_ASSERT(context);
    if (!context->run || context->threads < 2 || count < 2 * grain)
        return 1;
    size_t spans = PS_MIN(count / grain, ps_most_spans(context->threads));
    size_t threads = (size_t)context->threads;
    return (int)(spans > threads ? spans - spans % threads : spans);
}

static void run_span(void *argument, int index) {
    span_loop *loop = argument;
    loop->flags[index] = loop->fn(loop->job, ps_span_at(loop->count, loop->spans, index));
}

unsigned ps_for_spans(const ps_context *context, size_t count, int spans, ps_span_fn *fn,
                      void *job) {
    PS_ASSERT(spans >= 1 && spans <= PS_MAX_TASKS);
    if (spans == 1)
        return fn(job, (ps_span){0, count, 0});
    span_loop loop = {fn, job, count, spans, {0}};
    if (context->run && context->threads > 1)
        context->run(context, run_span, &loop, spans);
    else
        for (int i = 0; i < spans; i++)
            run_span(&loop, i);
    unsigned flags = 0;
    for (int i = 0; i < spans; i++)
        flags |= loop.flags[i];
    return flags;
}
