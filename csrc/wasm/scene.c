/* The loaded files and their players, in memory that grows as the frames need. */
#include <math.h>

#include "base/maths.h"
#include "binding.h"

enum { MOST_BIRTHS = 1 << 25 }; /* the sprites of many more would not fit 32-bit addresses */

/* A player, which keeps the history of one camera. */
typedef struct {
    ps_player player;
    buffer memory;
} view;

buffer sprites, sprite_ids, sprite_emitters, draws;
static buffer scene_memory, gpu_memory, request;
static const ps_context context = {0};
static ps_gpu_data gpu_data;
static ps_scene scene;
static view main_view;
static int faulty_index;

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

/* ---- Loading ---- */

/* Moves a view's player, with its history, to memory with this much room. */
static const char *make_room(view *own, ps_player_room room) {
    buffer memory = {0};
    ps_player larger;
    if (!resize(&memory, ps_player_size(&scene, room), 1))
        return NO_MEMORY;
    const char *fault = ps_start_player(&larger, &scene, room, memory.data, memory.size);
    ps_set_player_history(&larger, &own->player.history);
    larger.most_births = MOST_BIRTHS;
    free(own->memory.data);
    *own = (view){larger, memory};
    return fault;
}

const char *EXPORT(load_scenes)(const ps_file *files, size_t count) {
    size_t memory_size;
    main_view.player = (ps_player){0};
    const char *fault = ps_measure_scenes(files, count, &memory_size);
    if (!fault && !resize(&scene_memory, memory_size, 1))
        fault = "there is not enough memory for the scene";
    if (!fault)
        fault = ps_load_scenes(files, count, scene_memory.data, memory_size, &scene);
    return fault ? fault : make_room(&main_view, (ps_player_room){0});
}

_Static_assert(offsetof(ps_file_info, instance_bounds) == 56, "partsort.js reads this offset");
const ps_file_info *EXPORT(file_info)(size_t file) { return scene.files + file; }
size_t EXPORT(layer_count)(void) { return scene.layer_count; }
uint32_t EXPORT(file_of_layer)(size_t layer) { return scene.layers[layer].scene; }
const char *EXPORT(name_of_layer)(size_t layer) { return scene.layers[layer].name; }

/* How far back from a frame's time the layer reads an instance's path. */
double EXPORT(path_reach_us)(size_t layer) {
    const ps_effect_def *effect = scene.layers[layer].effect;
    for (size_t i = 0; !effect->parent && i < effect->stage_count; i++)
        if (effect->stages[i].kind == PS_STAGE_CARRIER)
            return 0;
    return (double)ps_effect_reach_us(effect);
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

/* ---- Playing ---- */

const char *EXPORT(check_instance)(ps_instance *instance) {
    tidy_rotations(instance);
    return ps_instances_fault(instance, 1);
}

double EXPORT(instance_end_us)(const ps_instance *instance) {
    return (double)ps_instance_end_us(&scene, instance);
}

/* The index of the instance for which play_frame last refused, or -1. */
int EXPORT(faulty_instance)(void) { return faulty_index; }

static size_t grown(size_t room, size_t needed) {
    return needed > room ? needed + needed / 4 : room;
}

static const char *make_needed_room(view *own) {
    const ps_player_room room = own->player.room, needed = own->player.needed;
    return make_room(own, (ps_player_room){grown(room.sprites, needed.sprites),
                                           grown(room.instances, needed.instances), 1});
}

static const char *begin_frame(int64_t time_us, ps_instance *listed, size_t count) {
    ps_player *player = &main_view.player;
    const ps_instance *instances = listed ? sorted_instances(listed, count) : NULL;
    if (listed && !instances)
        return NO_MEMORY;
    size_t sprite_count;
    ps_status status;
    while ((status = ps_begin_frame(&context, player, time_us, instances,
                                    listed ? count : PS_OWN_INSTANCES, &sprite_count)) ==
           PS_NO_ROOM) {
        const char *fault = make_needed_room(&main_view);
        if (fault)
            return fault;
    }
    if (!listed || !player->fault)
        return status == PS_OK ? NULL : ps_status_text(status);
    const ps_instance *faulty = instances + player->faulty_instance;
    faulty_index = (int)listed_index(player->faulty_instance);
    const char *own_fault = ps_instances_fault(faulty, 1);
    return own_fault ? own_fault : "an earlier instance of its scene has the same id";
}

static bool make_room_for_draws(size_t sprite_count) {
    return resize(&draws, sprite_count,
                  ps_order_traits_of(scene.order.kind)->draws_a_particle * sizeof(ps_draw));
}

/* `instances` is NULL for the scene's own. `with_identities` also fills the sprites' ids and
 * emitters. */
const char *EXPORT(play_frame)(int64_t time_us, const double eye_and_forward[6],
                               ps_instance *instances, size_t instance_count,
                               bool with_identities) {
    ps_player *player = &main_view.player;
    forget_cloud();
    faulty_index = -1;
    const char *fault = begin_frame(time_us, instances, instance_count);
    if (fault)
        return fault;

    const size_t count = player->needed.sprites, identified = with_identities ? count : 0;
    if (!resize(&sprites, count, sizeof(ps_sprite)) || !make_room_for_draws(count) ||
        !resize(&sprite_ids, identified, sizeof(uint64_t)) ||
        !resize(&sprite_emitters, identified, sizeof(uint32_t)))
        return NO_MEMORY;
    player->ids = with_identities ? sprite_ids.data : NULL;
    player->emitters = with_identities ? sprite_emitters.data : NULL;
    const ps_camera camera = camera_of(eye_and_forward);
    size_t draw_count = 0;
    const ps_status status =
        ps_finish_frame(&context, player, &camera, sprites.data, draws.data, &draw_count);
    draws.size = draw_count * sizeof(ps_draw);
    return status == PS_OK ? NULL : ps_status_text(status);
}

view *EXPORT(new_view)(void) { return calloc(1, sizeof(view)); }

/* Leaves the last frame's order for another view in `draws`. */
const char *EXPORT(order_frame)(view *other, const double eye_and_forward[6]) {
    const size_t count = sprites.size / sizeof(ps_sprite);
    if (!other || !make_room_for_draws(count))
        return NO_MEMORY;
    other->player.needed.sprites = count;
    const bool has_room = other->memory.data && count <= other->player.room.sprites;
    const char *fault = has_room ? NULL : make_needed_room(other);
    if (fault)
        return fault;
    const ps_camera camera = camera_of(eye_and_forward);
    size_t draw_count = 0;
    const ps_status status = ps_order_frame(&context, &main_view.player, &other->player, &camera,
                                            sprites.data, draws.data, &draw_count);
    draws.size = draw_count * sizeof(ps_draw);
    if (status == PS_BAD_VALUE)
        return "there is no frame to order again; call frame first";
    return status == PS_OK ? NULL : ps_status_text(status);
}

/* The least and the greatest corner of a box that holds the last frame's quads, however they turn.
 */
const float *EXPORT(last_box)(void) {
    static float corners[6];
    float least[3] = {INFINITY, INFINITY, INFINITY}, most[3] = {-INFINITY, -INFINITY, -INFINITY};
    const ps_sprite *sprite = sprites.data, *end = sprite + sprites.size / sizeof *sprite;
    while (sprite < end) {
        const uint16_t index = sprite->look;
        const ps_look *look = scene.looks + index;
        const double aspect = look->is_ribbon ? 1 : look->aspect; /* as long as a bend's rib */
        const float half_diagonal = (float)sqrt(1 + aspect * aspect) / 2;
        for (; sprite < end && sprite->look == index; sprite++)
            for (int axis = 0; axis < 3; axis++) {
                const float head = sprite->position[axis], reach = sprite->size * half_diagonal,
                            tail = look->stretch_us ? head - sprite->streak[axis] : head;
                least[axis] = PS_MIN(least[axis], PS_MIN(head, tail) - reach);
                most[axis] = PS_MAX(most[axis], PS_MAX(head, tail) + reach);
            }
    }
    memcpy(corners, least, sizeof least);
    memcpy(corners + 3, most, sizeof most);
    return corners;
}
