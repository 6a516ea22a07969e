/* The instances that JavaScript lists, made ready for the player. */
#include <math.h>

#include "binding.h"

_Static_assert(sizeof(ps_instance) == 176 && offsetof(ps_instance, id) == 88 &&
                   offsetof(ps_instance, density_steps) == 136 &&
                   offsetof(ps_instance, path) == 148 && offsetof(ps_instance, has_tint) == 168,
               "core-requests.js writes a ps_instance by these offsets");

static buffer keys, sorted;

void bring_to_length_1(double *vector, int count) {
    double largest = 0, squares = 0;
    for (int i = 0; i < count; i++)
        largest = fabs(vector[i]) > largest ? fabs(vector[i]) : largest;
    /* A power of two changes no bit of the result, and keeps the squares in range. */
    const double factor = largest > 0x1p300 ? 0x1p-600 : largest < 0x1p-300 ? 0x1p600 : 1;
    for (int i = 0; i < count; i++) {
        vector[i] *= factor;
        squares += vector[i] * vector[i];
    }
    for (int i = 0; i < count; i++)
        vector[i] /= sqrt(squares);
}

void tidy_rotations(ps_instance *instance) {
    double *q = instance->rotation, *along_path = (double *)instance->path.rotations;
    if (!(fabs(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3] - 1) < 1e-14))
        bring_to_length_1(q, 4);
    for (size_t i = 0; along_path && i < instance->path.path.count; i++)
        bring_to_length_1(along_path + 4 * i, 4);
}

static int compare_keys(const void *a, const void *b) {
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

uint32_t listed_index(size_t sorted_index) {
    return (uint32_t)((const uint64_t *)keys.data)[sorted_index];
}

const ps_instance *sorted_instances(ps_instance *listed, size_t count) {
    if (!resize(&keys, count, sizeof(uint64_t)) || !resize(&sorted, count, sizeof *listed))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const uint64_t name = (uint64_t)listed[i].scene * (PS_MAX_INSTANCE_ID + 1) + listed[i].id;
        ((uint64_t *)keys.data)[i] = name << 32 | i;
        tidy_rotations(listed + i);
    }
    qsort(keys.data, count, sizeof(uint64_t), compare_keys);
    for (size_t i = 0; i < count; i++)
        ((ps_instance *)sorted.data)[i] = listed[listed_index(i)];
    return sorted.data;
}
