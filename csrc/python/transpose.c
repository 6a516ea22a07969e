/* Columns into records, or records into columns: a block of rows at a time, so that each record
   crosses the bus once. */
#include "binding.h"

enum { BLOCK_ROWS = 256, THREAD_ROWS = 32768 };

typedef struct {
    char *target;
    const char *source;
    ptrdiff_t target_stride, source_stride;
    size_t size;
    bool narrows; /* from double to float */
} column_copy;

typedef struct {
    const column_copy *copies;
    size_t copy_count, rows;
    int tasks;
} copy_job;

static inline void copy_values(column_copy own, size_t rows, size_t size) {
    for (; rows--; own.target += own.target_stride, own.source += own.source_stride)
        memcpy(own.target, own.source, size);
}

static void narrow_values(column_copy own, size_t rows) {
    for (; rows--; own.target += own.target_stride, own.source += own.source_stride) {
        double wide;
        memcpy(&wide, own.source, sizeof wide);
        float narrow = (float)wide;
        memcpy(own.target, &narrow, sizeof narrow);
    }
}

static void copy_block(column_copy own, size_t first, size_t rows) {
    own.target += (ptrdiff_t)first * own.target_stride;
    own.source += (ptrdiff_t)first * own.source_stride;
    /* Constant sizes, so that memcpy is not a call. */
    if (own.narrows)
        narrow_values(own, rows);
    else if (own.size == 4)
        copy_values(own, rows, 4);
    else if (own.size == 8)
        copy_values(own, rows, 8);
    else if (own.size == 12)
        copy_values(own, rows, 12);
    else if (own.size == 16)
        copy_values(own, rows, 16);
    else
        copy_values(own, rows, own.size);
}

static void copy_share(void *argument, int index) {
    const copy_job *job = argument;
    size_t end = job->rows * (size_t)(index + 1) / (size_t)job->tasks;
    for (size_t row = job->rows * (size_t)index / (size_t)job->tasks; row < end; row += BLOCK_ROWS)
        for (size_t i = 0; i < job->copy_count; i++)
            copy_block(job->copies[i], row, end - row < BLOCK_ROWS ? end - row : BLOCK_ROWS);
}

static bool as_copy(PyObject *pair, size_t rows, column_copy *copy) {
    PyObject *target, *source;
    ps_column to, from;
    if (!PyArg_ParseTuple(pair, "OO", &target, &source) || !as_column(target, rows, &to) ||
        !as_column(source, rows, &from))
        return false;
    PyArrayObject *array = (PyArrayObject *)target;
    bool narrows = from.type == PS_F64 && to.type == PS_F32;
    if (!PyArray_ISWRITEABLE(array) || (to.type != from.type && !narrows)) {
        PyErr_SetString(PyExc_TypeError, "expected a writable target of the source's type");
        return false;
    }
    *copy = (column_copy){PyArray_DATA(array),
                          from.data,
                          to.stride,
                          from.stride,
                          (size_t)PyArray_ITEMSIZE(array),
                          narrows};
    return true;
}

/* As x and y are, in a record and in a list of points. */
static bool are_neighbours(const column_copy *first, const column_copy *next) {
    return !first->narrows && !next->narrows && first->target_stride == next->target_stride &&
           first->source_stride == next->source_stride &&
           (uintptr_t)first->target + first->size == (uintptr_t)next->target &&
           (uintptr_t)first->source + first->size == (uintptr_t)next->source;
}

/* (rows, a tuple of (target, source)): target[:] = source, of one type or from double to float. */
static PyObject *copy_columns(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_ssize_t rows;
    PyObject *pairs;
    if (!PyArg_ParseTuple(args, "nO!", &rows, &PyTuple_Type, &pairs))
        return NULL;
    column_copy *copies = PyMem_Calloc((size_t)PyTuple_Size(pairs), sizeof *copies);
    if (!copies)
        return PyErr_NoMemory();
    size_t count = 0;
    for (Py_ssize_t i = 0; i < PyTuple_Size(pairs); i++) {
        if (!as_copy(PyTuple_GetItem(pairs, i), (size_t)rows, copies + count)) {
            PyMem_Free(copies);
            return NULL;
        }
        if (count && are_neighbours(copies + count - 1, copies + count))
            copies[count - 1].size += copies[count].size;
        else
            count++;
    }
    ps_context context = current_context();
    bool is_shared = context.run && rows >= 2 * THREAD_ROWS;
    copy_job job = {copies, count, count ? (size_t)rows : 0, is_shared ? context.threads : 1};
    RUN_KERNEL(rows, job.tasks > 1 ? context.run(&context, copy_share, &job, job.tasks)
                                   : copy_share(&job, 0));
    PyMem_Free(copies);
    return Py_NewRef(Py_None);
}

PyMethodDef transpose_functions[] = {
    {"copy_columns", copy_columns, METH_VARARGS, NULL},
    {0},
};
