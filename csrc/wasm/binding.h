/* What the files of partsort.wasm share. JavaScript calls them through
   partsort/viz/web/partsort.js. Each instance of the module holds one scene and one cloud, and goes
   when nothing refers to it.

   A call that can fail gives NULL or a sentence. Its results wait in buffers until the next. */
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

/* Makes it hold `count` items, and loses what it held. False if there is no memory. */
bool resize(buffer *target, size_t count, size_t item_size);

/* From JavaScript's numbers, with `forward` brought to length 1 as Python's Camera does. */
ps_camera camera_of(const double eye_and_forward[6]);

/* The cloud may point into the last frame, so it must go before that does. */
void forget_cloud(void);

/* The last frame's, and the last order's. */
extern buffer sprites, sprite_ids, sprite_emitters, draws;

#endif
