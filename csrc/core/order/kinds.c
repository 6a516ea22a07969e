/* The one table of the kinds of order, and the calls that run whichever kind a ps_order names. */
#include "../base/arena.h"
#include "../base/checks.h"
#include "../base/column.h"
#include "../base/gather.h"
#include "../base/tasks.h"
#include "buckets.h"
#include "depth.h"
#include "ranked.h"
#include "roster.h"

/* ---- One draw for each particle ---- */

typedef struct {
    const uint32_t *sorted_rows; /* NULL for the rows as they come */
    ps_draw *draws;
} whole_draws_job;

PS_INLINE unsigned write_whole_draws(void *argument, ps_span span) {
    const whole_draws_job job = *(whole_draws_job *)argument;
    for (size_t i = span.begin; i < span.end; i++)
        job.draws[i] = (ps_draw){job.sorted_rows ? job.sorted_rows[i] : (uint32_t)i, 0, 1};
    return 0;
}
PS_SPAN_TWINS(write_whole_draws)

static ps_status draw_whole(const ps_context *context, const ps_draw_request *request,
                            const uint32_t *sorted_rows) {
    const size_t count = request->particles.count;
    whole_draws_job job = {sorted_rows, request->draws};
    ps_for_rows(context, count, PS_PICK(context->simd, write_whole_draws), &job);
    *request->draw_count = count;
    return PS_OK;
}

/* ---- Each kind: its check, its scratch and its draws ---- */

typedef struct {
    uint32_t *sorted_rows; /* for a kernel that gives row numbers */
    void *kernel;
} kind_scratch;

static const char *depth_step_fault(const ps_order *order) {
    const bool is_sound = order->depth_step > 0 && ps_is_size(order->depth_step);
    return is_sound ? NULL : "the order's depth_step must be positive and finite";
}

static size_t buckets_scratch(size_t count, size_t last_count) {
    (void)last_count;
    return ps_sort_particles_scratch(count);
}

static ps_status draw_buckets(const ps_context *context, const ps_draw_request *request,
                              kind_scratch memory) {
    const ps_order *order = request->order;
    const float depth_step = order->kind == PS_ORDER_EXACT ? 0 : order->depth_step;
    const ps_status status =
        ps_sort_ranked(context, request->particles, depth_step, memory.sorted_rows, memory.kernel);
    return status == PS_OK ? draw_whole(context, request, memory.sorted_rows) : status;
}

static const char *steady_fault(const ps_order *order) {
    const bool is_sound = ps_is_size(order->tolerance);
    return is_sound ? NULL : "the order's tolerance must be finite and at least 0";
}

static ps_status draw_steady(const ps_context *context, const ps_draw_request *request,
                             kind_scratch memory) {
    const ps_status status =
        ps_steady_ranked(context, request->particles, request->order->tolerance, request->last,
                         request->next, memory.sorted_rows, memory.kernel);
    return status == PS_OK ? draw_whole(context, request, memory.sorted_rows) : status;
}

static const char *crossfade_fault(const ps_order *order) {
    const char *fault = depth_step_fault(order);
    if (!fault && !ps_is_share(order->band))
        fault = "the order's band must be from 0 to 1";
    if (!fault && order->has_pivot && !ps_all_finite(order->pivot, 3))
        fault = "the order's pivot must be finite";
    return fault;
}

static size_t crossfade_scratch(size_t count, size_t last_count) {
    (void)last_count;
    return ps_crossfade_scratch(count);
}

static ps_status draw_crossfade(const ps_context *context, const ps_draw_request *request,
                                kind_scratch memory) {
    const ps_order *order = request->order;
    ps_fade fade = {order->depth_step, order->band, 0};
    if (order->has_pivot)
        fade.pivot_depth = ps_depth_of(request->camera, order->is_radial, order->pivot[0],
                                       order->pivot[1], order->pivot[2]);
    if (!ps_float_is_finite(fade.pivot_depth))
        return PS_NON_FINITE_DEPTH;
    return ps_crossfade_ranked(context, request->particles, &fade, request->draws,
                               request->draw_count, memory.kernel);
}

static ps_status draw_unsorted(const ps_context *context, const ps_draw_request *request,
                               kind_scratch memory) {
    (void)memory;
    return draw_whole(context, request, NULL);
}

/* ---- The table ---- */

static const struct {
    ps_order_traits traits;
    const char *(*fault)(const ps_order *order);        /* NULL if the kind has no settings */
    size_t (*scratch)(size_t count, size_t last_count); /* NULL if the kind needs none */
    ps_status (*draw)(const ps_context *context, const ps_draw_request *request,
                      kind_scratch memory);
} ORDER_KINDS[] = {
    [PS_ORDER_EXACT] = {.traits = {"exact", .draws_a_particle = 1, .needs_depth = true},
                        .scratch = buckets_scratch,
                        .draw = draw_buckets},
    [PS_ORDER_BUCKETS] = {.traits = {"buckets", .draws_a_particle = 1, .needs_depth = true},
                          .fault = depth_step_fault,
                          .scratch = buckets_scratch,
                          .draw = draw_buckets},
    [PS_ORDER_STEADY] = {.traits = {"steady", .draws_a_particle = 1, .needs_depth = true,
                                    .has_history = true},
                         .fault = steady_fault,
                         .scratch = ps_sort_steady_scratch,
                         .draw = draw_steady},
    [PS_ORDER_CROSSFADE] = {.traits = {"crossfade", .draws_a_particle = 2, .needs_depth = true},
                            .fault = crossfade_fault,
                            .scratch = crossfade_scratch,
                            .draw = draw_crossfade},
    [PS_ORDER_ROWS] = {.traits = {"rows", .draws_a_particle = 1}, .draw = draw_unsorted},
};

const ps_order_traits *ps_order_traits_of(ps_order_kind kind) {
    const size_t kind_count = sizeof ORDER_KINDS / sizeof *ORDER_KINDS;
    return (size_t)kind < kind_count ? &ORDER_KINDS[kind].traits : NULL;
}

const char *ps_order_fault(const ps_order *order) {
    if (!ps_order_traits_of(order->kind))
        return "the order is of an unknown kind";
    return ORDER_KINDS[order->kind].fault ? ORDER_KINDS[order->kind].fault(order) : NULL;
}

/* ---- Particles that are in order of identity ---- */

static kind_scratch lay_out_kind(ps_arena *arena, ps_order_kind kind, size_t count,
                                 size_t last_count) {
    kind_scratch memory = {NULL, NULL};
    if (ORDER_KINDS[kind].scratch) {
        memory.sorted_rows = PS_TAKE(arena, uint32_t, count);
        memory.kernel = PS_TAKE(arena, char, ORDER_KINDS[kind].scratch(count, last_count));
    }
    return memory;
}

size_t ps_draw_ranked_scratch(ps_order_kind kind, size_t count, size_t last_count) {
    ps_arena arena = {0};
    lay_out_kind(&arena, kind, count, last_count);
    return arena.used;
}

ps_status ps_draw_ranked(const ps_context *context, const ps_draw_request *request, void *scratch) {
    const ps_order_kind kind = request->order->kind;
    const size_t last_count =
        ORDER_KINDS[kind].traits.has_history ? request->last->roster.count : 0;
    ps_arena arena = ps_arena_on(scratch);
    const kind_scratch memory = lay_out_kind(&arena, kind, request->particles.count, last_count);
    return ORDER_KINDS[kind].draw(context, request, memory);
}

/* ---- Particles in any order ---- */

typedef struct {
    uint32_t *rows;        /* by rank */
    float *depths;         /* by row, and then by rank */
    float *checked_depths; /* by row */
    void *check;           /* while checking */
    void *draw;            /* while drawing */
} cloud_scratch;

static cloud_scratch lay_out_cloud(ps_arena *arena, ps_order_kind kind, size_t count,
                                   size_t last_count) {
    const size_t ranked_count = ORDER_KINDS[kind].traits.needs_depth ? count : 0;
    cloud_scratch memory;
    memory.rows = PS_TAKE(arena, uint32_t, ranked_count);
    memory.depths = PS_TAKE(arena, float, ranked_count);
    ps_arena checking = *arena;
    memory.checked_depths = PS_TAKE(&checking, float, ranked_count);
    memory.check = PS_TAKE(&checking, char, ps_order_identities_scratch(ranked_count));
    memory.draw = PS_TAKE(arena, char, ps_draw_ranked_scratch(kind, count, last_count));
    ps_arena_cover(arena, checking);
    return memory;
}

size_t ps_order_cloud_scratch(const ps_order *order, size_t count, size_t last_count) {
    ps_arena arena = {0};
    lay_out_cloud(&arena, order->kind, count, last_count);
    return arena.used;
}

/* Finds the cloud's depths and rows by rank, and checks its depths and identities. */
static ps_status rank_cloud(const ps_context *context, const ps_cloud *cloud,
                            const ps_camera *camera, bool is_radial, cloud_scratch memory,
                            ps_ranked *ranked) {
    const size_t count = cloud->count;
    ps_camera_depth(context, camera, is_radial, cloud->position, count, memory.depths);
    const ps_particles particles = {ps_column_of(memory.depths, PS_F32), cloud->identities, count};
    ps_identity_order by_identity;
    const ps_status status = ps_check_particles(context, &particles, 0, memory.checked_depths,
                                                memory.rows, &by_identity, memory.check);
    if (status != PS_OK)
        return status;
    if (by_identity.rows)
        ps_gather32(context, memory.checked_depths, by_identity.rows, count, memory.depths);
    *ranked = (ps_ranked){memory.depths, by_identity.rows, count};
    return PS_OK;
}

ps_status ps_order_cloud(const ps_context *context, const ps_order *order, const ps_cloud *cloud,
                         const ps_camera *camera, const ps_steady_history *last,
                         ps_steady_history *next, ps_draw *draws, size_t *draw_count,
                         void *scratch) {
    PS_ASSERT(!ps_order_fault(order));
    const ps_order_traits *traits = ps_order_traits_of(order->kind);
    PS_ASSERT(!traits->has_history || (last && next && last != next));
    const size_t count = cloud->count;
    if (count > UINT32_MAX / traits->draws_a_particle)
        return PS_TOO_MANY;
    ps_arena arena = ps_arena_on(scratch);
    const cloud_scratch memory =
        lay_out_cloud(&arena, order->kind, count, traits->has_history ? last->roster.count : 0);

    ps_ranked ranked = {.count = count};
    ps_status status = PS_OK;
    if (traits->needs_depth)
        status = rank_cloud(context, cloud, camera, order->is_radial, memory, &ranked);
    if (status != PS_OK)
        return status;

    ps_steady_history filled = {.ranks = NULL};
    if (traits->has_history) {
        filled = *next;
        filled.roster.count = count;
        if (!ps_fill_roster(context, &cloud->identities, ranked.rows, &filled.roster))
            return PS_BAD_VALUE;
    }
    const ps_draw_request request = {order, camera, ranked, last, &filled, draws, draw_count};
    status = ps_draw_ranked(context, &request, memory.draw);
    if (status == PS_OK && traits->has_history)
        *next = filled;
    return status;
}
