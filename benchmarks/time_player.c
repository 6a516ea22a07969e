/* Plays each .pscene that is named, in turns. Prints each one's sprites and median seconds a frame.
 */
#include <partsort.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_SCENES = 8, MOST_SPRITES = 250000, TURNS = 15, SPRITES_A_TURN = 4000000 };

static ps_sprite sprites[MOST_SPRITES];
static ps_draw draws[2 * MOST_SPRITES];

static void start(const char *path, ps_scene *scene, ps_player *player) {
    static char bytes[1 << 20];
    FILE *file = fopen(path, "rb");
    const size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    const ps_player_room room = {.sprites = MOST_SPRITES};
    size_t needed;
    if (ps_measure_scene(bytes, size, &needed) ||
        ps_load_scene(bytes, size, malloc(needed), needed, scene))
        exit(1);
    needed = ps_player_size(scene, room);
    if (ps_start_player(player, scene, room, malloc(needed), needed))
        exit(1);
    fclose(file);
}

static size_t play(const ps_context *context, ps_player *player, int64_t frame) {
    static const ps_camera camera = {{0, 1, 5}, {0, 0, -1}};
    size_t count, draw_count;
    if (ps_begin_frame(context, player, 4000000 + frame * 16667, NULL, PS_OWN_INSTANCES, &count) ||
        ps_finish_frame(context, player, &camera, sprites, draws, &draw_count))
        exit(1);
    return count;
}

static double now(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argument_count, char **arguments) {
    static ps_scene scenes[MOST_SCENES];
    static ps_player players[MOST_SCENES];
    static double seconds[MOST_SCENES][TURNS];
    const ps_context context = {.simd = ps_cpu_simd()};
    const int count = argument_count - 1 < MOST_SCENES ? argument_count - 1 : MOST_SCENES;
    for (int i = 0; i < count; i++)
        start(arguments[i + 1], scenes + i, players + i);
    for (int turn = 0; turn < TURNS; turn++) {
        for (int i = 0; i < count; i++) {
            const int64_t frames = SPRITES_A_TURN / (int64_t)play(&context, players + i, 0);
            const double began = now();
            for (int64_t frame = 0; frame < frames; frame++)
                play(&context, players + i, frame);
            seconds[i][turn] = (now() - began) / (double)frames;
        }
    }
    for (int i = 0; i < count; i++) {
        qsort(seconds[i], TURNS, sizeof **seconds, compare);
        printf("%zu %g\n", play(&context, players + i, 0), seconds[i][TURNS / 2]);
    }
    return 0;
}
