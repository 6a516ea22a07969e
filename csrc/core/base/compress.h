/* Closing up a column over the rows that are dropped. */
#ifndef PS_COMPRESS_H
#define PS_COMPRESS_H

#include "platform.h"

/* Moves the 8-byte cells whose `keep` flag is 1 to the front, and returns how many there are. Every
   other flag must be 0. Flags are as wide as the cells, so that the loops which set them
   vectorise. */
PS_PRIVATE size_t ps_compress(int simd, void *cells, const uint64_t *keep, size_t count);

#endif
