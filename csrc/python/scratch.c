/* Scratch is a NumPy array: NumPy asks for huge pages, and tracemalloc sees it. */
#include "binding.h"

bool scratch_take(PyObject *owner, size_t size, scratch *taken) {
    Py_ssize_t kept = owner == Py_None ? 0 : PyList_Size(owner);
    if (kept < 0)
        return false;
    PyObject *array = NULL;
    if (kept > 0) {
        array = Py_NewRef(PyList_GetItem(owner, 0));
        if (PyList_SetSlice(owner, 0, kept, NULL) < 0) {
            Py_DECREF(array);
            return false;
        }
        if (!PyArray_Check(array) || (size_t)PyArray_NBYTES((PyArrayObject *)array) < size) {
            Py_CLEAR(array);
            size += size / 8; /* a growing effect would otherwise ask again every frame */
        }
    }
    if (!array && !(array = recycled_array(size / 8 + 1, PyArray_DescrFromType(NPY_UINT64))))
        return false;
    *taken = (scratch){owner, array, PyArray_DATA((PyArrayObject *)array)};
    return true;
}

void scratch_return(scratch *taken) {
    bool keep = taken->owner != Py_None && PyList_Size(taken->owner) == 0;
    if (keep && PyList_Append(taken->owner, taken->array) < 0)
        PyErr_Clear(); /* the result stands; the next call allocates again */
    Py_DECREF(taken->array);
}
