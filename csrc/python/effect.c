/* Effects as tables. Each is the youngest of a family, which is loaded as a scene of its own. */
#include "binding.h"

const ps_effect_def *as_effect(PyObject *capsule) {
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

/* Reads each effect's query from a pair (capsule, most). */
static bool read_pairs(PyObject *pairs, instance_list instances, played_effect *played) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(pairs); i++) {
        PyObject *capsule;
        ps_effect_query *query = &played[i].query;
        if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, i), "OI", &capsule, &query->most) ||
            !(query->effect = as_effect(capsule)))
            return false;
        query->instances = instances.items;
        query->instance_count = instances.items ? instances.count : 0;
    }
    return true;
}

/* Gives each layer a query with its own file's instances, which must be in order of file. */
static bool read_layers(const ps_scene *scene, instance_list instances, played_effect *played) {
    const bool plays_own = !instances.items;
    if (plays_own)
        instances = (instance_list){scene->instances, scene->instance_count};
    for (size_t i = 0, first = 0, end = 0; i < scene->layer_count; i++) {
        const ps_layer *layer = scene->layers + i;
        while (first < instances.count && instances.items[first].scene < layer->scene)
            first++;
        while (end < instances.count && (end < first || instances.items[end].scene == layer->scene))
            end++;
        const bool plays_once =
            plays_own && (!instances.items || scene->files[layer->scene].plays_once);
        played[i].query =
            (ps_effect_query){.effect = layer->effect,
                              .most = layer->most,
                              .instances = plays_once ? NULL : instances.items + first,
                              .instance_count = end - first};
    }
    return true;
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

/* Fills in what the queries share, and plays them. */
static PyObject *table_of(played_effect *played, size_t count, int64_t time_us,
                          PyArray_Descr *dtype) {
    const size_t stride = (size_t)PyDataType_ELSIZE(dtype);
    if ((stride != sizeof(ps_oriented_particle) && stride != sizeof(ps_varied_particle) &&
         stride != sizeof(ps_turning_particle) && stride != sizeof(ps_live_particle)) ||
        PyDataType_REFCHK(dtype))
        return PyErr_Format(PyExc_ValueError, "expected the dtype of a live particle");
    const ps_context context = current_context();
    size_t scratch_size = 1;
    for (size_t i = 0; i < count; i++) {
        ps_effect_query *query = &played[i].query;
        query->time_us = time_us;
        query->effect_index = (uint32_t)i;
        query->effect_count = (uint32_t)count;
        query->has_variants = stride == sizeof(ps_varied_particle);
        query->has_orientations = stride == sizeof(ps_oriented_particle);
        const size_t size = ps_particles_scratch(&context, query);
        scratch_size = size > scratch_size ? size : scratch_size;
    }
    scratch memory;
    if (!scratch_take(Py_None, scratch_size, &memory))
        return NULL;
    PyObject *result = play_effects(&context, played, count, dtype, memory.data);
    scratch_return(&memory);
    return result;
}

/* `effects` is a tuple of pairs, or a loaded scene, whose layers are then played. */
static PyObject *particles_at(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *effects, *given;
    long long time_us;
    PyArray_Descr *dtype;
    instance_list instances;
    const ps_scene *scene = NULL;
    if (!PyArg_ParseTuple(args, "OLOO!", &effects, &time_us, &given, &PyArrayDescr_Type, &dtype) ||
        !(PyTuple_Check(effects) || (scene = as_scene(effects))) ||
        !read_instances(given, &instances))
        return NULL;
    const size_t count = scene ? scene->layer_count : (size_t)PyTuple_Size(effects);
    played_effect *played = PyMem_Calloc(count + 1, sizeof *played);
    PyObject *result = NULL;
    if (!played)
        PyErr_NoMemory();
    else if (is_sound(instances.items ? ps_instances_fault(instances.items, instances.count)
                                      : NULL) &&
             (scene ? read_layers(scene, instances, played)
                    : read_pairs(effects, instances, played)))
        result = table_of(played, count, time_us, dtype);
    PyMem_Free(played);
    PyMem_Free(instances.items);
    return result;
}

PyMethodDef effect_functions[] = {
    {"effect_times", effect_times, METH_O, NULL},
    {"particles_at", particles_at, METH_VARARGS, NULL},
    {0},
};
