/* What a caller can ask about this build and this CPU. */
#include "platform.h"

#if defined(__clang__)
#if __has_attribute(error)
__attribute__((error("partsort's results need exact floating point: compile it without fast-math")))
#endif
void partsort_needs_exact_floating_point(void);

/* Only fast-math lets Clang take either pair for equal. The call then stays, and stops the build.
 */
static void refuse_fast_math(void) {
    const volatile double unknown = 1;
    const double x = unknown;
    const bool loses_signs = ps_double_bits(x + 0.0) == ps_double_bits(x),
               uses_reciprocals = ps_double_bits(x / 3) == ps_double_bits(x * (1.0 / 3));
    if (__builtin_constant_p(loses_signs) || __builtin_constant_p(uses_reciprocals))
        partsort_needs_exact_floating_point();
}
#else
static void refuse_fast_math(void) {}
#endif

int ps_version(void) {
    refuse_fast_math();
    return PS_VERSION;
}

const char *ps_status_text(ps_status status) {
    switch (status) {
    case PS_OK:
        return "nothing is wrong";
    case PS_BAD_VALUE:
        return "a value does not fit its range";
    case PS_NON_FINITE_DEPTH:
        return "a depth is not finite";
    case PS_DUPLICATE_IDENTITY:
        return "two particles have the same identity";
    case PS_OVERFLOW:
        return "a bucket or an id is too large for its type";
    case PS_BACKWARDS:
        return "a time is before the clock";
    case PS_NO_ROOM:
        return "the player has too little room for this frame";
    case PS_TOO_MANY:
        return "there are more particles than the caller allows";
    }
    return "the status is unknown";
}

#if PS_HAS_AVX512
/* AVX-512 brings fused multiply-adds, which a build without -ffp-contract=off would use. */
PS_NOINLINE PS_AVX512 static bool avx512_rounds_products(void) {
    volatile double above = 1 + 0x1p-30, below = 1 - 0x1p-30;
    return above * below - 1 == 0;
}

int ps_cpu_simd(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return PS_SIMD_NONE;
    bool is_wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                   __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return is_wide && avx512_rounds_products() ? PS_SIMD_AVX512 : PS_SIMD_AVX2;
}
#elif defined(PS_AVX2_LINKED)
#include <intrin.h>

int ps_cpu_simd(void) {
    enum { OSXSAVE_AND_AVX = 3 << 27, YMM_IS_SAVED = 6, AVX2_AND_BMI2 = 1 << 5 | 1 << 8 };
    int basic[4], extended[4];
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    bool has_avx = (basic[2] & OSXSAVE_AND_AVX) == OSXSAVE_AND_AVX &&
                   (_xgetbv(0) & YMM_IS_SAVED) == YMM_IS_SAVED;
    return has_avx && (extended[1] & AVX2_AND_BMI2) == AVX2_AND_BMI2 ? PS_SIMD_AVX2 : PS_SIMD_NONE;
}
#else
int ps_cpu_simd(void) { return PS_SIMD_NONE; }
#endif
