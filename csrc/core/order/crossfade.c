/* The bucket order with soft edges: each particle is drawn in the two slices nearest to it, with
   its opacity shared between them.

   Slices are few, as a rule, so one counting pass puts each draw straight into its place. Where
   they are many, as with a far outlier, the draws go through the radix sort. */
#include "../base/arena.h"
#include "../base/column.h"
#include "../base/gather.h"
#include "../base/tasks.h"
#include "../sort/argsort.h"
#include "buckets.h"
#include "ranked.h"

enum {
    MAX_COUNTED_SLICES = 1
        << 15,                  /* beyond this, the places being written no longer stay in cache */
    CACHED_PARTICLES = 1 << 17, /* the draws of fewer are written sooner with no prefetch */
    DRAW_LOOKAHEAD = 16
};

typedef struct {
    uint32_t *rows; /* by rising identity */
    float *depths;  /* by row */
    void *check;    /* while checking */
    /* The rest is by rank. */
    float *shares;     /* w, the share of the nearer slice */
    int32_t *slices;   /* the nearer of the two */
    uint64_t *tallies; /* counted: each span's count of each slice, then its place there */
    int32_t *keys;     /* sorted: the slice of each of the two draws */
    uint32_t *by_key;
    void *sort;
} fade_scratch;

static fade_scratch lay_out_fade(ps_arena *arena, size_t count) {
    fade_scratch memory;
    size_t draws = count > SIZE_MAX / 2 ? SIZE_MAX : 2 * count;
    memory.rows = PS_TAKE(arena, uint32_t, count);
    memory.depths = PS_TAKE(arena, float, count);
    ps_arena checking = *arena;
    memory.check = PS_TAKE(&checking, char, ps_order_identities_scratch(count));
    memory.shares = PS_TAKE(arena, float, count);
    memory.slices = PS_TAKE(arena, int32_t, count);
    ps_arena counting = *arena;
    memory.tallies = PS_TAKE(&counting, uint64_t, draws);
    memory.keys = PS_TAKE(arena, int32_t, draws);
    memory.by_key = PS_TAKE(arena, uint32_t, draws);
    memory.sort = PS_TAKE(arena, char, ps_argsort_scratch(draws));
    ps_arena_cover(arena, checking);
    ps_arena_cover(arena, counting);
    return memory;
}

size_t ps_crossfade_scratch(size_t count) {
    ps_arena arena = {0};
    lay_out_fade(&arena, count);
    return arena.used;
}

typedef struct {
    ps_fade fade;
    fade_scratch memory;
    const uint32_t *rows; /* NULL if the identities came in order */
    const float *depths;
    const uint32_t *depth_rows; /* where each rank's depth is; NULL if the depths are by rank */
    int32_t nearest[PS_MAX_TASKS], farthest[PS_MAX_TASKS];
    size_t slice_count;
    ps_draw *draws;
} fade_job;

/* Returns nonzero if a slice does not fit. */
PS_INLINE unsigned find_shares(void *argument, ps_span span) {
    fade_job *job = argument;
    const double pivot = job->fade.pivot_depth, step = job->fade.depth_step;
    const double band = job->fade.band == 0 ? 1 : job->fade.band;
    int32_t nearest = INT32_MAX, farthest = INT32_MIN;
    for (size_t rank = span.begin; rank < span.end; rank += PS_BLOCK) {
        float gathered[PS_BLOCK], *restrict shares = job->memory.shares + rank;
        int32_t *restrict slices = job->memory.slices + rank;
        size_t size = ps_block_size(rank, span.end);
        if (job->depth_rows)
            ps_gather_rows(job->depths, sizeof(float), sizeof(float), job->depth_rows + rank, size,
                           UINT32_MAX, gathered, sizeof(float));
        const float *depths = job->depth_rows ? gathered : job->depths + rank;

        /* Short loops, with no floor(), are what compilers vectorise. */
        double within[PS_BLOCK], floors[PS_BLOCK];
        for (size_t i = 0; i < size; i++)
            within[i] = (depths[i] - pivot) / step;
        for (size_t i = 0; i < size; i++) {
            /* Whatever does not fit becomes INT32_MAX, which has no slice behind it. */
            double u = PS_MIN(within[i] < INT32_MIN ? INT32_MAX : within[i], INT32_MAX);
            double rounded = u + 0x1.8p52 - 0x1.8p52;
            floors[i] = rounded - (rounded > u ? 1.0 : 0.0);
            within[i] = 0.5 - (u - floors[i]);
        }
        for (size_t i = 0; i < size; i++)
            slices[i] = (int32_t)floors[i];
        if (band != 1)
            for (size_t i = 0; i < size; i++)
                within[i] /= band;
        for (size_t i = 0; i < size; i++)
            shares[i] = (float)PS_MIN(PS_MAX(within[i] + 0.5, 0.0), 1.0);
        for (size_t i = 0; i < size; i++) {
            nearest = PS_MIN(nearest, slices[i]);
            farthest = PS_MAX(farthest, slices[i]);
        }
    }
    job->nearest[span.index] = nearest;
    job->farthest[span.index] = farthest;
    return farthest == INT32_MAX;
}
PS_SPAN_TRIPLETS(find_shares)

/* ---- Few slices. Tally 0 is the farthest slice, so a particle's farther draw has the lower. ----
 */

static unsigned count_draws(void *argument, ps_span span) {
    const fade_job *job = argument;
    uint64_t *tallies = job->memory.tallies + (size_t)span.index * job->slice_count;
    const float *shares = job->memory.shares;
    const int32_t *slices = job->memory.slices, farthest = job->farthest[0];
    memset(tallies, 0, job->slice_count * sizeof *tallies);
    /* One addition counts both draws: the farther in the low half, and the nearer in the high. */
    PS_UNROLL
    for (size_t rank = span.begin; rank < span.end; rank++)
        tallies[farthest - slices[rank]] += (uint64_t)(shares[rank] > 0) << 32 | (shares[rank] < 1);
    for (size_t slice = job->slice_count - 1; slice > 0; slice--)
        tallies[slice] = (uint32_t)tallies[slice] + (tallies[slice - 1] >> 32);
    tallies[0] = (uint32_t)tallies[0];
    return 0;
}

/* Within a slice the spans follow each other, which keeps the identities rising. */
static size_t place_slices(const fade_job *job, int spans) {
    uint64_t place = 0;
    for (size_t slice = 0; slice < job->slice_count; slice++)
        for (size_t span = 0; span < (size_t)spans; span++) {
            uint64_t *own = job->memory.tallies + span * job->slice_count + slice, count = *own;
            *own = place;
            place += count;
        }
    return (size_t)place;
}

/* A narrow band leaves out draws too often to predict, so then there is no branch. */
PS_INLINE void put_draw(ps_draw *draws, uint64_t *next, ps_draw *left_out, ps_draw draw) {
    const bool is_kept = draw.start < draw.end;
    if (left_out) {
        ps_draw *targets[] = {left_out, draws + *next};
        *targets[is_kept] = draw;
        *next += is_kept;
    } else if (!PS_RARELY(!is_kept)) {
        draws[(*next)++] = draw;
    }
}

PS_INLINE void scatter_span(const fade_job *job, ps_span span, ps_draw *left_out) {
    uint64_t *next = job->memory.tallies + (size_t)span.index * job->slice_count;
    const float *shares = job->memory.shares;
    const int32_t *slices = job->memory.slices, farthest = job->farthest[0];
    const uint32_t *rows = job->rows;
    ps_draw *draws = job->draws;
    const size_t fetched = span.end - span.begin < CACHED_PARTICLES ? 0 : span.end - DRAW_LOOKAHEAD;
    for (size_t rank = span.begin; rank < span.end; rank++) {
        if (rank < fetched) {
            const uint64_t *soon = next + (farthest - slices[rank + DRAW_LOOKAHEAD]);
            PS_PREFETCH(draws + soon[0] + 2);
            PS_PREFETCH(draws + soon[1] + 2);
        }
        const uint32_t row = rows ? rows[rank] : (uint32_t)rank;
        uint64_t *pair = next + (farthest - slices[rank]);
        const float share = shares[rank];
        put_draw(draws, pair, left_out, (ps_draw){row, share, 1});
        put_draw(draws, pair + 1, left_out, (ps_draw){row, 0, share});
    }
}

static unsigned scatter_draws(void *argument, ps_span span) {
    const fade_job *job = argument;
    if (job->fade.band == 0 || job->fade.band == 1)
        scatter_span(job, span, NULL);
    else
        scatter_span(job, span, &(ps_draw){0});
    return 0;
}

/* ---- Many slices. Draw 2 * rank is the nearer, and the next the farther. ---- */

static unsigned list_slices(void *argument, ps_span span) {
    const fade_scratch memory = ((const fade_job *)argument)->memory;
    for (size_t rank = span.begin; rank < span.end; rank++) {
        memory.keys[2 * rank] = memory.slices[rank];
        memory.keys[2 * rank + 1] = memory.slices[rank] + 1;
    }
    return 0;
}

static unsigned write_sorted_draws(void *argument, ps_span span) {
    const fade_job *job = argument;
    const uint32_t *by_key = job->memory.by_key;
    for (size_t i = span.begin; i < span.end; i++) {
        uint32_t rank = by_key[i] / 2, is_farther = by_key[i] % 2;
        const float cuts[] = {0, job->memory.shares[rank], 1};
        job->draws[i] =
            (ps_draw){job->rows ? job->rows[rank] : rank, cuts[is_farther], cuts[is_farther + 1]};
    }
    return 0;
}

static size_t sort_draws(const ps_context *context, fade_job *job, size_t count) {
    ps_for_rows(context, count, list_slices, job);
    ps_argsort(context, ps_column_of(job->memory.keys, PS_I32), 2 * count, true, job->memory.by_key,
               job->memory.sort);
    ps_for_rows(context, 2 * count, write_sorted_draws, job);
    size_t kept = 0;
    for (size_t i = 0; i < 2 * count; i++) {
        ps_draw draw = job->draws[i];
        job->draws[kept] = draw;
        kept += draw.start != draw.end;
    }
    return kept;
}

static ps_status fade_ranks(const ps_context *context, fade_job *job, size_t count,
                            size_t *draw_count) {
    if (!count) {
        *draw_count = 0;
        return PS_OK;
    }

    /* Find each one's slices and shares. */
    int spans = ps_span_count(context, count, PS_GRAIN);
    if (ps_for_spans(context, count, spans, PS_PICK_WIDEST(context->simd, find_shares), job))
        return PS_OVERFLOW;
    for (int i = 1; i < spans; i++) {
        job->nearest[0] = PS_MIN(job->nearest[0], job->nearest[i]);
        job->farthest[0] = PS_MAX(job->farthest[0], job->farthest[i]);
    }

    /* Put the draws in order. One span a thread, since each has tallies of its own. */
    int64_t slices = (int64_t)job->farthest[0] - job->nearest[0] + 2;
    spans = PS_MIN(spans, PS_MAX(context->threads, 1));
    if (slices > MAX_COUNTED_SLICES || (size_t)(slices * spans) > 2 * count) {
        *draw_count = sort_draws(context, job, count);
        return PS_OK;
    }
    job->slice_count = (size_t)slices;
    ps_for_spans(context, count, spans, count_draws, job);
    *draw_count = place_slices(job, spans);
    ps_for_spans(context, count, spans, scatter_draws, job);
    return PS_OK;
}

ps_status ps_crossfade_ranked(const ps_context *context, ps_ranked particles, const ps_fade *fade,
                              ps_draw *draws, size_t *draw_count, void *scratch) {
    ps_arena arena = ps_arena_on(scratch);
    fade_job job = {.fade = *fade,
                    .memory = lay_out_fade(&arena, particles.count),
                    .rows = particles.rows,
                    .depths = particles.depths,
                    .draws = draws};
    return fade_ranks(context, &job, particles.count, draw_count);
}

ps_status ps_crossfade(const ps_context *context, const ps_particles *particles,
                       const ps_fade *fade, ps_draw *draws, size_t *draw_count, void *scratch) {
    PS_ASSERT(fade->depth_step > 0 && fade->band >= 0 && fade->band <= 1);
    PS_ASSERT(ps_float_is_finite(fade->depth_step) && ps_float_is_finite(fade->pivot_depth));
    size_t count = particles->count;
    if (count > INT32_MAX)
        return PS_TOO_MANY;
    ps_arena arena = ps_arena_on(scratch);
    fade_job job = {.fade = *fade, .memory = lay_out_fade(&arena, count), .draws = draws};
    ps_identity_order by_identity;
    ps_status status = ps_check_particles(context, particles, 0, job.memory.depths, job.memory.rows,
                                          &by_identity, job.memory.check);
    if (status != PS_OK)
        return status;
    job.rows = job.depth_rows = by_identity.rows;
    job.depths = job.memory.depths;
    return fade_ranks(context, &job, count, draw_count);
}
