/* Draws as plain vertices, for an engine that keeps its own shaders. */
#include "../base/checks.h"
#include "../base/tasks.h"
#include "gpu_data.h"
#include "quad.h"

/* Seen more nearly edge on than this cosine, a flat quad is taken to be at this one. */
#define LEAST_SLANT 0.02

typedef struct {
    const ps_vertex_request *request;
    ps_vertex *vertices;
} vertex_job;

/* The cosine between a flat quad's normal and the line of sight. */
static double slant_of(const ps_quad *quad, const ps_view *view) {
    const ps_vector normal = ps_unit(ps_cross(quad->half_across, quad->half_up)),
                    sight = view->is_ortho ? (ps_vector){0, 0, 1} : ps_unit(quad->centre);
    return ps_clamped(fabs(ps_dot(normal, sight)), LEAST_SLANT, 1);
}

/* Moves a corner along its line of sight, so that a flat quad wins over a floor that it lies on. */
static ps_vector lifted(ps_vector corner, const ps_quad *quad, const ps_view *view, double slant) {
    const double pixels = 0.25 / slant;
    return view->is_ortho ? ps_less(corner, (ps_vector){0, 0, pixels * quad->pixel})
                          : ps_scaled(corner, 1 - PS_MIN(pixels * view->pixel, 0.02));
}

static void store_position(const ps_view *view, ps_vector from_eye, float position[3]) {
    for (int axis = 0; axis < 3; axis++)
        position[axis] =
            (float)(view->camera.eye[axis] + from_eye.x * view->right[axis] +
                    from_eye.y * view->up[axis] + from_eye.z * view->camera.forward[axis]);
}

/* The places of the smallest copy that is as fine as the filter. NULL for the soft sprite. */
static const ps_cell_place *copy_for(const ps_gpu_data *data, const ps_gpu_look *look,
                                     const ps_quad *quad) {
    if (!look->cell_count)
        return NULL;
    const ps_cell_place *places = (const ps_cell_place *)data->looks + look->first_place;
    const double filter = PS_FILTER_PIXELS * quad->pixel;
    for (uint32_t copy = 1; copy < look->copy_count; copy++, places += look->cell_count) {
        const ps_cell_place smaller = places[look->cell_count];
        if (smaller.width * filter < quad->width && smaller.height * filter < quad->height)
            break;
    }
    return places;
}

static void store_uv(const ps_gpu_data *data, ps_cell_place cell, const float place[2],
                     float uv[2]) {
    uv[0] = ((float)cell.left + (float)cell.width * (1 + place[0]) / 2) / (float)data->width;
    uv[1] = ((float)cell.top + (float)cell.height * (1 - place[1]) / 2) / (float)data->height;
}

/* What all the corners of a draw share. */
typedef struct {
    const ps_vertex_request *request;
    const ps_sprite *sprite;
    const ps_look *look;
    const ps_gpu_look *gpu_look;
    ps_vertex vertex;
} drawn_sprite;

static void store_uvs(const drawn_sprite *drawn, const ps_cell_place *cells, const float place[2],
                      ps_vertex *vertex) {
    if (!cells)
        return;
    const ps_gpu_data *data = drawn->request->data;
    const uint32_t last = drawn->gpu_look->cell_count - 1;
    store_uv(data, cells[PS_MIN(drawn->sprite->cell, last)], place, vertex->uv);
    store_uv(data, cells[PS_MIN(drawn->sprite->next_cell, last)], place, vertex->next_uv);
}

static void make_quad_corners(const drawn_sprite *drawn, ps_vertex corners[4]) {
    const ps_view *view = &drawn->request->view;
    const ps_quad quad = ps_quad_of(drawn->sprite, drawn->look, view);
    if (!quad.is_seen || !(quad.opacity > 0))
        return;

    const bool is_flat = ps_is_direction(drawn->look->normal);
    const ps_cell_place *cells = copy_for(drawn->request->data, drawn->gpu_look, &quad);
    /* A texture's quad has a margin of one pixel, for its smooth edge. On a quad that is seen at a
       slant, that margin could reach the next cell. */
    const double slant = is_flat ? slant_of(&quad, view) : 1,
                 margin = cells && !is_flat ? 2 * quad.pixel : 0;
    ps_vertex vertex = drawn->vertex;
    vertex.cover = (float)drawn->sprite->cover / 255;
    for (int channel = 0; channel < 4; channel++)
        vertex.color[channel] = ps_float_of_half(drawn->sprite->color[channel]);
    vertex.color[3] *= (float)quad.opacity;

    for (int corner = 0; corner < 4; corner++) {
        vertex.place[0] = (float)((corner & 1 ? 1 : -1) * (1 + margin / quad.width));
        vertex.place[1] = (float)((corner & 2 ? 1 : -1) * (1 + margin / quad.height));
        const ps_vector at =
            ps_sum(quad.centre, ps_sum(ps_scaled(quad.half_across, vertex.place[0]),
                                       ps_scaled(quad.half_up, vertex.place[1])));
        store_position(view, is_flat ? lifted(at, &quad, view, slant) : at, vertex.position);
        store_uvs(drawn, cells, vertex.place, &vertex);
        corners[corner] = vertex;
    }
}

static void make_strip_corners(const drawn_sprite *drawn, size_t row, ps_vertex corners[4]) {
    const ps_vertex_request *request = drawn->request;
    const ps_strip strip =
        ps_strip_of(request->sprites, SIZE_MAX, row, drawn->look, &request->view);
    const ps_quad filtered = {
        .width = strip.ribs->width, .height = DBL_MAX, .pixel = strip.ribs->pixel};
    const ps_cell_place *cells = copy_for(request->data, drawn->gpu_look, &filtered);
    for (int corner = 0; strip.is_seen && corner < 4; corner++) {
        const ps_rib *rib = strip.ribs + corner / 2;
        const float across = (float)ps_place_on_rib(rib, drawn->look, corner);
        ps_vertex vertex = drawn->vertex;
        vertex.place[0] = across;
        vertex.cover = rib->cover;
        memcpy(vertex.color, rib->color, sizeof vertex.color);
        store_position(&request->view, ps_sum(rib->centre, ps_scaled(rib->half_across, across)),
                       vertex.position);
        store_uvs(drawn, cells, (float[]){across, rib->up}, &vertex);
        corners[corner] = vertex;
    }
}

static void make_corners(const ps_vertex_request *request, ps_draw draw, ps_vertex corners[4]) {
    const ps_scene *scene = request->scene;
    const ps_sprite *sprite = request->sprites + draw.row;
    const ps_look *look = ps_look_of(scene->looks, scene->look_count, sprite);
    const ps_gpu_look *gpu_look = (const ps_gpu_look *)request->data->looks + (look - scene->looks);
    const ps_vertex vertex = {.has_texture = gpu_look->cell_count != 0,
                              .mix = (float)sprite->mix / 255,
                              .start = draw.start,
                              .end = draw.end,
                              .soft = gpu_look->soft};
    const drawn_sprite drawn = {request, sprite, look, gpu_look, vertex};
    memset(corners, 0, 4 * sizeof *corners);
    if (look->is_ribbon)
        make_strip_corners(&drawn, draw.row, corners);
    else
        make_quad_corners(&drawn, corners);
}

static unsigned make_span_of_corners(void *argument, ps_span span) {
    const vertex_job *job = argument;
    for (size_t i = span.begin; i < span.end; i++)
        make_corners(job->request, job->request->draws[i], job->vertices + 4 * i);
    return 0;
}

void ps_make_vertices(const ps_context *context, const ps_vertex_request *request,
                      ps_vertex *vertices) {
    vertex_job job = {request, vertices};
    ps_for_rows(context, request->draw_count, make_span_of_corners, &job);
}
