/* Closing up columns over the rows that are dropped. */
#ifndef PS_COMPRESS_H
#define PS_COMPRESS_H

#include "platform.h"

enum { PS_MOST_COMPRESSED = 128 };

/* In each column, moves the 8-byte cells whose `keep` flag is 1 to the front, and returns how many
   there are. Every other flag must be 0. Flags are as wide as the cells, so that the loops which
   set them vectorise. The flags and each column must have room up to a multiple of eight cells. */
PS_PRIVATE size_t ps_compress(int simd, void *const *columns, size_t column_count,
                              const uint64_t *keep, size_t count);

#endif
