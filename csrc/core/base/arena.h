/* An arena divides the caller's scratch into buffers. Each kernel has one function that takes its
   buffers by name. Given an arena with no memory, that same function measures the scratch, so the
   size and the layout cannot disagree. */
#ifndef PS_ARENA_H
#define PS_ARENA_H

#include "platform.h"

enum { PS_SCRATCH_ALIGNMENT = 8 };

typedef struct {
    char *memory; /* NULL if the arena only measures */
    size_t used;  /* bytes; SIZE_MAX once size_t cannot count them */
} ps_arena;

PS_INLINE ps_arena ps_arena_on(void *scratch) {
    PS_ASSERT((uintptr_t)scratch % PS_SCRATCH_ALIGNMENT == 0);
    return (ps_arena){scratch, 0};
}

PS_INLINE void *ps_arena_take(ps_arena *arena, size_t count, size_t size) {
    const size_t slack = PS_SCRATCH_ALIGNMENT - 1;
    size_t start = arena->used;
    bool fits = start <= SIZE_MAX - slack && count <= (SIZE_MAX - slack - start) / size;
    arena->used = fits ? (start + count * size + slack) & ~slack : SIZE_MAX;
    return arena->memory ? arena->memory + start : NULL;
}

#define PS_TAKE(arena, Type, count) ps_arena_take(arena, count, sizeof(Type))

/* Grows the arena to cover `phase`, which began as a copy of it. Each phase of a kernel takes its
   buffers from its own copy, so buffers that are never in use together share memory. */
PS_INLINE void ps_arena_cover(ps_arena *arena, ps_arena phase) {
    arena->used = PS_MAX(arena->used, phase.used);
}

#endif
