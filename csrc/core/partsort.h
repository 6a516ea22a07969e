/* partsort: exact particle births and stable draw orders.

   To play a scene file, call ps_measure_scene and ps_load_scene, then ps_player_size and
   ps_start_player, and then ps_begin_frame and ps_finish_frame for each frame. To sort particles of
   your own, start at "Particle order". These rules hold for every call:

   Memory    The core allocates nothing and keeps no state. The caller owns every buffer. A comment
             gives a buffer's size in items, as in order[count]. An output must not overlap an
             input. A count of rows is at most UINT32_MAX, and may be 0.
   Scratch   A call that takes `scratch` has a ps_*_scratch function, which returns the size in
             bytes, or SIZE_MAX if size_t cannot count it. Scratch must be aligned to 8 bytes, and
             holds nothing between calls.
   Stack     In an optimised build, a call and each of its tasks need at most 32 KiB of stack.
   Threads   Calls may run at once if they share no output and no scratch. If another thread writes
             to a column during a call, the result may be wrong, but the call touches no memory
             outside its buffers.
   Errors    A call "refuses" bad data by returning a ps_status other than PS_OK. A broken
             precondition is the caller's bug, and trips PS_ASSERT. PS_ASSERT is assert, unless you
             define it when you compile the core.
   Checks    Each ps_*_fault function checks a definition, in any build. It returns NULL if the
             definition is "sound", and otherwise a static sentence that says what is wrong.
   Results   Every little-endian CPU that rounds to nearest gives the same bits. Flushing subnormal
             numbers to zero changes no sprite. Under fast-math and similar flags, the core either
             gives the same bits or refuses to compile.
   Versions  A result changes only where a release corrects a fault, and a declaration only where
             callers gain by the change. CHANGELOG.md lists each change, with the step that
             upgrades. Every earlier .pscene still loads. Structs may gain fields, so start each
             struct from zeros or from its ps_default_* function. */
#ifndef PARTSORT_H
#define PARTSORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PS_VERSION_MAJOR 0
#define PS_VERSION_MINOR 4
#define PS_VERSION_PATCH 0
#define PS_VERSION (PS_VERSION_MAJOR * 10000 + PS_VERSION_MINOR * 100 + PS_VERSION_PATCH)

/* Define PS_SHARED to use the core as a shared library. Also define PS_BUILDING to build that
   library. */
#ifndef PS_API
#if !defined(PS_SHARED)
#define PS_API
#elif !defined(_WIN32)
#define PS_API __attribute__((visibility("default")))
#elif defined(PS_BUILDING)
#define PS_API __declspec(dllexport)
#else
#define PS_API __declspec(dllimport)
#endif
#endif

/* Lets a program that is strict C99 have a union with no name. */
#ifdef __GNUC__
#define PS_UNNAMED __extension__
#else
#define PS_UNNAMED
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Returns the PS_VERSION with which the library was built. */
PS_API int ps_version(void);

typedef enum {
    PS_OK,
    PS_BAD_VALUE, /* a value does not fit its column's range */
    PS_NON_FINITE_DEPTH,
    PS_DUPLICATE_IDENTITY,
    PS_OVERFLOW,  /* a bucket is past int32, or an id past int64 */
    PS_BACKWARDS, /* a time is earlier than an emitter's clock */
    PS_TOO_MANY,  /* more particles than the caller allows */
    PS_NO_ROOM    /* a player needs more memory for this frame */
} ps_status;

/* Returns a static sentence that says what a status means. */
PS_API const char *ps_status_text(ps_status status);

/* ---- Threads and SIMD ---- */

enum { PS_MAX_TASKS = 64 };

/* Instruction sets. Each set includes the ones before it. */
typedef enum { PS_SIMD_NONE, PS_SIMD_AVX2, PS_SIMD_AVX512 } ps_simd;

typedef void ps_task(void *argument, int index);

/* The threads and the instruction set that a call may use. A context of all zeros means one thread
   and portable code. No result depends on the context. */
typedef struct ps_context {
    /* Must call task(argument, i) for each i below `count`, on any threads, and return when all the
       calls have finished. `count` is at most PS_MAX_TASKS. */
    void (*run)(const struct ps_context *context, ps_task *task, void *argument, int count);
    void *user; /* for the caller's use in `run` */
    int threads;
    int simd; /* the highest ps_simd to use: at most ps_cpu_simd() */
} ps_context;

/* Returns the highest ps_simd that this build can use on this CPU. */
PS_API int ps_cpu_simd(void);

/* ---- Columns ---- */

typedef enum {
    PS_U8,
    PS_I8,
    PS_U16,
    PS_I16,
    PS_U32,
    PS_I32,
    PS_U64,
    PS_I64,
    PS_F32,
    PS_F64
} ps_type;

static inline size_t ps_type_size(ps_type type) {
    return type == PS_F32 ? 4 : type == PS_F64 ? 8 : (size_t)1 << (type / 2);
}

/* A column has one value for each row, in native byte order and at any alignment. The stride is in
   bytes, and may be zero or negative. */
typedef struct {
    const void *data;
    ptrdiff_t stride;
    ps_type type;
} ps_column;

/* For each i below `count`, copies `size` bytes from source row rows[i] to target row i. Strides
   are in bytes. A row number of `source_count` or more reads the last source row. */
PS_API void ps_gather_from(const ps_context *context, const void *source, ptrdiff_t source_stride,
                           size_t source_count, size_t size, const uint32_t *rows, size_t count,
                           void *target, ptrdiff_t target_stride);

/* Reverses the bytes of every field in records[count]. A record is `field_count` fields with no
   padding, and field i has sizes[i] bytes: 1, 2, 4 or 8. */
PS_API void ps_swap_bytes(const ps_context *context, const uint8_t *sizes, size_t field_count,
                          size_t count, void *records);

/* ---- Sort keys ---- */

typedef enum {
    PS_INTEGER,   /* an integer, unchanged */
    PS_QUANTIZED, /* a depth clamped to [0, 1], as the nearest of 2^bits levels, halves up */
    PS_FLOAT      /* the top bits of a finite float32, changed so that they sort as it does */
} ps_encoding;

/* A run of bits in a key, and the column that fills it. */
typedef struct {
    ps_column column;
    ps_encoding encoding;
    int shift, bits; /* only a PS_INTEGER field may have more than 32 bits */
    bool descending;
    uint32_t modes; /* bit m is set if items of mode m have this field */
} ps_key_field;

typedef struct {
    const ps_key_field *fields;
    size_t field_count;
    /* Bit m is set if m is a valid mode. The first field then holds each item's mode, in at most 5
       bits. If no bit is set, every item has every field. */
    uint32_t modes;
    double depth_near, depth_far; /* the depths that a quantized field takes as 0 and 1 */
    bool wrap;                    /* keep the low bits of an integer that does not fit */
    bool wide;                    /* keys are uint64_t, not uint32_t */
    bool refuses_far_depths; /* refuse a quantized depth outside -1 to 2, instead of clamping it */
} ps_key_layout;

/* Checks a layout and each of its fields. */
PS_API const char *ps_key_layout_fault(const ps_key_layout *layout);

/* Packs keys[count] by a sound layout. Refuses with PS_BAD_VALUE if an integer does not fit its
   field, a mode is not valid, or a depth cannot be encoded. The keys are then undefined. */
PS_API ps_status ps_pack_keys(const ps_context *context, const ps_key_layout *layout, size_t count,
                              void *keys);

typedef struct {
    uint32_t pipeline_id, material_id, mesh_id, mode;
    double depth;
} ps_render_item;

/* Returns a number in [0, 1) that depends only on `i` and `seed`. The test scene is made of these
   numbers. */
PS_API double ps_hash_unit(uint32_t i, uint32_t seed);

/* Writes the repeatable test scene to items[count]. */
PS_API void ps_make_items(uint32_t seed, size_t count, ps_render_item *items);

/* ---- Radix sort ---- */

PS_API size_t ps_argsort_scratch(size_t count);

/* Writes to order[count] the row numbers that sort `keys` stably. In both directions, ties keep
   their input order, -0 ties with +0, and NaNs go last. */
PS_API void ps_argsort(const ps_context *context, ps_column keys, size_t count, bool descending,
                       uint32_t *order, void *scratch);

PS_API size_t ps_argsort_many_scratch(const ps_context *context, size_t lists, size_t count);

/* Sorts each of `lists` columns as ps_argsort does, and writes orders[lists * count]. `keys` is the
   first column, and each later column starts `list_stride` bytes after the one before. */
PS_API void ps_argsort_many(const ps_context *context, ps_column keys, ptrdiff_t list_stride,
                            size_t lists, size_t count, bool descending, uint32_t *orders,
                            void *scratch);

typedef struct {
    ps_column column;
    bool descending;
} ps_sort_key;

PS_API size_t ps_lexsort_scratch(size_t count);

/* Sorts as ps_argsort does, but by keys[key_count]. The last key is the most significant, and each
   earlier key breaks the ties that the later keys leave. */
PS_API void ps_lexsort(const ps_context *context, const ps_sort_key *keys, size_t key_count,
                       size_t count, uint32_t *order, void *scratch);

PS_API size_t ps_is_sorted_scratch(size_t count);

/* Returns whether the keys are in order. If `order` is not NULL, it is a column of `count`
   integers, and the call returns whether that column is a permutation which sorts the keys. Only
   that second form needs scratch. */
PS_API bool ps_is_sorted(const ps_context *context, ps_column keys, const ps_column *order,
                         size_t count, bool descending, void *scratch);

/* ---- Cameras ---- */

typedef struct {
    double eye[3];
    double forward[3]; /* of length 1 */
} ps_camera;

/* Writes depths[count]. A depth is measured from the eye along `forward`, or if `radial` is set, is
   the distance to the eye. */
PS_API void ps_camera_depth(const ps_context *context, const ps_camera *camera, bool radial,
                            const ps_column position[3], size_t count, float *depths);

/* ---- Particle order ---- */

/* A particle's identity is the pair (emitter, number). Both columns hold integers. */
typedef struct {
    ps_column number;  /* any value of int64_t */
    ps_column emitter; /* 0 to UINT32_MAX; data is NULL if there is one emitter */
} ps_identities;

typedef struct {
    ps_column depth;
    ps_identities identities;
    size_t count;
} ps_particles;

/* Writes depths[count] as ps_camera_depth does. In the same pass, it copies the identities to
   numbers[count], and to emitters[count] if there is an emitter column. If the columns lie in wide
   records, sorting the copies saves two more passes over those records. */
PS_API void ps_view_particles(const ps_context *context, const ps_camera *camera, bool radial,
                              const ps_column position[3], const ps_identities *identities,
                              size_t count, float *depths, uint64_t *numbers, uint32_t *emitters);

PS_API size_t ps_sort_particles_scratch(size_t count);

/* Writes the row numbers to order[count], from the farthest bucket to the nearest, and by identity
   within a bucket. A bucket is depth / depth_step in float32, rounded half to even. A step of 0
   sorts by the depth itself.

   Refuses with the first that applies of PS_BAD_VALUE, PS_NON_FINITE_DEPTH, PS_DUPLICATE_IDENTITY
   and PS_OVERFLOW. A refusal leaves `order` unchanged. */
PS_API ps_status ps_sort_particles(const ps_context *context, const ps_particles *particles,
                                   float depth_step, uint32_t *order, void *scratch);

/* Writes keys[count], for another sort to use. Rising keys give the order of ps_sort_particles. The
   step must be positive. The scratch and the refusals are the same as for ps_sort_particles. */
PS_API ps_status ps_particle_keys(const ps_context *context, const ps_particles *particles,
                                  float depth_step, uint64_t *keys, void *scratch);

/* A roster lists a frame's identities in rising order. A particle's index in the roster is called
   its rank. */
typedef struct {
    size_t count;
    uint64_t *numbers;  /* the bits of int64_t */
    uint32_t *emitters; /* NULL if the frame has no emitter column */
} ps_roster;

/* What the steady order remembers from one frame to the next. All zeros means no history. */
typedef struct {
    ps_roster roster;
    uint32_t *ranks; /* the particles' ranks, in the order in which they were drawn */
} ps_steady_history;

/* Returns the size of the scratch for ps_steady_order. `last_count` is last->roster.count. */
PS_API size_t ps_sort_steady_scratch(size_t count, size_t last_count);

/* Writes the row numbers to order[count]. The particles keep their order from the last frame,
   except where one would be drawn before a particle that is more than `tolerance` farther away. The
   tolerance must be finite and at least 0.

   The call also writes this frame's history to `next`, whose buffers must each hold `count` items.
   `next` needs a buffer of emitters only if the particles have an emitter column. The refusals are
   the same as for ps_sort_particles, and leave `order` and `last` unchanged. */
PS_API ps_status ps_steady_order(const ps_context *context, const ps_particles *particles,
                                 float tolerance, const ps_steady_history *last,
                                 ps_steady_history *next, uint32_t *order, void *scratch);

/* A particle is drawn once or twice, and each draw has the share of its opacity from `start` to
   `end`. A shader replaces each fragment's alpha `a` by a * (end - start) / (1 - a * start), or for
   additive blending by a * (end - start). */
typedef struct {
    uint32_t row;
    float start, end;
} ps_draw;

typedef struct {
    float depth_step; /* the depth of one slice; positive and finite */
    /* The share of a slice in which a particle is drawn twice: at most 1, and 0 means 1. */
    float band;
    float pivot_depth; /* the depth from which slices are counted; finite */
} ps_fade;

PS_API size_t ps_crossfade_scratch(size_t count);

/* Writes *draw_count draws to draws[2 * count], from the farthest slice to the nearest, and by
   identity within a slice. For each particle, it computes in double precision:

       u = (depth - pivot_depth) / depth_step,  k = floor(u)
       w = (float)clamp((0.5 - (u - k)) / band + 0.5, 0, 1)

   Slice k gets the draw (row, 0, w), and slice k + 1 gets the draw (row, w, 1). A draw whose start
   equals its end is left out.

   Refuses with PS_TOO_MANY if there are more than INT32_MAX particles, and otherwise as
   ps_sort_particles does. PS_OVERFLOW means that k or k + 1 does not fit int32. A refusal leaves
   the outputs unchanged. */
PS_API ps_status ps_crossfade(const ps_context *context, const ps_particles *particles,
                              const ps_fade *fade, ps_draw *draws, size_t *draw_count,
                              void *scratch);

/* ---- An order as a value ----

   These calls run whichever of the orders above a ps_order names, so that the order can come from a
   file or a menu. */

typedef enum {
    PS_ORDER_EXACT,     /* ps_sort_particles with a step of 0 */
    PS_ORDER_BUCKETS,   /* ps_sort_particles with `depth_step` */
    PS_ORDER_STEADY,    /* ps_steady_order with `tolerance` */
    PS_ORDER_CROSSFADE, /* ps_crossfade with `depth_step`, `band` and the pivot */
    PS_ORDER_ROWS       /* no sorting: the rows are drawn as they come */
} ps_order_kind;

/* A kind of order with its settings. Each kind ignores the settings that it does not use. */
typedef struct {
    ps_order_kind kind;
    float depth_step, tolerance, band;
    bool is_radial; /* whether depth is the distance to the eye */
    bool has_pivot; /* whether a cross-fade counts its slices from the depth of `pivot` */
    double pivot[3];
} ps_order;

typedef struct {
    const char *name;        /* as a .pscene and Python spell it */
    size_t draws_a_particle; /* the most draws that one particle can get */
    bool needs_depth;        /* whether the kind reads the particles' positions and identities */
    bool has_history;        /* whether a frame depends on the frames before it */
} ps_order_traits;

/* Returns the static traits of a kind, or NULL if the kind is unknown. Kinds are numbered from 0
   with no gaps, so a loop can list them. */
PS_API const ps_order_traits *ps_order_traits_of(ps_order_kind kind);

/* Checks the order's kind, and the settings which that kind uses. */
PS_API const char *ps_order_fault(const ps_order *order);

/* One frame's particles, before a camera has given them depths. */
typedef struct {
    ps_column position[3];
    ps_identities identities;
    size_t count;
} ps_cloud;

/* `last_count` is last->roster.count, or 0 for a kind with no history. */
PS_API size_t ps_order_cloud_scratch(const ps_order *order, size_t count, size_t last_count);

/* Puts a cloud in a sound order, as the camera sees it. Writes *draw_count draws to
   draws[draws_a_particle * count]. A particle that is drawn once has a start of 0 and an end of 1.

   `last` and `next` are as in ps_steady_order, and may be NULL for a kind with no history. The
   refusals are those of the kind's own call, and leave the draws and `last` unchanged. A pivot
   whose depth is not finite is refused with PS_NON_FINITE_DEPTH. */
PS_API ps_status ps_order_cloud(const ps_context *context, const ps_order *order,
                                const ps_cloud *cloud, const ps_camera *camera,
                                const ps_steady_history *last, ps_steady_history *next,
                                ps_draw *draws, size_t *draw_count, void *scratch);

/* ---- Auditing an order ---- */

/* What an audit remembers from one frame to the next. All zeros means no history. */
typedef struct {
    ps_roster roster;
    /* By rank, each particle's row in this frame and in the frame before. */
    uint32_t *rows, *earlier_rows;
    size_t earlier_count; /* the number of rows in the frame before */
} ps_audit_history;

typedef struct {
    uint64_t swaps;         /* pairs whose order differs from the frame before */
    uint64_t flickers;      /* pairs that swapped in the frame before, and have swapped back */
    double worst_inversion; /* the most by which a particle is farther than one drawn before it */
} ps_order_audit;

PS_API size_t ps_audit_order_scratch(size_t count, const ps_audit_history *last);

/* Audits a frame whose rows are in the order in which they are drawn. `next` and the refusals are
   as in ps_steady_order. */
PS_API ps_status ps_audit_order(const ps_context *context, const ps_particles *particles,
                                const ps_audit_history *last, ps_audit_history *next,
                                ps_order_audit *audit, void *scratch);

/* ---- Emission ---- */

/* A rate is an integer: births a second, times PS_RATE_SCALE. This scale makes frame rates such as
   30000/1001 exact. */
#define PS_RATE_SCALE INT64_C(900900000)
#define PS_MAX_RATE (INT32_MAX * PS_RATE_SCALE)

typedef struct {
    uint64_t high, low;
} ps_u128;

typedef struct {
    int64_t id;
    double time_us, age_us;
} ps_birth;

/* A key of a schedule (a time and a rate), or a burst (a time and a count). */
typedef struct {
    int64_t time_us, value;
} ps_event;

/* A stretch of a schedule with no key or burst inside it. Its fields are private to the core. */
typedef struct {
    int64_t start_us;
    int64_t key_us, ramp_us; /* the start of the rate's segment, and its length if the rate ramps */
    int64_t rate, end_rate;
    ps_u128 base;  /* the rate's emission up to key_us, plus all bursts up to start_us */
    ps_u128 reach; /* all emission up to the piece's end, rounded down */
} ps_piece;

typedef struct {
    const ps_piece *pieces;
    size_t piece_count;
    int64_t loop_us, loop_bursts;
    int64_t whole_rate; /* births a second, if the rate is one whole number for ever; else 0 */
} ps_schedule;

/* Checks the arguments of ps_schedule_init. Times must rise, and start at 0 or later. A key may
   stand at `loop_us`, but a burst must come earlier. The bursts may total at most INT64_MAX. */
PS_API const char *ps_schedule_fault(const ps_event *keys, size_t key_count, const ps_event *bursts,
                                     size_t burst_count, int64_t loop_us);

/* Makes a schedule, whose data is kept in pieces[key_count + burst_count + 1]. If `linear` is set,
   the rate ramps between keys. A `loop_us` of 0 means no loop. If ps_schedule_fault finds a fault,
   the call refuses with PS_BAD_VALUE and writes nothing. */
PS_API ps_status ps_schedule_init(ps_schedule *schedule, ps_piece *pieces, const ps_event *keys,
                                  size_t key_count, bool linear, const ps_event *bursts,
                                  size_t burst_count, int64_t loop_us);

/* Returns the number of births at or before `time_us`, or -1 if that number is past INT64_MAX. */
PS_API int64_t ps_schedule_count(const ps_schedule *schedule, int64_t time_us);

/* Skips the schedule's first `before` births, and writes the next ones to births[count], with their
   ages at `end_us`. All of them must be born by `end_us`, and fewer than 2^32 other births may come
   between them and `end_us`. */
PS_API void ps_schedule_births(const ps_context *context, const ps_schedule *schedule,
                               int64_t before, size_t count, int64_t end_us, ps_birth *births);

/* An emitter is a clock that runs along a schedule. To start one, set `schedule` and zero the other
   fields. An emitter may be copied. */
typedef struct {
    ps_schedule schedule;
    int64_t clock_us;
    int64_t count;   /* births that the clock has passed */
    int64_t id_base; /* birth k has the id id_base + k */
    bool rate_set;   /* whether `held` has replaced the schedule's rate */
    ps_piece held;
    int64_t waiting; /* births from ps_emitter_burst that no step has given yet */
} ps_emitter;

/* A step takes these three calls, in this order. ps_emitter_due finds how many births are due by
   `end_us`, or refuses with PS_BACKWARDS or PS_OVERFLOW. ps_emitter_births writes births[due].
   ps_emitter_advance moves the clock. To skip the births, leave out ps_emitter_births. */
PS_API ps_status ps_emitter_due(const ps_emitter *emitter, int64_t end_us, int64_t *due);
PS_API void ps_emitter_births(const ps_context *context, const ps_emitter *emitter, int64_t end_us,
                              size_t due, ps_birth *births);
PS_API void ps_emitter_advance(ps_emitter *emitter, int64_t end_us, int64_t due);

/* Adds `count` births at the clock's time. The next step gives these births first, and the ids of
   later births rise to make room. Refuses with PS_OVERFLOW. */
PS_API ps_status ps_emitter_burst(ps_emitter *emitter, int64_t count);

/* Sets the rate for all time after the clock, to a value from 0 to PS_MAX_RATE. The fraction of a
   birth that has already built up is kept. */
PS_API void ps_emitter_set_rate(ps_emitter *emitter, int64_t rate);

/* ---- Random numbers, curves and trajectories ---- */

/* Writes a random number in [0, 1) for each integer id, to values[count]. Each number depends only
   on its id, the seed and the channel. */
PS_API void ps_id_random(const ps_context *context, ps_column ids, size_t count, uint64_t seed,
                         uint64_t channel, double *values);

/* A curve is linear between its keys, and constant beyond its ends. It has at least one key, and
   its keys rise. */
typedef struct {
    size_t count;
    const double *keys, *values; /* each key has the same number of values, one or more */
} ps_curve;

typedef struct {
    ps_curve path;           /* from microseconds to x, y, z */
    const double *rotations; /* a unit quaternion x, y, z, w for each sample, or NULL */
    const uint8_t *jumps;    /* for each sample, whether it is reached by a jump; or NULL */
} ps_trajectory;

/* Checks a trajectory's path and rotations. */
PS_API const char *ps_trajectory_fault(const ps_trajectory *trajectory);

/* Reads a trajectory at each time, and writes positions[3 * count] and rotations[4 * count]. Either
   output may be NULL. `rotations` must be NULL if the trajectory has no rotations. */
PS_API void ps_trajectory_read(const ps_trajectory *trajectory, ps_column times_us, size_t count,
                               double *positions, double *rotations);

/* ---- The stages of an effect ----

   An effect says when particles are born and how long they live. Everything else comes from a list
   of stages, which run in four phases. The launch gives each particle its position and velocity at
   birth. The path carries the particle from its birth to its present age. The displacement moves
   the particle off that path. The appearance gives its size, colour and rotation.

   Lengths are in any one unit, and speeds are in those units a second. */

/* A value is a number, a range or a curve. If the curve has no keys, each particle draws a random
   number from `least` to `most`, which depends on its id. Otherwise the curve maps the particle's
   fraction of life to the value. */
typedef struct {
    double least, most;
    ps_curve curve;
} ps_value;

/* The direction in which each birth is aimed. A sphere or a mesh aims along its normal instead. */
typedef struct {
    double vector[3];    /* of any length but 0; +y by default */
    bool follows_parent; /* aim along the parent's velocity instead, unless the parent is still */
} ps_direction;

typedef struct {
    double vector[3];    /* the velocity at birth */
    double parent_share; /* the share of the parent's velocity that is added */
} ps_velocity;

/* The box, the cylinder, the sphere and the surface are shapes. Each shape stands at the origin,
   and spreads births evenly. */
typedef struct {
    double size[3];
} ps_box;

/* A cylinder is centred on the origin, and its axis lies along the aim. Births are from `inner` to
   `radius` away from the axis. A height of 0 makes a disc. */
typedef struct {
    double radius, inner, height;
} ps_cylinder;

/* Births are from `inner` to `radius` away from the centre. If the two are equal, births are on the
   surface. */
typedef struct {
    double radius, inner;
} ps_sphere;

typedef struct {
    size_t vertex_count, triangle_count;
    const double *vertices;    /* [3 * vertex_count] */
    const uint32_t *triangles; /* [3 * triangle_count], counter-clockwise from outside */
    const double *areas;       /* [triangle_count]: the running total of area, in any unit */
} ps_mesh;

/* Births are on the surface of a mesh, as that mesh is at each birth. A mesh that deforms is linear
   between its samples, and constant beyond them. `mesh.vertices` then holds one sample after
   another, and `mesh.areas` describes the first sample. */
typedef struct {
    ps_mesh mesh;
    size_t sample_count;    /* 0 if the mesh does not deform */
    const double *times_us; /* [sample_count], rising */
    double velocity_share;  /* the share of the birthplace's own velocity that is added */
} ps_surface;

/* Adds a velocity along the aim, scattered evenly over a cone. */
typedef struct {
    ps_value speed;  /* a number or a range */
    double cone_deg; /* the half-angle, from 0 to 180 */
} ps_cone;

/* Turns and moves the position and velocity from the earlier stages, by the trajectory's pose at
   each birth. A child's trajectory is one position, which is its offset from its parent. If the
   child's direction follows the parent, the shortest turn from that direction to the parent's
   heading also turns the offset. */
typedef struct {
    ps_trajectory trajectory;
    double velocity_share; /* the share of the trajectory's own velocity that is added */
} ps_origin;

/* Adds a random offset to the position, and another to the velocity. Each field is the radius of
   the ball from which its offset is drawn. */
typedef struct {
    double position, velocity;
} ps_scatter;

/* A plane's normal points to its front. A particle that is born on the plane, to within rounding,
   counts as in front. */
typedef struct {
    double point[3], normal[3];
} ps_plane;

/* A particle rebounds each time that it reaches the plane from the front, and passes through from
   behind. The rebounds end at impact number `most`, or earlier at an impact that has no rebound and
   no pull away from the plane. The particle then stops spinning, and slides under the forces along
   the plane. */
typedef struct {
    ps_plane plane;
    /* The share of the speed along the normal that is given back; 0.5 by default. */
    double restitution;
    double friction; /* the share of the velocity along the plane that is lost at each impact,
                        and in each tenth of a second of sliding */
    int most;        /* the most impacts, from 1 to 32; 8 by default */
} ps_bounce;

/* The velocity v changes by acceleration + drag * (wind - v) a second. */
typedef struct {
    double acceleration[3], drag, wind[3];
} ps_forces;

/* Turns the path about a line, which runs along `axis` through the particle's origin at its birth.
   The drift from the acceleration and the wind is added afterwards, so it is neither turned nor
   scaled. */
typedef struct {
    double axis[3];     /* +y by default */
    ps_value speed_deg; /* degrees a second, right-handed; a number or a range */
    ps_value radius;    /* scales the distance from the line; 1 by default */
} ps_orbit;

/* Displaces particles by a smooth field with no divergence. All effects with the same seed share
   one field. */
typedef struct {
    double amplitude; /* the root mean square of the displacement's length; 0 for none */
    double wavelength;
    int64_t period_us; /* the time after which the field repeats; 0 holds the field still */
    int64_t ramp_us;   /* the age by which a particle has the whole displacement */
} ps_turbulence;

/* Each particle draws a random point on a gradient of evenly spaced colours. The colour at that
   point multiplies the particle's colour. */
typedef struct {
    size_t count;
    const double *colors; /* [4 * count] */
} ps_tint;

/* Says whether a parent's tint and size_scale also multiply its children's colour and size. The
   children then get whatever the parent inherited too. */
typedef struct {
    bool tint, size_scale;
} ps_inherit;

typedef struct {
    /* The starting angle in degrees, and the degrees added each second. Each is a number or a
       range. */
    ps_value start_deg, spin_deg;
} ps_rotation;

/* Each kind uses the member of ps_stage that has its name. A kind's thousands digit is its
   phase. */
typedef enum {
    PS_STAGE_CHANCE = 1001,
    PS_STAGE_RIBBON = 1002, /* has no fields; see "Ribbons" below */
    PS_STAGE_DIRECTION = 1010,
    PS_STAGE_VELOCITY = 1020,
    PS_STAGE_BOX = 1100,
    PS_STAGE_CYLINDER = 1110,
    PS_STAGE_SPHERE = 1120,
    PS_STAGE_SURFACE = 1130,
    PS_STAGE_CONE = 1200,
    PS_STAGE_RADIAL_SPEED = 1210,
    PS_STAGE_ORIGIN = 1300,
    PS_STAGE_SCATTER = 1400,

    PS_STAGE_KILL_PLANE = 2010,
    PS_STAGE_BOUNCE = 2020,
    PS_STAGE_FORCES = 2100,

    PS_STAGE_ORBIT = 3010,
    PS_STAGE_TURBULENCE = 3020,
    PS_STAGE_CARRIER = 3100,

    PS_STAGE_SIZE = 4010,
    PS_STAGE_COLOR = 4020,
    PS_STAGE_SIZE_SCALE = 4100,
    PS_STAGE_TINT = 4110,
    PS_STAGE_OPACITY = 4120,
    PS_STAGE_INHERIT = 4200,
    PS_STAGE_ROTATION = 4300,
    PS_STAGE_TUMBLE = 4310
} ps_stage_kind;

typedef struct {
    ps_stage_kind kind;
    PS_UNNAMED union {
        /* The probability that a birth is kept; 1 by default. Ids do not change, and a birth that
           is not kept has no children. */
        double chance;
        ps_direction direction;
        ps_velocity velocity;
        ps_box box;
        ps_cylinder cylinder;
        ps_sphere sphere;
        ps_surface surface;
        ps_cone cone;
        ps_value radial_speed; /* a speed straight away from the origin; a number or a range */
        ps_origin origin;
        ps_scatter scatter;
        ps_plane kill_plane; /* a particle dies when its path first goes behind the plane */
        ps_bounce bounce;
        ps_forces forces;
        ps_orbit orbit;
        ps_turbulence turbulence;
        /* Earlier stages work in the carrier's frame. The carrier's present pose then moves their
           results into the world. */
        ps_trajectory carrier;
        ps_value size; /* a diameter; 0.1 by default */
        /* Maps the fraction of life to red, green, blue and alpha; white by default. */
        ps_curve color;
        ps_value size_scale; /* multiplies the size; a number or a range */
        ps_tint tint;
        ps_value opacity; /* multiplies the alpha */
        ps_inherit inherit;
        ps_rotation rotation;
        /* Turns a quad from a random orientation about a random axis. It is a number or a range of
           degrees a second. */
        ps_value tumble;
    };
} ps_stage;

/* Returns a stage of this kind with its defaults. A field's default is 0 unless its comment gives
   another. An effect that lacks a direction, a velocity, forces, a size or a colour plays as if it
   had the default stage of that kind. */
PS_API ps_stage ps_default_stage(ps_stage_kind kind);

/* ---- Effects ---- */

typedef enum {
    PS_ALONG_LIFE, /* the child's schedule runs from each parent's birth until its death */
    PS_AT_DEATH,   /* the child's schedule starts at each parent's death, and must end */
    PS_AT_BOUNCE   /* the child's schedule starts at each impact of each parent, and must end */
} ps_trigger;

enum { PS_MAX_GENERATIONS = 8 };

typedef struct ps_effect_def {
    const ps_schedule *schedule;
    int64_t least_lifetime_us, most_lifetime_us; /* positive; each particle draws its own */
    const ps_stage *stages;                      /* in rising order of kind, with no kind twice */
    size_t stage_count;
    uint64_t seed;
    uint32_t emitter_id; /* changes the random numbers, as the seed does */
    /* If `parent` is not NULL, each particle of the parent effect emits this effect. Child k of
       parent p has the id (p - 1) * M + k, where M is the most children that one parent can
       have. Each impact that a parent can have takes an equal share of those numbers. */
    const struct ps_effect_def *parent;
    ps_trigger trigger;
    /* The length of the effect's loop, or 0 for no loop. Birth k + N draws the same random numbers
       as birth k, where N is the number of births in one loop. A child effect must have 0 here,
       because it repeats with its parent. */
    int64_t repeat_us;
} ps_effect_def;

/* Returns an effect on this schedule, with a lifetime of one second and no stages. */
PS_API ps_effect_def ps_default_effect(const ps_schedule *schedule);

/* Checks an effect and its ancestors. The check reads every sample and vertex, so call it when a
   definition changes, and not in each frame. */
PS_API const char *ps_effect_def_fault(const ps_effect_def *effect);

/* Returns how long the effect's particles can be alive after a birth in its eldest generation, or
   INT64_MAX if there is no limit. */
PS_API int64_t ps_effect_reach_us(const ps_effect_def *effect);

/* Returns the time of the last birth in the eldest generation, or INT64_MAX if births never end. */
PS_API int64_t ps_effect_last_birth_us(const ps_effect_def *effect);

/* An instance is one playing of an effect, with its own start time, place and seed. */
typedef struct {
    int64_t start_us; /* the time at which the effect's own clock reads 0 */
    int64_t stop_us;  /* the eldest generation has no births after this time */
    /* These three place the whole effect, including its forces. The rotation is a unit quaternion
       x, y, z, w. */
    double position[3], rotation[4], scale;
    uint64_t seed;  /* is added to each effect's seed */
    uint32_t id;    /* at most PS_MAX_INSTANCE_ID */
    uint32_t scene; /* for a player of several files, the index of the one that is played */
    double tint[4]; /* multiplies red, green, blue and alpha */
    double density; /* multiplies the chance of each effect that has no parent */
    /* If this has keys, it maps the player's microseconds to a further density. Each value holds
       for the births from its key on, and births before the first key have a density of 1. */
    ps_curve density_steps;
    /* If this has samples, it carries every origin, on the player's clock. A particle starts where
       the path was at its birth, unless its effect is in local space and so rides on the path. The
       position, rotation and scale then place the path too. */
    ps_trajectory path;
    /* Without these, `tint` and `density` are not read, so that a struct of zeros hides nothing. */
    bool has_tint, has_density;
} ps_instance;

enum { PS_MAX_INSTANCE_ID = (1 << 21) - 1 };

/* Returns an instance that starts at 0, never stops, and leaves the effect where it stands. Its
   seed is its id, its tint is white and its density is 1. */
PS_API ps_instance ps_default_instance(uint32_t id);

/* Checks each instance, and that ids rise among neighbours that play the same scene. */
PS_API const char *ps_instances_fault(const ps_instance *instances, size_t count);

/* Ribbons. An effect with the ribbon stage has one lifetime, and its births are joined in order
   into strands. Each instance and each running of a child's schedule has its own. A teleport, or a
   pause in the schedule or the density, begins another.

   A strand may have a row at each end that is not a birth. The head is at the emitter, or left the
   emitter when the strand ended. The tail is one lifetime old. Each is a blend of the births on
   either side of it, as if both were born at its time. So birth k has the id 2k, a tail has the id
   of the dead birth before it, and a head has the odd id after its last birth. A row that a kill
   plane has stopped stays on the plane while a neighbour lives, apart from turbulence and local
   space. An end looks past at most 4096 dropped births. The ends do not count towards `most`.

   Two rows of an effect and an instance are joined if they follow each other and have the same
   `strand`, which is the low 24 bits of the strand's first id. */

/* A request for an effect's particles at one time. The effect and the instances must be sound. */
typedef struct {
    const ps_effect_def *effect;
    int64_t time_us;
    /* A frame is refused if more particles than this could be alive, in all instances together. */
    uint32_t most;
    /* NULL plays the effect once, where it stands. With instances, each particle's id must be below
       2^32, and 2^32 times the id of its instance is added to it. */
    const ps_instance *instances;
    size_t instance_count;
    /* These two keep ids unique across several effects. An `effect_count` of 0 means 1. Birth k
       gets the id (k - 1) * effect_count + effect_index + 1. */
    uint32_t effect_index, effect_count;
    bool has_variants; /* whether the rows are ps_varied_particle */
    /* A frame is refused if it has more ancestors than this to visit. 0 means the greater of `most`
       and 2^26. */
    uint32_t most_ancestors;
    bool has_orientations; /* whether the rows are ps_oriented_particle */
} ps_effect_query;

typedef struct {
    size_t count;       /* the particles that are alive */
    int64_t candidates; /* the births that are recent enough that they could be alive */
    /* The remaining fields are private to the core. */
    int64_t time_us;
    int spans;
    size_t starts[PS_MAX_TASKS + 1];
} ps_effect_frame;

typedef struct {
    int64_t id;
    double age_us, lifetime_us;
    uint32_t emitter_id;
    float position[3], velocity[3], size, color[4];
} ps_live_particle;

typedef struct {
    ps_live_particle live;
    float rotation_deg;
    uint32_t instance; /* the id of the particle's instance, or 0 if there are no instances */
} ps_turning_particle;

typedef struct {
    ps_turning_particle turning;
    float variant;   /* a random number in [0, 1), by which a look chooses cells */
    uint32_t strand; /* for a ribbon, or else 0 */
} ps_varied_particle;

typedef struct {
    ps_varied_particle varied;
    /* The quaternion x, y, z, w by which a tumble, local space and the instance turn a quad. */
    float orientation[4];
} ps_oriented_particle;

/* The rows to which particles are written. Each row begins with the struct that the query asks for.
   If the query asks for none, a row begins with a ps_turning_particle if `has_rotation` is set, and
   with a ps_live_particle if not. Each row must be aligned for that struct. */
typedef struct {
    void *particles;
    size_t stride;
    bool has_rotation;
} ps_effect_rows;

PS_API size_t ps_particles_scratch(const ps_context *context, const ps_effect_query *query);

/* Counts the particles that are alive at the query's time. Refuses with PS_TOO_MANY if there are
   more than `most` candidates, or too many ancestors. For an effect with a parent, the count stops
   at the limit, so `candidates` may then be too low. Refuses with PS_OVERFLOW if an id does not fit
   int64. */
PS_API ps_status ps_count_particles(const ps_context *context, const ps_effect_query *query,
                                    ps_effect_frame *frame, void *scratch);

/* Writes frame->count rows, by instance and then by id. The context and the query must be the ones
   that counted the frame. Refuses with PS_OVERFLOW if an id is too large, and with PS_BAD_VALUE if
   a position, a velocity, a size or a colour does not fit a float. */
PS_API ps_status ps_write_particles(const ps_context *context, const ps_effect_query *query,
                                    const ps_effect_frame *frame, ps_effect_rows rows,
                                    void *scratch);

/* ---- Looks and sprites ----

   A look says how particles are drawn. ps_make_sprites turns particles and their looks into
   sprites, which do not depend on the camera. A renderer then needs only the sprites, the looks,
   and one atlas that holds all the textures. */

enum { PS_MAX_TEXTURE_SIDE = 8192, PS_MAX_CELLS = 1 << 16, PS_MAX_LOOKS = 1 << 16 };

/* A sheet is an image that is cut into cells. The cells are numbered along each row, from the top
   left. */
typedef struct {
    const uint8_t *pixels; /* [4 * width * height]: red, green, blue and straight alpha */
    int width, height;
    int columns, rows; /* these must divide the width and the height */
} ps_sheet;

/* Red, green and blue, each multiplied by alpha, and then alpha. Each channel is from 0 to
   65535. */
typedef struct {
    uint16_t channels[4];
} ps_texel;

/* A texture says where a sheet lies in an atlas, which is a list of texels. The cells lie one after
   another, so that no cell bleeds into the next. Each cell is stored as its mipmaps, from the whole
   cell down to 1 by 1. Each mipmap has half the width and height of the one before, rounded down
   but at least 1. A mipmap's rows go from the top. */
typedef struct {
    size_t first_texel;
    int cell_width, cell_height;
    int cell_count; /* 0 means no texture: the soft sprite, whose alpha falls as (1 - r^2)^3 */
} ps_texture;

/* An atlas must end in this many spare texels, of any value. Filtering reads them, but gives them
   no weight. */
enum { PS_ATLAS_SLACK = PS_MAX_TEXTURE_SIDE + 2 };

/* Checks a sheet's size, and its division into cells. */
PS_API const char *ps_sheet_fault(const ps_sheet *sheet);

/* Returns how many texels a sound sheet takes in an atlas. */
PS_API size_t ps_sheet_texels(const ps_sheet *sheet);

/* Writes a sound sheet's texels to the atlas, starting at `first_texel`, and returns the texture.
   If `is_srgb` is set, colours are decoded to linear light. */
PS_API ps_texture ps_add_sheet(const ps_sheet *sheet, bool is_srgb, ps_texel *atlas,
                               size_t first_texel);

typedef enum {
    PS_PLAY_OVER_LIFE, /* plays from the first cell to the last, once in a particle's life */
    PS_PLAY_AT_RATE,   /* loops, starting from a cell that the particle's variant chooses */
    PS_HOLD_ONE_CELL   /* shows one cell, which the particle's variant chooses */
} ps_play;

typedef struct {
    ps_texture texture;
    ps_play play;
    double cells_a_second; /* for PS_PLAY_AT_RATE */
    /* Maps the fraction of life to a number from 0 (the sprite covers what is behind it) to 1 (the
       sprite adds light). A curve with no keys means 0. */
    ps_curve additive;
    double aspect;      /* a quad's height over its width */
    int64_t stretch_us; /* a streak shows this much time of travel; 0 for no streak */
    double normal[3];   /* the normal of the quad's plane; all zeros faces the camera */
    double soft;        /* a shader fades the sprite within this distance of the host's depth */
    double axis[3];     /* the way that the quad's top stays; all zeros for no axis */
    bool is_ribbon;     /* a layer with such a look needs an effect with the ribbon stage */
} ps_look;

/* Returns the look of the soft sprite, which has no texture. */
PS_API ps_look ps_default_look(void);

/* Returns whether the look's quads turn with their particles' orientations. */
PS_API bool ps_look_is_oriented(const ps_look *look);

/* Checks looks against an atlas of `atlas_texels` texels, including its slack. */
PS_API const char *ps_looks_fault(const ps_look *looks, size_t count, size_t atlas_texels);

/* A sprite is a quad, `size` wide and size * aspect high, which is turned anticlockwise by
   `rotation_deg`. The quad faces the camera, unless its look has a normal. It then lies at right
   angles to the normal, with its top as near as possible to +y, or to -z if the normal is vertical,
   and the sprite's `orientation` turns all of that. If its look has an axis, the quad's top points
   along that axis as the orientation turns it, and the quad swings about the axis to face the eye.

   A sprite whose `streak` is not 0 runs from position - streak to its position. Its top points the
   way that the streak goes on the screen, and each end has half of the quad's height beyond it.

   A ribbon's sprite draws the strip from itself to the newer sprite that it is joined to. The strip
   faces the camera, and goes from the size and colour of one to those of the other. The texture's
   top is at a life of 0, and its bottom at 1. The sprites must stay in their rows.

   A quad that is too thin for the pixels is widened, and made fainter to match. So a sprite gives
   the same light in a picture of any size.

   Let a and c be a fragment's alpha and colour, which are the sprite's multiplied by the texel's.
   With a draw's start and end, the fragment is blended in this way:

       a2 = a * (end - start) / (1 - cover * a * start)
       pixel = c * a2 + pixel * (1 - cover * a2) */
typedef struct {
    float position[3], size;
    PS_UNNAMED union {
        /* The velocity times the look's stretch, or times the particle's age if that is less. */
        float streak[3];
        /* For an oriented look: a unit quaternion's x, y and z, each divided by 1 + w. */
        float orientation[3];
        /* For a ribbon: how many rows further on each neighbour is, or 0 for none, and the fraction
           of life. */
        struct {
            float to_newer, to_older, life;
        } ribbon;
    };
    float rotation_deg;
    uint16_t color[4]; /* red, green, blue and alpha, as half floats */
    uint16_t look;     /* an index into the looks */
    uint16_t cell, next_cell;
    uint8_t mix;   /* the share of the next cell, from 0 to 255 */
    uint8_t cover; /* 1 - additive, scaled to go from 0 to 255 */
} ps_sprite;

/* The particles that become sprites. A column whose data is NULL is 0 in every row, but with no
   ages each streak has its whole length. */
typedef struct {
    size_t count;
    ps_column position[3], size, color[4], look;
    ps_column velocity[3], rotation_deg, age_us, lifetime_us, variant;
    ps_column orientation[4]; /* a quaternion x, y, z, w of any length; zeros do not turn a quad */
} ps_sprite_columns;

/* Writes sprites[columns->count]. There must be at least one look, and the looks must be sound.
   Each value is clamped to its range. The caller then joins any ribbon's sprites. */
PS_API void ps_make_sprites(const ps_context *context, const ps_sprite_columns *columns,
                            const ps_look *looks, size_t look_count, ps_sprite *sprites);

/* ---- Scenes ----

   A .pscene file holds effects, looks, textures, instances and an order. A loaded scene is made of
   this header's structs, and the caller may edit them. Several files can be loaded as one scene, so
   that all their sprites are sorted together and drawn in one call. */

/* A layer is an effect that the scene draws. An effect that is only a parent needs no layer. */
typedef struct {
    ps_effect_def *effect;
    uint32_t look;    /* an index into the scene's looks */
    uint32_t most;    /* as in ps_effect_query */
    uint32_t scene;   /* the index of the layer's file, which never falls along the layers */
    const char *name; /* the effect's name, or NULL; partsort writes UTF-8, but does not check it */
} ps_layer;

enum { PS_MAX_LAYERS = 2048, PS_MAX_FILES = 1024 };

/* A box, as its least corner and its greatest. */
typedef struct {
    double least[3], most[3];
} ps_bounds;

/* What a scene keeps of each of its files. An edit of the scene does not change this. */
typedef struct {
    /* With the file's own instances, no particle is alive from this time on. It is INT64_MAX if the
       file never ends, or is of version 1. */
    int64_t duration_us;
    /* Boxes that hold the sprites of every seed: with the file's own instances, and in the frame of
       one instance that has no path. They are infinite for a file of version 1. */
    ps_bounds bounds, instance_bounds;
    bool plays_once; /* the file is one of several, and has no instances */
} ps_file_info;

typedef struct {
    ps_effect_def *effects; /* each effect comes after its parent */
    size_t effect_count;
    ps_layer *layers;
    size_t layer_count;
    ps_look *looks;
    size_t look_count;
    ps_texel *atlas; /* NULL if no look has a texture */
    size_t atlas_texels;
    ps_texture *textures; /* every texture that a look has, each once, in the atlas's order */
    size_t texture_count;
    /* Colours and texels are in linear light, so the picture must be encoded as sRGB. */
    bool is_srgb;
    ps_instance *instances; /* NULL plays the layers once, where they stand */
    size_t instance_count;
    ps_order order;
    ps_file_info *files; /* a scene that is not from files may have none, which counts as one */
    size_t file_count;
} ps_scene;

/* These two calls read a .pscene from this release or from any earlier one. They are safe on any
   bytes, and return NULL or a static sentence that says what is wrong. Their time and memory are in
   proportion to `size`: the memory is at most 64 times `size`, plus 128 KiB.

   ps_measure_scene finds how much memory ps_load_scene needs. ps_load_scene checks everything, and
   makes a sound scene in `memory`, which must be aligned as scratch is. The scene does not refer to
   `bytes`, so the caller may then free them. */
PS_API const char *ps_measure_scene(const void *bytes, size_t size, size_t *memory_size);
PS_API const char *ps_load_scene(const void *bytes, size_t size, void *memory, size_t memory_size,
                                 ps_scene *scene);

typedef struct {
    const void *bytes;
    size_t size;
} ps_file;

/* As those two, for 1 to PS_MAX_FILES files, which must agree in `is_srgb`. The order is the first
   file's. A texture that an earlier file has too is held once, if it is among the first 256. */
PS_API const char *ps_measure_scenes(const ps_file *files, size_t count, size_t *memory_size);
PS_API const char *ps_load_scenes(const ps_file *files, size_t count, void *memory,
                                  size_t memory_size, ps_scene *scene);

/* Returns the time from which an instance has no living particle, or INT64_MAX if it never ends. */
PS_API int64_t ps_instance_end_us(const ps_scene *scene, const ps_instance *instance);

/* Returns an effect's stage of this kind, for the caller to edit, or NULL if the kind is unknown.
   The effect must come from ps_load_scene. If the effect lacks the stage, the call adds one with
   its defaults. That moves the effect's other stages, so earlier pointers to them become stale. */
PS_API ps_stage *ps_edit_stage(ps_effect_def *effect, ps_stage_kind kind);

/* Checks a scene's effects, layers, looks, instances and order. */
PS_API const char *ps_scene_fault(const ps_scene *scene);

/* ---- The player ----

   A player turns a scene, a time and a camera into sprites, and into the draws that put those
   sprites in order. Only the steady order has a history. With any other order, a frame does not
   depend on the frames before it. */

/* The largest frame for which a player has memory. */
typedef struct {
    size_t sprites;   /* the sprites in one frame */
    size_t instances; /* the instances that can have particles in one frame */
    int threads;      /* the threads of a context */
} ps_player_room;

typedef struct {
    const ps_scene *scene;
    ps_player_room room;
    /* The caller may set this limit, to bound the time that a frame takes whatever a file asks for.
       A frame is refused if any layer has more births, or more ancestors, to look at. With 0, each
       layer has only the limit of its own `most`. */
    uint32_t most_births;
    /* To learn each sprite's identity, the caller may point these two at arrays with one item for
       each sprite of the frame. `ids` receives the particle's id within its effect. `emitters`
       receives a number that stands for the particle's layer and instance. */
    uint64_t *ids;
    uint32_t *emitters;
    ps_player_room needed;     /* what the last frame needed, as far as that frame got */
    ps_steady_history history; /* the steady order's history */
    /* If ps_begin_frame refused an instance, a static sentence and that instance's index. */
    const char *fault;
    size_t faulty_instance;
    /* The remaining fields are private to the core. */
    void *memory;
    size_t memory_size, sprite_count;
    int64_t time_us;
    ps_order_kind kind;
    bool is_checked, is_begun, is_finished, has_instances, is_permuted;
} ps_player;

/* Returns how many bytes a player of a sound scene needs. The size depends on the room, the kind of
   order, and the numbers of files, layers and generations. It depends on no stage, so editing a
   stage never takes more memory. */
PS_API size_t ps_player_size(const ps_scene *scene, ps_player_room room);

/* Checks the scene, and starts a player with no history in `memory`, which must be aligned as
   scratch is. The scene must outlive the player. Returns NULL, or a static sentence that says what
   is wrong. */
PS_API const char *ps_start_player(ps_player *player, const ps_scene *scene, ps_player_room room,
                                   void *memory, size_t memory_size);

/* Call this after any edit of the scene, or of the data that the scene points to. It checks the
   scene again, and drops everything that the player had worked out from the scene. The steady
   order's history stays, so steering an effect causes no flicker. Returns NULL, or a static
   sentence that says what is wrong. After a fault, the player refuses frames until a check
   passes. */
PS_API const char *ps_recheck_player(ps_player *player);

/* Copies a history into the player, so that a player with more room can take over from another.
   Refuses with PS_NO_ROOM if the history does not fit. */
PS_API ps_status ps_set_player_history(ps_player *player, const ps_steady_history *history);

/* As the count of ps_begin_frame's instances, this plays the scene's own. A count of 0 plays none.
 */
#define PS_OWN_INSTANCES SIZE_MAX

/* Begins a frame, and finds how many sprites it has. The ids of each scene's instances must rise.
   The instances are copied, but their paths and density steps must last until the frame is
   finished.

   Refuses with PS_BAD_VALUE if the instances or the scene are not sound, and with PS_NO_ROOM if the
   frame needs more room, which player->needed then gives. It also refuses as ps_count_particles
   does. */
PS_API ps_status ps_begin_frame(const ps_context *context, ps_player *player, int64_t time_us,
                                const ps_instance *instances, size_t instance_count,
                                size_t *sprite_count);

/* Finishes the frame, with the context that began it. Writes sprites[sprite_count], by layer, then
   by instance and then by birth. Writes *draw_count draws to
   draws[draws_a_particle * sprite_count], where the order's traits give draws_a_particle. Particles
   that tie are drawn by scene, then by emitter_id, and then by id.

   Refuses with PS_BAD_VALUE if a particle's values do not fit floats, and otherwise as the order
   does. A refusal leaves the history unchanged, and the outputs undefined. */
PS_API ps_status ps_finish_frame(const ps_context *context, ps_player *player,
                                 const ps_camera *camera, ps_sprite *sprites, ps_draw *draws,
                                 size_t *draw_count);

/* Orders the sprites of a player's finished frame for another camera, and writes draws as
   ps_finish_frame does. `view` is another player of the same scene, which lends its memory and
   keeps that camera's history. It needs no room for instances. Refuses with PS_NO_ROOM, and sets
   view->needed, if the frame has more sprites than `view` has room for. Refuses with PS_BAD_VALUE
   if `player` has no finished frame, and otherwise as the order does. */
PS_API ps_status ps_order_frame(const ps_context *context, const ps_player *player, ps_player *view,
                                const ps_camera *camera, const ps_sprite *sprites, ps_draw *draws,
                                size_t *draw_count);

/* ---- Drawing on a GPU ----

   Either give the sprites and draws to sprites.glsl, or have ps_make_vertices turn them into plain
   vertices for a shader of your own. Both ways read a ps_gpu_data. */

enum { PS_GPU_MIPMAPS = 5 };

typedef struct {
    void *looks; /* a list for sprites.glsl, whose texels are four 32-bit words each */
    size_t look_texels;
    /* One texture that holds every cell. Each mipmap has half the width and height of the one
       before, and its rows go from v = 0. A texel is four bytes, with premultiplied alpha. If the
       scene is_srgb, its colours are encoded as sRGB. Tell the GPU that there are no further
       mipmaps. */
    uint8_t *mipmaps[PS_GPU_MIPMAPS];
    int width, height;
} ps_gpu_data;

/* Returns how many bytes ps_make_gpu_data needs for a sound scene, on a device whose textures have
   at most `most_side` texels on a side. The largest cells are halved until all fit. Returns
   SIZE_MAX if there are too many cells to fit at any size. The scene's `textures` must list the
   texture of every look, as a loaded scene's does; ps_scene_fault does not check that. */
PS_API size_t ps_gpu_data_size(const ps_scene *scene, int most_side);

/* Makes the data in `memory`, which must be aligned as scratch is. Call it again after an edit of
   the looks. */
PS_API ps_gpu_data ps_make_gpu_data(const ps_scene *scene, int most_side, void *memory);

typedef struct {
    ps_camera camera;
    double right[3], up[3]; /* of length 1, at right angles to each other and to forward */
    /* The height of one pixel in world units: at a depth of 1, or anywhere if the view is_ortho. */
    double pixel;
    bool is_ortho;
} ps_view;

/* A corner of a quad. examples/plain.glsl shows what a shader does with each field. */
typedef struct {
    float position[3];       /* in the world */
    float place[2];          /* on the quad, from -1 to 1; a texture's margin lies past those */
                             /* A ribbon has no edge at its ribs, so its second part is 0. */
    float uv[2], next_uv[2]; /* in the texture of the ps_gpu_data */
    float color[4];          /* with straight alpha */
    float has_texture;       /* 1, or 0 for the soft sprite */
    float mix, cover;        /* the sprite's, from 0 to 1 */
    float start, end;        /* the draw's */
    float soft;              /* the look's */
} ps_vertex;

typedef struct {
    const ps_scene *scene;
    const ps_gpu_data *data; /* made from that scene */
    const ps_sprite *sprites;
    const ps_draw *draws; /* each draw's row must be one of the sprites */
    size_t draw_count;
    ps_view view;
} ps_vertex_request;

/* Writes vertices[4 * draw_count]. A draw's corners are its bottom left, bottom right, top left and
   top right, so its triangles are 0, 1, 2 and 2, 1, 3. Draw them in order, with no culling. A
   sprite that cannot be seen gets four vertices of zeros. */
PS_API void ps_make_vertices(const ps_context *context, const ps_vertex_request *request,
                             ps_vertex *vertices);

/* ---- Preview pictures ---- */

enum { PS_MAX_PIXELS = 8192 /* on a side */ };

typedef struct {
    size_t count;
    ps_column position[3];
    const float *diameters; /* [count], in world units */
    const float *colors;    /* [4 * count]: red, green, blue and alpha, from 0 to 1 */
} ps_sprites;

typedef struct {
    ps_camera camera;
    double right[3], up[3]; /* of length 1, at right angles to each other and to forward */
    double focal_pixels;
    int width, height;
    float *planes; /* [3 * height * width]: a red, a green and a blue plane, from the top */
} ps_picture;

/* Options of all zeros give a perspective view of round sprites, each drawn whole. */
typedef struct {
    /* If these two are not NULL, the sprites are ellipsoids, and the diameters are ignored.
       radii[3 * count] holds each ellipsoid's half lengths, and rotations[4 * count] holds a
       quaternion x, y, z, w of any length. In perspective, ellipsoids at a depth of 0.2 or less are
       left out, as trainers of Gaussian splats leave them out. */
    const float *radii, *rotations;
    const float *fades;     /* [2 * count]: each sprite's start and end, as in ps_draw; or NULL */
    double ortho_pixels;    /* pixels a world unit in an orthographic view; 0 for perspective */
    double shift_pixels[2]; /* how far the picture's centre is right of and above `forward` */
    bool additive;          /* add each colour times its alpha */
    float *coverage;        /* [height * width], or NULL: alpha, over which sprites are blended */
    /* A soft sprite that is widened is not made fainter. This suits points that have no size of
       their own. Ellipsoids are never made fainter, since splats are trained that way. */
    bool keeps_opacity;
} ps_render_options;

/* Returns the size of the scratch for ps_render_with. */
PS_API size_t ps_render_scratch(size_t count);

/* Blends the sprites over the picture in row order. A sprite whose position or size is not finite
   is left out. */
PS_API void ps_render_with(const ps_context *context, const ps_sprites *sprites,
                           const ps_picture *picture, const ps_render_options *options,
                           void *scratch);

typedef struct {
    const ps_sprite *sprites;
    size_t count;
    const ps_look *looks; /* at least one look; all must be sound for the atlas */
    size_t look_count;
    const ps_texel *atlas;
    /* The sprites to draw, in order, each below `count`. NULL draws all in their own order. */
    const uint32_t *rows;
    size_t row_count;
} ps_sprite_list;

/* `count` is the number of sprites that are drawn. */
PS_API size_t ps_render_sprites_scratch(size_t count);

/* Blends sprites that have looks, as ps_render_with blends round ones. It ignores the options
   `radii`, `rotations` and `additive`. */
PS_API void ps_render_sprites(const ps_context *context, const ps_sprite_list *list,
                              const ps_picture *picture, const ps_render_options *options,
                              void *scratch);

#ifdef __cplusplus
}
#endif
#endif
