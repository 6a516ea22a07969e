/* From the bytes of a .pscene to a scene of the header's own structs. docs/pscene.md has the
   format. The same reading measures the memory, and fills it. */
#include "scene.h"

enum {
    FORMAT_VERSION = 2,
    /* The least that one item of each list takes in a file. */
    SHEET_SIZE = 4 * 8 + 4,
    LOOK_SIZE = 9 * 8,
    LAYER_SIZE = 3 * 8,
    INSTANCE_SIZE = 12 * 8,
    MOST_SHARED_SHEETS = 256
};

static const char TOO_LARGE[] = "the scene needs more memory than can be addressed";

/* Each file's items are added to the lists of one scene. While the reader only measures, those
   lists are NULL, and just their counts grow. */
typedef struct {
    ps_reader reader;
    ps_scene scene;
    ps_scene before;   /* the counts before the present file */
    ps_file_info info; /* of the present file */
    bool has_display, has_instances;
    ps_sheet sheets[MOST_SHARED_SHEETS]; /* of the first textures */
} scene_loader;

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

static bool is_same_sheet(const ps_sheet *a, const ps_sheet *b) {
    return a->width == b->width && a->height == b->height && a->columns == b->columns &&
           a->rows == b->rows &&
           !memcmp(a->pixels, b->pixels, 4 * (size_t)a->width * (size_t)a->height);
}

/* Returns the index of a sheet's texture, which is added unless an earlier file had that sheet. */
static size_t add_texture(scene_loader *loader, const ps_sheet *sheet) {
    ps_scene *scene = &loader->scene;
    for (size_t i = 0; i < PS_MIN(loader->before.texture_count, (size_t)MOST_SHARED_SHEETS); i++)
        if (is_same_sheet(sheet, loader->sheets + i))
            return i;
    if (scene->texture_count < MOST_SHARED_SHEETS)
        loader->sheets[scene->texture_count] = *sheet;
    if (scene->textures)
        scene->textures[scene->texture_count] =
            ps_add_sheet(sheet, scene->is_srgb, scene->atlas, scene->atlas_texels);
    scene->atlas_texels += ps_sheet_texels(sheet); /* which is less than the sheet's bytes */
    return scene->texture_count++;
}

static void read_look_options(ps_reader *reader, ps_look *look) {
    for (size_t left = ps_read_length(reader, PS_NAME_SIZE); left; left--) {
        const ps_name name = ps_read_name(reader);
        if (!strcmp(name.text, "soft"))
            look->soft = ps_read_real(reader);
        else if (!strcmp(name.text, "axis"))
            ps_read_vector(reader, look->axis);
        else if (!strcmp(name.text, "ribbon"))
            look->is_ribbon = true;
        else
            ps_refuse(reader, "a look has an option that is unknown");
    }
}

static void read_looks(scene_loader *loader) {
    ps_reader *reader = &loader->reader;
    ps_scene *scene = &loader->scene;
    const bool is_srgb = ps_read_flag(reader);
    if (loader->has_display && is_srgb != scene->is_srgb)
        ps_refuse(reader,
                  "the scenes differ in display, so their light cannot be blended together");
    scene->is_srgb = is_srgb;
    loader->has_display = true;

    const size_t sheet_count = ps_read_length(reader, SHEET_SIZE);
    size_t *texture_of_sheet = PS_TAKE(&reader->arena, size_t, sheet_count);
    for (size_t i = 0; i < sheet_count; i++) {
        const ps_sheet sheet = read_sheet(reader);
        if (reader->fault)
            return;
        const size_t texture = add_texture(loader, &sheet);
        if (texture_of_sheet)
            texture_of_sheet[i] = texture;
    }
    for (size_t left = ps_read_length(reader, LOOK_SIZE); left && !reader->fault; left--) {
        ps_look look = ps_default_look();
        const uint64_t sheet = (uint64_t)ps_read_integer(reader);
        if (sheet > sheet_count)
            ps_refuse(reader, "a look names a sheet that the scene does not have");
        else if (sheet && texture_of_sheet)
            look.texture = scene->textures[texture_of_sheet[sheet - 1]];
        look.play = (ps_play)read_bounded(reader, PS_HOLD_ONE_CELL, "a look's play is unknown");
        look.cells_a_second = ps_read_real(reader);
        look.additive = ps_read_curve(reader, 1);
        look.aspect = ps_read_real(reader);
        look.stretch_us = ps_read_integer(reader);
        ps_read_vector(reader, look.normal);
        if (reader->version >= 2)
            read_look_options(reader, &look);
        if (scene->looks)
            scene->looks[scene->look_count] = look;
        scene->look_count++;
    }
}

/* ---- The other sections ---- */

static void read_effect_list(scene_loader *loader) {
    ps_scene *scene = &loader->scene;
    scene->effect_count += ps_read_effects(
        &loader->reader, scene->effects ? scene->effects + scene->effect_count : NULL);
}

static const char *read_text(ps_reader *reader) {
    const size_t size = ps_read_length(reader, 1);
    const char *bytes = ps_read_in_place(reader, size);
    char *text = size ? PS_TAKE(&reader->arena, char, size + 1) : NULL;
    if (text) {
        memcpy(text, bytes, size);
        text[size] = 0;
    }
    return text;
}

static void read_layers(scene_loader *loader) {
    ps_reader *reader = &loader->reader;
    ps_scene *scene = &loader->scene;
    const ps_scene *before = &loader->before;
    for (size_t left = ps_read_length(reader, LAYER_SIZE); left && !reader->fault; left--) {
        const uint64_t effect = (uint64_t)ps_read_integer(reader);
        if (effect >= scene->effect_count - before->effect_count)
            ps_refuse(reader, "a layer names an effect that the scene does not have");
        const uint64_t look = (uint64_t)ps_read_integer(reader);
        if (look >= scene->look_count - before->look_count)
            ps_refuse(reader, "a layer names a look that the scene does not have");
        ps_layer layer = {.look = (uint32_t)(before->look_count + look),
                          .scene = (uint32_t)before->file_count};
        layer.most = read_bounded(reader, UINT32_MAX, "a layer's max_particles must be below 2^32");
        layer.name = reader->version >= 2 ? read_text(reader) : NULL;
        if (scene->layers && !reader->fault) {
            layer.effect = scene->effects + before->effect_count + effect;
            scene->layers[scene->layer_count] = layer;
        }
        scene->layer_count++;
    }
}

static void read_instance_list(scene_loader *loader) {
    ps_reader *reader = &loader->reader;
    ps_scene *scene = &loader->scene;
    loader->has_instances = true;
    loader->info.plays_once = false;
    for (size_t left = ps_read_length(reader, INSTANCE_SIZE); left && !reader->fault; left--) {
        ps_instance instance = ps_default_instance(0);
        instance.start_us = ps_read_integer(reader);
        instance.stop_us = ps_read_integer(reader);
        ps_read_vector(reader, instance.position);
        ps_read_bytes(reader, instance.rotation, sizeof instance.rotation);
        instance.scale = ps_read_real(reader);
        instance.seed = (uint64_t)ps_read_integer(reader);
        instance.id =
            read_bounded(reader, PS_MAX_INSTANCE_ID, "an instance's id must be below 2^21");
        instance.scene = (uint32_t)loader->before.file_count;
        if (reader->version >= 2) {
            ps_read_bytes(reader, instance.tint, sizeof instance.tint);
            instance.density = ps_read_real(reader);
        }
        if (scene->instances)
            scene->instances[scene->instance_count] = instance;
        scene->instance_count++;
    }
}

static void read_order(scene_loader *loader) {
    ps_reader *reader = &loader->reader;
    const ps_name name = ps_read_name(reader);
    ps_order order = {0};
    while (ps_order_traits_of(order.kind) &&
           strcmp(name.text, ps_order_traits_of(order.kind)->name))
        order.kind++;
    if (!ps_order_traits_of(order.kind))
        ps_refuse(reader, "the order is of a kind that the player does not have");
    order.depth_step = (float)ps_read_real(reader);
    order.tolerance = (float)ps_read_real(reader);
    order.band = (float)ps_read_real(reader);
    order.is_radial = ps_read_flag(reader);
    order.has_pivot = ps_read_flag(reader);
    ps_read_vector(reader, order.pivot);
    if (!loader->before.file_count)
        loader->scene.order = order;
}

static ps_bounds read_bounds(ps_reader *reader) {
    ps_bounds bounds;
    ps_read_bytes(reader, &bounds, sizeof bounds);
    for (int axis = 0; axis < 3; axis++)
        if (!(bounds.least[axis] <= bounds.most[axis]))
            ps_refuse(reader, "the scene's bounds must have their least corner first");
    return bounds;
}

static void read_extent(scene_loader *loader) {
    loader->info.duration_us = ps_read_integer(&loader->reader);
    loader->info.bounds = read_bounds(&loader->reader);
    loader->info.instance_bounds = read_bounds(&loader->reader);
}

/* Each may be left out, but they come in this order. */
static void read_sections(scene_loader *loader) {
    static const struct {
        char name[PS_NAME_SIZE];
        void (*read)(scene_loader *loader);
    } sections[] = {{"effects", read_effect_list}, {"looks", read_looks},
                    {"layers", read_layers},       {"instances", read_instance_list},
                    {"order", read_order},         {"extent", read_extent}};
    const size_t count = sizeof sections / sizeof *sections;
    for (size_t next = 0; loader->reader.left; next++) {
        const ps_name name = ps_read_name(&loader->reader);
        while (next < count && strcmp(name.text, sections[next].name))
            next++;
        if (next == count)
            ps_refuse(&loader->reader,
                      "the scene has a section that is unknown, or out of its place");
        else
            sections[next].read(loader);
    }
}

/* ---- Whole files ---- */

static void read_files(scene_loader *loader, const ps_file *files, size_t count) {
    const ps_bounds everywhere = {{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL},
                                  {HUGE_VAL, HUGE_VAL, HUGE_VAL}};
    ps_reader *reader = &loader->reader;
    if (!count || count > PS_MAX_FILES)
        ps_refuse(reader, "a player has from 1 to 1024 scenes");
    /* Files may share their bytes. No count can wrap if the sum of their sizes does not. */
    for (size_t i = 0, room = SIZE_MAX; i < count && !reader->fault; room -= files[i++].size)
        if (files[i].size > room)
            ps_refuse(reader, TOO_LARGE);
    for (size_t i = 0; i < count && !reader->fault; i++, loader->scene.file_count++) {
        reader->next = files[i].bytes;
        reader->left = files[i].size;
        loader->before = loader->scene;
        loader->info = (ps_file_info){INT64_MAX, everywhere, everywhere, .plays_once = count > 1};
        const int64_t checksum = read_heading(reader);
        const bool is_measuring = !loader->scene.files;
        if (is_measuring && !reader->fault &&
            checksum != checksum_of((const unsigned char *)reader->next, reader->left))
            ps_refuse(reader, "the scene is damaged: its checksum is wrong");
        read_sections(loader);
        if (!is_measuring)
            loader->scene.files[i] = loader->info;
    }
}

/* Takes the lists of a scene that has the counts of `measured`, and returns that scene empty. */
static ps_scene lay_out_scene(ps_arena *arena, const ps_scene *measured, bool has_instances) {
    ps_scene scene = {0};
    scene.files = PS_TAKE(arena, ps_file_info, measured->file_count);
    scene.effects = PS_TAKE(arena, ps_effect_def, measured->effect_count);
    scene.layers = PS_TAKE(arena, ps_layer, measured->layer_count);
    scene.looks = PS_TAKE(arena, ps_look, measured->look_count);
    scene.textures = PS_TAKE(arena, ps_texture, measured->texture_count);
    if (measured->texture_count)
        scene.atlas = PS_TAKE(arena, ps_texel, measured->atlas_texels + PS_ATLAS_SLACK);
    if (has_instances)
        scene.instances = PS_TAKE(arena, ps_instance, measured->instance_count);
    return scene;
}

static const char *measure_files(scene_loader *loader, const ps_file *files, size_t count,
                                 size_t *memory_size) {
    memset(loader, 0, offsetof(scene_loader, sheets));
    read_files(loader, files, count);
    lay_out_scene(&loader->reader.arena, &loader->scene, loader->has_instances);
    if (loader->reader.arena.used == SIZE_MAX)
        ps_refuse(&loader->reader, TOO_LARGE);
    *memory_size = loader->reader.fault ? 0 : loader->reader.arena.used;
    return loader->reader.fault;
}

const char *ps_measure_scenes(const ps_file *files, size_t count, size_t *memory_size) {
    scene_loader loader;
    return measure_files(&loader, files, count, memory_size);
}

const char *ps_load_scenes(const ps_file *files, size_t count, void *memory, size_t memory_size,
                           ps_scene *scene) {
    scene_loader loader;
    size_t needed;
    const char *fault = measure_files(&loader, files, count, &needed);
    if (fault)
        return fault;
    if (memory_size < needed || !memory)
        return "the memory is smaller than ps_measure_scene gives";
    loader.reader = (ps_reader){.arena = ps_arena_on(memory)};
    loader.scene = lay_out_scene(&loader.reader.arena, &loader.scene, loader.has_instances);
    loader.has_display = false;
    read_files(&loader, files, count);
    if (loader.scene.atlas) {
        memset(loader.scene.atlas + loader.scene.atlas_texels, 0,
               PS_ATLAS_SLACK * sizeof(ps_texel));
        loader.scene.atlas_texels += PS_ATLAS_SLACK;
    }
    fault = loader.reader.fault ? loader.reader.fault : ps_scene_fault_but_effects(&loader.scene);
    if (!fault)
        *scene = loader.scene;
    return fault;
}

const char *ps_measure_scene(const void *bytes, size_t size, size_t *memory_size) {
    return ps_measure_scenes(&(ps_file){bytes, size}, 1, memory_size);
}

const char *ps_load_scene(const void *bytes, size_t size, void *memory, size_t memory_size,
                          ps_scene *scene) {
    return ps_load_scenes(&(ps_file){bytes, size}, 1, memory, memory_size, scene);
}
