/* The whole library as one file: cc -std=c11 -O2 -c partsort.c

   A folder uses only those above it. Nothing but the names in partsort.h has linkage. */
#define PS_ONE_FILE

/* See PS_TWINS in base/platform.h. */
#if defined(PS_AVX2_HALF) && defined(__GNUC__)
#define PS_API static __attribute__((unused))
#elif defined(PS_AVX2_HALF)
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
#include "base/fields.c"
#include "base/gather.c"
#include "base/platform.c"
#include "base/random.c"
#include "base/tasks.c"

#include "sort/argsort.c"
#include "sort/is_sorted.c"
#include "sort/lexsort.c"
#include "sort/many_sorts.c"
#include "sort/nearly_sorted.c"
#include "sort/network.c"
#include "sort/pack_keys.c"
#include "sort/part_map.c"
#include "sort/part_sort.c"
#include "sort/split.c"
#include "sort/split_sort.c"
#include "sort/test_scene.c"
#include "sort/two_runs.c"
#include "sort/words.c"

#include "order/audit.c"
#include "order/buckets.c"
#include "order/crossfade.c"
#include "order/depth.c"
#include "order/identity.c"
#include "order/kinds.c"
#include "order/roster.c"
#include "order/steady.c"

#include "emit/births.c"
#include "emit/emitter.c"
#include "emit/schedule.c"
#include "emit/trajectory.c"

#include "stages/bounce.c"
#include "stages/box.c"
#include "stages/carrier.c"
#include "stages/chance.c"
#include "stages/color.c"
#include "stages/cone.c"
#include "stages/cylinder.c"
#include "stages/direction.c"
#include "stages/draws.c"
#include "stages/forces.c"
#include "stages/inherit.c"
#include "stages/kill_plane.c"
#include "stages/opacity.c"
#include "stages/orbit.c"
#include "stages/origin.c"
#include "stages/radial_speed.c"
#include "stages/reader.c"
#include "stages/ribbon.c"
#include "stages/rotation.c"
#include "stages/scatter.c"
#include "stages/size.c"
#include "stages/size_scale.c"
#include "stages/sphere.c"
#include "stages/stage.c"
#include "stages/surface.c"
#include "stages/tint.c"
#include "stages/turbulence.c"
#include "stages/velocity.c"

#include "effect/breaks.c"
#include "effect/check.c"
#include "effect/family.c"
#include "effect/frame.c"
#include "effect/launch.c"
#include "effect/load.c"
#include "effect/ribbon_rows.c"
#include "effect/rows.c"
#include "effect/runs.c"
#include "effect/slots.c"
#include "effect/strands.c"
#include "effect/walk.c"

#include "draw/atlas.c"
#include "draw/gpu_data.c"
#include "draw/projection.c"
#include "draw/quad.c"
#include "draw/render.c"
#include "draw/render_sprites.c"
#include "draw/sprites.c"
#include "draw/strip.c"
#include "draw/texels.c"
#include "draw/vertices.c"

#include "scene/check.c"
#include "scene/file.c"
#include "scene/player.c"
#include "scene/sprite_writer.c"

#ifdef PS_NO_FMA
#pragma clang attribute pop
#endif
