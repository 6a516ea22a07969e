/* From a ribbon's slots to its rows: which are joined, and each end as a blend of its two slots. */
#include "walk.h"

#define STRAND_BITS 0xFFFFFF /* as many as a float32 holds, in a format that has no integers */

/* Holds each slot that has met the kill plane where it met it, and marks it in `is_stopped`. */
static void stop_at_plane(const ps_run *run, uint64_t *is_stopped) {
    memcpy(run->deaths_us, run->lifetimes_us, ps_padded(run->count) * sizeof(double));
    ps_find_deaths(run);
    for (size_t i = 0; i < run->count; i++) {
        /* A tail has reached its lifetime, and a head that is behind the plane dies at 0. */
        is_stopped[i] =
            run->deaths_us[i] <= run->ages_us[i] && run->deaths_us[i] < run->lifetimes_us[i];
        run->ages_us[i] = PS_MIN(run->ages_us[i], run->deaths_us[i]);
        if (run->marks[i] & PS_IS_PARTNER)
            is_stopped[i - 1] &= is_stopped[i];
    }
    ps_pad_column(run->ages_us, run->count); /* or the padding would fly on, and might overflow */
}

PS_INLINE int64_t row_id(int64_t id, uint64_t marks) {
    return 2 * id + (int64_t)((marks & PS_IS_HEAD) / PS_IS_HEAD);
}

/* Marks the joins and the strands. `keep` holds which slots are stopped, and gets which are rows.
   Returns how many are rows. */
static size_t join_slots(ps_walk *walk, const ps_run *run, size_t end, uint64_t *keep) {
    uint64_t *const marks = run->marks, strand = walk->strand;
    bool was_stopped = walk->was_stopped;
    size_t row_count = 0, older = SIZE_MAX;
    for (size_t i = 0, count = run->count; i < count; i++) {
        const uint64_t own = marks[i];
        const bool is_stopped = keep[i];
        keep[i] = 0;
        if (own & PS_IS_PARTNER)
            continue;
        const bool joins = !(own & PS_STARTS_STRAND) && !(is_stopped && was_stopped);
        if (joins && older != SIZE_MAX) {
            marks[older] |= PS_JOINS_NEWER;
            if (was_stopped) {
                row_count += !keep[older];
                keep[older] = 1;
            }
        }
        if (i == end)
            break;
        if (!joins)
            strand = (uint64_t)row_id(run->ids[i], own) & STRAND_BITS;
        marks[i] = own | strand << PS_STRAND_SHIFT | (joins ? PS_JOINS_OLDER : 0);
        const bool is_row = joins || !is_stopped;
        keep[i] = is_row;
        row_count += is_row;
        was_stopped = is_stopped;
        older = i;
    }
    walk->strand = strand;
    walk->was_stopped = was_stopped;
    return row_count;
}

static void blend_end(const ps_run *run, size_t partner) {
    const ps_workspace *work = run->work;
    double *const *position = run->positions.axis, *const *velocity = run->velocities.axis;
    double *const columns[] = {position[0],     position[1],     position[2],     velocity[0],
                               velocity[1],     velocity[2],     work->colors[0], work->colors[1],
                               work->colors[2], work->colors[3], work->sizes,     run->ages_us};
    const double share = run->partner_shares[partner];
    for (size_t i = 0; i < sizeof columns / sizeof *columns; i++)
        columns[i][partner - 1] += (columns[i][partner] - columns[i][partner - 1]) * share;
}

static void write_ribbon(ps_walk *walk, ps_run *run, const uint64_t *keep) {
    ps_advance(run);
    ps_run_phase(PS_APPEARANCE, run);
    const ps_run slots = *run;
    for (size_t i = 0; slots.plan->blends_ends && i < slots.count; i++)
        if (slots.marks[i] & PS_IS_PARTNER)
            blend_end(run, i);
    PS_FOR_EACH(i, slots.count)
        slots.ids[i] = row_id(slots.ids[i], slots.marks[i]);
    /* The only number still to be drawn is the variant, which a whole ribbon shares. */
    for (size_t i = 0; i < slots.count; i++)
        slots.mixed_ids[i] =
            slots.parent ? slots.parent->mixed_ids[slots.parent_slots[i]] : ps_mix(0);
    ps_keep_slots(run, PS_FINISHED, 0, keep);
    ps_hand_over(walk, run);
}

void ps_finish_ribbon(ps_walk *walk, bool goes_on) {
    const int youngest = walk->family->youngest;
    ps_run *run = walk->runs.of + youngest;
    if (!run->count)
        return;
    if (ps_needs_launch(walk, youngest))
        ps_launch(&walk->runs, youngest);
    uint64_t keep[PS_LONGEST_RUN];
    if (run->plan->ends_lives_early)
        stop_at_plane(run, keep);
    else
        memset(keep, 0, run->count * sizeof *keep);
    walk->living += (int64_t)join_slots(walk, run, run->count - goes_on, keep);
    run->count -= goes_on;
    if (walk->pass == PS_WRITING)
        write_ribbon(walk, run, keep);
    run->count = 0;
}
