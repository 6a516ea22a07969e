/* Random offsets of the place and the velocity at birth, each even over a ball. */
#include "../base/compress.h"
#include "stage.h"

enum { MAX_TRIES = 64 }; /* for a point in a ball; all fail once in 10^20 */

static void read_scatter(ps_reader *reader, ps_stage *stage) {
    stage->scatter.position = ps_read_real(reader);
    stage->scatter.velocity = ps_read_real(reader);
}

static const char *scatter_fault(const ps_stage *stage, const ps_effect_def *effect) {
    (void)effect;
    if (!ps_is_size(stage->scatter.position))
        return "origin_radius must be finite and at least 0";
    if (!ps_is_size(stage->scatter.velocity))
        return "velocity_spread must be finite and at least 0";
    return NULL;
}

/* One try for each id: a point in the cube around the ball, and whether it missed the ball. The
   offset of one that missed is 0, which adds nothing. */
PS_INLINE void try_ball(const ps_run *run, uint64_t channel, double radius, ps_drawers drawers,
                        ps_vectors offsets, uint64_t *missed) {
    for (unsigned axis = 0; axis < 3; axis++)
        ps_draw_shares_at(run, drawers, channel + axis, offsets.axis[axis]);
    PS_FOR_EACH(i, drawers.count) {
        ps_vector point = ps_less(ps_scaled(ps_slot_vector(offsets, i), 2), (ps_vector){1, 1, 1});
        bool is_outside = ps_dot(point, point) > 1;
        missed[i] = is_outside;
        ps_set_slot(offsets, i, ps_scaled(point, is_outside ? 0 : radius));
    }
}

/* Adds the first of some points in a cube to fall inside the ball. Each try goes over all who still
   need one, which leaves no branch to mispredict. */
PS_INLINE void add_ball(const ps_run *run, const ps_workspace *work, uint64_t channel,
                        double radius, ps_vectors sums) {
    const ps_vectors offsets = ps_spare_vectors(work, 0);
    uint64_t *missed = work->spare_words[0], *slots = work->spare_words[1],
             *mixed_ids = work->spare_words[2];
    uint64_t *mixed_seeds = work->spare_words[3];
    ps_drawers drawers = ps_drawers_of(run);
    try_ball(run, channel, radius, drawers, offsets, missed);
    PS_FOR_EACH(i, run->count) {
        ps_add_to_slot(sums, i, ps_slot_vector(offsets, i));
        slots[i] = i;
        mixed_ids[i] = drawers.mixed_ids[i];
    }
    drawers.mixed_ids = mixed_ids;
    if (drawers.mixed_seeds) {
        PS_FOR_EACH(i, run->count)
            mixed_seeds[i] = drawers.mixed_seeds[i];
        drawers.mixed_seeds = mixed_seeds;
    }
    size_t waiting = run->count;
    for (uint64_t attempt = 1; attempt < MAX_TRIES; attempt++) {
        void *columns[] = {slots, mixed_ids, mixed_seeds};
        waiting = ps_compress(run->simd, columns, drawers.mixed_seeds ? 3 : 2, missed, waiting);
        if (!waiting)
            break;
        drawers.count = ps_padded(waiting);
        try_ball(run, channel + 3 * attempt, radius, drawers, offsets, missed);
        for (size_t i = 0; i < waiting; i++)
            ps_add_to_slot(sums, (size_t)slots[i], ps_slot_vector(offsets, i));
    }
}

PS_INLINE void scatter_births(const ps_stage *stage, const ps_run *run, const ps_workspace *work) {
    if (stage->scatter.position != 0)
        add_ball(run, work, PS_FOR_SCATTERED_POSITION, stage->scatter.position, run->positions);
    if (stage->scatter.velocity != 0)
        add_ball(run, work, PS_FOR_SCATTERED_VELOCITY, stage->scatter.velocity, run->velocities);
}
PS_KERNEL(scatter_births)

const ps_stage_class *ps_scatter_class(void) {
    static const ps_stage_class stage_class = {
        .name = "scatter",
        .defaults = {.kind = PS_STAGE_SCATTER},
        .read = read_scatter,
        .fault = scatter_fault,
        .kernels = PS_KERNELS_OF(scatter_births),
    };
    return &stage_class;
}
