/* Any type and stride to a plain block. */
#include "column.h"

#include "gather.h"

/* memcpy, because a field of a packed record need not be aligned. */
#define COPY_CELLS(From, To, step) \
    PS_UNROLL \
    for (size_t i = 0; i < count; i++) { \
        From value; \
        memcpy(&value, cell, sizeof value); \
        cell += (step); \
        out[i] = (To)value; \
    }

/* A constant stride lets the compiler vectorise the contiguous case. */
#define LOAD_CASE(type, From, To) \
    case type: \
        if (column.stride == (ptrdiff_t)sizeof(From)) { \
            COPY_CELLS(From, To, (ptrdiff_t)sizeof(From)) \
        } else { \
            COPY_CELLS(From, To, column.stride) \
        } \
        break;

#define DEFINE_LOAD(name, To, Float, Double) \
    void name(ps_column column, size_t row, size_t count, To *restrict out) { \
        const char *cell = ps_cell(column, row); \
        switch (column.type) { \
            LOAD_CASE(PS_U8, uint8_t, To) \
            LOAD_CASE(PS_I8, int8_t, To) \
            LOAD_CASE(PS_U16, uint16_t, To) \
            LOAD_CASE(PS_I16, int16_t, To) \
            LOAD_CASE(PS_U32, uint32_t, To) \
            LOAD_CASE(PS_I32, int32_t, To) \
            LOAD_CASE(PS_U64, uint64_t, To) \
            LOAD_CASE(PS_I64, int64_t, To) \
            LOAD_CASE(PS_F32, Float, To) \
            LOAD_CASE(PS_F64, Double, To) \
        } \
    }

DEFINE_LOAD(ps_load_u32, uint32_t, uint32_t, uint64_t)
DEFINE_LOAD(ps_load_u64, uint64_t, uint32_t, uint64_t)
DEFINE_LOAD(ps_load_f32, float, float, double)
DEFINE_LOAD(ps_load_f64, double, float, double)

void ps_load_u64_at(ps_column column, const uint32_t *rows, size_t count, uint64_t *out) {
    PS_ASSERT(count <= PS_BLOCK);
    uint64_t cells[PS_BLOCK];
    size_t size = ps_type_size(column.type);
    ps_gather_rows(column.data, column.stride, size, rows, count, UINT32_MAX, cells,
                   (ptrdiff_t)size);
    ps_load_u64(ps_column_of(cells, column.type), 0, count, out);
}
