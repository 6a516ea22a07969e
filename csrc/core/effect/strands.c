/* Fills a run with a ribbon's slots, one strand after another: a tail, the births and a head. */
#include "../emit/schedule.h"
#include "walk.h"

enum {
    END_SLOTS = 2,
    FULL_RUN = PS_LONGEST_RUN - END_SLOTS - 1, /* leaves room for a head, and to try a birth */
    LEAST_ROOM = 16,
    MOST_SKIPPED = 4096 /* dropped births in a row, past which an end has no neighbour */
};

/* One running of the schedule. All times are on that schedule. */
typedef struct {
    ps_walk *walk;
    ps_run *run;
    const ps_start *start;
    double began_us, now_us;
    int64_t birth_count; /* the most that it can ever have */
    int64_t ids_before;
    bool only_counts; /* the number of rows is all that is wanted, and every birth is a row */
} ribbon_source;

typedef struct {
    int64_t number; /* 0 for none */
    double time_us;
} timed_birth;

static timed_birth birth_of(const ribbon_source *source, int64_t number) {
    return (timed_birth){number, ps_birth_time_us(source->run->plan->effect->schedule, number)};
}

static int64_t births_by(const ribbon_source *source, double time_us) {
    if (time_us < 0)
        return 0;
    const int64_t whole_us = ps_whole_us(time_us);
    int64_t count = ps_schedule_count(source->run->plan->effect->schedule, whole_us);
    count = count < 0 ? source->birth_count : PS_MIN(count, source->birth_count);
    while (time_us > (double)whole_us && count < source->birth_count &&
           birth_of(source, count + 1).time_us <= time_us)
        count++;
    return count;
}

static bool is_kept(const ribbon_source *source, timed_birth birth) {
    return ps_keeps_birth(source->walk->family, source->run, source->start, birth.number,
                          birth.time_us);
}

static double unbroken_until(const ribbon_source *source, double from_us, double limit_us) {
    return ps_unbroken_until(source->run, source->began_us, from_us, limit_us);
}

/* The last kept birth up to `number`, if its strand goes on past `time_us`. */
static timed_birth birth_before_tail(const ribbon_source *source, int64_t number, double time_us) {
    const double past_us = time_us + PS_MAX(0x1p-12, time_us * 0x1p-52);
    for (int skipped = 0; number > 0 && skipped < MOST_SKIPPED; number--, skipped++) {
        const timed_birth birth = birth_of(source, number);
        if (unbroken_until(source, birth.time_us, past_us) < past_us)
            break;
        if (is_kept(source, birth))
            return birth;
    }
    return (timed_birth){0};
}

/* The next birth that is kept, or that is past a break. It may be still to come. */
static timed_birth birth_after(const ribbon_source *source, timed_birth before) {
    const int64_t most = PS_MIN(source->birth_count - before.number, (int64_t)MOST_SKIPPED);
    for (int64_t step = 1; step <= most; step++) {
        const timed_birth birth = birth_of(source, before.number + step);
        if (is_kept(source, birth) ||
            unbroken_until(source, before.time_us, birth.time_us) < birth.time_us)
            return birth;
    }
    return (timed_birth){0};
}

int64_t ps_births_skipped(const ps_run *run, int64_t birth_count) {
    const double chance = ps_steady_chance(run), most = (double)PS_MIN(birth_count, MOST_SKIPPED);
    return chance > 0 ? (int64_t)PS_MIN(1 / chance - 1, most) : 0;
}

static void add_end_slot(const ribbon_source *source, int64_t number, double time_us,
                         uint64_t marks) {
    ps_run *run = source->run;
    const double lifetime_us = (double)run->plan->effect->most_lifetime_us,
                 age_us = marks & PS_STARTS_STRAND ? lifetime_us
                          : marks & PS_IS_PARTNER  ? run->ages_us[run->count - 1]
                                                   : PS_MIN(source->now_us - time_us, lifetime_us);
    run->marks[run->count] = marks;
    ps_add_birth_at(source->walk->family, run, source->start, number, time_us, age_us);
}

/* An end becomes each birth as it reaches that birth's time, so nothing jumps. */
static void add_end(const ribbon_source *source, timed_birth before, double time_us,
                    uint64_t marks) {
    if (source->only_counts) {
        source->walk->living++;
        return;
    }
    const timed_birth after =
        source->run->plan->blends_ends ? birth_after(source, before) : (timed_birth){0};
    add_end_slot(source, before.number, time_us, marks);
    if (!after.number || !(after.time_us > before.time_us))
        return;
    const double share = (time_us - before.time_us) / (after.time_us - before.time_us);
    source->run->partner_shares[source->run->count] = PS_MIN(PS_MAX(share, 0.0), 1.0);
    add_end_slot(source, after.number, time_us, PS_IS_PARTNER);
}

/* Adds the kept births of one strand. Returns the last, or `last_kept` if there is none. */
static int64_t add_kept_births(const ribbon_source *source, ps_birth_range births,
                               int64_t last_kept, double until_us) {
    const ps_family *family = source->walk->family;
    ps_run *run = source->run;
    /* Only the sifting knows of a birth at the very end, which may come as its parent dies. */
    if (source->only_counts && births.before < births.last &&
        birth_of(source, births.last).time_us < until_us) {
        source->walk->living += births.last - births.before;
        return births.last;
    }
    while (births.before < births.last) {
        if (run->count > FULL_RUN - LEAST_ROOM) {
            ps_finish_ribbon(source->walk, true);
            births.before = last_kept - 1;
        }
        const size_t first = run->count;
        ps_birth_range some = births;
        some.last =
            births.before + PS_MIN(births.last - births.before, (int64_t)(FULL_RUN - first));
        births.before += (int64_t)ps_add_births(family, family->youngest, run, some);
        if (first + ps_sift_births(run, first, false) < run->count)
            ps_keep_slots(run, PS_BORN, first, run->work->spare_words[0]);
        if (run->count == first)
            continue;
        memset(run->marks + first, 0, (run->count - first) * sizeof *run->marks);
        run->marks[first] = last_kept ? 0 : PS_STARTS_STRAND;
        last_kept = run->ids[run->count - 1] - source->ids_before;
    }
    return last_kept;
}

/* Returns false if an id, which is doubled, could pass int64. */
static bool open_source(ribbon_source *source, double until_us) {
    const ps_run *run = source->run;
    const int64_t most_id = INT64_MAX / 2;
    if (!run->parent) {
        const int64_t count = ps_schedule_count(run->plan->effect->schedule, INT64_MAX);
        source->birth_count = count < 0 ? most_id : PS_MIN(count, most_id);
        return source->birth_count < most_id || births_by(source, until_us) < most_id;
    }
    const ps_generation *own = source->walk->family->generations + source->walk->family->youngest;
    const int64_t parent_id = run->parent->ids[source->start->slot];
    source->birth_count = own->children_per_start;
    if (own->children_per_parent && parent_id > most_id / own->children_per_parent)
        return false;
    source->ids_before = (parent_id - 1) * own->children_per_parent + source->start->elder_ones;
    return true;
}

void ps_visit_strands(ps_walk *walk, ps_birth_range allowed, double now_us, double until_us) {
    ps_run *run = walk->runs.of + walk->family->youngest;
    const double tail_us = now_us - (double)run->plan->effect->most_lifetime_us;
    if (until_us < 0 || until_us <= tail_us || ps_steady_chance(run) == 0)
        return;
    ribbon_source source = {walk, run, allowed.start, (double)run->now_us - now_us,
                            .now_us = now_us};
    source.only_counts = !ps_needs_launch(walk, walk->family->youngest) && !ps_is_thinned(run);
    if (!open_source(&source, until_us)) {
        walk->flags |= PS_PAST_IDS;
        return;
    }
    ps_birth_range births = allowed;
    births.before = PS_MAX(births_by(&source, tail_us), allowed.before);
    const int64_t last = PS_MAX(PS_MIN(births_by(&source, until_us), allowed.last), births.before);
    walk->births = ps_capped_sum(walk->births, last - births.before);

    timed_birth dead = birth_before_tail(&source, births.before, tail_us);
    for (; dead.number || births.before < last; births.before = births.last, dead.number = 0) {
        if (run->count > FULL_RUN - LEAST_ROOM - END_SLOTS)
            ps_finish_ribbon(walk, false);
        const double from_us = dead.number ? tail_us : birth_of(&source, births.before + 1).time_us,
                     head_us = unbroken_until(&source, from_us, until_us);
        births.last = head_us < until_us ? births_by(&source, head_us) : last;
        births.last = PS_MIN(PS_MAX(births.last, births.before + !dead.number), last);
        if (dead.number)
            add_end(&source, dead, tail_us, PS_STARTS_STRAND);
        const int64_t last_kept = add_kept_births(&source, births, dead.number, until_us);
        const timed_birth newest = last_kept ? birth_of(&source, last_kept) : (timed_birth){0};
        if (last_kept && newest.time_us < head_us)
            add_end(&source, newest, head_us, PS_IS_HEAD);
    }
}
