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

const ps_stage_class *ps_ribbon_class(void) {
    static const ps_stage_class stage_class = {
        .name = "ribbon",
        .defaults = {.kind = PS_STAGE_RIBBON},
        .read = read_ribbon,
        .fault = ribbon_fault,
    };
    return &stage_class;
}
