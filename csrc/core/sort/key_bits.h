/* Keys of any type as unsigned integers in the same order. In both directions -0 ties with +0 and
   NaNs go last. Descending inverts the key, since reversing an order would reverse its ties. */
#ifndef PS_KEY_BITS_H
#define PS_KEY_BITS_H

#include "../base/column.h"

PS_INLINE bool ps_is_wide(ps_type type) { return ps_type_size(type) == 8; }

PS_INLINE bool ps_is_signed(ps_type type) {
    return type == PS_I8 || type == PS_I16 || type == PS_I32 || type == PS_I64;
}

PS_INLINE uint32_t ps_key_bits_f32(uint32_t bits, uint32_t invert) {
    uint32_t size = bits & 0x7FFFFFFFu, negative = 0u - (bits >> 31);
    uint32_t key = 0x80000000u + ((size ^ negative) - negative);
    return (key ^ invert) | (0u - ((int32_t)size > 0x7F800000));
}

PS_INLINE uint64_t ps_key_bits_f64(uint64_t bits, uint64_t invert) {
    uint64_t size = bits & INT64_MAX, negative = 0u - (bits >> 63);
    uint64_t key = (UINT64_C(1) << 63) + ((size ^ negative) - negative);
    return (key ^ invert) | (0u - (uint64_t)((int64_t)size > INT64_C(0x7FF0000000000000)));
}

PS_INLINE uint32_t ps_cell_bits32(const char *cells, size_t index) {
    uint32_t bits;
    memcpy(&bits, cells + index * sizeof bits, sizeof bits);
    return bits;
}

PS_INLINE uint64_t ps_cell_bits64(const char *cells, size_t index) {
    uint64_t bits;
    memcpy(&bits, cells + index * sizeof bits, sizeof bits);
    return bits;
}

/* Loads keys of a type that has at most 32 bits. */
PS_INLINE void ps_load_key_bits32(ps_column column, bool descending, size_t row, size_t count,
                                  uint32_t *out) {
    const char *cells = ps_cell(column, row);
    uint32_t invert = descending ? UINT32_MAX : 0;
    uint32_t flip = invert ^ (ps_is_signed(column.type) ? 0x80000000u : 0);
    if (ps_type_size(column.type) != 4 || column.stride != 4) {
        ps_load_u32(column, row, count, out);
        cells = (const char *)out;
    }
    if (column.type == PS_F32) {
        PS_FOR_EACH(i, count)
            out[i] = ps_key_bits_f32(ps_cell_bits32(cells, i), invert);
    } else {
        PS_FOR_EACH(i, count)
            out[i] = ps_cell_bits32(cells, i) ^ flip;
    }
}

/* Turns neighbouring cells of a 64-bit type into keys. `out` may be the cells themselves. */
PS_INLINE void ps_to_key_bits64(const void *cells, ps_type type, bool descending, size_t count,
                                uint64_t *out) {
    uint64_t invert = descending ? UINT64_MAX : 0;
    uint64_t flip = invert ^ (type == PS_I64 ? UINT64_C(1) << 63 : 0);
    if (type == PS_F64) {
        PS_FOR_EACH(i, count)
            out[i] = ps_key_bits_f64(ps_cell_bits64(cells, i), invert);
    } else {
        PS_FOR_EACH(i, count)
            out[i] = ps_cell_bits64(cells, i) ^ flip;
    }
}

PS_INLINE void ps_load_key_bits64(ps_column column, bool descending, size_t row, size_t count,
                                  uint64_t *out) {
    const void *cells = ps_cell(column, row);
    if (column.stride != 8) {
        ps_load_u64(column, row, count, out);
        cells = out;
    }
    ps_to_key_bits64(cells, column.type, descending, count, out);
}

/* Returns one key of a 64-bit type. */
PS_INLINE uint64_t ps_key_bits64_at(ps_column column, bool descending, size_t row) {
    uint64_t key;
    ps_to_key_bits64(ps_cell(column, row), column.type, descending, 1, &key);
    return key;
}

/* Loads at most a block of keys, of any type. */
PS_INLINE void ps_load_key_bits(ps_column column, bool descending, size_t row, size_t count,
                                uint64_t *restrict out) {
    if (ps_is_wide(column.type)) {
        ps_load_key_bits64(column, descending, row, count, out);
        return;
    }
    uint32_t narrow[PS_BLOCK];
    ps_load_key_bits32(column, descending, row, count, narrow);
    for (size_t i = 0; i < count; i++)
        out[i] = narrow[i];
}

/* One key of any type. */
PS_INLINE uint64_t ps_key_bits_at(ps_column column, bool descending, size_t row) {
    if (ps_is_wide(column.type))
        return ps_key_bits64_at(column, descending, row);
    uint32_t key;
    ps_load_key_bits32(column, descending, row, 1, &key);
    return key;
}

#endif
