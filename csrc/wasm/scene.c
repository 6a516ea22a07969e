/* A scene and its player, in memory that grows as its frames need. */
#include <math.h>

#include "binding.h"

enum { MOST_BIRTHS = 1 << 25 }; /* the sprites of many more would not fit 32-bit addresses */

buffer sprites, sprite_ids, sprite_emitters, draws;
static buffer scene_memory, player_memory, gpu_memory, request;
static ps_gpu_data gpu_data;
static ps_scene scene;
static ps_player player;

bool resize(buffer *target, size_t count, size_t item_size) {
    target->size = 0;
    if (count > SIZE_MAX / 2 / item_size)
        return false;
    const size_t size = count * item_size;
    if (size > target->capacity || !target->data) {
        free(target->data);
        target->capacity = size + size / 4 + 8; /* or a growing effect would ask every frame */
        target->data = malloc(target->capacity);
    }
    target->size = target->data ? size : 0;
    return target->data;
}

static void bring_to_length_1(double *vector, int count) {
    double squares = 0;
    for (int i = 0; i < count; i++)
        squares += vector[i] * vector[i];
    for (int i = 0; i < count; i++)
        vector[i] /= sqrt(squares);
}

ps_camera camera_of(const double eye_and_forward[6]) {
    ps_camera camera;
    memcpy(&camera, eye_and_forward, sizeof camera);
    bring_to_length_1(camera.forward, 3);
    return camera;
}

void *EXPORT(take_memory)(size_t size) { return malloc(size + 1); }
void EXPORT(return_memory)(void *memory) { free(memory); }
const buffer *EXPORT(last_sprites)(void) { return &sprites; }
const buffer *EXPORT(last_draws)(void) { return &draws; }
const ps_gpu_data *EXPORT(last_gpu_data)(void) { return &gpu_data; }
bool EXPORT(is_srgb)(void) { return scene.is_srgb; }

/* Room for the arguments of a frame, which is used again for the next one. */
void *EXPORT(request_memory)(size_t size) {
    return resize(&request, size, 1) ? request.data : NULL;
}

bool EXPORT(has_soft_look)(void) {
    for (size_t i = 0; i < scene.look_count; i++)
        if (scene.looks[i].soft > 0)
            return true;
    return false;
}

/* Moves the player, with its history, to memory with this much room. */
static const char *make_room(ps_player_room room) {
    buffer memory = {0};
    ps_player larger;
    if (!resize(&memory, ps_player_size(&scene, room), 1))
        return NO_MEMORY;
    const char *fault = ps_start_player(&larger, &scene, room, memory.data, memory.size);
    ps_set_player_history(&larger, &player.history);
    free(player_memory.data);
    player_memory = memory;
    player = larger;
    player.most_births = MOST_BIRTHS;
    return fault;
}

const char *EXPORT(load_scene)(const void *bytes, size_t size) {
    size_t memory_size;
    player = (ps_player){0};
    const char *fault = ps_measure_scene(bytes, size, &memory_size);
    if (!fault && !resize(&scene_memory, memory_size, 1))
        fault = "there is not enough memory for the scene";
    if (!fault)
        fault = ps_load_scene(bytes, size, scene_memory.data, memory_size, &scene);
    return fault ? fault : make_room((ps_player_room){0});
}

const char *EXPORT(make_gpu_data)(int most_side) {
    const size_t size = ps_gpu_data_size(&scene, most_side);
    if (size == SIZE_MAX)
        return "the scene has more cells than a texture of this device holds";
    if (!resize(&gpu_memory, size, 1))
        return "there is not enough memory for the scene's textures";
    gpu_data = ps_make_gpu_data(&scene, most_side, gpu_memory.data);
    return NULL;
}

static int compare_ids(const void *a, const void *b) {
    const uint32_t first = ((const ps_instance *)a)->id, second = ((const ps_instance *)b)->id;
    return (first > second) - (first < second);
}

/* As Python does: in order of id, and with each rotation at length 1 unless it is already. */
static const char *tidy_instances(ps_instance *instances, size_t count) {
    qsort(instances, count, sizeof *instances, compare_ids);
    for (size_t i = 0; i < count; i++) {
        double *q = instances[i].rotation;
        if (!(fabs(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3] - 1) < 1e-14))
            bring_to_length_1(q, 4);
        if (i && instances[i].id == instances[i - 1].id)
            return "two instances have the same id";
    }
    return ps_instances_fault(instances, count);
}

static size_t grown(size_t room, size_t needed) {
    return needed > room ? needed + needed / 4 : room;
}

/* `instances` is NULL for the scene's own. `with_identities` also fills the sprites' ids and
 * emitters. */
const char *EXPORT(play_frame)(int64_t time_us, const double eye_and_forward[6],
                               ps_instance *instances, size_t instance_count,
                               bool with_identities) {
    const ps_context context = {0};
    forget_cloud();
    const char *fault = instances ? tidy_instances(instances, instance_count) : NULL;
    size_t count = 0, draw_count = 0;
    ps_status status = PS_NO_ROOM;
    while (!fault && status == PS_NO_ROOM) {
        status = ps_begin_frame(&context, &player, time_us, instances,
                                instances ? instance_count : PS_OWN_INSTANCES, &count);
        if (status == PS_NO_ROOM)
            fault = make_room(
                (ps_player_room){grown(player.room.sprites, player.needed.sprites),
                                 grown(player.room.instances, player.needed.instances), 1});
    }
    if (fault || status != PS_OK)
        return fault ? fault : ps_status_text(status);

    const size_t draws_a_sprite = ps_order_traits_of(scene.order.kind)->draws_a_particle,
                 identified = with_identities ? count : 0;
    if (!resize(&sprites, count, sizeof(ps_sprite)) ||
        !resize(&draws, count, draws_a_sprite * sizeof(ps_draw)) ||
        !resize(&sprite_ids, identified, sizeof(uint64_t)) ||
        !resize(&sprite_emitters, identified, sizeof(uint32_t)))
        return NO_MEMORY;
    player.ids = with_identities ? sprite_ids.data : NULL;
    player.emitters = with_identities ? sprite_emitters.data : NULL;
    const ps_camera camera = camera_of(eye_and_forward);
    status = ps_finish_frame(&context, &player, &camera, sprites.data, draws.data, &draw_count);
    draws.size = draw_count * sizeof(ps_draw);
    return status == PS_OK ? NULL : ps_status_text(status);
}
