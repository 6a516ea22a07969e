/* Where a particle starts and how fast, from its id: the shape, the aim, the origin and the random
   offsets, in that order. */
#include "../base/compress.h"
#include "run.h"

enum { MAX_TRIES = 64 }; /* for a point in a ball; all fail once in 10^20 */

typedef double slot_columns[3][PS_SLOTS];

/* One try at a point in the unit ball for each id: a point in the cube, and whether it missed. */
PS_INLINE void try_ball(const ps_effect *effect, uint64_t channel,
                        const uint64_t *restrict mixed_ids, size_t count, slot_columns points,
                        uint64_t *restrict missed) {
    const uint64_t streams[] = {ps_effect_stream(effect, channel),
                                ps_effect_stream(effect, channel + 1),
                                ps_effect_stream(effect, channel + 2)};
    for (size_t i = 0; i < count; i++) {
        ps_vector p = {2 * ps_random_unit(mixed_ids[i], streams[0]) - 1,
                       2 * ps_random_unit(mixed_ids[i], streams[1]) - 1,
                       2 * ps_random_unit(mixed_ids[i], streams[2]) - 1};
        ps_set_slot(points, i, p);
        missed[i] = ps_dot(p, p) > 1;
    }
}

/* Adding -0 changes no bit of any sum. */
PS_INLINE double unless(uint64_t missed, double offset) { return missed ? -0.0 : offset; }

/* Adds offsets, each even over a ball: the first of some points in a cube to fall inside it. Each
   try goes over all who still need one, which leaves no branch to mispredict. */
PS_INLINE bool add_ball(int simd, const ps_effect *effect, uint64_t channel, double radius,
                        const uint64_t *mixed_ids, ps_slots slots, slot_columns sums) {
    slot_columns points;
    uint64_t missed[PS_RUN], waiting[PS_RUN], ids[PS_RUN];
    const size_t count = slots.end - slots.begin, lanes = simd >= PS_SIMD_AVX512 ? 8 : 1;
    for (size_t i = 0; i < PS_RUN; i++) {
        waiting[i] = i;
        ids[i] = 0;
    }
    memcpy(ids, mixed_ids + slots.begin, count * sizeof *ids);
    /* A whole vector is quicker than a part of one. */
    try_ball(effect, channel, ids, (count + lanes - 1) & (0 - lanes), points, missed);
    for (int axis = 0; axis < 3; axis++)
        for (size_t i = 0; i < count; i++)
            sums[axis][slots.begin + i] += unless(missed[i], radius * points[axis][i]);
    for (size_t size = count, attempt = 1;; attempt++) {
        ps_compress(simd, ids, missed, size);
        if (!(size = ps_compress(simd, waiting, missed, size)))
            break;
        try_ball(effect, channel + 3 * attempt, ids, (size + lanes - 1) & (0 - lanes), points,
                 missed);
        if (attempt == MAX_TRIES) {
            memset(points, 0, sizeof points);
            memset(missed, 0, sizeof missed);
        }
        for (int axis = 0; axis < 3; axis++) {
            for (size_t i = 0; i < size; i++)
                points[axis][i] = unless(missed[i], radius * points[axis][i]);
            for (size_t i = 0; i < size; i++)
                sums[axis][slots.begin + waiting[i]] += points[axis][i];
        }
    }
    return true;
}
PS_TRIPLETS(bool, add_ball,
            (int simd, const ps_effect *effect, uint64_t channel, double radius,
             const uint64_t *mixed_ids, ps_slots slots, slot_columns sums),
            (simd, effect, channel, radius, mixed_ids, slots, sums))

/* Three numbers in [0, 1) for each slot. */
PS_INLINE void draw_shares(const ps_effect *effect, uint64_t channel, const uint64_t *mixed_ids,
                           ps_slots slots, slot_columns shares) {
    for (unsigned which = 0; which < 3; which++) {
        uint64_t stream = ps_effect_stream(effect, channel + which);
        for (size_t i = slots.begin; i < slots.end; i++)
            shares[which][i] = ps_random_unit(mixed_ids[i], stream);
    }
}

/* Even over the cap of a unit sphere around `axis`. Slices of one height have one area. */
PS_INLINE ps_vector on_cap(ps_vector axis, double height, double down, double turns) {
    double drop = height * down, radius = sqrt(drop * (2 - drop));
    ps_angle angle = ps_angle_of_turns(turns);
    return ps_around(axis, radius * angle.cosine, radius * angle.sine, 1 - drop);
}

static ps_vector on_mesh(const ps_mesh *mesh, ps_vector share, ps_vector *normal) {
    /* The first triangle whose running total is above the share, so never one with no area. */
    size_t low = 0, high = mesh->triangle_count - 1;
    for (double area = share.z * mesh->areas[high]; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (mesh->areas[middle] > area)
            high = middle;
        else
            low = middle + 1;
    }
    const uint32_t *corners = mesh->triangles + 3 * low;
    ps_vector a = ps_vector_of(mesh->vertices + 3 * (size_t)corners[0]);
    ps_vector ab = ps_less(ps_vector_of(mesh->vertices + 3 * (size_t)corners[1]), a);
    ps_vector ac = ps_less(ps_vector_of(mesh->vertices + 3 * (size_t)corners[2]), a);
    *normal = ps_unit(ps_cross(ab, ac));
    bool folds = share.x + share.y > 1; /* the parallelogram's other half */
    return ps_sum(a, ps_sum(ps_scaled(ab, folds ? 1 - share.x : share.x),
                            ps_scaled(ac, folds ? 1 - share.y : share.y)));
}

PS_INLINE void add_to_slot(slot_columns columns, size_t i, ps_vector v) {
    ps_set_slot(columns, i, ps_sum(ps_slot_vector(columns, i), v));
}

/* Adds each slot's place on the shape, and gives it a normal where the shape has one. */
PS_INLINE void add_shape(const ps_full_effect *effect, ps_vector direction, slot_columns shares,
                         ps_run *restrict run, ps_slots slots, slot_columns normals) {
    const ps_shape shape = effect->shape;
    draw_shares(&effect->base, PS_FOR_SHAPE, run->mixed_ids, slots, shares);
    if (shape.kind == PS_BOX)
        for (int axis = 0; axis < 3; axis++)
            for (size_t i = slots.begin; i < slots.end; i++)
                run->positions[axis][i] += (shares[axis][i] - 0.5) * shape.size[axis];
    else if (shape.kind == PS_DISC)
        for (size_t i = slots.begin; i < slots.end; i++) {
            double radius = shape.size[0] * sqrt(shares[0][i]);
            ps_angle angle = ps_angle_of_turns(shares[1][i]);
            add_to_slot(run->positions, i,
                        ps_around(direction, radius * angle.cosine, radius * angle.sine, 0));
        }
    else if (shape.kind == PS_SPHERE)
        for (size_t i = slots.begin; i < slots.end; i++) {
            ps_vector normal = on_cap((ps_vector){0, 0, 1}, 2, shares[0][i], shares[1][i]);
            ps_set_slot(normals, i, normal);
            add_to_slot(run->positions, i, ps_scaled(normal, shape.size[0]));
        }
    else
        for (size_t i = slots.begin; i < slots.end; i++) {
            ps_vector normal;
            add_to_slot(run->positions, i,
                        on_mesh(&shape.mesh, ps_slot_vector(shares, i), &normal));
            ps_set_slot(normals, i, normal);
        }
}

PS_INLINE void add_shape_and_aim(const ps_full_effect *effect, slot_columns shares,
                                 ps_run *restrict run, ps_slots slots) {
    ps_vector direction = ps_vector_of(effect->direction);
    bool has_direction = direction.x != 0 || direction.y != 0 || direction.z != 0;
    direction = has_direction ? ps_unit(direction) : (ps_vector){0, 1, 0};
    slot_columns normals;
    for (size_t i = slots.begin; i < slots.end; i++)
        ps_set_slot(normals, i, direction);
    if (effect->shape.kind != PS_POINT)
        add_shape(effect, direction, shares, run, slots, normals);

    const ps_range speed = effect->speed;
    if (speed.least == 0 && speed.most == 0)
        return;
    double half_sine = ps_angle_of_turns(effect->cone_deg / 720).sine;
    double height = PS_MIN(2 * half_sine * half_sine, 2); /* 1 - cosine, without its cancellation */
    draw_shares(&effect->base, PS_FOR_AIM, run->mixed_ids, slots, shares);
    for (size_t i = slots.begin; i < slots.end; i++) {
        ps_vector aim = on_cap(ps_slot_vector(normals, i), height, shares[0][i], shares[1][i]);
        add_to_slot(run->velocities, i, ps_scaled(aim, ps_within(speed, shares[2][i])));
    }
}

/* The usual case of leave_origin, in which all are born between the same two samples. */
PS_INLINE bool slide_along_segment(const ps_full_effect *effect, const ps_follower *origin,
                                   ps_run *restrict run, ps_slots slots) {
    const ps_curve path = effect->base.origin.path;
    const size_t from = origin->place.from, to = origin->place.to;
    const double start_us = path.keys[from] - origin->epoch_us,
                 end_us = path.keys[to] - origin->epoch_us,
                 length_us = path.keys[to] - path.keys[from];
    uint64_t outside = 0;
    for (size_t i = slots.begin; i < slots.end; i++)
        outside |= (run->times_us[i] < start_us) | (run->times_us[i] >= end_us);
    if (outside)
        return false;
    const ps_vector start = ps_vector_of(path.values + 3 * from),
                    travel = ps_less(ps_vector_of(path.values + 3 * to), start);
    for (size_t i = slots.begin; i < slots.end; i++)
        add_to_slot(run->positions, i,
                    ps_sum(start, ps_scaled(travel, (run->times_us[i] - start_us) / length_us)));
    const ps_vector inherited =
        ps_scaled(ps_scaled(travel, 1e6 / length_us), effect->base.inherit_velocity);
    for (size_t i = slots.begin; effect->base.inherit_velocity != 0 && i < slots.end; i++)
        add_to_slot(run->velocities, i, inherited);
    return true;
}

/* From the origin's frame at each birth to the world. */
PS_INLINE void leave_origin(const ps_full_effect *effect, ps_follower *origin, ps_run *run,
                            ps_slots slots) {
    const ps_trajectory *trajectory = &effect->base.origin;
    ps_follow(origin, run->times_us[slots.begin]);
    if (!trajectory->rotations && slide_along_segment(effect, origin, run, slots))
        return;
    /* An origin of one sample launches every particle alike. */
    size_t alike = effect->base.origin.path.count == 1 ? slots.end - slots.begin : 1;
    for (size_t first = slots.begin; first < slots.end; first += alike) {
        double position[3], own[3], rotation[4];
        ps_follow(origin, run->times_us[first]);
        ps_follower_position(origin, position);
        if (effect->base.origin.rotations) {
            ps_follower_rotation(origin, rotation);
            for (size_t i = first; i < first + alike; i++) {
                ps_set_slot(run->velocities, i,
                            ps_rotated(rotation, ps_slot_vector(run->velocities, i)));
                if (effect->shape.kind != PS_POINT)
                    ps_set_slot(run->positions, i,
                                ps_rotated(rotation, ps_slot_vector(run->positions, i)));
            }
        }
        for (size_t i = first; i < first + alike; i++)
            add_to_slot(run->positions, i, ps_vector_of(position));
        if (effect->base.inherit_velocity != 0) {
            ps_follower_velocity(origin, run->times_us[first], own);
            for (size_t i = first; i < first + alike; i++)
                add_to_slot(run->velocities, i,
                            ps_scaled(ps_vector_of(own), effect->base.inherit_velocity));
        }
    }
}

PS_INLINE bool launch_slots(const ps_full_effect *effect, ps_follower *origin, ps_run *run,
                            ps_slots slots) {
    const ps_effect *base = &effect->base;
    const bool is_aimed =
        effect->shape.kind != PS_POINT || effect->speed.least != 0 || effect->speed.most != 0;
    if (!is_aimed && !effect->parent && !effect->is_local && base->origin.path.count == 1 &&
        !base->origin.rotations) {
        for (int axis = 0; axis < 3; axis++) { /* all start alike, and never at -0 */
            const double position = base->origin.path.values[axis] + 0,
                         velocity = base->velocity[axis] + 0;
            for (size_t i = slots.begin; i < slots.end; i++) {
                run->positions[axis][i] = position;
                run->velocities[axis][i] = velocity;
            }
        }
        return true;
    }
    slot_columns spare;
    for (int axis = 0; axis < 3; axis++) {
        double own = base->velocity[axis], share = base->inherit_velocity;
        if (effect->parent)
            for (size_t i = slots.begin; i < slots.end; i++)
                run->velocities[axis][i] = own + share * run->velocities[axis][i];
        else
            for (size_t i = slots.begin; i < slots.end; i++) {
                run->positions[axis][i] = 0;
                run->velocities[axis][i] = own;
            }
    }
    if (is_aimed)
        add_shape_and_aim(effect, spare, run, slots);
    if (!effect->parent && !effect->is_local)
        leave_origin(effect, origin, run, slots);
    /* Adding no offset still turns -0 into 0. */
    for (size_t i = slots.begin; base->origin_radius == 0 && i < slots.end; i++)
        add_to_slot(run->positions, i, (ps_vector){0, 0, 0});
    for (size_t i = slots.begin; base->velocity_spread == 0 && i < slots.end; i++)
        add_to_slot(run->velocities, i, (ps_vector){0, 0, 0});
    return true;
}
PS_TRIPLETS(bool, launch_slots,
            (const ps_full_effect *effect, ps_follower *origin, ps_run *run, ps_slots slots),
            (effect, origin, run, slots))

void ps_launch(const ps_generation *generation, ps_follower *origin, ps_run *run, ps_slots slots) {
    const int simd = generation->simd;
    const ps_effect *base = &generation->effect->base;
    if (slots.begin == slots.end)
        return;
    PS_PICK_WIDEST(simd, launch_slots)(generation->effect, origin, run, slots);
    if (base->origin_radius != 0)
        PS_PICK_WIDEST(simd, add_ball)(simd, base, PS_FOR_ORIGIN, base->origin_radius,
                                       run->mixed_ids, slots, run->positions);
    if (base->velocity_spread != 0)
        PS_PICK_WIDEST(simd, add_ball)(simd, base, PS_FOR_VELOCITY, base->velocity_spread,
                                       run->mixed_ids, slots, run->velocities);
}
