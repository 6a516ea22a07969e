/* For the viewer: one frame's particles, which each pane puts in an order of its own. */
#include "binding.h"
#include "order/depth.h"
#include "order/roster.h"

enum { MAX_PANES = 6 };

/* A roster's lists, and one more number for each particle: its row, or the rank that is drawn. */
typedef struct {
    buffer numbers, emitters, places;
} remembered_frame;

typedef struct {
    ps_order order;
    remembered_frame last, next;
} pane;

static const ps_context context = {0};
static ps_column position[3];
static ps_particles particles;
static remembered_frame last_cloud, next_cloud;
static pane panes[MAX_PANES];
static buffer depths, rows, scratch, moved;

static bool make_room_for_cloud(remembered_frame *frame) {
    return resize(&frame->numbers, particles.count, sizeof(uint64_t)) &&
           resize(&frame->emitters, particles.count, sizeof(uint32_t)) &&
           resize(&frame->places, particles.count, sizeof(uint32_t));
}

static ps_roster roster_of(const remembered_frame *frame) {
    return (ps_roster){frame->places.size / sizeof(uint32_t), frame->numbers.data,
                       frame->emitters.data};
}

static void swap_frames(remembered_frame *a, remembered_frame *b) {
    const remembered_frame first = *a;
    *a = *b;
    *b = first;
}

/* ---- A new frame ---- */

void forget_cloud(void) { particles = (ps_particles){0}; }

/* For each row of the cloud before this one, its row now or -1. */
const buffer *EXPORT(moved_rows)(void) { return &moved; }

static const char *follow_particles(void) {
    const ps_roster before = roster_of(&last_cloud);
    if (!make_room_for_cloud(&next_cloud) ||
        !resize(&scratch, ps_order_identities_scratch(particles.count), 1) ||
        !resize(&moved, before.count, sizeof(uint32_t)) ||
        !resize(&rows, before.count, sizeof(uint32_t)))
        return NO_MEMORY;
    uint32_t *rows_now = next_cloud.places.data;
    const uint32_t *rows_before = last_cloud.places.data, *matches = rows.data;
    ps_identity_order by_identity;
    if (ps_order_identities(&context, &particles.identities, particles.count, rows_now,
                            &by_identity, scratch.data) != PS_OK) {
        /* Such a cloud can still be drawn. Each order that needs identities will say what is wrong.
         */
        moved.size = last_cloud.places.size = 0;
        return NULL;
    }
    for (uint32_t rank = 0; !by_identity.rows && rank < particles.count; rank++)
        rows_now[rank] = rank;
    const ps_roster now = roster_of(&next_cloud);
    ps_fill_roster(&context, &particles.identities, by_identity.rows, &now);
    ps_match_rosters(&context, &before, &now, rows.data);
    for (size_t rank = 0; rank < before.count; rank++)
        ((uint32_t *)moved.data)[rows_before[rank]] =
            matches[rank] == PS_ABSENT ? PS_ABSENT : rows_now[matches[rank]];
    swap_frames(&last_cloud, &next_cloud);
    return NULL;
}

/* The lists must stay until the next cloud. Sprites hold floats, so a cloud that is finer than that
   brings its `fine_positions` too, three for each particle. */
const char *EXPORT(take_cloud)(size_t count, const ps_sprite *its_sprites,
                               const double *fine_positions, const int64_t *its_ids,
                               const uint32_t *its_emitters) {
    for (int axis = 0; axis < 3; axis++)
        position[axis] = fine_positions
                             ? (ps_column){fine_positions + axis, 3 * sizeof(double), PS_F64}
                             : (ps_column){its_sprites->position + axis, sizeof(ps_sprite), PS_F32};
    particles.count = count;
    particles.identities = (ps_identities){{its_ids, sizeof *its_ids, PS_I64},
                                           {its_emitters, sizeof *its_emitters, PS_U32}};
    return follow_particles();
}

/* The frame that was last played, with its identities. */
const char *EXPORT(take_frame)(void) {
    return take_cloud(sprites.size / sizeof(ps_sprite), sprites.data, NULL, sprite_ids.data,
                      sprite_emitters.data);
}

/* ---- Orders ---- */

/* From a .pscene that holds an order alone. The steady order's history outlasts a new tolerance. */
const char *EXPORT(choose_order)(int index, const void *bytes, size_t size) {
    uint64_t memory[1];
    ps_scene holder;
    const char *fault = ps_load_scene(bytes, size, memory, sizeof memory, &holder);
    if (fault)
        return fault;
    if (panes[index].order.kind != holder.order.kind)
        panes[index].last.places.size = 0;
    panes[index].order = holder.order;
    return NULL;
}

static const char *fault_of(ps_status status) {
    return status == PS_OK ? NULL : ps_status_text(status);
}

static const char *fade_cloud(const ps_order *order, const ps_camera *camera) {
    const double *pivot = order->pivot;
    const ps_fade fade = {
        order->depth_step, order->band,
        order->has_pivot ? ps_depth_of(camera, order->is_radial, pivot[0], pivot[1], pivot[2]) : 0};
    if (!resize(&draws, particles.count, 2 * sizeof(ps_draw)) ||
        !resize(&scratch, ps_crossfade_scratch(particles.count), 1))
        return NO_MEMORY;
    size_t draw_count = 0;
    const ps_status status =
        ps_float_is_finite(fade.pivot_depth)
            ? ps_crossfade(&context, &particles, &fade, draws.data, &draw_count, scratch.data)
            : PS_NON_FINITE_DEPTH;
    draws.size = draw_count * sizeof(ps_draw);
    return fault_of(status);
}

static const char *steady_cloud(pane *steady) {
    const ps_steady_history last = {roster_of(&steady->last), steady->last.places.data};
    if (!make_room_for_cloud(&steady->next) ||
        !resize(&scratch, ps_sort_steady_scratch(particles.count, last.roster.count), 1))
        return NO_MEMORY;
    ps_steady_history next = {roster_of(&steady->next), steady->next.places.data};
    const ps_status status = ps_steady_order(&context, &particles, steady->order.tolerance, &last,
                                             &next, rows.data, scratch.data);
    if (status == PS_OK)
        swap_frames(&steady->last, &steady->next);
    return fault_of(status);
}

static const char *sort_cloud(const ps_order *order) {
    if (!resize(&scratch, ps_sort_particles_scratch(particles.count), 1))
        return NO_MEMORY;
    const float step = order->kind == PS_ORDER_BUCKETS ? order->depth_step : 0;
    return fault_of(ps_sort_particles(&context, &particles, step, rows.data, scratch.data));
}

/* Leaves the pane's order of the cloud in `draws`. */
const char *EXPORT(order_cloud)(int index, const double eye_and_forward[6]) {
    const ps_order *order = &panes[index].order;
    const ps_camera camera = camera_of(eye_and_forward);
    const size_t count = particles.count;
    if (!resize(&depths, count, sizeof(float)) || !resize(&rows, count, sizeof(uint32_t)) ||
        !resize(&draws, count, sizeof(ps_draw)))
        return NO_MEMORY;
    const char *fault = NULL;
    if (order->kind != PS_ORDER_ROWS) {
        ps_camera_depth(&context, &camera, order->is_radial, position, count, depths.data);
        particles.depth = (ps_column){depths.data, sizeof(float), PS_F32};
        if (order->kind == PS_ORDER_CROSSFADE)
            return fade_cloud(order, &camera);
        fault = order->kind == PS_ORDER_STEADY ? steady_cloud(panes + index) : sort_cloud(order);
    }
    const uint32_t *sorted_rows = order->kind == PS_ORDER_ROWS ? NULL : rows.data;
    for (uint32_t i = 0; !fault && i < count; i++)
        ((ps_draw *)draws.data)[i] = (ps_draw){sorted_rows ? sorted_rows[i] : i, 0, 1};
    return fault;
}
