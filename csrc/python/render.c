#include "binding.h"

/* An array of `count` floats, or None for NULL. */
static bool as_optional_floats(PyObject *array, size_t count, const float **floats) {
    *floats = array == Py_None ? NULL : as_input(array, count, sizeof(float));
    return array == Py_None || *floats;
}

/* An O& converter for the tuple (position, colors, diameters, radii, rotations, fades). */
static int as_sprites(PyObject *tuple, void *address) {
    ps_sprites *sprites = address;
    PyObject *position, *colors, *diameters, *radii, *rotations, *fades;
    if (!PyArg_ParseTuple(tuple, "OOOOOO", &position, &colors, &diameters, &radii, &rotations,
                          &fades) ||
        !row_count(diameters, &sprites->count))
        return 0;
    size_t count = sprites->count;
    return as_columns(position, 3, count, sprites->position) &&
           (sprites->colors = as_input(colors, 4 * count, sizeof(float))) &&
           (sprites->diameters = as_input(diameters, count, sizeof(float))) &&
           as_optional_floats(radii, 3 * count, &sprites->radii) &&
           (!sprites->radii ||
            (sprites->rotations = as_input(rotations, 4 * count, sizeof(float)))) &&
           as_optional_floats(fades, 2 * count, &sprites->fades);
}

/* An O& converter for the tuple (eye, forward, right, up, focal_pixels, ortho_pixels, shift, size).
 */
static int as_view(PyObject *tuple, void *address) {
    ps_picture *picture = address;
    double *e = picture->camera.eye, *f = picture->camera.forward, *r = picture->right,
           *u = picture->up;
    if (!PyArg_ParseTuple(tuple, "(ddd)(ddd)(ddd)(ddd)dd(dd)(ii)", e, e + 1, e + 2, f, f + 1, f + 2,
                          r, r + 1, r + 2, u, u + 1, u + 2, &picture->focal_pixels,
                          &picture->ortho_pixels, picture->shift_pixels, picture->shift_pixels + 1,
                          &picture->width, &picture->height))
        return 0;
    bool fits = picture->width >= 1 && picture->width <= PS_MAX_PIXELS && picture->height >= 1 &&
                picture->height <= PS_MAX_PIXELS;
    return is_sound(fits ? NULL : "the picture's size is out of range");
}

static PyObject *render(PyObject *Py_UNUSED(module), PyObject *args) {
    ps_sprites sprites = {0};
    ps_picture picture = {0};
    int additive;
    PyObject *planes, *coverage;
    scratch memory;
    if (!PyArg_ParseTuple(args, "O&O&pOO", as_sprites, &sprites, as_view, &picture, &additive,
                          &planes, &coverage))
        return NULL;
    picture.additive = additive;
    size_t pixels = (size_t)picture.width * (size_t)picture.height;
    if (!(picture.planes = as_output(planes, 3 * pixels, sizeof(float))) ||
        (coverage != Py_None && !(picture.coverage = as_output(coverage, pixels, sizeof(float)))) ||
        !scratch_take(Py_None, ps_render_scratch(sprites.count), &memory))
        return NULL;
    ps_context context = current_context();
    RUN_KERNEL(sprites.count * (size_t)picture.height,
               ps_render(&context, &sprites, &picture, memory.data));
    scratch_return(&memory);
    Py_RETURN_NONE;
}

PyMethodDef render_functions[] = {
    {"render", render, METH_VARARGS, NULL},
    {0},
};
