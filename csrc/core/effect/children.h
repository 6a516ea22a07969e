/* From one start of a parent to the slots of its children. A parent often has only a few, so these
   steps are inlined into the loop over the parents. */
#ifndef PS_CHILDREN_H
#define PS_CHILDREN_H

#include "../emit/schedule.h"
#include "slots.h"

/* A child's age is a difference of rounded times. Within this share of its parent's age from 0 or
   from its lifetime, it is exactly there. */
#define PS_AGE_ROUNDING 0x1p-48

/* The times of a child's births after `before`, in a spare column that is padded. */
PS_PRIVATE const double *ps_time_children(const ps_run *run, int64_t before, size_t count);

/* Every parent runs the same schedule. So if that has few births, this lists their times in a
   column, once, for the children's run to use. */
PS_PRIVATE void ps_list_births(ps_run *run, const ps_generation *children, double *times_us);

/* The id that comes before a start's first child, from the parent's id or from its random id. */
PS_INLINE uint64_t ps_id_before_children(int64_t parent_id, const ps_generation *children,
                                         const ps_start *start) {
    return (uint64_t)((parent_id - 1) * children->children_per_parent + start->elder_ones);
}

/* Adds as many of a start's births as fit to the children's run, and returns how many it added. */
PS_INLINE size_t ps_add_children(ps_run *run, const ps_generation *children,
                                 ps_birth_range births) {
    const ps_start *start = births.start;
    const int64_t before = births.before;
    const size_t count = ps_births_that_fit(run, births);
    const double *times_us =
        run->birth_times_us ? run->birth_times_us + before : ps_time_children(run, before, count);
    const ps_run *parents = run->parent;
    const size_t slot = start->slot, first = run->count;
    const double parent_age_us = parents->ages_us[slot], start_us = start->age_us,
                 since_us = parent_age_us - start_us, end_us = start->end_us,
                 rounding_us = parent_age_us * PS_AGE_ROUNDING;
    const bool rides_along = start->rides_along;
    const uint64_t first_id = ps_id_before_children(parents->ids[slot], children, start) +
                              (uint64_t)before + 1,
                   first_random_id =
                       ps_id_before_children(parents->random_ids[slot], children, start) +
                       (uint64_t)before + 1;
    int64_t *ids = run->ids + first, *random_ids = run->random_ids + first;
    uint64_t *parent_slots = run->parent_slots + first;
    double *ages_us = run->ages_us + first, *left_us = run->work->left_us + first,
           *oldest_us = run->work->oldest_us + first;
    for (size_t group = 0; group < count; group += PS_SLOT_GROUP) {
        PS_NO_UNROLL
        PS_FOR_EACH(own, PS_SLOT_GROUP) {
            const size_t i = group + own;
            const double time_us = times_us[i], difference_us = since_us - time_us,
                         age_us = difference_us >= -rounding_us ? PS_MAX(difference_us, 0.0) : -1;
            ids[i] = (int64_t)(first_id + i);
            random_ids[i] = (int64_t)(first_random_id + i);
            parent_slots[i] = slot;
            ages_us[i] = time_us < end_us ? age_us : -1; /* below 0, it is not born */
            oldest_us[i] = age_us + rounding_us;
            left_us[i] = rides_along ? time_us : start_us;
        }
    }
    run->count += count;
    return count;
}

/* How many children a parent has had by a time on their schedule, to within a microsecond. */
PS_INLINE int64_t ps_children_by(const ps_run *run, const ps_generation *children, double time_us) {
    const int64_t most = children->children_per_start;
    if (time_us <= -1)
        return 0;
    if (time_us >= (double)children->last_birth_us)
        return most;
    const int64_t whole_us = (int64_t)time_us;
    if (!run->birth_times_us) {
        const int64_t count = ps_schedule_count(children->plan.effect->schedule, whole_us);
        return count < 0 ? most : PS_MIN(count, most);
    }
    const double *last = run->birth_times_us;
    for (int64_t left = most; left > 1; left -= left / 2)
        last += last[left / 2] <= (double)whole_us ? left / 2 : 0;
    return last - run->birth_times_us + (*last <= (double)whole_us);
}

/* Returns the births of a start that can matter now. The range may include a few that do not. */
PS_INLINE ps_birth_range ps_children_of(const ps_run *run, const ps_start *start,
                                        const ps_generation *children) {
    const double since_us = run->parent->ages_us[start->slot] - start->age_us;
    /* A microsecond to spare on each side, since the sifting is exact. */
    const double earliest_us = since_us - (double)children->most_age_us - 1,
                 latest_us = PS_MIN(since_us - (double)children->least_age_us, start->end_us) + 1;
    if (earliest_us >= latest_us)
        return (ps_birth_range){0};
    return (ps_birth_range){ps_children_by(run, children, earliest_us),
                            ps_children_by(run, children, latest_us), start};
}

#endif
