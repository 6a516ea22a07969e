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

/* Particles that draw random numbers. Each has ps_mix of its seed, or else they all have one. */
typedef struct {
    const uint64_t *mixed_ids, *mixed_seeds;
    uint64_t mixed_seed; /* if `mixed_seeds` is NULL */
    size_t count;
} ps_drawers;

/* Writes ps_random_unit for each particle. Some vector units cannot convert 64-bit integers. For
   those, the 53 bits are split into two parts, each part is put into the fraction of a double, and
   the doubles are added exactly. That takes many steps, and the CPU overlaps the iterations of
   short loops better than those of one long loop. */
PS_INLINE void ps_random_units(int simd, ps_drawers drawers, uint64_t channel, double *units) {
    typedef uint64_t PS_MAY_ALIAS unit_bits;
    unit_bits *bits = (unit_bits *)units;
    const uint64_t *keys = drawers.mixed_ids;
    uint64_t stream = 0;
    if (drawers.mixed_seeds) {
        PS_FOR_EACH(i, drawers.count)
            bits[i] = keys[i] ^ ps_mix(drawers.mixed_seeds[i] + channel);
    } else {
        stream = ps_mix(drawers.mixed_seed + channel);
    }
    const unit_bits *sources = drawers.mixed_seeds ? bits : keys;
    if (!ps_vectors_lack_int64_conversion(simd)) {
        PS_FOR_EACH(i, drawers.count)
            units[i] = ps_random_unit(sources[i], stream);
        return;
    }
    PS_FOR_EACH(i, drawers.count)
        bits[i] = ps_mix(sources[i] ^ stream);
    PS_FOR_EACH(i, drawers.count) {
        const double high = ps_double_of_bits(bits[i] >> 32 | ps_double_bits(0x1p20)),
                     low = ps_double_of_bits((bits[i] & 0xFFFFF800) | ps_double_bits(0x1p-12));
        bits[i] = ps_double_bits(high - (0x1p20 + 0x1p-12) + low);
    }
}

#endif
