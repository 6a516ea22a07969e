/* The core's player, in memory that grows as its frames need. */
#include "binding.h"

static const char PLAYER_CAPSULE[] = "partsort.player";

typedef struct {
    ps_player core;
    ps_scene played; /* the loaded scene, in the player's own order */
    PyObject *scene, *memory;
    bool is_busy; /* Python's lock keeps threads apart, but memory safety must not rest on that */
} owned_player;

static void free_player(PyObject *capsule) {
    owned_player *player = PyCapsule_GetPointer(capsule, PLAYER_CAPSULE);
    Py_XDECREF(player->memory);
    Py_DECREF(player->scene);
    PyMem_Free(player);
}

/* NULL with an exception set, if it is none or is in use. */
static owned_player *as_idle_player(PyObject *capsule) {
    owned_player *player = PyCapsule_GetPointer(capsule, PLAYER_CAPSULE);
    return player && is_sound(player->is_busy ? "the player is in use" : NULL) ? player : NULL;
}

/* With some to spare, or an effect that is filling up would ask again every frame. */
static size_t grown(size_t room, size_t needed) {
    return needed > room ? needed + needed / 4 : room;
}

/* Moves the player, with its history, to memory that also has room for this much. */
static bool make_room(owned_player *player, ps_player_room needed) {
    const ps_scene *scene = &player->played;
    ps_player_room room = player->core.room;
    room.sprites = grown(room.sprites, needed.sprites);
    room.instances = grown(room.instances, needed.instances);
    room.threads = needed.threads > room.threads ? needed.threads : room.threads;
    const size_t size = ps_player_size(scene, room);
    PyObject *memory = recycled_array(size / 8 + 1, PyArray_DescrFromType(NPY_UINT64));
    ps_player larger;
    if (!memory || !is_sound(ps_start_player(&larger, scene, room,
                                             PyArray_DATA((PyArrayObject *)memory), size))) {
        Py_XDECREF(memory);
        return false;
    }
    ps_set_player_history(&larger, &player->core.history);
    Py_XDECREF(player->memory);
    player->memory = memory;
    player->core = larger;
    return true;
}

/* Takes a loaded scene, and perhaps another whose order is used. */
static PyObject *make_player(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *scene, *with_order = NULL;
    if (!PyArg_ParseTuple(args, "O|O", &scene, &with_order) || !as_scene(scene) ||
        (with_order && !as_scene(with_order)))
        return NULL;
    owned_player *player = PyMem_Calloc(1, sizeof *player);
    if (!player)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(player, PLAYER_CAPSULE, free_player);
    if (!capsule) {
        PyMem_Free(player);
        return NULL;
    }
    player->scene = Py_NewRef(scene);
    player->played = *as_scene(scene);
    player->played.order = as_scene(with_order ? with_order : scene)->order;
    if (!make_room(player, (ps_player_room){.threads = current_context().threads}))
        Py_CLEAR(capsule);
    return capsule;
}

/* ---- A frame ---- */

typedef struct {
    int64_t time_us;
    ps_camera camera;
    instance_list instances;
    PyArray_Descr *sprite_type, *draw_type;
} frame_request;

static PyObject *new_rows(size_t count, PyArray_Descr *dtype) {
    Py_INCREF((PyObject *)dtype);
    return recycled_array(count, dtype);
}

/* Gives (status, sprites, draws, how many of the draws are used). */
static PyObject *play_request(owned_player *player, const frame_request *request) {
    const ps_context context = current_context();
    size_t count = 0, draw_count = 0;
    ps_status status;
    do {
        /* How much there is to count is not known yet, but it is seldom far from the last frame. */
        const size_t likely = player->core.room.sprites ? player->core.room.sprites : SIZE_MAX;
        RUN_KERNEL(likely, status = ps_begin_frame(&context, &player->core, request->time_us,
                                                   request->instances.items,
                                                   request->instances.count, &count));
        if (status == PS_NO_ROOM && !make_room(player, player->core.needed))
            return NULL;
    } while (status == PS_NO_ROOM);
    if (player->core.fault && request->instances.items)
        return PyErr_Format(PyExc_ValueError, "the instance with the id %u: %s",
                            request->instances.items[player->core.faulty_instance].id,
                            player->core.fault);
    if (status != PS_OK)
        return Py_BuildValue("iOOi", status, Py_None, Py_None, 0);

    const ps_order_traits *traits = ps_order_traits_of(player->core.scene->order.kind);
    PyObject *sprites = new_rows(count, request->sprite_type);
    PyObject *draws =
        sprites ? new_rows(traits->draws_a_particle * count, request->draw_type) : NULL;
    if (!draws) {
        Py_XDECREF(sprites);
        return NULL;
    }
    void *sprite_rows = PyArray_DATA((PyArrayObject *)sprites),
         *draw_rows = PyArray_DATA((PyArrayObject *)draws);
    RUN_KERNEL(count, status = ps_finish_frame(&context, &player->core, &request->camera,
                                               sprite_rows, draw_rows, &draw_count));
    return Py_BuildValue("iNNn", status, sprites, draws, (Py_ssize_t)draw_count);
}

static bool is_plain_row(PyArray_Descr *dtype, size_t size) {
    const bool fits = (size_t)PyDataType_ELSIZE(dtype) == size && !PyDataType_REFCHK(dtype);
    return is_sound(fits ? NULL : "expected the dtypes SPRITE and DRAW");
}

static PyObject *play_frame(PyObject *Py_UNUSED(module), PyObject *args) {
    frame_request request = {0};
    PyObject *capsule, *instances;
    long long time_us;
    double *eye = request.camera.eye, *forward = request.camera.forward;
    if (!PyArg_ParseTuple(args, "OL(ddd)(ddd)OO!O!", &capsule, &time_us, eye, eye + 1, eye + 2,
                          forward, forward + 1, forward + 2, &instances, &PyArrayDescr_Type,
                          &request.sprite_type, &PyArrayDescr_Type, &request.draw_type) ||
        !is_plain_row(request.sprite_type, sizeof(ps_sprite)) ||
        !is_plain_row(request.draw_type, sizeof(ps_draw)))
        return NULL;
    request.time_us = time_us;
    owned_player *player = as_idle_player(capsule);
    if (!player || !read_instances(instances, &request.instances))
        return NULL;
    player->is_busy = true;
    PyObject *result = play_request(player, &request);
    player->is_busy = false;
    PyMem_Free(request.instances.items);
    return result;
}

static PyObject *order_for_view(const owned_player *player, owned_player *view,
                                const ps_camera *camera, PyObject *sprite_array,
                                PyArray_Descr *draw_type) {
    const size_t count = player->core.sprite_count;
    const ps_sprite *sprites = as_input(sprite_array, count, sizeof *sprites);
    if (!sprites ||
        (count > view->core.room.sprites && !make_room(view, (ps_player_room){.sprites = count})))
        return NULL;
    PyObject *draws = new_rows(
        ps_order_traits_of(player->played.order.kind)->draws_a_particle * count, draw_type);
    if (!draws)
        return NULL;
    const ps_context context = current_context();
    size_t draw_count = 0;
    ps_status status;
    RUN_KERNEL(count, status = ps_order_frame(&context, &player->core, &view->core, camera, sprites,
                                              PyArray_DATA((PyArrayObject *)draws), &draw_count));
    return Py_BuildValue("iNn", status, draws, (Py_ssize_t)draw_count);
}

/* Gives (status, draws, how many of the draws are used). */
static PyObject *order_frame(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule, *view_capsule, *sprites;
    PyArray_Descr *draw_type;
    ps_camera camera;
    double *eye = camera.eye, *forward = camera.forward;
    owned_player *player, *view;
    if (!PyArg_ParseTuple(args, "OO(ddd)(ddd)OO!", &capsule, &view_capsule, eye, eye + 1, eye + 2,
                          forward, forward + 1, forward + 2, &sprites, &PyArrayDescr_Type,
                          &draw_type) ||
        !is_plain_row(draw_type, sizeof(ps_draw)) || !(player = as_idle_player(capsule)) ||
        !(view = as_idle_player(view_capsule)))
        return NULL;
    const bool is_alike = view != player && view->scene == player->scene &&
                          view->played.order.kind == player->played.order.kind;
    if (!is_sound(is_alike ? NULL : "a view is another player of the same scene"))
        return NULL;
    player->is_busy = view->is_busy = true;
    PyObject *result = order_for_view(player, view, &camera, sprites, draw_type);
    player->is_busy = view->is_busy = false;
    return result;
}

/* ---- The steady order's history, as the bytes of its numbers, emitters and ranks ---- */

static PyObject *bytes_of(const void *items, size_t size) {
    return PyBytes_FromStringAndSize(items, items ? (Py_ssize_t)size : 0);
}

static PyObject *player_history(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const owned_player *player = as_idle_player(capsule);
    if (!player)
        return NULL;
    const ps_steady_history history = player->core.history;
    const size_t count = history.roster.count;
    return Py_BuildValue("NNN", bytes_of(history.roster.numbers, 8 * count),
                         bytes_of(history.roster.emitters, 4 * count),
                         bytes_of(history.ranks, 4 * count));
}

static PyObject *set_player_history(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule, *numbers, *emitters, *ranks;
    if (!PyArg_ParseTuple(args, "OSSS", &capsule, &numbers, &emitters, &ranks))
        return NULL;
    owned_player *player = as_idle_player(capsule);
    const Py_ssize_t count = PyBytes_Size(ranks) / 4;
    const bool has_emitters = PyBytes_Size(emitters),
               fits = PyBytes_Size(numbers) == 8 * count &&
                      (!has_emitters || PyBytes_Size(emitters) == 4 * count);
    if (!player || !is_sound(fits ? NULL : "the lists of the player's history differ in length"))
        return NULL;
    player->is_busy = true; /* an allocation can run any Python */
    const bool has_room = make_room(player, (ps_player_room){.sprites = (size_t)count});
    player->is_busy = false;
    const ps_steady_history history = {{(size_t)count, (void *)PyBytes_AsString(numbers),
                                        has_emitters ? (void *)PyBytes_AsString(emitters) : NULL},
                                       (void *)PyBytes_AsString(ranks)};
    if (!has_room || !is_sound(ps_set_player_history(&player->core, &history)
                                   ? "only the steady order has a history"
                                   : NULL))
        return NULL;
    return Py_NewRef(Py_None);
}

PyMethodDef player_functions[] = {
    {"make_player", make_player, METH_VARARGS, NULL},
    {"play_frame", play_frame, METH_VARARGS, NULL},
    {"order_frame", order_frame, METH_VARARGS, NULL},
    {"player_history", player_history, METH_O, NULL},
    {"set_player_history", set_player_history, METH_VARARGS, NULL},
    {0},
};
