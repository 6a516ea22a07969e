/* What the loader and the player share. */
#ifndef PS_SCENE_H
#define PS_SCENE_H

#include "../effect/runs.h"

PS_INLINE size_t ps_file_count(const ps_scene *scene) { return PS_MAX(scene->file_count, 1); }

/* ---- check.c ---- */

/* As ps_scene_fault, where the effects are known to be sound. */
PS_PRIVATE const char *ps_scene_fault_but_effects(const ps_scene *scene);

/* ---- sprite_writer.c ---- */

/* The arrays to which one layer is written. Each array starts at the layer's first particle. */
typedef struct {
    const ps_look *look;
    uint16_t look_index;
    ps_sprite *sprites;
    const ps_camera *camera;
    bool is_radial;
    float *depths; /* NULL if the order needs no depths */
    /* The first pair of lists is for the order's history, and the second is for the caller. Any
       list may be NULL. A particle's number is its id, and its emitter is `emitter` plus its
       instance's id. */
    struct {
        uint64_t *numbers;
        uint32_t *emitters;
    } identities[2];
    uint32_t emitter;
} ps_sprite_target;

/* The `store` of a ps_writer. */
PS_PRIVATE unsigned ps_store_layer(const void *target, const ps_run *run, size_t first_row);

#endif
