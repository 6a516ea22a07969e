/* Checking an order, as the sort's short cuts use it. */
#ifndef PS_IS_SORTED_H
#define PS_IS_SORTED_H

#include "key_bits.h"

/* Returns whether no key is less than the key before. If `strictly` is set, each key must be
   greater than the key before. */
PS_PRIVATE bool ps_keys_rise(const ps_context *context, ps_column keys, size_t count,
                             bool descending, bool strictly);

/* Does as ps_keys_rise for the `size` keys from `row` on. `size` is at most PS_BLOCK + 1. */
PS_INLINE bool ps_block_rises(ps_column column, bool descending, bool strictly, size_t row,
                              size_t size) {
    unsigned falls = 0, ties = 0;
    if (ps_is_wide(column.type)) {
        uint64_t keys[PS_BLOCK + 1];
        ps_load_key_bits64(column, descending, row, size, keys);
        for (size_t i = 1; i < size; i++) {
            falls |= keys[i] < keys[i - 1];
            ties |= keys[i] == keys[i - 1];
        }
    } else {
        uint32_t keys[PS_BLOCK + 1];
        ps_load_key_bits32(column, descending, row, size, keys);
        for (size_t i = 1; i < size; i++) {
            falls |= keys[i] < keys[i - 1];
            ties |= keys[i] == keys[i - 1];
        }
    }
    return !falls && !(ties && strictly);
}

#endif
