/* Sprites from a table, by the looks of a loaded scene. */
#include "binding.h"

bool as_looks(PyObject *capsule, ps_sprite_list *list) {
    const ps_scene *scene = as_scene(capsule);
    if (!scene || !is_sound(scene->look_count ? NULL : "the scene has no look"))
        return false;
    *list = (ps_sprite_list){
        .looks = scene->looks, .look_count = scene->look_count, .atlas = scene->atlas};
    return true;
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
        columns.position,        columns.position + 1,   columns.position + 2,
        &columns.size,           columns.color,          columns.color + 1,
        columns.color + 2,       columns.color + 3,      &columns.look,
        columns.velocity,        columns.velocity + 1,   columns.velocity + 2,
        &columns.rotation_deg,   &columns.age_us,        &columns.lifetime_us,
        &columns.variant,        columns.orientation,    columns.orientation + 1,
        columns.orientation + 2, columns.orientation + 3};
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
    {"make_sprites", make_sprites, METH_VARARGS, NULL},
    {0},
};
