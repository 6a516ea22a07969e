/* A plane behind which a particle dies. It moves nothing, so it has no kernel in its phase. */
#include "path.h"

enum {
    HALVINGS = 60,    /* of an interval of time, down to its last bit */
    LAST_HALVINGS = 5 /* of an interval that has at most 32 doubles */
};

static void read_kill_plane(ps_reader *reader, ps_stage *stage) {
    stage->kill_plane = ps_read_plane(reader);
}

static const char *kill_plane_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)effect;
    if (!ps_is_plane(stage->kill_plane))
        return "kill_plane must be finite, with a normal that is not zero";
    return NULL;
}

/* The age, up to `limit`, at which a path that falls and then rises is at its lowest. */
static double lowest_age(ps_flight flight, double drag, double limit) {
    double low = 0, high = limit;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        if (ps_speed_after(flight, ps_weights_at(true, drag, middle)) > 0)
            high = middle;
        else
            low = middle;
    }
    return low;
}

/* For each flight up to an age, writes when it is at its lowest after its start, in seconds, and
   its height then. */
PS_INLINE void find_lowest(bool has_drag, const ps_run *run, ps_vectors flights,
                           const double *ages_us, double *seconds, double *heights, double *turns) {
    const double drag = ps_forces_of(run).drag;
    PS_FOR_EACH(i, run->count) {
        ps_flight flight = ps_slot_flight(flights, i);
        seconds[i] = ages_us[i] / 1e6;
        ps_pull_weights weights = ps_weights_at(has_drag, drag, seconds[i]);
        heights[i] = ps_height_after(flight, seconds[i], weights);
        turns[i] = PS_MIN(-flight.speed, ps_speed_after(flight, weights));
    }
    for (size_t i = 0; i < run->count; i++) {
        if (PS_RARELY(turns[i] > 0)) {
            ps_flight flight = ps_slot_flight(flights, i);
            seconds[i] = lowest_age(flight, drag, seconds[i]);
            heights[i] = ps_height_after(flight, seconds[i], ps_weights_at(true, drag, seconds[i]));
        }
    }
}

PS_INLINE void keep_those_in_front(const ps_stage *stage, const ps_run *run,
                                   const ps_workspace *work) {
    const ps_vectors flights = ps_spare_vectors(work, 0);
    double *seconds = work->spare[3], *heights = work->spare[4], *turns = work->spare[5];
    ps_find_flights(stage->kill_plane, run, flights);
    if (ps_forces_of(run).drag != 0)
        find_lowest(true, run, flights, run->ages_us, seconds, heights, turns);
    else
        find_lowest(false, run, flights, run->ages_us, seconds, heights, turns);
    PS_FOR_EACH(i, run->count)
        work->spare_words[0][i] = !((ps_slot_flight(flights, i).height < 0) | (heights[i] < 0));
}
PS_KERNEL(keep_those_in_front)

PS_INLINE bool is_behind_at(bool has_drag, double drag, ps_flight flight, double seconds) {
    return ps_height_after(flight, seconds, ps_weights_at(has_drag, drag, seconds)) < 0;
}

/* With no drag, the height of a flight that never rises never rises even by its rounding. So the
   halving ends at the last time that is in front, whatever interval it starts from. This narrows
   each interval to a few steps of a double around the parabola's root. Returns false, and changes
   nothing, unless that holds for every flight that has an impact. */
PS_INLINE bool narrow_to_roots(const ps_run *run, ps_vectors flights, const double *lowest,
                               double *lows, double *highs, double *roots) {
    const double before = 1 - 0x1p-50, after = 1 + 0x1p-50;
    PS_FOR_EACH(i, run->count)
        roots[i] = ps_seconds_to_fall(ps_slot_flight(flights, i));
    uint64_t is_sound = 1;
    PS_FOR_EACH(i, run->count) {
        const ps_flight flight = ps_slot_flight(flights, i);
        const double low = roots[i] * before, high = roots[i] * after;
        const bool starts_behind = is_behind_at(false, 0, flight, low),
                   ends_behind = is_behind_at(false, 0, flight, high);
        /* All the halvings reach the last bit only of a root that is not too early. */
        const bool is_found = (flight.speed <= 0) & (flight.pull <= 0) & (high <= highs[i]) &
                              (low > highs[i] * 0x1p-6) & !starts_behind & ends_behind;
        is_sound &= (uint64_t)(is_found | !(lowest[i] < 0) | (flight.height < 0));
    }
    PS_FOR_EACH(i, is_sound ? run->count : 0) {
        lows[i] = roots[i] * before;
        highs[i] = roots[i] * after;
    }
    return is_sound;
}

PS_INLINE void halve_to_impacts(bool has_drag, const ps_run *run, const ps_workspace *work,
                                ps_vectors flights) {
    const double drag = ps_forces_of(run).drag;
    double *highs = work->spare[3], *lowest = work->spare[4], *lows = work->spare[5];
    find_lowest(has_drag, run, flights, run->lifetimes_us, highs, lowest, lows);
    uint64_t has_impacts = 0;
    PS_FOR_EACH(i, run->count) {
        has_impacts |= lowest[i] < 0;
        lows[i] = 0;
    }
    int halvings = has_impacts ? HALVINGS : 0;
    if (halvings && !has_drag && narrow_to_roots(run, flights, lowest, lows, highs, work->spare[6]))
        halvings = LAST_HALVINGS;
    for (int halving = 0; halving < halvings; halving++) {
        PS_FOR_EACH(i, run->count) {
            double low = lows[i], high = highs[i], middle = (low + high) / 2;
            bool is_behind = is_behind_at(has_drag, drag, ps_slot_flight(flights, i), middle);
            /* Written as bounds, since a compiler makes a slow masked store of a plain choice. */
            lows[i] = PS_MAX(low, is_behind ? 0 : middle);
            highs[i] = PS_MIN(high, is_behind ? middle : DBL_MAX);
        }
    }
    PS_FOR_EACH(i, run->count) {
        double impact_us = lows[i] * 1e6, lifetime_us = run->deaths_us[i];
        double death_us = lowest[i] < 0 ? impact_us : lifetime_us;
        run->deaths_us[i] = ps_slot_flight(flights, i).height < 0 ? 0 : death_us;
    }
}

PS_INLINE void find_impacts(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    const ps_vectors flights = ps_spare_vectors(work, 0);
    ps_find_flights(stage->kill_plane, run, flights);
    if (ps_forces_of(run).drag != 0)
        halve_to_impacts(true, run, work, flights);
    else
        halve_to_impacts(false, run, work, flights);
}
PS_KERNEL(find_impacts)

const ps_stage_class *ps_kill_plane_class(void) {
    static const ps_stage_class stage_class = {
        .name = "kill_plane",
        .defaults = {.kind = PS_STAGE_KILL_PLANE, .kill_plane.normal = {0, 1, 0}},
        .read = read_kill_plane,
        .fault = kill_plane_fault,
        .find_survivors = PS_KERNELS_OF(keep_those_in_front),
        .find_deaths = PS_KERNELS_OF(find_impacts),
    };
    return &stage_class;
}
