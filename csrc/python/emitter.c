/* _core.Clock, the state of an Emitter. A method changes it all at once with the GIL held, after
   everything that can fail, so threads and errors never leave it half changed. */
#include "binding.h"

typedef struct {
    PyObject_HEAD
    PyObject *schedule; /* the capsule that keeps the pieces alive */
    PyArray_Descr *birth_dtype;
    ps_emitter emitter;
    int64_t dropped;
    int64_t budget;
} clock_object;

static PyObject *clock_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *capsule;
    PyArray_Descr *dtype;
    long long budget;
    const ps_schedule *schedule;
    if (!PyArg_ParseTuple(args, "OO!L", &capsule, &PyArrayDescr_Type, &dtype, &budget) ||
        !(schedule = as_schedule(capsule)))
        return NULL;
    if (PyDataType_ELSIZE(dtype) != sizeof(ps_birth) || PyDataType_REFCHK(dtype) ||
        budget > UINT32_MAX)
        return PyErr_Format(PyExc_ValueError, "expected the BIRTH dtype and a budget below 2**32");
    clock_object *self = (clock_object *)PyType_GenericAlloc(type, 0);
    if (self) {
        self->schedule = Py_NewRef(capsule);
        self->birth_dtype = (PyArray_Descr *)Py_NewRef((PyObject *)dtype);
        self->emitter.schedule = *schedule;
        self->budget = budget;
    }
    return (PyObject *)self;
}

static void clock_dealloc(PyObject *object) {
    clock_object *self = (clock_object *)object;
    PyTypeObject *type = Py_TYPE(object);
    Py_DECREF(self->schedule);
    Py_DECREF((PyObject *)self->birth_dtype);
    PyObject_Free(object);
    Py_DECREF((PyObject *)type);
}

static bool find_due(clock_object *self, PyObject *end, int64_t *end_us, int64_t *due) {
    *end_us = PyLong_AsLongLong(end);
    if (*end_us == -1 && PyErr_Occurred())
        return false;
    ps_status status = ps_emitter_due(&self->emitter, *end_us, due);
    if (status == PS_BACKWARDS)
        PyErr_Format(PyExc_ValueError,
                     "end_us is %lld, before the clock at %lld: time cannot go backwards; reset() "
                     "starts again",
                     (long long)*end_us, (long long)self->emitter.clock_us);
    else if (status == PS_OVERFLOW)
        PyErr_Format(PyExc_OverflowError, "end_us is %lld, by when ids would pass 2**63 - 1",
                     (long long)*end_us);
    return status == PS_OK;
}

static PyObject *clock_due(PyObject *object, PyObject *end) {
    int64_t end_us, due;
    return find_due((clock_object *)object, end, &end_us, &due) ? PyLong_FromLongLong(due) : NULL;
}

/* Returns None where the births exceed the budget. */
static PyObject *clock_step(PyObject *object, PyObject *end) {
    clock_object *self = (clock_object *)object;
    int64_t end_us, due;
    if (!find_due(self, end, &end_us, &due))
        return NULL;
    if (due > self->budget)
        return Py_NewRef(Py_None);
    npy_intp length = (npy_intp)due;
    Py_INCREF((PyObject *)self->birth_dtype);
    PyObject *result =
        PyArray_NewFromDescr(&PyArray_Type, self->birth_dtype, 1, &length, NULL, NULL, 0, NULL);
    if (!result)
        return NULL;
    ps_emitter before = self->emitter;
    ps_emitter_advance(&self->emitter, end_us, due);
    ps_birth *births = PyArray_DATA((PyArrayObject *)result);
    ps_context context = current_context();
    RUN_KERNEL(due, ps_emitter_births(&context, &before, end_us, (size_t)due, births));
    return result;
}

static PyObject *clock_skip_to(PyObject *object, PyObject *end) {
    clock_object *self = (clock_object *)object;
    int64_t end_us, due;
    PyObject *result = find_due(self, end, &end_us, &due) ? PyLong_FromLongLong(due) : NULL;
    if (result) {
        ps_emitter_advance(&self->emitter, end_us, due);
        self->dropped += due;
    }
    return result;
}

/* Returns False where the waiting births would exceed the budget. */
static PyObject *clock_burst(PyObject *object, PyObject *args) {
    clock_object *self = (clock_object *)object;
    long long count;
    if (!PyArg_ParseTuple(args, "L", &count))
        return NULL;
    if (count < 0 || count > self->budget - self->emitter.waiting)
        return Py_NewRef(Py_False);
    if (ps_emitter_burst(&self->emitter, count) != PS_OK)
        return PyErr_Format(PyExc_OverflowError, "with %lld more births ids would pass 2**63 - 1",
                            count);
    return Py_NewRef(Py_True);
}

static bool rate_fits(long long rate) { return rate >= 0 && rate <= PS_MAX_RATE; }

static PyObject *clock_set_rate(PyObject *object, PyObject *args) {
    long long rate;
    if (!PyArg_ParseTuple(args, "L", &rate))
        return NULL;
    if (!rate_fits(rate))
        return PyErr_Format(PyExc_ValueError, "the rate is out of range");
    ps_emitter_set_rate(&((clock_object *)object)->emitter, rate);
    return Py_NewRef(Py_None);
}

static PyObject *clock_reset(PyObject *object, PyObject *keep_ids) {
    clock_object *self = (clock_object *)object;
    ps_emitter *emitter = &self->emitter;
    *emitter = (ps_emitter){.schedule = emitter->schedule,
                            .id_base = keep_ids == Py_True ? emitter->id_base + emitter->count : 0};
    self->dropped = 0;
    return Py_NewRef(Py_None);
}

/* (clock_us, count, id_base, dropped, rate, since_us, carry high, carry low, waiting). The rate is
   -1 until one is set; the carry is all emission up to since_us. */
static PyObject *clock_state(PyObject *object, PyObject *Py_UNUSED(args)) {
    const clock_object self = *(clock_object *)object;
    const ps_piece *held = &self.emitter.held;
    return Py_BuildValue("LLLLLLKKL", (long long)self.emitter.clock_us,
                         (long long)self.emitter.count, (long long)self.emitter.id_base,
                         (long long)self.dropped,
                         self.emitter.rate_set ? (long long)held->rate : -1LL,
                         (long long)held->start_us, (unsigned long long)held->base.high,
                         (unsigned long long)held->base.low, (long long)self.emitter.waiting);
}

static PyObject *clock_restore(PyObject *object, PyObject *args) {
    clock_object *self = (clock_object *)object;
    long long clock_us, count, id_base, dropped, rate, since_us, waiting = 0;
    unsigned long long high, low;
    if (!PyArg_ParseTuple(args, "LLLLLLKK|L", &clock_us, &count, &id_base, &dropped, &rate,
                          &since_us, &high, &low, &waiting))
        return NULL;
    ps_emitter emitter = {self->emitter.schedule,
                          since_us,
                          count,
                          id_base,
                          rate != -1,
                          {.start_us = since_us, .key_us = since_us, .base = {high, low}},
                          waiting};
    int64_t due = -1;
    if (since_us >= 0 && since_us <= clock_us && id_base >= 0 && dropped >= 0 &&
        dropped - id_base <= count && waiting >= 0 && high >> 50 == 0 &&
        (rate == -1 || rate_fits(rate))) {
        if (emitter.rate_set)
            ps_emitter_set_rate(&emitter, rate);
        emitter.clock_us = clock_us;
        /* Only a new emitter may have more due at time 0 than its ids can number. */
        if (ps_emitter_due(&emitter, clock_us, &due) != PS_OK && clock_us == 0 && count == 0)
            due = 0;
    }
    if (due < 0)
        return PyErr_Format(PyExc_ValueError, "the emitter's saved state is damaged");
    self->emitter = emitter;
    self->dropped = dropped;
    return Py_NewRef(Py_None);
}

static PyMethodDef clock_methods[] = {
    {"due", clock_due, METH_O, NULL},
    {"step", clock_step, METH_O, NULL},
    {"skip_to", clock_skip_to, METH_O, NULL},
    {"burst", clock_burst, METH_VARARGS, NULL},
    {"set_rate", clock_set_rate, METH_VARARGS, NULL},
    {"reset", clock_reset, METH_O, NULL},
    {"state", clock_state, METH_NOARGS, NULL},
    {"restore", clock_restore, METH_VARARGS, NULL},
    {0},
};

static PyType_Slot clock_slots[] = {
    {Py_tp_new, (void *)clock_new},
    {Py_tp_dealloc, (void *)clock_dealloc},
    {Py_tp_methods, clock_methods},
    {0},
};

PyType_Spec clock_spec = {"partsort._core.Clock", sizeof(clock_object), 0, Py_TPFLAGS_DEFAULT,
                          clock_slots};
