/* Everything that depends on the compiler or the CPU. */
#ifndef PS_PLATFORM_H
#define PS_PLATFORM_H

#include <float.h>

/* Every result is defined to the bit, so each operation must round by itself, as it is written. */
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || \
    defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__) || defined(_M_FP_FAST)
#error "partsort's results need exact floating point: compile it without fast-math"
#endif
#if FLT_EVAL_METHOD == 1 || FLT_EVAL_METHOD == 2
#error "partsort's results need floats with no excess precision: use SSE2, not x87"
#endif
_Static_assert(sizeof 0.1 == sizeof(double),
               "partsort's results need constants that are doubles: compile it without "
               "-fsingle-precision-constant");
#if defined(__clang__)
/* Clang defines no macro for most parts of fast-math, so those are turned off here. For a CPU on
   which it ignores this pragma, see refuse_fast_math in platform.c. */
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma float_control(precise, on)
#pragma clang diagnostic pop
#pragma clang fp contract(off)
#pragma clang fp reassociate(off)
#elif defined(__GNUC__) && defined(__FP_FAST_FMA)
#pragma GCC optimize("fp-contract=off")
#elif defined(_MSC_VER)
#pragma fp_contract(off)
#endif

#include <string.h>

#include "../partsort.h"

#ifndef PS_ASSERT
#include <assert.h>
#define PS_ASSERT(condition) assert(condition)
#endif

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "partsort needs a little-endian CPU"
#endif

#if defined(__GNUC__)
#define PS_NO_UNROLL _Pragma("GCC unroll 1") /* or a short loop is unrolled, not vectorised */
#define PS_UNROLL _Pragma("GCC unroll 4")
#define PS_UNROLL_FULLY _Pragma("GCC unroll 64")
#define PS_INLINE static inline __attribute__((always_inline))
#define PS_NOINLINE __attribute__((noinline))
#define PS_MAY_ALIAS __attribute__((may_alias))
#define PS_PREFETCH(address) __builtin_prefetch(address)
#define PS_PREFETCH_FAR(address) __builtin_prefetch(address, 0, 2) /* into the second cache */
#else
#define PS_NO_UNROLL
#define PS_UNROLL
#define PS_UNROLL_FULLY
#define PS_INLINE static inline
#define PS_NOINLINE __declspec(noinline)
#define PS_MAY_ALIAS
#define PS_PREFETCH(address) ((void)(address))
#define PS_PREFETCH_FAR(address) ((void)(address))
#endif

/* PS_FOR_EACH is a loop in which no iteration reads what another writes, so the compiler may
   vectorise it. */
#if defined(__GNUC__) && !defined(__clang__)
#define PS_INDEPENDENT _Pragma("GCC ivdep")
#elif defined(_MSC_VER) && !defined(__clang__)
#define PS_INDEPENDENT __pragma(loop(ivdep))
#else
#define PS_INDEPENDENT
#endif
#define PS_FOR_EACH(i, count) PS_INDEPENDENT for (size_t i = 0, i##_end = (count); i < i##_end; i++)

/* Asks for a branch where a conditional move would lengthen a chain of dependent steps. */
#if __GNUC__ >= 9 || __clang_major__ >= 13
#define PS_RARELY(condition) __builtin_expect_with_probability(condition, 1, 0.001)
#elif defined(__GNUC__)
#define PS_RARELY(condition) __builtin_expect(condition, 0)
#else
#define PS_RARELY(condition) (condition)
#endif

/* PS_TWINS compiles the PS_INLINE function `name` for AVX2 and portably, so that the two are one
   source and cannot drift apart, and PS_PICK chooses between them. PS_TRIPLETS and PS_PICK_WIDEST
   add AVX-512, where it pays.

   A compiler with no target attributes compiles partsort.c twice instead: with PS_AVX2_HALF and
   its own flag for AVX2, which gives only those kernels, and with PS_AVX2_LINKED for the rest. */
#if defined(__GNUC__) && defined(__x86_64__) && !defined(PS_NO_FMA) && !defined(PS_AVX2_HALF) && \
    !defined(PS_AVX2_LINKED)
#define PS_HAS_AVX2 1 /* AVX2 intrinsics may be used in a PS_AVX2 function */
#define PS_HAS_AVX512 1
#define PS_AVX2 __attribute__((target("avx2,bmi2")))
#define PS_AVX512 __attribute__((target("avx2,bmi2,avx512f,avx512dq,avx512bw,avx512vl")))
#elif defined(PS_AVX2_HALF)
#define PS_HAS_AVX2 1
#define PS_HAS_AVX512 0
#define PS_AVX2
#else
#define PS_HAS_AVX2 0
#define PS_HAS_AVX512 0
#define PS_AVX2
#endif

/* Whether either half of this build has kernels for AVX2. */
#if PS_HAS_AVX2 || defined(PS_AVX2_LINKED)
#define PS_MAY_USE_AVX2 1
#else
#define PS_MAY_USE_AVX2 0
#endif

/* Each variant of a function returns its own call. */
#if defined(PS_AVX2_HALF)
#define PS_AVX2_VARIANT(type, name, parameters, call, arguments) \
    type ps_avx2_##name parameters { return call; }
#elif defined(PS_AVX2_LINKED)
#define PS_AVX2_VARIANT(type, name, parameters, call, arguments) type ps_avx2_##name parameters;
#elif PS_HAS_AVX2
#define PS_AVX2_VARIANT(type, name, parameters, call, arguments) \
    PS_NOINLINE PS_AVX2 static type ps_avx2_##name parameters { return call; }
#else /* a second copy would be the same code */
#define PS_AVX2_VARIANT(type, name, parameters, call, arguments) \
    static type ps_avx2_##name parameters { return ps_portable_##name arguments; }
#endif

#if PS_HAS_AVX512
#define PS_AVX512_VARIANT(type, name, parameters, call) \
    PS_NOINLINE PS_AVX512 static type ps_avx512_##name parameters { return call; }
#define PS_WIDEST(name) ps_avx512_##name
#else
#define PS_AVX512_VARIANT(type, name, parameters, call)
#define PS_WIDEST(name) ps_avx2_##name
#endif

#define PS_VARIANTS(type, name, parameters, portable_call, avx2_call, avx512_call, arguments) \
    PS_NOINLINE static type ps_portable_##name parameters { return portable_call; } \
    PS_AVX2_VARIANT(type, name, parameters, avx2_call, arguments) \
    PS_AVX512_VARIANT(type, name, parameters, avx512_call)

#define PS_TWINS(type, name, parameters, arguments) \
    PS_NOINLINE static type ps_portable_##name parameters { return name arguments; } \
    PS_AVX2_VARIANT(type, name, parameters, name arguments, arguments)
#define PS_PICK(simd, name) ((simd) >= PS_SIMD_AVX2 ? ps_avx2_##name : ps_portable_##name)

#define PS_TRIPLETS(type, name, parameters, arguments) \
    PS_VARIANTS(type, name, parameters, name arguments, name arguments, name arguments, arguments)
#define PS_PICK_WIDEST(simd, name) \
    ((simd) >= PS_SIMD_AVX512 ? PS_WIDEST(name) : PS_PICK(simd, name))

PS_INLINE bool ps_vectors_lack_int64_conversion(int simd) {
#if defined(__wasm_simd128__)
    (void)simd;
    return true;
#else
    return simd == PS_SIMD_AVX2;
#endif
}

/* PS_PRIVATE marks what the core's files share and callers do not see. The files also compile one
   by one, for tools, and such names then need linkage. */
#ifdef PS_ONE_FILE
#define PS_PRIVATE static
#else
#define PS_PRIVATE
#endif

enum { PS_CACHE_LINE = 64 };

/* Computes an address for a prefetch. A prefetch may look past the end of an array, but C forbids
   pointer arithmetic there. */
PS_INLINE const void *ps_address_after(const void *start, size_t bytes) {
    return (const void *)((uintptr_t)start + bytes);
}

/* Prefetches one of `shares` equal shares of some memory. Fetching all the memory at once would
   stall the CPU. If each of several loops fetches a share first, the memory arrives while the loops
   work. */
PS_INLINE void ps_fetch_share(const void *start, size_t size, size_t share, size_t shares) {
    const size_t share_size = size / shares;
    for (size_t byte = 0; byte < share_size; byte += PS_CACHE_LINE)
        PS_PREFETCH(ps_address_after(start, share * share_size + byte));
}

/* memcpy for a size that is short but not constant. Where GCC knows a bound on a size, it copies
   with an instruction that takes longer to start than the library takes to finish. */
PS_INLINE void ps_copy(void *to, const void *from, size_t size) {
#if defined(__GNUC__) && defined(__x86_64__)
    __asm__("" : "+r"(size));
#endif
    memcpy(to, from, size);
}

#define PS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PS_MAX(a, b) ((a) > (b) ? (a) : (b))

/* The number of bits needed to write `value`. */
PS_INLINE int ps_bit_width(uint64_t value) {
#if defined(__GNUC__)
    return value ? 64 - __builtin_clzll(value) : 0;
#else
    int width = 0;
    for (; value; value >>= 1)
        width++;
    return width;
#endif
}

PS_INLINE uint64_t ps_reverse_bytes(uint64_t value) {
#if defined(__GNUC__)
    return __builtin_bswap64(value);
#else
    const uint64_t bytes = UINT64_C(0x00FF00FF00FF00FF), pairs = UINT64_C(0x0000FFFF0000FFFF);
    value = (value & bytes) << 8 | (value >> 8 & bytes);
    value = (value & pairs) << 16 | (value >> 16 & pairs);
    return value << 32 | value >> 32;
#endif
}

PS_INLINE uint32_t ps_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

PS_INLINE float ps_float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

PS_INLINE uint64_t ps_double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

PS_INLINE double ps_double_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

PS_INLINE bool ps_double_is_finite(double value) { return value >= -DBL_MAX && value <= DBL_MAX; }

PS_INLINE bool ps_float_is_finite(float value) {
    return (ps_float_bits(value) & 0x7F800000u) != 0x7F800000u;
}

#endif
