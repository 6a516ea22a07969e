/* Putting rows in order of identity, which also finds any that repeat. */
#ifndef PS_IDENTITY_H
#define PS_IDENTITY_H

#include "../base/platform.h"

typedef struct {
    const uint32_t *rows; /* by rising identity; NULL if the rows came in that order */
    bool narrow;          /* every number fits uint32_t */
} ps_identity_order;

PS_PRIVATE size_t ps_order_identities_scratch(size_t count);

/* Finds the order of the identities, or refuses with PS_BAD_VALUE or PS_DUPLICATE_IDENTITY. The
   result may point to rows[count]. */
PS_PRIVATE ps_status ps_order_identities(const ps_context *context, const ps_identities *identities,
                                         size_t count, uint32_t *rows, ps_identity_order *result,
                                         void *scratch);

/* Loads a block of identities: those of rows[begin] and the rows listed after it. If `rows` is
   NULL, the block starts at row `begin`. */
PS_PRIVATE void ps_load_identities(const ps_identities *identities, const uint32_t *rows,
                                   size_t begin, size_t size, uint64_t *emitters,
                                   uint64_t *numbers);

/* Whether each of a block of valid identities is above the one before. */
PS_INLINE bool ps_identities_rise(const uint64_t *emitters, const uint64_t *numbers, size_t size) {
    /* Subtracts the pairs as two-word numbers; the top bit is the borrow. */
    uint64_t borrows = UINT64_MAX;
    for (size_t i = 1; i < size; i++)
        borrows &= emitters[i - 1] - emitters[i] - ((int64_t)numbers[i - 1] < (int64_t)numbers[i]);
    return borrows >> 63;
}

#endif
