/* The calls that have been superseded by ones that do the same and more. */
#include "../base/platform.h"

bool ps_cpu_has_simd(void) { return ps_cpu_simd() != PS_SIMD_NONE; }

void ps_gather(const ps_context *context, const void *source, ptrdiff_t source_stride, size_t size,
               const uint32_t *rows, size_t count, void *target, ptrdiff_t target_stride) {
    ps_gather_from(context, source, source_stride, count, size, rows, count, target, target_stride);
}

ps_status ps_sort_steady(const ps_context *context, const ps_particles *particles, float tolerance,
                         const ps_steady_history *last, const ps_steady_history *next,
                         uint32_t *order, void *scratch) {
    ps_steady_history written = *next;
    ps_status status =
        ps_steady_order(context, particles, tolerance, last, &written, order, scratch);
    /* A caller that sets the count itself may pass a const object, which is then never written. */
    if (next->roster.count != written.roster.count)
        ((ps_steady_history *)next)->roster.count = written.roster.count;
    return status;
}

void ps_render(const ps_context *context, const ps_sprites *sprites, const ps_picture *picture,
               void *scratch) {
    ps_render_with(context, sprites, picture, &(ps_render_options){0}, scratch);
}
