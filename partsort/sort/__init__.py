"""The radix sort, and the keys that it sorts."""
