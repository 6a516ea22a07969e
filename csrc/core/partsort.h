/* partsort: exact particle births and stable draw orders.

   Memory    The core allocates nothing and keeps no state. The caller owns every buffer, and each
             prototype states their sizes. Scratch is aligned to 8 bytes and holds nothing between
             calls; its size is SIZE_MAX where size_t cannot count it. An output must not overlap
             an input. Counts of rows are at most UINT32_MAX, and may be 0.
   Stack     An optimised call, and each of its tasks, needs at most 32 KiB.
   Threads   Calls may run at once if they share no output and no scratch. If another thread writes
             to a column during a call, the result may be wrong but no memory outside the buffers
             is touched.
   Errors    Bad data gives a ps_status. A broken precondition is the caller's bug, and trips
             PS_ASSERT, which is assert unless it is defined when the core is compiled. The
             ps_*_fault functions check a definition in any build.
   Results   The same bits on every little-endian CPU, when it rounds to nearest. Flushing subnormal
             numbers to zero changes no sprite. Under fast-math and its kin, the core either gives
             those bits or refuses to compile.
   Versions  A result changes only where a release corrects a fault, and a declaration only where
             callers gain by it. CHANGELOG.md lists each change, with the step that upgrades. Every
             earlier .pscene still loads. Structs may gain fields, so start each from zeros or from
             its ps_default_* function. */
#ifndef PARTSORT_H
#define PARTSORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PS_VERSION_MAJOR 0
#define PS_VERSION_MINOR 3
#define PS_VERSION_PATCH 0
#define PS_VERSION (PS_VERSION_MAJOR * 10000 + PS_VERSION_MINOR * 100 + PS_VERSION_PATCH)

/* Define PS_SHARED to use a shared library, and PS_BUILDING too to build one. */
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

/* The PS_VERSION with which the library was built. */
PS_API int ps_version(void);

typedef enum {
    PS_OK,
    PS_BAD_VALUE, /* a value does not fit its column's range */
    PS_NON_FINITE_DEPTH,
    PS_DUPLICATE_IDENTITY,
    PS_OVERFLOW,  /* a bucket is past int32, or an id past int64 */
    PS_BACKWARDS, /* a time is before the clock */
    PS_TOO_MANY,  /* more particles than the caller allows */
    PS_NO_ROOM    /* a player needs more memory for this frame */
} ps_status;

/* A static sentence that says what a status means. */
PS_API const char *ps_status_text(ps_status status);

/* ---- Threads and SIMD ---- */

enum { PS_MAX_TASKS = 64 };

/* Instruction sets. Each includes those before it. */
typedef enum { PS_SIMD_NONE, PS_SIMD_AVX2, PS_SIMD_AVX512 } ps_simd;

typedef void ps_task(void *argument, int index);

/* How to run. All zeros means one thread and portable code. No result depends on it. */
typedef struct ps_context {
    /* Calls task(argument, i) for each i below count, on any threads, and waits for all.
       The count is at most PS_MAX_TASKS. */
    void (*run)(const struct ps_context *context, ps_task *task, void *argument, int count);
    void *user;
    int threads;
    int simd; /* the highest ps_simd to use: at most ps_cpu_simd() */
} ps_context;

/* The highest ps_simd that this build can use on this CPU. */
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

/* One value a row, in native byte order and at any alignment. The stride is in bytes, and may be
   zero or negative. */
typedef struct {
    const void *data;
    ptrdiff_t stride;
    ps_type type;
} ps_column;

/* Copies the `size` bytes of source row rows[i] to target row i, for each i below `count`. Strides
   are in bytes. A row number past the `source_count` rows is read as the last of them. */
PS_API void ps_gather_from(const ps_context *context, const void *source, ptrdiff_t source_stride,
                           size_t source_count, size_t size, const uint32_t *rows, size_t count,
                           void *target, ptrdiff_t target_stride);

/* Reverses the bytes of each field of records[count], which are packed fields of
   sizes[field_count] bytes: 1, 2, 4 or 8. */
PS_API void ps_swap_bytes(const ps_context *context, const uint8_t *sizes, size_t field_count,
                          size_t count, void *records);

/* ---- Sort keys ---- */

typedef enum {
    PS_INTEGER,   /* from a column of integers, as it is */
    PS_QUANTIZED, /* 0 to 1 as the nearest of 2^bits levels, halves up, clamped */
    PS_FLOAT      /* the top bits of a finite float32, kept in order */
} ps_encoding;

/* A run of bits in a key, and the column that fills it. */
typedef struct {
    ps_column column;
    ps_encoding encoding;
    int shift, bits; /* at most 32 bits, unless an integer */
    bool descending;
    uint32_t modes; /* bit m is set if items of mode m have this field */
} ps_key_field;

typedef struct {
    const ps_key_field *fields;
    size_t field_count;
    /* Bit m is set if m is a mode; the first field is then the mode, of at most 5 bits. With no
       bit set, all items have all fields. */
    uint32_t modes;
    double depth_near, depth_far; /* what a quantized field takes as 0 and 1 */
    bool wrap;                    /* keep the low bits of an integer that does not fit */
    bool wide;                    /* keys are uint64_t, not uint32_t */
    bool refuses_far_depths; /* a quantized depth outside -1 to 2 is refused, and not clamped */
} ps_key_layout;

/* NULL if the layout is sound, and otherwise a static sentence that says what is wrong. */
PS_API const char *ps_key_layout_fault(const ps_key_layout *layout);

/* Writes keys[count] by a sound layout. PS_BAD_VALUE means an integer that does not fit its field,
   a mode that is not one, or a depth that cannot be encoded; the keys are then undefined. */
PS_API ps_status ps_pack_keys(const ps_context *context, const ps_key_layout *layout, size_t count,
                              void *keys);

typedef struct {
    uint32_t pipeline_id, material_id, mesh_id, mode;
    double depth;
} ps_render_item;

/* A repeatable number in [0, 1), from which the test scene is made. */
PS_API double ps_hash_unit(uint32_t i, uint32_t seed);

/* Writes the repeatable test scene to items[count]. */
PS_API void ps_make_items(uint32_t seed, size_t count, ps_render_item *items);

/* ---- Radix sort ---- */

PS_API size_t ps_argsort_scratch(size_t count);

/* Writes the stable order of `keys` to order[count]. In both directions ties keep their input
   order, -0 ties with +0, and NaNs go last. */
PS_API void ps_argsort(const ps_context *context, ps_column keys, size_t count, bool descending,
                       uint32_t *order, void *scratch);

PS_API size_t ps_argsort_many_scratch(const ps_context *context, size_t lists, size_t count);

/* As ps_argsort for each of `lists` columns, of which `keys` is the first and each starts
   `list_stride` bytes after the last. Writes orders[lists * count]. */
PS_API void ps_argsort_many(const ps_context *context, ps_column keys, ptrdiff_t list_stride,
                            size_t lists, size_t count, bool descending, uint32_t *orders,
                            void *scratch);

typedef struct {
    ps_column column;
    bool descending;
} ps_sort_key;

PS_API size_t ps_lexsort_scratch(size_t count);

/* As ps_argsort by keys[key_count], of which the last leads, and each settles the ties of those
   after it. */
PS_API void ps_lexsort(const ps_context *context, const ps_sort_key *keys, size_t key_count,
                       size_t count, uint32_t *order, void *scratch);

PS_API size_t ps_is_sorted_scratch(size_t count);

/* Whether the keys are in order. With an `order` column of `count` integers, whether that is a
   permutation which puts them in order; only then is scratch needed. */
PS_API bool ps_is_sorted(const ps_context *context, ps_column keys, const ps_column *order,
                         size_t count, bool descending, void *scratch);

/* ---- Cameras ---- */

typedef struct {
    double eye[3];
    double forward[3]; /* of length 1 */
} ps_camera;

/* Writes depths[count]: along `forward`, or if `radial` the distance to the eye. */
PS_API void ps_camera_depth(const ps_context *context, const ps_camera *camera, bool radial,
                            const ps_column position[3], size_t count, float *depths);

/* ---- Particle order ---- */

/* Who each row is: the pair (emitter, number), both columns of integers. */
typedef struct {
    ps_column number;  /* any value of int64_t */
    ps_column emitter; /* 0 to UINT32_MAX; data is NULL if there is one emitter */
} ps_identities;

typedef struct {
    ps_column depth;
    ps_identities identities;
    size_t count;
} ps_particles;

/* As ps_camera_depth, and in the same pass copies the identities to numbers[count] and, if there
   are any, emitters[count]. From wide records, that spares a sorter two more passes over them. */
PS_API void ps_view_particles(const ps_context *context, const ps_camera *camera, bool radial,
                              const ps_column position[3], const ps_identities *identities,
                              size_t count, float *depths, uint64_t *numbers, uint32_t *emitters);

PS_API size_t ps_sort_particles_scratch(size_t count);

/* Writes order[count], by bucket descending and then by identity. The bucket is the float32
   depth / depth_step, rounded half to even; a step of 0 sorts by the depth itself.
   Refuses with PS_BAD_VALUE, PS_NON_FINITE_DEPTH, PS_DUPLICATE_IDENTITY or PS_OVERFLOW, the first
   that applies, and then leaves `order` alone. */
PS_API ps_status ps_sort_particles(const ps_context *context, const ps_particles *particles,
                                   float depth_step, uint32_t *order, void *scratch);

/* Writes keys[count], which rise in that same order. The step is positive; scratch and refusals are
   those of ps_sort_particles. */
PS_API ps_status ps_particle_keys(const ps_context *context, const ps_particles *particles,
                                  float depth_step, uint64_t *keys, void *scratch);

/* A frame's identities in rising order. A particle's place in it is its rank. */
typedef struct {
    size_t count;
    uint64_t *numbers;  /* the bits of int64_t */
    uint32_t *emitters; /* NULL if the frame has no emitter column */
} ps_roster;

/* What a steady sort hands to the next. All zeros is no history. */
typedef struct {
    ps_roster roster;
    uint32_t *ranks; /* in draw order */
} ps_steady_history;

PS_API size_t ps_sort_steady_scratch(size_t count, size_t last_count);

/* Writes order[count]: the last order, changed only where a particle would be drawn before one that
   is more than `tolerance` (finite, and at least 0) farther. Refusals are those of
   ps_sort_particles, and leave `order` and `last` alone.

   The call writes `next`. Its buffers hold `count` items each, and it needs `emitters` if the
   particles have them. The size of the scratch is ps_sort_steady_scratch. */
PS_API ps_status ps_steady_order(const ps_context *context, const ps_particles *particles,
                                 float tolerance, const ps_steady_history *last,
                                 ps_steady_history *next, uint32_t *order, void *scratch);

/* One of a particle's one or two draws. A shader replaces each fragment's alpha `a` by
   a * (end - start) / (1 - a * start), or for additive blending by a * (end - start). */
typedef struct {
    uint32_t row;
    float start, end;
} ps_draw;

typedef struct {
    float depth_step; /* of a slice; positive and finite */
    float band;       /* the share of a slice in which a particle is drawn twice, up to 1; 0 is 1 */
    float pivot_depth; /* slices are counted from this; finite */
} ps_fade;

PS_API size_t ps_crossfade_scratch(size_t count);

/* Writes *draw_count draws to draws[2 * count], by slice descending and then by identity. In
   double:

       u = (depth - pivot_depth) / depth_step,  k = floor(u)
       w = (float)clamp((0.5 - (u - k)) / band + 0.5, 0, 1)

   Slice k gets the draw (row, 0, w), and slice k + 1 gets (row, w, 1); one with no share is left
   out. Refusals are those of ps_sort_particles, with PS_OVERFLOW if k or k + 1 is past int32, and
   before them PS_TOO_MANY for more than INT32_MAX particles. They leave the outputs alone. */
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

/* What the audit of one frame hands to the next. All zeros is no history. */
typedef struct {
    ps_roster roster;
    uint32_t *rows, *earlier_rows; /* by rank: the row in this frame, and in the one before */
    size_t earlier_count;
} ps_audit_history;

typedef struct {
    uint64_t swaps;         /* pairs whose order differs from the frame before */
    uint64_t flickers;      /* pairs that swapped in the frame before, and have swapped back */
    double worst_inversion; /* the most by which a particle is farther than one drawn before it */
} ps_order_audit;

PS_API size_t ps_audit_order_scratch(size_t count, const ps_audit_history *last);

/* Audits particles that are in drawn order. `next` and refusals are as in ps_steady_order. */
PS_API ps_status ps_audit_order(const ps_context *context, const ps_particles *particles,
                                const ps_audit_history *last, ps_audit_history *next,
                                ps_order_audit *audit, void *scratch);

/* ---- Emission ---- */

/* Rates are integers, in births a second times this, which makes the 1001 frame rates exact. */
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

/* A stretch of time with no key or burst inside it. Its fields are the core's own. */
typedef struct {
    int64_t start_us;
    int64_t key_us, ramp_us; /* the rate's segment: its start, and its length if it ramps */
    int64_t rate, end_rate;
    ps_u128 base;  /* emission by key_us, and of all bursts up to start_us */
    ps_u128 reach; /* emission by the piece's end, rounded down */
} ps_piece;

typedef struct {
    const ps_piece *pieces;
    size_t piece_count;
    int64_t loop_us, loop_bursts;
    int64_t whole_rate; /* births a second where that is a whole number for ever, or 0 */
} ps_schedule;

/* NULL if these make a schedule, and otherwise a static sentence that says what is wrong. Times
   rise from 0; a key may stand at loop_us and a burst may not; bursts total at most INT64_MAX. */
PS_API const char *ps_schedule_fault(const ps_event *keys, size_t key_count, const ps_event *bursts,
                                     size_t burst_count, int64_t loop_us);

/* Makes a schedule that lives in pieces[key_count + burst_count + 1]. Rates ramp between keys if
   `linear`, and a `loop_us` of 0 means no loop. A fault is PS_BAD_VALUE, and writes nothing. */
PS_API ps_status ps_schedule_init(ps_schedule *schedule, ps_piece *pieces, const ps_event *keys,
                                  size_t key_count, bool linear, const ps_event *bursts,
                                  size_t burst_count, int64_t loop_us);

/* The number of births up to and at `time_us`, or -1 if that is past INT64_MAX. */
PS_API int64_t ps_schedule_count(const ps_schedule *schedule, int64_t time_us);

/* Writes births[count], the ones that follow the first `before`, with their ages at `end_us`. All
   are born by then, and fewer than 2^32 others are born between them and then. */
PS_API void ps_schedule_births(const ps_context *context, const ps_schedule *schedule,
                               int64_t before, size_t count, int64_t end_us, ps_birth *births);

/* A clock on a schedule. Start with the schedule and zeros; it may be copied. */
typedef struct {
    ps_schedule schedule;
    int64_t clock_us;
    int64_t count;   /* births that the clock has passed */
    int64_t id_base; /* birth k has the id id_base + k */
    bool rate_set;   /* `held` has taken over from the schedule */
    ps_piece held;
    int64_t waiting; /* births of ps_emitter_burst that no step has passed */
} ps_emitter;

/* A step is three calls. The first finds how many births are due by `end_us`, or refuses with
   PS_BACKWARDS or PS_OVERFLOW; the second writes births[due]; the third moves the clock. To skip
   births, leave out the second. */
PS_API ps_status ps_emitter_due(const ps_emitter *emitter, int64_t end_us, int64_t *due);
PS_API void ps_emitter_births(const ps_context *context, const ps_emitter *emitter, int64_t end_us,
                              size_t due, ps_birth *births);
PS_API void ps_emitter_advance(ps_emitter *emitter, int64_t end_us, int64_t due);

/* Adds `count` births at the clock's time, which the next step gives first. Later births take later
   ids. Refuses with PS_OVERFLOW. */
PS_API ps_status ps_emitter_burst(ps_emitter *emitter, int64_t count);

/* Holds `rate`, from 0 to PS_MAX_RATE, for all time after the clock. The fraction of a birth
   already earned carries on. */
PS_API void ps_emitter_set_rate(ps_emitter *emitter, int64_t rate);

/* ---- Random numbers, curves and trajectories ---- */

/* Writes values[count], in [0, 1), from a column of integer ids. */
PS_API void ps_id_random(const ps_context *context, ps_column ids, size_t count, uint64_t seed,
                         uint64_t channel, double *values);

/* Linear between keys, and held beyond the ends. There is at least one key, and they rise. */
typedef struct {
    size_t count;
    const double *keys, *values; /* one or more values a key */
} ps_curve;

typedef struct {
    ps_curve path;           /* from microseconds to x, y, z */
    const double *rotations; /* a unit quaternion x, y, z, w for each sample, or NULL */
    const uint8_t *jumps;    /* for each sample, whether it is reached by a jump; or NULL */
} ps_trajectory;

/* NULL if the trajectory is sound, and otherwise a static sentence that says what is wrong. */
PS_API const char *ps_trajectory_fault(const ps_trajectory *trajectory);

/* Writes positions[3 * count] and rotations[4 * count]. Either may be NULL, and the second must be
   if the trajectory has none. */
PS_API void ps_trajectory_read(const ps_trajectory *trajectory, ps_column times_us, size_t count,
                               double *positions, double *rotations);

/* ---- The stages of an effect ----

   An effect says when particles are born and how long they live. All else is a list of stages, in
   four phases. The launch gives each particle its place and velocity at birth. Its path takes it
   from there to its age, a displacement moves it off that path, and its appearance is found last.
   Lengths are in any one unit, and speeds are in those units a second. */

/* A number, a range or a curve. With no curve, each particle draws its own value from `least` to
   `most`, by its id. A curve goes from the fraction of life to the value. */
typedef struct {
    double least, most;
    ps_curve curve;
} ps_value;

/* Each birth is aimed along this vector, unless a sphere or a mesh gives it a normal. */
typedef struct {
    double vector[3];    /* of any length but 0; +y by default */
    bool follows_parent; /* aim along the parent's velocity instead, where that is not 0 */
} ps_direction;

typedef struct {
    double vector[3];    /* at birth */
    double parent_share; /* the share of the parent's velocity that is added */
} ps_velocity;

/* The shapes stand at the origin, and are filled evenly. */
typedef struct {
    double size[3];
} ps_box;

/* It is centred, lies along the aim, and is filled from `inner` to `radius`. A disc has no height.
 */
typedef struct {
    double radius, inner, height;
} ps_cylinder;

/* It is filled from `inner` to `radius`, so where they are equal it is a surface. */
typedef struct {
    double radius, inner;
} ps_sphere;

typedef struct {
    size_t vertex_count, triangle_count;
    const double *vertices;    /* [3 * vertex_count] */
    const uint32_t *triangles; /* [3 * triangle_count], counter-clockwise from outside */
    const double *areas;       /* [triangle_count]: the running total of their areas, in any unit */
} ps_mesh;

/* A mesh, which may deform. It is then linear between its samples and held beyond them, and is
   read at each birth. Its `vertices` hold one sample after another, and its `areas` the first. */
typedef struct {
    ps_mesh mesh;
    size_t sample_count;    /* 0 if it does not deform */
    const double *times_us; /* [sample_count], rising */
    double velocity_share;  /* the share of the birthplace's own velocity that is added */
} ps_surface;

/* Adds a velocity along the aim, scattered evenly over a cone. */
typedef struct {
    ps_value speed;  /* a number or a range */
    double cone_deg; /* the half-angle, from 0 to 180 */
} ps_cone;

/* Turns and moves all that the stages before it have made, as the trajectory is at each birth. A
   child has none, since it starts where its parent is. */
typedef struct {
    ps_trajectory trajectory;
    double velocity_share; /* the share of the trajectory's own velocity that is added */
} ps_origin;

/* The radii of two balls of random offsets. */
typedef struct {
    double position, velocity;
} ps_scatter;

/* A particle that is born on a plane, to rounding, is in front of it. */
typedef struct {
    double point[3], normal[3];
} ps_plane;

/* A path rebounds each time that it reaches the plane from in front, and passes through from
   behind. Impact number `most` is the last, and so is an impact with no rebound and no pull away
   from the plane. The particle then stops spinning, and slides under the forces along the plane. */
typedef struct {
    ps_plane plane;
    double restitution; /* the share of the speed along the normal that is given back; 0.5 */
    double friction;    /* the share of the velocity along the plane that is lost at each impact,
                           and in each tenth of a second of sliding */
    int most;           /* from 1 to 32; 8 by default */
} ps_bounce;

/* The velocity v changes by acceleration + drag * (wind - v) a second. */
typedef struct {
    double acceleration[3], drag, wind[3];
} ps_forces;

/* Turns the path about the line along `axis` through the particle's origin at its birth. The drift
   that the acceleration and the wind cause is added afterwards, and is not turned or scaled. */
typedef struct {
    double axis[3];     /* +y by default */
    ps_value speed_deg; /* a second, right-handed; a number or a range */
    ps_value radius;    /* scales the distance from the line; 1 by default */
} ps_orbit;

/* A smooth displacement with no divergence, the same for all effects of one seed. */
typedef struct {
    double amplitude; /* the root mean square of its length; 0 for none */
    double wavelength;
    int64_t period_us; /* after which the field is as it was; 0 holds it still */
    int64_t ramp_us;   /* the age by which a particle has all of it */
} ps_turbulence;

/* Each particle draws a point on a gradient of evenly spaced colours, which multiplies its own. */
typedef struct {
    size_t count;
    const double *colors; /* [4 * count] */
} ps_tint;

/* What multiplies a child's appearance as it does its parent's, with what that one inherits. */
typedef struct {
    bool tint, size_scale;
} ps_inherit;

typedef struct {
    ps_value start_deg, spin_deg; /* the second is a second; numbers or ranges */
} ps_rotation;

/* Each kind names its member of ps_stage. The thousands are the phase. */
typedef enum {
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
    PS_STAGE_ROTATION = 4300
} ps_stage_kind;

typedef struct {
    ps_stage_kind kind;
    PS_UNNAMED union {
        ps_direction direction;
        ps_velocity velocity;
        ps_box box;
        ps_cylinder cylinder;
        ps_sphere sphere;
        ps_surface surface;
        ps_cone cone;
        ps_value radial_speed; /* straight away from the origin; a number or a range */
        ps_origin origin;
        ps_scatter scatter;
        ps_plane kill_plane; /* a particle dies when its path is first behind it */
        ps_bounce bounce;
        ps_forces forces;
        ps_orbit orbit;
        ps_turbulence turbulence;
        ps_trajectory carrier; /* all before it is in this one's frame, as that is now */
        ps_value size;         /* a diameter; 0.1 by default */
        ps_curve color;        /* from the fraction of life to red, green, blue and alpha; white */
        ps_value size_scale;   /* multiplies the size; a number or a range */
        ps_tint tint;
        ps_value opacity; /* multiplies the alpha */
        ps_inherit inherit;
        ps_rotation rotation;
    };
} ps_stage;

/* A stage of this kind with its defaults, which are 0 where no other is given above. An effect
   that lacks a direction, a velocity, forces, a size or a colour plays as if it had these. */
PS_API ps_stage ps_default_stage(ps_stage_kind kind);

/* ---- Effects ---- */

typedef enum {
    PS_ALONG_LIFE, /* a parent runs its child's schedule from its birth until its death */
    PS_AT_DEATH    /* or from its death, and that schedule must end */
} ps_trigger;

enum { PS_MAX_GENERATIONS = 8 };

typedef struct ps_effect_def {
    const ps_schedule *schedule;
    int64_t least_lifetime_us, most_lifetime_us; /* positive; each particle draws its own */
    const ps_stage *stages;                      /* in rising order of kind, so each kind once */
    size_t stage_count;
    uint64_t seed;
    uint32_t emitter_id; /* keys the randomness, as the seed does */
    /* Each particle of the parent is an origin. Child k of parent p has the id (p - 1) * M + k,
       where M is the most children that one parent can have. */
    const struct ps_effect_def *parent;
    ps_trigger trigger;
    /* Birth k + N draws the random numbers of birth k, where N is the births in this time. It is 0
       for no loop, and in a child, which repeats with its parent. */
    int64_t repeat_us;
} ps_effect_def;

/* An effect on this schedule, with a lifetime of one second and no stages. */
PS_API ps_effect_def ps_default_effect(const ps_schedule *schedule);

/* NULL if the effect and its ancestors are sound, and otherwise a static sentence that says what is
   wrong. It reads every sample and vertex, so call it when a definition changes, not each frame. */
PS_API const char *ps_effect_def_fault(const ps_effect_def *effect);

/* How long the effect's particles can be alive after a birth in its eldest generation, and the
   time of the last of those births. Each is INT64_MAX if there is no end. */
PS_API int64_t ps_effect_reach_us(const ps_effect_def *effect);
PS_API int64_t ps_effect_last_birth_us(const ps_effect_def *effect);

/* One playing of an effect, with a time, a place and a seed of its own. */
typedef struct {
    int64_t start_us; /* its time 0 */
    int64_t stop_us;  /* the last time of a birth in the eldest generation */
    /* These place it as a whole, forces too. The rotation is a unit quaternion x, y, z, w. */
    double position[3], rotation[4], scale;
    uint64_t seed; /* is added to each effect's */
    uint32_t id;   /* at most PS_MAX_INSTANCE_ID */
} ps_instance;

enum { PS_MAX_INSTANCE_ID = (1 << 21) - 1 };

/* An instance that starts at 0, never stops, stands as the effect does, and has its id as seed. */
PS_API ps_instance ps_default_instance(uint32_t id);

/* NULL if the instances are sound and their ids rise, and otherwise a static sentence. */
PS_API const char *ps_instances_fault(const ps_instance *instances, size_t count);

/* Which particles are asked for. The effect and the instances must be sound. */
typedef struct {
    const ps_effect_def *effect;
    int64_t time_us;
    uint32_t most; /* a frame in which more could be alive, in all instances, is refused */
    /* NULL plays the effect once, as it stands. Otherwise a row's id gains 2^32 times that of its
       instance, and must be below 2^32 before that. */
    const ps_instance *instances;
    size_t instance_count;
    /* For ids that are unique across a scene, birth k has the id (k - 1) * effect_count +
       effect_index + 1. A count of 0 is 1. */
    uint32_t effect_index, effect_count;
    bool has_variants;
    /* A frame with more ancestors to visit is refused. If it is 0, the limit is the greater of
       `most` and 2^26. */
    uint32_t most_ancestors;
} ps_effect_query;

typedef struct {
    size_t count;       /* the particles that are alive */
    int64_t candidates; /* those young enough that they could be */
    /* The rest is the core's own. */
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
    uint32_t instance; /* its id, or 0 where there are none */
} ps_turning_particle;

typedef struct {
    ps_turning_particle turning;
    float variant; /* in [0, 1), from its own random numbers; a look draws cells by it */
    uint32_t zero;
} ps_varied_particle;

/* Where particles are written. Each row is aligned for, and begins with, a ps_varied_particle if
   the query asks for variants; or else a ps_turning_particle if `has_rotation`; or else a
   ps_live_particle. */
typedef struct {
    void *particles;
    size_t stride;
    bool has_rotation;
} ps_effect_rows;

PS_API size_t ps_particles_scratch(const ps_context *context, const ps_effect_query *query);

/* Counts the particles at a time. Refuses with PS_TOO_MANY if there are more than `most`
   candidates, or too many ancestors; a family's `candidates` is then only as far as the count got.
   Refuses with PS_OVERFLOW if an id is past int64. */
PS_API ps_status ps_count_particles(const ps_context *context, const ps_effect_query *query,
                                    ps_effect_frame *frame, void *scratch);

/* Writes frame->count rows, by instance and then by id, for the context and the query that counted
   them. PS_OVERFLOW means that an id does not fit, and PS_BAD_VALUE that a float does not. */
PS_API ps_status ps_write_particles(const ps_context *context, const ps_effect_query *query,
                                    const ps_effect_frame *frame, ps_effect_rows rows,
                                    void *scratch);

/* ---- Looks and sprites ----

   A look says how particles are drawn. ps_make_sprites turns particles and their looks into
   sprites, which are the same from every camera, and any renderer draws those with the looks and
   one atlas. */

enum { PS_MAX_TEXTURE_SIDE = 8192, PS_MAX_CELLS = 1 << 16, PS_MAX_LOOKS = 1 << 16 };

/* An image that is cut into cells, across from the top left. */
typedef struct {
    const uint8_t *pixels; /* [4 * width * height]: red, green, blue and straight alpha */
    int width, height;
    int columns, rows; /* they divide the width and the height */
} ps_sheet;

/* Red, green and blue times alpha, and alpha; each from 0 to 65535. */
typedef struct {
    uint16_t channels[4];
} ps_texel;

/* Where a sheet is in an atlas, which is a list of texels. Its cells lie one after another, so none
   bleeds into the next. Each is its mipmaps, from the whole cell down to 1 by 1. A mipmap has half
   the width and height of the last, rounded down but at least 1, and its rows go from the top. */
typedef struct {
    size_t first_texel;
    int cell_width, cell_height;
    int cell_count; /* 0 is no texture: the soft sprite, whose alpha falls as (1 - r^2)^3 */
} ps_texture;

/* An atlas ends in this many texels of any value, which filtering reads but gives no weight. */
enum { PS_ATLAS_SLACK = PS_MAX_TEXTURE_SIDE + 2 };

/* NULL if the sheet is sound, and otherwise a static sentence that says what is wrong. */
PS_API const char *ps_sheet_fault(const ps_sheet *sheet);

/* How many texels a sound sheet takes in an atlas. */
PS_API size_t ps_sheet_texels(const ps_sheet *sheet);

/* Writes those to the atlas from `first_texel` on. With `is_srgb`, colours are decoded to linear
   light. */
PS_API ps_texture ps_add_sheet(const ps_sheet *sheet, bool is_srgb, ps_texel *atlas,
                               size_t first_texel);

typedef enum {
    PS_PLAY_OVER_LIFE, /* from the first cell to the last */
    PS_PLAY_AT_RATE,   /* looping, from a cell that is drawn by the particle's variant */
    PS_HOLD_ONE_CELL   /* which is drawn by the variant */
} ps_play;

typedef struct {
    ps_texture texture;
    ps_play play;
    double cells_a_second; /* for PS_PLAY_AT_RATE */
    ps_curve additive;     /* from the fraction of life to 0 (covers) to 1 (adds); no keys is 0 */
    double aspect;         /* a quad's height over its width */
    int64_t stretch_us;    /* the time for which a streak shows its travel; or 0 */
    double normal[3];      /* that the quad lies across; zeros face the camera */
} ps_look;

/* The soft sprite. */
PS_API ps_look ps_default_look(void);

/* NULL if the looks are sound for an atlas of this many texels, its slack included; and otherwise a
   static sentence. */
PS_API const char *ps_looks_fault(const ps_look *looks, size_t count, size_t atlas_texels);

/* A quad `size` wide and size * aspect high. It faces the camera, or lies across its look's normal
   with its top nearest to +y (or to -z), and is then turned anticlockwise by `rotation_deg`.

   Let s be `streak`, projected onto the quad's plane along the ray from the eye. Unless s is 0, the
   quad's top points along s instead, the quad is longer by its length, and its centre moves by
   -s/2.

   With a fragment's alpha a and colour c, which the texel multiplies, and a draw's start and end:

       a2 = a * (end - start) / (1 - cover * a * start)
       pixel = c * a2 + pixel * (1 - cover * a2) */
typedef struct {
    float position[3], size, streak[3];
    float rotation_deg;
    uint16_t color[4]; /* red, green, blue and alpha, as half floats */
    uint16_t look;     /* its index */
    uint16_t cell, next_cell;
    uint8_t mix;   /* the share of the next cell, of 255 */
    uint8_t cover; /* 1 - additive, of 255 */
} ps_sprite;

/* The particles that become sprites. A column whose data is NULL is 0 in every row. */
typedef struct {
    size_t count;
    ps_column position[3], size, color[4], look;
    ps_column velocity[3], rotation_deg, age_us, lifetime_us, variant;
} ps_sprite_columns;

/* Writes sprites[columns->count], by one or more sound looks. Values are clamped to their ranges.
 */
PS_API void ps_make_sprites(const ps_context *context, const ps_sprite_columns *columns,
                            const ps_look *looks, size_t look_count, ps_sprite *sprites);

/* A look as sprites.glsl reads it: three texels of four 32-bit words. */
typedef struct {
    uint32_t first_texel, cell_texels, cell_width, cell_height; /* all 0 for the soft sprite */
    float right[3], aspect; /* the axes are those of a look with a normal, and otherwise 0 */
    float top[3], zero;
} ps_shader_look;

/* For a sound look, in an atlas of fewer than 2^32 texels. */
PS_API ps_shader_look ps_shader_look_of(const ps_look *look);

/* ---- Scenes ----

   A .pscene file holds effects, looks, textures, instances and an order. Loaded, it is made of this
   header's own structs, which the caller may edit. */

/* An effect that is drawn. A parent need not be. */
typedef struct {
    ps_effect_def *effect;
    uint32_t look; /* its index */
    uint32_t most; /* as in ps_effect_query */
} ps_layer;

enum { PS_MAX_LAYERS = 2048 };

typedef struct {
    ps_effect_def *effects; /* each after its parent */
    size_t effect_count;
    ps_layer *layers;
    size_t layer_count;
    ps_look *looks;
    size_t look_count;
    ps_texel *atlas; /* NULL if no look has a texture */
    size_t atlas_texels;
    bool is_srgb; /* colours and texels are linear light, so the picture is to be encoded */
    ps_instance *instances; /* NULL plays the layers once, as they stand */
    size_t instance_count;
    ps_order order;
} ps_scene;

/* These read a .pscene of this release or of any before it. Any bytes give either NULL, or a static
   sentence that says what is wrong. Their time and memory are in proportion to `size`: the memory
   is at most 64 times that, and 128 KiB.

   The first finds how much memory the second needs. The second checks everything, and makes a
   sound scene that lives in `memory`, which is aligned as scratch is; the bytes may then go. */
PS_API const char *ps_measure_scene(const void *bytes, size_t size, size_t *memory_size);
PS_API const char *ps_load_scene(const void *bytes, size_t size, void *memory, size_t memory_size,
                                 ps_scene *scene);

/* The stage of this kind in an effect that ps_load_scene made, to be edited. If the effect lacks
   it, it is added with its defaults, which moves the others. NULL if the kind is unknown. */
PS_API ps_stage *ps_edit_stage(ps_effect_def *effect, ps_stage_kind kind);

/* NULL if the scene is sound, and otherwise a static sentence that says what is wrong. */
PS_API const char *ps_scene_fault(const ps_scene *scene);

/* ---- The player ----

   It turns a scene, a time and a camera into sprites, and the draws that put those in order. Only
   the steady order has a history; with any other, a frame does not depend on those before it. */

/* What a player has memory for. */
typedef struct {
    size_t sprites;   /* in a frame */
    size_t instances; /* that can have particles in a frame */
    int threads;      /* of a context */
} ps_player_room;

typedef struct {
    const ps_scene *scene;
    ps_player_room room;
    /* The caller may set this. It bounds the time of a frame whatever a file asks for: a layer is
       refused if it has more births, or more ancestors, to look at. 0 leaves each to its `most`. */
    uint32_t most_births;
    /* It may also point these two at as many items as a frame has sprites, to learn who each sprite
       is: its id within its effect, and a number for its layer and instance. */
    uint64_t *ids;
    uint32_t *emitters;
    ps_player_room needed;     /* by the last frame, as far as it got */
    ps_steady_history history; /* of the steady order */
    /* The rest is the core's own. */
    void *memory;
    size_t memory_size, sprite_count, instance_count;
    int64_t time_us, reach_us, last_birth_us;
    ps_order_kind kind;
    bool is_checked, is_begun, has_instances;
} ps_player;

/* The memory for a player of a sound scene. It depends on the kind of order, and on how many
   layers and generations there are, but on no stage. */
PS_API size_t ps_player_size(const ps_scene *scene, ps_player_room room);

/* Checks the scene, and makes a player with no history that lives in `memory`, which is aligned as
   scratch is. The scene must outlive it. Gives NULL, or a sentence that says what is wrong. */
PS_API const char *ps_start_player(ps_player *player, const ps_scene *scene, ps_player_room room,
                                   void *memory, size_t memory_size);

/* Call this after any edit of the scene, or of what it points to. It checks the scene again, and
   drops all that the player had worked out from it. The steady order's history stays, so steering
   an effect causes no flicker. After a sentence, frames are refused until a check has passed. */
PS_API const char *ps_recheck_player(ps_player *player);

/* Copies in another player's history, as when one with more room takes over. Refuses with
   PS_NO_ROOM. */
PS_API ps_status ps_set_player_history(ps_player *player, const ps_steady_history *history);

/* The first half of a frame, which finds how many sprites it has. `instances` stand in for the
   scene's own unless they are NULL, and are copied. Refuses with PS_BAD_VALUE if they or the scene
   are not sound; as ps_count_particles does; or with PS_NO_ROOM, and then see `needed`. */
PS_API ps_status ps_begin_frame(const ps_context *context, ps_player *player, int64_t time_us,
                                const ps_instance *instances, size_t instance_count,
                                size_t *sprite_count);

/* The second half, with the same context. It writes sprites[sprite_count], by layer, then by
   instance and then by birth. It writes *draw_count draws to draws[sprite_count], or to twice that
   many for a cross-fade. Ties go by emitter_id, and then by id.

   Refuses with PS_BAD_VALUE if a particle does not fit floats, and otherwise as the order does. The
   history is then as it was, and the outputs are undefined. */
PS_API ps_status ps_finish_frame(const ps_context *context, ps_player *player,
                                 const ps_camera *camera, ps_sprite *sprites, ps_draw *draws,
                                 size_t *draw_count);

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
    float *planes; /* [3 * height * width]: all red, then green, then blue, each from the top */
} ps_picture;

/* All zeros is a perspective view of round sprites, each drawn whole. */
typedef struct {
    /* [3 * count] and [4 * count], or NULL: ellipsoids in place of the diameters, by their half
       lengths and a quaternion x, y, z, w of any length. In perspective, those at a depth of 0.2
       or less are left out, as a trainer of Gaussian splats leaves them out. */
    const float *radii, *rotations;
    const float *fades;     /* [2 * count]: each sprite's start and end, as in ps_draw; or NULL */
    double ortho_pixels;    /* pixels a world unit in an orthographic view; 0 for perspective */
    double shift_pixels[2]; /* how far the picture's centre is right of `forward`, and above it */
    bool additive;          /* add each colour times its alpha */
    float *coverage;        /* [height * width], or NULL: alpha, over which sprites are blended */
} ps_render_options;

PS_API size_t ps_render_scratch(size_t count);

/* Blends the sprites over the picture in row order. Those whose place or size is not finite are
   left out. */
PS_API void ps_render_with(const ps_context *context, const ps_sprites *sprites,
                           const ps_picture *picture, const ps_render_options *options,
                           void *scratch);

typedef struct {
    const ps_sprite *sprites;
    size_t count;
    const ps_look *looks; /* one or more, which are sound for the atlas */
    size_t look_count;
    const ps_texel *atlas;
} ps_sprite_list;

PS_API size_t ps_render_sprites_scratch(size_t count);

/* As ps_render_with, for sprites with looks. Of the options it uses neither the ellipsoids nor
   `additive`. A textured quad that is thinner than 1.5 pixels is drawn that wide, and fainter. */
PS_API void ps_render_sprites(const ps_context *context, const ps_sprite_list *list,
                              const ps_picture *picture, const ps_render_options *options,
                              void *scratch);

#ifdef __cplusplus
}
#endif
#endif
