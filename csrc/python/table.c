#include "binding.h"

/* (source, rows, target): target[:] = source[rows], for one dtype that holds no objects. */
static PyObject *gather(PyObject *Py_UNUSED(module), PyObject *args) {
    PyArrayObject *source, *target;
    PyObject *rows_array;
    size_t source_count, count;
    const uint32_t *rows;
    if (!PyArg_ParseTuple(args, "O!OO!", &PyArray_Type, &source, &rows_array, &PyArray_Type,
                          &target) ||
        !row_count((PyObject *)source, &source_count) || !row_count((PyObject *)target, &count) ||
        !(rows = as_input(rows_array, count, sizeof *rows)))
        return NULL;
    if ((count && !source_count) || PyArray_ITEMSIZE(source) != PyArray_ITEMSIZE(target) ||
        !PyArray_ISWRITEABLE(target) || PyDataType_REFCHK(PyArray_DESCR(target)))
        return PyErr_Format(PyExc_TypeError, "expected a writable target of the source's size");
    const void *from = PyArray_DATA(source);
    void *to = PyArray_DATA(target);
    ptrdiff_t from_stride = PyArray_STRIDE(source, 0), to_stride = PyArray_STRIDE(target, 0);
    size_t size = (size_t)PyArray_ITEMSIZE(source);
    ps_context context = current_context();
    RUN_KERNEL(count, ps_gather_from(&context, from, from_stride, source_count, size, rows, count,
                                     to, to_stride));
    return Py_NewRef(Py_None);
}

/* (records, the size of each field) */
static PyObject *swap_bytes(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *array, *size_bytes;
    size_t count, size = 0;
    if (!PyArg_ParseTuple(args, "OS", &array, &size_bytes) || !row_count(array, &count))
        return NULL;
    const uint8_t *sizes = (const uint8_t *)PyBytes_AsString(size_bytes);
    Py_ssize_t field_count = PyBytes_Size(size_bytes);
    for (Py_ssize_t field = 0; field < field_count; field++)
        size += sizes[field];
    void *records = as_output(array, count, size);
    if (!records)
        return NULL;
    ps_context context = current_context();
    RUN_KERNEL(count, ps_swap_bytes(&context, sizes, (size_t)field_count, count, records));
    return Py_NewRef(Py_None);
}

PyMethodDef table_functions[] = {
    {"gather", gather, METH_VARARGS, NULL},
    {"swap_bytes", swap_bytes, METH_VARARGS, NULL},
    {0},
};
