/* Damages one to three .pscene files at random, and plays whatever the loader accepts, with their
   own instances or with steered ones, of which some are unsound. Each buffer is allocated at just
   the size that the header states, so that a sanitizer sees any step outside it.

       fuzz_loader ROUNDS SEED */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "partsort.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { MOST_BYTES = 8192, MOST_SPRITES = 2000, HEADING_SIZE = 32, SIDE = 24 };
enum { MOST_FILES = 3, MOST_INSTANCES = 4, MOST_SAMPLES = 9 };

/* A sound scene with every kind of stage, in the form that docs/pscene.md describes. A word is a
   name, a number with a point is a real, any other is an integer, and # begins single bytes. */
static const char SOUND_SCENE[] =
    "effects 4 "
    "0 0 1 0 400000 900000 1000000  0 0 1 0 18018000000 0  12 "
    "direction 0. 1. 1. 0  velocity 1. 2. 0. 0.  cylinder 1. 0.5 2.  cone 1. 3. 0 30. "
    "radial_speed 1. 2. 0 "
    "origin 3 0. 500000. 2000000. 0. 1. 0. 1. 2. 0. 3. 1. 1. "
    "1 0. 0. 0. 1. 0.5 0.5 0.5 0.5 0. 1. 0. 0. #001 0.5 "
    "kill_plane 0. 0. 0. 0. 1. 0.  forces 0. -9.8 0. 0.5 1. 0. 0. "
    "orbit 0. 1. 0. 90. 180. 0 0. 0. 2 0. 1. 1. 0.25  turbulence 0.2 1. 500000 100000 "
    "size_scale 0.5 2. 0  tint 2 1. 0. 0. 1. 0. 0. 1. 0.5 "

    "1 1 2 1 300000 800000 0  0 0 0 2 0 2 100000 1  9 "
    "direction 0. 1. 0. 1  velocity 0. 0. 0. 0.5  sphere 0.5 0.25  scatter 0.1 1. "
    "bounce 0. -0.5 0. 0. 1. 0. 0.5 0.25 4  forces 0. -9.8 0. 1.5 0. 0. 1. "
    "size 0. 0. 2 0. 1. 0.1 0.3  opacity 0. 0. 2 0.5 1. 1. 0.  inherit 1 1 "

    "2 0 3 2 200000 200000 0  1 300000 2 0 0 300000 18018000000 0  6 "
    "surface 1. 2 0. 2000000. 3 0. 0. 0. 1. 0. 0. 0. 0. 1. 0. 1. 0. 2. 1. 0. 0. 0. 1. "
    "1 #000010002000 "
    "bounce 0. -0.5 0. 0. 1. 0. 0.75 1. 8  forces 0. -90. 0. 0. 0. 0. 0. "
    "color 2 0. 1. 1. 1. 1. 1. 1. 0. 0. 0.  inherit 1 0  rotation 0. 360. 0 -90. 90. 0 "

    "0 0 4 3 100000 2000000 0  1 0 2 0 0 1000000 90090000000 1 500 20  3 "
    "box 1. 2. 3.  carrier 2 0. 3000000. 0. 0. 0. 1. 2. 3. 0 #00  size 0.1 0.2 0 "

    "looks 1 1  2 1 2 1 #90990939  3 "
    "0 0 0. 0 1. 0 0. 0. 0.  1 1 12. 2 0. 1. 1. 0. 2. 50000 0. 0. 0.  1 2 0. 0 1. 0 0. 1. 0. "
    "layers 4  3 0 100000  0 1 100000  2 2 100000  1 1 100000 "
    "instances 2  0 2000000 0. 0. 0. 0. 0. 0. 1. 1. 0 0  -5 9000000 1. 2. 3. 0. 1. 0. 0. 2. 7 "
    "2097151 "
    "order crossfade 0.25 0.01 0.5 0 1 0. 1. 0.";

/* What version 2 adds: chance, soft, names, tints, densities and the extent. Its first sheet is the
   other scene's too. */
static const char SOUND_SCENE_2[] =
    "effects 3 "
    "0 0 1 0 400000 900000 0  0 0 2 0 54054000000 1500000 0 0  4 "
    "chance 0.75  velocity 1. 2. 0. 0.  origin 1 0. 0. 1. 0. 0 #0 0.5 "
    "orbit 0. 1. 0. 90. 180. 0 0. 0. 2 0. 1. 1. 0.25 "
    "0 0 2 1 500000 800000 0  0 0 0 1 100000 9  2 "
    "box 1. 2. 3.  carrier 2 0. 3000000. 0. 0. 0. 1. 2. 3. 0 #00 "
    "2 0 3 2 200000 300000 0  0 0 1 0 9009000000 0  2  chance 0.5  velocity 0. 0. 0. 1. "
    "looks 1 2  2 1 2 1 #90990939  1 2 1 1 #12345678  2 "
    "1 1 12. 0 1. 50000 0. 0. 0. 1 soft 0.5  2 0 0. 0 1. 0 0. 1. 0. 0 "
    "layers 3  2 0 100000 3 #123  1 1 100000 0  0 1 100000 1 #9 "
    "instances 1  7 2000000 0. 0. 0. 0. 0. 0. 1. 1. 0 5 1. 0.5 2. 1. 0.75 "
    "order steady 0.25 0.01 0.5 1 0 0. 0. 0. "
    "extent 3000000 -9. -9. -9. 9. 9. 9. -9. -9. -9. 9. 9. 9.";

/* Ribbons of each trigger, with pauses, teleports and a kill plane; a tumble; and an axis. */
static const char RIBBON_SCENE[] =
    "effects 6 "
    "0 0 1 0 900000 900000 0  0 200000 2 0 360360000000 150000 0 1 170000 3  5 "
    "chance 0.75  ribbon  velocity 1. -2. 0. 0. "
    "origin 3 0. 450000. 2000000. 0. 1. 0. 1. 2. 0. 3. 1. 1. 0 #010 0.5 "
    "kill_plane 0. 0. 0. 0. 1. 0. "
    "0 0 2 1 500000 1500000 0  0 0 1 0 5405400000 0  5 "
    "scatter 0.1 1.  bounce 0. -0.5 0. 0. 1. 0. 0.75 0.25 4  forces 0. -30. 0. 0.5 0. 0. 0. "
    "carrier 2 0. 1000000. 0. 0. 0. 1. 2. 3. 0 #01  tumble 90. 400. 0 "
    "2 0 3 2 300000 300000 0  0 0 1 0 27027000000 0  3  chance 0.5  ribbon "
    "origin 1 0. 0. 1. 0. 0 #0 0. "
    "2 2 4 3 200000 200000 0  1 0 2 0 54054000000 100000 0 1 0 1  4  ribbon "
    "direction 0. 1. 0. 1  cone 1. 3. 0 30.  origin 1 0. 0.5 0. 0. 0 #0 0. "
    "4 1 5 4 300000 300000 0  0 0 0 1 0 2  2  ribbon  scatter 0.1 1. "
    "2 2 6 5 100000 400000 0  0 0 0 1 0 2  0 "
    "looks 1 1  2 1 2 1 #90990939  4 "
    "0 0 0. 0 1. 0 0. 0. 0. 1 ribbon  1 2 0. 0 1. 0 0. 0. 0. 1 ribbon "
    "0 0 0. 0 1. 0 0. 1. 0. 0  0 0 0. 0 2. 0 0. 0. 0. 1 axis 0. 1. 0. "
    "layers 6  0 0 100000 0  1 2 100000 0  2 1 100000 0  3 0 100000 0  4 1 100000 0  5 3 100000 0 "
    "order crossfade 0.25 0.01 0.5 0 0 0. 0. 0.";

typedef struct {
    size_t offset;
    bool is_real;
} field;

typedef struct {
    unsigned char bytes[MOST_BYTES];
    size_t size;
    field numbers[MOST_BYTES / 8];
    size_t number_count;
} packed_scene;

static uint32_t seed, drawn;
static unsigned long round_number, accepted, frames, sprites, refused_instances;

static void require(bool holds, const char *what) {
    if (holds)
        return;
    printf("FAIL in round %lu of seed %lu: %s\n", round_number, (unsigned long)seed, what);
    exit(1);
}

static void *allocate(size_t size) {
    void *memory = malloc(size ? size : 1);
    require(memory, "there is memory");
    return memory;
}

static size_t random_below(size_t limit) {
    return (size_t)(ps_hash_unit(drawn++, seed) * (double)limit);
}

static void append(packed_scene *packed, const void *bytes, size_t size) {
    memcpy(packed->bytes + packed->size, bytes, size);
    packed->size += size;
}

static void pack(const char *text, int64_t version, packed_scene *packed) {
    append(packed, "partsort", 8);
    append(packed, (int64_t[]){version, 0, 0}, 24);
    for (int length = 0;; text += length) {
        char word[17] = {0};
        if (sscanf(text, "%16s%n", word, &length) != 1)
            return;
        if (word[0] == '#') {
            for (const char *digit = word + 1; *digit; digit++)
                packed->bytes[packed->size++] = (unsigned char)(*digit - '0');
        } else if (word[0] >= 'a') {
            append(packed, word, 16);
        } else {
            const bool is_real = strchr(word, '.');
            packed->numbers[packed->number_count++] = (field){packed->size, is_real};
            if (is_real)
                append(packed, &(double){strtod(word, NULL)}, 8);
            else
                append(packed, &(int64_t){strtoll(word, NULL, 10)}, 8);
        }
    }
}

/* Gives it the size and the Adler-32 that it now has, or no damage would get past the heading. */
static void seal(packed_scene *packed) {
    uint32_t sum = 1, sum_of_sums = 0;
    for (size_t i = HEADING_SIZE; i < packed->size; i++) {
        sum = (sum + packed->bytes[i]) % 65521;
        sum_of_sums = (sum_of_sums + sum) % 65521;
    }
    memcpy(packed->bytes + 16,
           (int64_t[]){(int64_t)packed->size - HEADING_SIZE, sum_of_sums << 16 | sum}, 16);
}

static const int64_t EDGE_INTEGERS[] = {0,
                                        1,
                                        2,
                                        3,
                                        32,
                                        -1,
                                        1000000,
                                        INT32_MAX,
                                        UINT32_MAX,
                                        PS_MAX_RATE,
                                        INT64_MAX,
                                        INT64_MIN,
                                        INT64_MAX - 1,
                                        INT64_C(1) << 53};

/* The last two are not finite. */
static const double EDGE_REALS[] = {0,      -0.0,   1,       -1,       0.5,      180,
                                    1e-300, 5e-324, 1e-30,   1e18,     3e38,     1e154,
                                    1e300,  -1e300, DBL_MAX, -DBL_MAX, INFINITY, NAN};

/* Most changes put an extreme value in one number, since noise alone is nearly always refused. */
static void damage(packed_scene *packed) {
    const field number = packed->numbers[random_below(packed->number_count)];
    unsigned char *place = packed->bytes + number.offset;
    switch (random_below(16)) {
    case 0:
        packed->size = random_below(packed->size + 9);
        break;
    case 1:
        memmove(place, packed->bytes + random_below(packed->size), random_below(64));
        break;
    case 2:
    case 3:
    case 4:
        packed->bytes[random_below(packed->size)] ^= (unsigned char)(1 << random_below(8));
        break;
    default:
        if (number.is_real)
            memcpy(place, EDGE_REALS + random_below(LENGTH(EDGE_REALS)), 8);
        else
            memcpy(place, EDGE_INTEGERS + random_below(LENGTH(EDGE_INTEGERS)), 8);
    }
}

/* ---- Instances that a game steers ---- */

typedef struct {
    ps_instance items[MOST_INSTANCES];
    size_t count; /* or PS_OWN_INSTANCES */
    void *lists[6 * MOST_INSTANCES];
    size_t list_count;
} instance_list;

static void *new_list(instance_list *list, size_t size) {
    return list->lists[list->list_count++] = allocate(size);
}

static double finite_real(void) {
    return random_below(40) ? (double)random_below(400) / 100 - 2
                            : EDGE_REALS[random_below(LENGTH(EDGE_REALS) - 2)];
}

static double non_finite_real(void) { return EDGE_REALS[LENGTH(EDGE_REALS) - 1 - random_below(2)]; }

static double random_share(void) { return (double)random_below(5) / 4; }

/* Its keys rise, about the time of the frame, and now and then reach as far as doubles do. */
static ps_curve random_curve(instance_list *list, int64_t time_us, size_t width,
                             double (*random_value)(void)) {
    const size_t count = 1 + random_below(MOST_SAMPLES);
    double *keys = new_list(list, count * sizeof *keys),
           *values = new_list(list, count * width * sizeof *values);
    for (size_t i = 0; i < count; i++)
        keys[i] = i ? keys[i - 1] + 10000 * (double)(1 + random_below(40))
                    : (double)time_us - 1e5 * (double)random_below(20);
    if (!random_below(20))
        keys[0] = -DBL_MAX;
    if (!random_below(20))
        keys[count - 1] = DBL_MAX;
    for (size_t i = 0; i < count * width; i++)
        values[i] = random_value();
    return (ps_curve){count, keys, values};
}

static ps_trajectory random_path(instance_list *list, int64_t time_us) {
    static const double turns[][4] = {
        {0, 0, 0, 1}, {0, 0, 0, -1}, {0.5, 0.5, 0.5, 0.5}, {0, 1, 0, 0}, {0.6, 0, 0, 0.8}};
    const ps_curve places = random_curve(list, time_us, 3, finite_real);
    double *rotations = new_list(list, places.count * sizeof *turns);
    uint8_t *jumps = new_list(list, places.count);
    for (size_t i = 0; i < places.count; i++) {
        memcpy(rotations + 4 * i, turns[random_below(LENGTH(turns))], sizeof *turns);
        jumps[i] = !random_below(4);
    }
    return (ps_trajectory){places, random_below(2) ? rotations : NULL,
                           random_below(2) ? jumps : NULL};
}

static void make_sound_instances(instance_list *list, size_t file_count, int64_t time_us) {
    list->count = random_below(MOST_INSTANCES + 1);
    for (size_t i = 0; i < list->count; i++) {
        ps_instance instance = ps_default_instance((uint32_t)(i * (PS_MAX_INSTANCE_ID / 3)));
        instance.scene = (uint32_t)random_below(file_count);
        instance.start_us = random_below(8) ? time_us - 100000 * (int64_t)random_below(30)
                                            : EDGE_INTEGERS[random_below(LENGTH(EDGE_INTEGERS))];
        if (!random_below(3))
            instance.stop_us = random_below(4) ? time_us - 100000 * (int64_t)random_below(30)
                                               : EDGE_INTEGERS[random_below(LENGTH(EDGE_INTEGERS))];
        instance.tint[random_below(4)] = fabs(finite_real());
        instance.density = random_below(2) ? 1 : random_share();
        if (random_below(2))
            instance.density_steps = random_curve(list, time_us, 1, random_share);
        if (random_below(4))
            instance.path = random_path(list, time_us);
        list->items[i] = instance;
    }
}

static void spoil_curve(ps_curve *curve, size_t width) {
    double *keys = (double *)curve->keys, *values = (double *)curve->values;
    const size_t sample = random_below(curve->count), way = random_below(5);
    if (way == 0)
        curve->keys = NULL;
    else if (way == 1)
        curve->values = NULL;
    else if (way == 2)
        values[sample * width + random_below(width)] = non_finite_real();
    else
        keys[sample] = sample && way == 3 ? keys[sample - 1] : non_finite_real();
}

/* Makes an instance unsound in one way, and returns a word that its refusal must have. */
static const char *spoil(ps_instance *instance, size_t file_count) {
    const size_t way = random_below(10), samples = instance->path.path.count;
    const double unsound_share = random_below(2) ? non_finite_real() : random_below(2) ? 1.5 : -0.5;
    if (way < 3 && samples) {
        if (way || !instance->path.rotations)
            spoil_curve(&instance->path.path, 3);
        else
            ((double *)instance->path.rotations)[random_below(4 * samples)] = 3 * unsound_share;
        return "trajectory";
    }
    if (way < 6 && instance->density_steps.count) {
        if (way % 2)
            spoil_curve(&instance->density_steps, 1);
        else
            ((double *)
                 instance->density_steps.values)[random_below(instance->density_steps.count)] =
                unsound_share;
        return "density";
    }
    if (way < 7) {
        instance->density = unsound_share;
        return "density";
    }
    if (way == 7) {
        instance->tint[random_below(4)] = -fabs(unsound_share);
        return "tint";
    }
    if (way == 8) {
        instance->id += PS_MAX_INSTANCE_ID + 1;
        return "2^21";
    }
    instance->scene = random_below(2) ? (uint32_t)file_count : UINT32_MAX;
    return "scene";
}

/* ---- Frames ---- */

typedef struct {
    ps_status status;
    size_t count, draw_count;
    ps_sprite *sprites;
    ps_draw *draws;
} played_frame;

static const ps_camera CAMERA = {{0, 1, 8}, {0, 0, -1}};

/* The caller frees the player's memory. */
static ps_player started(const ps_scene *scene, ps_player_room room) {
    const size_t size = ps_player_size(scene, room);
    ps_player player;
    require(!ps_start_player(&player, scene, room, allocate(size), size),
            "a loaded scene is sound");
    player.most_births = MOST_SPRITES;
    return player;
}

static void order_again(const ps_context *context, const ps_player *player, ps_player *view,
                        const played_frame *played, size_t draws_size) {
    ps_draw *draws = allocate(draws_size);
    size_t count;
    const ps_status status =
        ps_order_frame(context, player, view, &CAMERA, played->sprites, draws, &count);
    if (played->status != PS_OK)
        require(status == PS_BAD_VALUE, "a refused frame cannot be ordered again");
    else
        require(status == PS_OK && count == played->draw_count &&
                    !memcmp(draws, played->draws, count * sizeof *draws),
                "a second view with the same camera gets the same draws");
    free(draws);
}

/* The second of two frames, so that the steady order has a history. */
static played_frame play(const ps_context *context, const ps_scene *scene, int64_t time_us,
                         const instance_list *list) {
    const size_t instance_count =
        list->count == PS_OWN_INSTANCES ? scene->instance_count : list->count;
    ps_player player =
                  started(scene, (ps_player_room){MOST_SPRITES, instance_count, context->threads}),
              view = started(scene, (ps_player_room){.sprites = MOST_SPRITES});
    played_frame played = {.status = PS_OK};
    for (int64_t before_us = 20000; before_us >= 0; before_us -= 20000) {
        free(played.sprites);
        free(played.draws);
        played = (played_frame){.status = PS_OK};
        size_t count;
        played.status =
            ps_begin_frame(context, &player, time_us - before_us, list->items, list->count, &count);
        require(!player.fault, "sound instances are not refused");
        if (played.status != PS_OK)
            continue;
        require(count <= MOST_SPRITES, "a frame fits the player's room");
        const size_t draws_size =
            ps_order_traits_of(scene->order.kind)->draws_a_particle * count * sizeof *played.draws;
        played.sprites = allocate(count * sizeof *played.sprites);
        played.draws = allocate(draws_size);
        played.status = ps_finish_frame(context, &player, &CAMERA, played.sprites, played.draws,
                                        &played.draw_count);
        order_again(context, &player, &view, &played, draws_size);
        played.count = played.status == PS_OK ? count : 0;
        played.draw_count = played.status == PS_OK ? played.draw_count : 0;
    }
    free(player.memory);
    free(view.memory);
    return played;
}

/* Asks each effect itself, since the player passes over an instance that it takes to have ended. */
static void check_end(const ps_scene *scene, const ps_instance *instance) {
    const int64_t end_us = ps_instance_end_us(scene, instance);
    require(end_us >= instance->start_us, "an instance does not end before it starts");
    /* An instance's own clock stands still once it reads INT64_MAX. */
    if (end_us == INT64_MAX || (uint64_t)end_us - (uint64_t)instance->start_us > INT64_MAX)
        return;
    for (size_t i = 0; i < scene->layer_count; i++) {
        if (scene->layers[i].scene != instance->scene)
            continue;
        const ps_context context = {0};
        const ps_effect_query query = {
            scene->layers[i].effect,       end_us, MOST_SPRITES, instance, 1,
            .most_ancestors = MOST_SPRITES};
        ps_effect_frame frame;
        void *scratch = allocate(ps_particles_scratch(&context, &query));
        require(ps_count_particles(&context, &query, &frame, scratch) != PS_OK || !frame.count,
                "nothing is alive at an instance's end");
        free(scratch);
    }
}

static void check_refusal(const ps_scene *scene, int64_t time_us, instance_list *list) {
    const size_t faulty = random_below(list->count);
    const char *word = "rise";
    if (faulty && !random_below(8))
        list->items[faulty] = list->items[random_below(faulty)];
    else
        word = spoil(list->items + faulty, scene->file_count);
    ps_player player = started(scene, (ps_player_room){0});
    const ps_status status =
        ps_begin_frame(&(ps_context){0}, &player, time_us, list->items, list->count, &(size_t){0});
    require(status == PS_BAD_VALUE && player.fault && strstr(player.fault, word) &&
                player.faulty_instance == faulty,
            "an unsound instance is named, with a sentence about its fault");
    refused_instances++;
    free(player.memory);
}

static void check_links(const ps_scene *scene, const played_frame *played) {
    bool joins_last = false;
    for (size_t i = 0; i < played->count; i++) {
        const ps_sprite *sprite = played->sprites + i;
        const bool is_ribbon = scene->looks[sprite->look].is_ribbon;
        require(joins_last == (is_ribbon && sprite->ribbon.to_older == -1),
                "two sprites of a ribbon agree that they are joined");
        joins_last = is_ribbon && sprite->ribbon.to_newer == 1;
    }
    require(!joins_last, "no link leads past the last sprite");
}

static void draw(const ps_context *context, const ps_scene *scene, const played_frame *played) {
    const ps_picture picture = {
        CAMERA, {1, 0, 0}, {0, 1, 0}, SIDE, SIDE, SIDE, calloc(3 * SIDE * SIDE, sizeof(float))};
    const ps_sprite_list list = {.sprites = played->sprites,
                                 .count = played->count,
                                 .looks = scene->looks,
                                 .look_count = scene->look_count,
                                 .atlas = scene->atlas};
    void *scratch = allocate(ps_render_sprites_scratch(list.count));
    ps_render_sprites(context, &list, &picture, &(ps_render_options){0}, scratch);
    free(scratch);
    free(picture.planes);
}

static void make_vertices(const ps_context *context, const ps_scene *scene,
                          const played_frame *played) {
    const int most_side = 32 << random_below(4);
    const size_t size = ps_gpu_data_size(scene, most_side);
    if (size == SIZE_MAX)
        return;
    void *memory = allocate(size);
    const ps_gpu_data data = ps_make_gpu_data(scene, most_side, memory);
    require(data.width <= most_side && data.height <= most_side, "the atlas fits the device");
    const ps_vertex_request request = {scene,
                                       &data,
                                       played->sprites,
                                       played->draws,
                                       played->draw_count,
                                       {CAMERA, {1, 0, 0}, {0, 1, 0}, 1.0 / SIDE, random_below(2)}};
    ps_vertex *vertices = allocate(4 * played->draw_count * sizeof *vertices);
    ps_make_vertices(context, &request, vertices);
    free(vertices);
    free(memory);
}

static void run_backwards(const ps_context *context, ps_task *task, void *argument, int count) {
    (void)context;
    while (count--)
        task(argument, count);
}

static void play_both_ways(ps_scene *scene) {
    static const int64_t times_us[] = {0, 500000, 1300000, 2000000, INT64_C(1) << 40, INT64_MAX};
    const int64_t time_us = times_us[random_below(LENGTH(times_us))];
    if (random_below(2))
        scene->instances = NULL;
    /* Damage seldom turns one kind's name into another's. */
    ps_scene with_other_order = *scene;
    with_other_order.order.kind = (ps_order_kind)random_below(PS_ORDER_ROWS + 1);
    if (!ps_scene_fault(&with_other_order))
        *scene = with_other_order;

    const ps_context tuned = {run_backwards, NULL, 3, (int)random_below((size_t)ps_cpu_simd() + 1)};
    instance_list list = {.count = PS_OWN_INSTANCES};
    if (random_below(3))
        make_sound_instances(&list, scene->file_count, time_us);
    const played_frame one = play(&(ps_context){0}, scene, time_us, &list),
                       other = play(&tuned, scene, time_us, &list);
    require(
        one.status == other.status && one.count == other.count &&
            one.draw_count == other.draw_count &&
            (!one.count || (!memcmp(one.sprites, other.sprites, one.count * sizeof *one.sprites) &&
                            !memcmp(one.draws, other.draws, one.draw_count * sizeof *one.draws))),
        "no result depends on the context");
    require(one.draw_count >= one.count, "every sprite is drawn");
    for (size_t i = 0; i < one.draw_count; i++)
        require(one.draws[i].row < one.count, "a draw names a sprite");
    check_links(scene, &one);
    draw(&tuned, scene, &one);
    make_vertices(&tuned, scene, &one);
    if (list.count && list.count != PS_OWN_INSTANCES) {
        check_end(scene, list.items);
        check_refusal(scene, time_us, &list);
    }
    while (list.list_count)
        free(list.lists[--list.list_count]);
    frames++;
    sprites += one.count;
    free(other.sprites);
    free(other.draws);
    free(one.sprites);
    free(one.draws);
}

static const char *load_and_play(const packed_scene *packed, size_t count) {
    ps_file files[MOST_FILES] = {{0}};
    size_t size = 0, memory_size;
    for (size_t i = 0; i < count; size += packed[i++].size)
        files[i] = (ps_file){memcpy(allocate(packed[i].size), packed[i].bytes, packed[i].size),
                             packed[i].size};
    const char *measuring_fault = ps_measure_scenes(files, count, &memory_size);
    void *memory = allocate(memory_size);
    ps_scene scene = {0};
    const char *fault = ps_load_scenes(files, count, memory, memory_size, &scene);
    for (size_t i = 0; i < count; i++)
        free((void *)files[i].bytes);
    require(!measuring_fault || fault, "what cannot be measured is not loaded");
    require(!fault || !scene.effects, "a refusal leaves the scene alone");
    accepted += !fault;
    require(memory_size <= 64 * size + (128 << 10), "the memory is as the header states");
    for (size_t i = 0; i < scene.layer_count; i++)
        require(!scene.layers[i].name || strlen(scene.layers[i].name) < size, "a name ends");
    if (!fault)
        play_both_ways(&scene);
    free(memory);
    return fault;
}

int main(int argument_count, char **arguments) {
    require(argument_count == 3, "the arguments are ROUNDS and SEED");
    const unsigned long rounds = strtoul(arguments[1], NULL, 10);
    seed = (uint32_t)strtoul(arguments[2], NULL, 10);
    static packed_scene sound[3], damaged[MOST_FILES];
    pack(SOUND_SCENE, 1, sound);
    pack(SOUND_SCENE_2, 2, sound + 1);
    pack(RIBBON_SCENE, 2, sound + 2);
    for (size_t i = 0; i < LENGTH(sound); i++)
        seal(sound + i);
    const char *fault = load_and_play(sound, LENGTH(sound));
    require(!fault, fault);
    for (round_number = 1; round_number <= rounds; round_number++) {
        const size_t count = 1 + random_below(MOST_FILES);
        for (size_t i = 0; i < count; i++)
            damaged[i] = sound[random_below(LENGTH(sound))];
        for (size_t changes = random_below(5); changes; changes--)
            damage(damaged + random_below(count));
        for (size_t i = 0; i < count; i++)
            if (random_below(50))
                seal(damaged + i);
        load_and_play(damaged, count);
    }
    printf("ok   %lu of %lu scenes loaded, and gave %lu sprites in %lu frames; %lu unsound "
           "instances were refused\n",
           accepted - 1, rounds, sprites, frames, refused_instances);
    require(accepted > rounds / 10 && accepted < rounds && sprites > rounds && refused_instances,
            "many scenes are played, and some are refused");
    return 0;
}
