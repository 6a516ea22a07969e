/* What the renderers, the sprites and the atlas share. */
#ifndef PS_DRAW_H
#define PS_DRAW_H

#include "../base/platform.h"

enum { PS_BAND_LINES = 16, PS_VECTOR_PIXELS = 8 };

/* Returns the squared radius at which a soft sprite is drawn, from its own squared radius and the
   square of a pixel. The sprite spreads as far as a pixel's area would spread it. At the least
   radius, its light is nearly the same wherever it falls between the pixels. */
PS_INLINE double ps_soft_radius_squared(double own, double pixel_squared) {
    return PS_MAX(own + 0.9 * pixel_squared, 1.2 * 1.2 * pixel_squared);
}

/* The first pixel whose centre is past an edge, within bounds. */
PS_INLINE int ps_pixel_between(float edge, int least, int most) {
    return (int)PS_MIN(PS_MAX(edge + 0.5f, (float)least), (float)most);
}

/* Clamps a value. NaN gives `least`. */
PS_INLINE double ps_clamped(double value, double least, double most) {
    return value > least ? PS_MIN(value, most) : least;
}

PS_INLINE float ps_clamped_float(float value, float least, float most) {
    return PS_MIN(PS_MAX(value, least), most);
}

/* Decodes a level from 0 to 1. */
PS_PRIVATE double ps_linear_of_srgb(double encoded);

/* ---- Half floats, for values that are at least 0 and fit a half ---- */

/* No step of this conversion makes a subnormal float, because a game may have set the CPU to flush
   those to zero. */
PS_INLINE uint32_t ps_half_of(float value) {
    const float least_normal = 0x1p-14f;
    /* Below least_normal, halves are evenly spaced, and so are the floats value + least_normal. */
    const uint32_t with_half_exponent =
        value < least_normal ? ps_float_bits(value + least_normal) - ps_float_bits(least_normal)
                             : ps_float_bits(value) - ps_float_bits(least_normal / 2);
    return (with_half_exponent + 0x1000) >> 13;
}

PS_INLINE float ps_float_of_half(uint16_t half) {
    const int exponent = half >> 10 & 31, fraction = half & 1023;
    return exponent ? (float)(1024 + fraction) * (float)(UINT32_C(1) << exponent) * 0x1p-25f
                    : (float)fraction * 0x1p-24f;
}

/* ---- Mipmaps ---- */

/* A pixel is filtered as if it were this wide, which is half a mipmap sharper than a GPU's default.
   The default blurs a small sprite over three times a pixel's area. */
#define PS_FILTER_PIXELS 0.7071

/* One mipmap of a cell. */
typedef struct {
    size_t offset; /* from the cell's first texel */
    int width, height;
} ps_mipmap;

PS_INLINE bool ps_is_last_mipmap(ps_mipmap mipmap) {
    return mipmap.width == 1 && mipmap.height == 1;
}

PS_INLINE ps_mipmap ps_next_mipmap(ps_mipmap mipmap) {
    return (ps_mipmap){mipmap.offset + (size_t)mipmap.width * (size_t)mipmap.height,
                       PS_MAX(mipmap.width / 2, 1), PS_MAX(mipmap.height / 2, 1)};
}

/* The texels of a cell, with all its mipmaps. */
PS_INLINE size_t ps_cell_texels(int width, int height) {
    ps_mipmap mipmap = {0, width, height};
    while (!ps_is_last_mipmap(mipmap))
        mipmap = ps_next_mipmap(mipmap);
    return mipmap.offset + 1;
}

#endif
