/* A clock on a schedule. A step is the difference of two counts, so no cut of time can show. */
#include "schedule.h"

static ps_schedule schedule_in_force(const ps_emitter *emitter) {
    return emitter->rate_set ? (ps_schedule){.pieces = &emitter->held, .piece_count = 1}
                             : emitter->schedule;
}

ps_status ps_emitter_due(const ps_emitter *emitter, int64_t end_us, int64_t *due) {
    if (end_us < emitter->clock_us)
        return PS_BACKWARDS;
    ps_schedule schedule = schedule_in_force(emitter);
    int64_t count = ps_schedule_count(&schedule, end_us);
    if (count < 0 || count > INT64_MAX - PS_MAX(emitter->id_base, 0) - emitter->waiting)
        return PS_OVERFLOW;
    *due = count - emitter->count + emitter->waiting;
    return PS_OK;
}

void ps_emitter_births(const ps_context *context, const ps_emitter *emitter, int64_t end_us,
                       size_t due, ps_birth *births) {
    ps_schedule schedule = schedule_in_force(emitter);
    size_t waiting = (size_t)PS_MIN((uint64_t)emitter->waiting, (uint64_t)due);
    int64_t last_id = emitter->id_base + emitter->count,
            shift = emitter->id_base + emitter->waiting;
    for (size_t i = 0; i < waiting; i++)
        births[i] =
            (ps_birth){++last_id, (double)emitter->clock_us, (double)(end_us - emitter->clock_us)};
    if (due > waiting)
        ps_schedule_births(context, &schedule, emitter->count, due - waiting, end_us,
                           births + waiting);
    for (size_t i = waiting; shift && i < due; i++)
        births[i].id += shift;
}

void ps_emitter_advance(ps_emitter *emitter, int64_t end_us, int64_t due) {
    PS_ASSERT(end_us >= emitter->clock_us && due >= 0);
    emitter->clock_us = end_us;
    emitter->count += due - emitter->waiting;
    emitter->id_base += emitter->waiting;
    emitter->waiting = 0;
}

ps_status ps_emitter_burst(ps_emitter *emitter, int64_t count) {
    PS_ASSERT(count >= 0);
    if (count > INT64_MAX - PS_MAX(emitter->id_base, 0) - emitter->count - emitter->waiting)
        return PS_OVERFLOW;
    emitter->waiting += count;
    return PS_OK;
}

/* All the past becomes one number, so the emitter never grows. A burst at time 0 that no step has
   collected yet is in that number, and is still due. */
void ps_emitter_set_rate(ps_emitter *emitter, int64_t rate) {
    PS_ASSERT(rate >= 0 && rate <= PS_MAX_RATE);
    ps_schedule schedule = schedule_in_force(emitter);
    int64_t now = emitter->clock_us;
    ps_piece held = {.start_us = now,
                     .key_us = now,
                     .rate = rate,
                     .end_rate = rate,
                     .base = ps_schedule_units(&schedule, now)};
    held.reach = ps_piece_units(&held, INT64_MAX);
    emitter->held = held;
    emitter->rate_set = true;
}
