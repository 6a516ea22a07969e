/* From a time to the count of births. Steps, ramps, bursts and loops are one cumulative count. */
#include "schedule.h"

ps_emission ps_piece_emission(const ps_piece *piece, uint64_t t) {
    ps_u128 held = u128_product(2 * (uint64_t)piece->rate, t);
    if (!piece->ramp_us)
        return (ps_emission){held, 0};

    /* change * t * t / length, dividing between the multiplications so that nothing overflows. */
    bool rising = piece->end_rate > piece->rate;
    uint64_t change =
        (uint64_t)(rising ? piece->end_rate - piece->rate : piece->rate - piece->end_rate);
    uint64_t length = (uint64_t)piece->ramp_us, remainder;
    ps_u128 bend = u128_product(u128_divide(u128_product(change, t), length, &remainder), t);
    bend = u128_add(bend, u128(u128_divide(u128_product(remainder, t), length, &remainder)));
    if (rising)
        return (ps_emission){u128_add(held, bend), remainder};
    return (ps_emission){u128_subtract(held, u128_add(bend, u128(remainder != 0))),
                         remainder ? length - remainder : 0};
}

static const ps_piece *piece_at(const ps_schedule *schedule, int64_t time_us) {
    size_t low = 0, high = schedule->piece_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (schedule->pieces[middle].start_us <= time_us)
            low = middle;
        else
            high = middle;
    }
    return schedule->pieces + low;
}

ps_u128 ps_schedule_units(const ps_schedule *schedule, int64_t time_us) {
    ps_u128 looped = u128(0);
    if (schedule->loop_us) {
        uint64_t loops = (uint64_t)(time_us / schedule->loop_us);
        /* Rates alone cannot overflow 128 bits, but bursts can. */
        if (u128_product(loops, (uint64_t)schedule->loop_bursts).high)
            return (ps_u128){UINT64_MAX, 0};
        looped = u128_times(ps_loop_units(schedule), loops);
        time_us %= schedule->loop_us;
    }
    return u128_add(looped, ps_piece_units(piece_at(schedule, time_us), time_us));
}

int64_t ps_schedule_count(const ps_schedule *schedule, int64_t time_us) {
    PS_ASSERT(schedule->pieces && schedule->piece_count);
    if (time_us < 0)
        return 0;
    ps_u128 units = ps_schedule_units(schedule, time_us);
    if (!u128_less(units, u128_product(UINT64_C(1) << 63, PS_PARTICLE)))
        return -1;
    return (int64_t)u128_quotient(units, u128(PS_PARTICLE));
}

int64_t ps_schedule_end_us(const ps_schedule *schedule) {
    const ps_piece *last = schedule->pieces + schedule->piece_count - 1;
    if (schedule->loop_us)
        return u128_less(u128(0), ps_loop_units(schedule)) ? INT64_MAX : 0;
    return last->rate || last->end_rate ? INT64_MAX : last->start_us;
}

int64_t ps_schedule_start_us(const ps_schedule *schedule) {
    if (ps_schedule_count(schedule, INT64_MAX) == 0)
        return INT64_MAX;
    ps_birth first;
    ps_schedule_births(&(ps_context){0}, schedule, 0, 1, INT64_MAX, &first);
    /* A little less, since a double rounds a time that is very late. */
    return (int64_t)PS_MAX(first.time_us * (1 - 0x1p-50) - 1, 0.0);
}

double ps_schedule_pause_us(const ps_schedule *schedule, double from_us, double limit_us) {
    const int64_t whole_us = ps_whole_us(from_us),
                  in_loop_us = schedule->loop_us ? whole_us % schedule->loop_us : whole_us;
    size_t index = (size_t)(piece_at(schedule, in_loop_us) - schedule->pieces);
    double loop_start_us = (double)(whole_us - in_loop_us);
    for (size_t left = schedule->piece_count; left; left--, index++) {
        if (index == schedule->piece_count && !schedule->loop_us)
            break;
        if (index == schedule->piece_count) {
            index = 0;
            loop_start_us += (double)schedule->loop_us;
        }
        const ps_piece *piece = schedule->pieces + index;
        const double start_us = PS_MAX(loop_start_us + (double)piece->start_us, from_us);
        if (start_us >= limit_us || (!piece->rate && !piece->end_rate))
            return PS_MIN(start_us, limit_us);
    }
    return limit_us;
}

int64_t ps_schedule_births_in_period(const ps_schedule *schedule, int64_t period_us) {
    ps_u128 at_start = ps_schedule_units(schedule, 0);
    bool is_constant = !u128_less(u128(0), at_start);
    for (size_t i = 0; i < schedule->piece_count; i++) {
        const ps_piece *piece = schedule->pieces + i;
        is_constant &= piece->rate == schedule->pieces->rate && piece->end_rate == piece->rate;
        is_constant &= !i || !u128_less(piece[-1].reach, ps_piece_units(piece, piece->start_us));
    }
    bool is_periodic = schedule->loop_us ? period_us % schedule->loop_us == 0 : is_constant;
    if (!is_periodic || ps_schedule_count(schedule, period_us) < 0)
        return 0;
    uint64_t remainder;
    ps_u128 units = u128_subtract(ps_schedule_units(schedule, period_us), at_start);
    uint64_t births = u128_divide(units, PS_PARTICLE, &remainder);
    return remainder ? 0 : (int64_t)births;
}

int64_t ps_schedule_count_before(const ps_schedule *schedule, int64_t time_us) {
    int64_t low = ps_schedule_count(schedule, time_us - 1),
            high = ps_schedule_count(schedule, time_us);
    if (high < 0)
        return -1;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        ps_birth birth;
        ps_schedule_births(&(ps_context){0}, schedule, middle, 1, time_us, &birth);
        if (birth.age_us > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* ---- Building ---- */

static bool times_rise(const ps_event *events, size_t count, int64_t last_us) {
    for (size_t i = 0; i < count; i++)
        if (events[i].time_us <= (i ? events[i - 1].time_us : -1) || events[i].time_us > last_us)
            return false;
    return true;
}

const char *ps_schedule_fault(const ps_event *keys, size_t key_count, const ps_event *bursts,
                              size_t burst_count, int64_t loop_us) {
    if ((key_count && !keys) || (burst_count && !bursts))
        return "keys or bursts is NULL, though its count is not 0";
    if (loop_us < 0)
        return "loop_us must be positive, or 0 for no loop";
    if (!times_rise(keys, key_count, loop_us ? loop_us : INT64_MAX))
        return "the times of the keys must rise from 0, and not pass loop_us";
    if (!times_rise(bursts, burst_count, loop_us ? loop_us - 1 : INT64_MAX))
        return "the times of the bursts must rise from 0, and be before loop_us";
    for (size_t i = 0; i < key_count; i++)
        if (keys[i].value < 0 || keys[i].value > PS_MAX_RATE)
            return "a rate must be from 0 to INT32_MAX births a second";
    int64_t room = INT64_MAX;
    for (size_t i = 0; i < burst_count; room -= bursts[i++].value)
        if (bursts[i].value < 0 || bursts[i].value > room)
            return "the counts of the bursts must be at least 0, and total at most INT64_MAX";
    return NULL;
}

/* Begins the segment of `key` where the piece's own ends. `next` is NULL unless it ramps there. */
static void take_key(ps_piece *piece, const ps_event *key, const ps_event *next) {
    piece->base = ps_piece_units(piece, key->time_us);
    piece->key_us = key->time_us;
    piece->rate = key->value;
    piece->end_rate = next ? next->value : key->value;
    piece->ramp_us = piece->end_rate != piece->rate ? next->time_us - key->time_us : 0;
}

static int64_t whole_rate(const ps_schedule *schedule) {
    int64_t rate = schedule->pieces[0].rate;
    for (size_t i = 0; i < schedule->piece_count; i++)
        if (schedule->pieces[i].rate != rate || schedule->pieces[i].end_rate != rate)
            return 0;
    return rate % PS_RATE_SCALE ? 0 : rate / PS_RATE_SCALE;
}

ps_status ps_schedule_init(ps_schedule *schedule, ps_piece *pieces, const ps_event *keys,
                           size_t key_count, bool linear, const ps_event *bursts,
                           size_t burst_count, int64_t loop_us) {
    if (ps_schedule_fault(keys, key_count, bursts, burst_count, loop_us))
        return PS_BAD_VALUE;
    int64_t end_us = loop_us ? loop_us : INT64_MAX;

    /* Walks both lists by time, and starts a piece at each event. */
    ps_piece piece = {0};
    size_t count = 0, key = 0, burst = 0;
    int64_t burst_total = 0;
    for (;;) {
        if (key < key_count && keys[key].time_us == piece.start_us) {
            take_key(&piece, keys + key, linear && key + 1 < key_count ? keys + key + 1 : NULL);
            key++;
        }
        if (burst < burst_count && bursts[burst].time_us == piece.start_us) {
            int64_t size = bursts[burst++].value;
            burst_total += size;
            piece.base = u128_add(piece.base, u128_product((uint64_t)size, PS_PARTICLE));
        }
        int64_t next_key_us = key < key_count ? keys[key].time_us : end_us;
        int64_t next_us =
            burst < burst_count ? PS_MIN(bursts[burst].time_us, next_key_us) : next_key_us;
        piece.reach = ps_piece_units(&piece, next_us);
        pieces[count++] = piece;
        if (next_us == end_us && burst == burst_count)
            break;
        piece.start_us = next_us;
    }
    *schedule = (ps_schedule){pieces, count, loop_us, burst_total, 0};
    if (!burst_total)
        schedule->whole_rate = whole_rate(schedule);
    return PS_OK;
}
