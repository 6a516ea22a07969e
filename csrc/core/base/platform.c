#include "platform.h"

bool ps_cpu_has_simd(void) {
#if PS_HAS_AVX2
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}
