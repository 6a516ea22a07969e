#include "binding.h"

/* (eye, forward, radial, position, depths), and perhaps (number, emitter, and their copies). */
static PyObject *camera_depth(PyObject *Py_UNUSED(module), PyObject *args) {
    ps_camera camera;
    double *eye = camera.eye, *forward = camera.forward;
    int radial;
    PyObject *position_tuple, *out, *number = Py_None, *emitter = Py_None,
                                    *copies[2] = {Py_None, Py_None};
    ps_identities identities;
    uint64_t *numbers = NULL;
    uint32_t *emitters = NULL;
    size_t count;
    ps_column position[3];
    float *depths;
    if (!PyArg_ParseTuple(args, "(ddd)(ddd)pOO|OOOO", eye, eye + 1, eye + 2, forward, forward + 1,
                          forward + 2, &radial, &position_tuple, &out, &number, &emitter, copies,
                          copies + 1) ||
        !row_count(out, &count) || !as_columns(position_tuple, 3, count, position) ||
        !(depths = as_output(out, count, sizeof *depths)) ||
        !as_optional_column(number, count, &identities.number) ||
        !as_optional_column(emitter, count, &identities.emitter) ||
        (identities.number.data && !(numbers = as_output(copies[0], count, sizeof *numbers))) ||
        (identities.emitter.data && !(emitters = as_output(copies[1], count, sizeof *emitters))))
        return NULL;
    ps_context context = current_context();
    RUN_KERNEL(count, ps_view_particles(&context, &camera, radial, position, &identities, count,
                                        depths, numbers, emitters));
    return Py_NewRef(Py_None);
}

PyMethodDef camera_functions[] = {
    {"camera_depth", camera_depth, METH_VARARGS, NULL},
    {0},
};
