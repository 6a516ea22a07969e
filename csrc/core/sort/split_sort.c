/* The radix sort. Every key becomes 32 ordered bits and joins its row in one word. A small input
   goes straight to the in-cache sort. A large one is split once on its top bits into parts, which
   threads finish in cache. A 64-bit key is sorted by its 32 most telling bits, and the words that
   tie on those are sorted again on the rest. Where many would, as with keys made of fields, each
   part gets its whole keys instead, and finds its own most telling bits.

   Counting and scattering are a dependent load and store for each key, which AVX2 cannot vectorise,
   so speed comes from making few such passes: one split, and one deal in cache. */
#include "split_sort.h"

#include "../base/arena.h"
#include "../base/tasks.h"
#include "cache_sort.h"
#include "key_bits.h"

enum {
    SPLIT_LIMIT = 40000, /* the fewest keys that are split, and that repay a second thread */
    SPAN_KEYS = SPLIT_LIMIT / 2,
    PART_SIZE = 2048,   /* keys; a part's words, spare and counters stay in cache */
    MAX_PARTS = 1024,   /* more streams of writes than this thrash the page tables' cache */
    LEAST_SAMPLES = 32, /* and two more for each part */
    MAX_SAMPLES = 1024,
    FEW_TIES = 4,
    KEYS_A_LINE = PS_CACHE_LINE / sizeof(uint32_t),
    TIE_LOOKAHEAD = 24 /* words whose keys are fetched before their ties are sorted */
};

/* A range of keys, and the shift that brings it down to a given number of bits. */
typedef struct {
    uint64_t least, most;
    int shift;
} key_window;

typedef uint32_t part_tally[MAX_PARTS];

typedef struct {
    uint64_t *words;
    uint64_t *spare;     /* for finishing the parts; it may bring them their whole keys */
    part_tally *tallies; /* each span's count of each part, then its place there */
} split_scratch;

PS_INLINE split_scratch lay_out_split(ps_arena *arena, size_t count) {
    split_scratch memory;
    memory.words = PS_TAKE(arena, uint64_t, count);
    memory.spare = PS_TAKE(arena, uint64_t, count);
    memory.tallies = PS_TAKE(arena, part_tally, PS_MIN(count / SPAN_KEYS, (size_t)PS_MAX_TASKS));
    return memory;
}

size_t ps_split_sort_scratch(size_t count) {
    ps_arena arena = {0};
    lay_out_split(&arena, count);
    return arena.used;
}

typedef struct {
    ps_column keys;
    const uint32_t *labels;
    size_t count;
    bool descending;
    int simd;
    uint32_t *order;
    split_scratch memory;
    key_window wide;  /* 64-bit keys to 32 bits */
    bool carries;     /* whole keys go with the words, since many tie on those 32 bits */
    key_window parts; /* 32-bit keys to their parts */
    uint32_t part_start[MAX_PARTS + 1];
} sort_job;

PS_INLINE key_window window_of(uint64_t least, uint64_t most, int bits) {
    return (key_window){least, most, PS_MAX(ps_bit_width(most - least) - bits, 0)};
}

/* Keys outside the window tie at its ends. */
PS_INLINE uint32_t narrow_key(key_window window, uint64_t key) {
    return (uint32_t)((PS_MIN(PS_MAX(key, window.least), window.most) - window.least) >>
                      window.shift);
}

/* ---- Sampling: it saves a pass, and no far outlier stretches the range. A bad guess costs time
   and never changes the result. ---- */

static size_t take_samples(const sort_job *job, uint64_t *samples) {
    size_t count = PS_MIN(LEAST_SAMPLES + job->count / (PART_SIZE / 2), (size_t)MAX_SAMPLES);
    for (size_t i = 0; i < count; i++) {
        /* Steps of the golden ratio fall in with no period of the data. */
        uint64_t row = (uint64_t)((uint32_t)i * 0x9E3779B9u) * job->count >> 32;
        samples[i] = ps_key_bits_at(job->keys, job->descending, (size_t)row);
    }
    return count;
}

PS_INLINE key_window range_of(const uint64_t *keys, size_t count) {
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = PS_MIN(least, keys[i]);
        most = PS_MAX(most, keys[i]);
    }
    return window_of(least, most, 32);
}

/* The window for 64-bit keys, with room on both sides for those that the sample missed. */
PS_NOINLINE static key_window choose_wide(const sort_job *job) {
    uint64_t samples[MAX_SAMPLES];
    key_window range = range_of(samples, take_samples(job, samples));
    uint64_t length = range.most - range.least;
    uint64_t room = length < UINT32_MAX ? (UINT32_MAX - length) / 2 : length / 16;
    return window_of(range.least - PS_MIN(room, range.least),
                     range.most + PS_MIN(room, ~range.most), 32);
}

/* The window that gives each key its part. Where a few keys lie far from the rest, as transparent
   items do, it covers the rest and leaves those to the two end parts. */
static key_window choose_parts(sort_job *job) {
    uint64_t *samples = job->memory.words;
    enum { TAIL_SHARE = 12, FAR = 16 }; /* a twelfth at each end may lie four widths away */
    size_t count = take_samples(job, samples), tail = count / TAIL_SHARE;
    for (size_t i = 0; i < count; i++)
        samples[i] = ps_word(ps_is_wide(job->keys.type) ? narrow_key(job->wide, samples[i])
                                                        : (uint32_t)samples[i],
                             0);
    ps_cache_sort(job->simd, samples, job->memory.spare, count, job->order, false);
    enum { NEAR = 64, BY_CHANCE = 3 }; /* samples so near each other mean that many keys tie */
    size_t near = 0;
    for (size_t i = 1; i < count; i++)
        near += ps_word_key(samples[i] - samples[i - 1]) < NEAR;
    job->carries = ps_is_wide(job->keys.type) && job->wide.shift && near > BY_CHANCE;
    uint64_t least = ps_word_key(samples[0]), most = ps_word_key(samples[count - 1]);
    uint64_t low = ps_word_key(samples[tail]), high = ps_word_key(samples[count - 1 - tail]);
    uint64_t room = (high - low) / 4 + 1;
    if (most - least > FAR * room) {
        least = low - PS_MIN(room, low - least);
        most = high + PS_MIN(room, most - high);
    }
    return window_of(least, most,
                     ps_bit_width(PS_MIN(job->count / PART_SIZE, (size_t)MAX_PARTS - 1)));
}

/* ---- Loading ---- */

PS_INLINE void load_keys(const sort_job *job, size_t row, size_t size, uint32_t *restrict keys) {
    if (!ps_is_wide(job->keys.type)) {
        ps_load_key_bits32(job->keys, job->descending, row, size, keys);
        return;
    }
    const key_window window = job->wide;
    uint64_t wide[PS_BLOCK];
    ps_load_key_bits64(job->keys, job->descending, row, size, wide);
    for (size_t i = 0; i < size; i++)
        keys[i] = narrow_key(window, wide[i]);
}

PS_INLINE void make_words(const sort_job *job, const uint32_t *restrict keys, size_t row,
                          size_t size, uint64_t *restrict words) {
    const uint32_t *labels = job->labels;
    if (labels)
        for (size_t i = 0; i < size; i++)
            words[i] = ps_word(keys[i], labels[row + i]);
    else
        for (uint32_t i = 0; i < size; i++)
            words[i] = ps_word(keys[i], (uint32_t)row + i);
}

/* ---- Finishing ---- */

/* Most ties are pairs, which do not repay a window of their own. */
static void sort_few(const sort_job *job, uint64_t *words, size_t count) {
    uint64_t keys[FEW_TIES], copy[FEW_TIES];
    for (size_t i = 0; i < count; i++) {
        copy[i] = words[i];
        keys[i] = ps_key_bits64_at(job->keys, job->descending, (uint32_t)words[i]);
    }
    for (size_t i = 0; i < count; i++) {
        size_t place = 0;
        for (size_t j = 0; j < count; j++)
            place += (size_t)((keys[j] < keys[i]) | ((keys[j] == keys[i]) & (j < i)));
        words[place] = copy[i];
    }
}

/* Gives words the 32 most telling bits of their own `keys`. Says whether more are left. */
PS_INLINE bool renew_keys(uint64_t *restrict words, const uint64_t *restrict keys, size_t count) {
    key_window window = range_of(keys, count);
    for (size_t i = 0; i < count; i++)
        words[i] =
            ps_word((uint32_t)((keys[i] - window.least) >> window.shift), (uint32_t)words[i]);
    return window.shift != 0;
}
PS_TRIPLETS(bool, renew_keys, (uint64_t *words, const uint64_t *keys, size_t count),
            (words, keys, count))

/* Sorts words by their whole keys, which `spare` may hold already. Two levels cover 64 bits. */
static void sort_tie(const sort_job *job, uint64_t *words, uint64_t *spare, uint32_t *idle,
                     size_t count, bool has_keys, int levels) {
    if (count <= FEW_TIES) {
        sort_few(job, words, count);
        return;
    }
    for (size_t i = 0; !has_keys && i < count; i++)
        spare[i] = ps_key_bits64_at(job->keys, job->descending, (uint32_t)words[i]);
    bool lost_bits = PS_PICK_WIDEST(job->simd, renew_keys)(words, spare, count);
    ps_cache_sort(job->simd, words, spare, count, idle, false);
    if (lost_bits && levels > 1)
        for (size_t at = 0, run; (run = ps_next_tie(words, count, &at)); at += run)
            sort_tie(job, words + at, spare, idle, run, false, levels - 1);
}

PS_INLINE void sort_ties(const sort_job *job, uint64_t *words, uint64_t *spare, uint32_t *idle,
                         size_t count) {
    for (size_t at = 0, fetched = 0, run; (run = ps_next_tie(words, count, &at)); at += run) {
        uint32_t key = ps_word_key(words[at]);
        if (!job->wide.shift && key != 0 && key != narrow_key(job->wide, UINT64_MAX))
            continue; /* no bit was lost, so these keys are equal */
        for (fetched = PS_MAX(fetched, at + run); fetched < PS_MIN(at + run + TIE_LOOKAHEAD, count);
             fetched++)
            PS_PREFETCH(ps_cell(job->keys, (uint32_t)words[fetched]));
        sort_tie(job, words + at, spare, idle, run, false, 2);
    }
}

PS_INLINE void finish_part(const sort_job *job, size_t begin, size_t count, uint64_t *spare) {
    uint64_t *words = job->memory.words + begin;
    uint32_t *order = job->order + begin;
    ps_word_sort *sort = count < job->count ? ps_sort_part : ps_cache_sort;
    if (!ps_is_wide(job->keys.type)) {
        sort(job->simd, words, spare, count, order, true);
        return;
    }
    if (job->carries) {
        sort_tie(job, words, job->memory.spare + begin, order, count, true, 2);
    } else {
        sort(job->simd, words, spare, count, order, false);
        sort_ties(job, words, spare, order, count);
    }
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)words[i];
}

PS_INLINE unsigned sort_whole(void *argument, ps_span span) {
    const sort_job *job = argument;
    for (size_t row = 0; row < span.end; row += PS_BLOCK) {
        uint32_t keys[PS_BLOCK];
        size_t size = ps_block_size(row, span.end);
        load_keys(job, row, size, keys);
        make_words(job, keys, row, size, job->memory.words + row);
    }
    finish_part(job, 0, span.end, job->memory.spare);
    return 0;
}
PS_SPAN_TRIPLETS(sort_whole)

/* A span takes the parts that start in it. They share one stretch of `spare`, which stays warm. */
PS_INLINE unsigned finish_parts(void *argument, ps_span span) {
    const sort_job *job = argument;
    const uint32_t *start = job->part_start;
    size_t part = 0;
    while (start[part] < span.begin)
        part++;
    uint64_t *spare = job->memory.spare + start[part];
    for (; start[part] < span.end; part++)
        finish_part(job, start[part], start[part + 1] - start[part], spare);
    return 0;
}
PS_SPAN_TRIPLETS(finish_parts)

/* ---- Splitting ---- */

PS_INLINE void find_parts(key_window parts, const uint32_t *restrict keys, size_t size,
                          uint32_t *restrict out) {
    uint32_t least = (uint32_t)parts.least, most = (uint32_t)parts.most;
    for (size_t i = 0; i < size; i++)
        out[i] = (PS_MIN(PS_MAX(keys[i], least), most) - least) >> parts.shift;
}

/* Fetches a cell of the next block. One line at a time, among other work, this costs no wait. */
PS_INLINE void fetch_next_block(ps_column column, size_t row) {
    PS_PREFETCH(ps_address_after(column.data, (row + PS_BLOCK) * (size_t)column.stride));
}

/* Counting and scattering must see the same keys, so a copy waits in the order, which is idle. */
PS_INLINE unsigned count_parts(void *argument, ps_span span) {
    const sort_job *job = argument;
    const ps_column keys = job->keys, copy = ps_column_of(job->order, PS_U32);
    uint32_t counts[MAX_PARTS] = {0};
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK) {
        uint32_t parts[PS_BLOCK];
        size_t size = ps_block_size(row, span.end);
        load_keys(job, row, size, job->order + row);
        find_parts(job->parts, job->order + row, size, parts);
        size_t i = 0;
        for (; i + KEYS_A_LINE <= size; i += KEYS_A_LINE) {
            fetch_next_block(keys, row + i);
            fetch_next_block(copy, row + i);
            PS_UNROLL_FULLY
            for (size_t j = 0; j < KEYS_A_LINE; j++)
                counts[parts[i + j]]++;
        }
        for (; i < size; i++)
            counts[parts[i]]++;
    }
    memcpy(job->memory.tallies[span.index], counts, sizeof counts);
    return 0;
}
PS_SPAN_TWINS(count_parts)

/* Within a part the spans follow each other, which keeps the sort stable. */
static void place_parts(sort_job *job, int spans) {
    size_t parts = narrow_key(job->parts, job->parts.most) + 1;
    uint32_t place = 0;
    for (size_t part = 0; part < parts; part++) {
        job->part_start[part] = place;
        for (int span = 0; span < spans; span++) {
            uint32_t count = job->memory.tallies[span][part];
            job->memory.tallies[span][part] = place;
            place += count;
        }
    }
    job->part_start[parts] = place;
}

/* Sends a constant number of words to their parts. The CPU reads no counter until it knows where
   the words before it are written. With the writes held back, it waits once for them all. */
enum { SENT_AT_ONCE = 8 };
PS_INLINE void send_words(const uint64_t *words, const uint32_t *parts, const size_t count,
                          uint32_t *next, uint64_t *out) {
    size_t places[SENT_AT_ONCE];
    PS_UNROLL_FULLY
    for (size_t i = 0; i < count; i++)
        places[i] = next[parts[i]]++;
    PS_UNROLL_FULLY
    for (size_t i = 0; i < count; i++) {
        out[places[i]] = words[i];
        PS_PREFETCH(out + places[i] + 8); /* more streams than the hardware follows */
    }
}

PS_INLINE unsigned scatter(void *argument, ps_span span) {
    const sort_job *job = argument;
    uint32_t next[MAX_PARTS];
    memcpy(next, job->memory.tallies[span.index], sizeof next);
    uint64_t *out = job->memory.words;
    uint64_t *whole_keys = job->memory.spare;
    const ps_column copy = ps_column_of(job->order, PS_U32);
    for (size_t row = span.begin; row < span.end; row += PS_BLOCK) {
        uint32_t parts[PS_BLOCK];
        uint64_t words[PS_BLOCK];
        size_t size = ps_block_size(row, span.end);
        find_parts(job->parts, job->order + row, size, parts);
        make_words(job, job->order + row, row, size, words);
        if (!job->carries) {
            size_t i = 0;
            for (; i + SENT_AT_ONCE <= size; i += SENT_AT_ONCE) {
                fetch_next_block(copy, row + i);
                send_words(words + i, parts + i, SENT_AT_ONCE, next, out);
            }
            for (; i < size; i++)
                send_words(words + i, parts + i, 1, next, out);
            continue;
        }
        uint64_t keys[PS_BLOCK];
        ps_load_key_bits64(job->keys, job->descending, row, size, keys);
        for (size_t i = 0; i < size; i++) {
            size_t place = next[parts[i]]++;
            out[place] = words[i];
            whole_keys[place] = keys[i];
            PS_PREFETCH(out + place + 8);
            PS_PREFETCH(whole_keys + place + 8);
        }
    }
    return 0;
}
PS_SPAN_TWINS(scatter)

static void sort_by_parts(const ps_context *context, sort_job *job) {
    size_t count = job->count;
    job->parts = choose_parts(job);
    int spans = ps_span_count(context, count, SPAN_KEYS);
    ps_for_spans(context, count, spans, PS_PICK(job->simd, count_parts), job);
    place_parts(job, spans);
    ps_for_spans(context, count, spans, PS_PICK(job->simd, scatter), job);
    ps_for_spans(context, count, spans, PS_PICK_WIDEST(job->simd, finish_parts), job);
}

void ps_split_sort(const ps_context *context, ps_column keys, const uint32_t *labels, size_t count,
                   bool descending, uint32_t *order, void *scratch) {
    sort_job job; /* not cleared: its table would cost more than a small sort */
    job.keys = keys;
    job.labels = labels;
    job.count = count;
    job.descending = descending;
    job.simd = context->simd;
    job.order = order;
    job.carries = false;
    ps_arena arena = ps_arena_on(scratch);
    job.memory = lay_out_split(&arena, count);
    if (ps_is_wide(keys.type))
        job.wide = choose_wide(&job);
    if (count >= SPLIT_LIMIT)
        sort_by_parts(context, &job);
    else
        PS_PICK_WIDEST(job.simd, sort_whole)(&job, (ps_span){0, count, 0});
}
