/* What a caller can ask about this build and this CPU. */
#include "platform.h"

int ps_version(void) { return PS_VERSION; }

int ps_cpu_simd(void) {
#if PS_HAS_AVX2
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        return PS_SIMD_AVX2;
#endif
    return PS_SIMD_NONE;
}

bool ps_cpu_has_simd(void) { return ps_cpu_simd() != PS_SIMD_NONE; }
