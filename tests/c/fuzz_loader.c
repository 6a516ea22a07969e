/* Damages packed scenes at random, and plays whatever the loader accepts. Each buffer is allocated
   at just the size that the header states, so that a sanitizer sees any step outside it.

       fuzz_loader ROUNDS SEED */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "partsort.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { MOST_BYTES = 8192, MOST_PARTICLES = 2000, MOST_ANCESTORS = 20000 };

/* Sound effects, which between them have every kind of stage, in the form that effect/load.c
   describes. A word is a stage's name, a number with a point is a real, any other is an integer,
   and # begins single bytes. Each has its parent's place, trigger, seed, emitter_id, lifetimes and
   repeat_us; its schedule; and its stages. */
static const char SOUND_EFFECTS[] =
    "4 "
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
    "box 1. 2. 3.  carrier 2 0. 3000000. 0. 0. 0. 1. 2. 3. 0 #00  size 0.1 0.2 0";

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
static unsigned long round_number, accepted, frames, particles;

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
    append(packed, &(int64_t){PS_VERSION}, 8);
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

static double births_by(const ps_schedule *schedule, int64_t time_us) {
    const int64_t count = ps_schedule_count(schedule, time_us);
    return count < 0 ? 0x1p63 : (double)count;
}

/* A count may visit 2^26 ancestors whatever `most` is, which is too slow here. */
static bool is_quick(const ps_effect_def *effect, int64_t time_us) {
    const int64_t reach_us = ps_effect_reach_us(effect);
    const ps_effect_def *elder = effect->parent;
    if (!elder)
        return true;
    double descendants = 1;
    for (; elder->parent; elder = elder->parent)
        descendants *= 1 + births_by(elder->schedule, time_us < reach_us ? time_us : reach_us);
    const int64_t last = ps_schedule_count(elder->schedule, time_us),
                  before = ps_schedule_count(elder->schedule, time_us - reach_us);
    return last >= 0 && (double)(last - before) * descendants <= MOST_ANCESTORS;
}

typedef struct {
    ps_status status;
    size_t count;
    ps_turning_particle *rows;
} played_frame;

static played_frame play(const ps_context *context, const ps_effect_query *query) {
    void *scratch = allocate(ps_particles_scratch(context, query));
    ps_effect_frame frame;
    played_frame played = {.status = ps_count_particles(context, query, &frame, scratch)};
    if (played.status == PS_OK) {
        require(frame.count <= query->most, "a frame has no more than `most`");
        played.rows = allocate(frame.count * sizeof *played.rows);
        ps_effect_rows rows = {played.rows, sizeof *played.rows, true};
        played.status = ps_write_particles(context, query, &frame, rows, scratch);
        played.count = played.status == PS_OK ? frame.count : 0;
    }
    free(scratch);
    return played;
}

static void run_backwards(const ps_context *context, ps_task *task, void *argument, int count) {
    (void)context;
    while (count--)
        task(argument, count);
}

static void play_both_ways(const ps_effect_def *effect) {
    static const int64_t times_us[] = {0, 500000, 1300000, 2000000, INT64_C(1) << 40, INT64_MAX};
    ps_instance instances[] = {ps_default_instance(0), ps_default_instance(PS_MAX_INSTANCE_ID)};
    instances[1].stop_us = EDGE_INTEGERS[random_below(LENGTH(EDGE_INTEGERS))];
    const ps_effect_query query = {.effect = effect,
                                   .time_us = times_us[random_below(LENGTH(times_us))],
                                   .most = MOST_PARTICLES,
                                   .instances = random_below(4) ? NULL : instances,
                                   .instance_count = LENGTH(instances)};
    require(!ps_effect_def_fault(effect), "a loaded effect is sound");
    if (!is_quick(effect, query.time_us))
        return;
    const ps_context tuned = {run_backwards, NULL, 3, (int)random_below((size_t)ps_cpu_simd() + 1)};
    const played_frame one = play(&(ps_context){0}, &query), other = play(&tuned, &query);
    require(one.status == other.status && one.count == other.count &&
                (!one.count || !memcmp(one.rows, other.rows, one.count * sizeof *one.rows)),
            "no result depends on the context");
    for (size_t i = 1; i < one.count; i++)
        require(one.rows[i - 1].live.id < one.rows[i].live.id, "ids rise");
    frames++;
    particles += one.count;
    free(other.rows);
    free(one.rows);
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
    for (size_t i = 0; i < scene.effect_count; i++)
        play_both_ways(scene.effects + i);
    free(memory);
    return fault;
}

int main(int argument_count, char **arguments) {
    require(argument_count == 3, "the arguments are ROUNDS and SEED");
    const unsigned long rounds = strtoul(arguments[1], NULL, 10);
    seed = (uint32_t)strtoul(arguments[2], NULL, 10);
    static packed_scene sound, damaged;
    pack(SOUND_EFFECTS, &sound);
    const char *fault = load_and_play(&sound);
    require(!fault, fault);
    for (round_number = 1; round_number <= rounds; round_number++) {
        damaged = sound;
        for (size_t changes = 1 + random_below(4); changes; changes--)
            damage(&damaged);
        load_and_play(&damaged);
    }
    printf("ok   %lu of %lu damaged scenes loaded, and gave %lu particles in %lu frames\n",
           accepted - 1, rounds, particles, frames);
    require(accepted > rounds / 10 && accepted < rounds && particles > rounds,
            "many scenes are played, and some are refused");
    return 0;
}
