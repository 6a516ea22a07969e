/* What a child takes from its parent's appearance. The parent's own stage is applied to the child,
   with the parent's random numbers. */
#include "stage.h"

static void read_inherit(ps_reader *reader, ps_stage *stage) {
    stage->inherit.tint = ps_read_flag(reader);
    stage->inherit.size_scale = ps_read_flag(reader);
}

static const char *inherit_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)stage;
    if (!effect->parent)
        return "inherit needs a parent";
    return NULL;
}

static bool inherits(const ps_run *run, int class_index) {
    const ps_stage *stage = run->plan->stages[PS_INDEX_OF_inherit];
    return stage &&
           (class_index == PS_INDEX_OF_tint ? stage->inherit.tint : stage->inherit.size_scale);
}

/* Applies the stage of this class that each ancestor has, for as far back as it is inherited. */
static void apply_ancestors(int class_index, const ps_run *run) {
    uint64_t *slots = run->work->spare_words[0], *mixed_ids = run->work->spare_words[1];
    for (size_t i = 0; i < run->count; i++)
        slots[i] = i;
    for (const ps_run *heir = run; inherits(heir, class_index); heir = heir->parent) {
        const ps_run *ancestor = heir->parent;
        for (size_t i = 0; i < run->count; i++) {
            slots[i] = heir->parent_slots[slots[i]];
            mixed_ids[i] = ancestor->mixed_ids[slots[i]];
        }
        ps_run as_ancestors = *ancestor;
        as_ancestors.count = run->count;
        as_ancestors.cohorts = run->cohorts;
        as_ancestors.cohort_count = run->cohort_count;
        as_ancestors.mixed_ids = mixed_ids;
        const ps_stage *stage = ancestor->plan->stages[class_index];
        if (stage)
            ps_apply(&ps_class_at(class_index)->kernels, stage, &as_ancestors);
    }
}

static bool inherit_appearance(const ps_stage *stage, const ps_run *run) {
    (void)stage;
    const ps_run padded = ps_with_padding(run);
    apply_ancestors(PS_INDEX_OF_size_scale, &padded);
    apply_ancestors(PS_INDEX_OF_tint, &padded);
    return true;
}

const ps_stage_class *ps_inherit_class(void) {
    static const ps_stage_class stage_class = {
        .name = "inherit",
        .defaults = {.kind = PS_STAGE_INHERIT},
        .read = read_inherit,
        .fault = inherit_fault,
        .kernels = {{inherit_appearance, inherit_appearance, inherit_appearance}},
    };
    return &stage_class;
}
