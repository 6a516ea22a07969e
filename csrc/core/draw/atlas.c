/* From a sheet's pixels to its cells' mipmaps, with premultiplied alpha. */
#include "draw.h"

const char *ps_sheet_fault(const ps_sheet *sheet) {
    if (!sheet->pixels || sheet->width < 1 || sheet->height < 1 ||
        sheet->width > PS_MAX_TEXTURE_SIDE || sheet->height > PS_MAX_TEXTURE_SIDE)
        return "a sheet needs pixels, from 1 to 8192 of them on a side";
    if (sheet->columns < 1 || sheet->rows < 1 || sheet->width % sheet->columns ||
        sheet->height % sheet->rows)
        return "a sheet's columns and rows must divide its width and height";
    return sheet->columns * sheet->rows > PS_MAX_CELLS ? "a sheet has at most 65536 cells" : NULL;
}

size_t ps_sheet_texels(const ps_sheet *sheet) {
    return (size_t)(sheet->columns * sheet->rows) *
           ps_cell_texels(sheet->width / sheet->columns, sheet->height / sheet->rows);
}

/* x^2.4 is x^2 times the fifth root of that, which Newton's steps find with no libm. */
double ps_linear_of_srgb(double encoded) {
    if (encoded <= 0.04045)
        return encoded / 12.92;
    const double x = (encoded + 0.055) / 1.055, square = x * x;
    double root = 1;
    for (int step = 0; step < 12; step++)
        root = (4 * root + square / (root * root * root * root)) / 5;
    return square * root;
}

static void copy_cell(const ps_sheet *sheet, int cell, const float levels[256], ps_mipmap whole,
                      ps_texel *out) {
    const size_t left = (size_t)(cell % sheet->columns * whole.width),
                 top = (size_t)(cell / sheet->columns * whole.height);
    for (size_t y = 0; y < (size_t)whole.height; y++) {
        const uint8_t *pixel = sheet->pixels + 4 * ((top + y) * (size_t)sheet->width + left);
        for (int x = 0; x < whole.width; x++, pixel += 4, out++) {
            out->channels[3] = (uint16_t)(257 * pixel[3]);
            for (int channel = 0; channel < 3; channel++)
                out->channels[channel] =
                    (uint16_t)(levels[pixel[channel]] * out->channels[3] + 0.5f);
        }
    }
}

/* How much of the larger mipmap's texel `from` lies in the smaller's texel `to`, along one side. A
   texel of the smaller has `from_side` of these units in all. */
static int64_t overlap_of(int from, int from_side, int to, int to_side) {
    return PS_MIN((from + 1) * to_side, (to + 1) * from_side) -
           PS_MAX(from * to_side, to * from_side);
}

/* Each texel is the mean of the area that it covers, which for an odd side ends within a texel. */
static void shrink_mipmap(ps_texel *cell, ps_mipmap from, ps_mipmap to) {
    const int64_t area = (int64_t)from.width * from.height;
    ps_texel *out = cell + to.offset;
    for (int y = 0; y < to.height; y++) {
        for (int x = 0; x < to.width; x++, out++) {
            int64_t sums[4] = {0};
            for (int row = y * from.height / to.height; row * to.height < (y + 1) * from.height;
                 row++) {
                const ps_texel *line = cell + from.offset + (size_t)row * (size_t)from.width;
                for (int column = x * from.width / to.width;
                     column * to.width < (x + 1) * from.width; column++) {
                    int64_t weight = overlap_of(row, from.height, y, to.height) *
                                     overlap_of(column, from.width, x, to.width);
                    for (int channel = 0; channel < 4; channel++)
                        sums[channel] += weight * line[column].channels[channel];
                }
            }
            for (int channel = 0; channel < 4; channel++)
                out->channels[channel] = (uint16_t)((sums[channel] + area / 2) / area);
        }
    }
}

ps_texture ps_add_sheet(const ps_sheet *sheet, bool is_srgb, ps_texel *atlas, size_t first_texel) {
    PS_ASSERT(!ps_sheet_fault(sheet));
    float levels[256];
    for (int level = 0; level < 256; level++)
        levels[level] =
            (float)PS_MIN(is_srgb ? ps_linear_of_srgb(level / 255.0) : level / 255.0, 1.0);
    const ps_texture texture = {first_texel, sheet->width / sheet->columns,
                                sheet->height / sheet->rows, sheet->columns * sheet->rows};
    const size_t cell_texels = ps_cell_texels(texture.cell_width, texture.cell_height);
    for (int cell = 0; cell < texture.cell_count; cell++) {
        ps_texel *texels = atlas + first_texel + (size_t)cell * cell_texels;
        ps_mipmap mipmap = {0, texture.cell_width, texture.cell_height};
        copy_cell(sheet, cell, levels, mipmap, texels);
        for (; !ps_is_last_mipmap(mipmap); mipmap = ps_next_mipmap(mipmap))
            shrink_mipmap(texels, mipmap, ps_next_mipmap(mipmap));
    }
    return texture;
}
