/* The random numbers of a run's slots. */
#include "stage.h"

/* Below this many slots in the average cohort, each slot works out its own stream. */
enum { SHORT_COHORT = 8 };

/* The column of each slot's mixed seed. It is filled only when the slots have changed. */
static const uint64_t *mixed_seeds_of(const ps_run *run) {
    ps_seed_owner *owner = run->work->seed_owner;
    uint64_t *seeds = run->work->mixed_seeds;
    if (owner->plan == run->plan && owner->cohorts == run->cohorts)
        return seeds;
    *owner = (ps_seed_owner){run->plan, run->cohorts};
    for (size_t cohort = 0; cohort < run->cohort_count; cohort++) {
        const ps_slots slots = ps_cohort_slots(run, cohort);
        const uint64_t seed = ps_mix(ps_cohort_seed(run, cohort));
        for (size_t first = slots.begin; first < slots.end; first += PS_SLOT_GROUP)
            ps_fill_group(seeds + first, &seed);
    }
    ps_pad_column(seeds, run->count);
    return seeds;
}

ps_drawers ps_drawers_of(const ps_run *run) {
    return (ps_drawers){run->mixed_ids, run->cohort_count > 1 ? mixed_seeds_of(run) : NULL,
                        ps_mix(ps_cohort_seed(run, 0)), run->count};
}

PS_INLINE uint64_t own_channel(const ps_run *run, uint64_t channel) {
    return PS_FIRST_CHANNEL + ((uint64_t)run->plan->effect->emitter_id << 16) + channel;
}

PS_INLINE bool draw_for_list(int simd, const ps_drawers *drawers, uint64_t channel,
                             double *shares) {
    ps_random_units(simd, *drawers, channel, shares);
    return true;
}
PS_TRIPLETS(bool, draw_for_list,
            (int simd, const ps_drawers *drawers, uint64_t channel, double *shares),
            (simd, drawers, channel, shares))

void ps_draw_shares_at(const ps_run *run, ps_drawers drawers, uint64_t channel, double *shares) {
    PS_PICK_WIDEST(run->simd, draw_for_list)(run->simd, &drawers, own_channel(run, channel),
                                             shares);
}

void ps_draw_shares_from(const ps_run *run, size_t first, uint64_t channel, double *shares) {
    /* Only AVX-512 multiplies so quickly that a second mixing beats a loop for each cohort. */
    if (run->simd >= PS_SIMD_AVX512 || run->count < SHORT_COHORT * run->cohort_count) {
        ps_drawers drawers = ps_drawers_of(run);
        drawers.mixed_ids += first;
        drawers.mixed_seeds = drawers.mixed_seeds ? drawers.mixed_seeds + first : NULL;
        drawers.count -= first;
        ps_draw_shares_at(run, drawers, channel, shares);
        return;
    }
    for (size_t cohort = 0; cohort < run->cohort_count; cohort++) {
        const ps_slots slots = ps_cohort_slots(run, cohort);
        const size_t begin = PS_MAX(slots.begin, first);
        if (begin < slots.end)
            ps_draw_shares_at(run,
                              (ps_drawers){run->mixed_ids + begin, NULL,
                                           ps_mix(ps_cohort_seed(run, cohort)),
                                           ps_padded(slots.end - begin)},
                              channel, shares + (begin - first));
    }
}

PS_INLINE bool find_angles(size_t count, double *sines, double *cosines) {
    ps_angles_of_turns(sines, count, sines, cosines);
    return true;
}
PS_TRIPLETS(bool, find_angles, (size_t count, double *sines, double *cosines),
            (count, sines, cosines))

void ps_draw_angles(const ps_run *run, uint64_t channel, double *sines, double *cosines) {
    ps_draw_shares(run, channel, sines);
    PS_PICK_WIDEST(run->simd, find_angles)(run->count, sines, cosines);
}
