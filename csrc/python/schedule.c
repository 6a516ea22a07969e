/* A schedule never changes, so a capsule holds it and threads share it. */
#include "binding.h"

static const char CAPSULE_NAME[] = "partsort.schedule";

typedef struct {
    ps_schedule schedule;
    ps_piece pieces[];
} owned_schedule;

const ps_schedule *as_schedule(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, CAPSULE_NAME);
}

static void free_schedule(PyObject *capsule) {
    PyMem_Free(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

/* Keys and bursts are bytes that hold ps_events, so that nothing can change them meanwhile. */
static PyObject *make_schedule(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *key_bytes, *burst_bytes;
    int linear;
    long long loop_us;
    if (!PyArg_ParseTuple(args, "SpSL", &key_bytes, &linear, &burst_bytes, &loop_us))
        return NULL;
    const void *keys = PyBytes_AsString(key_bytes), *bursts = PyBytes_AsString(burst_bytes);
    size_t key_count = (size_t)PyBytes_Size(key_bytes) / sizeof(ps_event),
           burst_count = (size_t)PyBytes_Size(burst_bytes) / sizeof(ps_event);
    if (!is_sound(ps_schedule_fault(keys, key_count, bursts, burst_count, loop_us)))
        return NULL;
    owned_schedule *owned =
        PyMem_Malloc(sizeof *owned + (key_count + burst_count + 1) * sizeof(ps_piece));
    if (!owned)
        return PyErr_NoMemory();
    ps_schedule_init(&owned->schedule, owned->pieces, keys, key_count, linear, bursts, burst_count,
                     loop_us);
    PyObject *capsule = PyCapsule_New(owned, CAPSULE_NAME, free_schedule);
    if (!capsule)
        PyMem_Free(owned);
    return capsule;
}

static PyObject *schedule_count(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule;
    long long time_us;
    const ps_schedule *schedule;
    if (!PyArg_ParseTuple(args, "OL", &capsule, &time_us) || !(schedule = as_schedule(capsule)))
        return NULL;
    return PyLong_FromLongLong(ps_schedule_count(schedule, time_us));
}

/* Fills `out` with the last births up to `end_us`. */
static PyObject *schedule_births(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule, *out;
    long long end_us;
    const ps_schedule *schedule;
    size_t count;
    ps_birth *births;
    if (!PyArg_ParseTuple(args, "OLO", &capsule, &end_us, &out) ||
        !(schedule = as_schedule(capsule)) || !row_count(out, &count) ||
        !(births = as_output(out, count, sizeof *births)))
        return NULL;
    int64_t before = ps_schedule_count(schedule, end_us) - (int64_t)count;
    if (before < 0)
        return PyErr_Format(PyExc_ValueError, "the schedule has fewer births than that");
    ps_context context = current_context();
    RUN_KERNEL(count, ps_schedule_births(&context, schedule, before, count, end_us, births));
    return Py_NewRef(Py_None);
}

PyMethodDef schedule_functions[] = {
    {"make_schedule", make_schedule, METH_VARARGS, NULL},
    {"schedule_count", schedule_count, METH_VARARGS, NULL},
    {"schedule_births", schedule_births, METH_VARARGS, NULL},
    {0},
};
