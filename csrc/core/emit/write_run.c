/* From a run's columns to the caller's rows, with each particle's size, colour and rotation. */
#include "run.h"

enum { FEW_KEYS = 8 }; /* up to here, a pass for each segment beats a search for each particle */

/* ps_curve_read for each of `lives`, into the columns out[width]. */
PS_INLINE void read_curve(ps_curve curve, const size_t width, const double *restrict lives,
                          size_t count, double (*restrict out)[PS_RUN]) {
    if (curve.count > FEW_KEYS) {
        for (size_t i = 0; i < count; i++) {
            double values[4];
            ps_curve_read(curve, width, ps_curve_find(curve, lives[i]), values);
            for (size_t part = 0; part < width; part++)
                out[part][i] = values[part];
        }
        return;
    }
    const double *last = curve.values + (curve.count - 1) * width,
                 end = curve.keys[curve.count - 1];
    for (size_t part = 0; part < width; part++) {
        const double before = curve.values[part] + 0, after = last[part] + 0; /* never -0 */
        for (size_t i = 0; i < count; i++)
            out[part][i] = lives[i] < end ? before : after;
    }
    for (size_t key = 0; key + 1 < curve.count; key++) {
        const double from = curve.keys[key], to = curve.keys[key + 1];
        double start[4], change[4];
        for (size_t part = 0; part < width; part++) {
            start[part] = curve.values[key * width + part];
            change[part] = curve.values[(key + 1) * width + part] - start[part];
        }
        for (size_t i = 0; i < count; i++) {
            double along = (lives[i] - from) / (to - from);
            bool inside = (from <= lives[i]) & (lives[i] < to);
            for (size_t part = 0; part < width; part++) {
                double value = start[part] + change[part] * along, other = out[part][i];
                out[part][i] = inside ? value : other;
            }
        }
    }
}

/* Two floats that are neighbours in a row, to be stored as one. */
PS_INLINE uint64_t pair_of(double first, double second) {
    return ps_float_bits((float)first) | (uint64_t)ps_float_bits((float)second) << 32;
}

/* Each particle's size, and its colour as two pairs. */
PS_INLINE void find_looks(const ps_full_effect *effect, const ps_run *restrict run, size_t count,
                          double (*restrict sizes)[PS_RUN], uint64_t (*restrict tints)[PS_RUN]) {
    const ps_effect *base = &effect->base;
    double lives[PS_RUN], colors[4][PS_RUN];
    for (size_t i = 0; i < count; i++)
        lives[i] = run->ages_us[i];
    if (base->size.count + base->color.count > 2)
        for (size_t i = 0; i < count; i++)
            lives[i] /= run->lifetimes_us[i];
    read_curve(base->size, 1, lives, count, sizes);
    read_curve(base->color, 4, lives, count, colors);
    uint64_t stream = ps_effect_stream(base, PS_FOR_SIZE);
    for (size_t i = 0; effect->scales_size && i < count; i++)
        sizes[0][i] *= ps_within(effect->size_scale, ps_random_unit(run->mixed_ids[i], stream));
    for (size_t i = 0; i < count; i++) {
        tints[0][i] = pair_of(colors[0][i], colors[1][i]);
        tints[1][i] = pair_of(colors[2][i], colors[3][i]);
    }
}

PS_INLINE bool write_rows(const ps_full_effect *effect, const ps_run *restrict run, size_t count,
                          char *out, ps_effect_rows rows) {
    const ps_effect *base = &effect->base;
    double sizes[1][PS_RUN];
    uint64_t tints[2][PS_RUN], overflows = 0;
    find_looks(effect, run, count, sizes, tints);

    { /* A block, so that `pairs` can share the stack with find_looks' columns. */
        enum { PAIRS = 4 }; /* the words from emitter_id to size */
        const double (*p)[PS_SLOTS] = run->positions, (*v)[PS_SLOTS] = run->velocities;
        const uint64_t emitter_id = base->emitter_id, carry = UINT64_C(0x0080000000800000),
                       exponents = UINT64_C(0x7F8000007F800000);
        uint64_t pairs[PAIRS][PS_RUN];
        for (size_t i = 0; i < count; i++) {
            pairs[0][i] = pair_of(0, p[0][i]) | emitter_id;
            pairs[1][i] = pair_of(p[1][i], p[2][i]);
            pairs[2][i] = pair_of(v[0][i], v[1][i]);
            pairs[3][i] = pair_of(v[2][i], sizes[0][i]);
            /* Adding one to an exponent of all ones carries into the sign. */
            uint64_t x_and_vz = (pairs[0][i] & ~(uint64_t)UINT32_MAX) | (uint32_t)pairs[3][i];
            overflows |= ((x_and_vz & exponents) + carry) | ((pairs[1][i] & exponents) + carry) |
                         ((pairs[2][i] & exponents) + carry);
        }
        for (size_t i = 0; i < count; i++) {
            ps_live_particle *particle = (void *)(out + i * rows.stride);
            char *words = (char *)particle + offsetof(ps_live_particle, emitter_id);
            particle->id = run->ids[i];
            particle->age_us = run->ages_us[i];
            particle->lifetime_us = run->lifetimes_us[i];
            for (size_t pair = 0; pair < PAIRS; pair++)
                memcpy(words + 8 * pair, pairs[pair] + i, 8);
            for (size_t pair = 0; pair < 2; pair++)
                memcpy(words + 8 * (PAIRS + pair), tints[pair] + i, 8);
        }
    }

    uint64_t turns = ps_effect_stream(base, PS_FOR_ROTATION),
             spins = ps_effect_stream(base, PS_FOR_ROTATION + 1);
    for (size_t i = 0; rows.has_rotation && i < count; i++) {
        double start = ps_within(effect->rotation_deg, ps_random_unit(run->mixed_ids[i], turns));
        double spin = ps_within(effect->spin_deg, ps_random_unit(run->mixed_ids[i], spins));
        ps_turning_particle *particle = (void *)(out + i * rows.stride);
        double degrees = start + spin * (run->ages_us[i] / 1e6);
        /* From here on float32 is too coarse to show a smooth turn. fmod is exact in any libm. */
        particle->rotation_deg = (float)(fabs(degrees) < 0x1p17 ? degrees : fmod(degrees, 360));
        particle->zero = 0;
    }
    return !(overflows & UINT64_C(0x8000000080000000));
}
PS_TRIPLETS(bool, write_rows,
            (const ps_full_effect *effect, const ps_run *run, size_t count, char *out,
             ps_effect_rows rows),
            (effect, run, count, out, rows))

bool ps_write_run(const ps_generation *generation, const ps_run *run, size_t count, char *out,
                  ps_effect_rows rows) {
    return !count ||
           PS_PICK_WIDEST(generation->simd, write_rows)(generation->effect, run, count, out, rows);
}
