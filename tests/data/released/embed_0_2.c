/* partsort's core inside a C program, with no Python. It checks known answers, so it also tests a
   new compiler or CPU:

       cc -std=c11 -O2 -ffp-contract=off -Icsrc/core examples/embed.c csrc/core/partsort.c -lm */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "partsort.h"

#define COLUMN(array, field, type) ((ps_column){&(array)->field, sizeof *(array), type})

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
        status = ps_sort_steady(context, &particles, 0.01f, last, next, order, scratch);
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

static void play_effect(const ps_context *context, const ps_schedule *schedule) {
    static const double zero[3], ends[] = {0, 1}, sizes[] = {0.1, 0.7}, white[] = {1, 1, 1, 1};
    ps_effect effect = {
        .schedule = schedule,
        .least_lifetime_us = 1000000,
        .most_lifetime_us = 3000000,
        .origin = {.path = {1, zero, zero}},
        .velocity = {0, 3, 0},
        .velocity_spread = 1.1,
        .acceleration = {0, -9.8, 0},
        .size = {2, ends, sizes},
        .color = {1, zero, white},
    };
    ps_effect_frame frame;
    if (ps_effect_fault(&effect) ||
        ps_effect_count(context, &effect, 60000000, UINT32_MAX, &frame) != PS_OK)
        abort();
    ps_live_particle *live = allocate(frame.count * sizeof *live);
    check("effect", ps_effect_write(context, &effect, &frame, live), live,
          frame.count * sizeof *live, 0x7c36745ac0b0d127);
    sort_particles(context, live, frame.count);
    free(live);
}

/* A swirling flame on a turning torch, whose embers burst as they die or meet the floor. */
static void play_family(const ps_context *context, const ps_schedule *schedule) {
    static const double ends[] = {0, 3e6}, path[] = {0, 1, 0, 3, 2, 0}, zero[3],
                        turns[] = {0, 0, 0, 1, 0.5, 0.5, 0.5, 0.5}, ones[] = {1, 1, 1, 1};
    ps_piece pieces[2];
    ps_schedule twice;
    if (ps_schedule_init(&twice, pieces, &(ps_event){0, 0}, 1, false, &(ps_event){0, 2}, 1, 0))
        abort();
    ps_full_effect flame = {
        .base = {.schedule = schedule,
                 .least_lifetime_us = 300000,
                 .most_lifetime_us = 900000,
                 .origin = {.path = {2, ends, path}, .rotations = turns},
                 .acceleration = {0, -9.8, 0},
                 .size = {1, zero, ones},
                 .color = {1, zero, ones}},
        .shape = {.kind = PS_SPHERE, .size = {0.5}},
        .cone_deg = 40,
        .speed = {1, 3},
        .drag = 1.5,
        .turbulence = {.amplitude = 0.25, .wavelength = 2, .period_us = 700000, .ramp_us = 500000},
        .kill_plane = {.normal = {0, 1, 0}},
        .is_portable = true,
    };
    ps_full_effect embers = flame;
    embers.base.schedule = &twice;
    embers.base.origin = (ps_trajectory){.path = {1, zero, zero}};
    embers.base.inherit_velocity = 0.5;
    embers.spin_deg = (ps_range){-90, 90};
    embers.parent = &flame;
    embers.trigger = PS_AT_DEATH;

    ps_effect_frame frame;
    if (ps_full_effect_fault(&embers) ||
        ps_full_effect_count(context, &embers, 2000000, UINT32_MAX, &frame) != PS_OK)
        abort();
    ps_turning_particle *live = allocate(frame.count * sizeof *live);
    ps_effect_rows rows = {live, sizeof *live, true};
    check("family of effects", ps_full_effect_write(context, &embers, &frame, rows), live,
          frame.count * sizeof *live, 0xedc7aafaa5e3dd84);
    free(live);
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
    play_family(context, &schedule);
}

int main(void) {
    ps_context plain = {0}, tuned = {.run = run_tasks, .threads = 4, .simd = ps_cpu_simd()};
    sort_render_items(&plain);
    emit(&plain);
    sort_render_items(&tuned);
    emit(&tuned);
    return failures != 0;
}
