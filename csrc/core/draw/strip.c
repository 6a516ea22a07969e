/* From a ribbon's sprite to its strip. Two strips that meet work out the same rib from the same
   three sprites, so they leave no gap and do not overlap. sprites.glsl does the same on a GPU. */
#include "quad.h"

/* A ribbon that heads more nearly at the eye than this sine narrows, and so does not spin. */
#define LEAST_SIDEWAYS 0.15
/* A bend's rib is lengthened to keep the width, by at most the root of this. Past a right angle the
   rib shortens again, so that a hairpin has no spike and turns over smoothly. */
#define MOST_MITRE_SQUARED 2.0

static size_t linked_row(size_t count, size_t row, float link) {
    const double linked = (double)row + link;
    return linked >= 0 && linked < (double)count && linked < 0x1p32 ? (size_t)linked : row;
}

static double length_of(ps_vector v) { return sqrt(ps_dot(v, v)); }

/* The part of a step that is seen to go across the screen, from a place in the view. */
static ps_vector seen_step(const ps_view *view, ps_vector place, ps_vector step) {
    if (view->is_ortho)
        return (ps_vector){step.x, step.y, 0};
    const ps_vector sight = ps_scaled(place, 1 / PS_MAX(length_of(place), DBL_MIN));
    return (ps_vector){step.x * sight.z - sight.x * step.z, step.y * sight.z - sight.y * step.z, 0};
}

/* Each step counts by its length, so a step that is just beginning changes nothing. */
static ps_vector across_steps(const ps_view *view, ps_vector place, ps_vector in, ps_vector out) {
    const ps_vector seen_in = seen_step(view, place, in), seen_out = seen_step(view, place, out),
                    along = ps_sum(seen_in, seen_out);
    const double seen = length_of(seen_in) + length_of(seen_out), squared = ps_dot(along, along);
    if (!(squared > 0))
        return (ps_vector){0, 0, 0};
    const double mitre = PS_MIN(seen * seen / squared, MOST_MITRE_SQUARED),
                 least = LEAST_SIDEWAYS * (length_of(in) + length_of(out));
    return ps_scaled((ps_vector){along.y, -along.x, 0}, mitre / PS_MAX(seen, least));
}

/* An end has only one step. While that is short, the end borrows from the step beyond. */
static ps_vector borrowed_step(ps_vector own, ps_vector beyond) {
    const double own_length = length_of(own), length = length_of(beyond);
    return ps_scaled(beyond, own_length < length ? 1 - own_length / length : 0);
}

static ps_rib rib_of(const ps_sprite *sprite, const ps_look *look, const ps_view *view,
                     ps_vector in, ps_vector out) {
    const ps_vector centre = ps_in_view(
        view, ps_less(ps_vector_of_floats(sprite->position), ps_vector_of(view->camera.eye)));
    const double size = PS_MAX(sprite->size, 0.0f);
    ps_rib rib = {.centre = centre,
                  .pixel = view->pixel * (view->is_ortho ? 1 : PS_MAX(centre.z, 0.0)),
                  .cover = (float)sprite->cover / 255,
                  .up = 1 - 2 * sprite->ribbon.life};
    rib.width = ps_widened(size, look, rib.pixel);
    rib.half_across = ps_scaled(across_steps(view, centre, in, out), rib.width / 2);
    for (int channel = 0; channel < 4; channel++)
        rib.color[channel] = ps_float_of_half(sprite->color[channel]);
    rib.color[3] *= (float)(size / PS_MAX(rib.width, DBL_MIN));
    return rib;
}

static ps_vector step_between(const ps_view *view, const ps_sprite *from, const ps_sprite *to) {
    return ps_in_view(
        view, ps_less(ps_vector_of_floats(to->position), ps_vector_of_floats(from->position)));
}

ps_strip ps_strip_of(const ps_sprite *sprites, size_t count, size_t row, const ps_look *look,
                     const ps_view *view) {
    const size_t newer_row = linked_row(count, row, sprites[row].ribbon.to_newer);
    const ps_sprite *own = sprites + row, *newer = sprites + newer_row,
                    *older = sprites + linked_row(count, row, own->ribbon.to_older),
                    *newest = sprites + linked_row(count, newer_row, newer->ribbon.to_newer);
    if (newer == own)
        return (ps_strip){.is_seen = false};
    const ps_vector before = step_between(view, older, own), step = step_between(view, own, newer),
                    after = step_between(view, newer, newest);
    ps_strip strip = {
        .ribs = {rib_of(own, look, view, older == own ? borrowed_step(step, after) : before, step),
                 rib_of(newer, look, view, step,
                        newest == newer ? borrowed_step(step, before) : after)}};
    const double reach = ps_rough_length(strip.ribs[0].half_across) +
                         ps_rough_length(strip.ribs[1].half_across) + ps_rough_length(step);
    strip.is_seen = reach <= DBL_MAX &&
                    (view->is_ortho || strip.ribs[0].centre.z > 0 || strip.ribs[1].centre.z > 0);
    return strip;
}
