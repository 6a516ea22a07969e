/* Plays the stored .pscene files, whose bytes .ci/core.sh lists in stored_v3.inc and stored_v4.inc,
   and checks the sum that Python's tests do. Then it checks what the header promises of a player.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "partsort.h"

static const unsigned char VERSION_1[] = {
#include "stored_v3.inc"
};
/* The same scene, but that one look is soft. */
static const unsigned char VERSION_2[] = {
#include "stored_v4.inc"
};

enum { ROOM = 100, TIME_US = 1250000, STORED_SUM = 0x56858894 };

static int failures;
#define CHECK(condition) \
    (void)((condition) || (failures++, printf("FAIL line %d: %s\n", __LINE__, #condition)))

static const ps_camera CAMERA = {{0, 1, 8}, {0, 0, -1}};
static uint64_t scene_memory[40000], player_memory[2][20000];
static ps_sprite sprites[ROOM];
static ps_draw draws[2 * ROOM];
static size_t sprite_count, draw_count;

static uint32_t crc32_of(uint32_t crc, const void *bytes, size_t size) {
    crc = ~crc;
    for (size_t i = 0; i < size; i++) {
        crc ^= ((const unsigned char *)bytes)[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
    }
    return ~crc;
}

/* The sum of a frame's sprites and draws, or its status if it is refused. */
static uint32_t play(ps_player *player, int64_t time_us) {
    const ps_context context = {.simd = ps_cpu_simd()};
    ps_status status =
        ps_begin_frame(&context, player, time_us, NULL, PS_OWN_INSTANCES, &sprite_count);
    if (status == PS_OK)
        status = ps_finish_frame(&context, player, &CAMERA, sprites, draws, &draw_count);
    if (status != PS_OK)
        return (uint32_t)status;
    return crc32_of(crc32_of(0, sprites, sprite_count * sizeof *sprites), draws,
                    draw_count * sizeof *draws);
}

static ps_player started(const ps_scene *scene, ps_player_room room, void *memory) {
    ps_player player;
    const size_t size = ps_player_size(scene, room);
    CHECK(size <= sizeof *player_memory && ps_start_player(&player, scene, room, memory, size - 1));
    CHECK(!ps_start_player(&player, scene, room, memory, size));
    return player;
}

static void a_player_says_what_room_it_needs(const ps_scene *scene) {
    ps_player player = started(scene, (ps_player_room){59, 1, 1}, player_memory[0]);
    CHECK(play(&player, TIME_US) == PS_NO_ROOM && player.needed.instances == 2);
    player = started(scene, (ps_player_room){59, 2, 1}, player_memory[0]);
    CHECK(play(&player, TIME_US) == PS_NO_ROOM && player.needed.sprites == 60);
    player.most_births = 3;
    CHECK(play(&player, TIME_US) == PS_TOO_MANY);
    const ps_instance twins[] = {ps_default_instance(3), ps_default_instance(3)};
    CHECK(ps_begin_frame(&(ps_context){0}, &player, 0, twins, 2, &sprite_count) == PS_BAD_VALUE);
}

static void a_history_outlasts_a_check_and_moves_to_another_player(ps_scene *scene) {
    scene->order = (ps_order){.kind = PS_ORDER_STEADY, .tolerance = 1};
    ps_player player = started(scene, (ps_player_room){ROOM, 2, 1}, player_memory[0]),
              other = started(scene, (ps_player_room){ROOM, 2, 1}, player_memory[1]);
    const uint32_t with_no_history = play(&other, TIME_US);
    play(&player, 1000000);
    CHECK(ps_set_player_history(&other, &player.history) == PS_OK && !ps_recheck_player(&player));
    const uint32_t with_history = play(&other, TIME_US);
    CHECK(play(&player, TIME_US) == with_history && with_history != with_no_history);
}

static void an_edit_is_checked_and_needs_no_more_memory(ps_scene *scene) {
    ps_player player = started(scene, (ps_player_room){ROOM, 2, 1}, player_memory[0]);
    ps_effect_def *effect = scene->layers[3].effect;
    const size_t stage_count = effect->stage_count;
    ps_edit_stage(effect, PS_STAGE_TURBULENCE)->turbulence = (ps_turbulence){1, -1, 0, 0};
    CHECK(ps_recheck_player(&player) && play(&player, TIME_US) == PS_BAD_VALUE);
    ps_edit_stage(effect, PS_STAGE_TURBULENCE)->turbulence.wavelength = 1;
    CHECK(!ps_recheck_player(&player) && effect->stage_count == stage_count + 1);
    play(&player, TIME_US);
    CHECK(sprite_count == 60 && draw_count == 60);
}

static void version_2_adds_names_and_an_extent_and_shares_textures(void) {
    ps_scene alone, both;
    const ps_file files[] = {{VERSION_1, sizeof VERSION_1}, {VERSION_2, sizeof VERSION_2}};
    CHECK(!ps_load_scenes(files + 1, 1, scene_memory, sizeof scene_memory, &alone));
    ps_player player = started(&alone, (ps_player_room){ROOM, 2, 1}, player_memory[0]);
    CHECK(play(&player, TIME_US) == STORED_SUM);
    const ps_bounds bounds = alone.files->bounds;
    for (size_t i = 0; i < sprite_count; i++)
        for (int axis = 0; axis < 3; axis++)
            CHECK(bounds.least[axis] < sprites[i].position[axis] &&
                  sprites[i].position[axis] < bounds.most[axis] && bounds.most[axis] < 1000);

    CHECK(!ps_load_scenes(files, 2, scene_memory, sizeof scene_memory, &both));
    CHECK(both.file_count == 2 && both.layer_count == 2 * alone.layer_count);
    CHECK(both.texture_count == alone.texture_count && both.atlas_texels == alone.atlas_texels);
    CHECK(both.files[0].duration_us == INT64_MAX && both.files[0].bounds.most[0] == HUGE_VAL);
    int soft_swirls = 0;
    for (const ps_layer *layer = both.layers; layer < both.layers + both.layer_count; layer++) {
        CHECK(layer->scene || !layer->name);
        soft_swirls +=
            layer->name && !strcmp(layer->name, "swirl") && both.looks[layer->look].soft == 0.5;
    }
    CHECK(soft_swirls == 1);
}

int main(void) {
    ps_scene scene;
    const char *fault =
        ps_load_scene(VERSION_1, sizeof VERSION_1, scene_memory, sizeof scene_memory, &scene);
    if (fault) {
        puts(fault);
        return 1;
    }
    ps_player player = started(&scene, (ps_player_room){ROOM, 2, 1}, player_memory[0]);
    CHECK(play(&player, TIME_US) == STORED_SUM);
    a_player_says_what_room_it_needs(&scene);
    a_history_outlasts_a_check_and_moves_to_another_player(&scene);
    an_edit_is_checked_and_needs_no_more_memory(&scene);
    version_2_adds_names_and_an_extent_and_shares_textures();
    return failures != 0;
}
