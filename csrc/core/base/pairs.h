/* Two floats that are neighbours in a row, as one word. A loop over doubles then has one width
   throughout, which lets it vectorise. */
#ifndef PS_PAIRS_H
#define PS_PAIRS_H

#include "platform.h"

PS_INLINE uint64_t ps_float_pair(double first, double second) {
    return ps_float_bits((float)first) | (uint64_t)ps_float_bits((float)second) << 32;
}

/* Nonzero if either is not finite. Adding one to an exponent of all ones carries into the sign. */
PS_INLINE uint64_t ps_pair_overflows(uint64_t pair) {
    return ((pair & UINT64_C(0x7F8000007F800000)) + UINT64_C(0x0080000000800000)) &
           UINT64_C(0x8000000080000000);
}

#endif
