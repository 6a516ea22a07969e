/* The list `looks` of a ps_gpu_data, as sprites.glsl reads it. */
#ifndef PS_GPU_DATA_H
#define PS_GPU_DATA_H

#include "draw.h"

/* The atlas has too few mipmaps to take a large cell down to one texel, since each further mipmap
   would double the gutter between cells. So it holds smaller copies of each cell too, each this
   many mipmaps after the one before. */
enum { PS_MIPMAPS_BETWEEN_COPIES = 2 };

/* The list begins with one of these for each look. */
typedef struct {
    /* The list's texel that holds the place of the first cell. The places of the other cells
       follow, and then those of each smaller copy. All three numbers are 0 for the soft sprite. */
    uint32_t first_place, cell_count, copy_count;
    uint32_t is_ribbon;
    float right[3], aspect; /* `right` is 0 unless the look has a normal */
    float top[3], soft;     /* `top` is 0 unless the look is oriented */
} ps_gpu_look;

/* Where one copy of a cell lies in the atlas, in texels. */
typedef struct {
    uint32_t left, top, width, height;
} ps_cell_place;

#endif
