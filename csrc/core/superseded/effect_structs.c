/* Effects as one struct, lowered onto stages. Those are held on the stack, since these calls take
   no scratch. */
#include "../base/checks.h"

/* An ancestor's appearance is never seen, so only the youngest has those stages. */
enum {
    MOST_MOTION_STAGES = 9,
    APPEARANCE_STAGES = 4,
    MOST_FAMILY_STAGES = PS_MAX_GENERATIONS * MOST_MOTION_STAGES + APPEARANCE_STAGES
};

typedef struct {
    ps_effect_def *effects; /* the youngest first */
    ps_stage *stages;
    size_t stage_count;
} lowered_family;

static ps_stage *add_stage(lowered_family *family, ps_stage_kind kind) {
    ps_stage *stage = family->stages + family->stage_count++;
    *stage = ps_default_stage(kind);
    return stage;
}

static bool has_length(const double vector[3]) {
    return vector[0] != 0 || vector[1] != 0 || vector[2] != 0;
}

static bool is_zero(ps_range range) { return range.least == 0 && range.most == 0; }

static ps_value value_of(ps_range range) {
    return (ps_value){.least = range.least, .most = range.most};
}

static void lower_shape(lowered_family *family, const ps_shape *shape) {
    if (shape->kind == PS_BOX)
        memcpy(add_stage(family, PS_STAGE_BOX)->box.size, shape->size, sizeof shape->size);
    else if (shape->kind == PS_DISC)
        add_stage(family, PS_STAGE_CYLINDER)->cylinder.radius = shape->size[0];
    else if (shape->kind == PS_SPHERE)
        add_stage(family, PS_STAGE_SPHERE)->sphere = (ps_sphere){shape->size[0], shape->size[0]};
    else if (shape->kind == PS_MESH)
        add_stage(family, PS_STAGE_SURFACE)->surface.mesh = shape->mesh;
}

static void lower_motion(lowered_family *family, const ps_full_effect *effect) {
    const ps_effect *base = &effect->base;
    const size_t vector_size = 3 * sizeof(double);
    if (has_length(effect->direction))
        memcpy(add_stage(family, PS_STAGE_DIRECTION)->direction.vector, effect->direction,
               vector_size);
    ps_velocity *velocity = &add_stage(family, PS_STAGE_VELOCITY)->velocity;
    memcpy(velocity->vector, base->velocity, vector_size);
    velocity->parent_share = effect->parent ? base->inherit_velocity : 0;
    lower_shape(family, &effect->shape);
    if (!is_zero(effect->speed) || effect->cone_deg != 0)
        add_stage(family, PS_STAGE_CONE)->cone =
            (ps_cone){value_of(effect->speed), effect->cone_deg};
    if (!effect->parent && !effect->is_local)
        add_stage(family, PS_STAGE_ORIGIN)->origin =
            (ps_origin){base->origin, base->inherit_velocity};
    add_stage(family, PS_STAGE_SCATTER)->scatter =
        (ps_scatter){base->origin_radius, base->velocity_spread};

    if (has_length(effect->kill_plane.normal)) {
        ps_plane *plane = &add_stage(family, PS_STAGE_KILL_PLANE)->kill_plane;
        memcpy(plane->point, effect->kill_plane.point, vector_size);
        memcpy(plane->normal, effect->kill_plane.normal, vector_size);
    }
    ps_forces *forces = &add_stage(family, PS_STAGE_FORCES)->forces;
    memcpy(forces->acceleration, base->acceleration, vector_size);
    memcpy(forces->wind, effect->wind, vector_size);
    forces->drag = effect->drag;

    if (effect->turbulence.amplitude != 0)
        add_stage(family, PS_STAGE_TURBULENCE)->turbulence = effect->turbulence;
    if (effect->is_local)
        add_stage(family, PS_STAGE_CARRIER)->carrier = base->origin;
}

static void lower_appearance(lowered_family *family, const ps_full_effect *effect) {
    /* A curve with no keys is refused, where a value with none would be a range. */
    add_stage(family, PS_STAGE_SIZE)->size = (ps_value){.least = 1, .curve = effect->base.size};
    add_stage(family, PS_STAGE_COLOR)->color = effect->base.color;
    if (effect->scales_size)
        add_stage(family, PS_STAGE_SIZE_SCALE)->size_scale = value_of(effect->size_scale);
    if (!is_zero(effect->rotation_deg) || !is_zero(effect->spin_deg))
        add_stage(family, PS_STAGE_ROTATION)->rotation =
            (ps_rotation){value_of(effect->rotation_deg), value_of(effect->spin_deg)};
}

/* Of a family of at most PS_MAX_GENERATIONS. Returns its youngest. */
static const ps_effect_def *lower_family(const ps_full_effect *effect, lowered_family *family) {
    for (ps_effect_def *lowered = family->effects; effect; effect = effect->parent, lowered++) {
        PS_ASSERT(lowered < family->effects + PS_MAX_GENERATIONS);
        const size_t first_stage = family->stage_count;
        lower_motion(family, effect);
        if (lowered == family->effects)
            lower_appearance(family, effect);
        *lowered = (ps_effect_def){
            .schedule = effect->base.schedule,
            .least_lifetime_us = effect->base.least_lifetime_us,
            .most_lifetime_us = effect->base.most_lifetime_us,
            .stages = family->stages + first_stage,
            .stage_count = family->stage_count - first_stage,
            .seed = effect->base.seed,
            .emitter_id = effect->base.emitter_id,
            .parent = effect->parent ? lowered + 1 : NULL,
            .trigger = effect->trigger == PS_AT_DEATH ? PS_AT_DEATH : PS_ALONG_LIFE,
        };
    }
    return family->effects;
}

/* What only this struct can get wrong, since no stage holds it. */
static const char *struct_fault(const ps_full_effect *effect) {
    if (effect->shape.kind < PS_POINT || effect->shape.kind > PS_MESH)
        return "shape has an unknown kind";
    if (effect->parent && effect->trigger != PS_ALONG_LIFE && effect->trigger != PS_AT_DEATH)
        return "trigger is unknown";
    if (effect->is_local && (effect->parent || effect->base.inherit_velocity != 0))
        return "in local space there is no parent and no inherit_velocity: the origin carries all";
    return NULL;
}

const char *ps_full_effect_fault(const ps_full_effect *effect) {
    int generations = 0;
    for (const ps_full_effect *elder = effect; elder; elder = elder->parent)
        if (++generations > PS_MAX_GENERATIONS)
            return "with its parent and theirs, an effect has at most 8 generations";
    const char *fault = NULL;
    for (; effect && !fault; effect = effect->parent) {
        ps_effect_def effects[PS_MAX_GENERATIONS];
        ps_stage stages[MOST_FAMILY_STAGES];
        lowered_family family = {effects, stages, 0};
        fault = struct_fault(effect);
        fault = fault ? fault : ps_effect_def_fault(lower_family(effect, &family));
    }
    return fault;
}

/* The arguments of a count, or if `counted` is NULL, of a write. */
typedef struct {
    const ps_context *context;
    const ps_full_effect *effect;
    int64_t time_us;
    uint32_t most;
    ps_effect_frame *counted;
    const ps_effect_frame *frame;
    ps_effect_rows rows;
} effect_call;

PS_INLINE ps_status call_lowered(const effect_call *call, lowered_family family) {
    const ps_effect_query query = {.effect = lower_family(call->effect, &family),
                                   .time_us = call->time_us,
                                   .most = call->most};
    if (call->counted)
        return ps_count_particles(call->context, &query, call->counted, NULL);
    return ps_write_particles(call->context, &query, call->frame, call->rows, NULL);
}

/* Apart from a family's, so that the stack which that needs for its stages is left for the runs. */
PS_NOINLINE static ps_status call_on_effect(const effect_call *call) {
    ps_effect_def effect;
    ps_stage stages[MOST_MOTION_STAGES + APPEARANCE_STAGES];
    return call_lowered(call, (lowered_family){&effect, stages, 0});
}

PS_NOINLINE static ps_status call_on_family(const effect_call *call) {
    ps_effect_def effects[PS_MAX_GENERATIONS];
    ps_stage stages[MOST_FAMILY_STAGES];
    return call_lowered(call, (lowered_family){effects, stages, 0});
}

ps_status ps_full_effect_count(const ps_context *context, const ps_full_effect *effect,
                               int64_t time_us, uint32_t most, ps_effect_frame *frame) {
    const effect_call call = {context, effect, time_us, .most = most, .counted = frame};
    return effect->parent ? call_on_family(&call) : call_on_effect(&call);
}

ps_status ps_full_effect_write(const ps_context *context, const ps_full_effect *effect,
                               const ps_effect_frame *frame, ps_effect_rows rows) {
    const effect_call call = {context, effect, frame->time_us, .frame = frame, .rows = rows};
    return effect->parent ? call_on_family(&call) : call_on_effect(&call);
}

const char *ps_effect_fault(const ps_effect *effect) {
    return ps_full_effect_fault(&(ps_full_effect){.base = *effect});
}

ps_status ps_effect_count(const ps_context *context, const ps_effect *effect, int64_t time_us,
                          uint32_t most, ps_effect_frame *frame) {
    return ps_full_effect_count(context, &(ps_full_effect){.base = *effect}, time_us, most, frame);
}

ps_status ps_effect_write(const ps_context *context, const ps_effect *effect,
                          const ps_effect_frame *frame, ps_live_particle *particles) {
    return ps_full_effect_write(context, &(ps_full_effect){.base = *effect}, frame,
                                (ps_effect_rows){particles, sizeof *particles, false});
}
