/* Times the player on one thread. The contestants take turns.

       time_player alone FILE...     prints each file's sprites and median seconds a frame
       time_player together FILE...  prints the name, sprites and best seconds of each contestant */
#include <partsort.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_SCENES = 8, MOST_SPRITES = 250000, TURNS = 15, SPRITES_A_TURN = 4000000 };
/* As in player.py. */
enum { INSTANCES_A_SCENE = 25, TIME_US = 3000000, START_STEP_US = 100000, SAMPLES = 181 };
enum { FRAME_US = 16667, ROUNDS = 200, MOST_INSTANCES = MOST_SCENES * INSTANCES_A_SCENE };

static const ps_camera CAMERA = {{0, 1, 5}, {0, 0, -1}}, OTHER_CAMERA = {{5, 1, 0}, {-1, 0, 0}};
static ps_context context;
static ps_sprite sprites[MOST_SPRITES];
static ps_draw draws[2 * MOST_SPRITES];
static size_t scene_count, draw_count;
static ps_player players[MOST_SCENES], joint_player, second_view;

static ps_file read_file(const char *path) {
    enum { MOST_BYTES = 8 << 20 };
    void *bytes = malloc(MOST_BYTES);
    FILE *file = fopen(path, "rb");
    if (!file || !bytes)
        exit(1);
    const size_t size = fread(bytes, 1, MOST_BYTES, file);
    fclose(file);
    return (ps_file){bytes, size};
}

static const ps_scene *load(const ps_file *files, size_t count) {
    ps_scene *scene = malloc(sizeof *scene);
    size_t size;
    if (ps_measure_scenes(files, count, &size) ||
        ps_load_scenes(files, count, malloc(size), size, scene))
        exit(1);
    return scene;
}

static void start(ps_player *player, const ps_scene *scene) {
    const ps_player_room room = {.sprites = MOST_SPRITES, .instances = MOST_INSTANCES};
    const size_t size = ps_player_size(scene, room);
    if (ps_start_player(player, scene, room, malloc(size), size))
        exit(1);
}

static size_t play(ps_player *player, int64_t time_us, const ps_instance *instances, size_t count) {
    size_t sprite_count;
    if (ps_begin_frame(&context, player, time_us, instances, count, &sprite_count) ||
        ps_finish_frame(&context, player, &CAMERA, sprites, draws, &draw_count))
        exit(1);
    return sprite_count;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* ---- Each file alone ---- */

static size_t play_own(ps_player *player, int64_t frame) {
    return play(player, 4000000 + frame * FRAME_US, NULL, PS_OWN_INSTANCES);
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_alone(void) {
    static double seconds[MOST_SCENES][TURNS];
    for (int turn = 0; turn < TURNS; turn++) {
        for (size_t i = 0; i < scene_count; i++) {
            const int64_t frames = SPRITES_A_TURN / (int64_t)play_own(players + i, 0);
            const double began = now();
            for (int64_t frame = 0; frame < frames; frame++)
                play_own(players + i, frame);
            seconds[i][turn] = (now() - began) / (double)frames;
        }
    }
    for (size_t i = 0; i < scene_count; i++) {
        qsort(seconds[i], TURNS, sizeof **seconds, compare);
        printf("%zu %g\n", play_own(players + i, 0), seconds[i][TURNS / 2]);
    }
}

/* ---- The files together. Each contestant returns its number of sprites. ---- */

static ps_instance still[MOST_INSTANCES], on_paths[MOST_INSTANCES], of_one_file[MOST_INSTANCES];
static size_t joint_count;

static void make_instances(void) {
    static double times_us[MOST_INSTANCES][SAMPLES], places[MOST_INSTANCES][SAMPLES][3];
    for (uint32_t id = 0; id < MOST_INSTANCES; id++) {
        of_one_file[id] = ps_default_instance(id);
        of_one_file[id].start_us = id % INSTANCES_A_SCENE * START_STEP_US;
        of_one_file[id].position[0] = id % 20;
        of_one_file[id].position[2] = id / 20;
        still[id] = of_one_file[id];
        still[id].scene = id / INSTANCES_A_SCENE;
        for (int sample = 0; sample < SAMPLES; sample++) {
            times_us[id][sample] = sample * FRAME_US;
            places[id][sample][0] = places[id][sample][2] = sample / 100.0;
        }
        on_paths[id] = still[id];
        const size_t first = (size_t)(still[id].start_us / FRAME_US);
        on_paths[id].path.path =
            (ps_curve){SAMPLES - first, times_us[id] + first, places[id][first]};
    }
}

static size_t apart(void) {
    size_t count = 0;
    for (size_t i = 0; i < scene_count; i++)
        count += play(players + i, TIME_US, of_one_file + i * INSTANCES_A_SCENE, INSTANCES_A_SCENE);
    return count;
}

static size_t first_alone(void) { return play(players, TIME_US, still, INSTANCES_A_SCENE); }

static size_t first_among_idle(void) {
    return play(&joint_player, TIME_US, still, INSTANCES_A_SCENE);
}

static size_t paths(void) {
    return play(&joint_player, TIME_US, on_paths, scene_count * INSTANCES_A_SCENE);
}

static size_t together(void) {
    return joint_count = play(&joint_player, TIME_US, still, scene_count * INSTANCES_A_SCENE);
}

/* This and sort_alone order the sprites that `together` left. */
static size_t other_view(void) {
    if (ps_order_frame(&context, &joint_player, &second_view, &OTHER_CAMERA, sprites, draws,
                       &draw_count))
        exit(1);
    return draw_count;
}

static size_t sort_alone(void) {
    static float depths[MOST_SPRITES];
    static uint32_t order[MOST_SPRITES];
    static uint64_t scratch[4 * MOST_SPRITES];
    ps_column position[3];
    for (int axis = 0; axis < 3; axis++)
        position[axis] = (ps_column){sprites->position + axis, sizeof *sprites, PS_F32};
    ps_camera_depth(&context, &OTHER_CAMERA, false, position, joint_count, depths);
    ps_argsort(&context, (ps_column){depths, sizeof *depths, PS_F32}, joint_count, true, order,
               scratch);
    return joint_count;
}

static void time_together(void) {
    struct {
        const char *name;
        size_t (*run)(void);
        size_t sprite_count;
        double best;
    } contestants[] = {{.name = "apart", apart},
                       {.name = "first_alone", first_alone},
                       {.name = "first_among_idle", first_among_idle},
                       {.name = "paths", paths},
                       {.name = "together", together},
                       {.name = "other_view", other_view},
                       {.name = "sort_alone", sort_alone}};
    const size_t count = sizeof contestants / sizeof *contestants;
    make_instances();
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < count; i++) {
            contestants[i].sprite_count = contestants[i].run(); /* which wins back the caches */
            const double began = now();
            contestants[i].run();
            const double seconds = now() - began;
            if (!round || seconds < contestants[i].best)
                contestants[i].best = seconds;
        }
    }
    for (size_t i = 0; i < count; i++)
        printf("%s %zu %g\n", contestants[i].name, contestants[i].sprite_count,
               contestants[i].best);
}

int main(int argument_count, char **arguments) {
    ps_file files[MOST_SCENES];
    if (argument_count < 3 || argument_count > 2 + MOST_SCENES)
        return 1;
    context.simd = ps_cpu_simd();
    scene_count = (size_t)argument_count - 2;
    for (size_t i = 0; i < scene_count; i++) {
        files[i] = read_file(arguments[i + 2]);
        start(players + i, load(files + i, 1));
    }
    start(&joint_player, load(files, scene_count));
    start(&second_view, joint_player.scene);
    if (!strcmp(arguments[1], "alone"))
        time_alone();
    else
        time_together();
    return 0;
}
