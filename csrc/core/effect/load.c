/* The effects of a .pscene, as the header's own structs. Each kind of stage reads its own fields.
 */
#include "runs.h"

enum { LEAST_EFFECT_SIZE = 12 * 8 };

static const ps_schedule *read_schedule(ps_reader *reader) {
    const bool ramps = ps_read_flag(reader);
    const int64_t loop_us = ps_read_integer(reader);
    const size_t key_count = ps_read_length(reader, sizeof(ps_event));
    const ps_event *keys = ps_read_items(reader, key_count, sizeof(ps_event));
    const size_t burst_count = ps_read_length(reader, sizeof(ps_event));
    const ps_event *bursts = ps_read_items(reader, burst_count, sizeof(ps_event));
    ps_schedule *schedule = PS_TAKE(&reader->arena, ps_schedule, 1);
    ps_piece *pieces = PS_TAKE(&reader->arena, ps_piece, key_count + burst_count + 1);
    if (schedule && !reader->fault &&
        ps_schedule_init(schedule, pieces, keys, key_count, ramps, bursts, burst_count, loop_us))
        ps_refuse(reader, ps_schedule_fault(keys, key_count, bursts, burst_count, loop_us));
    return schedule;
}

static ps_stage read_stage(ps_reader *reader) {
    const ps_name name = ps_read_name(reader);
    for (int index = 0; index < PS_CLASS_COUNT; index++) {
        const ps_stage_class *stage_class = ps_class_at(index);
        if (!strcmp(name.text, stage_class->name)) {
            ps_stage stage = stage_class->defaults;
            stage_class->read(reader, &stage);
            return stage;
        }
    }
    ps_refuse(reader, "the scene has a stage of an unknown kind");
    return ps_default_stage(PS_STAGE_SIZE);
}

/* Reads the effect at `index` of `effects`, which is NULL while the reader only measures. */
static ps_effect_def read_effect(ps_reader *reader, const ps_effect_def *effects, size_t index) {
    ps_effect_def effect = {0};
    const uint64_t parent = (uint64_t)ps_read_integer(reader);
    if (parent > index)
        ps_refuse(reader, "an effect's parent must come before it");
    else if (parent && effects)
        effect.parent = effects + (parent - 1);
    const uint64_t trigger = (uint64_t)ps_read_integer(reader);
    if (trigger > PS_AT_BOUNCE)
        ps_refuse(reader, "an effect's trigger is unknown");
    else
        effect.trigger = (ps_trigger)trigger;
    effect.seed = (uint64_t)ps_read_integer(reader);
    const uint64_t emitter_id = (uint64_t)ps_read_integer(reader);
    if (emitter_id > UINT32_MAX)
        ps_refuse(reader, "an emitter_id must be below 2^32");
    effect.emitter_id = (uint32_t)emitter_id;
    effect.least_lifetime_us = ps_read_integer(reader);
    effect.most_lifetime_us = ps_read_integer(reader);
    effect.repeat_us = ps_read_integer(reader);
    effect.schedule = read_schedule(reader);

    effect.stage_count = ps_read_length(reader, PS_NAME_SIZE);
    if (effect.stage_count > PS_CLASS_COUNT)
        ps_refuse(reader, "an effect has more stages than there are kinds");
    /* With room for every kind, so that ps_edit_stage can add any. */
    ps_stage *stages = PS_TAKE(&reader->arena, ps_stage, PS_CLASS_COUNT);
    for (size_t i = 0; i < effect.stage_count && !reader->fault; i++) {
        ps_stage stage = read_stage(reader);
        if (stages)
            stages[i] = stage;
    }
    effect.stages = stages;
    return effect;
}

size_t ps_read_effects(ps_reader *reader, ps_effect_def *effects) {
    const size_t count = ps_read_length(reader, LEAST_EFFECT_SIZE);
    for (size_t index = 0; index < count && !reader->fault; index++) {
        ps_effect_def effect = read_effect(reader, effects, index);
        if (!effects || reader->fault)
            continue;
        effects[index] = effect;
        ps_refuse_fault(reader, ps_generation_fault(effects + index));
    }
    return count;
}

ps_stage *ps_edit_stage(ps_effect_def *effect, ps_stage_kind kind) {
    if (ps_class_index(kind) < 0)
        return NULL;
    ps_stage *stages = (ps_stage *)effect->stages;
    size_t place = 0;
    while (place < effect->stage_count && stages[place].kind < kind)
        place++;
    if (place < effect->stage_count && stages[place].kind == kind)
        return stages + place;
    PS_ASSERT(effect->stage_count < PS_CLASS_COUNT);
    memmove(stages + place + 1, stages + place, (effect->stage_count++ - place) * sizeof *stages);
    stages[place] = ps_default_stage(kind);
    return stages + place;
}
