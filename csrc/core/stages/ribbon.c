/* Joins the births into strands. It has no kernel, since effect/strands.c walks them. */
#include "stage.h"

static void read_ribbon(ps_reader *reader, ps_stage *stage) {
    (void)reader;
    (void)stage;
}

static const char *ribbon_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)stage;
    if (effect->least_lifetime_us != effect->most_lifetime_us)
        return "a ribbon needs one lifetime, and not a range, so that it dies from its tail";
    return ps_find_stage(effect, PS_STAGE_TUMBLE) ? "a ribbon cannot tumble" : NULL;
}

static bool is_drawn(ps_value value) { return !value.curve.count && value.least != value.most; }

static bool may_draw(const ps_stage *stage) {
    switch (stage->kind) {
    case PS_STAGE_SIZE:
        return is_drawn(stage->size);
    case PS_STAGE_OPACITY:
        return is_drawn(stage->opacity);
    case PS_STAGE_CHANCE:
    case PS_STAGE_RIBBON:
    case PS_STAGE_DIRECTION:
    case PS_STAGE_VELOCITY:
    case PS_STAGE_ORIGIN:
    case PS_STAGE_FORCES:
    case PS_STAGE_TURBULENCE:
    case PS_STAGE_CARRIER:
    case PS_STAGE_COLOR:
    case PS_STAGE_INHERIT:
        return false;
    default:
        return true;
    }
}

bool ps_births_may_differ(const ps_effect_def *effect) {
    bool may_differ = false;
    for (size_t i = 0; i < effect->stage_count; i++)
        may_differ |= may_draw(effect->stages + i);
    return may_differ;
}

const ps_stage_class *ps_ribbon_class(void) {
    static const ps_stage_class stage_class = {
        .name = "ribbon",
        .defaults = {.kind = PS_STAGE_RIBBON},
        .read = read_ribbon,
        .fault = ribbon_fault,
    };
    return &stage_class;
}
