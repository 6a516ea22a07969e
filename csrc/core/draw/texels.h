/* Filtering a texture on the CPU. */
#ifndef PS_TEXELS_H
#define PS_TEXELS_H

#include "draw.h"

enum { PS_MOST_PIXELS = 128 };

/* Some pixels of one quad. */
typedef struct {
    _Alignas(PS_CACHE_LINE) float a[PS_MOST_PIXELS]; /* a and b are on the quad, from -1 to 1 */
    float b[PS_MOST_PIXELS];
    float inside[PS_MOST_PIXELS];    /* the share of the pixel that the quad covers */
    float texels[4][PS_MOST_PIXELS]; /* premultiplied, from 0 to 65535 */
    int count;
} ps_pixels;

/* The two mipmaps that suit a pixel, and the share of the smaller. */
typedef struct {
    ps_mipmap larger, smaller;
    float mix;
} ps_mipmap_pair;

/* A cell, and the cell that it is fading into. */
typedef struct {
    const ps_texel *first, *next;
    uint16_t mix; /* the next cell's share, of 65536 */
} ps_cell_pair;

/* Writes the pixels' texels: bilinear in each mipmap, and mixed across the cells. */
PS_PRIVATE void ps_filter_texels(int simd, ps_cell_pair cells, ps_mipmap_pair mipmaps,
                                 ps_pixels *pixels);

/* The reaches of the mipmaps that were asked about last. It starts as zeros. */
enum { PS_KEPT_REACHES = 61 };
typedef struct {
    const ps_texel *mipmaps[PS_KEPT_REACHES];
    float reaches[PS_KEPT_REACHES];
} ps_reaches;

/* A distance from the centre of a quad, whose sides are at 1, past which ps_filter_texels gives
   only zeros. The corners of most textures are clear, and need not be drawn. */
PS_PRIVATE float ps_reach_of(ps_cell_pair cells, ps_mipmap_pair mipmaps, ps_reaches *known);

#endif
