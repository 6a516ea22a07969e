/* What the files of partsort.wasm share. JavaScript calls them through
   partsort/viz/web/partsort.js. Each instance of the module holds one scene and one cloud, and is
   freed when JavaScript no longer refers to it.

   A call that can fail returns NULL, or a sentence that says what is wrong. A call's results stay
   in buffers until the next call. */
#ifndef PS_WASM_BINDING_H
#define PS_WASM_BINDING_H

#include <stdlib.h>

#include "base/platform.h"

#define EXPORT(name) __attribute__((export_name(#name))) name
#define NO_MEMORY "there is not enough memory for so many particles"

/* JavaScript reads the first two fields. */
typedef struct {
    void *data;
    size_t size, capacity;
} buffer;

/* Makes a buffer hold `count` items, and discards its contents. Returns false if there is no
   memory. */
bool resize(buffer *target, size_t count, size_t item_size);

/* Gives the bits that Python's unit_rows gives. A vector of zeros becomes NaNs. */
void bring_to_length_1(double *vector, int count);

/* Brings an instance's rotations to length 1, as Python does. */
void tidy_rotations(ps_instance *instance);

/* Gives a frame's instances in order of scene and then of id, or NULL if there is no memory. */
const ps_instance *sorted_instances(ps_instance *listed, size_t count);

/* The index in JavaScript's list of one of the instances that were last sorted. */
uint32_t listed_index(size_t sorted_index);

/* Makes a camera from JavaScript's numbers, with `forward` brought to length 1 as Python's Camera
   does. */
ps_camera camera_of(const double eye_and_forward[6]);

/* The cloud may point into the last frame's buffers, so call this before those buffers change. */
void forget_cloud(void);

/* The results of the last frame, and the draws of the last order. */
extern buffer sprites, sprite_ids, sprite_emitters, draws;

#endif
