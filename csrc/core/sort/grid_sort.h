/* A quicker in-cache sort, for evenly spread keys on a CPU with AVX2. */
#ifndef PS_GRID_SORT_H
#define PS_GRID_SORT_H

#include "../base/platform.h"

/* Sorts as ps_cache_sort does, for at most 65,536 keys from `least` to `most`. Returns false if the
   keys are too few, too uneven, too close together or too far apart for the grid. In that case only
   `spare` has been overwritten. */
PS_PRIVATE bool ps_sort_in_grid(int simd, uint64_t *words, uint64_t *spare, size_t count,
                                uint32_t least, uint32_t most, uint32_t *rows, bool only_rows);

#endif
