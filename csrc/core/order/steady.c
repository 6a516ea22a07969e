/* Particle order that holds still. The rule lists the survivors in their last order, gives each the
   key max(depth, least depth so far + tolerance), appends the newcomers and sorts stably.

   Those whose key is the second term stay: their keys already fall along the list. So only the
   movers and the newcomers are sorted, and then merged in, after any stayer that they tie with. */
#include <math.h>

#include "../base/arena.h"
#include "../base/gather.h"
#include "../base/tasks.h"
#include "buckets.h"
#include "ranked.h"
#include "roster.h"

/* A particle, by its rank in this frame's roster. The key starts as its depth. */
typedef struct {
    float key;
    uint32_t rank;
} steady_entry;

typedef struct {
    const ps_steady_history *last;
    const uint32_t *matches;
    const float *depths;
    float tolerance;
    steady_entry *listed; /* in the last order; then each span's stayers, at its start */
    steady_entry *movers; /* all by their last rank; then each span's movers; then all movers */
    size_t mover_count;
    const uint32_t *by_key; /* the movers in order */
    uint32_t *newcomers;    /* each span's, from its first rank on */
    const uint32_t *rows;
    uint32_t *ranks, *order;
    struct {
        uint32_t first_rank, end_rank, newcomers; /* of the ranks that its matches cover */
        size_t stayers, movers, place;
        float least; /* of the span; then of all spans before it */
    } spans[PS_MAX_TASKS];
} steady_job;

/* Matches rise, so this reads depths in order, which saves the next phase a second random read.
   Newcomers are the gaps between the matches. */
static unsigned pair_with_depths(void *argument, ps_span span) {
    steady_job *job = argument;
    const uint32_t *matches = job->matches;
    const float *depths = job->depths;
    steady_entry *entries = job->movers;
    uint32_t first = PS_ABSENT;
    for (size_t i = span.begin; i < span.end && first == PS_ABSENT; i++)
        first = matches[i];
    uint32_t next = first, newcomers = 0;
    for (size_t i = span.begin; i < span.end; i++) {
        uint32_t rank = matches[i];
        if (PS_RARELY(rank == PS_ABSENT)) {
            entries[i] = (steady_entry){INFINITY, rank};
            continue;
        }
        entries[i] = (steady_entry){depths[rank], rank};
        while (PS_RARELY(next < rank))
            job->newcomers[first + newcomers++] = next++;
        next++;
    }
    job->spans[span.index].first_rank = first;
    job->spans[span.index].end_rank = next;
    job->spans[span.index].newcomers = newcomers;
    return 0;
}

static unsigned list_in_last_order(void *argument, ps_span span) {
    enum { CHAINS = 4 }; /* minima side by side, since each waits for the one before */
    steady_job *job = argument;
    size_t count = span.end - span.begin, i = 0;
    steady_entry *listed = job->listed + span.begin;
    ps_gather_rows(job->movers, sizeof(steady_entry), sizeof(steady_entry),
                   job->last->ranks + span.begin, count, (uint32_t)(job->last->roster.count - 1),
                   listed, sizeof(steady_entry));
    float least[CHAINS] = {INFINITY, INFINITY, INFINITY, INFINITY};
    for (; i + CHAINS <= count; i += CHAINS)
        for (size_t j = 0; j < CHAINS; j++)
            least[j] = PS_MIN(least[j], listed[i + j].key);
    for (; i < count; i++)
        least[0] = PS_MIN(least[0], listed[i].key);
    job->spans[span.index].least = fminf(fminf(least[0], least[1]), fminf(least[2], least[3]));
    return 0;
}

static unsigned separate_movers(void *argument, ps_span span) {
    steady_job *job = argument;
    steady_entry *listed = job->listed + span.begin, *movers = job->movers + span.begin;
    float least = job->spans[span.index].least, tolerance = job->tolerance;
    size_t stayed = 0, moved = 0;
    for (size_t i = 0; i < span.end - span.begin; i++) {
        /* The key is read apart, or a compiler takes its minimum by way of integer registers. */
        const float key = listed[i].key;
        const uint32_t rank = listed[i].rank;
        least = PS_MIN(least, key); /* no mover is the least, so this needs no branch */
        float limit = least + tolerance;
        /* It is written to both lists, and kept in one at most: a branch could not be predicted. */
        const bool lives = rank != PS_ABSENT, moves = key > limit;
        movers[moved] = (steady_entry){key, rank};
        listed[stayed] = (steady_entry){limit, rank};
        moved += lives & moves;
        stayed += lives & !moves;
    }
    job->spans[span.index].stayers = stayed;
    job->spans[span.index].movers = moved;
    return 0;
}

/* Leaves the movers together, in list order. Returns the number of stayers. */
static size_t find_movers(const ps_context *context, steady_job *job, int spans) {
    size_t last_count = job->last->roster.count, stayers = 0;
    ps_for_spans(context, last_count, spans, pair_with_depths, job);
    ps_for_spans(context, last_count, spans, list_in_last_order, job);
    float least = INFINITY;
    for (int i = 0; i < spans; i++) {
        float own = job->spans[i].least;
        job->spans[i].least = least;
        least = PS_MIN(least, own);
    }
    ps_for_spans(context, last_count, spans, separate_movers, job);
    for (int i = 0; i < spans; i++) {
        memmove(job->movers + job->mover_count,
                job->movers + ps_span_at(last_count, spans, i).begin,
                job->spans[i].movers * sizeof(steady_entry));
        job->mover_count += job->spans[i].movers;
        job->spans[i].place = stayers;
        stayers += job->spans[i].stayers;
    }
    return stayers;
}

static void add_newcomers(steady_job *job, size_t rank, size_t end_rank, size_t room) {
    for (; rank < end_rank && job->mover_count < room; rank++)
        job->movers[job->mover_count++] =
            (steady_entry){job->depths[rank] + job->tolerance, (uint32_t)rank};
}

static void append_newcomers(steady_job *job, int spans, size_t count) {
    size_t rank = 0;
    for (int index = 0; index < spans; index++) {
        size_t first = job->spans[index].first_rank;
        if (first == PS_ABSENT)
            continue;
        add_newcomers(job, rank, first, count);
        for (size_t i = first; i < first + job->spans[index].newcomers; i++)
            add_newcomers(job, job->newcomers[i], job->newcomers[i] + (size_t)1, count);
        rank = job->spans[index].end_rank;
    }
    add_newcomers(job, rank, count, count);
}

/* How many of the sorted movers go before the span: those whose key is above all in it. */
static size_t movers_before(const steady_job *job, int index) {
    float limit = job->spans[index].least + job->tolerance;
    size_t low = 0, high = job->mover_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (job->movers[job->by_key[middle]].key > limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static unsigned merge_movers(void *argument, ps_span span) {
    enum { MOVER_LOOKAHEAD = 32 };
    const steady_job *job = argument;
    size_t first = movers_before(job, span.index);
    size_t end =
        span.end == job->last->roster.count ? job->mover_count : movers_before(job, span.index + 1);
    const steady_entry *stayer = job->listed + span.begin,
                       *stayers_end = stayer + job->spans[span.index].stayers;
    size_t place = job->spans[span.index].place + first;
    uint32_t *ranks = job->ranks + place, *out = ranks;
    for (size_t i = first; i < end; i++) {
        if (i + MOVER_LOOKAHEAD < end)
            PS_PREFETCH(job->movers + job->by_key[i + MOVER_LOOKAHEAD]);
        steady_entry mover = job->movers[job->by_key[i]];
        for (; stayer < stayers_end && stayer->key >= mover.key; stayer++)
            *out++ = stayer->rank;
        *out++ = mover.rank;
    }
    for (; stayer < stayers_end; stayer++)
        *out++ = stayer->rank;

    size_t count = (size_t)(out - ranks);
    if (job->rows)
        ps_gather_rows(job->rows, sizeof *ranks, sizeof *ranks, ranks, count, UINT32_MAX,
                       job->order + place, sizeof *ranks);
    else
        memcpy(job->order + place, ranks, count * sizeof *ranks);
    return 0;
}

typedef struct {
    uint32_t *rows; /* by rising identity */
    float *depths;  /* by row */
    steady_entry *listed, *movers;
    uint32_t *matches;
    void *check;          /* while checking */
    float *ranked_depths; /* while finding the movers */
    uint32_t *newcomers;
    uint32_t *by_key; /* while sorting them */
    void *sort;
} steady_scratch;

static steady_scratch lay_out_steady(ps_arena *arena, size_t count, size_t last_count) {
    steady_scratch memory;
    memory.rows = PS_TAKE(arena, uint32_t, count);
    memory.depths = PS_TAKE(arena, float, count);
    memory.listed = PS_TAKE(arena, steady_entry, last_count);
    memory.movers = PS_TAKE(arena, steady_entry, PS_MAX(count, last_count));
    memory.matches = PS_TAKE(arena, uint32_t, last_count);

    ps_arena checking = *arena, finding = *arena;
    memory.check = PS_TAKE(&checking, char, ps_order_identities_scratch(count));
    memory.ranked_depths = PS_TAKE(&finding, float, count);
    memory.newcomers = PS_TAKE(&finding, uint32_t, count);
    memory.by_key = PS_TAKE(arena, uint32_t, count);
    memory.sort = PS_TAKE(arena, char, ps_argsort_scratch(count));
    ps_arena_cover(arena, checking);
    ps_arena_cover(arena, finding);
    return memory;
}

size_t ps_sort_steady_scratch(size_t count, size_t last_count) {
    ps_arena arena = {0};
    lay_out_steady(&arena, count, last_count);
    return arena.used;
}

/* A function of its own, so that its job is off the stack while the identities are sorted. */
PS_NOINLINE static bool reorder(const ps_context *context, const ps_steady_history *last,
                                ps_ranked particles, float tolerance, steady_scratch memory,
                                uint32_t *ranks, uint32_t *order) {
    const size_t count = particles.count;
    steady_job job = {
        .last = last,
        .matches = memory.matches,
        .depths = particles.depths,
        .tolerance = tolerance,
        .listed = memory.listed,
        .movers = memory.movers,
        .newcomers = memory.newcomers,
        .rows = particles.rows,
        .ranks = ranks,
        .order = order,
    };
    int spans = ps_span_count(context, last->roster.count, PS_GRAIN);
    size_t stayers = find_movers(context, &job, spans);
    append_newcomers(&job, spans, count);
    if (stayers + job.mover_count != count)
        return false; /* the history is damaged, or the input changed under us */

    enum { SIZE = sizeof(steady_entry) };
    ps_argsort(context, (ps_column){job.movers, SIZE, PS_F32}, job.mover_count, true, memory.by_key,
               memory.sort);
    job.by_key = memory.by_key;
    ps_for_spans(context, last->roster.count, spans, merge_movers, &job);
    return true;
}

ps_status ps_steady_ranked(const ps_context *context, ps_ranked particles, float tolerance,
                           const ps_steady_history *last, const ps_steady_history *next,
                           uint32_t *order, void *scratch) {
    ps_arena arena = ps_arena_on(scratch);
    steady_scratch memory = lay_out_steady(&arena, particles.count, last->roster.count);
    ps_match_rosters(context, &last->roster, &next->roster, memory.matches);
    if (particles.count &&
        !reorder(context, last, particles, tolerance, memory, next->ranks, order))
        return PS_BAD_VALUE;
    return PS_OK;
}

ps_status ps_steady_order(const ps_context *context, const ps_particles *particles, float tolerance,
                          const ps_steady_history *last, ps_steady_history *next, uint32_t *order,
                          void *scratch) {
    size_t count = particles->count;
    PS_ASSERT(tolerance >= 0 && last != next);
    PS_ASSERT(!count || (next->roster.numbers && next->ranks && order));
    ps_arena arena = ps_arena_on(scratch);
    steady_scratch memory = lay_out_steady(&arena, count, last->roster.count);

    /* Rank the particles by identity. */
    ps_identity_order by_identity;
    ps_status status = ps_check_particles(context, particles, 0, memory.depths, memory.rows,
                                          &by_identity, memory.check);
    if (status != PS_OK)
        return status;
    if (by_identity.rows)
        ps_gather32(context, memory.depths, memory.rows, count, memory.ranked_depths);

    /* Find the last frame's among them, and apply the rule. */
    const ps_steady_history filled = {{count, next->roster.numbers, next->roster.emitters},
                                      next->ranks};
    if (!ps_fill_roster(context, &particles->identities, by_identity.rows, &filled.roster))
        return PS_BAD_VALUE;
    const ps_ranked ranked = {by_identity.rows ? memory.ranked_depths : memory.depths,
                              by_identity.rows, count};
    status = ps_steady_ranked(context, ranked, tolerance, last, &filled, order, scratch);
    if (status == PS_OK)
        next->roster.count = count;
    return status;
}
