/* The live particles of an effect at any time. One pass counts them, so that a second can write
   them from many threads with no gaps. The births of the eldest generation, in one instance after
   another, are what is divided among the tasks. */
#include "../base/tasks.h"
#include "walk.h"

enum {
    EFFECT_GRAIN = 4096,     /* particles that repay a thread */
    MOST_ANCESTORS = 1 << 26 /* that are visited, unless the caller allows more particles */
};

typedef struct {
    ps_window window;
    int64_t end; /* the count of the eldest in this instance and all before it */
} instance_births;

typedef struct {
    instance_births *births;
    char *runs; /* the memory of each task's runs in turn */
    size_t runs_size;
} frame_scratch;

typedef struct {
    ps_family family;
    const ps_effect_query *query;
    int simd;

    int64_t eldest_count;
    frame_scratch memory;

    ps_pass pass;
    int last_generation;
    int64_t most_births;
    const ps_effect_frame *frame; /* for writing */
    ps_writer writer;
    int64_t births[PS_MAX_TASKS], living[PS_MAX_TASKS];
} frame_job;

static frame_scratch lay_out_frame(ps_arena *arena, const ps_effect_def *effect,
                                   size_t instance_count, int threads) {
    int generations = 0;
    for (; effect; effect = effect->parent)
        generations++;
    frame_scratch memory;
    memory.births = PS_TAKE(arena, instance_births, PS_MAX(instance_count, 1));
    memory.runs_size = ps_most_runs_size(generations) + PS_CACHE_LINE;
    memory.runs = ps_arena_take(arena, ps_most_spans(threads), memory.runs_size);
    return memory;
}

size_t ps_frame_scratch(const ps_effect_def *effect, size_t instance_count, int threads) {
    ps_arena arena = {0};
    lay_out_frame(&arena, effect, instance_count, threads);
    return arena.used;
}

size_t ps_particles_scratch(const ps_context *context, const ps_effect_query *query) {
    return ps_frame_scratch(query->effect, query->instance_count, context->threads);
}

/* Plans the family, and finds the births of the eldest. Returns false if an id is past int64. */
static bool start_frame(const ps_context *context, const ps_effect_query *query, void *scratch,
                        frame_job *job) {
    PS_ASSERT(scratch);
    job->query = query;
    job->simd = context->simd;
    if (!ps_plan_family(query->effect, &job->family))
        return false;
    ps_arena arena = ps_arena_on(scratch);
    job->memory = lay_out_frame(&arena, query->effect, query->instance_count, context->threads);

    job->eldest_count = 0;
    for (size_t i = 0; i < (query->instances ? query->instance_count : 1); i++) {
        const ps_instance *instance = query->instances ? query->instances + i : NULL;
        ps_window window = ps_window_at(&job->family, instance, query->time_us);
        if (window.overflows)
            return false;
        job->eldest_count = ps_capped_sum(job->eldest_count, window.last - window.before);
        job->memory.births[i] = (instance_births){window, job->eldest_count};
    }
    return true;
}

/* The first instance whose births of the eldest reach past `place`. */
static size_t instance_at(const frame_job *job, int64_t place) {
    size_t low = 0, high = job->query->instance_count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (job->memory.births[middle].end > place)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static unsigned walk_span(void *argument, ps_span span) {
    frame_job *job = argument;
    const ps_effect_query *query = job->query;
    ps_walk walk; /* not cleared, as that would cost more than a small effect does */
    walk.family = &job->family;
    walk.pass = job->pass;
    walk.last_generation = job->last_generation;
    walk.most_births = job->most_births;
    walk.births = walk.living = 0;
    walk.flags = 0;
    walk.was_stopped = false;
    memset(walk.sifted, 0, sizeof walk.sifted);
    if (job->pass == PS_WRITING) {
        const size_t *starts = job->frame->starts + span.index;
        walk.rows_left = starts[1] - starts[0];
        if (!walk.rows_left)
            return 0;
        walk.writer = job->writer;
        walk.next_row = starts[0];
    }
    char *memory = job->memory.runs + (size_t)span.index * job->memory.runs_size;
    ps_arena arena = ps_arena_on(memory + (0 - (uintptr_t)memory) % PS_CACHE_LINE);
    ps_lay_out_runs(&arena, &job->family, &walk.runs);

    const int64_t end = (int64_t)span.end;
    int64_t place = (int64_t)span.begin;
    for (size_t index = query->instances && place ? instance_at(job, place) : 0; place < end;
         index++) {
        const ps_instance *instance = query->instances ? query->instances + index : NULL;
        ps_window window = job->memory.births[index].window;
        const int64_t done = place - (index ? job->memory.births[index - 1].end : 0);
        window.before += done;
        /* The task that has a ribbon's first birth takes all of that instance's. */
        const bool is_ribbon = ps_is_ribbon(&job->family, 0);
        if (!is_ribbon)
            window.last = window.before + PS_MIN(window.last - window.before, end - place);
        if (window.before < window.last && (!done || !is_ribbon))
            ps_walk_window(&walk, job->simd, instance, window);
        place += window.last - window.before;
    }
    ps_finish_walk(&walk);
    job->births[span.index] = walk.births;
    job->living[span.index] = walk.living;
    return walk.flags;
}

/* Makes one pass, down to a generation. Returns its flags. */
static unsigned make_pass(const ps_context *context, frame_job *job, int spans, ps_pass pass,
                          int last_generation) {
    job->pass = pass;
    job->last_generation = last_generation;
    return ps_for_spans(context, (size_t)job->eldest_count, spans, walk_span, job);
}

static int64_t total_births(const frame_job *job, int spans) {
    int64_t total = 0;
    for (int i = 0; i < spans; i++)
        total = ps_capped_sum(total, job->births[i]);
    return total;
}

/* Whether a family is within its limits even if every parent has all the children that it can. */
static bool is_surely_small(const frame_job *job, int64_t most_ancestors) {
    double births = (double)job->eldest_count, ancestors = 0;
    for (int generation = 1; generation <= job->family.youngest; generation++) {
        ancestors += births;
        births *= (double)job->family.generations[generation].children_per_parent;
    }
    return ancestors <= (double)most_ancestors && births <= job->query->most;
}

/* Tallies one generation after another, so that none is walked before it is known to be within the
   limit. Both limits are on the whole frame, so the number of tasks cannot show. */
static ps_status check_family_size(const ps_context *context, frame_job *job,
                                   int64_t most_ancestors, ps_effect_frame *frame) {
    const int youngest = job->family.youngest;
    int64_t ancestors = job->eldest_count;
    for (int generation = 1; generation <= youngest; generation++) {
        job->most_births = generation < youngest ? most_ancestors - ancestors : job->query->most;
        unsigned flags = make_pass(context, job, frame->spans, PS_TALLYING, generation);
        int64_t births = total_births(job, frame->spans);
        ancestors = ps_capped_sum(ancestors, births);
        frame->candidates = generation < youngest ? ancestors : births;
        if (births > job->most_births)
            return PS_TOO_MANY;
        if (flags)
            return PS_OVERFLOW;
    }
    return PS_OK;
}

/* Neither call is inlined, or a caller of both would hold the stack of one during the other. */
PS_NOINLINE ps_status ps_count_particles(const ps_context *context, const ps_effect_query *query,
                                         ps_effect_frame *frame, void *scratch) {
    frame_job job;
    if (!start_frame(context, query, scratch, &job))
        return PS_OVERFLOW;
    const int youngest = job.family.youngest;
    const int64_t most_ancestors = query->most_ancestors
                                       ? query->most_ancestors
                                       : PS_MAX((int64_t)query->most, MOST_ANCESTORS);
    *frame = (ps_effect_frame){.time_us = query->time_us, .candidates = job.eldest_count};
    if (job.eldest_count > (youngest ? most_ancestors : query->most))
        return PS_TOO_MANY;

    size_t grain = EFFECT_GRAIN;
    for (int generation = 1; generation <= youngest; generation++) {
        int64_t children = job.family.generations[generation].children_per_parent;
        grain = grain / (size_t)PS_MIN(PS_MAX(children, 1), EFFECT_GRAIN) + 1;
    }
    frame->spans = ps_span_count(context, (size_t)job.eldest_count, grain);
    if (!is_surely_small(&job, most_ancestors)) {
        ps_status status = check_family_size(context, &job, most_ancestors, frame);
        if (status != PS_OK)
            return status;
    }

    job.most_births = INT64_MAX;
    if (make_pass(context, &job, frame->spans, PS_COUNTING, youngest))
        return PS_OVERFLOW;
    frame->candidates = total_births(&job, frame->spans);
    for (int i = 0; i < frame->spans; i++) {
        frame->count += (size_t)job.living[i];
        frame->starts[i + 1] = frame->count;
    }
    return PS_OK;
}

PS_NOINLINE ps_status ps_write_frame(const ps_context *context, const ps_effect_query *query,
                                     const ps_effect_frame *frame, ps_writer writer,
                                     void *scratch) {
    PS_ASSERT(query->time_us == frame->time_us);
    frame_job job;
    if (!start_frame(context, query, scratch, &job))
        return PS_OVERFLOW;
    job.most_births = INT64_MAX;
    job.frame = frame;
    job.writer = writer;
    unsigned flags = make_pass(context, &job, frame->spans, PS_WRITING, job.family.youngest);
    return flags & PS_PAST_IDS ? PS_OVERFLOW : flags ? PS_BAD_VALUE : PS_OK;
}

ps_status ps_write_particles(const ps_context *context, const ps_effect_query *query,
                             const ps_effect_frame *frame, ps_effect_rows rows, void *scratch) {
    PS_ASSERT(!query->has_orientations || rows.stride >= sizeof(ps_oriented_particle));
    PS_ASSERT(!query->has_variants || rows.stride >= sizeof(ps_varied_particle));
    PS_ASSERT(rows.stride >=
              (rows.has_rotation ? sizeof(ps_turning_particle) : sizeof(ps_live_particle)));
    PS_ASSERT(query->effect_index < PS_MAX(query->effect_count, 1));
    const ps_particle_target target = {query, rows};
    return ps_write_frame(context, query, frame, (ps_writer){ps_store_particles, &target}, scratch);
}
