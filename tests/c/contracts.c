/* What the header promises a C caller, and Python cannot see. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "partsort.h"

static int failures;

#define CHECK(condition) \
    (void)((condition) || (failures++, printf("FAIL line %d: %s\n", __LINE__, #condition)))
#define SAYS(fault, words) CHECK((fault) && strstr((fault), words))

static const ps_context plain = {0};
static uint64_t scratch[1024];

static void steady_sets_the_count_of_next(void) {
    const int32_t ids[] = {7, -3, 5};
    float depths[] = {1, 3, 2};
    ps_particles particles = {{depths, 4, PS_F32}, {.number = {ids, 4, PS_I32}}, 3};
    uint64_t numbers[2][3];
    uint32_t ranks[2][3], order[3];
    ps_steady_history none = {0}, first = {{0, numbers[0], NULL}, ranks[0]};
    ps_steady_history second = {{999999, numbers[1], NULL}, ranks[1]};
    CHECK(ps_sort_steady_scratch(3, 3) <= sizeof scratch);
    CHECK(ps_sort_steady(&plain, &particles, 2, &none, &first, order, scratch) == PS_OK);
    CHECK(first.roster.count == 3 && order[0] == 1 && order[1] == 2 && order[2] == 0);
    depths[0] = 2.5f;
    CHECK(ps_sort_steady(&plain, &particles, 2, &first, &second, order, scratch) == PS_OK);
    CHECK(second.roster.count == 3 && order[0] == 1 && order[1] == 2 && order[2] == 0);
    particles.count = 0;
    CHECK(ps_sort_steady(&plain, &particles, 2, &second, &first, order, scratch) == PS_OK);
    CHECK(first.roster.count == 0);
}

static void audit_sets_the_count_of_next(void) {
    const int32_t ids[2][2] = {{1, 2}, {2, 1}};
    const float depth = 0;
    uint64_t numbers[2][2];
    uint32_t rows[4][2];
    ps_audit_history history[] = {
        {.earlier_count = 0},
        {{0, numbers[0], NULL}, rows[0], rows[1], 0},
        {{0, numbers[1], NULL}, rows[2], rows[3], 0},
    };
    ps_order_audit audit = {0};
    for (int i = 0; i < 2; i++) {
        ps_particles frame = {{&depth, 0, PS_F32}, {.number = {ids[i], 4, PS_I32}}, 2};
        CHECK(ps_audit_order(&plain, &frame, history + i, history + i + 1, &audit, scratch) ==
              PS_OK);
    }
    CHECK(audit.swaps == 1);
}

static void some_rows_can_be_gathered(void) {
    const uint32_t rows[] = {4, 0, 99};
    char out[4] = {0};
    ps_gather_from(&plain, "abcde", 1, 5, 1, rows, 3, out, 1);
    CHECK(!strcmp(out, "eae"));
    ps_gather(&plain, "abcde", 1, 1, rows, 3, out, 1);
    CHECK(!strcmp(out, "cac"));
}

static void nothing_needs_no_buffers(void) {
    const ps_column none = {NULL, 4, PS_U32};
    ps_particles particles = {none, {.number = none}, 0};
    ps_argsort(&plain, none, 0, false, NULL, NULL);
    CHECK(ps_is_sorted(&plain, none, &none, 0, false, NULL));
    CHECK(ps_sort_particles(&plain, &particles, 1, NULL, NULL) == PS_OK);
    ps_render(&plain, &(ps_sprites){0}, &(ps_picture){.width = 0}, NULL);
}

static void a_size_of_scratch_never_wraps(void) {
    CHECK(ps_argsort_scratch(SIZE_MAX / 8) == SIZE_MAX);
    CHECK(ps_sort_steady_scratch(SIZE_MAX / 20, 0) == SIZE_MAX);
    CHECK(ps_render_scratch(SIZE_MAX / 4) == SIZE_MAX);
}

static void schedules_are_checked(void) {
    ps_event keys[] = {{0, 5}, {9, PS_MAX_RATE}}, bursts[] = {{0, INT64_MAX}, {5, 0}};
    CHECK(!ps_schedule_fault(keys, 2, bursts, 2, 9));
    SAYS(ps_schedule_fault(keys, 2, NULL, 0, -1), "loop_us must be");
    SAYS(ps_schedule_fault(keys, 2, NULL, 0, 8), "keys");
    SAYS(ps_schedule_fault(keys, 2, NULL, 1, 0), "NULL");
    SAYS(ps_schedule_fault(NULL, 0, bursts, 2, 5), "before loop_us");
    keys[1].value++;
    bursts[1].value++;
    SAYS(ps_schedule_fault(keys, 2, NULL, 0, 0), "a rate");
    SAYS(ps_schedule_fault(NULL, 0, bursts, 2, 0), "total");
    CHECK(ps_schedule_init(NULL, NULL, keys, 2, false, NULL, 0, 0) == PS_BAD_VALUE);
}

static void layouts_are_checked(void) {
    ps_key_field fields[] = {
        {{NULL, 4, PS_U32}, PS_INTEGER, 26, 6, false, 1},
        {{NULL, 4, PS_F32}, PS_QUANTIZED, 0, 26, false, 1},
    };
    ps_key_layout layout = {.fields = fields, .field_count = 2};
    SAYS(ps_key_layout_fault(&layout), "depth_near");
    layout.depth_far = 1;
    CHECK(!ps_key_layout_fault(&layout));
    fields[1].bits++;
    SAYS(ps_key_layout_fault(&layout), "share bits");
    fields[1].encoding = PS_INTEGER;
    SAYS(ps_key_layout_fault(&layout), "column of integers");
    layout.modes = 1;
    SAYS(ps_key_layout_fault(&layout), "at most 5 bits");
    fields[0].shift++;
    SAYS(ps_key_layout_fault(&layout), "outside the key");
}

static void a_mesh_needs_each_of_its_arrays(ps_effect base) {
    const double vertices[9] = {1, 0, 0, 0, 1}, area = 1;
    const uint32_t triangle[] = {0, 1, 2};
    const ps_mesh meshes[] = {{3, 1, NULL, triangle, &area},
                              {3, 1, vertices, NULL, &area},
                              {3, 1, vertices, triangle, NULL}};
    ps_full_effect effect = {.base = base, .shape.kind = PS_MESH};
    for (size_t i = 0; i < 3; i++) {
        effect.shape.mesh = meshes[i];
        SAYS(ps_full_effect_fault(&effect), "needs its vertices");
    }
    effect.shape.mesh.areas = &area;
    CHECK(!ps_full_effect_fault(&effect));
}

static void effects_are_checked_and_need_no_jumps(void) {
    double times[] = {0, 8}, places[] = {0, 0, 0, 4, 0, 0}, turns[8] = {0}, ones[] = {1, 1, 1, 1};
    ps_effect effect = {.origin.path = {2, times, places}};
    const double time_us = 2;
    double position[3];
    ps_trajectory_read(&effect.origin, (ps_column){&time_us, 0, PS_F64}, 1, position, NULL);
    CHECK(position[0] == 1);

    ps_schedule schedule;
    ps_piece piece;
    SAYS(ps_effect_fault(&effect), "schedule");
    CHECK(ps_schedule_init(&schedule, &piece, NULL, 0, false, NULL, 0, 0) == PS_OK);
    effect.schedule = &schedule;
    SAYS(ps_effect_fault(&effect), "lifetimes");
    effect.least_lifetime_us = effect.most_lifetime_us = 1;
    SAYS(ps_effect_fault(&effect), "size");
    effect.size = effect.color = (ps_curve){1, times, ones};
    CHECK(!ps_effect_fault(&effect));
    a_mesh_needs_each_of_its_arrays(effect);
    effect.origin.rotations = turns;
    SAYS(ps_effect_fault(&effect), "unit quaternions");
    times[1] = 0;
    SAYS(ps_effect_fault(&effect), "rise");
    effect.velocity[2] = NAN;
    SAYS(ps_effect_fault(&effect), "velocity");
}

int main(void) {
    CHECK(ps_version() == PS_VERSION);
    steady_sets_the_count_of_next();
    audit_sets_the_count_of_next();
    some_rows_can_be_gathered();
    nothing_needs_no_buffers();
    a_size_of_scratch_never_wraps();
    schedules_are_checked();
    layouts_are_checked();
    effects_are_checked_and_need_no_jumps();
    return failures != 0;
}
