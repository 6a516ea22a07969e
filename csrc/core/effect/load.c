/* From a packed definition to a scene of the header's own structs. reader.h says how numbers and
   lists are packed. The whole is:

       "partsort", the PS_VERSION that packed it, and a list of effects

   and each effect is:

       its parent's place in that list, from 1, or 0; whether it is born at that one's death
       its seed, emitter_id, least and most lifetime, and repeat_us
       its schedule: whether it ramps, loop_us, a list of keys, and a list of bursts
       a list of stages, each a name in 16 bytes and then what that kind reads

   The same reading measures the memory, and fills it. */
#include "family.h"

enum { STAGE_NAME_SIZE = 16, LEAST_EFFECT_SIZE = 12 * 8 };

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
    char name[STAGE_NAME_SIZE + 1] = {0};
    ps_read_bytes(reader, name, STAGE_NAME_SIZE);
    for (int index = 0; index < PS_CLASS_COUNT; index++) {
        const ps_stage_class *stage_class = ps_class_at(index);
        if (!strcmp(name, stage_class->name)) {
            ps_stage stage = stage_class->defaults;
            stage_class->read(reader, &stage);
            return stage;
        }
    }
    ps_refuse(reader, "the definition has a stage of an unknown kind");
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
    effect.trigger = ps_read_flag(reader) ? PS_AT_DEATH : PS_ALONG_LIFE;
    effect.seed = (uint64_t)ps_read_integer(reader);
    const uint64_t emitter_id = (uint64_t)ps_read_integer(reader);
    if (emitter_id > UINT32_MAX)
        ps_refuse(reader, "an emitter_id must be below 2^32");
    effect.emitter_id = (uint32_t)emitter_id;
    effect.least_lifetime_us = ps_read_integer(reader);
    effect.most_lifetime_us = ps_read_integer(reader);
    effect.repeat_us = ps_read_integer(reader);
    effect.schedule = read_schedule(reader);

    effect.stage_count = ps_read_length(reader, STAGE_NAME_SIZE);
    ps_stage *stages = PS_TAKE(&reader->arena, ps_stage, effect.stage_count);
    for (size_t i = 0; i < effect.stage_count && !reader->fault; i++) {
        ps_stage stage = read_stage(reader);
        if (stages)
            stages[i] = stage;
    }
    effect.stages = stages;
    return effect;
}

static ps_scene read_scene(ps_reader *reader) {
    char mark[8];
    ps_read_bytes(reader, mark, sizeof mark);
    if (memcmp(mark, "partsort", sizeof mark))
        ps_refuse(reader, "this is not a definition that partsort packed");
    if (ps_read_integer(reader) != PS_VERSION)
        ps_refuse(reader, "the definition was packed by another release of partsort");
    ps_scene scene = {.effect_count = ps_read_length(reader, LEAST_EFFECT_SIZE)};
    scene.effects = PS_TAKE(&reader->arena, ps_effect_def, scene.effect_count);
    for (size_t index = 0; index < scene.effect_count && !reader->fault; index++) {
        ps_effect_def effect = read_effect(reader, scene.effects, index);
        if (!scene.effects || reader->fault)
            continue;
        scene.effects[index] = effect;
        const char *fault = ps_generation_fault(scene.effects + index);
        if (fault)
            ps_refuse(reader, fault);
    }
    if (reader->left)
        ps_refuse(reader, "the definition has bytes past its end");
    return scene;
}

const char *ps_measure_scene(const void *bytes, size_t size, size_t *memory_size) {
    ps_reader reader = {.next = bytes, .left = size};
    read_scene(&reader);
    if (reader.arena.used == SIZE_MAX)
        ps_refuse(&reader, "the scene needs more memory than can be addressed");
    *memory_size = reader.fault ? 0 : reader.arena.used;
    return reader.fault;
}

const char *ps_load_scene(const void *bytes, size_t size, void *memory, size_t memory_size,
                          ps_scene *scene) {
    size_t needed;
    const char *fault = ps_measure_scene(bytes, size, &needed);
    if (fault)
        return fault;
    if (memory_size < needed || (needed && !memory))
        return "the memory is smaller than ps_measure_scene gives";
    ps_reader reader = {.next = bytes, .left = size, .arena = ps_arena_on(memory)};
    ps_scene loaded = read_scene(&reader);
    if (!reader.fault)
        *scene = loaded;
    return reader.fault;
}
