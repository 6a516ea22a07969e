// Highway's vqsort as a stable argsort: it sorts key << 32 | row.
#include <hwy/contrib/sort/vqsort.h>
#include <hwy/targets.h>

extern "C" void use_avx512(bool allowed) { hwy::DisableTargets(allowed ? 0 : HWY_AVX2 - 1); }

// Floats must not be NaN or -0.
extern "C" void argsort(const uint32_t *keys, size_t count, bool are_floats, uint64_t *words,
                        uint32_t *order) {
    const uint32_t sign = are_floats ? 0x80000000u : 0;
    for (size_t i = 0; i < count; i++)
        words[i] = uint64_t{keys[i] & sign ? ~keys[i] : keys[i] | sign} << 32 | i;
    hwy::VQSort(words, count, hwy::SortAscending());
    for (size_t i = 0; i < count; i++)
        order[i] = static_cast<uint32_t>(words[i]);
}
