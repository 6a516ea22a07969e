/* From a schedule's births to the first columns of a run: ids, ages and lifetimes. */
#include "slots.h"

#include "../emit/schedule.h"

/* Past this many births between one and now, a whole rate's own formula for its age rounds. */
#define MOST_EXACT_BIRTHS 9e9

PS_INLINE void find_births(const ps_run *run, int64_t before, size_t count, double *times_us,
                           double *ages_us) {
    ps_schedule schedule = *run->plan->effect->schedule;
    double births_by_now = (double)run->now_us * 1e-6 * (double)schedule.whole_rate;
    if (!run->parent && births_by_now - (double)before > MOST_EXACT_BIRTHS)
        schedule.whole_rate = 0;
    /* A child's age does not come from its schedule's clock. */
    ps_time_births(run->simd, &schedule, before, count, run->parent ? INT64_MAX : run->now_us,
                   times_us, ages_us);
}

PS_INLINE bool add_eldest(const ps_run *shared_run, int64_t births_a_repeat, int64_t before,
                          size_t count) {
    const ps_run run = *shared_run;
    int64_t *ids = run.ids + run.count, *random_ids = run.random_ids + run.count;
    double *ages_us = run.ages_us + run.count, *born_us = run.work->born_us + run.count;
    find_births(shared_run, before, count, born_us, ages_us);
    PS_FOR_EACH(i, count)
        ids[i] = before + 1 + (int64_t)i;
    if (run.epoch_us) {
        const double now_us = (double)(run.now_us - run.epoch_us);
        PS_FOR_EACH(i, count)
            born_us[i] = now_us - ages_us[i];
    }
    if (births_a_repeat) {
        int64_t random_id = before % births_a_repeat;
        for (size_t i = 0; i < count; i++) {
            random_id = random_id == births_a_repeat ? 1 : random_id + 1;
            random_ids[i] = random_id;
        }
    }
    return true;
}
PS_TRIPLETS(bool, add_eldest,
            (const ps_run *run, int64_t births_a_repeat, int64_t before, size_t count),
            (run, births_a_repeat, before, count))

/* A child's age is a difference of rounded times. Within this of 0 or of its lifetime, it is
   exactly there. */
PS_INLINE double rounding_of_age_us(double parent_age_us) { return parent_age_us * 0x1p-48; }

PS_INLINE bool add_children(const ps_run *shared_run, int64_t children_per_parent,
                            const ps_start *start, int64_t before, size_t count) {
    const ps_run run = *shared_run;
    double *times_us = run.work->spare[0];
    find_births(shared_run, before, count, times_us, run.work->spare[1]);
    const size_t slot = start->slot;
    const bool rides_along = run.plan->effect->trigger == PS_ALONG_LIFE;
    const double parent_age_us = run.parent->ages_us[slot],
                 since_us = parent_age_us - start->age_us,
                 rounding_us = rounding_of_age_us(parent_age_us),
                 /* The schedule's times from this one on come too late. */
        end_us = rides_along ? run.parent->deaths_us[slot] : DBL_MAX;
    const int64_t first = start->elder_ones + before + 1,
                  first_id = (run.parent->ids[slot] - 1) * children_per_parent + first,
                  first_random_id =
                      (run.parent->random_ids[slot] - 1) * children_per_parent + first;
    double *left_us = run.work->left_us;
    PS_FOR_EACH(i, count) {
        const size_t own_slot = run.count + i;
        const double time_us = times_us[i], difference_us = since_us - time_us,
                     age_us = difference_us >= -rounding_us ? PS_MAX(difference_us, 0.0) : -1;
        run.ids[own_slot] = first_id + (int64_t)i;
        run.random_ids[own_slot] = first_random_id + (int64_t)i;
        run.parent_slots[own_slot] = slot;
        run.ages_us[own_slot] = time_us < end_us ? age_us : -1; /* below 0, it is not born */
        left_us[own_slot] = rides_along ? time_us : start->age_us;
    }
    return true;
}
PS_TRIPLETS(bool, add_children,
            (const ps_run *run, int64_t children_per_parent, const ps_start *start, int64_t before,
             size_t count),
            (run, children_per_parent, start, before, count))

size_t ps_add_births(const ps_family *family, int generation, ps_run *run, ps_birth_range births) {
    size_t count =
        (size_t)PS_MIN(births.last - births.before, (int64_t)(PS_LONGEST_RUN - run->count));
    if (generation)
        PS_PICK_WIDEST(run->simd, add_children)(run,
                                                family->generations[generation].children_per_parent,
                                                births.start, births.before, count);
    else
        PS_PICK_WIDEST(run->simd, add_eldest)(run, family->births_a_repeat, births.before, count);
    run->count += count;
    return count;
}

PS_INLINE size_t sift_births(const ps_run *shared_run, size_t first, bool must_live) {
    const ps_run run = *shared_run;
    const ps_effect_def *effect = run.plan->effect;
    const size_t count = run.count - first;
    const double *ages_us = run.ages_us + first;
    double *lifetimes_us = run.lifetimes_us + first, *oldest_us = run.work->spare[0];
    uint64_t *mixed_ids = run.mixed_ids + first, *keep = run.work->spare_words[0];
    PS_FOR_EACH(i, count)
        mixed_ids[i] = ps_mix((uint64_t)run.random_ids[first + i]);

    const uint64_t stream = ps_run_stream(&run, PS_FOR_LIFETIME);
    const double least_us = (double)effect->least_lifetime_us,
                 range_us = (double)(effect->most_lifetime_us - effect->least_lifetime_us);
    if (range_us == 0) {
        ps_fill(lifetimes_us, count, least_us);
    } else {
        ps_random_units(run.simd, mixed_ids, count, stream, lifetimes_us);
        PS_FOR_EACH(i, count)
            lifetimes_us[i] = least_us + range_us * lifetimes_us[i];
    }

    /* The oldest that each may truly be. */
    const double *oldest = run.parent ? oldest_us : ages_us;
    for (size_t i = 0; run.parent && i < count; i++)
        oldest_us[i] =
            ages_us[i] + rounding_of_age_us(run.parent->ages_us[run.parent_slots[first + i]]);
    const uint64_t may_be_dead = !must_live;
    uint64_t kept = 0;
    PS_FOR_EACH(i, count) {
        keep[i] = (uint64_t)(ages_us[i] >= 0) & (may_be_dead | (oldest[i] < lifetimes_us[i]));
        kept += keep[i];
    }
    return (size_t)kept;
}
PS_TRIPLETS(size_t, sift_births, (const ps_run *run, size_t first, bool must_live),
            (run, first, must_live))

double ps_steady_chance(const ps_run *run) {
    const ps_stage *stage = run->plan->stages[PS_INDEX_OF_chance];
    const bool has_density = !run->parent && run->instance && run->instance->has_density;
    return (stage ? stage->chance : 1) * (has_density ? run->instance->density : 1);
}

static ps_curve density_steps_of(const ps_run *run) {
    return !run->parent && run->instance ? run->instance->density_steps : (ps_curve){0};
}

bool ps_is_thinned(const ps_run *run) {
    return ps_steady_chance(run) < 1 || density_steps_of(run).count;
}

/* Clears the flags of the births that are not kept. Returns how many flags are still 1. */
static size_t thin_births(const ps_run *run, size_t first) {
    const size_t count = run->count - first;
    const ps_curve steps = density_steps_of(run);
    const double chance = ps_steady_chance(run), *born_us = run->work->born_us + first,
                 epoch_us = steps.count ? (double)(run->instance->start_us + run->epoch_us) : 0;
    double *draws = run->work->spare[0];
    uint64_t *keep = run->work->spare_words[0], kept = 0;
    ps_random_units(run->simd, run->mixed_ids + first, count, ps_run_stream(run, PS_FOR_CHANCE),
                    draws);
    for (size_t i = 0; i < count; i++) {
        const bool is_stepped = steps.count && born_us[i] >= steps.keys[0] - epoch_us;
        const double share =
            is_stepped ? steps.values[ps_curve_find_from(steps, epoch_us, born_us[i]).from] : 1;
        keep[i] &= draws[i] < chance * share;
        kept += keep[i];
    }
    return (size_t)kept;
}

size_t ps_sift_births(const ps_run *run, size_t first, bool must_live) {
    const size_t kept = PS_PICK_WIDEST(run->simd, sift_births)(run, first, must_live);
    return ps_is_thinned(run) ? thin_births(run, first) : kept;
}

void ps_add_birth_at(const ps_family *family, ps_run *run, const ps_start *start, int64_t number,
                     double time_us, double age_us) {
    const size_t slot = run->count++;
    const ps_effect_def *effect = run->plan->effect;
    if (run->parent) {
        const int64_t siblings = family->generations[family->youngest].children_per_parent,
                      own = start->elder_ones + number;
        run->ids[slot] = (run->parent->ids[start->slot] - 1) * siblings + own;
        run->random_ids[slot] = (run->parent->random_ids[start->slot] - 1) * siblings + own;
        run->parent_slots[slot] = start->slot;
        run->work->left_us[slot] = effect->trigger == PS_ALONG_LIFE ? time_us : start->age_us;
    } else {
        run->ids[slot] = number;
        if (family->births_a_repeat)
            run->random_ids[slot] = (number - 1) % family->births_a_repeat + 1;
        run->work->born_us[slot] = time_us - (double)run->epoch_us;
    }
    run->mixed_ids[slot] = ps_mix((uint64_t)run->random_ids[slot]);
    run->ages_us[slot] = age_us;
    run->lifetimes_us[slot] = (double)effect->most_lifetime_us;
}

bool ps_keeps_birth(const ps_family *family, ps_run *run, const ps_start *start, int64_t number,
                    double time_us) {
    if (!ps_is_thinned(run))
        return true;
    ps_add_birth_at(family, run, start, number, time_us, 0);
    run->work->spare_words[0][0] = 1;
    const bool is_kept = thin_births(run, run->count - 1);
    run->count--;
    return is_kept;
}

/* How many children a parent has had by a time on their schedule. */
static int64_t children_by(const ps_generation *children, double time_us) {
    if (time_us <= -1)
        return 0;
    if (time_us >= (double)children->last_birth_us)
        return children->children_per_start;
    int64_t count = ps_schedule_count(children->plan.effect->schedule, (int64_t)time_us);
    return count < 0 ? children->children_per_start : PS_MIN(count, children->children_per_start);
}

ps_birth_range ps_children_of(const ps_run *parents, const ps_start *start,
                              const ps_generation *children) {
    const bool rides_along = children->plan.effect->trigger == PS_ALONG_LIFE;
    const double since_us = parents->ages_us[start->slot] - start->age_us;
    /* A microsecond to spare on each side, since the sifting is exact. */
    double earliest_us = since_us - (double)children->most_age_us - 1,
           latest_us = since_us - (double)children->least_age_us;
    latest_us = (rides_along ? PS_MIN(latest_us, parents->deaths_us[start->slot]) : latest_us) + 1;
    if (earliest_us >= latest_us)
        return (ps_birth_range){0};
    return (ps_birth_range){children_by(children, earliest_us), children_by(children, latest_us),
                            start};
}
