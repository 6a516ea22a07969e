/* Effects as tables. Each is the youngest of a family, which is loaded as a scene of its own. */
#include "binding.h"

/* NULL with an exception set if the capsule has none. */
static const ps_effect_def *as_effect(PyObject *capsule) {
    const ps_scene *family = as_scene(capsule);
    if (!family || !is_sound(family->effect_count ? NULL : "the scene has no effect"))
        return NULL;
    return family->effects + family->effect_count - 1;
}

static PyObject *effect_times(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const ps_effect_def *effect = as_effect(capsule);
    if (!effect)
        return NULL;
    return Py_BuildValue("LL", (long long)ps_effect_reach_us(effect),
                         (long long)ps_effect_last_birth_us(effect));
}

/* ---- A frame of several effects ---- */

typedef struct {
    ps_effect_query query;
    ps_effect_frame frame;
} played_effect;

/* Reads the pairs (capsule, most) into each effect's query. Returns the scratch that they need, or
   0 with an exception set. */
static size_t read_queries(const ps_context *context, PyObject *pairs, ps_effect_query shared,
                           played_effect *played) {
    size_t scratch_size = 1;
    for (uint32_t i = 0; i < shared.effect_count; i++) {
        PyObject *capsule;
        ps_effect_query *query = &played[i].query;
        *query = shared;
        query->effect_index = i;
        if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, i), "OI", &capsule, &query->most))
            return 0;
        query->effect = as_effect(capsule);
        if (!query->effect)
            return 0;
        size_t size = ps_particles_scratch(context, query);
        scratch_size = size > scratch_size ? size : scratch_size;
    }
    return scratch_size;
}

/* Gives up the GIL only once it knows that there is much to count. */
static ps_status count_effect(const ps_context *context, played_effect *played, void *memory) {
    const ps_effect_query *query = &played->query;
    ps_status status;
    if (!query->effect->parent && query->instance_count < LONG_KERNEL_ROWS) {
        ps_effect_query if_few = *query;
        if_few.most = query->most < LONG_KERNEL_ROWS ? query->most : LONG_KERNEL_ROWS;
        status = ps_count_particles(context, &if_few, &played->frame, memory);
        if (status != PS_TOO_MANY || played->frame.candidates > query->most)
            return status;
    }
    RUN_KERNEL(LONG_KERNEL_ROWS,
               status = ps_count_particles(context, query, &played->frame, memory));
    return status;
}

static PyObject *refuse_count(ps_status status, const played_effect *played) {
    const ps_effect_query *query = &played->query;
    const long long time_us = query->time_us;
    const char *advice = "lower the rate or the lifetime, or raise max_particles",
               *where = query->instances ? ", in all instances together" : "";
    if (status == PS_OVERFLOW)
        return PyErr_Format(PyExc_OverflowError, "by %lld microseconds ids would pass 2**63 - 1",
                            time_us);
    /* A family is counted only until it is known to be too large. */
    if (query->effect->parent)
        return PyErr_Format(PyExc_ValueError,
                            "more than %u particles or their ancestors could be alive at %lld "
                            "microseconds%s, which is past max_particles=%u; %s",
                            query->most, time_us, where, query->most, advice);
    return PyErr_Format(PyExc_ValueError,
                        "%lld particles could be alive at %lld microseconds%s, more than "
                        "max_particles=%u; %s",
                        (long long)played->frame.candidates, time_us, where, query->most, advice);
}

static PyObject *refuse_rows(ps_status status, const ps_effect_query *query) {
    const char *format =
        status == PS_BAD_VALUE
            ? "at %lld microseconds a position, a velocity, a size or a colour does not fit float32"
        : query->instances
            ? "by %lld microseconds the ids within an instance would pass 2**32 - 1; stop it sooner"
            : "by %lld microseconds the ids of the scene would pass 2**63 - 1";
    return PyErr_Format(PyExc_OverflowError, format, (long long)query->time_us);
}

/* Counts every effect before it takes any memory for their rows. */
static PyObject *play_effects(const ps_context *context, played_effect *played, size_t effect_count,
                              PyArray_Descr *dtype, void *memory) {
    size_t total = 0;
    for (size_t i = 0; i < effect_count; i++) {
        ps_status status = count_effect(context, played + i, memory);
        if (status != PS_OK)
            return refuse_count(status, played + i);
        total += played[i].frame.count;
    }
    Py_INCREF((PyObject *)dtype);
    PyObject *result = recycled_array(total, dtype);
    if (!result)
        return NULL;
    const size_t stride = (size_t)PyDataType_ELSIZE(dtype);
    ps_effect_rows rows = {PyArray_DATA((PyArrayObject *)result), stride,
                           .has_rotation = stride == sizeof(ps_turning_particle)};
    for (size_t i = 0; i < effect_count; i++) {
        const played_effect *effect = played + i;
        ps_status status;
        RUN_KERNEL(effect->frame.candidates,
                   status =
                       ps_write_particles(context, &effect->query, &effect->frame, rows, memory));
        if (status != PS_OK) {
            Py_DECREF(result);
            return refuse_rows(status, &effect->query);
        }
        rows.particles = (char *)rows.particles + effect->frame.count * stride;
    }
    return result;
}

/* None, or an array of ps_instance that no other thread has. */
static bool read_instances(PyObject *array, ps_effect_query *query) {
    if (array == Py_None)
        return true;
    if (!row_count(array, &query->instance_count))
        return false;
    query->instances = as_input(array, query->instance_count, sizeof(ps_instance));
    return query->instances &&
           is_sound(ps_instances_fault(query->instances, query->instance_count));
}

static PyObject *particles_at(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *pairs, *instances;
    long long time_us;
    PyArray_Descr *dtype;
    if (!PyArg_ParseTuple(args, "O!LOO!", &PyTuple_Type, &pairs, &time_us, &instances,
                          &PyArrayDescr_Type, &dtype))
        return NULL;
    const size_t stride = (size_t)PyDataType_ELSIZE(dtype);
    if ((stride != sizeof(ps_oriented_particle) && stride != sizeof(ps_varied_particle) &&
         stride != sizeof(ps_turning_particle) && stride != sizeof(ps_live_particle)) ||
        PyDataType_REFCHK(dtype))
        return PyErr_Format(PyExc_ValueError, "expected the dtype of a live particle");
    ps_effect_query shared = {.time_us = time_us,
                              .effect_count = (uint32_t)PyTuple_Size(pairs),
                              .has_variants = stride == sizeof(ps_varied_particle),
                              .has_orientations = stride == sizeof(ps_oriented_particle)};
    if (!read_instances(instances, &shared))
        return NULL;
    played_effect *played = PyMem_Malloc(shared.effect_count * sizeof *played);
    if (!played)
        return PyErr_NoMemory();

    const ps_context context = current_context();
    const size_t scratch_size = read_queries(&context, pairs, shared, played);
    PyObject *result = NULL;
    scratch memory;
    if (scratch_size && scratch_take(Py_None, scratch_size, &memory)) {
        result = play_effects(&context, played, shared.effect_count, dtype, memory.data);
        scratch_return(&memory);
    }
    PyMem_Free(played);
    return result;
}

PyMethodDef effect_functions[] = {
    {"effect_times", effect_times, METH_O, NULL},
    {"particles_at", particles_at, METH_VARARGS, NULL},
    {0},
};
