/* Unsigned 128-bit arithmetic, wrapping. Define PS_PORTABLE_U128 to use the form that compilers
   without __int128 get. */
#ifndef PS_U128_H
#define PS_U128_H

#include "platform.h"

PS_INLINE ps_u128 u128(uint64_t value) { return (ps_u128){0, value}; }

PS_INLINE bool u128_less(ps_u128 a, ps_u128 b) {
    return a.high < b.high || (a.high == b.high && a.low < b.low);
}

PS_INLINE ps_u128 u128_add(ps_u128 a, ps_u128 b) {
    return (ps_u128){a.high + b.high + (a.low + b.low < a.low), a.low + b.low};
}

PS_INLINE ps_u128 u128_subtract(ps_u128 a, ps_u128 b) {
    return (ps_u128){a.high - b.high - (a.low < b.low), a.low - b.low};
}

PS_INLINE double u128_to_double(ps_u128 a) { return (double)a.high * 0x1p64 + (double)a.low; }

#if defined(__SIZEOF_INT128__) && !defined(PS_PORTABLE_U128)

__extension__ typedef unsigned __int128 native_u128;

PS_INLINE ps_u128 u128_product(uint64_t a, uint64_t b) {
    native_u128 product = (native_u128)a * b;
    return (ps_u128){(uint64_t)(product >> 64), (uint64_t)product};
}

/* The quotient must fit 64 bits. */
PS_INLINE uint64_t u128_quotient(ps_u128 a, ps_u128 b) {
    if (!a.high && !b.high)
        return a.low / b.low;
    return (uint64_t)(((native_u128)a.high << 64 | a.low) / ((native_u128)b.high << 64 | b.low));
}

#else

PS_INLINE ps_u128 u128_product(uint64_t a, uint64_t b) {
    uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
    uint64_t first = a1 * b0 + (a0 * b0 >> 32), second = a0 * b1 + (uint32_t)first;
    return (ps_u128){a1 * b1 + (first >> 32) + (second >> 32), a * b};
}

/* The quotient must fit 64 bits, and the divisor must fit 127 bits. */
PS_INLINE uint64_t u128_quotient(ps_u128 a, ps_u128 b) {
    if (!a.high && !b.high)
        return a.low / b.low;
    ps_u128 rest = u128(a.high);
    uint64_t quotient = 0;
    for (int bit = 63; bit >= 0; bit--) {
        rest = (ps_u128){rest.high << 1 | rest.low >> 63, rest.low << 1 | (a.low >> bit & 1)};
        if (!u128_less(rest, b)) {
            rest = u128_subtract(rest, b);
            quotient |= UINT64_C(1) << bit;
        }
    }
    return quotient;
}

#endif

PS_INLINE ps_u128 u128_times(ps_u128 a, uint64_t b) {
    ps_u128 product = u128_product(a.low, b);
    product.high += a.high * b;
    return product;
}

/* As u128_quotient, for a 64-bit divisor and with the remainder. */
PS_INLINE uint64_t u128_divide(ps_u128 a, uint64_t b, uint64_t *remainder) {
    uint64_t quotient = u128_quotient(a, u128(b));
    *remainder = a.low - quotient * b;
    return quotient;
}

#endif
