/* What an engine already has, and play.c needs: files, a window, shaders and textures, in plain
   OpenGL 3.3. Nothing here calls partsort. */
#include <epoxy/gl.h>

#include <GLFW/glfw3.h>
#include <stdio.h>
#include <stdlib.h>

/* The window holds the views side by side, and each has this width and height. */
enum { WIDTH = 640, HEIGHT = 480, VIEWS = 2, LIST_WIDTH = 2048 };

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

static GLFWwindow *open_window(void) {
    stop_if(glfwInit() ? NULL : "GLFW cannot start; is there a display?");
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
    glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    glfwWindowHint(GLFW_OPENGL_FORWARD_COMPAT, GLFW_TRUE);
    glfwWindowHint(GLFW_SRGB_CAPABLE, GLFW_TRUE);
    glfwWindowHint(GLFW_RESIZABLE, GLFW_FALSE);
    GLFWwindow *window = glfwCreateWindow(VIEWS * WIDTH, HEIGHT, "partsort", NULL, NULL);
    stop_if(window ? NULL : "there is no OpenGL 3.3");
    glfwMakeContextCurrent(window);
    glfwSwapInterval(1);
    return window;
}

/* A view is drawn into floats, with a depth buffer. */
static void make_target(void) {
    GLuint target, buffers[2];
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
    glViewport(0, 0, WIDTH, HEIGHT);
    glEnable(GL_DEPTH_TEST);
}

/* Copies the target to a view's part of the window. */
static void show_target(GLFWwindow *window, int view) {
    GLint target, width, height;
    glGetIntegerv(GL_DRAW_FRAMEBUFFER_BINDING, &target);
    glfwGetFramebufferSize(window, &width, &height);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
    glBlitFramebuffer(0, 0, WIDTH, HEIGHT, view * width / VIEWS, 0, (view + 1) * width / VIEWS,
                      height, GL_COLOR_BUFFER_BIT, GL_NEAREST);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, (GLuint)target);
}

/* Writes the window's pixels, from the bottom up. */
static void write_pixels(FILE *file) {
    static unsigned char pixels[HEIGHT][VIEWS * WIDTH][3];
    glBindFramebuffer(GL_READ_FRAMEBUFFER, 0);
    glReadPixels(0, 0, VIEWS * WIDTH, HEIGHT, GL_RGB, GL_UNSIGNED_BYTE, pixels);
    fwrite(pixels, sizeof pixels, 1, file);
}

/* Both shaders are `source`, after `defines`. The fragment shader ends with `hooks`. */
static GLuint link_program(const char *defines, const char *source, const char *hooks) {
    const GLuint program = glCreateProgram();
    char log[2000];
    GLint is_done;
    for (int is_vertex = 0; is_vertex < 2; is_vertex++) {
        const GLuint shader = glCreateShader(is_vertex ? GL_VERTEX_SHADER : GL_FRAGMENT_SHADER);
        const char *parts[] = {"#version 330\n", defines, is_vertex ? "#define PS_VERTEX\n" : "",
                               source, is_vertex ? "" : hooks};
        glShaderSource(shader, 5, parts, NULL);
        glCompileShader(shader);
        glGetShaderiv(shader, GL_COMPILE_STATUS, &is_done);
        glGetShaderInfoLog(shader, sizeof log, NULL, log);
        stop_if(is_done ? NULL : log);
        glAttachShader(program, shader);
    }
    glLinkProgram(program);
    glGetProgramiv(program, GL_LINK_STATUS, &is_done);
    glGetProgramInfoLog(program, sizeof log, NULL, log);
    stop_if(is_done ? NULL : log);
    glUseProgram(program);
    return program;
}

/* Each texture stays bound to a unit of its own. */
static void make_texture(GLuint program, const char *name, GLenum unit) {
    GLuint texture;
    glGenTextures(1, &texture);
    glActiveTexture(GL_TEXTURE0 + unit);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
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

/* For a level camera, with a view that is half as high as it is far. */
static void use_camera(GLuint program, const double eye[3], const double forward[3]) {
    const float x = (float)eye[0], y = (float)eye[1], z = (float)eye[2];
    const float back_x = (float)-forward[0], back_z = (float)-forward[2];
    const float view[4][4] = {{back_z, 0, back_x, 0},
                              {0, 1, 0, 0},
                              {-back_x, 0, back_z, 0},
                              {z * back_x - x * back_z, -y, -x * back_x - z * back_z, 1}};
    const float projection[4][4] = {
        {4.0f * HEIGHT / WIDTH, 0, 0, 0}, {0, 4, 0, 0}, {0, 0, -1, -1}, {0, 0, -0.2f, 0}};
    glUseProgram(program);
    glUniformMatrix4fv(glGetUniformLocation(program, "ps_view"), 1, GL_FALSE, view[0]);
    glUniformMatrix4fv(glGetUniformLocation(program, "ps_projection"), 1, GL_FALSE, projection[0]);
    glUniform1f(glGetUniformLocation(program, "ps_height"), HEIGHT);
}
