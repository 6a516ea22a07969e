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
#endif

size_t ps_compress(int simd, void *cells, const uint64_t *keep, size_t count) {
#if PS_HAS_AVX512
    if (simd >= PS_SIMD_AVX512)
        return compress_avx512(cells, keep, count);
#endif
    (void)simd;
    size_t kept = 0;
    PS_UNROLL
    for (size_t i = 0; i < count; i++) {
        memmove((char *)cells + 8 * kept, (char *)cells + 8 * i, 8);
        kept += (size_t)keep[i];
    }
    return kept;
}
