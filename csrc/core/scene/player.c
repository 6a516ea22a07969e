/* A scene's frames as sprites and draws. Within a layer, instances and ids rise. So the layers,
   taken in order of file and emitter_id, are the particles in order of identity, and no order has
   to find or check that. */
#include "../base/tasks.h"
#include "../order/depth.h"
#include "../order/ranked.h"
#include "scene.h"

_Static_assert((uint64_t)PS_MAX_LAYERS *(PS_MAX_INSTANCE_ID + 1) <= UINT64_C(1) << 32,
               "a roster's emitter holds a layer and an instance");

typedef struct {
    ps_effect_frame frame;
    size_t first_row;
} counted_layer;

/* How long after an instance's start a file's layers have births, and how long those can matter. */
typedef struct {
    int64_t last_birth_us, reach_us;
} file_span;

typedef struct {
    file_span span;
    /* For the present frame. */
    size_t first_instance, instance_count; /* of those that can have particles */
    int64_t last_id;
    bool plays_once;
} played_file;

typedef struct {
    ps_steady_history histories[2]; /* first, so that no edit of the scene moves them */
    counted_layer *layers;
    uint32_t *by_emitter; /* the layers in order of file, and then of emitter_id */
    played_file *files;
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
    memory.files = PS_TAKE(arena, played_file, ps_file_count(scene));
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

/* ---- When an instance ends ---- */

static file_span span_of(const ps_effect_def *effect) {
    return (file_span){ps_effect_last_birth_us(effect), ps_effect_reach_us(effect)};
}

/* For a span of 0 or more, where INT64_MAX stands for no end. */
PS_INLINE int64_t later_by(int64_t time_us, int64_t span_us) {
    return span_us == INT64_MAX ? INT64_MAX : PS_MIN(time_us, INT64_MAX - span_us) + span_us;
}

PS_INLINE int64_t end_of(const ps_instance *instance, file_span span) {
    return later_by(PS_MIN(later_by(instance->start_us, span.last_birth_us), instance->stop_us),
                    span.reach_us);
}

int64_t ps_instance_end_us(const ps_scene *scene, const ps_instance *instance) {
    int64_t end_us = instance->start_us;
    for (size_t i = 0; i < scene->layer_count; i++)
        if (scene->layers[i].scene == instance->scene)
            end_us = PS_MAX(end_us, end_of(instance, span_of(scene->layers[i].effect)));
    return end_us;
}

/* ---- Starting ---- */

static void rank_layers(const ps_scene *scene, player_memory memory) {
    ps_arena arena = ps_arena_on(memory.scratch);
    uint64_t *keys = PS_TAKE(&arena, uint64_t, scene->layer_count);
    for (size_t i = 0; i < scene->layer_count; i++)
        keys[i] = (uint64_t)scene->layers[i].scene << 32 | scene->layers[i].effect->emitter_id;
    ps_argsort(&(ps_context){0}, (ps_column){keys, sizeof *keys, PS_U64}, scene->layer_count, false,
               memory.by_emitter, PS_TAKE(&arena, char, 0));
}

const char *ps_recheck_player(ps_player *player) {
    const ps_scene *scene = player->scene;
    player->is_checked = player->is_begun = player->is_finished = false;
    const char *fault = ps_scene_fault(scene);
    if (fault)
        return fault;
    const size_t size = ps_player_size(scene, player->room);
    if (!player->memory || size == SIZE_MAX || player->memory_size < size)
        return "the memory is smaller than ps_player_size gives";
    if (player->kind != scene->order.kind)
        player->history = (ps_steady_history){.ranks = NULL};
    player->kind = scene->order.kind;
    const player_memory memory = memory_of(player);
    rank_layers(scene, memory);
    memset(memory.files, 0, ps_file_count(scene) * sizeof *memory.files);
    for (size_t i = 0; i < scene->layer_count; i++) {
        const file_span own = span_of(scene->layers[i].effect);
        file_span *span = &memory.files[scene->layers[i].scene].span;
        *span = (file_span){PS_MAX(span->last_birth_us, own.last_birth_us),
                            PS_MAX(span->reach_us, own.reach_us)};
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

static void copy_roster(ps_roster from, ps_roster to) {
    memcpy(to.numbers, from.numbers, to.count * sizeof *to.numbers);
    if (to.emitters)
        memcpy(to.emitters, from.emitters, to.count * sizeof *to.emitters);
}

ps_status ps_set_player_history(ps_player *player, const ps_steady_history *history) {
    const size_t count = history->roster.count;
    if (count && (!player->is_checked || !traits_of(player->scene)->has_history ||
                  count > player->room.sprites))
        return PS_NO_ROOM;
    player->is_finished = false; /* another view reads the frame's identities from the history */
    if (!count) {
        player->history = (ps_steady_history){.ranks = NULL};
        return PS_OK;
    }
    const ps_steady_history own =
        spare_history(player, memory_of(player), count, history->roster.emitters);
    copy_roster(history->roster, own.roster);
    memcpy(own.ranks, history->ranks, count * sizeof *own.ranks);
    player->history = own;
    return PS_OK;
}

/* ---- The first half of a frame ---- */

PS_INLINE bool can_have_particles(const ps_instance *instance, const played_file *file,
                                  int64_t time_us) {
    return instance->start_us <= time_us && time_us <= end_of(instance, file->span);
}

static const char *listed_instance_fault(const ps_scene *scene, const played_file *files,
                                         const ps_instance *instance) {
    if (instance->scene >= ps_file_count(scene))
        return "an instance plays a scene that the player does not have";
    return instance->id <= files[instance->scene].last_id ? PS_IDS_MUST_RISE
                                                          : ps_instance_fault(instance);
}

/* Checks the instances, and counts each file's living ones. Returns false after setting a fault. */
static bool count_living(ps_player *player, const ps_instance *instances, size_t count,
                         played_file *files) {
    for (size_t i = 0; i < count; i++) {
        player->faulty_instance = i;
        player->fault = instances ? listed_instance_fault(player->scene, files, instances + i)
                                  : ps_instances_fault(NULL, count);
        if (player->fault)
            return false;
        played_file *file = files + instances[i].scene;
        const bool is_living = can_have_particles(instances + i, file, player->time_us);
        file->last_id = instances[i].id;
        file->instance_count += is_living;
        player->needed.instances += is_living;
    }
    return true;
}

/* Copies the instances that count_living has counted, one file after another. */
static void keep_living(const ps_player *player, const ps_instance *instances, size_t count,
                        player_memory memory) {
    for (size_t i = 0, first = 0; i < ps_file_count(player->scene); i++) {
        memory.files[i].first_instance = first;
        first += memory.files[i].instance_count;
        memory.files[i].instance_count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        played_file *file = memory.files + instances[i].scene;
        if (can_have_particles(instances + i, file, player->time_us))
            memory.instances[file->first_instance + file->instance_count++] = instances[i];
    }
}

static ps_effect_query query_of(const ps_player *player, player_memory memory, size_t index) {
    const ps_layer *layer = player->scene->layers + index;
    const played_file *file = memory.files + layer->scene;
    const uint32_t most_births = player->most_births;
    return (ps_effect_query){.effect = layer->effect,
                             .time_us = player->time_us,
                             .most = most_births ? PS_MIN(layer->most, most_births) : layer->most,
                             .instances =
                                 file->plays_once ? NULL : memory.instances + file->first_instance,
                             .instance_count = file->instance_count,
                             .most_ancestors = most_births};
}

ps_status ps_begin_frame(const ps_context *context, ps_player *player, int64_t time_us,
                         const ps_instance *instances, size_t instance_count,
                         size_t *sprite_count) {
    const ps_scene *scene = player->scene;
    player->is_begun = player->is_finished = false;
    player->fault = NULL;
    if (!player->is_checked)
        return PS_BAD_VALUE;
    const bool plays_own = instance_count == PS_OWN_INSTANCES;
    if (plays_own) {
        instances = scene->instances;
        instance_count = instances ? scene->instance_count : 0;
    }
    const player_memory memory = memory_of(player);
    player->time_us = time_us;
    player->has_instances = !plays_own || instances;
    player->needed = (ps_player_room){.threads = context->threads};
    for (size_t i = 0; i < ps_file_count(scene); i++) {
        const bool plays_once =
            plays_own && (!instances || (scene->file_count && scene->files[i].plays_once));
        memory.files[i] =
            (played_file){memory.files[i].span, .last_id = -1, .plays_once = plays_once};
    }
    if (!count_living(player, instances, instance_count, memory.files))
        return PS_BAD_VALUE;
    if (player->needed.instances > player->room.instances ||
        context->threads > PS_MAX(player->room.threads, 1))
        return PS_NO_ROOM;
    keep_living(player, instances, instance_count, memory);

    size_t count = 0;
    for (size_t i = 0; i < scene->layer_count; i++) {
        const ps_effect_query query = query_of(player, memory, i);
        counted_layer *layer = memory.layers + i;
        layer->first_row = count;
        layer->frame.count = 0;
        if (query.instances && !query.instance_count)
            continue;
        const ps_status status = ps_count_particles(context, &query, &layer->frame, memory.scratch);
        if (status != PS_OK)
            return status;
        if (layer->frame.count > INT32_MAX - count)
            return PS_TOO_MANY;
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

/* Puts ranked particles in order, and makes `next` the player's history if that succeeds. */
static ps_status order_ranked(const ps_context *context, ps_player *player, const ps_camera *camera,
                              ps_ranked ranked, ps_steady_history next, ps_draw *draws,
                              size_t *draw_count) {
    const player_memory memory = memory_of(player);
    if (traits_of(player->scene)->needs_depth &&
        ps_for_rows(context, ranked.count, PS_PICK(context->simd, find_non_finite), memory.depths))
        return PS_NON_FINITE_DEPTH;
    const ps_draw_request request = {
        &player->scene->order, camera, ranked, &player->history, &next, draws, draw_count};
    const ps_status status = ps_draw_ranked(context, &request, memory.scratch);
    if (status == PS_OK)
        player->history = next;
    return status;
}

ps_status ps_finish_frame(const ps_context *context, ps_player *player, const ps_camera *camera,
                          ps_sprite *sprites, ps_draw *draws, size_t *draw_count) {
    PS_ASSERT(player->is_begun && context->threads == player->needed.threads);
    const player_memory memory = memory_of(player);
    const size_t count = player->sprite_count;
    ps_steady_history next = {.ranks = NULL};
    if (traits_of(player->scene)->has_history)
        next = spare_history(player, memory, count,
                             player->has_instances || player->scene->layer_count > 1);

    ps_ranked ranked = {memory.depths, NULL, count};
    ps_status status = write_layers(context, player, memory, camera, sprites, next.roster, &ranked);
    if (status == PS_OK)
        status = order_ranked(context, player, camera, ranked, next, draws, draw_count);
    player->is_permuted = ranked.rows;
    player->is_finished = status == PS_OK;
    return status;
}

/* ---- Another view of a frame ---- */

typedef struct {
    const ps_sprite *sprites;
    const uint32_t *rows;
    ps_camera camera;
    bool is_radial;
    float *depths;
} sprite_depth_job;

static unsigned find_sprite_depths(void *argument, ps_span span) {
    const sprite_depth_job job = *(const sprite_depth_job *)argument;
    for (size_t rank = span.begin; rank < span.end; rank++) {
        const float *at = job.sprites[job.rows ? job.rows[rank] : rank].position;
        job.depths[rank] = ps_depth_of(&job.camera, job.is_radial, at[0], at[1], at[2]);
    }
    return 0;
}

ps_status ps_order_frame(const ps_context *context, const ps_player *player, ps_player *view,
                         const ps_camera *camera, const ps_sprite *sprites, ps_draw *draws,
                         size_t *draw_count) {
    PS_ASSERT(view != player && view->scene->layers == player->scene->layers &&
              view->kind == player->kind);
    if (!player->is_finished || !view->is_checked)
        return PS_BAD_VALUE;
    const size_t count = player->sprite_count;
    view->needed = (ps_player_room){count, 0, context->threads};
    if (count > view->room.sprites)
        return PS_NO_ROOM;
    view->is_finished = false; /* its history will no longer be that of its own last frame */
    const player_memory memory = memory_of(view);
    const ps_ranked ranked = {memory.depths, player->is_permuted ? memory_of(player).rows : NULL,
                              count};
    sprite_depth_job job = {sprites, ranked.rows, *camera, view->scene->order.is_radial,
                            memory.depths};
    ps_for_rows(context, count, find_sprite_depths, &job);

    ps_steady_history next = {.ranks = NULL};
    if (traits_of(view->scene)->has_history) {
        const ps_roster roster = player->history.roster;
        next = spare_history(view, memory, count, roster.emitters);
        copy_roster(roster, next.roster);
    }
    return order_ranked(context, view, camera, ranked, next, draws, draw_count);
}
