/* From a sprite to its quad. */
#include "quad.h"

#include "../base/checks.h"

/* A thinner textured quad would flicker as it passed between the pixels, so it is drawn this wide,
   and as much fainter. */
#define THINNEST_PIXELS 1.5

void ps_find_flat_axes(const ps_look *look, ps_vector *right, ps_vector *top) {
    const ps_vector normal = ps_unit(ps_vector_of(look->normal));
    const ps_vector towards =
        normal.x == 0 && normal.z == 0 ? (ps_vector){0, 0, -1} : (ps_vector){0, 1, 0};
    *right = ps_unit(ps_cross(towards, normal));
    *top = ps_cross(normal, *right);
}

static ps_vector oriented(const ps_sprite *sprite, ps_vector v) {
    const ps_vector packed = ps_vector_of_floats(sprite->orientation);
    const double factor = 2 / (1 + ps_dot(packed, packed));
    return ps_rotated(
        (double[]){packed.x * factor, packed.y * factor, packed.z * factor, factor - 1}, v);
}

/* The unit directions of a quad's right and top, where no streak sets them. */
static void find_axes(const ps_sprite *sprite, const ps_look *look, const ps_view *view,
                      ps_vector centre, ps_vector *right, ps_vector *top) {
    if (ps_is_direction(look->axis)) {
        *top = ps_in_view(view, oriented(sprite, ps_unit(ps_vector_of(look->axis))));
        const ps_vector across = ps_cross(*top, view->is_ortho ? (ps_vector){0, 0, 1} : centre);
        *right = ps_rough_length(across) > 0 ? ps_unit(across) : (ps_vector){1, 0, 0};
        return;
    }
    ps_vector level_right = {1, 0, 0}, level_top = {0, 1, 0};
    if (ps_is_direction(look->normal)) {
        ps_find_flat_axes(look, &level_right, &level_top);
        level_right = ps_in_view(view, oriented(sprite, level_right));
        level_top = ps_in_view(view, oriented(sprite, level_top));
    }
    const ps_angle turn = ps_angle_of_turns(sprite->rotation_deg / 360.0);
    *right = ps_sum(ps_scaled(level_right, turn.cosine), ps_scaled(level_top, turn.sine));
    *top = ps_less(ps_scaled(level_top, turn.cosine), ps_scaled(level_right, turn.sine));
}

double ps_widened(double side, const ps_look *look, double pixel) {
    return look->texture.cell_count
               ? PS_MAX(THINNEST_PIXELS * pixel, side)
               : 2 * sqrt(ps_soft_radius_squared(side * side / 4, pixel * pixel));
}

ps_quad ps_quad_of(const ps_sprite *sprite, const ps_look *look, const ps_view *view) {
    const ps_vector streak = ps_look_is_oriented(look)
                                 ? (ps_vector){0, 0, 0}
                                 : ps_in_view(view, ps_vector_of_floats(sprite->streak)),
                    head = ps_in_view(view, ps_less(ps_vector_of_floats(sprite->position),
                                                    ps_vector_of(view->camera.eye))),
                    centre = ps_less(head, ps_scaled(streak, 0.5));
    ps_vector right, top;
    find_axes(sprite, look, view, centre, &right, &top);
    const double width = sprite->size, height = width * look->aspect;

    /* A quad that reaches behind the eye is measured at the middle of the part that is in front. */
    const double farthest =
        centre.z + (fabs(streak.z) + width * fabs(right.z) + height * fabs(top.z)) / 2;
    const double depth = view->is_ortho ? 1 : PS_MAX(centre.z, farthest / 2);
    if (!(width > 0 && depth > 0))
        return (ps_quad){.is_seen = false};

    ps_vector seen_streak =
        view->is_ortho
            ? streak
            : ps_scaled(ps_less(ps_scaled(streak, centre.z), ps_scaled(centre, streak.z)),
                        1 / depth);
    seen_streak.z = 0;
    const double length = sqrt(ps_dot(seen_streak, seen_streak));
    if (length != 0) {
        top = ps_scaled(seen_streak, 1 / length);
        right = (ps_vector){top.y, -top.x, 0};
    }
    ps_quad quad = {.is_seen = true, .centre = centre, .pixel = view->pixel * depth};
    quad.width = ps_widened(width, look, quad.pixel);
    quad.height = ps_widened(height + length, look, quad.pixel);
    quad.opacity = width / quad.width * ((height + length) / quad.height);
    quad.half_across = ps_scaled(right, quad.width / 2);
    quad.half_up = ps_scaled(ps_sum(streak, ps_scaled(top, quad.height - length)), 0.5);
    return quad;
}
