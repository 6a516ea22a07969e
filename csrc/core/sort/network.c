/* Batcher's bitonic sort. A tile is sixteen vectors, and is sorted in registers. Sorted runs of
   tiles are then merged, two at a time.

   A merge first folds its two runs together: it orders the first value with the last, the second
   with the one before the last, and so on. Each half then holds the right values, and they rise and
   then fall, which is called bitonic. A bitonic run is sorted by ordering each value of its first
   half with the value half a run later, and then treating each half likewise.

   Every step sends the greater value towards the end. So a count that is no power of two is sorted
   as if infinities followed it, by leaving out the steps that would touch them. */
#include "network.h"

enum { TILE = 16 }; /* vectors */

/* The pairs to put in order, in turn. Sixty is the fewest that is known to sort sixteen. */
static const uint8_t COLUMN_NETWORK[][2] = {
    {0, 13}, {1, 12}, {2, 15},  {3, 14},  {4, 8},   {5, 6},   {7, 11},  {9, 10},  {0, 5},
    {1, 7},  {2, 9},  {3, 4},   {6, 13},  {8, 14},  {10, 15}, {11, 12}, {0, 1},   {2, 3},
    {4, 5},  {6, 8},  {7, 9},   {10, 11}, {12, 13}, {14, 15}, {0, 2},   {1, 3},   {4, 10},
    {5, 11}, {6, 7},  {8, 9},   {12, 14}, {13, 15}, {1, 2},   {3, 12},  {4, 6},   {5, 7},
    {8, 10}, {9, 11}, {13, 14}, {1, 4},   {2, 6},   {5, 8},   {7, 10},  {9, 13},  {11, 14},
    {2, 4},  {3, 6},  {9, 12},  {11, 13}, {3, 5},   {6, 8},   {7, 9},   {10, 12}, {3, 4},
    {5, 6},  {7, 8},  {9, 10},  {11, 12}, {6, 7},   {8, 9}};

/* Of the eight pairs of a tile's vectors that are `gap` apart, gives the first vector of one. */
PS_INLINE int first_of_pair(int pair, int gap) { return pair / gap * 2 * gap + pair % gap; }

#define PS_LANE_KERNELS "../sort/network_lanes.h"
#include "../base/each_width.h"

PS_LANE_TRIPLETS(bool, sort_tiles, (int32_t *values, size_t count), (values, count))

void ps_sort_by_network(int simd, int32_t *values, size_t count) {
    /* Narrower vectors have smaller tiles, so they sort less padding. */
    PS_PICK_WIDEST(count <= TILE * 8 ? PS_MIN(simd, PS_SIMD_AVX2) : simd, sort_tiles)(values,
                                                                                      count);
}
