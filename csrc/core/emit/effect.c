/* The live particles of an effect at any time, each from its id and its age alone. One pass counts
   them, so that the second can write them from many threads with no gaps.

   A family is walked depth first from its eldest generation, which keeps the ids rising and needs
   no memory. Each generation is visited only at the ages that can have living descendants. */
#include "../base/compress.h"
#include "../base/tasks.h"
#include "run.h"
#include "schedule.h"

enum {
    EFFECT_GRAIN = 4096,     /* particles that repay a thread */
    MOST_ANCESTORS = 1 << 26 /* that are walked, unless the caller allows more particles */
};
enum { PAST_FLOAT = 1, PAST_INT64 = 2 };

/* From here on (19 hours) a float64 time is too coarse to place a birth on a fast trajectory, so
   births are placed by their ages. */
#define OLD_CLOCK_US (INT64_C(1) << 36)

typedef struct {
    ps_generation own;
    int64_t least_age_us, most_age_us; /* of those that are visited */
    int64_t litter;                    /* the most that one parent can have */
} family_level;

typedef enum { TALLYING, COUNTING, WRITING } family_pass;

typedef struct {
    family_level levels[PS_MAX_GENERATIONS]; /* the eldest first */
    int youngest;
    int64_t before, eldest_count;
    family_pass pass;
    int64_t most, totals[PS_MAX_TASKS], ancestors[PS_MAX_TASKS];
    const size_t *starts;
    ps_effect_rows rows;
} family_job;

/* One task's way through the family. */
typedef struct {
    const family_job *job;
    ps_follower origin;
    int64_t total, ancestors; /* tallying: candidates. Counting and writing: the living. */
    size_t held, room;        /* slots of the run that are in use; rows that may be written */
    char *place;
    unsigned flags;
    ps_run run;
} family_walk;

typedef struct {
    int64_t id;
    double age_us, death_us;
    ps_vector position, velocity; /* at its birth */
} ancestor;

/* ---- The ages that matter ---- */

static int64_t add_times(int64_t a, int64_t b) { return a > INT64_MAX - b ? INT64_MAX : a + b; }

static int64_t whole_time(double time_us) {
    return time_us < -1 ? -1 : time_us >= 0x1p63 ? INT64_MAX : (int64_t)time_us;
}

/* The most children of one parent, or -1 if that is past INT64_MAX. */
static int64_t litter_of(const ps_full_effect *effect) {
    const ps_schedule *schedule = effect->base.schedule;
    if (effect->trigger == PS_AT_DEATH)
        return ps_schedule_count(schedule, ps_schedule_end_us(schedule));
    return ps_schedule_count_before(schedule, effect->parent->base.most_lifetime_us);
}

static ps_status plan_family(const ps_context *context, const ps_full_effect *effect,
                             int64_t time_us, family_job *job) {
    job->youngest = 0;
    for (const ps_full_effect *elder = effect->parent; elder; elder = elder->parent)
        job->youngest++;
    PS_ASSERT(job->youngest < PS_MAX_GENERATIONS);

    int64_t least_us = 0, most_us = effect->base.most_lifetime_us;
    for (family_level *level = job->levels + job->youngest;; level--, effect = effect->parent) {
        PS_ASSERT(effect->base.least_lifetime_us > 0 &&
                  effect->base.least_lifetime_us <= effect->base.most_lifetime_us);
        level->own.effect = effect;
        level->own.now_us = time_us;
        level->own.simd = context->simd;
        if (effect->turbulence.amplitude != 0)
            ps_make_waves(&level->own);
        level->least_age_us = least_us;
        level->most_age_us = most_us;
        if (!effect->parent)
            break;
        if ((level->litter = litter_of(effect)) < 0)
            return PS_OVERFLOW;
        const ps_effect *parent = &effect->parent->base;
        int64_t end_us = ps_schedule_end_us(effect->base.schedule);
        if (effect->trigger == PS_AT_DEATH) {
            least_us = add_times(least_us,
                                 ps_has_kill_plane(effect->parent) ? 0 : parent->least_lifetime_us);
            most_us = add_times(most_us, add_times(parent->most_lifetime_us, end_us));
        } else {
            most_us = add_times(most_us, PS_MIN(parent->most_lifetime_us, end_us));
        }
    }

    const ps_schedule *schedule = effect->base.schedule;
    if (ps_schedule_count(schedule, time_us) < 0)
        return PS_OVERFLOW;
    job->before = time_us < 0 ? 0 : ps_schedule_count(schedule, time_us - most_us);
    job->eldest_count =
        time_us < 0 ? 0 : ps_schedule_count(schedule, time_us - least_us) - job->before;
    return PS_OK;
}

/* ---- Walking ---- */

static void start_slots(family_walk *walk, const family_level *level, ps_slots slots) {
    ps_run *run = &walk->run;
    if (level->own.effect->parent)
        ps_advance(&level[-1].own, &walk->origin, run, slots, run->times_us, run->ago_us);
    ps_launch(&level->own, &walk->origin, run, slots);
}

/* Counts or writes the youngest that the run holds, and empties it. */
static void flush_run(family_walk *walk) {
    const family_job *job = walk->job;
    const family_level *level = job->levels + job->youngest;
    const ps_full_effect *effect = level->own.effect;
    size_t count = walk->held;
    walk->held = 0;
    if (job->pass == WRITING || ps_has_kill_plane(effect))
        start_slots(walk, level, (ps_slots){0, count});
    if (ps_has_kill_plane(effect))
        count = ps_drop_killed(&level->own, &walk->run, count);
    walk->total += (int64_t)count;
    if (job->pass != WRITING)
        return;
    /* The count holds, unless a host has given its threads different rounding modes. */
    count = PS_MIN(count, walk->room);
    ps_advance(&level->own, &walk->origin, &walk->run, (ps_slots){0, count}, walk->run.ages_us,
               NULL);
    if (!ps_write_run(&level->own, &walk->run, count, walk->place, job->rows))
        walk->flags |= PAST_FLOAT;
    walk->room -= count;
    walk->place += count * job->rows.stride;
}

/* Puts into slots from `first` on those of `size` births that have happened, and if `must_live`
   are within their lifetimes. Returns how many. */
PS_INLINE size_t fill_slots(family_walk *walk, const family_level *level, const ancestor *parent,
                            int64_t before, size_t size, size_t first, bool must_live) {
    const ps_full_effect *effect = level->own.effect;
    ps_run *run = &walk->run;
    ps_birth births[PS_RUN];
    ps_context this_thread = {.simd = level->own.simd};
    ps_schedule_births(&this_thread, effect->base.schedule, before, size,
                       parent ? INT64_MAX : level->own.now_us, births);

    const double epoch_us = walk->origin.epoch_us,
                 now_us = (double)(level->own.now_us - (int64_t)epoch_us);
    for (size_t i = 0; !parent && epoch_us != 0 && i < size; i++)
        births[i].time_us = now_us - births[i].age_us;
    /* A child's age is a difference of rounded times. Within this of 0 or of its lifetime, it is
       exactly there. */
    const double rounding_us = parent ? parent->age_us * 0x1p-48 : 0;
    for (size_t i = 0; parent && i < size; i++) {
        bool at_death = effect->trigger == PS_AT_DEATH;
        double time_us = births[i].time_us,
               age_us = parent->age_us - (at_death ? parent->death_us : 0) - time_us;
        age_us = ((age_us < 0) & (age_us >= -rounding_us)) ? 0 : age_us;
        births[i] = (ps_birth){(parent->id - 1) * level->litter + births[i].id,
                               at_death ? parent->death_us : time_us,
                               at_death || time_us < parent->death_us ? age_us : -1};
    }

    const uint64_t stream = ps_effect_stream(&effect->base, PS_FOR_LIFETIME);
    const double least_us = (double)effect->base.least_lifetime_us;
    const double range_us =
        (double)(effect->base.most_lifetime_us - effect->base.least_lifetime_us);
    uint64_t keep[PS_RUN], keeps_all = 1;
    for (size_t i = 0; i < size; i++) {
        run->ids[first + i] = births[i].id;
        run->times_us[first + i] = births[i].time_us;
        run->ages_us[first + i] = births[i].age_us;
    }
    for (size_t i = first; i < first + size; i++) {
        run->mixed_ids[i] = ps_mix((uint64_t)run->ids[i]);
        run->lifetimes_us[i] = least_us;
    }
    if (range_us != 0)
        for (size_t i = first; i < first + size; i++)
            run->lifetimes_us[i] += range_us * ps_random_unit(run->mixed_ids[i], stream);
    for (size_t i = 0; i < size; i++) {
        double age_us = run->ages_us[first + i];
        keep[i] =
            (age_us >= 0) & (!must_live | (age_us + rounding_us < run->lifetimes_us[first + i]));
        keeps_all &= keep[i];
    }
    size_t slot = first + size;
    if (!keeps_all) {
        void *columns[] = {run->ids + first, run->mixed_ids + first, run->times_us + first,
                           run->ages_us + first, run->lifetimes_us + first};
        /* A plain count needs no column at all, but one gives the number. */
        bool only_counts = walk->job->pass == COUNTING && must_live && !ps_has_kill_plane(effect);
        for (size_t i = 0; i < (only_counts ? 1 : sizeof columns / sizeof *columns); i++)
            slot = first + ps_compress(level->own.simd, columns[i], keep, size);
    }
    for (size_t i = first; parent && i < slot; i++) {
        run->ago_us[i] = parent->age_us - run->times_us[i];
        run->inherited_scales[i] = ps_rough_length(parent->position) +
                                   ps_rough_length(parent->velocity) * (run->times_us[i] / 1e6);
        ps_set_slot(run->positions, i, parent->position);
        ps_set_slot(run->velocities, i, parent->velocity);
    }
    return slot - first;
}
PS_TRIPLETS(size_t, fill_slots,
            (family_walk * walk, const family_level *level, const ancestor *parent, int64_t before,
             size_t size, size_t first, bool must_live),
            (walk, level, parent, before, size, first, must_live))

static void visit_youngest(family_walk *walk, const family_level *level, const ancestor *parent,
                           int64_t before, int64_t last) {
    const ps_full_effect *effect = level->own.effect;
    if (walk->job->pass == TALLYING) {
        walk->total = add_times(walk->total, last - before);
        return;
    }
    if (walk->job->pass == COUNTING && !parent && !ps_has_kill_plane(effect)) {
        /* These are too young to have died, whatever the rounding. */
        int64_t safe_us =
            effect->base.least_lifetime_us - (effect->base.least_lifetime_us >> 40) - 2;
        int64_t doubtful =
            safe_us <= 0 || level->own.now_us < 0
                ? last
                : ps_schedule_count(effect->base.schedule, level->own.now_us - safe_us);
        doubtful = PS_MIN(PS_MAX(doubtful, before), last);
        walk->total += last - doubtful;
        last = doubtful;
    }
    while (before < last) {
        size_t size = (size_t)PS_MIN(last - before, (int64_t)(PS_RUN - walk->held));
        walk->held += PS_PICK_WIDEST(level->own.simd, fill_slots)(walk, level, parent, before, size,
                                                                  walk->held, true);
        before += (int64_t)size;
        if (walk->held >= PS_RUN / 2)
            flush_run(walk);
    }
}

/* Visits the births (before, last] of one parent's schedule, or of the eldest's, and all theirs. */
static void visit_births(family_walk *walk, const family_level *level, const ancestor *parent,
                         int64_t before, int64_t last) {
    const family_job *job = walk->job;
    if (level == job->levels + job->youngest) {
        visit_youngest(walk, level, parent, before, last);
        return;
    }
    const family_level *next = level + 1;
    const ps_full_effect *child = next->own.effect;
    if ((walk->ancestors = add_times(walk->ancestors, last - before)) >
        PS_MAX(job->most, MOST_ANCESTORS))
        walk->total = PS_MAX(walk->total, walk->ancestors);
    for (; before < last && walk->total <= job->most; before++) {
        ps_run *run = &walk->run;
        if (!PS_PICK_WIDEST(level->own.simd, fill_slots)(walk, level, parent, before, 1, PS_RUN,
                                                         false))
            continue;
        start_slots(walk, level, (ps_slots){PS_RUN, PS_RUN + 1});
        ancestor own = {
            run->ids[PS_RUN], run->ages_us[PS_RUN], ps_death_us(level->own.effect, run, PS_RUN),
            ps_slot_vector(run->positions, PS_RUN), ps_slot_vector(run->velocities, PS_RUN)};

        /* A microsecond to spare on each side; fill_slots is exact. */
        double since_us = own.age_us - (child->trigger == PS_AT_DEATH ? own.death_us : 0);
        double latest_us = since_us - (double)next->least_age_us;
        if (child->trigger == PS_ALONG_LIFE)
            latest_us = PS_MIN(latest_us, own.death_us);
        int64_t first = ps_schedule_count(child->base.schedule,
                                          whole_time(since_us - (double)next->most_age_us - 1));
        int64_t end = ps_schedule_count(child->base.schedule, whole_time(latest_us + 1));
        end = end < 0 ? next->litter : PS_MIN(end, next->litter);
        if (first < 0 || first >= end)
            continue;
        if (own.id - 1 > (INT64_MAX - end) / next->litter)
            walk->flags |= PAST_INT64;
        else
            visit_births(walk, next, &own, first, end);
    }
}

static unsigned walk_span(void *argument, ps_span span) {
    family_job *job = argument;
    const ps_generation *eldest = &job->levels->own;
    family_walk walk; /* not cleared: its run would cost more than a small effect */
    walk.job = job;
    walk.total = walk.ancestors = 0;
    walk.held = walk.room = walk.flags = 0;
    /* Without its low bits, so that a double holds it exactly. */
    int64_t epoch_us = eldest->now_us < OLD_CLOCK_US ? 0 : eldest->now_us >> 11 << 11;
    walk.origin =
        (ps_follower){.trajectory = &eldest->effect->base.origin, .epoch_us = (double)epoch_us};
    if (job->pass == WRITING) {
        walk.room = job->starts[span.index + 1] - job->starts[span.index];
        if (!walk.room)
            return 0;
        walk.place = (char *)job->rows.particles + job->starts[span.index] * job->rows.stride;
    }
    visit_births(&walk, job->levels, NULL, job->before + (int64_t)span.begin,
                 job->before + (int64_t)span.end);
    if (walk.held)
        flush_run(&walk);
    job->totals[span.index] = walk.total;
    job->ancestors[span.index] = walk.ancestors;
    return walk.flags;
}

ps_status ps_full_effect_count(const ps_context *context, const ps_full_effect *effect,
                               int64_t time_us, uint32_t most, ps_effect_frame *frame) {
    family_job job;
    if (plan_family(context, effect, time_us, &job) != PS_OK)
        return PS_OVERFLOW;
    *frame =
        (ps_effect_frame){.time_us = time_us, .before = job.before, .candidates = job.eldest_count};
    if (job.eldest_count > (job.youngest ? PS_MAX((int64_t)most, MOST_ANCESTORS) : most))
        return PS_TOO_MANY;
    size_t count = (size_t)job.eldest_count, grain = EFFECT_GRAIN;
    for (int level = 1; level <= job.youngest; level++)
        grain = grain / (size_t)PS_MIN(PS_MAX(job.levels[level].litter, 1), EFFECT_GRAIN) + 1;
    frame->spans = ps_span_count(context, count, grain);

    /* A family's candidates are found from the parents alone, before any child is looked at. */
    job.most = most;
    if (job.youngest) {
        job.pass = TALLYING;
        unsigned flags = ps_for_spans(context, count, frame->spans, walk_span, &job);
        /* Both limits are on the whole frame, so that the number of tasks cannot show. */
        int64_t ancestors = frame->candidates = 0;
        for (int i = 0; i < frame->spans; i++) {
            frame->candidates = add_times(frame->candidates, job.totals[i]);
            ancestors = add_times(ancestors, job.ancestors[i]);
        }
        if (ancestors > PS_MAX(job.most, MOST_ANCESTORS))
            frame->candidates = PS_MAX(frame->candidates, ancestors);
        if (frame->candidates > most)
            return PS_TOO_MANY;
        if (flags)
            return PS_OVERFLOW;
    }
    job.pass = COUNTING;
    ps_for_spans(context, count, frame->spans, walk_span, &job);
    for (int i = 0; i < frame->spans; i++) {
        frame->count += (size_t)job.totals[i];
        frame->starts[i + 1] = frame->count;
    }
    return PS_OK;
}

ps_status ps_full_effect_write(const ps_context *context, const ps_full_effect *effect,
                               const ps_effect_frame *frame, ps_effect_rows rows) {
    PS_ASSERT(effect->base.size.count && effect->base.color.count);
    PS_ASSERT(rows.stride >=
              (rows.has_rotation ? sizeof(ps_turning_particle) : sizeof(ps_live_particle)));
    family_job job;
    plan_family(context, effect, frame->time_us, &job);
    job.pass = WRITING;
    job.most = UINT32_MAX;
    job.starts = frame->starts;
    job.rows = rows;
    return ps_for_spans(context, (size_t)job.eldest_count, frame->spans, walk_span, &job)
               ? PS_BAD_VALUE
               : PS_OK;
}

ps_status ps_effect_count(const ps_context *context, const ps_effect *effect, int64_t time_us,
                          uint32_t most, ps_effect_frame *frame) {
    return ps_full_effect_count(context, &(ps_full_effect){.base = *effect}, time_us, most, frame);
}

ps_status ps_effect_write(const ps_context *context, const ps_effect *effect,
                          const ps_effect_frame *frame, ps_live_particle *particles) {
    return ps_full_effect_write(context, &(ps_full_effect){.base = *effect}, frame,
                                (ps_effect_rows){particles, sizeof *particles, false});
}
