/* No compiler vectorises this by itself. */
#include "compress.h"

#if PS_HAS_AVX512
#include <immintrin.h>

PS_AVX512 static size_t compress_avx512(void *const *columns, size_t column_count,
                                        const uint64_t *keep, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i += 8) {
        const __mmask8 present = (__mmask8)_bzhi_u32(0xFF, (unsigned)PS_MIN(count - i, (size_t)8));
        const __m512i flags = _mm512_maskz_loadu_epi64(present, keep + i);
        const __mmask8 wanted = _mm512_test_epi64_mask(flags, flags);
        for (size_t column = 0; column < column_count; column++) {
            char *cells = columns[column];
            const __m512i own = _mm512_loadu_si512(cells + 8 * i);
            /* Into a register: straight to memory is very slow on Zen 4. */
            _mm512_storeu_si512(cells + 8 * kept, _mm512_mask_compress_epi64(own, wanted, own));
        }
        kept += (size_t)__builtin_popcount(wanted);
    }
    return kept;
}

/* For each four flags, the halves of the cells that are kept, in order. */
#define HALVES(a, b, c, d) {2 * a, 2 * a + 1, 2 * b, 2 * b + 1, 2 * c, 2 * c + 1, 2 * d, 2 * d + 1}
static const uint32_t KEPT_HALVES[16][8] = {
    HALVES(0, 0, 0, 0), HALVES(0, 0, 0, 0), HALVES(1, 0, 0, 0), HALVES(0, 1, 0, 0),
    HALVES(2, 0, 0, 0), HALVES(0, 2, 0, 0), HALVES(1, 2, 0, 0), HALVES(0, 1, 2, 0),
    HALVES(3, 0, 0, 0), HALVES(0, 3, 0, 0), HALVES(1, 3, 0, 0), HALVES(0, 1, 3, 0),
    HALVES(2, 3, 0, 0), HALVES(0, 2, 3, 0), HALVES(1, 2, 3, 0), HALVES(0, 1, 2, 3)};

PS_AVX2 static size_t compress_avx2(void *const *columns, size_t column_count, const uint64_t *keep,
                                    size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i += 4) {
        const __m256i flags = _mm256_slli_epi64(_mm256_loadu_si256((const void *)(keep + i)), 63);
        const unsigned wanted = _bzhi_u32((unsigned)_mm256_movemask_pd(_mm256_castsi256_pd(flags)),
                                          (unsigned)PS_MIN(count - i, (size_t)4));
        const __m256i halves = _mm256_loadu_si256((const void *)KEPT_HALVES[wanted]);
        for (size_t column = 0; column < column_count; column++) {
            char *cells = columns[column];
            const __m256i own = _mm256_loadu_si256((void *)(cells + 8 * i));
            _mm256_storeu_si256((void *)(cells + 8 * kept),
                                _mm256_permutevar8x32_epi32(own, halves));
        }
        kept += (size_t)__builtin_popcount(wanted);
    }
    return kept;
}
#endif

size_t ps_compress(int simd, void *const *columns, size_t column_count, const uint64_t *keep,
                   size_t count) {
    PS_ASSERT(count <= PS_MOST_COMPRESSED);
#if PS_HAS_AVX512
    if (simd >= PS_SIMD_AVX2)
        return (simd >= PS_SIMD_AVX512 ? compress_avx512 : compress_avx2)(columns, column_count,
                                                                          keep, count);
#endif
    (void)simd;
    uint8_t sources[PS_MOST_COMPRESSED];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        sources[kept] = (uint8_t)i;
        kept += (size_t)keep[i];
    }
    for (size_t column = 0; column < column_count; column++) {
        char *cells = columns[column];
        PS_UNROLL
        for (size_t i = 0; i < kept; i++)
            memmove(cells + 8 * i, cells + 8 * (size_t)sources[i], 8);
    }
    return kept;
}
