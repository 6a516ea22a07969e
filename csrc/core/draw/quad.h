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

PS_INLINE ps_vector ps_in_view(const ps_view *view, ps_vector v) {
    return (ps_vector){ps_dot(v, ps_vector_of(view->right)), ps_dot(v, ps_vector_of(view->up)),
                       ps_dot(v, ps_vector_of(view->camera.forward))};
}

PS_INLINE ps_vector ps_vector_of_floats(const float v[3]) { return (ps_vector){v[0], v[1], v[2]}; }

/* The length at which a side is drawn, where a pixel is this large. */
PS_PRIVATE double ps_widened(double side, const ps_look *look, double pixel);

/* The axes of a look with a normal, before a sprite turns them. */
PS_PRIVATE void ps_find_flat_axes(const ps_look *look, ps_vector *right, ps_vector *top);

PS_INLINE const ps_look *ps_look_of(const ps_look *looks, size_t count, const ps_sprite *sprite) {
    return looks + PS_MIN((size_t)sprite->look, count - 1);
}

/* ---- strip.c ---- */

/* A line across a ribbon at one of its sprites, in the view's frame. */
typedef struct {
    ps_vector centre, half_across;
    double width, pixel;   /* as a quad has them */
    float color[4], cover; /* the alpha is lower if the ribbon was widened */
    float up;              /* on the texture, from -1 at its bottom to 1 */
} ps_rib;

/* The part of a ribbon that one sprite draws. Its triangles are those of a quad whose bottom is the
   sprite's own rib, and whose top is the newer sprite's. */
typedef struct {
    bool is_seen;
    ps_rib ribs[2];
} ps_strip;

/* A link to a row from `count` on is ignored. */
PS_PRIVATE ps_strip ps_strip_of(const ps_sprite *sprites, size_t count, size_t row,
                                const ps_look *look, const ps_view *view);

/* Where a strip's corner is across its rib, from -1 to 1 and a texture's margin past those. */
PS_INLINE double ps_place_on_rib(const ps_rib *rib, const ps_look *look, int corner) {
    const double margin =
        look->texture.cell_count && rib->width > 0 ? 2 * rib->pixel / rib->width : 0;
    return corner & 1 ? 1 + margin : -1 - margin;
}

#endif
