#include "binding.h"

typedef struct {
    ps_sprites sprites;
    ps_picture picture;
    ps_render_options options;
} render_call;

/* An array of `count` floats, or None for NULL. */
static bool as_optional_floats(PyObject *array, size_t count, const float **floats) {
    *floats = array == Py_None ? NULL : as_input(array, count, sizeof(float));
    return array == Py_None || *floats;
}

/* An O& converter for the tuple (position, colors, diameters, radii, rotations, fades). */
static int as_sprites(PyObject *tuple, void *address) {
    render_call *call = address;
    ps_sprites *sprites = &call->sprites;
    PyObject *position, *colors, *diameters, *radii, *rotations, *fades;
    if (!PyArg_ParseTuple(tuple, "OOOOOO", &position, &colors, &diameters, &radii, &rotations,
                          &fades) ||
        !row_count(diameters, &sprites->count))
        return 0;
    size_t count = sprites->count;
    return as_columns(position, 3, count, sprites->position) &&
           (sprites->colors = as_input(colors, 4 * count, sizeof(float))) &&
           (sprites->diameters = as_input(diameters, count, sizeof(float))) &&
           as_optional_floats(radii, 3 * count, &call->options.radii) &&
           (!call->options.radii ||
            (call->options.rotations = as_input(rotations, 4 * count, sizeof(float)))) &&
           as_optional_floats(fades, 2 * count, &call->options.fades);
}

/* An O& converter for the tuple (eye, forward, right, up, focal_pixels, ortho_pixels, shift, size,
   keeps_opacity).
 */
static int as_view(PyObject *tuple, void *address) {
    render_call *call = address;
    ps_picture *picture = &call->picture;
    double *e = picture->camera.eye, *f = picture->camera.forward, *r = picture->right,
           *u = picture->up;
    int keeps_opacity;
    if (!PyArg_ParseTuple(tuple, "(ddd)(ddd)(ddd)(ddd)dd(dd)(ii)p", e, e + 1, e + 2, f, f + 1,
                          f + 2, r, r + 1, r + 2, u, u + 1, u + 2, &picture->focal_pixels,
                          &call->options.ortho_pixels, call->options.shift_pixels,
                          call->options.shift_pixels + 1, &picture->width, &picture->height,
                          &keeps_opacity))
        return 0;
    call->options.keeps_opacity = keeps_opacity;
    bool fits = picture->width >= 1 && picture->width <= PS_MAX_PIXELS && picture->height >= 1 &&
                picture->height <= PS_MAX_PIXELS;
    return is_sound(fits ? NULL : "the picture's size is out of range");
}

/* The planes, and the coverage or None, of a picture whose size has been read. */
static bool read_canvas(PyObject *planes, PyObject *coverage, render_call *call) {
    const size_t pixels = (size_t)call->picture.width * (size_t)call->picture.height;
    call->picture.planes = as_output(planes, 3 * pixels, sizeof(float));
    if (!call->picture.planes || coverage == Py_None)
        return call->picture.planes;
    call->options.coverage = as_output(coverage, pixels, sizeof(float));
    return call->options.coverage;
}

static PyObject *render(PyObject *Py_UNUSED(module), PyObject *args) {
    render_call call = {0};
    int additive;
    PyObject *planes, *coverage;
    scratch memory;
    if (!PyArg_ParseTuple(args, "O&O&pOO", as_sprites, &call, as_view, &call, &additive, &planes,
                          &coverage) ||
        !read_canvas(planes, coverage, &call) ||
        !scratch_take(Py_None, ps_render_scratch(call.sprites.count), &memory))
        return NULL;
    call.options.additive = additive;
    ps_context context = current_context();
    RUN_KERNEL(call.sprites.count * (size_t)call.picture.height,
               ps_render_with(&context, &call.sprites, &call.picture, &call.options, memory.data));
    scratch_return(&memory);
    return Py_NewRef(Py_None);
}

static PyObject *render_sprites(PyObject *Py_UNUSED(module), PyObject *args) {
    render_call call = {0};
    ps_sprite_list list;
    PyObject *sprites, *rows, *fades, *looks, *planes, *coverage;
    scratch memory;
    if (!PyArg_ParseTuple(args, "OOOOO&OO", &sprites, &rows, &fades, &looks, as_view, &call,
                          &planes, &coverage) ||
        !as_looks(looks, &list) || !row_count(sprites, &list.count) ||
        !row_count(rows, &list.row_count))
        return NULL;
    list.sprites = as_input(sprites, list.count, sizeof(ps_sprite));
    list.rows = list.sprites ? as_input(rows, list.row_count, sizeof(uint32_t)) : NULL;
    for (size_t i = 0; list.rows && i < list.row_count; i++)
        if (list.rows[i] >= list.count)
            return PyErr_Format(PyExc_ValueError, "a row is past the sprites");
    if (!list.rows || !as_optional_floats(fades, 2 * list.row_count, &call.options.fades) ||
        !read_canvas(planes, coverage, &call) ||
        !scratch_take(Py_None, ps_render_sprites_scratch(list.row_count), &memory))
        return NULL;
    ps_context context = current_context();
    RUN_KERNEL(list.row_count * (size_t)call.picture.height,
               ps_render_sprites(&context, &list, &call.picture, &call.options, memory.data));
    scratch_return(&memory);
    return Py_NewRef(Py_None);
}

PyMethodDef render_functions[] = {
    {"render", render, METH_VARARGS, NULL},
    {"render_sprites", render_sprites, METH_VARARGS, NULL},
    {0},
};
