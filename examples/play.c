/* A small game, seen from two sides. A fire burns, and now and then pauses. A rocket flies over it,
   leaves a trail and sets off blasts. docs/embedding.md walks through the program.

       play SPRITES.glsl FIRE.pscene TRAIL.pscene BLAST.pscene [FRAME DUMP]

   With FRAME it draws only that frame, and writes the pixels, the sprites and each view's draws. */
#include <partsort.h>
#include <string.h>

#include "play_gl.h"

#ifndef FLOOR_HEIGHT
#define FLOOR_HEIGHT 0
#endif

/* The index of each file. The first two are also the places of their instances in the list. */
enum { FIRE, TRAIL, BLAST, FILE_COUNT };
enum { MOST_SPRITES = 200000, MOST_INSTANCES = 16, MOST_SAMPLES = 4096 };
enum { FRAME_US = 16667, FRAMES_A_LAP = 480, FRAMES_A_BLAST = 150, FRAMES_A_PAUSE = 240 };

static const ps_camera CAMERAS[VIEWS] = {{.eye = {0, 2, 16}, .forward = {0, 0, -1}},
                                         {.eye = {16, 2, 0}, .forward = {-1, 0, 0}}};

/* ---- The game ---- */

/* Times that rise, with `width` values for each. */
typedef struct {
    size_t width, count;
    double times_us[MOST_SAMPLES], values[3 * MOST_SAMPLES];
} sample_list;

typedef struct {
    ps_scene scene;
    ps_instance instances[MOST_INSTANCES];
    size_t instance_count;
    sample_list rocket_places, fire_densities;
} game_state;

/* Whether all that an instance gave birth to up to a time has died, with its descendants. */
static bool has_died(const ps_scene *scene, ps_instance instance, double up_to_us, int64_t now_us) {
    instance.stop_us = (int64_t)up_to_us;
    return ps_instance_end_us(scene, &instance) <= now_us;
}

/* Adds a sample for the present, and drops those that no living particle needs. */
static ps_curve add_sample(sample_list *list, const ps_scene *scene, const ps_instance *instance,
                           int64_t now_us, const double *values) {
    const size_t width = list->width;
    size_t dropped = 0;
    while (dropped + 1 < list->count &&
           has_died(scene, *instance, list->times_us[dropped + 1], now_us))
        dropped++;
    list->count -= dropped;
    memmove(list->times_us, list->times_us + dropped, list->count * sizeof(double));
    memmove(list->values, list->values + dropped * width, list->count * width * sizeof(double));

    stop_if(list->count < MOST_SAMPLES ? NULL : "the particles live too long for the samples");
    list->times_us[list->count] = (double)now_us;
    memcpy(list->values + list->count * width, values, width * sizeof(double));
    return (ps_curve){++list->count, list->times_us, list->values};
}

/* Adds to the end of the list, so ids must rise from one call to the next. */
static ps_instance *spawn(game_state *game, uint32_t file, uint32_t id, int64_t now_us) {
    ps_instance *instance = game->instances + game->instance_count++;
    *instance = ps_default_instance(id);
    instance->scene = file;
    instance->start_us = now_us;
    return instance;
}

static void forget_ended_blasts(game_state *game, int64_t now_us) {
    size_t kept = BLAST;
    for (size_t i = BLAST; i < game->instance_count; i++)
        if (now_us < ps_instance_end_us(&game->scene, game->instances + i))
            game->instances[kept++] = game->instances[i];
    game->instance_count = kept;
}

static void start_game(game_state *game, char **paths) {
    ps_file files[FILE_COUNT];
    size_t size;
    for (int i = 0; i < FILE_COUNT; i++)
        files[i].bytes = read_file(paths[i], &files[i].size);
    stop_if(ps_measure_scenes(files, FILE_COUNT, &size));
    stop_if(ps_load_scenes(files, FILE_COUNT, allocate(size), size, &game->scene));
    for (int i = 0; i < FILE_COUNT; i++)
        free((void *)files[i].bytes);

    spawn(game, FIRE, 0, 0)->position[0] = -3;
    spawn(game, TRAIL, 0, 0)->tint[0] = 0.4; /* less red */
    game->rocket_places.width = 3;
    game->fire_densities.width = 1;
}

/* A smooth wave between -1 and 1. */
static double wave(size_t frame, size_t period) {
    const double phase = 2 * (double)(frame % period) / (double)period - 1;
    return 4 * phase * (phase < 0 ? 1 + phase : 1 - phase);
}

static void update_game(game_state *game, size_t frame, int64_t now_us) {
    ps_instance *fire = game->instances + FIRE, *trail = game->instances + TRAIL;
    const double rocket[3] = {3 * wave(frame, FRAMES_A_LAP), 2,
                              3 * wave(frame + FRAMES_A_LAP / 4, FRAMES_A_LAP)};
    trail->path.path = add_sample(&game->rocket_places, &game->scene, trail, now_us, rocket);

    if (frame % FRAMES_A_PAUSE == 0) {
        const double density = frame / FRAMES_A_PAUSE % 2 ? 0 : 1;
        fire->density_steps =
            add_sample(&game->fire_densities, &game->scene, fire, now_us, &density);
    }

    forget_ended_blasts(game, now_us);
    if (frame && frame % FRAMES_A_BLAST == 0 && game->instance_count < MOST_INSTANCES) {
        ps_instance *blast = spawn(game, BLAST, (uint32_t)(frame / FRAMES_A_BLAST), now_us);
        blast->position[0] = rocket[0];
        blast->position[2] = rocket[2];
        blast->scale = 0.6;
    }
}

/* ---- The sprites of a frame, and their order in each view ---- */

typedef struct {
    ps_sprite sprites[MOST_SPRITES];
    ps_draw draws[VIEWS][2 * MOST_SPRITES]; /* a cross-fade draws a sprite twice */
    size_t sprite_count, draw_counts[VIEWS];
} played_frame;

static void start_player(ps_player *player, const ps_scene *scene) {
    const ps_player_room room = {.sprites = MOST_SPRITES, .instances = MOST_INSTANCES};
    const size_t size = ps_player_size(scene, room);
    stop_if(ps_start_player(player, scene, room, allocate(size), size));
    player->most_births = 10 * MOST_SPRITES;
}

static void play_frame(const ps_context *context, ps_player players[VIEWS], const game_state *game,
                       int64_t now_us, played_frame *played) {
    ps_status status = ps_begin_frame(context, players, now_us, game->instances,
                                      game->instance_count, &played->sprite_count);
    stop_if(players->fault);
    if (status == PS_OK)
        status = ps_finish_frame(context, players, CAMERAS, played->sprites, played->draws[0],
                                 played->draw_counts);
    for (int view = 1; view < VIEWS && status == PS_OK; view++)
        status = ps_order_frame(context, players, players + view, CAMERAS + view, played->sprites,
                                played->draws[view], played->draw_counts + view);
    stop_if(status == PS_OK ? NULL : ps_status_text(status));
}

/* ---- Drawing ---- */

enum { SPRITES, LOOKS, ATLAS, DEPTHS }; /* the texture units */

/* A hook of sprites.glsl. It undoes the projection of use_camera. */
static const char HOST_DEPTH[] =
    "uniform sampler2D depths;\n"
    "float ps_host_depth() { return 0.1 / (1.0 - texelFetch(depths, ivec2(gl_FragCoord), 0).r); }";

static const char FLOOR[] =
    "#ifdef PS_VERTEX\n"
    "uniform mat4 ps_view, ps_projection; uniform float height;\n"
    "void main() { gl_Position = ps_projection * ps_view *\n"
    "    vec4(gl_VertexID % 2 * 24 - 12, height, gl_VertexID / 2 * 24 - 12, 1); }\n"
    "#else\n"
    "out vec4 color; void main() { color = vec4(0.02, 0.022, 0.026, 1); }\n"
    "#endif\n";

static void send_looks(GLuint program, const ps_scene *scene) {
    GLint most_side;
    glGetIntegerv(GL_MAX_TEXTURE_SIZE, &most_side);
    void *memory = allocate(ps_gpu_data_size(scene, most_side));
    const ps_gpu_data data = ps_make_gpu_data(scene, most_side, memory);
    make_list(program, "ps_looks", LOOKS, 16 * data.look_texels);
    fill_list(LOOKS, data.looks, 16 * data.look_texels);
    make_texture(program, "ps_atlas", ATLAS);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_LINEAR);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAX_LEVEL, PS_GPU_MIPMAPS - 1);
    for (int level = 0; level < PS_GPU_MIPMAPS; level++)
        glTexImage2D(GL_TEXTURE_2D, level, scene->is_srgb ? GL_SRGB8_ALPHA8 : GL_RGBA8,
                     data.width >> level, data.height >> level, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                     data.mipmaps[level]);
    free(memory);
}

/* Returns the program for the sprites, which draws each ps_draw as one instance of a quad. */
static GLuint prepare_sprites(const char *shader_path, const ps_scene *scene) {
    size_t size;
    const GLuint program =
        link_program("#define PS_HOST_DEPTH\n", read_file(shader_path, &size), HOST_DEPTH);
    send_looks(program, scene);
    make_list(program, "ps_sprites", SPRITES, MOST_SPRITES * sizeof(ps_sprite));
    make_texture(program, "depths", DEPTHS);

    GLuint attributes, draws;
    glGenVertexArrays(1, &attributes);
    glBindVertexArray(attributes);
    glGenBuffers(1, &draws);
    glBindBuffer(GL_ARRAY_BUFFER, draws);
    glBufferData(GL_ARRAY_BUFFER, sizeof(ps_draw), NULL, GL_STREAM_DRAW);
    const GLuint row = (GLuint)glGetAttribLocation(program, "ps_row"),
                 share = (GLuint)glGetAttribLocation(program, "ps_share");
    glVertexAttribIPointer(row, 1, GL_UNSIGNED_INT, sizeof(ps_draw), NULL);
    glVertexAttribPointer(share, 2, GL_FLOAT, GL_FALSE, sizeof(ps_draw),
                          (void *)offsetof(ps_draw, start));
    for (int i = 0; i < 2; i++) {
        glEnableVertexAttribArray(i ? share : row);
        glVertexAttribDivisor(i ? share : row, 1);
    }
    glEnable(GL_BLEND);
    glBlendFunc(GL_ONE, GL_ONE_MINUS_SRC_ALPHA);
    if (scene->is_srgb)
        glEnable(GL_FRAMEBUFFER_SRGB);
    return program;
}

static void draw(GLFWwindow *window, GLuint floor, GLuint sprites, const played_frame *played) {
    fill_list(SPRITES, played->sprites, played->sprite_count * sizeof(ps_sprite));
    for (int view = 0; view < VIEWS; view++) {
        glDepthMask(GL_TRUE);
        glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
        use_camera(floor, CAMERAS[view].eye, CAMERAS[view].forward);
        glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
        glActiveTexture(GL_TEXTURE0 + DEPTHS);
        glCopyTexImage2D(GL_TEXTURE_2D, 0, GL_DEPTH_COMPONENT24, 0, 0, WIDTH, HEIGHT, 0);

        const size_t count = played->draw_counts[view];
        glDepthMask(GL_FALSE);
        use_camera(sprites, CAMERAS[view].eye, CAMERAS[view].forward);
        glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(count * sizeof(ps_draw)), played->draws[view],
                     GL_STREAM_DRAW);
        glDrawArraysInstanced(GL_TRIANGLE_STRIP, 0, 4, (GLsizei)count);
        show_target(window, view);
    }
}

static void dump(const char *path, const played_frame *played) {
    FILE *file = fopen(path, "wb");
    stop_if(file ? NULL : "the dump cannot be opened");
    write_pixels(file);
    fwrite(played->sprites, sizeof(ps_sprite), played->sprite_count, file);
    for (int view = 0; view < VIEWS; view++)
        fwrite(played->draws[view], sizeof(ps_draw), played->draw_counts[view], file);
    stop_if(fclose(file) ? "the dump cannot be written" : NULL);
}

int main(int argument_count, char **arguments) {
    const bool dumps = argument_count == 7;
    if (!dumps && argument_count != 5)
        stop_if("give SPRITES.glsl FIRE.pscene TRAIL.pscene BLAST.pscene [FRAME DUMP]");
    const size_t last_frame = dumps ? strtoul(arguments[5], NULL, 10) : SIZE_MAX;

    /* All the memory is taken here, and none by a frame. */
    static game_state game;
    static played_frame played;
    ps_player players[VIEWS];
    start_game(&game, arguments + 2);
    for (int view = 0; view < VIEWS; view++)
        start_player(players + view, &game.scene);
    const ps_context context = {.simd = ps_cpu_simd()};

    GLFWwindow *window = open_window();
    make_target();
    const GLuint floor = link_program("", FLOOR, "");
    glUniform1f(glGetUniformLocation(floor, "height"), FLOOR_HEIGHT);
    const GLuint sprites = prepare_sprites(arguments[1], &game.scene);

    for (size_t frame = 0; frame <= last_frame && !glfwWindowShouldClose(window); frame++) {
        const int64_t now_us = (int64_t)frame * FRAME_US;
        update_game(&game, frame, now_us);
        play_frame(&context, players, &game, now_us, &played);
        if (dumps && frame < last_frame)
            continue;
        draw(window, floor, sprites, &played);
        if (dumps)
            dump(arguments[6], &played);
        glfwSwapBuffers(window);
        glfwPollEvents();
    }
    stop_if(glGetError() == GL_NO_ERROR ? NULL : "OpenGL refused a call");
    glfwTerminate();
    return 0;
}
