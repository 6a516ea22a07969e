/* Where the columns of a task's runs lie, and the dropping of slots from them. */
#include "runs.h"

#include "../base/compress.h"

_Static_assert((int)PS_LONGEST_RUN <= (int)PS_MOST_COMPRESSED, "a run is compressed at once");
_Static_assert(PS_MOST_COHORTS * sizeof(ps_cohort) % PS_CACHE_LINE == 0, "columns stay aligned");

/* Columns of just 1 KiB would all fall in the same few sets of the cache, so each is longer. That
   also leaves room for a group of slots past the last. */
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
    work->oldest_us = work->born_us = take_column(arena); /* a child's comes at its launch */
    work->left_us = take_column(arena);
    work->seconds_left = take_column(arena);
    work->seconds_in_flight = take_column(arena);
    work->lives = take_column(arena);
    work->has_lives = &runs->has_lives;
    work->mixed_seeds = take_column(arena);
    work->seed_owner = &runs->seed_owner;
    runs->seed_owner = (ps_seed_owner){0};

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
        run->cohorts = PS_TAKE(arena, ps_cohort, PS_MOST_COHORTS);
        run->ids = take_column(arena);
        run->random_ids = family->births_a_repeat ? take_column(arena) : run->ids;
        run->mixed_ids = take_column(arena);
        run->parent_slots = generation ? take_column(arena) : NULL;
        runs->birth_times_us[generation] = generation ? take_column(arena) : NULL;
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

enum { MOST_COLUMNS = 20 };

/* Lists the columns that hold values so far, from their slot `first` on. Returns how many. */
static size_t list_columns(const ps_run *run, ps_progress progress, size_t first, void **listed) {
    const ps_workspace *work = run->work;
    void *columns[MOST_COLUMNS];
    size_t count = 0, listed_count = 0;
    columns[count++] = run->ids;
    columns[count++] = run->mixed_ids;
    columns[count++] = run->ages_us;
    columns[count++] = run->lifetimes_us;
    if (progress != PS_FINISHED) {
        columns[count++] = run->parent_slots;
        columns[count++] = run->random_ids != run->ids ? run->random_ids : NULL;
    }
    if (progress == PS_BORN)
        columns[count++] = run->parent ? work->left_us : work->born_us;
    for (int axis = 0; progress != PS_BORN && axis < 3; axis++) {
        columns[count++] = run->positions.axis[axis];
        columns[count++] = run->velocities.axis[axis];
        columns[count++] = progress == PS_LAUNCHED ? run->centres.axis[axis] : work->colors[axis];
    }
    if (progress == PS_LAUNCHED)
        columns[count++] = run->inherited_scales;
    if (progress == PS_FINISHED) {
        columns[count++] = work->colors[3];
        columns[count++] = work->sizes;
        columns[count++] = run->marks;
        columns[count++] = run->plan->stages[PS_INDEX_OF_rotation] ? work->rotations_deg : NULL;
    }
    for (size_t i = 0; i < count; i++)
        if (columns[i])
            listed[listed_count++] = (uint64_t *)columns[i] + first;
    return listed_count;
}

void ps_pad_run(const ps_run *run, ps_progress progress) {
    void *columns[MOST_COLUMNS];
    if (run->count % PS_SLOT_GROUP)
        for (size_t i = 0, count = list_columns(run, progress, 0, columns); i < count; i++)
            ps_pad_column(columns[i], run->count);
}

size_t ps_count_flags(const uint64_t *flags, size_t count) {
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += flags[i];
    return (size_t)total;
}

/* Moves the cohorts up over the slots that are dropped. */
static void keep_cohorts(ps_run *run, size_t first, const uint64_t *keep) {
    size_t cohort = run->cohort_count;
    while (cohort > 1 && run->cohorts[cohort - 1].begin > first)
        cohort--;
    for (size_t slot = first, kept = first; cohort < run->cohort_count; cohort++) {
        const size_t begin = run->cohorts[cohort].begin;
        kept += ps_count_flags(keep + (slot - first), begin - slot);
        run->cohorts[cohort].begin = kept;
        slot = begin;
    }
}

void ps_keep_slots(ps_run *run, ps_progress progress, size_t first, const uint64_t *keep) {
    const size_t count = run->count - first;
    if (ps_count_flags(keep, count) == count)
        return;
    void *columns[MOST_COLUMNS];
    const size_t column_count = list_columns(run, progress, first, columns);
    keep_cohorts(run, first, keep);
    run->count = first + ps_compress(run->simd, columns, column_count, keep, count);
    run->work->seed_owner->cohorts = NULL;
    if (progress != PS_BORN)
        ps_pad_run(run, progress);
}

void ps_start_cohort(ps_run *run, const ps_instance *instance, int64_t now_us) {
    if (!run->count)
        run->cohort_count = 0;
    else if (run->cohorts[run->cohort_count - 1].begin == run->count)
        run->cohort_count--;
    PS_ASSERT(run->cohort_count < PS_MOST_COHORTS);
    run->cohorts[run->cohort_count++] = (ps_cohort){instance, now_us, run->count};
}

void ps_clear_run(ps_run *run) {
    const ps_cohort last = run->cohorts[run->cohort_count - 1];
    run->count = 0;
    ps_start_cohort(run, last.instance, last.now_us);
}
