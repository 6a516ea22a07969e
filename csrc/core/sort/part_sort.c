/* A word's tag is the most telling bits of its key, above its index in the part. Tags are half as
   wide as words, so twice as many fit a vector, and no two are equal, so sorting them is stable.

   Tags that agree above their indices are a tie. If their keys have more bits, each gets a new tag:
   the number of its tie, the next bits of its key, and the same index. Those are sorted again, a
   stretch at a time, so that few bits go on the number. */
#include "part_sort.h"

#include "network.h"

enum {
    TIE_STRETCH = 256, /* the tags whose ties are settled together, unless one tie is longer */
    FEW_TIES = 8,      /* in a stretch; these are quicker to settle one by one */
    GLANCE_TAGS = 16
};

typedef struct {
    ps_part part;
    int simd, index_bits;
    uint32_t index_mask;
} tag_job;

/* Signed, as the lanes are. */
PS_INLINE int32_t tag_of(uint32_t bits) { return (int32_t)(bits ^ 0x80000000u); }

/* Whether a tag ties with the tag before it. */
PS_INLINE bool ties(const int32_t *tag, uint32_t index_mask) {
    return (uint32_t)(tag[0] ^ tag[-1]) <= index_mask;
}

PS_INLINE uint32_t count_ties(const int32_t *tags, size_t begin, size_t end, uint32_t index_mask) {
    uint32_t count = 0;
    PS_NO_UNROLL
    for (size_t i = begin; i < end; i++)
        count += ties(tags + i, index_mask);
    return count;
}

PS_INLINE uint64_t key_of_tag(const tag_job *job, int32_t tag) {
    const uint64_t word = job->part.words[(uint32_t)tag & job->index_mask];
    const ps_sort_key *whole = job->part.whole;
    return whole ? ps_key_bits64_at(whole->column, whole->descending, (uint32_t)word)
                 : ps_word_key(word);
}

/* Moves each tag that ties back past the greater keys of its tie. */
PS_INLINE void insert_ties(const tag_job *job, int32_t *tags, size_t count) {
    const uint32_t index_mask = job->index_mask;
    for (size_t begin = 1; begin < count; begin += GLANCE_TAGS) {
        const size_t end = PS_MIN(begin + GLANCE_TAGS, count);
        if (end == begin + GLANCE_TAGS && !count_ties(tags + begin, 0, GLANCE_TAGS, index_mask))
            continue;
        for (size_t i = begin; i < end; i++)
            for (int32_t *tag = tags + i; tag > tags && ties(tag, index_mask); tag--) {
                const int32_t own = tag[0], before = tag[-1];
                if (key_of_tag(job, own) >= key_of_tag(job, before))
                    break;
                tag[0] = before;
                tag[-1] = own;
            }
    }
}

/* These two are apart, and their pointers may overlap, so that they stay plain loops. A compiler's
   imitation of a vector gather takes twice as long. */
PS_NOINLINE static void fetch_words(const uint64_t *words, const int32_t *tags, uint32_t index_mask,
                                    size_t count, uint64_t *out) {
    PS_UNROLL
    for (size_t i = 0; i < count; i++)
        out[i] = words[(uint32_t)tags[i] & index_mask];
}

PS_NOINLINE static void fetch_rows(const void *words, const int32_t *tags, uint32_t index_mask,
                                   size_t count, uint32_t *rows) {
    PS_UNROLL
    for (size_t i = 0; i < count; i++)
        memcpy(rows + i, (const char *)words + sizeof(uint64_t) * ((uint32_t)tags[i] & index_mask),
               sizeof *rows);
}

PS_INLINE void fetch_keys(const tag_job *job, const int32_t *tags, size_t count,
                          uint64_t *restrict keys) {
    fetch_words(job->part.words, tags, job->index_mask, count, keys);
    if (!job->part.whole) {
        const uint32_t least = job->part.range.least;
        for (size_t i = 0; i < count; i++)
            keys[i] = ps_word_key(keys[i]) - least;
        return;
    }
    ps_fetch_whole_keys(*job->part.whole, keys, count, keys);
}

/* Gives new tags to a stretch that has `tie_count` ties, and sorts them. Returns the low bits of
   the keys that the new tags lack, or 0 if the stretch is now in order. */
PS_INLINE int sort_again(const tag_job *job, int32_t *tags, size_t count, uint32_t tie_count,
                         int most_bits) {
    const uint32_t index_mask = job->index_mask;
    uint64_t *keys = job->part.spare, differences = 0, falls = 0;
    fetch_keys(job, tags, count, keys);
    for (size_t i = 1; i < count; i++) {
        const uint64_t tied = 0 - (uint64_t)ties(tags + i, index_mask);
        differences |= (keys[i] ^ keys[i - 1]) & tied;
        falls |= keys[i] < keys[i - 1] ? tied : 0;
    }
    if (!falls)
        return 0;
    /* Only a racing writer could make keys differ above `most_bits`. */
    const int unsorted = PS_MIN(ps_bit_width(differences), most_bits);
    const int number_shift = 32 - PS_MAX(ps_bit_width(count - tie_count - 1), 1);
    const int taken = PS_MIN(number_shift - job->index_bits, unsorted), left = unsorted - taken;

    uint32_t number = 0;
    int32_t before = tags[0];
    PS_UNROLL
    for (size_t i = 0; i < count; i++) {
        number += (uint32_t)(tags[i] ^ before) > index_mask;
        before = tags[i];
        tags[i] = (int32_t)(number << number_shift | ((uint32_t)before & index_mask));
    }
    const uint32_t key_mask = (UINT32_C(1) << taken) - 1;
    const int index_bits = job->index_bits;
    for (size_t i = 0; i < count; i++)
        tags[i] =
            tag_of((uint32_t)tags[i] | ((uint32_t)(keys[i] >> left) & key_mask) << index_bits);
    int32_t later[PS_NETWORK_PADDING];
    ps_copy(later, tags + count, sizeof later);
    ps_sort_by_network(job->simd, tags, count);
    ps_copy(tags + count, later, sizeof later);
    return left;
}

static void settle_ties(const tag_job *job, int32_t *tags, size_t count, int most_bits);

/* The end of the stretch from `begin`, which cuts no tie. */
PS_INLINE size_t end_of_stretch(const int32_t *tags, size_t begin, size_t count,
                                uint32_t index_mask) {
    size_t end = begin + TIE_STRETCH;
    if (end >= count)
        return count;
    for (size_t shorter = end; shorter > begin + TIE_STRETCH / 2; shorter--)
        if (!ties(tags + shorter, index_mask))
            return shorter;
    while (end + GLANCE_TAGS < count &&
           (uint32_t)(tags[end + GLANCE_TAGS] ^ tags[end - 1]) <= index_mask)
        end += GLANCE_TAGS;
    while (end < count && ties(tags + end, index_mask))
        end++;
    return end;
}

PS_INLINE bool settle_stretches(const tag_job *job, int32_t *tags, size_t count, int most_bits) {
    for (size_t begin = 0, end; begin < count; begin = end) {
        end = end_of_stretch(tags, begin, count, job->index_mask);
        const uint32_t tie_count = count_ties(tags, begin + 1, end, job->index_mask);
        if (tie_count > FEW_TIES) {
            const int left = sort_again(job, tags + begin, end - begin, tie_count, most_bits);
            if (left)
                settle_ties(job, tags + begin, end - begin, left);
        } else if (tie_count) {
            insert_ties(job, tags + begin, end - begin);
        }
    }
    return true;
}
PS_TRIPLETS(bool, settle_stretches,
            (const tag_job *job, int32_t *tags, size_t count, int most_bits),
            (job, tags, count, most_bits))

/* Keys in a tie differ only in their low `most_bits`. Each level takes ten or more of those. */
static void settle_ties(const tag_job *job, int32_t *tags, size_t count, int most_bits) {
    PS_PICK_WIDEST(job->simd, settle_stretches)(job, tags, count, most_bits);
}

PS_INLINE bool sort_part(int simd, const ps_part *part, uint32_t *restrict rows) {
    const uint64_t *restrict words = part->words;
    int32_t *restrict tags = part->tags;
    const uint32_t count = (uint32_t)part->count, least = part->range.least;
    const int index_bits = ps_bit_width(count - 1);
    const int lost_bits = PS_MAX(ps_bit_width(part->range.most - least) + index_bits - 32, 0);
    const uint32_t index_mask = (UINT32_C(1) << index_bits) - 1;

    for (uint32_t i = 0; i < count; i++)
        tags[i] = tag_of((ps_word_key(words[i]) - least) >> lost_bits << index_bits | i);
    ps_sort_by_network(simd, tags, count);
    if (lost_bits || part->whole)
        settle_ties(&(tag_job){*part, simd, index_bits, index_mask}, tags, count, 64);
    fetch_rows(words, tags, index_mask, count, rows);
    return true;
}
PS_TRIPLETS(bool, sort_part, (int simd, const ps_part *part, uint32_t *rows), (simd, part, rows))

void ps_sort_part(int simd, const ps_part *part, uint32_t *rows) {
    PS_ASSERT(part->count && part->count <= PS_LARGEST_PART);
    PS_PICK_WIDEST(simd, sort_part)(simd, part, rows);
}
