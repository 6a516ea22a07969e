/* What the files of partsort._core share. The Python layer checks what users pass, and words the
   errors. The binding checks again only what memory safety rests on, and returns a kernel's status
   as an integer. */
#ifndef PS_BINDING_H
#define PS_BINDING_H

/* Use no argument format with a '#'. Before Python 3.13 such formats need PY_SSIZE_T_CLEAN, which
   later headers ignore. That macro is left undefined, so that such a format fails in an ordinary
   build too. */
#include <Python.h>

/* Macros come from the Python that builds, but the wheel also runs on older Pythons. Since 3.12 the
   macros below take no reference, whatever Py_LIMITED_API says, and an older Python aborts when
   None's reference count reaches 0. Write `return Py_NewRef(Py_None)`. */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED
#undef Py_RETURN_RICHCOMPARE

/* NumPy's macros take the address of a type, which old GCC refuses while the type is opaque. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 11
struct _typeobject {
    PyVarObject ob_base;
};
#endif

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL partsort_array_api
#ifndef BINDING_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "partsort.h"

/* ---- module.c ---- */

/* The threads and SIMD level in force. Call with the GIL held. */
ps_context current_context(void);

enum { LONG_KERNEL_ROWS = 8192 };

/* Runs a statement without the GIL, unless its rows are too few to repay giving it up. */
#define RUN_KERNEL(rows, statement) \
    do { \
        PyThreadState *saved_thread = (rows) >= LONG_KERNEL_ROWS ? PyEval_SaveThread() : NULL; \
        statement; \
        if (saved_thread) \
            PyEval_RestoreThread(saved_thread); \
    } while (0)

/* ---- arguments.c: each returns false or NULL with an exception set ---- */

/* The length of a one-dimensional array, which is at most UINT32_MAX. */
bool row_count(PyObject *array, size_t *count);

/* These read one-dimensional arrays of `count` native numbers. as_optional_column turns None into a
   column with no data. */
bool as_column(PyObject *array, size_t count, ps_column *column);
bool as_optional_column(PyObject *array, size_t count, ps_column *column);
bool as_columns(PyObject *tuple, int width, size_t count, ps_column *columns);

/* The data of a contiguous, aligned array of exactly `count` items of `size` bytes. */
const void *as_input(PyObject *array, size_t count, size_t size);
void *as_output(PyObject *array, size_t count, size_t size);

/* Raises ValueError with the sentence from a ps_*_fault function, unless `fault` is NULL. */
bool is_sound(const char *fault);

/* ---- recycler.c ---- */

bool recycler_init(void);

/* As np.empty(count, dtype), in memory that an earlier array may have left. Steals `dtype`. */
PyObject *recycled_array(size_t count, PyArray_Descr *dtype);

/* ---- scratch.c ---- */

/* Between calls, scratch is kept in its owner, which is a Python list. A call takes the scratch out
   of the list while it works, so two threads never share it. The plain functions pass None as the
   owner, and their scratch goes back to the recycler. */
typedef struct {
    PyObject *owner, *array;
    void *data;
} scratch;

bool scratch_take(PyObject *owner, size_t size, scratch *taken);
void scratch_return(scratch *taken);

/* ---- One table of functions for each topic ---- */

extern PyMethodDef camera_functions[], decimal_functions[], effect_functions[], keys_functions[],
    look_functions[], particles_functions[], player_functions[], radix_functions[],
    recycler_functions[], render_functions[], scene_functions[], schedule_functions[],
    table_functions[], trajectory_functions[], transpose_functions[];
extern PyType_Spec clock_spec;

/* The scene in a capsule from _core.load_scene, or NULL with an exception set. */
const ps_scene *as_scene(PyObject *capsule);
/* The youngest effect of a loaded family, or NULL with an exception set. */
const ps_effect_def *as_effect(PyObject *capsule);

/* A curve that points into two bytes objects of doubles. */
int as_curve(PyObject *keys, PyObject *values, Py_ssize_t width, ps_curve *curve);

/* An O& converter for the tuple (times, positions, rotations or nothing, jumps), all as bytes. */
int as_trajectory(PyObject *tuple, void *address);

/* A list of instances, or none, in which case `count` is PS_OWN_INSTANCES. */
typedef struct {
    ps_instance *items; /* for PyMem_Free */
    size_t count;
} instance_list;

/* Copies None, or the tuple (INSTANCE rows, paths, steps of density). Each of the last two is None,
   or a tuple with None or bytes for each row. The caller keeps the tuple while it uses the list. */
bool read_instances(PyObject *given, instance_list *list);

/* Sets the list's looks and atlas from a capsule from _core.load_scene. Returns false with an
   exception set if that fails. */
bool as_looks(PyObject *capsule, ps_sprite_list *list);

/* The schedule in a capsule from _core.make_schedule, or NULL with an exception set. */
const ps_schedule *as_schedule(PyObject *capsule);

#endif
