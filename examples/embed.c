/* partsort's core inside a C program, with no Python. It checks known answers, so it also tests a
   new compiler or CPU:

       cc -std=c11 -O2 -ffp-contract=off -Icsrc/core examples/embed.c csrc/core/partsort.c -lm */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "partsort.h"

#define COLUMN(array, field, type) ((ps_column){&(array)->field, sizeof *(array), type})
#define LENGTH(array) (sizeof(array) / sizeof *(array))

static int failures;

static void *allocate(size_t size) {
    void *memory = malloc(size);
    if (!memory)
        abort();
    return memory;
}

/* Compares the FNV-1a hash of some bytes with the one that every platform must give. */
static void check(const char *what, ps_status status, const void *data, size_t size,
                  uint64_t known) {
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (size_t i = 0; i < size && status == PS_OK; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001B3);
    printf("%s %016" PRIx64 " %s\n", hash == known ? "ok  " : "FAIL", hash, what);
    failures += hash != known;
}

/* An engine would hand the tasks to its job system. Any order will do, so here they go backwards.
 */
static void run_tasks(const ps_context *context, ps_task *task, void *argument, int count) {
    (void)context;
    while (count--)
        task(argument, count);
}

static void sort_render_items(const ps_context *context) {
    enum { COUNT = 200000, SOLID = 1 << 0 | 1 << 1, TRANSPARENT = 1 << 2 };
    ps_render_item *items = allocate(COUNT * sizeof *items);
    uint32_t *keys = allocate(COUNT * sizeof *keys), *order = allocate(COUNT * sizeof *order);
    void *scratch = allocate(ps_argsort_scratch(COUNT));
    ps_make_items(11, COUNT, items);

    ps_key_field fields[] = {
        /* column, encoding, shift, bits, descending, modes */
        {COLUMN(items, mode, PS_U32), PS_INTEGER, 30, 2, false, UINT32_MAX},
        {COLUMN(items, pipeline_id, PS_U32), PS_INTEGER, 22, 8, false, UINT32_MAX},
        {COLUMN(items, material_id, PS_U32), PS_INTEGER, 14, 8, false, UINT32_MAX},
        {COLUMN(items, depth, PS_F64), PS_QUANTIZED, 0, 14, false, SOLID},
        {COLUMN(items, depth, PS_F64), PS_QUANTIZED, 0, 14, true, TRANSPARENT},
    };
    ps_key_layout layout = {
        .fields = fields, .field_count = 5, .modes = SOLID | TRANSPARENT, .depth_far = 1};
    check("keys", ps_pack_keys(context, &layout, COUNT, keys), keys, COUNT * sizeof *keys,
          0x68b5d458f0e7cfd8);
    ps_argsort(context, (ps_column){keys, sizeof *keys, PS_U32}, COUNT, false, order, scratch);
    check("order of keys", PS_OK, order, COUNT * sizeof *order, 0xbcd4983ec0374431);

    free(scratch);
    free(order);
    free(keys);
    free(items);
}

static void step(const ps_context *context, const char *what, ps_schedule schedule,
                 int64_t start_us, int64_t end_us, uint64_t known) {
    ps_emitter emitter = {.schedule = schedule};
    int64_t due = 0;
    if (ps_emitter_due(&emitter, start_us, &due) == PS_OK)
        ps_emitter_advance(&emitter, start_us, due); /* skips them */
    ps_status status = ps_emitter_due(&emitter, end_us, &due);
    ps_birth *births = allocate((size_t)due * sizeof *births);
    if (status == PS_OK) {
        ps_emitter_births(context, &emitter, end_us, (size_t)due, births);
        ps_emitter_advance(&emitter, end_us, due);
    }
    check(what, status, births, (size_t)due * sizeof *births, known);
    free(births);
}

static void sort_particles(const ps_context *context, const ps_live_particle *live, size_t count) {
    float *depths = allocate(count * sizeof *depths);
    uint32_t *order = allocate(count * sizeof *order);
    void *scratch = allocate(ps_sort_steady_scratch(count, count));
    ps_column position[3] = {COLUMN(live, position[0], PS_F32), COLUMN(live, position[1], PS_F32),
                             COLUMN(live, position[2], PS_F32)};
    ps_particles particles = {
        {depths, sizeof *depths, PS_F32}, {.number = COLUMN(live, id, PS_I64)}, count};

    ps_camera camera = {.eye = {3, 0, 4}, .forward = {-0.6, 0, -0.8}};
    ps_camera_depth(context, &camera, false, position, count, depths);
    check("depths", PS_OK, depths, count * sizeof *depths, 0x06a334a3a3f82569);
    ps_status status = ps_sort_particles(context, &particles, 0.01f, order, scratch);
    check("order in buckets", status, order, count * sizeof *order, 0x8bf90a1b9e7d9a01);

    ps_draw *draws = allocate(2 * count * sizeof *draws);
    void *fade_scratch = allocate(ps_crossfade_scratch(count));
    ps_fade fade = {.depth_step = 0.05f, .band = 0.75f, .pivot_depth = 5};
    size_t draw_count = 0;
    status = ps_crossfade(context, &particles, &fade, draws, &draw_count, fade_scratch);
    check("cross-fade", status, draws, draw_count * sizeof *draws, 0x1d6aece23c9c9a67);
    free(fade_scratch);
    free(draws);

    /* Two histories take turns as the last frame's and this one's. */
    ps_steady_history history[2];
    for (int i = 0; i < 2; i++)
        history[i] = (ps_steady_history){{0, allocate(count * sizeof(uint64_t)), NULL},
                                         allocate(count * sizeof(uint32_t))};
    for (int frame = 0; frame < 3 && status == PS_OK; frame++) {
        ps_steady_history *last = history + frame % 2, *next = history + (frame + 1) % 2;
        camera.eye[1] = 0.125 * frame;
        ps_camera_depth(context, &camera, true, position, count, depths);
        status = ps_steady_order(context, &particles, 0.01f, last, next, order, scratch);
    }
    check("steady order", status, order, count * sizeof *order, 0xe50b8617b9dfcb39);

    for (int i = 0; i < 2; i++) {
        free(history[i].roster.numbers);
        free(history[i].ranks);
    }
    free(scratch);
    free(order);
    free(depths);
}

/* Checks the rows that a query gives, and returns them for the caller to free. */
static void *play(const ps_context *context, const char *what, ps_effect_query query,
                  bool has_rotation, size_t *count, uint64_t known) {
    if (ps_effect_def_fault(query.effect) ||
        ps_instances_fault(query.instances, query.instance_count))
        abort();
    query.most = UINT32_MAX;
    void *scratch = allocate(ps_particles_scratch(context, &query));
    ps_effect_frame frame;
    if (ps_count_particles(context, &query, &frame, scratch) != PS_OK)
        abort();
    size_t stride = has_rotation ? sizeof(ps_turning_particle) : sizeof(ps_live_particle);
    ps_effect_rows rows = {allocate(frame.count * stride), stride, has_rotation};
    ps_status status = ps_write_particles(context, &query, &frame, rows, scratch);
    check(what, status, rows.particles, frame.count * stride, known);
    free(scratch);
    *count = frame.count;
    return rows.particles;
}

static ps_value range(double least, double most) {
    return (ps_value){.least = least, .most = most};
}

/* Births at a rate a second, and in a burst at the start. */
static ps_schedule make_schedule(ps_piece pieces[3], int64_t rate, int64_t burst) {
    ps_schedule schedule;
    if (ps_schedule_init(&schedule, pieces, &(ps_event){0, rate * PS_RATE_SCALE}, 1, false,
                         &(ps_event){0, burst}, burst ? 1 : 0, 0) != PS_OK)
        abort();
    return schedule;
}

static ps_effect_def make_effect(const ps_schedule *schedule, int64_t least_lifetime_us,
                                 int64_t most_lifetime_us, const ps_stage *stages, size_t count) {
    ps_effect_def effect = ps_default_effect(schedule);
    effect.least_lifetime_us = least_lifetime_us;
    effect.most_lifetime_us = most_lifetime_us;
    effect.stages = stages;
    effect.stage_count = count;
    return effect;
}

static void play_effect(const ps_context *context, const ps_schedule *schedule) {
    static const double ends[] = {0, 1}, sizes[] = {0.1, 0.7};
    const ps_stage stages[] = {
        {PS_STAGE_VELOCITY, .velocity.vector = {0, 3, 0}},
        {PS_STAGE_SCATTER, .scatter.velocity = 1.1},
        {PS_STAGE_FORCES, .forces.acceleration = {0, -9.8, 0}},
        {PS_STAGE_SIZE, .size.curve = {2, ends, sizes}},
    };
    ps_effect_def effect = make_effect(schedule, 1000000, 3000000, stages, LENGTH(stages));
    ps_effect_query query = {.effect = &effect, .time_us = 60000000};
    size_t count;
    ps_live_particle *live = play(context, "effect", query, false, &count, 0x7c36745ac0b0d127);
    sort_particles(context, live, count);
    free(live);
}

/* Sparks that slow to nothing and fade, so that some of their numbers are very small. A game that
   flushes subnormal floats to zero gets these sprites too. */
static void make_sprites(const ps_context *context, const ps_schedule *schedule) {
    static const double ends[] = {0, 1}, fading[] = {0x1p-10, 0};
    const ps_stage stages[] = {
        {PS_STAGE_SCATTER, .scatter.velocity = 0.001},
        {PS_STAGE_FORCES, .forces.drag = 40},
        {PS_STAGE_OPACITY, .opacity.curve = {2, ends, fading}},
    };
    ps_effect_def effect = make_effect(schedule, 3000000, 3000000, stages, LENGTH(stages));
    ps_look look = ps_default_look();
    look.stretch_us = 50000;
    ps_layer layer = {.effect = &effect, .most = UINT32_MAX};
    const ps_scene scene = {.layers = &layer, .layer_count = 1, .looks = &look, .look_count = 1};

    const ps_player_room room = {.sprites = 200000, .threads = context->threads};
    const size_t size = ps_player_size(&scene, room);
    void *memory = allocate(size);
    ps_sprite *sprites = allocate(room.sprites * sizeof *sprites);
    ps_draw *draws = allocate(room.sprites * sizeof *draws);
    ps_player player;
    if (ps_start_player(&player, &scene, room, memory, size))
        abort();
    const ps_camera camera = {.eye = {0, 0, 5}, .forward = {0, 0, -1}};
    size_t count = 0, draw_count = 0;
    ps_status status = ps_begin_frame(context, &player, 3000000, NULL, PS_OWN_INSTANCES, &count);
    if (status == PS_OK)
        status = ps_finish_frame(context, &player, &camera, sprites, draws, &draw_count);
    check("sprites", status, sprites, count * sizeof *sprites, 0xf87dffcee1c89128);
    free(draws);
    free(sprites);
    free(memory);
}

/* A swirling flame on a turning torch, whose embers burst as they die or meet the floor. */
static void play_family(const ps_context *context, const ps_schedule *schedule) {
    static const double ends[] = {0, 3e6}, path[] = {0, 1, 0, 3, 2, 0},
                        turns[] = {0, 0, 0, 1, 0.5, 0.5, 0.5, 0.5};
    const ps_stage sphere = {PS_STAGE_SPHERE, .sphere = {.radius = 0.5, .inner = 0.5}},
                   cone = {PS_STAGE_CONE, .cone = {range(1, 3), 40}},
                   ground = ps_default_stage(PS_STAGE_KILL_PLANE),
                   forces = {PS_STAGE_FORCES,
                             .forces = {.acceleration = {0, -9.8, 0}, .drag = 1.5}},
                   swirl = {PS_STAGE_TURBULENCE, .turbulence = {0.25, 2, 700000, 500000}};
    const ps_stage flame_stages[] = {
        sphere,
        cone,
        {PS_STAGE_ORIGIN, .origin.trajectory = {.path = {2, ends, path}, .rotations = turns}},
        ground,
        forces,
        swirl,
    };
    ps_effect_def flame = make_effect(schedule, 300000, 900000, flame_stages, LENGTH(flame_stages));

    const ps_stage ember_stages[] = {
        {PS_STAGE_VELOCITY, .velocity.parent_share = 0.5},
        sphere,
        cone,
        ground,
        forces,
        swirl,
        {PS_STAGE_SIZE, .size = range(1, 1)},
        {PS_STAGE_ROTATION, .rotation.spin_deg = range(-90, 90)},
    };
    ps_piece pieces[3];
    ps_schedule twice = make_schedule(pieces, 0, 2);
    ps_effect_def embers = make_effect(&twice, 300000, 900000, ember_stages, LENGTH(ember_stages));
    embers.parent = &flame;
    embers.trigger = PS_AT_DEATH;

    ps_effect_query query = {.effect = &embers, .time_us = 2000000};
    size_t count;
    free(play(context, "family of effects", query, true, &count, 0xedc7aafaa5e3dd84));
}

/* A looping whirl throws off sparks that bounce, and each of those sheds dust as it goes. */
static void play_whirl(const ps_context *context) {
    static const double ends[] = {0, 1}, narrowing[] = {1, 0.25}, fading[] = {1, 0},
                        red_to_blue[] = {1, 0.25, 0, 1, 0, 0.5, 1, 0.75};
    ps_piece pieces[3][3];
    const ps_schedule steady = make_schedule(pieces[0], 400, 0),
                      thrice = make_schedule(pieces[1], 0, 3),
                      trail = make_schedule(pieces[2], 5, 0);

    ps_stage orbit = ps_default_stage(PS_STAGE_ORBIT);
    orbit.orbit.speed_deg = range(90, 400);
    orbit.orbit.radius.curve = (ps_curve){2, ends, narrowing};
    const ps_stage whirl_stages[] = {
        {PS_STAGE_VELOCITY, .velocity.vector = {0, 2, 0}},
        {PS_STAGE_CYLINDER, .cylinder = {.radius = 1, .inner = 0.5, .height = 0.25}},
        {PS_STAGE_RADIAL_SPEED, .radial_speed = range(-0.5, 1)},
        orbit,
        {PS_STAGE_SIZE_SCALE, .size_scale = range(0.5, 2)},
        {PS_STAGE_TINT, .tint = {2, red_to_blue}},
    };
    ps_effect_def whirl = make_effect(&steady, 300000, 600000, whirl_stages, LENGTH(whirl_stages));
    whirl.repeat_us = 500000;

    ps_stage bounce = ps_default_stage(PS_STAGE_BOUNCE);
    bounce.bounce.friction = 0.25;
    const ps_stage inherit = {PS_STAGE_INHERIT, .inherit = {.tint = true, .size_scale = true}};
    const ps_stage spark_stages[] = {
        {PS_STAGE_SPHERE, .sphere = {.radius = 0.25, .inner = 0.125}},
        {PS_STAGE_CONE, .cone = {range(1, 3), 20}},
        bounce,
        {PS_STAGE_FORCES, .forces = {.acceleration = {0, -20, 0}, .drag = 0.75, .wind = {1, 0, 0}}},
        inherit,
    };
    ps_effect_def sparks =
        make_effect(&thrice, 800000, 1400000, spark_stages, LENGTH(spark_stages));
    sparks.parent = &whirl;
    sparks.trigger = PS_AT_DEATH;
    sparks.emitter_id = 1;

    /* One triangle, which rises and stretches over four seconds. */
    static const double times_us[] = {0, 4e6}, area = 1,
                        vertices[] = {0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0.5, 0, 0, 1, 2, 1, 0.25, 0};
    static const uint32_t triangle[] = {0, 1, 2};
    const ps_stage dust_stages[] = {
        {PS_STAGE_VELOCITY, .velocity.parent_share = 0.5},
        {PS_STAGE_SURFACE, .surface = {{3, 1, vertices, triangle, &area}, 2, times_us, 0.5}},
        {PS_STAGE_CONE, .cone = {range(0.5, 1), 10}},
        bounce,
        {PS_STAGE_FORCES, .forces.acceleration = {0, -30, 0}},
        {PS_STAGE_OPACITY, .opacity.curve = {2, ends, fading}},
        inherit,
        {PS_STAGE_ROTATION, .rotation.start_deg = range(0, 360)},
    };
    ps_effect_def dust = make_effect(&trail, 400000, 900000, dust_stages, LENGTH(dust_stages));
    dust.parent = &sparks;
    dust.emitter_id = 2;

    const ps_stage streak_stages[] = {
        {PS_STAGE_DIRECTION, .direction = {{0, 1, 0}, .follows_parent = true}},
        {PS_STAGE_CONE, .cone = {range(1, 2), 5}},
    };
    ps_effect_def streaks =
        make_effect(&trail, 200000, 200000, streak_stages, LENGTH(streak_stages));
    streaks.parent = &whirl;
    streaks.emitter_id = 3;

    size_t count;
    ps_effect_query query = {.effect = &streaks, .time_us = 3000000};
    free(play(context, "a heading from an orbit", query, false, &count, 0x71052f32683788e1));
    query.effect = &dust;
    free(play(context, "three generations", query, true, &count, 0xbc5c5f4ca1c6ba27));

    ps_instance instances[] = {ps_default_instance(0), ps_default_instance(7)};
    instances[1].start_us = 700000;
    instances[1].stop_us = 2000000;
    instances[1].position[0] = 5;
    instances[1].scale = 1.5;
    for (int part = 0; part < 4; part++)
        instances[1].rotation[part] = 0.5;
    query.instances = instances;
    query.instance_count = LENGTH(instances);
    free(play(context, "instances", query, true, &count, 0x980566bce91d28fc));
}

static void emit(const ps_context *context) {
    const int64_t ten_years_us = INT64_C(315576000000000);
    ps_schedule schedule;
    ps_piece pieces[3 + 1 + 1];

    ps_event whole = {0, 7 * PS_RATE_SCALE};
    if (ps_schedule_init(&schedule, pieces, &whole, 1, false, NULL, 0, 0) != PS_OK)
        abort();
    step(context, "births at a whole rate", schedule, ten_years_us, ten_years_us + 400000,
         0xf018d5c614fc7415);

    ps_event keys[] = {{0, 0}, {300001, 100000 * PS_RATE_SCALE}, {900000, PS_RATE_SCALE / 3}},
             burst = {700000, 500};
    if (ps_schedule_init(&schedule, pieces, keys, 3, true, &burst, 1, 1000000) != PS_OK)
        abort();
    step(context, "births on looped ramps", schedule, ten_years_us, ten_years_us + 2000000,
         0xfaf2914bcfaae743);
    play_effect(context, &schedule);
    make_sprites(context, &schedule);
    play_family(context, &schedule);
    play_whirl(context);
}

int main(void) {
    ps_context plain = {0}, tuned = {.run = run_tasks, .threads = 4, .simd = ps_cpu_simd()};
    sort_render_items(&plain);
    emit(&plain);
    sort_render_items(&tuned);
    emit(&tuned);
    return failures != 0;
}
