/* AVX2 vectors of eight 32-bit lanes, for the kernels that no compiler vectorises well. */
#ifndef PS_LANES_H
#define PS_LANES_H

#include "platform.h"

#if PS_CAN_CALL_AVX2
#include <immintrin.h>

PS_AVX2 PS_INLINE __m256i ps_load_lanes(const void *from) { return _mm256_loadu_si256(from); }
PS_AVX2 PS_INLINE void ps_store_lanes(void *to, __m256i lanes) { _mm256_storeu_si256(to, lanes); }

/* Transposes two squares of four by four: the low halves of rows[4], and their high halves. */
PS_AVX2 PS_INLINE void ps_transpose_halves(__m256i *rows) {
    const __m256i early[] = {_mm256_unpacklo_epi32(rows[0], rows[1]),
                             _mm256_unpacklo_epi32(rows[2], rows[3])},
                  late[] = {_mm256_unpackhi_epi32(rows[0], rows[1]),
                            _mm256_unpackhi_epi32(rows[2], rows[3])};
    rows[0] = _mm256_unpacklo_epi64(early[0], early[1]);
    rows[1] = _mm256_unpackhi_epi64(early[0], early[1]);
    rows[2] = _mm256_unpacklo_epi64(late[0], late[1]);
    rows[3] = _mm256_unpackhi_epi64(late[0], late[1]);
}
#endif

#endif
