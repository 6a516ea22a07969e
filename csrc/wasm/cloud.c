/* For the viewer: one frame's particles, which each pane puts in an order of its own. */
#include "binding.h"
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
static ps_cloud cloud;
static remembered_frame last_cloud, next_cloud;
static pane panes[MAX_PANES];
static buffer rank_matches, scratch, moved;

static bool make_room_for_cloud(remembered_frame *frame) {
    return resize(&frame->numbers, cloud.count, sizeof(uint64_t)) &&
           resize(&frame->emitters, cloud.count, sizeof(uint32_t)) &&
           resize(&frame->places, cloud.count, sizeof(uint32_t));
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

void forget_cloud(void) { cloud = (ps_cloud){0}; }

/* For each row of the cloud before this one, its row now or -1. */
const buffer *EXPORT(moved_rows)(void) { return &moved; }

static const char *follow_particles(void) {
    const ps_roster before = roster_of(&last_cloud);
    if (!make_room_for_cloud(&next_cloud) ||
        !resize(&scratch, ps_order_identities_scratch(cloud.count), 1) ||
        !resize(&moved, before.count, sizeof(uint32_t)) ||
        !resize(&rank_matches, before.count, sizeof(uint32_t)))
        return NO_MEMORY;
    uint32_t *rows_now = next_cloud.places.data;
    const uint32_t *rows_before = last_cloud.places.data, *matches = rank_matches.data;
    ps_identity_order by_identity;
    if (ps_order_identities(&context, &cloud.identities, cloud.count, rows_now, &by_identity,
                            scratch.data) != PS_OK) {
        /* Such a cloud can still be drawn. Each order that needs identities will say what is wrong.
         */
        moved.size = last_cloud.places.size = 0;
        return NULL;
    }
    for (uint32_t rank = 0; !by_identity.rows && rank < cloud.count; rank++)
        rows_now[rank] = rank;
    const ps_roster now = roster_of(&next_cloud);
    ps_fill_roster(&context, &cloud.identities, by_identity.rows, &now);
    ps_match_rosters(&context, &before, &now, rank_matches.data);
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
        cloud.position[axis] =
            fine_positions ? (ps_column){fine_positions + axis, 3 * sizeof(double), PS_F64}
                           : (ps_column){its_sprites->position + axis, sizeof(ps_sprite), PS_F32};
    cloud.count = count;
    cloud.identities = (ps_identities){{its_ids, sizeof *its_ids, PS_I64},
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
    ps_file_info memory[1];
    ps_scene holder;
    const char *fault = ps_load_scene(bytes, size, memory, sizeof memory, &holder);
    if (fault)
        return fault;
    if (panes[index].order.kind != holder.order.kind)
        panes[index].last.places.size = 0;
    panes[index].order = holder.order;
    return NULL;
}

/* Leaves the pane's order of the cloud in `draws`. */
const char *EXPORT(order_cloud)(int index, const double eye_and_forward[6]) {
    pane *own = panes + index;
    const ps_order_traits *traits = ps_order_traits_of(own->order.kind);
    const ps_steady_history last = {roster_of(&own->last), own->last.places.data};
    if (!resize(&draws, cloud.count, traits->draws_a_particle * sizeof(ps_draw)) ||
        !resize(&scratch, ps_order_cloud_scratch(&own->order, cloud.count, last.roster.count), 1) ||
        (traits->has_history && !make_room_for_cloud(&own->next)))
        return NO_MEMORY;
    ps_steady_history next = {roster_of(&own->next), own->next.places.data};
    const ps_camera camera = camera_of(eye_and_forward);
    size_t draw_count = 0;
    const ps_status status = ps_order_cloud(&context, &own->order, &cloud, &camera, &last, &next,
                                            draws.data, &draw_count, scratch.data);
    draws.size = draw_count * sizeof(ps_draw);
    if (status != PS_OK)
        return ps_status_text(status);
    if (traits->has_history)
        swap_frames(&own->last, &own->next);
    return NULL;
}
