/* From the bytes of a .pscene to a scene of the header's own structs. docs/pscene.md has the
   format. The same reading measures the memory, and fills it. */
#include "scene.h"

enum {
    FORMAT_VERSION = 2,
    /* The least that one item of each list takes in a file. */
    SHEET_SIZE = 4 * 8 + 4,
    LOOK_SIZE = 9 * 8,
    LAYER_SIZE = 3 * 8,
    INSTANCE_SIZE = 12 * 8
};

/* The Adler-32 of RFC 1950. */
static uint32_t checksum_of(const unsigned char *bytes, size_t size) {
    enum { PRIME = 65521, BYTES_BEFORE_OVERFLOW = 5552 };
    uint32_t sum = 1, sum_of_sums = 0;
    while (size) {
        const size_t count = PS_MIN(size, (size_t)BYTES_BEFORE_OVERFLOW);
        for (size_t i = 0; i < count; i++) {
            sum += bytes[i];
            sum_of_sums += sum;
        }
        sum %= PRIME;
        sum_of_sums %= PRIME;
        bytes += count;
        size -= count;
    }
    return sum_of_sums << 16 | sum;
}

/* Gives the checksum that the rest should have. */
static int64_t read_heading(ps_reader *reader) {
    if (reader->left && memcmp(reader->next, "partsort", PS_MIN(reader->left, (size_t)8)))
        ps_refuse(reader, "this is not a .pscene; partsort export writes one from a scene");
    ps_read_in_place(reader, 8);
    const int64_t version = reader->version = ps_read_integer(reader);
    if (version > FORMAT_VERSION)
        ps_refuse(reader, "the scene is from a newer release of partsort; upgrade to play it");
    if (version < 1)
        ps_refuse(reader, "the scene is damaged: it has no version");
    const uint64_t size = (uint64_t)ps_read_integer(reader);
    const int64_t checksum = ps_read_integer(reader);
    if (size != reader->left)
        ps_refuse(reader, size > reader->left ? "the scene is cut short"
                                              : "the scene has bytes past its end");
    return checksum;
}

/* An integer from 0 to `most`. */
static uint32_t read_bounded(ps_reader *reader, uint32_t most, const char *fault) {
    const uint64_t value = (uint64_t)ps_read_integer(reader);
    if (value <= most)
        return (uint32_t)value;
    ps_refuse(reader, fault);
    return 0;
}

/* ---- Looks ---- */

static ps_sheet read_sheet(ps_reader *reader) {
    const char *fault = "a sheet has at most 8192 pixels, and so cells, on a side";
    ps_sheet sheet;
    sheet.width = (int)read_bounded(reader, PS_MAX_TEXTURE_SIDE, fault);
    sheet.height = (int)read_bounded(reader, PS_MAX_TEXTURE_SIDE, fault);
    sheet.columns = (int)read_bounded(reader, PS_MAX_TEXTURE_SIDE, fault);
    sheet.rows = (int)read_bounded(reader, PS_MAX_TEXTURE_SIDE, fault);
    sheet.pixels = ps_read_in_place(reader, 4 * (size_t)sheet.width * (size_t)sheet.height);
    ps_refuse_fault(reader, ps_sheet_fault(&sheet));
    return sheet;
}

/* Makes the atlas and the textures, which stay NULL while the reader only measures. */
static void read_sheets(ps_reader *reader, ps_scene *scene) {
    const size_t count = scene->texture_count = ps_read_length(reader, SHEET_SIZE);
    ps_texture *textures = scene->textures = PS_TAKE(&reader->arena, ps_texture, count);
    if (!count)
        return;
    /* An arena leaves no gap between lists of texels, so those that follow are one atlas. */
    scene->atlas = PS_TAKE(&reader->arena, ps_texel, 0);
    for (size_t i = 0; i < count; i++) {
        const ps_sheet sheet = read_sheet(reader);
        if (reader->fault)
            return;
        const size_t texels = ps_sheet_texels(&sheet);
        if (PS_TAKE(&reader->arena, ps_texel, texels))
            textures[i] = ps_add_sheet(&sheet, scene->is_srgb, scene->atlas, scene->atlas_texels);
        scene->atlas_texels += texels;
    }
    ps_texel *slack = PS_TAKE(&reader->arena, ps_texel, PS_ATLAS_SLACK);
    if (slack)
        memset(slack, 0, PS_ATLAS_SLACK * sizeof *slack);
    scene->atlas_texels += PS_ATLAS_SLACK;
}

static void read_look_options(ps_reader *reader, ps_look *look) {
    for (size_t left = ps_read_length(reader, PS_NAME_SIZE); left; left--) {
        if (!strcmp(ps_read_name(reader).text, "soft"))
            look->soft = ps_read_real(reader);
        else
            ps_refuse(reader, "a look has an option that is unknown");
    }
}

static void read_looks(ps_reader *reader, ps_scene *scene) {
    scene->is_srgb = ps_read_flag(reader);
    read_sheets(reader, scene);
    scene->look_count = ps_read_length(reader, LOOK_SIZE);
    scene->looks = PS_TAKE(&reader->arena, ps_look, scene->look_count);
    for (size_t i = 0; i < scene->look_count && !reader->fault; i++) {
        ps_look look = ps_default_look();
        const uint64_t sheet = (uint64_t)ps_read_integer(reader);
        if (sheet > scene->texture_count)
            ps_refuse(reader, "a look names a sheet that the scene does not have");
        else if (sheet && scene->textures)
            look.texture = scene->textures[sheet - 1];
        look.play = (ps_play)read_bounded(reader, PS_HOLD_ONE_CELL, "a look's play is unknown");
        look.cells_a_second = ps_read_real(reader);
        look.additive = ps_read_curve(reader, 1);
        look.aspect = ps_read_real(reader);
        look.stretch_us = ps_read_integer(reader);
        ps_read_vector(reader, look.normal);
        if (reader->version >= 2)
            read_look_options(reader, &look);
        if (scene->looks)
            scene->looks[i] = look;
    }
}

/* ---- The other sections ---- */

static void read_effect_list(ps_reader *reader, ps_scene *scene) {
    scene->effects = ps_read_effects(reader, &scene->effect_count);
}

static void read_layers(ps_reader *reader, ps_scene *scene) {
    scene->layer_count = ps_read_length(reader, LAYER_SIZE);
    scene->layers = PS_TAKE(&reader->arena, ps_layer, scene->layer_count);
    for (size_t i = 0; i < scene->layer_count && !reader->fault; i++) {
        const uint64_t effect = (uint64_t)ps_read_integer(reader);
        if (effect >= scene->effect_count)
            ps_refuse(reader, "a layer names an effect that the scene does not have");
        ps_layer layer = {0};
        layer.look = read_bounded(reader, PS_MAX_LOOKS - 1,
                                  "a layer names a look that the scene does not have");
        layer.most = read_bounded(reader, UINT32_MAX, "a layer's max_particles must be below 2^32");
        if (scene->layers && !reader->fault) {
            layer.effect = scene->effects + effect;
            scene->layers[i] = layer;
        }
    }
}

static void read_instance_list(ps_reader *reader, ps_scene *scene) {
    scene->instance_count = ps_read_length(reader, INSTANCE_SIZE);
    scene->instances = PS_TAKE(&reader->arena, ps_instance, scene->instance_count);
    for (size_t i = 0; i < scene->instance_count && !reader->fault; i++) {
        ps_instance instance;
        instance.start_us = ps_read_integer(reader);
        instance.stop_us = ps_read_integer(reader);
        ps_read_vector(reader, instance.position);
        ps_read_bytes(reader, instance.rotation, sizeof instance.rotation);
        instance.scale = ps_read_real(reader);
        instance.seed = (uint64_t)ps_read_integer(reader);
        instance.id =
            read_bounded(reader, PS_MAX_INSTANCE_ID, "an instance's id must be below 2^21");
        if (scene->instances)
            scene->instances[i] = instance;
    }
}

static void read_order(ps_reader *reader, ps_scene *scene) {
    const ps_name name = ps_read_name(reader);
    ps_order_kind kind = 0;
    while (ps_order_traits_of(kind) && strcmp(name.text, ps_order_traits_of(kind)->name))
        kind++;
    if (!ps_order_traits_of(kind))
        ps_refuse(reader, "the order is of a kind that the player does not have");
    ps_order *order = &scene->order;
    order->kind = reader->fault ? PS_ORDER_EXACT : kind;
    order->depth_step = (float)ps_read_real(reader);
    order->tolerance = (float)ps_read_real(reader);
    order->band = (float)ps_read_real(reader);
    order->is_radial = ps_read_flag(reader);
    order->has_pivot = ps_read_flag(reader);
    ps_read_vector(reader, order->pivot);
}

/* Each may be left out, but they come in this order. */
static ps_scene read_sections(ps_reader *reader) {
    static const struct {
        char name[PS_NAME_SIZE];
        void (*read)(ps_reader *reader, ps_scene *scene);
    } sections[] = {{"effects", read_effect_list},
                    {"looks", read_looks},
                    {"layers", read_layers},
                    {"instances", read_instance_list},
                    {"order", read_order}};
    const size_t count = sizeof sections / sizeof *sections;
    ps_scene scene = {0};
    for (size_t next = 0; reader->left; next++) {
        const ps_name name = ps_read_name(reader);
        while (next < count && strcmp(name.text, sections[next].name))
            next++;
        if (next == count)
            ps_refuse(reader, "the scene has a section that is unknown, or out of its place");
        else
            sections[next].read(reader, &scene);
    }
    return scene;
}

const char *ps_measure_scene(const void *bytes, size_t size, size_t *memory_size) {
    ps_reader reader = {.next = bytes, .left = size};
    const int64_t checksum = read_heading(&reader);
    if (!reader.fault && checksum != checksum_of((const unsigned char *)reader.next, reader.left))
        ps_refuse(&reader, "the scene is damaged: its checksum is wrong");
    read_sections(&reader);
    if (reader.arena.used == SIZE_MAX)
        ps_refuse(&reader, "the scene needs more memory than can be addressed");
    /* Never 0, so that an empty list of instances has an address, and is not taken for none. */
    *memory_size = reader.fault ? 0 : PS_MAX(reader.arena.used, (size_t)PS_SCRATCH_ALIGNMENT);
    return reader.fault;
}

const char *ps_load_scene(const void *bytes, size_t size, void *memory, size_t memory_size,
                          ps_scene *scene) {
    size_t needed;
    const char *fault = ps_measure_scene(bytes, size, &needed);
    if (fault)
        return fault;
    if (memory_size < needed || !memory)
        return "the memory is smaller than ps_measure_scene gives";
    ps_reader reader = {.next = bytes, .left = size, .arena = ps_arena_on(memory)};
    read_heading(&reader);
    const ps_scene loaded = read_sections(&reader);
    fault = reader.fault ? reader.fault : ps_scene_fault_but_effects(&loaded);
    if (!fault)
        *scene = loaded;
    return fault;
}
