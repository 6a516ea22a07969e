/* Fresh pages cost more than most of the work that is done in them, so the memory of a large array
   that nobody holds any longer is kept for the next. It is a NumPy allocator: arrays still own
   their data, and only NumPy's freeing of one puts it here. The GIL guards it. */
#include "binding.h"

enum {
    SMALLEST_KEPT = 128 << 10, /* malloc does well below this */
    MOST_KEPT = 512 << 20,
    MOST_BLOCKS = 16,
    HEADER = 64 /* holds the block's size, and keeps the data's alignment */
};

static struct {
    size_t *blocks[MOST_BLOCKS]; /* the oldest first */
    size_t count, bytes;
    PyDataMemAllocator numpy;
    PyObject *handler;
} recycler;

static size_t *block_of(void *data) { return (size_t *)((char *)data - HEADER); }

static size_t *take_block(size_t index) {
    size_t *block = recycler.blocks[index];
    recycler.bytes -= *block;
    memmove(recycler.blocks + index, recycler.blocks + index + 1,
            (--recycler.count - index) * sizeof block);
    return block;
}

static void free_block(size_t *block) {
    recycler.numpy.free(recycler.numpy.ctx, block, HEADER + *block);
}

static void give_all_back(void) {
    while (recycler.count)
        free_block(take_block(0));
}

static void *recycled_malloc(void *Py_UNUSED(context), size_t size) {
    /* The last one freed that is not too large: it is the likeliest to be in the cache. */
    for (size_t i = recycler.count; i-- > 0;)
        if (size <= *recycler.blocks[i] && *recycler.blocks[i] <= size + size / 2)
            return (char *)take_block(i) + HEADER;
    size_t room = size + size / 16, *block = NULL; /* the next frame may be a little larger */
    for (int attempt = 0; attempt < 2 && size <= SIZE_MAX / 2 && !block; attempt++)
        if (!(block = recycler.numpy.malloc(recycler.numpy.ctx, HEADER + room)))
            give_all_back();
    if (!block)
        return NULL;
    *block = room;
    return (char *)block + HEADER;
}

static void recycled_free(void *Py_UNUSED(context), void *data, size_t Py_UNUSED(size)) {
    if (!data)
        return;
    size_t *block = block_of(data);
    if (*block > MOST_KEPT) {
        free_block(block);
        return;
    }
    while (recycler.count == MOST_BLOCKS || recycler.bytes + *block > MOST_KEPT)
        free_block(take_block(0));
    recycler.blocks[recycler.count++] = block;
    recycler.bytes += *block;
}

static void *recycled_calloc(void *context, size_t count, size_t size) {
    void *data = size && count > SIZE_MAX / size ? NULL : recycled_malloc(context, count * size);
    return data ? memset(data, 0, count * size) : NULL;
}

/* For ndarray.resize. It touches nothing shared, since NumPy may call it without the GIL. */
static void *recycled_realloc(void *Py_UNUSED(context), void *data, size_t size) {
    /* A block that is cut down a little stays whole, or it would not fit the next frame. */
    if (data && size <= *block_of(data) && *block_of(data) / 3 <= size)
        return data;
    size_t *block = size > SIZE_MAX / 2
                        ? NULL
                        : recycler.numpy.realloc(recycler.numpy.ctx, data ? block_of(data) : NULL,
                                                 HEADER + size);
    if (!block)
        return NULL;
    *block = size;
    return (char *)block + HEADER;
}

bool recycler_init(void) {
    static PyDataMem_Handler own = {
        "partsort", 1, {NULL, recycled_malloc, recycled_calloc, recycled_realloc, recycled_free}};
    PyDataMem_Handler *numpy = PyCapsule_GetPointer(PyDataMem_DefaultHandler, "mem_handler");
    if (!numpy ||
        (!recycler.handler && !(recycler.handler = PyCapsule_New(&own, "mem_handler", NULL))))
        return false;
    recycler.numpy = numpy->allocator;
    return true;
}

static PyObject *new_array(size_t count, PyArray_Descr *dtype) {
    npy_intp length = (npy_intp)count;
    PyObject *usual = NULL;
    if (count * (size_t)PyDataType_ELSIZE(dtype) >= SMALLEST_KEPT &&
        !(usual = PyDataMem_SetHandler(recycler.handler))) {
        Py_DECREF((PyObject *)dtype);
        return NULL;
    }
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, dtype, 1, &length, NULL, NULL, 0, NULL);
    if (usual) {
        PyObject *type, *error, *traceback;
        PyErr_Fetch(&type, &error, &traceback);
        Py_XDECREF(PyDataMem_SetHandler(usual));
        PyErr_Restore(type, error, traceback);
        Py_DECREF(usual);
    }
    return array;
}

PyObject *recycled_array(size_t count, PyArray_Descr *dtype) {
    /* The handler is a context variable. Before 3.12, CPython crashes if a collection starts while
       one is being set, and a finaliser sets another. */
    bool was_collecting = PyGC_Disable();
    PyObject *array = new_array(count, dtype);
    if (was_collecting)
        PyGC_Enable();
    return array;
}

static PyObject *empty(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_ssize_t count;
    PyArray_Descr *dtype;
    if (!PyArg_ParseTuple(args, "nO&", &count, PyArray_DescrConverter, &dtype))
        return NULL;
    return recycled_array((size_t)count, dtype);
}

/* Returns how many bytes it had kept. */
static PyObject *give_back(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    size_t bytes = recycler.bytes;
    give_all_back();
    return PyLong_FromSize_t(bytes);
}

/* For gc.callbacks: gives all back after a full collection, as Python does with its own free lists.
   A callback in Python would swallow any Ctrl-C that came during a collection. */
static PyObject *on_collection(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *phase;
    PyObject *facts;
    if (!PyArg_ParseTuple(args, "sO!", &phase, &PyDict_Type, &facts))
        return NULL;
    PyObject *generation = PyDict_GetItemString(facts, "generation");
    if (!strcmp(phase, "stop") && generation && PyLong_AsLong(generation) == 2)
        give_all_back();
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

PyMethodDef recycler_functions[] = {
    {"empty", empty, METH_VARARGS, NULL},
    {"on_collection", on_collection, METH_VARARGS, NULL},
    {"give_back", give_back, METH_NOARGS, NULL},
    {0},
};
