/* From columns of fields to rows. Compilers weave them a word at a time, or with needless steps. */
#include "fields.h"

#include "lanes.h"

#if PS_CAN_CALL_AVX2
/* Four fields of eight rows. */
PS_AVX2 PS_INLINE void weave_four(const ps_field *const columns[4], size_t first, char *rows,
                                  size_t stride) {
    __m256i woven[4];
    PS_UNROLL_FULLY
    for (int i = 0; i < 4; i++)
        woven[i] = ps_load_lanes(columns[i] + first);
    ps_transpose_halves(woven);
    PS_UNROLL_FULLY
    for (size_t i = 0; i < 4; i++) {
        _mm_storeu_si128((void *)(rows + i * stride), _mm256_castsi256_si128(woven[i]));
        _mm_storeu_si128((void *)(rows + (i + 4) * stride), _mm256_extracti128_si256(woven[i], 1));
    }
}

/* Of a count that is a multiple of 8. */
PS_AVX2 static void weave_avx2(const ps_field *const *columns, size_t count, char *rows,
                               size_t stride) {
    for (size_t row = 0; row < count; row += 8) {
        PS_UNROLL_FULLY
        for (size_t field = 0; field < PS_FIELDS; field += 4)
            weave_four(columns + field, row, rows + row * stride + field * sizeof(ps_field),
                       stride);
    }
}
#endif

void ps_weave_fields(int simd, const ps_field *const columns[PS_FIELDS], size_t count, void *rows,
                     size_t stride) {
    size_t row = 0;
#if PS_CAN_CALL_AVX2
    if (simd >= PS_SIMD_AVX2) {
        row = count & ~(size_t)7;
        weave_avx2(columns, row, rows, stride);
    }
#endif
    (void)simd;
    const ps_field *own[PS_FIELDS];
    memcpy(own, columns, sizeof own);
    for (; row < count; row++) {
        PS_UNROLL_FULLY
        for (size_t field = 0; field < PS_FIELDS; field++)
            memcpy((char *)rows + row * stride + field * sizeof(ps_field), own[field] + row,
                   sizeof(ps_field));
    }
}
