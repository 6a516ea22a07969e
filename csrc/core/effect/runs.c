/* Where the columns of a task's runs lie, and the dropping of slots from them. */
#include "runs.h"

#include "../base/compress.h"

/* Columns of just 1 KiB would all fall in the same few sets of the cache, so each is padded. */
static void *take_column(ps_arena *arena) { return PS_TAKE(arena, double, PS_LONGEST_RUN + 8); }

static ps_vectors take_vectors(ps_arena *arena) {
    ps_vectors vectors;
    for (int axis = 0; axis < 3; axis++)
        vectors.axis[axis] = take_column(arena);
    return vectors;
}

static void lay_out_workspace(ps_arena *arena, ps_runs *runs) {
    ps_workspace *work = &runs->work;
    for (int i = 0; i < PS_SPARE_COLUMNS; i++)
        work->spare[i] = take_column(arena);
    for (int i = 0; i < PS_SPARE_WORDS; i++)
        work->spare_words[i] = take_column(arena);
    work->born_us = take_column(arena);
    work->left_us = take_column(arena);
    work->seconds_left = take_column(arena);
    work->seconds_in_flight = take_column(arena);
    work->lives = take_column(arena);
    work->has_lives = &runs->has_lives;

    /* The launch is over before the appearance begins, so they share their columns. */
    work->aims = take_vectors(arena);
    work->parent_velocities = take_vectors(arena);
    for (int axis = 0; axis < 3; axis++)
        work->colors[axis] = work->aims.axis[axis];
    work->colors[3] = work->parent_velocities.axis[0];
    work->sizes = work->parent_velocities.axis[1];
    work->rotations_deg = work->parent_velocities.axis[2];
}

void ps_lay_out_runs(ps_arena *arena, const ps_family *family, ps_runs *runs) {
    lay_out_workspace(arena, runs);
    if (family->youngest) {
        runs->parents.mixed_ids = take_column(arena);
        runs->parents.lifetimes_us = take_column(arena);
        runs->parents.ago_us = take_column(arena);
        runs->parents.inherited_scales = take_column(arena);
        runs->parents.centres = runs->work.aims; /* the child's launch has not begun by then */
    }
    for (int generation = 0; generation <= family->youngest; generation++) {
        const ps_plan *plan = &family->generations[generation].plan;
        ps_run *run = runs->of + generation;
        *run = (ps_run){.plan = plan, .work = &runs->work};
        run->parent = generation ? run - 1 : NULL;
        run->ids = take_column(arena);
        run->random_ids = family->births_a_repeat ? take_column(arena) : run->ids;
        run->mixed_ids = take_column(arena);
        run->parent_slots = generation ? take_column(arena) : NULL;
        run->ages_us = take_column(arena);
        run->lifetimes_us = take_column(arena);
        const bool is_ribbon = ps_is_ribbon(family, generation);
        run->deaths_us = generation < family->youngest || is_ribbon ? take_column(arena) : NULL;
        run->marks = is_ribbon ? take_column(arena) : NULL;
        run->partner_shares = is_ribbon ? take_column(arena) : NULL;
        run->inherited_scales = take_column(arena);
        run->positions = take_vectors(arena);
        run->velocities = take_vectors(arena);
        if (plan->needs_centres)
            run->centres = take_vectors(arena);
        if (generation && plan->effect->trigger == PS_AT_BOUNCE)
            runs->impacts_us[generation - 1] =
                PS_TAKE(arena, double, PS_MOST_IMPACTS *PS_LONGEST_RUN);
    }
    for (int generation = 0; generation <= family->youngest; generation++) {
        if (!family->generations[generation].plan.stages[PS_INDEX_OF_turbulence])
            continue;
        ps_swirl *swirl = runs->of[generation].swirl = PS_TAKE(arena, ps_swirl, 1);
        if (swirl)
            swirl->is_made = false;
    }
}

/* Not inlined, so that its runs are off the stack by the time that the real ones are on it. */
PS_NOINLINE size_t ps_most_runs_size(int generations) {
    static const ps_stage any = {.kind = PS_STAGE_TURBULENCE};
    static const ps_effect_def at_bounces = {.trigger = PS_AT_BOUNCE};
    ps_family family;
    family.youngest = generations - 1;
    family.births_a_repeat = 1;
    for (int generation = 0; generation < generations; generation++) {
        family.generations[generation].plan.effect = &at_bounces;
        family.generations[generation].plan.needs_centres = true;
        family.generations[generation].plan.stages[PS_INDEX_OF_turbulence] = &any;
        family.generations[generation].plan.stages[PS_INDEX_OF_ribbon] = &any;
    }
    ps_arena arena = {0};
    ps_runs runs;
    ps_lay_out_runs(&arena, &family, &runs);
    return arena.used;
}

void ps_keep_slots(ps_run *run, ps_progress progress, size_t first, const uint64_t *keep) {
    const size_t count = run->count - first;
    uint64_t kept = 0;
    for (size_t i = 0; i < count; i++)
        kept += keep[i];
    if (kept == count)
        return;

    const ps_workspace *work = run->work;
    void *columns[20] = {run->ids, run->mixed_ids, run->ages_us, run->lifetimes_us};
    size_t column_count = 4;
    if (progress != PS_FINISHED) {
        columns[column_count++] = run->parent_slots;
        columns[column_count++] = run->random_ids != run->ids ? run->random_ids : NULL;
    }
    if (progress == PS_BORN)
        columns[column_count++] = run->parent ? work->left_us : work->born_us;
    for (int axis = 0; progress != PS_BORN && axis < 3; axis++) {
        columns[column_count++] = run->positions.axis[axis];
        columns[column_count++] = run->velocities.axis[axis];
        columns[column_count++] =
            progress == PS_LAUNCHED ? run->centres.axis[axis] : work->colors[axis];
    }
    if (progress == PS_LAUNCHED)
        columns[column_count++] = run->inherited_scales;
    if (progress == PS_FINISHED) {
        columns[column_count++] = work->colors[3];
        columns[column_count++] = work->sizes;
        columns[column_count++] = run->marks;
        if (run->plan->stages[PS_INDEX_OF_rotation])
            columns[column_count++] = work->rotations_deg;
    }
    for (size_t i = 0; i < column_count; i++)
        if (columns[i])
            ps_compress(run->simd, (uint64_t *)columns[i] + first, keep, count);
    run->count = first + (size_t)kept;
}
