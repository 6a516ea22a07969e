/* The start of a launch: the eldest start from nothing, and a child from where its parent was. */
#include "runs.h"

/* Copies some columns of each slot's parent. A parent's children are neighbours, so it fills whole
   groups of slots at once, and the next parent's copies overwrite what is too much. */
PS_INLINE void copy_to_children(const ps_run *run, const uint8_t *firsts, size_t parent_count,
                                const void *const *from, void *const *to, const size_t width) {
    for (size_t parent = 0; parent < parent_count; parent++) {
        const size_t slot = (size_t)run->parent_slots[firsts[parent]];
        size_t first = firsts[parent];
        do {
            PS_UNROLL_FULLY
            for (size_t column = 0; column < width; column++)
                ps_fill_group((uint64_t *)to[column] + first,
                              (const uint64_t *)from[column] + slot);
        } while ((first += PS_SLOT_GROUP) < firsts[parent + 1]);
    }
}

/* Copies each slot's parent, as it was launched, into `parents`. */
PS_INLINE bool copy_parents(const ps_run *shared_run, const ps_run *shared_parents) {
    const ps_run run = *shared_run, parents = *shared_parents, from = *run.parent;
    uint8_t firsts[PS_LONGEST_RUN + 1] = {0};
    size_t count = 1;
    for (size_t i = 1; i < run.count; i++) {
        firsts[count] = (uint8_t)i;
        count += run.parent_slots[i] != run.parent_slots[i - 1];
    }
    firsts[count] = (uint8_t)run.count;
    const void *const sources[] = {
        PS_AXES(from.positions), PS_AXES(from.velocities), from.ages_us,
        from.inherited_scales,   from.mixed_ids,           from.lifetimes_us,
        PS_AXES(from.centres)};
    void *const copies[] = {
        PS_AXES(parents.positions), PS_AXES(parents.velocities), parents.ago_us,
        parents.inherited_scales,   parents.mixed_ids,           parents.lifetimes_us,
        PS_AXES(parents.centres)};
    copy_to_children(&run, firsts, count, sources, copies, 8);
    if (from.plan->needs_centres) /* for an orbit, which alone reads these after the launch */
        copy_to_children(&run, firsts, count, sources + 8, copies + 8, 5);
    PS_FOR_EACH(i, run.count) {
        const double left_us = parents.ages_us[i];
        parents.ago_us[i] -= left_us;
        run.inherited_scales[i] =
            ps_rough_length(ps_slot_vector(parents.positions, i)) +
            ps_rough_length(ps_slot_vector(parents.velocities, i)) * (left_us * 1e-6);
    }
    return true;
}
PS_TRIPLETS(bool, copy_parents, (const ps_run *run, const ps_run *parents), (run, parents))

/* Leaves each parent's position in its child's slot, and its velocity in `parent_velocities`. */
static void start_from_parents(const ps_runs *runs, const ps_run *run) {
    ps_run parents = *run->parent;
    parents.count = run->count;
    parents.cohorts = run->cohorts;
    parents.cohort_count = run->cohort_count;
    parents.ages_us = runs->work.left_us;
    parents.ago_us = runs->parents.ago_us;
    parents.mixed_ids = runs->parents.mixed_ids;
    parents.lifetimes_us = runs->parents.lifetimes_us;
    parents.inherited_scales = runs->parents.inherited_scales;
    parents.centres = runs->parents.centres;
    parents.positions = run->positions;
    parents.velocities = runs->work.parent_velocities;
    PS_PICK_WIDEST(run->simd, copy_parents)(run, &parents);
    ps_advance(&parents);

    double *born_us = runs->work.born_us;
    for (size_t cohort = 0; cohort < run->cohort_count; cohort++)
        ps_fill_slots(born_us, ps_cohort_slots(run, cohort),
                      (double)(run->cohorts[cohort].now_us - run->epoch_us));
    PS_FOR_EACH(i, run->count)
        born_us[i] -= run->ages_us[i];
}

void ps_launch(const ps_runs *runs, int generation) {
    ps_pad_run(runs->of + generation, PS_BORN);
    const ps_run padded = ps_with_padding(runs->of + generation), *run = &padded;
    const size_t size = run->count * sizeof(double);
    if (run->parent) {
        start_from_parents(runs, run);
    } else {
        memset(run->inherited_scales, 0, size);
        for (int axis = 0; axis < 3; axis++)
            memset(run->positions.axis[axis], 0, size);
    }
    for (int axis = 0; run->plan->needs_centres && axis < 3; axis++)
        memcpy(run->centres.axis[axis], run->positions.axis[axis], size);
    if (run->parent || !ps_has_path(run) || run->plan->stages[PS_INDEX_OF_carrier]) {
        ps_run_phase(PS_LAUNCH, run);
        return;
    }
    const uint32_t classes = run->plan->classes_in[PS_LAUNCH],
                   up_to_origin = (UINT32_C(2) << PS_INDEX_OF_origin) - 1;
    ps_run_classes(classes & up_to_origin, run);
    ps_leave_path(run);
    ps_run_classes(classes & ~up_to_origin, run);
}

void ps_find_impacts(const ps_runs *runs, int generation) {
    const ps_run *launched = runs->of + generation, *spare = launched + 1;
    ps_run copy = ps_with_padding(launched);
    copy.positions = spare->positions;
    copy.velocities = spare->velocities;
    copy.impacts_us = runs->impacts_us[generation];
    for (size_t i = 0; i < copy.count; i++) {
        ps_set_slot(copy.positions, i, ps_slot_vector(launched->positions, i));
        ps_set_slot(copy.velocities, i, ps_slot_vector(launched->velocities, i));
        runs->work.seconds_left[i] = PS_MIN(copy.ages_us[i], copy.lifetimes_us[i]) / 1e6;
    }
    ps_run_classes(copy.plan->classes_in[PS_PATH] & UINT32_C(1) << PS_INDEX_OF_bounce, &copy);
}
