/* Numbers and lists from a .pscene. */
#include "reader.h"

static const char CUT_SHORT[] = "the scene is cut short, or damaged";

void ps_refuse(ps_reader *reader, const char *fault) {
    reader->fault = reader->fault ? reader->fault : fault;
    reader->left = 0;
}

void ps_refuse_fault(ps_reader *reader, const char *fault) {
    if (fault)
        ps_refuse(reader, fault);
}

const void *ps_read_in_place(ps_reader *reader, size_t size) {
    if (size > reader->left) {
        ps_refuse(reader, CUT_SHORT);
        return NULL;
    }
    reader->next += size;
    reader->left -= size;
    return reader->next - size;
}

void ps_read_bytes(ps_reader *reader, void *out, size_t size) {
    const void *bytes = ps_read_in_place(reader, size);
    if (bytes)
        memcpy(out, bytes, size);
    else
        memset(out, 0, size);
}

ps_name ps_read_name(ps_reader *reader) {
    ps_name name = {{0}};
    ps_read_bytes(reader, name.text, PS_NAME_SIZE);
    return name;
}

int64_t ps_read_integer(ps_reader *reader) {
    int64_t value;
    ps_read_bytes(reader, &value, sizeof value);
    return value;
}

bool ps_read_flag(ps_reader *reader) {
    int64_t value = ps_read_integer(reader);
    if (value != 0 && value != 1)
        ps_refuse(reader, "the scene has a flag that is neither 0 nor 1");
    return value == 1;
}

double ps_read_real(ps_reader *reader) {
    double value;
    ps_read_bytes(reader, &value, sizeof value);
    return value;
}

void ps_read_vector(ps_reader *reader, double vector[3]) {
    ps_read_bytes(reader, vector, 3 * sizeof *vector);
}

size_t ps_read_length(ps_reader *reader, size_t item_size) {
    uint64_t length = (uint64_t)ps_read_integer(reader);
    if (length <= reader->left / item_size)
        return (size_t)length;
    ps_refuse(reader, CUT_SHORT);
    return 0;
}

const void *ps_read_items(ps_reader *reader, size_t count, size_t item_size) {
    if (count && count > reader->left / item_size)
        ps_refuse(reader, CUT_SHORT);
    if (!count || reader->fault)
        return NULL;
    void *items = ps_arena_take(&reader->arena, count, item_size);
    const void *bytes = ps_read_in_place(reader, count * item_size);
    if (items && bytes)
        memcpy(items, bytes, count * item_size);
    return items;
}

ps_curve ps_read_curve(ps_reader *reader, size_t width) {
    ps_curve curve = {.count = ps_read_length(reader, (1 + width) * sizeof(double))};
    curve.keys = ps_read_items(reader, curve.count, sizeof(double));
    curve.values = ps_read_items(reader, curve.count, width * sizeof(double));
    return curve;
}

ps_value ps_read_value(ps_reader *reader) {
    ps_value value;
    value.least = ps_read_real(reader);
    value.most = ps_read_real(reader);
    value.curve = ps_read_curve(reader, 1);
    return value;
}

ps_trajectory ps_read_trajectory(ps_reader *reader) {
    ps_trajectory trajectory = {.path = ps_read_curve(reader, 3)};
    if (ps_read_flag(reader))
        trajectory.rotations = ps_read_items(reader, trajectory.path.count, 4 * sizeof(double));
    trajectory.jumps = ps_read_items(reader, trajectory.path.count, 1);
    return trajectory;
}
