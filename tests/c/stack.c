/* Runs each kernel on a painted fiber, with its tasks inline, and sees how deep it went. Keys are
   chosen to make the sort recurse as far as it can. */
#define _XOPEN_SOURCE 600
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "partsort.h"

enum { PROMISED = 32 << 10, PAINT = 0xA5, COUNT = 300000, SIDE = 64 };

static ps_context context;
static size_t count;
static uint64_t keys[COUNT], numbers[2][COUNT], scratch[16 * COUNT];
static uint32_t order[COUNT], emitters[3][COUNT], lists[4][COUNT];
static float floats[4 * COUNT], planes[4 * SIDE * SIDE];
static ps_live_particle live[COUNT];

static const ps_column wide = {keys, 8, PS_U64}, narrow = {keys, 8, PS_U32},
                       real = {floats, 4, PS_F32};

static ps_particles particles(void) {
    return (ps_particles){narrow, {{keys, 8, PS_I64}, {emitters[2], 4, PS_U32}}, count};
}

static void require(bool holds) {
    if (!holds)
        abort();
}

static void argsort(void) {
    ps_argsort(&context, wide, count, false, order, scratch);
    ps_lexsort(&context, (ps_sort_key[]){{wide, false}, {narrow, true}, {wide, true}}, 3, count,
               order, scratch);
    for (size_t length = 8; length <= 1000; length *= 125)
        ps_argsort_many(&context, wide, (ptrdiff_t)length * 8, count / length, length, false, order,
                        scratch);
    ps_argsort(&context, narrow, count, true, order, scratch);
    require(ps_is_sorted(&context, narrow, &(ps_column){order, 4, PS_U32}, count, true, scratch));
}

static void pack_keys(void) {
    ps_key_field fields[] = {{wide, PS_INTEGER, 0, 16, false, 0},
                             {real, PS_QUANTIZED, 16, 16, false, 0},
                             {real, PS_FLOAT, 32, 32, false, 0}};
    ps_key_layout layout = {fields, 3, .depth_far = 1, .wrap = true, .wide = true};
    require(ps_pack_keys(&context, &layout, count, numbers[0]) == PS_OK);
}

static void sort_particles(void) {
    ps_particles frame = particles();
    require(ps_sort_particles(&context, &frame, 0, order, scratch) == PS_OK);
    require(ps_particle_keys(&context, &frame, 4, numbers[0], scratch) == PS_OK);
}

static void crossfade(void) {
    ps_particles frame = particles();
    size_t draw_count;
    for (ps_fade fade = {4, 1, 0}; fade.depth_step < 1e8; fade.depth_step *= 1e7f)
        require(ps_crossfade(&context, &frame, &fade, (void *)live, &draw_count, scratch) == PS_OK);
}

static void sort_steady(void) {
    ps_particles frame = particles();
    ps_steady_history history[3] = {{.ranks = NULL}};
    for (int i = 0; i < 2; i++, frame.depth = wide) {
        history[i + 1] = (ps_steady_history){{0, numbers[i], emitters[i]}, lists[i]};
        require(ps_steady_order(&context, &frame, 0, history + i, history + i + 1, order,
                                scratch) == PS_OK);
    }
}

static void order_cloud(void) {
    static ps_draw draws[2 * COUNT];
    const ps_cloud cloud = {{narrow, real, real}, particles().identities, count};
    for (ps_order_kind kind = 0; ps_order_traits_of(kind); kind++) {
        const ps_order chosen = {kind, 4, 4, .band = 1};
        ps_steady_history none = {.ranks = NULL}, next = {{0, numbers[0], emitters[0]}, lists[0]};
        size_t draw_count;
        require(ps_order_cloud_scratch(&chosen, count, 0) <= sizeof scratch);
        require(!ps_order_cloud(&context, &chosen, &cloud, &(ps_camera){{0}, {1}}, &none, &next,
                                draws, &draw_count, scratch));
    }
}

static void audit_order(void) {
    ps_particles frame = particles();
    ps_audit_history none = {.rows = NULL},
                     next = {{0, numbers[0], emitters[0]}, lists[0], lists[1], 0};
    require(ps_audit_order(&context, &frame, &none, &next, &(ps_order_audit){0}, scratch) == PS_OK);
}

/* The effects are made apart from their kernels, so that only the core's stack is measured. */
static ps_effect_def orbiting[PS_MAX_GENERATIONS], bouncing[PS_MAX_GENERATIONS];

/* The longest families, in which each has at most one child, with all the stages that go together.
 */
static void make_families(void) {
    static const double ends[] = {0, 1e6}, values[] = {0, 0, 0, 1, 1, 0, 0, 0}, area = 1,
                        vertices[18] = {1, 0, 0, 0, 1, 0, 0, 0, 1, 2, 0, 0, 0, 2};
    static const uint32_t triangle[] = {0, 1, 2};
    static ps_schedule ramp, once;
    static ps_piece pieces[2][3];
    static ps_stage stages[2][PS_MAX_GENERATIONS][24];
    const ps_event rates[] = {{0, 0}, {1000000, (int64_t)count * PS_RATE_SCALE}};
    require(!ps_schedule_init(&ramp, pieces[0], rates, 2, true, NULL, 0, 0));
    require(!ps_schedule_init(&once, pieces[1], rates, 1, false, &(ps_event){0, 1}, 1, 0));
    const ps_curve curve = {2, ends, values};
    const ps_trajectory turning = {curve, values, NULL};
    const ps_mesh mesh = {3, 1, vertices, triangle, &area};
    const ps_value range = {.most = 1};
    const ps_stage all_stages[] = {
        {PS_STAGE_BOX, .box = {{1, 1, 1}}},
        {PS_STAGE_CYLINDER, .cylinder = {2, 1, 1}},
        {PS_STAGE_SPHERE, .sphere = {2, 1}},
        {PS_STAGE_SURFACE, .surface = {mesh, 2, ends, 1}},
        {PS_STAGE_CONE, .cone = {range, 30}},
        {PS_STAGE_RADIAL_SPEED, .radial_speed = range},
        {PS_STAGE_ORIGIN, .origin = {turning, 1}},
        {PS_STAGE_SCATTER, .scatter = {1, 1}},
        {PS_STAGE_KILL_PLANE, .kill_plane = {{0, -9}, {0, 1}}},
        {PS_STAGE_BOUNCE, .bounce = {{{0}, {0, 1}}, 0.5, 0.5, 8}},
        {PS_STAGE_FORCES, .forces = {{0, -90}, .drag = 1}},
        {PS_STAGE_ORBIT, .orbit = {{0, 1}, range, {.curve = curve}}},
        {PS_STAGE_TURBULENCE, .turbulence = {1, 1, 9, 9}},
        {PS_STAGE_CARRIER, .carrier = turning},
        {PS_STAGE_SIZE, .size.curve = curve},
        {PS_STAGE_COLOR, .color = curve},
        {PS_STAGE_SIZE_SCALE, .size_scale = range},
        {PS_STAGE_TINT, .tint = {2, values}},
        {PS_STAGE_OPACITY, .opacity.curve = curve},
        {PS_STAGE_INHERIT, .inherit = {true, true}},
        {PS_STAGE_ROTATION, .rotation = {range, range}},
    };
    for (int generation = 0; generation < PS_MAX_GENERATIONS; generation++) {
        const ps_schedule *schedule = generation ? &once : &ramp;
        for (int bounces = 0; bounces < 2; bounces++) {
            ps_effect_def *effect = (bounces ? bouncing : orbiting) + generation;
            ps_stage *own = stages[bounces][generation];
            *effect = (ps_effect_def){schedule, 1, 1000000, own,
                                      .parent = generation ? effect - 1 : NULL};
            /* Each stage is kept if it goes with those before it. */
            for (size_t i = 0; i < sizeof all_stages / sizeof *all_stages; i++) {
                if (bounces && all_stages[i].kind == PS_STAGE_KILL_PLANE)
                    continue;
                own[effect->stage_count++] = all_stages[i];
                effect->stage_count -= ps_effect_def_fault(effect) != NULL;
            }
            require(effect->stage_count >= 16);
        }
    }
}

static void effects(void) {
    static const ps_effect_rows effect_rows = {live, sizeof *live, false};
    static ps_effect_frame effect_frame;
    static ps_instance instance;
    instance = ps_default_instance(1);
    for (int variant = 0; variant < 2 * PS_MAX_GENERATIONS; variant++) {
        const ps_effect_query query = {(variant % 2 ? bouncing : orbiting) + variant / 2, 250000,
                                       COUNT, &instance, .instance_count = 1};
        require(ps_particles_scratch(&context, &query) <= sizeof scratch);
        require(!ps_count_particles(&context, &query, &effect_frame, scratch) &&
                effect_frame.count);
        require(!ps_write_particles(&context, &query, &effect_frame, effect_rows, scratch));
    }
}

/* The youngest of the bouncing family, as a ribbon from each impact and as a tumbling quad. */
static void ribbons_and_tumbles(void) {
    static ps_oriented_particle oriented[COUNT];
    static ps_stage stages[24];
    static ps_effect_frame effect_frame;
    static ps_effect_def effect;
    for (int is_ribbon = 0; is_ribbon < 2; is_ribbon++) {
        effect = bouncing[PS_MAX_GENERATIONS - 1];
        memcpy(stages + is_ribbon, effect.stages, effect.stage_count * sizeof *stages);
        stages[is_ribbon ? 0 : effect.stage_count].kind =
            is_ribbon ? PS_STAGE_RIBBON : PS_STAGE_TUMBLE;
        effect.stages = stages;
        effect.stage_count++;
        effect.least_lifetime_us = effect.most_lifetime_us;
        effect.trigger = PS_AT_BOUNCE;
        const ps_effect_query query = {&effect, 250000, COUNT, .has_orientations = true};
        const ps_effect_rows effect_rows = {oriented, sizeof *oriented, true};
        require(!ps_effect_def_fault(&effect));
        require(!ps_count_particles(&context, &query, &effect_frame, scratch) &&
                effect_frame.count && effect_frame.count <= COUNT);
        require(!ps_write_particles(&context, &query, &effect_frame, effect_rows, scratch));
    }
}

static void player(void) {
    static const double ends[] = {0, 1e6}, values[] = {0, 0, 0, 1, 1, 0, 0, 0}, shares[] = {0.9, 1};
    static ps_sprite sprites[COUNT];
    static ps_draw draws[2 * COUNT];
    static ps_player player, view;
    static ps_instance instance;
    static const ps_camera camera = {{0}, {1}};
    static ps_look look = {.aspect = 1, .normal = {0, 1}};
    static ps_effect_def in_world_space;
    static ps_layer layers[] = {{orbiting, .most = COUNT},
                                {bouncing + PS_MAX_GENERATIONS - 1, .most = COUNT},
                                {&in_world_space, .most = COUNT}};
    static ps_scene scene = {.layers = layers, .layer_count = 3, .looks = &look, .look_count = 1};
    in_world_space = *orbiting;
    while (in_world_space.stages[in_world_space.stage_count - 1].kind >= PS_STAGE_CARRIER)
        in_world_space.stage_count--;
    instance = ps_default_instance(1);
    instance.path = (ps_trajectory){{2, ends, values}, values, NULL};
    instance.density_steps = (ps_curve){2, ends, shares};
    const ps_player_room room = {COUNT / 8, 1, 4};
    const size_t half = sizeof scratch / 2;
    for (ps_order_kind kind = 0; ps_order_traits_of(kind); kind++) {
        size_t sprite_count, draw_count;
        scene.order = (ps_order){kind, 0.1f, 0.1f, .band = 1};
        require(!ps_start_player(&player, &scene, room, scratch, half));
        require(!ps_start_player(&view, &scene, room, (char *)scratch + half, half));
        require(!ps_begin_frame(&context, &player, 120000, &instance,
                                kind % 2 ? PS_OWN_INSTANCES : 1, &sprite_count) &&
                sprite_count);
        require(!ps_finish_frame(&context, &player, &camera, sprites, draws, &draw_count));
        require(!ps_order_frame(&context, &player, &view, &camera, sprites, draws, &draw_count));
        require(ps_instance_end_us(&scene, &instance) > 0);
    }
}

/* Loads a stored scene twice over, and prepares sprites of its looks for a GPU. */
static void load_for_gpu(void) {
    static const unsigned char bytes[] = {
#include "stored_v4.inc"
    };
    static const ps_file files[] = {{bytes, sizeof bytes}, {bytes, sizeof bytes}};
    static ps_scene scene;
    static ps_sprite sprites[SIDE];
    static ps_draw draws[SIDE];
    static ps_vertex vertices[4 * SIDE];
    const size_t half = sizeof scratch / 2;
    require(!ps_load_scenes(files, 2, scratch, half, &scene));
    require(ps_gpu_data_size(&scene, 4096) <= half);
    const ps_gpu_data data = ps_make_gpu_data(&scene, 4096, (char *)scratch + half);
    for (uint16_t i = 0; i < SIDE; i++) {
        sprites[i] = (ps_sprite){.size = 1, .look = i};
        draws[i] = (ps_draw){i, 0, 1};
    }
    const ps_view view = {{{0, 1, 5}, {0, 0, -1}}, {1, 0, 0}, {0, 1, 0}, 0.01, false};
    ps_make_vertices(&context, &(ps_vertex_request){&scene, &data, sprites, draws, SIDE, view},
                     vertices);
}

static void render(void) {
    ps_sprites sprites = {count, {real, real, real}, .diameters = floats, .colors = floats};
    ps_picture picture = {{{0, 0, 5}, {0, 0, -1}}, {1, 0, 0}, {0, 1, 0}, 9, SIDE, SIDE,
                          .planes = planes};
    ps_camera_depth(&context, &picture.camera, true, sprites.position, count, (void *)order);
    ps_render_with(&context, &sprites, &picture, &(ps_render_options){0}, scratch);
}

static void looks(void) {
    static const uint8_t pixels[4 * 6 * 5];
    static const double ends[] = {0, 1};
    static ps_texel atlas[64 + PS_ATLAS_SLACK];
    static ps_sprite sprites[COUNT];
    static ps_look own[2];
    static const float one = 1;
    const ps_sheet sheet = {pixels, 6, 5, 2, 1};
    const ps_column ones = {&one, 0, PS_F32};
    require(!ps_sheet_fault(&sheet) && ps_sheet_texels(&sheet) <= 64);
    own[0] = own[1] = ps_default_look();
    own[1].texture = ps_add_sheet(&sheet, true, atlas, 0);
    own[1].additive = (ps_curve){2, ends, ends};
    own[1].normal[1] = own[1].normal[2] = 1;
    require(!ps_looks_fault(own, 2, sizeof atlas / sizeof *atlas));
    const ps_sprite_columns columns = {count, .size = ones, .look = narrow, .age_us = real};
    ps_make_sprites(&context, &columns, own, 2, sprites);
    const ps_picture picture = {{{0, 0, 5}, {0, 0, -1}}, {1, 0, 0}, {0, 1, 0}, 9, SIDE, SIDE,
                                .planes = planes};
    require(ps_render_sprites_scratch(count) <= sizeof scratch);
    own[0].is_ribbon = true;
    for (size_t i = 0; i < 8; i++)
        sprites[i] = (ps_sprite){{(float)i, (float)(i % 2)},
                                 1,
                                 .ribbon = {1, -1, 0.5f},
                                 .color = {0x3C00, 0x3C00, 0x3C00, 0x3C00}};
    ps_render_sprites(&context, &(ps_sprite_list){sprites, count, own, 2, .atlas = atlas}, &picture,
                      &(ps_render_options){0}, scratch);
}

static size_t depth_of(void (*kernel)(void)) {
    static unsigned char stack[1 << 18];
    static ucontext_t caller, fiber;
    memset(stack, PAINT, sizeof stack);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &caller;
    makecontext(&fiber, kernel, 0);
    swapcontext(&caller, &fiber);
    size_t untouched = 0;
    while (stack[untouched] == PAINT)
        untouched++;
    return sizeof stack - untouched;
}

static void run_tasks(const ps_context *own, ps_task *task, void *argument, int tasks) {
    (void)own;
    while (tasks--)
        task(argument, tasks);
}

/* Either clusters within clusters, or keys that rise but for a few such. */
static void make_keys(bool nearly_sorted) {
    for (uint32_t i = 0; i < count; i++) {
        uint64_t nested = (uint64_t)(ps_hash_unit(i, 1) * 0x1p32) << 31 >> (i % 63);
        keys[i] = nearly_sorted && i % 400 ? (uint64_t)i << 12 : nested;
        emitters[2][i] = i * 7919; /* so that no identity repeats */
    }
}

int main(void) {
#define KERNEL(name) \
    { \
        #name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } kernels[] = {KERNEL(argsort),
                   KERNEL(pack_keys),
                   KERNEL(sort_particles),
                   KERNEL(crossfade),
                   KERNEL(sort_steady),
                   KERNEL(order_cloud),
                   KERNEL(audit_order),
                   KERNEL(effects),
                   KERNEL(player),
                   KERNEL(render),
                   KERNEL(looks),
                   KERNEL(load_for_gpu),
                   KERNEL(ribbons_and_tumbles)};
    int failures = 0;
    for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
        size_t deepest = 0;
        for (int variant = 0; variant < 8; variant++) {
            count = variant & 1 ? COUNT : 2000;
            make_keys(variant & 2);
            make_families();
            context = (ps_context){run_tasks, NULL, 4, variant & 4 ? ps_cpu_simd() : PS_SIMD_NONE};
            size_t depth = depth_of(kernels[k].run);
            deepest = depth > deepest ? depth : deepest;
        }
        printf("%s %5zu bytes of stack: %s\n", deepest <= PROMISED ? "ok  " : "FAIL", deepest,
               kernels[k].name);
        failures += deepest > PROMISED;
    }
    return failures != 0;
}
