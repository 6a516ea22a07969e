#include "binding.h"

/* (keys, descending). Fast-call, because small sorts are over in under a microsecond. The order is
   always a new array: the kernel reads it back, so no other thread may be able to reach it. */
static PyObject *argsort(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t arg_count) {
    if (arg_count != 2)
        return PyErr_Format(PyExc_TypeError, "argsort takes 2 arguments");
    int descending = PyObject_IsTrue(args[1]);
    size_t count;
    ps_column keys;
    if (descending < 0 || !row_count(args[0], &count) || !as_column(args[0], count, &keys))
        return NULL;
    PyObject *result = recycled_array(count, PyArray_DescrFromType(NPY_UINT32));
    uint32_t *order = result ? as_output(result, count, sizeof *order) : NULL;
    scratch memory;
    if (!order || !scratch_take(Py_None, ps_argsort_scratch(count), &memory)) {
        Py_XDECREF(result);
        return NULL;
    }
    ps_context context = current_context();
    RUN_KERNEL(count, ps_argsort(&context, keys, count, descending, order, memory.data));
    scratch_return(&memory);
    return result;
}

/* (lists, descending, orders), for a two-dimensional array that is not empty. */
static PyObject *argsort_many(PyObject *Py_UNUSED(module), PyObject *args) {
    PyArrayObject *array;
    PyObject *first = NULL, *out, *result = NULL;
    int descending;
    if (!PyArg_ParseTuple(args, "O!pO", &PyArray_Type, &array, &descending, &out))
        return NULL;
    if (PyArray_NDIM(array) != 2 || !PyArray_CheckExact((PyObject *)array))
        return PyErr_Format(PyExc_TypeError, "expected a plain array of two dimensions");
    size_t lists = (size_t)PyArray_DIM(array, 0), count;
    ptrdiff_t stride = PyArray_STRIDE(array, 0);
    ps_column keys;
    uint32_t *orders;
    scratch memory;
    ps_context context = current_context();
    if ((first = PySequence_GetItem((PyObject *)array, 0)) && row_count(first, &count) &&
        as_column(first, count, &keys) &&
        (orders = as_output(out, lists * count, sizeof *orders)) &&
        scratch_take(Py_None, ps_argsort_many_scratch(&context, lists, count), &memory)) {
        RUN_KERNEL(lists * count, ps_argsort_many(&context, keys, stride, lists, count, descending,
                                                  orders, memory.data));
        scratch_return(&memory);
        result = Py_NewRef(Py_None);
    }
    Py_XDECREF(first);
    return result;
}

/* (a tuple of (keys, descending), order) */
static PyObject *lexsort(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *pairs, *out, *result = NULL;
    size_t count;
    uint32_t *order;
    if (!PyArg_ParseTuple(args, "O!O", &PyTuple_Type, &pairs, &out) || !row_count(out, &count) ||
        !(order = as_output(out, count, sizeof *order)))
        return NULL;
    size_t key_count = (size_t)PyTuple_Size(pairs);
    ps_sort_key *keys = PyMem_Calloc(key_count + 1, sizeof *keys);
    if (!keys)
        return PyErr_NoMemory();
    for (size_t i = 0; i < key_count; i++) {
        PyObject *array;
        int descending;
        if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, (Py_ssize_t)i), "Op", &array, &descending) ||
            !as_column(array, count, &keys[i].column))
            goto done;
        keys[i].descending = descending;
    }
    scratch memory;
    if (scratch_take(Py_None, ps_lexsort_scratch(count), &memory)) {
        ps_context context = current_context();
        RUN_KERNEL(count, ps_lexsort(&context, keys, key_count, count, order, memory.data));
        scratch_return(&memory);
        result = Py_NewRef(Py_None);
    }
done:
    PyMem_Free(keys);
    return result;
}

static PyObject *is_sorted(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *keys_array, *order_array;
    int descending;
    size_t count;
    ps_column keys, order;
    scratch memory;
    if (!PyArg_ParseTuple(args, "OOp", &keys_array, &order_array, &descending) ||
        !row_count(keys_array, &count) || !as_column(keys_array, count, &keys) ||
        !as_optional_column(order_array, count, &order) ||
        !scratch_take(Py_None, order.data ? ps_is_sorted_scratch(count) : 0, &memory))
        return NULL;
    ps_context context = current_context();
    bool sorted;
    RUN_KERNEL(count, sorted = ps_is_sorted(&context, keys, order.data ? &order : NULL, count,
                                            descending, memory.data));
    scratch_return(&memory);
    return PyBool_FromLong(sorted);
}

PyMethodDef radix_functions[] = {
    {"argsort", (PyCFunction)(void (*)(void))argsort, METH_FASTCALL, NULL},
    {"argsort_many", argsort_many, METH_VARARGS, NULL},
    {"lexsort", lexsort, METH_VARARGS, NULL},
    {"is_sorted", is_sorted, METH_VARARGS, NULL},
    {0},
};
