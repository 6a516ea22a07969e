/* Splitting words into parts, so that greater keys are never in earlier parts. */
#ifndef PS_SPLIT_H
#define PS_SPLIT_H

#include "part_map.h"

typedef struct {
    const ps_word_source *source;
    const uint64_t *words; /* or NULL, for words that are still to be made from the source */
    size_t count;
    /* The words' exact range, to be cut into equal shares; or NULL, to go by a sample. */
    const ps_key_range *range;
    int spans;
    /* Each span has a bench of bench_size values. The first is aligned to a cache line. */
    uint32_t *benches;
    size_t bench_size;
} ps_split;

/* The least size of a bench for a split of `count` words, or of fewer. */
PS_PRIVATE size_t ps_split_bench_size(size_t count);

/* How many spans to split `count` words in. That is at most ps_most_split_spans(count). */
PS_PRIVATE int ps_split_spans(const ps_context *context, size_t count);
PS_PRIVATE size_t ps_most_split_spans(size_t count);

/* Writes the words to out[count], a part after another, and keeps their order within each part.
   Overwrites ends[count], and leaves the end of each part there at the index of that part's start,
   so that no table need wait on the stack while the parts are sorted. */
PS_PRIVATE void ps_split_words(const ps_context *context, const ps_split *split, uint64_t *out,
                               uint32_t *ends);

#endif
