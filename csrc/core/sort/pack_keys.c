/* Packing columns into sort keys, a field at a time over a block of rows. All work is in 32-bit
   lanes, of which a vector holds twice as many; a 64-bit value is two of them. */
#include <math.h>

#include "../base/tasks.h"
#include "key_bits.h"

typedef struct {
    const ps_key_layout *layout;
    void *keys;
} pack_job;

/* A block of values. For a depth, the high half marks those that must be refused. */
typedef struct {
    uint32_t half[2][PS_BLOCK];
    int halves;
} key_lanes;

PS_INLINE uint64_t low_bits(int bits) { return UINT64_MAX >> (64 - bits); }

PS_INLINE void load_integers(ps_column column, size_t row, size_t size,
                             key_lanes *restrict levels) {
    levels->halves = 1;
    if (!ps_is_wide(column.type) && !ps_is_signed(column.type)) {
        ps_load_u32(column, row, size, levels->half[0]);
        return;
    }
    uint64_t values[PS_BLOCK];
    ps_load_u64(column, row, size, values);
    uint32_t high = 0;
    for (size_t i = 0; i < size; i++) {
        levels->half[0][i] = (uint32_t)values[i];
        high |= levels->half[1][i] = (uint32_t)(values[i] >> 32);
    }
    levels->halves += high != 0;
}

PS_INLINE void quantize(const ps_key_layout *layout, const ps_key_field *field, size_t row,
                        size_t size, key_lanes *restrict levels) {
    double depths[PS_BLOCK];
    ps_load_f64(field->column, row, size, depths);
    double origin = layout->depth_near, length = layout->depth_far - origin;
    if (origin != 0 || length != 1)
        for (size_t i = 0; i < size; i++)
            depths[i] = (depths[i] - origin) / length;

    const double top = (double)low_bits(field->bits),
                 least = layout->refuses_far_depths ? -1 : -INFINITY,
                 most = layout->refuses_far_depths ? 2 : INFINITY;
    uint64_t all_fit = 1;
    for (size_t i = 0; i < size; i++) {
        double scaled = depths[i] * top;
        double clamped = PS_MIN(top, PS_MAX(0.0, scaled));
        /* Adding 2^52 rounds halves to even; one that went down is put up. floor(x + 0.5) would
           also put up the double just below a half. */
        double even = clamped + 0x1p52;
        uint64_t nearest = ps_double_bits(even) + (clamped - (even - 0x1p52) == 0.5);
        levels->half[0][i] = (uint32_t)nearest;
        all_fit &= (depths[i] >= least) & (depths[i] <= most); /* which NaN is not */
    }
    levels->halves = all_fit ? 1 : 2;
    for (size_t i = 0; levels->halves == 2 && i < size; i++)
        levels->half[1][i] = !(depths[i] >= least && depths[i] <= most);
}

PS_INLINE void order_floats(const ps_key_field *field, size_t row, size_t size,
                            key_lanes *restrict levels) {
    float depths[PS_BLOCK];
    ps_load_f32(field->column, row, size, depths);
    int dropped = 32 - field->bits;
    uint32_t bad = 0;
    for (size_t i = 0; i < size; i++) {
        levels->half[0][i] = ps_key_bits_f32(ps_float_bits(depths[i]), 0) >> dropped;
        bad |= levels->half[1][i] = !ps_float_is_finite(depths[i]);
    }
    levels->halves = bad ? 2 : 1;
}

PS_INLINE bool same_levels(const ps_key_field *a, const ps_key_field *b) {
    return a->column.data == b->column.data && a->column.stride == b->column.stride &&
           a->column.type == b->column.type && a->encoding == b->encoding && a->bits == b->bits;
}

/* The bits of a level that mean it does not fit. */
PS_INLINE uint64_t refused_bits(const ps_key_layout *layout, const ps_key_field *field) {
    if (layout->wrap && field->encoding == PS_INTEGER)
        return 0;
    return ~low_bits(field->bits) | (ps_is_signed(field->column.type) ? UINT64_C(1) << 63 : 0);
}

/* Shifts the masked levels of the field's modes into the keys, and returns their union. */
PS_INLINE uint32_t place_levels(const ps_key_field *field, const uint32_t *restrict levels,
                                uint32_t mask, int shift, const uint32_t *restrict modes,
                                size_t size, uint32_t *restrict keys) {
    uint32_t flip = field->descending ? UINT32_MAX : 0, wanted = field->modes, seen = 0;
    int left = PS_MAX(shift, 0), right = PS_MAX(-shift, 0);
    if (modes && wanted != UINT32_MAX) {
        PS_UNROLL
        for (size_t i = 0; i < size; i++) {
            uint32_t chosen = 0 - (wanted >> modes[i] & 1);
            keys[i] |= ((levels[i] ^ flip) & mask & chosen) << left >> right;
            seen |= levels[i] & chosen;
        }
    } else {
        PS_UNROLL
        for (size_t i = 0; i < size; i++) {
            keys[i] |= ((levels[i] ^ flip) & mask) << left >> right;
            seen |= levels[i];
        }
    }
    return seen;
}

/* Adds each half of the levels to each half of the keys that it reaches. Returns their union. */
PS_INLINE uint64_t add_field(const ps_key_field *field, key_lanes *levels, const uint32_t *modes,
                             size_t size, key_lanes *keys) {
    if (field->bits > 32 && levels->halves == 1)
        memset(levels->half[levels->halves++], 0, size * sizeof(uint32_t));
    uint64_t seen = 0;
    for (int from = 0; from < levels->halves; from++) {
        uint32_t mask = (uint32_t)(low_bits(field->bits) >> 32 * from);
        /* A half with no bits in the field is placed too, for its union. */
        int lowest = mask ? field->shift + 32 * from : 0,
            highest = lowest + ps_bit_width(mask >> 1);
        for (int to = lowest / 32; to <= highest / 32; to++)
            seen |= (uint64_t)place_levels(field, levels->half[from], mask, lowest - 32 * to, modes,
                                           size, keys->half[to])
                    << 32 * from;
    }
    return seen;
}

/* Cuts the modes down to their bits, and returns nonzero if any is not a mode. */
PS_INLINE uint32_t keep_modes(const ps_key_layout *layout, const uint32_t *restrict levels,
                              size_t size, uint32_t *restrict modes) {
    uint32_t mask = (uint32_t)low_bits(layout->fields[0].bits), present = 0;
    for (size_t i = 0; i < size; i++) {
        modes[i] = levels[i] & mask;
        present |= 1u << modes[i];
    }
    return layout->wrap ? 0 : present & ~layout->modes;
}

PS_INLINE unsigned pack_span(void *argument, ps_span span) {
    const pack_job *job = argument;
    const ps_key_layout *layout = job->layout;
    uint64_t bad = 0;
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK) {
        key_lanes levels, keys;
        uint32_t modes[PS_BLOCK];
        size_t size = ps_block_size(row, span.end);
        for (int half = 0; half <= layout->wide; half++)
            memset(keys.half[half], 0, size * sizeof(uint32_t));

        for (size_t f = 0; f < layout->field_count; f++) {
            const ps_key_field *field = layout->fields + f;
            if (f == 0 || !same_levels(field, field - 1)) {
                if (field->encoding == PS_INTEGER)
                    load_integers(field->column, row, size, &levels);
                else if (field->encoding == PS_QUANTIZED)
                    quantize(layout, field, row, size, &levels);
                else
                    order_floats(field, row, size, &levels);
            }
            if (f == 0 && layout->modes)
                bad |= keep_modes(layout, levels.half[0], size, modes);
            bad |= add_field(field, &levels, layout->modes ? modes : NULL, size, &keys) &
                   refused_bits(layout, field);
        }

        uint64_t *wide = job->keys;
        if (layout->wide)
            for (size_t i = 0; i < size; i++)
                wide[row + i] = (uint64_t)keys.half[1][i] << 32 | keys.half[0][i];
        else
            memcpy((uint32_t *)job->keys + row, keys.half[0], size * sizeof(uint32_t));
    }
    return bad != 0;
}
PS_SPAN_TWINS(pack_span)

/* ---- Checking a layout ---- */

enum { MAX_MODE_BITS = 5 }; /* so that a uint32_t has a bit for each mode */

/* What the kernel's memory safety rests on. */
static const char *field_fault(const ps_key_layout *layout, const ps_key_field *field) {
    if ((unsigned)field->encoding > PS_FLOAT || (unsigned)field->column.type > PS_F64)
        return "a field has an unknown encoding or type";
    if (field->bits < 1 || field->bits > (field->encoding == PS_INTEGER ? 64 : 32))
        return "a field has 1 to 32 bits, or up to 64 if it is an integer";
    if (field->shift < 0 || field->shift > (layout->wide ? 64 : 32) - field->bits)
        return "a field lies outside the key";
    if (layout->modes && field == layout->fields && field->bits > MAX_MODE_BITS)
        return "with modes, the first field is the mode, of at most 5 bits";
    return NULL;
}

const char *ps_key_layout_fault(const ps_key_layout *layout) {
    if (!layout->field_count || !layout->fields)
        return "a layout needs at least one field";
    for (size_t i = 0; i < layout->field_count; i++) {
        const ps_key_field *field = layout->fields + i;
        const char *fault = field_fault(layout, field);
        if (fault)
            return fault;
        if (field->encoding == PS_INTEGER && !ps_holds_integers(field->column))
            return "an integer field needs a column of integers";
        double length = layout->depth_far - layout->depth_near;
        if (field->encoding == PS_QUANTIZED && !(length > 0 && length <= DBL_MAX))
            return "a quantized field needs a finite depth_near below depth_far";
        for (const ps_key_field *other = layout->fields; other < field; other++)
            if ((!layout->modes || field->modes & other->modes) &&
                field->shift < other->shift + other->bits &&
                other->shift < field->shift + field->bits)
                return "two fields of one mode share bits";
    }
    return NULL;
}

ps_status ps_pack_keys(const ps_context *context, const ps_key_layout *layout, size_t count,
                       void *keys) {
    for (const ps_key_field *field = layout->fields; field < layout->fields + layout->field_count;
         field++)
        PS_ASSERT((!field->bits || !field_fault(layout, field)) &&
                  ps_is_column(field->column, count));
    pack_job job = {layout, keys};
    return ps_for_rows(context, count, PS_PICK(context->simd, pack_span), &job) ? PS_BAD_VALUE
                                                                                : PS_OK;
}
