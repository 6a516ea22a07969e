/* Plays a .pscene over a floor, in an OpenGL window. It spawns instances as it runs, and steers the
   first effect along a path. docs/embedding.md walks through it.

       play SCENE.pscene SPRITES.glsl [FRAMES DUMP]

   With FRAMES it stops after that many, and writes the last one's sprites, draws and pixels. */
#include <epoxy/gl.h>

#include <GLFW/glfw3.h>
#include <partsort.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef FLOOR_HEIGHT
#define FLOOR_HEIGHT 0
#endif

enum { WIDTH = 640, HEIGHT = 480, LIST_WIDTH = 2048 };
enum { MOST_SPRITES = 200000, MOST_INSTANCES = 4, PATH_SAMPLES = 256 };
enum { FRAME_US = 16667, FRAMES_BETWEEN_SPAWNS = 45 };

static void stop_if(const char *fault) {
    if (!fault)
        return;
    fprintf(stderr, "play: %s\n", fault);
    exit(1);
}

static void *allocate(size_t size) {
    void *memory = calloc(1, size);
    stop_if(memory ? NULL : "there is not enough memory");
    return memory;
}

/* With a zero after it, so that text is a string. */
static char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END)) {
        perror(path);
        exit(1);
    }
    *size = (size_t)ftell(file);
    char *bytes = allocate(*size + 1);
    rewind(file);
    *size = fread(bytes, 1, *size, file);
    fclose(file);
    return bytes;
}

/* ---- The scene, and the game that drives it ---- */

static ps_scene load_scene(const char *path) {
    size_t size, memory_size;
    char *bytes = read_file(path, &size);
    ps_scene scene;
    stop_if(ps_measure_scene(bytes, size, &memory_size));
    stop_if(ps_load_scene(bytes, size, allocate(memory_size), memory_size, &scene));
    free(bytes);
    return scene;
}

/* Keeps the newest few. Their ids rise, as the player asks. */
static size_t spawn(ps_instance *instances, size_t count, uint32_t id, int64_t now_us) {
    if (count == MOST_INSTANCES)
        memmove(instances, instances + 1, --count * sizeof *instances);
    instances[count] = ps_default_instance(id);
    instances[count].start_us = now_us;
    instances[count].position[0] = 2.0 * (id % MOST_INSTANCES) - 3;
    instances[count].scale = 0.6;
    return count + 1;
}

/* Adds a sample to the path of the first layer's eldest ancestor, as a game does for a rocket. The
   path is in an instance's own time and place, so each instance flies it afresh. */
static void steer(ps_scene *scene, size_t frame) {
    static double times_us[PATH_SAMPLES], places[PATH_SAMPLES][3];
    const double seconds = (double)frame * FRAME_US / 1e6;
    times_us[frame] = (double)frame * FRAME_US;
    places[frame][0] = seconds / 2;
    places[frame][1] = seconds * (4 - seconds) / 2;

    const ps_effect_def *eldest = scene->layers[0].effect;
    while (eldest->parent)
        eldest = eldest->parent;
    ps_stage *stage = ps_edit_stage(scene->effects + (eldest - scene->effects), PS_STAGE_ORIGIN);
    stage->origin.trajectory = (ps_trajectory){.path = {frame + 1, times_us, places[0]}};
}

/* ---- OpenGL ---- */

/* A hook of sprites.glsl. It undoes the projection of send_camera. */
static const char HOST_DEPTH[] =
    "uniform sampler2D depths;\n"
    "float ps_host_depth() { return 0.1 / (1.0 - texelFetch(depths, ivec2(gl_FragCoord), 0).r); }";

static const char FLOOR[] =
    "#ifdef PS_VERTEX\n"
    "uniform mat4 ps_view, ps_projection; uniform float height;\n"
    "void main() { gl_Position = ps_projection * ps_view *\n"
    "    vec4(gl_VertexID % 2 * 16 - 8, height, gl_VertexID / 2 * 24 - 12, 1); }\n"
    "#else\n"
    "out vec4 color; void main() { color = vec4(0.02, 0.022, 0.026, 1); }\n"
    "#endif\n";

static GLuint link_program(const char *source, const char *hooks) {
    const GLuint program = glCreateProgram();
    char log[2000];
    GLint is_done;
    for (int is_vertex = 0; is_vertex < 2; is_vertex++) {
        const GLuint shader = glCreateShader(is_vertex ? GL_VERTEX_SHADER : GL_FRAGMENT_SHADER);
        const char *parts[] = {"#version 330\n#define PS_HOST_DEPTH\n",
                               is_vertex ? "#define PS_VERTEX\n" : "", source,
                               is_vertex ? "" : hooks};
        glShaderSource(shader, 4, parts, NULL);
        glCompileShader(shader);
        glGetShaderiv(shader, GL_COMPILE_STATUS, &is_done);
        glGetShaderInfoLog(shader, sizeof log, NULL, log);
        stop_if(is_done ? NULL : log);
        glAttachShader(program, shader);
    }
    glBindAttribLocation(program, 0, "ps_row");
    glBindAttribLocation(program, 1, "ps_share");
    glLinkProgram(program);
    glGetProgramiv(program, GL_LINK_STATUS, &is_done);
    glGetProgramInfoLog(program, sizeof log, NULL, log);
    stop_if(is_done ? NULL : log);
    glUseProgram(program);
    return program;
}

/* Each texture stays bound to a unit of its own. */
enum { SPRITES, LOOKS, ATLAS, DEPTHS };

static void make_texture(GLuint program, const char *name, GLenum unit) {
    GLuint texture;
    glGenTextures(1, &texture);
    glActiveTexture(GL_TEXTURE0 + unit);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER,
                    unit == ATLAS ? GL_LINEAR_MIPMAP_LINEAR : GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, unit == ATLAS ? GL_LINEAR : GL_NEAREST);
    glUniform1i(glGetUniformLocation(program, name), (GLint)unit);
}

/* A list of texels of four 32-bit words, as the rows of a texture. */
static void make_list(GLuint program, const char *name, GLenum unit, size_t size) {
    make_texture(program, name, unit);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA32UI, LIST_WIDTH, (GLsizei)(size / 16 / LIST_WIDTH + 1),
                 0, GL_RGBA_INTEGER, GL_UNSIGNED_INT, NULL);
}

static void fill_list(GLenum unit, const void *items, size_t size) {
    const size_t rows = size / 16 / LIST_WIDTH, rest = size / 16 % LIST_WIDTH;
    glActiveTexture(GL_TEXTURE0 + unit);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, LIST_WIDTH, (GLsizei)rows, GL_RGBA_INTEGER,
                    GL_UNSIGNED_INT, items);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, (GLint)rows, (GLsizei)rest, 1, GL_RGBA_INTEGER,
                    GL_UNSIGNED_INT, (const char *)items + size - rest * 16);
}

static void send_looks(GLuint program, const ps_scene *scene) {
    GLint most_side;
    glGetIntegerv(GL_MAX_TEXTURE_SIZE, &most_side);
    void *memory = allocate(ps_gpu_data_size(scene, most_side));
    const ps_gpu_data data = ps_make_gpu_data(scene, most_side, memory);
    make_list(program, "ps_looks", LOOKS, 16 * data.look_texels);
    fill_list(LOOKS, data.looks, 16 * data.look_texels);
    make_texture(program, "ps_atlas", ATLAS);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAX_LEVEL, PS_GPU_MIPMAPS - 1);
    for (int level = 0; level < PS_GPU_MIPMAPS; level++)
        glTexImage2D(GL_TEXTURE_2D, level, scene->is_srgb ? GL_SRGB8_ALPHA8 : GL_RGBA8,
                     data.width >> level, data.height >> level, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                     data.mipmaps[level]);
    free(memory);
}

/* For a camera that looks along -z, with a view that is half as high as it is far. */
static void send_camera(GLuint program, const ps_camera *camera) {
    const float x = (float)camera->eye[0], y = (float)camera->eye[1], z = (float)camera->eye[2];
    const float view[4][4] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {-x, -y, -z, 1}},
                projection[4][4] = {{4.0f * HEIGHT / WIDTH, 0, 0, 0},
                                    {0, 4, 0, 0},
                                    {0, 0, -1, -1},
                                    {0, 0, -0.2f, 0}};
    glUniformMatrix4fv(glGetUniformLocation(program, "ps_view"), 1, GL_FALSE, view[0]);
    glUniformMatrix4fv(glGetUniformLocation(program, "ps_projection"), 1, GL_FALSE, projection[0]);
    glUniform1f(glGetUniformLocation(program, "ps_height"), HEIGHT);
}

/* Each ps_draw is an instance. They are blended into floats, which the window then encodes. */
static void prepare_drawing(bool is_srgb) {
    GLuint attributes, draws, target, buffers[2];
    glGenVertexArrays(1, &attributes);
    glBindVertexArray(attributes);
    glGenBuffers(1, &draws);
    glBindBuffer(GL_ARRAY_BUFFER, draws);
    glBufferData(GL_ARRAY_BUFFER, sizeof(ps_draw), NULL, GL_STREAM_DRAW);
    glVertexAttribIPointer(0, 1, GL_UNSIGNED_INT, sizeof(ps_draw), NULL);
    glVertexAttribPointer(1, 2, GL_FLOAT, GL_FALSE, sizeof(ps_draw),
                          (void *)offsetof(ps_draw, start));
    for (GLuint attribute = 0; attribute < 2; attribute++) {
        glEnableVertexAttribArray(attribute);
        glVertexAttribDivisor(attribute, 1);
    }
    glGenFramebuffers(1, &target);
    glBindFramebuffer(GL_FRAMEBUFFER, target);
    glGenRenderbuffers(2, buffers);
    for (int is_depth = 0; is_depth < 2; is_depth++) {
        glBindRenderbuffer(GL_RENDERBUFFER, buffers[is_depth]);
        glRenderbufferStorage(GL_RENDERBUFFER, is_depth ? GL_DEPTH_COMPONENT24 : GL_RGBA32F, WIDTH,
                              HEIGHT);
        glFramebufferRenderbuffer(GL_FRAMEBUFFER,
                                  is_depth ? GL_DEPTH_ATTACHMENT : GL_COLOR_ATTACHMENT0,
                                  GL_RENDERBUFFER, buffers[is_depth]);
    }
    glEnable(GL_DEPTH_TEST);
    glEnable(GL_BLEND);
    glBlendFunc(GL_ONE, GL_ONE_MINUS_SRC_ALPHA);
    if (is_srgb)
        glEnable(GL_FRAMEBUFFER_SRGB);
}

typedef struct {
    ps_sprite sprites[MOST_SPRITES];
    ps_draw draws[2 * MOST_SPRITES]; /* a cross-fade draws a sprite twice */
    size_t sprite_count, draw_count;
} played_frame;

static void draw(GLFWwindow *window, GLuint floor, GLuint sprites, const played_frame *frame) {
    GLint target, width, height;
    glDepthMask(GL_TRUE);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    glUseProgram(floor);
    glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
    glActiveTexture(GL_TEXTURE0 + DEPTHS);
    glCopyTexImage2D(GL_TEXTURE_2D, 0, GL_DEPTH_COMPONENT24, 0, 0, WIDTH, HEIGHT, 0);

    glDepthMask(GL_FALSE);
    glUseProgram(sprites);
    fill_list(SPRITES, frame->sprites, frame->sprite_count * sizeof(ps_sprite));
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(frame->draw_count * sizeof(ps_draw)), frame->draws,
                 GL_STREAM_DRAW);
    glDrawArraysInstanced(GL_TRIANGLE_STRIP, 0, 4, (GLsizei)frame->draw_count);

    glGetIntegerv(GL_DRAW_FRAMEBUFFER_BINDING, &target);
    glfwGetFramebufferSize(window, &width, &height);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
    glBlitFramebuffer(0, 0, WIDTH, HEIGHT, 0, 0, width, height, GL_COLOR_BUFFER_BIT, GL_NEAREST);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, (GLuint)target);
}

/* The window's pixels from the bottom up, then the sprites, and then the draws. */
static void dump(const char *path, const played_frame *frame) {
    static unsigned char pixels[HEIGHT][WIDTH][3];
    glBindFramebuffer(GL_READ_FRAMEBUFFER, 0);
    glReadPixels(0, 0, WIDTH, HEIGHT, GL_RGB, GL_UNSIGNED_BYTE, pixels);
    FILE *file = fopen(path, "wb");
    stop_if(file ? NULL : "the dump cannot be opened");
    fwrite(pixels, sizeof pixels, 1, file);
    fwrite(frame->sprites, sizeof(ps_sprite), frame->sprite_count, file);
    fwrite(frame->draws, sizeof(ps_draw), frame->draw_count, file);
    stop_if(fclose(file) ? "the dump cannot be written" : NULL);
}

static GLFWwindow *open_window(void) {
    stop_if(glfwInit() ? NULL : "GLFW cannot start; is there a display?");
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
    glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    glfwWindowHint(GLFW_OPENGL_FORWARD_COMPAT, GLFW_TRUE);
    glfwWindowHint(GLFW_SRGB_CAPABLE, GLFW_TRUE);
    glfwWindowHint(GLFW_RESIZABLE, GLFW_FALSE);
    GLFWwindow *window = glfwCreateWindow(WIDTH, HEIGHT, "partsort", NULL, NULL);
    stop_if(window ? NULL : "there is no OpenGL 3.3");
    glfwMakeContextCurrent(window);
    glfwSwapInterval(1);
    return window;
}

int main(int argument_count, char **arguments) {
    stop_if(argument_count == 3 || argument_count == 5
                ? NULL
                : "give SCENE.pscene SPRITES.glsl [FRAMES DUMP]");
    const size_t last_frame = argument_count == 5 ? strtoul(arguments[3], NULL, 10) : SIZE_MAX;

    /* All the memory is taken here, and none by a frame. */
    ps_scene scene = load_scene(arguments[1]);
    stop_if(scene.layer_count ? NULL : "the scene draws nothing");
    const ps_player_room room = {.sprites = MOST_SPRITES, .instances = MOST_INSTANCES};
    const size_t player_size = ps_player_size(&scene, room);
    ps_player player;
    stop_if(ps_start_player(&player, &scene, room, allocate(player_size), player_size));
    player.most_births = 10 * MOST_SPRITES;
    static played_frame played;

    const ps_context context = {.simd = ps_cpu_simd()};
    const ps_camera camera = {.eye = {0, 2, 16}, .forward = {0, 0, -1}};
    GLFWwindow *window = open_window();
    size_t source_size;
    const GLuint floor = link_program(FLOOR, "");
    glUniform1f(glGetUniformLocation(floor, "height"), FLOOR_HEIGHT);
    send_camera(floor, &camera);
    const GLuint program = link_program(read_file(arguments[2], &source_size), HOST_DEPTH);
    send_looks(program, &scene);
    send_camera(program, &camera);
    make_list(program, "ps_sprites", SPRITES, sizeof played.sprites);
    make_texture(program, "depths", DEPTHS);
    prepare_drawing(scene.is_srgb);

    ps_instance instances[MOST_INSTANCES];
    size_t instance_count = 0;
    for (size_t frame = 0; frame <= last_frame && !glfwWindowShouldClose(window); frame++) {
        const int64_t now_us = (int64_t)frame * FRAME_US;
        if (frame % FRAMES_BETWEEN_SPAWNS == 0)
            instance_count =
                spawn(instances, instance_count, (uint32_t)(frame / FRAMES_BETWEEN_SPAWNS), now_us);
        if (frame < PATH_SAMPLES) {
            steer(&scene, frame);
            stop_if(ps_recheck_player(&player));
        }

        ps_status status = ps_begin_frame(&context, &player, now_us, instances, instance_count,
                                          &played.sprite_count);
        if (status == PS_OK)
            status = ps_finish_frame(&context, &player, &camera, played.sprites, played.draws,
                                     &played.draw_count);
        stop_if(status == PS_OK ? NULL : ps_status_text(status));

        draw(window, floor, program, &played);
        if (frame == last_frame)
            dump(arguments[4], &played);
        glfwSwapBuffers(window);
        glfwPollEvents();
    }
    stop_if(glGetError() == GL_NO_ERROR ? NULL : "OpenGL refused a call");
    glfwTerminate();
    return 0;
}
