/* Instances. Python holds only their numbers, so that no pointer is ever read from an array. */
#include "binding.h"

enum { ROW_SIZE = offsetof(ps_instance, density_steps) };

/* Gives the item for a row, None if there are no items, or NULL with an exception set. */
static PyObject *item_for(PyObject *items, size_t row) {
    return items == Py_None ? items : PyTuple_GetItem(items, (Py_ssize_t)row);
}

static bool read_steering(PyObject *paths, PyObject *all_steps, size_t row, ps_instance *instance) {
    PyObject *path = item_for(paths, row), *steps = path ? item_for(all_steps, row) : NULL, *times,
             *shares;
    return steps && (path == Py_None || as_trajectory(path, &instance->path)) &&
           (steps == Py_None || (PyArg_ParseTuple(steps, "SS", &times, &shares) &&
                                 as_curve(times, shares, 1, &instance->density_steps)));
}

bool read_instances(PyObject *given, instance_list *list) {
    *list = (instance_list){NULL, PS_OWN_INSTANCES};
    if (given == Py_None)
        return true;
    PyObject *array, *paths, *steps;
    const char *rows;
    if (!PyArg_ParseTuple(given, "OOO", &array, &paths, &steps) ||
        !row_count(array, &list->count) || !(rows = as_input(array, list->count, ROW_SIZE)))
        return false;
    list->items = PyMem_Calloc(list->count + 1, sizeof *list->items);
    if (!list->items)
        return PyErr_NoMemory();
    for (size_t row = 0; row < list->count; row++) {
        ps_instance *instance = list->items + row;
        memcpy(instance, rows + row * ROW_SIZE, ROW_SIZE);
        instance->has_tint = instance->has_density = true;
        if (!read_steering(paths, steps, row, instance)) {
            PyMem_Free(list->items);
            return false;
        }
    }
    return true;
}
