/* Random numbers as a function of a particle's id. Every release gives the same ones. */
#ifndef PS_RANDOM_H
#define PS_RANDOM_H

#include "platform.h"

/* The output function of SplitMix64. */
PS_INLINE uint64_t ps_mix(uint64_t x) {
    x += UINT64_C(0x9E3779B97F4A7C15);
    x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
    return x ^ x >> 31;
}

PS_INLINE uint64_t ps_stream(uint64_t seed, uint64_t channel) {
    return ps_mix(ps_mix(seed) + channel);
}

/* `mixed_id` is ps_mix(id), which all of a particle's draws share. */
PS_INLINE double ps_random_unit(uint64_t mixed_id, uint64_t stream) {
    return (double)(int64_t)(ps_mix(mixed_id ^ stream) >> 11) * 0x1p-53;
}

/* ps_random_unit for each of a column. Where vectors have no conversion of 64-bit integers, the 53
   bits are the exact sum of two parts, each of which is put into the fraction of a double. That
   takes many steps, and two short loops overlap their turns better than one long one. */
PS_INLINE void ps_random_units(int simd, const uint64_t *mixed_ids, size_t count, uint64_t stream,
                               double *units) {
    if (!ps_vectors_lack_int64_conversion(simd)) {
        PS_FOR_EACH(i, count)
            units[i] = ps_random_unit(mixed_ids[i], stream);
        return;
    }
    typedef uint64_t PS_MAY_ALIAS unit_bits;
    unit_bits *bits = (unit_bits *)units;
    PS_FOR_EACH(i, count)
        bits[i] = ps_mix(mixed_ids[i] ^ stream);
    PS_FOR_EACH(i, count) {
        const double high = ps_double_of_bits(bits[i] >> 32 | ps_double_bits(0x1p20)),
                     low = ps_double_of_bits((bits[i] & 0xFFFFF800) | ps_double_bits(0x1p-12));
        bits[i] = ps_double_bits(high - (0x1p20 + 0x1p-12) + low);
    }
}

#endif
