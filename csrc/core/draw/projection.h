/* A quad as it falls on a picture's pixels. */
#ifndef PS_PROJECTION_H
#define PS_PROJECTION_H

#include "quad.h"

/* Each vector is a linear function of a pixel's (x, y, 1). On the quad, a = across / weight goes
   from -1 at its left to 1 at its right, and b = upward / weight from its bottom to its top. The
   weight is positive where the quad's plane is in front of the eye. */
typedef struct {
    ps_vector across, upward, weight;
    float opacity;
    int top, bottom; /* the lines that the quad may touch; none if it is out of view */
} ps_projected_quad;

PS_PRIVATE ps_projected_quad ps_project_sprite(const ps_sprite *sprite, const ps_look *look,
                                               const ps_picture *picture,
                                               const ps_render_options *options);

/* Half of a ribbon's strip. `edges` are positive inside it. along / quad.weight goes from 0 at the
   strip's older rib to 1 at its newer. */
typedef struct {
    ps_projected_quad quad;
    ps_vector along, edges[3];
} ps_projected_triangle;

typedef struct {
    ps_strip shape;
    ps_projected_triangle triangles[2];
} ps_projected_strip;

PS_PRIVATE ps_projected_strip ps_project_strip(const ps_sprite_list *list, size_t row,
                                               const ps_picture *picture,
                                               const ps_render_options *options);

#endif
