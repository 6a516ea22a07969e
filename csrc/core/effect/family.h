/* An effect with its ancestors, and which of their births can matter at a time. */
#ifndef PS_FAMILY_H
#define PS_FAMILY_H

#include "../stages/stage.h"

typedef struct {
    ps_plan plan;
    /* Only a particle between these ages can be alive in the youngest generation, or have living
       descendants there. */
    int64_t least_age_us, most_age_us;
    int64_t children_per_parent; /* the most that one particle of the generation before can have */
    int64_t children_per_start;  /* the same, for each time that the parent starts the schedule */
    int starts_per_parent;
    int64_t last_birth_us; /* the last birth of the generation's schedule, or INT64_MAX */
} ps_generation;

typedef struct {
    ps_generation generations[PS_MAX_GENERATIONS]; /* the eldest first */
    int youngest;
    bool shares_runs; /* no generation has a ribbon or a carrier, which need a run to themselves */
    /* The eldest generation's births in one repeat, or 0 if it does not repeat. */
    int64_t births_a_repeat;
} ps_family;

/* The births (before, last] of the eldest generation, and the clock by which they are played. */
typedef struct {
    int64_t now_us, before, last;
    int64_t until_us; /* no birth after this time matters */
    bool overflows;   /* an id would be past int64 */
} ps_window;

/* An ancestor's births have children as any others do, even if they are a ribbon's. */
PS_INLINE bool ps_is_ribbon(const ps_family *family, int generation) {
    return generation == family->youngest &&
           family->generations[generation].plan.stages[PS_INDEX_OF_ribbon];
}

PS_INLINE int64_t ps_capped_sum(int64_t a, int64_t b) {
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* ps_effect_def_fault without the checks of its ancestors. In check.c. */
PS_PRIVATE const char *ps_generation_fault(const ps_effect_def *effect);

/* Checks one instance, apart from its place among the others. In check.c. */
PS_PRIVATE const char *ps_instance_fault(const ps_instance *instance);
#define PS_IDS_MUST_RISE "the ids of a scene's instances must rise, with none repeated"

/* Returns false if one parent could have more than INT64_MAX children. */
PS_PRIVATE bool ps_plan_family(const ps_effect_def *effect, ps_family *family);

/* Returns the births that can matter at a time. `instance` is NULL if the effect has no
   instances. */
PS_PRIVATE ps_window ps_window_at(const ps_family *family, const ps_instance *instance,
                                  int64_t time_us);

#endif
