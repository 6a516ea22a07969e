/* A family is walked depth first from its eldest generation, which keeps the ids rising. Each
   generation fills a run, launches it, and then gives birth into the run of the next. */
#include "walk.h"

/* From here on (19 hours) a float64 time is too coarse to place a birth on a fast trajectory, so
   births are placed by their ages. */
#define OLD_CLOCK_US (INT64_C(1) << 36)

static void visit_births(ps_walk *walk, int generation, ps_birth_range births);
static void sift_run(ps_walk *walk, int generation);
static void play_run(ps_walk *walk, int generation);

/* Whether this pass needs a generation's positions: to write them, or to know who has died. */
static bool needs_launch(const ps_walk *walk, int generation) {
    const int last_looked_at = walk->last_generation - (walk->pass == PS_TALLYING);
    bool is_needed = walk->pass == PS_WRITING;
    for (; generation <= last_looked_at; generation++)
        is_needed |= walk->family->generations[generation].plan.ends_lives_early;
    return is_needed;
}

static void finish_youngest(ps_walk *walk, ps_run *run) {
    if (run->plan->ends_lives_early) {
        ps_find_survivors(run);
        ps_keep_slots(run, PS_LAUNCHED, 0, run->work->spare_words[0]);
    }
    walk->living += (int64_t)run->count;
    if (walk->pass != PS_WRITING)
        return;
    /* The count holds, unless a host has given its threads different rounding modes. */
    run->count = PS_MIN(run->count, walk->rows_left);
    ps_advance(run);
    walk->flags |= ps_write_run(run, walk->next_row, walk->writer);
    walk->rows_left -= run->count;
    walk->next_row += run->count;
}

static void give_birth(ps_walk *walk, int generation) {
    const ps_run *parents = walk->runs.of + generation;
    const ps_generation *children = walk->family->generations + generation + 1;
    memcpy(parents->deaths_us, parents->lifetimes_us, parents->count * sizeof(double));
    if (parents->plan->ends_lives_early)
        ps_find_deaths(parents);
    for (size_t slot = 0; slot < parents->count && walk->births <= walk->most_births; slot++) {
        ps_birth_range births = ps_children_of(parents, slot, children);
        if (births.before >= births.last)
            continue;
        if (parents->ids[slot] - 1 > (INT64_MAX - births.last) / children->children_per_parent)
            walk->flags |= PS_PAST_IDS;
        else
            visit_births(walk, generation + 1, births);
    }
    /* The children refer to these slots, so they cannot wait for the next parents. */
    sift_run(walk, generation + 1);
    play_run(walk, generation + 1);
}

/* Deals with the slots of a run that has been sifted, and empties it. */
static void play_run(ps_walk *walk, int generation) {
    ps_run *run = walk->runs.of + generation;
    if (!run->count)
        return;
    if (needs_launch(walk, generation))
        ps_launch(&walk->runs, generation);
    if (generation == walk->last_generation)
        finish_youngest(walk, run);
    else
        give_birth(walk, generation);
    run->count = walk->sifted[generation] = 0;
}

/* Drops those of the newest slots that are not yet born, or in the youngest generation, are dead.
 */
static void sift_run(ps_walk *walk, int generation) {
    ps_run *run = walk->runs.of + generation;
    const size_t first = walk->sifted[generation];
    if (first == run->count)
        return;
    const bool is_last = generation == walk->last_generation;
    size_t kept = ps_sift_births(run, first, is_last);
    if (is_last && !needs_launch(walk, generation)) { /* only the number is wanted */
        walk->living += (int64_t)kept;
        run->count = 0;
    } else if (first + kept < run->count) {
        ps_keep_slots(run, PS_BORN, first, run->work->spare_words[0]);
    }
    walk->sifted[generation] = run->count;
}

/* Counts those of the eldest that are too young to have died, whatever the rounding. Returns the
   rest. */
static ps_birth_range count_the_young(ps_walk *walk, ps_birth_range births) {
    const ps_run *run = walk->runs.of;
    const ps_effect_def *effect = run->plan->effect;
    int64_t safe_us = effect->least_lifetime_us - (effect->least_lifetime_us >> 40) - 2;
    if (safe_us <= 0)
        return births;
    int64_t doubtful = ps_schedule_count(effect->schedule, run->now_us - safe_us);
    doubtful = doubtful < 0 ? births.last : PS_MIN(PS_MAX(doubtful, births.before), births.last);
    walk->living += births.last - doubtful;
    births.last = doubtful;
    return births;
}

static void visit_births(ps_walk *walk, int generation, ps_birth_range births) {
    if (generation == walk->last_generation) {
        walk->births = ps_capped_sum(walk->births, births.last - births.before);
        if (walk->pass == PS_TALLYING)
            return;
        if (!generation && !needs_launch(walk, generation) && !ps_is_thinned(walk->runs.of))
            births = count_the_young(walk, births);
    }
    ps_run *run = walk->runs.of + generation;
    while (births.before < births.last && walk->births <= walk->most_births) {
        births.before += (int64_t)ps_add_births(walk->family, generation, run, births);
        if (run->count < PS_LONGEST_RUN)
            break;
        /* A run that sifting has left less than half full is topped up first. */
        sift_run(walk, generation);
        if (run->count >= PS_LONGEST_RUN / 2)
            play_run(walk, generation);
    }
}

void ps_walk_window(ps_walk *walk, int simd, const ps_instance *instance, ps_window window) {
    for (int generation = 0; generation <= walk->last_generation; generation++) {
        ps_run *run = walk->runs.of + generation;
        run->simd = simd;
        run->instance = instance;
        run->seed = run->plan->effect->seed + (instance ? instance->seed : 0);
        run->now_us = window.now_us;
        /* Without its low bits, so that a double holds it exactly. */
        run->epoch_us = window.now_us < OLD_CLOCK_US ? 0 : window.now_us >> 11 << 11;
        run->count = walk->sifted[generation] = 0;
    }
    visit_births(walk, 0, (ps_birth_range){window.before, window.last, 0});
    sift_run(walk, 0);
    play_run(walk, 0);
}
