/* The one place where particles and their looks become sprites. */
#include "sprites.h"
#include "../base/checks.h"
#include "../base/column.h"
#include "../base/fields.h"
#include "../base/maths.h"
#include "../base/tasks.h"
#include "../emit/curve.h"

#define BRIGHTEST 1000.0f /* blending loses its digits far past this */

ps_look ps_default_look(void) { return (ps_look){.aspect = 1}; }

bool ps_look_is_oriented(const ps_look *look) {
    return ps_is_direction(look->normal) || ps_is_direction(look->axis);
}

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
    if (!ps_is_size(look->soft))
        return "a look's soft must be finite and at least 0";
    if (look->additive.count && !ps_is_curve(look->additive, 1))
        return "a look's additive needs finite keys, which rise";
    if (!ps_all_finite(look->normal, 3) || !ps_all_finite(look->axis, 3))
        return "a look's normal and axis must be finite";
    const int facings = (look->stretch_us != 0) + ps_is_direction(look->normal) +
                        ps_is_direction(look->axis) + look->is_ribbon;
    if (facings > 1)
        return "a look has at most one of a stretch_us, a normal, an axis and a ribbon";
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

/* ---- From columns of doubles ---- */

/* A sprite's 32-bit fields, after its position and size. */
enum {
    STREAK_FIELDS = offsetof(ps_sprite, streak) / sizeof(ps_field),
    ROTATION_FIELD = STREAK_FIELDS + 3,
    RED_GREEN_FIELD,
    BLUE_ALPHA_FIELD,
    LOOK_CELL_FIELD,
    NEXT_MIX_COVER_FIELD
};
_Static_assert(sizeof(ps_sprite) == PS_FIELDS * sizeof(ps_field), "a sprite is all fields");

typedef ps_field field_column[PS_SPRITES_AT_ONCE];

PS_INLINE double life_of(const ps_sprite_values *values, size_t i) {
    const double lifetime_us = values->lifetimes_us[i];
    return ps_clamped(lifetime_us > 0 ? values->ages_us[i] / lifetime_us : 0, 0, 1);
}

/* For a value from 0 to 2^51. Compilers do not vectorise floor(). */
PS_INLINE double whole_part(double value) {
    const double nearest = value + 0x1p52 - 0x1p52;
    return nearest - (nearest > value ? 1.0 : 0.0);
}

PS_INLINE uint32_t bits_of_whole(double whole) {
    return (uint32_t)ps_double_bits(whole + 0x1p52) & 0xFFFF;
}

/* Adds each sprite's two cells and their mix to its last two fields. */
PS_INLINE void add_cells(const ps_sprite_values *values, const ps_look *look,
                         field_column *fields) {
    const double count = look->texture.cell_count, last = count - 1;
    const double after_last = look->play == PS_PLAY_AT_RATE ? 0 : last,
                 cells_a_second = look->play == PS_PLAY_AT_RATE ? look->cells_a_second : 0;
    double places[PS_SPRITES_AT_ONCE];
    if (look->play == PS_PLAY_OVER_LIFE) {
        PS_FOR_EACH(i, values->padded_count)
            places[i] = life_of(values, i) * last;
    } else {
        PS_FOR_EACH(i, values->padded_count)
            places[i] = whole_part(ps_clamped(values->variants[i] * count, 0, last)) +
                        ps_clamped(values->ages_us[i] / 1e6 * cells_a_second, 0, 0x1p50);
    }
    PS_FOR_EACH(i, values->padded_count) {
        const double whole = whole_part(places[i]),
                     cell = whole - whole_part(whole / count) * count;
        fields[LOOK_CELL_FIELD][i] |= bits_of_whole(cell) << 16;
        fields[NEXT_MIX_COVER_FIELD][i] |=
            bits_of_whole(cell < last ? cell + 1 : after_last) |
            bits_of_whole(whole_part((places[i] - whole) * 255 + 0.5)) << 16;
    }
}

PS_INLINE uint32_t cover_bits(double additive) {
    return bits_of_whole(whole_part(255.5 - 255 * ps_clamped(additive, 0, 1))) << 24;
}

PS_INLINE void make_look_fields(const ps_sprite_values *values, const ps_look *look,
                                uint16_t look_index, field_column *fields) {
    const ps_curve additive = look->additive;
    const uint32_t steady_cover = cover_bits(additive.count ? additive.values[0] : 0);
    PS_FOR_EACH(i, values->padded_count) {
        fields[LOOK_CELL_FIELD][i] = look_index;
        fields[NEXT_MIX_COVER_FIELD][i] = steady_cover;
    }
    if (additive.count > 1 && values->padded_count) { /* a curve's reader needs a first life */
        double lives[PS_SPRITES_AT_ONCE], shares[PS_SPRITES_AT_ONCE];
        PS_FOR_EACH(i, values->padded_count)
            lives[i] = life_of(values, i);
        ps_read_curve_at(additive, 1, lives, values->padded_count, (double *[]){shares});
        PS_FOR_EACH(i, values->padded_count)
            fields[NEXT_MIX_COVER_FIELD][i] = cover_bits(shares[i]);
    }
    if (look->texture.cell_count > 1)
        add_cells(values, look, fields);
}

PS_INLINE uint32_t half_bits(uint32_t float_bits, float most) {
    const float value = ps_float_of_bits(float_bits), positive = value > 0 ? value : 0;
    return ps_half_of(PS_MIN(positive, most));
}

/* Drag leaves velocities so small that a game which flushes subnormals would get other bits. */
PS_INLINE uint32_t flushed(uint32_t float_bits) {
    return float_bits & 0x7F800000u ? float_bits : 0x80000000u & float_bits;
}

/* Turns each velocity into a streak. It starts from the velocities as floats, so that a table of
 * these particles gives the same sprites. */
PS_INLINE void make_streaks(const ps_sprite_values *values, const ps_look *look,
                            field_column *streaks) {
    /* Too short to see, but long enough to keep the direction of a particle that is newly born or
       has slowed to nothing. */
    const double shortest = 0x1p-50;
    const double most_us = (double)look->stretch_us, least_us = values->has_no_ages ? most_us : 0;
    PS_FOR_EACH(i, values->padded_count) {
        const ps_vector velocity = {ps_float_of_bits(flushed(streaks[0][i])),
                                    ps_float_of_bits(flushed(streaks[1][i])),
                                    ps_float_of_bits(flushed(streaks[2][i]))};
        const double seconds = ps_clamped(values->ages_us[i], least_us, most_us) / 1e6,
                     least_seconds = shortest / PS_MAX(ps_rough_length(velocity), FLT_MIN);
        const ps_vector streak = ps_scaled(velocity, PS_MAX(seconds, least_seconds));
        streaks[0][i] = flushed(ps_float_bits((float)streak.x));
        streaks[1][i] = flushed(ps_float_bits((float)streak.y));
        streaks[2][i] = flushed(ps_float_bits((float)streak.z));
    }
}

/* From quaternions of any length, which are rounded to floats as a table holds them. */
PS_INLINE void pack_orientations(const ps_sprite_values *values, field_column *packed) {
    PS_FOR_EACH(i, values->padded_count) {
        const ps_vector axis = {(float)values->orientation[0][i], (float)values->orientation[1][i],
                                (float)values->orientation[2][i]};
        const double w = (float)values->orientation[3][i],
                     length = sqrt(ps_dot(axis, axis) + w * w);
        const ps_vector parts =
            ps_scaled(axis, (w < 0 ? -1 : 1) / PS_MAX(length + fabs(w), FLT_MIN));
        packed[0][i] = flushed(ps_float_bits((float)(parts.x + 0.0)));
        packed[1][i] = flushed(ps_float_bits((float)(parts.y + 0.0)));
        packed[2][i] = flushed(ps_float_bits((float)(parts.z + 0.0)));
    }
}

PS_INLINE void make_ribbon_fields(const ps_sprite_values *values, field_column *fields) {
    static const double unjoined[PS_SPRITES_AT_ONCE] = {0};
    const double *to_newer = values->to_newer ? values->to_newer : unjoined,
                 *to_older = values->to_older ? values->to_older : unjoined;
    PS_FOR_EACH(i, values->padded_count) {
        fields[0][i] = ps_float_bits((float)to_newer[i]);
        fields[1][i] = ps_float_bits((float)to_older[i]);
        fields[2][i] = flushed(ps_float_bits((float)life_of(values, i)));
    }
}

PS_INLINE bool store_sprites(int simd, const ps_sprite_values *shared_values, const ps_look *look,
                             uint16_t look_index, ps_sprite *sprites) {
    const ps_sprite_values values = *shared_values;
    const size_t count = values.count;

    /* Floats. The velocity waits where the streak will be, and the colour in the last four. */
    const double *sources[PS_FIELDS] = {
        values.position[0], values.position[1], values.position[2], values.sizes,
        values.velocity[0], values.velocity[1], values.velocity[2], values.rotations_deg,
        values.color[0],    values.color[1],    values.color[2],    values.color[3]};
    _Alignas(PS_CACHE_LINE) field_column fields[PS_FIELDS];
    const ps_field *columns[PS_FIELDS];
    ps_field *floats[PS_FIELDS];
    PS_UNROLL_FULLY
    for (size_t field = 0; field < PS_FIELDS; field++)
        columns[field] = floats[field] = fields[field];
    const size_t padded = values.padded_count, size = count * sizeof *sprites;
    ps_fetch_share(sprites, size, 0, 3);
    bool fits = ps_narrow_to_floats(sources, 4, padded, floats);
    ps_fetch_share(sprites, size, 1, 3);
    fits &= ps_narrow_to_floats(sources + STREAK_FIELDS, 3, padded, floats + STREAK_FIELDS);
    /* A table does not refuse a rotation that is not finite either. */
    ps_narrow_to_floats(sources + ROTATION_FIELD, 1, padded, floats + ROTATION_FIELD);
    ps_fetch_share(sprites, size, 2, 3);
    fits &= ps_narrow_to_floats(sources + RED_GREEN_FIELD, 4, padded, floats + RED_GREEN_FIELD);

    static const field_column zeros = {0};
    if (look->stretch_us)
        make_streaks(&values, look, fields + STREAK_FIELDS);
    else if (look->is_ribbon)
        make_ribbon_fields(&values, fields + STREAK_FIELDS);
    else if (ps_look_is_oriented(look))
        pack_orientations(&values, fields + STREAK_FIELDS);
    else
        for (int axis = 0; axis < 3; axis++)
            columns[STREAK_FIELDS + axis] = zeros;

    /* The four channels are read before their two fields of halves overwrite the first two. */
    field_column *color = fields + RED_GREEN_FIELD;
    PS_FOR_EACH(i, padded) {
        const uint32_t red = half_bits(color[0][i], BRIGHTEST),
                       green = half_bits(color[1][i], BRIGHTEST),
                       blue = half_bits(color[2][i], BRIGHTEST), alpha = half_bits(color[3][i], 1);
        fields[RED_GREEN_FIELD][i] = red | green << 16;
        fields[BLUE_ALPHA_FIELD][i] = blue | alpha << 16;
    }
    make_look_fields(&values, look, look_index, fields);
    ps_weave_fields(simd, columns, count, sprites, sizeof *sprites);
    return fits;
}
PS_TRIPLETS(bool, store_sprites,
            (int simd, const ps_sprite_values *values, const ps_look *look, uint16_t look_index,
             ps_sprite *sprites),
            (simd, values, look, look_index, sprites))

bool ps_store_sprites(int simd, const ps_sprite_values *values, const ps_look *look,
                      uint16_t look_index, ps_sprite *sprites) {
    PS_ASSERT(values->count <= PS_SPRITES_AT_ONCE);
    return PS_PICK_WIDEST(simd, store_sprites)(simd, values, look, look_index, sprites);
}

/* ---- From a table ---- */

typedef struct {
    const ps_sprite_columns *columns;
    const ps_look *looks;
    size_t look_count;
    ps_sprite *sprites;
    int simd;
} sprite_job;

enum { ROWS_AT_ONCE = 64 };

static void load_or_zero(ps_column column, size_t row, size_t count, double *values) {
    if (column.data)
        ps_load_f64(column, row, count, values);
    else
        memset(values, 0, count * sizeof *values);
}

static void make_some_sprites(const sprite_job *job, size_t row, size_t count) {
    const ps_sprite_columns *columns = job->columns;
    struct {
        double position[3][ROWS_AT_ONCE], velocity[3][ROWS_AT_ONCE], color[4][ROWS_AT_ONCE];
        double size[ROWS_AT_ONCE], look[ROWS_AT_ONCE], rotation_deg[ROWS_AT_ONCE],
            age_us[ROWS_AT_ONCE], lifetime_us[ROWS_AT_ONCE], variant[ROWS_AT_ONCE];
        double orientation[4][ROWS_AT_ONCE];
    } given;
    for (int axis = 0; axis < 3; axis++) {
        load_or_zero(columns->position[axis], row, count, given.position[axis]);
        load_or_zero(columns->velocity[axis], row, count, given.velocity[axis]);
    }
    for (int part = 0; part < 4; part++) {
        load_or_zero(columns->color[part], row, count, given.color[part]);
        load_or_zero(columns->orientation[part], row, count, given.orientation[part]);
    }
    load_or_zero(columns->size, row, count, given.size);
    load_or_zero(columns->look, row, count, given.look);
    load_or_zero(columns->rotation_deg, row, count, given.rotation_deg);
    load_or_zero(columns->age_us, row, count, given.age_us);
    load_or_zero(columns->lifetime_us, row, count, given.lifetime_us);
    load_or_zero(columns->variant, row, count, given.variant);

    /* Each stretch of rows with one look. */
    for (size_t i = 0, end; i < count; i = end) {
        for (end = i + 1; end < count && given.look[end] == given.look[i];)
            end++;
        const uint16_t look = (uint16_t)ps_clamped(given.look[i], 0, (double)(job->look_count - 1));
        const ps_sprite_values values = {
            .count = end - i,
            .padded_count = end - i,
            .position = {given.position[0] + i, given.position[1] + i, given.position[2] + i},
            .velocity = {given.velocity[0] + i, given.velocity[1] + i, given.velocity[2] + i},
            .color = {given.color[0] + i, given.color[1] + i, given.color[2] + i,
                      given.color[3] + i},
            .sizes = given.size + i,
            .rotations_deg = given.rotation_deg + i,
            .ages_us = given.age_us + i,
            .lifetimes_us = given.lifetime_us + i,
            .variants = given.variant + i,
            .orientation = {given.orientation[0] + i, given.orientation[1] + i,
                            given.orientation[2] + i, given.orientation[3] + i},
            .has_no_ages = !columns->age_us.data};
        ps_store_sprites(job->simd, &values, job->looks + look, look, job->sprites + row + i);
    }
}

static unsigned make_span_of_sprites(void *job, ps_span span) {
    for (size_t row = span.begin; row < span.end; row += ROWS_AT_ONCE)
        make_some_sprites(job, row, PS_MIN(span.end - row, (size_t)ROWS_AT_ONCE));
    return 0;
}

void ps_make_sprites(const ps_context *context, const ps_sprite_columns *columns,
                     const ps_look *looks, size_t look_count, ps_sprite *sprites) {
    PS_ASSERT(looks && look_count && look_count <= PS_MAX_LOOKS);
    sprite_job job = {columns, looks, look_count, sprites, context->simd};
    ps_for_rows(context, columns->count, make_span_of_sprites, &job);
}
