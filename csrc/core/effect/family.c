/* The ages at which each generation can have living descendants. Only those are visited, so a frame
   costs what could be alive in it, however old the clock is. */
#include "family.h"

#include "../emit/schedule.h"

/* The most children from one start of the schedule, or -1 if that is past INT64_MAX. */
static int64_t children_per_start(const ps_effect_def *effect) {
    if (effect->trigger != PS_ALONG_LIFE)
        return ps_schedule_count(effect->schedule, ps_schedule_end_us(effect->schedule));
    return ps_schedule_count_before(effect->schedule, effect->parent->most_lifetime_us);
}

/* The most times that one parent can start the schedule. */
static int starts_per_parent(const ps_effect_def *effect) {
    if (effect->trigger != PS_AT_BOUNCE)
        return 1;
    const ps_stage *stage = ps_find_stage(effect->parent, PS_STAGE_BOUNCE);
    return stage ? stage->bounce.most : 0;
}

static bool count_children(const ps_effect_def *effect, ps_generation *generation) {
    const int starts = effect->parent ? starts_per_parent(effect) : 0;
    const int64_t each = starts ? children_per_start(effect) : 0;
    const bool fits = !starts || (each >= 0 && each <= INT64_MAX / starts);
    generation->starts_per_parent = starts;
    generation->children_per_start = each;
    generation->children_per_parent = fits ? each * starts : INT64_MAX;
    return fits;
}

/* The greatest age that a parent can have as it gives birth. */
static int64_t latest_parenthood_us(const ps_effect_def *child) {
    int64_t end_us = ps_schedule_end_us(child->schedule),
            lifetime_us = child->parent->most_lifetime_us;
    return child->trigger != PS_ALONG_LIFE ? ps_capped_sum(lifetime_us, end_us)
                                           : PS_MIN(lifetime_us, end_us);
}

/* And the least. */
static int64_t earliest_parenthood_us(const ps_effect_def *child, const ps_plan *parent) {
    bool waits_a_lifetime = child->trigger == PS_AT_DEATH && !parent->ends_lives_early;
    return ps_capped_sum(waits_a_lifetime ? parent->effect->least_lifetime_us : 0,
                         ps_schedule_start_us(child->schedule));
}

int64_t ps_effect_reach_us(const ps_effect_def *effect) {
    int64_t reach_us = effect->most_lifetime_us;
    for (; effect->parent; effect = effect->parent)
        reach_us = ps_capped_sum(reach_us, latest_parenthood_us(effect));
    return reach_us;
}

int64_t ps_effect_last_birth_us(const ps_effect_def *effect) {
    while (effect->parent)
        effect = effect->parent;
    return ps_schedule_end_us(effect->schedule);
}

bool ps_plan_family(const ps_effect_def *effect, ps_family *family) {
    family->youngest = 0;
    for (const ps_effect_def *elder = effect->parent; elder; elder = elder->parent)
        family->youngest++;
    PS_ASSERT(family->youngest < PS_MAX_GENERATIONS);

    bool fits = true;
    family->shares_runs = true;
    const ps_generation *child = NULL;
    for (int index = family->youngest; index >= 0; index--, effect = effect->parent) {
        PS_ASSERT(effect->least_lifetime_us > 0 &&
                  effect->least_lifetime_us <= effect->most_lifetime_us);
        ps_generation *generation = family->generations + index;
        ps_make_plan(effect, &generation->plan);
        family->shares_runs &= !generation->plan.stages[PS_INDEX_OF_ribbon] &&
                               !generation->plan.stages[PS_INDEX_OF_carrier];
        generation->last_birth_us = ps_schedule_end_us(effect->schedule);
        fits &= count_children(effect, generation);
        generation->least_age_us = 0;
        generation->most_age_us = effect->most_lifetime_us;
        if (child) {
            const ps_effect_def *younger = child->plan.effect;
            generation->least_age_us = ps_capped_sum(
                child->least_age_us, earliest_parenthood_us(younger, &generation->plan));
            generation->most_age_us =
                ps_capped_sum(child->most_age_us, latest_parenthood_us(younger));
        }
        child = generation;
    }

    const ps_effect_def *eldest = family->generations->plan.effect;
    family->births_a_repeat =
        eldest->repeat_us ? ps_schedule_births_in_period(eldest->schedule, eldest->repeat_us) : 0;
    return fits;
}

/* later - earlier, or -1 if that is below 0, and at most INT64_MAX. */
static int64_t time_since(int64_t earlier_us, int64_t later_us) {
    uint64_t difference = (uint64_t)later_us - (uint64_t)earlier_us;
    return later_us < earlier_us ? -1 : (int64_t)PS_MIN(difference, (uint64_t)INT64_MAX);
}

ps_window ps_window_at(const ps_family *family, const ps_instance *instance, int64_t time_us) {
    const ps_generation *eldest = family->generations;
    const ps_schedule *schedule = eldest->plan.effect->schedule;
    ps_window window = {.now_us = time_since(instance ? instance->start_us : 0, time_us)};
    if (window.now_us < 0)
        return window;
    int64_t stop_us = instance ? time_since(instance->start_us, instance->stop_us) : INT64_MAX;
    int64_t after_us = window.now_us - eldest->most_age_us,
            until_us = PS_MIN(window.now_us - eldest->least_age_us, stop_us);
    if (after_us >= until_us)
        return window;
    window.before = ps_schedule_count(schedule, after_us);
    window.last = ps_schedule_count(schedule, until_us);
    window.until_us = until_us;
    window.overflows = window.last < 0;
    /* A ribbon's ends outlive the birth before them. */
    window.before -= ps_is_ribbon(family, 0) && window.before > 0;
    return window;
}
