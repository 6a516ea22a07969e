/* Particle order from one frame alone: a stable sort by depth, of rows in order of identity. */
#include "buckets.h"

#include <math.h>

#include "../base/arena.h"
#include "../base/column.h"
#include "../base/gather.h"
#include "../base/tasks.h"
#include "../sort/argsort.h"
#include "ranked.h"

enum { NON_FINITE = 1, OVERFLOWS = 2 };

typedef struct {
    ps_column depth;
    float step;
    void *levels;
} level_job;

/* Halves go to even. From 2^23 up every float is whole. */
PS_INLINE float round_to_even(float value) {
    float magic = copysignf(fabsf(value) < 0x1p23f ? 0x1p23f : 0.0f, value);
    return value + magic - magic;
}

PS_INLINE unsigned find_levels(void *argument, ps_span span) {
    const level_job job = *(level_job *)argument;
    unsigned non_finite = 0, overflows = 0;
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK) {
        float block[PS_BLOCK], *depths = job.step == 0 ? (float *)job.levels + row : block;
        size_t size = ps_block_size(row, span.end);
        ps_load_f32(job.depth, row, size, depths);
        for (size_t i = 0; i < size; i++)
            non_finite |= !ps_float_is_finite(depths[i]);
        if (job.step == 0)
            continue;
        int32_t *buckets = (int32_t *)job.levels + row;
        for (size_t i = 0; i < size; i++) {
            float bucket = round_to_even(block[i] / job.step);
            int fits = (bucket >= -0x1p31f) & (bucket < 0x1p31f);
            overflows |= (unsigned)!fits;
            buckets[i] = (int32_t)(fits ? bucket : 0.0f);
        }
    }
    return (non_finite ? NON_FINITE : 0) | (overflows ? OVERFLOWS : 0);
}
PS_SPAN_TWINS(find_levels)

ps_status ps_check_particles(const ps_context *context, const ps_particles *particles,
                             float depth_step, void *levels, uint32_t *rows,
                             ps_identity_order *by_identity, void *scratch) {
    PS_ASSERT(ps_is_column(particles->depth, particles->count));
    PS_ASSERT(depth_step == depth_step);
    level_job job = {particles->depth, depth_step, levels};
    unsigned flags =
        ps_for_rows(context, particles->count, PS_PICK(context->simd, find_levels), &job);
    ps_status status = ps_order_identities(context, &particles->identities, particles->count, rows,
                                           by_identity, scratch);
    if (status != PS_BAD_VALUE && flags & NON_FINITE)
        return PS_NON_FINITE_DEPTH;
    return status == PS_OK && flags & OVERFLOWS ? PS_OVERFLOW : status;
}

typedef struct {
    uint32_t *rows;   /* by rising identity */
    uint32_t *levels; /* by row */
    void *check;      /* while checking */
    uint32_t *ranked; /* while sorting: the levels by identity */
    void *sort;
} bucket_scratch;

static bucket_scratch lay_out_buckets(ps_arena *arena, size_t count) {
    bucket_scratch memory;
    memory.rows = PS_TAKE(arena, uint32_t, count);
    memory.levels = PS_TAKE(arena, uint32_t, count);
    ps_arena checking = *arena;
    memory.check = PS_TAKE(&checking, char, ps_order_identities_scratch(count));
    memory.sort = PS_TAKE(arena, char, ps_argsort_scratch(count));
    memory.ranked = PS_TAKE(arena, uint32_t, count);
    ps_arena_cover(arena, checking);
    return memory;
}

size_t ps_sort_particles_scratch(size_t count) {
    ps_arena arena = {0};
    lay_out_buckets(&arena, count);
    return arena.used;
}

ps_status ps_sort_particles(const ps_context *context, const ps_particles *particles,
                            float depth_step, uint32_t *order, void *scratch) {
    size_t count = particles->count;
    ps_arena arena = ps_arena_on(scratch);
    bucket_scratch memory = lay_out_buckets(&arena, count);
    ps_identity_order by_identity;
    ps_status status = ps_check_particles(context, particles, depth_step, memory.levels,
                                          memory.rows, &by_identity, memory.check);
    if (status != PS_OK)
        return status;
    if (by_identity.rows)
        ps_gather32(context, memory.levels, memory.rows, count, memory.ranked);
    ps_column keys = ps_column_of(by_identity.rows ? memory.ranked : memory.levels,
                                  depth_step == 0 ? PS_F32 : PS_I32);
    ps_sort_labels(context, keys, by_identity.rows, count, true, order, memory.sort);
    return PS_OK;
}

ps_status ps_sort_ranked(const ps_context *context, ps_ranked particles, float depth_step,
                         uint32_t *order, void *scratch) {
    ps_arena arena = ps_arena_on(scratch);
    bucket_scratch memory = lay_out_buckets(&arena, particles.count);
    ps_column keys = ps_column_of(particles.depths, PS_F32);
    if (depth_step != 0) {
        level_job job = {keys, depth_step, memory.levels};
        if (ps_for_rows(context, particles.count, PS_PICK(context->simd, find_levels), &job))
            return PS_OVERFLOW;
        keys = ps_column_of(memory.levels, PS_I32);
    }
    ps_sort_labels(context, keys, particles.rows, particles.count, true, order, memory.sort);
    return PS_OK;
}

ps_status ps_particle_keys(const ps_context *context, const ps_particles *particles,
                           float depth_step, uint64_t *keys, void *scratch) {
    PS_ASSERT(depth_step != 0);
    size_t count = particles->count;
    ps_arena arena = ps_arena_on(scratch);
    bucket_scratch memory = lay_out_buckets(&arena, count);
    ps_identity_order by_identity;
    ps_status status = ps_check_particles(context, particles, depth_step, memory.levels,
                                          memory.rows, &by_identity, memory.check);
    if (status != PS_OK)
        return status;
    if (particles->identities.emitter.data || !by_identity.narrow)
        for (size_t rank = 0; rank < count; rank++)
            keys[by_identity.rows ? memory.rows[rank] : rank] = rank;
    else
        ps_load_u64(particles->identities.number, 0, count, keys);
    for (size_t row = 0; row < count; row++)
        keys[row] |= (uint64_t)((uint32_t)INT32_MAX - memory.levels[row]) << 32;
    return PS_OK;
}
