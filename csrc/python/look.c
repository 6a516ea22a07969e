/* Some looks and their atlas never change, so a capsule holds them and threads share it. */
#include "binding.h"

static const char LOOKS_CAPSULE[] = "partsort.looks";

typedef struct {
    size_t look_count;
    ps_texel *atlas;
    ps_look looks[];
} owned_looks;

bool as_looks(PyObject *capsule, ps_sprite_list *list) {
    const owned_looks *owned = PyCapsule_GetPointer(capsule, LOOKS_CAPSULE);
    if (owned)
        *list = (ps_sprite_list){
            .looks = owned->looks, .look_count = owned->look_count, .atlas = owned->atlas};
    return owned;
}

static void free_looks(PyObject *capsule) {
    owned_looks *owned = PyCapsule_GetPointer(capsule, LOOKS_CAPSULE);
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
    PyMem_Free(owned->atlas);
    PyMem_Free(owned);
}

/* From the tuple (pixels, width, height, columns, rows). */
static bool read_sheet(PyObject *tuple, ps_sheet *sheet) {
    PyObject *pixels;
    if (!PyArg_ParseTuple(tuple, "Siiii", &pixels, &sheet->width, &sheet->height, &sheet->columns,
                          &sheet->rows))
        return false;
    sheet->pixels = (const uint8_t *)PyBytes_AsString(pixels);
    return is_sound(ps_sheet_fault(sheet)) &&
           is_sound(PyBytes_Size(pixels) == (Py_ssize_t)4 * sheet->width * sheet->height
                        ? NULL
                        : "a sheet's pixels do not fit its size");
}

/* From the tuple (index of its sheet or -1, play, cells a second, the keys and the values of
   additive, aspect, stretch_us, normal). The look points into those bytes. */
static bool read_look(PyObject *tuple, ps_look *look, Py_ssize_t *sheet_index) {
    PyObject *keys, *values;
    int play;
    long long stretch_us;
    *look = ps_default_look();
    if (!PyArg_ParseTuple(tuple, "nidSSdL(ddd)", sheet_index, &play, &look->cells_a_second, &keys,
                          &values, &look->aspect, &stretch_us, look->normal, look->normal + 1,
                          look->normal + 2))
        return false;
    look->play = (ps_play)play;
    look->stretch_us = stretch_us;
    look->additive = (ps_curve){(size_t)PyBytes_Size(keys) / sizeof(double),
                                (void *)PyBytes_AsString(keys), (void *)PyBytes_AsString(values)};
    return is_sound(PyBytes_Size(keys) == PyBytes_Size(values)
                        ? NULL
                        : "a curve's keys and values do not match");
}

/* Makes the atlas, and gives each look the texture of its sheet. */
static bool fill_looks(owned_looks *owned, PyObject *looks, PyObject *sheets, bool is_srgb) {
    ps_sheet sheet;
    size_t texels = 0;
    for (Py_ssize_t i = 0; i < PyTuple_Size(sheets); i++) {
        if (!read_sheet(PyTuple_GetItem(sheets, i), &sheet))
            return false;
        texels += ps_sheet_texels(&sheet);
    }
    owned->atlas = PyMem_Calloc(texels + PS_ATLAS_SLACK, sizeof(ps_texel));
    ps_texture *textures = PyMem_Calloc((size_t)PyTuple_Size(sheets), sizeof *textures);
    bool is_read = owned->atlas && textures;
    if (!is_read)
        PyErr_NoMemory();
    size_t used = 0;
    for (Py_ssize_t i = 0; is_read && i < PyTuple_Size(sheets); i++) {
        is_read = read_sheet(PyTuple_GetItem(sheets, i), &sheet);
        if (!is_read)
            break;
        RUN_KERNEL(ps_sheet_texels(&sheet),
                   textures[i] = ps_add_sheet(&sheet, is_srgb, owned->atlas, used));
        used += ps_sheet_texels(&sheet);
    }
    for (size_t i = 0; is_read && i < owned->look_count; i++) {
        Py_ssize_t sheet_index;
        is_read = read_look(PyTuple_GetItem(looks, (Py_ssize_t)i), owned->looks + i, &sheet_index);
        if (is_read && sheet_index >= 0 && sheet_index < PyTuple_Size(sheets))
            owned->looks[i].texture = textures[sheet_index];
    }
    PyMem_Free(textures);
    return is_read &&
           is_sound(ps_looks_fault(owned->looks, owned->look_count, texels + PS_ATLAS_SLACK));
}

/* From a tuple of looks, a tuple of sheets, and whether those are to be decoded from sRGB. */
static PyObject *make_looks(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *looks, *sheets;
    int is_srgb;
    if (!PyArg_ParseTuple(args, "O!O!p", &PyTuple_Type, &looks, &PyTuple_Type, &sheets, &is_srgb))
        return NULL;
    const size_t count = (size_t)PyTuple_Size(looks);
    owned_looks *owned = PyMem_Calloc(1, sizeof *owned + count * sizeof(ps_look));
    if (!owned)
        return PyErr_NoMemory();
    owned->look_count = count;
    PyObject *capsule = PyCapsule_New(owned, LOOKS_CAPSULE, free_looks);
    if (!capsule) {
        PyMem_Free(owned);
        return NULL;
    }
    PyCapsule_SetContext(capsule, Py_NewRef(looks));
    if (!fill_looks(owned, looks, sheets, is_srgb))
        Py_CLEAR(capsule);
    return capsule;
}

/* The columns are a tuple in the order of ps_sprite_columns, with None for those that are 0. */
static PyObject *make_sprites(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule, *given, *out;
    ps_sprite_list list;
    ps_sprite_columns columns;
    if (!PyArg_ParseTuple(args, "OO!O", &capsule, &PyTuple_Type, &given, &out) ||
        !as_looks(capsule, &list) || !row_count(out, &columns.count))
        return NULL;
    ps_column *const fields[] = {
        columns.position,      columns.position + 1, columns.position + 2, &columns.size,
        columns.color,         columns.color + 1,    columns.color + 2,    columns.color + 3,
        &columns.look,         columns.velocity,     columns.velocity + 1, columns.velocity + 2,
        &columns.rotation_deg, &columns.age_us,      &columns.lifetime_us, &columns.variant};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        PyObject *column = PyTuple_GetItem(given, (Py_ssize_t)i);
        if (!column || !as_optional_column(column, columns.count, fields[i]))
            return NULL;
    }
    ps_sprite *sprites = as_output(out, columns.count, sizeof *sprites);
    if (!sprites)
        return NULL;
    ps_context context = current_context();
    RUN_KERNEL(columns.count,
               ps_make_sprites(&context, &columns, list.looks, list.look_count, sprites));
    return Py_NewRef(Py_None);
}

PyMethodDef look_functions[] = {
    {"make_looks", make_looks, METH_VARARGS, NULL},
    {"make_sprites", make_sprites, METH_VARARGS, NULL},
    {0},
};
