/* A scene's frames as sprites and draws. Within a layer, instances and ids rise. So the layers,
   taken in order of emitter_id, are the particles in order of identity, and no order has to find or
   check that. */
#include "../base/tasks.h"
#include "../order/ranked.h"
#include "scene.h"

_Static_assert((uint64_t)PS_MAX_LAYERS *(PS_MAX_INSTANCE_ID + 1) <= UINT64_C(1) << 32,
               "a roster's emitter holds a layer and an instance");

typedef struct {
    ps_effect_frame frame;
    size_t first_row;
} counted_layer;

typedef struct {
    ps_steady_history histories[2]; /* first, so that no edit of the scene moves them */
    counted_layer *layers;
    uint32_t *by_emitter; /* the layers in order of emitter_id */
    ps_instance *instances;
    float *depths;  /* by rank */
    uint32_t *rows; /* by rank */
    void *scratch;
} player_memory;

static const ps_order_traits *traits_of(const ps_scene *scene) {
    return ps_order_traits_of(scene->order.kind);
}

/* The most that any layer takes, or that ranking the layers does. */
static size_t layer_scratch(const ps_scene *scene, ps_player_room room) {
    size_t size = ps_argsort_scratch(scene->layer_count) + 8 * scene->layer_count;
    for (size_t i = 0; i < scene->layer_count; i++) {
        const size_t for_layer =
            ps_frame_scratch(scene->layers[i].effect, room.instances, room.threads);
        size = PS_MAX(size, for_layer);
    }
    return size;
}

/* All but the scratch has a size. That comes last, and has the rest. */
static player_memory lay_out_player(ps_arena *arena, const ps_scene *scene, ps_player_room room) {
    const size_t remembered = traits_of(scene)->has_history ? room.sprites : 0;
    player_memory memory;
    for (int i = 0; i < 2; i++) {
        memory.histories[i].roster.count = 0;
        memory.histories[i].roster.numbers = PS_TAKE(arena, uint64_t, remembered);
        memory.histories[i].roster.emitters = PS_TAKE(arena, uint32_t, remembered);
        memory.histories[i].ranks = PS_TAKE(arena, uint32_t, remembered);
    }
    memory.layers = PS_TAKE(arena, counted_layer, scene->layer_count);
    memory.by_emitter = PS_TAKE(arena, uint32_t, scene->layer_count);
    memory.instances = PS_TAKE(arena, ps_instance, room.instances);
    memory.depths = PS_TAKE(arena, float, room.sprites);
    memory.rows = PS_TAKE(arena, uint32_t, room.sprites);
    memory.scratch = PS_TAKE(arena, char, 0);
    return memory;
}

static player_memory memory_of(const ps_player *player) {
    ps_arena arena = ps_arena_on(player->memory);
    return lay_out_player(&arena, player->scene, player->room);
}

size_t ps_player_size(const ps_scene *scene, ps_player_room room) {
    const size_t for_layers = layer_scratch(scene, room),
                 for_order = ps_draw_ranked_scratch(scene->order.kind, room.sprites, room.sprites);
    ps_arena arena = {0};
    lay_out_player(&arena, scene, room);
    PS_TAKE(&arena, char, PS_MAX(for_layers, for_order));
    return arena.used;
}

/* ---- Starting ---- */

static void rank_layers(const ps_scene *scene, player_memory memory) {
    ps_arena arena = ps_arena_on(memory.scratch);
    uint32_t *emitter_ids = PS_TAKE(&arena, uint32_t, scene->layer_count);
    for (size_t i = 0; i < scene->layer_count; i++)
        emitter_ids[i] = scene->layers[i].effect->emitter_id;
    ps_argsort(&(ps_context){0}, (ps_column){emitter_ids, sizeof *emitter_ids, PS_U32},
               scene->layer_count, false, memory.by_emitter, PS_TAKE(&arena, char, 0));
}

const char *ps_recheck_player(ps_player *player) {
    const ps_scene *scene = player->scene;
    player->is_checked = player->is_begun = false;
    const char *fault = ps_scene_fault(scene);
    if (fault)
        return fault;
    const size_t size = ps_player_size(scene, player->room);
    if (!player->memory || size == SIZE_MAX || player->memory_size < size)
        return "the memory is smaller than ps_player_size gives";
    if (player->kind != scene->order.kind)
        player->history = (ps_steady_history){.ranks = NULL};
    player->kind = scene->order.kind;
    rank_layers(scene, memory_of(player));
    player->reach_us = player->last_birth_us = 0;
    for (size_t i = 0; i < scene->layer_count; i++) {
        const int64_t reach_us = ps_effect_reach_us(scene->layers[i].effect),
                      last_birth_us = ps_effect_last_birth_us(scene->layers[i].effect);
        player->reach_us = PS_MAX(player->reach_us, reach_us);
        player->last_birth_us = PS_MAX(player->last_birth_us, last_birth_us);
    }
    player->is_checked = true;
    return NULL;
}

const char *ps_start_player(ps_player *player, const ps_scene *scene, ps_player_room room,
                            void *memory, size_t memory_size) {
    *player =
        (ps_player){.scene = scene, .room = room, .memory = memory, .memory_size = memory_size};
    return ps_recheck_player(player);
}

/* The buffers that the history is not in. One layer with no instances needs no emitters. */
static ps_steady_history spare_history(const ps_player *player, player_memory memory, size_t count,
                                       bool has_emitters) {
    ps_steady_history spare = memory.histories[player->history.ranks == memory.histories[0].ranks];
    spare.roster.count = count;
    spare.roster.emitters = has_emitters ? spare.roster.emitters : NULL;
    return spare;
}

ps_status ps_set_player_history(ps_player *player, const ps_steady_history *history) {
    const size_t count = history->roster.count;
    if (!count) {
        player->history = (ps_steady_history){.ranks = NULL};
        return PS_OK;
    }
    if (!player->is_checked || !traits_of(player->scene)->has_history ||
        count > player->room.sprites)
        return PS_NO_ROOM;
    const ps_steady_history own =
        spare_history(player, memory_of(player), count, history->roster.emitters);
    memcpy(own.roster.numbers, history->roster.numbers, count * sizeof *own.roster.numbers);
    memcpy(own.ranks, history->ranks, count * sizeof *own.ranks);
    if (own.roster.emitters)
        memcpy(own.roster.emitters, history->roster.emitters, count * sizeof *own.roster.emitters);
    player->history = own;
    return PS_OK;
}

/* ---- The first half of a frame ---- */

/* For a span of 0 or more, where INT64_MAX stands for no end. */
PS_INLINE int64_t later_by(int64_t time_us, int64_t span_us) {
    return span_us == INT64_MAX ? INT64_MAX : PS_MIN(time_us, INT64_MAX - span_us) + span_us;
}

/* Copies those that can have particles now, as far as there is room. Returns how many there are. */
static size_t keep_living(const ps_player *player, const ps_instance *instances, size_t count,
                          ps_instance *living) {
    const int64_t time_us = player->time_us;
    size_t kept = 0;
    for (const ps_instance *instance = instances; instance < instances + count; instance++) {
        const int64_t last_birth_us = later_by(instance->start_us, player->last_birth_us);
        if (time_us < instance->start_us ||
            time_us > later_by(PS_MIN(last_birth_us, instance->stop_us), player->reach_us))
            continue;
        if (kept < player->room.instances)
            living[kept] = *instance;
        kept++;
    }
    return kept;
}

static ps_effect_query query_of(const ps_player *player, player_memory memory, size_t index) {
    const ps_layer *layer = player->scene->layers + index;
    const uint32_t most_births = player->most_births;
    return (ps_effect_query){.effect = layer->effect,
                             .time_us = player->time_us,
                             .most = most_births ? PS_MIN(layer->most, most_births) : layer->most,
                             .instances = player->has_instances ? memory.instances : NULL,
                             .instance_count = player->instance_count,
                             .most_ancestors = most_births};
}

ps_status ps_begin_frame(const ps_context *context, ps_player *player, int64_t time_us,
                         const ps_instance *instances, size_t instance_count,
                         size_t *sprite_count) {
    const ps_scene *scene = player->scene;
    player->is_begun = false;
    if (!player->is_checked || (instances && ps_instances_fault(instances, instance_count)))
        return PS_BAD_VALUE;
    if (!instances) {
        instances = scene->instances;
        instance_count = scene->instance_count;
    }
    const player_memory memory = memory_of(player);
    player->time_us = time_us;
    player->has_instances = instances;
    player->instance_count =
        instances ? keep_living(player, instances, instance_count, memory.instances) : 0;
    player->needed = (ps_player_room){0, player->instance_count, context->threads};
    if (player->instance_count > player->room.instances ||
        context->threads > PS_MAX(player->room.threads, 1))
        return PS_NO_ROOM;

    size_t count = 0;
    for (size_t i = 0; i < scene->layer_count; i++) {
        const ps_effect_query query = query_of(player, memory, i);
        counted_layer *layer = memory.layers + i;
        const ps_status status = ps_count_particles(context, &query, &layer->frame, memory.scratch);
        if (status != PS_OK)
            return status;
        if (layer->frame.count > INT32_MAX - count)
            return PS_TOO_MANY;
        layer->first_row = count;
        count += layer->frame.count;
    }
    player->needed.sprites = count;
    if (count > player->room.sprites)
        return PS_NO_ROOM;
    *sprite_count = player->sprite_count = count;
    player->is_begun = true;
    return PS_OK;
}

/* ---- The second half ---- */

/* Writes the sprites, and by rank the depths and the roster. Sets the rows of `ranked`. */
static ps_status write_layers(const ps_context *context, const ps_player *player,
                              player_memory memory, const ps_camera *camera, ps_sprite *sprites,
                              ps_roster roster, ps_ranked *ranked) {
    const ps_scene *scene = player->scene;
    for (size_t i = 0; i < scene->layer_count; i++)
        if (memory.by_emitter[i] != i)
            ranked->rows = memory.rows;
    for (size_t i = 0, rank = 0; i < scene->layer_count; i++) {
        const size_t index = memory.by_emitter[i];
        const counted_layer *layer = memory.layers + index;
        const size_t count = layer->frame.count, first_row = layer->first_row;
        if (!count)
            continue;
        const uint32_t look = scene->layers[index].look;
        const ps_sprite_target target = {
            .look = scene->looks + look,
            .look_index = (uint16_t)look,
            .sprites = sprites + first_row,
            .camera = camera,
            .is_radial = scene->order.is_radial,
            .depths = traits_of(scene)->needs_depth ? memory.depths + rank : NULL,
            .identities = {{roster.numbers ? roster.numbers + rank : NULL,
                            roster.emitters ? roster.emitters + rank : NULL},
                           {player->ids ? player->ids + first_row : NULL,
                            player->emitters ? player->emitters + first_row : NULL}},
            .emitter = (uint32_t)i * (PS_MAX_INSTANCE_ID + 1)};
        const ps_effect_query query = query_of(player, memory, index);
        const ps_status status = ps_write_frame(
            context, &query, &layer->frame, (ps_writer){ps_store_layer, &target}, memory.scratch);
        if (status != PS_OK)
            return status;
        for (size_t k = 0; ranked->rows && k < count; k++)
            memory.rows[rank + k] = (uint32_t)(first_row + k);
        rank += count;
    }
    return PS_OK;
}

PS_INLINE unsigned find_non_finite(void *depths, ps_span span) {
    unsigned non_finite = 0;
    for (size_t rank = span.begin; rank < span.end; rank++)
        non_finite |= !ps_float_is_finite(((const float *)depths)[rank]);
    return non_finite;
}
PS_SPAN_TWINS(find_non_finite)

ps_status ps_finish_frame(const ps_context *context, ps_player *player, const ps_camera *camera,
                          ps_sprite *sprites, ps_draw *draws, size_t *draw_count) {
    PS_ASSERT(player->is_begun && context->threads == player->needed.threads);
    const ps_order_traits *traits = traits_of(player->scene);
    const player_memory memory = memory_of(player);
    const size_t count = player->sprite_count;
    ps_steady_history next = {.ranks = NULL};
    if (traits->has_history)
        next = spare_history(player, memory, count,
                             player->has_instances || player->scene->layer_count > 1);

    ps_ranked ranked = {memory.depths, NULL, count};
    ps_status status = write_layers(context, player, memory, camera, sprites, next.roster, &ranked);
    if (status != PS_OK)
        return status;
    if (traits->needs_depth &&
        ps_for_rows(context, count, PS_PICK(context->simd, find_non_finite), memory.depths))
        return PS_NON_FINITE_DEPTH;

    const ps_draw_request request = {
        &player->scene->order, camera, ranked, &player->history, &next, draws, draw_count};
    status = ps_draw_ranked(context, &request, memory.scratch);
    if (status == PS_OK)
        player->history = next;
    return status;
}
