/* A split takes two passes. The first gives each key a ticket: how many keys came to its part
   before it, above the part's number. The second sends each word to the place that its ticket
   names, with no step that waits for another. The tickets alone say where the words go, so the
   parts are filled exactly even if another thread changes a key between the passes.

   Keys that follow each other often go to one part, and each step of that part's counter would then
   wait for the last. So a span is counted as several strands, side by side, each with its own
   tally. */
#include "split.h"

#include "../base/tasks.h"
#include "network.h"

enum {
    SPAN_KEYS = 20000,      /* the fewest keys that repay a thread */
    LONGEST_SPAN = 1 << 21, /* the tickets of a longer one would have room for fewer parts */
    STRANDS = 4,
    STRAND_BLOCK = 256,
    TICKETS_AT_ONCE = 4,   /* from each strand */
    CACHED_KEYS = 1 << 19, /* fewer words than this are sent sooner with no prefetch */
    WORDS_A_LINE = PS_CACHE_LINE / sizeof(uint64_t)
};

size_t ps_split_bench_size(size_t count) {
    return PS_MAX(STRANDS * ps_most_parts(count), ps_sample_size(count) + PS_NETWORK_PADDING);
}

size_t ps_most_split_spans(size_t count) {
    return PS_MAX(PS_MIN(count / SPAN_KEYS, (size_t)PS_MAX_TASKS), 1);
}

int ps_split_spans(const ps_context *context, size_t count) {
    const int fewest = (int)PS_MIN(count / LONGEST_SPAN + 1, (size_t)PS_MAX_TASKS);
    return PS_MAX(ps_span_count(context, count, SPAN_KEYS), fewest);
}

typedef struct {
    ps_split split;
    uint64_t *out;
    uint32_t *tickets;
    int simd;
    int part_bits; /* of a ticket */
    ps_part_map map;
} split_job;

PS_INLINE uint32_t *tally_of(const split_job *job, int span, int strand) {
    return job->split.benches + (size_t)span * job->split.bench_size +
           (size_t)strand * job->map.parts;
}

/* The last strand may be shorter than the others. */
PS_INLINE ps_span strand_of(ps_span span, size_t strand) {
    const size_t length = (span.end - span.begin - 1) / STRANDS + 1;
    const size_t begin = span.begin + strand * length;
    return (ps_span){begin, begin + PS_MIN(length, span.end - begin), span.index};
}

PS_INLINE void load_split_keys(const ps_split *split, size_t row, size_t size,
                               uint32_t *restrict keys) {
    const uint64_t *words = split->words;
    if (!words)
        ps_load_word_keys(split->source, row, size, keys);
    else
        for (size_t i = 0; i < size; i++)
            keys[i] = ps_word_key(words[row + i]);
}

/* What a pass reads and writes in order of row. */
typedef struct {
    ps_column keys;
    const uint32_t *tickets;
} row_streams;

PS_INLINE row_streams streams_of(const split_job *job) {
    const uint64_t *words = job->split.words;
    return (row_streams){words ? ps_column_of(words, PS_U64) : job->split.source->key.column,
                         job->tickets};
}

/* Fetches a row of the next block. One line at a time, among other work, this costs no wait. */
PS_INLINE void fetch_next_block(row_streams streams, size_t row) {
    row += STRAND_BLOCK;
    PS_PREFETCH(ps_address_after(streams.keys.data, row * (size_t)streams.keys.stride));
    PS_PREFETCH(ps_address_after(streams.tickets, row * sizeof *streams.tickets));
}

/* A counter in a tally holds its part's next ticket. */
PS_INLINE uint32_t take_ticket(uint32_t *counter, uint32_t step) {
    const uint32_t ticket = *counter;
    *counter = ticket + step;
    return ticket;
}

PS_INLINE unsigned give_tickets(void *argument, ps_span span) {
    const split_job *job = argument;
    const row_streams streams = streams_of(job);
    const uint32_t step = UINT32_C(1) << job->part_bits;
    uint32_t *tallies[STRANDS];
    for (int strand = 0; strand < STRANDS; strand++) {
        tallies[strand] = tally_of(job, span.index, strand);
        for (uint32_t part = 0, parts = (uint32_t)job->map.parts; part < parts; part++)
            tallies[strand][part] = part;
    }

    for (size_t done = 0; done < strand_of(span, 0).end - span.begin; done += STRAND_BLOCK) {
        _Alignas(PS_CACHE_LINE) uint32_t keys[STRAND_BLOCK], parts[STRANDS][STRAND_BLOCK];
        uint32_t *tickets[STRANDS];
        size_t sizes[STRANDS], i = 0;
        for (size_t strand = 0; strand < STRANDS; strand++) {
            const ps_span own = strand_of(span, strand);
            const size_t row = PS_MIN(own.begin + done, own.end);
            sizes[strand] = PS_MIN(own.end - row, (size_t)STRAND_BLOCK);
            tickets[strand] = job->tickets + row;
            if (sizes[strand])
                load_split_keys(&job->split, row, sizes[strand], keys);
            ps_find_parts(job->simd, &job->map, keys, sizes[strand], parts[strand]);
        }
        for (; i + TICKETS_AT_ONCE <= sizes[STRANDS - 1]; i += TICKETS_AT_ONCE) {
            fetch_next_block(streams,
                             strand_of(span, i / TICKETS_AT_ONCE % STRANDS).begin + done + i);
            uint32_t given[STRANDS][TICKETS_AT_ONCE];
            PS_UNROLL_FULLY
            for (size_t turn = 0; turn < TICKETS_AT_ONCE * STRANDS; turn++) {
                const size_t strand = turn % STRANDS, key = turn / STRANDS;
                given[strand][key] = take_ticket(tallies[strand] + parts[strand][i + key], step);
            }
            PS_UNROLL_FULLY
            for (size_t strand = 0; strand < STRANDS; strand++)
                memcpy(tickets[strand] + i, given[strand], sizeof given[strand]);
        }
        for (size_t strand = 0; strand < STRANDS; strand++)
            for (size_t rest = i; rest < sizes[strand]; rest++)
                tickets[strand][rest] = take_ticket(tallies[strand] + parts[strand][rest], step);
    }
    return 0;
}
PS_SPAN_TRIPLETS(give_tickets)

/* Turns the tallies into the places at which each strand's words start in each part. Within a part
   the strands follow each other, which keeps the sort stable. */
static void place_parts(const split_job *job) {
    uint32_t place = 0;
    for (size_t part = 0; part < job->map.parts; part++)
        for (int span = 0; span < job->split.spans; span++)
            for (int strand = 0; strand < STRANDS; strand++) {
                uint32_t *tally = tally_of(job, span, strand) + part;
                const uint32_t count = *tally >> job->part_bits;
                *tally = place;
                place += count;
            }
}

PS_INLINE size_t place_of_ticket(uint32_t ticket, int part_bits, const uint32_t *starts) {
    return starts[ticket & ((UINT32_C(1) << part_bits) - 1)] + (ticket >> part_bits);
}

PS_INLINE void send_block(const split_job *job, const uint64_t *words, size_t row, size_t size,
                          const uint32_t *starts, const bool fetches_places) {
    const row_streams streams = streams_of(job);
    const uint32_t *tickets = job->tickets + row;
    const int part_bits = job->part_bits;
    uint64_t *restrict out = job->out;
    size_t i = 0;
    for (; i + WORDS_A_LINE <= size; i += WORDS_A_LINE) {
        fetch_next_block(streams, row + i);
        PS_UNROLL_FULLY
        for (size_t j = 0; j < WORDS_A_LINE; j++) {
            uint64_t *place = out + place_of_ticket(tickets[i + j], part_bits, starts);
            *place = words[i + j];
            if (fetches_places) /* there are more streams than the CPU follows */
                PS_PREFETCH(ps_address_after(place, PS_CACHE_LINE));
        }
    }
    for (; i < size; i++)
        out[place_of_ticket(tickets[i], part_bits, starts)] = words[i];
}

PS_INLINE unsigned send_words(void *argument, ps_span span) {
    const split_job *job = argument;
    for (int strand = 0; strand < STRANDS; strand++) {
        const ps_span own = strand_of(span, (size_t)strand);
        const uint32_t *starts = tally_of(job, span.index, strand);
        for (size_t row = own.begin; row < own.end; row += STRAND_BLOCK) {
            _Alignas(PS_CACHE_LINE) uint64_t made[STRAND_BLOCK];
            const uint64_t *words = job->split.words ? job->split.words + row : made;
            const size_t size = PS_MIN(own.end - row, (size_t)STRAND_BLOCK);
            if (!job->split.words)
                ps_make_words(job->simd, job->split.source, row, size, made);
            if (job->split.count < CACHED_KEYS)
                send_block(job, words, row, size, starts, false);
            else
                send_block(job, words, row, size, starts, true);
        }
    }
    return 0;
}
PS_SPAN_TWINS(send_words)

/* Not inlined, so that its block of keys is off the stack during the passes. */
PS_NOINLINE static void choose_map(split_job *job) {
    const ps_split *split = &job->split;
    /* A ticket must count every key of its strand. */
    const size_t longest_strand = split->count / (size_t)split->spans / STRANDS + PS_MAX_TASKS;
    job->part_bits = 32 - ps_bit_width(longest_strand);
    const size_t most_parts = (size_t)1 << job->part_bits;
    if (split->range) {
        ps_map_range(*split->range, split->count, most_parts, &job->map);
        return;
    }
    for (size_t i = 0, samples = ps_sample_size(split->count); i < samples; i++)
        load_split_keys(split, ps_sampled_row(i, split->count), 1, split->benches + i);
    ps_map_sample(job->simd, split->benches, split->count, most_parts, &job->map);
}

/* Not inlined, so that its map is off the stack when the sort recurses. */
PS_NOINLINE void ps_split_words(const ps_context *context, const ps_split *split, uint64_t *out,
                                uint32_t *ends) {
    split_job job = {.split = *split, .out = out, .tickets = ends, .simd = context->simd};
    const size_t count = split->count;
    choose_map(&job);
    ps_for_spans(context, count, split->spans, PS_PICK_WIDEST(job.simd, give_tickets), &job);
    place_parts(&job);
    ps_for_spans(context, count, split->spans, PS_PICK(job.simd, send_words), &job);

    /* An empty part starts where the next part does, whose end then overwrites its own. */
    const uint32_t *starts = tally_of(&job, 0, 0);
    for (size_t part = 0; part < job.map.parts && starts[part] < count; part++)
        ends[starts[part]] = part + 1 < job.map.parts ? starts[part + 1] : (uint32_t)count;
}
