/* A sprite's quad as a view sees it. sprites.glsl does the same on a GPU. */
#ifndef PS_QUAD_H
#define PS_QUAD_H

#include "../base/maths.h"
#include "draw.h"

/* A parallelogram in the view's frame, where x is right, y is up and z is forward. */
typedef struct {
    bool is_seen;
    ps_vector centre, half_across, half_up;
    double opacity;       /* below 1 if the quad was widened */
    double width, height; /* as they are drawn, in world units at the quad's depth */
    double pixel;         /* the size of a pixel at that depth */
} ps_quad;

PS_PRIVATE ps_quad ps_quad_of(const ps_sprite *sprite, const ps_look *look, const ps_view *view);

/* The axes of a look with a normal, before a sprite turns them. */
PS_PRIVATE void ps_find_flat_axes(const ps_look *look, ps_vector *right, ps_vector *top);

PS_INLINE const ps_look *ps_look_of(const ps_look *looks, size_t count, const ps_sprite *sprite) {
    return looks + PS_MIN((size_t)sprite->look, count - 1);
}

#endif
