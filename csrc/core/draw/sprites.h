/* The kernel that makes sprites, for both a table and the player. */
#ifndef PS_SPRITES_H
#define PS_SPRITES_H

#include "draw.h"

enum { PS_SPRITES_AT_ONCE = 128 };

/* Up to PS_SPRITES_AT_ONCE particles that share one look, held as columns. */
typedef struct {
    size_t count;
    size_t padded_count; /* any values past the count are copies of the last, and are not stored */
    const double *position[3], *velocity[3], *color[4];
    const double *sizes, *rotations_deg, *ages_us, *lifetimes_us;
    const double *variants;       /* read only if ps_look_needs_variants */
    const double *orientation[4]; /* read only if ps_look_is_oriented */
    /* For a ribbon, the rows from each sprite to its neighbours. NULL joins none. */
    const double *to_newer, *to_older;
    bool has_no_ages; /* the ages are zeros, and do not shorten a streak */
} ps_sprite_values;

PS_INLINE bool ps_look_needs_variants(const ps_look *look) {
    return look->texture.cell_count > 1 && look->play != PS_PLAY_OVER_LIFE;
}

/* Returns whether every position, velocity, size and colour fits a float. */
PS_PRIVATE bool ps_store_sprites(int simd, const ps_sprite_values *values, const ps_look *look,
                                 uint16_t look_index, ps_sprite *sprites);

#endif
