// The header from C++, with structs in brace initialisers.
#include "partsort.h"

#include <vector>

int main() {
    const std::vector<float> keys{3, 1, 2};
    std::vector<uint32_t> order(keys.size());
    std::vector<uint64_t> scratch(ps_argsort_scratch(keys.size()) / sizeof(uint64_t));
    const ps_context context{nullptr, nullptr, 1, ps_cpu_simd()};
    ps_argsort(&context, {keys.data(), sizeof(float), PS_F32}, keys.size(), false, order.data(), scratch.data());
    return order != std::vector<uint32_t>{1, 2, 0};
}
