/* From the number of a birth to its time. Integers find the first whole microsecond by which it has
   happened, and the exact excess there gives the fraction. So a time depends on the number alone,
   and is as sharp after ten years as in the first second. */
#include <math.h>

#include "../base/column.h"
#include "../base/maths.h"
#include "../base/tasks.h"
#include "schedule.h"

enum {
    SHORT_RAMP_US = 1
        << 24, /* up to here, a double holds the square of a time to a small fraction */
    RAMP_STRETCH = 128
};

typedef struct {
    const ps_schedule *schedule;
    int64_t before, end_us;
    double *times_us, *ages_us;
    int simd;
} birth_job;

/* A birth happened `early` (0 to 1) before the microsecond `us`. */
typedef struct {
    uint64_t us;
    double early;
} moment;

PS_INLINE void write_birth(const birth_job *job, size_t row, int64_t origin_us, moment at) {
    int64_t us = (int64_t)((uint64_t)origin_us + at.us);
    job->times_us[row] = (double)us - at.early;
    job->ages_us[row] = (double)(int64_t)((uint64_t)job->end_us - (uint64_t)us) + at.early;
}

/* How long before a microsecond the emission was less by `excess`. */
PS_INLINE double how_early(double excess, double slope, double bend) {
    return PS_MIN(excess / (slope + sqrt(PS_MAX(slope * slope - bend * excess, 0.0))), 1.0);
}

/* The moment, from its key, at which a ramp has emitted `need`. */
static moment ramp_moment(const ps_piece *piece, ps_u128 need) {
    double rate = (double)piece->rate, length = (double)piece->ramp_us,
           wanted = u128_to_double(need);
    double bend = (double)(piece->end_rate - piece->rate) / length;
    double guess = wanted / (rate + sqrt(PS_MAX(rate * rate + bend * wanted, 0.0)));

    /* The guess is nearly always right, but near the end of a ramp to zero it can be far out. */
    uint64_t low = 0, high = (uint64_t)piece->ramp_us, stride = 1;
    uint64_t probe = guess < length ? (uint64_t)guess + 1 : high - 1;
    ps_emission reached = {u128_product((uint64_t)(piece->rate + piece->end_rate), high), 0};
    for (; high - low > 1; stride *= 2) {
        if (probe <= low || probe >= high)
            probe = low + (high - low) / 2;
        ps_emission emitted = ps_piece_emission(piece, probe);
        if (u128_less(emitted.units, need)) {
            low = probe;
            probe += stride;
        } else {
            high = probe;
            reached = emitted;
            probe -= stride;
        }
    }

    /* Solves back from `high`, where the excess and the slope are known without cancellation. */
    double excess =
        u128_to_double(u128_subtract(reached.units, need)) + (double)reached.remainder / length;
    if (excess == 0)
        return (moment){high, 0};
    double slope = (rate * (double)((uint64_t)piece->ramp_us - high) +
                    (double)piece->end_rate * (double)high) /
                   length;
    return (moment){high, how_early(excess, slope, bend)};
}

/* ramp_moment for a stretch of births, with no 128-bit arithmetic. The excess is small, so 64 bits
   that wrap still give it exactly. A guess that it does not bear out is left to ramp_moment. */
PS_INLINE bool short_ramp_births(const birth_job *job, const ps_piece *piece, ps_span rows,
                                 int64_t origin_us, ps_u128 need) {
    const int64_t ramp_us = piece->ramp_us, change = piece->end_rate - piece->rate;
    /* change = whole * ramp_us + part, with a part that is not negative. */
    const int64_t part = (change % ramp_us + ramp_us) % ramp_us;
    const uint64_t whole = (uint64_t)((change - part) / ramp_us), held = 2 * (uint64_t)piece->rate;
    const double rate = (double)piece->rate, end_rate = (double)piece->end_rate,
                 length = (double)ramp_us, bend = (double)change / length,
                 part_share = (double)part / length, first_wanted = u128_to_double(need);
    const int size = (int)(rows.end - rows.begin);
    double times[RAMP_STRETCH], earlies[RAMP_STRETCH];
    for (int i = 0; i < size; i++) {
        double wanted = first_wanted + i * (double)PS_PARTICLE;
        double guess = wanted / (rate + sqrt(PS_MAX(rate * rate + bend * wanted, 0.0)));
        times[i] = PS_MIN(guess, length - 0.5) + 0.5 + PS_ROUNDER - PS_ROUNDER;
    }
    uint64_t own_need = need.low;
    for (int i = 0; i < size; i++, own_need += PS_PARTICLE) {
        /* part * t * t / ramp_us: the nearest quotient, and then the one below it. */
        double t = times[i];
        uint64_t us = (uint64_t)(int64_t)t, square = us * us;
        int64_t quotient = (int64_t)(part_share * t * t + 0.5);
        int64_t remainder =
            (int64_t)((uint64_t)part * square - (uint64_t)quotient * (uint64_t)ramp_us);
        quotient -= remainder < 0;
        remainder += remainder < 0 ? ramp_us : 0;
        int64_t units = (int64_t)(held * us + whole * square + (uint64_t)quotient - own_need);
        double excess = (double)units + (double)remainder / length;
        double slope = (rate * (length - t) + end_rate * t) / length,
               early = how_early(excess, slope, bend);
        earlies[i] = ((excess > 0) & (excess < 0.999999 * (2 * slope - bend))) ? early : -1;
    }
    const birth_job own = *job;
    uint64_t misses = 0;
    for (size_t i = 0; i < (size_t)size; i++) {
        write_birth(&own, rows.begin + i, origin_us,
                    (moment){(uint64_t)(int64_t)times[i], earlies[i]});
        misses |= earlies[i] < 0;
    }
    for (size_t i = 0; misses && i < (size_t)size; i++)
        if (earlies[i] < 0)
            write_birth(job, rows.begin + i, origin_us,
                        ramp_moment(piece, u128_add(need, u128_product(i, PS_PARTICLE))));
    return true;
}
PS_TRIPLETS(bool, short_ramp_births,
            (const birth_job *job, const ps_piece *piece, ps_span rows, int64_t origin_us,
             ps_u128 need),
            (job, piece, rows, origin_us, need))

static void ramp_births(const birth_job *job, const ps_piece *piece, ps_span rows,
                        int64_t origin_us, ps_u128 need) {
    bool is_short = piece->ramp_us <= SHORT_RAMP_US;
    for (size_t row = rows.begin, size; row < rows.end; row += size) {
        size = is_short ? PS_MIN(rows.end - row, (size_t)RAMP_STRETCH) : 1;
        if (is_short)
            PS_PICK_WIDEST(job->simd, short_ramp_births)(job, piece, (ps_span){row, row + size, 0},
                                                         origin_us, need);
        else
            write_birth(job, row, origin_us, ramp_moment(piece, need));
        need = u128_add(need, u128_product(size, PS_PARTICLE));
    }
}

/* At a held rate the births are evenly spaced, so each is the last plus an exact fraction. */
static void held_births(const birth_job *job, ps_span rows, int64_t origin_us, int64_t rate,
                        ps_u128 need) {
    uint64_t slope = 2 * (uint64_t)rate, gap = PS_PARTICLE / slope, gap_rest = PS_PARTICLE % slope,
             rest;
    uint64_t us = u128_divide(need, slope, &rest) + (rest != 0), excess = rest ? slope - rest : 0;
    for (size_t row = rows.begin; row < rows.end; row++) {
        write_birth(job, row, origin_us,
                    (moment){us, (double)(int64_t)excess / (double)(int64_t)slope});
        bool borrow = excess < gap_rest;
        us += gap + borrow;
        excess += (borrow ? slope : 0) - gap_rest;
    }
}

static const ps_piece *piece_reaching(const ps_schedule *schedule, ps_u128 units) {
    size_t low = 0, high = schedule->piece_count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (u128_less(schedule->pieces[middle].reach, units))
            low = middle + 1;
        else
            high = middle;
    }
    return schedule->pieces + low;
}

/* Writes the first of `rows`, and those after it that come from the same burst or the same piece.
   Returns the row where it stopped. */
static size_t births_in_piece(const birth_job *job, ps_span rows) {
    const ps_schedule *schedule = job->schedule;
    ps_u128 target = u128_product((uint64_t)job->before + 1 + rows.begin, PS_PARTICLE);
    int64_t origin_us = 0;
    if (schedule->loop_us) {
        uint64_t loops = u128_quotient(u128_subtract(target, u128(1)), ps_loop_units(schedule));
        target = u128_subtract(target, u128_times(ps_loop_units(schedule), loops));
        origin_us = (int64_t)loops * schedule->loop_us;
    }
    const ps_piece *piece = piece_reaching(schedule, target);
    ps_u128 opening = ps_piece_units(piece, piece->start_us);
    bool in_burst = !u128_less(opening, target);
    ps_u128 room = u128_subtract(in_burst ? opening : piece->reach, target);
    if (u128_less(room, u128_product(rows.end - rows.begin, PS_PARTICLE)))
        rows.end = rows.begin + 1 + (size_t)u128_quotient(room, u128(PS_PARTICLE));

    ps_u128 need = u128_subtract(target, piece->base);
    if (in_burst)
        for (size_t row = rows.begin; row < rows.end; row++)
            write_birth(job, row, origin_us, (moment){(uint64_t)piece->start_us, 0});
    else if (piece->ramp_us)
        ramp_births(job, piece, rows, origin_us + piece->key_us, need);
    else
        held_births(job, rows, origin_us + piece->key_us, piece->rate, need);
    return rows.end;
}

/* A whole rate has formulas of its own, which other implementations share bit for bit. */
PS_INLINE bool whole_rate_births(const birth_job *shared_job, int count) {
    const birth_job job = *shared_job;
    const uint64_t whole_rate = (uint64_t)job.schedule->whole_rate;
    const double rate = (double)whole_rate;
    const int64_t first = job.before + 1;
    /* Both products wrap, but their difference is below 2^53 and so exact as a double. */
    const double lead =
        (double)((uint64_t)job.end_us * whole_rate - (uint64_t)first * PS_US_PER_SECOND);
    /* float64(id) as the sum of two exact parts, since AVX2 converts only 32-bit integers. */
    const double top = (double)(first >> 20 << 20);
    const int bottom = (int)(first & 0xFFFFF);
    PS_INDEPENDENT
    for (int i = 0; i < count; i++) {
        job.times_us[i] = (top + (bottom + i)) * 1e6 / rate;
        job.ages_us[i] = (lead - i * 1e6) / rate;
    }
    return true;
}
PS_TRIPLETS(bool, whole_rate_births, (const birth_job *job, int count), (job, count))

void ps_time_births(int simd, const ps_schedule *schedule, int64_t before, size_t count,
                    int64_t end_us, double *times_us, double *ages_us) {
    PS_ASSERT(before >= 0 && count <= PS_BLOCK);
    const birth_job job = {schedule, before, end_us, times_us, ages_us, simd};
    if (schedule->whole_rate)
        PS_PICK_WIDEST(simd, whole_rate_births)(&job, (int)count);
    else
        for (size_t row = 0; row < count;)
            row = births_in_piece(&job, (ps_span){row, count, 0});
}

/* ---- As rows ---- */

typedef struct {
    const ps_schedule *schedule;
    int64_t before, end_us;
    ps_birth *births;
    int simd;
} birth_rows_job;

/* The compiler weaves fields into vector stores only if they have one type. */
PS_INLINE void store_birth(ps_birth *birth, int64_t id, double time_us, double age_us) {
    const uint64_t fields[] = {(uint64_t)id, ps_double_bits(time_us), ps_double_bits(age_us)};
    memcpy((char *)birth + offsetof(ps_birth, id), fields, 8);
    memcpy((char *)birth + offsetof(ps_birth, time_us), fields + 1, 8);
    memcpy((char *)birth + offsetof(ps_birth, age_us), fields + 2, 8);
}

PS_INLINE unsigned write_birth_rows(void *argument, ps_span span) {
    const birth_rows_job job = *(birth_rows_job *)argument;
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK) {
        double times_us[PS_BLOCK], ages_us[PS_BLOCK];
        const size_t size = ps_block_size(row, span.end);
        const int64_t before = job.before + (int64_t)row;
        ps_time_births(job.simd, job.schedule, before, size, job.end_us, times_us, ages_us);
        for (size_t i = 0; i < size; i++)
            store_birth(job.births + row + i, before + 1 + (int64_t)i, times_us[i], ages_us[i]);
    }
    return 0;
}
PS_SPAN_TWINS(write_birth_rows)

void ps_schedule_births(const ps_context *context, const ps_schedule *schedule, int64_t before,
                        size_t count, int64_t end_us, ps_birth *births) {
    PS_ASSERT(before >= 0 && (births || !count));
    birth_rows_job job = {schedule, before, end_us, births, context->simd};
    ps_for_rows(context, count, PS_PICK(context->simd, write_birth_rows), &job);
}
