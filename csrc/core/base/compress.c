/* No compiler vectorises this by itself. */
#include "compress.h"

#if PS_HAS_AVX512
#include <immintrin.h>

PS_AVX512 static size_t compress_avx512(char *cells, const uint64_t *keep, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i += 8) {
        __mmask8 present = (__mmask8)_bzhi_u32(0xFF, (unsigned)PS_MIN(count - i, (size_t)8));
        __m512i flags = _mm512_maskz_loadu_epi64(present, keep + i);
        __m512i own = _mm512_maskz_loadu_epi64(present, cells + 8 * i);
        __mmask8 wanted = _mm512_test_epi64_mask(flags, flags);
        /* Into a register: straight to memory is very slow on Zen 4. */
        _mm512_mask_storeu_epi64(cells + 8 * kept, present,
                                 _mm512_mask_compress_epi64(own, wanted, own));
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

/* Of a count that is a multiple of 4. */
PS_AVX2 static size_t compress_avx2(char *cells, const uint64_t *keep, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i += 4) {
        __m256i flags = _mm256_slli_epi64(_mm256_loadu_si256((const void *)(keep + i)), 63);
        unsigned wanted = (unsigned)_mm256_movemask_pd(_mm256_castsi256_pd(flags));
        __m256i packed =
            _mm256_permutevar8x32_epi32(_mm256_loadu_si256((void *)(cells + 8 * i)),
                                        _mm256_loadu_si256((const void *)KEPT_HALVES[wanted]));
        _mm256_storeu_si256((void *)(cells + 8 * kept), packed);
        kept += (size_t)__builtin_popcount(wanted);
    }
    return kept;
}
#endif

size_t ps_compress(int simd, void *cells, const uint64_t *keep, size_t count) {
    size_t done = 0, kept = 0;
#if PS_HAS_AVX512
    if (simd >= PS_SIMD_AVX512)
        return compress_avx512(cells, keep, count);
    if (simd >= PS_SIMD_AVX2) {
        done = count & ~(size_t)3;
        kept = compress_avx2(cells, keep, done);
    }
#endif
    (void)simd;
    PS_UNROLL
    for (size_t i = done; i < count; i++) {
        memmove((char *)cells + 8 * kept, (char *)cells + 8 * i, 8);
        kept += (size_t)keep[i];
    }
    return kept;
}
