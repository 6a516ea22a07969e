/* Sprites with looks, blended in exactly the order given. As in render.c, each thread takes a band
   of the picture. A sprite is drawn a stretch of one line at a time: first where each pixel is on
   the quad, then its texel, and then the blend. */
#include "../base/arena.h"
#include "../base/tasks.h"
#include "projection.h"

#if PS_HAS_AVX2
#include <immintrin.h>
#endif

enum { STRETCH_PIXELS = 128 };

typedef struct {
    const ps_sprite_list *list;
    const ps_picture *picture;
    ps_render_options options;
    ps_projected_quad *quads;
    int simd;
} sprite_render_job;

/* Some pixels of one line. */
typedef struct {
    int count;
    float a[STRETCH_PIXELS], b[STRETCH_PIXELS]; /* on the quad, from -1 to 1 */
    float inside[STRETCH_PIXELS];               /* the share of the pixel that the quad covers */
    float texels[STRETCH_PIXELS][4];            /* premultiplied, from 0 to 65535 */
} pixel_stretch;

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

PS_INLINE float between_floats(float value, float least, float most) {
    return PS_MIN(PS_MAX(value, least), most);
}

/* For the pixels from the one whose centre is (x, y). */
PS_INLINE void place_pixels(const ps_projected_quad *quad, const quad_edges *edges, double x,
                            double y, pixel_stretch *restrict pixels) {
    const float across = (float)value_at(quad->across, x, y), across_step = (float)quad->across.x,
                upward = (float)value_at(quad->upward, x, y), upward_step = (float)quad->upward.x,
                weight = (float)value_at(quad->weight, x, y), weight_step = (float)quad->weight.x;
    float starts[4], steps[4];
    for (int edge = 0; edge < 4; edge++) {
        starts[edge] = (float)value_at(edges->shares[edge], x, y);
        steps[edge] = (float)edges->shares[edge].x;
    }
    for (int i = 0, count = pixels->count; i < count; i++) {
        const float step = (float)i, per_weight = 1 / PS_MAX(weight + weight_step * step, 1e-30f);
        pixels->a[i] = (across + across_step * step) * per_weight;
        pixels->b[i] = (upward + upward_step * step) * per_weight;
        float shares[4];
        PS_UNROLL
        for (int edge = 0; edge < 4; edge++)
            shares[edge] = PS_MIN(starts[edge] + steps[edge] * step, 1.0f);
        pixels->inside[i] =
            PS_MAX(shares[0] + shares[1] - 1, 0.0f) * PS_MAX(shares[2] + shares[3] - 1, 0.0f);
    }
}

/* ---- Texels ---- */

/* The two mipmaps that suit a pixel, and the share of the smaller. */
typedef struct {
    ps_mipmap larger, smaller;
    float mix;
} mipmap_pair;

static mipmap_pair mipmaps_at(const ps_projected_quad *quad, ps_texture texture, double x,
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

    mipmap_pair pair = {.larger = {0, texture.cell_width, texture.cell_height}};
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

/* A cell, and its share. */
typedef struct {
    const ps_texel *texels;
    float share;
} weighted_cell;

/* Where each pixel of a stretch falls among the texels of one or two cells. */
typedef struct {
    const ps_texel *cells[2];
    float shares[2];
    int cell_count, width;
    int32_t indices[STRETCH_PIXELS]; /* of the upper left texel */
    float rights[STRETCH_PIXELS], downs[STRETCH_PIXELS];
} texel_places;

#if PS_HAS_AVX2
PS_AVX2 PS_INLINE __m256 two_texels(const ps_texel *left) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)left)));
}

PS_AVX2 PS_INLINE __m256 mixed_down(const texel_places *places, int cell, int pixel) {
    const ps_texel *upper = places->cells[cell] + places->indices[pixel];
    const __m256 share = _mm256_set1_ps(places->shares[cell]),
                 lower_share = _mm256_mul_ps(share, _mm256_set1_ps(places->downs[pixel]));
    return _mm256_add_ps(_mm256_mul_ps(two_texels(upper), _mm256_sub_ps(share, lower_share)),
                         _mm256_mul_ps(two_texels(upper + places->width), lower_share));
}

/* The last loop of add_texels, with the same bits, for two pixels at a time. GCC leaves half of
   each vector empty there. Returns how many pixels it has done. */
PS_AVX2 static int add_texels_avx2(const texel_places *places, pixel_stretch *restrict pixels) {
    const int count = pixels->count & ~1;
    for (int i = 0; i < count; i += 2) {
        __m256 first = mixed_down(places, 0, i), second = mixed_down(places, 0, i + 1);
        if (places->cell_count == 2) {
            first = _mm256_add_ps(first, mixed_down(places, 1, i));
            second = _mm256_add_ps(second, mixed_down(places, 1, i + 1));
        }
        const __m256 lefts = _mm256_permute2f128_ps(first, second, 0x20),
                     rights = _mm256_permute2f128_ps(first, second, 0x31),
                     shares = _mm256_blend_ps(_mm256_set1_ps(places->rights[i]),
                                              _mm256_set1_ps(places->rights[i + 1]), 0xF0),
                     mixed =
                         _mm256_add_ps(lefts, _mm256_mul_ps(_mm256_sub_ps(rights, lefts), shares));
        _mm256_storeu_ps(pixels->texels[i],
                         _mm256_add_ps(_mm256_loadu_ps(pixels->texels[i]), mixed));
    }
    return count;
}
#else
#define add_texels_avx2(places, pixels) 0
#endif

/* Adds a mipmap of one or two cells, filtered bilinearly. A place is held within the centres of the
   outer texels, so a neighbour past the edge is read but gets no weight. */
PS_INLINE void add_texels(int simd, const weighted_cell *cells, const int cell_count,
                          ps_mipmap mipmap, float share, pixel_stretch *restrict pixels) {
    const int count = pixels->count, width = mipmap.width;
    const float half_width = (float)width / 2, half_height = (float)mipmap.height / 2;
    texel_places places;
    places.cell_count = cell_count;
    places.width = width;
    for (int cell = 0; cell < cell_count; cell++) {
        places.cells[cell] = cells[cell].texels + mipmap.offset;
        places.shares[cell] = cells[cell].share * share;
    }
    for (int i = 0; i < count; i++) {
        float u =
            between_floats(pixels->a[i] * half_width + (half_width - 0.5f), 0, 2 * half_width - 1);
        float v = between_floats((half_height - 0.5f) - pixels->b[i] * half_height, 0,
                                 2 * half_height - 1);
        int32_t column = (int32_t)u, row = (int32_t)v;
        places.indices[i] = row * width + column;
        places.rights[i] = u - (float)column;
        places.downs[i] = v - (float)row;
    }
    for (int i = simd >= PS_SIMD_AVX2 ? add_texels_avx2(&places, pixels) : 0; i < count; i++) {
        /* The left and the right texel, each mixed down the rows and across the cells. */
        float pair[8] = {0};
        PS_UNROLL
        for (int cell = 0; cell < cell_count; cell++) {
            const uint16_t *upper = (const uint16_t *)(places.cells[cell] + places.indices[i]),
                           *lower = upper + 4 * width;
            const float lower_share = places.shares[cell] * places.downs[i],
                        upper_share = places.shares[cell] - lower_share;
            PS_NO_UNROLL
            for (int k = 0; k < 8; k++)
                pair[k] += (float)upper[k] * upper_share + (float)lower[k] * lower_share;
        }
        PS_NO_UNROLL
        for (int k = 0; k < 4; k++)
            pixels->texels[i][k] += pair[k] + (pair[k + 4] - pair[k]) * places.rights[i];
    }
}

PS_INLINE void add_mipmap(int simd, const weighted_cell cells[2], ps_mipmap mipmap, float share,
                          pixel_stretch *restrict pixels) {
    if (share != 0 && cells[1].share != 0)
        add_texels(simd, cells, 2, mipmap, share, pixels);
    else if (share != 0)
        add_texels(simd, cells, 1, mipmap, share, pixels);
}

PS_INLINE void filter_texels(int simd, const weighted_cell cells[2], mipmap_pair mipmaps,
                             pixel_stretch *restrict pixels) {
    memset(pixels->texels, 0, (size_t)pixels->count * sizeof *pixels->texels);
    add_mipmap(simd, cells, mipmaps.larger, 1 - mipmaps.mix, pixels);
    add_mipmap(simd, cells, mipmaps.smaller, mipmaps.mix, pixels);
}

/* ---- Blending ---- */

typedef struct {
    float color[4], cover, start, share;
} sprite_paint;

PS_INLINE void blend_pixels(const bool is_textured, const bool covers,
                            const pixel_stretch *restrict pixels, sprite_paint paint,
                            float *restrict red, float *restrict green, float *restrict blue,
                            float *restrict coverage) {
    for (int i = 0, count = pixels->count; i < count; i++) {
        const float soft =
            PS_MAX(1 - pixels->a[i] * pixels->a[i] - pixels->b[i] * pixels->b[i], 0.0f);
        const float strength = paint.color[3] * (is_textured ? pixels->inside[i] * (1 / 65535.0f)
                                                             : soft * soft * soft);
        const float hidden =
            PS_MIN(paint.cover * strength * (is_textured ? pixels->texels[i][3] : 1), 1.0f);
        const float factor = paint.share / (1 - hidden * paint.start), light = strength * factor,
                    kept = 1 - hidden * factor;
        red[i] = red[i] * kept + paint.color[0] * light * (is_textured ? pixels->texels[i][0] : 1);
        green[i] =
            green[i] * kept + paint.color[1] * light * (is_textured ? pixels->texels[i][1] : 1);
        blue[i] =
            blue[i] * kept + paint.color[2] * light * (is_textured ? pixels->texels[i][2] : 1);
        if (covers)
            coverage[i] = 1 - (1 - coverage[i]) * kept;
    }
}

PS_INLINE void blend_stretch(const bool is_textured, const sprite_render_job *job,
                             const pixel_stretch *pixels, sprite_paint paint, size_t first_pixel) {
    const size_t plane = (size_t)job->picture->width * (size_t)job->picture->height;
    float *red = job->picture->planes + first_pixel;
    if (job->options.coverage)
        blend_pixels(is_textured, true, pixels, paint, red, red + plane, red + 2 * plane,
                     job->options.coverage + first_pixel);
    else
        blend_pixels(is_textured, false, pixels, paint, red, red + plane, red + 2 * plane, NULL);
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

static weighted_cell cell_of(const ps_texel *atlas, ps_texture texture, int cell, float share) {
    if (!texture.cell_count)
        return (weighted_cell){NULL, 0};
    const size_t before = (size_t)PS_MIN(cell, texture.cell_count - 1) *
                          ps_cell_texels(texture.cell_width, texture.cell_height);
    return (weighted_cell){atlas + texture.first_texel + before, share};
}

PS_INLINE void draw_sprite(const sprite_render_job *job, size_t draw, int top, int bottom,
                           pixel_stretch *pixels) {
    const ps_sprite sprite = job->list->sprites[row_of(job->list, draw)];
    const ps_projected_quad quad = job->quads[draw];
    const ps_texture texture = look_of(job->list, &sprite)->texture;
    const sprite_paint paint = paint_of(job, draw, &sprite);
    const float mix = (float)sprite.mix / 255;
    const weighted_cell cells[] = {cell_of(job->list->atlas, texture, sprite.cell, 1 - mix),
                                   cell_of(job->list->atlas, texture, sprite.next_cell, mix)};
    const quad_edges edges = edges_of(&quad);
    const int width = job->picture->width;
    /* Unless the quad leans, every pixel of it is the same size. */
    const bool leans = quad.weight.x != 0 || quad.weight.y != 0;
    mipmap_pair mipmaps = {.mix = 0};
    if (texture.cell_count && !leans)
        mipmaps = mipmaps_at(&quad, texture, 0, 0);

    for (int line = top; line < bottom; line++) {
        int left, right;
        const double y = line + 0.5;
        find_span(&edges, y, width, &left, &right);
        for (int x = left; x < right; x += STRETCH_PIXELS) {
            /* Whole vectors are quicker than a ragged end, and the extra pixels get no alpha. */
            const int whole_vectors = (right - x + PS_VECTOR_PIXELS - 1) & -PS_VECTOR_PIXELS;
            pixels->count = PS_MIN(PS_MIN(whole_vectors, STRETCH_PIXELS), width - x);
            place_pixels(&quad, &edges, x + 0.5, y, pixels);
            const size_t first_pixel = (size_t)line * (size_t)width + (size_t)x;
            if (!texture.cell_count) {
                blend_stretch(false, job, pixels, paint, first_pixel);
                continue;
            }
            if (leans)
                mipmaps =
                    mipmaps_at(&quad, texture, (x + PS_MIN(right, x + STRETCH_PIXELS)) / 2.0, y);
            filter_texels(job->simd, cells, mipmaps, pixels);
            blend_stretch(true, job, pixels, paint, first_pixel);
        }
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
                          const ps_rib ribs[2], double x, double y,
                          pixel_stretch *restrict pixels) {
    const float along = (float)value_at(triangle->along, x, y),
                along_step = (float)triangle->along.x,
                weight = (float)value_at(triangle->quad.weight, x, y),
                weight_step = (float)triangle->quad.weight.x;
    const ps_rib from = ribs[0], to = ribs[1];
    for (int i = 0, count = pixels->count; i < count; i++) {
        const float step = (float)i,
                    share = between_floats((along + along_step * step) /
                                               PS_MAX(weight + weight_step * step, 1e-30f),
                                           0, 1),
                    soft = PS_MAX(1 - pixels->a[i] * pixels->a[i], 0.0f);
        for (int channel = 0; channel < 4; channel++) {
            const float start = channel < 3 ? from.color[channel] : from.cover,
                        end = channel < 3 ? to.color[channel] : to.cover;
            pixels->texels[i][channel] = (is_textured ? pixels->texels[i][channel] : 65535) *
                                         (start + (end - start) * share);
        }
        pixels->inside[i] = (is_textured ? pixels->inside[i] : soft * soft * soft) *
                            (from.color[3] + (to.color[3] - from.color[3]) * share);
    }
}

PS_INLINE void draw_strip(const sprite_render_job *job, size_t draw, int top, int bottom,
                          pixel_stretch *pixels) {
    const size_t row = row_of(job->list, draw);
    const ps_sprite sprite = job->list->sprites[row];
    const ps_projected_strip strip = ps_project_strip(job->list, row, job->picture, &job->options);
    const ps_texture texture = look_of(job->list, &sprite)->texture;
    const sprite_paint own = paint_of(job, draw, &sprite),
                       paint = {{1, 1, 1, 1}, 1, own.start, own.share};
    const float mix = (float)sprite.mix / 255;
    const weighted_cell cells[] = {cell_of(job->list->atlas, texture, sprite.cell, 1 - mix),
                                   cell_of(job->list->atlas, texture, sprite.next_cell, mix)};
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
            for (int x = left; x < right; x += STRETCH_PIXELS) {
                pixels->count = PS_MIN(right - x, STRETCH_PIXELS);
                place_pixels(quad, &edges, x + 0.5, y, pixels);
                if (texture.cell_count)
                    filter_texels(job->simd, cells,
                                  mipmaps_at(quad, texture, x + pixels->count / 2.0, y), pixels);
                tint_along(texture.cell_count != 0, triangle, strip.shape.ribs, x + 0.5, y, pixels);
                blend_stretch(true, job, pixels, paint, (size_t)line * (size_t)width + (size_t)x);
            }
        }
    }
}

PS_INLINE unsigned draw_band(void *argument, ps_span band) {
    const sprite_render_job *job = argument;
    pixel_stretch pixels;
    for (size_t draw = 0, count = draw_count_of(job->list); draw < count; draw++) {
        const int top = PS_MAX(job->quads[draw].top, (int)band.begin),
                  bottom = PS_MIN(job->quads[draw].bottom, (int)band.end);
        if (top >= bottom)
            continue;
        if (look_of(job->list, job->list->sprites + row_of(job->list, draw))->is_ribbon)
            draw_strip(job, draw, top, bottom, &pixels);
        else
            draw_sprite(job, draw, top, bottom, &pixels);
    }
    return 0;
}
PS_SPAN_TWINS(draw_band)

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
                 PS_PICK(context->simd, draw_band), &job);
}
