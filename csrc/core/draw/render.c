/* A preview: soft round sprites, blended one over another in exactly the order given. Each thread
   takes a band of the picture and goes through all the sprites, so the order holds in every pixel.
 */
#include <math.h>

#include "../base/arena.h"
#include "../base/column.h"
#include "../base/tasks.h"

/* In pixels. A radius of 0 is not drawn. */
typedef struct {
    float x, y, radius;
} disc;

typedef struct {
    const ps_picture *picture;
    const ps_sprites *sprites;
    disc *discs;
} render_job;

/* Added to each radius in quadrature, so that no sprite falls between the pixels. */
#define BLUR_PIXELS 1.3
/* A larger sprite is drawn at this radius, which looks the same and keeps its edges within int. */
#define MAX_RADIUS 1e9

static double measure_along(const double axis[3], const double p[3]) {
    return axis[0] * p[0] + axis[1] * p[1] + axis[2] * p[2];
}

static unsigned project(void *argument, ps_span span) {
    const render_job *job = argument;
    const ps_picture *picture = job->picture;
    double width = picture->width, height = picture->height;
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK) {
        double p[3][PS_BLOCK];
        size_t size = ps_block_size(row, span.end);
        for (int axis = 0; axis < 3; axis++)
            ps_load_f64(job->sprites->position[axis], row, size, p[axis]);
        for (size_t i = 0; i < size; i++) {
            const double *eye = picture->camera.eye;
            double offset[3] = {p[0][i] - eye[0], p[1][i] - eye[1], p[2][i] - eye[2]};
            double depth = measure_along(picture->camera.forward, offset),
                   scale = picture->focal_pixels / depth;
            double x = width / 2 + measure_along(picture->right, offset) * scale;
            double y = height / 2 - measure_along(picture->up, offset) * scale;
            double own = job->sprites->diameters[row + i] / 2 * scale;
            double radius = sqrt(own * own + BLUR_PIXELS * BLUR_PIXELS);
            /* Every test fails for NaN. */
            bool seen = depth > 0 && own > 0 && ps_double_is_finite(radius) && x > -radius &&
                        x < width + radius && y > -radius && y < height + radius;
            if (radius > MAX_RADIUS) {
                x *= MAX_RADIUS / radius;
                y *= MAX_RADIUS / radius;
                radius = MAX_RADIUS;
            }
            job->discs[row + i] =
                seen ? (disc){(float)x, (float)y, (float)radius} : (disc){0, -1, 0};
        }
    }
    return 0;
}

PS_INLINE void blend_line(float *restrict red, float *restrict green, float *restrict blue,
                          int left, int right, float centre, float room, float scale,
                          const float color[4]) {
    float r = color[0], g = color[1], b = color[2], opacity = color[3];
    for (int x = left; x < right; x++) {
        float dx = (float)x - centre, inside = PS_MAX(room - dx * dx * scale, 0.0f);
        float alpha = inside * inside * inside * opacity;
        red[x] += (r - red[x]) * alpha;
        green[x] += (g - green[x]) * alpha;
        blue[x] += (b - blue[x]) * alpha;
    }
}

PS_INLINE unsigned blend_band(void *argument, ps_span band) {
    const render_job *job = argument;
    int width = job->picture->width;
    size_t plane = (size_t)width * (size_t)job->picture->height;
    for (size_t row = 0; row < job->sprites->count; row++) {
        disc sprite = job->discs[row];
        int top = PS_MAX((int)(sprite.y - sprite.radius + 0.5f), (int)band.begin);
        int bottom = PS_MIN((int)(sprite.y + sprite.radius + 0.5f), (int)band.end);
        if (top >= bottom)
            continue;
        int left = PS_MAX((int)(sprite.x - sprite.radius + 0.5f), 0);
        int right = PS_MIN((int)(sprite.x + sprite.radius + 0.5f), width);
        /* Whole vectors are quicker than a ragged end, and the extra pixels get no alpha. */
        right = PS_MIN(left + (right - left + 7) / 8 * 8, width);
        float scale = 1 / (sprite.radius * sprite.radius);
        for (int y = top; y < bottom; y++) {
            float dy = (float)y + 0.5f - sprite.y,
                  *line = job->picture->planes + (size_t)y * (size_t)width;
            blend_line(line, line + plane, line + 2 * plane, left, right, sprite.x - 0.5f,
                       1 - dy * dy * scale, scale, job->sprites->colors + 4 * row);
        }
    }
    return 0;
}
PS_SPAN_TWINS(blend_band)

size_t ps_render_scratch(size_t count) {
    ps_arena arena = {0};
    PS_TAKE(&arena, disc, count);
    return arena.used;
}

void ps_render(const ps_context *context, const ps_sprites *sprites, const ps_picture *picture,
               void *scratch) {
    PS_ASSERT(picture->width >= 1 && picture->width <= PS_MAX_PIXELS);
    PS_ASSERT(picture->height >= 1 && picture->height <= PS_MAX_PIXELS);
    render_job job = {picture, sprites, scratch};
    ps_for_rows(context, sprites->count, project, &job);
    size_t height = (size_t)picture->height;
    ps_for_spans(context, height, ps_span_count(context, height, 16),
                 PS_PICK(context->simd, blend_band), &job);
}
