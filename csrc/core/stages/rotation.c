/* How each particle's quad is turned. One that has landed turns no further. */
#include "value.h"

/* From here on float32 is too coarse to show a smooth turn, so whole turns are taken off. */
#define COARSE_DEG 0x1p17

static void read_rotation(ps_reader *reader, ps_stage *stage) {
    stage->rotation.start_deg = ps_read_value(reader);
    stage->rotation.spin_deg = ps_read_value(reader);
}

static const char *rotation_fault(const ps_stage *stage, const ps_effect_def *effect) {
    const ps_rotation rotation = stage->rotation;
    if (!ps_is_range(rotation.start_deg) || !ps_is_range(rotation.spin_deg))
        return "rotation_deg and spin_deg must be finite numbers or ranges, with the least first";
    double turn = ps_largest_in(rotation.spin_deg) * ((double)effect->most_lifetime_us / 1e6);
    if (!ps_double_is_finite(ps_largest_in(rotation.start_deg) + turn))
        return "spin_deg over the lifetime, with rotation_deg, does not fit float64";
    return NULL;
}

PS_INLINE void find_seconds_turning(const ps_run *run, double *seconds) {
    PS_FOR_EACH(i, run->count)
        seconds[i] = run->ages_us[i] / 1e6;
    if (run->plan->stages[PS_INDEX_OF_bounce])
        PS_FOR_EACH(i, run->count)
            seconds[i] = PS_MIN(seconds[i], run->work->seconds_in_flight[i]);
}

PS_INLINE void set_rotations(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    double *degrees = work->rotations_deg, *spins_deg = work->spare[0];
    ps_value_by_slot(stage->rotation.start_deg, PS_FOR_ROTATION, run, work, degrees);
    ps_value_by_slot(stage->rotation.spin_deg, PS_FOR_SPIN, run, work, spins_deg);
    double *seconds = work->spare[1];
    find_seconds_turning(run, seconds);
    uint64_t has_coarse = 0;
    PS_FOR_EACH(i, run->count) {
        degrees[i] += spins_deg[i] * seconds[i];
        has_coarse |= fabs(degrees[i]) >= COARSE_DEG;
    }
    for (size_t i = 0; has_coarse && i < run->count; i++)
        if (fabs(degrees[i]) >= COARSE_DEG)
            degrees[i] = fmod(degrees[i], 360); /* which is exact in any libm */
}
PS_KERNEL(set_rotations)

const ps_stage_class *ps_rotation_class(void) {
    static const ps_stage_class stage_class = {
        .name = "rotation",
        .defaults = {.kind = PS_STAGE_ROTATION},
        .read = read_rotation,
        .fault = rotation_fault,
        .kernels = PS_KERNELS_OF(set_rotations),
    };
    return &stage_class;
}

/* ---- Tumbling, and the orientation of a quad ---- */

static void read_tumble(ps_reader *reader, ps_stage *stage) {
    stage->tumble = ps_read_value(reader);
}

static const char *tumble_fault(const ps_stage *stage, const ps_effect_def *effect) {
    if (!ps_is_range(stage->tumble))
        return "tumble_deg must be a finite number or range, with the least first";
    if (ps_largest_in(stage->tumble) * ((double)effect->most_lifetime_us / 1e6) > 0x1p50)
        return "tumble_deg over the lifetime is too many turns for float64";
    return NULL;
}

const ps_stage_class *ps_tumble_class(void) {
    static const ps_stage_class stage_class = {
        .name = "tumble",
        .defaults = {.kind = PS_STAGE_TUMBLE},
        .read = read_tumble,
        .fault = tumble_fault,
    };
    return &stage_class;
}

PS_INLINE ps_quaternion slot_quaternion(double *const columns[4], size_t slot) {
    return (ps_quaternion){
        {columns[0][slot], columns[1][slot], columns[2][slot], columns[3][slot]}};
}

PS_INLINE void set_quaternion(double *const columns[4], size_t slot, ps_quaternion turn) {
    PS_UNROLL
    for (int part = 0; part < 4; part++)
        columns[part][slot] = turn.parts[part];
}

PS_INLINE bool find_tumbles(const ps_run *shared_run, double *const *shared_columns) {
    const ps_run run = ps_with_padding(shared_run);
    double *const columns[] = {shared_columns[0], shared_columns[1], shared_columns[2],
                               shared_columns[3]};
    double *const *spare = run.work->spare + PS_SPARE_COLUMNS - 4;
    double *first = spare[0], *second = spare[1], *downs = spare[2], *arounds = spare[3];

    /* Two points on circles, whose squared radii sum to 1, are an evenly spread orientation. */
    ps_draw_shares(&run, PS_FOR_TUMBLE + 1, first);
    ps_draw_angles(&run, PS_FOR_TUMBLE + 2, columns[0], columns[1]);
    ps_draw_angles(&run, PS_FOR_TUMBLE + 3, columns[2], columns[3]);
    PS_FOR_EACH(i, run.count) {
        const double near = sqrt(1 - first[i]), far = sqrt(first[i]);
        set_quaternion(columns, i,
                       (ps_quaternion){{columns[0][i] * near, columns[1][i] * near,
                                        columns[2][i] * far, columns[3][i] * far}});
    }

    ps_draw_shares(&run, PS_FOR_TUMBLE + 4, downs);
    ps_draw_shares(&run, PS_FOR_TUMBLE + 5, arounds);
    ps_value_by_slot(run.plan->stages[PS_INDEX_OF_tumble]->tumble, PS_FOR_TUMBLE, &run, run.work,
                     first);
    find_seconds_turning(&run, second);
    PS_FOR_EACH(i, run.count) {
        const ps_angle half = ps_angle_of_turns(first[i] * second[i] / 720);
        const ps_vector axis = ps_scaled(
            ps_on_cap((ps_vector){0, 0, 1}, 2, downs[i], ps_angle_of_turns(arounds[i])), half.sine);
        const ps_quaternion spun = {{axis.x, axis.y, axis.z, half.cosine}},
                            start = slot_quaternion(columns, i);
        set_quaternion(columns, i, ps_combined(spun.parts, start.parts));
    }
    return true;
}
PS_TRIPLETS(bool, find_tumbles, (const ps_run *run, double *const *columns), (run, columns))

PS_INLINE bool turn_tumbles(ps_slots slots, ps_quaternion outer, double *const *shared_columns) {
    double *const columns[] = {shared_columns[0] + slots.begin, shared_columns[1] + slots.begin,
                               shared_columns[2] + slots.begin, shared_columns[3] + slots.begin};
    PS_FOR_EACH(i, slots.end - slots.begin) {
        const ps_quaternion own = slot_quaternion(columns, i);
        set_quaternion(columns, i, ps_combined(outer.parts, own.parts));
    }
    return true;
}
PS_TRIPLETS(bool, turn_tumbles, (ps_slots slots, ps_quaternion outer, double *const *columns),
            (slots, outer, columns))

void ps_find_orientations(const ps_run *run, double *const orientation[4]) {
    const ps_quaternion carried = run->plan->stages[PS_INDEX_OF_carrier]
                                      ? ps_carrier_rotation(run)
                                      : (ps_quaternion){{0, 0, 0, 1}};
    const bool tumbles = run->plan->stages[PS_INDEX_OF_tumble];
    if (tumbles)
        PS_PICK_WIDEST(run->simd, find_tumbles)(run, orientation);
    const ps_run padded = ps_with_padding(run);
    for (size_t cohort = 0; cohort < run->cohort_count; cohort++) {
        const ps_instance *instance = run->cohorts[cohort].instance;
        const ps_quaternion turn =
            instance ? ps_combined(instance->rotation, carried.parts) : carried;
        const ps_slots slots = ps_cohort_slots(&padded, cohort);
        if (tumbles)
            PS_PICK_WIDEST(run->simd, turn_tumbles)(slots, turn, orientation);
        else
            for (int part = 0; part < 4; part++)
                ps_fill_slots(orientation[part], slots, turn.parts[part]);
    }
}
