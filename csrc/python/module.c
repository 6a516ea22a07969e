/* partsort._core: its start-up and its settings. */
#define BINDING_IMPORTS_NUMPY
#include "binding.h"
#include "pool.h"

static ps_context context = {.run = pool_run, .threads = 1};

ps_context current_context(void) { return context; }

static PyObject *set_threads(PyObject *Py_UNUSED(module), PyObject *args) {
    int threads;
    if (!PyArg_ParseTuple(args, "i", &threads))
        return NULL;
    context.threads = threads < 1 ? 1 : threads > PS_MAX_TASKS ? PS_MAX_TASKS : threads;
    return Py_NewRef(Py_None);
}

static PyObject *set_simd(PyObject *Py_UNUSED(module), PyObject *args) {
    int highest;
    if (!PyArg_ParseTuple(args, "i", &highest))
        return NULL;
    context.simd = highest < ps_cpu_simd() ? highest : ps_cpu_simd();
    return Py_NewRef(Py_None);
}

static PyObject *settings(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    return Py_BuildValue("ii", context.threads, context.simd);
}

static PyMethodDef setting_functions[] = {
    {"set_threads", set_threads, METH_VARARGS, NULL},
    {"set_simd", set_simd, METH_VARARGS, NULL},
    {"settings", settings, METH_NOARGS, NULL},
    {0},
};

#if defined(__clang__)
#define BUILT_BY "clang " __clang_version__
#elif defined(__GNUC__)
#define BUILT_BY "gcc " __VERSION__
#else
#define BUILT_BY "msvc " Py_STRINGIFY(_MSC_FULL_VER)
#endif

#define CONSTANT(name) {#name, name}

static bool add_constants(PyObject *module) {
    static const struct {
        const char *name;
        long value;
    } constants[] = {
        CONSTANT(PS_VERSION),
        CONSTANT(PS_MAX_LAYERS),
        CONSTANT(PS_TOO_MANY),
        CONSTANT(PS_OK),
        CONSTANT(PS_BAD_VALUE),
        CONSTANT(PS_NON_FINITE_DEPTH),
        CONSTANT(PS_DUPLICATE_IDENTITY),
        CONSTANT(PS_OVERFLOW),
        CONSTANT(PS_RATE_SCALE),
        CONSTANT(PS_MAX_PIXELS),
        CONSTANT(PS_MAX_TEXTURE_SIDE),
        CONSTANT(PS_MAX_CELLS),
        CONSTANT(PS_PLAY_OVER_LIFE),
        CONSTANT(PS_PLAY_AT_RATE),
        CONSTANT(PS_HOLD_ONE_CELL),
    };
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) < 0)
            return false;
    return PyModule_AddStringConstant(module, "COMPILER", BUILT_BY) == 0;
}

static int exec_module(PyObject *module) {
    if (PyArray_ImportNumPyAPI() < 0 || !recycler_init() || !add_constants(module))
        return -1;
    PyMethodDef *tables[] = {camera_functions,    effect_functions,    keys_functions,
                             look_functions,      particles_functions, radix_functions,
                             render_functions,    schedule_functions,  table_functions,
                             transpose_functions, recycler_functions,  trajectory_functions,
                             scene_functions,     player_functions,    decimal_functions};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        if (PyModule_AddFunctions(module, tables[i]) < 0)
            return -1;
    PyObject *clock = PyType_FromSpec(&clock_spec);
    int result = clock ? PyModule_AddObjectRef(module, "Clock", clock) : -1;
    Py_XDECREF(clock);
    return result;
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)exec_module}, {0}};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "partsort._core",
    .m_doc = "The C core of partsort. Private: use the names in partsort.",
    .m_methods = setting_functions,
    .m_slots = slots,
};

PyMODINIT_FUNC PyInit__core(void) { return PyModuleDef_Init(&definition); }
