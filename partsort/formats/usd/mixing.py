"""64-bit integers that USD can compress in bounded memory.

To write a binary file, USD counts the differences between neighbours in a hash table. It hashes
only their low bits, and doubles the table whenever thousands collide. So shuffled ids that differ
by multiples of 2**32, as those of instances do, take all the memory that there is.
"""

from __future__ import annotations

import numpy as np

from ...base.arrays import Array

_TABLE_BITS = 22  # a table of this many slots takes about 100 MB
_LONGEST_PROBE = 2000  # USD's own limit is twice as many, or more


def is_wide(values: Array) -> bool:
    """Whether `mixed` may change any of the values."""
    is_64_bits = values.dtype.kind in "iu" and values.itemsize == 8
    return is_64_bits and max(-int(values.min(initial=0)), int(values.max(initial=0))) >= 2**32


def would_collide(values: Array) -> bool:
    if not is_wide(values):
        return False
    differences: Array = np.unique(np.diff(values.ravel().astype(np.int64)))
    slot_count = 1 << max(_TABLE_BITS, len(differences).bit_length() + 1)
    # A key goes in the first free slot from its own on. The result is how far each key is pushed.
    leads = np.sort(differences % slot_count) - np.arange(len(differences))
    return bool((np.maximum.accumulate(leads) - leads).max(initial=0) > _LONGEST_PROBE)


def mixed(values: Array) -> Array:
    """Hashes each value's high half into its low half. Mixing twice gives the values back.

    A value from -2**32 to 2**32 - 1 stays as it is.
    """
    signed = values.astype(np.int64)
    high_halves = ((signed >> 32) ^ (signed >> 63)).astype(np.uint64)
    hashes = high_halves * np.uint64(0x9E3779B97F4A7C15)
    hashes = (hashes ^ (hashes >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(signed ^ (hashes >> np.uint64(32)).astype(np.int64)).astype(values.dtype)
