/* The repeatable test scene. */
#include "../base/platform.h"

enum { MODE_OPAQUE = 0, MODE_TRANSPARENT = 2 };

double ps_hash_unit(uint32_t i, uint32_t seed) {
    uint32_t hash = (i ^ seed) * 374761393u;
    hash = (hash ^ hash >> 13) * 1274126177u;
    return (hash ^ hash >> 16) * 0x1p-32;
}

void ps_make_items(uint32_t seed, size_t count, ps_render_item *items) {
    for (uint32_t row = 0; row < count; row++)
        items[row] = (ps_render_item){
            .mode = ps_hash_unit(row, seed) < 0.05 ? MODE_TRANSPARENT : MODE_OPAQUE,
            .pipeline_id = (uint32_t)(256 * ps_hash_unit(row, seed + 1)),
            .material_id = (uint32_t)(256 * ps_hash_unit(row, seed + 2)),
            .mesh_id = (uint32_t)(256 * ps_hash_unit(row, seed + 3)),
            .depth = ps_hash_unit(row, seed + 4),
        };
}
