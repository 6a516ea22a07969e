/* From a finished run to its sprites, depths and ids, while it is still in the first cache. */
#include "../draw/sprites.h"
#include "../order/depth.h"
#include "scene.h"

_Static_assert((int)PS_LONGEST_RUN <= (int)PS_SPRITES_AT_ONCE, "a run's sprites are made at once");

PS_INLINE void store_depths(const ps_run *run, const ps_camera camera, const bool is_radial,
                            float *depths) {
    const ps_vectors positions = run->positions;
    /* From the positions as floats, which is how a table of these particles has them. */
    PS_FOR_EACH(i, run->count)
        depths[i] = ps_depth_of(&camera, is_radial, (float)positions.axis[0][i],
                                (float)positions.axis[1][i], (float)positions.axis[2][i]);
}

PS_INLINE bool store_keys(const ps_sprite_target *target, const ps_run *run, size_t first_row) {
    if (target->depths && target->is_radial)
        store_depths(run, *target->camera, true, target->depths + first_row);
    else if (target->depths)
        store_depths(run, *target->camera, false, target->depths + first_row);
    for (int list = 0; list < 2; list++) {
        uint64_t *numbers = target->identities[list].numbers;
        uint32_t *emitters = target->identities[list].emitters;
        if (numbers)
            memcpy(numbers + first_row, run->ids, run->count * sizeof *run->ids);
        for (size_t cohort = 0; emitters && cohort < run->cohort_count; cohort++) {
            const ps_instance *instance = run->cohorts[cohort].instance;
            const uint32_t emitter = target->emitter + (instance ? instance->id : 0);
            const ps_slots slots = ps_cohort_slots(run, cohort);
            for (size_t i = slots.begin; i < slots.end; i++)
                emitters[first_row + i] = emitter;
        }
    }
    return true;
}
PS_TRIPLETS(bool, store_keys, (const ps_sprite_target *target, const ps_run *run, size_t first_row),
            (target, run, first_row))

PS_INLINE bool find_links(const uint64_t *marks, size_t count, double *to_newer, double *to_older) {
    PS_FOR_EACH(i, count) {
        to_newer[i] = marks[i] & PS_JOINS_NEWER ? 1 : 0;
        to_older[i] = marks[i] & PS_JOINS_OLDER ? -1 : 0;
    }
    return true;
}
PS_TRIPLETS(bool, find_links,
            (const uint64_t *marks, size_t count, double *to_newer, double *to_older),
            (marks, count, to_newer, to_older))

unsigned ps_store_layer(const void *argument, const ps_run *run, size_t first_row) {
    static const double no_rotations[PS_LONGEST_RUN] = {0};
    const ps_sprite_target *target = argument;
    const ps_workspace *work = run->work;
    const bool turns = run->plan->stages[PS_INDEX_OF_rotation];
    double *const *position = run->positions.axis, *const *velocity = run->velocities.axis;
    const ps_sprite_values values = {
        .count = run->count,
        .padded_count = ps_padded(run->count),
        .position = {position[0], position[1], position[2]},
        .velocity = {velocity[0], velocity[1], velocity[2]},
        .color = {work->colors[0], work->colors[1], work->colors[2], work->colors[3]},
        .sizes = work->sizes,
        .rotations_deg = turns ? work->rotations_deg : no_rotations,
        .ages_us = run->ages_us,
        .lifetimes_us = run->lifetimes_us,
        .variants = work->spare[0],
        .orientation = {work->spare[1], work->spare[2], work->spare[3], work->spare[4]},
        .to_newer = run->marks ? work->spare[1] : NULL,
        .to_older = run->marks ? work->spare[2] : NULL};
    if (run->marks)
        PS_PICK_WIDEST(run->simd, find_links)(run->marks, ps_padded(run->count), work->spare[1],
                                              work->spare[2]);
    if (ps_look_is_oriented(target->look))
        ps_find_orientations(run, work->spare + 1);
    if (ps_look_needs_variants(target->look))
        ps_draw_variants(run, work->spare[0]);
    PS_PICK_WIDEST(run->simd, store_keys)(target, run, first_row);
    const bool fits = ps_store_sprites(run->simd, &values, target->look, target->look_index,
                                       target->sprites + first_row);
    return fits ? 0 : PS_PAST_FLOAT;
}
