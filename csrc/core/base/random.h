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

/* ps_random_unit for each of a column. AVX2 cannot convert a 64-bit integer, so there the 53 bits
   are the exact sum of two parts, of which the first is the fraction of a number from 1 to 2. */
PS_INLINE void ps_random_units(int simd, const uint64_t *mixed_ids, size_t count, uint64_t stream,
                               double *units) {
    if (simd != PS_SIMD_AVX2) {
        PS_FOR_EACH(i, count)
            units[i] = ps_random_unit(mixed_ids[i], stream);
        return;
    }
    PS_FOR_EACH(i, count) {
        const uint64_t bits = ps_mix(mixed_ids[i] ^ stream), last_bit = bits >> 11 & 1;
        units[i] = (ps_double_of_bits(bits >> 12 | ps_double_bits(1)) - 1) +
                   ps_double_of_bits((0 - last_bit) & ps_double_bits(0x1p-53));
    }
}

#endif
