/* A scene's looks and textures, in the forms that a GPU reads and filters. */
#include "gpu_data.h"

#include "../base/arena.h"
#include "../base/checks.h"
#include "quad.h"

enum {
    /* Each cell has a slot, which begins and ends on a whole texel of the smallest mipmap. */
    SLOT_STEP = 1 << (PS_GPU_MIPMAPS - 1),
    /* A slot repeats its cell's edges for this far, which is as far as a filter reaches. */
    GUTTER = SLOT_STEP / 2,
    LARGEST_ATLAS_SIDE = 2 * PS_MAX_TEXTURE_SIDE,
    TEXELS_A_LOOK = sizeof(ps_gpu_look) / sizeof(ps_cell_place)
};

/* ---- Packing ---- */

static int longer_side(ps_mipmap mipmap) { return PS_MAX(mipmap.width, mipmap.height); }

static int slot_side(int cell_side) {
    return (cell_side + 2 * GUTTER + SLOT_STEP - 1) & -SLOT_STEP;
}

static ps_mipmap first_copy(ps_texture texture, int most_cell_side) {
    ps_mipmap mipmap = {0, texture.cell_width, texture.cell_height};
    while (longer_side(mipmap) > most_cell_side)
        mipmap = ps_next_mipmap(mipmap);
    return mipmap;
}

static ps_mipmap next_copy(ps_mipmap copy) {
    for (int i = 0; i < PS_MIPMAPS_BETWEEN_COPIES && !ps_is_last_mipmap(copy); i++)
        copy = ps_next_mipmap(copy);
    return copy;
}

static size_t copy_count(ps_mipmap copy) {
    return longer_side(copy) <= GUTTER ? 1 : 1 + copy_count(next_copy(copy));
}

/* Slots lie side by side on shelves. */
typedef struct {
    int most_cell_side, most_width;
    int64_t left, top; /* of the next slot */
    int64_t width, height;
    size_t place_count;
} atlas_packing;

static ps_cell_place shelve(atlas_packing *packing, ps_mipmap copy) {
    if (packing->left + slot_side(copy.width) > packing->most_width) {
        packing->left = 0;
        packing->top = packing->height;
    }
    const ps_cell_place place = {(uint32_t)packing->left + GUTTER, (uint32_t)packing->top + GUTTER,
                                 (uint32_t)copy.width, (uint32_t)copy.height};
    packing->left += slot_side(copy.width);
    packing->width = PS_MAX(packing->width, packing->left);
    packing->height = PS_MAX(packing->height, packing->top + slot_side(copy.height));
    return place;
}

/* Takes the tallest slots first, so that a shelf wastes little. `places` may be NULL. */
static atlas_packing pack_atlas(const ps_scene *scene, int most_cell_side, int most_width,
                                ps_cell_place *places) {
    atlas_packing packing = {most_cell_side, most_width, .width = SLOT_STEP, .height = 0};
    for (int tallest = LARGEST_ATLAS_SIDE; tallest > SLOT_STEP; tallest /= 2) {
        packing.place_count = 0;
        for (size_t i = 0; i < scene->texture_count; i++) {
            const size_t cell_count = (size_t)scene->textures[i].cell_count;
            ps_mipmap copy = first_copy(scene->textures[i], most_cell_side);
            for (size_t left = copy_count(copy); left; left--, copy = next_copy(copy)) {
                const int height = slot_side(copy.height);
                const bool is_due = height <= tallest && height > tallest / 2;
                for (size_t cell = 0; is_due && cell < cell_count; cell++) {
                    const ps_cell_place place = shelve(&packing, copy);
                    if (places)
                        places[packing.place_count + cell] = place;
                }
                packing.place_count += cell_count;
            }
        }
    }
    packing.height = PS_MAX(packing.height, SLOT_STEP);
    return packing;
}

/* Halves the largest cells until all fit. The width is 0 if they never do. */
static atlas_packing fit_atlas(const ps_scene *scene, int most_side) {
    most_side = PS_MIN(most_side, LARGEST_ATLAS_SIDE);
    for (int most_cell_side = PS_MAX_TEXTURE_SIDE; most_cell_side; most_cell_side /= 2) {
        for (int side = SLOT_STEP; side / 2 < most_side; side *= 2) {
            const int tried = PS_MIN(side, most_side);
            const atlas_packing packing = pack_atlas(scene, most_cell_side, tried, NULL);
            if (packing.width <= tried && packing.height <= tried)
                return packing;
        }
    }
    return (atlas_packing){.width = 0};
}

/* ---- Texels ---- */

/* The byte for each 16 levels of a ps_texel, which is finer than the darkest step of sRGB. */
typedef struct {
    uint8_t of[1 << 12];
} byte_table;

static void find_color_bytes(bool is_srgb, byte_table *bytes) {
    size_t index = 0;
    for (int level = 0; level < 256; level++) {
        const double halfway = (level + 0.5) / 255,
                     end = (is_srgb ? ps_linear_of_srgb(halfway) : halfway) * UINT16_MAX;
        for (; index < sizeof bytes->of && 16.0 * (double)index + 7.5 < end; index++)
            bytes->of[index] = (uint8_t)level;
    }
}

/* Two neighbouring texels along one side of a mipmap, and the share of the second. */
typedef struct {
    size_t first, second;
    float share;
} texel_pair;

/* `from_edge` is in texels of a copy whose side is `copy_side`. */
static texel_pair pair_at(double from_edge, uint32_t copy_side, int side) {
    const double place = ps_clamped(from_edge * side / copy_side - 0.5, 0, side - 1);
    return (texel_pair){(size_t)place, (size_t)PS_MIN((int)place + 1, side - 1),
                        (float)(place - (int)place)};
}

static float mixed_across(const ps_texel *line, texel_pair across, int channel) {
    const float first = line[across.first].channels[channel];
    return first + (line[across.second].channels[channel] - first) * across.share;
}

/* Fills a slot in one of the atlas's mipmaps, from the cell's own mipmap of that size. */
static void fill_slot(const ps_gpu_data *data, int level, ps_cell_place place, const ps_texel *cell,
                      ps_mipmap mipmap, const byte_table *bytes) {
    const size_t left = (place.left - GUTTER) >> level, top = (place.top - GUTTER) >> level,
                 line_width = (size_t)data->width >> level;
    const double step = 1 << level, first_centre = step / 2 - (int)GUTTER;
    for (size_t y = 0; y < (size_t)slot_side((int)place.height) >> level; y++) {
        const texel_pair down =
            pair_at(first_centre + (double)y * step, place.height, mipmap.height);
        const ps_texel *upper = cell + mipmap.offset + down.first * (size_t)mipmap.width,
                       *lower = cell + mipmap.offset + down.second * (size_t)mipmap.width;
        uint8_t *out = data->mipmaps[level] + 4 * ((top + y) * line_width + left);
        for (int x = 0; x < slot_side((int)place.width) >> level; x++, out += 4) {
            const texel_pair across = pair_at(first_centre + x * step, place.width, mipmap.width);
            for (int channel = 0; channel < 4; channel++) {
                const float above = mixed_across(upper, across, channel),
                            below = mixed_across(lower, across, channel);
                const int value = (int)(above + (below - above) * down.share);
                out[channel] = channel < 3 ? bytes->of[value >> 4] : (uint8_t)((value + 128) / 257);
            }
        }
    }
}

static void fill_copy(const ps_gpu_data *data, ps_cell_place place, const ps_texel *cell,
                      ps_mipmap mipmap, const byte_table *bytes) {
    for (int level = 0; level < PS_GPU_MIPMAPS; level++) {
        fill_slot(data, level, place, cell, mipmap, bytes);
        mipmap = ps_is_last_mipmap(mipmap) ? mipmap : ps_next_mipmap(mipmap);
    }
}

/* Also gives each texture the index of its first place. */
static void fill_atlas(const ps_scene *scene, int most_cell_side, const ps_cell_place *places,
                       const ps_gpu_data *data, uint32_t *first_places) {
    byte_table bytes;
    find_color_bytes(scene->is_srgb, &bytes);
    for (size_t i = 0, place = 0; i < scene->texture_count; i++) {
        const ps_texture texture = scene->textures[i];
        const size_t cell_texels = ps_cell_texels(texture.cell_width, texture.cell_height);
        first_places[i] = (uint32_t)place;
        ps_mipmap copy = first_copy(texture, most_cell_side);
        for (size_t left = copy_count(copy); left; left--, copy = next_copy(copy))
            for (size_t cell = 0; cell < (size_t)texture.cell_count; cell++)
                fill_copy(data, places[place++],
                          scene->atlas + texture.first_texel + cell * cell_texels, copy, &bytes);
    }
}

/* ---- Looks ---- */

/* Returns the index of the scene's last texture that begins at or before a texel. */
static size_t texture_at(const ps_scene *scene, size_t first_texel) {
    size_t low = 0;
    for (size_t high = scene->texture_count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        if (scene->textures[middle].first_texel <= first_texel)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static ps_gpu_look gpu_look_of(const ps_scene *scene, const ps_look *look, int most_cell_side,
                               const uint32_t *first_places) {
    ps_vector right = {0, 0, 0}, top = {0, 0, 0};
    if (ps_is_direction(look->normal))
        ps_find_flat_axes(look, &right, &top);
    else if (ps_is_direction(look->axis))
        top = ps_unit(ps_vector_of(look->axis));
    ps_gpu_look lowered = {.is_ribbon = look->is_ribbon,
                           .right = {(float)right.x, (float)right.y, (float)right.z},
                           .aspect = (float)PS_MIN(look->aspect, FLT_MAX),
                           .top = {(float)top.x, (float)top.y, (float)top.z},
                           .soft = (float)PS_MIN(look->soft, FLT_MAX)};
    if (look->texture.cell_count) {
        PS_ASSERT(scene->texture_count);
        const size_t index = texture_at(scene, look->texture.first_texel);
        lowered.first_place = (uint32_t)(TEXELS_A_LOOK * scene->look_count) + first_places[index];
        lowered.cell_count = (uint32_t)scene->textures[index].cell_count;
        lowered.copy_count =
            (uint32_t)copy_count(first_copy(scene->textures[index], most_cell_side));
    }
    return lowered;
}

/* ---- The whole ---- */

static ps_gpu_data lay_out_gpu_data(ps_arena *arena, const ps_scene *scene, atlas_packing packing,
                                    uint32_t **first_places) {
    ps_gpu_data data = {.look_texels = TEXELS_A_LOOK * scene->look_count + packing.place_count,
                        .width = (int)packing.width,
                        .height = (int)packing.height};
    data.looks = PS_TAKE(arena, ps_cell_place, data.look_texels);
    for (int level = 0; level < PS_GPU_MIPMAPS; level++)
        data.mipmaps[level] = (uint8_t *)PS_TAKE(
            arena, uint32_t, (size_t)(data.width >> level) * (size_t)(data.height >> level));
    *first_places = PS_TAKE(arena, uint32_t, scene->texture_count);
    return data;
}

size_t ps_gpu_data_size(const ps_scene *scene, int most_side) {
    const atlas_packing packing = fit_atlas(scene, most_side);
    ps_arena arena = {0};
    uint32_t *first_places;
    lay_out_gpu_data(&arena, scene, packing, &first_places);
    return packing.width ? arena.used : SIZE_MAX;
}

ps_gpu_data ps_make_gpu_data(const ps_scene *scene, int most_side, void *memory) {
    const atlas_packing packing = fit_atlas(scene, most_side);
    PS_ASSERT(packing.width);
    ps_arena arena = ps_arena_on(memory);
    uint32_t *first_places;
    const ps_gpu_data data = lay_out_gpu_data(&arena, scene, packing, &first_places);
    memset(memory, 0, arena.used);

    ps_gpu_look *looks = data.looks;
    ps_cell_place *places = (ps_cell_place *)(looks + scene->look_count);
    pack_atlas(scene, packing.most_cell_side, packing.most_width, places);
    fill_atlas(scene, packing.most_cell_side, places, &data, first_places);
    for (size_t i = 0; i < scene->look_count; i++)
        looks[i] = gpu_look_of(scene, scene->looks + i, packing.most_cell_side, first_places);
    return data;
}
