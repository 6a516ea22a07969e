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

#endif
