#include "binding.h"

/* An O& converter for the tuple (depth, number, emitter or None). */
static int as_particles(PyObject *tuple, void *address) {
    ps_particles *particles = address;
    PyObject *depth, *number, *emitter;
    return PyArg_ParseTuple(tuple, "OOO", &depth, &number, &emitter) &&
           row_count(depth, &particles->count) &&
           as_column(depth, particles->count, &particles->depth) &&
           as_column(number, particles->count, &particles->identities.number) &&
           as_optional_column(emitter, particles->count, &particles->identities.emitter);
}

static PyObject *sort_particles(PyObject *Py_UNUSED(module), PyObject *args) {
    ps_particles particles;
    float step;
    PyObject *order_array, *owner;
    uint32_t *order;
    scratch memory;
    if (!PyArg_ParseTuple(args, "O&fOO", as_particles, &particles, &step, &order_array, &owner) ||
        !(order = as_output(order_array, particles.count, sizeof *order)) ||
        !scratch_take(owner, ps_sort_particles_scratch(particles.count), &memory))
        return NULL;
    ps_context context = current_context();
    ps_status status;
    RUN_KERNEL(particles.count,
               status = ps_sort_particles(&context, &particles, step, order, memory.data));
    scratch_return(&memory);
    return PyLong_FromLong(status);
}

static PyObject *particle_keys(PyObject *Py_UNUSED(module), PyObject *args) {
    ps_particles particles;
    float step;
    PyObject *out;
    uint64_t *keys;
    scratch memory;
    if (!PyArg_ParseTuple(args, "O&fO", as_particles, &particles, &step, &out) ||
        !(keys = as_output(out, particles.count, sizeof *keys)) ||
        !scratch_take(Py_None, ps_sort_particles_scratch(particles.count), &memory))
        return NULL;
    ps_context context = current_context();
    ps_status status;
    RUN_KERNEL(particles.count,
               status = ps_particle_keys(&context, &particles, step, keys, memory.data));
    scratch_return(&memory);
    return PyLong_FromLong(status);
}

/* Returns the status, and how many of the draws were written. */
static PyObject *crossfade(PyObject *Py_UNUSED(module), PyObject *args) {
    ps_particles particles;
    ps_fade fade;
    PyObject *out;
    ps_draw *draws;
    scratch memory;
    if (!PyArg_ParseTuple(args, "O&(fff)O", as_particles, &particles, &fade.depth_step, &fade.band,
                          &fade.pivot_depth, &out) ||
        !(draws = as_output(out, 2 * particles.count, sizeof *draws)) ||
        !scratch_take(Py_None, ps_crossfade_scratch(particles.count), &memory))
        return NULL;
    ps_context context = current_context();
    ps_status status;
    size_t count = 0;
    RUN_KERNEL(particles.count,
               status = ps_crossfade(&context, &particles, &fade, draws, &count, memory.data));
    scratch_return(&memory);
    return Py_BuildValue("in", (int)status, (Py_ssize_t)count);
}

/* Reads the tuple (numbers, emitters or None, uint32 list, ...) into a roster and its lists. */
static bool as_history(PyObject *tuple, ps_roster *roster, uint32_t **first, uint32_t **second) {
    PyObject *numbers, *emitters, *lists[2];
    *roster = (ps_roster){0};
    return PyArg_ParseTuple(tuple, second ? "OOOO" : "OOO", &numbers, &emitters, lists,
                            lists + 1) &&
           row_count(numbers, &roster->count) &&
           (roster->numbers = as_output(numbers, roster->count, sizeof *roster->numbers)) &&
           (emitters == Py_None ||
            (roster->emitters = as_output(emitters, roster->count, sizeof *roster->emitters))) &&
           (*first = as_output(lists[0], roster->count, sizeof **first)) &&
           (!second || (*second = as_output(lists[1], roster->count, sizeof **second)));
}

static bool has_room(const ps_roster *roster, const ps_particles *particles) {
    if (roster->count != particles->count)
        PyErr_SetString(PyExc_ValueError, "the history does not have a place for each particle");
    return roster->count == particles->count;
}

static PyObject *sort_steady(PyObject *Py_UNUSED(module), PyObject *args) {
    ps_particles particles;
    float tolerance;
    PyObject *last_tuple, *next_tuple, *order_array, *owner;
    ps_steady_history last, next;
    uint32_t *order;
    scratch memory;
    if (!PyArg_ParseTuple(args, "O&fOOOO", as_particles, &particles, &tolerance, &last_tuple,
                          &next_tuple, &order_array, &owner) ||
        !as_history(last_tuple, &last.roster, &last.ranks, NULL) ||
        !as_history(next_tuple, &next.roster, &next.ranks, NULL) ||
        !has_room(&next.roster, &particles) ||
        !(order = as_output(order_array, particles.count, sizeof *order)) ||
        !scratch_take(owner, ps_sort_steady_scratch(particles.count, last.roster.count), &memory))
        return NULL;
    ps_context context = current_context();
    ps_status status;
    RUN_KERNEL(particles.count + last.roster.count,
               status = ps_steady_order(&context, &particles, tolerance, &last, &next, order,
                                        memory.data));
    scratch_return(&memory);
    return PyLong_FromLong(status);
}

static PyObject *audit_order(PyObject *Py_UNUSED(module), PyObject *args) {
    ps_particles particles;
    PyObject *last_tuple, *next_tuple, *owner;
    unsigned int earlier_count;
    ps_audit_history last, next;
    scratch memory;
    if (!PyArg_ParseTuple(args, "O&IOOO", as_particles, &particles, &earlier_count, &last_tuple,
                          &next_tuple, &owner) ||
        !as_history(last_tuple, &last.roster, &last.rows, &last.earlier_rows) ||
        !as_history(next_tuple, &next.roster, &next.rows, &next.earlier_rows) ||
        !has_room(&next.roster, &particles))
        return NULL;
    last.earlier_count = earlier_count;
    if (!scratch_take(owner, ps_audit_order_scratch(particles.count, &last), &memory))
        return NULL;
    ps_context context = current_context();
    ps_status status;
    ps_order_audit audit = {0};
    RUN_KERNEL(particles.count + last.roster.count,
               status = ps_audit_order(&context, &particles, &last, &next, &audit, memory.data));
    scratch_return(&memory);
    return Py_BuildValue("iKKd", (int)status, (unsigned long long)audit.swaps,
                         (unsigned long long)audit.flickers, audit.worst_inversion);
}

/* A list of the names of the core's kinds of order. */
static PyObject *order_kinds(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    PyObject *names = PyList_New(0);
    for (ps_order_kind kind = 0; names && ps_order_traits_of(kind); kind++) {
        PyObject *name = PyUnicode_FromString(ps_order_traits_of(kind)->name);
        if (!name || PyList_Append(names, name) < 0)
            Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

PyMethodDef particles_functions[] = {
    {"order_kinds", order_kinds, METH_NOARGS, NULL},
    {"sort_steady", sort_steady, METH_VARARGS, NULL},
    {"audit_order", audit_order, METH_VARARGS, NULL},
    {"sort_particles", sort_particles, METH_VARARGS, NULL},
    {"crossfade", crossfade, METH_VARARGS, NULL},
    {"particle_keys", particle_keys, METH_VARARGS, NULL},
    {0},
};
