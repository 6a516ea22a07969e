/* The whole library as one file: cc -std=c11 -O2 -c partsort.c

   A folder uses only those above it. Nothing but the names in partsort.h has linkage. */
#define PS_ONE_FILE

/* See PS_TWINS in base/platform.h. */
#ifdef PS_AVX2_HALF
#define PS_API static inline
#endif

/* Clang's -ffp-contract=fast ignores every pragma, so the instruction is taken away instead. That
   rules out intrinsics, but such a build vectorises the portable code for its own CPU. */
#if defined(__clang__) && defined(__FMA__)
#define PS_NO_FMA
#include <math.h>
#include <string.h>
#pragma clang attribute push(__attribute__((target("no-fma"))), apply_to = function)
#endif

/* First, since it sets the floating-point rules for all that follows. */
#include "base/platform.h"

#include "base/byte_order.c"
#include "base/column.c"
#include "base/compress.c"
#include "base/gather.c"
#include "base/platform.c"
#include "base/random.c"
#include "base/tasks.c"

#include "sort/argsort.c"
#include "sort/cache_sort.c"
#include "sort/is_sorted.c"
#include "sort/lexsort.c"
#include "sort/many_sorts.c"
#include "sort/nearly_sorted.c"
#include "sort/pack_keys.c"
#include "sort/split_sort.c"
#include "sort/test_scene.c"
#include "sort/two_runs.c"

#include "order/audit.c"
#include "order/buckets.c"
#include "order/crossfade.c"
#include "order/depth.c"
#include "order/identity.c"
#include "order/roster.c"
#include "order/steady.c"

#include "emit/births.c"
#include "emit/check_effect.c"
#include "emit/effect.c"
#include "emit/emitter.c"
#include "emit/launch.c"
#include "emit/motion.c"
#include "emit/schedule.c"
#include "emit/trajectory.c"
#include "emit/write_run.c"

#include "draw/render.c"

#ifdef PS_NO_FMA
#pragma clang attribute pop
#endif
