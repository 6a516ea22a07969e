/* Damages a .pscene at random, and plays whatever the loader accepts. Each buffer is allocated
   at just the size that the header states, so that a sanitizer sees any step outside it.

       fuzz_loader ROUNDS SEED */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "partsort.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { MOST_BYTES = 8192, MOST_SPRITES = 2000, HEADING_SIZE = 32, SIDE = 24 };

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
static unsigned long round_number, accepted, frames, sprites;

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

static void pack(const char *text, packed_scene *packed) {
    append(packed, "partsort", 8);
    append(packed, (int64_t[]){1, 0, 0}, 24);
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

/* Most changes put an extreme value in one number, since noise alone is nearly always refused. */
static void damage(packed_scene *packed) {
    static const double reals[] = {0,      -0.0,   1,       -1,       0.5,      180,
                                   1e-300, 5e-324, 1e-30,   1e18,     3e38,     1e154,
                                   1e300,  -1e300, DBL_MAX, -DBL_MAX, INFINITY, NAN};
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
            memcpy(place, reals + random_below(LENGTH(reals)), 8);
        else
            memcpy(place, EDGE_INTEGERS + random_below(LENGTH(EDGE_INTEGERS)), 8);
    }
}

typedef struct {
    ps_status status;
    size_t count, draw_count;
    ps_sprite *sprites;
    ps_draw *draws;
} played_frame;

static const ps_camera CAMERA = {{0, 1, 8}, {0, 0, -1}};

/* The second of two frames, so that the steady order has a history. */
static played_frame play(const ps_context *context, const ps_scene *scene, int64_t time_us) {
    const ps_player_room room = {MOST_SPRITES, scene->instance_count, context->threads};
    const size_t size = ps_player_size(scene, room);
    void *memory = allocate(size);
    ps_player player;
    require(!ps_start_player(&player, scene, room, memory, size), "a loaded scene is sound");
    player.most_births = MOST_SPRITES;
    played_frame played = {.status = PS_OK};
    for (int64_t before_us = 20000; before_us >= 0; before_us -= 20000) {
        free(played.sprites);
        free(played.draws);
        played = (played_frame){.status = PS_OK};
        size_t count;
        played.status =
            ps_begin_frame(context, &player, time_us - before_us, NULL, PS_OWN_INSTANCES, &count);
        if (played.status != PS_OK)
            continue;
        require(count <= MOST_SPRITES, "a frame fits the player's room");
        const size_t draws_a_sprite = ps_order_traits_of(scene->order.kind)->draws_a_particle;
        played.sprites = allocate(count * sizeof *played.sprites);
        played.draws = allocate(draws_a_sprite * count * sizeof *played.draws);
        played.status = ps_finish_frame(context, &player, &CAMERA, played.sprites, played.draws,
                                        &played.draw_count);
        played.count = played.status == PS_OK ? count : 0;
        played.draw_count = played.status == PS_OK ? played.draw_count : 0;
    }
    free(memory);
    return played;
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
    const played_frame one = play(&(ps_context){0}, scene, time_us),
                       other = play(&tuned, scene, time_us);
    require(
        one.status == other.status && one.count == other.count &&
            one.draw_count == other.draw_count &&
            (!one.count || (!memcmp(one.sprites, other.sprites, one.count * sizeof *one.sprites) &&
                            !memcmp(one.draws, other.draws, one.draw_count * sizeof *one.draws))),
        "no result depends on the context");
    require(one.draw_count >= one.count, "every sprite is drawn");
    for (size_t i = 0; i < one.draw_count; i++)
        require(one.draws[i].row < one.count, "a draw names a sprite");
    draw(&tuned, scene, &one);
    make_vertices(&tuned, scene, &one);
    frames++;
    sprites += one.count;
    free(other.sprites);
    free(other.draws);
    free(one.sprites);
    free(one.draws);
}

static const char *load_and_play(const packed_scene *packed) {
    void *bytes = memcpy(allocate(packed->size), packed->bytes, packed->size);
    size_t memory_size;
    const char *measuring_fault = ps_measure_scene(bytes, packed->size, &memory_size);
    void *memory = allocate(memory_size);
    ps_scene scene = {0};
    const char *fault = ps_load_scene(bytes, packed->size, memory, memory_size, &scene);
    free(bytes);
    require(!measuring_fault || fault, "what cannot be measured is not loaded");
    require(!fault || !scene.effects, "a refusal leaves the scene alone");
    accepted += !fault;
    require(memory_size <= 64 * packed->size + (128 << 10), "the memory is as the header states");
    if (!fault)
        play_both_ways(&scene);
    free(memory);
    return fault;
}

int main(int argument_count, char **arguments) {
    require(argument_count == 3, "the arguments are ROUNDS and SEED");
    const unsigned long rounds = strtoul(arguments[1], NULL, 10);
    seed = (uint32_t)strtoul(arguments[2], NULL, 10);
    static packed_scene sound, damaged;
    pack(SOUND_SCENE, &sound);
    seal(&sound);
    const char *fault = load_and_play(&sound);
    require(!fault, fault);
    for (round_number = 1; round_number <= rounds; round_number++) {
        damaged = sound;
        for (size_t changes = 1 + random_below(4); changes; changes--)
            damage(&damaged);
        if (random_below(50))
            seal(&damaged);
        load_and_play(&damaged);
    }
    printf("ok   %lu of %lu damaged scenes loaded, and gave %lu sprites in %lu frames\n",
           accepted - 1, rounds, sprites, frames);
    require(accepted > rounds / 10 && accepted < rounds && sprites > rounds,
            "many scenes are played, and some are refused");
    return 0;
}
