/* Reading a .pscene, which may hold any bytes at all.

   Each number is 8 little-endian bytes, and a list is its length and then its items. After a fault,
   every read gives zeros and takes no memory, so only the end of the reading needs a test. */
#ifndef PS_READER_H
#define PS_READER_H

#include "../base/arena.h"

typedef struct {
    const char *next;
    size_t left;
    ps_arena arena; /* lists are copied here; with no memory, it only measures them */
    const char *fault;
} ps_reader;

/* The first fault is the one that is kept. */
PS_PRIVATE void ps_refuse(ps_reader *reader, const char *fault);

/* Refuses with what a ps_*_fault function gave, unless that is NULL. */
PS_PRIVATE void ps_refuse_fault(ps_reader *reader, const char *fault);

enum { PS_NAME_SIZE = 16 }; /* a name is padded to this with zeros */
typedef struct {
    char text[PS_NAME_SIZE + 1];
} ps_name;

PS_PRIVATE ps_name ps_read_name(ps_reader *reader);

/* The next `size` bytes where they lie, or NULL if they are not all there. */
PS_PRIVATE const void *ps_read_in_place(ps_reader *reader, size_t size);

PS_PRIVATE void ps_read_bytes(ps_reader *reader, void *out, size_t size);
PS_PRIVATE int64_t ps_read_integer(ps_reader *reader);
PS_PRIVATE bool ps_read_flag(ps_reader *reader);
PS_PRIVATE double ps_read_real(ps_reader *reader);
PS_PRIVATE void ps_read_vector(ps_reader *reader, double vector[3]);

/* The length of a list whose items take at least `item_size` each, all of which must be there. */
PS_PRIVATE size_t ps_read_length(ps_reader *reader, size_t item_size);

/* Copies `count` items to the arena. The result is NULL if there are none, or it only measures. */
PS_PRIVATE const void *ps_read_items(ps_reader *reader, size_t count, size_t item_size);

/* Its length, its keys, and then `width` values for each. */
PS_PRIVATE ps_curve ps_read_curve(ps_reader *reader, size_t width);

/* The least, the most, and a curve that may be empty. */
PS_PRIVATE ps_value ps_read_value(ps_reader *reader);

/* Its path; whether it has rotations, and if so those; and a byte for each sample's jump. */
PS_PRIVATE ps_trajectory ps_read_trajectory(ps_reader *reader);

#endif
