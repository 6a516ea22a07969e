/* From a quad or a strip to the pixels of a picture. */
#include "projection.h"

static double pixels_a_unit(const ps_picture *picture, const ps_render_options *options) {
    return options->ortho_pixels != 0 ? options->ortho_pixels : picture->focal_pixels;
}

static ps_view view_of(const ps_picture *picture, const ps_render_options *options) {
    ps_view view = {.camera = picture->camera,
                    .pixel = 1 / pixels_a_unit(picture, options),
                    .is_ortho = options->ortho_pixels != 0};
    memcpy(view.right, picture->right, sizeof view.right);
    memcpy(view.up, picture->up, sizeof view.up);
    return view;
}

/* To homogeneous pixels, whose x / z and y / z count from the picture's top left. */
static ps_vector on_screen(const ps_picture *picture, const ps_render_options *options,
                           ps_vector in_view, bool is_point) {
    const double middle_x = picture->width / 2.0 - options->shift_pixels[0],
                 middle_y = picture->height / 2.0 + options->shift_pixels[1],
                 scale = pixels_a_unit(picture, options),
                 z = options->ortho_pixels != 0 ? is_point : in_view.z;
    return (ps_vector){middle_x * z + scale * in_view.x, middle_y * z - scale * in_view.y, z};
}

/* The lines between some corners; all, if one is behind the eye. */
static void find_lines(const ps_vector *corners, int count, int height, ps_projected_quad *quad) {
    double least = height, most = 0;
    for (const ps_vector *at = corners; at < corners + count; at++) {
        least = at->z > 0 ? PS_MIN(least, at->y / at->z) : 0;
        most = at->z > 0 ? PS_MAX(most, at->y / at->z) : height;
    }
    /* With a line to spare for the soft edge. */
    quad->top = (int)ps_clamped(least - 1, 0, height);
    quad->bottom = (int)ps_clamped(most + 2, 0, height);
}

/* Brings a quad's functions into the range of floats, with a weight that is positive in front of
   the eye. Returns the factor, which is 0 if the quad is edge on or not finite. */
static double normalise(ps_projected_quad *quad, double determinant) {
    const double size = ps_rough_length(quad->across) + ps_rough_length(quad->upward) +
                        ps_rough_length(quad->weight);
    if (!(fabs(determinant) > 0 && size > DBL_MIN && size <= DBL_MAX))
        return 0;
    const double factor = (determinant > 0 ? 1 : -1) / size;
    quad->across = ps_scaled(quad->across, factor);
    quad->upward = ps_scaled(quad->upward, factor);
    quad->weight = ps_scaled(quad->weight, factor);
    return factor;
}

ps_projected_quad ps_project_sprite(const ps_sprite *sprite, const ps_look *look,
                                    const ps_picture *picture, const ps_render_options *options) {
    const ps_view view = view_of(picture, options);
    const ps_quad shape = ps_quad_of(sprite, look, &view);
    if (!shape.is_seen || (view.is_ortho && !(shape.centre.z > 0)))
        return (ps_projected_quad){.top = 0};
    const bool keeps_opacity = options->keeps_opacity && !look->texture.cell_count;
    const ps_vector centre = on_screen(picture, options, shape.centre, true),
                    across = on_screen(picture, options, shape.half_across, false),
                    up = on_screen(picture, options, shape.half_up, false);

    /* A pixel is centre + a * across + b * up, times some factor. Cramer's rule gives a and b. */
    ps_projected_quad quad = {.across = ps_cross(up, centre),
                              .upward = ps_cross(centre, across),
                              .weight = ps_cross(across, up),
                              .opacity = keeps_opacity ? 1 : (float)shape.opacity};
    ps_vector corners[4];
    for (int corner = 0; corner < 4; corner++)
        corners[corner] = ps_sum(centre, ps_sum(ps_scaled(across, corner & 1 ? 1 : -1),
                                                ps_scaled(up, corner & 2 ? 1 : -1)));
    if (normalise(&quad, ps_dot(centre, quad.weight)) != 0)
        find_lines(corners, 4, picture->height, &quad);
    return quad;
}

/* `places` holds each corner's across, upward and along. */
static ps_projected_triangle triangle_of(const ps_vector corners[3], const ps_vector places[3],
                                         int height) {
    ps_projected_triangle triangle = {.quad.opacity = 1};
    ps_projected_quad *quad = &triangle.quad;
    for (int i = 0; i < 3; i++) {
        const ps_vector share = ps_cross(corners[(i + 1) % 3], corners[(i + 2) % 3]);
        triangle.edges[i] = share;
        triangle.along = ps_sum(triangle.along, ps_scaled(share, places[i].z));
        quad->across = ps_sum(quad->across, ps_scaled(share, places[i].x));
        quad->upward = ps_sum(quad->upward, ps_scaled(share, places[i].y));
        quad->weight = ps_sum(quad->weight, share);
    }
    const double factor = normalise(quad, ps_dot(corners[0], triangle.edges[0]));
    triangle.along = ps_scaled(triangle.along, factor);
    /* Only the signs change, so two triangles that share an edge still agree on it exactly. */
    for (int i = 0; i < 3; i++)
        triangle.edges[i] = ps_scaled(triangle.edges[i], factor < 0 ? -1 : 1);
    if (factor != 0)
        find_lines(corners, 3, height, quad);
    return triangle;
}

ps_projected_strip ps_project_strip(const ps_sprite_list *list, size_t row,
                                    const ps_picture *picture, const ps_render_options *options) {
    const ps_view view = view_of(picture, options);
    const ps_look *look = ps_look_of(list->looks, list->look_count, list->sprites + row);
    ps_projected_strip strip = {.shape = ps_strip_of(list->sprites, list->count, row, look, &view)};
    const ps_rib *ribs = strip.shape.ribs;
    if (!strip.shape.is_seen || !(ribs[0].centre.z > 0 || ribs[1].centre.z > 0))
        return strip;
    ps_vector corners[4], places[4];
    for (int corner = 0; corner < 4; corner++) {
        const ps_rib *rib = ribs + corner / 2;
        places[corner] = (ps_vector){ps_place_on_rib(rib, look, corner), rib->up, corner >> 1};
        const ps_vector at = ps_sum(rib->centre, ps_scaled(rib->half_across, places[corner].x));
        corners[corner] = on_screen(picture, options, at, true);
    }
    for (int i = 0; i < 2; i++)
        strip.triangles[i] = triangle_of(corners + i, places + i, picture->height);
    return strip;
}
