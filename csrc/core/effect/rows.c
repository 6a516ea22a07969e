/* From a run's columns to the caller's rows, by way of its instance's place. */
#include "../base/fields.h"
#include "runs.h"

PS_INLINE ps_vector transformed(const ps_vector axes[3], ps_vector v) {
    return ps_sum(ps_sum(ps_scaled(axes[0], v.x), ps_scaled(axes[1], v.y)),
                  ps_scaled(axes[2], v.z));
}

PS_INLINE void place_cohort(const ps_run *run, ps_slots slots, const ps_instance *instance) {
    const double scale = instance->scale;
    const ps_vector position = ps_vector_of(instance->position),
                    axes[] = {ps_rotated(instance->rotation, (ps_vector){scale, 0, 0}),
                              ps_rotated(instance->rotation, (ps_vector){0, scale, 0}),
                              ps_rotated(instance->rotation, (ps_vector){0, 0, scale})};
    double *sizes = run->work->sizes;
    PS_FOR_EACH(own, slots.end - slots.begin) {
        const size_t i = slots.begin + own;
        ps_set_slot(run->positions, i,
                    ps_sum(transformed(axes, ps_slot_vector(run->positions, i)), position));
        ps_set_slot(run->velocities, i, transformed(axes, ps_slot_vector(run->velocities, i)));
        sizes[i] *= scale;
    }
    for (int channel = 0; instance->has_tint && channel < 4; channel++) {
        const double factor = instance->tint[channel];
        double *colors = run->work->colors[channel] + slots.begin;
        if (factor != 1)
            PS_FOR_EACH(i, slots.end - slots.begin)
                colors[i] *= factor;
    }
}

PS_INLINE bool place_instances(const ps_run *shared_run) {
    const ps_run run = ps_with_padding(shared_run);
    for (size_t cohort = 0; cohort < run.cohort_count; cohort++)
        place_cohort(&run, ps_cohort_slots(&run, cohort), run.cohorts[cohort].instance);
    return true;
}
PS_TRIPLETS(bool, place_instances, (const ps_run *run), (run))

/* Returns whether every float is finite. */
PS_INLINE bool store_rows(const ps_run *shared_run, ps_effect_rows rows) {
    const ps_run run = *shared_run;
    const ps_workspace work = *run.work;
    double *const *position = run.positions.axis, *const *velocity = run.velocities.axis;

    /* The fields from emitter_id to alpha. Each has half of a spare column. */
    _Static_assert(PS_FIELDS <= 2 * PS_SPARE_COLUMNS, "the fields fit the spare columns");
    const double *sources[PS_FIELDS] = {
        NULL,        position[0], position[1],    position[2],    velocity[0],    velocity[1],
        velocity[2], work.sizes,  work.colors[0], work.colors[1], work.colors[2], work.colors[3]};
    const uint32_t emitter_id = run.plan->effect->emitter_id;
    const ps_field *columns[PS_FIELDS];
    /* Most lines of an embedder's much wider rows are not written. */
    const size_t fetched = rows.stride <= 2 * PS_CACHE_LINE ? run.count * rows.stride : 0;
    bool fits = true;
    for (size_t field = 0; field < PS_FIELDS; field++) {
        ps_field *column = (ps_field *)work.spare[0] + field * PS_LONGEST_RUN;
        ps_fetch_share(rows.particles, fetched, field, PS_FIELDS);
        if (sources[field])
            fits &= ps_narrow_to_floats(sources + field, 1, ps_padded(run.count), &column);
        else
            PS_FOR_EACH(i, run.count)
                column[i] = emitter_id;
        columns[field] = column;
    }

    for (size_t i = 0; i < run.count; i++) {
        ps_live_particle *particle = (void *)((char *)rows.particles + i * rows.stride);
        particle->age_us = run.ages_us[i];
        particle->lifetime_us = run.lifetimes_us[i];
    }
    ps_weave_fields(run.simd, columns, run.count,
                    (char *)rows.particles + offsetof(ps_live_particle, emitter_id), rows.stride);
    return fits;
}
PS_TRIPLETS(bool, store_rows, (const ps_run *run, ps_effect_rows rows), (run, rows))

static void store_rotations(const ps_run *run, ps_slots slots, uint32_t instance_id,
                            ps_effect_rows rows) {
    const bool turns = run->plan->stages[PS_INDEX_OF_rotation];
    const double *rotations_deg = run->work->rotations_deg;
    for (size_t i = slots.begin; i < slots.end; i++) {
        ps_turning_particle *particle = (void *)((char *)rows.particles + i * rows.stride);
        particle->rotation_deg = turns ? (float)rotations_deg[i] : 0;
        particle->instance = instance_id;
    }
}

PS_INLINE bool draw_variants(const ps_run *shared_run, double *variants) {
    const ps_run run = ps_with_padding(shared_run);
    ps_draw_shares(&run, PS_FOR_VARIANT, variants);
    /* Its first 24 bits, since rounding to a float could reach 1. */
    PS_FOR_EACH(i, run.count)
        variants[i] = (int32_t)(variants[i] * 0x1p24) * 0x1p-24;
    return true;
}
PS_TRIPLETS(bool, draw_variants, (const ps_run *run, double *variants), (run, variants))

void ps_draw_variants(const ps_run *run, double *variants) {
    PS_PICK_WIDEST(run->simd, draw_variants)(run, variants);
}

static void store_variants(const ps_run *run, ps_effect_rows rows) {
    double *variants = run->work->spare[0];
    ps_draw_variants(run, variants);
    for (size_t i = 0, count = run->count; i < count; i++) {
        ps_varied_particle *particle = (void *)((char *)rows.particles + i * rows.stride);
        particle->variant = (float)variants[i];
        particle->strand = run->marks ? (uint32_t)(run->marks[i] >> PS_STRAND_SHIFT) : 0;
    }
}

static void store_orientations(const ps_run *run, ps_effect_rows rows) {
    double *const *orientation = run->work->spare;
    ps_find_orientations(run, orientation);
    for (size_t i = 0, count = run->count; i < count; i++) {
        ps_oriented_particle *particle = (void *)((char *)rows.particles + i * rows.stride);
        for (int part = 0; part < 4; part++)
            particle->orientation[part] = (float)orientation[part][i];
    }
}

/* Returns PS_PAST_IDS if an id does not fit. */
static unsigned store_ids(const ps_effect_query *query, const ps_run *run, ps_slots slots,
                          const ps_instance *instance, ps_effect_rows rows) {
    const uint64_t effects = PS_MAX(query->effect_count, 1),
                   offset = query->effect_index + 1 - effects +
                            (instance ? (uint64_t)instance->id << 32 : 0);
    const int64_t *ids = run->ids;
    for (size_t i = slots.begin; i < slots.end; i++) {
        ps_live_particle *particle = (void *)((char *)rows.particles + i * rows.stride);
        particle->id = (int64_t)((uint64_t)ids[i] * effects + offset);
    }
    /* Ids rise through a cohort, so only its last can be too large. */
    const uint64_t last = (uint64_t)ids[slots.end - 1], most_id = instance ? UINT32_MAX : INT64_MAX;
    return last - 1 > (most_id - 1 - query->effect_index) / effects ? PS_PAST_IDS : 0;
}

unsigned ps_store_particles(const void *target, const ps_run *run, size_t first_row) {
    const ps_effect_query *query = ((const ps_particle_target *)target)->query;
    ps_effect_rows rows = ((const ps_particle_target *)target)->rows;
    rows.particles = (char *)rows.particles + first_row * rows.stride;

    unsigned flags = PS_PICK_WIDEST(run->simd, store_rows)(run, rows) ? 0 : PS_PAST_FLOAT;
    const bool has_variants = query->has_variants || query->has_orientations;
    for (size_t cohort = 0; cohort < run->cohort_count; cohort++) {
        const ps_instance *instance = run->cohorts[cohort].instance;
        const ps_slots slots = ps_cohort_slots(run, cohort);
        if (slots.begin < slots.end)
            flags |= store_ids(query, run, slots, instance, rows);
        if (rows.has_rotation || has_variants)
            store_rotations(run, slots, instance ? instance->id : 0, rows);
    }
    if (has_variants)
        store_variants(run, rows);
    if (query->has_orientations)
        store_orientations(run, rows);
    return flags;
}

unsigned ps_write_run(const ps_run *run, size_t first_row, ps_writer writer) {
    if (!run->count)
        return 0;
    if (run->instance)
        PS_PICK_WIDEST(run->simd, place_instances)(run);
    return writer.store(writer.target, run, first_row);
}
