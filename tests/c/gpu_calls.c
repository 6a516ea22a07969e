/* The core's calls for a GPU, in forms that ctypes can call. For tests/hosts/mesa.py. */
#include <stdlib.h>

#include "partsort.c"

static ps_scene scene;
static void *scene_memory, *gpu_memory;
ps_gpu_data gpu_data;

bool load(const void *bytes, size_t size, int most_side) {
    size_t memory_size;
    free(scene_memory);
    free(gpu_memory);
    ps_measure_scene(bytes, size, &memory_size);
    scene_memory = malloc(memory_size);
    ps_load_scene(bytes, size, scene_memory, memory_size, &scene);
    gpu_memory = malloc(ps_gpu_data_size(&scene, most_side));
    if (gpu_memory)
        gpu_data = ps_make_gpu_data(&scene, most_side, gpu_memory);
    return gpu_memory;
}

/* `axes` is the eye, forward, right and up. */
void make_vertices(const ps_sprite *sprites, const ps_draw *draws, size_t count,
                   const double axes[12], double pixel, bool is_ortho, ps_vertex *vertices) {
    ps_vertex_request request = {&scene, &gpu_data, sprites, draws, count, {.pixel = pixel}};
    memcpy(&request.view, axes, 12 * sizeof *axes);
    request.view.is_ortho = is_ortho;
    ps_make_vertices(&(ps_context){0}, &request, vertices);
}
