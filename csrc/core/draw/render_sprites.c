/* Sprites with looks, blended in exactly the order given. As in render.c, each thread takes a band
   of the picture. A sprite is drawn a few stretches of its lines at a time: first where each pixel
   is on the quad, then its texel, and then the blend. */
#include "../base/arena.h"
#include "../base/tasks.h"
#include "projection.h"
#include "texels.h"

typedef struct {
    const ps_sprite_list *list;
    const ps_picture *picture;
    ps_render_options options;
    ps_projected_quad *quads;
    int simd;
} sprite_render_job;

static const ps_look *look_of(const ps_sprite_list *list, const ps_sprite *sprite) {
    return ps_look_of(list->looks, list->look_count, sprite);
}

static size_t draw_count_of(const ps_sprite_list *list) {
    return list->rows ? list->row_count : list->count;
}

static size_t row_of(const ps_sprite_list *list, size_t draw) {
    return list->rows ? list->rows[draw] : draw;
}

/* A strip is too large to keep for each draw, so only its lines are kept. */
static ps_projected_quad lines_of_strip(const sprite_render_job *job, size_t row) {
    const ps_projected_strip strip = ps_project_strip(job->list, row, job->picture, &job->options);
    const ps_projected_quad *first = &strip.triangles[0].quad, *second = &strip.triangles[1].quad;
    first = first->bottom ? first : second;
    second = second->bottom ? second : first;
    return (ps_projected_quad){.top = PS_MIN(first->top, second->top),
                               .bottom = PS_MAX(first->bottom, second->bottom)};
}

static unsigned project_sprites(void *argument, ps_span span) {
    const sprite_render_job *job = argument;
    for (size_t draw = span.begin; draw < span.end; draw++) {
        const size_t row = row_of(job->list, draw);
        const ps_sprite *sprite = job->list->sprites + row;
        const ps_look *look = look_of(job->list, sprite);
        job->quads[draw] = look->is_ribbon
                               ? lines_of_strip(job, row)
                               : ps_project_sprite(sprite, look, job->picture, &job->options);
    }
    return 0;
}

/* ---- Where each pixel is ---- */

PS_INLINE double value_at(ps_vector linear, double x, double y) {
    return linear.x * x + linear.y * y + linear.z;
}

/* A quad's left, right, bottom and top edges. Each is a pixel's distance inside it, plus a half, so
   from 0 to 1 it is the share of the pixel that is inside. */
typedef struct {
    ps_vector shares[4];
    double per_x[4]; /* the reciprocal of each one's slope along a line, or 0 */
} quad_edges;

PS_INLINE quad_edges edges_of(const ps_projected_quad *quad) {
    quad_edges edges = {
        .shares = {ps_sum(quad->weight, quad->across), ps_less(quad->weight, quad->across),
                   ps_sum(quad->weight, quad->upward), ps_less(quad->weight, quad->upward)}};
    for (int i = 0; i < 4; i++) {
        ps_vector *edge = edges.shares + i;
        /* An edge that is ever so far off is brought in, so that its distance fits a float. */
        double slope =
            PS_MAX(sqrt(edge->x * edge->x + edge->y * edge->y), 1e-12 * fabs(edge->z) + DBL_MIN);
        *edge = ps_scaled(*edge, 1 / slope);
        edge->z += 0.5;
        edges.per_x[i] = fabs(edge->x) > 1e-30 ? 1 / edge->x : 0;
    }
    return edges;
}

/* The pixels [left, right) of a line that are inside all four edges. */
PS_INLINE void find_span(const quad_edges *edges, double y, int width, int *left, int *right) {
    double least = 0, most = width;
    for (int i = 0; i < 4; i++) {
        const double at_zero = value_at(edges->shares[i], 0, y),
                     crossing = -at_zero * edges->per_x[i];
        if (edges->per_x[i] > 0)
            least = PS_MAX(least, crossing);
        else if (edges->per_x[i] < 0)
            most = PS_MIN(most, crossing);
        else if (at_zero <= 0)
            most = 0;
    }
    *left = (int)(PS_MIN(least, width) + 0.5);
    *right = (int)(PS_MAX(most, 0) + 0.5);
}

#define CORNER_REACH 1.4 /* a circle as large as this cuts nearly nothing off a quad */

/* Cuts a line's pixels [left, right) down to those within a circle, on a quad that does not lean.
 */
PS_INLINE void trim_span(const ps_projected_quad *quad, double reach, double y, int *left,
                         int *right) {
    const double a = value_at(quad->across, 0, y), a_step = quad->across.x,
                 b = value_at(quad->upward, 0, y), b_step = quad->upward.x,
                 radius = reach * quad->weight.z, speed = a_step * a_step + b_step * b_step;
    if (!(speed > 1e-200)) /* the quad is so large that the line is all at one place on it */
        return;
    const double miss = a * b_step - b * a_step, per_speed = 1 / speed,
                 middle = -(a * a_step + b * b_step) * per_speed,
                 half = sqrt(PS_MAX(radius * radius * speed - miss * miss, 0.0)) * per_speed;
    const int first = (int)(ps_clamped(middle - half, *left, *right) + 0.5);
    *right = (int)(ps_clamped(middle + half, *left, *right) + 0.5);
    *left = first;
}

/* Adds `count` pixels, from the one whose centre is (x, y). `edges` is NULL if nothing shows near
   the edges. */
PS_INLINE void place_pixels(const ps_projected_quad *quad, const quad_edges *edges, double x,
                            double y, int count, ps_pixels *restrict pixels) {
    float *a = pixels->a + pixels->count, *b = pixels->b + pixels->count,
          *inside = pixels->inside + pixels->count;
    pixels->count += count;
    const float across = (float)value_at(quad->across, x, y), across_step = (float)quad->across.x,
                upward = (float)value_at(quad->upward, x, y), upward_step = (float)quad->upward.x,
                weight = (float)value_at(quad->weight, x, y), weight_step = (float)quad->weight.x;
    const float steady_per_weight = 1 / PS_MAX(weight, 1e-30f);
    PS_INDEPENDENT
    for (int i = 0; i < count; i++) {
        const float step = (float)i,
                    per_weight = weight_step == 0 ? steady_per_weight
                                                  : 1 / PS_MAX(weight + weight_step * step, 1e-30f);
        a[i] = (across + across_step * step) * per_weight;
        b[i] = (upward + upward_step * step) * per_weight;
    }
    if (!edges) {
        for (int i = 0; i < count; i++)
            inside[i] = 1;
        return;
    }
    float starts[4], steps[4];
    for (int edge = 0; edge < 4; edge++) {
        starts[edge] = (float)value_at(edges->shares[edge], x, y);
        steps[edge] = (float)edges->shares[edge].x;
    }
    for (int i = 0; i < count; i++) {
        float shares[4];
        PS_UNROLL
        for (int edge = 0; edge < 4; edge++)
            shares[edge] = PS_MIN(starts[edge] + steps[edge] * (float)i, 1.0f);
        inside[i] =
            PS_MAX(shares[0] + shares[1] - 1, 0.0f) * PS_MAX(shares[2] + shares[3] - 1, 0.0f);
    }
}

/* ---- Mipmaps ---- */

static ps_mipmap_pair mipmaps_at(const ps_projected_quad *quad, ps_texture texture, double x,
                                 double y) {
    /* The texels that one pixel's step covers, in whichever of x and y covers more. */
    const double weight = PS_MAX(value_at(quad->weight, x, y), 1e-100);
    const double a = ps_clamped(value_at(quad->across, x, y) / weight, -1, 1),
                 b = ps_clamped(value_at(quad->upward, x, y) / weight, -1, 1);
    const ps_vector u = ps_scaled(ps_less(quad->across, ps_scaled(quad->weight, a)),
                                  texture.cell_width / (2 * weight)),
                    v = ps_scaled(ps_less(quad->upward, ps_scaled(quad->weight, b)),
                                  texture.cell_height / (2 * weight));
    double texels = PS_FILTER_PIXELS * sqrt(PS_MAX(u.x * u.x + v.x * v.x, u.y * u.y + v.y * v.y));

    ps_mipmap_pair pair = {.larger = {0, texture.cell_width, texture.cell_height}};
    for (; texels >= 2 && !ps_is_last_mipmap(pair.larger); texels /= 2)
        pair.larger = ps_next_mipmap(pair.larger);
    pair.smaller = pair.larger;
    if (!ps_is_last_mipmap(pair.larger)) {
        pair.smaller = ps_next_mipmap(pair.larger);
        /* A GPU mixes them by the logarithm of the texels, which is nearly this parabola. */
        const double past = ps_clamped(texels - 1, 0, 1);
        pair.mix = (float)(past * (4 - past) / 3);
    }
    return pair;
}

/* ---- Blending ---- */

typedef struct {
    float color[4], cover, start, share;
} sprite_paint;

/* Some pixels of one line: where the first is in the picture, and where it is in a list. */
typedef struct {
    size_t pixel;
    int first, count;
} line_stretch;

PS_INLINE void blend_pixels(const bool is_textured, const bool covers,
                            const ps_pixels *restrict pixels, line_stretch stretch,
                            sprite_paint paint, float *restrict red, float *restrict green,
                            float *restrict blue, float *restrict coverage) {
    const float *a = pixels->a + stretch.first, *b = pixels->b + stretch.first,
                *inside = pixels->inside + stretch.first;
    const float *texels[] = {pixels->texels[0] + stretch.first, pixels->texels[1] + stretch.first,
                             pixels->texels[2] + stretch.first, pixels->texels[3] + stretch.first};
    PS_INDEPENDENT
    for (int i = 0; i < stretch.count; i++) {
        const float soft = PS_MAX(1 - a[i] * a[i] - b[i] * b[i], 0.0f);
        const float strength =
            paint.color[3] * (is_textured ? inside[i] * (1 / 65535.0f) : soft * soft * soft);
        const float hidden =
            PS_MIN(paint.cover * strength * (is_textured ? texels[3][i] : 1), 1.0f);
        const float factor = paint.share / (1 - hidden * paint.start), light = strength * factor,
                    kept = 1 - hidden * factor;
        red[i] = red[i] * kept + paint.color[0] * light * (is_textured ? texels[0][i] : 1);
        green[i] = green[i] * kept + paint.color[1] * light * (is_textured ? texels[1][i] : 1);
        blue[i] = blue[i] * kept + paint.color[2] * light * (is_textured ? texels[2][i] : 1);
        if (covers)
            coverage[i] = 1 - (1 - coverage[i]) * kept;
    }
}

PS_INLINE void blend_stretch(const bool is_textured, const sprite_render_job *job,
                             const ps_pixels *pixels, sprite_paint paint, line_stretch stretch) {
    const size_t plane = (size_t)job->picture->width * (size_t)job->picture->height;
    float *red = job->picture->planes + stretch.pixel, *green = red + plane, *blue = green + plane;
    if (job->options.coverage)
        blend_pixels(is_textured, true, pixels, stretch, paint, red, green, blue,
                     job->options.coverage + stretch.pixel);
    else
        blend_pixels(is_textured, false, pixels, stretch, paint, red, green, blue, NULL);
}

static sprite_paint paint_of(const sprite_render_job *job, size_t draw, const ps_sprite *sprite) {
    sprite_paint paint = {.cover = (float)sprite->cover / 255, .share = 1};
    for (int channel = 0; channel < 4; channel++)
        paint.color[channel] = ps_float_of_half(sprite->color[channel]);
    paint.color[3] *= job->quads[draw].opacity;
    if (job->options.fades) {
        paint.start = job->options.fades[2 * draw];
        paint.share = job->options.fades[2 * draw + 1] - paint.start;
    }
    return paint;
}

static ps_cell_pair cells_of(const ps_texel *atlas, ps_texture texture, const ps_sprite *sprite) {
    if (!texture.cell_count)
        return (ps_cell_pair){NULL, NULL, 0};
    const ps_texel *cells = atlas + texture.first_texel;
    const size_t size = ps_cell_texels(texture.cell_width, texture.cell_height);
    const ps_texel *first = cells + size * (size_t)PS_MIN(sprite->cell, texture.cell_count - 1),
                   *next = cells + size * (size_t)PS_MIN(sprite->next_cell, texture.cell_count - 1);
    return sprite->mix == UINT8_MAX ? (ps_cell_pair){next, next, 0}
                                    : (ps_cell_pair){first, next, (uint16_t)(257 * sprite->mix)};
}

/* Starts to fetch a stretch of the picture, which arrives while its texels are found. */
PS_INLINE void fetch_stretch(const ps_picture *picture, line_stretch stretch) {
    const size_t plane = (size_t)picture->width * (size_t)picture->height;
    for (int i = 0; i < stretch.count; i += PS_CACHE_LINE / (int)sizeof(float))
        for (size_t channel = 0; channel < 3; channel++)
            PS_PREFETCH(picture->planes + channel * plane + stretch.pixel + i);
}

PS_INLINE void draw_sprite(const sprite_render_job *job, size_t draw, int top, int bottom,
                           ps_pixels *pixels, ps_reaches *reaches) {
    const ps_sprite sprite = job->list->sprites[row_of(job->list, draw)];
    const ps_projected_quad quad = job->quads[draw];
    const ps_texture texture = look_of(job->list, &sprite)->texture;
    const sprite_paint paint = paint_of(job, draw, &sprite);
    const ps_cell_pair cells = cells_of(job->list->atlas, texture, &sprite);
    const quad_edges edges = edges_of(&quad);
    const int width = job->picture->width;
    /* Unless the quad leans, every pixel of it is the same size. */
    const bool leans = quad.weight.x != 0 || quad.weight.y != 0;
    ps_mipmap_pair mipmaps = {.mix = 0};
    double reach = texture.cell_count || leans ? INFINITY : 1;
    if (texture.cell_count && !leans) {
        mipmaps = mipmaps_at(&quad, texture, 0, 0);
        reach = ps_reach_of(cells, mipmaps, reaches);
    }

    const double pixel = PS_MAX(fabs(quad.across.x) + fabs(quad.across.y),
                                fabs(quad.upward.x) + fabs(quad.upward.y)) /
                         quad.weight.z;
    const bool shows_edges = texture.cell_count && !(reach + pixel / 2 <= 1);

    /* The texels of short lines are found together, so that they fill the vectors. */
    line_stretch stretches[PS_MOST_PIXELS / PS_VECTOR_PIXELS];
    const int most_stretches =
        leans || !texture.cell_count ? 1 : (int)(sizeof stretches / sizeof *stretches);
    for (int line = top - 1, x = 0, right = 0; line < bottom;) {
        int stretch_count = 0;
        pixels->count = 0;
        while (stretch_count < most_stretches) {
            if (x >= right) {
                if (++line == bottom)
                    break;
                x = 0;
                right = width;
                if (shows_edges || leans)
                    find_span(&edges, line + 0.5, width, &x, &right);
                if (reach < CORNER_REACH)
                    trim_span(&quad, reach, line + 0.5, &x, &right);
                continue;
            }
            /* Whole vectors are quicker than a ragged end, and the extra pixels get no alpha. */
            const int whole_vectors = (right - x + PS_VECTOR_PIXELS - 1) & -PS_VECTOR_PIXELS,
                      count = PS_MIN(whole_vectors, PS_MIN(PS_MOST_PIXELS, width - x));
            /* A line is cut at the same places in any band, or the threads would show in its bits.
             */
            if (pixels->count + count > PS_MOST_PIXELS)
                break;
            stretches[stretch_count++] =
                (line_stretch){(size_t)line * (size_t)width + (size_t)x, pixels->count, count};
            fetch_stretch(job->picture, stretches[stretch_count - 1]);
            if (leans && texture.cell_count)
                mipmaps =
                    mipmaps_at(&quad, texture, (x + PS_MIN(right, x + count)) / 2.0, line + 0.5);
            place_pixels(&quad, shows_edges ? &edges : NULL, x + 0.5, line + 0.5, count, pixels);
            x += count;
        }
        if (!stretch_count)
            break;
        if (!texture.cell_count) {
            blend_stretch(false, job, pixels, paint, stretches[0]);
            continue;
        }
        ps_filter_texels(job->simd, cells, mipmaps, pixels);
        for (int i = 0; i < stretch_count; i++)
            blend_stretch(true, job, pixels, paint, stretches[i]);
    }
}

/* ---- Ribbons ---- */

/* The pixels [left, right) of a line whose centres are in a triangle. A centre that is exactly on
   an edge goes to just one of the two triangles that share the edge. */
static void find_triangle_span(const ps_vector edges[3], double y, int width, int *left,
                               int *right) {
    double least = 0, most = width;
    for (const ps_vector *edge = edges; edge < edges + 3; edge++) {
        const double at_zero = value_at(*edge, 0, y);
        if (edge->x > 0)
            least = PS_MAX(least, -at_zero / edge->x);
        else if (edge->x < 0)
            most = PS_MIN(most, -at_zero / edge->x);
        else if (at_zero < 0 || (at_zero == 0 && edge->y < 0))
            most = 0;
    }
    *left = (int)(ps_clamped(least, 0, width) + 0.5);
    *right = (int)(ps_clamped(most, 0, width) + 0.5);
}

/* A ribbon's colour changes along it, so the colour goes into the texels, and the paint is white.
 */
PS_INLINE void tint_along(const bool is_textured, const ps_projected_triangle *triangle,
                          const ps_rib ribs[2], double x, double y, ps_pixels *restrict pixels) {
    const float along = (float)value_at(triangle->along, x, y),
                along_step = (float)triangle->along.x,
                weight = (float)value_at(triangle->quad.weight, x, y),
                weight_step = (float)triangle->quad.weight.x;
    const ps_rib from = ribs[0], to = ribs[1];
    for (int i = 0, count = pixels->count; i < count; i++) {
        const float step = (float)i,
                    share = ps_clamped_float((along + along_step * step) /
                                                 PS_MAX(weight + weight_step * step, 1e-30f),
                                             0, 1),
                    soft = PS_MAX(1 - pixels->a[i] * pixels->a[i], 0.0f);
        PS_UNROLL
        for (int channel = 0; channel < 4; channel++) {
            const float start = channel < 3 ? from.color[channel] : from.cover,
                        end = channel < 3 ? to.color[channel] : to.cover;
            pixels->texels[channel][i] = (is_textured ? pixels->texels[channel][i] : 65535) *
                                         (start + (end - start) * share);
        }
        pixels->inside[i] = (is_textured ? pixels->inside[i] : soft * soft * soft) *
                            (from.color[3] + (to.color[3] - from.color[3]) * share);
    }
}

PS_INLINE void draw_strip(const sprite_render_job *job, size_t draw, int top, int bottom,
                          ps_pixels *pixels) {
    const size_t row = row_of(job->list, draw);
    const ps_sprite sprite = job->list->sprites[row];
    const ps_projected_strip strip = ps_project_strip(job->list, row, job->picture, &job->options);
    const ps_texture texture = look_of(job->list, &sprite)->texture;
    const sprite_paint own = paint_of(job, draw, &sprite),
                       paint = {{1, 1, 1, 1}, 1, own.start, own.share};
    const ps_cell_pair cells = cells_of(job->list->atlas, texture, &sprite);
    const int width = job->picture->width;
    for (int half = 0; half < 2; half++) {
        const ps_projected_triangle *triangle = strip.triangles + half;
        const ps_projected_quad *quad = &triangle->quad;
        quad_edges edges = edges_of(quad);
        edges.shares[2] = edges.shares[3] = (ps_vector){0, 0, 1}; /* the ribs are not edges */
        for (int line = PS_MAX(top, quad->top); line < PS_MIN(bottom, quad->bottom); line++) {
            int left, right;
            const double y = line + 0.5;
            find_triangle_span(triangle->edges, y, width, &left, &right);
            for (int x = left; x < right; x += PS_MOST_PIXELS) {
                const line_stretch stretch = {(size_t)line * (size_t)width + (size_t)x, 0,
                                              PS_MIN(right - x, PS_MOST_PIXELS)};
                pixels->count = 0;
                place_pixels(quad, &edges, x + 0.5, y, stretch.count, pixels);
                if (texture.cell_count)
                    ps_filter_texels(job->simd, cells,
                                     mipmaps_at(quad, texture, x + pixels->count / 2.0, y), pixels);
                tint_along(texture.cell_count != 0, triangle, strip.shape.ribs, x + 0.5, y, pixels);
                blend_stretch(true, job, pixels, paint, stretch);
            }
        }
    }
}

PS_INLINE unsigned draw_band(void *argument, ps_span band) {
    const sprite_render_job *job = argument;
    ps_pixels pixels;
    ps_reaches reaches = {{NULL}, {0}};
    for (size_t draw = 0, count = draw_count_of(job->list); draw < count; draw++) {
        const int top = PS_MAX(job->quads[draw].top, (int)band.begin),
                  bottom = PS_MIN(job->quads[draw].bottom, (int)band.end);
        if (top >= bottom)
            continue;
        if (look_of(job->list, job->list->sprites + row_of(job->list, draw))->is_ribbon)
            draw_strip(job, draw, top, bottom, &pixels);
        else
            draw_sprite(job, draw, top, bottom, &pixels, &reaches);
    }
    return 0;
}
PS_SPAN_TRIPLETS(draw_band)

size_t ps_render_sprites_scratch(size_t count) {
    ps_arena arena = {0};
    PS_TAKE(&arena, ps_projected_quad, count);
    return arena.used;
}

void ps_render_sprites(const ps_context *context, const ps_sprite_list *list,
                       const ps_picture *picture, const ps_render_options *options, void *scratch) {
    PS_ASSERT(picture->width >= 0 && picture->width <= PS_MAX_PIXELS);
    PS_ASSERT(picture->height >= 0 && picture->height <= PS_MAX_PIXELS);
    PS_ASSERT(!list->count || (list->sprites && list->looks && list->look_count));
    sprite_render_job job = {list, picture, *options, scratch, context->simd};
    ps_for_rows(context, draw_count_of(list), project_sprites, &job);
    size_t height = (size_t)picture->height;
    ps_for_spans(context, height, ps_span_count(context, height, PS_BAND_LINES),
                 PS_PICK_WIDEST(context->simd, draw_band), &job);
}
