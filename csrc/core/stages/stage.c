/* The list of stage classes, and taking a run through an effect's stages. */
#include "stage.h"

const ps_stage_class *ps_class_at(int index) {
#define PS_CLASS_FUNCTION(name) ps_##name##_class,
    static const ps_stage_class *(*const functions[])(void) = {PS_STAGE_CLASSES(PS_CLASS_FUNCTION)};
    return functions[index]();
}

int ps_class_index(ps_stage_kind kind) {
    for (int index = 0; index < PS_CLASS_COUNT; index++)
        if (ps_class_at(index)->defaults.kind == kind)
            return index;
    return -1;
}

ps_stage ps_default_stage(ps_stage_kind kind) {
    int index = ps_class_index(kind);
    return index < 0 ? (ps_stage){.kind = kind} : ps_class_at(index)->defaults;
}

const ps_stage *ps_find_stage(const ps_effect_def *effect, ps_stage_kind kind) {
    for (size_t i = 0; i < effect->stage_count; i++)
        if (effect->stages[i].kind == kind)
            return effect->stages + i;
    return NULL;
}

_Static_assert(PS_CLASS_COUNT <= 32, "a plan has one bit for each class");

void ps_make_plan(const ps_effect_def *effect, ps_plan *plan) {
    *plan = (ps_plan){.effect = effect};
    size_t next = 0;
    bool needs_aims = false;
    for (int index = 0; index < PS_CLASS_COUNT; index++) {
        const ps_stage_class *stage_class = ps_class_at(index);
        if (next < effect->stage_count && effect->stages[next].kind == stage_class->defaults.kind) {
            plan->stages[index] = effect->stages + next++;
            needs_aims |= stage_class->needs_aims;
            plan->needs_centres |= stage_class->needs_centres;
            plan->ends_lives_early |= stage_class->find_deaths.by_simd[0] != NULL;
        } else if (stage_class->is_implied) {
            plan->stages[index] = &stage_class->defaults;
        }
        if (plan->stages[index])
            plan->classes_in[ps_phase_of(stage_class->defaults.kind)] |= UINT32_C(1) << index;
    }
    plan->blends_ends = plan->stages[PS_INDEX_OF_ribbon] && ps_births_may_differ(effect);
    if (!needs_aims)
        plan->classes_in[PS_LAUNCH] &= ~(UINT32_C(1) << PS_INDEX_OF_direction);
    PS_ASSERT(next == effect->stage_count);
}

void ps_apply(const ps_kernels *kernels, const ps_stage *stage, const ps_run *run) {
    ps_kernel *kernel = kernels->by_simd[PS_MIN(PS_MAX(run->simd, 0), PS_SIMD_AVX512)];
    if (kernel && run->count)
        kernel(stage, run);
}

void ps_run_classes(uint32_t classes, const ps_run *run) {
    *run->work->has_lives = false;
    for (uint32_t left = classes; left; left &= left - 1) {
        const int index = ps_bit_width(left & (0 - left)) - 1; /* of the lowest bit */
        ps_apply(&ps_class_at(index)->kernels, run->plan->stages[index], run);
    }
}

void ps_run_phase(ps_phase phase, const ps_run *run) {
    ps_run_classes(run->plan->classes_in[phase], run);
}

PS_INLINE void start_path(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    (void)stage;
    PS_FOR_EACH(i, run->count)
        work->seconds_left[i] = run->ages_us[i] / 1e6;
}
PS_KERNEL(start_path)

void ps_advance(const ps_run *run) {
    static const ps_kernels start = PS_KERNELS_OF(start_path);
    ps_apply(&start, run->plan->stages[PS_INDEX_OF_forces], run);
    ps_run_phase(PS_PATH, run);
    ps_run_phase(PS_DISPLACEMENT, run);
}

void ps_find_survivors(const ps_run *run) {
    for (int index = 0; index < PS_CLASS_COUNT; index++)
        if (run->plan->stages[index])
            ps_apply(&ps_class_at(index)->find_survivors, run->plan->stages[index], run);
}

void ps_find_deaths(const ps_run *run) {
    for (int index = 0; index < PS_CLASS_COUNT; index++)
        if (run->plan->stages[index])
            ps_apply(&ps_class_at(index)->find_deaths, run->plan->stages[index], run);
}
