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

/* Returns a number in [0, 1). `mixed_id` is ps_mix(id), which is computed once for all of a
   particle's random numbers. */
PS_INLINE double ps_random_unit(uint64_t mixed_id, uint64_t stream) {
    return (double)(int64_t)(ps_mix(mixed_id ^ stream) >> 11) * 0x1p-53;
}

/* Writes ps_random_unit for each id of a column. Some vector units cannot convert 64-bit integers.
   For those, the 53 bits are split into two parts, each part is put into the fraction of a double,
   and the doubles are added exactly. That takes many steps, and the CPU overlaps the iterations of
   two short loops better than those of one long loop. */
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
