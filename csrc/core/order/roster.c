/* Both rosters rise, so matching them is a merge: linear however sparse the identities are. */
#include "roster.h"

#include "../base/column.h"
#include "../base/tasks.h"

PS_INLINE uint32_t emitter_at(ps_roster roster, size_t rank) {
    return roster.emitters ? roster.emitters[rank] : 0;
}

PS_INLINE bool is_below(ps_roster roster, size_t rank, uint32_t emitter, uint64_t number) {
    uint32_t own = emitter_at(roster, rank);
    return own != emitter ? own < emitter : (int64_t)roster.numbers[rank] < (int64_t)number;
}

typedef struct {
    const ps_identities *identities;
    const uint32_t *rows;
    const ps_roster *roster;
} fill_job;

PS_INLINE bool rises_at(ps_roster roster, size_t rank) {
    return is_below(roster, rank - 1, emitter_at(roster, rank), roster.numbers[rank]);
}

/* Returns nonzero if the span does not rise. */
PS_INLINE unsigned fill_span(void *argument, ps_span span) {
    const fill_job *job = argument;
    const ps_roster roster = *job->roster;
    uint64_t rises = UINT64_MAX;
    for (size_t rank = span.begin; rank < span.end; rank += PS_BLOCK) {
        uint64_t emitters[PS_BLOCK], *numbers = roster.numbers + rank;
        size_t size = ps_block_size(rank, span.end);
        ps_load_identities(job->identities, job->rows, rank, size, emitters, numbers);
        if (roster.emitters)
            for (size_t i = 0; i < size; i++)
                emitters[i] = roster.emitters[rank + i] = (uint32_t)emitters[i];
        else if (job->identities->emitter.data)
            memset(emitters, 0, size * sizeof *emitters); /* the numbers must rise by themselves */
        rises &= ps_identities_rise(emitters, numbers, size);
        rises &= rank == span.begin || rises_at(roster, rank);
    }
    return !rises;
}
PS_SPAN_TWINS(fill_span)

bool ps_fill_roster(const ps_context *context, const ps_identities *identities,
                    const uint32_t *rows, const ps_roster *roster) {
    fill_job job = {identities, rows, roster};
    int spans = ps_span_count(context, roster->count, PS_GRAIN);
    bool rises =
        !ps_for_spans(context, roster->count, spans, PS_PICK(context->simd, fill_span), &job);
    for (int i = 1; i < spans; i++)
        rises &= rises_at(*roster, ps_span_at(roster->count, spans, i).begin);
    return rises;
}

typedef struct {
    ps_roster before, after;
    uint32_t *matches;
} match_job;

enum { MATCH_STRIDE = 16 }; /* identities that are compared at once, in vectors */

/* How many identities from these ranks on are the same in both rosters, in whole strides. */
static size_t common_run(const match_job *job, size_t rank, size_t next, size_t most) {
    const ps_roster before = job->before, after = job->after;
    size_t run = 0;
    for (; run + MATCH_STRIDE <= most; run += MATCH_STRIDE) {
        uint64_t differs = !before.emitters != !after.emitters;
        for (size_t i = 0; i < MATCH_STRIDE; i++)
            differs |= before.numbers[rank + run + i] ^ after.numbers[next + run + i];
        if (differs ||
            (before.emitters && memcmp(before.emitters + rank + run, after.emitters + next + run,
                                       MATCH_STRIDE * sizeof(uint32_t))))
            break;
    }
    return run;
}

static unsigned match_span(void *argument, ps_span span) {
    const match_job job = *(match_job *)argument;
    size_t next = 0;
    for (size_t high = job.after.count; next < high;) {
        size_t middle = next + (high - next) / 2;
        if (is_below(job.after, middle, emitter_at(job.before, span.begin),
                     job.before.numbers[span.begin]))
            next = middle + 1;
        else
            high = middle;
    }
    for (size_t rank = span.begin; rank < span.end;) {
        size_t run = common_run(&job, rank, next, PS_MIN(span.end - rank, job.after.count - next));
        for (size_t end = rank + run; rank < end; rank++)
            job.matches[rank] = (uint32_t)next++;
        for (size_t end = PS_MIN(rank + MATCH_STRIDE, span.end); rank < end; rank++) {
            uint32_t emitter = emitter_at(job.before, rank);
            uint64_t number = job.before.numbers[rank];
            while (next < job.after.count && is_below(job.after, next, emitter, number))
                next++;
            bool found = next < job.after.count && job.after.numbers[next] == number &&
                         emitter_at(job.after, next) == emitter;
            job.matches[rank] = found ? (uint32_t)next++ : PS_ABSENT;
        }
    }
    return 0;
}

void ps_match_rosters(const ps_context *context, const ps_roster *before, const ps_roster *after,
                      uint32_t *matches) {
    match_job job = {*before, *after, matches};
    if (before->count)
        ps_for_rows(context, before->count, match_span, &job);
}
