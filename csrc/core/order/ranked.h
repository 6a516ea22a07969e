/* The orders, for particles that are "ranked": their identities are known to be unique, and they
   are listed in order of identity. Each call takes the same scratch as its public form, and skips
   that form's checks of the particles, apart from PS_OVERFLOW. */
#ifndef PS_RANKED_H
#define PS_RANKED_H

#include "../base/platform.h"

typedef struct {
    const float *depths;  /* by rank, and finite */
    const uint32_t *rows; /* by rank; NULL if each rank is its row */
    size_t count;
} ps_ranked;

PS_PRIVATE ps_status ps_sort_ranked(const ps_context *context, ps_ranked particles,
                                    float depth_step, uint32_t *order, void *scratch);

PS_PRIVATE ps_status ps_crossfade_ranked(const ps_context *context, ps_ranked particles,
                                         const ps_fade *fade, ps_draw *draws, size_t *draw_count,
                                         void *scratch);

/* The caller has already filled the roster of `next`. A damaged history is refused with
   PS_BAD_VALUE. */
PS_PRIVATE ps_status ps_steady_ranked(const ps_context *context, ps_ranked particles,
                                      float tolerance, const ps_steady_history *last,
                                      const ps_steady_history *next, uint32_t *order,
                                      void *scratch);

/* ---- kinds.c ---- */

/* The arguments of ps_order_cloud, for particles that are ranked. If the kind has a history, the
   roster of `next` is already filled. If it needs no depth, only the particles' count is read. */
typedef struct {
    const ps_order *order;
    const ps_camera *camera;
    ps_ranked particles;
    const ps_steady_history *last, *next;
    ps_draw *draws;
    size_t *draw_count;
} ps_draw_request;

PS_PRIVATE size_t ps_draw_ranked_scratch(ps_order_kind kind, size_t count, size_t last_count);

/* Runs the kind of order that the request names. A pivot whose depth is not finite is refused with
   PS_NON_FINITE_DEPTH. */
PS_PRIVATE ps_status ps_draw_ranked(const ps_context *context, const ps_draw_request *request,
                                    void *scratch);

#endif
