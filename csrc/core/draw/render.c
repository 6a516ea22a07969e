/* A preview: soft sprites, blended one over another in exactly the order given. Each thread takes a
   band of the picture and goes through all the sprites, so the order holds in every pixel. */
#include <math.h>

#include "../base/arena.h"
#include "../base/column.h"
#include "../base/tasks.h"
#include "draw.h"

/* An ellipse in pixels, as a stack of lines: the one at `dy` from its centre is centred on
   x + skew * dy. A half_height of 0 is not drawn. */
typedef struct {
    float x, y, half_width, half_height, skew;
    float opacity; /* below 1 if the sprite was widened */
} footprint;

typedef struct {
    const ps_picture *picture;
    const ps_sprites *sprites;
    ps_render_options options;
    footprint *footprints;
} render_job;

/* A larger sprite is shrunk to this, which looks the same and keeps its square within float. */
#define MAX_RADIUS 1e18
/* An ellipsoid is projected as seen from at most this many half-pictures off the centre, or one
   beside the eye would be stretched across everything. */
#define MAX_OFF_CENTRE 1.3
/* In perspective, an ellipsoid at this depth or less is left out. The reference rasteriser of
   Gaussian splats does so in training, so a capture holds splats that are never seen so near. */
#define NEAREST_SPLAT 0.2
/* That rasteriser also blurs each splat, as if this were added to its radii in quadrature. */
#define SPLAT_BLUR_PIXELS 1.3

/* ---- Projecting ---- */

static double measure_along(const double axis[3], const double p[3]) {
    return axis[0] * p[0] + axis[1] * p[1] + axis[2] * p[2];
}

/* The squared radii of a footprint: a symmetric matrix. */
typedef struct {
    double xx, xy, yy;
} spread;

static double clamp_between(double value, double least, double most) {
    return PS_MIN(PS_MAX(value, least), most);
}

/* Of an ellipsoid, through the linear part of the projection at the pixel (x, y). */
static spread ellipsoid_spread(const render_job *job, const float radii[3], const float q[4],
                               double scale, double x, double y) {
    const ps_picture *picture = job->picture;
    /* How the picture of a point slides as it moves away. */
    double slide_x = 0, slide_y = 0;
    if (job->options.ortho_pixels == 0) {
        double reach_x = MAX_OFF_CENTRE * picture->width / 2,
               reach_y = MAX_OFF_CENTRE * picture->height / 2;
        x = clamp_between(x - picture->width / 2.0, -reach_x, reach_x);
        y = clamp_between(picture->height / 2.0 - y, -reach_y, reach_y);
        slide_x = (x + job->options.shift_pixels[0]) / picture->focal_pixels;
        slide_y = (y + job->options.shift_pixels[1]) / picture->focal_pixels;
    }

    double i = q[0], j = q[1], k = q[2], w = q[3], norm = i * i + j * j + k * k + w * w;
    double s = norm == 0 ? 0 : 2 / norm;
    const double axes[3][3] = {
        {1 - s * (j * j + k * k), s * (i * j + k * w), s * (i * k - j * w)},
        {s * (i * j - k * w), 1 - s * (i * i + k * k), s * (j * k + i * w)},
        {s * (i * k + j * w), s * (j * k - i * w), 1 - s * (i * i + j * j)},
    };
    spread sum = {0};
    for (int axis = 0; axis < 3; axis++) {
        double away = measure_along(picture->camera.forward, axes[axis]),
               length = radii[axis] * scale;
        double dx = (measure_along(picture->right, axes[axis]) - slide_x * away) * length;
        double dy = (slide_y * away - measure_along(picture->up, axes[axis])) * length;
        sum = (spread){sum.xx + dx * dx, sum.xy + dx * dy, sum.yy + dy * dy};
    }
    return sum;
}

/* Every test here fails for NaN. */
static footprint footprint_of(const render_job *job, size_t row, const double offset[3]) {
    const ps_picture *picture = job->picture;
    const ps_sprites *sprites = job->sprites;
    const footprint unseen = {.y = -1};
    double depth = measure_along(picture->camera.forward, offset);
    double scale =
        job->options.ortho_pixels != 0 ? job->options.ortho_pixels : picture->focal_pixels / depth;
    double x = picture->width / 2.0 - job->options.shift_pixels[0] +
               measure_along(picture->right, offset) * scale;
    double y = picture->height / 2.0 + job->options.shift_pixels[1] -
               measure_along(picture->up, offset) * scale;

    spread own;
    if (job->options.radii) {
        own = ellipsoid_spread(job, job->options.radii + 3 * row, job->options.rotations + 4 * row,
                               scale, x, y);
    } else {
        double radius = PS_MAX(sprites->diameters[row], 0) / 2 * scale;
        own = (spread){radius * radius, 0, radius * radius};
    }
    double nearest = job->options.radii && job->options.ortho_pixels == 0 ? NEAREST_SPLAT : 0;
    if (!(depth > nearest && own.xx + own.yy > 0 && ps_double_is_finite(own.xx + own.yy)))
        return unseen;

    const bool is_round = !job->options.radii;
    const double blur = is_round ? ps_soft_radius_squared(own.xx, 1) - own.xx
                                 : SPLAT_BLUR_PIXELS * SPLAT_BLUR_PIXELS;
    double reach_x = sqrt(own.xx + blur), reach_y = is_round ? reach_x : sqrt(own.yy + blur);
    if (!(x > -reach_x && x < picture->width + reach_x && y > -reach_y &&
          y < picture->height + reach_y))
        return unseen;
    if (is_round && reach_x < MAX_RADIUS)
        return (footprint){(float)x,
                           (float)y,
                           (float)reach_x,
                           (float)reach_x,
                           0,
                           job->options.keeps_opacity ? 1 : (float)(own.xx / (own.xx + blur))};
    double skew = own.xy / (own.yy + blur),
           half_width = sqrt(PS_MAX(own.xx - skew * own.xy, 0) + blur);
    double shrink = PS_MIN(MAX_RADIUS / PS_MAX(reach_x, reach_y), 1);
    return (footprint){(float)(x * shrink),
                       (float)(y * shrink),
                       (float)PS_MAX(half_width * shrink, SPLAT_BLUR_PIXELS),
                       (float)PS_MAX(reach_y * shrink, SPLAT_BLUR_PIXELS),
                       (float)skew,
                       1};
}

static unsigned project(void *argument, ps_span span) {
    const render_job *job = argument;
    const double *eye = job->picture->camera.eye;
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK) {
        double p[3][PS_BLOCK];
        size_t size = ps_block_size(row, span.end);
        for (int axis = 0; axis < 3; axis++)
            ps_load_f64(job->sprites->position[axis], row, size, p[axis]);
        for (size_t i = 0; i < size; i++) {
            double offset[3] = {p[0][i] - eye[0], p[1][i] - eye[1], p[2][i] - eye[2]};
            job->footprints[row + i] = footprint_of(job, row + i, offset);
        }
    }
    return 0;
}

/* ---- Blending. The flags are constants wherever these are inlined, so no pixel tests them. ----
 */

enum { ADDS = 1, FADES = 2, COVERS = 4 };

typedef struct {
    float red, green, blue, opacity, start, share;
} soft_paint;

typedef struct {
    int left, right;
    float centre, room, scale;
} scanline;

PS_INLINE void blend_line(float *restrict red, float *restrict green, float *restrict blue,
                          float *restrict coverage, scanline line, soft_paint paint,
                          const int flags) {
    for (int x = line.left; x < line.right; x++) {
        float dx = (float)x - line.centre, inside = PS_MAX(line.room - dx * dx * line.scale, 0.0f);
        float alpha = inside * inside * inside * paint.opacity;
        /* A sum needs no order, so an added draw takes just its share. */
        float over = flags & FADES ? alpha * paint.share / (1 - alpha * paint.start) : alpha;
        if (flags & ADDS) {
            red[x] += paint.red * paint.share * alpha;
            green[x] += paint.green * paint.share * alpha;
            blue[x] += paint.blue * paint.share * alpha;
        } else {
            red[x] += (paint.red - red[x]) * over;
            green[x] += (paint.green - green[x]) * over;
            blue[x] += (paint.blue - blue[x]) * over;
        }
        if (flags & COVERS)
            coverage[x] += (1 - coverage[x]) * over;
    }
}

PS_INLINE scanline scanline_at(float centre, float half_width, float scale, int width) {
    int left = ps_pixel_between(centre - half_width, 0, width);
    int length = ps_pixel_between(centre + half_width, 0, width) - left;
    /* Whole vectors are quicker than a ragged end, and the extra pixels get no alpha. */
    length = (length + PS_VECTOR_PIXELS - 1) & -PS_VECTOR_PIXELS;
    return (scanline){left, PS_MIN(left + length, width), centre - 0.5f, 1, scale};
}

PS_INLINE void blend_sprites(const render_job *job, ps_span band, const int flags) {
    const ps_picture *picture = job->picture;
    const int width = picture->width, first = (int)band.begin, end = (int)band.end;
    const size_t plane = (size_t)width * (size_t)picture->height;
    for (size_t row = 0; row < job->sprites->count; row++) {
        footprint sprite = job->footprints[row];
        if (sprite.y + sprite.half_height <= (float)first ||
            sprite.y - sprite.half_height >= (float)end)
            continue;
        int top = ps_pixel_between(sprite.y - sprite.half_height, first, end);
        int bottom = ps_pixel_between(sprite.y + sprite.half_height, first, end);
        const float *color = job->sprites->colors + 4 * row;
        soft_paint paint = {color[0], color[1], color[2], color[3] * sprite.opacity, 0, 1};
        if (flags & FADES) {
            paint.start = job->options.fades[2 * row];
            paint.share = job->options.fades[2 * row + 1] - paint.start;
        }
        float across = 1 / (sprite.half_width * sprite.half_width),
              down = 1 / (sprite.half_height * sprite.half_height);
        scanline line = scanline_at(sprite.x, sprite.half_width, across, width);
        for (int y = top; y < bottom; y++) {
            float dy = (float)y + 0.5f - sprite.y;
            if (sprite.skew != 0)
                line = scanline_at(sprite.x + sprite.skew * dy, sprite.half_width, across, width);
            line.room = 1 - dy * dy * down;
            size_t start = (size_t)y * (size_t)width;
            float *red = picture->planes + start;
            blend_line(red, red + plane, red + 2 * plane,
                       flags & COVERS ? job->options.coverage + start : NULL, line, paint, flags);
        }
    }
}

#define BLEND_CASE(flags) \
    case flags: \
        blend_sprites(job, band, flags); \
        break;

PS_INLINE unsigned blend_band(void *argument, ps_span band) {
    const render_job *job = argument;
    switch ((job->options.additive ? ADDS : 0) | (job->options.fades ? FADES : 0) |
            (job->options.coverage ? COVERS : 0)) {
        BLEND_CASE(0)
        BLEND_CASE(FADES)
        BLEND_CASE(COVERS)
        BLEND_CASE(COVERS | FADES)
        BLEND_CASE(ADDS)
        BLEND_CASE(ADDS | FADES)
        BLEND_CASE(ADDS | COVERS)
        BLEND_CASE(ADDS | COVERS | FADES)
    }
    return 0;
}
PS_SPAN_TWINS(blend_band)

size_t ps_render_scratch(size_t count) {
    ps_arena arena = {0};
    PS_TAKE(&arena, footprint, count);
    return arena.used;
}

void ps_render_with(const ps_context *context, const ps_sprites *sprites, const ps_picture *picture,
                    const ps_render_options *options, void *scratch) {
    PS_ASSERT(picture->width >= 0 && picture->width <= PS_MAX_PIXELS);
    PS_ASSERT(picture->height >= 0 && picture->height <= PS_MAX_PIXELS);
    PS_ASSERT(!sprites->count || (options->radii ? options->rotations : sprites->diameters));
    render_job job = {picture, sprites, *options, scratch};
    ps_for_rows(context, sprites->count, project, &job);
    size_t height = (size_t)picture->height;
    ps_for_spans(context, height, ps_span_count(context, height, PS_BAND_LINES),
                 PS_PICK(context->simd, blend_band), &job);
}
