/* Curves come as bytes, which nothing can change between counting particles and writing them. */
#include "binding.h"

static int refuse_sizes(void) {
    PyErr_SetString(PyExc_ValueError, "a curve's keys and values do not match");
    return 0;
}

static int as_curve(PyObject *keys, PyObject *values, Py_ssize_t width, ps_curve *curve) {
    Py_ssize_t size = PyBytes_Size(keys);
    if (size < (Py_ssize_t)sizeof(double) || PyBytes_Size(values) != size * width)
        return refuse_sizes();
    *curve = (ps_curve){(size_t)size / sizeof(double), (void *)PyBytes_AsString(keys),
                        (void *)PyBytes_AsString(values)};
    return 1;
}

/* An O& converter for the tuple (times, positions, rotations or nothing, jumps). */
static int as_trajectory(PyObject *tuple, void *address) {
    ps_trajectory *trajectory = address;
    PyObject *times, *positions, *rotations, *jumps;
    if (!PyArg_ParseTuple(tuple, "SSSS", &times, &positions, &rotations, &jumps) ||
        !as_curve(times, positions, 3, &trajectory->path))
        return 0;
    size_t count = trajectory->path.count, rotation_bytes = (size_t)PyBytes_Size(rotations);
    if ((size_t)PyBytes_Size(jumps) != count ||
        (rotation_bytes && rotation_bytes != 4 * count * sizeof(double)))
        return refuse_sizes();
    trajectory->rotations = rotation_bytes ? (void *)PyBytes_AsString(rotations) : NULL;
    trajectory->jumps = (void *)PyBytes_AsString(jumps);
    return 1;
}

static PyObject *read_trajectory(PyObject *Py_UNUSED(module), PyObject *args) {
    ps_trajectory trajectory;
    PyObject *times_array, *out;
    int rotations;
    size_t count;
    ps_column times;
    double *values;
    if (!PyArg_ParseTuple(args, "O&OpO", as_trajectory, &trajectory, &times_array, &rotations,
                          &out) ||
        !row_count(times_array, &count) || !as_column(times_array, count, &times) ||
        !(values = as_output(out, count * (rotations ? 4 : 3), sizeof *values)))
        return NULL;
    if (rotations && !trajectory.rotations)
        return PyErr_Format(PyExc_ValueError, "the trajectory has no rotations");
    RUN_KERNEL(count, ps_trajectory_read(&trajectory, times, count, rotations ? NULL : values,
                                         rotations ? values : NULL));
    return Py_NewRef(Py_None);
}

static PyObject *id_random(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *ids_array, *out;
    unsigned long long seed, channel;
    size_t count;
    ps_column ids;
    double *values;
    if (!PyArg_ParseTuple(args, "OKKO", &ids_array, &seed, &channel, &out) ||
        !row_count(ids_array, &count) || !as_column(ids_array, count, &ids) ||
        !(values = as_output(out, count, sizeof *values)))
        return NULL;
    ps_context context = current_context();
    RUN_KERNEL(count, ps_id_random(&context, ids, count, seed, channel, values));
    return Py_NewRef(Py_None);
}

/* ---- Effects: a capsule holds the struct, and keeps alive what it points into ---- */

static const char EFFECT_CAPSULE[] = "partsort.effect";

typedef enum { PLAIN, SCHEDULE, TRAJECTORY, CURVE, MESH, PARENT } setting_kind;

#define NAMED(name, kind, field, width) \
    {name, kind, offsetof(ps_full_effect, field), sizeof(((ps_full_effect *)0)->field), width}
#define BASE(kind, field, width) NAMED(#field, kind, base.field, width)
#define SETTING(kind, field) NAMED(#field, kind, field, 0)

/* A PLAIN setting comes as the bytes of its field, and a CURVE as those of its keys and values. */
static const struct setting {
    const char *name;
    setting_kind kind;
    size_t offset, size;
    Py_ssize_t width;
} effect_settings[] = {
    BASE(SCHEDULE, schedule, 0),
    BASE(PLAIN, least_lifetime_us, 0),
    BASE(PLAIN, most_lifetime_us, 0),
    BASE(TRAJECTORY, origin, 0),
    BASE(PLAIN, origin_radius, 0),
    BASE(PLAIN, velocity, 0),
    BASE(PLAIN, velocity_spread, 0),
    BASE(PLAIN, inherit_velocity, 0),
    BASE(PLAIN, acceleration, 0),
    BASE(CURVE, size, 1),
    BASE(CURVE, color, 4),
    BASE(PLAIN, seed, 0),
    BASE(PLAIN, emitter_id, 0),
    SETTING(PLAIN, shape.kind),
    SETTING(PLAIN, shape.size),
    SETTING(PLAIN, direction),
    SETTING(PLAIN, cone_deg),
    SETTING(PLAIN, speed),
    SETTING(PLAIN, drag),
    SETTING(PLAIN, wind),
    SETTING(PLAIN, turbulence),
    SETTING(PLAIN, kill_plane),
    SETTING(PLAIN, is_local),
    SETTING(PLAIN, scales_size),
    SETTING(PLAIN, size_scale),
    SETTING(PLAIN, rotation_deg),
    SETTING(PLAIN, spin_deg),
    SETTING(PLAIN, trigger),
    SETTING(MESH, shape.mesh),
    SETTING(PARENT, parent),
};

/* From the tuple of bytes (vertices, triangles, areas). */
static bool as_mesh(PyObject *tuple, ps_mesh *mesh) {
    PyObject *vertices, *triangles, *areas;
    if (!PyArg_ParseTuple(tuple, "SSS", &vertices, &triangles, &areas))
        return false;
    *mesh =
        (ps_mesh){(size_t)PyBytes_Size(vertices) / (3 * sizeof(double)),
                  (size_t)PyBytes_Size(areas) / sizeof(double), (void *)PyBytes_AsString(vertices),
                  (void *)PyBytes_AsString(triangles), (void *)PyBytes_AsString(areas)};
    bool fits = (size_t)PyBytes_Size(triangles) == 3 * mesh->triangle_count * sizeof(uint32_t);
    return is_sound(fits ? NULL : "a mesh needs an area for each triangle");
}

static bool read_setting(const struct setting *setting, PyObject *value, void *field) {
    PyObject *keys, *values;
    switch (setting->kind) {
    case SCHEDULE:
        return (*(const ps_schedule **)field = as_schedule(value)) != NULL;
    case TRAJECTORY:
        return as_trajectory(value, field);
    case CURVE:
        return PyArg_ParseTuple(value, "SS", &keys, &values) &&
               as_curve(keys, values, setting->width, field);
    case MESH:
        return as_mesh(value, field);
    case PARENT:
        return (*(const ps_full_effect **)field = PyCapsule_GetPointer(value, EFFECT_CAPSULE)) !=
               NULL;
    case PLAIN:
        break;
    }
    if (!PyBytes_Check(value) || (size_t)PyBytes_Size(value) != setting->size)
        return is_sound("a setting has the wrong size");
    memcpy(field, PyBytes_AsString(value), setting->size);
    return true;
}

static void free_effect(PyObject *capsule) {
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
    PyMem_Free(PyCapsule_GetPointer(capsule, EFFECT_CAPSULE));
}

/* From a dict of settings, by the names of their fields. */
static PyObject *make_effect(PyObject *Py_UNUSED(module), PyObject *given) {
    PyObject *capsule = NULL, *settings = PyDict_Copy(given);
    ps_full_effect *effect = settings ? PyMem_Calloc(1, sizeof *effect) : NULL;
    if (!effect) {
        if (settings)
            PyErr_NoMemory();
        goto fail;
    }
    Py_ssize_t unread = PyDict_Size(settings);
    for (size_t i = 0; i < sizeof effect_settings / sizeof *effect_settings; i++) {
        const struct setting *setting = effect_settings + i;
        PyObject *value = PyDict_GetItemString(settings, setting->name);
        if (value && !read_setting(setting, value, (char *)effect + setting->offset))
            goto fail;
        unread -= value != NULL;
    }
    if (!is_sound(unread ? "the settings have a key that no field of an effect has" : NULL) ||
        !is_sound(ps_full_effect_fault(effect)) ||
        !(capsule = PyCapsule_New(effect, EFFECT_CAPSULE, free_effect)))
        goto fail;
    PyCapsule_SetContext(capsule, settings);
    return capsule;
fail:
    PyMem_Free(effect);
    Py_XDECREF(settings);
    return NULL;
}

/* Gives up the GIL only once it knows that there is much to count. */
static ps_status count_particles(const ps_context *context, const ps_full_effect *effect,
                                 int64_t time_us, uint32_t most, ps_effect_frame *frame) {
    uint32_t few = most < LONG_KERNEL_ROWS ? most : LONG_KERNEL_ROWS;
    ps_status status =
        effect->parent ? PS_TOO_MANY : ps_full_effect_count(context, effect, time_us, few, frame);
    if (effect->parent || (status == PS_TOO_MANY && frame->candidates <= most))
        RUN_KERNEL(LONG_KERNEL_ROWS,
                   status = ps_full_effect_count(context, effect, time_us, most, frame));
    return status;
}

static PyObject *effect_at(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule;
    const ps_full_effect *effect;
    long long time_us;
    unsigned int most;
    PyArray_Descr *dtype;
    if (!PyArg_ParseTuple(args, "OLIO!", &capsule, &time_us, &most, &PyArrayDescr_Type, &dtype) ||
        !(effect = PyCapsule_GetPointer(capsule, EFFECT_CAPSULE)))
        return NULL;
    ps_effect_rows rows = {.stride = (size_t)PyDataType_ELSIZE(dtype)};
    rows.has_rotation = rows.stride == sizeof(ps_turning_particle);
    if ((!rows.has_rotation && rows.stride != sizeof(ps_live_particle)) || PyDataType_REFCHK(dtype))
        return PyErr_Format(PyExc_ValueError, "expected the dtype of a live particle");

    ps_context context = current_context();
    ps_effect_frame frame;
    ps_status status = count_particles(&context, effect, time_us, most, &frame);
    if (status == PS_OVERFLOW)
        return PyErr_Format(PyExc_OverflowError, "by %lld microseconds ids would pass 2**63 - 1",
                            time_us);
    if (status == PS_TOO_MANY)
        return PyErr_Format(
            PyExc_ValueError,
            "%lld particles could be alive at %lld microseconds, more than max_particles=%u; "
            "lower the rate or the lifetime, or raise max_particles",
            (long long)frame.candidates, time_us, most);

    Py_INCREF((PyObject *)dtype);
    PyObject *result = recycled_array(frame.count, dtype);
    if (!result)
        return NULL;
    rows.particles = PyArray_DATA((PyArrayObject *)result);
    RUN_KERNEL(frame.candidates, status = ps_full_effect_write(&context, effect, &frame, rows));
    if (status == PS_OK)
        return result;
    Py_DECREF(result);
    return PyErr_Format(PyExc_OverflowError,
                        "at %lld microseconds a position or a velocity does not fit float32",
                        time_us);
}

PyMethodDef effect_functions[] = {
    {"read_trajectory", read_trajectory, METH_VARARGS, NULL},
    {"id_random", id_random, METH_VARARGS, NULL},
    {"make_effect", make_effect, METH_O, NULL},
    {"effect_at", effect_at, METH_VARARGS, NULL},
    {0},
};
