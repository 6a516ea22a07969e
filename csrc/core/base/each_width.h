/* Includes the header that PS_LANE_KERNELS names once for each width of lanes that this build has.
   That header gives each of its functions a name by PS_SIZED. */
#include "lanes.h"

#define PS_LANES 4
#include PS_LANE_KERNELS
#undef PS_LANES

#if PS_HAS_AVX2
#define PS_LANES 8
#include PS_LANE_KERNELS
#undef PS_LANES
#endif

#if PS_HAS_AVX512
#define PS_LANES 16
#include PS_LANE_KERNELS
#undef PS_LANES
#endif

#undef PS_LANE_KERNELS
