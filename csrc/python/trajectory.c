/* Trajectories, which come as bytes so that nothing can change them meanwhile; and id_random. */
#include "binding.h"

static int refuse_sizes(void) {
    PyErr_SetString(PyExc_ValueError, "a curve's keys and values do not match");
    return 0;
}

int as_curve(PyObject *keys, PyObject *values, Py_ssize_t width, ps_curve *curve) {
    Py_ssize_t size = PyBytes_Size(keys);
    if (size < (Py_ssize_t)sizeof(double) || PyBytes_Size(values) != size * width)
        return refuse_sizes();
    *curve = (ps_curve){(size_t)size / sizeof(double), (void *)PyBytes_AsString(keys),
                        (void *)PyBytes_AsString(values)};
    return 1;
}

int as_trajectory(PyObject *tuple, void *address) {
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

PyMethodDef trajectory_functions[] = {
    {"read_trajectory", read_trajectory, METH_VARARGS, NULL},
    {"id_random", id_random, METH_VARARGS, NULL},
    {0},
};
