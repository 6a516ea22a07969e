/* From a quad to the pixels of a picture. */
#include "projection.h"

/* The lines between a quad's corners, which are homogeneous pixels; all, if one is behind the eye.
 */
static void find_lines(ps_vector centre, ps_vector across, ps_vector up, int height,
                       ps_projected_quad *quad) {
    double least = height, most = 0;
    for (int corner = 0; corner < 4; corner++) {
        ps_vector at = ps_sum(centre, ps_sum(ps_scaled(across, corner & 1 ? 1 : -1),
                                             ps_scaled(up, corner & 2 ? 1 : -1)));
        least = at.z > 0 ? PS_MIN(least, at.y / at.z) : 0;
        most = at.z > 0 ? PS_MAX(most, at.y / at.z) : height;
    }
    /* With a line to spare for the soft edge. */
    quad->top = (int)ps_clamped(least - 1, 0, height);
    quad->bottom = (int)ps_clamped(most + 2, 0, height);
}

ps_projected_quad ps_project_sprite(const ps_sprite *sprite, const ps_look *look,
                                    const ps_picture *picture, const ps_render_options *options) {
    const ps_projected_quad unseen = {.top = 0};
    const bool is_ortho = options->ortho_pixels != 0;
    const double scale = is_ortho ? options->ortho_pixels : picture->focal_pixels;
    ps_view view = {.camera = picture->camera, .pixel = 1 / scale, .is_ortho = is_ortho};
    memcpy(view.right, picture->right, sizeof view.right);
    memcpy(view.up, picture->up, sizeof view.up);
    const ps_quad shape = ps_quad_of(sprite, look, &view);
    if (!shape.is_seen || (is_ortho && !(shape.centre.z > 0)))
        return unseen;
    const bool keeps_opacity = options->keeps_opacity && !look->texture.cell_count;

    /* To homogeneous pixels, whose x / z and y / z count from the picture's top left. */
    const double middle_x = picture->width / 2.0 - options->shift_pixels[0],
                 middle_y = picture->height / 2.0 + options->shift_pixels[1];
    ps_vector on_screen[] = {shape.centre, shape.half_across, shape.half_up};
    for (int i = 0; i < 3; i++) {
        const double z = is_ortho ? (i == 0) : on_screen[i].z;
        on_screen[i] = (ps_vector){middle_x * z + scale * on_screen[i].x,
                                   middle_y * z - scale * on_screen[i].y, z};
    }

    /* A pixel is centre + a * across + b * up, times some factor. Cramer's rule gives a and b. */
    ps_projected_quad quad = {.across = ps_cross(on_screen[2], on_screen[0]),
                    .upward = ps_cross(on_screen[0], on_screen[1]),
                    .weight = ps_cross(on_screen[1], on_screen[2]),
                    .opacity = keeps_opacity ? 1 : (float)shape.opacity};
    const double determinant = ps_dot(on_screen[0], quad.weight);
    const double size =
        ps_rough_length(quad.across) + ps_rough_length(quad.upward) + ps_rough_length(quad.weight);
    if (!(fabs(determinant) > 0 && size > DBL_MIN && size <= DBL_MAX)) /* edge on, or not finite */
        return unseen;
    const double factor = (determinant > 0 ? 1 : -1) / size;
    quad.across = ps_scaled(quad.across, factor);
    quad.upward = ps_scaled(quad.upward, factor);
    quad.weight = ps_scaled(quad.weight, factor);
    find_lines(on_screen[0], on_screen[1], on_screen[2], picture->height, &quad);
    return quad;
}
