/* The one loader, for effects, looks and whole scenes. What it has loaded never changes, so a
   capsule holds it and threads share it. */
#include "binding.h"

static const char SCENE_CAPSULE[] = "partsort.scene";

typedef struct {
    ps_scene scene;
    uint64_t memory[];
} loaded_scene;

const ps_scene *as_scene(PyObject *capsule) {
    const loaded_scene *loaded = PyCapsule_GetPointer(capsule, SCENE_CAPSULE);
    return loaded ? &loaded->scene : NULL;
}

static void free_scene(PyObject *capsule) {
    PyMem_Free(PyCapsule_GetPointer(capsule, SCENE_CAPSULE));
}

static PyObject *load_files(const ps_file *files, size_t count) {
    size_t size = 0, memory_size;
    for (size_t i = 0; i < count; i++)
        size += files[i].size;
    const char *fault;
    RUN_KERNEL(size, fault = ps_measure_scenes(files, count, &memory_size));
    if (!is_sound(fault))
        return NULL;
    loaded_scene *loaded = PyMem_Malloc(sizeof *loaded + memory_size);
    if (!loaded)
        return PyErr_NoMemory();
    RUN_KERNEL(size,
               fault = ps_load_scenes(files, count, loaded->memory, memory_size, &loaded->scene));
    PyObject *capsule = is_sound(fault) ? PyCapsule_New(loaded, SCENE_CAPSULE, free_scene) : NULL;
    if (!capsule)
        PyMem_Free(loaded);
    return capsule;
}

/* Each argument is the bytes of one file. */
static PyObject *load_scene(PyObject *Py_UNUSED(module), PyObject *args) {
    const size_t count = (size_t)PyTuple_Size(args);
    ps_file *files = PyMem_Calloc(count + 1, sizeof *files);
    if (!files)
        return PyErr_NoMemory();
    size_t done = 0;
    for (; done < count; done++) {
        PyObject *packed = PyTuple_GetItem(args, (Py_ssize_t)done);
        if (!(files[done].bytes = PyBytes_AsString(packed)))
            break;
        files[done].size = (size_t)PyBytes_Size(packed);
    }
    PyObject *capsule = done == count ? load_files(files, count) : NULL;
    PyMem_Free(files);
    return capsule;
}

/* Gives (kind, depth_step, tolerance, band, is_radial, has_pivot, pivot). */
static PyObject *order_of(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const ps_scene *scene = as_scene(capsule);
    if (!scene)
        return NULL;
    const ps_order order = scene->order;
    return Py_BuildValue("sfffii(ddd)", ps_order_traits_of(order.kind)->name, order.depth_step,
                         order.tolerance, order.band, order.is_radial, order.has_pivot,
                         order.pivot[0], order.pivot[1], order.pivot[2]);
}

static bool has_stage(const ps_effect_def *effect, ps_stage_kind kind) {
    for (size_t i = 0; i < effect->stage_count; i++)
        if (effect->stages[i].kind == kind)
            return true;
    return false;
}

/* What an effect's stages add to the columns of its table. */
typedef struct {
    bool turns, orients_quads, is_ribbon;
} effect_traits;

static effect_traits traits_of(const ps_effect_def *effect) {
    return (effect_traits){.turns = has_stage(effect, PS_STAGE_ROTATION),
                           .orients_quads = has_stage(effect, PS_STAGE_CARRIER) ||
                                            has_stage(effect, PS_STAGE_TUMBLE),
                           .is_ribbon = has_stage(effect, PS_STAGE_RIBBON)};
}

/* Gives the traits of the youngest effect of a loaded family. */
static PyObject *traits_of_effect(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const ps_effect_def *effect = as_effect(capsule);
    if (!effect)
        return NULL;
    const effect_traits traits = traits_of(effect);
    return Py_BuildValue("ii", traits.turns, traits.orients_quads);
}

/* Gives whether the scene has instances, and whether any layer turns, picks random cells, is a
   ribbon, has an oriented look, and orients that look by itself. Those decide the columns of its
   tables. */
static PyObject *traits_of_scene(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const ps_scene *scene = as_scene(capsule);
    if (!scene)
        return NULL;
    bool turns = false, has_variants = false, is_oriented = false, orients_itself = false,
         has_ribbons = false;
    for (size_t i = 0; i < scene->layer_count; i++) {
        const effect_traits traits = traits_of(scene->layers[i].effect);
        const ps_look *look = scene->looks + scene->layers[i].look;
        turns |= traits.turns;
        has_ribbons |= traits.is_ribbon;
        has_variants |= look->texture.cell_count > 1 && look->play != PS_PLAY_OVER_LIFE;
        is_oriented |= ps_look_is_oriented(look);
        orients_itself |= ps_look_is_oriented(look) && traits.orients_quads;
    }
    return Py_BuildValue("iiiiii", scene->instances != NULL, turns, has_variants, has_ribbons,
                         is_oriented, orients_itself);
}

/* Gives whether the scene is_srgb, and the time by which it has shown what it does: its end, or for
   an instance with no end, twice as long as a particle's descendants can live. */
static PyObject *preview_of_scene(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const ps_scene *scene = as_scene(capsule);
    if (!scene)
        return NULL;
    const ps_instance once = ps_default_instance(0),
                      *instances = scene->instances ? scene->instances : &once;
    double reach_us = 0, shown_us = 0;
    for (size_t i = 0; i < scene->layer_count; i++)
        reach_us = fmax(reach_us, (double)ps_effect_reach_us(scene->layers[i].effect));
    for (size_t i = 0; i < (scene->instances ? scene->instance_count : 1); i++) {
        const int64_t end_us = ps_instance_end_us(scene, instances + i);
        shown_us =
            fmax(shown_us, end_us < INT64_MAX ? (double)end_us
                                              : (double)instances[i].start_us + 2 * reach_us);
    }
    return Py_BuildValue("id", scene->is_srgb, shown_us);
}

PyMethodDef scene_functions[] = {
    {"preview_of_scene", preview_of_scene, METH_O, NULL},
    {"load_scene", load_scene, METH_VARARGS, NULL},
    {"order_of", order_of, METH_O, NULL},
    {"traits_of_effect", traits_of_effect, METH_O, NULL},
    {"traits_of_scene", traits_of_scene, METH_O, NULL},
    {0},
};
