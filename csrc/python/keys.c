#include "binding.h"

static bool as_field(PyObject *tuple, size_t count, ps_key_field *field) {
    PyObject *column;
    int encoding, descending;
    if (!PyArg_ParseTuple(tuple, "OiiipI", &column, &encoding, &field->shift, &field->bits,
                          &descending, &field->modes) ||
        !as_column(column, count, &field->column))
        return false;
    field->encoding = (ps_encoding)encoding;
    field->descending = descending;
    return true;
}

static PyObject *pack_keys(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *field_tuples, *out, *result = NULL;
    ps_key_layout layout;
    int wrap, refuses_far_depths;
    size_t count;
    if (!PyArg_ParseTuple(args, "O!I(dd)ppO", &PyTuple_Type, &field_tuples, &layout.modes,
                          &layout.depth_near, &layout.depth_far, &wrap, &refuses_far_depths,
                          &out) ||
        !row_count(out, &count))
        return NULL;
    layout.wrap = wrap;
    layout.refuses_far_depths = refuses_far_depths;
    layout.wide = PyArray_ITEMSIZE((PyArrayObject *)out) == 8;
    layout.field_count = (size_t)PyTuple_Size(field_tuples);
    void *keys = as_output(out, count, layout.wide ? 8 : 4);
    if (!keys)
        return NULL;

    ps_key_field *fields = PyMem_New(ps_key_field, layout.field_count);
    if (!fields)
        return PyErr_NoMemory();
    for (size_t i = 0; i < layout.field_count; i++)
        if (!as_field(PyTuple_GetItem(field_tuples, (Py_ssize_t)i), count, fields + i))
            goto done;
    layout.fields = fields;
    if (!is_sound(ps_key_layout_fault(&layout)))
        goto done;
    ps_context context = current_context();
    ps_status status;
    RUN_KERNEL(count, status = ps_pack_keys(&context, &layout, count, keys));
    result = PyLong_FromLong(status);
done:
    PyMem_Free(fields);
    return result;
}

static void hash_all(const uint32_t *values, const uint32_t *seeds, size_t count, double *units) {
    for (size_t i = 0; i < count; i++)
        units[i] = ps_hash_unit(values[i], seeds[i]);
}

static PyObject *hash_units(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *values_array, *seeds_array, *out;
    size_t count;
    const uint32_t *values, *seeds;
    double *units;
    if (!PyArg_ParseTuple(args, "OOO", &values_array, &seeds_array, &out) ||
        !row_count(out, &count) || !(values = as_input(values_array, count, sizeof *values)) ||
        !(seeds = as_input(seeds_array, count, sizeof *seeds)) ||
        !(units = as_output(out, count, sizeof *units)))
        return NULL;
    RUN_KERNEL(count, hash_all(values, seeds, count, units));
    return Py_NewRef(Py_None);
}

static PyObject *make_items(PyObject *Py_UNUSED(module), PyObject *args) {
    unsigned int seed;
    PyObject *out;
    size_t count;
    ps_render_item *items;
    if (!PyArg_ParseTuple(args, "IO", &seed, &out) || !row_count(out, &count) ||
        !(items = as_output(out, count, sizeof *items)))
        return NULL;
    RUN_KERNEL(count, ps_make_items(seed, count, items));
    return Py_NewRef(Py_None);
}

PyMethodDef keys_functions[] = {
    {"pack_keys", pack_keys, METH_VARARGS, NULL},
    {"hash_units", hash_units, METH_VARARGS, NULL},
    {"make_items", make_items, METH_VARARGS, NULL},
    {0},
};
