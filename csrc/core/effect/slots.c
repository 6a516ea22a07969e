/* From a schedule's births to the first columns of a run: ids, ages and lifetimes. */
#include "children.h"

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
    PS_FOR_EACH(i, ps_padded(count))
        ids[i] = (int64_t)((uint64_t)before + 1 + i);
    if (run.epoch_us) {
        const double now_us = (double)(run.now_us - run.epoch_us);
        PS_FOR_EACH(i, count)
            born_us[i] = now_us - ages_us[i];
    }
    if (births_a_repeat) {
        int64_t skipped = before % births_a_repeat;
        for (size_t done = 0, size; done < count; done += size, skipped = 0) {
            size = (size_t)PS_MIN((int64_t)(count - done), births_a_repeat - skipped);
            PS_FOR_EACH(i, ps_padded(size))
                random_ids[done + i] = (int64_t)((uint64_t)skipped + 1 + i);
        }
    }
    return true;
}
PS_TRIPLETS(bool, add_eldest,
            (const ps_run *run, int64_t births_a_repeat, int64_t before, size_t count),
            (run, births_a_repeat, before, count))

const double *ps_time_children(const ps_run *run, int64_t before, size_t count) {
    double *times_us = run->work->spare[0];
    find_births(run, before, count, times_us, run->work->spare[1]);
    ps_pad_column(times_us, count);
    return times_us;
}

void ps_list_births(ps_run *run, const ps_generation *children, double *times_us) {
    const int64_t count = children->children_per_start;
    if (run->birth_times_us || count < 1 || count > PS_LONGEST_RUN)
        return;
    memcpy(times_us, ps_time_children(run, 0, (size_t)count),
           ((size_t)count + PS_SLOT_GROUP) * sizeof *times_us);
    run->birth_times_us = times_us;
}

size_t ps_add_births(const ps_family *family, int generation, ps_run *run, ps_birth_range births) {
    if (generation)
        return ps_add_children(run, family->generations + generation, births);
    const size_t count = ps_births_that_fit(run, births);
    PS_PICK_WIDEST(run->simd, add_eldest)(run, family->births_a_repeat, births.before, count);
    run->count += count;
    return count;
}

PS_INLINE size_t sift_births(const ps_run *shared_run, size_t first, bool must_live) {
    const ps_run run = *shared_run;
    const ps_effect_def *effect = run.plan->effect;
    const size_t count = run.count - first;
    const double *ages_us = run.ages_us + first;
    double *lifetimes_us = run.lifetimes_us + first;
    uint64_t *mixed_ids = run.mixed_ids + first, *keep = run.work->spare_words[0];
    PS_FOR_EACH(i, count)
        mixed_ids[i] = ps_mix((uint64_t)run.random_ids[first + i]);

    const double least_us = (double)effect->least_lifetime_us,
                 range_us = (double)(effect->most_lifetime_us - effect->least_lifetime_us);
    if (range_us == 0) {
        ps_fill(lifetimes_us, count, least_us);
    } else {
        ps_draw_shares_from(shared_run, first, PS_FOR_LIFETIME, lifetimes_us);
        PS_FOR_EACH(i, count)
            lifetimes_us[i] = least_us + range_us * lifetimes_us[i];
    }

    const double *oldest = run.parent ? run.work->oldest_us + first : ages_us;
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
    ps_draw_shares_from(run, first, PS_FOR_CHANCE, draws);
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
    run->work->seed_owner->cohorts = NULL;
    const size_t kept = PS_PICK_WIDEST(run->simd, sift_births)(run, first, must_live);
    return ps_is_thinned(run) ? thin_births(run, first) : kept;
}

void ps_add_birth_at(const ps_family *family, ps_run *run, const ps_start *start, int64_t number,
                     double time_us, double age_us) {
    const size_t slot = run->count++;
    const ps_effect_def *effect = run->plan->effect;
    if (run->parent) {
        const ps_generation *children = family->generations + family->youngest;
        run->ids[slot] =
            (int64_t)ps_id_before_children(run->parent->ids[start->slot], children, start) + number;
        run->random_ids[slot] =
            (int64_t)ps_id_before_children(run->parent->random_ids[start->slot], children, start) +
            number;
        run->parent_slots[slot] = start->slot;
        run->work->left_us[slot] = start->rides_along ? time_us : start->age_us;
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
