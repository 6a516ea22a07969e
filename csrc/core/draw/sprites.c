/* The one place where particles and their looks become sprites. */
#include "../base/checks.h"
#include "../base/column.h"
#include "../base/tasks.h"
#include "../emit/curve.h"
#include "draw.h"

#define BRIGHTEST 1000.0 /* blending loses its digits far past this */

ps_look ps_default_look(void) { return (ps_look){.aspect = 1}; }

static const char *texture_fault(ps_texture texture, size_t atlas_texels) {
    if (!texture.cell_count)
        return NULL;
    if (texture.cell_count < 0 || texture.cell_count > PS_MAX_CELLS || texture.cell_width < 1 ||
        texture.cell_height < 1 || texture.cell_width > PS_MAX_TEXTURE_SIDE ||
        texture.cell_height > PS_MAX_TEXTURE_SIDE)
        return "a texture has up to 65536 cells, each of 1 to 8192 texels on a side";
    const size_t usable = atlas_texels < PS_ATLAS_SLACK ? 0 : atlas_texels - PS_ATLAS_SLACK;
    if (texture.first_texel > usable ||
        (usable - texture.first_texel) / (size_t)texture.cell_count <
            ps_cell_texels(texture.cell_width, texture.cell_height))
        return "a texture lies past the end of the atlas, or in its slack";
    return NULL;
}

static const char *look_fault(const ps_look *look) {
    if (look->play != PS_PLAY_OVER_LIFE && look->play != PS_PLAY_AT_RATE &&
        look->play != PS_HOLD_ONE_CELL)
        return "a look's play is unknown";
    if (!ps_is_size(look->cells_a_second) || !ps_is_size(look->aspect) || look->stretch_us < 0)
        return "a look's cells a second, aspect and stretch_us must be finite and at least 0";
    if (look->additive.count && !ps_is_curve(look->additive, 1))
        return "a look's additive needs finite keys, which rise";
    if (!ps_all_finite(look->normal, 3))
        return "a look's normal must be finite";
    if (look->stretch_us && ps_is_direction(look->normal))
        return "a look has either a stretch_us or a normal, not both";
    return NULL;
}

const char *ps_looks_fault(const ps_look *looks, size_t count, size_t atlas_texels) {
    if (!looks || !count || count > PS_MAX_LOOKS)
        return "there must be from 1 to 65536 looks";
    const char *fault = NULL;
    for (size_t i = 0; i < count && !fault; i++) {
        fault = texture_fault(looks[i].texture, atlas_texels);
        fault = fault ? fault : look_fault(looks + i);
    }
    return fault;
}

/* Sets the sprite's two cells and their mix. */
static void pick_cells(const ps_look *look, double age_us, double life, double variant,
                       ps_sprite *sprite) {
    const int count = PS_MAX(look->texture.cell_count, 1), last = count - 1;
    const double drawn = (int)ps_clamped(variant * count, 0, last);
    double place = drawn;
    if (look->play == PS_PLAY_OVER_LIFE)
        place = life * last;
    else if (look->play == PS_PLAY_AT_RATE)
        place += ps_clamped(age_us / 1e6 * look->cells_a_second, 0, 0x1p52);
    const int64_t whole = (int64_t)place;
    const int cell = (int)(whole % count);
    sprite->cell = (uint16_t)cell;
    sprite->next_cell = (uint16_t)(cell < last                     ? cell + 1
                                   : look->play == PS_PLAY_AT_RATE ? 0
                                                                   : last);
    sprite->mix = (uint8_t)(last ? (place - (double)whole) * 255 + 0.5 : 0);
}

typedef struct {
    const ps_sprite_columns *columns;
    const ps_look *looks;
    size_t look_count;
    ps_sprite *sprites;
} sprite_job;

enum { SPRITES_AT_ONCE = 64 };

static void load_or_zero(ps_column column, size_t row, size_t count, double *values) {
    if (column.data)
        ps_load_f64(column, row, count, values);
    else
        memset(values, 0, count * sizeof *values);
}

static void make_some_sprites(const sprite_job *job, size_t row, size_t count) {
    const ps_sprite_columns *columns = job->columns;
    struct {
        double position[3][SPRITES_AT_ONCE], velocity[3][SPRITES_AT_ONCE],
            color[4][SPRITES_AT_ONCE];
        double size[SPRITES_AT_ONCE], look[SPRITES_AT_ONCE], rotation_deg[SPRITES_AT_ONCE],
            age_us[SPRITES_AT_ONCE], lifetime_us[SPRITES_AT_ONCE], variant[SPRITES_AT_ONCE];
    } given;
    for (int axis = 0; axis < 3; axis++) {
        load_or_zero(columns->position[axis], row, count, given.position[axis]);
        load_or_zero(columns->velocity[axis], row, count, given.velocity[axis]);
    }
    for (int channel = 0; channel < 4; channel++)
        load_or_zero(columns->color[channel], row, count, given.color[channel]);
    load_or_zero(columns->size, row, count, given.size);
    load_or_zero(columns->look, row, count, given.look);
    load_or_zero(columns->rotation_deg, row, count, given.rotation_deg);
    load_or_zero(columns->age_us, row, count, given.age_us);
    load_or_zero(columns->lifetime_us, row, count, given.lifetime_us);
    load_or_zero(columns->variant, row, count, given.variant);

    for (size_t i = 0; i < count; i++) {
        ps_sprite *sprite = job->sprites + row + i;
        sprite->look = (uint16_t)ps_clamped(given.look[i], 0, (double)(job->look_count - 1));
        const ps_look *look = job->looks + sprite->look;
        const double stretch_s = (double)look->stretch_us / 1e6;
        for (int axis = 0; axis < 3; axis++) {
            sprite->position[axis] = (float)given.position[axis][i];
            sprite->streak[axis] =
                look->stretch_us ? (float)(given.velocity[axis][i] * stretch_s) : 0;
        }
        sprite->size = (float)given.size[i];
        sprite->rotation_deg = (float)given.rotation_deg[i];
        for (int channel = 0; channel < 4; channel++)
            sprite->color[channel] =
                ps_half_of(ps_clamped(given.color[channel][i], 0, channel < 3 ? BRIGHTEST : 1));

        const double life =
            given.lifetime_us[i] > 0 ? ps_clamped(given.age_us[i] / given.lifetime_us[i], 0, 1) : 0;
        pick_cells(look, given.age_us[i], life, given.variant[i], sprite);
        double additive = 0;
        if (look->additive.count)
            ps_curve_read(look->additive, 1, ps_curve_find(look->additive, life), &additive);
        sprite->cover = (uint8_t)(255.5 - 255 * ps_clamped(additive, 0, 1));
    }
}

static unsigned make_span_of_sprites(void *job, ps_span span) {
    for (size_t row = span.begin; row < span.end; row += SPRITES_AT_ONCE)
        make_some_sprites(job, row, PS_MIN(span.end - row, (size_t)SPRITES_AT_ONCE));
    return 0;
}

void ps_make_sprites(const ps_context *context, const ps_sprite_columns *columns,
                     const ps_look *looks, size_t look_count, ps_sprite *sprites) {
    PS_ASSERT(looks && look_count && look_count <= PS_MAX_LOOKS);
    sprite_job job = {columns, looks, look_count, sprites};
    ps_for_rows(context, columns->count, make_span_of_sprites, &job);
}
