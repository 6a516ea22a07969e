/* The start of a launch: the eldest start from nothing, and a child from where its parent was. */
#include "runs.h"

/* Copies each slot's parent, as it was launched, into `parents`. */
static void copy_parents(const ps_run *run, const ps_run *parents) {
    const ps_run *from = run->parent;
    double *ago_us = (double *)parents->ago_us;
    for (size_t i = 0; i < run->count; i++) {
        const size_t slot = (size_t)run->parent_slots[i];
        const ps_vector position = ps_slot_vector(from->positions, slot),
                        velocity = ps_slot_vector(from->velocities, slot);
        const double left_us = parents->ages_us[i];
        ps_set_slot(parents->positions, i, position);
        ps_set_slot(parents->velocities, i, velocity);
        parents->mixed_ids[i] = from->mixed_ids[slot];
        parents->lifetimes_us[i] = from->lifetimes_us[slot];
        parents->inherited_scales[i] = from->inherited_scales[slot];
        ago_us[i] = from->ages_us[slot] - left_us;
        run->inherited_scales[i] =
            ps_rough_length(position) + ps_rough_length(velocity) * (left_us * 1e-6);
    }
    for (size_t i = 0; from->plan->needs_centres && i < run->count; i++)
        ps_set_slot(parents->centres, i,
                    ps_slot_vector(from->centres, (size_t)run->parent_slots[i]));
}

/* Leaves each parent's position in its child's slot, and its velocity in `parent_velocities`. */
static void start_from_parents(const ps_runs *runs, const ps_run *run) {
    ps_run parents = *run->parent;
    parents.count = run->count;
    parents.ages_us = runs->work.left_us;
    parents.ago_us = runs->parents.ago_us;
    parents.mixed_ids = runs->parents.mixed_ids;
    parents.lifetimes_us = runs->parents.lifetimes_us;
    parents.inherited_scales = runs->parents.inherited_scales;
    parents.centres = runs->parents.centres;
    parents.positions = run->positions;
    parents.velocities = runs->work.parent_velocities;
    copy_parents(run, &parents);
    ps_advance(&parents);

    const double now_us = (double)(run->now_us - run->epoch_us);
    PS_FOR_EACH(i, run->count)
        runs->work.born_us[i] = now_us - run->ages_us[i];
}

void ps_launch(const ps_runs *runs, int generation) {
    const ps_run *run = runs->of + generation;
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
    ps_run copy = *launched;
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
