/* From the number of a birth to its time. Integers find the first whole microsecond by which it has
   happened, and the exact excess there gives the fraction. So a time depends on the number alone,
   and is as sharp after ten years as in the first second. */
#include <math.h>

#include "../base/column.h"
#include "../base/tasks.h"
#include "schedule.h"

typedef struct {
    const ps_schedule *schedule;
    int64_t before, end_us;
    ps_birth *births;
} birth_job;

/* A birth happened `early` (0 to 1) before the microsecond `us`. */
typedef struct {
    uint64_t us;
    double early;
} moment;

PS_INLINE void write_birth(const birth_job *job, size_t row, int64_t origin_us, moment at) {
    int64_t us = origin_us + (int64_t)at.us;
    job->births[row] = (ps_birth){job->before + 1 + (int64_t)row, (double)us - at.early,
                                  (double)(job->end_us - us) + at.early};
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
    double early = excess / (slope + sqrt(PS_MAX(slope * slope - bend * excess, 0.0)));
    return (moment){high, PS_MIN(early, 1.0)};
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
        for (size_t row = rows.begin; row < rows.end;
             row++, need = u128_add(need, u128(PS_PARTICLE)))
            write_birth(job, row, origin_us + piece->key_us, ramp_moment(piece, need));
    else
        held_births(job, rows, origin_us + piece->key_us, piece->rate, need);
    return rows.end;
}

static unsigned scheduled_births(void *job, ps_span span) {
    while (span.begin < span.end)
        span.begin = births_in_piece(job, span);
    return 0;
}

/* The compiler weaves fields into vector stores only if they have one type. */
PS_INLINE void store_bits(char *field, uint64_t bits) { memcpy(field, &bits, sizeof bits); }

/* A whole rate has formulas of its own, which other implementations share bit for bit. */
PS_INLINE unsigned whole_rate_births(void *argument, ps_span span) {
    const birth_job job = *(birth_job *)argument;
    uint64_t whole_rate = (uint64_t)job.schedule->whole_rate;
    double rate = (double)whole_rate;
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK) {
        int size = (int)ps_block_size(row, span.end);
        int64_t first = job.before + 1 + (int64_t)row;
        /* Both products wrap, but their difference is below 2^53 and so exact as a double. */
        double lead =
            (double)((uint64_t)job.end_us * whole_rate - (uint64_t)first * PS_US_PER_SECOND);
        /* float64(id) as the sum of two exact parts, since AVX2 converts only 32-bit integers. */
        double top = (double)(first >> 20 << 20);
        int bottom = (int)(first & 0xFFFFF);
        char *birth = (char *)(job.births + row);
        for (int i = 0; i < size; i++, birth += sizeof(ps_birth)) {
            double time = (top + (bottom + i)) * 1e6 / rate, age = (lead - i * 1e6) / rate;
            store_bits(birth + offsetof(ps_birth, id), (uint64_t)(first + i));
            store_bits(birth + offsetof(ps_birth, time_us), ps_double_bits(time));
            store_bits(birth + offsetof(ps_birth, age_us), ps_double_bits(age));
        }
    }
    return 0;
}
PS_SPAN_TWINS(whole_rate_births)

void ps_schedule_births(const ps_context *context, const ps_schedule *schedule, int64_t before,
                        size_t count, int64_t end_us, ps_birth *births) {
    PS_ASSERT(before >= 0 && (births || !count));
    birth_job job = {schedule, before, end_us, births};
    ps_for_rows(context, count,
                schedule->whole_rate ? PS_PICK(context->simd, whole_rate_births) : scheduled_births,
                &job);
}
