/* Cumulative emission, in units so small that every whole segment and loop is an integer. */
#ifndef PS_SCHEDULE_H
#define PS_SCHEDULE_H

#include "../base/u128.h"

#define PS_US_PER_SECOND 1000000

/* The units in one particle. A constant rate adds 2 * rate units each microsecond. On average, a
   ramp adds the sum of its two rates. */
#define PS_PARTICLE ((uint64_t)(2 * PS_RATE_SCALE * PS_US_PER_SECOND))

/* The whole microsecond at or before a time that is at least 0. */
PS_INLINE int64_t ps_whole_us(double time_us) {
    return time_us < 0x1p63 ? (int64_t)time_us : INT64_MAX;
}

/* An exact emission, which equals units + remainder / ramp_us. */
typedef struct {
    ps_u128 units;
    uint64_t remainder;
} ps_emission;

/* What the piece's rate emits in the first `t` microseconds after its key. */
PS_PRIVATE ps_emission ps_piece_emission(const ps_piece *piece, uint64_t t);

/* All emission up to a time within the piece, rounded down. */
PS_INLINE ps_u128 ps_piece_units(const ps_piece *piece, int64_t time_us) {
    return u128_add(piece->base,
                    ps_piece_emission(piece, (uint64_t)(time_us - piece->key_us)).units);
}

/* All emission up to a time from 0 on, rounded down. Saturates well past the last id. */
PS_PRIVATE ps_u128 ps_schedule_units(const ps_schedule *schedule, int64_t time_us);

/* The time after which nothing is born, or INT64_MAX if there is none. */
PS_PRIVATE int64_t ps_schedule_end_us(const ps_schedule *schedule);

/* A time before which nothing is born, within 2 microseconds of the first birth; or INT64_MAX. */
PS_PRIVATE int64_t ps_schedule_start_us(const ps_schedule *schedule);

/* The first time from `from_us` on at which the rate is held at 0, or `limit_us` if that is sooner.
 */
PS_PRIVATE double ps_schedule_pause_us(const ps_schedule *schedule, double from_us,
                                       double limit_us);

/* Returns the number of births in each `period_us`, if the births come at the same times in every
   period. Otherwise returns 0. */
PS_PRIVATE int64_t ps_schedule_births_in_period(const ps_schedule *schedule, int64_t period_us);

/* Counts as ps_schedule_count does, but leaves out the births at exactly `time_us`, which must be
   positive. */
PS_PRIVATE int64_t ps_schedule_count_before(const ps_schedule *schedule, int64_t time_us);

/* As ps_schedule_births, into two columns, for at most a block of births. */
PS_PRIVATE void ps_time_births(int simd, const ps_schedule *schedule, int64_t before, size_t count,
                               int64_t end_us, double *times_us, double *ages_us);

/* The time that ps_time_births gives one birth. */
PS_INLINE double ps_birth_time_us(const ps_schedule *schedule, int64_t number) {
    if (schedule->whole_rate)
        return (double)number * 1e6 / (double)schedule->whole_rate;
    double time_us, age_us;
    ps_time_births(PS_SIMD_NONE, schedule, number - 1, 1, INT64_MAX, &time_us, &age_us);
    return time_us;
}

/* Returns the emission in one loop of a schedule that loops. */
PS_INLINE ps_u128 ps_loop_units(const ps_schedule *schedule) {
    return schedule->pieces[schedule->piece_count - 1].reach;
}

#endif
