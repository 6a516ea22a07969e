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

static PyObject *load_scene(PyObject *Py_UNUSED(module), PyObject *packed) {
    char *bytes;
    Py_ssize_t signed_size;
    if (PyBytes_AsStringAndSize(packed, &bytes, &signed_size) < 0)
        return NULL;
    const size_t size = (size_t)signed_size;
    size_t memory_size;
    const char *fault;
    RUN_KERNEL(size, fault = ps_measure_scene(bytes, size, &memory_size));
    if (!is_sound(fault))
        return NULL;
    loaded_scene *loaded = PyMem_Malloc(sizeof *loaded + memory_size);
    if (!loaded)
        return PyErr_NoMemory();
    RUN_KERNEL(size,
               fault = ps_load_scene(bytes, size, loaded->memory, memory_size, &loaded->scene));
    PyObject *capsule = is_sound(fault) ? PyCapsule_New(loaded, SCENE_CAPSULE, free_scene) : NULL;
    if (!capsule)
        PyMem_Free(loaded);
    return capsule;
}

PyMethodDef scene_functions[] = {
    {"load_scene", load_scene, METH_O, NULL},
    {0},
};
