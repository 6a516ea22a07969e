/* What breaks a ribbon: a pause in its schedule or its density, and a teleport of its emitter. */
#include "../emit/schedule.h"
#include "walk.h"

/* A curve whose keys, less `origin_us`, are times on the schedule. */
typedef struct {
    ps_curve curve;
    double origin_us;
} timed_curve;

/* A key holds from its own time on, so a strand must end a little before the key. */
static double just_before(timed_curve timed, size_t key) {
    const double time_us = timed.curve.keys[key];
    return time_us - timed.origin_us - PS_MAX(0x1p-10, fabs(time_us) * 0x1p-50);
}

static size_t first_key_after(timed_curve timed, double time_us) {
    const size_t key = ps_curve_find_from(timed.curve, timed.origin_us, time_us).from;
    return key + (timed.curve.keys[key] - timed.origin_us <= time_us);
}

static bool is_key_by(timed_curve timed, size_t key, double time_us) {
    return key < timed.curve.count && timed.curve.keys[key] - timed.origin_us <= time_us;
}

static double until_teleport(const ps_trajectory *trajectory, double origin_us, double from_us,
                             double limit_us) {
    if (!trajectory->path.count || !trajectory->jumps)
        return limit_us;
    const timed_curve path = {trajectory->path, origin_us};
    for (size_t key = first_key_after(path, from_us); is_key_by(path, key, limit_us); key++)
        if (key && trajectory->jumps[key])
            return just_before(path, key);
    return limit_us;
}

static double until_no_density(const ps_instance *instance, double from_us, double limit_us) {
    const timed_curve steps = {instance->density_steps, (double)instance->start_us};
    if (!steps.curve.count)
        return limit_us;
    size_t key = first_key_after(steps, from_us);
    if (key && steps.curve.values[key - 1] == 0)
        return from_us;
    for (; is_key_by(steps, key, limit_us); key++)
        if (steps.curve.values[key] == 0)
            return just_before(steps, key);
    return limit_us;
}

double ps_unbroken_until(const ps_run *run, double began_us, double from_us, double limit_us) {
    const ps_effect_def *effect = run->plan->effect;
    limit_us = ps_schedule_pause_us(effect->schedule, from_us, limit_us);
    if (!run->parent && run->instance)
        limit_us = until_no_density(run->instance, from_us, limit_us);

    /* A teleport of local space takes a whole ribbon along. But it takes a parent away from the
       children, who stay in the world. */
    const ps_stage *carrier = (run->parent ? run->parent : run)->plan->stages[PS_INDEX_OF_carrier],
                   *origin = run->plan->stages[PS_INDEX_OF_origin];
    if (run->parent ? carrier && effect->trigger == PS_ALONG_LIFE : !carrier) {
        if (carrier || origin)
            limit_us = until_teleport(carrier ? &carrier->carrier : &origin->origin.trajectory,
                                      began_us, from_us, limit_us);
        if (run->instance)
            limit_us =
                until_teleport(&run->instance->path, began_us + (double)run->instance->start_us,
                               from_us, limit_us);
    }
    return PS_MAX(limit_us, from_us);
}
