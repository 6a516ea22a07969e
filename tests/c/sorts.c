/* Seeded keys of several shapes, sorted by every form of the sort that this CPU has. Python's tests
   reach only the forms that its own compiler and CPU give. */
#include <stdio.h>
#include <stdlib.h>

#include "partsort.h"

typedef enum { RANDOM, FEW_VALUES, SPARSE_BITS, CLUSTERS, EVERY_SCALE, SHAPES } key_shape;

static uint64_t state = 1;

/* SplitMix64. */
static uint64_t mixed(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

static uint64_t any(void) { return mixed(state += UINT64_C(0x9E3779B97F4A7C15)); }

static uint64_t draw_key(key_shape shape, size_t width) {
    const uint64_t first = any(), second = any(), third = any();
    switch (shape) {
    case FEW_VALUES:
        return mixed(first % 16);
    case SPARSE_BITS:
        return first & second & third & any();
    case CLUSTERS:
        return mixed(first % 5) ^ mixed(second % 30) >> 40 ^ third % 200;
    case EVERY_SCALE:
        return first >> (64 - 8 * width) >> second % (8 * width);
    default:
        return first;
    }
}

static uint64_t key_of(ps_column keys, uint32_t row) {
    return keys.type == PS_U64 ? ((const uint64_t *)keys.data)[row]
                               : ((const uint32_t *)keys.data)[row];
}

/* Rows that strictly follow each other by key and then by row cannot repeat. */
static bool is_stable_order(ps_column keys, size_t count, bool descending, const uint32_t *order) {
    for (size_t i = 0; i < count; i++) {
        if (order[i] >= count)
            return false;
        if (!i)
            continue;
        const uint64_t before = key_of(keys, order[i - 1]), own = key_of(keys, order[i]);
        if (before == own ? order[i - 1] >= order[i] : (before > own) != descending)
            return false;
    }
    return true;
}

/* The last task goes first, since none may rely on another. */
static void run_tasks(const ps_context *context, ps_task *task, void *argument, int count) {
    (void)context;
    while (count--)
        task(argument, count);
}

/* Each buffer has its exact size, so that a sanitizer sees any step past its end. */
static int count_failures(key_shape shape, size_t width, size_t count) {
    void *cells = malloc(count * width), *scratch = malloc(ps_argsort_scratch(count));
    uint32_t *order = malloc(count * sizeof *order);
    if (!cells || !scratch || !order)
        abort();
    for (size_t i = 0; i < count; i++)
        if (width == 8)
            ((uint64_t *)cells)[i] = draw_key(shape, width);
        else
            ((uint32_t *)cells)[i] = (uint32_t)draw_key(shape, width);

    const ps_column keys = {cells, (ptrdiff_t)width, width == 8 ? PS_U64 : PS_U32};
    int failures = 0;
    for (int simd = PS_SIMD_NONE; simd <= ps_cpu_simd(); simd++)
        for (int descending = 0; descending < 2; descending++) {
            const ps_context context = {run_tasks, NULL, (int)(1 + any() % 3), simd};
            ps_argsort(&context, keys, count, descending, order, scratch);
            if (is_stable_order(keys, count, descending, order))
                continue;
            failures++;
            printf("FAIL shape %d, %d keys of %d bytes, simd %d, descending %d\n", (int)shape,
                   (int)count, (int)width, simd, descending);
        }
    free(cells);
    free(scratch);
    free(order);
    return failures;
}

int main(void) {
    /* From 4,096 keys on, the sort splits them into parts. */
    static const size_t counts[] = {3, 64, 129, 700, 4095, 4096, 4097, 9001, 100003};
    int failures = 0;
    for (key_shape shape = RANDOM; shape < SHAPES; shape++)
        for (size_t width = 4; width <= 8; width += 4)
            for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
                failures += count_failures(shape, width, counts[i]);
    return failures != 0;
}
