/* From a sprite to its quad in the world, and from there to the picture. */
#include "quad.h"

#include "../base/checks.h"

/* A thinner textured quad would flicker as it passed between the pixels, so it is drawn this wide,
   and as much fainter. */
#define THINNEST_PIXELS 1.5

/* In the camera's frame: x to the right, y up and z forward. The sides are half of each. */
typedef struct {
    ps_vector centre, half_across, half_up;
    double opacity;
} quad_in_view;

static ps_vector in_view(const ps_picture *picture, ps_vector v) {
    return (ps_vector){ps_dot(v, ps_vector_of(picture->right)),
                       ps_dot(v, ps_vector_of(picture->up)),
                       ps_dot(v, ps_vector_of(picture->camera.forward))};
}

static ps_vector vector_of_floats(const float v[3]) { return (ps_vector){v[0], v[1], v[2]}; }

/* In the world, for a look with a normal. */
static void find_lying_axes(const ps_look *look, ps_vector *right, ps_vector *top) {
    const ps_vector normal = ps_unit(ps_vector_of(look->normal));
    const ps_vector towards =
        normal.x == 0 && normal.z == 0 ? (ps_vector){0, 0, -1} : (ps_vector){0, 1, 0};
    *right = ps_unit(ps_cross(towards, normal));
    *top = ps_cross(normal, *right);
}

/* The unit directions of a quad's right and top, before it is turned. */
static void find_axes(const ps_look *look, const ps_picture *picture, ps_vector *right,
                      ps_vector *top) {
    *right = (ps_vector){1, 0, 0};
    *top = (ps_vector){0, 1, 0};
    if (!ps_is_direction(look->normal))
        return;
    find_lying_axes(look, right, top);
    *right = in_view(picture, *right);
    *top = in_view(picture, *top);
}

ps_shader_look ps_shader_look_of(const ps_look *look) {
    const ps_texture texture = look->texture;
    ps_vector right = {0, 0, 0}, top = {0, 0, 0};
    if (ps_is_direction(look->normal))
        find_lying_axes(look, &right, &top);
    ps_shader_look lowered = {.right = {(float)right.x, (float)right.y, (float)right.z},
                              .aspect = (float)PS_MIN(look->aspect, FLT_MAX),
                              .top = {(float)top.x, (float)top.y, (float)top.z}};
    if (texture.cell_count) {
        lowered.first_texel = (uint32_t)texture.first_texel;
        lowered.cell_texels = (uint32_t)ps_cell_texels(texture.cell_width, texture.cell_height);
        lowered.cell_width = (uint32_t)texture.cell_width;
        lowered.cell_height = (uint32_t)texture.cell_height;
    }
    return lowered;
}

/* `pixel` is the size of one pixel at the sprite's depth. */
static quad_in_view shape_quad(const ps_sprite *sprite, const ps_look *look,
                               const ps_picture *picture, ps_vector centre, bool is_ortho,
                               double pixel) {
    double width = sprite->size, height = width * look->aspect;
    ps_vector right, top, streak = in_view(picture, vector_of_floats(sprite->streak));
    streak = ps_less(streak, is_ortho ? (ps_vector){0, 0, streak.z}
                                      : ps_scaled(centre, streak.z / centre.z));
    streak.z = 0;
    const double length = sqrt(ps_dot(streak, streak));
    if (length != 0) {
        top = ps_scaled(streak, 1 / length);
        right = (ps_vector){top.y, -top.x, 0};
        height += length;
        centre = ps_less(centre, ps_scaled(streak, 0.5));
    } else {
        ps_vector level_right, level_top;
        find_axes(look, picture, &level_right, &level_top);
        const ps_angle turn = ps_angle_of_turns(sprite->rotation_deg / 360.0);
        right = ps_sum(ps_scaled(level_right, turn.cosine), ps_scaled(level_top, turn.sine));
        top = ps_less(ps_scaled(level_top, turn.cosine), ps_scaled(level_right, turn.sine));
    }
    if (look->texture.cell_count) {
        const double thinnest = THINNEST_PIXELS * pixel, drawn_width = PS_MAX(thinnest, width),
                     drawn_height = PS_MAX(thinnest, height);
        return (quad_in_view){centre, ps_scaled(right, drawn_width / 2),
                              ps_scaled(top, drawn_height / 2),
                              width / drawn_width * (height / drawn_height)};
    }
    const double blur = PS_BLUR_PIXELS * pixel;
    return (quad_in_view){centre, ps_scaled(right, sqrt(width * width / 4 + blur * blur)),
                          ps_scaled(top, sqrt(height * height / 4 + blur * blur)), 1};
}

/* The lines between a quad's corners, which are homogeneous pixels; all, if one is behind the eye.
 */
static void find_lines(ps_vector centre, ps_vector across, ps_vector up, int height,
                       ps_quad *quad) {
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

ps_quad ps_project_sprite(const ps_sprite *sprite, const ps_look *look, const ps_picture *picture,
                          const ps_render_options *options) {
    const ps_quad unseen = {.top = 0};
    const bool is_ortho = options->ortho_pixels != 0;
    const double scale = is_ortho ? options->ortho_pixels : picture->focal_pixels;
    const ps_vector centre = in_view(
        picture, ps_less(vector_of_floats(sprite->position), ps_vector_of(picture->camera.eye)));
    /* A quad with a normal can reach into view from behind the eye. */
    const bool may_lean = !is_ortho && ps_is_direction(look->normal);
    if (!(sprite->size > 0) || !(centre.z > 0 || may_lean))
        return unseen;
    const quad_in_view shape = shape_quad(sprite, look, picture, centre, is_ortho,
                                          (is_ortho ? 1 : fabs(centre.z)) / scale);
    if (!(centre.z + fabs(shape.half_across.z) + fabs(shape.half_up.z) > 0)) /* all behind */
        return unseen;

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
    ps_quad quad = {.across = ps_cross(on_screen[2], on_screen[0]),
                    .upward = ps_cross(on_screen[0], on_screen[1]),
                    .weight = ps_cross(on_screen[1], on_screen[2]),
                    .opacity = (float)shape.opacity};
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
