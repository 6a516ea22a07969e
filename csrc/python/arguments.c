/* NumPy arrays as the core's columns and buffers. */
#include "binding.h"

static bool refuse(const char *expected) {
    PyErr_Format(PyExc_TypeError, "expected %s", expected);
    return false;
}

bool is_sound(const char *fault) {
    if (fault)
        PyErr_SetString(PyExc_ValueError, fault);
    return !fault;
}

bool row_count(PyObject *object, size_t *count) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (!PyArray_Check(object) || PyArray_NDIM(array) != 1 ||
        (uint64_t)PyArray_DIM(array, 0) > UINT32_MAX)
        return refuse("a one-dimensional array of fewer than 2**32 rows");
    *count = (size_t)PyArray_DIM(array, 0);
    return true;
}

bool as_column(PyObject *object, size_t count, ps_column *column) {
    PyArrayObject *array = (PyArrayObject *)object;
    size_t rows;
    if (!row_count(object, &rows))
        return false;
    if (rows != count)
        return refuse("columns of one length");
    int number = PyArray_TYPE(array), size = (int)PyArray_ITEMSIZE(array);
    if (!PyArray_ISNOTSWAPPED(array) ||
        !(PyTypeNum_ISINTEGER(number) || number == NPY_FLOAT || number == NPY_DOUBLE))
        return refuse("a column of native integers, float32 or float64");
    int unsigned_type = size == 1 ? PS_U8 : size == 2 ? PS_U16 : size == 4 ? PS_U32 : PS_U64;
    ps_type type = number == NPY_FLOAT    ? PS_F32
                   : number == NPY_DOUBLE ? PS_F64
                                          : (ps_type)(unsigned_type + PyTypeNum_ISSIGNED(number));
    *column = (ps_column){PyArray_DATA(array), PyArray_STRIDE(array, 0), type};
    return true;
}

bool as_optional_column(PyObject *object, size_t count, ps_column *column) {
    *column = (ps_column){0};
    return object == Py_None || as_column(object, count, column);
}

bool as_columns(PyObject *tuple, int width, size_t count, ps_column *columns) {
    if (!PyTuple_Check(tuple) || PyTuple_Size(tuple) != width)
        return refuse("a tuple of columns");
    for (int i = 0; i < width; i++)
        if (!as_column(PyTuple_GetItem(tuple, i), count, columns + i))
            return false;
    return true;
}

static void *as_buffer(PyObject *object, size_t count, size_t size, int flags) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (PyArray_Check(object) && PyArray_CHKFLAGS(array, flags) && PyArray_ISNOTSWAPPED(array) &&
        !PyDataType_REFCHK(PyArray_DESCR(array)) && (size_t)PyArray_ITEMSIZE(array) == size &&
        (size_t)PyArray_SIZE(array) == count)
        return PyArray_DATA(array);
    refuse("a contiguous array of the right size");
    return NULL;
}

const void *as_input(PyObject *array, size_t count, size_t size) {
    return as_buffer(array, count, size, NPY_ARRAY_CARRAY_RO);
}

void *as_output(PyObject *array, size_t count, size_t size) {
    return as_buffer(array, count, size, NPY_ARRAY_CARRAY);
}
