/* Reading a .pscene, which may hold any bytes at all.

   Each number is 8 little-endian bytes, and a list is its length and then its items. After a fault,
   every read gives zeros and takes no memory, so only the end of the reading needs a test. */
#ifndef PS_READER_H
#define PS_READER_H

#include "../base/arena.h"

typedef struct {
    const char *next;
    size_t left;
    ps_arena arena; /* lists are copied here; an arena with no memory only measures them */
    const char *fault;
    int64_t version; /* of the format */
} ps_reader;

/* Records a fault, unless the reader already has one. */
PS_PRIVATE void ps_refuse(ps_reader *reader, const char *fault);

/* Refuses with what a ps_*_fault function gave, unless that is NULL. */
PS_PRIVATE void ps_refuse_fault(ps_reader *reader, const char *fault);

enum { PS_NAME_SIZE = 16 }; /* a name is padded to this with zeros */
typedef struct {
    char text[PS_NAME_SIZE + 1];
} ps_name;

PS_PRIVATE ps_name ps_read_name(ps_reader *reader);

/* Returns the next `size` bytes without copying them, or NULL if the file ends first. */
PS_PRIVATE const void *ps_read_in_place(ps_reader *reader, size_t size);

PS_PRIVATE void ps_read_bytes(ps_reader *reader, void *out, size_t size);
PS_PRIVATE int64_t ps_read_integer(ps_reader *reader);
PS_PRIVATE bool ps_read_flag(ps_reader *reader);
PS_PRIVATE double ps_read_real(ps_reader *reader);
PS_PRIVATE void ps_read_vector(ps_reader *reader, double vector[3]);

/* Reads the length of a list whose items take at least `item_size` bytes each. Refuses a length
   that the rest of the file cannot hold. */
PS_PRIVATE size_t ps_read_length(ps_reader *reader, size_t item_size);

/* Copies `count` items to the arena. Returns NULL if there are no items, or if the arena only
   measures. */
PS_PRIVATE const void *ps_read_items(ps_reader *reader, size_t count, size_t item_size);

/* Reads a curve: its length, its keys, and then `width` values for each key. */
PS_PRIVATE ps_curve ps_read_curve(ps_reader *reader, size_t width);

/* Reads a value: its least, its most, and a curve that may be empty. */
PS_PRIVATE ps_value ps_read_value(ps_reader *reader);

/* Reads a trajectory: its path, a flag for rotations, the rotations if the flag is set, and a byte
   for each sample's jump. */
PS_PRIVATE ps_trajectory ps_read_trajectory(ps_reader *reader);

#endif
