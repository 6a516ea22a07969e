/* Births that cover a mesh, which may deform, and are aimed along its normals. */
#include "../emit/trajectory.h"
#include "stage.h"

/* A corner, and the two edges from it. */
typedef struct {
    ps_vector a, ab, ac;
} mesh_triangle;

PS_INLINE mesh_triangle triangle_at(const ps_mesh *mesh, size_t index, size_t sample) {
    const double *vertices = mesh->vertices + 3 * mesh->vertex_count * sample;
    const uint32_t *corners = mesh->triangles + 3 * index;
    ps_vector a = ps_vector_of(vertices + 3 * (size_t)corners[0]);
    return (mesh_triangle){a, ps_less(ps_vector_of(vertices + 3 * (size_t)corners[1]), a),
                           ps_less(ps_vector_of(vertices + 3 * (size_t)corners[2]), a)};
}

/* Its length is twice the area. */
PS_INLINE ps_vector normal_of(mesh_triangle triangle) { return ps_cross(triangle.ab, triangle.ac); }

static bool has_its_corners(const ps_mesh *mesh) {
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++)
        if (mesh->triangles[i] >= mesh->vertex_count)
            return false;
    return true;
}

static void read_surface(ps_reader *reader, ps_stage *stage) {
    ps_surface *surface = &stage->surface;
    ps_mesh *mesh = &surface->mesh;
    surface->velocity_share = ps_read_real(reader);
    surface->sample_count = ps_read_length(reader, sizeof(double));
    surface->times_us = ps_read_items(reader, surface->sample_count, sizeof(double));
    mesh->vertex_count = ps_read_length(reader, 3 * sizeof(double));
    if (mesh->vertex_count)
        mesh->vertices = ps_read_items(reader, PS_MAX(surface->sample_count, 1),
                                       mesh->vertex_count * 3 * sizeof(double));
    mesh->triangle_count = ps_read_length(reader, 3 * sizeof(uint32_t));
    mesh->triangles = ps_read_items(reader, mesh->triangle_count, 3 * sizeof(uint32_t));

    /* The areas are not packed, so they cannot disagree with the vertices. */
    double *areas = PS_TAKE(&reader->arena, double, mesh->triangle_count), total = 0;
    mesh->areas = areas;
    if (!areas || reader->fault || !has_its_corners(mesh))
        return;
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        ps_vector normal = normal_of(triangle_at(mesh, i, 0));
        total += sqrt(ps_dot(normal, normal));
        areas[i] = total;
    }
}

static const char *surface_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)effect;
    const ps_surface *surface = &stage->surface;
    const ps_mesh *mesh = &surface->mesh;
    if (!mesh->vertices || !mesh->triangles || !mesh->areas)
        return "the mesh of shape needs its vertices, triangles and areas";
    if (!has_its_corners(mesh))
        return "the mesh of shape has an index out of range";
    if (!ps_all_finite(mesh->vertices, 3 * mesh->vertex_count * PS_MAX(surface->sample_count, 1)))
        return "the vertices of shape must be finite";
    if (!mesh->triangle_count || !(mesh->areas[mesh->triangle_count - 1] > 0))
        return "the mesh of shape has no area";
    for (size_t i = 0; i < mesh->triangle_count; i++)
        if (!ps_is_size(mesh->areas[i] - (i ? mesh->areas[i - 1] : 0)))
            return "the areas of a mesh must be a finite running total";
    if (surface->sample_count && !ps_times_rise(surface->times_us, surface->sample_count))
        return "the times of a mesh must rise in float64";
    if (!ps_double_is_finite(surface->velocity_share))
        return "inherit_velocity must be finite";
    return NULL;
}

/* The first triangle whose running total is above the share, so never one with no area. */
static size_t pick_triangle(const ps_mesh *mesh, double share) {
    size_t low = 0, high = mesh->triangle_count - 1;
    for (double area = share * mesh->areas[high]; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (mesh->areas[middle] > area)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Even over the triangle, from two shares. Those in the parallelogram's other half fold back. */
PS_INLINE ps_vector point_on(mesh_triangle triangle, double u, double v) {
    bool folds = u + v > 1;
    return ps_sum(triangle.a, ps_sum(ps_scaled(triangle.ab, folds ? 1 - u : u),
                                     ps_scaled(triangle.ac, folds ? 1 - v : v)));
}

PS_INLINE ps_vector vector_between(ps_vector from, ps_vector to, double along) {
    return ps_sum(from, ps_scaled(ps_less(to, from), along));
}

/* The triangle at the time that the follower is at. */
static mesh_triangle deformed(const ps_mesh *mesh, size_t index, ps_curve_place place) {
    mesh_triangle from = triangle_at(mesh, index, place.from),
                  to = triangle_at(mesh, index, place.to);
    return (mesh_triangle){vector_between(from.a, to.a, place.along),
                           vector_between(from.ab, to.ab, place.along),
                           vector_between(from.ac, to.ac, place.along)};
}

PS_INLINE void cover_surface(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    const ps_surface *surface = &stage->surface;
    const ps_mesh *mesh = &surface->mesh;
    const ps_vectors shares = ps_spare_vectors(work, 0);
    for (unsigned which = 0; which < 3; which++)
        ps_draw_shares(run, PS_FOR_SHAPE + which, shares.axis[which]);
    /* The samples' times are followed as a trajectory's are. */
    const ps_trajectory samples = {.path = {surface->sample_count, surface->times_us, NULL}};
    ps_follower follower = {.trajectory = &samples, .epoch_us = (double)run->epoch_us};
    for (size_t i = 0; i < run->count; i++) {
        const ps_vector share = ps_slot_vector(shares, i);
        const size_t index = pick_triangle(mesh, share.z);
        const bool deforms = surface->sample_count > 1;
        if (deforms)
            ps_follow(&follower, work->born_us[i]);
        mesh_triangle triangle =
            deforms ? deformed(mesh, index, follower.place) : triangle_at(mesh, index, 0);
        ps_add_to_slot(run->positions, i, point_on(triangle, share.x, share.y));
        /* A triangle that has collapsed has no normal, and leaves the aim as it was. */
        if (ps_rough_length(normal_of(triangle)) > 0)
            ps_set_slot(work->aims, i, ps_unit(normal_of(triangle)));
        if (!deforms || surface->velocity_share == 0)
            continue;
        ps_curve_place segment = ps_follower_segment(&follower, work->born_us[i]);
        if (segment.from == segment.to)
            continue;
        ps_vector travel =
            ps_less(point_on(triangle_at(mesh, index, segment.to), share.x, share.y),
                    point_on(triangle_at(mesh, index, segment.from), share.x, share.y));
        double seconds = (surface->times_us[segment.to] - surface->times_us[segment.from]) / 1e6;
        ps_add_to_slot(run->velocities, i, ps_scaled(travel, surface->velocity_share / seconds));
    }
}
PS_KERNEL(cover_surface)

const ps_stage_class *ps_surface_class(void) {
    static const ps_stage_class stage_class = {
        .name = "surface",
        .defaults = {.kind = PS_STAGE_SURFACE},
        .read = read_surface,
        .fault = surface_fault,
        .kernels = PS_KERNELS_OF(cover_surface),
        .needs_aims = true,
    };
    return &stage_class;
}
