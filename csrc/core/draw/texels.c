/* Each pixel's texels are fetched into columns, on which all the arithmetic vectorises. */
#include "texels.h"

#include <math.h>

enum { CORNERS = 4, WIDEST_VECTOR = 16, MOST_MEASURED_TEXELS = 512 * 512 };

/* For each pixel, the upper left, upper right, lower left and lower right texels. Each is in two
   halves: red under green, and blue under alpha. */
typedef struct {
    _Alignas(PS_CACHE_LINE) uint32_t halves[CORNERS][2][PS_MOST_PIXELS];
} texel_squares;

#define PS_LANE_KERNELS "../draw/texels_lanes.h"
#include "../base/each_width.h"

PS_LANE_TRIPLETS(bool, fetch_squares,
                 (const ps_cell_pair *cells, int width, const int32_t *indices, int count,
                  texel_squares *squares),
                 (cells, width, indices, count, squares))

/* Where each pixel falls among a mipmap's texels. */
typedef struct {
    _Alignas(PS_CACHE_LINE) int32_t indices[PS_MOST_PIXELS]; /* of the upper left texel */
    float rights[PS_MOST_PIXELS], downs[PS_MOST_PIXELS];
} texel_places;

/* A place is held within the centres of the outer texels, so a neighbour past the edge is read but
   gets no weight. */
PS_INLINE void find_places(ps_mipmap mipmap, const ps_pixels *restrict pixels, int count,
                           texel_places *restrict places) {
    const float half_width = (float)mipmap.width / 2, half_height = (float)mipmap.height / 2;
    for (int i = 0; i < count; i++) {
        const float u = ps_clamped_float(pixels->a[i] * half_width + (half_width - 0.5f), 0,
                                         2 * half_width - 1),
                    v = ps_clamped_float((half_height - 0.5f) - pixels->b[i] * half_height, 0,
                                         2 * half_height - 1);
        const int32_t column = (int32_t)u, row = (int32_t)v;
        places->indices[i] = row * mipmap.width + column;
        places->rights[i] = u - (float)column;
        places->downs[i] = v - (float)row;
    }
}

PS_INLINE void add_squares(const bool is_first, const texel_squares *restrict squares,
                           const texel_places *restrict places, float share, int count,
                           ps_pixels *restrict pixels) {
    for (int i = 0; i < count; i++) {
        const float lower = share * places->downs[i], upper = share - lower,
                    upper_right = upper * places->rights[i],
                    lower_right = lower * places->rights[i];
        const float weights[CORNERS] = {upper - upper_right, upper_right, lower - lower_right,
                                        lower_right};
        PS_UNROLL
        for (int channel = 0; channel < 4; channel++) {
            float terms[CORNERS];
            PS_UNROLL
            for (int corner = 0; corner < CORNERS; corner++) {
                const uint32_t half = squares->halves[corner][channel / 2][i];
                terms[corner] =
                    (float)(int32_t)(channel % 2 ? half >> 16 : half & 0xFFFF) * weights[corner];
            }
            const float sum = (terms[0] + terms[1]) + (terms[2] + terms[3]);
            pixels->texels[channel][i] = is_first ? sum : pixels->texels[channel][i] + sum;
        }
    }
}

PS_INLINE bool filter_texels(int simd, const ps_cell_pair *cells, const ps_mipmap_pair *mipmaps,
                             ps_pixels *restrict pixels) {
    const int count = (pixels->count + WIDEST_VECTOR - 1) & -WIDEST_VECTOR;
    for (int i = pixels->count; i < count; i++)
        pixels->a[i] = pixels->b[i] = 0;
    for (int level = 0; level < (mipmaps->mix == 0 ? 1 : 2); level++) {
        const ps_mipmap mipmap = level ? mipmaps->smaller : mipmaps->larger;
        const ps_cell_pair own = {cells->first + mipmap.offset, cells->next + mipmap.offset,
                                  cells->mix};
        texel_places places;
        texel_squares squares;
        find_places(mipmap, pixels, count, &places);
        PS_PICK_WIDEST(simd, fetch_squares)(&own, mipmap.width, places.indices, count, &squares);
        if (level)
            add_squares(false, &squares, &places, mipmaps->mix, count, pixels);
        else
            add_squares(true, &squares, &places, 1 - mipmaps->mix, count, pixels);
    }
    return true;
}
PS_TRIPLETS(bool, filter_texels,
            (int simd, const ps_cell_pair *cells, const ps_mipmap_pair *mipmaps, ps_pixels *pixels),
            (simd, cells, mipmaps, pixels))

void ps_filter_texels(int simd, ps_cell_pair cells, ps_mipmap_pair mipmaps, ps_pixels *pixels) {
    PS_PICK_WIDEST(simd, filter_texels)(simd, &cells, &mipmaps, pixels);
}

/* ---- How far a texture reaches ---- */

/* Colours are premultiplied, so a texel with no alpha is all zeros. It shows up to a texel from its
   centre, and an outer one shows on past the quad's edge. */
static float measure_reach(const ps_texel *texels, ps_mipmap mipmap) {
    const int width = mipmap.width, height = mipmap.height;
    float most = 0;
    for (int row = 0; row < height; row++, texels += width) {
        int margin = 0; /* the clear texels at both ends of the row */
        while (2 * margin < width &&
               !(texels[margin].channels[3] | texels[width - 1 - margin].channels[3]))
            margin++;
        if (2 * margin >= width)
            continue;
        if (!margin || !row || row == height - 1)
            return INFINITY;
        const float across = (float)(width + 1 - 2 * margin) / (float)width,
                    down = (float)(height + 1 - 2 * PS_MIN(row, height - 1 - row)) / (float)height;
        most = PS_MAX(most, across * across + down * down);
    }
    return sqrtf(most);
}

static float reach_of_mipmap(const ps_texel *cell, ps_mipmap mipmap, ps_reaches *known) {
    if (mipmap.width * mipmap.height > MOST_MEASURED_TEXELS)
        return INFINITY;
    const ps_texel *texels = cell + mipmap.offset;
    const size_t slot = (uintptr_t)texels / sizeof *texels % PS_KEPT_REACHES;
    if (known->mipmaps[slot] != texels) {
        known->mipmaps[slot] = texels;
        known->reaches[slot] = measure_reach(texels, mipmap);
    }
    return known->reaches[slot];
}

float ps_reach_of(ps_cell_pair cells, ps_mipmap_pair mipmaps, ps_reaches *known) {
    float reach = 0;
    for (int i = 0; i < 4; i++) {
        const bool is_next = i % 2, is_smaller = i / 2;
        if ((is_next && !cells.mix) || (is_smaller && mipmaps.mix == 0))
            continue;
        const float own = reach_of_mipmap(is_next ? cells.next : cells.first,
                                          is_smaller ? mipmaps.smaller : mipmaps.larger, known);
        reach = PS_MAX(reach, own);
    }
    return reach;
}
