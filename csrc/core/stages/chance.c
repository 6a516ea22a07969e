/* The share of births that are kept. It has no kernel, since effect/slots.c drops the others before
   they are launched. */
#include "stage.h"

static void read_chance(ps_reader *reader, ps_stage *stage) {
    stage->chance = ps_read_real(reader);
}

static const char *chance_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)effect;
    return ps_is_share(stage->chance) ? NULL : "chance must be from 0 to 1";
}

const ps_stage_class *ps_chance_class(void) {
    static const ps_stage_class stage_class = {
        .name = "chance",
        .defaults = {.kind = PS_STAGE_CHANCE, .chance = 1},
        .read = read_chance,
        .fault = chance_fault,
    };
    return &stage_class;
}
