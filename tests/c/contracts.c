/* What the header promises a C caller, and Python cannot see. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "partsort.h"

static int failures;

#define CHECK(condition) \
    (void)((condition) || (failures++, printf("FAIL line %d: %s\n", __LINE__, #condition)))
#define SAYS(fault, words) check_fault(fault, words, __LINE__)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

static void check_fault(const char *fault, const char *words, int line) {
    if (fault && strstr(fault, words))
        return;
    failures++;
    printf("FAIL line %d: \"%s\" is not in: %s\n", line, words, fault ? fault : "no fault");
}

static const ps_context plain = {0};
static uint64_t scratch[1024];

static void steady_sets_the_count_of_next(void) {
    const int32_t ids[] = {7, -3, 5};
    float depths[] = {1, 3, 2};
    ps_particles particles = {{depths, 4, PS_F32}, {.number = {ids, 4, PS_I32}}, 3};
    uint64_t numbers[2][3];
    uint32_t ranks[2][3], order[3];
    ps_steady_history none = {0}, first = {{0, numbers[0], NULL}, ranks[0]};
    ps_steady_history second = {{999999, numbers[1], NULL}, ranks[1]};
    CHECK(ps_sort_steady_scratch(3, 3) <= sizeof scratch);
    CHECK(ps_steady_order(&plain, &particles, 2, &none, &first, order, scratch) == PS_OK);
    CHECK(first.roster.count == 3 && order[0] == 1 && order[1] == 2 && order[2] == 0);
    depths[0] = 2.5f;
    CHECK(ps_steady_order(&plain, &particles, 2, &first, &second, order, scratch) == PS_OK);
    CHECK(second.roster.count == 3 && order[0] == 1 && order[1] == 2 && order[2] == 0);
    particles.count = 0;
    CHECK(ps_steady_order(&plain, &particles, 2, &second, &first, order, scratch) == PS_OK);
    CHECK(first.roster.count == 0);
}

enum { CLOUD_SIZE = 500 };

/* The draws of an order by way of its kind's own call. Returns how many there are. */
static size_t draws_of_own_call(const ps_order *order, const ps_particles *particles,
                                float pivot_depth, const ps_steady_history *last, ps_draw *draws) {
    static uint64_t memory[40000], numbers[CLOUD_SIZE];
    static uint32_t rows[CLOUD_SIZE], ranks[CLOUD_SIZE];
    size_t count = particles->count;
    if (order->kind == PS_ORDER_CROSSFADE) {
        const ps_fade fade = {order->depth_step, order->band, pivot_depth};
        CHECK(!ps_crossfade(&plain, particles, &fade, draws, &count, memory));
        return count;
    }
    ps_steady_history next = {{0, numbers, NULL}, ranks};
    const float step = order->kind == PS_ORDER_BUCKETS ? order->depth_step : 0;
    if (order->kind == PS_ORDER_STEADY)
        CHECK(!ps_steady_order(&plain, particles, order->tolerance, last, &next, rows, memory));
    else
        CHECK(!ps_sort_particles(&plain, particles, step, rows, memory));
    for (uint32_t i = 0; i < count; i++)
        draws[i] = (ps_draw){order->kind == PS_ORDER_ROWS ? i : rows[i], 0, 1};
    return count;
}

/* The scratch is no larger than the header asks, so a sanitizer sees any use past it. */
static void a_cloud_gets_the_draws_of_its_kinds_own_call(ps_order_kind kind) {
    static float heights[CLOUD_SIZE], depths[CLOUD_SIZE];
    static uint64_t numbers[2][CLOUD_SIZE];
    static uint32_t ids[CLOUD_SIZE], ranks[2][CLOUD_SIZE];
    static ps_draw draws[2 * CLOUD_SIZE], expected[2 * CLOUD_SIZE];
    const ps_order order = {kind, 0.1f, 0.3f, 0.5f, .has_pivot = true, .pivot = {0, 0.25, 0}};
    const ps_camera camera = {{0}, {0, 1, 0}};
    const ps_column height = {heights, 4, PS_F32};
    const ps_cloud cloud = {{height, height, height}, {.number = {ids, 4, PS_U32}}, CLOUD_SIZE};
    const ps_particles particles = {{depths, 4, PS_F32}, cloud.identities, CLOUD_SIZE};
    const bool has_history = ps_order_traits_of(kind)->has_history;
    ps_steady_history histories[] = {{{0, numbers[0], NULL}, ranks[0]},
                                     {{0, numbers[1], NULL}, ranks[1]}};
    for (uint32_t frame = 0; frame < 4; frame++) {
        for (uint32_t i = 0; i < CLOUD_SIZE; i++) {
            heights[i] = depths[i] = (float)ps_hash_unit(i, frame);
            ids[i] = frame % 2 ? i * 7 % 601 : i;
        }
        const bool has_repeat = frame == 3;
        ids[0] = has_repeat ? ids[1] : ids[0];
        const ps_steady_history *last = has_history ? histories + frame % 2 : NULL;
        ps_steady_history *next = has_history ? histories + 1 - frame % 2 : NULL;
        void *memory =
            malloc(ps_order_cloud_scratch(&order, CLOUD_SIZE, last ? last->roster.count : 0));
        size_t count = 0;
        const ps_status status =
            ps_order_cloud(&plain, &order, &cloud, &camera, last, next, draws, &count, memory);
        free(memory);
        if (has_repeat) {
            CHECK(status == (kind == PS_ORDER_ROWS ? PS_OK : PS_DUPLICATE_IDENTITY));
            continue;
        }
        CHECK(status == PS_OK && (!next || next->roster.count == CLOUD_SIZE));
        CHECK(count == draws_of_own_call(&order, &particles, 0.25f, last, expected));
        CHECK(!memcmp(draws, expected, count * sizeof *draws));
    }
}

static void orders_are_checked(void) {
    CHECK(!ps_order_fault(&(ps_order){.kind = PS_ORDER_EXACT, .depth_step = NAN}));
    SAYS(ps_order_fault(&(ps_order){.kind = (ps_order_kind)99}), "unknown kind");
    SAYS(ps_order_fault(&(ps_order){.kind = PS_ORDER_BUCKETS}), "depth_step");
    SAYS(ps_order_fault(&(ps_order){PS_ORDER_STEADY, .tolerance = -1}), "tolerance");
    ps_order fade = {PS_ORDER_CROSSFADE, .band = 2, .has_pivot = true, .pivot = {NAN}};
    SAYS(ps_order_fault(&fade), "depth_step");
    fade.depth_step = 1;
    SAYS(ps_order_fault(&fade), "band");
    fade.band = 1;
    SAYS(ps_order_fault(&fade), "pivot");
}

static void audit_sets_the_count_of_next(void) {
    const int32_t ids[2][2] = {{1, 2}, {2, 1}};
    const float depth = 0;
    uint64_t numbers[2][2];
    uint32_t rows[4][2];
    ps_audit_history history[] = {
        {.earlier_count = 0},
        {{0, numbers[0], NULL}, rows[0], rows[1], 0},
        {{0, numbers[1], NULL}, rows[2], rows[3], 0},
    };
    ps_order_audit audit = {0};
    for (int i = 0; i < 2; i++) {
        ps_particles frame = {{&depth, 0, PS_F32}, {.number = {ids[i], 4, PS_I32}}, 2};
        CHECK(ps_audit_order(&plain, &frame, history + i, history + i + 1, &audit, scratch) ==
              PS_OK);
    }
    CHECK(audit.swaps == 1);
}

static void some_rows_can_be_gathered(void) {
    const uint32_t rows[] = {4, 0, 99};
    char out[4] = {0};
    ps_gather_from(&plain, "abcde", 1, 5, 1, rows, 3, out, 1);
    CHECK(!strcmp(out, "eae"));
    ps_gather_from(&plain, "abcde", 1, 3, 1, rows, 3, out, 1);
    CHECK(!strcmp(out, "cac"));
}

static void nothing_needs_no_buffers(void) {
    const ps_column none = {NULL, 4, PS_U32};
    ps_particles particles = {none, {.number = none}, 0};
    ps_argsort(&plain, none, 0, false, NULL, NULL);
    CHECK(ps_is_sorted(&plain, none, &none, 0, false, NULL));
    CHECK(ps_sort_particles(&plain, &particles, 1, NULL, NULL) == PS_OK);
    ps_render_with(&plain, &(ps_sprites){0}, &(ps_picture){.width = 0}, &(ps_render_options){0},
                   NULL);
    const ps_look look = ps_default_look();
    ps_make_sprites(&plain, &(ps_sprite_columns){0}, &look, 1, NULL);
    ps_render_sprites(&plain, &(ps_sprite_list){0}, &(ps_picture){.width = 0},
                      &(ps_render_options){0}, NULL);
}

static void a_size_of_scratch_never_wraps(void) {
    CHECK(ps_argsort_scratch(SIZE_MAX / 8) == SIZE_MAX);
    CHECK(ps_sort_steady_scratch(SIZE_MAX / 20, 0) == SIZE_MAX);
    CHECK(ps_render_scratch(SIZE_MAX / 4) == SIZE_MAX);
    CHECK(ps_render_sprites_scratch(SIZE_MAX / 4) == SIZE_MAX);
}

static void schedules_are_checked(void) {
    ps_event keys[] = {{0, 5}, {9, PS_MAX_RATE}}, bursts[] = {{0, INT64_MAX}, {5, 0}};
    CHECK(!ps_schedule_fault(keys, 2, bursts, 2, 9));
    SAYS(ps_schedule_fault(keys, 2, NULL, 0, -1), "loop_us must be");
    SAYS(ps_schedule_fault(keys, 2, NULL, 0, 8), "keys");
    SAYS(ps_schedule_fault(keys, 2, NULL, 1, 0), "NULL");
    SAYS(ps_schedule_fault(NULL, 0, bursts, 2, 5), "before loop_us");
    keys[1].value++;
    bursts[1].value++;
    SAYS(ps_schedule_fault(keys, 2, NULL, 0, 0), "a rate");
    SAYS(ps_schedule_fault(NULL, 0, bursts, 2, 0), "total");
    CHECK(ps_schedule_init(NULL, NULL, keys, 2, false, NULL, 0, 0) == PS_BAD_VALUE);
}

static void layouts_are_checked(void) {
    ps_key_field fields[] = {
        {{NULL, 4, PS_U32}, PS_INTEGER, 26, 6, false, 1},
        {{NULL, 4, PS_F32}, PS_QUANTIZED, 0, 26, false, 1},
    };
    ps_key_layout layout = {.fields = fields, .field_count = 2};
    SAYS(ps_key_layout_fault(&layout), "depth_near");
    layout.depth_far = 1;
    CHECK(!ps_key_layout_fault(&layout));
    fields[1].bits++;
    SAYS(ps_key_layout_fault(&layout), "share bits");
    fields[1].encoding = PS_INTEGER;
    SAYS(ps_key_layout_fault(&layout), "column of integers");
    layout.modes = 1;
    SAYS(ps_key_layout_fault(&layout), "at most 5 bits");
    fields[0].shift++;
    SAYS(ps_key_layout_fault(&layout), "outside the key");
}

static void trajectories_are_checked_and_need_no_jumps(void) {
    double times[] = {0, 8}, places[] = {0, 0, 0, 4, 0, 0}, turns[8] = {0};
    ps_trajectory trajectory = {.path = {2, times, places}};
    CHECK(!ps_trajectory_fault(&trajectory));
    const double time_us = 2;
    double position[3];
    ps_trajectory_read(&trajectory, (ps_column){&time_us, 0, PS_F64}, 1, position, NULL);
    CHECK(position[0] == 1);
    trajectory.rotations = turns;
    SAYS(ps_trajectory_fault(&trajectory), "unit quaternions");
    times[1] = 0;
    SAYS(ps_trajectory_fault(&trajectory), "rise");
}

static void each_status_has_its_own_text(void) {
    const char *const words[] = {"nothing",        "does not fit", "not finite",
                                 "same identity",  "too large",    "the clock",
                                 "more particles", "little room",  "unknown"};
    for (int status = PS_OK; status <= PS_NO_ROOM + 1; status++)
        SAYS(ps_status_text((ps_status)status), words[status]);
}

/* ---- Effects from stages ---- */

static const double ENDS[] = {0, 1}, ONES[] = {1, 1, 1, 1, 1, 1, 1, 1},
                    CORNERS[9] = {1, 0, 0, 0, 1};
static const uint32_t TRIANGLE[] = {0, 1, 2};
static ps_schedule steady, burst; /* 1,000 a second; and 3 at once */

static void make_schedules(void) {
    static ps_piece pieces[2][2];
    CHECK(!ps_schedule_init(&steady, pieces[0], &(ps_event){0, 1000 * PS_RATE_SCALE}, 1, false,
                            NULL, 0, 0));
    CHECK(!ps_schedule_init(&burst, pieces[1], NULL, 0, false, &(ps_event){0, 3}, 1, 0));
}

static ps_value range(double least, double most) {
    return (ps_value){.least = least, .most = most};
}

static ps_effect_def effect_of(const ps_schedule *schedule, const ps_stage *stages, size_t count) {
    ps_effect_def effect = ps_default_effect(schedule);
    effect.stages = stages;
    effect.stage_count = count;
    return effect;
}

enum { MOST_ROWS = 8000 };

typedef struct {
    ps_status status;
    ps_effect_frame frame;
    ps_turning_particle rows[MOST_ROWS];
} played_frame;

static played_frame played, other;

static void play_with(const ps_context *context, ps_effect_query query, played_frame *out) {
    query.most = query.most ? query.most : MOST_ROWS;
    void *memory = malloc(ps_particles_scratch(context, &query));
    if (!memory || ps_effect_def_fault(query.effect))
        abort();
    out->status = ps_count_particles(context, &query, &out->frame, memory);
    if (out->status == PS_OK)
        out->status =
            ps_write_particles(context, &query, &out->frame,
                               (ps_effect_rows){out->rows, sizeof *out->rows, true}, memory);
    free(memory);
}

static void play(ps_effect_query query, played_frame *out) { play_with(&plain, query, out); }

static bool frames_are_the_same(void) {
    return played.status == PS_OK && other.status == PS_OK && played.frame.count > 100 &&
           played.frame.count == other.frame.count &&
           played.frame.candidates == other.frame.candidates &&
           !memcmp(played.rows, other.rows, played.frame.count * sizeof *played.rows);
}

static void defaults_are_as_the_header_says(void) {
    const ps_bounce bounce = ps_default_stage(PS_STAGE_BOUNCE).bounce;
    CHECK(bounce.restitution == 0.5 && bounce.friction == 0 && bounce.most == 8);
    const ps_orbit orbit = ps_default_stage(PS_STAGE_ORBIT).orbit;
    CHECK(orbit.axis[1] == 1 && orbit.radius.least == 1 && orbit.radius.most == 1);
    CHECK(ps_default_stage(PS_STAGE_DIRECTION).direction.vector[1] == 1);
    const ps_instance instance = ps_default_instance(9);
    CHECK(instance.id == 9 && instance.seed == 9 && instance.scale == 1);
    CHECK(instance.start_us == 0 && instance.stop_us == INT64_MAX && instance.rotation[3] == 1);

    const ps_effect_def bare = ps_default_effect(&steady);
    play((ps_effect_query){.effect = &bare, .time_us = 5000000}, &played);
    const ps_live_particle eldest = played.rows->live;
    CHECK(played.frame.count == 1000 && eldest.id == 4001 && eldest.lifetime_us == 1e6);
    CHECK(eldest.size == 0.1f && eldest.color[0] == 1 && eldest.color[3] == 1);

    /* Any of these changes nothing until one of its settings is changed. */
    const ps_stage_kind kinds[] = {PS_STAGE_DIRECTION,    PS_STAGE_VELOCITY, PS_STAGE_BOX,
                                   PS_STAGE_CYLINDER,     PS_STAGE_SPHERE,   PS_STAGE_CONE,
                                   PS_STAGE_RADIAL_SPEED, PS_STAGE_SCATTER,  PS_STAGE_KILL_PLANE,
                                   PS_STAGE_BOUNCE,       PS_STAGE_FORCES,   PS_STAGE_ORBIT,
                                   PS_STAGE_TURBULENCE,   PS_STAGE_SIZE,     PS_STAGE_COLOR,
                                   PS_STAGE_SIZE_SCALE,   PS_STAGE_OPACITY,  PS_STAGE_ROTATION};
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        const ps_stage stage = ps_default_stage(kinds[i]);
        const ps_effect_def effect = effect_of(&steady, &stage, 1);
        play((ps_effect_query){.effect = &effect, .time_us = 5000000}, &other);
        CHECK(stage.kind == kinds[i] && frames_are_the_same());
    }
}

static void definitions_are_checked(void) {
    ps_effect_def family[PS_MAX_GENERATIONS + 1], *effect = family, *child = family + 1;
    for (size_t i = 0; i < LENGTH(family); i++) {
        family[i] = ps_default_effect(&steady);
        family[i].parent = i ? family + i - 1 : NULL;
    }
    CHECK(!ps_effect_def_fault(family + PS_MAX_GENERATIONS - 1));
    SAYS(ps_effect_def_fault(family + PS_MAX_GENERATIONS), "at most 8 generations");
    CHECK(ps_effect_reach_us(family + 2) == 3000000 && ps_effect_last_birth_us(child) == INT64_MAX);
    child->trigger = (ps_trigger)3;
    SAYS(ps_effect_def_fault(child), "trigger is unknown");
    child->trigger = PS_AT_DEATH;
    SAYS(ps_effect_def_fault(child), "the schedule must end");
    child->schedule = &burst;
    child->repeat_us = 1000;
    SAYS(ps_effect_def_fault(child), "repeats with its parent");
    child->repeat_us = 0;
    effect->repeat_us = 1500;
    SAYS(ps_effect_def_fault(child), "whole number of births");
    effect->repeat_us = 3000;
    child->stage_count = 1;
    SAYS(ps_effect_def_fault(child), "stages is NULL");
    child->stages = &(ps_stage){PS_STAGE_TURBULENCE, .turbulence = {1, 1, 2000, 0}};
    SAYS(ps_effect_def_fault(child), "must divide repeat_us");
    child->stages = &(ps_stage){.kind = PS_STAGE_ORIGIN};
    SAYS(ps_effect_def_fault(child), "one or more finite samples");
    child->stages = &(ps_stage){.kind = PS_STAGE_CARRIER};
    SAYS(ps_effect_def_fault(child), "in local space there is no parent");
    effect->least_lifetime_us++;
    SAYS(ps_effect_def_fault(effect), "lifetimes");
    effect->least_lifetime_us = effect->most_lifetime_us = 0;
    SAYS(ps_effect_def_fault(effect), "lifetimes");
    effect->schedule = NULL;
    SAYS(ps_effect_def_fault(effect), "needs a schedule");
    effect->parent = effect;
    SAYS(ps_effect_def_fault(effect), "at most 8 generations");
}

static void stages_are_checked(void) {
    const ps_plane ground = {{0}, {0, 1, 0}};
    const ps_value falling = range(2, 1), curve = {.curve = {2, ENDS, ONES}};
    const ps_mesh mesh = {3, 1, CORNERS, TRIANGLE, ONES};
    const double not_finite[9] = {NAN}, endless = INFINITY, huge[] = {1e39, 0, 0, 0};
    const ps_stage kill = ps_default_stage(PS_STAGE_KILL_PLANE),
                   bounce = ps_default_stage(PS_STAGE_BOUNCE);
    const struct {
        const char *words;
        ps_stage stage;
    } alone[] = {
        {"unknown kind", ps_default_stage((ps_stage_kind)7)},
        {"direction must be", {.kind = PS_STAGE_DIRECTION}},
        {"heading only from a parent", {PS_STAGE_DIRECTION, .direction = {{1}, true}}},
        {"velocity and inherit_velocity", {PS_STAGE_VELOCITY, .velocity.vector = {NAN}}},
        {"velocity needs a parent", {PS_STAGE_VELOCITY, .velocity.parent_share = 1}},
        {"size of shape", {PS_STAGE_BOX, .box.size = {0, 0, -1}}},
        {"size of shape", {PS_STAGE_CYLINDER, .cylinder.height = INFINITY}},
        {"inner radius", {PS_STAGE_CYLINDER, .cylinder.inner = 1}},
        {"size of shape", {PS_STAGE_SPHERE, .sphere.radius = NAN}},
        {"inner radius", {PS_STAGE_SPHERE, .sphere.inner = -1}},
        {"needs its vertices", ps_default_stage(PS_STAGE_SURFACE)},
        {"needs its vertices", {PS_STAGE_SURFACE, .surface.mesh = {3, 1, NULL, TRIANGLE, ONES}}},
        {"needs its vertices", {PS_STAGE_SURFACE, .surface.mesh = {3, 1, CORNERS, NULL, ONES}}},
        {"needs its vertices", {PS_STAGE_SURFACE, .surface.mesh = {3, 1, CORNERS, TRIANGLE, NULL}}},
        {"index out of range", {PS_STAGE_SURFACE, .surface.mesh = {2, 1, CORNERS, TRIANGLE, ONES}}},
        {"vertices of shape",
         {PS_STAGE_SURFACE, .surface.mesh = {3, 1, not_finite, TRIANGLE, ONES}}},
        {"no area", {PS_STAGE_SURFACE, .surface.mesh = {3, 1, CORNERS, TRIANGLE, ENDS}}},
        {"running total", {PS_STAGE_SURFACE, .surface.mesh = {3, 1, CORNERS, TRIANGLE, &endless}}},
        {"times of a mesh", {PS_STAGE_SURFACE, .surface = {mesh, 1, NULL, 0}}},
        {"inherit_velocity", {PS_STAGE_SURFACE, .surface = {mesh, 0, NULL, NAN}}},
        {"speed must be", {PS_STAGE_CONE, .cone.speed = curve}},
        {"cone_deg", {PS_STAGE_CONE, .cone.cone_deg = 181}},
        {"radial_speed", {PS_STAGE_RADIAL_SPEED, .radial_speed = falling}},
        {"inherit_velocity", {PS_STAGE_ORIGIN, .origin.velocity_share = NAN}},
        {"a trajectory needs", ps_default_stage(PS_STAGE_ORIGIN)},
        {"origin_radius", {PS_STAGE_SCATTER, .scatter.position = -1}},
        {"velocity_spread", {PS_STAGE_SCATTER, .scatter.velocity = -1}},
        {"kill_plane must be", {.kind = PS_STAGE_KILL_PLANE}},
        {"plane of bounce", {.kind = PS_STAGE_BOUNCE}},
        {"from 0 to 1", {PS_STAGE_BOUNCE, .bounce = {ground, 1.5, 0, 8}}},
        {"from 1 to 32", {PS_STAGE_BOUNCE, .bounce = {ground, 0.5, 0, 33}}},
        {"acceleration", {PS_STAGE_FORCES, .forces.acceleration = {INFINITY}}},
        {"drag must be", {PS_STAGE_FORCES, .forces.drag = -1}},
        {"axis of orbit", {.kind = PS_STAGE_ORBIT}},
        {"its radius finite", {PS_STAGE_ORBIT, .orbit = {{1}, .speed_deg = falling}}},
        {"more turns", {PS_STAGE_ORBIT, .orbit = {{1}, .speed_deg = range(0, 1e30)}}},
        {"wavelength", {.kind = PS_STAGE_TURBULENCE}},
        {"a trajectory needs", ps_default_stage(PS_STAGE_CARRIER)},
        {"size must fit", {PS_STAGE_SIZE, .size = range(0, 1e39)}},
        {"color needs", {.kind = PS_STAGE_COLOR}},
        {"color does not fit", {PS_STAGE_COLOR, .color = {1, ENDS, huge}}},
        {"size_scale must be", {PS_STAGE_SIZE_SCALE, .size_scale = curve}},
        {"size times size_scale", {PS_STAGE_SIZE_SCALE, .size_scale = range(0, 1e40)}},
        {"tint needs", ps_default_stage(PS_STAGE_TINT)},
        {"color times tint", {PS_STAGE_TINT, .tint = {1, huge}}},
        {"opacity", {PS_STAGE_OPACITY, .opacity = range(0, 2)}},
        {"inherit needs a parent", ps_default_stage(PS_STAGE_INHERIT)},
        {"rotation_deg and spin_deg", {PS_STAGE_ROTATION, .rotation.spin_deg = falling}},
        {"fit float64", {PS_STAGE_ROTATION, .rotation = {range(0, 1e308), range(0, 1e308)}}},
    };
    for (size_t i = 0; i < LENGTH(alone); i++) {
        const ps_effect_def effect = effect_of(&steady, &alone[i].stage, 1);
        SAYS(ps_effect_def_fault(&effect), alone[i].words);
    }
    const struct {
        const char *words;
        ps_stage stages[2];
    } together[] = {
        {"rising order", {bounce, kill}},
        {"no kind twice", {kill, kill}},
        {"does not go with a kill_plane", {kill, bounce}},
        {"does not go with an orbit", {bounce, ps_default_stage(PS_STAGE_ORBIT)}},
        {"or turbulence", {bounce, ps_default_stage(PS_STAGE_TURBULENCE)}},
        {"along the orbit's axis", {kill, {PS_STAGE_ORBIT, .orbit.axis = {1}}}},
    };
    for (size_t i = 0; i < LENGTH(together); i++) {
        const ps_effect_def effect = effect_of(&steady, together[i].stages, 2);
        SAYS(ps_effect_def_fault(&effect), together[i].words);
    }
}

static void instances_are_checked(void) {
    ps_instance pair[] = {ps_default_instance(0), ps_default_instance(PS_MAX_INSTANCE_ID)};
    CHECK(!ps_instances_fault(pair, 2) && !ps_instances_fault(NULL, 0));
    SAYS(ps_instances_fault(NULL, 1), "NULL");
    pair[1].id++;
    SAYS(ps_instances_fault(pair, 2), "below 2^21");
    pair[1].id = 0;
    SAYS(ps_instances_fault(pair, 2), "must rise");
    pair->rotation[0] = 1;
    SAYS(ps_instances_fault(pair, 1), "unit quaternion");
    pair->scale = -1;
    SAYS(ps_instances_fault(pair, 1), "scale");

    *pair = (ps_instance){.rotation = {0, 0, 0, 1}, .scene = 1, .tint = {-1}, .density = 2};
    CHECK(!ps_instances_fault(pair, 2));
    pair->has_density = true;
    SAYS(ps_instances_fault(pair, 1), "density must be from 0 to 1");
    pair->density = 1;
    pair->path.path.count = 1;
    SAYS(ps_instances_fault(pair, 1), "trajectory");
    pair->density_steps.count = 1;
    SAYS(ps_instances_fault(pair, 1), "steps");
    pair->has_tint = true;
    SAYS(ps_instances_fault(pair, 1), "tint");
}

static void a_frame_is_refused_with_a_status(void) {
    ps_effect_def effect = ps_default_effect(&steady);
    const ps_instance pair[] = {ps_default_instance(0), ps_default_instance(5)};
    ps_effect_query query = {&effect, 5000000, 2000, pair, .instance_count = 2};
    play(query, &played);
    CHECK(played.status == PS_OK && played.frame.count == 2000 && played.rows[1000].instance == 5);
    CHECK(played.rows[1000].live.id == (INT64_C(5) << 32) + 4001);
    query.most--;
    play(query, &played);
    CHECK(played.status == PS_TOO_MANY && played.frame.candidates == 2000);
    query.instance_count = 0;
    play(query, &played);
    CHECK(played.status == PS_OK && played.frame.count == 0);
    query.instance_count = 1;
    query.time_us = INT64_C(1000) << 32;
    play(query, &played);
    CHECK(played.status == PS_OVERFLOW);
    query.time_us -= 1000;
    play(query, &played);
    CHECK(played.status == PS_OK && played.rows[999].live.id == UINT32_MAX);
    effect = effect_of(&steady, &(ps_stage){PS_STAGE_VELOCITY, .velocity.vector = {1e39}}, 1);
    play(query, &played);
    CHECK(played.status == PS_BAD_VALUE);
}

/* A zero's sign is a bit too. Those that land later make a run go on after others have landed. */
static void a_bounce_does_not_depend_on_the_others_in_its_run(void) {
    const ps_stage stages[] = {
        {PS_STAGE_VELOCITY, .velocity.vector = {-1, 2, -1}},
        {PS_STAGE_BOUNCE, .bounce = {{{0}, {-0.0, 1, -0.0}}, 0.5, 1, 8}},
        {PS_STAGE_FORCES, .forces.acceleration = {-0.0, -9.8, -0.0}},
    };
    ps_effect_def effect = effect_of(&steady, stages, LENGTH(stages));
    const ps_effect_query query = {.effect = &effect, .time_us = 5000000};
    play(query, &played);
    /* A shorter life leaves out the eldest, so the rest fall in other runs. */
    for (size_t fewer = 1; fewer < 500; fewer += 37) {
        effect.least_lifetime_us = effect.most_lifetime_us = 1000000 - 1000 * (int64_t)fewer;
        play(query, &other);
        bool is_same = other.frame.count == 1000 - fewer;
        for (size_t i = 0; is_same && i < other.frame.count; i++)
            is_same = !memcmp(other.rows[i].live.velocity, played.rows[i + fewer].live.velocity,
                              3 * sizeof(float));
        CHECK(is_same);
    }
}

/* Gives a .pscene's heading the Adler-32 of the rest. */
static void seal(int64_t *words, size_t size) {
    uint32_t sum = 1, sum_of_sums = 0;
    for (size_t i = 32; i < size; i++) {
        sum = (sum + ((const unsigned char *)words)[i]) % 65521;
        sum_of_sums = (sum_of_sums + sum) % 65521;
    }
    words[3] = sum_of_sums << 16 | sum;
}

static void packed_scenes_are_checked(void) {
    /* One effect, with a burst of 3 and one stage. */
    enum {
        VERSION = 1,
        SECTION = 4,
        PARENT = 7,
        TRIGGER,
        EMITTER_ID = 10,
        LIFETIME,
        LOOP = 15,
        NAME = 21
    };
    int64_t words[27] = {0, 1, 22 * 8, 0, 0, 0, 1, 0, 0, 0, 0, 9, 9, 0, 0, 0, 0, 1, 0, 3, 1};
    const size_t size = sizeof words - 8;
    memcpy(words, "partsort", 8);
    memcpy(words + SECTION, "effects", 8);
    memcpy(words + NAME, "box", 4);
    SAYS(ps_measure_scene(words, size, &(size_t){0}), "checksum");
    seal(words, size);
    size_t needed;
    ps_scene scene = {0};
    CHECK(!ps_measure_scene(words, size, &needed) && needed <= sizeof scratch);
    SAYS(ps_load_scene(words, size, scratch, needed - 1, &scene), "memory is smaller");
    SAYS(ps_measure_scene(words, size + 1, &needed), "past its end");
    SAYS(ps_measure_scene(NULL, 0, &needed), "cut short");
    SAYS(ps_measure_scenes(NULL, 0, &needed), "from 1 to 1024");
    SAYS(ps_measure_scenes((ps_file[]){{words, size}, {words, SIZE_MAX}}, 2, &needed), "addressed");
    for (size_t shorter = 0; shorter < size; shorter++)
        SAYS(ps_measure_scene(words, shorter, &needed), "cut short");
    const struct {
        int word;
        int64_t value;
        const char *words;
    } damages[] = {{0, 0, "not a .pscene"},
                   {VERSION, 3, "newer release"},
                   {SECTION, 0, "section that is unknown"},
                   {PARENT, 1, "come before it"},
                   {TRIGGER, 3, "trigger"},
                   {EMITTER_ID, -1, "below 2^32"},
                   {LIFETIME, 0, "lifetimes"},
                   {LOOP, -1, "loop_us"},
                   {NAME, 0, "unknown kind"}};
    for (size_t i = 0; i < LENGTH(damages); i++) {
        const int64_t sound = words[damages[i].word];
        words[damages[i].word] = damages[i].value;
        seal(words, size);
        SAYS(ps_load_scene(words, size, scratch, sizeof scratch, &scene), damages[i].words);
        words[damages[i].word] = sound;
    }
    seal(words, size);
    CHECK(!scene.effects && !ps_load_scene(words, size, scratch, sizeof scratch, &scene));
    memset(words, 0xFF, sizeof words);
    CHECK(scene.effect_count == 1 && scene.effects->stages->kind == PS_STAGE_BOX);
    CHECK(ps_schedule_count(scene.effects->schedule, 0) == 3);
}

static void every_generation_has_the_same_bytes_at_each_level_of_simd(void) {
    const double times_us[] = {0, 1.6e6, 3e6}, places[] = {0, 1, 0, 3, 2, 0, 1, 1, 1},
                 turns[] = {0, 0, 0, 1, 0.5, 0.5, 0.5, 0.5, 0, 1, 0, 0};
    const ps_trajectory path = {{3, times_us, places}, turns, NULL};
    const ps_curve curve = {2, ENDS, turns};
    ps_schedule once;
    ps_piece pieces[2];
    CHECK(!ps_schedule_init(&once, pieces, NULL, 0, false, &(ps_event){0, 1}, 1, 0));
    ps_effect_def effects[PS_MAX_GENERATIONS];
    ps_stage stages[PS_MAX_GENERATIONS][13];
    for (uint32_t i = 0; i < PS_MAX_GENERATIONS; i++) {
        const ps_schedule *schedule = i == 0 ? &steady : i == 1 ? &burst : &once;
        const ps_trigger trigger = i % 2 ? PS_AT_DEATH : PS_ALONG_LIFE;
        const ps_stage all[] = {
            {PS_STAGE_DIRECTION, .direction.vector = {1, 1, 0}},
            {PS_STAGE_VELOCITY, .velocity = {{0, 2, 0}, i ? 0.5 : 0}},
            {PS_STAGE_CYLINDER, .cylinder.radius = 0.5},
            {PS_STAGE_CONE, .cone = {range(1, 2), 30}},
            {PS_STAGE_ORIGIN, .origin = {path, 0.5}},
            {PS_STAGE_SCATTER, .scatter = {0.1, 1}},
            {PS_STAGE_KILL_PLANE, .kill_plane = {{0, -2, 0}, {0, 1, 0}}},
            {PS_STAGE_FORCES, .forces = {{0, -9.8, 0}, 0.5, {1, 0, 0}}},
            {PS_STAGE_TURBULENCE, .turbulence = {0.25, 2, 700000, 500000}},
            {PS_STAGE_SIZE, .size.curve = curve},
            {PS_STAGE_COLOR, .color = curve},
            {PS_STAGE_SIZE_SCALE, .size_scale = range(1, 2)},
            {PS_STAGE_ROTATION, .rotation.spin_deg = range(-90, 90)},
        };
        effects[i] = (ps_effect_def){schedule,
                                     300000,
                                     600000,
                                     stages[i],
                                     .seed = 7,
                                     .emitter_id = i,
                                     .parent = i ? effects + i - 1 : NULL,
                                     .trigger = trigger};
        for (size_t stage = 0; stage < LENGTH(all); stage++)
            if (!i || all[stage].kind != PS_STAGE_ORIGIN)
                stages[i][effects[i].stage_count++] = all[stage];
        const ps_effect_query query = {.effect = effects + i, .time_us = 2000000};
        play(query, &played);
        for (ps_context context = {0}; context.simd <= ps_cpu_simd(); context.simd++) {
            memset(other.rows, 0xFF, sizeof other.rows);
            play_with(&context, query, &other);
            CHECK(frames_are_the_same());
        }
    }
}

/* FNV-1a over an effect's widest rows, which must be the same at each level of SIMD. */
static uint32_t sum_of_rows(const ps_effect_def *effect, size_t least_count) {
    static ps_oriented_particle rows[MOST_ROWS];
    const ps_effect_query query = {effect, 1530000, MOST_ROWS, .has_orientations = true};
    uint32_t sums[PS_SIMD_AVX512 + 1];
    CHECK(!ps_effect_def_fault(effect));
    for (int simd = 0; simd <= ps_cpu_simd(); simd++) {
        const ps_context context = {.simd = simd};
        void *memory = malloc(ps_particles_scratch(&context, &query));
        ps_effect_frame frame;
        if (!memory || ps_count_particles(&context, &query, &frame, memory) ||
            frame.count > MOST_ROWS)
            abort();
        CHECK(frame.count >= least_count);
        CHECK(!ps_write_particles(&context, &query, &frame,
                                  (ps_effect_rows){rows, sizeof *rows, true}, memory));
        free(memory);
        sums[simd] = 2166136261u;
        for (size_t i = 0; i < frame.count * sizeof *rows; i++)
            sums[simd] = (sums[simd] ^ ((const unsigned char *)rows)[i]) * 16777619u;
        CHECK(sums[simd] == sums[0]);
    }
    return sums[0];
}

/* The Python tests check the values against a slow twin. These sums hold every compiler to them. */
static void ribbons_tumbles_and_impacts_have_known_bits(void) {
    static const double times_us[] = {0, 1250000, 2000000}, places[] = {0, 1, 0, 2, 1, 0, 3, 2, 1};
    static const uint8_t jumps[] = {0, 1, 0};
    const ps_stage ribbon_stages[] = {
        {PS_STAGE_CHANCE, .chance = 0.25},
        {.kind = PS_STAGE_RIBBON},
        {PS_STAGE_ORIGIN, .origin = {{{3, times_us, places}, NULL, jumps}, 0}},
        {PS_STAGE_SCATTER, .scatter = {0, 3}},
        {PS_STAGE_KILL_PLANE, .kill_plane = {{0}, {0, 1}}},
    };
    const ps_stage stone_stages[] = {
        {PS_STAGE_CHANCE, .chance = 0.125},
        {PS_STAGE_SCATTER, .scatter = {0, 3}},
        {PS_STAGE_BOUNCE, .bounce = {{{0, -1}, {0, 1}}, 0.5, 0.25, 3}},
        {PS_STAGE_FORCES, .forces = {{0, -10}, .drag = 0.5}},
    };
    const ps_stage chip_stages[] = {
        {PS_STAGE_DIRECTION, .direction = {{1, 0, 0}, true}},
        {PS_STAGE_ORIGIN, .origin = {{{1, times_us, places}, NULL, NULL}, 0}},
        {PS_STAGE_TUMBLE, .tumble = range(90, 400)},
    };
    ps_effect_def ribbon = effect_of(&steady, ribbon_stages, LENGTH(ribbon_stages)),
                  stones = effect_of(&steady, stone_stages, LENGTH(stone_stages)),
                  chips = effect_of(&burst, chip_stages, LENGTH(chip_stages));
    chips.parent = &stones;
    chips.trigger = PS_AT_BOUNCE;
    CHECK(sum_of_rows(&ribbon, 200) == 0x3E805288);
    CHECK(sum_of_rows(&chips, 200) == 0x8FE91D90);

    ribbon.least_lifetime_us--;
    SAYS(ps_effect_def_fault(&ribbon), "one lifetime");
    const ps_stage both[] = {ribbon_stages[1], chip_stages[2]};
    ribbon = effect_of(&steady, both, LENGTH(both));
    SAYS(ps_effect_def_fault(&ribbon), "cannot tumble");
    ps_layer layer = {&stones, .most = 1};
    ps_look look = ps_default_look();
    look.is_ribbon = true;
    const ps_scene scene = {.layers = &layer, .layer_count = 1, .looks = &look, .look_count = 1};
    SAYS(ps_scene_fault(&scene), "ribbon stage");
}

static void sheets_and_looks_are_checked(void) {
    const uint8_t pixel[4] = {0};
    CHECK(!ps_sheet_fault(&(ps_sheet){pixel, 8192, 8192, 256, 256}));
    SAYS(ps_sheet_fault(&(ps_sheet){NULL, 1, 1, 1, 1}), "needs pixels");
    SAYS(ps_sheet_fault(&(ps_sheet){pixel, 8193, 1, 1, 1}), "8192");
    SAYS(ps_sheet_fault(&(ps_sheet){pixel, 4, 4, 0, 1}), "must divide");
    SAYS(ps_sheet_fault(&(ps_sheet){pixel, 4, 4, 1, 3}), "must divide");
    SAYS(ps_sheet_fault(&(ps_sheet){pixel, 8192, 8192, 8192, 8192}), "65536 cells");
    CHECK(ps_sheet_texels(&(ps_sheet){pixel, 10, 3, 2, 1}) == 2 * (5 * 3 + 2 + 1));

    const ps_look soft = ps_default_look();
    CHECK(!ps_looks_fault(&soft, 1, 0) && soft.aspect == 1 && !soft.texture.cell_count);
    SAYS(ps_looks_fault(&soft, 0, 0), "from 1 to 65536");
    CHECK(!ps_looks_fault(&(ps_look){.texture = {1, 2, 2, 2}}, 1, 11 + PS_ATLAS_SLACK));
    const double falling[] = {1, 0};
    const struct {
        ps_look look;
        const char *words;
    } damages[] = {{{.texture = {2, 2, 2, 2}}, "in its slack"},
                   {{.texture = {SIZE_MAX, 1, 1, 1}}, "past the end"},
                   {{.texture = {0, 8192, 8192, 65536}}, "past the end"},
                   {{.texture = {0, 0, 1, 1}}, "1 to 8192"},
                   {{.texture = {0, 1, 1, -1}}, "65536 cells"},
                   {{.play = (ps_play)3}, "play is unknown"},
                   {{.cells_a_second = INFINITY}, "must be finite"},
                   {{.aspect = NAN}, "must be finite"},
                   {{.stretch_us = -1}, "at least 0"},
                   {{.additive = {2, falling, falling}}, "which rise"},
                   {{.normal = {NAN}}, "normal and axis must be finite"},
                   {{.stretch_us = 1, .normal = {1}}, "at most one of"}};
    for (size_t i = 0; i < LENGTH(damages); i++)
        SAYS(ps_looks_fault(&damages[i].look, 1, 11 + PS_ATLAS_SLACK), damages[i].words);
}

/* The atlas is no larger than the header asks, so a sanitizer sees any read past it. */
static void sprites_are_clamped_and_the_slack_has_no_weight(void) {
    const uint8_t pixels[] = {0, 255, 0, 255, 255, 0, 0, 255};
    const ps_sheet sheet = {pixels, 2, 1, 2, 1};
    const size_t atlas_texels = 1 + ps_sheet_texels(&sheet) + PS_ATLAS_SLACK;
    ps_texel *atlas = malloc(atlas_texels * sizeof *atlas);
    memset(atlas, 0xFF, atlas_texels * sizeof *atlas);
    ps_look looks[] = {ps_default_look(), ps_default_look()};
    looks[1].texture = ps_add_sheet(&sheet, true, atlas, 1);
    looks[1].play = PS_HOLD_ONE_CELL;
    CHECK(!ps_looks_fault(looks, 2, atlas_texels));
    CHECK(atlas[0].channels[0] == 65535 && !atlas[1].channels[0] && atlas[3].channels[1] == 65535);

    const float values[] = {1, 99};
    const ps_column one = {values, 0, PS_F32}, large = {values + 1, 0, PS_F32};
    const ps_sprite_columns columns = {1, .size = large, .color = {one, one, one, large},
                                       .look = large, .variant = large};
    ps_sprite sprite;
    ps_make_sprites(&plain, &columns, looks, 2, &sprite);
    CHECK(sizeof sprite == 48 && sprite.position[0] == 0 && sprite.color[3] == 0x3C00);
    CHECK(sprite.look == 1 && sprite.cell == 1 && !sprite.mix && sprite.cover == 255);

    sprite.look = sprite.cell = sprite.next_cell = UINT16_MAX;
    sprite.mix = 100;
    float planes[3][9] = {{0}};
    const ps_picture picture = {{{0, 0, 5}, {0, 0, -1}},  {1, 0, 0}, {0, 1, 0}, 9, 3, 3,
                                .planes = (float *)planes};
    ps_render_sprites(&plain, &(ps_sprite_list){&sprite, 1, looks, 2, .atlas = atlas}, &picture,
                      &(ps_render_options){0}, scratch);
    for (int pixel = 0; pixel < 9; pixel++)
        CHECK(fabsf(planes[0][pixel] - 1) < 1e-5f && planes[1][pixel] == 0);
    free(atlas);
}

/* A scene made by hand, whose one effect has 1000 births a second that live for a second. */
static ps_scene scene_of(ps_effect_def *effect, ps_layer *layer, ps_look *look) {
    *effect = ps_default_effect(&steady);
    *layer = (ps_layer){effect, .most = 1000};
    *look = ps_default_look();
    return (ps_scene){.layers = layer, .layer_count = 1, .looks = look, .look_count = 1};
}

static void a_player_steers_instances_and_orders_another_view(void) {
    enum { COUNT = 10 };
    static uint64_t memory[2][20000];
    ps_effect_def effect;
    ps_layer layer;
    ps_look look;
    const ps_scene scene = scene_of(&effect, &layer, &look);
    ps_player player, view;
    CHECK(!ps_start_player(&player, &scene, (ps_player_room){COUNT, 1, 1}, memory, sizeof *memory));
    CHECK(!ps_start_player(&view, &scene, (ps_player_room){.sprites = COUNT - 1}, memory + 1,
                           sizeof *memory));

    const double times_us[] = {5000, 25000}, places[] = {0, 0, 0, 0, 0, 20};
    ps_instance instance = ps_default_instance(4);
    instance.start_us = 5000;
    instance.path.path = (ps_curve){2, times_us, places};
    CHECK(ps_instance_end_us(&scene, &instance) == INT64_MAX);
    instance.stop_us = 15000;
    CHECK(ps_instance_end_us(&scene, &instance) == 1015000);

    const ps_camera front = {{0, 0, 99}, {0, 0, -1}}, back = {{0, 0, -99}, {0, 0, 1}};
    ps_sprite sprites[COUNT];
    ps_draw draws[COUNT], other_draws[COUNT];
    size_t count;
    CHECK(!ps_begin_frame(&plain, &player, 5000, NULL, PS_OWN_INSTANCES, &count) && count == 5);
    CHECK(!ps_begin_frame(&plain, &player, 5000, NULL, 0, &count) && count == 0);
    CHECK(ps_begin_frame(&plain, &player, 5000, NULL, 1, &count) == PS_BAD_VALUE);
    SAYS(player.fault, "NULL");
    CHECK(!ps_begin_frame(&plain, &player, 20000, &instance, 1, &count) && count == COUNT);
    CHECK(ps_order_frame(&plain, &player, &view, &back, sprites, draws, &count) == PS_BAD_VALUE);
    CHECK(!player.fault && !ps_finish_frame(&plain, &player, &front, sprites, draws, &count));
    CHECK(ps_order_frame(&plain, &player, &view, &back, sprites, draws, &count) == PS_NO_ROOM);
    CHECK(!ps_start_player(&view, &scene, view.needed, memory + 1, sizeof *memory));

    /* A history that is refused leaves the frame finished. */
    CHECK(ps_set_player_history(&player, &(ps_steady_history){.roster.count = 1}) == PS_NO_ROOM);
    CHECK(!ps_order_frame(&plain, &player, &view, &back, sprites, other_draws, &count));
    for (uint32_t i = 0; i < COUNT; i++) {
        CHECK(sprites[i].position[2] == (float)(i + 1));
        CHECK(draws[i].row == i && other_draws[i].row == COUNT - 1 - i);
    }

    /* A player that has served as a view no longer has a frame of its own. */
    CHECK(!ps_begin_frame(&plain, &view, 5000, NULL, 0, &count));
    CHECK(!ps_finish_frame(&plain, &view, &back, sprites, draws, &count));
    CHECK(!ps_order_frame(&plain, &view, &player, &front, sprites, draws, &count));
    CHECK(ps_order_frame(&plain, &player, &view, &back, sprites, draws, &count) == PS_BAD_VALUE);
}

static void a_gpu_gets_an_atlas_and_four_corners_for_each_draw(void) {
    ps_effect_def effect;
    ps_layer layer;
    ps_look look;
    ps_scene scene = scene_of(&effect, &layer, &look);
    ps_texel atlas[1 + PS_ATLAS_SLACK] = {{{0}}};
    const uint8_t pixel[] = {255, 0, 0, 255};
    look.texture = ps_add_sheet(&(ps_sheet){pixel, 1, 1, 1, 1}, false, atlas, 0);
    scene.atlas = atlas;
    scene.atlas_texels = LENGTH(atlas);
    scene.textures = &look.texture;
    scene.texture_count = 1;
    CHECK(!ps_scene_fault(&scene) && ps_gpu_data_size(&scene, 1) == SIZE_MAX);
    void *memory = malloc(ps_gpu_data_size(&scene, 64));
    const ps_gpu_data data = ps_make_gpu_data(&scene, 64, memory);
    CHECK(data.width <= 64 && data.height <= 64);
    for (int level = 0; level < PS_GPU_MIPMAPS; level++)
        CHECK(!memcmp(data.mipmaps[level], pixel, sizeof pixel));

    const ps_sprite sprites[] = {{.position = {0, 0, 9}, .size = 2},
                                 {.position = {3, 0, 0}, .size = 2, .color = {[3] = 0x3C00}}};
    const ps_draw draws[] = {{1, 0, 1}, {0, 0, 1}};
    const ps_view view = {{{0, 0, 5}, {0, 0, -1}}, {1, 0, 0}, {0, 1, 0}, 1e-6, false};
    ps_vertex vertices[8];
    ps_make_vertices(&plain, &(ps_vertex_request){&scene, &data, sprites, draws, 2, view},
                     vertices);
    for (int corner = 0; corner < 4; corner++) {
        const float *at = vertices[corner].position;
        CHECK(fabsf(at[0] - (corner & 1 ? 4 : 2)) + fabsf(at[1] - (corner & 2 ? 1 : -1)) < 1e-3f);
        CHECK(vertices[corner].has_texture == 1 && vertices[corner].color[3] == 1);
        CHECK(!memcmp(vertices + 4 + corner, &(ps_vertex){.soft = 0}, sizeof *vertices));
    }
    free(memory);
}

int main(void) {
    CHECK(ps_version() == PS_VERSION);
    steady_sets_the_count_of_next();
    for (ps_order_kind kind = 0; ps_order_traits_of(kind); kind++)
        a_cloud_gets_the_draws_of_its_kinds_own_call(kind);
    orders_are_checked();
    audit_sets_the_count_of_next();
    some_rows_can_be_gathered();
    nothing_needs_no_buffers();
    a_size_of_scratch_never_wraps();
    schedules_are_checked();
    layouts_are_checked();
    trajectories_are_checked_and_need_no_jumps();
    each_status_has_its_own_text();
    make_schedules();
    defaults_are_as_the_header_says();
    definitions_are_checked();
    stages_are_checked();
    instances_are_checked();
    a_frame_is_refused_with_a_status();
    a_bounce_does_not_depend_on_the_others_in_its_run();
    packed_scenes_are_checked();
    every_generation_has_the_same_bytes_at_each_level_of_simd();
    ribbons_tumbles_and_impacts_have_known_bits();
    sheets_and_looks_are_checked();
    sprites_are_clamped_and_the_slack_has_no_weight();
    a_player_steers_instances_and_orders_another_view();
    a_gpu_gets_an_atlas_and_four_corners_for_each_draw();
    return failures != 0;
}
