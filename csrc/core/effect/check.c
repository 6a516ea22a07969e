/* The defaults of effects and instances, and whether they are ones that the kernels can play. */
#include "../emit/schedule.h"
#include "family.h"

ps_effect_def ps_default_effect(const ps_schedule *schedule) {
    return (ps_effect_def){.schedule = schedule,
                           .least_lifetime_us = PS_US_PER_SECOND,
                           .most_lifetime_us = PS_US_PER_SECOND};
}

static const char *births_fault(const ps_effect_def *effect) {
    const ps_schedule *schedule = effect->schedule;
    if (!schedule || !schedule->pieces || !schedule->piece_count)
        return "an effect needs a schedule from ps_schedule_init";
    if (effect->least_lifetime_us < 1 || effect->most_lifetime_us < effect->least_lifetime_us)
        return "lifetimes must be positive, with the least first";
    if (effect->parent && (unsigned)effect->trigger > PS_AT_BOUNCE)
        return "trigger is unknown";
    if (effect->parent && effect->trigger != PS_ALONG_LIFE &&
        ps_schedule_end_us(schedule) == INT64_MAX)
        return "with a death or bounce trigger the schedule must end: give bursts, or a rate that "
               "falls to 0";
    if (effect->repeat_us && effect->parent)
        return "a child repeats with its parent, and cannot have a repeat_us of its own";
    if (effect->repeat_us < 0 ||
        (effect->repeat_us && !ps_schedule_births_in_period(schedule, effect->repeat_us)))
        return "repeat_us must hold a whole number of births, and of the schedule's loops";
    return NULL;
}

static const char *stages_fault(const ps_effect_def *effect) {
    if (effect->stage_count && !effect->stages)
        return "stages is NULL, though stage_count is not 0";
    for (size_t i = 0; i < effect->stage_count; i++) {
        if (ps_class_index(effect->stages[i].kind) < 0)
            return "a stage has an unknown kind";
        if (i && effect->stages[i].kind <= effect->stages[i - 1].kind)
            return "stages must be in rising order of kind, with no kind twice";
    }
    for (size_t i = 0; i < effect->stage_count; i++) {
        const ps_stage *stage = effect->stages + i;
        const char *fault = ps_class_at(ps_class_index(stage->kind))->fault(stage, effect);
        if (fault)
            return fault;
    }
    return NULL;
}

const char *ps_generation_fault(const ps_effect_def *effect) {
    int generations = 1;
    for (const ps_effect_def *elder = effect->parent; elder; elder = elder->parent)
        if (++generations > PS_MAX_GENERATIONS)
            return "with its parent and theirs, an effect has at most 8 generations";
    const char *fault = births_fault(effect);
    return fault ? fault : stages_fault(effect);
}

const char *ps_effect_def_fault(const ps_effect_def *effect) {
    const char *fault = NULL;
    for (; effect && !fault; effect = effect->parent)
        fault = ps_generation_fault(effect);
    return fault;
}

ps_instance ps_default_instance(uint32_t id) {
    return (ps_instance){.stop_us = INT64_MAX,
                         .rotation = {0, 0, 0, 1},
                         .scale = 1,
                         .seed = id,
                         .id = id,
                         .tint = {1, 1, 1, 1},
                         .density = 1,
                         .has_tint = true,
                         .has_density = true};
}

static const char *density_fault(const ps_instance *instance) {
    const ps_curve steps = instance->density_steps;
    if (steps.count && !ps_is_curve(steps, 1))
        return "the steps of an instance's density must be finite, at times that rise";
    bool is_sound = !instance->has_density || ps_is_share(instance->density);
    for (size_t i = 0; i < steps.count; i++)
        is_sound &= ps_is_share(steps.values[i]);
    return is_sound ? NULL : "an instance's density must be from 0 to 1";
}

const char *ps_instance_fault(const ps_instance *instance) {
    if (instance->id > PS_MAX_INSTANCE_ID)
        return "an instance's id must be below 2^21";
    if (!ps_all_finite(instance->position, 3) || !ps_is_size(instance->scale))
        return "an instance's position must be finite, and its scale finite and at least 0";
    if (!ps_is_rotation(instance->rotation))
        return "an instance's rotation must be a unit quaternion";
    for (int channel = 0; instance->has_tint && channel < 4; channel++)
        if (!ps_is_size(instance->tint[channel]))
            return "an instance's tint must be finite and at least 0";
    const char *fault = density_fault(instance);
    return fault || !instance->path.path.count ? fault : ps_trajectory_fault(&instance->path);
}

const char *ps_instances_fault(const ps_instance *instances, size_t count) {
    if (count && !instances)
        return "instances is NULL, though its count is not 0";
    const char *fault = NULL;
    for (size_t i = 0; i < count && !fault; i++) {
        const ps_instance *instance = instances + i;
        const bool falls =
            i && instance->scene == instance[-1].scene && instance->id <= instance[-1].id;
        fault = falls ? PS_IDS_MUST_RISE : ps_instance_fault(instance);
    }
    return fault;
}
