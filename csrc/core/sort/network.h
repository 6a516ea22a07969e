/* A sorting network. It makes the same steps whatever the values are, so its time depends only on
   how many there are. */
#ifndef PS_NETWORK_H
#define PS_NETWORK_H

#include "../base/platform.h"

enum { PS_NETWORK_PADDING = 256 };

/* Puts values[count] in rising order, and overwrites the PS_NETWORK_PADDING values that follow
   them. It is quickest if they are aligned to a cache line. */
PS_PRIVATE void ps_sort_by_network(int simd, int32_t *values, size_t count);

#endif
