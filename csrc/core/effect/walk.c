/* A family is walked depth first from its eldest generation, which keeps the ids rising. Each
   generation fills a run, launches it, and then gives birth into the run of the next. */
#include "walk.h"

#include "children.h"

/* From here on (19 hours) a float64 time is too coarse to place a birth on a fast trajectory, so
   births are placed by their ages. */
#define OLD_CLOCK_US (INT64_C(1) << 36)

static void sift_run(ps_walk *walk, int generation);
static void play_run(ps_walk *walk, int generation);

bool ps_needs_launch(const ps_walk *walk, int generation) {
    const int last_looked_at = walk->last_generation - (walk->pass == PS_TALLYING);
    bool is_needed = walk->pass == PS_WRITING;
    for (; generation <= last_looked_at; generation++) {
        const ps_generation *own = walk->family->generations + generation;
        is_needed |= own->plan.ends_lives_early;
        is_needed |=
            generation < walk->last_generation && own[1].plan.effect->trigger == PS_AT_BOUNCE;
    }
    return is_needed;
}

void ps_hand_over(ps_walk *walk, ps_run *run) {
    /* The count holds, unless a host has given its threads different rounding modes. */
    run->count = PS_MIN(run->count, walk->rows_left);
    if (run->marks && run->count && run->count == walk->rows_left)
        run->marks[run->count - 1] &= ~(uint64_t)PS_JOINS_NEWER;
    walk->flags |= ps_write_run(run, walk->next_row, walk->writer);
    walk->rows_left -= run->count;
    walk->next_row += run->count;
}

static bool walks_strands(const ps_walk *walk, int generation) {
    return walk->pass != PS_TALLYING && ps_is_ribbon(walk->family, generation);
}

static void empty_run(ps_walk *walk, int generation) {
    if (walks_strands(walk, generation)) {
        ps_finish_ribbon(walk, false);
    } else {
        sift_run(walk, generation);
        play_run(walk, generation);
    }
}

static void finish_youngest(ps_walk *walk, ps_run *run) {
    if (run->plan->ends_lives_early) {
        ps_find_survivors(run);
        ps_keep_slots(run, PS_LAUNCHED, 0, run->work->spare_words[0]);
    }
    walk->living += (int64_t)run->count;
    if (walk->pass != PS_WRITING)
        return;
    ps_advance(run);
    ps_run_phase(PS_APPEARANCE, run);
    ps_hand_over(walk, run);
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

PS_INLINE void visit_births(ps_walk *walk, int generation, ps_birth_range births) {
    if (generation == walk->last_generation) {
        walk->births = ps_capped_sum(walk->births, births.last - births.before);
        if (walk->pass == PS_TALLYING)
            return;
        if (!births.start && !ps_needs_launch(walk, generation) && !ps_is_thinned(walk->runs.of))
            births = count_the_young(walk, births);
    }
    ps_run *run = walk->runs.of + generation;
    while (births.before < births.last && walk->births <= walk->most_births) {
        const size_t added =
            births.start ? ps_add_children(run, walk->family->generations + generation, births)
                         : ps_add_births(walk->family, generation, run, births);
        births.before += (int64_t)added;
        if (run->count < PS_LONGEST_RUN)
            break;
        /* A run that sifting has left far from full is topped up first. */
        sift_run(walk, generation);
        if (run->count >= PS_LONGEST_RUN * 3 / 4)
            play_run(walk, generation);
    }
}

static void visit_ribbon(ps_walk *walk, int generation, const ps_start *start) {
    const ps_run *run = walk->runs.of + generation;
    const ps_generation *children = walk->family->generations + generation;
    const double now_us = run->parent->ages_us[start->slot] - start->age_us;
    ps_visit_strands(walk, (ps_birth_range){0, children->children_per_start, start}, now_us,
                     PS_MIN(now_us, start->end_us));
}

PS_INLINE void visit_children(ps_walk *walk, int generation, const ps_start *start) {
    const ps_run *run = walk->runs.of + generation;
    const ps_generation *children = walk->family->generations + generation;
    if (PS_RARELY(run->marks != NULL)) {
        if (walks_strands(walk, generation)) {
            visit_ribbon(walk, generation, start);
            return;
        }
        walk->births =
            ps_capped_sum(walk->births, ps_births_skipped(run, children->children_per_start));
    }
    const ps_birth_range births = ps_children_of(run, start, children);
    if (births.before >= births.last)
        return;
    const int64_t elder_parents = run->parent->ids[start->slot] - 1,
                  room = INT64_MAX - start->elder_ones - births.last;
    /* Small factors cannot overflow, which saves a division. */
    if ((elder_parents | children->children_per_parent) > INT32_MAX &&
        elder_parents > room / children->children_per_parent)
        walk->flags |= PS_PAST_IDS;
    else
        visit_births(walk, generation, births);
}

/* Visits the children of each start that a parent makes. */
PS_INLINE void visit_starts(ps_walk *walk, int generation, size_t slot) {
    const ps_generation *children = walk->family->generations + generation;
    const ps_trigger trigger = children->plan.effect->trigger;
    const double death_us = walk->runs.of[generation - 1].deaths_us[slot];
    for (int i = 0; i < children->starts_per_parent; i++) {
        ps_start start = {slot, .elder_ones = i * children->children_per_start, .end_us = DBL_MAX};
        if (trigger == PS_ALONG_LIFE) {
            start.rides_along = true;
            start.end_us = death_us;
        } else if (trigger == PS_AT_DEATH) {
            start.age_us = death_us;
        } else {
            const double impact_us =
                walk->runs.impacts_us[generation - 1][slot * PS_MOST_IMPACTS + (size_t)i];
            if (impact_us == DBL_MAX)
                break;
            /* A little late, so that the parent has its rebound's velocity whatever the rounding.
             */
            start.age_us = impact_us * (1 + 0x1p-36);
        }
        visit_children(walk, generation, &start);
    }
}

PS_INLINE bool visit_parents(ps_walk *walk, int generation, ps_slots slots) {
    for (size_t slot = slots.begin; slot < slots.end && walk->births <= walk->most_births; slot++)
        visit_starts(walk, generation, slot);
    return true;
}
PS_TRIPLETS(bool, visit_parents, (ps_walk * walk, int generation, ps_slots slots),
            (walk, generation, slots))

static void give_birth(ps_walk *walk, int generation) {
    ps_run *parents = walk->runs.of + generation, *children = parents + 1;
    memcpy(parents->deaths_us, parents->lifetimes_us, ps_padded(parents->count) * sizeof(double));
    if (parents->plan->ends_lives_early)
        ps_find_deaths(parents);
    if (children->plan->effect->trigger == PS_AT_BOUNCE)
        ps_find_impacts(&walk->runs, generation);
    ps_list_births(children, walk->family->generations + generation + 1,
                   walk->runs.birth_times_us[generation + 1]);
    for (size_t cohort = 0; cohort < parents->cohort_count; cohort++) {
        const ps_slots slots = ps_cohort_slots(parents, cohort);
        ps_start_cohort(children, parents->cohorts[cohort].instance,
                        parents->cohorts[cohort].now_us);
        PS_PICK_WIDEST(parents->simd, visit_parents)(walk, generation + 1, slots);
    }
    /* The children refer to these slots, so they cannot wait for the next parents. */
    empty_run(walk, generation + 1);
}

/* Deals with the slots of a run that has been sifted, and empties it. */
static void play_run(ps_walk *walk, int generation) {
    ps_run *run = walk->runs.of + generation;
    if (!run->count)
        return;
    if (ps_needs_launch(walk, generation))
        ps_launch(&walk->runs, generation);
    if (generation == walk->last_generation)
        finish_youngest(walk, run);
    else
        give_birth(walk, generation);
    ps_clear_run(run);
    walk->sifted[generation] = 0;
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
    if (is_last && !ps_needs_launch(walk, generation)) { /* only the number is wanted */
        walk->living += (int64_t)kept;
        ps_clear_run(run);
    } else if (first + kept < run->count) {
        ps_keep_slots(run, PS_BORN, first, run->work->spare_words[0]);
    }
    walk->sifted[generation] = run->count;
}

/* Whether an instance's slots need nothing of it but its seed, its place and its clock. */
static bool can_share_runs(const ps_walk *walk, const ps_instance *instance, ps_window window) {
    return instance && walk->family->shares_runs && !instance->path.path.count &&
           (!instance->has_density || instance->density == 1) && !instance->density_steps.count &&
           window.now_us < OLD_CLOCK_US;
}

void ps_walk_window(ps_walk *walk, int simd, const ps_instance *instance, ps_window window) {
    const bool shares_runs = can_share_runs(walk, instance, window);
    if (!shares_runs || walk->runs.of->cohort_count == PS_MOST_COHORTS)
        ps_finish_walk(walk);
    for (int generation = 0; generation <= walk->last_generation; generation++) {
        ps_run *run = walk->runs.of + generation;
        run->simd = simd;
        run->instance = instance;
        run->now_us = window.now_us;
        /* Without its low bits, so that a double holds it exactly. */
        run->epoch_us = window.now_us < OLD_CLOCK_US ? 0 : window.now_us >> 11 << 11;
    }
    ps_start_cohort(walk->runs.of, instance, window.now_us);
    const ps_birth_range births = {.before = window.before, .last = window.last};
    if (walks_strands(walk, 0))
        ps_visit_strands(walk, births, (double)window.now_us, (double)window.until_us);
    else
        visit_births(walk, 0, births);
    if (!shares_runs)
        ps_finish_walk(walk);
}

void ps_finish_walk(ps_walk *walk) { empty_run(walk, 0); }
